"""Letters in groups with given totals, and proportional fitting to those totals in float64.

Scaling each group to its total minimises the dual of the I-projection over the multipliers of one
grouping. A sweep does so for each in turn, and costs a pass over the letters for each. Slow sweeps
are extrapolated from the last few, by Anderson's method, wherever that lowers the dual.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from exactmaxent.budget import checkpoint
from exactmaxent.caching import cached_property

_MEMORY = 12  # the sweeps from which one is extrapolated
_QUICK = 0.45  # sweeps that each shrink the error by this factor are left alone

Axes = tuple[int, ...]


class Grouping:
    """`codes` has the group of each letter, and `shares` the total of p in each group."""

    def __init__(self, codes: Any, shares: Any) -> None:
        self.codes, self.shares = codes, shares

    def sums(self, weights: Any) -> Any:
        return np.bincount(self.codes, weights, len(self.shares))

    def scaled_sums(self, weights: Any, other: "Grouping", factors: Any) -> Any:
        """The sums, after each group of the other has been multiplied by its factor."""
        return self.sums(weights * other.spread(factors))

    def spread(self, values: Any) -> Any:
        """The value of each letter's group, in a shape that broadcasts to that of the letters."""
        return values[self.codes]


@cache
def _as_matrices(ndim: int, kept: Axes, scaled: Axes) -> tuple[Axes, Axes, Axes] | None:
    """The orders of the axes that make a scaled sum a stack of matrices times vectors, for BLAS.

    They are those of the weights, the factors and the result. Each grouping must lack one axis, and
    one of those two must be the last, along which the entries are adjacent.
    """
    summed, free = ([k for k in range(ndim) if k not in axes] for axes in (kept, scaled))
    if len(summed) != 1 or len(free) != 1 or summed == free or ndim - 1 not in summed + free:
        return None
    shared = [k for k in kept if k in scaled]
    return (
        (*shared, *free, *summed),
        tuple(map(scaled.index, shared + summed)),
        tuple(map((shared + free).index, kept)),
    )


class AxisGrouping(Grouping):
    """The cells of an array, by their levels on some `axes`, which ascend."""

    def __init__(self, shape: Sequence[int], axes: Sequence[int], shares: Any) -> None:
        self.shape, self.axes, self.shares = shape, list(axes), shares

    @cached_property
    def codes(self) -> Any:
        return np.broadcast_to(self.spread(np.arange(len(self.shares))), self.shape).ravel()

    def sums(self, weights: Any) -> Any:
        return np.einsum(weights, list(range(len(self.shape))), self.axes).ravel()

    def scaled_sums(self, weights: Any, other: Any, factors: Any) -> Any:
        factors = factors.reshape([self.shape[k] for k in other.axes])
        if (order := _as_matrices(weights.ndim, tuple(self.axes), tuple(other.axes))) is not None:
            columns = factors.transpose(order[1])[..., None]
            return (weights.transpose(order[0]) @ columns)[..., 0].transpose(order[2]).ravel()
        return np.einsum(weights, list(range(weights.ndim)), factors, other.axes, self.axes).ravel()

    def spread(self, values: Any) -> Any:
        return values.reshape([size if k in self.axes else 1 for k, size in enumerate(self.shape)])


class _Scaled:
    """Weights times a factor for each group. Factors are multiplied in as late as can be.

    One of them can instead join the pass that sums. With two groupings, that is all of them.
    """

    def __init__(self, weights: Any, groupings: Sequence[Grouping]) -> None:
        self._weights, self._groupings, self._is_own = weights, groupings, False
        self._pending: dict[int, Any] = {}  # the oldest first

    def scale(self, k: int, factors: Any) -> None:
        self._pending[k] = self._pending.pop(k) * factors if k in self._pending else factors

    def sums(self, k: int) -> Any:
        oldest = next((j for j in self._pending if j != k), None)
        weights, grouping = self.array(but=(k, oldest)), self._groupings[k]
        if oldest is None:
            found = grouping.sums(weights)
        else:
            found = grouping.scaled_sums(weights, self._groupings[oldest], self._pending[oldest])
        return found * self._pending[k] if k in self._pending else found

    def array(self, but: Sequence[int | None] = ()) -> Any:
        for k in [k for k in self._pending if k not in but]:
            factors = self._groupings[k].spread(self._pending.pop(k))
            self._weights = np.multiply(
                self._weights, factors, self._weights if self._is_own else None
            )
            self._is_own = True
        return self._weights


class Swept(NamedTuple):
    """The multipliers of all groups in one vector, and p if they meet the totals."""

    multipliers: Any
    p: Any = None


class _Extrapolation:
    """The fixed point of a map, as its last few values and steps predict it."""

    def __init__(self, metric: Any, value: Any, step: Any) -> None:
        self._metric, self._last, self._count = metric, (value, step * metric), 0
        self._moves, self._changes = np.empty((2, _MEMORY, len(metric)))
        self._gram = np.empty((_MEMORY, _MEMORY))

    def jump(self, value: Any, step: Any) -> Any:
        """How far to move on from the next value."""
        k, self._count, step = self._count % _MEMORY, self._count + 1, step * self._metric
        self._moves[k], self._changes[k] = value - self._last[0], step - self._last[1]
        self._last, used = (value, step), min(self._count, _MEMORY)
        changes, gram = self._changes[:used], self._gram[:used, :used]
        gram[k] = gram[:, k] = changes @ changes[k]
        ridge = np.diag(1e-12 * gram.diagonal() + 1e-300)
        found = -np.linalg.solve(gram + ridge, changes @ step) @ self._moves[:used]
        return found / max(1, abs(found).max() / 30)


def swept(weights: Any, groupings: Sequence[Grouping], tolerance: float, most: int) -> Swept:
    """At most so many sweeps, until each total is met within a relative tolerance.

    The weights must be 0 on each group whose share is. Then p = weights · exp(multipliers).
    """
    table, shares = _Scaled(weights, groupings), np.concatenate([g.shares for g in groupings])
    ends = np.cumsum([0, *(len(g.shares) for g in groupings)])
    parts = list(map(slice, ends[:-1], ends[1:]))
    empty, ratios = (shares == 0) * 1.0, np.ones(len(shares))
    padded, best = shares + empty, np.zeros(len(shares))
    start, met, errors, leap, highest = best, -1, [np.inf], None, -np.inf
    for left in reversed(range(most)):
        checkpoint("Proportional fitting")
        before, errors = max(errors), []
        for k, part in enumerate(parts):
            ratio = padded[part] / (table.sums(k) + empty[part])
            errors.append(max(ratio.max() - 1, 1 - ratio.min()))
            if not errors[-1] < np.inf:
                return Swept(best)
            table.scale(k, ratio)
            ratios[part] *= ratio
            met = met + 1 if errors[-1] < tolerance and met >= 0 else 0
            if met >= len(parts) - 1:
                return Swept(start + np.log(ratios), table.array())
        if left and leap is None and max(errors) < _QUICK * before:
            continue
        step, ratios[:] = np.log(ratios), 1
        start = end = start + step
        height, jump = end @ shares, None  # p sums to 1, so this is minus the dual
        if not np.isfinite(height):
            break
        if leap is not None and height < highest - 1e-14 * (1 + abs(end) @ shares):
            jump, leap = best - end, None
        else:
            if leap is not None:
                jump = leap.jump(end, step)
            elif highest > -np.inf:
                leap = _Extrapolation(np.sqrt(shares), end, step)
            best, highest = end, height
        if jump is not None:
            start, met = end + jump, -1
            for k, part in enumerate(parts):
                table.scale(k, np.exp(jump[part]))
    return Swept(best)
