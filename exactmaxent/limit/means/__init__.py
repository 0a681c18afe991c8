"""Projections on any number of letters, under constraints that bend only in a few means of p
and in sums of functions of one frequency: variances, ratios, entropies, sums of squares."""
