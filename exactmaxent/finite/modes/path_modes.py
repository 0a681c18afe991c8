"""The most probable transition counts of a Markov chain, on polytopes and at any n."""

from collections.abc import Callable

from exactmaxent.budget import Cost
from exactmaxent.costs import FUNCTION
from exactmaxent.finite.modes.ranking import ranked
from exactmaxent.finite.modes.ties import Types
from exactmaxent.finite.paths.best_counts import best_counts
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.problem.markov import MarkovChain
from exactmaxent.routes import Plan


def plan(working: WorkingSet, top: int) -> Plan[Callable[[], list[Types]]] | None:
    law, systems = working.law, working.systems
    if not isinstance(law, MarkovChain) or any(system.others for system in systems):
        return None
    # Rare steps take more splits. That cannot be foreseen, so the budget has the last word.
    letters, boxes = len(law.weights), len(systems) * len(law.all_ends())
    seconds = (boxes * (20_000 + 10 * letters**3) + 2000 * top * letters) * FUNCTION
    return Plan(
        Cost(seconds, 1000.0 * letters**2), lambda: ranked(best_counts(working, law, top), law, top)
    )
