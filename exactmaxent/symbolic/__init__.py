"""Checked derivations and their LaTeX."""
