"""The general route: visit every type of the working set.

Along a lattice line, consecutive weights differ by a ratio of short integers, so a type costs one
short multiplication and one exact division. Memory does not grow with the number of types.
"""

import heapq
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from typing import Any

from flint import arb, fmpz

from exactmaxent.budget import Budget, Cost, magnitude, multiplication_seconds
from exactmaxent.errors import TooExpensiveError
from exactmaxent.finite.modes.ties import Types
from exactmaxent.finite.route import Plan, Request, Summation, Sums, WorkingSet
from exactmaxent.finite.sections import Sections, without
from exactmaxent.finite.walk import Line, Walk
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.problem.law import Counts, Multinomial
from exactmaxent.problem.sets import All, Curved, Linear, Opaque, constraints

METHOD = "enumerate"

_MAX_WALKS = 32
_CHUNK = 1024  # types between two looks at the clock


class Enumeration:
    """A working set as disjoint lattice lines: each piece, less the pieces before it."""

    def __init__(self, working: WorkingSet) -> None:
        self.working = working
        self._walks: list[tuple[Walk, All, list[All]]] = []
        earlier: list[All] = []
        for piece in working.region.coarse_pieces(_MAX_WALKS):
            if (system := working.system(piece)) is not None:
                self._walks.append((Walk(system, working.budget), All(system.others), [*earlier]))
                earlier.append(All((*piece.linear, *piece.others)))

    def _sections(self, line: Line, wanted: All, earlier: list[All], budget: Budget) -> list[Line]:
        if not wanted.parts and not earlier:
            return [line]
        sections = Sections(line, self.working.n, budget)
        spans = sections.where(wanted, [(0, line.length)])
        for piece in earlier:
            spans = without(spans, sections.where(piece, spans))
        return [line.section(*span) for span in spans]

    def _lines_of(self, walk: Walk, wanted: All, earlier: list[All]) -> Iterator[Line]:
        for line in walk:
            yield from self._sections(line, wanted, earlier, self.working.budget)

    def lines(self) -> Iterator[Line]:
        for walk in self._walks:
            yield from self._lines_of(*walk)

    def types(self) -> Iterator[Counts]:
        """Every type, in lexicographic order."""
        return heapq.merge(
            *(
                (line.at(t) for line in self._lines_of(*walk) for t in range(line.length))
                for walk in self._walks
            )
        )

    @cached_property
    def _estimate(self) -> tuple[float, float, float, int]:
        """The seconds to find the lines, their number, their types, and the longest step."""
        size = self.working.region.size
        seconds = lines = types = 0.0
        stride = 0
        patience = Budget(0.25)
        for walk, wanted, earlier in self._walks:
            tests = list(constraints(All((wanted, *earlier))))
            opaque = any(isinstance(test, Opaque) for test in tests)
            for nodes, weight, line in walk.probes():
                seconds += nodes * (2.5e-6 + 4e-8 * size)
                if line is None:
                    continue
                seconds += weight * sum(_test_seconds(test, line, size) for test in tests)
                kept = [line]
                # A thin set keeps few of the types. A user's predicate is not run to find out.
                with suppress(TooExpensiveError):
                    kept = kept if opaque else self._sections(line, wanted, earlier, patience)
                lines += weight * len(kept)
                types += weight * sum(magnitude(part.length) for part in kept)
                if line.length > 1:
                    stride = max(stride, sum(abs(step) for _, step in line.direction))
        return seconds, lines, types, stride

    def cost(self, per_line: float, per_type: float, memory: float = 0.0) -> Cost:
        seconds, lines, types, _ = self._estimate
        return Cost(seconds + max(lines, 1) * per_line + max(types - lines, 0) * per_type, memory)

    @property
    def step_bits(self) -> float:
        """The length of the ratio between neighbouring weights."""
        working = self.working
        return magnitude(self._estimate[3]) * (working.n * working.law.total).bit_length() / 2


def _test_seconds(test: Linear | Curved | Opaque, line: Line, size: int) -> float:
    length = magnitude(line.length)
    if isinstance(test, Opaque):
        return length * (3 + 1.5 * size) * 1e-6
    function = test.function
    inputs = sum(len(affine.slopes) for affine in function.inputs) * 4e-7
    if function.degree is not None:
        return inputs + (8 + function.size + 4 * function.degree**2) * 1e-6
    return inputs + min(1.2 * length, 12 * math.log2(length + 1)) * (4 + function.size) * 7e-7


def plan_count(working: WorkingSet) -> Plan[Callable[[], int]]:
    enumeration = Enumeration(working)
    return Plan(
        METHOD, enumeration.cost(5e-7, 0), lambda: sum(line.length for line in enumeration.lines())
    )


def _line_sums(line: Line, weight: Any, working: WorkingSet) -> tuple[Any, Any, Any]:
    """Σ w_t, Σ t w_t and Σ (length - 1 - t) w_t, from the first weight."""
    mass, ahead, behind = weight, 0 * weight, 0 * weight
    if line.length > 1:
        exact = isinstance(weight, fmpz)
        steps = zip(
            range(1, line.length), *working.law.steps(line.start, line.direction), strict=False
        )
        for _ in range(1, line.length, _CHUNK):
            working.budget.check("The enumeration")
            for t, top, bottom in islice(steps, _CHUNK):
                behind += mass
                weight = weight * top / bottom
                mass += weight
                if not exact:  # the subtraction below would lose digits
                    ahead += t * weight
        if exact:
            ahead = (line.length - 1) * mass - behind
    return mass, ahead, behind


def _sums(enumeration: Enumeration, order: int, exact: bool) -> Sums:
    working = enumeration.working
    law = working.law
    mass: Any = fmpz(0)
    first = [mass] * (working.region.size if order else 0)
    for line in enumeration.lines():
        weight = law.weight(line.start) if exact else law.log_probability(line.start).exp()
        total, ahead, behind = _line_sums(line, weight, working)
        mass += total
        if order:
            least = list(line.start)
            for i, step in line.direction:
                first[i] += step * ahead if step > 0 else -step * behind
                least[i] += min(step, 0) * (line.length - 1)
            for i, k in enumerate(least):
                if k:
                    first[i] += k * total
    return Sums(law.total_weight(working.n) if exact else fmpz(1), mass, first)


def plan_sums(working: WorkingSet, request: Request) -> Plan[Summation]:
    enumeration = Enumeration(working)
    size, bits = len(working.letters), working.weight_bits
    ball_bits = bits_for(request.digits or 0) + 2 * working.n.bit_length()
    exact = request.digits is None or bits < 2000 + 2 * ball_bits
    step = enumeration.step_bits
    ratio = 4e-7 + 10 * multiplication_seconds(step)
    if exact:
        per_line = 5e-6 + min(size, working.n) * (1e-6 + 2 * multiplication_seconds(bits))
        per_type = ratio + bits * (7e-11 + 3 * multiplication_seconds(step + 64) / (step + 2000))
        cost = enumeration.cost(per_line, per_type, bits * (size + 12) / 8 + step * 4)
        cost = Cost(cost.seconds + request.finishing_seconds(working), cost.bytes)
    else:
        product = multiplication_seconds(ball_bits)
        cost = enumeration.cost(
            size * (4e-6 + 300 * product), ratio + 7e-7 + ball_bits * 2e-10, step * 4
        )

    def run() -> Sums:
        if exact:
            return _sums(enumeration, request.order, exact)
        with precision(extra=2 * working.n.bit_length()):  # lost in exp(log weight)
            return _sums(enumeration, request.order, exact)

    return Plan(METHOD, cost, run)


def _line_modes(line: Line, law: Multinomial) -> list[Counts]:
    """The weight is strictly log-concave along a line, so it has one peak or two adjacent ones."""
    low, high = 0, line.length - 1
    while low < high:
        middle = (low + high) // 2
        here, after = line.at(middle), line.at(middle + 1)
        side = law.compare(here, after)
        if side == 0:
            return [here, after]
        low, high = (low, middle) if side > 0 else (middle + 1, high)
    return [line.at(low)]


def _modes(enumeration: Enumeration) -> Types | None:
    law = enumeration.working.law
    best: list[Counts] = []
    level = arb.neg_inf()
    bits = 64 + enumeration.working.n.bit_length()
    for line in enumeration.lines():
        peaks = _line_modes(line, law)
        with precision(bits):
            height = law.log_probability(peaks[0])
        side = 1 if height > level else -1 if height < level else law.compare(peaks[0], best[0])
        if side > 0:
            best, level = peaks, height
        elif side == 0:
            best += peaks
    return Types(sorted(best)) if best else None


def plan_modes(working: WorkingSet) -> Plan[Callable[[], Types | None]]:
    enumeration = Enumeration(working)
    _, lines, types, _ = enumeration._estimate
    per_line = 2e-6 * min(len(working.letters), working.n) + 8e-6 * math.log2(
        1 + types / (lines or 1)
    )
    return Plan(METHOD, enumeration.cost(per_line, 0), partial(_modes, enumeration))
