"""From the near-optimal points that a search leaves to the exact modes, with every tie."""

from collections.abc import Callable, Sequence
from itertools import chain, combinations, count, groupby
from operator import itemgetter

from flint import arb, fmpq

from exactmaxent.budget import Budget, Cost
from exactmaxent.finite.marginal import marginal
from exactmaxent.finite.modes import scan
from exactmaxent.finite.modes.search import Search
from exactmaxent.finite.modes.ties import Edge, Family, Layer, Types, by_probability
from exactmaxent.finite.modes.windows import Graph
from exactmaxent.finite.route import Plan, WorkingSet
from exactmaxent.finite.sections import Sections
from exactmaxent.finite.sums.tilting import tilted
from exactmaxent.finite.system import System
from exactmaxent.finite.walk import Line
from exactmaxent.numeric import real
from exactmaxent.numeric.precision import log2_bound, precision
from exactmaxent.problem.law import Multinomial
from exactmaxent.problem.sets import Linear, Piece

METHOD = "search"


def _ranked_paths(graph: Graph, search: Search, law: Multinomial, keep: int) -> list[Family]:
    """The paths of each exact probability, from the greatest, until there are `keep`.

    A node of the result is a node of the graph with one probability for the rest of the path.
    """
    layers, names = [], count(1)
    # For each node: (probability onward, number of paths, name), falling.
    onward = {0: [(fmpq(1), 1, 0)]}
    for (letters, size, _, _), edges, _ in reversed(graph):
        search.budget.check("Comparing the most probable types")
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
    return [Family([0] * search.system.size, node, layers[::-1]) for _, _, node in onward[0]]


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


def _ceiling(working: WorkingSet, system: System) -> arb:
    """Chernoff's bound on the weight of a whole piece, on the scale of the search's values."""
    _, _, weights, bands = marginal(system, working.law.weights)
    if len(bands) > 4:
        return arb.pos_inf()
    tilt = tilted(weights, bands, system.n, working.budget)
    if tilt is None:
        return arb.neg_inf()
    with working.precision(32 + tilt.extra_bits):
        corners = (
            a * (b.low if a > 0 else b.high)
            for a, b in zip(tilt.multipliers, tilt.bands, strict=True)
        )
        return (system.n * tilt.law()[1].log() - sum(corners, arb(system.n + 1).lgamma())).upper()


def _ranks(working: WorkingSet, systems: list[System], keep: int) -> list[Types]:
    law, found, floor = working.law, [], arb.neg_inf()
    ceilings = [_ceiling(working, s) if len(systems) > 3 else arb.pos_inf() for s in systems]
    for piece in sorted(range(len(systems)), key=ceilings.__getitem__, reverse=True):
        if ceilings[piece] < floor:
            break
        search = Search(systems[piece], law, law, working.budget, keep=keep)
        floor = max(floor, search.floor)
        for leaf in search.leaves:
            found += [(f.example(), piece, f) for f in _ranked_paths(leaf.graph, search, law, keep)]
    ranks: list[Types] = []
    for tied in by_probability(found, itemgetter(0), law):
        pieces = groupby(sorted(tied, key=itemgetter(1)), itemgetter(1))
        ranks.append(
            _union([[family for _, _, family in group] for _, group in pieces], working.budget)
        )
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
    """The best types of a slightly larger set are the answer, once they are seen to lie in this."""
    region, n, systems = working.region, working.n, working.systems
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
        ranks = _ranks(working, systems, 1)
        if ranks and ranks[0].size < top:
            ranks = _ranks(working, systems, top)
        for counts in chain(*ranks) if loosened else ():
            working.budget.check("Testing the most probable types")
            if not Sections(Line(counts, (), 1), n, working.budget).where(
                region.condition, [(0, 1)]
            ):
                plan = scan.plan_modes(working, top)
                working.budget.require(
                    plan.cost, "MaxProb with a type on a strict irrational bound", "use <= or >="
                )
                return plan.run()
        return ranks

    # The true cost is unknown, and the search stops at the budget.
    return Plan(METHOD, Cost((3e-4 + 1e-6 * region.size) * len(systems) + 6e-5 * region.size), run)
