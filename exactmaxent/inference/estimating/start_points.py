"""Values of θ from which a search may start, besides the user's."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from exactmaxent.inference.estimating.descent import match_moments
from exactmaxent.inference.estimating.profile import ProfileDivergence

_SCATTERED = 300


def _sizes(profile: ProfileDivergence) -> list[float]:
    """Those of the first few columns."""
    columns = [column for column in profile.columns.values() if column.dtype.kind == "f"]
    return [abs(column).mean() or 1.0 for column in columns[:3]]


def variations(profile: ProfileDivergence, theta: Any, free: list[int]) -> list[Any]:
    """θ with the free parameters all at 0 and all at 1, then each at other signs and sizes."""
    changes: list[tuple[Any, float]] = [(free, 0.0), (free, 1.0)]
    starts, sizes = [theta], _sizes(profile)
    for j in free:
        scale = profile.scales[j]
        changes += [(j, s * v) for v in (scale, scale * 10, scale / 10, *sizes) for s in (1, -1)]
    for places, value in changes:
        starts.append(theta.copy())
        starts[-1][places] = value
    return list({start.tobytes(): start for start in starts}.values())[1:]


def scattered(profile: ProfileDivergence) -> list[Any]:
    """Random starts near powers of the columns' sizes, mostly positive, the best first."""
    random, shape = np.random.default_rng(0), (_SCATTERED, len(profile.scales))
    sizes = random.choice(_sizes(profile) or [1.0], shape) ** random.integers(-1, 3, shape)
    signs, w = np.where(random.random(shape) < 0.15, -1, 1), profile.centre()

    def misfit(theta: Any) -> float:
        """How far the equations' means are from 0 beside their spreads, on a logarithmic scale."""
        means = (u := profile.values(theta)) @ w
        ratios = means**2 / ((u - means[:, None]) ** 2 @ w + 1e-300)
        return float(np.nan_to_num(np.log1p(ratios).sum(), nan=np.inf))

    return sorted(signs * sizes * np.exp(random.normal(0, 1.5, shape)), key=misfit)


def uneven_weights(profile: ProfileDivergence, draws: int) -> Iterator[Any]:
    """Random weights, which get ever more uneven."""
    random = np.random.default_rng(0)
    for k in range(draws):
        yield profile.centre() * (random.gamma(0.7 ** (k / 2), size=profile.size) + 1e-4)


def sparse_weights(profile: ProfileDivergence, rank: int, draws: int) -> Iterator[Any]:
    """Random weights that lie almost wholly on rank - 1, rank or rank + 1 observations.

    Wherever weights meet that many independent equations, some on rank + 1 observations do, by
    Carathéodory's theorem.
    """
    random = np.random.default_rng(0)
    for k in range(draws):
        w = profile.centre() * 1e-3
        chosen = random.permutation(profile.size)[: max(rank + 1 - k % 3, 1)]
        w[chosen] += random.uniform(0.2, 1, len(chosen))
        yield w


def reweighted(
    profile: ProfileDivergence,
    centres: Sequence[Any],
    free: list[int],
    weights: Iterable[Any],
    steps: int,
) -> Iterator[Any]:
    """Where the moments are matched under each of the weights, from the centres in turn."""
    for k, w in enumerate(weights):
        centre = centres[k % len(centres)]
        if found := match_moments(profile, centre, free, w / w.sum(), (), steps, 1):
            yield found.theta
