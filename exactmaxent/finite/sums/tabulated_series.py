"""Exact weights under bounds on counts and on rational sums over letters, such as sum(n == 2) == 2.

Each letter has the series Σ_k f(k) t^k u^v(k), where f is its factor in the generating function and
v(k) is its term in the sums. The set's weight adds up some coefficients of t^n in the product of
these series. The totals are packed into the low digits of one exponent, and the count into the
highest, so cutting a product at t^n also removes every term whose digits would carry. Equal letters
share their products, so there may be hundreds of them.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, chain
from operator import mul
from typing import NamedTuple

from flint import fmpq, fmpz, fmpz_poly

from exactmaxent.budget import Cost, advance, magnitude
from exactmaxent.costs import BIT, FLINT_ENTRY, FUNCTION, multiplication
from exactmaxent.errors import InputError, UndecidedError
from exactmaxent.finite.count_bounds import tightened, width
from exactmaxent.finite.fourier.sum_bounds import letter_classes, separate
from exactmaxent.finite.fourier.table_bands import TableBand, tabulated
from exactmaxent.finite.moment_sums import Drawn, Summation, Sums, division_cost, empty_plan
from exactmaxent.finite.sums.packing import MAX_BANDS, box_sum, box_sums_cost
from exactmaxent.finite.windows.widening import as_sums, moments
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry.marginal import Band
from exactmaxent.problem.generating_function import GeneratingFunction
from exactmaxent.routes import Plan

_MAX_ENTRIES = 10**4  # of the tables, which are made while planning

_Values = Sequence[Sequence[int | None]]  # a row for each class, and an entry for each count
_Leaf = tuple[int, int]  # the class of a letter, and the power of its count in a moment


class _Digit(NamedTuple):
    """A band whose values are at least 0, and whose total is below `radix` on every partial type.

    The value at a count is None if it alone exceeds the band.
    """

    values: _Values
    band: Band
    radix: int


def _digit(band: TableBand, steps: TableBand, sizes: Sequence[int]) -> _Digit:
    """The band as a digit. `steps` has each count less the least of its class, and their sum."""

    def rates(rows: _Values) -> list[fmpq]:
        pairs = zip(chain(*rows), chain(*steps.values), strict=True)
        return [fmpq(x, k) for x, k in pairs if k and x is not None] or [fmpq(0)]

    def greatest(rows: _Values) -> int:
        """A bound on the total, from the most that a letter adds and the most that a draw adds."""
        tops = (max(filter(None, row), default=0) for row in rows)
        return min(sum(map(mul, sizes, tops)), int((max(rates(rows)) * steps.low).floor()))

    band = band.centred([0] * len(sizes), sizes)
    band = band.less(int(min(rates(band.values)).floor()), steps).reduced()
    low = max(band.low, 0)
    values: _Values
    if band.high >= greatest(band.values):  # any value from `low` on meets the band
        values = [[min(x, low) for x in row] for row in band.values]
    else:
        values = [[x if x <= band.high else None for x in row] for row in band.values]
    most = greatest(values)
    return _Digit(values, Band((), low, min(band.high, most)), most + 1)


def _shorter_digit(band: TableBand, steps: TableBand, sizes: Sequence[int]) -> _Digit:
    """That of the total or of its negative, whichever has the lower radix."""
    band = band._replace(high=min(band.high, band.extremes(sizes)[1]))
    negative = TableBand([[-x for x in row] for row in band.values], -band.high, -band.low)
    return min((_digit(way, steps, sizes) for way in (band, negative)), key=lambda d: d.radix)


class _Series(NamedTuple):
    """A product of the series of some letters, in their counts beyond the least.

    Their counts sum to between `least` and `most`, and the terms are multiplied by the generating
    function's scale at `most`, which makes them whole.
    """

    terms: fmpz_poly
    least: int
    most: int


class _Products:
    def __init__(
        self,
        form: GeneratingFunction,
        weights: list[int],
        counts: list[list[int]],
        digits: list[_Digit],
        spare: int,
    ) -> None:
        """`spare` draws are left once each letter has the least of its `counts`."""
        self._form, self._weights, self._counts, self._digits = form, weights, counts, digits
        self._spare, self._product = spare, cache(self._multiplied)
        self._places = list(accumulate((digit.radix for digit in digits), mul, initial=1))
        self.length = (spare + 1) * self._places[-1]

    def _leaf(self, c: int, power: int) -> _Series:
        least = self._counts[c][0]
        most = min(self._counts[c][-1], least + self._spare)
        factors, terms = self._form.series(self._weights[c], least, most)[0], fmpz_poly()
        for j, k in enumerate(self._counts[c]):
            values = [digit.values[c][j] for digit in self._digits]
            if k <= most and None not in values:
                terms[sum(map(mul, [*values, k - least], self._places))] = (
                    factors[k - least] * k**power
                )
        return _Series(terms, least, most)

    def _multiplied(self, leaves: tuple[_Leaf, ...]) -> _Series:
        advance("The product of series")
        if not (half := len(leaves) // 2):
            return self._leaf(*leaves[0])
        a, b, scale = self._product(leaves[:half]), self._product(leaves[half:]), self._form.scale
        most = min(a.most + b.most, a.least + b.least + self._spare)
        ratio = fmpq(scale(most), scale(a.most) * scale(b.most))
        terms = a.terms.mul_low(b.terms, min(self.length, a.terms.length() + b.terms.length()))
        return _Series(terms * ratio.p / ratio.q, a.least + b.least, most)

    def weight(self, leaves: tuple[_Leaf, ...]) -> fmpz:
        """The sum over the set of the weight times these powers of the counts."""
        last = self._multiplied(leaves).terms.right_shift(self._spare * self._places[-1])
        sums = list(accumulate(last.coeffs(), initial=fmpz(0)))
        return box_sum(sums, [digit.band for digit in self._digits], self._places)


def _cost(
    working: WorkingSet, kinds: list[int], widths: list[int], length: int, spare: int, order: int
) -> Cost:
    """The cost of the product tree, for letters of these classes with so many counts each."""
    form, n, distinct = working.law.generating_function, magnitude(working.n), len(widths)
    bits = working.weight_bits + (n * math.log2(n + 1) if form and not form.c else 0)
    typical, sums = sum(widths[c] for c in kinds) / len(kinds), math.comb(distinct + order, order)
    seconds = held = 0.0
    for level in range(1, (len(kinds) - 1).bit_length() + 1):
        letters = min(2**level, len(kinds))
        share = min(typical * letters / (spare + 1), 1)
        entries, size = magnitude(length) * share, bits * max(share, letters / len(kinds))
        nodes = min(len(kinds) / letters, 2 * distinct) + (sums - 1) * min(order, letters)
        each = multiplication(entries * (size + 30)) + entries * (FLINT_ENTRY + 20 * size * BIT)
        seconds += nodes * (each + 10 * FUNCTION)
        held += nodes * entries * (size / 8 + 40)
    return Cost(seconds + sums * len(kinds) * FUNCTION, held + 2 * magnitude(length) * bits)


def plan(working: WorkingSet, order: int) -> Plan[Summation] | None:
    form, n = working.law.generating_function, working.n
    if form is None or (separated := separate(working)) is None:
        return None
    bounds = separated.bounds
    if not 0 < len(bounds) <= 2 * MAX_BANDS or (working.marginal and not separated.limits):
        return None
    classes = letter_classes(working, separated)
    kinds = [c for c, members in enumerate(classes) for _ in members.letters]
    if (spans := tightened([classes[c].allowed for c in kinds], n)) is None:
        return empty_plan(working, order)
    spans = list(dict(zip(kinds, spans, strict=True)).values())
    if sum(map(width, spans)) * len(bounds) > _MAX_ENTRIES:
        return None
    try:
        # A few counts show most terms that are not rational, before all are evaluated.
        for tried in ([span[:3] for span in spans], spans):
            table = tabulated(bounds, classes, tried, working.budget)
            if table is not None and any(band.doubt for band in table[1]):
                return None
    except (InputError, UndecidedError):  # a term may be too long to work out
        return None
    if table is None:
        return empty_plan(working, order)
    (counts, bands), sizes = table, [len(members.letters) for members in classes]
    steps = TableBand(counts, n, n).centred([0] * len(sizes), sizes)
    if not 0 <= steps.low <= steps.extremes(sizes)[1]:
        return empty_plan(working, order)
    digits = [_shorter_digit(band, steps, sizes) for band in bands]
    if any(digit.band.low > digit.band.high for digit in digits):
        return empty_plan(working, order)
    weights = [working.law.weights[members.letters[0]] for members in classes]
    products = _Products(form, weights, counts, digits, steps.low)
    class_of = {i: c for c, members in enumerate(classes) for i in members.letters}

    @cache
    def moment(powers: tuple[_Leaf, ...]) -> fmpz:
        leaves = [(c, 0) for c in kinds]
        for c, power in powers:
            leaves[leaves.index((c, 0))] = c, power
        return products.weight(tuple(leaves))

    def powers(drawn: Drawn) -> tuple[_Leaf, ...]:
        return tuple(sorted((class_of[i], power) for i, power in Counter(drawn).items()))

    def run(_: int) -> Sums:
        return as_sums(working, order, [moment(powers(d)) for d in moments(working, order)])

    widths = [row[-1] - row[0] + 1 for row in counts]
    sums = math.comb(len(classes) + order, order)
    costs = (
        _cost(working, kinds, widths, products.length, steps.low, order),
        box_sums_cost(
            sums * magnitude(products.length // (steps.low + 1)), sums, [d.band for d in digits]
        ),
        division_cost(working, order),
    )
    return Plan(Cost.of(costs), run)
