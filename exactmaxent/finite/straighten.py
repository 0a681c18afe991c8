"""The same working set with fewer curved constraints, so that the fast routes apply to it.

Whatever the equalities fix is replaced by its value, which makes Var[x] linear once E[x] is given.
A ratio of linear terms is multiplied out on each side of its pole, and an outer root or logarithm
is undone. A condition on a single total becomes the ranges of that total.
"""

from contextlib import suppress
from dataclasses import replace

from flint import fmpq

from exactmaxent.budget import OutOfStepsError
from exactmaxent.finite.totals import totals_of
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.formula import values
from exactmaxent.formula.comparisons import MIRRORED, SIGNS
from exactmaxent.formula.terms import Affine, Apply, Function, Term, apply
from exactmaxent.geometry.conditions import compare
from exactmaxent.geometry.monotone import inverted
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
)
from exactmaxent.numeric import real
from exactmaxent.numeric.linear import Row, combination
from exactmaxent.numeric.precision import log2_bound, precision
from exactmaxent.numeric.real import ONE, ZERO, Real

_MAX_WORK = 10**5  # inputs times letters
_MAX_RANGES = 20
_MAX_STEPS = 30_000  # to find the ranges


def _linear(gap: Term, relation: str) -> Condition | None:
    """`gap relation 0` as a linear condition; None if the gap is not affine."""
    if isinstance(gap, Apply):
        return None
    if not isinstance(gap, Affine):
        return TRUE if values.side(gap) in SIGNS[relation] else FALSE
    return compare(gap, relation)


def _substituted(function: Function, fixed: list[Row], letters: tuple[int, ...]) -> Term:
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
    match gap:
        case Apply(
            "add", (Affine(slopes, c), Apply("mul", (*top, Apply("inv", (Affine() as pole,)))))
        ) if not slopes:
            cleared = apply("add", apply("mul", *top), apply("mul", c, pole))
            sides = [
                (_linear(pole, side), _linear(cleared, wanted))
                for side, wanted in ((">", relation), ("<", MIRRORED[relation]))
            ]
            halves = tuple(All((a, b)) for a, b in sides if a and b)
            return Any(halves) if halves else None
    return None


def _ranges(working: WorkingSet, curved: Curved) -> Condition | None:
    """A condition on a single total, as a few ranges of that total."""
    if (found := totals_of(working, curved, 1)) is not None:
        with suppress(OutOfStepsError):
            if len(spans := found.spans(working.budget.probe(_MAX_STEPS))) <= _MAX_RANGES:
                return Any(tuple(found.between(0, *span) for span in spans))
    return None


def _equalities(condition: Condition) -> list[Linear]:
    if isinstance(condition, All):
        return [item for part in condition.parts for item in _equalities(part)]
    if isinstance(condition, Any) and len(condition.parts) == 1:
        return _equalities(condition.parts[0])
    if isinstance(condition, Linear) and condition.relation == "==":
        return list(condition.on_rationals or ())
    return []


def _straight(
    working: WorkingSet, condition: Condition, fixed: list[Row], at_any_n: bool
) -> Condition:
    letters = working.letters
    if isinstance(condition, Any):
        return Any(tuple(_straight(working, part, fixed, at_any_n) for part in condition.parts))
    if isinstance(condition, All):
        rows = ([c.slopes.get(i, ZERO) - c.target for i in letters] for c in _equalities(condition))
        fixed = [*fixed, *(row for row in rows if row not in fixed)]
        return All(tuple(_straight(working, part, fixed, at_any_n) for part in condition.parts))
    if not isinstance(condition, Curved):
        return condition
    if len(condition.function.inputs) * len(letters) * len(fixed) > _MAX_WORK:
        return condition
    working.budget.check("Setting up the constraints")
    gap, relation = _substituted(condition.function, fixed, letters), condition.relation
    if (found := _linear(gap, relation) or _multiplied_out(gap, relation)) is not None:
        return found
    if (bounds := inverted(gap, relation, working.region.size)) is not None:
        inner = (Curved(Function(term), side) for term, side in bounds)
        return All(tuple(_straight(working, part, fixed, at_any_n) for part in inner))
    curved = condition if gap is condition.function.term else Curved(Function(gap), relation)
    return curved if at_any_n else _ranges(working, curved) or curved


def loosened(linear: Linear, size: int, n: int) -> Linear:
    """An irrational inequality with its coefficients rounded up, far below any likely slack."""
    if linear.on_rationals is not None or linear.relation == "==":
        return linear
    row = linear.row(size)
    with precision(64):
        largest = max(log2_bound(real.ball(value)) for value in row)
    unit = fmpq(2) ** (largest - n.bit_length() - 64)
    return Linear({i: fmpq(-real.floor(-value / unit)) for i, value in enumerate(row)}, ">=", ZERO)


def straightened(working: WorkingSet, at_any_n: bool = False) -> WorkingSet:
    """A working set with the same types, whose region is valid only on these letters.

    Unless `at_any_n`, it is also valid only at this n.
    """
    condition = working.region.condition
    if not any(isinstance(item, Curved) for item in constraints(condition)):
        return working
    straight = _straight(working, condition, [[ONE] * len(working.letters)], at_any_n)
    return replace(working, region=Region(working.region.size, straight))
