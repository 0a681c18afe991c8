"""One linear form S = Σ u_i Y_i of independent Y_i ~ Gamma(b_i), for whole b and distinct u.

E exp(sS) = Π (1 - u_i s)^-b_i has partial fractions c_ik (1 - u_i s)^-k, and each of those is the
transform of u_i Gamma(k). So P(S > 0) = Σ c_ik and the density at 0 is Σ c_i1 / u_i, over u_i > 0.
"""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from math import lcm
from typing import Any

from flint import fmpq, fmpz

from exactmaxent.budget import Budget, Cost, magnitude, multiplication_seconds
from exactmaxent.inference.posteriors.pieces import Vector, opposite
from exactmaxent.numeric.real import ONE, ZERO

WORK = "The posterior's integral"


def series(factors: Sequence[tuple[Any, int]], one: Any) -> Iterator[Any]:
    """The coefficients of Π (1 - r z)^-b over pairs (r, b), for r integers or their polynomials.

    By the logarithmic derivative, k f_k = Σ b g_k, where g_k = r (f_(k-1) + g_(k-1)).
    """
    term, tails = one, [0 * one] * len(factors)
    for k in count(1):
        yield term
        tails = [r * (term + tail) for (r, _), tail in zip(factors, tails, strict=True)]
        term = sum((b * tail for (_, b), tail in zip(factors, tails, strict=True)), 0 * one) // k


def _ratios(u: Vector, b: Sequence[int], i: int) -> tuple[int, list[tuple[fmpq, int]]]:
    """With z = 1 - u_i s, 1 - u_j s = (1 - r z)/(1 - r). Gives a denominator for all r too."""
    ratios = [
        (a / (a - u[i]), k) for j, (a, k) in enumerate(zip(u, b, strict=True)) if j != i and a
    ]
    return lcm(*(int(r.q) for r, _ in ratios)), ratios


def _residue(u: Vector, b: Sequence[int], i: int, density: bool, budget: Budget) -> fmpq:
    scale, ratios = _ratios(u, b, i)
    total = fmpz(0)
    for k, term in enumerate(
        islice(series([((r * scale).p, e) for r, e in ratios], fmpz(1)), b[i])
    ):
        if not k % 64:
            budget.check(WORK)
        total = term if density else total * scale + term
    value = fmpq(total, fmpz(scale) ** (b[i] - 1))
    for r, power in ratios:
        value *= (1 - r) ** power
    return value / u[i] if density else value


def _side_cost(u: Vector, b: Sequence[int]) -> Cost:
    stages, n = [], magnitude(sum(b))
    for i in (i for i, a in enumerate(u) if a > 0):
        scale, ratios = _ratios(u, b, i)
        width = max((r * scale).p.bit_length() for r, _ in ratios) + scale.bit_length() / 2
        bits = n + magnitude(b[i]) * width
        whole = bits + sum(magnitude(k) * (1 - r).height_bits() for r, k in ratios)
        steps = magnitude(b[i]) * (len(u) + 1) * (1e-6 + bits * 5e-11 * (1 + width / 128))
        stages.append(Cost(steps + 20 * len(u) * multiplication_seconds(whole), len(u) * whole))
    return Cost.of(stages)


def cost(u: Vector, b: Sequence[int]) -> Cost:
    return min(_side_cost(u, b), _side_cost(opposite(u), b))


def gamma_form(u: Vector, b: Sequence[int], density: bool, budget: Budget) -> fmpq:
    """P(S > 0), or the density of S at 0, from the cheaper side. u has both signs."""
    mirrored = _side_cost(opposite(u), b) < _side_cost(u, b)
    u = opposite(u) if mirrored else u
    value = sum((_residue(u, b, i, density, budget) for i, a in enumerate(u) if a > 0), ZERO)
    return ONE - value if mirrored and not density else value
