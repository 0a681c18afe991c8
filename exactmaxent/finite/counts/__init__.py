"""The number of types in a polytope, without visiting them."""
