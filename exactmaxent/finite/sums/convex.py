"""The sums over a set such as H(p) >= h, I(p, q) >= c or a bound on χ², by `convex/`.

A half-space is such a set too, and this route suits it when its values are long or irrational.
"""

from flint import fmpz

from exactmaxent.budget import Cost
from exactmaxent.finite.convex.level import METHOD, plan_level
from exactmaxent.finite.convex.sets import statistic_of
from exactmaxent.finite.route import Plan, Request, Summation, Sums, WorkingSet
from exactmaxent.finite.sums.moments import Drawn


def plan_sums(working: WorkingSet, request: Request) -> Plan[Summation] | None:
    size = working.region.size
    if (found := statistic_of(working)) is None:
        return None
    statistic, shares = found
    plan, letters = plan_level(working, statistic, request), range(size * bool(request.order))
    wanted: list[Drawn] = [(), *((i,) for i in letters)]
    wanted += [(i, j) for i in letters for j in letters] * (request.order > 1)
    alike: dict[object, int] = {}
    kind = {
        i: alike.setdefault(
            (
                statistic.kinds[i],
                working.law.weights[i],
                statistic.charges.get(i),
                statistic.bounds.get(i),
            ),
            i,
        )
        for i in statistic.terms
    }
    # Moments that a symmetry makes equal are found once.
    names = [
        (len(set(drawn)), *sorted(map(kind.__getitem__, drawn)))
        if set(drawn) <= kind.keys()
        else None
        for drawn in wanted
    ]
    distinct = {name: drawn for name, drawn in zip(names, wanted, strict=True) if name}

    def run(bits: int) -> Sums:
        sums = {name: plan.run(bits, [shares], d)[0] for name, d in distinct.items()}
        return Sums.of([sums[name] if name else fmpz(0) for name in names], size)

    return Plan(METHOD, Cost(plan.cost.seconds * len(distinct), plan.cost.bytes), run)
