"""Asymptotic expansions of ExpOc/n and of the probability of a set, in powers of 1/n."""
