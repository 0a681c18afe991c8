"""The values that affine functions, and functions of them, take on a polytope."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from flint import arb

from exactmaxent.caching import cached_property
from exactmaxent.errors import UndecidedError
from exactmaxent.formula.ranges import Range, hull
from exactmaxent.formula.signs import Signs, signs_of
from exactmaxent.formula.terms import Affine, Function
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.numeric.real import ZERO, Number, ball


class Extents:
    """Bounds on the closed polytope, kept for each affine function that is asked about."""

    def __init__(self, polytope: Polytope) -> None:
        self._polytope, self._letters = polytope, set(polytope.face.letters)
        self._ends: dict[Affine, list[Number]] = {}

    @cached_property
    def _rational_walls(self) -> Polytope:
        """The polytope without its loose irrational walls, on which programs are far quicker.

        It spans the same plane, so its relative interior holds that of the polytope.
        """
        polytope, loose = self._polytope, set(self._polytope.face.loose)
        kept = [
            c
            for j, c in enumerate(polytope.constraints)
            if j not in loose or c.function.degree is not None
        ]
        return (
            polytope
            if len(kept) == len(polytope.constraints)
            else replace(polytope, constraints=kept)
        )

    def _at_letters(self, affine: Affine) -> list[Number]:
        """The values at the vertices of the face of the simplex."""
        slopes = [a for i, a in affine.slopes.items() if i in self._letters]
        if len(slopes) < len(self._letters):
            slopes.append(ZERO)
        return [a + affine.offset for a in slopes]

    def ends(self, affine: Affine) -> list[Number]:
        """Numbers whose hull holds every value. Linear programs find them where the letters
        differ in sign."""
        if affine not in self._ends:
            polytope = self._rational_walls if affine.is_rational() else self._polytope
            ends = self._at_letters(affine)
            if polytope.constraints and {-1, 1} <= _all_signs(ends):
                slopes = [affine.slopes.get(i, ZERO) for i in range(polytope.size)]
                with suppress(UndecidedError):
                    vertices = (polytope.cheapest([s * a for a in slopes]) for s in (1, -1))
                    ends = [affine.at(vertex, 1) for vertex in vertices]
            self._ends[affine] = ends
        return self._ends[affine]

    def signs(self, affine: Affine, *, roughly: bool = False) -> Signs:
        """The signs on the polytope, or `roughly` on its face of the simplex, which is quicker."""
        signs = _all_signs(self._at_letters(affine) if roughly else self.ends(affine))
        return signs | {0} if len(signs) > 1 else signs

    def range(self, function: Function, inputs: Sequence[arb]) -> Range | None:
        """The function's values at those points of the polytope where it is defined and its inputs
        lie in these balls. None if there is no such point."""
        ranges = []
        for affine, value in zip(function.inputs, inputs, strict=True):
            ends = list(map(ball, self.ends(affine)))
            low = max(value.lower(), min(map(arb.lower, ends)))
            high = min(value.upper(), max(map(arb.upper, ends)))
            if low > high:
                return None
            ranges.append((low, high))
        return function.range(ranges)


def inside(signs: Signs) -> Signs:
    """Those of an affine function's `Extents.signs` that it takes on the relative interior."""
    return signs if {-1, 1} <= signs else signs - {0} or signs


def _all_signs(numbers: Sequence[Number]) -> Signs:
    return frozenset().union(*map(signs_of, numbers))


def on_simplex(affine: Affine, letters: Collection[int]) -> Range:
    """Bounds on an affine function over all distributions on these letters."""
    slopes = [a for i, a in affine.slopes.items() if i in letters]
    slopes += [ZERO] * (len(slopes) < len(letters))
    return hull(*(ball(slope + affine.offset) for slope in slopes))
