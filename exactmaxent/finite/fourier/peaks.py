"""The nodes of a Fourier grid at which a characteristic function Φ may matter.

Boxes of nodes are cut in three until a bound on |Φ| shows that a box adds next to nothing, or one
node is left. Many boxes of one shape are handled at once in NumPy. Their phases are whole numbers
of a small fraction of a turn, so they stay accurate at any frequency.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from exactmaxent.budget import advance
from exactmaxent.finite.fourier.kernels import DECAY, Axis
from exactmaxent.geometry.marginal import Vector
from exactmaxent.numeric.precision import log2_bound

ROUNDING = 1 - 2.0**-20  # a factor that covers the rounding in any bound made of positive terms

_SHARE_BITS = 12  # a box is left out if it adds under 2^-12 of the allowance
_ENTRIES = 2**16  # phases in one batch
_FEW_BOXES = 100
_LEAST_EXPONENT = -100
_HUGE = 1e300


class Boxes(NamedTuple):
    """Boxes of one shape. `phases` has a row for each box and a column for each class.

    A phase is that at the centre, in units of 2^-bits turns, and its error is below `doubt` turns.
    """

    widths: Vector
    places: Any  # the centres, in units of the widths
    phases: Any
    bits: int
    doubt: float
    weights: Any  # how many boxes each stands for, in a sample

    def turns(self, phases: Any) -> Any:
        """Such phases, or their differences, as floats from -1/2 to 1/2."""
        if phases.dtype == object:
            half = 1 << (self.bits - 1)
            phases = ((phases + half) % (2 * half) - half).astype(float)
        return phases * 2.0**-self.bits

    def part(self, rows: Any) -> "Boxes":
        places, phases, weights = self.places[rows], self.phases[rows], self.weights[rows]
        return self._replace(places=places, phases=phases, weights=weights)

    def sampled(self, count: int) -> "Boxes":
        """About so many of the boxes, weighted to stand for all. They are spread evenly over the
        boxes, and over the logarithm of the distance from the origin, where the main peak is."""
        distances = np.minimum(np.abs(self.places).max(axis=1), 2**40).astype(float)
        near = self.weights / (1 + distances) ** sum(width > 1 for width in self.widths)
        chances = np.minimum(count / 2 * (self.weights / self.weights.sum() + near / near.sum()), 1)
        # Multiples of the golden ratio stand in for random numbers.
        chosen = np.arange(len(chances)) * 0.6180339887 % 1 < chances
        return self._replace(weights=self.weights / chances).part(chosen)


Decay = Callable[[Boxes], Any]  # a lower bound on -log |Φ| throughout each box


def float_below(value: arb) -> float:
    """A float that is at most the ball up to rounding, and at least 0."""
    return min(max(float(value.lower()), 0.0), _HUGE)


def float_above(value: arb) -> float:
    """A positive float that is at least the ball's modulus, up to rounding."""
    return max(float(value.abs_upper()), 1 / _HUGE)


class Rays:
    """Lower bounds on sin² of half the angle θ·v over a box, for some whole vectors v."""

    def __init__(self, axes: Sequence[Axis], vectors: Sequence[Vector]) -> None:
        self._periods = [axis.period for axis in axes]
        self._longest = [max(1, *(abs(v[j]) for v in vectors)) for j in range(len(axes))]
        self._ratios = np.array(
            [
                [
                    x and max(abs(x) / top, 1 / _HUGE)
                    for x, top in zip(v, self._longest, strict=True)
                ]
                for v in vectors
            ],
            dtype=float,
        )

    def __call__(self, boxes: Boxes, phases: Any) -> Any:
        reach = [
            min(top * (width // 2), period * 10**300) / period
            for top, width, period in zip(self._longest, boxes.widths, self._periods, strict=True)
        ]
        sway = (self._ratios @ reach + 2 * boxes.doubt) / ROUNDING
        x = math.pi * np.maximum(np.abs(boxes.turns(phases)) * ROUNDING - sway, 0)
        return (x - x * x * x / 6) ** 2


class Peaks:
    """The search on a grid, for classes at these `points`.

    `deviations` are those of the totals, and `size` is the number of draws. Both only steer.
    """

    def __init__(
        self,
        axes: Sequence[Axis],
        points: Sequence[Vector],
        deviations: Sequence[arb],
        size: int,
        decay: Decay,
        allowance: arb,
    ) -> None:
        self._axes, self._points, self._decay = axes, points, decay
        self._level = log2_bound(allowance)
        self._scales = [
            float(((d + 1) / axis.period).log()) for d, axis in zip(deviations, axes, strict=True)
        ]
        self._bits = 64 if size.bit_length() <= 44 else 64 + size.bit_length()
        self._left_out = 0.0  # in units of 2^level
        self._is_sampled = False  # whether the last search let some boxes stand for others
        self._whole: list[Boxes] | None = None  # the nodes, if an estimate has found them all
        self.boxes = self.batches = 0.0

    @property
    def left_out(self) -> arb:
        """A bound on what the boxes that were left out add to E H and to E D."""
        return arb(self._left_out / ROUNDING) * arb((1, self._level))

    def _split(self, boxes: Boxes) -> Boxes:
        """The thirds along the widest axis, without those that lie off the grid."""
        widths = list(boxes.widths)
        j = max(
            (j for j, width in enumerate(widths) if width > 1),
            key=lambda j: math.log(widths[j]) + self._scales[j],
        )
        width = widths[j] = widths[j] // 3
        turn, period = 1 << self._bits, self._axes[j].period
        shifts = [width * point[j] % period * turn // period for point in self._points]
        step = np.array([s - turn * (2 * s >= turn) for s in shifts], dtype=boxes.phases.dtype)
        places, centres = np.concatenate([boxes.places] * 3), 3 * boxes.places[:, j]
        places[:, j] = centres = np.concatenate([centres - 1, centres, centres + 1])
        phases = np.concatenate([boxes.phases - step, boxes.phases, boxes.phases + step])
        last = (self._axes[j].top + width // 2) // width
        wanted = (centres <= last) & (centres >= (-last if j else 0))
        doubt, weights = boxes.doubt + 2.0**-self._bits, np.concatenate([boxes.weights] * 3)
        thirds = Boxes(tuple(widths), places, phases, self._bits, doubt, weights)
        return thirds if wanted.all() else thirds.part(wanted)

    def _exponents(self, boxes: Boxes) -> Any:
        """For each box, a whole e such that it and its mirror image add under 2^(level + e)."""
        exponents = 1 - self._level - np.floor(self._decay(boxes) * (ROUNDING / math.log(2)))
        for j, (axis, width) in enumerate(zip(self._axes, boxes.widths, strict=True)):
            flat = log2_bound(axis.height * width)
            # Bounds on Σ DECAY/|k| over the box.
            centre = min(float(axis.height), 1e300) + 2 * DECAY * (1 + width.bit_length())
            distance = np.minimum(np.abs(boxes.places[:, j]), 2**60).astype(float)
            harmonic = np.where(distance > 0, DECAY / np.maximum(distance - 0.5, 0.5), centre)
            exponents += np.minimum(np.frexp(harmonic / ROUNDING)[1], float(flat))
        return exponents

    def _leaves(self, sample: int | None) -> Iterator[Boxes]:
        """Batches of the single nodes that matter. With `sample`, no batch is longer than that."""
        widths = tuple(_power_of_three(2 * axis.top + 1) for axis in self._axes)
        places = np.zeros((1, len(widths)), np.int64 if max(widths) < 2**62 else object)
        phases = np.zeros((1, len(self._points)), np.int64 if self._bits == 64 else object)
        pending = [Boxes(widths, places, phases, self._bits, 0.0, np.ones(1))]
        longest = max(_ENTRIES // len(self._points), _FEW_BOXES)
        self._left_out = self.boxes = self.batches = 0.0
        self._is_sampled = False
        while pending:
            boxes = pending.pop()
            while max(boxes.widths) > 1:
                boxes = self._split(boxes)
                if len(boxes.places) * len(self._points) >= 10 * _FEW_BOXES:
                    break
            advance("The Fourier sum")
            self.boxes += (count := float(boxes.weights.sum()))
            self.batches += max(1, count / longest)
            exponents = self._exponents(boxes)
            kept = ~(exponents <= -_SHARE_BITS)  # a bound that is not a number clears nothing
            small = np.maximum(exponents[~kept], _LEAST_EXPONENT).astype(np.int32)
            self._left_out += float(np.ldexp(1.0, small).sum())
            boxes = boxes.part(kept)
            if max(boxes.widths) == 1:
                yield boxes
            elif sample is None:
                starts = range(0, len(boxes.places), longest)
                pending += (boxes.part(slice(start, start + longest)) for start in starts)
            elif len(boxes.places) > sample:
                self._is_sampled = True
                pending.append(boxes.sampled(sample))
            elif len(boxes.places):
                pending.append(boxes)

    def arrays(self) -> Iterator[Any]:
        """Every node k with k_0 >= 0 that was not left out, as the rows of some arrays."""
        leaves = self._leaves(None) if self._whole is None else self._whole
        return (boxes.places for boxes in leaves)

    def nodes(self) -> Iterator[Vector]:
        """The same, one by one."""
        for places in self.arrays():
            yield from map(tuple, places.tolist())

    def estimate(self, effort: int = 1) -> float:
        """About the number of nodes, from a sample of the boxes of each shape (Knuth, 1975)."""
        sample = effort * max(1000 * len(self._axes) // len(self._points), 100)
        leaves = list(self._leaves(sample))
        self._whole = None if self._is_sampled else leaves
        return sum(float(boxes.weights.sum()) for boxes in leaves)


def _power_of_three(least: int) -> int:
    power = 1
    while power < least:
        power *= 3
    return power
