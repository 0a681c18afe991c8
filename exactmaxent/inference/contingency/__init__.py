"""Exact tests of independence in a two-way table, given both margins.

`cell_keys` rounds the statistic, `partial_tables` lists halves of the tables that are less extreme
than the observed one, and `network` joins them. `near_ties` decides those that rounding leaves in
doubt, and `table_weights` adds up the probabilities. `small_tables` rounds nothing.
docs/mathematics/independence-test.md has the proofs.
"""
