"""L-projections: the distributions in a set under which given frequencies are most likely."""
