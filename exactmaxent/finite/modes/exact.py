"""From the near-optimal points that a search leaves to the exact modes, with every tie."""

from collections.abc import Callable, Sequence
from itertools import accumulate, chain, combinations, count, groupby, starmap
from operator import itemgetter

from flint import arb, fmpq

from exactmaxent.budget import Budget, Cost
from exactmaxent.finite.marginal import marginal
from exactmaxent.finite.modes.search import Search
from exactmaxent.finite.modes.ties import Edge, Family, Layer, Types, by_probability
from exactmaxent.finite.modes.windows import Graph
from exactmaxent.finite.route import Plan, WorkingSet
from exactmaxent.finite.sections import contains
from exactmaxent.finite.sums.tilting import chernoff_bound
from exactmaxent.finite.system import System
from exactmaxent.numeric import real
from exactmaxent.numeric.precision import log2_bound, precision
from exactmaxent.problem.sets import Linear, Piece

METHOD = "search"


def ranked_paths(graph: Graph, working: WorkingSet, keep: int) -> list[Family]:
    """The paths of each exact probability, from the greatest, until there are `keep`.

    A node of the result is a node of the graph with one probability for the rest of the path.
    """
    layers, names = [], count(1)
    # For each node: (probability onward, number of paths, name), falling.
    onward = {0: [(fmpq(1), 1, 0)]}
    for (letters, size, _, _), edges, _ in reversed(graph):
        working.budget.check("Comparing the most probable types")
        totals = {total for out in edges.values() for total, _ in out}
        factors = dict.fromkeys(totals, fmpq(1))
        for total in range(min(totals), max(totals)) if letters else ():
            factors[total + 1] = factors[total] * working.law.gain(letters[0], total // size + 1)
        later, onward, kept = onward, {}, {}
        for tail, out in edges.items():
            options = [
                (factors[total] * value, paths, total, name)
                for total, head in out
                for value, paths, name in later[head]
            ]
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
        layers.append(Layer(letters, kept))
    return [Family([0] * working.region.size, node, layers[::-1]) for _, _, node in onward[0]]


def union(found: Sequence[tuple[int, Family]], budget: Budget) -> Types:
    """Families from different pieces may share members; those of one piece do not."""
    pieces = groupby(sorted(found, key=itemgetter(0)), itemgetter(0))
    groups, families = [[f for _, f in group] for _, group in pieces], [f for _, f in found]
    total, size = sum(family.size for family in families), len(families[0].base)
    if len(groups) == 1:
        return Types(families=families)
    if total > len(families) ** 2:
        pairs = ((a, b) for first, second in combinations(groups, 2) for a in first for b in second)
        tallest = {family: family.base.index(max(family.base)) for family in families}

        def apart(a: Family, b: Family) -> bool:
            budget.check("Merging the tied types of the pieces")
            letters = chain([tallest[a]], range(size))
            return any(a.counts_of(i).isdisjoint(b.counts_of(i)) for i in letters)

        if all(starmap(apart, pairs)):
            return Types(families=families)
    entries = float(min(total * size, 10**300))
    budget.require(
        Cost(entries * 2e-7, entries * 30),
        "Merging the tied types of overlapping pieces",
        "ask about one piece at a time",
    )
    return Types(sorted({counts for family in families for counts in family.members()}))


def _ceiling(working: WorkingSet, system: System) -> arb:
    """Chernoff's bound on the weight of a whole piece, on the scale of the search's values."""
    bound = chernoff_bound(marginal(system, working.law.weights), working.budget)
    with working.precision(32):
        return (bound - arb(system.n + 1).lgamma()).upper() if bound.is_finite() else bound


def _ranks(working: WorkingSet, systems: list[System], keep: int) -> list[Types]:
    law, found, floor = working.law, [], arb.neg_inf()
    ceilings = [
        _ceiling(working, s) if len(systems) > 3 and not law.add else arb.pos_inf() for s in systems
    ]
    for piece in sorted(range(len(systems)), key=ceilings.__getitem__, reverse=True):
        if ceilings[piece] < floor:
            break
        search = Search(systems[piece], law, law, working.budget, keep=keep)
        floor = max(floor, search.floor)
        for leaf in search.leaves:
            found += [(piece, family) for family in ranked_paths(leaf.graph, working, keep)]
    return merged_ranks(found, working, keep)


def merged_ranks(found: list[tuple[int, Family]], working: WorkingSet, keep: int) -> list[Types]:
    """The families of all pieces by rank, until they hold `keep` types."""
    ranks: list[Types] = []
    examples = [(family.example(), piece, family) for piece, family in found]
    for tied in by_probability(examples, itemgetter(0), working.law):
        ranks.append(union([item[1:] for item in tied], working.budget))
        if (keep := keep - ranks[-1].size) <= 0:
            break
    return ranks


def _loosened(linear: Linear, size: int, n: int) -> Linear:
    """An irrational inequality with its coefficients rounded up, far below any likely slack."""
    if linear.on_rationals is not None or linear.relation == "==":
        return linear
    row = linear.row(size)
    with precision(64):
        largest = max(log2_bound(real.ball(value)) for value in row)
    unit = fmpq(2) ** (largest - n.bit_length() - 64)
    return Linear(
        {i: fmpq(-real.floor(-value / unit)) for i, value in enumerate(row)}, ">=", real.ZERO
    )


def plan_modes(working: WorkingSet, top: int) -> Plan[Callable[[], list[Types]]] | None:
    """For irrational inequalities, search a slightly larger set and keep what lies in this one."""
    region, n, systems = working.region, working.n, working.systems
    if any(working.law.bend(i) > 0 for i in working.letters):
        return None
    loosened = any(system.others for system in systems)
    if loosened:
        pieces = (
            Piece(tuple(_loosened(c, region.size, n) for c in p.linear), p.others)
            for p in region.pieces
        )
        systems = list(filter(None, map(working.system, pieces)))
    if any(system.others for system in systems):
        return None

    def run() -> list[Types]:
        keep = 1
        while True:
            found = ranks = _ranks(working, systems, keep)
            if loosened:
                kept = ([k for k in rank if contains(region, k, working.budget)] for rank in found)
                ranks = [Types(members) for members in kept if members]
            enough = [
                k for k, total in enumerate(accumulate(r.size for r in ranks), 1) if total >= top
            ]
            if enough or (total := sum(rank.size for rank in found)) < keep:
                return ranks[: min(enough, default=None)]
            keep = max(top, 2 * total * loosened)

    # The true cost is unknown, and the search stops at the budget.
    seconds = (3e-4 + 1e-6 * region.size) * len(systems) + 4e-5 * region.size
    return Plan(
        METHOD, Cost(seconds + 1e-4 * top + 1e-6 * top ** min(2, 3 / region.size * 1.4)), run
    )
