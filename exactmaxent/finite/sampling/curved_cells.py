"""Disjoint polytopes that hold a curved set, and little weight besides.

Each is a box of `windows/cover.py`, cut by the half-space that its Chernoff bound rests on. None is
dropped for being unlikely, so rejection from them is exact.
"""

from collections.abc import Iterator
from dataclasses import replace

from flint import fmpq

from exactmaxent.finite.totals import totals_of
from exactmaxent.finite.windows.chernoff import ChernoffTilt
from exactmaxent.finite.windows.cover import Cover
from exactmaxent.finite.windows.relaxations import Spans
from exactmaxent.finite.windows.strips import Strips
from exactmaxent.finite.windows.widening import has_windows
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry.sets import All, Curved, Linear
from exactmaxent.numeric.precision import floor_mid
from exactmaxent.problem.real_law import RealLaw

_MAX_CELLS = 48
_SPARE_BITS = 6  # rounding a half-space moves its exponent by under 2^-6 nats


def _half_space(working: WorkingSet, tilt: ChernoffTilt) -> Linear:
    """η·k >= λ·b + μ n, which every type of the cell meets, rounded outwards."""
    bits = working.n.bit_length() + _SPARE_BITS
    row = (fmpq(floor_mid(eta.upper(), bits) + 1) for eta in tilt.exponents)
    bound = fmpq(floor_mid(tilt.offset.lower(), bits), working.n)
    return Linear(dict(zip(working.letters, row, strict=True)), ">=", bound)


def _walls(cover: Cover, box: Spans) -> Iterator[Linear]:
    working = cover.working
    for form, span in zip(cover.forms, box, strict=True):
        slopes = {i: fmpq(a) for i, a in zip(working.letters, form, strict=True) if a}
        yield Linear(slopes, ">=", fmpq(span.start, working.n))
        yield Linear(slopes, "<", fmpq(span.stop, working.n))


def curved_cells(working: WorkingSet, piece: All) -> list[tuple[Linear, ...]]:
    """For each polytope, the constraints that it adds to the linear ones of the piece."""
    curved = All(tuple(part for part in piece.others if isinstance(part, Curved)))
    if isinstance(working.law, RealLaw):  # a rounded law has the same types, and steers as well
        working = replace(working, law=working.law.rounded(working.n.bit_length() + _SPARE_BITS))
    working = working.where(*piece.linear, *curved.parts)
    if not curved.parts or not has_windows(working):
        return [()]
    totals = totals_of(working, curved, 2)
    cover = Cover(working) if totals is None else Strips(working, totals)
    with working.precision(48):
        cells = cover.partition(_MAX_CELLS)
        return [(*_walls(cover, box), _half_space(working, tilt)) for box, tilt in cells]
