"""MaxProb for factors of any shape, by dynamic programming over the letters.

The set is given by bounds on sums with one rational term for each letter: linear constraints, or
others such as the number of letters that occur. A table holds the best that the remaining letters
can add to each partial sum of the counts and of those terms. Logarithms are rounded to whole
numbers that float64 adds exactly, each within 2 units. Every path within that error of the best is
kept, and exact ratios rank them. The time grows like m n^(r+2) for r linear constraints.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from operator import mul
from typing import Any, cast

from exactmaxent.budget import Cost, magnitude
from exactmaxent.costs import ARRAY_CALL, ARRAY_ENTRY, PROJECTION
from exactmaxent.finite import memory
from exactmaxent.finite.convex.recognition import shell_of, statistic_of
from exactmaxent.finite.count_bounds import width
from exactmaxent.finite.modes.convex_modes import is_log_concave
from exactmaxent.finite.modes.ranking import ranked_families, ranked_paths
from exactmaxent.finite.modes.ties import TieGraph, Types
from exactmaxent.finite.modes.whole_sums import WholeSums, whole_sums
from exactmaxent.finite.rounded_table import ROUNDING, RoundedTable
from exactmaxent.finite.search.dual_simplex import WORK, Variable
from exactmaxent.finite.search.loss_windows import Graph, GraphStep
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.numeric.precision import log2_bound, precision
from exactmaxent.problem.law import SeparableLaw
from exactmaxent.routes import Plan

_TOO_MANY_TIES = (
    "So many types tie. Use a smaller n, or merge the colours that hold exactly `add` balls."
)


class _MaxPlusTable:
    """The best sums of rounded log-factors over one piece of the set, for each partial sum."""

    def __init__(self, working: WorkingSet, piece: WholeSums) -> None:
        self._working, (self._counts, self._sums) = working, piece
        self._shape = [total.high + 1 for total in self._sums]

    def cost(self) -> Cost:
        cells = math.prod(map(magnitude, self._shape))
        passes = sum(magnitude(width(span)) for span in self._counts.values())
        seconds = 70 * PROJECTION + passes * (10 * ARRAY_CALL + 0.7 * cells * ARRAY_ENTRY)
        return Cost(seconds, 8 * cells * (len(self._counts) + 3))

    def _values(self) -> dict[int, Any]:
        """Each letter's log-factors, rounded to a unit in which every sum is below 2^51."""
        import numpy as np

        law, counts = cast(SeparableLaw, self._working.law), self._counts
        with precision(64):
            largest = max(log2_bound(law.log_factor(i, k)) for i in counts for k in counts[i])
        bits = 50 - len(counts).bit_length() - max(largest, 0)
        tables = {i: RoundedTable(partial(law.log_factor, i), bits) for i in counts}
        return {i: np.array([float(tables[i][k]) for k in counts[i]]) for i in counts}

    def _moves(self, letter: int) -> list[list[int]]:
        """What each count of a letter adds to each sum, but no more than leaves the table."""
        return [
            [min(s.term(letter, k), s.high + 1) for s in self._sums] for k in self._counts[letter]
        ]

    def _onward(self, values: dict[int, Any]) -> list[Any]:
        """For each letter, and after the last, the best sum from there on."""
        import numpy as np

        tables: list[Any] = [np.full(self._shape, -np.inf)]
        tables[0][tuple(slice(total.low, None) for total in self._sums)] = 0
        for letter in reversed(values):
            later, best = tables[-1], np.full(self._shape, -np.inf)
            for move, value in zip(self._moves(letter), values[letter], strict=True):
                self._working.budget.check(WORK, (len(tables) - 1) / len(values))
                ahead = later[tuple(slice(a, None) for a in move)]
                here = best[tuple(map(slice, ahead.shape))]
                np.maximum(here, ahead + value, out=here)
            tables.append(best)
        return [table.ravel() for table in reversed(tables)]

    def _graph(self, values: dict[int, Any], onward: list[Any], gap: float) -> tuple[Graph, bool]:
        """Paths that include all whose loss is within the gap, and whether there is no other.

        A node is a position in the flattened table.
        """
        import numpy as np

        shape = np.array(self._shape)
        strides = np.array(list(accumulate(self._shape[:0:-1], mul, initial=1))[::-1])
        graph, losses, whole = [], {0: 0.0}, True
        held = 0.75 * self.cost().bytes
        for position, (letter, span) in enumerate(self._counts.items()):
            moves, is_last = np.array(self._moves(letter)), position == len(values) - 1
            steps, edges, reached = moves @ strides, {}, dict[int, float]()
            for node, loss in losses.items():
                self._working.budget.check(WORK)
                fits = np.flatnonzero((moves < shape - node // strides % shape).all(axis=1))
                heads = node + steps[fits]
                after = loss + onward[position][node] - values[letter][fits]
                after -= onward[position + 1][heads]
                kept = np.flatnonzero(after <= gap).tolist()
                whole &= len(kept) == np.isfinite(after).sum()
                edges[node] = [(span[fits[j]], 0 if is_last else int(heads[j])) for j in kept]
                for j, (_, head) in zip(kept, edges[node], strict=True):
                    reached[head] = min(after[j], reached.get(head, gap))
                held += len(kept) * memory.GRAPH_EDGE
                memory.require_room(held, WORK, _TOO_MANY_TIES)
            graph.append(GraphStep(Variable((letter,), 1, 0, 0), edges, {}))
            losses = reached
        return graph, whole

    def families(self, keep: int) -> list[TieGraph]:
        """Graphs that hold the `keep` best types, and all that tie with them."""
        working, values = self._working, self._values()
        onward, tolerance = self._onward(values), 2 * ROUNDING * len(values)
        gap, best = 2.0 * tolerance, onward[0][0]
        while math.isfinite(best):
            graph, whole = self._graph(values, onward, gap)
            found = ranked_paths(graph, working, keep)
            last = found[-1].example()
            loss = best - sum(values[i][last[i] - span.start] for i, span in self._counts.items())
            if whole or (sum(f.size for f in found) >= keep and loss + tolerance <= gap):
                return found
            gap = max(2 * gap, 2.0**24)
        return []


def plan(working: WorkingSet, top: int) -> Plan[Callable[[], list[Types]]] | None:
    law, systems = working.law, working.systems
    if not isinstance(law, SeparableLaw):
        return None
    # Under log-concave factors, polytopes and convex statistics have searches that need no table.
    if is_log_concave(working) and (
        not any(system.others for system in systems) or statistic_of(working) or shell_of(working)
    ):
        return None
    tables = []
    for system in systems:
        if (piece := whole_sums(working, system)) is None:
            return None
        if not piece.is_empty:
            tables.append(_MaxPlusTable(working, piece))

    def run() -> list[Types]:
        found = [(k, family) for k, table in enumerate(tables) for family in table.families(top)]
        return ranked_families(found, working, top)

    return Plan(Cost.of([table.cost() for table in tables]), run)
