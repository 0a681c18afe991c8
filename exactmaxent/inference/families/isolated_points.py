"""The isolated members of a family, in float64. A descent in θ cannot reach them.

A member is a root (θ, p) of Σ p_i u_i(θ) = 0 and Σ p_i = 1, with p >= 0. With r equations in d
parameters, and s letters in the support of p, those are r + 1 conditions on d + s unknowns. So an
isolated member is to be expected only for s <= r - d, or for s = r - d + 1 if no letter is left
out. On each such support, the Gauss-Newton method looks for roots.

A root is isolated if the Jacobian J in those unknowns has independent columns, and no nonnegative
combination of the other letters' columns (u_i, 1) lies in its range. By Gordan's theorem, the
second condition holds if some linear form vanishes on that range and is negative on those columns.
"""

from collections.abc import Iterator
from itertools import combinations, product
from math import comb
from typing import Any

import numpy as np

from exactmaxent.inference.estimating.profile import ProfileDivergence
from exactmaxent.inference.estimating.start_points import variations
from exactmaxent.numeric.conjugates import LOGARITHMIC
from exactmaxent.numeric.float_newton import FloatNewton, Infeasible

_SUPPORTS = 100  # of one size, beyond which none of that size is tried
_STEPS = 25


def supports(profile: ProfileDivergence) -> Iterator[list[int]]:
    """Those on which an isolated member is to be expected."""
    size, spare = profile.size, profile.equations.count - len(profile.scales)
    for count in range(1, size + 1):
        if count <= spare + (count == size) and comb(size, count) <= _SUPPORTS:
            yield from map(list, combinations(range(size), count))


def _columns(profile: ProfileDivergence, theta: Any, p: Any) -> Any:
    """The Jacobian in θ over its sizes, and then in all of p. No entry exceeds 1 in size."""
    slopes = profile.slopes(theta, p) * np.maximum(abs(theta), profile.scales)
    rows = np.c_[slopes, profile.values(theta)]
    rows /= abs(rows).max(axis=1, keepdims=True) + 1e-300
    return np.vstack([rows, np.arange(rows.shape[1]) >= len(theta)])


def _is_isolated(jacobian: Any, others: Any) -> bool:
    left, levels, _ = np.linalg.svd(jacobian)
    if levels[-1] < 1e-6:
        return False
    if not others.size:
        return True
    rows = left[:, len(levels) :].T @ others  # what lies outside the range
    if abs(rows).max(axis=0).min() < 1e-9:
        return False
    try:
        FloatNewton(LOGARITHMIC, None, rows, np.zeros(len(rows), bool)).solve()
    except Infeasible as proof:
        form = proof.args[0]
        return bool((form @ rows).max() < -1e-9 * abs(form).max())
    return False


def _root(profile: ProfileDivergence, theta: Any, p: Any) -> tuple[Any, Any] | None:
    """The isolated member with the support of p that the iteration reaches, if any."""
    d, is_used = len(theta), p > 0
    is_unknown = np.r_[np.ones(d, bool), is_used]
    for _ in range(_STEPS):
        if not np.isfinite(columns := _columns(profile, theta, p)).all():
            return None
        residual = columns[:, d:] @ p
        residual[-1] -= 1
        step = np.linalg.lstsq(columns[:, is_unknown], -residual, rcond=1e-12)[0]
        theta = theta + step[:d] * np.maximum(abs(theta), profile.scales)
        p[is_used] += step[d:]
        if (length := abs(step).max()) < 1e-2 * abs(residual).max():
            break  # near a least-squares point that is no root
        if length < 1e-11:
            theta[abs(theta) < 1e-20 * profile.scales] = 0
            is_isolated = _is_isolated(columns[:, is_unknown], columns[:, ~is_unknown])
            return (theta, p / p.sum()) if is_isolated and p[is_used].min() > 1e-9 else None
    return None


def isolated_on(
    profile: ProfileDivergence, support: list[int], start: Any
) -> Iterator[tuple[Any, Any]]:
    """Isolated members (θ, p) with this support, perhaps repeated.

    The iteration starts near each corner of the face, from θ at several signs and sizes.
    """
    starts = [start, *variations(profile, start, list(range(len(start))))]
    for corner, theta in product(support, starts):
        p = np.zeros(profile.size)
        p[support] = 0.2 / len(support)
        p[corner] += 0.8
        if found := _root(profile, theta, p):
            yield found
