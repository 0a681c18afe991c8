"""E g(S) for tilted totals S, by the trapezoid rule on the Fourier integral.

After tilting by λ, the weight of a box is a known factor times E g(S). Here g(s) = exp(-λ·(s - c))
on the box, for the corner c that λ points from, so 0 <= g <= 1. The bound of Chernoff (1952) gives
a window that holds S but for a small chance. Repeating g with a period beyond the window makes the
rule exact, and a `Transform` sums the nodes that matter.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from flint import arb, ctx

from exactmaxent.budget import Cost, checkpoint
from exactmaxent.errors import TooExpensiveError
from exactmaxent.finite.fourier.kernels import SHARPNESS, Axis
from exactmaxent.numeric.precision import floor_mid, plus_minus

MAX_AXES = 6
_PILOT_BITS = 5
# Shares of the error that is allowed: for the gap, for the nodes left out, and for the windows.
_GAP_SHARE, _NODE_SHARE, _WINDOW_SHARE = 0.75, 0.15, 0.03


class Total(NamedTuple):
    """A whole-number total, which the set confines from `low` to `high`, and its tilted law.

    It lies from `least` to `most`, where those are known. Within `doubt` inside each bound it is
    unknown whether the set holds. If it is `fine`, its lattice may be treated as a continuum.
    `mean` and `deviation` only steer.
    """

    low: int
    high: int
    slope: arb
    mean: arb
    deviation: arb
    least: int | None = None
    most: int | None = None
    doubt: tuple[int, int] = (0, 0)
    fine: bool = False

    def share(self) -> arb:
        """About the mean of this total's factor in g, by the normal approximation."""
        length = arb(self.high - self.low + 1)
        if self.slope != 0:
            length = length.min(1 + 1 / abs(self.slope))
        inside = (self.mean - self.low).min(self.high - self.mean) / (self.deviation + 1)
        outside = (-inside).max(0).min(3)
        share = length / (2 * length + 2.5 * self.deviation) / (outside * outside / 2).exp()
        return arb(1) if inside > 2 else share.mid()

    def hazard(self) -> arb:
        """About the density of the total at its bounds, times g there, over the `share`.

        The relative gap between the kernels is about this times their wavelength.
        """
        total = arb(0)
        for end in (self.low, self.high):
            distance = abs(end - self.mean) / (self.deviation + 1)
            if (
                self.slope == 0
                or end == self.corner
                or abs(self.slope) * (self.high - self.low) < 2
            ):
                total += (-distance * distance.min(2.5).max(1) / 2).exp()
        return total / (2.5 * self.deviation + 1) / self.share()

    @property
    def corner(self) -> int:
        """The bound at which the total's factor in g is 1."""
        return self.low if self.slope > 0 else self.high


class Integrals(NamedTuple):
    """E H(S) and E D(S) under each law. E g(S) lies within the second of the first."""

    values: Sequence[arb]
    gaps: Sequence[arb]

    def enclosures(self) -> list[arb]:
        return [value + plus_minus(gap) for value, gap in zip(*self, strict=True)]


class Transform(Protocol):
    """The characteristic functions of the `totals` under one or more laws, which are alike."""

    totals: Sequence[Total]
    laws: int

    def cumulant(self, index: int, t: arb) -> arb:
        """An upper bound on log E exp(t S) for one total, under every law. It may be infinite."""

    def integrals(self, axes: Sequence[Axis], allowance: arb) -> tuple[Integrals, arb]:
        """The trapezoid rule on a grid, and a bound on its errors in E H and E D together.

        That bound should be below the allowance.
        """

    def cost(self, axes: Sequence[Axis], allowance: arb) -> Cost: ...


def tail_point(transform: Transform, index: int, side: int, depth: arb, in_g: bool = False) -> int:
    """A point beyond which, on one side, a total has probability under exp(-depth).

    With `in_g`, it is the mean of the total's factor in g that is so small there. By Chernoff's
    bound, any t > 0 gives such a point, and a few are tried.
    """
    total = transform.totals[index]
    origin, slope = (total.corner, abs(total.slope)) if in_g else (0, arb(0))

    def bound(t: arb) -> arb:
        cumulant = transform.cumulant(index, side * t) - side * t * origin
        return ((cumulant + depth) / (t + slope)).upper()

    t = ((2 * depth).sqrt() / (total.deviation + 1)).mid()  # the best t for a normal law
    while not (best := bound(t)).is_finite():
        checkpoint("The Fourier sum")
        t /= 2
    for factor in (0.625, 1.5):
        while (better := bound((t * factor).mid())) < best - (total.deviation + 1) / 100:
            t, best = (t * factor).mid(), better
    return origin + side * (floor_mid(best) + 1)


class _Grid(NamedTuple):
    axes: list[Axis]
    allowance: arb
    error: arb  # of the windows and of the cut


class Inversion:
    """Integrals of relative radius about 2^-bits, for any bits. Use it at one precision at a time.

    With `finer`, all errors but the gap are that many bits smaller, so that differences of the
    integrals keep their digits. Without `smooth`, no lattice is treated as a continuum by choice.
    """

    def __init__(self, transform: Transform, finer: int = 0, smooth: bool = True) -> None:
        self._transform, self._finer, self._smooth = transform, finer, smooth
        self._share = math.prod((total.share() for total in transform.totals), start=arb(1))
        self._density: arb | None = None  # the measured hazard over the guessed one
        self._priced: dict[tuple[int, int], _Grid] = {}  # by the bits and the precision

    def _window(self, index: int, depth: arb) -> tuple[int, int]:
        total = self._transform.totals[index]
        low, high = (tail_point(self._transform, index, side, depth) for side in (-1, 1))
        return (
            low if total.least is None else max(low, total.least),
            high if total.most is None else min(high, total.most),
        )

    def _axis(self, index: int, depth: arb, resolution: arb) -> Axis | None:
        """The axis of one total, or None if its bounds hold throughout its window."""
        total, (low, high) = self._transform.totals[index], self._window(index, depth)
        slope, (below, above) = total.slope, total.doubt
        is_open = total.low + below <= low, total.high - above >= high
        if slope == 0 and all(is_open):
            return None

        def cut(first: int, last: int) -> tuple[int, int, int]:
            if slope != 0:  # farther from the corner than this, g < ε
                reach = floor_mid((depth / abs(slope)).upper()) + 1
                first, last = max(first, total.corner - reach), min(last, total.corner + reach)
            return first, last, (max(high - first, last - low, last - first, 0) + 1) | 1

        exact = Axis(index, slope, total.corner, *cut(max(total.low, low), min(total.high, high)))
        if exact.first > exact.last or not (below or above or (total.fine and self._smooth)):
            return exact
        # A jump where the set does not end is moved away from the window, since it widens D.
        margin = (high - low) // 32 + 1
        first = low - margin if is_open[0] and not slope > 0 else max(total.low, low - margin)
        last = high + margin if is_open[1] and not slope < 0 else min(total.high, high + margin)
        if slope > 0:
            last = max(first, min(last, tail_point(self._transform, index, 1, depth, True)))
        elif slope < 0:
            first = min(last, max(first, tail_point(self._transform, index, -1, depth, True)))
        first, last, period = cut(first, last)
        period += margin
        degree = floor_mid(period * (resolution * total.hazard()).max(2 * abs(slope)))
        degree += floor_mid(2 * resolution.sqrt()) + 4  # for the tails of Fejér's kernel
        if not below and not above:
            if 8 * degree > exact.period or total.low == total.high:
                return exact
        elif degree * SHARPNESS * max(below, above) > period:
            raise TooExpensiveError("The Fourier sum cannot resolve a total so finely.")
        return Axis(index, slope, total.corner, first, last, period, degree)

    def _grid(self, bits: int) -> _Grid:
        totals = self._transform.totals
        allowance = (_NODE_SHARE * self._share * arb((1, -bits - self._finer))).mid()
        fine = sum(total.fine or any(total.doubt) for total in totals)
        # Differences need the errors of E H and E D themselves, and each axis has H + 2D < 5.
        terms = (2 * len(totals) + fine + 1) * 5 ** (fine if self._finer else 0)
        depth = (terms / allowance * (_NODE_SHARE / _WINDOW_SHARE)).log().upper()
        density = arb(1) if self._density is None else self._density
        resolution = density * fine * arb((1, bits)) / (2 * _GAP_SHARE)
        axes = (self._axis(index, depth, resolution) for index in range(len(totals)))
        return _Grid(list(filter(None, axes)), allowance, terms * (-depth).exp())

    def cost(self, bits: int) -> Cost | None:
        """None if the grid has too many axes, or needs a finer rounding of the totals."""
        try:
            axes, allowance, _ = self._priced[bits, ctx.prec] = self._grid(bits)
        except TooExpensiveError:
            return None
        if len(axes) > MAX_AXES:
            return None
        if not axes or any(axis.first > axis.last for axis in axes):
            return Cost(0)
        smoothed = sum(axis.degree is not None for axis in axes)
        return self._transform.cost(axes, allowance)._replace(growth=2.0**smoothed)

    def _summed(self, grid: _Grid) -> Integrals:
        laws, error = self._transform.laws, plus_minus(grid.error)
        if any(axis.first > axis.last for axis in grid.axes):
            return Integrals([error] * laws, [arb(0)] * laws)
        if not grid.axes:
            return Integrals([1 + error] * laws, [arb(0)] * laws)
        (values, gaps), lost = self._transform.integrals(grid.axes, grid.allowance)
        error += plus_minus(lost)
        if all(axis.degree is None for axis in grid.axes):
            gaps = [arb(0)] * laws
        elif self._finer:
            gaps = [gap + error for gap in gaps]
        return Integrals([value + error for value in values], gaps)

    def run(self, bits: int) -> Integrals:
        """A rough first sum measures the density at the boundary, if a degree depends on it."""
        grid = self._priced.pop((bits, ctx.prec), None) or self._grid(bits)
        if self._density is None and any(axis.degree for axis in grid.axes):
            rough = Inversion(self._transform, 0, self._smooth)
            values, gaps = rough._summed(rough._grid(_PILOT_BITS))
            self._density = arb(1)
            if all(value > 0 for value in values):
                self._share = min(value.mid() for value in values)
                widest = max((gap / v).mid() for v, gap in zip(values, gaps, strict=True))
                if widest > 0:
                    self._density = (widest * 2**_PILOT_BITS / _GAP_SHARE).max(1 / 8).min(16).mid()
            grid = self._grid(bits)
        return self._summed(grid)
