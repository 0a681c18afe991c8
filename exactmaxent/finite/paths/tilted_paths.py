"""The characteristic function of a chain's totals, a M(λ + iθ)ⁿ 1 over a M(λ)ⁿ 1.

A moment weights each path by a share w from 0 to 1, such as k_ij/n. It is read from the law with
the density w + 1 - E w. That is at most 2, so one bound serves all these laws.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from flint import acb, acb_mat, arb, arb_mat, ctx

from exactmaxent.budget import Cost, advance
from exactmaxent.caching import cached_property
from exactmaxent.costs import ARRAY_CALL, FLINT_ENTRY, FUNCTION, multiplication
from exactmaxent.finite.fourier.kernels import Axis, wave
from exactmaxent.finite.fourier.peaks import ROUNDING, Boxes, Peaks, Rays
from exactmaxent.finite.fourier.trapezoid import Integrals, Total
from exactmaxent.finite.moment_sums import number_of_sums
from exactmaxent.finite.paths.matrix_powers import path_sums, products
from exactmaxent.finite.paths.mixing import Mixing, mixing
from exactmaxent.geometry.marginal import Band
from exactmaxent.numeric.box_tilt import Slopes, best_tilt, chernoff_exponent
from exactmaxent.numeric.linear import ball_dot
from exactmaxent.numeric.precision import precision
from exactmaxent.problem.markov import MarkovChain


class PathTilt:
    """The tilt that brings the totals of n steps to their bands, with their means and variances.

    The bands are widened by a quarter, so that the tilt is finite also at the edge of what paths
    can reach. `is_empty` is set if Chernoff's bound leaves a weight below 1, and so none.
    """

    def __init__(self, law: MarkovChain, bands: Sequence[Band], n: int) -> None:
        self.law, self.bands, self.n = law, bands, n
        self.points = [tuple(band.values[e] for band in bands) for e in range(len(law.weights))]
        length = (n * max((max(band.values) for band in bands), default=1)).bit_length()
        self._step, self._known = arb((1, -length - 12)), cache(self._log_mass)
        with precision(4 * length + 64):
            bounds = [(arb(band.low) - 0.25, arb(band.high) + 0.25) for band in bands]
            self.slopes = best_tilt(self._value, self._derivatives, bounds, 0.01, arb(-1))
            self.is_empty = chernoff_exponent(self._value(self.slopes), self.slopes, bounds) < 0
            self.means, self.covariance = self._derivatives(self.slopes)

    def factors(self, slopes: Sequence[arb]) -> list[arb]:
        known = {point: ball_dot(slopes, point).exp() for point in set(self.points)}
        found = [arb(0)] * len(self.points)
        for e in self.law.support:
            found[e] = self.law.weights[e] * known[self.points[e]]
        return found

    def log_mass(self, slopes: Sequence[arb]) -> arb:
        mass: arb = path_sums(arb_mat, self.factors(slopes), self.law.start, self.n, 0)[0]
        return mass.log()

    def _log_mass(self, *slopes: tuple[Any, Any]) -> arb:
        return self.log_mass(list(map(arb, slopes)))

    def _value(self, slopes: Sequence[arb]) -> arb:
        return self._known(*(a.mid().man_exp() for a in slopes))

    def _derivatives(self, slopes: list[arb]) -> Slopes:
        """By differences. A total that hardly varies is given a small variance."""
        h, axes = self._step, range(len(slopes))

        def at(*moved: int) -> arb:
            return self._value([a + h * moved.count(j) for j, a in enumerate(slopes)])

        hessian = [
            [((at(j, k) - at(j) - at(k) + at()) / h / h + 0.01 * (j == k)).mid() for k in axes]
            for j in axes
        ]
        return [((at(j) - at()) / h).mid() for j in axes], hessian


class TiltedPaths:
    """The `Transform` for the moments up to an order. Make and use it at one precision."""

    def __init__(self, tilt: PathTilt, order: int) -> None:
        self._tilt, self._order, size = tilt, order, len(tilt.points)
        self.laws, self._factors = number_of_sums(size, order), tilt.factors(tilt.slopes)
        self._scales = [tilt.n**k for k in range(order + 1) for _ in range(size**k)]
        self._log_mass = tilt.log_mass(tilt.slopes)
        self.totals: Sequence[Total] = [
            Total(*band[1:], a, mean, abs(row[j]).sqrt().mid(), 0, tilt.n * max(band.values))
            for j, (band, a, mean, row) in enumerate(
                zip(tilt.bands, tilt.slopes, tilt.means, tilt.covariance, strict=True)
            )
        ]
        self._mixings: dict[tuple[int, ...], Mixing] = {}

    def _shares(self, kind: Any, factors: Sequence[Any]) -> list[Any]:
        """The sums over the paths, with each weighted by its share w, over the whole mass."""
        found = path_sums(kind, factors, self._tilt.law.start, self._tilt.n, self._order)
        mass = self._log_mass.exp()
        return [value / (mass * scale) for value, scale in zip(found, self._scales, strict=True)]

    @cached_property
    def _rests(self) -> list[arb]:
        """1 - E w."""
        return [arb(0), *(1 - share for share in self._shares(arb_mat, self._factors)[1:])]

    def weights(self, means: Sequence[arb]) -> list[arb]:
        """The sums over the set, from the mean of g under each law."""
        corners = [total.corner for total in self.totals]
        factor = (self._log_mass - ball_dot(self._tilt.slopes, corners)).exp()
        triples = zip(means, self._rests, self._scales, strict=True)
        return [(mean - rest * means[0]) * factor * scale for mean, rest, scale in triples]

    def cumulant(self, index: int, t: arb) -> arb:
        moved = [a + t if j == index else a for j, a in enumerate(self._tilt.slopes)]
        return self._tilt.log_mass(moved) - self._log_mass + arb.const_log2()

    def _peaks(self, axes: Sequence[Axis], allowance: arb) -> Peaks:
        """A step that a moment counts spoils the bound on one block."""
        tilt, indices = self._tilt, tuple(axis.index for axis in axes)
        if indices not in self._mixings:
            points = [tuple(point[j] for j in indices) for point in tilt.points]
            self._mixings[indices] = mixing(self._factors, tilt.law.start, points, tilt.n)
        ceiling, length, slack, gaps, strengths = self._mixings[indices]
        excess = float(((2 * ceiling).log() - self._log_mass).abs_upper()) / ROUNDING
        blocks, rays = float(max(tilt.n // length - self._order, 0)) * ROUNDING, Rays(axes, gaps)

        def decay(boxes: Boxes) -> Any:
            loss = (rays(boxes, boxes.phases) @ strengths + slack).min(axis=1) * ROUNDING
            return np.maximum(-blocks * np.log1p(-loss) - excess, 0)

        deviations = [self.totals[j].deviation for j in indices]
        return Peaks(axes, gaps, deviations, tilt.n, decay, allowance)

    def integrals(self, axes: Sequence[Axis], allowance: arb) -> tuple[Integrals, arb]:
        peaks, points = self._peaks(axes, allowance), self._tilt.points
        sums = [arb(0)] * self.laws
        for node in peaks.nodes():
            advance("The Fourier sum")
            pairs = list(zip(axes, node, strict=True))
            waves = {
                x: math.prod(wave(k * x[axis.index], axis.period) for axis, k in pairs)
                for x in set(points)
            }
            kernel = acb(2 if node[0] else 1)  # -k is its conjugate
            kernel = math.prod((axis.coefficients(k)[0] for axis, k in pairs), start=kernel)
            factors = [waves[x] * factor for x, factor in zip(points, self._factors, strict=True)]
            shares = self._shares(acb_mat, factors)
            sums = [a + (kernel * share).real for a, share in zip(sums, shares, strict=True)]
        values = [a + rest * sums[0] for a, rest in zip(sums, self._rests, strict=True)]
        return Integrals(values, [arb(0)] * self.laws), peaks.left_out

    def cost(self, axes: Sequence[Axis], allowance: arb) -> Cost:
        peaks, tilt = self._peaks(axes, allowance), self._tilt
        squarings = 1.5 * tilt.n.bit_length() * products(tilt.law.states, self._order)
        node = squarings * (10 * FLINT_ENTRY + 2 * multiplication(ctx.prec))
        node += (100 + 10 * self.laws) * FUNCTION
        nodes = peaks.estimate() + 1
        search = (peaks.batches * 100 + peaks.boxes) * ARRAY_CALL
        return Cost(nodes * node + search, self.laws * (2000.0 + ctx.prec))
