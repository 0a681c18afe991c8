"""Half-spaces that hold the types of a box at which a curved constraint is met.

A box bounds some totals t_j = form_j·k, on which the constraint f(t) >= 0 depends. With G the
enclosure of the gradient over a box of centre c and half-widths h, the mean value theorem gives

    0 <= f(t) <= f(c) + mid G·(t - c) + rad G·h.

The last term is of second order in h. A concave f lies below its tangents, and needs no box.
"""

from collections.abc import Callable, Mapping, Sequence
from operator import mul
from typing import NamedTuple

from flint import arb

from exactmaxent.caching import cached_property
from exactmaxent.errors import InputError
from exactmaxent.finite.windows.chernoff import HalfSpace
from exactmaxent.formula import ranges
from exactmaxent.formula.jets import Jet
from exactmaxent.formula.terms import Affine, Function, Term
from exactmaxent.numeric import real
from exactmaxent.numeric.real import ZERO, Number

Spans = tuple[range, ...]  # a box: one range for each form


class BoxCoordinates(NamedTuple):
    """Coordinates for boxes: the totals of some `forms`, which lie within `whole`.

    The frequencies origin + Σ t_j directions[j] have the totals t.
    """

    forms: Sequence[Sequence[int]]
    whole: Spans
    origin: Mapping[int, Number]
    directions: Sequence[Mapping[int, Number]]

    def compiled(self, term: Term) -> "InTotals":
        return InTotals(Function(term), self)


def _along(affine: Affine, p: Mapping[int, Number]) -> Number:
    return real.total(affine.slopes.get(i, ZERO) * x for i, x in p.items())


class InTotals:
    """A function of the frequencies, as one of a chart's totals."""

    def __init__(self, function: Function, chart: BoxCoordinates) -> None:
        self.function = function
        self._inputs = [
            (
                real.ball(affine.offset + _along(affine, chart.origin)),
                real.balls([_along(affine, direction) for direction in chart.directions]),
            )
            for affine in function.inputs
        ]

    @property
    def axes(self) -> set[int]:
        """The totals on which the function may depend."""
        return {j for _, slopes in self._inputs for j, a in enumerate(slopes) if not a.is_zero()}

    def inputs(self, t: Sequence[arb]) -> list[arb]:
        return [sum(map(mul, slopes, t), offset) for offset, slopes in self._inputs]

    def __call__(self, t: Sequence[arb]) -> arb:
        return self.function.ball(self.inputs(t))


class BoxRelaxation:
    """The constraint side f >= 0, for a side of 1 or -1."""

    def __init__(
        self, function: Function, side: int, chart: BoxCoordinates, is_convex: bool
    ) -> None:
        self._value, self._side, self._chart = InTotals(function, chart), side, chart
        self.axes, entropic = self._value.axes, function.entropic
        self.is_convex = is_convex or (entropic is not None and entropic.side == -side)

    @cached_property
    def _gradient(self) -> Callable[[Sequence[arb]], list[arb]]:
        chart = self._chart
        try:
            return Jet(self._value.function.term, chart.directions, chart.compiled).gradient
        except InputError:  # a kink or a jump
            return lambda _: [arb.nan()]

    def _plane(self, point: Sequence[arb], slopes: list[arb], slack: arb) -> HalfSpace | None:
        """side (f(point) + slopes·(t - point)) + slack >= 0, if all of that is finite."""
        bound = self._side * (sum(map(mul, slopes, point)) - self._value(point)) - slack
        if not bound.is_finite():
            return None
        columns = zip(*self._chart.forms, strict=True)
        row = [self._side * sum(map(mul, slopes, column), arb(0)) for column in columns]
        return HalfSpace(row, bound).normalised()

    def holds_at(self, point: Sequence[arb]) -> bool:
        return bool(self._side * self._value(point) >= 0)

    def tangent(self, point: Sequence[arb]) -> HalfSpace | None:
        """The constraint, made linear at a point. It holds the set if that is convex."""
        return self._plane(point, self._gradient(point), arb(0))

    def over(self, box: Spans) -> list[HalfSpace] | None:
        """Half-spaces that hold the box's part of the set; None if that is empty."""
        t = [arb(span.start).union(arb(span.stop - 1)) for span in box]
        if not (value := self._value(t)).is_finite():
            ends = self._value.function.range(list(map(ranges.hull, self._value.inputs(t))))
            return None if ends is not None and self._side * ends[self._side > 0] < 0 else []
        if self._side * value < 0:
            return None
        if self._side * value >= 0 or not all(map(arb.is_finite, slopes := self._gradient(t))):
            return []
        slack = sum((g.rad() * x.rad() for g, x in zip(slopes, t, strict=True)), arb(0))
        plane = self._plane([x.mid() for x in t], [g.mid() for g in slopes], slack)
        return [] if plane is None else [plane]
