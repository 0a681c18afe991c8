"""The vertices of a polytope, by cutting the simplex one row at a time, and a triangulation.

Faces are told apart by which constraints are tight, so only exact signs are compared.
"""

from collections.abc import Iterator
from itertools import product
from typing import TypeAlias

from flint import fmpq, fmpq_mat

from exactmaxent.budget import Budget
from exactmaxent.inference.posteriors.pieces import Polytope, Vector
from exactmaxent.numeric.real import ONE, ZERO

# Each vertex, with a bit for every letter and row that vanishes there.
Vertices: TypeAlias = dict[Vector, int]


def _cut(found: Vertices, row: Vector, bit: int, is_wall: bool, budget: Budget) -> Vertices:
    height = {v: sum((a * b for a, b in zip(row, v, strict=True) if b), ZERO) for v in found}
    above = [(v, h, found[v]) for v, h in height.items() if h > 0]
    below = [(v, h, found[v]) for v, h in height.items() if h < 0]
    kept = {v: found[v] | bit for v, h in height.items() if h == 0}
    for (v, up, first), (w, down, second) in product(above, below):
        budget.check("Finding the vertices")
        shared = first & second
        if sum(tight & shared == shared for tight in found.values()) == 2:  # they span an edge
            crossing = tuple((up * b - down * a) / (up - down) for a, b in zip(v, w, strict=True))
            kept[crossing] = shared | bit
    return kept | {v: tight for v, _, tight in above if is_wall}


def vertices(polytope: Polytope, budget: Budget) -> Vertices:
    size = len(polytope.letters)
    found = {
        tuple(ONE if i == j else ZERO for j in range(size)): (1 << size) - 1 - (1 << i)
        for i in range(size)
    }
    for j, row in enumerate((*polytope.plane, *polytope.walls)):
        found = _cut(found, row, 1 << (size + j), j >= len(polytope.plane), budget)
    return found


def facets(face: Vertices) -> list[Vertices]:
    """The largest proper faces."""
    bits = range(max(face.values()).bit_length())
    points = list(face.items())
    sides = {frozenset(k for k, (_, t) in enumerate(points) if t >> bit & 1) for bit in bits}
    proper = [side for side in sides if 0 < len(side) < len(points)]
    return [dict(points[k] for k in sorted(s)) for s in proper if not any(s < t for t in proper)]


def simplices(face: Vertices, dimension: int) -> Iterator[tuple[Vector, ...]]:
    """Join one vertex to a triangulation of each facet that lacks it."""
    if len(face) == dimension + 1:
        yield tuple(face)
        return
    apex = max(face, key=lambda v: face[v].bit_count())
    for facet in facets(face):
        if apex not in facet:
            yield from ((apex, *rest) for rest in simplices(facet, dimension - 1))


def determinant(polytope: Polytope, points: tuple[Vector, ...]) -> fmpq:
    """The signed volume that points of the plane span, under δ(plane·y) dy.

    The rows are in reduced echelon form, so that is Lebesgue measure off the pivots.
    """
    pivots = {next(i for i, a in enumerate(row) if a) for row in polytope.plane}
    return fmpq_mat([[a for i, a in enumerate(v) if i not in pivots] for v in points]).det()
