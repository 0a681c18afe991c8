"""The weight of a working set, and the moments of its counts.

A route's `plan(working, order)` runs, given some bits, to the `Sums` up to that order.
"""

import math
from collections.abc import Callable

from exactmaxent.budget import magnitude
from exactmaxent.costs import FUNCTION, PROJECTION
from exactmaxent.finite import unions
from exactmaxent.finite.moment_sums import Summation
from exactmaxent.finite.planning import Question
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.routes import Plan, Route

FOURIER = "saddle-point"


def tabulating_seconds(working: WorkingSet, *_: object) -> float:
    """About what the Fourier route takes for its tables alone, on windows of 20 deviations."""
    entries = 20 * math.sqrt(magnitude(working.n) * min(len(working.letters), 50))
    return 60 * PROJECTION + 120 * entries * FUNCTION


def _pricing_seconds(working: WorkingSet, *_: object) -> float:
    """About what it takes to count the nodes of a grid with an axis for each constraint."""
    axes = max((len(system.ranges) for system in working.systems), default=1)
    return 20 * PROJECTION * min(axes, 4) ** 2


def _peak_seconds(working: WorkingSet, *_: object) -> float:
    """About what it takes to find the peaks of a Gibbs weight: 20 times more in each dimension."""
    fixed = max((len(system.equalities) for system in working.systems), default=0)
    return 30 * PROJECTION * 20.0 ** min(max(len(working.letters) - fixed - 2, 0), 2)


def _fourier(module: str, worthwhile: float | Callable[..., float]) -> Route:
    """These routes need digits. They load NumPy, which an exact question is spared."""
    route = Route.of(f"finite.sums.{module}", FOURIER)

    def plan(working: WorkingSet, order: int) -> Plan[Summation] | None:
        return None if working.digits is None else route.plan(working, order)

    return route._replace(plan=plan, worthwhile=worthwhile)


ROUTES = [
    Route.of("finite.sums.transfer_matrix", "generating-function", links=True),
    _fourier("fourier_paths", 20 * PROJECTION)._replace(heeds_links=True),
    Route.of("finite.sums.power_series", "generating-function"),
    Route.of("finite.sums.cell_series", "cell-series"),
    Route.of("finite.sums.bose_einstein", "generating-function"),
    Route.of("finite.sums.contiguity", "generating-function"),
    Route.of("finite.sums.bivariate_series", "generating-function"),
    Route.of("finite.sums.draw_by_draw", "generating-function"),
    Route.of("finite.sums.group_products", "generating-function"),
    _fourier("fourier_groups", 20 * PROJECTION),
    _fourier("fourier_closed", _pricing_seconds),
    Route.of("finite.sums.two_totals", "generating-function"),
    Route.of("finite.sums.comparison_trees", "cell-series", worthwhile=30 * PROJECTION),
    Route.of("finite.convex.convex_sums", "convex-region", worthwhile=170 * PROJECTION),
    Route.of("finite.sums.tabulated_series", "cell-series", worthwhile=170 * PROJECTION),
    Route.of("finite.convex.halves_in_window", "convex-region", worthwhile=170 * PROJECTION),
    Route.of("finite.sums.totals_in_window", "window", worthwhile=700 * PROJECTION),
    Route.of("finite.sums.line_sums", "enumerate"),
    Route.of("finite.sums.block_sums", "blocks", worthwhile=500 * PROJECTION),
    Route.of("finite.sums.energy_series", "generating-function"),
    Route.of("finite.sums.coarse_lattice", "peaks")._replace(worthwhile=_peak_seconds),
    Route.of("finite.sums.window_lines", "window", worthwhile=170 * PROJECTION),
    _fourier("fourier_tabulated", tabulating_seconds),
]
SUMS = Question(ROUTES, unions.sum_plans, rounds=True)
