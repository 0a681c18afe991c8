"""The positions on a lattice line at which a condition holds, as sorted half-open spans.

A polynomial is cut where its sign changes, by bisection between the turning points. Entropy and
divergence use their convexity. A short line is scanned if the function is a sum of tabulated
addends. Otherwise the function is enclosed over a whole span, which is split while its sign is in
doubt. Exact arithmetic settles the single points that remain.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import pairwise
from operator import mul
from typing import TypeAlias

from flint import fmpq, fmpq_poly, fmpz_poly

from exactmaxent.budget import Budget, magnitude
from exactmaxent.costs import FUNCTION, STEP
from exactmaxent.finite.addends import Run, line_scan
from exactmaxent.finite.entropic import entropic_runs
from exactmaxent.finite.rounded_table import ROUNDING, RoundedTable
from exactmaxent.finite.walk import Line
from exactmaxent.formula import values
from exactmaxent.formula.comparisons import SIGNS
from exactmaxent.formula.terms import Affine, Function
from exactmaxent.geometry.predicates import accepts
from exactmaxent.geometry.sets import All, Any, Condition, Curved, Linear, Opaque, Region
from exactmaxent.numeric import real
from exactmaxent.numeric.bisection import first
from exactmaxent.numeric.precision import log2_bound, precision
from exactmaxent.numeric.real import Number

Span: TypeAlias = tuple[int, int]

_NEXT = fmpz_poly([1, 1])
_LONGEST_SCAN = 3000  # types of a line


def _merged(spans: Iterable[Span]) -> list[Span]:
    result: list[Span] = []
    for low, high in sorted(spans):
        if result and low <= result[-1][1]:
            result[-1] = result[-1][0], max(high, result[-1][1])
        elif low < high:
            result.append((low, high))
    return result


def without(spans: list[Span], holes: list[Span]) -> list[Span]:
    """Remove holes that lie inside the spans."""
    ends = sorted(end for span in (*spans, *holes) for end in span)
    return _merged(zip(ends[::2], ends[1::2], strict=True))


def _reaching(polynomial: fmpz_poly, least: int, low: int, high: int) -> int:
    return first(lambda t: polynomial(t) >= least, low, high)


def _cuts(polynomial: fmpz_poly, low: int, high: int) -> list[int]:
    """Integers from low to high, between which the polynomial keeps its sign on the integers."""
    if polynomial.degree() < 1 or high - low == 1:
        return [low, high]
    if polynomial.degree() == 1:
        whole, rest = divmod(-polynomial[0], polynomial[1])
        inner = [int(whole) + 1] if rest else [int(whole), int(whole) + 1]
        return [low, *(cut for cut in inner if low < cut < high), high]
    difference = polynomial(_NEXT) - polynomial
    cuts = [low]
    for start, end in pairwise(_cuts(difference, low, high)):
        rising = polynomial if difference(start) >= 0 else -polynomial
        if rising(start) <= 0 <= rising(end - 1):
            zero = _reaching(rising, 0, start, end)
            cuts += [zero, zero if rising(zero) else _reaching(rising, 1, zero, end)]
        cuts.append(end)
    return sorted(set(cuts))


@lru_cache(maxsize=64)
def _rounded(affine: Affine, size: int, n: int) -> tuple[list[int], int]:
    """The slopes and the offset in a common small unit, each to within `ROUNDING`."""
    numbers = [*(affine.slopes.get(i, real.ZERO) for i in range(size)), affine.offset]
    with precision(64):
        unit = max(log2_bound(real.ball(x)) for x in numbers)
    bits = 2 * n.bit_length() + 48 - max(unit, -(10**5))
    table = RoundedTable(lambda k: real.ball(numbers[k]), bits)
    return [table[i] for i in range(size)], table[size]


def _affine_runs(
    affine: Affine, line: Line, n: int, low: int, high: int, exact_sign: Callable[[int], int | None]
) -> list[Run] | None:
    """The signs of an irrational mean, or None if the line runs along its zero level."""
    slopes, offset = _rounded(affine, len(line.start), n)
    error = 2 * n * ROUNDING  # of n times the mean, at any type
    start, rise = n * offset + sum(map(mul, slopes, line.start)), 0
    for i, step in line.direction:
        rise += slopes[i] * step
    side = 1 if rise > 0 else -1
    if not rise:
        return [(low, high, 1 if start > 0 else -1)] if abs(start) > error else None
    # The sign is in doubt only where |start + t rise| <= error.
    enter = min(max(-((side * start + error) // abs(rise)), low), high)
    leave = min(max((error - side * start) // abs(rise) + 1, low), high)
    if leave - enter > 2:
        return None
    doubtful = [(t, t + 1, exact_sign(t)) for t in range(enter, leave)] if enter < leave else []
    return [(low, enter, -side), *doubtful, (leave, high, side)]


class Sections:
    """Conditions along one line."""

    def __init__(self, line: Line, n: int, budget: Budget) -> None:
        self._line, self._n, self._budget = line, n, budget

    def where(self, condition: Condition, spans: list[Span]) -> list[Span]:
        """The part of `spans` on which the condition holds."""
        if not spans:
            return spans
        if isinstance(condition, All):
            for part in condition.parts:
                spans = self.where(part, spans)
            return spans
        if isinstance(condition, Any):
            found: list[Span] = []
            for part in condition.parts:
                found = _merged(found + self.where(part, without(spans, found)))
            return found
        if isinstance(condition, Opaque):
            points = (t for span in spans for t in range(*span) if self._accepts(condition, t))
            return _merged((t, t + 1) for t in points)
        function, signs = condition.function, SIGNS[condition.relation]
        runs = [run for span in spans for run in self._runs(function, *span)]
        return _merged([(low, high) for low, high, side in runs if side in signs])

    def _inputs(self, function: Function) -> list[tuple[Number, Number]]:
        """Each affine input as its value at the start, and its change at each step."""
        start, direction, _ = self._line
        return [
            (
                affine.at(start, self._n),
                real.total(affine.slopes[i] * a for i, a in direction if i in affine.slopes)
                / self._n,
            )
            for affine in function.inputs
        ]

    def _exact_sign(self, function: Function, t: int) -> int | None:
        return values.side(function.exact_at(self._line.at(t), self._n))

    def _runs(self, function: Function, low: int, high: int) -> Iterable[Run]:
        if function.degree is not None:
            return self._polynomial_runs(function, low, high)
        exact, found = partial(self._exact_sign, function), None
        if function.entropic:
            found = entropic_runs(function.entropic, self._line, self._n, low, high, exact)
        elif isinstance(sum(self._line.start), int):  # a line of totals has fractional counts
            if isinstance(function.term, Affine):
                found = _affine_runs(function.term, self._line, self._n, low, high, exact)
            elif high - low <= _LONGEST_SCAN and (scan := line_scan(function, self._n)):
                self._budget.check("The enumeration", steps=1 + (high - low) / 100)
                return scan.runs(self._line, low, high, exact)
        return found or self._enclosed_runs(function, low, high)

    def _accepts(self, condition: Opaque, t: int) -> bool:
        self._budget.check("The enumeration")
        return accepts(condition.predicate, self._line.at(t))

    def _polynomial_runs(self, function: Function, *span: int) -> Iterator[Run]:
        lines = [
            fmpq_poly([a for a in pair if isinstance(a, fmpq)]) for pair in self._inputs(function)
        ]
        polynomial = function.polynomial(lines).numer()
        for low, high in pairwise(_cuts(polynomial, *span)):
            value = polynomial(low)
            yield low, high, (value > 0) - (value < 0)

    def _enclosed_runs(self, function: Function, low: int, high: int) -> list[Run]:
        runs: list[Run] = []
        pending, inputs = [(low, high)], self._inputs(function)
        with precision(64 + 2 * self._n.bit_length()):
            while pending:
                self._budget.check("The enumeration", steps=1 + function.size / 30)
                low, high = pending.pop()
                balls = [real.ball(a + b * low) for a, b in inputs]
                if high - low > 1:
                    ends = (real.ball(a + b * (high - 1)) for a, b in inputs)
                    balls = [ball.union(end) for ball, end in zip(balls, ends, strict=True)]
                enclosure = function.ball(balls)
                if enclosure > 0 or enclosure < 0:
                    runs.append((low, high, 1 if enclosure > 0 else -1))
                elif high - low == 1:
                    runs.append((low, high, self._exact_sign(function, low)))
                elif high - low <= 6:
                    pending += [(t, t + 1) for t in range(low, high)]
                else:
                    pending += [(low, (low + high) // 2), ((low + high) // 2, high)]
        return runs


def solving_seconds(test: Linear | Curved | Opaque, line: Line, size: int) -> float:
    """About what it takes to solve one constraint along a line."""
    length = magnitude(line.length)
    if isinstance(test, Opaque):
        return length * (3 + 1.5 * size) * FUNCTION
    function = test.function
    inputs = sum(len(affine.slopes) for affine in function.inputs) * 4 * STEP
    if function.entropic is not None:
        return (6 + size / 5 + 1.5 * math.log2(length + 1)) * FUNCTION
    if function.degree is None and isinstance(function.term, Affine) and size:
        return (8 + size / 5) * FUNCTION
    if function.degree is not None:
        return inputs + (8 + function.size + 4 * function.degree**2) * FUNCTION
    if size and length <= _LONGEST_SCAN and line_scan(function, sum(line.start)):
        return inputs + 8 * FUNCTION + length * (2 + len(line.direction)) * STEP
    return inputs + min(1.2 * length, 12 * math.log2(length + 1)) * (4 + function.size) * 3 * STEP


def contains(region: Region, counts: tuple[int, ...], budget: Budget) -> bool:
    """Whether a type lies in the region."""
    budget.check("Testing types", steps=3)
    return bool(
        Sections(Line(counts, (), 1), sum(counts), budget).where(region.condition, [(0, 1)])
    )
