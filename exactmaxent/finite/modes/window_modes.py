"""MaxProb on any set of a few letters, by enumerating its window.

No type outside the window outweighs its floor. So the modes within it are the set's, once the last
of them lies above the floor.
"""

from collections.abc import Callable
from itertools import chain
from typing import TYPE_CHECKING

from exactmaxent.budget import Cost
from exactmaxent.finite.modes import line_modes
from exactmaxent.finite.modes.ranking import ranked
from exactmaxent.finite.modes.ties import Types
from exactmaxent.finite.windows import widening
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.routes import Plan

if TYPE_CHECKING:
    from exactmaxent.finite.windows.cover import Window

Modes = Plan[Callable[[], list[Types]]]


def _inside(working: WorkingSet, window: "Window", top: int) -> Modes:
    boxes = (widening.box_of(working, spans) for spans, _ in window.boxes)
    plans = [line_modes.plan(widening.within(working, box), top) for box in boxes]

    def run() -> list[Types]:
        found = (chain.from_iterable(plan.run()) for plan in plans)
        return ranked(chain.from_iterable(found), working.law, top)

    return Plan(Cost.of([plan.cost for plan in plans]), run)


def plan(working: WorkingSet, top: int) -> Modes | None:
    if working.only_system is not None or (cover := widening.cover_for_lines(working)) is None:
        return None
    bits = working.n.bit_length() * (len(working.letters) - 2) / 2  # the mass over its best type
    first = cover.window(bits)
    planned = _inside(working, first, top)

    def run() -> list[Types]:
        window, plan, depth = first, planned, bits + 8
        while True:
            working.budget.require(plan.cost, f"MaxProb at n = {working.n}", "use a smaller n")
            ranks, least = plan.run(), window.floor
            if window.neglected == 0:
                return ranks
            if sum(rank.size for rank in ranks) >= top:
                with working.precision(48):
                    least, depth = working.law.log_weight(ranks[-1][0]), 0
                if least > window.floor:
                    return ranks
            window, depth = cover.window(depth, least), 2 * depth
            plan = _inside(working, window, top)

    return Plan(planned.cost, run)
