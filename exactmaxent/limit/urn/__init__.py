"""The limit of an urn that grows in proportion to the number of draws."""
