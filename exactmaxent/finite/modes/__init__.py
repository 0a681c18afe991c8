"""MaxProb on polytopes: a certified search for the maximum of a separable concave function."""
