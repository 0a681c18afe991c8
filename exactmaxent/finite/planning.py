"""From a question about a working set to the plan that answers it, or to a refusal with remedies.

`routes.choose` picks among the routes. Before that, curved constraints are made linear where they
can be, and a union of polytopes is offered in parts, each of which gets a route of its own.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from exactmaxent.budget import Cost
from exactmaxent.costs import FUNCTION, PROJECTION
from exactmaxent.errors import InputError
from exactmaxent.finite.affordable import FEW_DIGITS, Planner, automatic, fewer_digits, smaller_size
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry.sets import folded
from exactmaxent.routes import Plan, Route, cheapest, choose, named

DEFINITION = "enumerate"  # the method that visits every type of the set as it was stated
_SMALLER = "use a smaller n or fewer letters"
_MANY_PIECES = 32
_WORTH_CURVED_PARTS = 2000 * PROJECTION

Resized = Callable[[int], WorkingSet]


def _has_many_pieces(working: WorkingSet) -> bool:
    """Whether it would be slow even to set up the constraints of every piece."""
    return len(working.region.pieces) > _MANY_PIECES


def _planning_seconds(working: WorkingSet) -> float:
    """About what it takes to consult every route. A cheaper plan is taken as it comes."""
    if _has_many_pieces(working):
        rows = max(len(piece.linear) for piece in working.region.pieces)
    else:
        rows = max((len(system.ranges) for system in working.systems), default=0)
    return 10 * PROJECTION + working.region.size * (rows**2 + 50) * FUNCTION


def _is_union(working: WorkingSet) -> bool:
    if working.region.kind in ("polytope", "opaque") or not working.region.factored[1].parts:
        return False
    return _has_many_pieces(working) or (bool(working.systems) and working.only_system is None)


class Question(NamedTuple):
    """The routes to one kind of answer, from the quickest to consult to the slowest.

    Each is called as `plan(working, *arguments)`. `by_parts(working, planner, *arguments)` gives
    plans for a union from a planner of its parts. `rounds` says that digits can save work.
    """

    routes: Sequence[Route]
    by_parts: Callable[..., Iterator[Plan[Any]]] | None = None
    rounds: bool = False

    def plan(
        self,
        work: str,
        working: WorkingSet,
        method: object,
        *arguments: Any,
        advice: str = _SMALLER,
        resized: Resized | None = None,
    ) -> Plan[Any]:
        """The cheapest plan by the user's `method`, if the budget allows it.

        The refusal names `work`, and the digits that fit. It also names an n that fits, given
        `resized(n)`, the working set at another n. If nothing fits, it gives the `advice`.
        """

        def planner(asked: WorkingSet) -> Plan[Any] | None:
            return self._best([asked], method, arguments)

        return self._allowed(work, working, method, planner, advice, resized)

    def plan_each(
        self,
        work: str,
        working: WorkingSet,
        statements: Callable[[WorkingSet], Sequence[Sequence[WorkingSet]]],
        method: object,
        *arguments: Any,
        resized: Resized | None = None,
    ) -> list[Plan[Any]]:
        """As `plan`, for several sets that share the budget and the digits.

        `statements(working)` gives each set in one or more ways, the plainest first.
        """

        def planner(asked: WorkingSet) -> Plan[Any] | None:
            found = [self._best(ways, method, arguments) for ways in statements(asked)]
            if len(parts := list(filter(None, found))) < len(found):
                return None
            slowest = max(parts, key=lambda plan: plan.cost.seconds)
            return Plan(Cost.of([plan.cost for plan in parts]), parts, slowest.method)

        joint = self._allowed(work, working, method, planner, _SMALLER, resized)
        return [plan._replace(digits=joint.digits) for plan in joint.run]

    def _best(
        self, ways: Sequence[WorkingSet], method: object, arguments: Sequence[Any]
    ) -> Plan[Any] | None:
        """The cheapest plan by the `method`, over the ways to state one set."""
        working = ways[0]
        if method is None and len(ways) > 1:
            plans = (self.cheapest(way, *arguments) for way in reversed(ways))
            return cheapest(plans, working.budget, 10 * _planning_seconds(ways[-1]))
        allowed = self._replace(routes=named(self.routes, method))
        if method is not None and not working.systems:  # the set is empty by any method
            found = self.cheapest(working, *arguments)
            return found and found._replace(method=allowed.routes[0].method)
        return allowed.cheapest(working, *arguments) or allowed._as_stated(working, *arguments)

    def _allowed(
        self,
        work: str,
        working: WorkingSet,
        method: object,
        planner: Planner,
        advice: str,
        resized: Resized | None,
    ) -> Plan[Any]:
        """The planner's plan, or the refusal that says what would fit."""
        auto = self.rounds and working.context.auto
        plan = automatic(planner, working) if auto else planner(working)
        if plan is None:
            rounds = self.rounds and working.digits is None
            needs = rounds and planner(working.asked(digits=FEW_DIGITS)) is not None
            raise InputError(
                f"The method '{method}' does not cover this question on this set"
                f"{', and needs digits' if needs else ''}. "
                "Leave the method out, and one that does is chosen."
            )
        if working.budget.allows(plan.cost):
            return plan
        remedies = [
            None if method is None else "leave the method out",
            fewer_digits(planner, working) if self.rounds else None,
            resized and smaller_size(planner, working.n, resized),
        ]
        raise working.budget.refusal(
            plan.cost,
            f"{work} at n = {working.n} by the method '{plan.method}'",
            *[remedy for remedy in remedies if remedy] or [advice],
        )

    def cheapest(self, working: WorkingSet, *arguments: Any) -> Plan[Any] | None:
        """The cheapest plan, whether or not the budget allows it."""
        if all(route.method == DEFINITION for route in self.routes):
            return self._as_stated(working, *arguments)
        if (whole := folded(working.region.condition)) is working.region.condition:
            return self._simplified(working, *arguments)
        plans = (self._simplified(way, *arguments) for way in (working.where(whole), working))
        return cheapest(plans, working.budget, len(working.region.pieces) * 10 * PROJECTION)

    def _simplified(self, working: WorkingSet, *arguments: Any) -> Plan[Any] | None:
        if working.region.kind not in ("polytope", "union of polytopes"):
            from exactmaxent.finite.straighten import straightened

            working = straightened(working)
        if self.by_parts is None or not _is_union(working):
            return self._as_stated(working, *arguments)
        plans, quick = (
            self.by_parts(working, self._as_stated, *arguments),
            _planning_seconds(working),
        )
        union = Route(
            "union-of-parts",
            "",
            lambda *_: cheapest(plans, working.budget, quick),
            heeds_links=working.law.is_linked,
        )
        routes = [union, *self.routes]
        if not working.region.is_linear and not _has_many_pieces(working):
            # The routes for curved sets take a union as it is, and would be planned for each part.
            routes = [*self.routes, union._replace(worthwhile=_WORTH_CURVED_PARTS)]
        return self._replace(routes=routes)._as_stated(working, *arguments)

    def _as_stated(self, working: WorkingSet, *arguments: Any) -> Plan[Any] | None:
        quick, steep = _planning_seconds(working), working.context.steep
        routes = [r for r in self.routes if r.heeds_links == working.law.is_linked]
        if working.law.is_linked:
            # The walks, one for each link, are slow even to estimate.
            walks = [r._replace(worthwhile=1.0) for r in self.routes if r.method == DEFINITION]
            routes += walks
        return choose(routes, working.budget, working, *arguments, quick=quick, steep=steep)
