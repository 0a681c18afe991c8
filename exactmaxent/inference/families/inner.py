"""The L- and I-projections on {p : u p = 0} in float64, for one θ.

Each gives its divergence, p and the multipliers λ. By the envelope theorem the slope of the
divergence in θ is -λ·E_p[∂u/∂θ]. None or LinAlgError means that no solution was found.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from exactmaxent.budget import Budget
from exactmaxent.inference.estimating import weights
from exactmaxent.limit.likelihood.interior import follow

_FLOOR = 1e-12  # the weight left on an unobserved letter, relative to the least observed one
_SPREAD = 16  # of log r, that Newton's method takes in one go


class Inner(NamedTuple):
    value: float
    p: Any
    multipliers: Any


def _noise(u: Any, letters: Any) -> Any:
    return 1e-15 * abs(u[:, letters])


def _basis(u: Any, live: Any) -> tuple[weights.Basis | None, Any]:
    """On the letters that are left, once each equation of one sign has ruled out its own."""
    while live.any():
        basis = weights.independent(u[:, live], partial(_noise, u[:, live]))
        if basis is None or not basis.one_sided.any():
            return basis, live
        live = live & ~u[basis.one_sided].any(axis=0)
    return None, live


def _spread(p: Any, live: Any) -> Any:
    whole = np.zeros(len(live))
    whole[live] = p
    return whole


def likeliest(u: Any, w: Any, budget: Budget) -> Inner | None:
    """Minimise -Σ w log p. Unlike EL, it asks 1 - λ·u >= 0 of the unobserved letters too."""
    basis, live = _basis(u, w >= 0)
    if basis is None or w[~live].any():
        return None
    a, w = basis.rows / basis.reach[:, None], w[live]
    found = follow(a, 0 * w + 1, w, _FLOOR, np.linalg.solve, budget, ceiling=1e12)
    if found is None or not abs(a @ (p := found[0])).max(initial=0) < 1e-13:
        return None
    multipliers = found[2] / basis.reach @ basis.matrix
    return Inner(float(-w[w > 0] @ np.log(p[w > 0])), _spread(p, live), multipliers)


def nearest(u: Any, log_r: Any) -> Inner | None:
    """Minimise I(p‖r). r may underflow where p does not, so it is reached by squaring a root."""
    basis, live = _basis(u, log_r > -np.inf)
    if basis is None:
        return None
    logs, multipliers = log_r[live], np.zeros(len(basis.rows))
    for halvings in range(int(np.ptp(logs) / _SPREAD).bit_length(), -1, -1):
        levels = logs / 2.0**halvings + 2 * multipliers @ basis.rows
        e = np.exp(levels - np.logaddexp.reduce(levels))
        if isinstance(found := weights.fit("emme", basis, e), bool):
            return None
        multipliers = 2 * multipliers + found.multipliers
    levels = logs + multipliers @ basis.rows
    total = np.logaddexp.reduce(levels)
    return Inner(float(-total), _spread(np.exp(levels - total), live), multipliers @ basis.matrix)
