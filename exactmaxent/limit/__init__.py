"""n → ∞: faces, the dual solver, its certificate, Lagrange conditions and projections."""
