"""MaxProb by the search of `finite/search/`, with every tie decided exactly.

The search leaves graphs whose paths include all the best types of a polytope, and exact ratios of
weights rank those paths. A union is searched piece by piece. Any other set is searched through a
larger linear one, or as one polytope for each value of one of two totals.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import cast

from flint import arb

from exactmaxent.budget import Cost, magnitude
from exactmaxent.costs import FUNCTION, PROJECTION
from exactmaxent.errors import TooExpensiveError
from exactmaxent.finite import memory
from exactmaxent.finite.modes.convex_modes import is_log_concave
from exactmaxent.finite.modes.ranking import (
    leading,
    ranked_families,
    ranked_paths,
    require_room_for,
)
from exactmaxent.finite.modes.ties import Types
from exactmaxent.finite.search.branching import ModeSearch
from exactmaxent.finite.sections import contains
from exactmaxent.finite.straighten import loosened
from exactmaxent.finite.tilting import chernoff_bound
from exactmaxent.finite.totals import Totals, totals_of
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry.marginal import marginal
from exactmaxent.geometry.sets import All, Linear
from exactmaxent.geometry.system import System
from exactmaxent.problem.generating_function import PowerOfSum
from exactmaxent.problem.law import SeparableLaw
from exactmaxent.routes import Plan

_FEW = 32  # runners-up of a larger set that are tried for a curved one
_PROBE_STEPS = 20_000


def _ceiling(working: WorkingSet, system: System) -> arb:
    """Chernoff's bound on the weight of a whole piece, on the scale of the search's values."""
    bound = chernoff_bound(marginal(system, working.law.weights))
    with working.precision(32):
        return (bound - arb(system.n + 1).lgamma()).upper() if bound.is_finite() else bound


def _ranks(working: WorkingSet, systems: list[System], keep: int) -> list[Types]:
    """The best ranks of a union of systems, until they hold `keep` types."""
    law, found, floor = cast(SeparableLaw, working.law), [], arb.neg_inf()
    is_bounded = len(systems) > 3 and isinstance(law.generating_function, PowerOfSum)
    ceilings = [_ceiling(working, s) if is_bounded else arb.pos_inf() for s in systems]
    for piece in sorted(range(len(systems)), key=ceilings.__getitem__, reverse=True):
        if ceilings[piece] < floor:
            break
        search = ModeSearch(systems[piece], law, working.budget, keep=keep)
        floor = max(floor, search.floor)
        for leaf in search.leaves:
            if leaf.value < floor:
                continue
            found += [(piece, family) for family in ranked_paths(leaf.graph, working, keep)]
            require_room_for(len(found), working)
    return ranked_families(found, working, keep)


def _relaxed(working: WorkingSet, top: int, most: float) -> list[Types] | None:
    """The best ranks of the set, picked from those of a larger set that is linear.

    None if that needs more than `most` of the larger set's types.
    """
    region, n, keep = working.region, working.n, 1
    pieces = (All(tuple(loosened(c, region.size, n) for c in p.linear)) for p in region.pieces)
    systems = [replace(system, others=()) for system in map(working.system, pieces) if system]
    while keep <= most:
        found = _ranks(working, systems, keep)
        if (total := sum(rank.size for rank in found)) > most:
            return None
        memory.require_room(
            total * memory.type_bytes(region.size),
            "Testing the tied types",
            "Round the irrational coefficients to fractions.",
        )
        kept = ([k for k in rank if contains(region, k, working.budget)] for rank in found)
        ranks = [Types(members) for members in kept if members]
        if sum(rank.size for rank in ranks) >= top or total < keep:
            return leading(ranks, top)
        keep = max(top, 2 * total)
    return None


def _best(working: WorkingSet, top: int, is_irrational: bool) -> list[Types]:
    """The best ranks of a linear set. Irrational inequalities are loosened very slightly."""
    if is_irrational:
        return _relaxed(working, top, math.inf) or []
    ranks = _ranks(working, working.systems, 1)
    return _ranks(working, working.systems, top) if ranks and ranks[0].size < top else ranks


def _slices(working: WorkingSet, found: Totals) -> list[System]:
    """A set on two totals, as a polytope for each value of the first and span of the second."""
    sides = (
        (*found.between(0, k, k + 1).parts, *found.between(1, *span).parts)
        for k in range(found.top(0) + 1)
        for span in found.spans(working.budget, k)
    )
    pieces = (All(tuple(linear)) for linear in sides)
    return list(filter(None, map(working.system, pieces)))


def _probed(
    working: WorkingSet, search: Callable[[WorkingSet], list[Types] | None]
) -> Plan[Callable[[], list[Types]]] | None:
    """The ranks as a plan of no cost, if the search finds them in a few steps."""
    probe = working.budget.probe(_PROBE_STEPS, 1000 * PROJECTION)
    with suppress(TooExpensiveError):
        if (ranks := search(working.asked(budget=probe))) is not None:
            return Plan(Cost(0), lambda: ranks)
    return None


def _far_start(working: WorkingSet) -> int:
    """The further calls of one search under an urn, whose modes lie far from the I-projection."""
    return 0 if working.law.is_independent else 30 * working.n.bit_length() ** 2


def _plan_curved(working: WorkingSet, top: int) -> Plan[Callable[[], list[Types]]] | None:
    """The modes of the linear part if they lie in the set, or else a search on two totals."""
    if working.region.kind == "opaque":  # a user's predicate is not run to make a plan
        return None
    if quick := _probed(working, lambda probing: _relaxed(probing, top, top + _FEW)):
        return quick
    if not is_log_concave(working):
        return None
    if (found := totals_of(working, working.region.condition, 2)) is None:
        return None
    count, size = magnitude(found.top(0) + 1), working.region.size
    each = found.seconds() + 2 * PROJECTION + 40 * size * FUNCTION
    if not isinstance(working.law.generating_function, PowerOfSum):  # no bound skips a slice
        each += 8 * PROJECTION + _far_start(working) * FUNCTION
    cost = Cost(count * each, count * (2000 + 300 * size))
    return Plan(cost, lambda: _ranks(working, _slices(working, found), top))


def plan(working: WorkingSet, top: int) -> Plan[Callable[[], list[Types]]] | None:
    law, size, systems = working.law, working.region.size, working.systems
    if not isinstance(law, SeparableLaw) or any(law.convexity(i) > 0 for i in working.letters):
        return None
    others = [other for system in systems for other in system.others]
    if not all(isinstance(other, Linear) and other.relation != "==" for other in others):
        return _plan_curved(working, top)
    search = partial(_best, top=top, is_irrational=bool(others))
    flat = sum(not law.convexity(i) for i in working.letters)
    if (spread := flat - 1 - min((len(s.equalities) for s in systems), default=flat)) > 0:
        # Flat letters can tie along whole lines, which the search visits point by point.
        cost = Cost(400 * magnitude(working.n**spread) * FUNCTION)
        return _probed(working, search) or Plan(cost, partial(search, working))
    # The true cost is unknown, and the search stops at the budget.
    calls = size * (len(systems) + 40) + 100 * top + top ** min(2, 4.2 / size)
    calls += sum(len(system.coupling) ** 2 for system in systems) * size // 2
    calls += len(systems) * _far_start(working)
    rows = sum(2 + len(system.ranges) for system in systems) * (1 + working.n.bit_length() / 20)
    return Plan(Cost(rows * PROJECTION / 2 + calls * FUNCTION), partial(search, working))
