"""Global I-projections under nonlinear constraints, by branch and bound in ball arithmetic."""
