"""The two halves of `meet_in_middle.py` in NumPy arrays, for sums in floats and for modes.

Keys are 64-bit integers, so every comparison with a level is exact or known to be in doubt. Unlike
the lists there, arrays merge no equal partial sums, so they suit only a few letters.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import itemgetter, methodcaller
from typing import Any, NamedTuple

import numpy as np

from exactmaxent.budget import advance, magnitude
from exactmaxent.finite.convex.meet_in_middle import WORK
from exactmaxent.finite.convex.statistic import Statistic
from exactmaxent.finite.count_bounds import Box, width
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.problem.law import Counts

KEY_BITS = 58  # of any sum of keys
ABSENT = 1 << 61  # the key of a place that holds no entry


def short_keys(statistic: Statistic, box: Box) -> tuple[dict[int, Any], int, int]:
    """Each letter's keys from 0 up, the level, and a bound on the error of their difference."""
    terms = {i: list(map(statistic.terms[i], span)) for i, span in box.items()}
    shift = max(sum(max(row) - min(row) for row in terms.values()).bit_length() - KEY_BITS, 0)
    keys, level = {}, statistic.level
    for i, row in terms.items():
        level -= (least := min(row))
        keys[i] = np.array([(term - least) >> shift for term in row], dtype=np.int64)
    error = (statistic.tolerance >> shift) + len(terms) + 2 if shift else statistic.tolerance
    return keys, max(min(level >> shift, 2 << KEY_BITS), -2 << KEY_BITS), error


def halved(box: Box) -> tuple[list[int], list[int]]:
    """The letters in two halves, the larger first. Each ends with its widest letter."""
    letters = sorted(box, key=lambda i: width(box[i]))
    return letters[(len(box) + 1) % 2 :: 2], letters[len(box) % 2 :: 2]


def half_sizes(box: Box) -> tuple[list[float], list[float]]:
    """For each half, the number of entries that it stores, and the number that it forms."""
    halves = halved(box)
    stored = [math.prod(magnitude(width(box[i])) for i in half[:-1]) for half in halves]
    return stored, [size * width(box[half[-1]]) for size, half in zip(stored, halves, strict=True)]


class KeyedTerms(NamedTuple):
    """Keys, weights and tags that add up. A tag is an exponent, or a share of a linear total."""

    keys: Any
    weights: Any
    tags: Any = None

    def plus(self, other: "KeyedTerms") -> "KeyedTerms":
        tags = None if self.tags is None else self.tags + other.tags
        return KeyedTerms(self.keys + other.keys, self.weights * other.weights, tags)

    def mapped(self, function: Callable[[Any], Any]) -> "KeyedTerms":
        tags = None if self.tags is None else function(self.tags)
        return KeyedTerms(function(self.keys), function(self.weights), tags)


class EntryBlock(NamedTuple):
    """Entries of a half with one `total`, from its stored row `first` on.

    `rest` is the weight of the entries with that total which the block leaves out.
    """

    terms: KeyedTerms
    total: int
    first: int
    rest: float


class Half:
    """The count vectors of some letters, as distances from the low ends of their ranges.

    Those of all letters but the last are stored: a row for each total, sorted by key.
    `least` and `masses` have the least key and the sum of the weights for each total of all.
    """

    def __init__(self, letters: Sequence[KeyedTerms]) -> None:
        tags = None if letters[0].tags is None else np.zeros(1, np.int64)
        first, *middle = letters[:-1] or [KeyedTerms(np.zeros(1, np.int64), np.ones(1), tags)]
        self._size, self._stage = len(letters), first.mapped(lambda a: a[:, None])
        self.has_tags = tags is not None
        self._orders: list[tuple[Any, int]] = []
        for letter in middle:
            self._extend(letter)
        self._last = letters[-1].mapped(lambda a: a[::-1, None].copy())
        (rows, places), counts = self._stage.keys.shape, len(letters[-1].keys)
        self._tails = np.zeros((places + 1, rows))  # the weight of each row from a place on
        self._tails[:-1] = self._stage.weights[:, ::-1].cumsum(axis=1).T[::-1]
        self._firsts = self._stage.keys[:, 0].copy()
        self.masses = np.convolve(self._tails[0], letters[-1].weights)
        self.least = np.full(rows + counts - 1, ABSENT)
        for count, key in enumerate(letters[-1].keys):
            part = self.least[count : count + rows]
            np.minimum(part, self._firsts + key, out=part)

    def _extend(self, letter: KeyedTerms) -> None:
        advance(WORK)
        (rows, places), counts = self._stage.keys.shape, len(letter.keys)
        before = np.arange(rows + counts - 1)[:, None] - np.arange(counts)
        absent = (before < 0) | (before >= rows)
        both = self._stage.mapped(lambda a: a.take(before, axis=0, mode="clip"))
        both = both.plus(letter.mapped(lambda a: a[:, None]))
        both.keys[absent], both.weights[absent] = ABSENT, 0
        keys = both.keys.reshape(len(before), -1)
        order = keys.argsort(axis=1, kind="stable")[:, : (keys < ABSENT).sum(axis=1).max()]
        positions = order + keys.shape[1] * np.arange(len(keys))[:, None]
        self._stage = both.mapped(methodcaller("take", positions))
        self._orders.append((order, places))

    def entries(self, total: int, limit: int) -> EntryBlock:
        """A block that holds the entries with keys up to a limit, of which there must be one."""
        last, stage, tails = self._last, self._stage, self._tails
        shift = len(last.keys) - 1 - total  # from a stored row to the count that completes it
        low, high = max(-shift, 0), min(total + 1, len(self._firsts))
        room = limit - last.keys[low + shift : high + shift]
        live = (self._firsts[low:high] <= room[:, 0]).nonzero()[0]
        begin, end, places = int(live[0]), int(live[-1]) + 1, 1
        rows = slice(low + begin, low + end)
        if len(tails) > 2:
            places = int(np.count_nonzero((stage.keys[rows] <= room[begin:end]).any(axis=0)))
        rest = tails[0, low:high].copy()
        rest[begin:end] = tails[places, rows]
        own = last.mapped(itemgetter(slice(rows.start + shift, rows.stop + shift)))
        block = stage.mapped(itemgetter((rows, slice(places)))).plus(own)
        left_out = rest.dot(last.weights[low + shift : high + shift, 0])
        return EntryBlock(block, total, rows.start, left_out)

    def distances(self, block: EntryBlock, position: int) -> list[int]:
        """The vector at a flat position of a block."""
        row, place = divmod(position, block.terms.keys.shape[1])
        row += block.first
        found = [block.total - row]
        for order, places in reversed(self._orders):
            count, place = divmod(int(order[row, place]), places)
            found.append(count)
            row -= count
        return [row, *reversed(found)][-self._size :]


class Halves:
    """The types in a box, as pairs of an entry of the `left` half and one of the `right`.

    `columns` has each letter's terms over its range.
    """

    def __init__(self, working: WorkingSet, box: Box, columns: Mapping[int, KeyedTerms]) -> None:
        self._box, self._letters, self._size = box, halved(box), working.region.size
        self._spare = working.n - sum(span.start for span in box.values())
        self.left, self.right = (Half([columns[i] for i in half]) for half in self._letters)

    def totals(self) -> Iterator[tuple[int, int]]:
        """The ways to share the draws between the halves, beyond the low ends of the ranges."""
        spare = self._spare
        high = min(spare + 1, len(self.left.least))
        for t in range(max(spare - len(self.right.least) + 1, 0), high):
            advance(WORK, t / high)
            yield t, spare - t

    def blocks(self, t: int, u: int, limit: int) -> tuple[EntryBlock, EntryBlock] | None:
        """Blocks with these totals that hold each pair of keys up to a limit; None if none is."""
        a, b = self.left.least[t], self.right.least[u]
        if a + b > limit:
            return None
        return self.left.entries(t, limit - b), self.right.entries(u, limit - a)

    def counts(self, blocks: tuple[EntryBlock, EntryBlock], i: int, j: int) -> Counts:
        """The type that the flat positions i and j of two blocks make."""
        found, halves = [0] * self._size, (self.left, self.right)
        for half, letters, block, at in zip(halves, self._letters, blocks, (i, j), strict=True):
            for letter, distance in zip(letters, half.distances(block, at), strict=True):
                found[letter] = self._box[letter].start + distance
        return tuple(found)
