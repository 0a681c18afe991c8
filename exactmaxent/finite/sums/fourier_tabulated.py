"""The Fourier route for any bounds on counts and on sums over letters, from tables of their terms.

The tables are deepened until what they leave out is negligible beside Chernoff's estimate of the
set. Sums in floats limit the route to about 10 digits, and a total off a lattice to fewer.
"""

import math
from typing import Any

from flint import arb

from exactmaxent.budget import Cost
from exactmaxent.costs import FUNCTION, PROJECTION
from exactmaxent.errors import InputError, UndecidedError
from exactmaxent.finite.feasibility import proved_zeros
from exactmaxent.finite.fourier.centred_moments import centred_covariance
from exactmaxent.finite.fourier.count_tables import CountTable, Saddle, TiltedCounts
from exactmaxent.finite.fourier.count_windows import CountWindows
from exactmaxent.finite.fourier.sum_bounds import LetterClass, Separated, letter_classes, separate
from exactmaxent.finite.fourier.table_bands import TableBand, tabulated
from exactmaxent.finite.fourier.table_transform import Moment, TableTransform
from exactmaxent.finite.fourier.trapezoid import MAX_AXES, Inversion
from exactmaxent.finite.moment_sums import Summation, Sums, Weight, number_of_sums
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.numeric.precision import plus_minus
from exactmaxent.problem.law import SeparableLaw
from exactmaxent.routes import Plan

_MOST_BITS = 35
_MAX_LETTERS = 10**4
_PRECISION = 128
_SPARE_BITS = 14  # that a run may ask for beyond those planned
_SLOW_GROWTH = 1.02  # a lattice costs little more for each bit, but floats allow no guard bits


class _Tables:
    """The tilted counts of a set, with a bound on the weight of the types that they leave out."""

    def __init__(self, working: WorkingSet, separated: Separated, windows: CountWindows) -> None:
        self._working, self._bounds, self._windows = working, separated.bounds, windows
        self.classes = letter_classes(working, separated)
        self._sizes = [len(members.letters) for members in self.classes]

    def _saddle(self, spans: list[range]) -> Saddle | None:
        """The tilt on these counts, or None if the set seems to have no type among them."""
        table = tabulated(self._bounds, self.classes, spans, self._working.budget)
        if table is None:
            return None
        counts, n = table[0], self._working.n
        bands = [TableBand(counts, n, n), *table[1]]
        pairs = zip(self.classes, counts, strict=True)
        logs = [self._windows.log_terms(members.letters[0], row) for members, row in pairs]
        saddle = Saddle(CountTable(self._sizes, counts, logs), bands)
        return saddle if saddle.log_bound > -math.inf else None

    def tilted(self, bits: int, order: int) -> tuple[TiltedCounts, arb] | None:
        """The counts for this accuracy, and the weight left out. None if they are out of reach."""
        n, windows, seconds = self._working.n, self._windows, 0.0
        # Chernoff's estimate is high by about the spread of each total.
        margin = 0.7 * bits + (1 + len(self._bounds) + order) * math.log(4 * n)
        depth = margin + 8 + math.log(sum(self._sizes))
        while True:
            spans, chances = zip(*(windows.window(c, depth) for c in self.classes), strict=True)
            outside = sum(chances, arb(0))
            entries = sum(max(span.stop - span.start, 0) for span in spans)
            seconds += min(entries, 1e30) * (8 + 12 * len(self._bounds)) * FUNCTION
            # Tables are made while planning, perhaps in vain, so they get little of a long budget.
            if seconds > math.sqrt(self._working.budget.seconds) / 10:
                return None
            if (saddle := self._saddle(list(spans))) is None:
                if outside == 0:
                    return None
                depth *= 4
                continue
            wanted = margin - order * saddle.rarest()
            needed = wanted + float(windows.log_total) - saddle.log_bound
            if outside < arb(-needed).exp():
                law = saddle.tilted(wanted)
                return law and (law, outside * (windows.log_total + windows.log_scale).exp())
            depth = min(max(needed + 4 + math.log(sum(self._sizes)), 1.3 * depth), 4 * depth)


def _spread(classes: list[LetterClass], found: dict[Moment, arb], order: int) -> list[Weight]:
    """The sums for each letter and each pair, from those for their classes."""
    kind = {i: c for c, members in enumerate(classes) for i in members.letters}
    letters = [kind[i] for i in range(len(kind))]
    wanted = [Moment(), *(Moment((c,)) for c in letters if order)]
    for i, c in enumerate(letters if order > 1 else ()):
        wanted += (
            Moment((c,), True) if i == j else Moment((min(c, d), max(c, d)))
            for j, d in enumerate(letters)
        )
    return [found.get(moment, arb(0)) for moment in wanted]


def plan_separated(working: WorkingSet, separated: Separated, order: int) -> Plan[Summation] | None:
    """The plan for the types that `separated` describes. The working set holds them all."""
    law, n, size = working.law, working.n, working.region.size
    form = law.generating_function
    # A mean is a quotient of two sums, and a covariance is often small beside the variances.
    extra, finer = (0, 1, 3)[order], (n.bit_length() + 2 if order > 1 else 0)
    least = working.least_bits + extra
    if form is None or not isinstance(law, SeparableLaw) or n == law.most_draws:
        return None
    if least + finer > _MOST_BITS or size > _MAX_LETTERS or len(separated.bounds) >= 2 * MAX_AXES:
        return None
    with working.precision(_PRECISION):
        windows = CountWindows(law, form, n)
        tables = _Tables(working, separated, windows)
        if number_of_sums(len(tables.classes), order) > 10**5:
            return None
        try:
            found = tables.tilted(least + finer + _SPARE_BITS, order)
        except (InputError, UndecidedError):  # another route may decide it
            return None
        if found is None:
            return None
        counts, outside = found
        transform = TableTransform(counts, order)
        inversion = Inversion(transform, finer)
        cost = inversion.cost(least)
    if cost is None:
        return None

    def run(bits: int) -> Sums:
        with working.precision(_PRECISION):
            factor = (counts.log_factor + windows.log_scale).exp()
            lost = outside + factor * counts.trimmed
            values, gaps = (
                _spread(
                    tables.classes,
                    {
                        m: factor * transform.mean(m) * x
                        for m, x in zip(transform.moments, part, strict=True)
                    },
                    order,
                )
                for part in inversion.run(bits + extra)
            )
            powers = [0, *[1] * size, *[2] * size**2][: len(values)] if order else [0]
            # A type that is left out adds at most n to a count.
            values = [
                x + plus_minus(lost * n**power) for x, power in zip(values, powers, strict=True)
            ]
            flat: list[Any] = [
                x + plus_minus(arb(gap)) for x, gap in zip(values, gaps, strict=True)
            ]
            sums = Sums.of(proved_zeros(working, flat), size)
            if not finer or not sums.mass > 0 or not all(isinstance(x, arb) for x in sums.flat()):
                return sums
            return sums._replace(
                covariance=centred_covariance(Sums.of(values, size), Sums.of(gaps, size))
            )

    seconds = cost.seconds + 10 * PROJECTION  # the tables are made already
    return Plan(Cost(seconds, cost.bytes, max(cost.growth, _SLOW_GROWTH)), run)


def plan(working: WorkingSet, order: int) -> Plan[Summation] | None:
    separated = separate(working)
    if separated is None or (working.marginal is not None and not separated.limits):
        return None  # the closed form serves linear totals better
    return plan_separated(working, separated, order)
