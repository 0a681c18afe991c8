"""Whether the end of a descent is a strict local minimum, judged in float64."""

from typing import Any

import numpy as np

from exactmaxent.inference.estimating.descent import descend
from exactmaxent.inference.estimating.profile import ProfileDivergence, ProfilePoint
from exactmaxent.inference.estimating.weights import is_flat

FEW = 300  # observations, up to which a handful of them can make another optimum
MANY = 3000  # observations, beyond which a sample is large
CLOSE = 0.01  # a divergence at which the weights are only about 15% off


def _draws_back(profile: ProfileDivergence, point: ProfilePoint, metric: Any) -> bool:
    """Whether descents come back from a move along every axis of the metric, and its opposite."""
    sizes, free = np.sqrt(metric.diagonal()), list(range(len(point.theta)))
    levels, vectors = np.linalg.eigh(metric / sizes / sizes[:, None])
    axes = vectors / np.sqrt(np.maximum(levels, 1e-14)) / sizes[:, None]
    direction = axes @ (1 + np.arange(len(free)) / 7)
    for side in (1, -1):
        for length in 1e-2 * 0.1 ** np.arange(5):
            beside = profile.at(point.theta + side * length * direction, point)
            if beside and len(beside.drift) >= len(point.drift):  # and not on a face of the hull
                break
        end = descend(profile, beside, free)
        if end is None or (gap := end.theta - point.theta) @ metric @ gap > (length / 20) ** 2:
            return False
    return True


def fits(profile: ProfileDivergence, point: ProfilePoint) -> bool:
    """Whether λ is so small that the information is close to the Hessian."""
    return profile.is_global(point) or (profile.size > FEW and abs(point.divergence) < CLOSE)


def _is_isolated_root(profile: ProfileDivergence, point: ProfilePoint) -> bool:
    """Whether every move from a root changes the equations' means, by far more than rounding."""
    theta, w, equations = point.theta, profile.target(), profile.equations
    slopes = profile.slopes(theta, w) * np.maximum(abs(theta), profile.scales)
    noise = equations.noise(profile.columns, profile.values(theta), theta, slice(None)) @ w
    slopes = slopes / (noise + 1e-15 * abs(slopes).max(axis=1) + 1e-300)[:, None]
    if len(slopes) < len(theta) or not np.isfinite(slopes).all():
        return False
    return bool(np.linalg.svd(slopes, compute_uv=False)[-1] > 1e6)


def _is_only_approached(profile: ProfileDivergence, point: ProfilePoint) -> bool:
    """Whether the divergence is nearly 0 only because the equations' spread has grown with θ.

    Their means are then small beside that spread, but are far more than rounding would explain, and
    their slopes under the empirical weights are singular.
    """
    if point.reach is None or abs(point.multipliers) @ point.reach < 1e-9:
        return False
    u, w = profile.values(point.theta), profile.target()
    noise = profile.equations.noise(profile.columns, u, point.theta, slice(None))
    if (abs(u @ w) <= 1e3 * noise @ w).all():
        return False
    slopes = profile.slopes(point.theta, w)
    return is_flat((root := slopes / point.reach[:, None]).T @ root)


def is_strict(profile: ProfileDivergence, point: ProfilePoint) -> bool:
    """Whether descents from two opposite sides come back to the point.

    That fails at a saddle, in a flat valley, on an edge, and far out on an asymptote, although the
    slope may vanish at each. It is skipped where the information is close to the Hessian.
    """
    if profile.is_global(point) and len(point.drift) < len(point.theta):  # on a face of the hull
        return _is_isolated_root(profile, point)
    if profile.has_one_root and profile.is_global(point) and _is_only_approached(profile, point):
        return False
    has_rank = not is_flat(point.information)
    is_plain = has_rank and (fits(profile, point) or profile.size > MANY)
    if is_plain and profile.has_one_root:
        return True
    metric = profile.metric(point)
    is_regular = (point.information.diagonal() > 1e-2 * metric.diagonal()).all()
    if is_plain and is_regular:
        return True
    # A θ near 0 may have a standard error far beyond its own size and that of the start.
    metrics = (metric, point.information) if has_rank and not is_regular else (metric,)
    return any(_draws_back(profile, point, one) for one in metrics)
