"""Exact rationals, balls, exact irrational constants and exact linear programs."""
