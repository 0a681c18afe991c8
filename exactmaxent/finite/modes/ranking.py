"""From the candidates that a search leaves to ranks of exactly equal probability.

Searches compare rounded logarithms, so they keep every type that may be among the best. These come
as a list, or as the paths of a graph. Exact ratios of weights put them in order here.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cmp_to_key
from itertools import chain, combinations, count, groupby, starmap
from operator import itemgetter
from typing import TypeVar, cast

from flint import fmpq

from exactmaxent.budget import Budget, Cost
from exactmaxent.costs import STEP
from exactmaxent.finite import memory
from exactmaxent.finite.modes.ties import Edge, Layer, TieGraph, Types
from exactmaxent.finite.search.loss_windows import Graph
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.problem.law import Counts, Law, SeparableLaw

T = TypeVar("T")

_COMPARING = "Comparing the most probable types"
_FEWER = "Ask for a smaller top, or use fewer letters."


def _by_probability(
    items: Iterable[T], counts: Callable[[T], Counts], law: Law
) -> Iterator[list[T]]:
    """Groups of exactly equal probability, from the greatest."""

    def compare(a: T, b: T) -> int:
        return law.compare(counts(b), counts(a))

    key = cmp_to_key(compare)
    return (list(group) for _, group in groupby(sorted(items, key=key), key))


def leading(ranks: Iterable[Types], top: int) -> list[Types]:
    """The first ranks, until they hold `top` types."""
    found = []
    for rank in ranks:
        found.append(rank)
        if (top := top - rank.size) <= 0:
            break
    return found


def ranked(contenders: Iterable[Counts], law: Law, top: int) -> list[Types]:
    """The best ranks among some different types, until they hold `top`."""
    return leading((Types(sorted(tied)) for tied in _by_probability(contenders, tuple, law)), top)


def ranked_families(
    found: list[tuple[int, TieGraph]], working: WorkingSet, top: int
) -> list[Types]:
    """As `ranked`, for families of tied types. Each comes with the number of its piece."""
    examples = [(family.example(), piece, family) for piece, family in found]
    groups = _by_probability(examples, itemgetter(0), working.law)
    return leading((_union([item[1:] for item in tied], working.budget) for tied in groups), top)


def require_room_for(families: int, working: WorkingSet, held: float = 0.0) -> None:
    """Refuse so many families, beside the bytes that are `held`, if memory cannot take them."""
    held += 2 * families * memory.type_bytes(working.region.size)
    memory.require_room(held, _COMPARING, _FEWER)


def ranked_paths(graph: Graph, working: WorkingSet, keep: int) -> list[TieGraph]:
    """The paths of each exact probability, from the greatest, until there are `keep`.

    A node of the result is a node of the graph with one probability for the rest of the path.
    """
    law, layers, names, held = cast(SeparableLaw, working.law), [], count(1), 0.0
    # For each node: (probability onward, number of paths, name), falling.
    onward = {0: [(fmpq(1), 1, 0)]}
    for (letters, size, _, _), edges, _ in reversed(graph):
        totals = {total for out in edges.values() for total, _ in out}
        factors = dict.fromkeys(totals, fmpq(1))
        for total in range(min(totals), max(totals)) if letters else ():
            factors[total + 1] = factors[total] * law.gain(letters[0], total // size + 1)
        later, onward, kept = onward, {}, {}
        for tail, out in edges.items():
            options = [
                (factors[total] * value, paths, total, name)
                for total, head in out
                for value, paths, name in later[head]
            ]
            working.budget.check(_COMPARING, steps=len(options) / 5)
            options.sort(key=itemgetter(0), reverse=True)
            onward[tail], found = [], 0
            for value, group in groupby(options, itemgetter(0)):
                if found >= keep:
                    break
                tied, node = list(group), next(names)
                kept[node] = [
                    Edge(*divmod(total, size if letters else 1), name) for _, _, total, name in tied
                ]
                onward[tail].append((value, sum(option[1] for option in tied), node))
                found += onward[tail][-1][1]
                held += len(tied) * memory.GRAPH_EDGE
            memory.require_room(held, _COMPARING, _FEWER)
        layers.append(Layer(letters, kept))
    require_room_for(len(onward[0]), working, held)
    return [TieGraph([0] * working.region.size, node, layers[::-1]) for _, _, node in onward[0]]


def _union(found: Sequence[tuple[int, TieGraph]], budget: Budget) -> Types:
    """The types of some families, each given with its piece. Only different pieces can overlap."""
    pieces = groupby(sorted(found, key=itemgetter(0)), itemgetter(0))
    groups, families = [[f for _, f in group] for _, group in pieces], [f for _, f in found]
    total, size = sum(family.size for family in families), len(families[0].base)
    if len(groups) == 1:
        return Types(families=families)
    if total > len(families) ** 2:
        pairs = ((a, b) for first, second in combinations(groups, 2) for a in first for b in second)
        tallest = {family: family.base.index(max(family.base)) for family in families}

        def apart(a: TieGraph, b: TieGraph) -> bool:
            budget.check("Merging the tied types of the pieces")
            letters = chain([tallest[a]], range(size))
            return any(a.counts_of(i).isdisjoint(b.counts_of(i)) for i in letters)

        if all(starmap(apart, pairs)):
            return Types(families=families)
    entries = float(min(total * size, 10**300))
    budget.require(
        Cost(2 * entries * STEP, entries * 30),
        "Merging the tied types of overlapping pieces",
        "ask about one piece at a time",
    )
    return Types(sorted({counts for family in families for counts in family.members()}))
