"""The most probable types by enumeration.

Where the weight is strictly log-concave along a lattice line, bisection finds its peak, and the
runners-up lie on either side. Where it is log-convex they lie at the ends, and on any other line
each type is tried. Balls discard what is clearly too low, and exact ratios rank the rest.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

from exactmaxent.costs import FUNCTION
from exactmaxent.finite import memory
from exactmaxent.finite.enumeration import Enumeration, shard_count
from exactmaxent.finite.modes.ranking import ranked
from exactmaxent.finite.modes.ties import Types
from exactmaxent.finite.search.contenders import Contenders
from exactmaxent.finite.walk import Line
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.numeric.bisection import first
from exactmaxent.problem.law import Counts, Law, SeparableLaw
from exactmaxent.routes import Plan


def _slopes(line: Line, law: Law, top: int) -> Iterable[range]:
    """Runs of positions with falling weights, which hold the line's `top` best."""
    shapes, length = set(), line.length
    if isinstance(law, SeparableLaw):
        shapes = {law.convexity(i) for i, _ in line.direction} - {0}
    if len(shapes) != 1:
        return (range(t, t + 1) for t in range(length))
    (convexity,) = shapes

    def has_turned(t: int) -> bool:
        return convexity * law.compare(line.at(t), line.at(t + 1)) <= 0

    if length == 1 or has_turned(0):  # most lines of a rare set have no turn inside
        turn = 0
    else:
        turn = first(has_turned, 1, length - 2) if has_turned(length - 2) else length - 1
    if convexity > 0:
        return range(turn + 1)[:top], range(length - 1, turn, -1)[:top]
    return range(turn, -1, -1)[:top], range(turn + 1, length)[:top]


def _contenders(top: int, shards: int, working: WorkingSet, lines: Iterator[Line]) -> list[Counts]:
    """Types that include the `top` most probable, with all that tie with them."""
    found = Contenders[Counts](top)
    allowed = found.capacity
    for line in lines:
        with working.precision(working.n.bit_length() + 32):
            for side in _slopes(line, working.law, top):
                working.budget.check("The enumeration")
                for counts in map(line.at, side):
                    if not found.offer(counts, working.law.log_weight(counts)):
                        break
                if found.capacity > allowed:
                    _require_room(working, (allowed := found.capacity) * shards)
    return found.kept()


def _require_room(working: WorkingSet, types: int) -> None:
    each = memory.type_bytes(working.region.size) + 32 * min(len(working.letters), 8) + 300
    memory.require_room(
        types * each, "Listing the tied types", "Leave the method out, or use a smaller n."
    )


def plan(working: WorkingSet, top: int) -> Plan[Callable[[], list[Types]]]:
    enumeration, law, size = Enumeration(working), working.law, min(len(working.letters), working.n)
    per_line = (4 * size + 12 * math.log2(1 + enumeration.line_length)) * FUNCTION
    per_type = 6 * size * FUNCTION
    if isinstance(law, SeparableLaw):
        shapes = [law.convexity(i) for i in working.letters]
        if not {1, -1} <= set(shapes) and shapes.count(0) <= 1:  # each line has one turn
            per_type = 0
    cost = enumeration.cost(per_line, per_type, top * memory.type_bytes(working.region.size))

    def run() -> list[Types]:
        contenders = chain(
            *enumeration.in_shards(partial(_contenders, top, shard_count(cost)), cost)
        )
        return ranked(contenders, law, top)

    return Plan(cost, run)
