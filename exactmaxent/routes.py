"""Routes, their plans, and the one rule that chooses among them.

A route is an algorithm for one kind of question. Its `plan` does no heavy work and changes nothing:
it returns None for a case that it does not cover, and otherwise an estimated cost with a function
that does the work. The estimates come from `costs.py`, so the choice never depends on a clock.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from typing import Any, Generic, NamedTuple, TypeVar

from exactmaxent.budget import Budget, Cost
from exactmaxent.errors import one_of

T = TypeVar("T")

# A steep plan is priced for one run, but it often needs more to prove and round its last digit.
_RERUNS = 4


class Context(NamedTuple):
    """How a question is asked: its budget, its digits (None for exact), and its executor.

    With `auto`, fewer digits will do where these cost too much. `steep` allows steep plans.
    """

    budget: Budget
    digits: int | None = None
    executor: Any = None
    auto: bool = False
    steep: bool = True


class Plan(NamedTuple, Generic[T]):
    """Work that is ready to run, with its estimated cost. `choose` fills in the `method`.

    `digits` are those that it was priced for, if they were chosen to fit the budget.
    """

    cost: Cost
    run: T
    method: str = ""
    digits: int | None = None


class Route(NamedTuple):
    """An algorithm with a unique `name`. Results report its `method`, which routes may share.

    It is skipped if an earlier route has an allowed plan of less than `worthwhile` seconds, which
    may be a function of the arguments of `plan`. A route that `heeds_links` is offered only the
    laws whose counts are linked. Of the others, only the enumeration is offered them.
    """

    name: str
    method: str
    plan: Callable[..., Plan[Any] | None]
    worthwhile: float | Callable[..., float] = 0.0
    heeds_links: bool = False

    @classmethod
    def of(cls, module: str, method: str, worthwhile: float = 0.0, links: bool = False) -> "Route":
        """The route that is named for a module of this package, and calls its function `plan`.

        The module is imported when the route is first consulted.
        """

        def plan(*arguments: Any) -> Any:
            return import_module(f"exactmaxent.{module}").plan(*arguments)

        return cls(module.rpartition(".")[2].replace("_", "-"), method, plan, worthwhile, links)


def named(routes: Sequence[Route], method: object) -> Sequence[Route]:
    """The routes that a user's `method` allows: all, those that share it, or one by its name."""
    if method is None:
        return routes
    one_of(
        "method", method, dict.fromkeys([*(r.method for r in routes), *(r.name for r in routes)])
    )
    return [route for route in routes if method in (route.method, route.name)]


def _likely_seconds(plan: Plan[Any]) -> float:
    return plan.cost.seconds * (_RERUNS if plan.cost.growth > 1 else 1)


def cheapest(plans: Iterable[Plan[T] | None], budget: Budget, quick: float = 0.0) -> Plan[T] | None:
    """The quickest plan that the budget allows, or else the quickest; None if there is no plan.

    The first allowed plan that takes less than `quick` seconds ends the search.
    """
    found = []
    for plan in filter(None, plans):
        found.append(plan)
        if budget.allows(plan.cost) and plan.cost.seconds < quick:
            break
    return min(found, key=lambda p: (not budget.allows(p.cost), _likely_seconds(p)), default=None)


def choose(
    routes: Iterable[Route], budget: Budget, *arguments: Any, quick: float = 0.0, steep: bool = True
) -> Plan[Any] | None:
    """The `cheapest` of the routes' plans for these arguments. They are consulted in order."""

    def plans() -> Iterator[Plan[Any]]:
        least = float("inf")
        for route in routes:
            limit = route.worthwhile(*arguments) if callable(route.worthwhile) else route.worthwhile
            plan = route.plan(*arguments) if least >= limit else None
            if plan is not None and (steep or plan.cost.growth == 1):
                yield plan._replace(method=plan.method or route.method)
                if budget.allows(plan.cost):
                    least = min(least, plan.cost.seconds)

    return cheapest(plans(), budget, quick)
