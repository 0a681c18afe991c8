"""A function of the counts as a constant plus functions of one whole-number total each.

A sum over the letters has this form, with the counts as totals. So has a mutual information, whose
totals are the cells and the margins. Each addend is then evaluated once for each value of its
total, and a type costs a few additions of rounded values.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from itertools import groupby, repeat
from operator import add
from typing import Any, NamedTuple

from flint import arb, ctx, fmpq

from exactmaxent.caching import cached_property
from exactmaxent.errors import InputError
from exactmaxent.finite.rounded_table import ROUNDING, RoundedTable
from exactmaxent.finite.walk import Line
from exactmaxent.formula import values
from exactmaxent.formula.calculus import derivative
from exactmaxent.formula.terms import Affine, Apply, Function, Term, apply, summands
from exactmaxent.formula.values import Special, Value
from exactmaxent.numeric import real
from exactmaxent.numeric.arithmetic import whole_multiple
from exactmaxent.numeric.precision import log2_bound, precision
from exactmaxent.numeric.real import ONE, Number, Real

Row = tuple[tuple[int, int], ...]  # letters, and their coefficients in a total
Run = tuple[int, int, int | None]  # a span of positions, and the sign on it

_MAX_TABULATED = 50_000  # values of one total
_MAX_SPANS = 600  # that a proof of convexity may use
_MAX_EXPONENT = 2**14  # of 2, in the size of a value that is worth working out exactly


def _shape(part: Any, known: dict[Any, Hashable]) -> Hashable:
    """A key for a term or a number that leaves out its letter. `known` is a cache."""
    if isinstance(part, Affine):
        return tuple(_shape(x, known) for x in (*part.slopes.values(), part.offset))
    if isinstance(part, Apply | Real):
        if part not in known:  # equal shapes get one number, so that shared parts stay short
            shape = part.op, *(_shape(arg, known) for arg in part.args)
            known[part] = known.setdefault(shape, len(known))
        return known[part]
    return str(part)


def _row(affine: Affine) -> Row | None:
    """The total that an affine function depends on, if it is a rational one."""
    letters = sorted(affine.slopes)
    if len(letters) < 2:
        return tuple((i, 1) for i in letters)
    slopes: list[Any] = [affine.slopes[i] for i in letters]
    if not all(isinstance(a, fmpq) for a in slopes) or not any(a != 0 for a in slopes):
        return None
    whole = [(i, a) for i, a in zip(letters, whole_multiple(slopes), strict=True) if a]
    unit = math.gcd(*(a for _, a in whole)) * (1 if whole[0][1] > 0 else -1)
    return tuple((i, a // unit) for i, a in whole)


def total_of(term: Term) -> Row | None:
    """The one total on which a term depends, if there is such a total."""
    nodes = () if isinstance(term, fmpq | Special) else term.walk()
    rows = {_row(node) for node in nodes if isinstance(node, Affine)} - {()}
    return rows.pop() if len(rows) == 1 else None


class Addend:
    """The sum of some `parts` that depend on the counts only through the total of a `row`.

    On single letters, addends of equal `shape` are the same function.
    """

    def __init__(self, row: Row, parts: list[Term], shape: Hashable, n: int) -> None:
        self.row, self.parts, self.shape, self._n = row, parts, shape, n

    @cached_property
    def function(self) -> Function:
        return Function(apply("add", *self.parts))

    def _inputs(self, total: int) -> list[Number]:
        letter, coefficient = self.row[0]
        counts: Any = defaultdict(int, {letter: fmpq(total, coefficient)} if total else {})
        return [affine.at(counts, self._n) for affine in self.function.inputs]

    def exact(self, total: int) -> Value:
        return self.function.exact(self._inputs(total))

    def ball(self, total: int) -> arb:
        """It is not finite at a special value."""
        inputs = self._inputs(total)
        found = self.function.ball(real.balls(inputs))
        # At a jump, as p == 1/7 has, no precision makes the ball narrow.
        is_narrow = found.is_finite() and 2 * found.rel_accuracy_bits() >= ctx.prec
        return found if is_narrow else values.ball(self.function.exact(inputs))

    def is_steep(self) -> bool:
        """Whether it is vast or minute at one of a few totals from its least to its greatest."""
        low, high = (self._n * end(0, *(a for _, a in self.row)) for end in (min, max))
        totals = {low, low // 2, 1, high // 2, high}
        with precision(64 + 2 * self._n.bit_length()):
            balls = [abs(self.function.ball(real.balls(self._inputs(t)))) for t in totals]
        return any(x > arb((1, _MAX_EXPONENT)) or 0 < x < arb((1, -_MAX_EXPONENT)) for x in balls)

    def second_difference(self, total: int) -> arb:
        return self.ball(total - 1) - 2 * self.ball(total) + self.ball(total + 1)

    def curvature(self) -> int | None:
        """For an addend of one letter, the sign of all its second differences on the counts 1..n.

        It is 0 if the addend is linear, and None if one sign is not proved. The second difference
        at k is a mean of the second derivative between k - 1 and k + 1.
        """
        if isinstance(self.function.term, Affine):
            return 0
        ((letter, _),), n = self.row, self._n
        along = {letter: ONE}
        try:
            bend = Function(derivative(derivative(self.function.term, along), along))
        except InputError:  # a kink or a jump
            return None
        signs, pending = set(), [(2, n - 1)] if n > 2 else []
        for low, high in pending:
            p: Any = defaultdict(arb, {letter: arb(low - 1).union(arb(high + 1)) / n})
            value = bend.ball_at(p) if self.function.ball_at(p).is_finite() else arb.nan()
            if low == high and not (value > 0 or value < 0):
                value = self.second_difference(low)
            if value > 0 or value < 0:
                signs.add(1 if value > 0 else -1)
            elif low == high or len(pending) > _MAX_SPANS:
                return None
            else:
                middle = min(math.isqrt(low * high), high - 1)
                pending += (low, middle), (middle + 1, high)
        return signs.pop() if len(signs) == 1 else None


class Addends(NamedTuple):
    constant: Number
    by_row: dict[Row, Addend]

    def by_letter(self) -> dict[int, Addend] | None:
        """The addend of each letter that has one, if the function is a sum over the letters."""
        if any(len(row) > 1 for row in self.by_row):
            return None
        return {row[0][0]: addend for row, addend in self.by_row.items()}

    def is_steep(self) -> bool:
        """Whether an addend is. Tables in one unit then leave too much to exact arithmetic."""
        return any(a.is_steep() for a in {a.shape: a for a in self.by_row.values()}.values())


@lru_cache(maxsize=16)
def addends(function: Function, n: int) -> Addends | None:
    """The function in this form, or None if one of its summands needs several totals."""
    parts: dict[Row, list[Term]] = {}
    pending, offsets = list(summands(function.term)), []
    for part in pending:
        if isinstance(part, Affine) and (len(part.slopes) != 1 or part.offset != 0):
            pending += (Affine({i: slope}) for i, slope in part.slopes.items())
            offsets.append(part.offset)
            continue
        if (row := total_of(part)) is None:
            return None
        parts.setdefault(row, []).append(part)
    known: dict[Any, Hashable] = {}
    found = {
        row: Addend(row, terms, tuple(_shape(term, known) for term in terms), n)
        for row, terms in parts.items()
    }
    return Addends(real.total(offsets), found)


def typical_size(found: Addends, n: int) -> int:
    """A bound on log2 of the size of each addend at the totals 1, (1 + n)/2 and n."""
    with precision(64 + 2 * n.bit_length()):
        balls = [a.ball(k) for a in found.by_row.values() for k in (1, (1 + n) // 2, n)]
        return max((log2_bound(x) for x in balls if x.is_finite() and not x.is_zero()), default=0)


class _Rounded(dict[int, Any]):
    """An addend's rounded values, with NaN for those that are special."""

    def __init__(self, addend: Addend, bits: int) -> None:
        self._addend, self._table = addend, RoundedTable(addend.ball, bits)

    def __missing__(self, total: int) -> Any:
        with precision(64):
            is_finite = self._addend.ball(total).is_finite()
        rounded = self._table[total] if is_finite else math.nan
        # A long integer cannot be added to NaN.
        self[total] = found = rounded if abs(rounded) < 2**900 else math.nan
        return found


class LineScan:
    """The signs of a function along lines of types, from tables of its addends."""

    def __init__(self, found: Addends, n: int) -> None:
        bits = 64 - max(typical_size(found, n), -(10**5))
        self._tables = [(row, _Rounded(addend, bits)) for row, addend in found.by_row.items()]
        self._constant = RoundedTable(lambda _: real.ball(found.constant), bits)[0]
        self._constant = max(min(self._constant, 2**1000), -(2**1000))  # it decides alone
        self._error = ROUNDING * (len(self._tables) + 1)

    def runs(
        self, line: Line, low: int, high: int, exact_sign: Callable[[int], int | None]
    ) -> Iterator[Run]:
        start, steps, fixed, moving = line.start, dict(line.direction), self._constant, []
        for row, table in self._tables:
            total = step = 0
            for i, a in row:
                total += a * start[i]
                step += a * steps.get(i, 0)
            if step:
                totals = range(total + low * step, total + high * step, step)
                moving.append(map(table.__getitem__, totals))
            else:
                fixed += table[total]
        sums: Iterator[Any] = repeat(fixed, high - low)
        for column in moving:
            sums = map(add, sums, column)
        error = self._error
        signs = [
            1 if x > error else -1 if x < -error else exact_sign(t) for t, x in enumerate(sums, low)
        ]
        for sign, run in groupby(signs):
            yield low, (low := low + len(list(run))), sign


@lru_cache(maxsize=16)
def line_scan(function: Function, n: int) -> LineScan | None:
    """None if the function has no such form, is steep, or has too many values to tabulate."""
    if n > _MAX_TABULATED or (found := addends(function, n)) is None:
        return None
    widest = max((abs(a) for row in found.by_row for _, a in row), default=0)
    return LineScan(found, n) if n * widest <= _MAX_TABULATED and not found.is_steep() else None
