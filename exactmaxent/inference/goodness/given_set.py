"""Exact tests given a set: the expected counts, and the routes that divide by the set's weight.

Under linear equalities, the law given the set is the same for q and for its projection. So the
projection supplies the expected counts, as the fitted table does for a test of independence.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, cast

from flint import arb, fmpq

from exactmaxent.budget import Cost
from exactmaxent.finite.convex.level import plan_level
from exactmaxent.finite.convex.recognition import confined
from exactmaxent.finite.convex.statistic import Statistic
from exactmaxent.finite.moment_sums import Summation, Sums
from exactmaxent.finite.planning import Question
from exactmaxent.finite.quotients import evaluate, total_weight
from exactmaxent.finite.sums import SUMS
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.inference.goodness.extreme_types import CONVEX, ENUMERATED, PValues, lost_bits
from exactmaxent.numeric.arithmetic import whole_multiple
from exactmaxent.numeric.ball import held
from exactmaxent.problem.law import Counts, Multinomial
from exactmaxent.problem.problem import Problem
from exactmaxent.routes import Plan, Route


class Fitted(NamedTuple):
    """The projection on linear equalities: a `law` if it is rational, and balls to any bits."""

    law: Multinomial | None
    balls: Callable[[int], Sequence[Any]]
    freedom: int


def fitted(problem: Problem, working: WorkingSet) -> Fitted | None:
    """None unless the draws are independent and the set is given by linear equalities."""
    system, piece = working.only_system, working.only_piece
    if not working.law.is_independent or system is None or piece is None or system.inequalities:
        return None
    from exactmaxent.limit.iprojection import iprojection

    rows = {f"c{j}": row for j, (row, _) in enumerate(system.equalities)}
    columns = {name: [row.get(i, 0) for i in range(system.size)] for name, row in rows.items()}
    where = [f"E[c{j}] == {bound}/{system.n}" for j, (_, bound) in enumerate(system.equalities)]
    plain = Problem(problem.q, columns or None, where=where or None)

    @cache
    def balls(bits: int) -> list[Any]:
        return list(iprojection(plain, digits=math.ceil(bits * math.log10(2))).p)

    polytope = cast(Polytope, Polytope.of(plain.region(system.n), working.letters))
    shares = [held(p) for p in balls(50)]
    exact = [p for p in shares if isinstance(p, fmpq)]
    law = Multinomial(tuple(whole_multiple(exact))) if len(exact) == len(shares) else None
    return Fitted(law, lambda bits: [arb(held(p)) for p in balls(bits)], polytope.dimension)


def _plan_convex(working: WorkingSet, statistic: Statistic, observed: Counts) -> PValues | None:
    """Under one equality, `finite/convex/` weighs the less extreme types, which are taken away."""
    system = working.only_system
    if system is None or (inside := confined(statistic, system, False)) is None:
        return None
    whole = cast(Plan[Summation], SUMS.cheapest(working.asked(steep=False), 0))
    lost, level = lost_bits(working, observed), plan_level(working, inside, 0)

    def sums(bits: int) -> Sums:
        extra = min(lost, 32)
        while True:
            mass = whole.run(bits + extra)
            less, both = level.run(bits + extra, [(1, 0, 0), (2, 1, 0)], ())
            with working.precision(bits + extra):
                total: Any = mass.mass
                if mass.scale is not None:
                    less, both = less * mass.scale, both * mass.scale
                    total *= total_weight(working, Sums(total))
                twice = 2 * total
                found = [twice - 2 * less, twice - both]
            if extra >= lost or all(
                not isinstance(x, arb) or x.rel_accuracy_bits() > bits - 8 for x in found
            ):
                return Sums(twice, found)
            extra = min(4 * extra, lost)

    plan: Plan[Summation] = Plan(Cost.of([whole.cost, level.cost]), sums, CONVEX)
    return Plan(plan.cost, lambda: evaluate(working, [plan], lambda s: (s.first, s.mass)))


GIVEN_SET = Question(
    [Route("convex-test", CONVEX, _plan_convex), ENUMERATED._replace(worthwhile=0)], rounds=True
)
ONE_BY_ONE = Question([ENUMERATED], rounds=True)  # for a statistic that is not convex
