"""Every type as a pair: the counts of the first half of the letters, and those of the second.

For each total of the first half, the types form a matrix. An affine function is then an outer sum
of two short vectors, and a separable weight an outer product.
"""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from exactmaxent.caching import cached_property
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.problem.law import Counts

SIDE = 192  # of a block, so that its arrays stay in the cache


class Block(NamedTuple):
    """The types heads[j] + tails[k]. Each row has a count for every letter, and 0 off its half."""

    heads: Any
    tails: Any

    def outer(self, row: Any, offset: Any = 0) -> Any:
        """offset + row·counts at each type. It has one row or column if a half does not matter."""
        head, tail = self.heads @ row + offset, self.tails @ row
        return (head if np.ptp(head) else head[:1])[:, None] + (tail if np.ptp(tail) else tail[:1])

    def at(self, j: int, k: int) -> Counts:
        return tuple((self.heads[j] + self.tails[k]).tolist())


class Half:
    """The partial types on some letters."""

    def __init__(self, working: WorkingSet, letters: tuple[int, ...]) -> None:
        self._size, self._n = working.region.size, working.n
        self._caps = {i: working.law.most(i, working.n) for i in letters}
        self.numbers = [1] + [0] * working.n  # of the partial types with each total
        for cap in self._caps.values():
            before = list(accumulate(self.numbers, initial=0))
            self.numbers = [before[r + 1] - before[max(r - cap, 0)] for r in range(working.n + 1)]

    @cached_property
    def by_total(self) -> list[Any]:
        counts = np.zeros((1, self._size), dtype=np.int32)
        for i, cap in self._caps.items():
            choices = np.minimum(self._n - counts.sum(axis=1), cap) + 1
            starts = np.repeat(np.cumsum(choices) - choices, choices)
            counts = np.repeat(counts, choices, axis=0)
            counts[:, i] = np.arange(len(counts)) - starts
        counts = counts[np.argsort(counts.sum(axis=1), kind="stable")]
        return np.split(counts, list(accumulate(self.numbers[:-1])))


class TypeBlocks:
    """All possible types of a working set's law, in the set or not."""

    def __init__(self, working: WorkingSet) -> None:
        letters, self._n = working.letters, working.n
        middle = len(letters) // 2
        self._head, self._tail = Half(working, letters[:middle]), Half(working, letters[middle:])
        shapes = list(zip(self._head.numbers, reversed(self._tail.numbers), strict=True))
        self.types = sum(a * b for a, b in shapes)
        self.partial_types = sum(a + b for a, b in shapes)
        self.blocks = sum(-(-a // SIDE) * -(-b // SIDE) for a, b in shapes)

    def matrices(self) -> Iterator[Block]:
        """One for each total of the first half."""
        pairs = zip(self._head.by_total, reversed(self._tail.by_total), strict=True)
        return (Block(heads, tails) for heads, tails in pairs if len(heads) and len(tails))


def parts(matrix: Block) -> Iterator[tuple[slice, slice, Block]]:
    """A matrix in blocks, each with its rows and its columns."""
    for j in range(0, len(matrix.heads), SIDE):
        for k in range(0, len(matrix.tails), SIDE):
            rows, columns = slice(j, j + SIDE), slice(k, k + SIDE)
            yield rows, columns, Block(matrix.heads[rows], matrix.tails[columns])
