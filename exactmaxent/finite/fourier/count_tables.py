"""Independent counts on finite tables, tilted so that a box of totals is typical.

The first total is the number of draws. Floats find the tilt, and any tilt gives a true enclosure.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from exactmaxent.budget import checkpoint
from exactmaxent.finite.fourier.table_bands import TableBand
from exactmaxent.finite.fourier.trapezoid import Total
from exactmaxent.numeric.box_tilt import Slopes, best_tilt, chernoff_exponent
from exactmaxent.numeric.linear import ball_dot

_TOLERANCE = 1e-3  # nats that a further step of the tilt may promise
_LIGHTER = 1.5  # what the logarithm of Chernoff's bound may lose by a lighter tilt
_FINE = 64  # the deviation from which a lattice may be treated as a continuum


class CountTable(NamedTuple):
    """For each class: how many letters it has, and the logarithm of its term at each count."""

    sizes: list[int]
    counts: list[list[int]]
    logs: list[list[arb]]


class TiltedCounts(NamedTuple):
    """The law of each class's count, and the `values` that it adds to each total.

    The types on the table weigh exp(`log_factor`) (E g + `trimmed` θ), for some θ from 0 to 1.
    """

    sizes: list[int]
    counts: list[list[int]]
    p: list[list[arb]]
    values: list[list[list[int]]]
    totals: list[Total]
    log_factor: arb
    trimmed: arb


def in_unit(values: list[list[int]]) -> tuple[int, Any]:
    """The greatest of some whole values in size, and all of them over it in one array."""
    flat = [x for row in values for x in row]
    unit = max(1, *map(abs, flat))
    return unit, np.array([x / unit for x in flat])


class Saddle:
    """The multipliers λ that minimise Chernoff's bound on the terms in a box."""

    def __init__(self, table: CountTable, sums: Sequence[TableBand]) -> None:
        self._table, lengths = table, list(map(len, table.counts))
        self._starts, self._lengths = np.cumsum([0, *lengths[:-1]]), lengths
        self._sizes = np.array(table.sizes, dtype=float)
        self._logs = np.array([float(x) for row in table.logs for x in row])
        self._exponents = self._logs
        self._sums = list(sums)
        self._shear()
        self._sums = [band.capped(table.sizes) for band in self._sums]
        self.log_bound = self._minimise()
        if self.log_bound > -math.inf:  # the tilt has changed how the totals go together
            self._shear()
            self.log_bound = self._minimise()
        if self.log_bound > -math.inf:
            self._lighten()

    def _split(self, entries: Any) -> list[Any]:
        return np.split(entries, self._starts[1:])

    def _law(self, exponents: Any) -> tuple[Any, Any]:
        """The probability of each count, and the logarithm of each class's sum."""
        tops = np.maximum.reduceat(exponents, self._starts)
        terms = np.exp(exponents - np.repeat(tops, self._lengths))
        sums = np.add.reduceat(terms, self._starts)
        return terms / np.repeat(sums, self._lengths), tops + np.log(sums)

    def _load(self) -> None:
        """The values and the bounds as floats, each total in a unit of its own."""
        self._units, features = zip(*(in_unit(band.values) for band in self._sums), strict=True)
        self._features = np.array(features)
        ends = []
        for band, unit in zip(self._sums, self._units, strict=True):
            far = 2 * sum(self._table.sizes) * unit
            ends.append([min(max(end, -far), far) / unit for end in (band.low, band.high)])
        self._lows, self._highs = np.array(ends).T

    def _moments(self) -> tuple[Any, Any]:
        """The means and the covariance of the totals under the current tilt."""
        p = self._law(self._exponents)[0]
        means = np.add.reduceat(self._features * p, self._starts, axis=1)
        centred = self._features - np.repeat(means, self._lengths, axis=1)
        return means @ self._sizes, (
            centred * (p * np.repeat(self._sizes, self._lengths))
        ) @ centred.T

    def _shear(self) -> None:
        """Take from each total the multiples of the equalities that leave it the least spread."""
        modes = [int(np.argmax(row)) for row in self._split(self._exponents)]
        sums = self._sums = [band.centred(modes, self._table.sizes) for band in self._sums]
        for j in range(len(sums)):
            if sums[j].low != sums[j].high:
                continue
            self._load()
            spread = self._moments()[1]
            for k in range(len(sums)):
                if spread[j, j] > 1e-12 and (k > j or sums[k].low != sums[k].high):
                    top, bottom = float(spread[j, k] / spread[j, j]).as_integer_ratio()
                    top, bottom = top * self._units[k], bottom * self._units[j]
                    sums[k] = sums[k].less((2 * top + bottom) // (2 * bottom), sums[j]).reduced()

    def _minimise(self) -> float:
        """The least bound, or -∞ for an empty box."""
        if any(band.low > band.high for band in self._sums):
            return -math.inf
        self._load()
        self._slopes = np.zeros(len(self._sums))  # in the units of the features
        return self._descend(np.ones(len(self._sums), bool))

    def _lighten(self) -> None:
        """Tilt the inequalities less, if that costs the bound little and narrows the totals.

        A tilt towards the upper tail of a convex statistic spreads every count, and so the grid.
        """
        best, spread = self._slopes, np.diag(self._moments()[1])
        is_equality = self._lows == self._highs
        for fraction in (0, 0.35, 0.6, 0.8) if best[~is_equality].any() else ():
            self._slopes = best * np.where(is_equality, 1, fraction)
            if self._descend(is_equality) < self.log_bound + _LIGHTER:
                if np.prod((np.diag(self._moments()[1]) + 1e-30) / (spread + 1e-30)) < 0.6:
                    return
                break
        self._slopes, self._exponents = best, self._logs + best @ self._features

    def _descend(self, free: Any) -> float:
        """The least bound over the `free` multipliers, or -∞ if it is below every type's term."""
        least = float(np.minimum.reduceat(self._logs, self._starts) @ self._sizes) - 1
        start, lows, highs = self._slopes, self._lows[free], self._highs[free]
        corner = start @ np.where(start > 0, self._lows, self._highs)

        def move(step: Sequence[arb]) -> None:
            self._slopes = start.copy()
            self._slopes[free] += list(map(float, step))
            self._exponents = self._logs + self._slopes @ self._features

        def value(step: Sequence[arb]) -> arb:
            move(step)
            return arb(self._law(self._exponents)[1] @ self._sizes - corner)

        def slopes(step: Sequence[arb]) -> Slopes:
            move(step)
            means, spread = self._moments()
            means, spread = means[free], spread[np.ix_(free, free)]
            # The ridge keeps a step finite where the tilted totals have almost no variance.
            misses = np.abs(means - np.clip(means, lows, highs))
            spread += np.diag(1e-10 * np.diag(spread) + 1e-4 * misses / (1 - least) + 1e-30)
            return list(map(arb, means)), [list(map(arb, row)) for row in spread]

        bounds = list(zip(map(arb, lows), map(arb, highs), strict=True))
        step = best_tilt(value, slopes, bounds, _TOLERANCE, arb(least))
        bound = float(chernoff_exponent(value(step), step, bounds))
        return -math.inf if bound < least else bound

    def rarest(self) -> float:
        """About the logarithm of the least mean count, among the letters that can occur."""
        p, counts = self._law(self._exponents)[0], np.concatenate(self._table.counts)
        means = np.add.reduceat(p * counts, self._starts)
        possible = [mean for mean, row in zip(means, self._table.counts, strict=True) if row[-1]]
        return math.log(max(min([1.0, *possible]), 1e-300))

    def tilted(self, depth: float) -> TiltedCounts | None:
        """The tilted law in balls, without the counts that are less likely than about exp(-depth).

        None if the exponents are too large for floats to tell which those are.
        """
        sizes, counts, logs = self._table
        if np.abs(self._logs).max() + np.abs(self._slopes).sum() > 2.0**40:
            return None
        slopes = [(arb(s) / unit).mid() for s, unit in zip(self._slopes, self._units, strict=True)]
        means, spread = self._moments()
        kept, p, log_factor, excess = [], [], arb(0), arb(0)
        for c, exponents in enumerate(self._split(self._exponents)):
            checkpoint("The Fourier sum")
            # Each exponent is off by under 1/2, so no term left out exceeds 2 exp(cut).
            cut = float(exponents.max()) - depth - math.log(2 * len(exponents) * sum(sizes))
            places = np.flatnonzero(exponents >= cut).tolist()
            terms = [
                (logs[c][k] + ball_dot(slopes, [band.values[c][k] for band in self._sums])).exp()
                for k in places
            ]
            total = sum(terms, arb(0))
            kept.append(places)
            p.append([term / total for term in terms])
            log_factor += sizes[c] * total.log()
            excess += 2 * sizes[c] * (len(exponents) - len(places)) * arb(cut).exp() / total

        def trimmed(rows: list[list[int]]) -> list[list[int]]:
            return [[row[k] for k in places] for row, places in zip(rows, kept, strict=True)]

        values, totals = [trimmed(band.values) for band in self._sums], []
        for j, (band, slope) in enumerate(zip(self._sums, slopes, strict=True)):
            least, most = TableBand(values[j], 0, 0).extremes(sizes)
            low = band.low
            high, doubt = (max(most, low), 0) if band.high == math.inf else (band.high, band.doubt)
            deviation = (arb(math.sqrt(max(spread[j, j], 0))) * self._units[j]).mid()
            mean, fine = arb(means[j]) * self._units[j], low < high and deviation > _FINE
            totals.append(
                Total(low, high, slope, mean, deviation, least, most, (band.doubt, doubt), fine)
            )
            log_factor -= slope * totals[-1].corner
        return TiltedCounts(sizes, trimmed(counts), p, values, totals, log_factor, excess.expm1())
