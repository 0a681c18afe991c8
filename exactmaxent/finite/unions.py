"""A union of polytopes as a signed sum of polytopes, each of which takes its own route.

Write the set as A ∩ U, for the union U and the conditions A beside it, which may be curved.
There are three ways: A on disjoint parts of U; A less A on disjoint parts of the complement of U;
and, for proved decimals of a rare union, the pieces as they are, with Bonferroni's bound on their
overlap.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, TypeVar

from flint import arb, fmpz

from exactmaxent.budget import Cost
from exactmaxent.costs import FUNCTION
from exactmaxent.finite.moment_sums import Summation, Sums, division_cost, number_of_sums
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry import sets
from exactmaxent.geometry.marginal import marginal
from exactmaxent.geometry.sets import All, Condition, Linear
from exactmaxent.numeric.precision import floor_mid
from exactmaxent.problem.generating_function import PowerOfSum
from exactmaxent.routes import Plan

T = TypeVar("T")
Signed = Sequence[tuple[int, T]]

_MAX_PARTS = 200
_SOME_PARTS = 40
_FEW_PARTS = 12
_LONGEST_EXACT_BITS = 1e10
_MAX_SPLITTING_WORK = 30000  # constraints set up while splitting


def _disjoint(
    working: WorkingSet, shared: Sequence[Condition], condition: Condition, most: int
) -> list[WorkingSet] | None:
    """The `shared` conditions, on each of some disjoint polytopes whose union is `condition`.

    None if there are over `most`. (a or b) is a, or else b without a.
    """
    base = All(tuple(shared))
    parts: list[WorkingSet] = []
    work = 0
    pending: list[tuple[tuple[Linear, ...], list[Condition]]] = [(base.linear, [condition])]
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
        if work > _MAX_SPLITTING_WORK or len(parts) > most:
            return None
        if working.system(All(tuple(linear))) is None:
            continue
        if not choices:
            parts.append(working.where(*linear, *base.others))
            continue
        first, *rest = choices
        if len(first.parts) > most:
            return None
        denied = list(map(sets.negated, first.parts))
        pending += [
            (tuple(linear), [part, *denied[:i], *rest]) for i, part in enumerate(first.parts)
        ]
    return parts


def _inside(working: WorkingSet, most: int = _MAX_PARTS) -> Signed[WorkingSet] | None:
    """The set as a sum of disjoint parts."""
    parts = _disjoint(working, *working.region.factored, most)
    return None if parts is None else [(1, part) for part in parts]


def _outside(working: WorkingSet, most: int = _MAX_PARTS) -> Signed[WorkingSet] | None:
    """The set as the types that meet its shared conditions, less those outside its unions."""
    shared, unions = working.region.factored
    parts = _disjoint(working, shared, sets.negated(unions), most)
    return None if parts is None else [(1, working.where(*shared)), *((-1, p) for p in parts)]


def _most_parts(working: WorkingSet) -> int:
    """A curved part is slow to plan, so there may be only a few."""
    return _MAX_PARTS if working.region.is_linear else _FEW_PARTS


def _exact_ways(working: WorkingSet) -> Iterator[Signed[WorkingSet]]:
    most = _most_parts(working)
    inside = _inside(working, most)
    if (outside := _outside(working, most if inside is None else len(inside) - 1)) is not None:
        yield outside
    if inside is not None and (outside is None or len(inside) <= _FEW_PARTS):
        yield inside


def _planned(
    parts: Signed[WorkingSet], planner: Callable[[WorkingSet], Plan[T] | None]
) -> Signed[Plan[T]] | None:
    plans = [(side, plan) for side, part in parts if (plan := planner(part))]
    return plans if len(plans) == len(parts) else None


def _joined(plans: Signed[Plan[Any]], run: T, *extra: Cost) -> Plan[T]:
    """One plan for all the parts. It names the methods of those that are not trivial."""
    methods = {plan.method for _, plan in plans if plan.cost.seconds > 100 * FUNCTION}
    method = "+".join(sorted(methods or {plan.method for _, plan in plans}))
    cost = Cost.of([*(plan.cost for _, plan in plans), *extra])
    return Plan(cost, run, method or "generating-function")


def count_plans(
    working: WorkingSet, planner: Callable[..., Any]
) -> Iterator[Plan[Callable[[], int]]]:
    """The ways to count a union, given a planner for a polytope."""

    def added(plans: Signed[Plan[Callable[[], int]]]) -> Plan[Callable[[], int]]:
        return _joined(plans, lambda: sum(side * plan.run() for side, plan in plans))

    planned = (_planned(parts, planner) for parts in _exact_ways(working))
    return (added(plans) for plans in planned if plans is not None)


def _added(
    working: WorkingSet,
    order: int,
    plans: Signed[Plan[Summation]],
    lost: int = 0,
    overlap: arb | None = None,
) -> Plan[Summation]:
    """The plan for a signed sum, in which `lost` bits cancel.

    Types of a weight up to `overlap` in all may be counted more than once.
    """
    size, law, n = working.region.size, working.law, working.n
    exact = working.digits is None or working.weight_bits < 10**5

    def run(bits: int) -> Sums:
        from exactmaxent.finite.feasibility import proved_zeros

        totals: list[Any] = [fmpz(0)] * number_of_sums(size, order)
        ample = max(bits, working.wanted_bits) + lost  # only steep parts go without guard bits
        for side, plan in plans:
            sums = plan.run(bits + lost if plan.cost.growth > 1 else ample)
            with working.precision(ample):
                flat: list[Any] = sums.flat()
                if sums.scale is not None:
                    whole = law.total_weight(n) if exact else law.total_ball(n)
                    flat = [v if v == 0 else v * whole / sums.scale for v in flat]
                totals = [t if v == 0 else t + side * v for t, v in zip(totals, flat, strict=True)]
        if overlap is not None:
            with working.precision(ample):
                totals = [t if t == 0 else arb(t).union(t - overlap * n**order) for t in totals]
        return Sums.of(proved_zeros(working, totals), size)

    return _joined(plans, run, division_cost(working, order) if exact else Cost(0))


def _log_bound(working: WorkingSet, constraints: Sequence[Linear], known: dict[Any, arb]) -> arb:
    """Chernoff's bound on the logarithm of a polytope's weight. `known` is a cache."""
    from exactmaxent.finite.tilting import chernoff_bound

    if (system := working.system(All(tuple(constraints)))) is None:
        return arb.neg_inf()
    _, _, weights, bands = merged = marginal(system, working.law.weights)
    if (key := (*weights, *bands)) not in known:
        known[key] = chernoff_bound(merged)
    return known[key]


def _overlap(working: WorkingSet, negligible: arb, known: dict[Any, arb]) -> arb | None:
    """A bound on the weights of all pairwise intersections, if each has a negligible logarithm."""
    total = arb(0)
    for a, b in combinations(working.region.pieces, 2):
        working.budget.check("Bounding the overlaps of the pieces")
        if not (bound := _log_bound(working, (*a.linear, *b.linear), known)) < negligible:
            return None
        with working.precision(32):
            total += bound.exp()
    return total


def sum_plans(
    working: WorkingSet, planner: Callable[..., Any], order: int
) -> Iterator[Plan[Summation]]:
    """The ways to the sums over a union, given a planner for a polytope."""

    def way(
        parts: Signed[WorkingSet] | None, lost: int = 0, overlap: arb | None = None
    ) -> Iterator[Plan[Summation]]:
        def plan_part(part: WorkingSet) -> Any:
            more = part.digits and part.digits + lost * 3 // 10
            # A difference that is not known to cancel `lost` bits may cancel any number.
            steep = part.context.steep and (lost > 0 or all(side > 0 for side, _ in parts or ()))
            asked = part.context._replace(digits=more, steep=steep)
            return planner(part if asked == part.context else replace(part, context=asked), order)

        plans = None if parts is None else _planned(parts, plan_part)
        if plans is not None:
            yield _added(working, order, plans, lost, overlap)

    if not working.law.has_total:  # there is no complement to take
        yield from way(_inside(working, _most_parts(working)))
        return
    if working.digits is None or working.weight_bits < 2000:
        for parts in _exact_ways(working):
            yield from way(parts)
        return
    # For another law or a curved set, Chernoff's bound on the polytopes only guesses the lost bits.
    is_bounded = (
        isinstance(working.law.generating_function, PowerOfSum) and working.region.is_linear
    )
    if not is_bounded and working.weight_bits < _LONGEST_EXACT_BITS:
        yield from sum_plans(working.asked(digits=None), planner, order)
    if not working.region.is_linear:
        yield from way(_inside(working, _FEW_PARTS))
        return
    pieces, n = working.region.pieces, working.n
    if (few := _inside(working, _FEW_PARTS)) is not None or any(piece.others for piece in pieces):
        yield from way(few or _inside(working))
        return
    known: dict[Any, arb] = {}
    largest = max(_log_bound(working, piece.linear, known) for piece in pieces)
    if not largest.is_finite():
        yield from way(_inside(working, _MAX_PARTS if is_bounded else _SOME_PARTS))
        return
    with working.precision(32):
        # Chernoff's bound is high by about a power of n.
        negligible = largest - 0.7 * (working.wanted_bits + 32 + (2 + 3 * order) * n.bit_length())
        lost = (
            max(floor_mid((n * arb(working.law.total).log() - largest) * 1.45), 0) + n.bit_length()
        )
    affordable = is_bounded and len(pieces) ** 2 * working.region.size < 10**7
    if (
        lost > working.wanted_bits
        and affordable
        and (overlap := _overlap(working, negligible, known)) is not None
    ):
        whole = (working.where(*piece.linear) for piece in pieces)
        yield from way([(1, part) for part in whole if part.systems], overlap=overlap)
    elif lost < 10**4 and (outside := _outside(working)) is not None:
        yield from way(outside, lost)
    elif len(pieces) <= _SOME_PARTS:
        yield from way(_inside(working))
