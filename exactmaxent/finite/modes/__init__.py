"""The most probable types of a working set.

A route's `plan(working, top)` runs to the `Types` of each rank, from the most probable down, until
they hold `top` types.
"""

from exactmaxent.costs import PROJECTION
from exactmaxent.finite.planning import Question
from exactmaxent.routes import Route

ROUTES = [
    Route.of("finite.modes.path_modes", "search", links=True),
    Route.of("finite.modes.flat_weight", "count"),
    Route.of("finite.modes.mode_search", "search"),
    Route.of("finite.modes.convex_modes", "convex-region"),
    Route.of("finite.modes.max_plus", "table"),
    Route.of("finite.modes.line_modes", "enumerate"),
    Route.of("finite.modes.peak_modes", "peaks"),
    Route.of("finite.modes.level_modes", "convex-region", worthwhile=170 * PROJECTION),
    Route.of("finite.modes.block_modes", "blocks", worthwhile=500 * PROJECTION),
    Route.of("finite.modes.window_modes", "window", worthwhile=700 * PROJECTION),
]
MODES = Question(ROUTES)
