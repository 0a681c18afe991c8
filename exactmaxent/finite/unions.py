"""A union of polytopes as a signed sum of polytopes, each of which takes its own route."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from flint import arb, fmpz

from exactmaxent.budget import Cost
from exactmaxent.finite.route import Plan, Request, Summation, Sums, WorkingSet
from exactmaxent.numeric.real import ONE, ZERO
from exactmaxent.problem import sets
from exactmaxent.problem.sets import All, Condition, Linear, Piece, Region

T = TypeVar("T")
Signed = Sequence[tuple[int, T]]

_MAX_PARTS = 200
_MAX_SPLITTING_WORK = 30000  # constraints set up while splitting


def _disjoint(working: WorkingSet, condition: Condition) -> list[WorkingSet] | None:
    """(a or b) is a, or else b without a. None if that makes too many parts."""
    parts: list[WorkingSet] = []
    work = 0
    pending: list[tuple[tuple[Linear, ...], list[Condition]]] = [((), [condition])]
    while pending:
        chosen, conditions = pending.pop()
        linear, choices = list(chosen), []
        for item in conditions:
            if isinstance(item, All):
                conditions += item.parts
            elif isinstance(item, sets.Any):
                choices.append(item)
            elif isinstance(item, Linear):
                linear.append(item)
        work += len(linear) + 1
        if work > _MAX_SPLITTING_WORK or len(parts) + len(pending) > _MAX_PARTS:
            return None
        if working.system(Piece(tuple(linear), ())) is None:
            continue
        if not choices:
            parts.append(replace(working, region=Region(working.region.size, All(tuple(linear)))))
            continue
        first, *rest = choices
        if len(first.parts) > _MAX_PARTS:
            return None
        denied = list(map(sets.negated, first.parts))
        pending += [
            (tuple(linear), [part, *denied[:i], *rest]) for i, part in enumerate(first.parts)
        ]
    return parts


def decompositions(working: WorkingSet, rounded: bool) -> Iterator[Signed[WorkingSet]]:
    """The set as disjoint parts, and as everything less the parts of its complement.

    Balls lose digits in the subtraction, so for them it comes only when the parts are many.
    """
    condition = working.region.condition
    if not all(isinstance(item, Linear) for item in sets.constraints(condition)):
        return
    inside = _disjoint(working, condition)
    if inside is not None:
        yield [(1, part) for part in inside]
    if inside is None or len(inside) > (12 if rounded else 1):
        outside = _disjoint(working, sets.negated(condition))
        if outside is not None and (inside is None or len(outside) < len(inside)):
            everything = replace(working, region=Region(working.region.size, sets.TRUE))
            yield [(1, everything), *((-1, part) for part in outside)]


def _joined(plans: Signed[Plan[Any]], run: T, *extra: Cost) -> Plan[T]:
    working = [plan for _, plan in plans if plan.cost.seconds > 1e-4] or [plan for _, plan in plans]
    method = "+".join(sorted({plan.method for plan in working})) or "generating-function"
    return Plan(method, Cost.of([*(plan.cost for _, plan in plans), *extra]), run)


def add_counts(_: WorkingSet, plans: Signed[Plan[Callable[[], int]]]) -> Plan[Callable[[], int]]:
    return _joined(plans, lambda: sum(side * plan.run() for side, plan in plans))


def add_sums(
    request: Request, working: WorkingSet, plans: Signed[Plan[Summation]]
) -> Plan[Summation]:
    size, law, n = working.region.size, working.law, working.n
    exact = request.digits is None or working.weight_bits < 10**5

    def once(bits: int) -> list[Any]:
        totals: list[Any] = [fmpz(0)] * request.length(size)
        for side, plan in plans:
            sums = plan.run(bits)
            with working.precision(bits):
                factor: Any = side
                if sums.scale is not None:
                    factor *= (law.total_weight(n) if exact else arb(law.total) ** n) / sums.scale
                totals = [
                    t if v == 0 else t + factor * v
                    for t, v in zip(totals, sums.flat(), strict=True)
                ]
        return totals

    def run(bits: int) -> Sums:
        totals = once(bits)
        if any(side < 0 for side, _ in plans):
            extra = 32
            while any(isinstance(t, arb) and t.rel_accuracy_bits() < bits - 8 for t in totals):
                working.budget.check("Subtracting the complement of the set")
                totals = _proved_zeros(working, totals) if extra == 256 else totals
                again = once(bits + extra)
                totals = [
                    t if isinstance(t, fmpz) else new for t, new in zip(totals, again, strict=True)
                ]
                extra *= 2
        return Sums.of(totals, size)

    return _joined(plans, run, *[request.finishing(working)] * exact)


def _proved_zeros(working: WorkingSet, totals: list[Any]) -> list[Any]:
    """A difference of balls cannot show that no type has the letters of a moment; a search can."""
    from exactmaxent.finite.feasibility import has_type

    size, condition = working.region.size, working.region.condition
    letters = [
        (),
        *((i,) for i in range(size)),
        *((i, j) for i in range(size) for j in range(size)),
    ]

    def occurs(needed: tuple[int, ...]) -> bool:
        seen = (Linear({i: ONE}, ">", ZERO) for i in needed)
        return has_type(replace(working, region=Region(size, All((condition, *seen)))))

    return [
        t if t > 0 or occurs(needed) else fmpz(0)
        for t, needed in zip(totals, letters, strict=False)
    ]
