"""MaxProb on a convex set such as H(p) >= h, by enumerating a small box.

For any μ >= 0, a type of the set has -log weight + μ statistic at most its own -log weight plus
μ level. That sum is convex and separable, so the types that beat a known one lie in a box, which is
small for the μ that puts the sum's minimum on the level. The box grows until it holds them all.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

from flint import arb

from exactmaxent.budget import Cost
from exactmaxent.costs import FUNCTION
from exactmaxent.finite.convex.count_ranges import (
    Minimiser,
    box_below,
    constrained_minimiser,
    least_multiplier,
)
from exactmaxent.finite.convex.recognition import statistic_of
from exactmaxent.finite.convex.statistic import Statistic
from exactmaxent.finite.count_bounds import Box
from exactmaxent.finite.modes import line_modes
from exactmaxent.finite.modes.ties import Types
from exactmaxent.finite.rounded_table import ROUNDING, RoundedTable
from exactmaxent.finite.windows.widening import within
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.problem.law import SeparableLaw
from exactmaxent.routes import Plan


def _surprise(law: SeparableLaw, letter: int, k: int) -> arb:
    return -law.log_factor(letter, k)


def surprises(working: WorkingSet) -> tuple[dict[int, RoundedTable], int]:
    """Minus the logarithm of each letter's factor, in units of 2^-bits, and those bits."""
    law = cast(SeparableLaw, working.law)
    bits = 3 * (working.n * law.total).bit_length() + 32
    return {i: RoundedTable(partial(_surprise, law, i), bits) for i in working.letters}, bits


def is_log_concave(working: WorkingSet) -> bool:
    """Whether the weight is a product of one strictly log-concave factor for each letter."""
    law = working.law
    return isinstance(law, SeparableLaw) and all(law.convexity(i) < 0 for i in working.letters)


def _in_box(working: WorkingSet, box: Box | None, top: int) -> list[Types]:
    """The best ranks among the types of the set in a box, by enumeration."""
    if box is None:
        return []
    plan = line_modes.plan(within(working, box), top)
    working.budget.require(plan.cost, f"MaxProb at n = {working.n}", "use a smaller n")
    return plan.run()


def _ranks(working: WorkingSet, statistic: Statistic, top: int) -> list[Types]:
    n = working.n
    if (whole := box_below(working, constrained_minimiser(working, statistic))) is None:
        return []
    (tables, bits), shift = surprises(working), statistic.steepness(n) + 32

    def term(multiplier: int, i: int, k: int) -> int:
        return (tables[i][k] << shift) + multiplier * statistic.terms[i](k)

    def tilted(multiplier: int, near: Minimiser | None) -> Minimiser:
        """The minimiser of -log weight + μ statistic, with μ times the old level as its level."""
        combined = replace(
            statistic,
            terms={i: partial(term, multiplier, i) for i in tables},
            level=multiplier * statistic.level,
            error=(ROUNDING << shift) + multiplier * statistic.error,
            bounds=whole,
        )
        return constrained_minimiser(working, combined, near)

    def excess(found: Minimiser) -> int:
        return sum(statistic.terms[i](k) for i, k in found.counts.items()) - statistic.level

    _, found = least_multiplier(tilted, excess, bits + shift + 2 * n.bit_length() + 32, n)
    # A box of this much room holds about one type that is as close to the level.
    room = 1 << (bits + shift - n.bit_length() * (len(whole) - 1) // (len(whole) + 1) - 2)
    while True:
        box = box_below(working, found._replace(room=room))
        ranks, needed = _in_box(working, box, top), 4 * room
        if sum(rank.size for rank in ranks) >= top:
            last = ranks[-1][0]
            needed = found.room + (sum(tables[i][last[i]] for i in tables) << shift)
        if needed <= room or box == whole:
            return ranks
        room = min(needed, 2 * room)


def plan(working: WorkingSet, top: int) -> Plan[Callable[[], list[Types]]] | None:
    if not is_log_concave(working):
        return None
    if (found := statistic_of(working)) is None or found[1][2] or working.only_system is not None:
        return None
    statistic, size = found[0], len(working.letters)
    # The size of the last box is unknown. Each is priced before it is enumerated.
    searches = (working.n.bit_length() + 14) ** (1 + bool(statistic.row))
    cost = Cost((size * (5000 + 50 * searches) + 100 * top) * FUNCTION)
    return Plan(cost, partial(_ranks, working, statistic, top))
