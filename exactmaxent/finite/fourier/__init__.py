"""Fourier inversion for sums over letters. docs/mathematics/fourier-inversion.md bounds the errors.

`trapezoid` lays a grid over the totals, and `kernels` gives the Fourier series of the set on it.
The characteristic function of the totals comes in closed form (`closed_forms`, at the nodes that
`peaks` finds) or from tables (`sum_bounds`, `count_tables` and `table_transform`).
"""
