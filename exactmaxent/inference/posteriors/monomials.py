"""∫ Π y_i^a_i exp(-Σ y) dy over the cone on some distributions, for whole a, per unit of volume.

In the cone's coordinates λ each y_i is a linear form, and ∫ Π λ_j^k_j exp(-λ_j) dλ = Π k_j!.
Segments and triangles need only polynomials in one variable.
"""

from collections.abc import Sequence
from itertools import islice
from math import comb, lcm, log2, prod
from typing import Any

from flint import fmpq, fmpq_mat, fmpq_poly, fmpz, fmpz_mpoly_ctx, fmpz_poly

from exactmaxent.budget import Budget, Cost, magnitude, multiplication_seconds
from exactmaxent.inference.posteriors.pieces import Vector
from exactmaxent.inference.posteriors.residues import WORK, series
from exactmaxent.numeric.real import ONE


def factorial(k: int) -> fmpz:
    return fmpz.fac_ui(k)  # type: ignore[arg-type]


def _forms(points: Sequence[Vector]) -> list[tuple[list[fmpz], fmpz]]:
    """Each letter's values at the points, as integers with a denominator."""
    rows = (fmpq_mat([list(column)]).numer_denom() for column in zip(*points, strict=True))
    return [(top.entries(), bottom) for top, bottom in rows]


def _bits(points: Sequence[Vector], a: Sequence[int]) -> float:
    widths = (log2(int(sum(top) * bottom) + 1) for top, bottom in _forms(points))
    return sum(magnitude(k) * width for k, width in zip(a, widths, strict=True))


def _line_cost(points: Sequence[Vector], a: Sequence[int]) -> Cost:
    n = magnitude(sum(a)) + 1
    size = n * (_bits(points, a) + 2 * n)
    return Cost(1e-4 + len(a) * multiplication_seconds(size) / 3, size)


def _along(start: Vector, end: Vector, a: Sequence[int], factor: fmpq_poly) -> fmpq:
    """The mean of factor(t) Π p^a at p = start + t (end - start), for t in [0, 1]."""
    for first, last, k in zip(start, end, a, strict=True):
        if k:
            factor *= fmpq_poly([first, last - first]) ** k
    return factor.integral()(ONE)


def _expanded(points: Sequence[Vector], a: Sequence[int], budget: Budget) -> fmpq:
    ring = fmpz_mpoly_ctx.get(("t", len(points)))
    product, denominator = ring.constant(1), fmpz(1)
    # Sparse forms go first, which keeps the product short for longer.
    for (top, bottom), k in sorted(
        zip(_forms(points), a, strict=True), key=lambda f: sum(map(bool, f[0][0]))
    ):
        form = sum((c * t for c, t in zip(top, ring.gens(), strict=True)), ring.constant(0))
        denominator *= bottom**k
        for _ in range(k):
            budget.check(WORK)
            product *= form
    factorials = [factorial(k) for k in range(sum(a) + 1)]
    terms = (prod((factorials[k] for k in powers), start=c) for powers, c in product.terms())
    return fmpq(sum(terms, fmpz(0)), denominator)


def _fan(apex: Vector, start: Vector, end: Vector, a: Sequence[int], budget: Budget) -> fmpq:
    """At y = t apex + w, only the letters of the apex involve t: expand those, and integrate t."""
    moving = [i for i, value in enumerate(apex) if value and a[i]]
    ratios = [fmpq_poly([start[i], end[i] - start[i]]) / apex[i] for i in moving]
    degree, n = sum(a[i] for i in moving), sum(a)
    # A term of degree k in the ratios weighs (degree - k)! (n + 1 - degree + k)!, which is
    # (n + 1)! / C(n + 1, degree - k).
    binomials = [fmpz.bin_uiui(n + 1, degree - k) for k in range(degree + 1)]
    common = fmpz(lcm(*range(1, n + 3)))  # a multiple of each
    if len(moving) == 1:
        weights = [common // c * fmpz.bin_uiui(degree, k) for k, c in enumerate(binomials)]
        factor = fmpq_poly(weights)(ratios[0])
    else:
        scale = lcm(*(int(ratio.denom()) for ratio in ratios))
        pairs = [((-scale * r).numer(), -a[i]) for r, i in zip(ratios, moving, strict=True)]
        total: Any = fmpz_poly([])
        for term, c in zip(
            islice(series(pairs, fmpz_poly([1])), degree + 1), binomials, strict=True
        ):
            budget.check(WORK)
            total = total * scale + term * (common // c)
        factor = fmpq_poly(total) / fmpz(scale) ** degree
    rest = [0 if i in moving else k for i, k in enumerate(a)]
    height = prod((apex[i] ** a[i] for i in moving), start=ONE)
    return _along(start, end, rest, factor) * height * factorial(n + 1) / common


def cone_cost(points: Sequence[Vector], a: Sequence[int]) -> Cost:
    n, bits = magnitude(sum(a)) + 1, _bits(points, a)
    if len(points) == 1:
        bits += n * log2(n + 1)
        return Cost(30 * multiplication_seconds(bits), bits)
    if len(points) == 2:
        return _line_cost(points, a)
    if len(points) == 3:
        moving = [k for value, k in zip(points[0], a, strict=True) if value and k]
        degree = magnitude(sum(moving)) * (len(moving) > 1)
        each = multiplication_seconds(bits) / 3 + len(moving) * (1e-7 + bits * 3e-11)
        return Cost.of([_line_cost(points[1:], a), Cost(degree * degree * each / 5)])
    terms = magnitude(comb(sum(a) + len(points) - 1, len(points) - 1))
    return Cost(1e-4 + terms * (5e-6 + n * (2e-8 + bits * 5e-11)), terms * (300 + bits / 2))


def cone_integral(points: Sequence[Vector], a: Sequence[int], budget: Budget) -> fmpq:
    """A triangle is quickest when its first point has few letters."""
    if len(points) == 1:
        powers = (value**k for value, k in zip(points[0], a, strict=True))
        return prod(powers, start=fmpq(factorial(sum(a))))
    if len(points) == 2:
        return _along(points[0], points[1], a, fmpq_poly([1])) * factorial(sum(a) + 1)
    if len(points) == 3:
        return _fan(points[0], points[1], points[2], a, budget)
    return _expanded(points, a, budget)
