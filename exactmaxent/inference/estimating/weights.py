"""Independent combinations of the equations' values, and the weights that give them mean zero.

The weights nearest to the empirical ones e are a projection of e:

    el     w = e/(1 - λ·u)     empirical likelihood (Owen, 1988)
    emme   w ∝ e exp(λ·u)      exponential tilting (Kitamura and Stutzer, 1997)
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from exactmaxent.numeric.conjugates import EXPONENTIAL, LOGARITHMIC, Conjugate
from exactmaxent.numeric.float_newton import CHUNK, FloatNewton, Iterate, distribution, gram

CRITERIA: dict[str, Conjugate] = {"el": LOGARITHMIC, "emme": EXPONENTIAL}


class Basis(NamedTuple):
    """`rows` = `matrix` @ u are independent and span u. `reach` has their largest sizes."""

    rows: Any
    matrix: Any
    reach: Any
    values: Any  # u itself, with rounding noise at its extremes set to 0
    one_sided: Any  # the rows of u that have one sign, besides zeros
    noise: Any = None  # bounds on the rounding of u, if its rows are nearly dependent
    products: Any = None  # the Gram matrix of `rows`, if it was computed

    def start(self, multipliers: Any) -> Any:
        """Multipliers of u as a start, if the rows are those of u."""
        return multipliers if self.rows is self.values else None

    def is_met(self, w: Any) -> bool:
        """Whether weights that give `rows` mean zero do so for every row of u.

        One huge observation can make equations look dependent that are not so on the others.
        """
        if self.noise is None or len(self.rows) == len(self.values):
            return True
        allowed = mean(1e-8 * abs(self.values) + 8 * self.noise, w)
        return bool((abs(mean(self.values, w)) <= allowed).all())


def mean(u: Any, w: Any) -> Any:
    """Σ w u over the observations. Long sums avoid BLAS, whose threads stall if busy."""
    return u @ w if len(w) <= CHUNK else np.einsum("...i,i->...", u, w)


def whitened(rows: Any, w: Any) -> Any:
    """Combinations of independent rows whose second moments under w are the identity."""
    return np.linalg.inv(np.linalg.cholesky(gram(rows, w))) @ rows


def is_flat(hessian: Any, tolerance: float = 1e-13) -> bool:
    """Whether a semidefinite matrix is singular up to a tolerance, whatever its rows' units."""
    diagonal = hessian.diagonal().tolist()
    if not all(1e-300 < entry < math.inf for entry in diagonal):
        return True
    if len(diagonal) == 1:
        return False
    try:
        pivots = np.linalg.cholesky(hessian).diagonal().tolist()
    except np.linalg.LinAlgError:
        return True
    # Scaled to a unit diagonal, it has this determinant. Its eigenvalues then average 1, so the
    # product of all but the least is under e.
    if math.prod(p * p / d for p, d in zip(pivots, diagonal, strict=True)) > math.e * tolerance:
        return False
    sizes = np.sqrt(diagonal)
    return not np.linalg.eigvalsh(hessian / sizes / sizes[:, None])[0] >= tolerance


def independent(
    u: Any, noise: Callable[[Any], Any], hull: bool = True, usual: Any = None
) -> Basis | None:
    """A basis of the rows of u, or None if a value or its rounding error is not finite.

    `noise` bounds the rounding errors at some observations. Without `hull`, it is not asked whether
    rounding has moved the boundary of the values' convex hull. Nor is it if both ends of each row
    are on the scale of `usual`, the reach of a basis at a point nearby.
    """
    ends, each = np.array([u.argmin(axis=1), u.argmax(axis=1)]), np.arange(len(u))
    low, high = extremes = u[each, ends]
    values, reach, bounds = u, np.maximum(high, -low), None
    if not all(map(math.isfinite, sizes := reach.tolist())):
        return None
    if hull and (usual is None or not (np.minimum(high, -low) > 1e-3 * usual).all()):
        errors = noise(ends.ravel()).reshape(len(u), 2, len(u)).diagonal(0, 0, 2)
        if np.count_nonzero(extremes[abs(extremes) <= errors]):
            if not np.isfinite(errors := noise(slice(None))).all():
                return None
            return independent(np.where(abs(u) <= errors, 0.0, u), noise)
    matrix = np.eye(len(u))
    if not 1e-100 < min(sizes) <= max(sizes) < 1e100:
        if not np.isfinite(matrix := matrix[reach > 0] / reach[reach > 0, None]).all():
            return None
        u, reach = matrix @ u, np.ones(len(matrix))
    products = gram(u) if len(u) > 1 else None
    # Squares lose half the digits, so rows that are nearly dependent are combined themselves.
    if products is not None and is_flat(products, 1e-6):
        sizes = np.sqrt(products.diagonal())
        triangle = np.linalg.qr((u / sizes[:, None]).T, mode="r")
        _, levels, vectors = np.linalg.svd(triangle, full_matrices=False)
        if not np.isfinite(bounds := noise(slice(None))).all():
            return None
        floor = abs(vectors / sizes) @ np.linalg.norm(abs(matrix) @ bounds, axis=1)
        mixing = vectors[levels > floor + 1e-13 * len(u)] / sizes
        u, matrix = mixing @ u, mixing @ matrix
        reach, products = abs(u).max(axis=1), None
    return Basis(u, matrix, reach, values, (low >= 0) != (high <= 0), bounds, products)


def solve_dual(
    conjugate: Conjugate, basis: Basis, e: Any, start: Any = None, limit: float = math.inf
) -> Iterate | None:
    """The minimum of the dual on the basis. None for no convergence, or a divergence over `limit`.

    `e` is None for equal weights. Raises Infeasible if 0 is seen to lie outside the rows' hull.
    """
    if e is None and start is None and basis.products is not None:
        size = basis.rows.shape[1]
        means, squares = basis.rows.sum(axis=1) / size, basis.products / size
        if (means * means < 1e-26 * squares.diagonal()).all():  # a root, where λ is 0
            return Iterate(np.zeros(len(means)), 0.0, means, squares, 0.0)
    found = FloatNewton(conjugate, e, basis.rows, reach=basis.reach).solve(start, 1e-5, -limit)
    if found is None or not len(basis.rows):
        return found
    is_far = conjugate is EXPONENTIAL and abs(found.multipliers) @ basis.reach > 25
    if is_far and is_flat(found.hessian):
        return None  # the weights off a face have sunk below the rounding
    if basis.noise is not None:
        w = distribution(conjugate, e, basis.rows, found.multipliers)
        return found if basis.is_met(w) else None
    return found
