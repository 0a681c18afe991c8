"""The profile divergence: at each θ, the least divergence of weights that meet the equations."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from exactmaxent.budget import checkpoint
from exactmaxent.inference.estimating.equations import Columns, EstimatingFunctions, rows_of
from exactmaxent.inference.estimating.weights import Basis, mean, solve_dual
from exactmaxent.numeric.conjugates import LOGARITHMIC, Conjugate
from exactmaxent.numeric.float_newton import Infeasible, distribution

WORK = "The search over the parameters"


class ProfilePoint(NamedTuple):
    """The divergence and its gradient at θ, with the multipliers λ of the equations.

    `information` is Gᵀ H⁻¹ G, for the mean slopes G of the equations and the Hessian H of the dual.
    Where the model fits, it is the Hessian in θ. `drift` is about dλ/dθ, with a row for each
    independent equation. `reach` has the equations' largest sizes, if they are plainly independent.
    `converged` is set on the last point of a descent, and `edges` has the places of the parameters
    that are then at an end of their range.
    """

    theta: Any
    divergence: float
    gradient: Any
    information: Any
    multipliers: Any = None
    drift: Any = None
    reach: Any = None
    converged: bool = False
    edges: tuple[int, ...] = ()


class Weighting(NamedTuple):
    """The best weights `w` at one θ, with the multipliers and the dual's Hessian on `basis`.

    `basis` covers only the observations that `live` marks, unless that is None.
    """

    divergence: float
    w: Any
    basis: Basis
    multipliers: Any
    curvature: Any
    live: Any = None

    def unique_multipliers(self, equations: EstimatingFunctions) -> Any:
        """Those of the equations as they are stated, or None if infinite or not unique."""
        if self.live is not None or len(self.basis.rows) < len(self.basis.values):
            return None
        return equations.stated(self.multipliers @ self.basis.matrix)


@dataclass
class _Latest:
    """The θ whose `values` a profile's buffers hold, and what else has been computed there."""

    theta: Any = None
    values: Any = None
    weighting: Weighting | None = None
    slopes: Any = None


@dataclass(frozen=True)
class ProfileDivergence:
    """The function of θ that an estimator minimises.

    `e` has the empirical weights, or is None for equal ones. The statistic is 2·`total` times the
    divergence, and tolerances are set on that scale. `scales` are sizes typical of θ. With a
    `shift`, the equations have those means in place of 0.
    """

    conjugate: Conjugate
    equations: EstimatingFunctions
    columns: Columns
    size: int
    e: Any
    total: float
    scales: Any
    shift: Any = None
    buffers: tuple[Any, Any] = (None, None)
    _latest: _Latest = field(default_factory=_Latest, init=False)

    def buffered(self) -> Self:
        """A copy that reuses its arrays u and w: fresh pages cost as much as the arithmetic."""
        u = np.empty((self.equations.count, self.size))
        return replace(self, buffers=(u, np.empty(self.size)))

    def subsample(self, size: int) -> Self:
        """The profile of a fixed random sample of the observations, if they are many more."""
        if self.size <= 2 * size:
            return self
        chosen = np.random.default_rng(0).choice(self.size, size, p=self.e)
        columns = rows_of(self.columns, chosen)
        return replace(self, columns=columns, size=size, e=None, total=size).buffered()

    def resampled(self, counts: Any) -> Self:
        """The profile of the same observations, each taken so many times."""
        kept = np.flatnonzero(counts)
        columns, e = rows_of(self.columns, kept), counts[kept] / self.total
        return replace(self, columns=columns, size=len(kept), e=e, buffers=(None, None))

    @property
    def has_one_root(self) -> bool:
        """Whether the equations are as many as the parameters, and can have only one root."""
        return self.equations.matches_once and self.equations.count == len(self.scales)

    def is_global(self, point: ProfilePoint) -> bool:
        """Whether the divergence is as low there as it can be anywhere."""
        return point.divergence * self.total < 1e-9

    def is_least(self, point: ProfilePoint, free: Sequence[int]) -> bool:
        """Whether no values of the free parameters give a lower divergence, by weak duality.

        That is so if every equation with one of them has the multiplier 0, as (x - t)² - v has at
        the best v: the remaining equations then need that much divergence by themselves.
        """
        fixed = self.equations.without(free)
        if not fixed or len(point.drift) < len(point.multipliers):  # on a face, a λ is infinite
            return self.is_global(point)
        terms = np.delete(point.multipliers[:, None] * self.values(point.theta), fixed, axis=0)
        return bool(self.total * abs(terms).max() ** 2 < 1e-9)

    def ruled_out_by(self, theta: Any, free: Sequence[int]) -> int | None:
        """The place of an equation with one sign throughout, and none of the free parameters."""
        u: Any = self.values(theta) if (fixed := self.equations.without(free)) else ()
        for j in fixed:
            if u[j].min() > 0 or u[j].max() < 0:
                bounds = self.equations.noise(self.columns, u, theta, slice(None))
                if (abs(u[j]) > bounds[j]).all():
                    return j
        return None

    def centre(self) -> Any:
        """Positive weights near which the best ones are expected."""
        return np.full(self.size, 1 / self.size) if self.e is None else self.e

    def target(self) -> Any:
        """The weights under which moments are matched for a start."""
        return self.centre()

    def values(self, theta: Any) -> Any:
        """The equations at each observation. The next call may overwrite them."""
        checkpoint(WORK)
        if (latest := self._latest).theta is theta:
            return latest.values
        latest.theta = latest.weighting = None
        u = self.equations.values(self.columns, self.size, theta, self.buffers[0])
        u = u if self.shift is None else u - self.shift[:, None]
        if self.buffers[0] is not None:
            latest.theta, latest.values = theta, u
        return u

    def means(self, theta: Any, w: Any) -> Any:
        if (means := self.equations.direct_means(self.columns, w, theta)) is None:
            return mean(self.values(theta), w)
        checkpoint(WORK)
        return means if self.shift is None else means - self.shift

    def basis(self, theta: Any, hull: bool = True) -> Basis | None:
        return self.equations.basis(self.columns, self.values(theta), theta, hull)

    def slopes(self, theta: Any, w: Any) -> Any:
        """The weighted mean of ∂u/∂θ, with a row for each equation."""
        if (latest := self._latest).theta is theta and latest.weighting and latest.weighting.w is w:
            return latest.slopes
        return self.equations.slopes(self.columns, w, theta, self.scales)

    def _may_vanish(self, places: Any) -> bool:
        """Whether the divergence stays finite when those observations get no weight."""
        return self.conjugate is not LOGARITHMIC

    def _on_face(self, theta: Any, live: Any = None, usual: Any = None) -> tuple[Basis | None, Any]:
        """A basis on the observations that no equation of one sign rules out, and those."""
        u = self.values(theta)
        while live is None or live.any():
            if live is None:
                basis = self.equations.basis(self.columns, u, theta, usual=usual)
            else:
                basis = self.equations.basis(rows_of(self.columns, live), u[:, live], theta)
            if basis is None or not basis.one_sided.any():
                return basis, live
            live = np.ones(self.size, dtype=bool) if live is None else live.copy()
            live[live] = ~basis.values[basis.one_sided].any(axis=0)
            if not self._may_vanish(~live):
                break
        return None, live

    def _weighting(self, theta: Any, start: Any, limit: float, usual: Any) -> Weighting | None:
        basis, live = self._on_face(theta, usual=usual)
        if basis is None:
            return None
        e = self.e if live is None else self.centre()[live]
        if (found := solve_dual(self.conjugate, basis, e, basis.start(start), limit)) is None:
            return None
        out = self.buffers[1] if live is None else None
        w = distribution(self.conjugate, e, basis.rows, found.multipliers, out)
        divergence = max(0.0, -found.value)
        return Weighting(divergence, spread(w, live), basis, found.multipliers, found.hessian, live)

    def weighting(
        self, theta: Any, near: ProfilePoint | None = None, limit: float = math.inf
    ) -> Weighting | None:
        """The best weights, or None if none were found. The options are those of `at`."""
        if self._latest.theta is theta and self._latest.weighting:
            return self._latest.weighting
        start = None if near is None else near.multipliers
        if near is not None and len(near.drift) == len(near.multipliers):
            start = near.multipliers + near.drift @ (theta - near.theta)
        with suppress(Infeasible, np.linalg.LinAlgError):
            return self._weighting(theta, start, limit, near and near.reach)
        return None

    def _pull(self, found: Weighting) -> Any:
        """The weights with which the observations' slopes count in that of the divergence."""
        return found.w

    def _point(self, theta: Any, found: Weighting) -> ProfilePoint:
        w = self._pull(found)
        slopes = found.basis.matrix @ (stated := self.slopes(theta, w))
        if self._latest.theta is theta and w is found.w:
            self._latest.weighting, self._latest.slopes = found, stated
        curvature = found.curvature
        drift = -slopes / curvature if len(slopes) == 1 else -np.linalg.solve(curvature, slopes)
        gradient = -found.multipliers @ slopes  # by the envelope theorem, λ counts as fixed
        multipliers = found.multipliers @ found.basis.matrix
        reach = found.basis.reach if found.basis.rows is found.basis.values else None
        return ProfilePoint(
            theta, found.divergence, gradient, -slopes.T @ drift, multipliers, drift, reach
        )

    def at(
        self, theta: Any, near: ProfilePoint | None = None, limit: float = math.inf
    ) -> ProfilePoint | None:
        """None unless weights were found under which the equations hold, in finite numbers.

        `near` is a point from which λ is predicted. It may also be None if the divergence is over
        `limit`, which the first steps on the dual often show.
        """
        if (found := self.weighting(theta, near, limit)) is None:
            return None
        with suppress(np.linalg.LinAlgError):
            point = self._point(theta, found)
            if math.isfinite(point.divergence + point.gradient.sum() + point.information.sum()):
                return point
        return None

    def metric(self, point: ProfilePoint) -> Any:
        """The information, raised so that a move as large as θ itself has a length of 1 or more."""
        sizes = np.maximum(abs(point.theta), self.scales)
        metric = point.information.copy()
        metric.flat[:: len(sizes) + 1] += 1 / (sizes * sizes)
        return metric


def spread(w: Any, live: Any) -> Any:
    """The weights of the live observations, with zeros for the others."""
    if live is None:
        return w
    whole = np.zeros(len(live))
    whole[live] = w
    return whole
