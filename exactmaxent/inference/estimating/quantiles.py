"""Equations that jump in their one parameter, as (x <= t) - 1/2 does for a median.

The K values of t at which some comparison switches are the knots. They cut the line into 2K + 1
cells, open and single points in turn, and the statistic is constant on each. By weak duality, the
multipliers of one cell bound it from below on every other. Each observation changes at only a few
knots, so one cumulative sum gives all those bounds. Cells are solved until the bounds rule out the
rest, which usually takes about log K of them, and so the optimum and the interval are global.
"""

import math
from typing import Any

import numpy as np

from exactmaxent.errors import EmptySetError, InputError, clip
from exactmaxent.formula import named
from exactmaxent.formula.arrays import ArrayFormulas, evaluate
from exactmaxent.inference.estimating.equations import Equations, undefined
from exactmaxent.inference.estimating.jacobian import replaced
from exactmaxent.inference.estimating.profile import ProfileDivergence, Weighting
from exactmaxent.inference.estimating.weights import independent
from exactmaxent.numeric.expr import Expr

_TIED = 1e-9
_STEEP = 10  # a greater exponent would swamp the cumulative sums of tilting


def _switches(equations: Equations, columns: Any, size: int) -> Any:
    """The value at which each comparison switches for each observation, or NaN if it does not."""
    name, *others = equations.parameters
    hidden = dict.fromkeys(equations.jumps, Expr("name", word=f"{name}'"))
    if others or name in named.names(*(replaced(u, hidden) for u in equations.meanings)):
        raise InputError(
            "A comparison jumps as a parameter in it moves. That is allowed only for one "
            "parameter that stands nowhere else, as in '(x <= t) - 1/2'. Use max, min or abs "
            "for a continuous equation, or test one value at a time with moment_test."
        )
    found = np.empty((len(equations.jumps), size))
    for row, test in zip(found, equations.jumps, strict=True):
        gap = named.build("add", test.args[0], named.build("neg", test.args[1]))
        if name in named.names(slope := named.differentiate(gap, name)):
            raise InputError(
                f"A comparison is not linear in {clip(name)}, so its jumps cannot be listed. "
                f"Solve it for {clip(name)}, as in 'log(x) <= t' for 'x <= exp(t)'."
            )
        row[:] = 0.0 - evaluate(gap, {**columns, name: np.float64(0)}) / evaluate(slope, columns)
    if not np.isfinite(found).any():
        raise InputError(f"No comparison switches as {clip(name)} moves. Check the equations.")
    return np.where(np.isfinite(found), found, found[np.isfinite(found)][0])


class StepProfile:
    """The statistic on the cells. `estimates` are the knots that fit best, in rising order.

    One equation is met where its mean reaches or jumps over 0, and `least` is then 0. `rows` are
    the places of the observations in the user's data, if some were left out.
    """

    def __init__(self, profile: ProfileDivergence, equations: Equations, rows: Any = None) -> None:
        self._profile = profile
        switches = np.sort(_switches(equations, profile.columns, profile.size), axis=0)
        self._knots, ranks = np.unique(switches, return_inverse=True)
        knots, margin = self._knots, 1 + abs(self._knots).max()
        between = np.r_[knots[0] - margin, knots[:-1] / 2 + knots[1:] / 2, knots[-1] + margin]
        # A point of each cell.
        self._inside = np.r_[np.c_[between[:-1], knots].ravel(), between[-1]]
        # An observation enters a new state at each of its knots, and just after it.
        starts = np.zeros((2 * len(switches) + 1, profile.size), dtype=int)
        starts[1::2] = 2 * ranks.reshape(switches.shape) + 1
        starts[2::2] = starts[1::2] + 1
        self._starts = np.minimum.accumulate(starts[::-1])[::-1]
        variables = {**profile.columns, equations.parameters[0]: self._inside[self._starts]}
        values = ArrayFormulas(equations.meanings)(variables)
        self._states = np.array([np.broadcast_to(u, starts.shape) for u in values])
        for j, _, i in np.argwhere(~np.isfinite(self._states)):
            raise undefined(j, i, rows)
        self._floor = self._by_signs()
        self.least, self._best = self._crossings() if equations.count == 1 else self._minima()
        self.estimates = np.unique(knots[np.minimum(self._best // 2, len(knots) - 1)])

    def _sums(self, terms: Any) -> Any:
        """The sum over the observations on each cell, from a term for each of their states."""
        steps = np.diff(terms, axis=0, prepend=0)
        return np.bincount(self._starts.ravel(), steps.ravel(), len(self._inside)).cumsum()

    def _by_signs(self) -> Any:
        """Infinity on the cells where an equation has one sign and so no weights, and else 0."""
        floor = np.zeros(len(self._inside))
        for u in self._states:
            above, below = self._sums(u > 0), self._sums(u < 0)
            is_ruled_out = (above == 0) != (below == 0)
            if self._profile.conjugate.is_scaled:  # tilting can keep to the zeros
                is_ruled_out &= above + below == self._profile.size
            floor[is_ruled_out] = math.inf
        return floor

    def weighting(self, value: float) -> Weighting | None:
        return self._profile.weighting(np.array([value]))

    def _solved(self, cell: int, bounds: Any) -> float:
        """The statistic on a cell. The lower bounds on all cells are raised by its multipliers."""
        conjugate, scale = self._profile.conjugate, 2 * self._profile.total
        if (found := self.weighting(self._inside[cell])) is None:
            bounds[cell] = math.inf
            return math.inf
        eta = np.tensordot(found.multipliers @ found.basis.matrix, self._states, 1)
        is_out = eta >= min(conjugate.ceiling, _STEEP)
        dual = self._sums(conjugate.terms(eta * ~is_out, np)[0] * self._profile.centre())
        dual = np.log(dual + 1e-11) if conjugate.is_scaled else dual
        np.fmax(bounds, np.where(self._sums(is_out), 0, -scale * dual), out=bounds)
        bounds[cell] = scale * found.divergence
        return float(bounds[cell])

    def _crossings(self) -> tuple[float, Any]:
        terms = self._states[0] * self._profile.centre()
        means = self._sums(terms)
        signs = np.sign(means) * (abs(means) > 1e-11 * abs(terms).sum())
        is_root = signs == 0
        is_root[1::2] |= (signs[:-1:2] * signs[2::2] <= 0) | (signs[:-1:2] * signs[1::2] < 0)
        if not is_root.any():
            raise EmptySetError(
                "The equation's mean has the same sign at every value of the parameter, so it has "
                "no root. Check the equation: a quantile needs a share between 0 and 1."
            )
        return 0.0, np.flatnonzero(is_root)

    def _minima(self) -> tuple[float, Any]:
        bounds, least = self._floor.copy(), math.inf
        is_open = np.ones(len(bounds), dtype=bool)
        while len(cells := np.flatnonzero(is_open & (bounds < least + 1e3 * _TIED))):
            is_open[cell := cells[len(cells) // 2]] = False
            least = min(least, self._solved(cell, bounds))
        if least == math.inf:
            raise InputError(
                "No weights were found that meet the equations, at any value of the parameter. "
                "Check those that do not have it."
            )
        return least, np.flatnonzero(bounds <= least + _TIED)

    def _end(self, cell: int, side: int) -> float:
        """The end of a cell on one side."""
        k = (cell - (side < 0)) // 2
        return float(self._knots[k]) if 0 <= k < len(self._knots) else side * math.inf

    def ties(self) -> list[tuple[float, float]]:
        """The ends of each stretch on which the fit is best."""
        runs = np.split(self._best, np.flatnonzero(np.diff(self._best) > 1) + 1)
        return [(self._end(run[0], -1), self._end(run[-1], 1)) for run in runs]

    def best_weighting(self) -> Weighting | None:
        return self.weighting(self._inside[self._best[0]])

    def held(self, value: float) -> tuple[float, Weighting | None]:
        """The statistic at a value, less the least, and its weights.

        A quantile t needs only P(x < t) <= share <= P(x <= t). So a knot takes the best of its own
        cell and the two beside it, and fits exactly if one equation jumps over 0 there.
        """
        k, values = int(self._knots.searchsorted(value)), [value]
        if k < len(self._knots) and self._knots[k] == value:
            if len(self._states) == 1 and 2 * k + 1 in self._best:
                return 0.0, self._unweighted()
            values = self._inside[2 * k : 2 * k + 3]
        found = filter(None, map(self.weighting, values))
        if (best := min(found, key=lambda f: f.divergence, default=None)) is None:
            return math.inf, None
        return max(2 * self._profile.total * best.divergence - self.least, 0.0), best

    def _unweighted(self) -> Weighting:
        """The empirical weights, which are those of an equation that is 0 everywhere."""
        zeros = np.zeros((1, self._profile.size))
        basis = independent(zeros, lambda where: zeros[:, where])
        assert basis is not None
        return Weighting(0.0, self._profile.centre(), basis, np.zeros(0), np.zeros((0, 0)))

    def chance_beyond(self) -> float:
        """For a quantile, the chance that a continuous sample lies wholly on one side of it."""
        first, last = self._states[0, 0], self._states[0, -1]
        if np.ptp(first) or np.ptp(last) or first[0] * last[0] >= 0:
            return 0.0
        share, total = first[0] / (first[0] - last[0]), self._profile.total
        return float(share**total + (1 - share) ** total)

    def has_equal_values(self) -> bool:
        """Whether several observations switch at the estimate."""
        is_switching = (self._starts == 2 * self._knots.searchsorted(self.estimates[0]) + 1).any(0)
        return bool(self._profile.centre() @ is_switching * self._profile.total > 1.5)

    def end(self, side: int, threshold: float) -> float:
        """The end, on one side, of the least closed interval around the confidence set."""
        bounds, limit = self._floor.copy(), self.least + threshold
        inner = int(self._best[0 if side < 0 else -1])
        while True:
            cells = np.flatnonzero(bounds <= limit)
            if not len(cells := cells[(cells - inner) * side > 0]):
                return self._end(inner, side)
            if self._solved(cell := int(cells[len(cells) // 2]), bounds) <= limit:
                inner = cell
