"""Estimators of θ under E[u(x; θ)] = 0 on a known alphabet."""
