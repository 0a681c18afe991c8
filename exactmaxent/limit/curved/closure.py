"""Whether a point x lies in the closure of a cell. This is the only place that decides it.

The searches read < as <= and do not ask where a function is defined, so they find the minima on a
closed set that holds the cell. Such a minimum is a projection if it lies in the cell's closure. It
does if it is a member of the cell, or if it is *regular*, which is shown as follows.

Take a small box N around x, and the curves that are smooth on N and may vanish at x. Let U be the
points of N in the relative interior of the polytope, at which those curves hold, strictly if they
are inequalities. Then x is a limit of points of U under the condition of Mangasarian and Fromovitz
(1967): the equalities have independent gradients, and some direction along them enters every
inequality. Independent gradients of all that vanishes at x imply that. Last, a sign analysis must
show that each other curve is defined and holds throughout U. It uses only enclosures over N, the
signs of affine functions inside the polytope, and the signs that the smooth curves have on U.

So U lies in the cell. Without curved equalities it is also open in the polytope's plane, so its
rational points come as near to x as those of the plane do.
"""

from collections.abc import Hashable, Sequence
from contextlib import suppress

from flint import arb

from exactmaxent.errors import UndecidedError
from exactmaxent.formula import values
from exactmaxent.formula.calculus import derivative, signature
from exactmaxent.formula.comparisons import SIGNS
from exactmaxent.formula.signs import FINITE, SignAnalysis, Signs, accepted
from exactmaxent.formula.terms import Affine, Apply, Function
from exactmaxent.formula.values import Special
from exactmaxent.geometry.extents import Extents, inside
from exactmaxent.geometry.sets import Curved, Linear
from exactmaxent.limit.candidate import Candidate
from exactmaxent.limit.enclosure import ROUGH_BITS
from exactmaxent.numeric import linear
from exactmaxent.numeric.precision import plus_minus, possible_signs, precision
from exactmaxent.numeric.real import ONE, Number

_BITS = (ROUGH_BITS, 8 * ROUGH_BITS)  # a point may lie very near a face


def side(function: Function, candidate: Candidate) -> int | None:
    """The sign of a function at the point. None if it is undefined there, or not known."""
    if (exact := candidate.exact) is not None:
        with suppress(UndecidedError):
            return values.side(function.exact_at(exact))
        return None
    with precision(ROUGH_BITS):
        value = function.ball_at(candidate.locate(ROUGH_BITS))
    return 1 if value > 0 else -1 if value < 0 else None


def _around(candidate: Candidate, bits: int) -> list[arb]:
    """The box N. It holds an open set of the face of the simplex around the point."""
    p, width = list(map(arb, candidate.locate(bits))), plus_minus(arb((1, -3 * bits // 4)))
    for i in candidate.cell.polytope.face.letters:
        p[i] += width * p[i] if p[i] > 0 else width
    return p


def is_smooth(function: Function, candidate: Candidate) -> bool:
    """Whether no edge of the function's domain is seen at the point."""
    with precision(_BITS[-1]):
        return function.ball_at(_around(candidate, _BITS[-1])).is_finite()


class _Neighbourhood:
    """N, with the signs that terms have on U. Use it at a working precision of `bits`."""

    def __init__(self, candidate: Candidate, bits: int) -> None:
        polytope, self.p = candidate.cell.polytope, _around(candidate, bits)
        self._extents, self._names = Extents(polytope), range(polytope.size)
        self._given: dict[Hashable, Signs] = {}
        self.tight: list[Curved] = []
        self.others: list[Curved] = []
        for curved in candidate.cell.curved:
            value = curved.function.ball_at(self.p)
            may_vanish = value.is_finite() and value.contains(0)
            (self.tight if may_vanish else self.others).append(curved)

    def holds_the_others(self) -> bool:
        if not self.others:
            return True
        for curved in self.tight:
            signs = frozenset(SIGNS[curved.relation])
            self._given[signature(curved.function.term, self._names)] = signs - {0} or signs
        analysis = SignAnalysis(self._narrow)

        def holds(curved: Curved) -> bool:
            value = curved.function.ball_at(self.p)
            if value.is_finite():
                return possible_signs(value, value) <= accepted(curved.relation)
            return analysis(curved.function.term) <= accepted(curved.relation)

        return all(map(holds, self.others))

    def _narrow(self, term: Affine | Apply, signs: Signs) -> Signs:
        function = Function(term)
        inputs = [affine.ball(self.p) for affine in function.inputs]
        if (value := function.ball(inputs)).is_finite():
            signs &= possible_signs(value, value)
        elif (ends := self._extents.range(function, inputs)) is not None:
            signs &= possible_signs(*ends) | (signs - FINITE)
        if len(signs) == 1:
            return signs
        if isinstance(term, Affine):
            return signs & inside(self._extents.signs(term))
        return signs & self._given.get(signature(term, self._names), signs)


def _tangent(curved: Curved, x: Sequence[Number], letters: Sequence[int]) -> Linear | None:
    """The constraint to first order at a zero x, and strict unless it is an equality."""
    slopes: dict[int, Number] = {}
    for i in letters:
        slope = Function(derivative(curved.function.term, {i: ONE})).exact_at(x)
        if isinstance(slope, Special):
            return None
        slopes[i] = slope
    relation = "==" if curved.relation == "==" else curved.relation[0]
    return Linear(slopes, relation, linear.dot(list(slopes.values()), [x[i] for i in letters]))


def _can_enter(candidate: Candidate, tight: list[Curved]) -> bool:
    """The condition of Mangasarian and Fromovitz at a rational point, by a linear program."""
    x, polytope = candidate.exact, candidate.cell.polytope
    if x is None:
        return False
    tangents: list[Linear] = []
    for curved in tight:
        sign = side(curved.function, candidate)
        if sign == 0 and (tangent := _tangent(curved, x, polytope.face.letters)):
            tangents.append(tangent)
        elif not sign or sign not in SIGNS[curved.relation]:
            return False
    cut = polytope.cut(tangents)
    return (
        not cut.is_empty
        and cut.face.letters == polytope.face.letters
        and set(polytope.face.loose) <= set(cut.face.loose)
        and cut.dimension == polytope.dimension - sum(c.relation == "==" for c in tangents)
    )


def is_regular(candidate: Candidate, *, with_room: bool = False) -> bool:
    """Whether the point is proved regular. `with_room` also asks that no curve vanish there, so
    that all points of the polytope near it are in the closure too."""
    if not candidate.cell.curved:
        return True
    for bits in _BITS:
        with precision(bits), suppress(UndecidedError):
            box = _Neighbourhood(candidate, bits)
            if box.holds_the_others():
                return not box.tight or (
                    not with_room and (candidate.independent or _can_enter(candidate, box.tight))
                )
    return False


def is_member(candidate: Candidate) -> bool:
    """Whether a point of the closed polytope is proved to satisfy the cell as it is written."""
    polytope = candidate.cell.polytope
    walls = (polytope.constraints[j] for j in polytope.strict)
    return all(
        side(c.function, candidate) in SIGNS[c.relation]
        or (c.function in candidate.curves and 0 in SIGNS[c.relation])
        for group in (walls, candidate.cell.curved)
        for c in group
    )
