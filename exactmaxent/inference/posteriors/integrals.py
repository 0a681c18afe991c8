"""The mass of a polytope: E δ(plane·Y) 1(walls·Y >= 0), for independent Y_i ~ Gamma(b_i).

Y / ΣY is Dirichlet, so this is the integral of Π p^(b - 1) up to gamma functions. Sums of gamma
variables are gamma, so letters that no constraint tells apart are merged first. Those that no
constraint involves are dropped.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations, compress
from math import prod
from typing import NamedTuple

from flint import arb, fmpq, fmpz

from exactmaxent.budget import Budget, Cost
from exactmaxent.errors import InputError, TooExpensiveError
from exactmaxent.inference.posteriors import quadrature, residues
from exactmaxent.inference.posteriors.monomials import cone_cost, cone_integral, factorial
from exactmaxent.inference.posteriors.pieces import Polytope, Vector, opposite
from exactmaxent.inference.posteriors.vertices import (
    Vertices,
    determinant,
    facets,
    simplices,
    vertices,
)
from exactmaxent.numeric.real import ONE, ZERO

_QUICK = 0.05  # seconds; no other route is planned when residues take less
_QUADRATURE_PAYS = 0.5
_MAX_SIMPLICES = 10**5

Cone = tuple[fmpq, tuple[Vector, ...]]  # a signed volume, and the points that span it


class Integral(NamedTuple):
    """`run` gives a rational, or a ball at the current precision."""

    cost: Cost
    run: Callable[[Budget], fmpq | arb]


class Integrator:
    """The masses of one polytope. Geometry and exact values are kept for the next question."""

    def __init__(self, piece: Polytope) -> None:
        rows = (*piece.plane, *piece.walls)
        groups: dict[Vector, list[int]] = {}
        for j, letter in enumerate(piece.letters):
            groups.setdefault(tuple(row[j] for row in rows), []).append(letter)
        self._has_free = len(groups) > 1 and bool(groups.pop((ZERO,) * len(rows), None))
        merged, height = tuple(zip(*groups, strict=True)), len(piece.plane)
        self.piece, self._groups = piece, list(groups.values())
        self._shape = Polytope(tuple(range(len(groups))), merged[:height], merged[height:])
        self._corners: dict[Polytope, Vertices] = {}
        self._triangulation: list[Cone] = []
        self._known: dict[tuple[int, ...], fmpq | arb] = {}

    def merged(self, b: Sequence[fmpq]) -> Vector:
        """The mass depends on b only through this."""
        return tuple(sum((b[i] for i in group), ZERO) for group in self._groups)

    def plan(self, b: Vector, budget: Budget, ball_will_do: bool = False) -> Integral:
        """For parameters that are merged."""
        budget.check(residues.WORK)
        if self._has_free and sum(b, ZERO) <= len(self._shape.plane):
            raise quadrature.not_normalisable()  # it diverges where only the free letters remain
        if len(b) == 1:
            return Integral(Cost(0), lambda _: ONE)
        if any(k.q != 1 for k in b):
            return self._by_quadrature(b, budget)
        whole = tuple(int(k) for k in b)
        if whole in self._known:
            return Integral(Cost(0), lambda _: self._known[whole])
        best = self._by_residues(whole)
        if best is None:
            best = self._by_cones(whole, budget)
        if best.cost.seconds > _QUICK and self._shape.dimension <= 1:
            best = min(best, self._by_cones(whole, budget), key=lambda route: route.cost)
            if ball_will_do and best.cost.seconds > _QUADRATURE_PAYS:
                return self._by_quadrature(b, budget)

        def run(clock: Budget) -> fmpq | arb:
            if whole not in self._known:
                self._known[whole] = best.run(clock)
            return self._known[whole]

        return Integral(best.cost, run)

    @cached_property
    def _has_separate_cuts(self) -> bool:
        """Whether the half-spaces that the walls cut off the simplex do not overlap."""
        shape = self._shape
        pairs = combinations(map(opposite, shape.walls), 2)
        return not shape.plane and not any(shape.with_walls(pair).is_solid() for pair in pairs)

    def _by_residues(self, b: tuple[int, ...]) -> Integral | None:
        shape = self._shape
        if len(shape.plane) == 1 and not shape.walls:
            u = shape.plane[0]
            return Integral(
                residues.cost(u, b), lambda clock: residues.gamma_form(u, b, True, clock)
            )
        if not self._has_separate_cuts:
            return None
        forms: list[tuple[Vector, tuple[int, ...]]] = []
        for wall in shape.walls:
            totals = dict.fromkeys(wall, 0)
            for value, k in zip(wall, b, strict=True):
                totals[value] += k
            forms.append((tuple(totals), tuple(totals.values())))
        return Integral(
            Cost.of([residues.cost(u, k) for u, k in forms]),
            lambda clock: sum((residues.gamma_form(*f, False, clock) - 1 for f in forms), ONE),
        )

    def _vertices(self, shape: Polytope, budget: Budget) -> Vertices:
        if shape not in self._corners:
            self._corners[shape] = vertices(shape, budget)
        return self._corners[shape]

    def _fan(self, a: Sequence[int], budget: Budget) -> list[Cone]:
        """A polygon as signed triangles, from a point where the largest powers vanish."""
        shape, corners = self._shape, self._vertices(self._shape, budget)
        apex = min(
            self._vertices(shape.with_walls(()), budget),
            key=lambda v: sum(compress(a, v)),
        )
        cones = []
        for edge in facets(corners):
            inner = next(v for v in corners if v not in edge)
            side = 1 if determinant(shape, (inner, *edge)) > 0 else -1
            if volume := side * determinant(shape, (apex, *edge)):
                cones.append((volume, (apex, *edge)))
        return cones

    def _simplices(self, budget: Budget) -> list[Cone]:
        if not self._triangulation:
            shape, cones = self._shape, []
            for points in simplices(self._vertices(shape, budget), shape.dimension):
                budget.check("Triangulating the set")
                cones.append((abs(determinant(shape, points)), points))
                if len(cones) > _MAX_SIMPLICES:
                    raise TooExpensiveError(
                        f"The set splits into over {_MAX_SIMPLICES} simplices. "
                        "Use fewer letters or constraints."
                    )
            self._triangulation = cones
        return self._triangulation

    def _by_cones(self, b: tuple[int, ...], budget: Budget) -> Integral:
        a = [k - 1 for k in b]
        cones = self._fan(a, budget) if self._shape.dimension == 2 else self._simplices(budget)

        def run(clock: Budget) -> fmpq:
            total = ZERO
            for volume, points in cones:
                clock.check(residues.WORK)
                total += volume * cone_integral(points, a, clock)
            return total / prod(map(factorial, a), start=fmpz(1))

        return Integral(Cost.of([cone_cost(points, a) for _, points in cones]), run)

    def _by_quadrature(self, b: Vector, budget: Budget) -> Integral:
        if self._shape.dimension > 1:
            raise InputError(
                "With an alpha that is not whole, only the whole simplex, a segment or bounds on "
                "one sum of probabilities, or on the ratio of two, can be integrated. "
                "Use whole numbers for alpha."
            )
        ((volume, points),) = self._simplices(budget)
        for end in points:
            quadrature.order(end, b)
        return Integral(Cost(0.01), lambda clock: volume * quadrature.cone_ball(points, b, clock))
