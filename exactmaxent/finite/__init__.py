"""Finite n: the lattice of types, the routes to each question, and the choice among them."""
