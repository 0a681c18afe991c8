"""The number of types in a working set.

A route's `plan(working)` runs to an int.
"""

from exactmaxent.costs import PROJECTION
from exactmaxent.finite import unions
from exactmaxent.finite.counts.flat_urn import counting
from exactmaxent.finite.planning import Question
from exactmaxent.routes import Route

ROUTES = [
    Route.of("finite.counts.bostan_mori", "generating-function"),
    Route.of("finite.counts.inclusion_exclusion", "cell-series"),
    Route.of("finite.counts.barvinok", "barvinok"),
    counting(Route.of("finite.sums.group_products", "generating-function")),
    counting(Route.of("finite.sums.two_totals", "generating-function")),
    counting(Route.of("finite.convex.convex_sums", "convex-region")),
    counting(Route.of("finite.sums.tabulated_series", "cell-series", worthwhile=100 * PROJECTION)),
    Route.of("finite.counts.line_count", "enumerate"),
    counting(Route.of("finite.sums.block_sums", "blocks", worthwhile=500 * PROJECTION)),
]
COUNTS = Question(ROUTES, unions.count_plans)
