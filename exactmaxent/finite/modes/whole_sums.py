"""A piece of a set as bounds on single counts, and on sums of nonnegative whole terms.

Each sum is measured from the end of its range that is nearer to its bounds, so that a table over
its partial sums is short.
"""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple, cast

from flint import fmpq

from exactmaxent.budget import checkpoint
from exactmaxent.errors import InputError, UndecidedError
from exactmaxent.finite.count_bounds import Box, common
from exactmaxent.finite.fourier.sum_bounds import SumBound, separate
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.formula.comparisons import SIGNS
from exactmaxent.geometry.marginal import Band
from exactmaxent.geometry.system import Constraint, System
from exactmaxent.numeric import real

_MAX_TABULATED = 20_000  # the greatest n at which terms that are not linear are evaluated


class WholeSum(NamedTuple):
    """low <= Σ term(i, k_i) <= high, over the letters that can occur."""

    term: Callable[[int, int], int]
    low: int
    high: int


class WholeSums(NamedTuple):
    """The types whose `counts` lie in these ranges, and that meet the `sums`."""

    counts: Box
    sums: list[WholeSum]

    @property
    def is_empty(self) -> bool:
        """Whether it is plain that there is none."""
        return not all(self.counts.values()) or any(s.low > s.high for s in self.sums)


def _linear(slopes: Mapping[int, int], low: int, high: int) -> WholeSum:
    return WholeSum(lambda i, k: slopes[i] * k, low, high)


def _tabulated(bound: SumBound, working: WorkingSet) -> WholeSum | None:
    """The same bound in whole numbers; None unless all its terms are rational."""
    n, kinds, tables = working.n, bound.kinds, dict[Hashable, list[fmpq]]()
    for kind, letter in {kind: i for i, kind in kinds.items()}.items():
        tables[kind] = []
        for k in range(n + 1):
            checkpoint("Tabulating the constraint")
            try:
                value = bound.term(letter, k)
            except (InputError, UndecidedError):  # it may be too long to work out
                return None
            if not isinstance(value, fmpq):
                return None
            tables[kind].append(value)
    unit = fmpq(0)
    for table in tables.values():
        for value in table:
            unit = unit.gcd(value - table[0])
    unit = unit if unit != 0 else fmpq(1)
    # The letters that cannot occur add only their terms at 0, which this takes from the level.
    level = (bound.level - sum(tables[kind][0] for kind in kinds.values())) / unit
    below, above, signs = real.floor(level), -real.floor(-level), SIGNS[bound.relation]
    low = -math.inf if -1 in signs else above if 0 in signs else below + 1
    high = math.inf if 1 in signs else below if 0 in signs else above - 1

    def from_end(side: int) -> WholeSum:
        rises = {
            kind: [side * int(((value - table[0]) / unit).p) for value in table]
            for kind, table in tables.items()
        }
        least = {kind: min(row) for kind, row in rises.items()}
        first = sum(least[kinds[i]] for i in working.letters)
        last = sum(max(rises[kinds[i]]) for i in working.letters)
        start, stop = (low, high) if side > 0 else (-high, -low)
        return WholeSum(
            lambda i, k: rises[kinds[i]][k] - least[kinds[i]],
            cast(int, max(start, first)) - first,
            cast(int, min(stop, last)) - first,
        )

    return min(map(from_end, (1, -1)), key=lambda total: total.high)


def whole_sums(working: WorkingSet, system: System) -> WholeSums | None:
    """A system in this form, or None if it has no such form. The first sum counts the draws."""
    n, letters = working.n, system.letters
    counts = {i: range(working.law.most(i, n) + 1) for i in letters}
    counts |= {i: common(counts[i], span) for i, span in system.limits.items()}
    sums = [_linear(dict.fromkeys(letters, 1), n, n)]
    for row, low, high in system.ranges:
        if low < high and system.single_letter(Constraint(row, low)) is not None:
            continue  # it is among the limits
        band = Band(tuple(row.get(i, 0) for i in letters), low, high).from_zero(n)
        band = band.from_nearer_end(n)
        slopes = dict(zip(letters, band.values, strict=True))
        sums.append(_linear(slopes, band.low, band.high))
        counts |= {i: common(counts[i], range(band.high // a + 1)) for i, a in slopes.items() if a}
    if system.others:
        if n > _MAX_TABULATED or (others := separate(working.where(*system.others))) is None:
            return None
        counts |= {i: common(counts[i], span) for i, span in others.limits.items()}
        for bound in others.bounds:
            if (total := _tabulated(bound, working)) is None:
                return None
            sums.append(total)
    return WholeSums(counts, sums)
