"""The weight on either side of a level of a convex statistic that is a sum over letters.

`recognition` finds the `statistic` in a set, and `count_ranges` a box that holds one side. The
alphabet is then cut in two halves, whose partial sums are sorted and paired by bisection. That has
two forms. `meet_in_middle` works on lists, with `keys` of any length and weights that are exact or
balls, and `level` plans it. `array_halves`, `partners` and `array_pairs` work in NumPy, with keys
of 64 bits and floats, and `array_weights` bounds their rounding.
"""
