"""Exact tests of goodness of fit."""
