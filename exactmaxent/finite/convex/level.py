"""The weights below, at and above a level, from a sum over whichever side is less work."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

from flint import arb, fmpz

from exactmaxent.budget import Cost, magnitude
from exactmaxent.costs import BIT, FUNCTION, PROJECTION, STEP, multiplication
from exactmaxent.finite.convex.count_ranges import (
    Minimiser,
    box_below,
    boxes_above,
    constrained_minimiser,
)
from exactmaxent.finite.convex.effort import Effort, effort
from exactmaxent.finite.convex.keys import BoxKeys
from exactmaxent.finite.convex.meet_in_middle import Letter, MeetInMiddle
from exactmaxent.finite.convex.statistic import Statistic
from exactmaxent.finite.count_bounds import width
from exactmaxent.finite.moment_sums import Drawn, Weight, division_cost
from exactmaxent.finite.windows.factors import Factors, factor_bits
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.problem.generating_function import GeneratingFunction
from exactmaxent.routes import Plan, cheapest

_QUICK = 33 * PROJECTION  # below this no better estimate or other side is sought
_SPARE_BITS = 150
_SHORT_BITS = 3000  # exact factors this short are as quick as balls

# weigh(bits, shares, drawn) gives one sum for each triple in `shares`. A type's weight counts as
# often as the triple says for below, at and above the level, times the `drawn` letters' counts.
Weighing = Callable[[int, Sequence[tuple[int, int, int]], Drawn], list[Weight]]


def box_weights(working: WorkingSet, keys: BoxKeys, drawn: Drawn, exact: bool) -> tuple[Any, Any]:
    """The weight of the box's types on its side of the level, and of those at the level."""
    statistic, factors = keys.statistic, Factors(working, keys.box, exact)
    letters = {
        i: Letter(span.start, keys.of(i), factors.times_counts(i, drawn.count(i)))
        for i, span in keys.box.items()
    }
    sure, limit = keys.limits()
    halves = [[letters[i] for i in half] for half in keys.halves]
    sums: list[Any] = [fmpz(0)] * 3
    sides: dict[int | None, int] = {None: -1}
    pairs = MeetInMiddle(halves, working.n, limit, keys.merges)
    for key, weight in pairs.parts(sure, (1 << keys.total_bits) - 1, statistic.target):
        if key is not None and key not in sides:
            in_doubt = statistic.error and statistic.side(keys.counts(key, working.region.size))
            sides[key] = keys.side * in_doubt
        sums[sides[key] + 1] += weight
    return factors.weight(sums[0]), factors.weight(sums[1])


def _everything(working: WorkingSet, drawn: Drawn, exact: bool) -> Any:
    """Σ k_i k_j weight over all types, for the drawn letters."""
    law, n = working.law, working.n
    total: Any = law.total_weight(n) if exact else law.total_ball(n)
    if not drawn:
        return total
    (i, *other), form = drawn, cast(GeneratingFunction, law.generating_function)
    top, bottom = n * law.weights[i], law.total
    for j in other:
        after = form.after(law.total, 1) or 1  # an urn with one ball allows only n = 1
        top *= (n - 1) * form.after(law.weights[j], i == j) + (after if i == j else 0)
        bottom *= after
    return total * top / bottom


class _Side(NamedTuple):
    """Boxes that hold the types below the level (`side` 1), or above it (-1)."""

    side: int
    boxes: list[BoxKeys]
    exact: bool


def _cost(working: WorkingSet, keys: BoxKeys, work: Effort, bits: float, exact: bool) -> Cost:
    """The cost of summing one box, where the weight of a half has bits/2 bits."""
    entries = sum(magnitude(width(span)) for span in keys.box.values())
    key_bits = keys.tag_bits + 100
    each = (
        4 * (1 + bool(keys.total_bits)) * STEP
        + 10 * key_bits * BIT
        + 0.7 * multiplication(bits / 2)
    )
    factor = bits / (len(keys.box) if exact else 2)
    tables = entries * (5 * FUNCTION + multiplication(factor))
    floors = entries * len(keys.box) * 3 * STEP
    held = 3 * work.stored * (130 + (key_bits + bits / 2) / 7)
    return Cost(
        work.formed * each + 4 * work.lists * STEP + tables + floors,
        held + entries * (600 + key_bits / 2 + factor / 2),
    )


def box_cost(
    working: WorkingSet, keys: BoxKeys, found: Minimiser | None, bits: float, exact: bool
) -> Cost:
    """The cost of `box_weights`. Only the types below the level count, if `found` is given."""
    sizes = [math.prod(magnitude(width(keys.box[i])) for i in half) for half in keys.halves]
    cost = _cost(working, keys, Effort(sum(sizes), 0, 0), bits, exact)
    if cost.seconds > _QUICK:
        return _cost(working, keys, effort(keys, found, working.n), bits, exact)
    return cost


def _planned(
    working: WorkingSet,
    order: int,
    boxes: list[BoxKeys],
    side: int,
    found: Minimiser | None,
    extra: float,
) -> Plan[_Side]:
    """The cost of summing these boxes: exactly, or in balls with `extra` bits to spare."""
    lengths = [factor_bits(working, keys.box) for keys in boxes]
    short = max(lengths, default=0) < _SHORT_BITS and working.weight_bits < 10**5
    exact = working.digits is None or short or working.wanted_bits + extra >= working.weight_bits
    costs = []
    for keys, length in zip(boxes, lengths, strict=True):
        bits = length if exact else 2 * (working.wanted_bits + extra)
        cost = box_cost(working, keys, found, bits, exact)
        # Exact sums are scaled up to whole weights at the end.
        scaling = len(keys.box) * 8 * multiplication(working.weight_bits)
        costs += [cost, Cost(scaling, working.weight_bits)] if exact else [cost]
    total = Cost.of([*costs, division_cost(working, order)] if exact else costs)
    return Plan(total, _Side(side, boxes, exact))


def plan_level(
    working: WorkingSet, statistic: Statistic, order: int, lost: int = 0
) -> Plan[Weighing]:
    """The plan for weights on either side of the level, with the cost of one call of its `run`.

    The types above the level have a probability of about 2^-lost or more.
    With an equality or bounds, only the weights up to the level may be asked for.
    """
    found = constrained_minimiser(working, statistic)
    box = box_below(working, found)
    boxes = [BoxKeys(found.statistic, box, 1)] if box else []
    sides = [_planned(working, order, boxes, 1, found, _SPARE_BITS + lost)]
    is_whole = not statistic.row and not statistic.bounds
    if (
        is_whole
        and sides[0].cost.seconds > _QUICK
        and (corners := boxes_above(working, statistic)) is not None
    ):
        boxes = [BoxKeys(statistic, corner, -1) for corner in corners]
        sides.append(_planned(working, order, boxes, -1, None, _SPARE_BITS))
    cost, best, *_ = cast(Plan[_Side], cheapest(sides, working.budget))

    def once(shares: Sequence[tuple[int, int, int]], drawn: Drawn, exact: bool) -> list[Any]:
        parts = [box_weights(working, keys, drawn, exact) for keys in best.boxes]
        near, tied = (sum((part[k] for part in parts), fmpz(0)) for k in range(2))
        found = []
        for own, level, far in (share[:: best.side] for share in shares):
            whole = _everything(working, drawn, exact) if far else fmpz(0)
            terms = (own - far, near), (level - far, tied), (far, whole)
            found.append(sum((a * weight for a, weight in terms if a), fmpz(0)))
        return found

    def weigh(bits: int, shares: Sequence[tuple[int, int, int]], drawn: Drawn) -> list[Weight]:
        """The side that is not summed is a difference, so the bits rise until it is accurate."""
        way, extra = best, _SPARE_BITS + (lost if best.side > 0 else 0)
        while not way.exact:
            with working.precision(bits + extra):
                sums = once(shares, drawn, False)
            if all(s == 0 or s.rel_accuracy_bits() >= bits for s in sums if isinstance(s, arb)):
                return sums
            extra *= 4
            deeper, way, *_ = _planned(
                working, order, way.boxes, way.side, found if way.side > 0 else None, extra
            )
            working.budget.require(deeper, "So small a tail", "use a smaller n")
        return once(shares, drawn, True)

    return Plan(cost, weigh)
