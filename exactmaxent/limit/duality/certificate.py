"""The proof that approximate multipliers are close to the true ones.

Let F be the dual function, θ an exact point, and K a closed convex set that holds θ, such as the
multipliers with the signs that inequalities allow. Let G be the gradient of F at θ. Take numbers
c_i >= 0 for which H = Σ c_i v_i v_iᵀ is invertible, and let δ² = Gᵀ H⁻¹ G.

The ellipsoid E of the θ + h with hᵀHh <= 4δ² lies in the box |h_j| <= 2δ (H⁻¹)_jj^(1/2). Suppose
that F is finite on that box, and that w_i ψ''(η_i) >= c_i/2 there for each letter. Then the Hessian
of F is at least H/2 on E, and at a point θ + h of the boundary of E,

    h·∇F(θ + h) >= h·G + hᵀHh/2 >= -2δ² + 2δ² = 0.

Being convex, F does not fall beyond E along any ray from θ. So F has a minimum on K within E.
Ball arithmetic checks the supposition on the whole box, and encloses p on it.

K plays no part in the computation. That is why one box serves whether or not an inequality whose
multiplier is near 0 really binds.
"""

from collections.abc import Iterator, Sequence
from operator import add, ge
from typing import NamedTuple

from flint import arb, arb_mat

from exactmaxent.limit.duality.dual_function import DualFunction
from exactmaxent.numeric.precision import plus_minus


class Certified(NamedTuple):
    """Enclosures of a minimum of the dual function, and of its p."""

    multipliers: list[arb]
    p: list[arb]


def certify(function: DualFunction, centre: Sequence[arb]) -> Certified | None:
    """Enclose a minimum near the exact multipliers `centre`. None if they are too rough.

    Any c_i will do, so the cheapest are tried first: for rows of indicators, those that give bounds
    with no inverse; on many letters, the curvatures at a few of them; and those of Newton's last
    step, whose H is at hand. Then come the curvatures at the centre. Where one of those is not
    shown to stay above its half, as at the kink of ψ' where p reaches 0, the last try has c_i = 0.
    """
    at = function.at(centre)
    if not centre:
        return Certified([], at.p) if all(map(arb.is_finite, at.p)) else None
    descent, telling = function.descent(at.p), list[arb]()

    def within(floors: list[arb], square: arb, diagonal: list[arb]) -> tuple[Certified, list[bool]]:
        """The box for bounds on δ² and the diagonal of H⁻¹, and where the supposition holds."""
        reach = 2 * square.abs_upper().sqrt()
        radii = (plus_minus(reach * entry.abs_upper().sqrt()) for entry in diagonal)
        box = list(map(add, centre, radii))
        p, curvatures = function.around(at, box)
        if at.is_exponential and floors is telling:  # ψ'' > 0, so a floor of 0 needs no test
            return Certified(box, p), [2 * curvatures[i] >= floors[i] for i in function.telling]
        return Certified(box, p), list(map(ge, map(add, curvatures, curvatures), floors))

    def by_inverse(floors: list[arb], hessian: arb_mat) -> tuple[Certified, list[bool]]:
        inverse = hessian.inv(nonstop=True)
        square = (descent.transpose() * inverse * descent)[0, 0]
        return within(floors, square, [inverse[j, j] for j in range(len(centre))])

    def tries(floors: list[arb]) -> Iterator[tuple[Certified, list[bool]]]:
        sparse = function.sparse
        if sparse and (bounds := sparse.inverse_bounds(at.curvatures, descent.entries())):
            yield within(*bounds)
        if function.telling and not function.last_curvatures:
            telling[:], hessian = function.partial_hessian(at.curvatures)
            yield by_inverse(telling, hessian)
        for _ in range(3):
            found, kept = by_inverse(floors, function.hessian(floors))
            yield found, kept
            if floors is not at.curvatures:
                floors = at.curvatures
            else:
                floors = [c if is_kept else arb(0) for c, is_kept in zip(floors, kept, strict=True)]

    for found, kept in tries(function.last_curvatures or at.curvatures):
        if all(kept) and all(map(arb.is_finite, found.multipliers)):
            return found
    return None
