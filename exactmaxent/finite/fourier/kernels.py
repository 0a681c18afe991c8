"""The Fourier series of a tilted band, g(s) = exp(-λ (s - corner)) from `first` to `last`.

On a lattice, g repeated with a period has a finite series. Otherwise it is enclosed between two
trigonometric polynomials, H - D and H + D. They come from the best entire functions of a given type
below and above a truncated exponential (Graham and Vaaler, 1981), and D is Fejér's kernel at the
two jumps. So the enclosure is as wide as the probability within one wavelength of the boundary.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from flint import acb, arb, fmpq

from exactmaxent.caching import cached_property
from exactmaxent.numeric.float_functions import waves

DECAY = 1.5  # |H_k| + 2 |D_k| <= DECAY/|k|
# A total that is in doubt within 1/SHARPNESS of a wavelength from a jump costs a wider D.
SHARPNESS = 2**20
_WIDER = 1 + 2.0**-10


def wave(numerator: int, period: int) -> acb:
    """exp(2πi numerator/period)."""
    sine, cosine = arb.sin_cos_pi_fmpq(fmpq(2 * (numerator % period), period))
    return acb(cosine, sine)


@dataclass(frozen=True, eq=False)
class Axis:
    """One coordinate of the grid: the `index` of its total, and the frequencies k/period.

    With a `degree`, the series is that of H and D, and |k| is below it. The degree must be at least
    |λ| period. With none, the series is exact, and the period is odd.
    """

    index: int
    slope: arb
    corner: int
    first: int
    last: int
    period: int
    degree: int | None = None
    _known: dict[int, tuple[acb, acb]] = field(default_factory=dict, repr=False)

    @property
    def top(self) -> int:
        """The greatest frequency."""
        return self.period // 2 if self.degree is None else self.degree - 1

    @cached_property
    def height(self) -> arb:
        """A bound on |H_k| + 2 |D_k| for every k, from |H| <= g + D."""
        value, gap = self.coefficients(0)
        return (value.real + 4 * gap.real).abs_upper()

    @property
    def _jumps(self) -> tuple[int, int]:
        return self.first, self.last

    @cached_property
    def _decay(self) -> arb:
        return abs(self.slope) * self.period / (self.top + 1)

    @cached_property
    def _ends(self) -> list[arb]:
        return [(self.slope * (self.corner - end)).exp() for end in self._jumps]

    def ceilings(self, frequencies: Any) -> Any:
        """Bounds on |H_k| + 2 |D_k| for an array of k, up to rounding. None exceeds DECAY/|k|.

        At each end, the exponential's coefficient is at most 1/(2π|k|), and H is within D of it.
        """
        k, height = abs(frequencies) + 1e-50, max(float(self.height), 1e-40)
        if self.degree is None:
            return (DECAY / k).clip(max=height)
        ends = float(sum(self._ends, arb(0)).abs_upper()) + 1e-40
        return (ends * (0.16 / k + (1.51 - k / self.degree) / self.degree)).clip(max=height)

    def coefficients(self, k: int) -> tuple[acb, acb]:
        """H_k and D_k. An exact series is its own H, and has D = 0."""
        if k not in self._known:
            if len(self._known) > 10**5:
                self._known.clear()
            self._known[k] = self._exact(k) if self.degree is None else self._smooth(k, self.degree)
        return self._known[k]

    def _exact(self, k: int) -> tuple[acb, acb]:
        """The mean of g(s) exp(-2πiks/period) over a period, a finite geometric series."""
        length = self.last - self.first + 1
        start = wave(-k * self.first, self.period) * self._ends[0] / self.period
        if length == 1 or (k == 0 and self.slope == 0):
            return start * length, acb(0)
        rate = -acb(self.slope, 2 * k * arb.pi() / self.period)
        return start * (rate * length).expm1() / rate.expm1(), acb(0)

    def _smooth(self, k: int, degree: int) -> tuple[acb, acb]:
        ends = [
            wave(-k * end, self.period) * g for end, g in zip(self._jumps, self._ends, strict=True)
        ]
        if k == 0 and self.slope == 0:
            return acb(fmpq(self.last - self.first, self.period)), acb(arb(_WIDER) / degree)
        decay, turn = self._decay, 2 * arb.pi()
        series = 1 / acb(decay, turn * k / degree).expm1()
        side = acb(0, (k < 0) - (k > 0)) / turn
        return self._assembled(ends, series, arb(degree - abs(k)) / degree, side, arb)

    def rough_coefficients(self, k: Any) -> tuple[Any, Any]:
        """H_k and D_k in floats, for an array of k other than 0 and an axis with a degree J.

        `series` divides by a number of modulus at least 4/J whose error is below 2^-43 + 2^-61 |k|.
        So for J up to 2^22, the errors are below 2^-40 J times the `ceilings`.
        """

        def turned(numerator: int, period: int) -> Any:
            rate = np.array([(numerator % period << 64) // period], np.uint64).view(np.int64)
            return waves(k * rate)

        degree = self.top + 1
        ends = [
            turned(-end, self.period) * float(g)
            for end, g in zip(self._jumps, self._ends, strict=True)
        ]
        series = 1 / (float(self._decay.exp()) * turned(1, degree) - 1)
        side = -1j * np.sign(k) / (2 * math.pi)
        return self._assembled(ends, series, (degree - abs(k)) / degree, side, float)

    def _assembled(
        self, ends: list[Any], series: Any, rest: Any, side: Any, number: Any
    ) -> tuple[Any, Any]:
        """g is a difference of two truncated exponentials, one at each end.

        Each has the transform (1 - |τ|)(1/2 + y) + sgn τ (μ/(e^μ - 1) - μy)/2πi at τ = k/J, where
        y = 1/(exp(μ + 2πiτ) - 1) is the `series`, and μ its decay over one wavelength.
        """
        (low, high), degree, decay = ends, self.top + 1, self._decay
        slopes = number(1 if decay == 0 else decay / decay.expm1()) - number(decay) * series
        transform = (series + 0.5) * rest + slopes * side
        value = transform.conjugate() * (high - low) if self.slope < 0 else transform * (low - high)
        return value / degree, (low + high) * rest * _WIDER / (2 * degree)


def combined(pairs: Sequence[tuple[Any, Any]]) -> tuple[Any, Any]:
    """H and D of a box, from those of its axes. They may be balls or arrays.

    |Π g - Π H| <= Π (g + D) - Π g, which grows with each g, and g <= H + D.
    """
    wide, narrow = (math.prod(value + times * gap for value, gap in pairs) for times in (2, 1))
    return math.prod(value for value, _ in pairs), wide - narrow
