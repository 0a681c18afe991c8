"""The types of least divergence from q, by the routes that find MaxProb.

MaxProb maximises Σ log(w_i^k_i / k_i!), where q_i = w_i/W. Its routes need only that each term is
concave in its count. For a divergence D(p) = Σ f(p_i, q_i) they are given the terms

    g_i(k) = c k - n f(k/n, q_i),   with c = 1 + log(W/n).

These sum to c n - n D(k/n), so their maxima are the minima of D, whatever c is. With this c the g_i
of the I-divergence is Stirling's approximation to log(w_i^k / k!), so the I-projection can start
the search as it does for MaxProb.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from flint import arb, ctx, fmpq

from exactmaxent.caching import cached_property
from exactmaxent.finite.modes import line_modes
from exactmaxent.finite.modes.ranking import ranked_families
from exactmaxent.finite.modes.ties import Edge, Layer, TieGraph, Types
from exactmaxent.finite.search.branching import ModeSearch
from exactmaxent.finite.search.dual_simplex import WORK
from exactmaxent.finite.search.loss_windows import Graph
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry.sets import Linear
from exactmaxent.limit.divergences.divergence import Divergence
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.numeric import real
from exactmaxent.numeric.precision import floor_mid, precision
from exactmaxent.numeric.real import ONE, ZERO, Number
from exactmaxent.problem.law import Counts, Multinomial

_SLOWDOWN = 10  # the estimated time of an enumeration, over that under a multinomial law


@dataclass(frozen=True)
class DivergenceWeights(Multinomial):
    """The weights exp Σ g_i(k_i) at one n, in the form of a law.

    They are irrational, so only their logarithms and `compare` may be used. The inherited `weight`,
    `gain` and totals remain those of the multinomial law. q is that of the `divergence`; the whole
    `weights` need only be close to it, and equal where it is.
    """

    n: int
    divergence: Divergence

    @property
    def generating_function(self) -> None:
        return None

    @cached_property
    def extra_bits(self) -> int:
        """The guard bits that resolve the second differences of g_i beside its greatest value.

        A divergence of order a has powers (p/q)^a, with p/q between 1/n and W.
        """
        order = max(self.divergence.parameters, default=ONE)
        cancelled = order.height_bits()  # the order may be very near 0 or 1
        return int((order + 1).ceil()) * (self.n * self.total).bit_length() + 2 * cancelled

    @cached_property
    def is_infinite_at_zero(self) -> bool:
        return not arb(self.divergence.term(arb(0), ONE)).is_finite()

    def log_factor(self, letter: int, k: int) -> arb:
        """g_i(k), for the letter i."""
        if not k and self.is_infinite_at_zero:
            # `selected` excludes this count, but the search needs a finite value that keeps g_i
            # concave. This is that of the parabola through the next three.
            a, b, c = (self.log_factor(letter, j) for j in (1, 2, 3))
            return 3 * (a - b) + c
        with precision(ctx.prec + self.extra_bits):
            term = arb(self.divergence.term(arb(k) / self.n, self.divergence.weights[letter]))
            return k * (1 + (arb(self.total) / self.n).log()) - self.n * term

    def log_gain(self, letter: int, k: int) -> arb:
        with precision(ctx.prec + self.extra_bits):
            return self.log_factor(letter, k) - self.log_factor(letter, k - 1)

    @cached_property
    def _slope_offset(self) -> arb:
        """About f' - `divergence.slope`, which is a constant, by a central difference at 1."""
        divergence, bits = self.divergence, 32 + self.extra_bits
        with precision(4 * bits):
            h = arb((1, -bits))
            rise = divergence.term(1 + h, ONE) - divergence.term(1 - h, ONE)
            return arb(rise / (2 * h) - divergence.slope(arb(1), ONE)).mid()

    def peak(self, letter: int, tilt: arb) -> int:
        """About the k <= n that maximises g_i(k) + tilt k, where f'(k/n, q_i) = c + tilt.

        The convex conjugate ψ inverts the derivative: k/n = q_i ψ'(slope + shift).
        """
        divergence, n = self.divergence, self.n
        with precision(ctx.prec + self.extra_bits):
            slope = tilt + 1 + (arb(self.total) / n).log() - self._slope_offset
            share = self.q[letter] * divergence.derivatives(slope + divergence.shift, arb)[0]
            return floor_mid(n * share + 0.5) if share < 1 else n

    def log_weight(self, counts: Sequence[int]) -> arb:
        return sum((self.log_factor(i, k) for i, k in enumerate(counts)), arb(0))

    def _exact(self, counts: Counts) -> Number:
        """D(k/n), exactly. Zero counts are skipped: f(0, q) is 0 wherever it is finite."""
        pairs = (
            (fmpq(k, self.n), q) for q, k in zip(self.divergence.weights, counts, strict=True) if k
        )
        return real.total(self.divergence.term(p, q) for p, q in pairs)

    def compare(self, first: Counts, second: Counts) -> int:
        """The sign of D(second/n) - D(first/n): by balls, or exactly if they overlap."""
        with precision(64 + 2 * self.n.bit_length()):
            gap = self._log_ratio(first, second)
        if gap > 0 or gap < 0:
            return 1 if gap > 0 else -1
        return real.sign(self._exact(second) - self._exact(first))


def least_divergence(working: WorkingSet, bits: int) -> arb | None:
    """Enclose the least I(k/n‖q) over the types k of a set, which must have one.

    It is c - max Σ g_i / n. None unless the set is a union of polytopes with rational slopes.
    """
    law, n = working.law, working.n
    if any(system.others for system in working.systems):
        return None
    objective = DivergenceWeights(law.weights, n, IDivergence(law.chances))
    searches = (ModeSearch(system, objective, working.budget, bits) for system in working.systems)
    values = [leaf.value for search in searches for leaf in search.leaves]
    with working.precision(bits):
        return 1 + (arb(law.total) / n).log() - reduce(arb.max, values) / n


def _paths(graph: Graph, working: WorkingSet) -> Iterator[TieGraph]:
    """For each path through a search's graph, the types that it stands for.

    A path fixes the total count of each group of interchangeable letters. By concavity the best
    types spread it as evenly as possible, so they are permutations of each other, and all tie.
    """
    pending: list[tuple[int, list[Layer]]] = [(0, [])]
    while pending:
        working.budget.check(WORK)
        node, layers = pending.pop()
        if len(layers) == len(graph):
            yield TieGraph([0] * working.region.size, 0, layers)
            continue
        (letters, size, _, _), edges, _ = graph[len(layers)]
        for total, head in edges[node]:
            quotient, remainder = divmod(total, size if letters else 1)
            edge = Edge(level=quotient, highs=remainder, target=0)
            pending.append((head, [*layers, Layer(letters, {0: [edge]})]))


def selected(working: WorkingSet, divergence: Divergence) -> Types | None:
    """Every type of least divergence; None if no type has a finite one."""
    objective = DivergenceWeights(working.law.weights, working.n, divergence)
    if objective.is_infinite_at_zero:
        positive = (Linear({i: ONE}, ">", ZERO) for i in working.letters)
        working = working.cut(*positive)
    if any(system.others for system in working.systems):  # not linear, so enumerate
        plan = line_modes.plan(replace(working, law=objective), top=1)
        cost = plan.cost._replace(seconds=_SLOWDOWN * plan.cost.seconds)
        working.budget.require(
            cost, f"The {divergence.name} selection at n = {working.n}", "use a smaller n"
        )
        return next(iter(plan.run()), None)
    found = [
        (piece, family)
        for piece, system in enumerate(working.systems)
        for leaf in ModeSearch(system, objective, working.budget, 64 + objective.extra_bits).leaves
        for family in _paths(leaf.graph, working)
    ]
    return next(iter(ranked_families(found, replace(working, law=objective), 1)), None)
