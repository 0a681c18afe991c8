"""The proof that approximate multipliers are close to the true ones.

Let G and J be the gradient and Hessian of Z at λ, let δ² = Gᵀ J⁻¹ G, and let R bound
(u_iᵀ J⁻¹ u_i)^(1/2) over the letters. If h has J-norm ρ, then |u_i·h| <= Rρ, so the Hessian
between λ and λ + h is at least exp(-Rρ) J, and h·∇Z(λ + h) >= ρ (exp(-Rρ) ρ - δ). For ρ = 2δ and
Rρ <= 1/2 that is positive, so the convex Z has its minimum within J-norm 2δ of λ.
"""

from collections.abc import Sequence
from typing import NamedTuple

from flint import arb, arb_mat

from exactmaxent.limit.dual import Family
from exactmaxent.numeric.precision import plus_minus


class Certified(NamedTuple):
    """Enclosures of the projection under equalities, its multipliers, and I(p‖q)."""

    p: list[arb]
    multipliers: list[arb]
    divergence: arb


def certify(family: Family, guess: Sequence[arb]) -> Certified | None:
    """Enclose the solution near exact multipliers, or return None if they are too rough."""
    weights = family.weights(guess)
    radii: list[arb] = []
    spread = arb(0)  # bounds the change in any exponent
    if guess:
        _, *rows = family.moments(weights).tolist()
        gradient = arb_mat([row[:1] for row in rows])
        inverse = arb_mat([row[1:] for row in rows]).inv(nonstop=True)
        squared = (gradient.transpose() * inverse * gradient)[0, 0]
        distance = 2 * squared.abs_upper().sqrt()
        radii = [distance * inverse[j, j].abs_upper().sqrt() for j in range(len(guess))]
        for radius, row in zip(radii, family.rows, strict=True):
            spread += radius * max(map(arb.abs_upper, row))
        if not spread < 0.5:
            return None
    mass = sum(weights, arb(0))
    factor = plus_minus(2 * spread).exp() / mass
    return Certified(
        list(map(factor.__mul__, weights)),
        [value + plus_minus(radius) for value, radius in zip(guess, radii, strict=True)],
        plus_minus(spread) - mass.log(),
    )
