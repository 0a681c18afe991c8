"""The weights nearest the empirical ones under which the rows have mean zero, in float64.

Both criteria minimise a convex f(λ), and the divergence is -min f:

    el     f = -Σ e log(1 - λ·u),   w = e/(1 - λ·u)
    emme   f = log Σ e exp(λ·u),    w ∝ e exp(λ·u)

`e` is None for equal weights. Newton's method stops when a step moves no log w_i by much, which it
never does on the boundary of the hull.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

CRITERIA = ("el", "emme")

_CHUNK = 9600  # observations at a time: temporaries stay in the cache, and BLAS on one thread
_REACH = 1e-5  # the last step; the error is about its square


class Basis(NamedTuple):
    """`rows` = `matrix` @ u are independent and span u. `reach` has their largest sizes."""

    rows: Any
    matrix: Any
    reach: Any
    values: Any  # u itself, with rounding noise at its extremes set to 0
    one_sided: Any  # the rows of u that have one sign, besides zeros

    def start(self, multipliers: Any) -> Any:
        """Multipliers of u as a start, if the rows are those of u."""
        return multipliers if np.array_equal(self.matrix, np.eye(len(multipliers))) else None


class Fit(NamedTuple):
    """`multipliers` belong to the rows of the basis, and `curvature` is the Hessian of f."""

    divergence: float
    multipliers: Any
    curvature: Any


class _State(NamedTuple):
    value: float
    gradient: Any
    hessian: Any
    top: float  # the greatest λ·u


def combined(multipliers: Any, u: Any, out: Any = None) -> Any:
    """λ·u at each observation."""
    return np.multiply(multipliers[0], u[0], out) if len(u) == 1 else np.matmul(multipliers, u, out)


def mean(u: Any, w: Any) -> Any:
    """Not by BLAS, whose threads stall on a busy machine."""
    return np.einsum("...i,i->...", u, w)


def gram(u: Any, w: Any = None) -> Any:
    """Σ w u uᵀ over the observations."""
    parts = (slice(start, start + _CHUNK) for start in range(0, u.shape[1], _CHUNK))
    return sum((u[:, k] if w is None else u[:, k] * w[k]) @ u[:, k].T for k in parts)


def independent(u: Any, noise: Callable[[Any], Any], hull: bool = True) -> Basis | None:
    """None if a value is not finite. `noise` bounds the rounding errors at some observations.

    Without `hull`, it is not asked whether rounding has moved the boundary of the values' hull.
    """
    ends, each = np.array([u.argmin(axis=1), u.argmax(axis=1)]), np.arange(len(u))
    low, high = extremes = u[each, ends]
    if not np.isfinite(extremes).all():
        return None
    if hull:
        bounds = noise(ends.ravel()).reshape(len(u), 2, len(u))[each, :, each].T
        if ((extremes != 0) & (abs(extremes) <= bounds)).any():
            return independent(np.where(abs(u) <= noise(slice(None)), 0.0, u), noise)
    values, reach = u, np.maximum(high, -low)
    matrix = np.eye(len(u))[reach > 0]
    if len(matrix) < len(u) or not 1e-100 < reach.min() <= reach.max() < 1e100:
        matrix = matrix / reach[reach > 0, None]
        u, reach = matrix @ u, np.ones(len(matrix))
    if len(u) > 1:
        products = gram(u)
        sizes = np.sqrt(products.diagonal())
        levels, vectors = np.linalg.eigh(products / np.outer(sizes, sizes))
        if levels[0] < 1e-6:  # squares lose half the digits, so look at the combinations themselves
            triangle = np.linalg.qr((u / sizes[:, None]).T, mode="r")
            _, levels, vectors = np.linalg.svd(triangle, full_matrices=False)
            floor = abs(vectors / sizes) @ abs(matrix) @ np.linalg.norm(noise(slice(None)), axis=1)
            mixing = vectors[levels > floor + 1e-13 * len(u)] / sizes
            u, matrix = mixing @ u, mixing @ matrix
            reach = abs(u).max(axis=1)
    return Basis(u, matrix, reach, values, (low >= 0) != (high <= 0))


def _state(criterion: str, u: Any, e: Any, multipliers: Any) -> _State | None:
    """None outside the domain of f."""
    moved, count = multipliers.any(), u.shape[1] if e is None else 1
    total, top = (0.0, -np.inf) if moved else (float(count * (criterion != "el")), 0.0)
    gradient, hessian = np.zeros(len(u)), np.zeros((len(u), len(u)))
    for start in range(0, u.shape[1], _CHUNK):
        block = u[:, start : start + _CHUNK]
        share = None if e is None else e[start : start + _CHUNK]
        if moved:
            z = combined(multipliers, block)
            if not (top := max(top, z.max())) < (1 if criterion == "el" else 600):
                return None
        if not moved:
            weighted = block if share is None else block * share
        elif criterion == "el":
            block = block / np.subtract(1, z, out=z)
            np.log(z, out=z)
            total -= z.sum() if share is None else z @ share
            weighted = block if share is None else block * share
        else:
            np.exp(z, out=z)
            z = z if share is None else z * share
            total, weighted = total + z.sum(), block * z
        gradient += weighted.sum(axis=1)
        hessian += weighted @ block.T
    if criterion == "el":
        return _State(total / count, gradient / count, hessian / count, top)
    gradient /= total
    return _State(
        np.log(total / count), gradient, hessian / total - np.outer(gradient, gradient), top
    )


def is_flat(hessian: Any) -> bool:
    """Whether it is singular up to rounding, whatever the units of its rows."""
    sizes = np.sqrt(abs(hessian.diagonal())) + 1e-150
    return bool(np.linalg.eigvalsh(hessian / np.outer(sizes, sizes))[0] < 1e-13)


def fit(criterion: str, basis: Basis, e: Any, start: Any = None) -> Fit | bool:
    """True if 0 is seen to be outside the hull of the rows, and False for no convergence."""
    u, multipliers = basis.rows, np.zeros(len(basis.rows))
    if not len(u):
        return Fit(0.0, multipliers, np.zeros((0, 0)))
    at = None if start is None else _state(criterion, u, e, start)
    if at is not None and at.value <= 0:
        multipliers = start
    else:
        at = _state(criterion, u, e, multipliers)
    for _ in range(150):
        assert at is not None
        if at.top < -1e-13 * (abs(multipliers) @ basis.reach):
            return True
        try:
            step = -np.linalg.solve(at.hessian, at.gradient)
        except np.linalg.LinAlgError:
            return False
        fall = -(at.gradient @ step)
        reach = abs(step) @ basis.reach / (1 - at.top if criterion == "el" else 1)
        if fall < 1e-14 and reach >= _REACH:  # a heavy tail makes that bound too coarse
            moved, z = step @ u, multipliers @ u
            reach = abs(moved / (1 - z) if criterion == "el" else moved[z > at.top - 700]).max()
        if reach < _REACH:
            if criterion == "emme" and abs(multipliers) @ basis.reach > 25 and is_flat(at.hessian):
                return False  # the weights off a face have sunk below the rounding
            return Fit(max(fall / 2 - at.value, 0.0), multipliers + step, at.hessian)
        for length in 0.5 ** np.arange(60):
            trial = _state(criterion, u, e, multipliers + length * step)
            if trial is not None and trial.value <= at.value - 1e-4 * length * fall + 1e-14:
                break
        else:
            return False
        multipliers, at = multipliers + length * step, trial
    return False


def tilted(criterion: str, u: Any, e: Any, multipliers: Any, out: Any = None) -> Any:
    w = combined(multipliers, u, out)
    if criterion == "el":
        np.divide(1, np.subtract(1, w, out=w), out=w)
    else:
        np.exp(np.subtract(w, w.max(), out=w), out=w)
    w = w if e is None else np.multiply(w, e, out=w)
    return np.multiply(w, 1 / w.sum(), out=w)
