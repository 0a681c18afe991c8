"""Bounds on each letter's gains, by stretches of steps away from a mode, as in Gains.v.

A stretch is bounded by its first step. Stretches start long, and are halved only where a leaf of
the tree needs a better bound. Halving never raises a bound, so earlier leaves stay valid.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise, takewhile

from flint import fmpq

from exactmaxent.budget import checkpoint
from exactmaxent.formal.coq_file import listed
from exactmaxent.formal.logarithms import ln_above
from exactmaxent.formal.stated_problem import (
    Combination,
    StatedProblem,
    level_of,
    long_integer,
    slope_at,
)


class _Stretches:
    """The stretches in one direction. Step j multiplies the probability by ratio(j)."""

    def __init__(self, ratio: Callable[[int], fmpq], reach: int, bits: int) -> None:
        self.slope = cache(lambda j: ln_above(ratio(j), bits))
        self.knots = sorted({0, reach})

    def gaining(self, tilt: int) -> list[tuple[int, int]]:
        """The stretches that gain with this tilt. They come first, since the slopes fall."""
        return list(takewhile(lambda ends: self.slope(ends[0]) + tilt > 0, pairwise(self.knots)))

    def waste(self, start: int, stop: int, tilt: int) -> int:
        """How much the bound on a stretch may exceed its true gain."""
        return (stop - start) * (self.slope(start) - max(self.slope(stop - 1), -tilt))

    def code(self) -> str:
        pairs = pairwise(self.knots)
        return listed(f"({long_integer(b - a)}, {long_integer(self.slope(a))})" for a, b in pairs)


class Profiles:
    """For each letter, the stretches up and down from its count in `mode`."""

    def __init__(self, stated: StatedProblem, mode: Sequence[int], bits: int) -> None:
        def sides(q: fmpq, c: int) -> tuple[_Stretches, _Stretches]:
            up = _Stretches(lambda j: q / (c + j + 1), sum(mode) - c if q else 0, bits)
            return up, _Stretches(lambda j: (c - j) / q, c, bits)

        self._mode, self._sides = mode, list(map(sides, stated.q, mode))

    @property
    def stretches(self) -> int:
        return sum(len(side.knots) - 1 for sides in self._sides for side in sides)

    def refine(self, combination: Combination) -> None:
        """Halve stretches until `is_worse` of CheckModes.v holds for the combination.

        It must hold with single steps.
        """
        tilts = [slope_at(combination, i) for i in range(len(self._mode))]
        excess = sum(t * c for t, c in zip(tilts, self._mode, strict=True)) - level_of(combination)
        while True:
            checkpoint("The bounds on the gains of the letters")
            gaining = [
                (side, start, stop, tilt)
                for (up, down), t in zip(self._sides, tilts, strict=True)
                for side, tilt in ((up, t), (down, -t))
                for start, stop in side.gaining(tilt)
            ]
            if excess + sum((b - a) * (side.slope(a) + t) for side, a, b, t in gaining) < 0:
                return
            wastes = [side.waste(start, stop, tilt) for side, start, stop, tilt in gaining]
            if (worst := max(wastes, default=0)) <= 0:
                raise ValueError("Single steps do not bound a leaf that the search closed.")
            for (side, start, stop, _), waste in zip(gaining, wastes, strict=True):
                if 2 * waste > worst:
                    # The last stretch is very long, and gains only near its start.
                    side.knots = sorted([*side.knots, min((start + stop) // 2, 2 * start + 1)])

    def code(self) -> str:
        letters = (f"({up.code()}, {down.code()})" for up, down in self._sides)
        return f"{listed(letters)}%Z"
