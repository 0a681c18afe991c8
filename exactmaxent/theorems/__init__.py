"""Hypotheses, verdicts, and the published tables."""
