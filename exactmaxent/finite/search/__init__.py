"""The maximum of a separable concave function over the integer points of a polytope.

`dual_simplex` solves the relaxation, `loss_windows` lists the integer points near its optimum, and
`branching` splits the polytope where those are too many. Every search for modes keeps its best
candidates in `contenders`.
"""
