"""Formulas, sets of distributions, sampling laws, `Problem` and problem files."""
