"""All types of a small problem as blocks of arrays, for sets that no other structure serves.

`type_blocks.py` pairs the counts of two halves of the alphabet. `membership.py` tests a block in
floats, with the error bounds of `float_filter.py`, and leaves what is in doubt to exact arithmetic.
"""
