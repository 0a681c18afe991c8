"""Curved events that bound one ratio of products of the p_i, such as an odds ratio.

A rational function has the sign of its numerator times its denominator. Inside the simplex, a
factor of those whose coefficients have one sign has that sign too. The event is recognised if the
only other factor is a difference of two monomials. Sets of measure zero are ignored.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from flint import arb, fmpq, fmpq_mpoly_ctx

from exactmaxent.formula.terms import Function
from exactmaxent.geometry.decomposition import Cell
from exactmaxent.geometry.sets import Curved
from exactmaxent.inference.posteriors.mellin import tail
from exactmaxent.numeric.real import ZERO, sign

_MAX_TERMS = 200  # of a polynomial, beyond which it is not taken to hide two monomials
_MAX_POWER = 64
_MAX_LETTERS = 300

Quotient = tuple[Any, Any]  # two forms of one degree in the letters


class RatioEvent(NamedTuple):
    """Π p_i^powers[i] lies in one of some disjoint intervals. An upper end of None is infinite."""

    powers: dict[int, int]
    intervals: list[tuple[fmpq, fmpq | None]]

    def probability(self, b: Sequence[fmpq]) -> fmpq | arb:
        """Under the Dirichlet law with the parameters b, at the current precision."""
        used, e = [b[i] for i in self.powers], list(self.powers.values())
        whole, rest = 0, list[arb]()
        for ends in self.intervals:
            for side, end in zip((1, -1), ends, strict=True):
                if end == 0:
                    whole += side
                elif end is not None:
                    constant, ball = tail(used, e, end)
                    whole, rest = whole + side * constant, [*rest, side * ball]
        return sum(rest, arb(whole)) if rest else fmpq(whole)


class _NotARatio(Exception):
    pass


def _reduced(top: Any, bottom: Any) -> Quotient:
    if not bottom or max(len(top), len(bottom)) > _MAX_TERMS:
        raise _NotARatio
    common = top.gcd(bottom)
    return top / common, bottom / common


def _times(x: Quotient, y: Quotient) -> Quotient:
    return _reduced(x[0] * y[0], x[1] * y[1])


def _plus(x: Quotient, y: Quotient) -> Quotient:
    return _reduced(x[0] * y[1] + y[0] * x[1], x[1] * y[1])


def _power(base: Quotient, exponent: Quotient) -> Quotient:
    if not all(part.is_constant() and part for part in exponent):
        raise _NotARatio
    k = exponent[0].coeffs()[0] / exponent[1].coeffs()[0]
    if k.q != 1 or abs(k) * max(part.total_degree() for part in base) > _MAX_POWER:
        raise _NotARatio
    return reduce(_times, [base if k > 0 else _reduced(*base[::-1])] * abs(int(k)))


_QUOTIENTS: dict[str, Any] = {
    "add": lambda *terms: reduce(_plus, terms),
    "mul": lambda *factors: reduce(_times, factors),
    "inv": lambda x: _reduced(*x[::-1]),
    "pow": _power,
}


def _quotient(function: Function, letters: Sequence[int]) -> Quotient:
    """The function where only these letters occur, with y_i/Σ y for p_i."""
    is_rational = all(affine.is_rational() for affine in function.inputs) and all(
        isinstance(constant, fmpq) for constant in function.constants
    )
    if not is_rational or any(op not in _QUOTIENTS for op, _ in function.steps):
        raise _NotARatio
    ring: Any = fmpq_mpoly_ctx.get(("y", len(letters)))
    y = dict(zip(letters, ring.gens(), strict=True))
    total = sum(y.values())
    inputs = [
        (sum((a * y[i] for i, a in u.slopes.items() if i in y), u.offset * total), total)
        for u in function.inputs
    ]
    constants = [(ring.constant(c), ring.constant(1)) for c in function.constants]
    found: Quotient = function.run(_QUOTIENTS, [*inputs, *constants])[-1]
    return found


def _bound(curved: Curved, letters: Sequence[int]) -> tuple[dict[int, int], fmpq, bool]:
    """The powers of a ratio, the first one positive, a bound, and whether it is a lower one."""
    top, bottom = _quotient(curved.function, letters)
    scale, factors = (top * bottom).factor()
    mixed = []
    for factor, times in factors:
        if min(factor.coeffs()) < 0 < max(factor.coeffs()):
            mixed += [factor] * (times % 2)
        else:
            scale *= factor.coeffs()[0] ** times
    if len(mixed) != 1 or len(mixed[0]) != 2 or curved.relation not in ("<", "<=", ">", ">="):
        raise _NotARatio
    (low, b), (high, a) = sorted(mixed[0].to_dict().items())
    powers = {i: int(j - k) for i, j, k in zip(letters, high, low, strict=True) if j != k}
    return powers, -b / a, (scale * a > 0) == (">" in curved.relation)


def _union(intervals: Iterable[tuple[fmpq, fmpq | None]]) -> list[tuple[fmpq, fmpq | None]]:
    found: list[tuple[fmpq, fmpq | None]] = []
    for low, high in sorted(intervals, key=lambda interval: interval[0]):
        if found and ((end := found[-1][1]) is None or low <= end):
            found[-1] = found[-1][0], None if end is None or high is None else max(end, high)
        elif high is None or low < high:
            found.append((low, high))
    return found


def ratio_event(cells: Sequence[Cell], letters: Sequence[int]) -> RatioEvent | None:
    """The union of cells that span the simplex on these letters, if it bounds only one ratio."""
    has_walls = any(
        sign(a) < 0
        for cell in cells
        for j in cell.polytope.face.loose
        for a in cell.polytope.face_rows[j]
    )
    if has_walls or len(letters) > _MAX_LETTERS:
        return None
    try:
        bounds = [[_bound(curved, letters) for curved in cell.curved] for cell in cells]
    except _NotARatio:
        return None
    powers, *others = (ratio for row in bounds for ratio, _, _ in row)
    if any(other != powers for other in others):
        return None
    intervals = (
        (
            max((c for _, c, is_lower in row if is_lower), default=ZERO),
            min((c for _, c, is_lower in row if not is_lower), default=None),
        )
        for row in bounds
    )
    return RatioEvent(powers, _union(intervals))
