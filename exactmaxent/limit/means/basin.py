"""A box of means in which a solution s of the Lagrange conditions is the only minimum.

Let δ = p - s, h = U δ, and let G_j be the gradient at s of the active constraint g_j. Then
I(p‖q) - I(s‖q) = I(p‖s) + Σ λ_j G_j·δ, and G_j·δ = g_j(p) - ½ hᵀ H_j h - b_j, with H_j among the
Hessians of F_j on the box and b_j the remainder of the separable part after its tangent. If
1 - Σ λ_j p φ''_ji(p) >= κ > 0 for all letters and 0 < p <= 1, then I(p‖s) - Σ λ_j b_j >= κ I(p‖s).

For any vector t, Gibbs' inequality gives I(p‖s) >= t·δ - Σ s_i (exp t_i - 1 - t_i). Take
t = Uᵀ M h + Gᵀ N h less its mean, with N_j = 0 where g_j has a separable part. Write t_i = T_i·h,
let R_i bound it on the box, and let w(R) = 2 (exp R - 1 - R) / R², which increases. With
μ = λ + κ N h,

    I(p‖q) - I(s‖q) >= Σ μ_j g_j(p) + ½ hᵀ (κ (M + Mᵀ - Σ s_i w(R_i) T_i T_iᵀ) - Σ μ_j H_j) h.

If each inequality has μ_j >= 0 and that matrix is positive definite, a feasible p with h ≠ 0 is
higher than s. One with h = 0 is higher by at least κ I(p‖s). M and N are only guessed: they come
from the inverse covariance of U and G under s, damped in G. On a convex set the box is usually
everything.

For the L-divergence, let c_i = q_i/s_i. Its remainder after the tangent at s takes the place of
I(p‖s), and is at least t·δ - Σ q_i ρ(t_i/c_i), for ρ(R) = -log(1 - R) - R. So s_i w(R_i) becomes
(s_i/c_i) w(R_i/c_i), with w(R) = 2 ρ(R)/R². A letter with q_i = 0 has no such term. If s_i = 0, it
adds -Σ λ_j G_ji p_i, which must exceed κ t_i p_i. If s_i > 0, M and N are solved for so that t_i is
exactly 0. That needs independent columns of 1, U and G at those letters, which also fixes their p.
"""

from collections.abc import Iterator
from operator import mul, truediv
from typing import NamedTuple

from flint import arb, arb_mat

from exactmaxent.limit.curved.stationary import diagonaliser
from exactmaxent.limit.means.newton import Point
from exactmaxent.limit.means.powers import least
from exactmaxent.limit.means.split import Split, Vector, combined
from exactmaxent.numeric.linear import ball_dot
from exactmaxent.numeric.precision import plus_minus

_DAMPINGS = (1, 2**-5, 2**-12)
_HALVINGS = 40
_ABSENT = arb((1, -7))  # the weight of an absent letter in the guess at M and N


class _Tilt:
    """One choice of M and N, as `inverse`, and the T that it gives. `used` has the j with N_j.

    T vanishes at the `pinned` letters.
    """

    def __init__(
        self,
        shares: Vector,
        centred: list[Vector],
        pinned: list[int],
        used: list[int],
        damping: float,
    ) -> None:
        self.used, size = used, len(centred) - len(used)
        rows = arb_mat(centred)
        covariance = arb_mat([list(map(mul, row, shares)) for row in centred]) * rows.transpose()
        for j in range(size, len(centred)):
            covariance[j, j] *= 1 + damping
        system = [
            [*a, *(b[i] for i in pinned)]
            for a, b in zip(covariance.mid().tolist(), centred, strict=True)
        ]
        system += [[*(row[i] for row in centred), *[arb(0)] * len(pinned)] for i in pinned]
        units = arb_mat([[int(a == b) for b in range(size)] for a in range(len(system))])
        solved = arb_mat(arb_mat(system).solve(units, nonstop=True).tolist()[: len(centred)])
        self.inverse = solved if pinned else solved.mid()
        self.t = self.inverse.transpose() * rows
        self.sizes = arb_mat([list(map(abs, row)) for row in self.t.tolist()])


class _Centre(NamedTuple):
    """What the test needs of s: κ, each c_i, each s_i/c_i, and the slopes at the absent letters.

    An unobserved letter has c_i = ∞ here, so that it drops out of the sums.
    """

    split: Split
    s: Point
    kappa: arb
    stiffness: Vector
    shares: Vector
    slacks: dict[int, arb]


def _is_only_minimum(centre: _Centre, tilt: _Tilt, box: Vector) -> bool:
    split, s, kappa, stiffness, shares, slacks = centre
    size, inverse = len(box), tilt.inverse.tolist()
    h = [x - z for x, z in zip(box, s.z, strict=True)]
    bounds = (arb_mat([list(map(arb.abs_upper, h))]) * tilt.sizes).entries()
    if not all(map(arb.is_finite, bounds)):
        return False
    reach = list(map(truediv, bounds, stiffness))
    m = arb_mat(inverse[:size])
    scales = [arb(1)] if tilt.used else [arb(1), (1 / (1 + max(map(arb.upper, reach)))).mid()]
    for scale in scales:
        multipliers = list(s.multipliers)
        for j, row in zip(tilt.used, inverse[size:], strict=True):
            multipliers[j] += kappa * scale * ball_dot(row, h)
        if any(c.signed and not a >= 0 for c, a in zip(s.active, multipliers, strict=True)):
            continue
        if not all(slack > kappa * scale * bounds[i] for i, slack in slacks.items()):
            continue
        ends = (max((r * scale).upper(), arb((1, -20))) for r in reach)
        weights = [x * 2 * split.remainder(r) / (r * r) for x, r in zip(shares, ends, strict=True)]
        loss = arb_mat([list(map(mul, row, weights)) for row in tilt.t.tolist()])
        gain = (m + m.transpose() - loss * tilt.t.transpose() * scale) * (kappa * scale)
        if diagonaliser(gain - s.outer_hessian(box, multipliers)) is not None:
            return True
    return False


def _boxes(split: Split, s: Point, deviations: Vector) -> Iterator[Vector]:
    ranges = split.ranges()
    yield [low.union(high) for low, high in ranges]
    for k in range(-1, _HALVINGS):
        near = (z + plus_minus(d / arb(2) ** k) for z, d in zip(s.z, deviations, strict=True))
        yield [
            x.intersection(a.union(b)).union(z)
            for x, (a, b), z in zip(near, ranges, s.z, strict=True)
        ]


def basin(split: Split, s: Point) -> Vector | None:
    """A box of means in which s is the only minimum, or None if none is found.

    s must be a proved solution whose inequalities have positive multipliers. Its log p is -∞
    at a letter that is absent.
    """
    p, pairs = s.p, list(zip(s.active, s.multipliers, strict=True))
    bend = least(((-a, c.bend) for c, a in pairs), len(p))
    kappa = (1 + split.share_of_stiffness(bend)).lower()
    if not kappa > 0:
        return None
    if not s.z:
        return []
    used = [j for j, c in enumerate(s.active) if j and not c.separable.columns]
    gradients = s.gradients(split, p)
    rows = [*split.means, *(gradients[j] for j in used)]
    stiffness = [arb.pos_inf() if c.is_zero() else c for c in split.stiffness(p)]
    shares, pulls = list(map(truediv, p, stiffness)), combined(s.multipliers, gradients)
    slacks = {i: -pulls[i] for i in split.unobserved if p[i].is_zero()}
    centre = _Centre(split, s, kappa, stiffness, shares, slacks)
    free = [i for i in split.unobserved if i not in slacks]
    weights = [_ABSENT if i in slacks else x for i, x in enumerate(shares)]
    mass = sum(weights, arb(0))
    origins = (row[free[0]] if free else (ball_dot(row, weights) / mass).mid() for row in rows)
    centred = [[u - origin for u in row] for row, origin in zip(rows, origins, strict=True)]
    means = centred[: len(s.z)]
    tilts = [_Tilt(weights, means, free[1:], [], 0)]
    tilts += [_Tilt(weights, centred, free[1:], used, damping) for damping in _DAMPINGS if used]
    deviations = [ball_dot(list(map(mul, row, row)), weights).abs_upper().sqrt() for row in means]
    if not any(_is_only_minimum(centre, tilt, s.z) for tilt in tilts):
        return None
    for box in _boxes(split, s, deviations):
        if all(c.outer.ball_at(box).is_finite() for c in s.active) and any(
            _is_only_minimum(centre, tilt, box) for tilt in tilts
        ):
            return box
    return None
