"""Probabilities and moments of polytopes, without visiting their types."""
