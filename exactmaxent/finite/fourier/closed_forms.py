"""The characteristic function of linear totals, in closed form and in ball arithmetic.

For independent draws it is φ(θ)^N. For an urn the counts are made independent, and their sum is one
more total; it is then a product of one binomial for each class. Either is asked for the laws of
several completions at once: each has a few classes drawn beforehand, and N draws to go. How many
nodes matter depends on the digits, and not on N.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations, islice, pairwise
from operator import mul
from typing import Any

import numpy as np
from flint import acb, acb_mat, arb, ctx, fmpq

from exactmaxent.budget import Cost, advance
from exactmaxent.caching import cached_property
from exactmaxent.costs import ARRAY_CALL, ARRAY_ENTRY, FLINT_ENTRY, FUNCTION, STEP, multiplication
from exactmaxent.finite.fourier.kernels import Axis, combined, wave
from exactmaxent.finite.fourier.peaks import (
    ROUNDING,
    Boxes,
    Decay,
    Peaks,
    Rays,
    float_above,
    float_below,
)
from exactmaxent.finite.fourier.trapezoid import Integrals, Total
from exactmaxent.finite.moment_sums import Drawn
from exactmaxent.finite.tilting import TiltedBox, covariance
from exactmaxent.geometry.marginal import Band, Vector
from exactmaxent.numeric.float_functions import half_angle, log1p_below
from exactmaxent.numeric.linear import ball_dot
from exactmaxent.numeric.precision import floor_mid, log2_bound

FINE = 4096  # values from which a lattice may be treated as a continuum
_ALL_PAIRS = 6  # classes up to which every pair is used
_MAX_PAIRS = 15


def principal_power(base: acb, exponent: fmpq) -> acb:
    """The principal power. The exponent is whole unless the base lies right of the origin."""
    if exponent.q != 1 or (base.real > 0 and abs(exponent) > 64):
        return (base.log() * exponent).exp()
    return base ** int(exponent.p)


class ClosedTransform(ABC):
    """The `Transform` of a tilted box, with one law for each of the `shifts`.

    A shift lists the classes that are drawn beforehand, and `size` draws are left after them.
    `columns` has the values of the classes for each total. Make and use it at one precision.
    """

    totals: Sequence[Total]
    columns: list[Vector]

    def __init__(self, tilt: TiltedBox, size: int, shifts: Sequence[Drawn]) -> None:
        self.tilt, self.size, self.shifts, self.laws = tilt, size, shifts, len(shifts)
        self._order = len(shifts[0])
        self._drawn = sorted({c for drawn in shifts for c in drawn})
        self._rates = tilt.rates()
        self._searches: dict[tuple[Any, ...], Peaks] = {}  # `integrals` goes on from `cost`

    @abstractmethod
    def _log_mass(self, rates: Sequence[arb]) -> arb:
        """The logarithm of the generating function at these `rates`."""

    @abstractmethod
    def _draw(self, rate: Any) -> Any:
        """The factor by which a class that is drawn beforehand multiplies that function."""

    @abstractmethod
    def _characteristic(self, phases: Sequence[acb]) -> acb:
        """Φ with no class drawn, from exp(iθ·x) for each class."""

    @abstractmethod
    def _decay(self, axes: Sequence[Axis], points: Sequence[Vector]) -> Decay: ...

    def _points(self, axes: Sequence[Axis]) -> list[Vector]:
        return list(zip(*(self.columns[axis.index] for axis in axes), strict=True))

    def factors(self) -> list[arb]:
        """For each completion, its weight over E g."""
        tilt = self.tilt
        corners = (
            b.low if a > 0 else b.high for a, b in zip(tilt.multipliers, tilt.bands, strict=True)
        )
        exponent = ball_dot([tilt.level, *tilt.multipliers], [tilt.size, *corners])
        common = (self._log_mass(self._rates) - exponent).exp()
        draws = {c: self._draw(self._rates[c]) for c in self._drawn}
        return [math.prod(map(draws.__getitem__, drawn), start=common) for drawn in self.shifts]

    def cumulant(self, index: int, t: arb) -> arb:
        rates = [z * (t * x).exp() for z, x in zip(self._rates, self.columns[index], strict=True)]
        total = self._log_mass(rates) - self._log_total
        if self._order and total.is_finite():
            ratios = (self._draw(rates[c]) / self._draw(self._rates[c]) for c in self._drawn)
            total += self._order * max(ratio.abs_upper() for ratio in ratios).log()
        return total

    @cached_property
    def _log_total(self) -> arb:
        return self._log_mass(self._rates)

    def _peaks(self, axes: Sequence[Axis], allowance: arb) -> Peaks:
        if (key := (*axes, log2_bound(allowance))) not in self._searches:
            points, deviations = self._points(axes), [self.totals[a.index].deviation for a in axes]
            decay = self._decay(axes, points)
            self._searches[key] = Peaks(axes, points, deviations, self.tilt.size, decay, allowance)
        return self._searches[key]

    def integrals(
        self, axes: Sequence[Axis], allowance: arb, series: Callable[[Vector], acb] | None = None
    ) -> tuple[Integrals, arb]:
        """A `series` replaces the coefficients of the axes, which still bound what is left out."""
        classes, smoothed = len(self._rates), any(axis.degree for axis in axes)

        @lru_cache(10**6 // classes + 1)
        def column(j: int, k: int) -> list[acb]:
            values = self.columns[axes[j].index]
            known = {x: wave(k * x, axes[j].period) for x in set(values)}
            return [known[x] for x in values]

        scales = [1 / self._draw(self._rates[c]) for c in self._drawn]
        sums = [[arb(0)] * self.laws for _ in range(1 + smoothed)]
        peaks = self._peaks(axes, allowance)
        nodes = peaks.nodes()
        while batch := list(islice(nodes, 2000 // classes + 10)):
            advance("The Fourier sum")
            terms, draws = [], []
            for node in batch:
                phases = column(0, node[0])
                for j in range(1, len(node)):
                    phases = list(map(mul, phases, column(j, node[j])))
                phi = self._characteristic(phases) * (2 if node[0] else 1)  # -k is its conjugate
                if series is None:
                    pairs = [axis.coefficients(k) for axis, k in zip(axes, node, strict=True)]
                    kernels = combined(pairs) if smoothed else [math.prod(h for h, _ in pairs)]
                else:
                    kernels = [series(node)]
                terms.append([phi * kernel for kernel in kernels])
                waves = (self._draw(self._rates[c] * phases[c]) for c in self._drawn)
                draws.append(list(map(mul, waves, scales)))
            for k, part in enumerate(zip(*terms, strict=True)):
                sums[k] = [
                    a + b.real for a, b in zip(sums[k], self._shifted(part, draws), strict=True)
                ]
        return Integrals(sums[0], sums[-1]), peaks.left_out

    def _shifted(self, terms: Sequence[acb], draws: list[list[acb]]) -> list[acb]:
        """For each shift, the sum over the nodes of the term times its classes' `draws`."""
        if not self._order:
            return [sum(terms, acb(0))]
        place = {c: k for k, c in enumerate(self._drawn)}
        if self._order == 1:
            found = acb_mat([list(terms)]) * acb_mat(draws)
            return [found[0, place[c]] for (c,) in self.shifts]
        scaled = [[term * x for x in row] for term, row in zip(terms, draws, strict=True)]
        found = acb_mat(scaled).transpose() * acb_mat(draws)
        return [found[place[c], place[d]] for c, d in self.shifts]

    def cost(self, axes: Sequence[Axis], allowance: arb) -> Cost:
        peaks, classes, count = self._peaks(axes, allowance), len(self._rates), len(axes)
        nodes = peaks.estimate() + 1
        if count > 2 and 5 * 10**4 < nodes < 10**7:  # a small sample can miss a thin ridge
            nodes = peaks.estimate(12) + 1
        product = 15 * FLINT_ENTRY + 4 * multiplication(ctx.prec)
        entry = ARRAY_ENTRY if self.tilt.size.bit_length() <= 44 else STEP / 10
        search = peaks.batches * 100 * ARRAY_CALL + peaks.boxes * (classes + 5) * 40 * entry
        columns = min(nodes, 3 * nodes ** (1 / count)) * count * (classes + 10) * 6 * product
        node = 10 * FUNCTION + product * (
            self._node_products() + classes * count + 6 * len(self._drawn) + self.laws / 2
        )
        return Cost(
            search + columns + nodes * node, min(nodes * classes, 1e6) * (200 + ctx.prec / 4)
        )

    @abstractmethod
    def _node_products(self) -> int:
        """About how many products of balls `_characteristic` is worth."""


class IndependentDraws(ClosedTransform):
    """Φ = φ^N, for the characteristic function φ of one draw."""

    def __init__(self, tilt: TiltedBox, size: int, shifts: Sequence[Drawn]) -> None:
        super().__init__(tilt, size, shifts)
        self._p, n = tilt.spread(), tilt.size
        self.columns = [band.values for band in tilt.bands]
        self.totals = [
            Total(
                *band[1:],
                slope,
                n * ball_dot(self._p, band.values),
                (n * covariance(self._p, [band])[0, 0]).abs_upper().sqrt().mid(),
                0,
                n * max(band.values),
                doubt,
                max(band.values) > FINE,
            )
            for band, slope, doubt in zip(tilt.bands, tilt.multipliers, tilt.doubts, strict=True)
        ]

    def _log_mass(self, rates: Sequence[arb]) -> arb:
        return self.size * ball_dot(rates, self.tilt.weights).log()

    def _draw(self, rate: Any) -> Any:
        return rate

    def _characteristic(self, phases: Sequence[acb]) -> acb:
        return principal_power(sum(map(mul, phases, self._p), acb(0)), fmpq(self.size))

    def _node_products(self) -> int:
        return 25 + 2 * len(self._p)

    def _decay(self, axes: Sequence[Axis], points: Sequence[Vector]) -> Decay:
        """ψ² = 1 - |φ|² = Σ_{i<j} 4 p_i p_j sin²((x_i - x_j)·θ/2) has two lower bounds on a box.

        One keeps some of the pairs, and clears the many peaks that wide gaps make. The other uses
        that ψ is subadditive: |ψ(θ + h) - ψ(θ)|² <= hᵀΣh, for the covariance Σ of one draw.
        """
        p, size = np.array(list(map(float, self._p))), float(self.size)
        ranked = sorted(range(len(p)), key=points.__getitem__)
        gaps = {
            (i, j): tuple(a - b for a, b in zip(points[i], points[j], strict=True))
            for i, j in (combinations(ranked, 2) if len(p) <= _ALL_PAIRS else pairwise(ranked))
        }
        pairs = sorted(gaps, key=lambda pair: sum(map(abs, gaps[pair])))[:_MAX_PAIRS]
        rays, (left, right) = Rays(axes, [gaps[pair] for pair in pairs]), np.array(pairs).T
        strengths = np.array([float_below(4 * self._p[i] * self._p[j]) for i, j in pairs])
        spread = covariance(self._p, [Band(self.columns[axis.index], 0, 0) for axis in axes])
        heaviest, indices = int(np.argmax(p)), range(len(axes))
        # Floats for p and the sines leave this relative error in each sum over the classes.
        error = (len(p) + 200) * 2.0**-50 + max(float(x.rad() / x.mid()) for x in self._p) * 8

        def decay(boxes: Boxes) -> Any:
            squared = rays(boxes, boxes.phases[:, left] - boxes.phases[:, right]) @ strengths
            h = [arb(w // 2) / axis.period for w, axis in zip(boxes.widths, axes, strict=True)]
            form = sum((abs(spread[j, k]) * h[j] * h[k] for j in indices for k in indices), arb(0))
            reach = float_above(form.abs_upper().sqrt()) + 2 * boxes.doubt
            radius = 2 * math.pi * reach / ROUNDING
            if radius < 1:
                s, c = half_angle(boxes.turns(boxes.phases - boxes.phases[:, [heaviest]]))
                # φ = 1 - a + ib, and b² <= 2a.
                a, b = 2 * ((s * s) @ p), 2 * ((s * c) @ p)
                centre = np.sqrt(np.maximum(a * (2 - a - 8 * error) - b * b - 1e-290, 0))
                squared = np.maximum(squared, np.maximum(centre * ROUNDING - radius, 0) ** 2)
            squared *= ROUNDING
            return size / 2 * log1p_below(squared / (1 - squared))

        return decay


class UrnCounts(ClosedTransform):
    """Φ = Π ((1 - r e^(iθ·x))/(1 - r))^(-a/c) over the classes, with a balls and r = c|c|z."""

    def __init__(self, tilt: TiltedBox, size: int, shifts: Sequence[Drawn]) -> None:
        super().__init__(tilt, size, shifts)
        n, self._gamma = tilt.size, tilt.c * abs(tilt.c)
        self._exponents = [fmpq(-a, tilt.c) for a in tilt.weights]
        self._ratios = [self._gamma * z for z in self._rates]
        means = [-e * r / (1 - r) for e, r in zip(self._exponents, self._ratios, strict=True)]
        variances = [mean / (1 - r) for mean, r in zip(means, self._ratios, strict=True)]

        def total(band: Band, slope: arb, doubt: tuple[int, int]) -> Total:
            variance = ball_dot(variances, [x * x for x in band.values]).abs_upper()
            mean, fine = ball_dot(means, band.values), max(band.values) - min(band.values) > FINE
            return Total(*band[1:], slope, mean, variance.sqrt().mid(), doubt=doubt, fine=fine)

        # Less a multiple of the number of draws, a total is nearly uncorrelated with that number.
        bands, spread = [Band((1,) * len(means), n, n)], tilt.spread()
        for values, low, high in tilt.bands:
            shift = floor_mid(ball_dot(spread, values) + 0.5)
            bands.append(Band(tuple(x - shift for x in values), low - shift * n, high - shift * n))
        self.columns = [band.values for band in bands]
        self.totals = list(map(total, bands, [arb(0), *tilt.multipliers], [(0, 0), *tilt.doubts]))

    def _log_mass(self, rates: Sequence[arb]) -> arb:
        return ball_dot([(-self._gamma * z).log1p() for z in rates], map(arb, self._exponents))

    def _draw(self, rate: Any) -> Any:
        return rate / (1 - self._gamma * rate)

    def _characteristic(self, phases: Sequence[acb]) -> acb:
        triples = zip(self._ratios, phases, self._exponents, strict=True)
        return math.prod(
            (principal_power((1 - r * x) / (1 - r), e) for r, x, e in triples), start=acb(1)
        )

    def _node_products(self) -> int:
        return 40 * len(self._ratios)

    def _decay(self, axes: Sequence[Axis], points: Sequence[Vector]) -> Decay:
        """A class's factor has the modulus (1 + 4r sin²(θ·x/2)/(1 - r)²)^(-a/2c).

        A draw beforehand adds balls, which only lowers that, or takes one away.
        """
        c, rays = self.tilt.c, Rays(axes, points)
        balls = (max(a - self._order, 0) if c < 0 else a for a in self.tilt.weights)
        shapes = np.array([min(a, 10**150 * abs(c)) / (2 * abs(c)) for a in balls])
        strengths = (
            np.array([float_below(abs(4 * r / (1 - r) ** 2)) for r in self._ratios]) * ROUNDING
        )

        def decay(boxes: Boxes) -> Any:
            x = rays(boxes, boxes.phases) * strengths
            return log1p_below(x / (1 - x) if c < 0 else x) @ shapes

        return decay


def closed_transform(tilt: TiltedBox, size: int, shifts: Sequence[Drawn]) -> ClosedTransform:
    return (UrnCounts if tilt.c else IndependentDraws)(tilt, size, shifts)
