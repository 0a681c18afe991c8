"""Proved decimals for any set on a few letters, from the lattice lines of its window.

Most lines trade one letter a against another b, with k_a + k_b = N. Write W(N, j) for the product
of their factors at k_a = j. One more draw is an a or a b, so up to a constant

    (N + 1) W(N + 1, j) = (w_a + (j - 1) c) W(N, j - 1) + (w_b + (N - j) c) W(N, j).

Summed over j, this gives the sum along a line from that along the line before, and a few terms at
its ends. So the work follows the boundary of the set, and is about √n on three letters.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from operator import mul
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from flint import arb

from exactmaxent.budget import Cost, magnitude
from exactmaxent.costs import BIT, FUNCTION, RATIONAL
from exactmaxent.finite.count_bounds import Box, width
from exactmaxent.finite.enumeration import Enumeration
from exactmaxent.finite.moment_sums import Summation, Weight
from exactmaxent.finite.walk import Line
from exactmaxent.finite.windows import widening
from exactmaxent.finite.windows.factors import Factors
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.numeric.bisection import first
from exactmaxent.numeric.precision import precision
from exactmaxent.problem.law import SeparableLaw
from exactmaxent.routes import Plan

if TYPE_CHECKING:
    from exactmaxent.finite.windows.cover import Window

_SHORT = 8  # types on a line that are quicker to add than to derive
_SPARE_BITS = 48  # that subtractions may use up before a line is summed afresh
_CHUNK = 4096  # lines that are held, to be taken in the order of rising N


class _Stretch(NamedTuple):
    """The sums of j^p W(total, j) over low <= j < high, for p up to the order."""

    total: int
    low: int
    high: int
    sums: list[arb]


class _LineSums:
    """Sums along the lines of one box, where the counts at position j are origin + j direction."""

    def __init__(self, working: WorkingSet, box: Box, order: int, bits: int, c: int) -> None:
        self._law = cast(SeparableLaw, working.law)
        self._order, self._bits, self._c = order, bits, c
        self._box, self.factors = box, Factors(working, box, exact=False)
        self._concave = all(self._law.convexity(i) <= 0 for i in box)
        self._unit = arb(self._law.gain(min(box), 1) / self._law.weights[min(box)])
        self._moving: list[tuple[list[arb], int, int]] = []  # a table, an index at j = 0, a step
        self._known: list[_Stretch] = []
        self._direction: object = None  # of the last line, which does not move these letters
        self._still: list[int] = []

    def _term(self, j: int) -> arb:
        return math.prod([table[at + j * step] for table, at, step in self._moving], start=arb(1))

    def _added(self, low: int, high: int) -> list[arb]:
        """The sums from low to high, term by term."""
        terms: list[arb] = []
        for table, at, step in self._moving:
            start, stop = at + low * step, at + high * step
            column = table[start : stop if stop >= 0 else None : step]
            terms = list(map(mul, terms, column)) if terms else column
        sums = [sum(terms, arb(0))]
        for _ in range(self._order):
            terms = list(map(mul, terms, range(low, high)))
            sums.append(sum(terms, arb(0)))
        return sums

    def _afresh(self, low: int, high: int) -> list[arb]:
        """`_added`, with a bound in place of the far terms of a log-concave line.

        Beyond a term that is below the peak, all are below that term.
        """
        if high - low <= 8 * _SHORT or not self._concave:
            return self._added(low, high)
        peak = first(lambda j: not self._term(j + 1) > self._term(j), low, high - 1)
        small = (self._term(peak) * arb((1, -self._bits - _SPARE_BITS))).lower()
        start = first(lambda j: not self._term(j) < small, low, peak)
        stop = first(lambda j: self._term(j) < small, peak + 1, high)
        rest = small * (high - low - (stop - start))
        return [s.union(s + rest * high**p) for p, s in enumerate(self._added(start, stop))]

    def _derived(self, old: _Stretch, a: int, b: int, low: int, high: int) -> list[arb]:
        """The sums from low to high on the line of old.total + 1, from those of `old`."""
        (total, start, stop, s), c = old, self._c
        wa, wb = self._law.weights[a], self._law.weights[b]
        (of_a, at_a, _), (of_b, at_b, _) = self._moving
        # The draws that would leave start < j < stop are taken out.
        up = (wa + (stop - 1) * c) * of_a[at_a + stop - 1] * of_b[at_b - stop]
        down = (wb + (total - start) * c) * of_a[at_a + start] * of_b[at_b - start - 1]
        balls, unit = wa + wb + total * c, self._unit / (total + 1)
        sums = [(balls * s[0] - up - down) * unit]
        if self._order:
            sums.append(((balls + c) * s[1] + wa * s[0] - stop * up - start * down) * unit)
        if self._order > 1:
            inner = (balls + 2 * c) * s[2] + (2 * wa + c) * s[1] + wa * s[0]
            sums.append((inner - stop**2 * up - start**2 * down) * unit)
        for begin, end in ((low, start + 1), (stop, high)):
            if begin < end:
                sums = [x + y for x, y in zip(sums, self._added(begin, end), strict=True)]
            elif end < begin:
                sums = [x - y for x, y in zip(sums, self._added(end, begin), strict=True)]
        return sums

    def _traded(self, a: int, b: int, total: int, low: int, high: int) -> list[arb]:
        sums = None
        for old in self._known:
            moves = abs(old.low - low) + abs(old.high - high)
            if old.total == total - 1 and 2 * moves < high - low:
                sums = self._derived(old, a, b, low, high)
                break
        if sums is None or sums[0].rel_accuracy_bits() < self._bits:
            sums = self._afresh(low, high)
        self._known = [_Stretch(total, low, high, sums), *self._known[:3]]
        return sums

    def along(self, line: Line) -> tuple[list[int], list[arb]]:
        """The origin, and the sums of j^p times the product of all factors."""
        origin, direction = list(line.start), line.direction if line.length > 1 else ()
        tables, box, low = self.factors.tables, self._box, 0
        if direction != self._direction:
            self._direction, self._known = direction, []
            self._still = list(box.keys() - dict(direction))
        is_trade = line.length > _SHORT and [step for _, step in direction] == [1, -1]
        if is_trade:
            (a, _), (b, _) = direction
            low, origin[a], origin[b] = origin[a], 0, origin[a] + origin[b]
        self._moving = [(tables[i], origin[i] - box[i].start, step) for i, step in direction]
        if is_trade:
            sums = self._traded(a, b, origin[b], low, low + line.length)
        else:
            sums = self._afresh(0, line.length) if direction else [arb(1), *[arb(0)] * self._order]
        rest = [tables[i][origin[i] - box[i].start] for i in self._still]
        return origin, [math.prod(rest, start=s) for s in sums]


def _backwards(lines: Iterator[Line]) -> Iterator[Line]:
    while chunk := list(islice(lines, _CHUNK)):
        yield from reversed(chunk)


def _box_sums(lines: Enumeration, box: Box, order: int, bits: int, c: int) -> list[Weight]:
    working = lines.working
    wanted, bits = widening.moments(working, order), bits + (order + 1) * working.n.bit_length()
    with working.precision(bits + _SPARE_BITS):
        summer = _LineSums(working, box, order, bits, c)
    totals: list[Any] = [arb(0)] * len(wanted)
    with precision(bits + _SPARE_BITS + working.n.bit_length()):
        for line in _backwards(lines.lines()):
            origin, sums = summer.along(line)
            totals[0] += sums[0]
            steps = dict(line.direction) if order else {}
            for k, drawn in enumerate(wanted[1:], 1):
                terms = sums
                for i in drawn:  # multiply by origin + j step
                    step = steps.get(i, 0)
                    terms = [origin[i] * x + step * y for x, y in pairwise(terms)]
                totals[k] += terms[0]
        return list(map(summer.factors.weight, totals))


def _cost(lines: Enumeration, box: Box, order: int, bits: int) -> Cost:
    entries = sum(magnitude(width(span)) for span in box.values())
    sums, operation = len(widening.moments(lines.working, order)), RATIONAL + 10 * bits * BIT
    per_line = (36 + 3 * len(box) + 16 * order + 3 * order * sums) * operation
    share = 1.0 if any(system.equalities for system in lines.working.systems) else 0.004
    cost = lines.cost(per_line, share * (1 + order) * operation, entries * (120 + bits / 8))
    return Cost(cost.seconds + 2 * entries * FUNCTION, cost.bytes)


def plan(working: WorkingSet, order: int) -> Plan[Summation] | None:
    if working.digits is None or (cover := widening.cover_for_lines(working)) is None:
        return None

    def plan_inside(window: "Window", bits: int) -> widening.Inside:
        boxes = [widening.box_of(working, spans) for spans, _ in window.boxes]
        parts = [(Enumeration(widening.within(working, box)), box) for box in boxes]

        def run() -> Sequence[Weight]:
            found = [_box_sums(*part, order, bits, cover.counts.c) for part in parts]
            return widening.added(found, len(widening.moments(working, order)))

        return Plan(Cost.of([_cost(*part, order, bits) for part in parts]), run)

    return widening.plan_sums(cover, order, plan_inside)
