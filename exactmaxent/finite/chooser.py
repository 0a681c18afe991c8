"""The one place that picks a route, by its estimated cost. A new route joins one list here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from exactmaxent.budget import Budget
from exactmaxent.errors import InputError, TooExpensiveError, unknown
from exactmaxent.finite import counting, enumeration, generating
from exactmaxent.finite.modes import exact
from exactmaxent.finite.modes.ties import Types
from exactmaxent.finite.route import Plan, Request, Summation, WorkingSet

T = TypeVar("T")
Routes = Sequence[tuple[str, Callable[[WorkingSet], Plan[T] | None]]]

_QUICK = 2e-3  # seconds; a plan this cheap is taken without estimating the others


def _cheapest(working: WorkingSet, routes: Routes[T]) -> Plan[T] | None:
    plans = []
    for _, route in routes:
        if (plan := route(working)) is not None:
            plans.append(plan)
            if plan.cost.seconds < _QUICK and working.budget.allows(plan.cost):
                break
    return min(
        plans, key=lambda p: (not working.budget.allows(p.cost), p.cost.seconds), default=None
    )


def _affordable_size(working: WorkingSet, routes: Routes[T]) -> int | None:
    """A smaller n that fits the budget. Dividing by powers of ten tends to keep n feasible."""
    hurry = Budget(0.4)
    powers = range(1, len(str(working.n)))
    sizes = [n for k in reversed(powers) if (n := working.n // 10**k) >= 10] or [working.n // 2]
    found = None
    try:
        for n in filter(None, sizes):
            smaller = replace(working, n=n)
            plan = _cheapest(smaller, routes) if smaller.systems else None
            if plan is not None and not working.budget.allows(plan.cost):
                break
            found = n if plan is not None and plan.cost.seconds > _QUICK / 100 else found
            hurry.check("")
    except TooExpensiveError:
        pass
    return found


def _choose(
    question: str, working: WorkingSet, routes: Routes[T], method: str | None, *remedies: str
) -> Plan[T]:
    if method is not None:
        if method not in dict(routes):
            raise unknown("method", method, dict(routes))
        routes = [(method, dict(routes)[method])]
    plan = _cheapest(working, routes)
    if plan is None:
        raise InputError(
            f"The method '{method}' does not cover this question on this set. "
            "Leave the method out, and one that does is chosen."
        )
    if not working.budget.allows(plan.cost):
        if (smaller := _affordable_size(working, routes)) is not None:
            remedies = (*remedies, f"use n = {smaller}, which fits")
        if method is not None:
            remedies = ("leave the method out", *remedies)
        work = f"{question} at n = {working.n} by the method '{plan.method}'"
        raise working.budget.refusal(
            plan.cost, work, *remedies or ["use a smaller n or fewer letters"]
        )
    return plan


def for_count(working: WorkingSet, method: str | None) -> Plan[Callable[[], int]]:
    routes = [
        (generating.METHOD, counting.plan_count),
        (enumeration.METHOD, enumeration.plan_count),
    ]
    return _choose("Counting", working, routes, method)


def _sum_routes(request: Request) -> Routes[Summation]:
    return [
        (generating.METHOD, lambda working: generating.plan_sums(working, request)),
        (enumeration.METHOD, lambda working: enumeration.plan_sums(working, request)),
    ]


def for_sums(
    question: str, working: WorkingSet, request: Request, method: str | None
) -> Plan[Summation]:
    try:
        return _choose(question, working, _sum_routes(request), method)
    except TooExpensiveError as error:
        rounded = (
            None if request.digits else _cheapest(working, _sum_routes(request._replace(digits=15)))
        )
        if rounded is None or not working.budget.allows(rounded.cost):
            raise
        raise TooExpensiveError(
            f"{error} Proved decimals (digits=15) would take {rounded.cost}."
        ) from None


def for_modes(working: WorkingSet, method: str | None) -> Plan[Callable[[], Types | None]]:
    routes = [(exact.METHOD, exact.plan_modes), (enumeration.METHOD, enumeration.plan_modes)]
    if method is None and exact.plan_modes(working) is not None:
        routes = routes[:1]  # estimating an enumeration takes as long as most searches
    return _choose("MaxProb", working, routes, method)
