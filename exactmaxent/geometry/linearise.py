"""The same set with fewer curved constraints, by rules that need no linear program.

Whatever the equalities fix is replaced by its value, which makes Var[x] linear once E[x] is given.
A ratio of linear terms is multiplied out on each side of its pole, and an outer root or logarithm
is undone. The result has exactly the same distributions on the letters that are given.
"""

from collections.abc import Callable, Sequence

from flint import fmpq

from exactmaxent.budget import checkpoint
from exactmaxent.formula import values
from exactmaxent.formula.comparisons import SIGNS
from exactmaxent.formula.terms import Affine, Apply, Function, Term, apply
from exactmaxent.geometry.conditions import compare
from exactmaxent.geometry.monotone import cleared, inverted
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.geometry.sets import (
    FALSE,
    TRUE,
    All,
    Any,
    Condition,
    Curved,
    Linear,
    Region,
    constraints,
    rejoined,
)
from exactmaxent.numeric.linear import Row, combination
from exactmaxent.numeric.real import ONE, ZERO, Real

_MAX_WORK = 10**5  # inputs times letters


def _linear(gap: Term, relation: str) -> Condition | None:
    """`gap relation 0` as a linear condition; None if the gap is not affine."""
    if isinstance(gap, Apply):
        return None
    if not isinstance(gap, Affine):
        return TRUE if values.side(gap) in SIGNS[relation] else FALSE
    return compare(gap, relation)


def _substituted(function: Function, fixed: list[Row], letters: Sequence[int]) -> Term:
    """The function, with a number for each affine input that the equalities fix.

    `fixed` has the row of ones, and then rows whose mean is 0.
    """
    known: dict[int, Term] = {}
    for affine in function.inputs:
        row = [affine.slopes.get(i, ZERO) for i in letters]
        if all(isinstance(value, fmpq) for value in row):
            relation = combination(fixed, row)
            if relation is not None:
                known[id(affine)] = relation.get(0, ZERO) + affine.offset

    def rebuilt(term: Term) -> Term:
        if id(term) not in known and isinstance(term, Apply):
            args = [rebuilt(arg) for arg in term.args]
            is_product = term.op == "weigh" and isinstance(args[1], fmpq | Real)
            known[id(term)] = apply("mul" if is_product else term.op, *args)
        return known.get(id(term), term)

    return rebuilt(function.term) if known else function.term


def _multiplied_out(gap: Term, relation: str) -> Condition | None:
    """A bound on a ratio of affine terms, as one linear case for each sign of the divisor."""
    cases = cleared(gap, relation, lambda divisor: isinstance(divisor, Affine)) or ()
    sides = ((_linear(*divisor), _linear(*bound)) for bound, divisor in cases)
    halves = tuple(All((a, b)) for a, b in sides if a and b)
    return Any(halves) if halves else None


def _equalities(condition: Condition) -> list[Linear]:
    if isinstance(condition, All):
        return [item for part in condition.parts for item in _equalities(part)]
    if isinstance(condition, Any) and len(condition.parts) == 1:
        return _equalities(condition.parts[0])
    if isinstance(condition, Linear) and condition.relation == "==":
        parts = condition.on_rationals or ()  # several would say the same of rational p only
        return list(parts) if len(parts) == 1 else []
    return []


def linearised(
    region: Region,
    letters: Sequence[int],
    otherwise: Callable[[Curved], Condition | None] = lambda _: None,
) -> Region:
    """The same set on these letters. `otherwise` may replace a constraint that stays curved."""

    def straight(condition: Condition, fixed: list[Row]) -> Condition:
        if isinstance(condition, All):
            equalities = _equalities(condition)
            rows = ([c.slopes.get(i, ZERO) - c.target for i in letters] for c in equalities)
            fixed = [*fixed, *(row for row in rows if row not in fixed)]
        if isinstance(condition, All | Any):
            return rejoined(condition, (straight(part, fixed) for part in condition.parts))
        if not isinstance(condition, Curved):
            return condition
        if len(condition.function.inputs) * len(letters) * len(fixed) > _MAX_WORK:
            return condition
        checkpoint("Setting up the constraints")
        gap, relation = _substituted(condition.function, fixed, letters), condition.relation
        if (found := _linear(gap, relation) or _multiplied_out(gap, relation)) is not None:
            return found
        if (bounds := inverted(gap, relation, region.size)) is not None:
            return All(tuple(straight(Curved(Function(t), side), fixed) for t, side in bounds))
        curved = condition if gap is condition.function.term else Curved(Function(gap), relation)
        return otherwise(curved) or curved

    if not any(isinstance(item, Curved) for item in constraints(region.condition)):
        return region
    return Region(region.size, straight(region.condition, [[ONE] * len(letters)]))


def polytopes(region: Region, letters: Sequence[int]) -> list[Polytope] | None:
    """Polytopes whose union is the set on these letters. None if a constraint stays curved.

    Those that are empty are left out, unless that is the only one.
    """
    pieces = linearised(region, letters).pieces
    if any(piece.others for piece in pieces):
        return None
    found = [Polytope(region.size, piece.linear, letters) for piece in pieces]
    return [polytope for polytope in found if len(found) == 1 or not polytope.is_empty]


def as_polytope(region: Region, letters: Sequence[int]) -> Polytope | None:
    """The set on these letters, if it is one polytope once it is linearised."""
    found = polytopes(region, letters)
    return found[0] if found and len(found) == 1 else None
