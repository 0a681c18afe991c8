"""From data to a distribution: posteriors, estimating equations and tests."""
