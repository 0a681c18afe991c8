"""Sets of tied count vectors, which may be far too many to list.

A family of them is a layered graph. Each layer holds interchangeable letters, and an edge says that
`highs` of them have the count `level` + 1 and the rest `level`. Fixing a letter leaves a smaller
family, and counting paths ranks the vectors in lexicographic order.
"""

import math
import operator
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from numbers import Real
from typing import Any, NamedTuple, overload

from exactmaxent.budget import magnitude
from exactmaxent.caching import cached_property
from exactmaxent.errors import TooExpensiveError
from exactmaxent.finite import memory
from exactmaxent.numeric.rational import Integer
from exactmaxent.problem.law import Counts

LISTED = 32768  # counts, in all vectors together, that are written out at the start
_BATCH = 256  # vectors that are written out and sorted at once later


class Edge(NamedTuple):
    level: int
    highs: int
    target: int


class Layer(NamedTuple):
    letters: tuple[int, ...]
    edges: dict[int, list[Edge]]


class TieGraph:
    """The paths from the node `start`. Letters in no layer have their count in `base`."""

    def __init__(self, base: Sequence[int], start: int, layers: Sequence[Layer]) -> None:
        """Drops dead ends, and folds into `base` each layer that offers no choice."""
        self.base, self.start = list(base), start
        reached, reachable = {start}, []
        for letters, edges in layers:
            reachable.append(Layer(letters, {node: edges[node] for node in reached}))
            reached = {edge.target for node in reached for edge in edges[node]}
        paths, alias = dict.fromkeys(reached, 1), {node: node for node in reached}
        self.layers: list[Layer] = []
        for letters, edges in reversed(reachable):
            edges = {
                node: live
                for node, out in edges.items()
                if (live := [Edge(j, h, alias[to]) for j, h, to in out if to in alias])
            }
            choices = {edge[:2] for out in edges.values() for edge in out}
            if len(choices) == 1 and (only := next(iter(choices)))[1] in (0, len(letters)):
                for letter in letters:
                    self.base[letter] = only[0] + bool(only[1])
                alias = {node: out[0].target for node, out in edges.items()}
            else:
                paths = {
                    node: sum(math.comb(len(letters), h) * paths[to] for _, h, to in out)
                    for node, out in edges.items()
                }
                alias = {node: node for node in edges}
                self.layers.append(Layer(letters, edges))
        self.layers.reverse()
        self.size = paths[alias[start]] if start in alias else 0
        self.start = alias.get(start, start)

    @cached_property
    def options(self) -> dict[int, set[int]]:
        """The counts that each letter in a layer can have."""
        found: dict[int, set[int]] = {}
        for letters, edges in self.layers:
            flat = [edge for out in edges.values() for edge in out]
            counts = {j for j, h, _ in flat if h < len(letters)} | {j + 1 for j, h, _ in flat if h}
            found |= dict.fromkeys(letters, counts)
        return found

    def counts_of(self, letter: int) -> set[int]:
        return self.options.get(letter) or {self.base[letter]}

    def given(self, letter: int, count: int) -> "TieGraph":
        """The members with this count, which must be one of `counts_of(letter)`."""
        if letter not in self.options:
            return self
        layers = list(self.layers)
        at = next(i for i, layer in enumerate(layers) if letter in layer.letters)
        rest = tuple(other for other in layers[at].letters if other != letter)
        layers[at] = Layer(
            rest,
            {
                node: [
                    Edge(j, h - (count - j), to)
                    for j, h, to in out
                    if count - j in (0, 1) and 0 <= h - (count - j) <= len(rest)
                ]
                for node, out in layers[at].edges.items()
            },
        )
        return TieGraph([*self.base[:letter], count, *self.base[letter + 1 :]], self.start, layers)

    def members(self) -> list[Counts]:
        partial = [(self.base, self.start)]
        for letters, edges in self.layers:
            longer = []
            for counts, node in partial:
                for level, highs, target in edges[node]:
                    for chosen in combinations(letters, highs):
                        extended = list(counts)
                        for letter in letters:
                            extended[letter] = level
                        for letter in chosen:
                            extended[letter] += 1
                        longer.append((extended, target))
            partial = longer
        return [tuple(counts) for counts, _ in partial]

    def example(self) -> Counts:
        counts, node = list(self.base), self.start
        for letters, edges in self.layers:
            level, highs, node = edges[node][0]
            for position, letter in enumerate(letters):
                counts[letter] = level + (position < highs)
        return tuple(counts)


def _size(families: Sequence[TieGraph]) -> int:
    return sum(family.size for family in families)


def _branches(families: list[TieGraph], letter: int) -> Iterator[list[TieGraph]]:
    """The families split by one letter's count, in increasing order."""
    for count in sorted(set().union(*(family.counts_of(letter) for family in families))):
        yield [f.given(letter, count) for f in families if count in f.counts_of(letter)]


def _listed(families: Sequence[TieGraph]) -> list[Counts]:
    return sorted(counts for family in families for counts in family.members())


class Types(Sequence[Counts]):
    """A sequence of types in lexicographic order, each built on demand. `size` is their number.

    >>> tied = em.maxprob(em.Problem(q=[1] * 100), 50).types
    >>> tied.size, tied[0][48:52], tied[-1] in tied
    (100891344545564193334812497256, (0, 0, 1, 1), True)
    """

    def __init__(self, listed: Sequence[Counts] = (), families: Sequence[TieGraph] = ()) -> None:
        """Give either the sorted vectors, or disjoint families."""
        if families and _size(families) * len(families[0].base) <= LISTED:
            listed, families = _listed(families), ()
        self._listed, self._families = tuple(listed), list(families)
        self.size = Integer(len(listed) + _size(families))

    def __len__(self) -> int:
        if self.size > sys.maxsize:
            raise TooExpensiveError(
                "There are too many types for len() or a list. Use .ties for their number, "
                "and an index, a slice or a loop for some of them."
            )
        return int(self.size)

    def __bool__(self) -> bool:
        return self.size > 0

    def _from(self, skip: int, batch: int) -> Iterator[Counts]:
        yield from self._listed[skip:]
        pending = [iter([self._families])]
        while pending:
            families = next(pending[-1], None)
            if families is None:
                pending.pop()
            elif (size := _size(families)) <= skip:
                skip -= size
            elif size <= batch:
                yield from _listed(families)[skip:]
                skip = 0
            else:
                pending.append(_branches(families, len(pending) - 1))

    def __iter__(self) -> Iterator[Counts]:
        return self._from(0, _BATCH)

    @overload
    def __getitem__(self, index: int) -> Counts: ...
    @overload
    def __getitem__(self, index: slice) -> list[Counts]: ...
    def __getitem__(self, index: int | slice) -> Counts | list[Counts]:
        if isinstance(index, slice):
            positions = range(self.size)[index]
            if positions[_BATCH:]:
                size = magnitude(abs((positions[-1] - positions[0]) // positions.step) + 1)
                held = size * memory.type_bytes(len(self[0]))
                memory.require_room(held, "A list of these types", "Take fewer, or loop over them.")
            if positions.step != 1:
                return [self[position] for position in positions]
            walk = self._from(positions.start, _BATCH)
            return [counts for _, counts in zip(positions, walk, strict=False)]
        position = range(self.size)[operator.index(index)]
        return self._listed[position] if self._listed else next(self._from(position, 1))

    def __contains__(self, item: Any) -> bool:
        counts = tuple(item) if isinstance(item, Iterable) else ()
        return all(isinstance(k, Real) for k in counts) and self._holds(counts)

    def _holds(self, counts: Counts) -> bool:
        families = [family for family in self._families if len(family.base) == len(counts)]
        for letter, count in enumerate(counts):
            families = [f.given(letter, count) for f in families if count in f.counts_of(letter)]
        return bool(families) or counts in self._listed

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Types | list | tuple):
            return NotImplemented
        if self.size != (other.size if isinstance(other, Types) else len(other)):
            return False
        if isinstance(other, Types) and self._shape() == other._shape():
            return True
        return all(a == b for a, b in zip(self, other, strict=True))

    def _shape(self) -> list[Any]:
        return [self._listed, *((f.base, f.start, f.layers) for f in self._families)]

    def __hash__(self) -> int:
        return hash(self.size)

    def __repr__(self) -> str:
        shown = [str(counts) for counts in self[:8]]
        if self.size > 8:
            shown.append(f"... {self.size} in all")
        return f"[{', '.join(shown)}]"


class Ranked(Types):
    """The types of several ranks, one rank after another."""

    def __init__(self, ranks: Sequence[Types]) -> None:
        super().__init__()
        self._ranks = list(ranks)
        self.size = Integer(sum(rank.size for rank in ranks))

    def _from(self, skip: int, batch: int) -> Iterator[Counts]:
        for rank in self._ranks:
            if skip < rank.size:
                yield from rank._from(skip, batch)
            skip = max(skip - rank.size, 0)

    def _holds(self, counts: Counts) -> bool:
        return any(counts in rank for rank in self._ranks)

    def _shape(self) -> list[Any]:
        return [rank._shape() for rank in self._ranks]
