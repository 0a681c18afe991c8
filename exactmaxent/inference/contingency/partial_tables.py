"""Some columns of the tables that are at most as extreme as an observed one.

A *node* is what some columns leave of the row totals, as in the network of Mehta and Patel (1983).
A *state* is a node with a sum of keys, and stands for all partial tables that reach both. A state
is kept if a lower bound on the other columns leaves it within the level. One half also merges nodes
that differ by an exchange of rows.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from exactmaxent.budget import MEMORY_LIMIT, Cost, advance, current
from exactmaxent.costs import ARRAY_ENTRY
from exactmaxent.errors import TooExpensiveError
from exactmaxent.finite.convex.partners import Partners, ragged
from exactmaxent.inference.contingency.cell_keys import NEVER, REMEDY, VALUE_BITS, CellKeys

WORK = "The exact test"
_BATCH = 2**15
_MAX_NODES = 2 ** (62 - VALUE_BITS)
_TOP = 2**VALUE_BITS - 1
_ROOM = MEMORY_LIMIT / 2.2


def _too_large() -> Exception:
    return TooExpensiveError(
        f"{WORK} would need over {_ROOM / 2**30:.1f} GiB of memory for the tables that are less "
        f"extreme than this one. {REMEDY.capitalize()}."
    )


class ColumnStep(NamedTuple):
    """How a `column` leads from states to states.

    Entry e adds the counts `vectors[:, edges[e]]` to the state `sources[e]`. The entries of each
    new state are consecutive, and begin at its place in `starts`. An edge stands for so many
    `copies` of itself, in which rows with equal totals left exchange their counts.
    """

    column: int
    vectors: Any
    edges: Any
    sources: Any
    starts: Any
    copies: Any


class PartialTables:
    """The states after some columns, in the order of their nodes and then of their values.

    `nodes` has a column for each node, whose states begin at `begins` and have values from `least`
    on. `packed` has the node of each state in its high bits, and its value less that least in the
    low ones. The sums of keys that a state stands for exceed its value by at most `drift`.
    """

    def __init__(self, keys: CellKeys, exchanges: bool) -> None:
        self._keys, self._exchanges = keys, exchanges
        self._rows = np.array(keys.table.rows)[:, None]
        self._open = list(range(len(keys.table.columns)))
        self._floors = keys.floors(self._open)
        self.nodes, self.least, self.packed = self._rows, np.zeros(1, int), np.zeros(1, int)
        self.begins, self.drift, self.held = np.array([0, 1]), 0, 0.0
        self.layers: list[ColumnStep] = []

    def _packed(self, nodes: Any, values: Any) -> Any:
        return (nodes << VALUE_BITS) + np.clip(values - self.least[nodes], -1, _TOP)

    def places(self, nodes: Any, values: Any) -> Any:
        """For each node, the place after its last state whose value is at most the given one."""
        return self.packed.searchsorted(self._packed(nodes, values), "right")

    def partners(self, nodes: Any, tops: Any, doubt: int) -> Partners:
        """For each node, its states with values from top - doubt to top.

        No top may exceed its node's least value by 2^VALUE_BITS or more.
        """
        starts, stops = Partners.within(self.packed, self._packed(nodes, tops), doubt)
        return Partners(np.maximum(starts, self.begins[nodes]), stops)

    def values(self) -> tuple[Any, Any]:
        """The node and the value of each state."""
        nodes = self.packed >> VALUE_BITS
        return nodes, (self.packed & _TOP) + self.least[nodes]

    def _twins(self) -> dict[int, Any]:
        """For a row that may be exchanged with the one before: the nodes where their totals agree.

        There its count is taken to be no less than that row's.
        """
        rows = (i for run in self._keys.runs for i in run[1:] if self._exchanges)
        return {i: self.nodes[i] == self.nodes[i - 1] for i in rows}

    def _copies(self, nodes: Any, counts: Any) -> Any:
        """The arrangements of each edge's counts among twin rows, a multinomial coefficient."""
        copies = size = repeats = np.ones(len(nodes), int)
        twins = self._twins()
        for i in twins:
            is_twin = twins[i][nodes]
            if i - 1 not in twins:
                size = repeats = np.ones(len(nodes), int)
            size = size * is_twin + 1
            repeats = repeats * (is_twin & (counts[i] == counts[i - 1])) + 1
            copies = copies * size // repeats
        return copies

    def _vectors(
        self, column: int, floors: list[tuple[int, Any]], ascending: bool
    ) -> Iterator[tuple[Any, ...]]:
        """Batches of edges that may stay within the level: their nodes, bounds and counts.

        With `ascending`, the totals that are used up must ascend in each run of rows.
        """
        used = self._rows - self.nodes
        later = {
            i: run.stop - i for run in self._keys.runs for i in run if ascending and len(run) > 1
        }
        follows = {i for run in self._keys.runs for i in run[1:] if ascending}
        keys, height = self._keys, len(self._rows)
        windows, roof = [row[column] for row in keys.windows], keys.level + keys.tolerance
        before = [
            floor[left - at] for (at, floor), left in zip(self._floors, self.nodes, strict=True)
        ]
        lows = np.maximum(
            [[w.start] for w in windows], self.nodes - [[at + len(f) - 2] for at, f in floors]
        )
        highs = np.minimum([[w[-1]] for w in windows], self.nodes - [[at + 1] for at, _ in floors])
        later_lows, later_highs = (ends.sum(axis=0) - ends.cumsum(axis=0) for ends in (lows, highs))
        twins = self._twins()
        count = len(self.least)
        rest = np.full(count, keys.table.columns[column])
        pending: list[Any] = [(np.arange(count), self.least + sum(before), rest)]
        while pending:
            nodes, bounds, rest, *counts = state = pending.pop()
            if (i := len(counts)) == height:
                yield nodes, bounds, np.array(counts)
                continue
            if i == height - 1:
                owners, k = cast(Any, slice(None)), rest
            else:
                low = np.maximum(lows[i][nodes], rest - later_highs[i][nodes])
                high = np.minimum(highs[i][nodes], rest - later_lows[i][nodes])
                if i in twins:
                    low = np.maximum(low, counts[-1] * twins[i][nodes])
                if i in follows:
                    low = np.maximum(low, counts[-1] + (used[i - 1] - used[i])[nodes])
                if i in later:
                    spare = used[i : i + later[i]].sum(axis=0) - later[i] * used[i]
                    high = np.minimum(high, (rest + spare[nodes]) // later[i])
                lengths = np.maximum(high - low + 1, 0)
                if len(nodes) > 1 and (total := int(lengths.sum())) > 2 * _BATCH:
                    step = max(len(nodes) * _BATCH // total, 1)
                    starts = reversed(range(0, len(nodes), step))
                    pending += (tuple(a[at : at + step] for a in state) for at in starts)
                    continue
                owners, k = ragged(low, lengths)
            advance(WORK)
            (at, floor), nodes = floors[i], nodes[owners]
            bounds = bounds[owners] - before[i][nodes] + floor[self.nodes[i][nodes] - k - at]
            bounds += keys.keys[i][column][k - windows[i].start]
            is_kept = bounds <= roof
            if i == height - 1 and i in twins:
                is_kept &= k >= counts[-1] * twins[i][nodes]
            kept = np.flatnonzero(is_kept)
            older = kept if i == height - 1 else owners[kept]
            k = k[kept]
            pending.append(
                (nodes[kept], bounds[kept], rest[older] - k, *(c[older] for c in counts), k)
            )

    def extend(self, column: int, other: "PartialTables", is_last: bool) -> None:
        """Add a column. If it is the last, only nodes that the `other` half reaches are kept."""
        keys, roof = self._keys, self._keys.level + self._keys.tolerance
        self._open.remove(column)
        floors, parts, held = keys.floors(self._open), [], self.held + other.held
        code = _Code(floors)
        partner = other.seen_from(code) if is_last else None
        for nodes, bounds, counts in self._vectors(column, floors, is_last):
            left = self.nodes[:, nodes] - counts
            rest = sum(floor[row - at] for (at, floor), row in zip(floors, left, strict=True))
            for run in keys.runs if self._exchanges else ():
                if len(run) > 1:
                    left[run.start : run.stop].sort(axis=0)
            codes, least = code(left), bounds - rest
            if partner is not None:
                at = partner[0].searchsorted(codes)
                rest = np.where(partner[0][at] == codes, partner[1][at], NEVER)
            lengths = (
                self.places(nodes, roof - rest - least + self.least[nodes]) - self.begins[nodes]
            )
            kept = np.flatnonzero(lengths > 0)
            parts.append([a[..., kept] for a in (nodes, codes, least, lengths, counts)])
            held += len(kept) * (70 + 16 * len(floors)) + 26 * int(lengths[kept].sum())
            if held > _ROOM:
                raise _too_large()
        nodes, codes, least, lengths, counts = (
            np.concatenate(a, axis=-1) for a in zip(*parts, strict=True)
        )
        del parts
        current().require(Cost(60 * int(lengths.sum()) * ARRAY_ENTRY), WORK, REMEDY)
        distinct, heads = np.unique(codes, return_inverse=True)
        if len(distinct) > _MAX_NODES:
            raise _too_large()
        lowest = np.full(len(distinct), NEVER)
        np.minimum.at(lowest, heads, least)
        bases = (heads << VALUE_BITS) + least - lowest[heads]
        edges, sources, starts, packed = self._merged(bases, self.begins[nodes], lengths)
        vectors = counts.astype(np.int32 if keys.table.n < 2**31 else int)
        self.layers.append(
            ColumnStep(column, vectors, edges, sources, starts, self._copies(nodes, counts))
        )
        self.held += 8 * len(edges) + 64 * len(starts) + vectors.nbytes
        self.packed, self.least, self._floors = packed, lowest, floors
        self.begins = self.packed.searchsorted(np.arange(len(distinct) + 1) << VALUE_BITS)
        self.nodes = code.inverse(distinct, sum(keys.table.columns[j] for j in self._open))

    def _merged(self, bases: Any, firsts: Any, lengths: Any) -> list[Any]:
        """The entries in order, as edges and sources, and the new states, as starts and packed.

        An edge adds its base to so many states from its first. A few nodes are sorted at a time.
        """
        by_head, values = (bases >> VALUE_BITS).argsort(), self.packed & _TOP
        heads = bases[by_head] >> VALUE_BITS
        limits = heads.searchsorted(np.arange(heads[-1] + 2))  # of each new node's edges
        before = np.concatenate([[0], lengths[by_head].cumsum()])[limits]  # and of its entries
        edges, sources = np.empty(before[-1], np.int32), np.empty(before[-1], np.int32)
        node, spread, starts, states, count = 0, 0, [], [], 0
        while node < len(limits) - 1:
            advance(WORK)
            end = max(int(before.searchsorted(before[node] + _BATCH, "right")) - 1, node + 1)
            while (
                end > node + 1
                and (end - node) << int(before[end] - before[node]).bit_length() > _MAX_NODES
            ):
                end = (node + end) // 2
            own, place = by_head[limits[node] : limits[end]], slice(before[node], before[end])
            owners, taken = ragged(firsts[own], lengths[own])
            packed = (bases[own] - (node << VALUE_BITS))[owners] + values[taken]
            if (bits := len(packed).bit_length()) + VALUE_BITS <= 62:
                # Sorting numbers that carry their places is quicker than sorting the places.
                packed = np.sort(packed << bits | np.arange(len(packed)))
                order, packed = packed & (1 << bits) - 1, packed >> bits
            else:
                packed = packed[order := packed.argsort()]
            edges[place], sources[place] = own[owners[order]], taken[order]
            # Equal sums of terms may be rounded to keys that differ by the tolerance.
            ends = np.append(
                np.flatnonzero(packed[1:] - packed[:-1] > self._keys.tolerance), len(packed) - 1
            )
            begins = np.append(0, ends[:-1] + 1)
            spread = max(spread, int((packed[ends] - packed[begins]).max()))
            starts.append(begins + before[node])
            states.append(packed[begins] + (node << VALUE_BITS))
            if self.held + 24 * len(edges) + 100 * (count := count + len(begins)) > _ROOM:
                raise _too_large()
            node = end
        self.drift += spread
        return [edges, sources, np.concatenate(starts), np.concatenate(states)]

    def seen_from(self, code: "_Code") -> tuple[Any, Any, Any]:
        """The codes of the nodes at which the other half would meet these, in order.

        With each come the least value here, and the number of the node. A code that none has ends
        the list.
        """
        used = self._rows - self.nodes
        nodes = np.flatnonzero(code.covers(used))
        codes = code(used[:, nodes])
        order = codes.argsort()
        found = codes[order], self.least[nodes[order]], nodes[order]
        return np.append(found[0], 2 * NEVER), np.append(found[1], NEVER), found[2]

    def meetings(self, other: "PartialTables") -> Any:
        """For each node of the half that took the last column, the node of the other."""
        code = _Code(self._floors)
        codes, _, nodes = other.seen_from(code)
        return nodes[codes.searchsorted(code(self.nodes))]


class _Code:
    """Numbers for the nodes that lie within the range of some floors. The last row is implied."""

    def __init__(self, floors: list[tuple[int, Any]]) -> None:
        self._lows = np.array([[at + 1] for at, _ in floors[:-1]])
        self._shape = [len(floor) - 2 for _, floor in floors[:-1]]
        if math.prod(self._shape) > NEVER:
            raise _too_large()

    def covers(self, nodes: Any) -> Any:
        excess = nodes[:-1] - self._lows
        return ((excess >= 0) & (excess < np.array(self._shape)[:, None])).all(axis=0)

    def __call__(self, nodes: Any) -> Any:
        return np.ravel_multi_index(tuple(nodes[:-1] - self._lows), self._shape)

    def inverse(self, codes: Any, total: int) -> Any:
        rows = np.array(np.unravel_index(codes, self._shape)) + self._lows
        return np.vstack([rows, total - rows.sum(axis=0)])
