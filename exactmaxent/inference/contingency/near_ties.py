"""The tables whose keys are too close to the observed ones to tell which is more extreme.

Nearly all of them tie, and a *tag* proves it: an integer that is a sum over the cells, and fixes
the statistic. The others are counted by the multiset of their counts, among cells that have the
same term. That fixes the statistic and the probability, so one exact comparison serves for all.
"""

from collections import Counter
from collections.abc import Hashable
from itertools import accumulate
from typing import Any

import numpy as np
from flint import fmpz

from exactmaxent.budget import advance
from exactmaxent.caching import cached_property
from exactmaxent.finite import memory
from exactmaxent.finite.convex.statistic import Statistic
from exactmaxent.inference.contingency.cell_keys import REMEDY, CellKeys
from exactmaxent.inference.contingency.network import Network
from exactmaxent.inference.contingency.partial_tables import ColumnStep, PartialTables
from exactmaxent.problem.law import Counts

_WORK = "Deciding the ties"
_MAX_TAGGED = 2000  # the greatest count whose tag is worth its length


def _history(half: PartialTables, wanted: Any) -> list[tuple[ColumnStep, Any, Any, Any]]:
    """For each layer, the states, sources and edges of the entries that lead to those wanted."""
    steps = []
    for layer in reversed(half.layers):
        is_wanted = np.zeros(len(layer.starts), bool)
        is_wanted[wanted] = True
        states = np.flatnonzero(is_wanted)
        lengths = np.diff(layer.starts, append=len(layer.edges))
        chosen = np.repeat(is_wanted, lengths)
        wanted = layer.sources[chosen]
        steps.append((layer, np.repeat(states, lengths[states]), wanted, layer.edges[chosen]))
    return steps[::-1]


def _tags(keys: CellKeys, statistic: Statistic, kind: str) -> list[list[Any]] | None:
    """An array over each cell's window, or None if tags would be too long.

    For χ² they are its exact terms. Otherwise they hold the exponent of each prime in k! or k^k, in
    a field that no table overflows.
    """
    n, width = keys.table.n, len(keys.table.columns)
    top = max(span[-1] for row in keys.windows for span in row)
    if kind != "chi2" and top > _MAX_TAGGED:
        return None
    logs, units, bits = [0], {}, 0
    for k in range(1, top + 1) if kind != "chi2" else ():
        if (powers := fmpz(k).factor())[:1] and powers[0][0] == k:
            units[k] = 1 << bits
            bits += (n * top.bit_length() if kind == "llr" else n // (k - 1)).bit_length()
        logs.append(sum(units[int(prime)] * power for prime, power in powers))
    known = [k * log for k, log in enumerate(logs)] if kind == "llr" else list(accumulate(logs))
    found = [
        [
            list(map(statistic.terms[i * width + j] if kind == "chi2" else known.__getitem__, span))
            for j, span in enumerate(row)
        ]
        for i, row in enumerate(keys.windows)
    ]
    is_short = sum(max(cell) for row in found for cell in row) < 2**63
    return [[np.array(cell, np.int64 if is_short else object) for cell in row] for row in found]


def _tagged(
    half: PartialTables, wanted: Any, keys: CellKeys, tags: list[list[Any]]
) -> tuple[Any, Any]:
    """For each wanted state, the tag of one of its partial tables, and whether all have it."""
    found, is_pure = np.zeros(1, tags[0][0].dtype), np.ones(1, bool)
    for layer, states, sources, edges in _history(half, wanted):
        advance(_WORK)
        is_few, j = len(edges) < layer.vectors.shape[1], layer.column
        cells = zip(
            tags, keys.windows, layer.vectors[:, edges] if is_few else layer.vectors, strict=True
        )
        own: Any = sum(row[j][k - spans[j].start] for row, spans, k in cells)
        sums, was_pure = (
            found.take(sources) + (own if is_few else own.take(edges)),
            is_pure.take(sources),
        )
        found, is_pure = np.zeros(len(layer.starts), sums.dtype), np.ones(len(layer.starts), bool)
        found[states] = sums
        is_pure[states[(found[states] != sums) | ~was_pure]] = False
    return found[wanted], is_pure[wanted]


class _Multisets:
    """A multiset of (kind of cell, count) is an integer, with a field for each such pair."""

    def __init__(self, statistic: Statistic, width: int) -> None:
        self._kinds, self._width = statistic.kinds, width
        self._bits = len(statistic.kinds).bit_length()
        self._fields: dict[tuple[Hashable, int], int] = {}

    def _of_column(self, column: int, counts: list[int]) -> int:
        pairs = ((self._kinds[i * self._width + column], k) for i, k in enumerate(counts))
        return sum(1 << self._bits * self._fields.setdefault(p, len(self._fields)) for p in pairs)

    def of_states(self, half: PartialTables, wanted: Any) -> dict[int, dict[int, int]]:
        """For each wanted state, the number of its partial tables with each multiset."""
        found = {0: {0: 1}}
        for layer, states, sources, edges in _history(half, wanted):
            copies = layer.copies[edges]
            distinct, edges = np.unique(edges, return_inverse=True)
            vectors, places = np.unique(layer.vectors[:, distinct], axis=1, return_inverse=True)
            added = [self._of_column(layer.column, counts) for counts in vectors.T.tolist()]
            before, found, held = found, {}, 0
            entries = (a.tolist() for a in (states, sources, places.ravel()[edges], copies))
            for state, source, vector, times in zip(*entries, strict=True):
                if (merged := found.get(state)) is None:
                    merged = found[state] = {}
                    advance(_WORK)
                    memory.require_room(
                        held * self._entry_bytes(), _WORK, f"{REMEDY.capitalize()}."
                    )
                held -= len(merged)
                for multiset, number in before[source].items():
                    multiset += added[vector]
                    merged[multiset] = merged.get(multiset, 0) + times * number
                held += len(merged)
        return found

    def _entry_bytes(self) -> float:
        return 4 * (memory.DICT_ENTRY + memory.integer_bytes(self._bits * len(self._fields)))

    def example(self, multiset: int) -> Counts:
        """Counts for the cells with this multiset. They need not have the margins."""
        pairs, left = list(self._fields), dict[Hashable, list[int]]()
        while multiset:
            field = (multiset.bit_length() - 1) // self._bits
            number, multiset = divmod(multiset, 1 << field * self._bits)
            left.setdefault(pairs[field][0], []).extend([pairs[field][1]] * number)
        return tuple(left[self._kinds[cell]].pop() for cell in range(len(self._kinds)))


class NearTies:
    """The pairs of states whose tables all tie, as `tied`, and the other pairs in doubt, as `open`.

    Each is an array of states of the near half, and one of the far half.
    """

    def __init__(self, network: Network, statistic: Statistic, kind: str) -> None:
        self._network, self._statistic, keys = network, statistic, network.keys
        memory.require_room(200.0 * network.doubtful.number, _WORK, "Ask for fewer digits.")
        nears, fars = network.doubtful.pairs()
        is_tied = np.full(len(fars), not keys.tolerance)
        if keys.tolerance and (tags := _tags(keys, statistic, kind)) is not None:
            left, is_left_pure = _tagged(network.near, nears, keys, tags)
            right, is_right_pure = _tagged(network.far, fars, keys, tags)
            is_tied = (left + right == sum(keys.observed(tags))) & is_left_pure & is_right_pure
        self.tied, self.open = ((nears[kept], fars[kept]) for kept in (is_tied, ~is_tied))

    @cached_property
    def decided(self) -> list[tuple[Counts, int, int]]:
        """For each multiset of the open pairs: an example, its number of tables, and its side."""
        network, (nears, fars) = self._network, self.open
        if not len(nears):
            return []
        multisets = _Multisets(self._statistic, len(network.keys.table.columns))
        left = multisets.of_states(network.near, nears)
        right, found = multisets.of_states(network.far, fars), []
        numbers: Counter[int] = Counter()
        for near, far in zip(nears.tolist(), fars.tolist(), strict=True):
            advance(_WORK)
            for a, many in left[near].items():
                for b, more in right[far].items():
                    numbers[a + b] += many * more
        for multiset, number in numbers.items():
            advance(_WORK)
            counts = multisets.example(multiset)
            found.append((counts, number, self._statistic.sign(counts)))
        return found
