"""Posteriors: a Dirichlet prior on polytopes, or a prior on candidates, updated by counts."""
