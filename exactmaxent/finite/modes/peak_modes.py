"""The most probable types under Gibbs weights at any n: the leaves of a search over boxes."""

import math
from collections.abc import Callable

from exactmaxent.budget import Cost
from exactmaxent.costs import FUNCTION
from exactmaxent.finite.modes.ranking import ranked
from exactmaxent.finite.modes.ties import Types
from exactmaxent.finite.windows.landscape import HighBoxes, LogWeight
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.routes import Plan

_DIMENSIONS = 5


def plan(working: WorkingSet, top: int) -> Plan[Callable[[], list[Types]]] | None:
    if (landscape := LogWeight.of(working, _DIMENSIONS)) is None:
        return None
    d, length = len(landscape.basis), working.n.bit_length()

    def run() -> list[Types]:
        with working.precision(2 * length + 64):
            leaves = HighBoxes(landscape, 0, top, math.inf).leaves
        lines = (line for leaf in leaves for line in landscape.lines(leaf.box))
        return ranked((line.start for line in lines), working.law, top)

    boxes = 6**d * length + 2**d * top
    return Plan(Cost(boxes * 50 * (d + len(working.letters)) * FUNCTION, 1000.0 * boxes), run)
