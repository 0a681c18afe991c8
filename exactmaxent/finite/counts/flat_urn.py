"""The number of types as a weight, so that a route for sums also counts.

In an urn with one ball of each colour, which adds one at each draw, every type has the weight 1.
"""

from collections.abc import Callable
from dataclasses import replace

from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.problem.urn import Polya
from exactmaxent.routes import Plan, Route


def counting(route: Route) -> Route:
    """The route that counts by the exact sums of this one."""

    def plan(working: WorkingSet) -> Plan[Callable[[], int]] | None:
        flat = Polya(tuple(int(weight > 0) for weight in working.law.weights), 1)
        sums = route.plan(replace(working, law=flat).asked(digits=None), 0)
        return sums and Plan(sums.cost, lambda: int(sums.run(0).mass))

    return route._replace(plan=plan)
