"""The L- and I-projections on {p : u p = 0} in float64, for one θ.

Each gives its divergence, p and the multipliers λ. By the envelope theorem the slope of the
divergence in θ is -λ·E_p[∂u/∂θ]. None or LinAlgError means that no solution was found.
"""

from typing import Any, NamedTuple

import numpy as np

from exactmaxent.budget import Budget
from exactmaxent.limit.likelihood.interior import follow

_FLOOR = 1e-15  # the weight left on an unobserved letter, relative to the least observed one


class Inner(NamedTuple):
    value: float
    p: Any
    multipliers: Any


def _basis(u: Any) -> tuple[Any, Any]:
    """Orthonormal rows with the span of u, so that units and repeated equations do not matter,
    and the matrix that takes their multipliers to those of u."""
    scales = abs(u).max(axis=1, keepdims=True)
    scales[scales == 0] = 1
    left, sizes, right = np.linalg.svd(u / scales, full_matrices=False)
    kept = sizes > 1e-12 * sizes.max()
    return right[kept], left[:, kept] / sizes[kept] / scales


def _solve(matrix: Any, vector: Any) -> Any:
    if not np.isfinite(matrix).all() or not np.isfinite(vector).all():
        raise np.linalg.LinAlgError  # LAPACK would print a complaint of its own
    return np.linalg.lstsq(matrix, vector, rcond=1e-30)[0]


def likeliest(u: Any, w: Any, budget: Budget) -> Inner | None:
    """Minimise -Σ w log p, along the central path p (1 - λ·u) = max(w, μ).

    The weight μ keeps 1 - λ·u >= 0 on the unobserved letters, which EL does not ask.
    """
    a, back = _basis(u)
    found = follow(a, 0 * w + 1, w, _FLOOR, _solve, budget, ceiling=1e12)
    if found is None or not abs(a @ (p := found[0])).max(initial=0) < 1e-13:
        return None
    return Inner(float(-w[w > 0] @ np.log(p[w > 0])), p, back @ found[2])


def nearest(u: Any, log_r: Any) -> Inner | None:
    """Minimise I(p‖r), by Newton's method on the dual log Σ r exp(λ·u).

    Unlike the weights of a sample, r may underflow where p does not, so it stays a logarithm.
    """
    support = log_r > -np.inf
    a, back = _basis(u[:, support])
    logs, multipliers = log_r[support], np.zeros(len(a))
    value = np.logaddexp.reduce(logs)
    for _ in range(100):
        p = np.exp(logs + multipliers @ a - value)
        slope = a @ p
        if abs(slope).max(initial=0) < 1e-13:
            full = np.zeros(len(log_r))
            full[support] = p
            return Inner(float(-value), full, back @ multipliers)
        centred = a - slope[:, None]
        step = _solve((centred * p) @ centred.T, -slope)
        step /= max(1, abs(step @ a).max() / 30)
        for _ in range(40):
            trial = np.logaddexp.reduce(logs + (multipliers + step) @ a)
            if trial <= value + 1e-4 * (slope @ step) + 1e-14 * (1 + abs(value)):
                break
            step /= 2
        multipliers, value = multipliers + step, trial
        if value < logs.min() - 1:  # no distribution is this far from r, so the set is empty
            return None
    return None
