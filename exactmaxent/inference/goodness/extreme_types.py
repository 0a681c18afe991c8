"""The routes to the probability of the types that are at least as extreme as an observed one.

Each `plan(working, statistic, observed)` runs to the p-value and the mid-p value.
"""

import math
from collections.abc import Callable, Sequence
from typing import cast

from flint import arb, fmpq, fmpz

from exactmaxent.budget import Cost
from exactmaxent.costs import BIT, FUNCTION, PROJECTION
from exactmaxent.finite.convex.count_ranges import minimiser_of
from exactmaxent.finite.convex.halves_in_window import has_halves, plan_side
from exactmaxent.finite.convex.level import plan_level
from exactmaxent.finite.convex.statistic import Statistic
from exactmaxent.finite.enumeration import Enumeration
from exactmaxent.finite.moment_sums import Summation, Sums, Weight
from exactmaxent.finite.planning import DEFINITION, Question
from exactmaxent.finite.quotients import evaluate, probability_of, total_weight
from exactmaxent.finite.sums import FOURIER, SUMS, tabulating_seconds
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry import sets
from exactmaxent.geometry.sets import Linear
from exactmaxent.numeric.ball import Ball, held
from exactmaxent.numeric.bisection import first
from exactmaxent.numeric.precision import floor_mid
from exactmaxent.numeric.rational import Exact
from exactmaxent.numeric.real import ONE
from exactmaxent.problem.law import Counts
from exactmaxent.routes import Plan, Route

PValues = Plan[Callable[[], Sequence[Exact | Ball]]]

CONVEX = "convex-region"


def _divided(working: WorkingSet, cost: Cost, sums: Summation, method: str) -> PValues:
    """`sums` gives the weight of the p-value, and then twice that of the mid-p value."""

    def fractions(s: Sums) -> tuple[list[Weight], Weight]:
        return [2 * s.mass, *s.first], 2 * total_weight(working, s)

    return Plan(cost, lambda: evaluate(working, [Plan(cost, sums, method)], fractions))


def lost_bits(working: WorkingSet, observed: Counts) -> int:
    """About the most bits that cancel when a p-value is found as a difference.

    No p-value is below the probability of the observed counts.
    """
    with working.precision(32):
        return -floor_mid(working.law.log_probability(observed) / math.log(2))


def _plan_convex(working: WorkingSet, statistic: Statistic, observed: Counts) -> PValues:
    """The statistic is convex and a sum over letters, so `finite/convex/` weighs both sides."""
    level = plan_level(working, statistic, 0, min(lost_bits(working, observed), 10**15))

    def sums(bits: int) -> Sums:
        return Sums.of(level.run(bits, [(0, 1, 1), (0, 1, 2)], ()), 1)

    cost = level.cost._replace(seconds=1.5 * level.cost.seconds)  # the observed type has its ties
    return _divided(working, cost, sums, CONVEX)


def _plan_window(working: WorkingSet, statistic: Statistic, observed: Counts) -> PValues | None:
    """The extreme types are summed directly, as far out as they matter."""
    if not has_halves(working):
        return None
    law, n = working.law, working.n
    with working.precision(32):  # the p-value is about exp(-n I), or more
        terms = (k * (law.q[i] * arb(n) / k).log() for i, k in enumerate(observed) if k)
        guess = sum(terms, law.total_ball(n).log()) - 1
    side = plan_side(working, statistic, True, [((), fmpq(1)), ((), fmpq(1, 2))], guess)
    if side is None:
        return None

    def sums(bits: int) -> Sums:
        whole, mid = side.run(bits)
        with working.precision(bits):
            return Sums(whole, [2 * mid])

    return _divided(working, side.cost, sums, CONVEX)


def _plan_tails(working: WorkingSet, statistic: Statistic, _: Counts) -> PValues | None:
    """For two letters the extreme types are two tails, which have routes with digits at any n."""
    if len(working.letters) != 2 or (digits := working.digits) is None:
        return None
    (a, b), n, finer = (
        working.letters,
        working.n,
        working.asked(digits=digits + 1, auto=False, steep=False),
    )

    def sign(k: int) -> int:
        return statistic.sign(tuple({a: k, b: n - k}.get(i, 0) for i in range(working.region.size)))

    def plan_beyond(least: int) -> Plan[Summation]:
        low = first(lambda k: sign(k) < least, 0, bottom + 1)
        high = first(lambda k: sign(k) >= least, max(bottom, low), n + 1)
        tails = Linear({a: ONE}, "<", fmpq(low, n)), Linear({a: ONE}, ">=", fmpq(high, n))
        return cast(Plan[Summation], SUMS.cheapest(finer.where(sets.Any(tails)), 0))

    # Rounding can misplace the minimum by one count only, since second differences far exceed it.
    near = minimiser_of(working, statistic).counts[a]
    bottom = min(range(max(near - 1, 0), min(near + 2, n + 1)), key=sign)
    plans = plan_beyond(0), plan_beyond(1)

    def run() -> list[Ball]:
        pvalue, strict = (cast(Ball, probability_of(finer, plan)) for plan in plans)
        both = pvalue, (pvalue + strict) / 2
        return [Ball(held(v), digits, pvalue.method) for v in both]

    return Plan(Cost.of([plan.cost for plan in plans]), run, plans[0].method)


def _plan_fourier(working: WorkingSet, statistic: Statistic, _: Counts) -> PValues | None:
    """The statistic is a sum over letters, so the Fourier route weighs its upper tail."""
    if working.digits is None:
        return None
    from exactmaxent.finite.fourier.sum_bounds import Separated, SumBound
    from exactmaxent.finite.sums.fourier_tabulated import plan_separated

    def term(letter: int, k: int) -> fmpq:
        return fmpq(statistic.terms[letter](k) if letter in statistic.terms else 0)

    kinds = {i: statistic.kinds.get(i) for i in range(working.region.size)}
    bound = SumBound(term, kinds, ">=", fmpq(statistic.level), statistic.tolerance)
    # With rounded terms, one enclosure holds the tail both with its ties and without them.
    relations = [">="] if statistic.error else [">=", ">"]
    plans = []
    for relation in relations:
        plan = plan_separated(working, Separated({}, [bound._replace(relation=relation)]), 0)
        if plan is None:
            return None
        plans.append(plan)

    def sums(bits: int) -> Sums:
        masses = [plan.run(bits).mass for plan in plans]
        with working.precision(bits + 32):
            return Sums(masses[0], [masses[0] + masses[-1]])

    return _divided(working, Cost.of([plan.cost for plan in plans]), sums, FOURIER)


def _plan_enumeration(working: WorkingSet, statistic: Statistic, _: Counts) -> PValues:
    """The definition: each type is compared with the observed one, with no rounded term."""
    everything = Enumeration(working)
    each = len(working.letters) * (
        (6 if statistic.error else 3) * FUNCTION + 50 * working.weight_bits * BIT
    )
    side = statistic.side if statistic.error else statistic.sign

    def sums(_: int) -> Sums:
        weights = [fmpz(0)] * 3
        for counts in everything.types():
            working.budget.check("The enumeration")
            if weight := working.law.weight(counts):
                weights[side(counts) + 1] += weight
        below, at, above = weights
        return Sums(2 * (below + at + above), [2 * (at + above), at + 2 * above])

    plan: Plan[Summation] = Plan(everything.cost(each, each, working.weight_bits), sums, DEFINITION)
    return Plan(plan.cost, lambda: evaluate(working, [plan], lambda s: (s.first, s.mass)))


ENUMERATED = Route("enumerated-test", DEFINITION, _plan_enumeration, worthwhile=math.inf)
ROUTES = [
    Route("convex-test", CONVEX, _plan_convex),
    Route("two-tails", "two-tails", _plan_tails, worthwhile=70 * PROJECTION),
    Route("window-test", CONVEX, _plan_window, worthwhile=70 * PROJECTION),
    Route("fourier-test", FOURIER, _plan_fourier, worthwhile=tabulating_seconds),
    ENUMERATED,
]
TESTS = Question(ROUTES, rounds=True)
