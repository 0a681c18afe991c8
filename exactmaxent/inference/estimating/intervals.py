"""The profile of the statistic in one parameter, and the interval that it gives, in float64.

The profile takes the least statistic over the other parameters. On a small sample that can have
several valleys, as when the weights give up an outlier. One valley is followed until it rises to
the threshold. A search over the other parameters then looks there for a lower one, to go on with.
A profile at many values follows every valley through them, and searches at only a few.
Several parameters are held by moving them together, on a line.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from exactmaxent.inference.estimating.descent import descend, solve_scaled
from exactmaxent.inference.estimating.multistart import Multistart
from exactmaxent.inference.estimating.profile import ProfileDivergence, ProfilePoint
from exactmaxent.inference.estimating.strictness import FEW

_VALLEYS = 20  # changes of valley, after which an end is taken to be infinite
_UNEVEN = 0.3  # about the divergence of weights that give up a quarter of the observations
_SPACING = 1.0  # standard errors between the searches of a profile at close values


class ParameterLine(NamedTuple):
    """A line in the parameters at some `places`. Its coordinate is the k-th, whose slope is 1."""

    places: list[int]
    k: int
    through: Any
    slopes: Any


class ParameterProfile:
    """The profile on a line. `optima` are the local optima, with the estimate first.

    `error` is the standard error along the line, which sets the length of the steps.
    """

    def __init__(
        self,
        profile: ProfileDivergence,
        optima: Sequence[ProfilePoint],
        line: ParameterLine,
        error: float,
    ) -> None:
        self._profile, self._optima, self._line = profile.buffered(), optima, line
        self._best, self._j = best, j = optima[0], line.places[line.k]
        self._free = [k for k in range(len(best.theta)) if k not in line.places]
        size = max(abs(best.theta[j]), profile.scales[j])
        self._error = error if error < 1e6 * size else size  # it is infinite where θ turns back

    def excess(self, point: ProfilePoint | None) -> float:
        """The statistic at a point, less that of the estimate."""
        if point is None:
            return math.inf
        return 2 * self._profile.total * float(point.divergence - self._best.divergence)

    def _root(self, point: ProfilePoint | None) -> float:
        """The root of the excess, which counts standard errors where the profile is quadratic."""
        return math.sqrt(max(self.excess(point), 0.0))

    def _predicted(self, near: ProfilePoint, value: float) -> Any:
        """θ with the parameter at a value, and the others where the information expects them."""
        (held, k, through, slopes), free, theta = self._line, self._free, near.theta.copy()
        theta[held] = through + (value - through[k]) * slopes
        if free:
            rows = near.information[free]
            theta[free] -= solve_scaled(rows[:, free], rows @ (theta - near.theta))
        return theta

    def _in_valley(self, near: ProfilePoint, value: float) -> ProfilePoint | None:
        """The local minimum at a value of the parameter, in the valley of a point."""
        start = self._profile.at(self._predicted(near, value), near)
        return descend(self._profile, start, self._free, tolerance=1e-12)

    def _follow(self, search: Multistart, points: Iterable[ProfilePoint], value: float) -> None:
        """Add to a search at a value the minima in the valleys of some points."""
        for point in points:
            search.follow(self._profile.at(self._predicted(point, value), point))

    def _is_alone(self, point: ProfilePoint) -> bool:
        """In a large sample, another valley needs observations that sway the fit by themselves."""
        is_large = len(self._optima) == 1 and self._profile.size > FEW and point.reach is not None
        if is_large and abs(point.multipliers) @ point.reach < 1:
            return True
        return self._profile.is_least(point, self._free)

    def _complete(self, search: Multistart, near: ProfilePoint, value: float) -> None:
        """Look for more valleys at a value, unless none can be lower, or none is to be expected."""
        if not any(self._is_alone(point) for point in search.optima):
            self._follow(search, (p for p in self._optima if p is not near), value)
            lowest = search.lowest()
            search.run(self._predicted(near, value) if lowest is None else lowest.theta)

    def _approached(self, near: ProfilePoint, value: float) -> ProfilePoint:
        """The last point of a valley on the way to a value, by short steps."""
        start = near.theta[self._j]
        stride = self._error / 2 * max(1, self._profile.size / FEW) ** 0.5
        steps = min(abs(value - start) / stride, 16)
        for between in np.linspace(start, value, int(steps) + 2)[1:-1]:
            near = self._in_valley(near, between) or near
        return near

    def _sweep(self, values: Sequence[float]) -> list[Multistart]:
        """The search at each of some values that lead away from the estimate.

        Every valley is followed outwards and then back. New ones are sought at the last value,
        wherever one is lost, and often enough that no value is far from such a search.
        """
        searches = [Multistart(self._profile, self._free) for _ in values]
        near, valleys = self._best, list[ProfilePoint]()
        searched, root = near.theta[self._j], 0.0  # the last search's value, and its height
        for k, (search, value) in enumerate(zip(searches, values, strict=True)):
            start = self._approached(near, value)
            self._follow(search, (start, *(p for p in valleys if p is not near)), value)
            ahead = values[k + 1] if k + 1 < len(values) else math.inf
            gap = max(abs(ahead - searched) / self._error, abs(self._root(search.lowest()) - root))
            if gap > _SPACING or len(search.optima) < max(len(valleys), 1):
                self._complete(search, start, value)
                searched, root = value, self._root(search.lowest())
            near, valleys = search.lowest() or start, search.optima
        for k in range(len(values) - 2, -1, -1):
            self._follow(searches[k], searches[k + 1].optima, values[k])
        return searches

    def statistics(self, values: Sequence[float]) -> list[float]:
        """The least statistic at each value, less that of the estimate."""
        if not self._free:
            return [self.excess(self._in_valley(self._best, value)) for value in values]
        centre, searches = self._best.theta[self._j], dict[float, Multistart]()
        for is_below in (True, False):
            side = sorted({v for v in values if (v < centre) == is_below}, reverse=is_below)
            searches.update(zip(side, self._sweep(side), strict=True))
        return [self.excess(searches[value].lowest()) for value in values]

    def lowest(self, value: float) -> tuple[ProfilePoint | None, bool]:
        """The lowest point that is found at one value, and whether a lower one may well exist.

        It may if the weights are very uneven, since each group of observations that they can favour
        then makes its own valley. So fits to such groups are tried as further starts.
        """
        if not self._free:
            return self._in_valley(self._best, value), False
        (search,), theta = self._sweep([value]), self._predicted(self._best, value)
        point = search.lowest()
        if point is not None and (point.divergence < _UNEVEN or self._is_alone(point)):
            return point, False
        search.try_subsets(theta)
        return search.lowest(), True

    def _crossing(
        self, near: ProfilePoint, step: float, height: float
    ) -> tuple[float, ProfilePoint]:
        """Where the root of the excess reaches a height in one valley, and a point near there.

        It is Newton's method in multiples t of `step`, kept within a bracket.
        """
        (held, _, _, slopes), start = self._line, near.theta[self._j]
        inner, outer, t = 0.0, math.inf, 1.0
        for done in range(200):
            at = self._in_valley(near, start + t * step)
            root, guess = self._root(at), math.nan
            if at is not None and root and (slope := at.gradient[held] @ slopes * step) > 0:
                guess = t + (height - root) * root / (self._profile.total * slope)
            if not done and not 0.7 < guess < 1.4:
                t = 1 / 8  # far from quadratic, so that step may have jumped a rejected stretch
                continue
            if at is not None and (root < height or abs(root - height) < height / 100):
                near = at
            inner, outer = (t, outer) if root < height else (inner, t)
            if abs(guess - t) < 1e-7 * t:
                return float(start + guess * step), near
            if outer - inner < 1e-14 * outer:
                return float(start + inner * step), near
            if not inner < guess < min(outer, 2 * t):
                guess = min((inner + outer) / 2, 2 * t)
            if (t := guess) > 1e15:
                break
        return math.copysign(math.inf, step), near

    def _end_from(self, near: ProfilePoint, step: float, height: float) -> float:
        """The first value, from a point on, at which no valley that is found is low enough."""
        for _ in range(_VALLEYS):
            end, near = self._crossing(near, step, height)
            if math.isinf(end) or not self._free:
                return end
            search, beyond = Multistart(self._profile, self._free), end + 1e-6 * step
            self._follow(search, [near], beyond)
            self._complete(search, near, beyond)
            if (lowest := search.lowest()) is None or self.excess(lowest) > height**2 - 1e-7:
                return end
            near = lowest
        return math.copysign(math.inf, step)

    def end(self, side: int, height: float, tie: float) -> float:
        """The end of the interval on one side, -1 or 1, where the profile is height².

        It lies beyond every worse optimum in the confidence set. One that ties with the estimate,
        as -s does with s in a variance s², is the same fit under another name.
        """
        best, j, step = self._best, self._j, side * height * self._error
        if j in best.edges and side * best.gradient[j] < 0:
            return float(best.theta[j])
        end = self._end_from(best, step, height)
        for other in self._optima[1:]:
            if tie < self.excess(other) < height**2 and (other.theta[j] - end) * step > 0:
                end = self._end_from(other, step, height)
        return end
