"""The search for the boxes that hold nearly all the weight of a set.

A cell is a box with some half-spaces that hold its part of the set, and so it has Chernoff's bound.
The cell of the highest bound is taken first. If the mean of its tilt nearly meets the constraints,
the bound is about right, and the first such cell sets the floor. Such a cell is narrowed to the
totals beyond which the bound is below the floor. Any other is cut by a tangent, or halved.

Whatever is dropped has a bound, so the guesses affect only the size of the boxes.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from exactmaxent.finite.count_bounds import tightened, width
from exactmaxent.finite.windows.chernoff import ChernoffTilt, HalfSpace, IndependentCounts
from exactmaxent.finite.windows.relaxations import BoxCoordinates, BoxRelaxation, Spans
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.formula.comparisons import SIGNS
from exactmaxent.geometry.sets import All, Curved
from exactmaxent.numeric import real

_MAX_PIECES = 64
_CELLS = 400, 24  # in more than four totals, halving hardly helps
_MARGIN = 6.0  # nats, for the number of parts that are dropped, and for a poor guess
_NEAR = 3.0  # nats by which the bound of the first cell may seem too high
_TIGHT = 1.0  # the same for a cell of a partition, whose excess is lost in every trial


class Window(NamedTuple):
    """Disjoint boxes, each with its best tilt. The rest of the set weighs at most `neglected`.

    Each part that was dropped weighs at most exp(floor).
    """

    boxes: list[tuple[Spans, ChernoffTilt]]
    neglected: arb
    floor: arb


class _Cell(NamedTuple):
    box: Spans
    spaces: list[HalfSpace]  # those that do not depend on the box
    curves: list[BoxRelaxation]
    thin: int  # the number of equalities
    tilt: ChernoffTilt


def _sides(relation: str) -> list[int]:
    """Each s for which the relation implies s f >= 0."""
    return [side for side in (1, -1) if -side not in SIGNS[relation]]


def _joined(
    boxes: list[tuple[Spans, ChernoffTilt]], box: Spans, tilt: ChernoffTilt
) -> list[tuple[Spans, ChernoffTilt]]:
    """The boxes and one more. Those that touch are replaced by their hull."""
    for k, (other, earlier) in enumerate(boxes):
        pairs = list(zip(box, other, strict=True))
        if all(a.start <= b.stop and b.start <= a.stop for a, b in pairs):
            hull = tuple(range(min(a.start, b.start), max(a.stop, b.stop)) for a, b in pairs)
            best = tilt if tilt.ceiling > earlier.ceiling else earlier
            return _joined(boxes[:k] + boxes[k + 1 :], hull, best)
    return [*boxes, (box, tilt)]


def _count_chart(working: WorkingSet) -> BoxCoordinates:
    letters, n = working.letters, working.n
    return BoxCoordinates(
        [[int(i == j) for j in letters] for i in letters],
        tuple(range(working.law.most(i, n) + 1) for i in letters),
        {},
        [{i: fmpq(1, n)} for i in letters],
    )


class Cover:
    """The windows of a working set, in its counts unless a `chart` gives other totals.

    `is_convex` says that each curved constraint is convex. At most `cells` cells are refined.
    """

    def __init__(
        self,
        working: WorkingSet,
        chart: BoxCoordinates | None = None,
        *,
        is_convex: bool = False,
    ) -> None:
        self.working, self.counts = working, IndependentCounts(working)
        self._in_counts, self._is_convex = chart is None, is_convex
        self._chart = chart or _count_chart(working)
        self.cells = _CELLS[len(self._chart.forms) > 4]
        self._forms = np.array(self._chart.forms, dtype=float)
        region = working.region
        few = len(region.alternatives) <= _MAX_PIECES
        pieces = region.alternatives if few else region.coarse_pieces(_MAX_PIECES)
        with working.precision(48):
            self._roots = [cell for piece in pieces for cell in self._root(piece)]

    def _root(self, piece: All) -> Iterator[_Cell]:
        """The cell of a piece. Leaving a constraint out only makes it larger."""
        working, chart = self.working, self._chart
        if (system := working.system(All(piece.linear))) is None:
            return
        spaces = [
            HalfSpace([arb(side * row.get(i, 0)) for i in working.letters], arb(side * bound))
            for sides, rows in (((1,), system.inequalities), ((1, -1), system.equalities))
            for row, bound in rows
            for side in sides
        ]
        for linear in piece.linear:
            if linear.on_rationals is None:
                row = real.balls([linear.slopes.get(i, real.ZERO) for i in working.letters])
                bound = working.n * real.ball(linear.target)
                sides = _sides(linear.relation)
                spaces += [HalfSpace([side * a for a in row], side * bound) for side in sides]
        curved = [part for part in piece.others if isinstance(part, Curved)]
        curves = [
            BoxRelaxation(part.function, side, chart, self._is_convex)
            for part in curved
            for side in _sides(part.relation)
        ]
        thin = len(system.equalities) + sum(part.relation == "==" for part in curved)
        yield from self._cell(chart.whole, [s.normalised() for s in spaces], curves, thin)

    def _tight(self, box: Spans) -> Spans | None:
        spans = tightened(box, self.working.n) if self._in_counts else box
        return tuple(spans) if spans and all(spans) else None

    def _cell(
        self, loose: Spans, spaces: list[HalfSpace], curves: list[BoxRelaxation], thin: int
    ) -> Iterator[_Cell]:
        """The cell with its tilt, unless it is seen to be empty."""
        self.working.budget.check("Finding the types that matter", steps=30)
        if (box := self._tight(loose)) is None:
            return
        local = []
        for form, span, whole in zip(self._chart.forms, box, self._chart.whole, strict=True):
            if span.start > whole.start:
                local.append(HalfSpace(list(map(arb, form)), arb(span.start)).normalised())
            if span.stop < whole.stop:
                local.append(HalfSpace([arb(-a) for a in form], arb(1 - span.stop)).normalised())
        for curve in curves:
            if (found := curve.over(box)) is None:
                return
            local += found
        if not (tilt := self.counts.tilt(spaces + local)).ceiling < 0:  # weights are whole numbers
            yield _Cell(box, spaces, curves, thin, tilt)

    def _refined(self, cell: _Cell, allowed: float) -> list[_Cell] | None:
        """Cells with lower bounds; None if this one's seems at most `allowed` nats too high."""
        box, spaces, curves, thin, tilt = cell
        point = [arb(max(float(t), 1e-3)) for t in self._forms @ tilt.mean]
        force, worst = tilt.deviation(tilt.eta), 0.0
        cuts = []
        for curve in curves:
            if curve.holds_at(point):
                continue
            nats = math.inf
            if (plane := curve.tangent(point)) is not None:
                row = np.array(list(map(float, plane.row)))
                miss = float(plane.bound) - row @ tilt.mean
                miss -= (row - tilt.centred(row))[0] * (self.working.n - tilt.mean.sum())
                distance = max(miss, 0) / (tilt.deviation(row) + 1e-100)
                nats = distance * (force + distance / 2)
                if curve.is_convex and nats > allowed:
                    cuts.append(plane)
            worst = max(worst, nats)
        if worst <= allowed:
            return None
        if cuts:
            return list(self._cell(box, spaces + cuts, curves, thin))
        widths = np.array([width(span) - 1.0 for span in box]) / (tilt.deviation(self._forms) + 1)
        # Halving a total on which no curve depends leaves their half-spaces as they were.
        widths *= [any(j in curve.axes for curve in curves) for j in range(len(box))]
        if widths.max() < 0.5:
            return None
        span = box[axis := int(widths.argmax())]
        middle = (span.start + span.stop) // 2
        halves = range(span.start, middle), range(middle, span.stop)
        boxes = ((*box[:axis], half, *box[axis + 1 :]) for half in halves)
        return [part for half in boxes for part in self._cell(half, spaces, curves, thin)]

    def _narrowed(self, cell: _Cell, floor: arb) -> tuple[Spans | None, int]:
        """What is left of the cell's box, and the number of slabs that were cut off."""
        depth, pairs = cell.tilt.ceiling - floor, zip(self._chart.forms, cell.box, strict=True)
        box = tuple(self.counts.narrowed(cell.tilt, form, span, depth) for form, span in pairs)
        ends = zip(box, cell.box, strict=True)
        return self._tight(box), sum((a.start > b.start) + (a.stop < b.stop) for a, b in ends)

    def window(self, bits: float, least: arb | None = None) -> Window:
        """A window that should neglect under 2^-bits of the set's weight, or of exp(least)."""
        with self.working.precision(48):
            return self._search(self._roots, bits * math.log(2) + _MARGIN, least)

    def part(self, box: Spans, floor: arb | None = None) -> Window:
        """The window of the set's part in a box, down to a floor or else near its best cell."""
        with self.working.precision(48):
            roots = [cell for root in self._roots for cell in self._cell(box, *root[1:4])]
            return self._search(roots, 8 * _MARGIN, None if floor is None else floor + 8 * _MARGIN)

    @property
    def forms(self) -> Sequence[Sequence[int]]:
        """The totals that a box bounds."""
        return self._chart.forms

    def partition(self, most: int) -> list[tuple[Spans, ChernoffTilt]]:
        """At most so many cells that hold the whole set, and are disjoint within each piece.

        A cell is refined while its bound seems too high, unless that is far below a good one.
        Call it at the working precision.
        """
        pending, done = list(self._roots), list[_Cell]()
        for _ in range(self.cells):
            if not pending or len(pending) + len(done) >= most:
                break
            pending.sort(key=lambda cell: float(cell.tilt.ceiling))
            if done and pending[-1].tilt.ceiling < done[0].tilt.ceiling - _NEAR:
                break
            if (parts := self._refined(cell := pending.pop(), _TIGHT)) is None:
                done.append(cell)
            else:
                pending += parts
        return [(cell.box, cell.tilt) for cell in done + pending]

    def _search(self, roots: list[_Cell], depth: float, least: arb | None) -> Window:
        floor = None if least is None else (least - depth).mid()
        boxes: list[tuple[Spans, ChernoffTilt]] = []
        pending: list[tuple[float, int, _Cell]] = []
        serial, dropped, left = count(), 0, self.cells

        def offer(cells: Sequence[_Cell]) -> None:
            for cell in cells:
                heapq.heappush(pending, (-float(cell.tilt.ceiling), next(serial), cell))

        offer(roots)
        while pending:
            cell = heapq.heappop(pending)[2]
            if floor is not None and cell.tilt.ceiling <= floor:
                dropped += 1
                continue
            left -= 1
            parts = self._refined(cell, depth / 2 if boxes else _NEAR) if left >= 0 else None
            if parts is not None:
                offer(parts)
                continue
            if floor is None:
                excess = cell.tilt.excess + cell.thin * math.log(7 * self.working.n) / 2
                floor = (cell.tilt.ceiling - excess - depth).mid()
            box, slabs = self._narrowed(cell, floor)
            dropped += slabs
            if box is not None:
                boxes = _joined(boxes, box, cell.tilt)
        floor = arb(0) if floor is None else floor
        # A weight below 1 is that of no type at all.
        return Window(boxes, arb(0) if floor < 0 else dropped * floor.exp(), floor)
