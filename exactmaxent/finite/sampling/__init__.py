"""Independent draws of types from the law given a working set.

A route's `plan(working, size)` runs, given a source of random bits, to that many types, or to none
if the set is empty. docs/mathematics/exact-sampling.md shows that their law is exact.
"""

from exactmaxent.costs import PROJECTION
from exactmaxent.finite.planning import DEFINITION, Question
from exactmaxent.routes import Route

ROUTES = [
    Route.of("finite.sampling.tilted_walks", "rejection", links=True),
    Route.of("finite.sampling.inversion", DEFINITION),
    Route.of("finite.sampling.peak_draws", "peaks"),
    Route.of("finite.sampling.rejection", "rejection", worthwhile=100 * PROJECTION),
]
SAMPLES = Question(ROUTES)
