"""From the near-optimal points that a search leaves to the exact modes, with every tie."""

from collections.abc import Callable, Sequence
from itertools import combinations

from flint import fmpq

from exactmaxent.budget import Budget, Cost
from exactmaxent.finite.modes.search import Search
from exactmaxent.finite.modes.ties import Edge, Family, Layer, Types
from exactmaxent.finite.modes.windows import Graph
from exactmaxent.finite.route import Plan, WorkingSet
from exactmaxent.problem.law import Multinomial

METHOD = "search"


def _best_paths(graph: Graph, search: Search, law: Multinomial) -> Family:
    """The paths of greatest exact probability, by dynamic programming in rationals."""
    layers = []
    onward = {head: fmpq(1) for out in graph[-1][1].values() for _, head in out}
    for v, edges in reversed(graph):
        letters, size, _, _ = search.variables[v]
        totals = {total for out in edges.values() for total, _ in out}
        factors = dict.fromkeys(totals, fmpq(1))
        for total in range(min(totals), max(totals)) if letters else ():
            factors[total + 1] = factors[total] * law.gain(letters[0], total // size + 1)
        best, kept = {}, {}
        for tail, out in edges.items():
            weights = [factors[total] * onward[head] for total, head in out]
            best[tail] = top = max(weights)
            kept[tail] = [
                Edge(*divmod(total, size), head) if letters else Edge(total, 0, head)
                for (total, head), weight in zip(out, weights, strict=True)
                if weight == top
            ]
        layers.append(Layer(letters, kept))
        onward = best
    return Family([0] * search.system.size, 0, layers[::-1])


def _union(groups: Sequence[list[Family]], budget: Budget) -> Types:
    """Families from different pieces may share members; those of one piece do not."""
    families = [family for group in groups for family in group]
    total, size = sum(family.size for family in families), len(families[0].base)
    if len(groups) == 1:
        return Types(families=families)
    if total > len(families) ** 2:
        pairs = ((a, b) for first, second in combinations(groups, 2) for a in first for b in second)
        if all(
            any(a.counts_of(i).isdisjoint(b.counts_of(i)) for i in range(size)) for a, b in pairs
        ):
            return Types(families=families)
    entries = float(min(total * size, 10**300))
    budget.require(
        Cost(entries * 2e-7, entries * 30),
        "Merging the tied types of overlapping pieces",
        "ask about one piece at a time",
    )
    return Types(sorted({counts for family in families for counts in family.members()}))


def _modes(working: WorkingSet) -> Types | None:
    law = working.law
    best: dict[int, list[Family]] = {}
    leader = None
    for piece, system in enumerate(working.systems):
        search = Search(system, law, law, working.budget)
        for leaf in search.leaves:
            family = _best_paths(leaf.graph, search, law)
            side = 1 if leader is None else law.compare(family.example(), leader)
            if side > 0:
                best, leader = {}, family.example()
            if side >= 0:
                best.setdefault(piece, []).append(family)
    return _union(list(best.values()), working.budget) if best else None


def plan_modes(working: WorkingSet) -> Plan[Callable[[], Types | None]] | None:
    if any(system.others for system in working.systems):
        return None
    # The true cost is unknown, and the search stops at the budget.
    seconds = sum(3e-4 + 3e-5 * len(system.letters) for system in working.systems)
    return Plan(METHOD, Cost(seconds), lambda: _modes(working))
