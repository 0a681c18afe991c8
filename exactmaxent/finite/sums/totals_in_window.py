"""Proved decimals for a curved set that depends on two totals, such as Var[x] <= 2.

Within a box of totals (s, t), the tilted law is a short Fourier series, whose length depends on the
digits and not on n (see `fourier/closed_forms.py`). Each wave is summed over the set: along a span
of t it is a geometric series, and one discrete transform then serves all frequencies of s. The work
is about √n.
"""

import math
from collections.abc import Sequence
from functools import cache
from operator import mul
from typing import TYPE_CHECKING

from flint import acb, arb, fmpz

from exactmaxent.budget import Cost, advance, magnitude
from exactmaxent.costs import BIT, FUNCTION, RATIONAL
from exactmaxent.finite.count_bounds import width
from exactmaxent.finite.moment_sums import Summation, Weight
from exactmaxent.finite.sums.completions import draws, linear_moments
from exactmaxent.finite.tilting import TiltedBox
from exactmaxent.finite.totals import totals_of
from exactmaxent.finite.windows import widening
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry.marginal import Band
from exactmaxent.numeric.precision import log2_bound, plus_minus
from exactmaxent.routes import Plan

if TYPE_CHECKING:
    from exactmaxent.finite.fourier.closed_forms import ClosedTransform
    from exactmaxent.finite.fourier.kernels import Axis
    from exactmaxent.finite.windows.chernoff import ChernoffTilt
    from exactmaxent.finite.windows.cover import Window
    from exactmaxent.finite.windows.strips import Strips

_WORK = "The sum over two totals"
_LEAST_SLOPE = 2.0**-30  # so that no geometric series has the ratio 1
_MAX_VALUE = 10**6
_MAX_DEPTH = 10**7  # beyond the most digits that may be asked for


class _Waves:
    """The sums over some spans of exp(-a (s - s0) - b (t - t0)) times a wave of the grid."""

    def __init__(self, tilt: TiltedBox, rows: dict[int, list[tuple[int, int]]]) -> None:
        (a, self._b), (s0, t0) = tilt.multipliers, (band.low for band in tilt.bands)
        self._ends = [
            (s, t, side * (a * (s0 - s) + self._b * (t0 - t)).exp())
            for s, spans in rows.items()
            for span in spans
            for t, side in zip(span, (1, -1), strict=True)
        ]
        self.height = sum((size for *_, size in self._ends), arb(0)) / -(-self._b).expm1()

    def column(self, v: int, turns: Sequence[acb], period: int) -> list[acb]:
        """The sum for each frequency of s, at the frequency v of t.

        `turns` are the powers of exp(-2πi/M), for the period M of t.
        """
        advance(_WORK)
        found, count = [acb(0)] * period, len(turns)
        for s, t, size in self._ends:
            found[s % period] += turns[v * t % count] * size
        return acb.dft(found)

    def divisor(self, turn: acb) -> acb:
        return 1 - (-self._b).exp() * turn


class _BoxSum:
    """The completions (see `completions.py`) of the set within one box of totals."""

    def __init__(self, cover: "Strips", box: Sequence[range], tilt: "ChernoffTilt") -> None:
        self._working, self._totals, self._box = cover.working, cover.totals, box
        self.marginal = marginal = cover.totals.marginal()
        (level, a, b), centre = cover.multipliers(tilt), cover.centre(tilt)
        self._tilt = TiltedBox(
            list(range(len(marginal.classes))),
            marginal.weights,
            cover.working.n,
            cover.counts.c,
            [Band(band.values, t, t) for band, t in zip(marginal.bands, centre, strict=True)],
            [(0, 0)] * 2,
            [arb(a), arb(b if abs(b) > _LEAST_SLOPE else -_LEAST_SLOPE)],
            arb(level),
        )

    def _form(self, shifts: Sequence[tuple[int, ...]]) -> "ClosedTransform":
        from exactmaxent.finite.fourier.closed_forms import closed_transform

        return closed_transform(self._tilt, self._working.n - len(shifts[0]), shifts)

    def _grid(self, form: "ClosedTransform", allowance: arb) -> tuple[list["Axis"], list[int]]:
        """Axes for t, s and an urn's number of draws, and what the form takes from each total.

        On each side of each axis, the law has at most `allowance` a period or more from the box.
        """
        from exactmaxent.finite.fourier.kernels import Axis
        from exactmaxent.finite.fourier.trapezoid import tail_point

        n, depth, offsets = self._working.n, -allowance.log(), []
        axes: list[Axis] = []
        spans = [range(n, n + 1), *self._box][-len(form.columns) :]
        firsts = [1, *(band.values[0] for band in self._tilt.bands)][-len(form.columns) :]
        for index in reversed(range(len(spans))):
            offsets.append(offset := n * (firsts[index] - form.columns[index][0]))
            low, high = spans[index].start - offset, spans[index].stop - 1 - offset
            first, last = (tail_point(form, index, side, depth) for side in (-1, 1))
            period = max(last - low, high - first, 3)
            period = 1 << (period - 1).bit_length() if len(axes) == 1 else period | 1
            axes.append(Axis(index, arb(0), low, low, low, period))
        return axes, offsets

    def cost(self, order: int, depth: float) -> Cost:
        """The cost if the set's weight is wanted to within exp(-depth) of Chernoff's bound."""
        if not depth < _MAX_DEPTH:
            return Cost(math.inf)
        bits = int(1.5 * (depth := max(depth, 14))) + 64
        with self._working.precision(bits):
            form, allowance = self._form(draws(self.marginal, order)), arb(-depth - 3).exp()
            axes = self._grid(form, allowance)[0]
            nodes = form.cost(axes, allowance)
            deviation = float(form.totals[axes[0].index].deviation) + 1
        rows, (long, short) = (
            magnitude(width(self._box[0])),
            (magnitude(a.period) for a in axes[:2]),
        )
        columns = min(long / 2, 0.4 * math.sqrt(depth) * long / deviation) + 1
        each = RATIONAL + 20 * bits * BIT
        transform = (2 * rows + 0.25 * short * math.log2(short)) * each
        seconds = rows * (self._totals.seconds() / 3 + 10 * FUNCTION) + 5 * long * FUNCTION
        held = (columns * short + long + 4 * rows) * (150 + bits / 4)
        return Cost(nodes.seconds + seconds + columns * transform, nodes.bytes + held)

    def completions(self, order: int, floor: arb, bits: int) -> list[Weight]:
        """The completions, with an error that is worth about exp(floor) in the set's weight."""
        from exactmaxent.finite.fourier.kernels import wave

        working, marginal, c = self._working, self.marginal, self._tilt.c
        span = self._box[1].start, self._box[1].stop
        rows = {s: self._totals.spans(working.budget, s, within=span) for s in self._box[0]}
        wanted = draws(marginal, order)
        shifts = [d for d in wanted if all(marginal.weights[i] + c * d.count(i) >= 0 for i in d)]
        if not any(rows.values()):
            return [fmpz(0)] * len(wanted)
        with working.precision(bits + 64):
            waves = _Waves(self._tilt, rows)
            scale = waves.height.abs_upper() * self._form([()]).factors()[0]
            allowance = (floor.exp() / scale).min(arb((1, -20))).mid()
        if (extra := -log2_bound(allowance)) > 2 * bits + 64:  # the tilt suits only part of the box
            working.budget.require(self.cost(order, extra * 0.7), _WORK, "use a smaller n")
        with working.precision(max(bits, extra) + 80):
            form, waves = self._form(shifts), _Waves(self._tilt, rows)
            axes, offsets = self._grid(form, allowance)
            periods = [axis.period for axis in axes]
            turns = [wave(-k, periods[0]) for k in range(periods[0])]
            column = cache(lambda v: (waves.column(v, turns, periods[1]), waves.divisor(turns[v])))
            # The form's own totals are s and t less their offsets, and the number of draws.
            moves = [*offsets[:2], -working.n][: len(axes)]
            shift = cache(lambda j, k: wave(k * moves[j], periods[j]) / periods[j])

            def kernel(node: Sequence[int]) -> acb:
                sums, divisor = column(node[0])
                if 2 * abs(node[1]) == periods[1]:  # an even period has this frequency twice
                    divisor *= 2
                factors = map(shift, range(len(node)), node)
                return math.prod(factors, start=sums[node[1] % periods[1]] / divisor)

            integrals, left_out = form.integrals(axes, allowance, kernel)
            error = plus_minus(waves.height * (left_out + 2 * len(axes) * allowance))
            found = dict(
                zip(
                    shifts, map(mul, (x + error for x in integrals[0]), form.factors()), strict=True
                )
            )
        return [found.get(drawn, fmpz(0)) for drawn in wanted]


def plan(working: WorkingSet, order: int) -> Plan[Summation] | None:
    if working.digits is None or not widening.has_windows(working) or working.n < 3:
        return None
    if working.only_system is not None or not working.systems:
        return None
    totals = totals_of(working, working.region.condition, 2)
    if totals is None or max(map(max, totals.forms)) > _MAX_VALUE:
        return None
    from exactmaxent.finite.windows.strips import Strips

    cover = Strips(working, totals)

    def plan_inside(window: "Window", bits: int) -> widening.Inside:
        parts = [_BoxSum(cover, *box) for box in window.boxes]

        def run() -> list[Weight]:
            marginal = totals.marginal()
            found = [part.completions(order, window.floor, bits) for part in parts]
            completions = widening.added(found, len(draws(marginal, order)))
            return widening.distinct(
                working, order, linear_moments(working, marginal, order, completions)
            )

        with working.precision(48):
            depths = [cover.depth(*box, window.floor) for box in window.boxes]
        costs = [part.cost(order, depth) for part, depth in zip(parts, depths, strict=True)]
        return Plan(Cost.of(costs), run)

    return widening.plan_sums(cover, order, plan_inside)
