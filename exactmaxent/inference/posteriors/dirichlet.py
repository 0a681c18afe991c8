"""The posterior under a Dirichlet prior restricted to polytopes of dimension d.

Let Z(b) be the sum of the masses of `integral.py`, each scaled to Hausdorff measure. Then
∫ Π p^(b - 1) = Z(b) Π Γ(b_i) / Γ(s), with s = Σ (b_i - 1) + d + 1, and every answer is a ratio of
two such integrals. Where s <= 0, both Z and this formula have 1 in place of Γ(s).
"""

from collections.abc import Callable, Sequence
from itertools import combinations
from math import log2, prod
from typing import Any

from flint import arb, fmpq, fmpq_mat

from exactmaxent import costs
from exactmaxent.budget import Cost, current, magnitude
from exactmaxent.errors import EmptySetError, TooExpensiveError
from exactmaxent.geometry.polytope import Polytope, Vector
from exactmaxent.geometry.sets import All, Linear, Region
from exactmaxent.inference.posteriors.answers import Answer, Value, answers
from exactmaxent.inference.posteriors.discrete import Discrete
from exactmaxent.inference.posteriors.integral import REMEDY, WORK
from exactmaxent.inference.posteriors.integrator import METHOD, Integrator
from exactmaxent.inference.posteriors.map_points import MapPoints, on_polytopes
from exactmaxent.inference.posteriors.pieces import closure, disjoint, key, meet, top_part
from exactmaxent.inference.posteriors.quadrature import log_radial, not_normalisable
from exactmaxent.inference.posteriors.ratio_events import ratio_event
from exactmaxent.inference.posteriors.triangulation import factorial
from exactmaxent.numeric.arithmetic import whole_multiple
from exactmaxent.numeric.real import ONE, ZERO
from exactmaxent.problem.law import Counts, Multinomial
from exactmaxent.problem.model import Model

_MAX_BALL_LETTERS = 7  # a ball of total variation has 2^m - 2 facets


def _carries(piece: Polytope, b: Vector) -> bool:
    """Whether the density is positive on it: a letter that vanishes there must have b = 1."""
    present = set(piece.face.letters)
    return all(k <= 1 or i in present for i, k in enumerate(b))


def _gram(piece: Polytope) -> fmpq:
    """The square of the ratio of Hausdorff measure to δ(Σp - 1) δ(plane·p) dp."""
    rows = fmpq_mat([[ONE] * len(piece.face.letters), *map(list, piece.plane)])
    return (rows * rows.transpose()).det()


def _root(square: fmpq) -> fmpq | None:
    """The square root, if it is rational."""
    root = fmpq(square.p.isqrt(), square.q.isqrt())
    return root if root * root == square else None


class Restricted:
    """The posterior on pieces of a region that have a positive dimension.

    `alpha` is 1 on the letters that are dropped, and the prior is positive on each piece.
    """

    method = METHOD

    def __init__(
        self,
        region: Region,
        pieces: list[Polytope],
        alpha: Vector,
        counts: Counts,
        digits: int | None,
    ) -> None:
        self._region, self._alpha, self._counts, self._digits = region, alpha, counts, digits
        self._b = tuple(a + k for a, k in zip(alpha, counts, strict=True))
        self._pieces = [piece for piece in pieces if _carries(piece, self._b)]
        self._prior = [Integrator(piece) for piece in disjoint(pieces)]
        self._parts = [part for part in self._prior if _carries(part.piece, self._b)]
        self._order = sum(self._b, ZERO) - len(alpha) + pieces[0].dimension + 1
        self._is_whole = all(a.q == 1 for a in alpha)
        for part in self._prior:
            if part.piece.plane and min(alpha) < 1:  # otherwise the prior is surely proper
                part.plan(alpha)  # refuses one that may have no integral

    def _ask(
        self,
        sums: Sequence[tuple[Sequence[Integrator], Vector]],
        compute: Callable[[list[Any]], Sequence[Value]],
        raised: bool = False,
    ) -> tuple[Answer, ...]:
        """The numbers that `compute` makes of Z(b) over the parts, for each (parts, b).

        Z lacks a factor that all share. With `raised`, it gets Z(b + e_i) for each letter i
        in place of Z(b).
        """
        plans = [{part: part.plan(b, raised, self._digits) for part in parts} for parts, b in sums]
        remedies = [REMEDY]
        if self._digits is None and self._pieces[0].dimension == 1:
            remedies.insert(0, "ask for digits")
        current().require(Cost.of([x.cost for row in plans for x in row.values()]), WORK, *remedies)
        unit = _gram(self._pieces[0])
        squares = {part: _gram(part.piece) / unit for row in plans for part in row}
        roots = {part: _root(square) for part, square in squares.items()}

        def run() -> Sequence[Value]:
            found: list[Any] = []
            for row in plans:
                totals: list[Any] = [ZERO] * (len(self._b) if raised else 1)
                for part, plan in row.items():
                    masses, scale = plan.run(), roots[part] or arb(squares[part]).sqrt()
                    for i, place in part.places.items() if raised else [(0, 0)]:
                        totals[i] += masses[place] * scale
                found += totals
            return compute(found)

        exact = self._digits is None and self._is_whole and all(roots.values())
        return answers(run, self._digits, exact, int(abs(self._order).ceil()), self.method)

    def mean(self) -> tuple[Answer, ...]:
        def compute(z: list[Any]) -> list[Value]:
            moments = [k * mass for k, mass in zip(self._b, z, strict=True)]
            total = sum(moments)  # s Z(b), since the probabilities sum to 1
            return [moment / total for moment in moments]

        return self._ask([(self._parts, self._b)], compute, raised=True)

    def evidence(self) -> Answer:
        n, pairs = sum(self._counts), list(zip(self._alpha, self._counts, strict=True))
        start, rational = self._order - n, self._digits is None and self._is_whole
        if rational:
            bits = magnitude(n) * log2(int(self._order) + 1)
            cost = Cost(15 * costs.multiplication(bits), 2 * bits)
            current().require(cost, "The exact evidence", "ask for digits")

        def compute(z: list[Any]) -> list[Value]:
            if rational:
                ways = prod((fmpq(a.p.rising(k), factorial(k)) for a, k in pairs), start=ONE)
                return [z[0] / z[1] * ways * fmpq(factorial(n), start.p.rising(n))]

            def log_ways(a: fmpq, k: int) -> arb:
                return arb(a + k).lgamma() - arb(a).lgamma() - arb(k + 1).lgamma()

            shared = arb(n + 1).lgamma() + log_radial(start) - log_radial(self._order)
            return [z[0] / z[1] * sum((log_ways(*p) for p in pairs), shared).exp()]

        return self._ask([(self._parts, self._b), (self._prior, self._alpha)], compute)[0]

    def probability(self, event: Region) -> Answer:
        whole = {key(part.piece): part for part in self._parts}
        cells = [meet(part.piece, event) for part in self._parts]
        if len(cells) == 1 and any(cell.curved for cell in cells[0]):
            simplex = self._parts[0].piece
            if not simplex.plane and (ratio := ratio_event(cells[0], simplex.face.letters)):
                n = int(abs(self._order).ceil())
                return answers(
                    lambda: [ratio.probability(self._b)], self._digits, False, n, "Mellin inversion"
                )[0]
        found = (piece for own in cells for piece in disjoint(list(map(closure, own))))
        inside = [whole.get(key(piece)) or Integrator(piece) for piece in found]
        if not inside or inside == self._parts:
            return self._ask([], lambda _: [ONE if inside else ZERO])[0]
        sums = [(inside, self._b), (self._parts, self._b)]
        return self._ask(sums, lambda z: [z[0] / z[1]])[0]

    def within(self, centre: Vector, radius: fmpq) -> Answer:
        """Total variation is the largest excess of p over the centre on a set of letters."""
        letters = sorted({i for piece in self._pieces for i in piece.face.letters})
        if len(letters) > _MAX_BALL_LETTERS:
            raise TooExpensiveError(
                f"On {len(letters)} letters a ball of total variation has too many facets; the "
                f"limit is {_MAX_BALL_LETTERS} letters. Ask for the probability of a simpler event."
            )
        subsets = (s for k in range(1, len(letters) + 1) for s in combinations(letters, k))
        walls = (
            Linear(dict.fromkeys(s, ONE), "<=", sum((centre[i] for i in s), radius))
            for s in subsets
        )
        return self.probability(Region(len(centre), All(tuple(walls))))

    def modes(self) -> MapPoints:
        powers = tuple(k - 1 for k in self._b)
        return on_polytopes(self._pieces, self._region, powers, self._digits)


def on_set(model: Model, counts: Counts, digits: int | None) -> Restricted | Discrete:
    """The posterior on a model that is a set. Isolated points are weighed as candidates are."""
    region = model.region()
    pieces = top_part(region)
    letters = {i for piece in pieces for i in piece.face.letters}
    alpha = tuple(a if i in letters else ONE for i, a in enumerate(model.dirichlet))
    pieces = [piece for piece in pieces if _carries(piece, alpha)]
    poles = {i for i, a in enumerate(alpha) if a < 1}
    if not pieces or any(poles - set(piece.face.letters) for piece in pieces):
        raise not_normalisable()
    seen = {i for i, k in enumerate(counts) if k}
    if not any(seen.issubset(piece.face.letters) for piece in pieces):
        raise EmptySetError(
            "The prior gives these data the probability 0: each piece of the model that has prior "
            "mass rules out a letter that was seen, and only pieces of the greatest dimension have "
            "any. Check the counts, or widen the model."
        )
    if pieces[0].dimension > 0:
        return Restricted(region, pieces, alpha, counts, digits)
    points: Any = dict.fromkeys(tuple(piece.interior) for piece in pieces)
    laws = [Multinomial(tuple(whole_multiple(point))) for point in points]
    return Discrete(laws, [ONE] * len(laws), tuple(a - 1 for a in alpha), counts, digits)
