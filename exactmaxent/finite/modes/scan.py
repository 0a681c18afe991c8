"""The most probable types by enumeration.

The weight is strictly log-concave along a lattice line, so bisection finds its peak, and the
runners-up lie on either side. Balls discard what is clearly too low, and exact ratios rank
the rest.
"""

import heapq
import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from flint import arb

from exactmaxent.finite.enumeration import METHOD, Enumeration
from exactmaxent.finite.modes.ties import Types, by_probability
from exactmaxent.finite.route import Plan, WorkingSet
from exactmaxent.finite.walk import Line
from exactmaxent.numeric.bisection import first
from exactmaxent.problem.law import Counts, Law


def _peak(line: Line, law: Law) -> int:
    return first(lambda t: law.compare(line.at(t), line.at(t + 1)) >= 0, 0, line.length - 1)


def _contenders(top: int, working: WorkingSet, lines: Iterator[Line]) -> list[Counts]:
    """Types that include the `top` most probable, with all that tie with them."""
    found: list[tuple[arb, Counts]] = []
    reached = [arb.neg_inf()] * top  # a heap of lower bounds on the best log weights
    limit = 2 * top + 1000
    for line in lines:
        peak = _peak(line, working.law)
        with working.precision(working.n.bit_length() + 32):
            for side in (
                range(peak, max(peak - top, -1), -1),
                range(peak + 1, min(peak + top + 1, line.length)),
            ):
                for counts in map(line.at, side):
                    height = working.law.log_weight(counts)
                    if height < reached[0]:
                        break
                    found.append((height, counts))
                    heapq.heappushpop(reached, height.lower())
        if len(found) > limit:
            found = [item for item in found if not item[0] < reached[0]]
            limit += len(found)
    return [counts for height, counts in found if not height < reached[0]]


def plan_modes(working: WorkingSet, top: int) -> Plan[Callable[[], list[Types]]]:
    enumeration = Enumeration(working)
    per_line = 3e-6 * min(len(working.letters), working.n) + 8e-6 * math.log2(
        1 + enumeration.line_length
    )
    cost = enumeration.cost(per_line, 0)

    def run() -> list[Types]:
        contenders = chain(*enumeration.in_shards(partial(_contenders, top), cost))
        ranks, missing = [], top
        for tied in by_probability(contenders, tuple, working.law):
            ranks.append(Types(sorted(tied)))
            if (missing := missing - len(tied)) <= 0:
                break
        return ranks

    return Plan(METHOD, cost, run)
