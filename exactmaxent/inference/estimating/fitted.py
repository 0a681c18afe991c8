"""What an estimate keeps, so that it can answer later: profiles, intervals and tests."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from exactmaxent.errors import InputError
from exactmaxent.inference.estimating.bootstrap import Bootstrap
from exactmaxent.inference.estimating.calibration import Calibration, NullLaw, bartlett_factor
from exactmaxent.inference.estimating.certified_test import Outcome
from exactmaxent.inference.estimating.intervals import ParameterLine, ParameterProfile
from exactmaxent.inference.estimating.multistart import TIED
from exactmaxent.inference.estimating.profile import ProfileDivergence, ProfilePoint, Weighting
from exactmaxent.inference.estimating.quantiles import StepProfile
from exactmaxent.inference.estimating.strictness import MANY

_FAR = 45  # standard errors, at which a normal tail has underflowed
_HALVINGS = 4  # of the angle between two rays
_NO_WEIGHTS = "No weights were found that meet the equations under this hypothesis."
MAY_BE_TOO_SMALL = (
    "So far from the estimate, the search over the other parameters can miss their best values. "
    "The true p-value is then larger."
)


class Constrained(NamedTuple):
    """The best fit under a hypothesis. `is_doubtful` says that a better one may well exist."""

    statistic: float
    weighting: Weighting | None
    is_doubtful: bool = False


class Fit(ABC):
    """The statistic around an estimate `theta`, with the weights `w` on `rank` equations."""

    def __init__(
        self, profile: ProfileDivergence, theta: Any, w: Any, rank: int, calibration: Calibration
    ) -> None:
        self.profile, self.theta, self.rank, self.calibration = profile, theta, rank, calibration
        self._w = w / w.sum() if rank > len(theta) else profile.e
        self._bootstrap = Bootstrap(
            profile, theta, self._w, calibration.replicates, calibration.seed
        )

    @abstractmethod
    def statistics(self, j: int, values: Sequence[float]) -> list[float]:
        """The least statistic with parameter j at each value, less that of the estimate."""

    @abstractmethod
    def _interval(self, j: int, threshold: float) -> tuple[float, float]: ...

    @abstractmethod
    def _held(self, places: list[int], values: Any) -> Constrained: ...

    def _draws(self, held: Sequence[int]) -> Any:
        every = list(range(len(self.theta)))
        lowest = self._bootstrap.least(every) if self.rank > len(every) else 0.0
        if not held:
            return lowest
        excess = self._bootstrap.least([k for k in every if k not in held]) - lowest
        return np.where(np.isnan(excess), math.inf, np.maximum(excess, 0))

    def law(self, held: Sequence[int] = ()) -> NullLaw:
        """That of the test of some parameters' values, or with none, of the equations."""
        df = len(held) or max(self.rank - len(self.theta), 0)
        has_formula = len(held) == len(self.theta) == self.rank
        factor = partial(bartlett_factor, self.profile, self.theta) if has_formula else None
        draws = partial(self._draws, held)
        return self.calibration.law(df, self.rank, int(self.profile.total), draws, factor)

    def interval(self, j: int, level: fmpq) -> tuple[float, float]:
        if (threshold := self.law([j]).threshold(level)) == math.inf:
            return -math.inf, math.inf
        return self._interval(j, threshold)

    def _before_zero(self, j: int) -> float | None:
        """A value so far on the way to 0 that the p-value may already be as low as it can be."""
        return None

    def test_of_zero(self, j: int) -> Outcome | None:
        """That one parameter is 0, or a test with the same p-value. None if u is undefined at 0."""
        theta = np.where(np.arange(len(self.theta)) == j, 0.0, self.theta)
        if not np.isfinite(self.profile.values(theta)).all():
            return None
        if (value := self._before_zero(j)) is not None:
            (statistic,), law = self.statistics(j, [value]), self.law([j])
            if law.pvalue(math.inf) == law.pvalue(statistic):
                return Outcome(statistic, 1)
        return self.test([j], np.zeros(1))

    def test(self, places: list[int], values: Any) -> Outcome:
        """That some parameters have these values."""
        statistic, found, is_doubtful = self._held(places, values)
        if found is None:
            return Outcome(math.inf, len(places), reason=_NO_WEIGHTS)
        multipliers = found.unique_multipliers(self.profile.equations)
        reason = MAY_BE_TOO_SMALL if is_doubtful else None
        return Outcome(max(statistic, 0.0), len(places), found.w, multipliers, reason)


class SmoothFit(Fit):
    """`points` are the local optima, with the estimate first."""

    def __init__(
        self,
        profile: ProfileDivergence,
        points: Sequence[ProfilePoint],
        covariance: Any,
        w: Any,
        rank: int,
        calibration: Calibration,
    ) -> None:
        super().__init__(profile, points[0].theta, w, rank, calibration)
        self._points, self._covariance = tuple(points), covariance

    def _along(
        self, places: list[int], through: Any, direction: Any
    ) -> tuple[int, ParameterProfile]:
        """The profile on a line in some parameters, and the place among them of its coordinate."""
        block = self._covariance[places][:, places]
        errors = np.sqrt(block.diagonal())
        is_known = bool(np.isfinite(block).all())
        k = int(abs(direction / errors if is_known else direction).argmax())
        slopes = direction / direction[k] if direction[k] else 1.0 * (np.arange(len(places)) == k)
        error = math.inf
        if is_known:
            scaled = slopes / errors
            error = (scaled @ np.linalg.solve(block / errors / errors[:, None], scaled)) ** -0.5
        line = ParameterLine(places, k, through, slopes)
        return k, ParameterProfile(self.profile, self._points, line, error)

    def _in(self, j: int) -> ParameterProfile:
        line = ParameterLine([j], 0, np.zeros(1), np.ones(1))
        return ParameterProfile(self.profile, self._points, line, self._covariance[j, j] ** 0.5)

    def statistics(self, j: int, values: Sequence[float]) -> list[float]:
        return self._in(j).statistics(values)

    def _interval(self, j: int, threshold: float) -> tuple[float, float]:
        profile, height = self._in(j), math.sqrt(threshold)
        return profile.end(-1, height, TIED), profile.end(1, height, TIED)

    def _before_zero(self, j: int) -> float | None:
        """In a large sample, a search far out, where weights may not exist, would take long."""
        estimate, step = self.theta[j], _FAR * self._covariance[j, j] ** 0.5
        is_alone = all(abs(point.theta[j]) > abs(estimate) - step / 9 for point in self._points)
        if self.profile.size > MANY and step < abs(estimate) and is_alone:
            return float(estimate - math.copysign(step, estimate))
        return None

    def _held(self, places: list[int], values: Any) -> Constrained:
        theta, best = self.theta.copy(), self._points[0]
        theta[places] = values
        if (theta == self.theta).all():
            return Constrained(0.0, self.profile.weighting(theta, best))
        if not np.isfinite(self.profile.slopes(theta, self.profile.centre())).all():
            # The equations may still be defined, as with sqrt(t) at 0, and then their limit counts.
            nudged = values + 1e-16 * (self.theta[places] - values)
            values = nudged if np.isfinite(self.profile.values(theta)).all() else values
        free = [j for j in range(len(theta)) if j not in places]
        if self.profile.ruled_out_by(theta, free) is not None:
            return Constrained(math.inf, None)
        k, profile = self._along(places, values, values - self.theta[places])
        point, is_doubtful = profile.lowest(values[k])
        found = point and self.profile.weighting(point.theta, point)
        return Constrained(profile.excess(point), found, is_doubtful)

    def boundary(self, places: list[int], threshold: float, count: int) -> Any:
        """Where each of some rays from the estimate leaves the confidence set of two parameters.

        `count` rays are evenly spaced on the ellipse of the covariance, and more are put where the
        distance changes fast. One that does not leave gives a point that is not finite. The last
        point repeats the first.
        """
        block, centre = self._covariance[places][:, places], self.theta[places]
        if threshold == math.inf:
            raise InputError(
                "Too many bootstrap samples have no weights, so the region is the whole plane. "
                "Choose a lower level, or the adjusted statistic."
            )
        if not np.isfinite(block).all():
            raise InputError(
                "These parameters have no standard errors, so their region cannot be traced. "
                "Plot the profile of each."
            )
        root, height = np.linalg.cholesky(block), math.sqrt(threshold)

        def ray(angle: float) -> tuple[float, Any]:
            """The distance to the boundary in standard errors, and the point there."""
            direction = root @ [math.cos(angle), math.sin(angle)]
            k, profile = self._along(places, centre, direction)
            end = profile.end(1 if direction[k] > 0 else -1, height, math.inf)
            distance = (end - centre[k]) / direction[k]
            return distance, centre + distance * direction

        rays = {angle: ray(angle) for angle in np.linspace(0, 2 * math.pi, count + 1).tolist()}
        for _ in range(_HALVINGS):
            for a, b in pairwise(sorted(rays)):
                near, far = sorted((rays[a][0], rays[b][0]))
                if far > 1.2 * near and len(rays) < 3 * count:
                    rays[(a + b) / 2] = ray((a + b) / 2)
        return np.array([rays[angle][1] for angle in sorted(rays)])


class StepFit(Fit):
    """For equations that jump in their one parameter."""

    def __init__(
        self,
        profile: ProfileDivergence,
        steps: StepProfile,
        w: Any,
        rank: int,
        calibration: Calibration,
    ) -> None:
        super().__init__(profile, steps.estimates[:1], w, rank, calibration)
        self._steps = steps

    def statistics(self, j: int, values: Sequence[float]) -> list[float]:
        return [self._steps.held(value)[0] for value in values]

    def _interval(self, j: int, threshold: float) -> tuple[float, float]:
        return self._steps.end(-1, threshold), self._steps.end(1, threshold)

    def _held(self, places: list[int], values: Any) -> Constrained:
        return Constrained(*self._steps.held(values[0]))
