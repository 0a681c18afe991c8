"""The functions of θ that the estimators of a `Family` minimise, in float64.

They are the profile divergences of estimating equations, with letters in place of observations.
The likelihood gains a prior and unobserved letters, and the entropy an r that moves with θ.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from exactmaxent.inference.estimating.profile import (
    ProfileDivergence,
    ProfilePoint,
    Weighting,
    spread,
)
from exactmaxent.inference.estimating.weights import Basis, solve_dual
from exactmaxent.inference.families.densities import Density
from exactmaxent.limit.duality.central_path import float_path
from exactmaxent.numeric.conjugates import EXPONENTIAL
from exactmaxent.numeric.float_newton import FloatNewton, gram

TOTAL = 1000  # the sample size on whose statistic the search sets its tolerances

_FLOOR = 1e-12  # the weight left on an unobserved letter, relative to the least observed one
_SPREAD = 16  # of log r, that Newton's method takes in one go
_STEPS, _LOST = 40, 12  # after so many of its steps, a weight under e^-12 is taken to vanish


def _relative_entropy(p: Any, log_q: Any) -> float:
    return float(p[p > 0] @ (np.log(p[p > 0]) - log_q[p > 0]))


def _lasting(basis: Basis) -> Any:
    """The letters that keep their weight under Newton's method for the mean 0.

    If the rows have that mean only on a face of the simplex, each step takes a factor of about e
    off the weights of the other letters.
    """
    newton = FloatNewton(EXPONENTIAL, None, basis.rows, reach=basis.reach)
    levels = np.zeros(basis.rows.shape[1])
    for iterate in islice(newton.iterates(), _STEPS):
        if np.ptp(levels := iterate.multipliers @ basis.rows) > 2 * _LOST:
            break
    return levels > levels.max() - _LOST


@dataclass(frozen=True)
class OnLetters(ProfileDivergence, ABC):
    """`density` is a prior or an r, if it is given by a formula."""

    density: Density | None = field(default=None, kw_only=True)

    @abstractmethod
    def divergence(self, theta: Any, p: Any) -> float:
        """The objective at one member of the family."""

    @abstractmethod
    def floor(self, support: list[int]) -> float:
        """A lower bound on the objective where p has this support."""

    def subsample(self, size: int) -> Any:
        return self

    def is_global(self, point: ProfilePoint) -> bool:
        return self.density is None and super().is_global(point)

    def centre(self) -> Any:
        return self.e if self.e.min() > 1e-9 else 0.9 * self.e + 0.1 / self.size

    def _named(self, theta: Any) -> dict[str, Any]:
        return {**self.columns, **dict(zip(self.equations.parameters, theta, strict=True))}


@dataclass(frozen=True)
class LikelihoodProfile(OnLetters):
    """I(e‖p) - log prior(θ) / n, at the best p. Unlike EL, it may use letters where e is 0."""

    n: int = field(default=1, kw_only=True)

    def _penalty(self, theta: Any) -> float:
        return -float(self.density.log(self._named(theta))) / self.n if self.density else 0.0

    def divergence(self, theta: Any, p: Any) -> float:
        return _relative_entropy(self.e, np.log(p)) + self._penalty(theta)

    def floor(self, support: list[int]) -> float:
        return math.inf if np.delete(self.e, support).any() else -math.inf

    def target(self) -> Any:
        """A root under e itself is the optimum."""
        has_root = self.density is None and self.equations.count == len(self.scales)
        return self.e if has_root else self.centre()

    def _may_vanish(self, places: Any) -> bool:
        return not self.e[places].any()

    def _weighting(self, theta: Any, start: Any, limit: float, usual: Any) -> Weighting | None:
        if self.e.all():
            limit = limit if self.density is None else math.inf
            return super()._weighting(theta, start, limit, usual)
        basis, live = self._on_face(theta, usual=usual)
        if basis is None:
            return None
        rows, e = basis.rows / basis.reach[:, None], self.e if live is None else self.e[live]
        if self.density is None and (abs(rows @ e) <= 1e-12 * (abs(rows) @ e)).all():
            # e itself meets the equations. It may lie on a face, which the path cannot reach.
            curvature = gram(basis.rows, e + _FLOOR**0.5 / len(e))
            return Weighting(0.0, self.e, basis, np.zeros(len(rows)), curvature, live)
        found = float_path(rows, e, np.ones(len(e)), _FLOOR)
        if found is None or not abs(rows @ (p := found[0])).max(initial=0) < 1e-12:
            return None
        if not basis.is_met(p):
            return None
        divergence = _relative_entropy(e, np.log(p))
        curvature, multipliers = gram(basis.rows, p), found[2] / basis.reach
        return Weighting(divergence, spread(p, live), basis, multipliers, curvature, live)

    def _point(self, theta: Any, found: Weighting) -> ProfilePoint:
        point = super()._point(theta, found)
        if self.density is None:
            return point
        return point._replace(
            divergence=point.divergence + self._penalty(theta),
            gradient=point.gradient - np.array(self.density.slopes(self._named(theta))) / self.n,
        )


@dataclass(frozen=True)
class EntropyProfile(OnLetters):
    """I(p‖r(θ)), at the best p. Without a formula, r is `e`."""

    def _log_r(self, theta: Any) -> Any:
        if self.density is None:
            return np.log(self.e)
        return self.density.normalised(self._named(theta), self.size)

    def divergence(self, theta: Any, p: Any) -> float:
        return _relative_entropy(p, self._log_r(theta))

    def floor(self, support: list[int]) -> float:
        return 0.0 if self.density else -float(np.log(self.e[support].sum()))

    def _weighting(self, theta: Any, start: Any, limit: float, usual: Any) -> Weighting | None:
        if np.isnan(log_r := self._log_r(theta)).any():
            return None
        possible = None if log_r.min() > -np.inf else log_r > -np.inf
        return self._tilted(theta, log_r, possible, usual)

    def _tilted(self, theta: Any, log_r: Any, possible: Any, usual: Any) -> Weighting | None:
        """The best p on the letters that are marked as possible, or on all for None.

        r may underflow where p does not, so it is reached by squaring a root of it.
        """
        basis, live = self._on_face(theta, possible, usual)
        if basis is None:
            return None
        logs, multipliers = log_r if live is None else log_r[live], np.zeros(len(basis.rows))
        for halvings in range(int(np.ptp(logs) / _SPREAD).bit_length(), -1, -1):
            levels = logs / 2.0**halvings + 2 * multipliers @ basis.rows
            e = np.exp(levels - np.logaddexp.reduce(levels))
            if (found := solve_dual(self.conjugate, basis, e)) is None:
                kept = _lasting(basis)
                return (
                    None if kept.all() else self._tilted(theta, log_r, spread(kept, live) > 0, None)
                )
            multipliers, curvature = 2 * multipliers + found.multipliers, found.hessian
        levels = logs + multipliers @ basis.rows
        total = np.logaddexp.reduce(levels)
        p = spread(np.exp(levels - total), live)
        return Weighting(float(-total), p, basis, multipliers, curvature, live)

    def _point(self, theta: Any, found: Weighting) -> ProfilePoint:
        point = super()._point(theta, found)
        if self.density is None:
            return point
        log_r, scores = self._log_r(theta), self.density.slopes(self._named(theta))
        pull = [np.where(log_r > -np.inf, d, 0) @ (found.w - np.exp(log_r)) for d in scores]
        return point._replace(gradient=point.gradient - pull)
