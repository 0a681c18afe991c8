"""Bounds on sums over letters, as bands for whole-number totals on a table of counts.

Rational terms are scaled to whole numbers. Other terms are rounded, and the total is then in doubt
near its bounds. Every step here keeps the set, among the types of size n that the table holds.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from flint import fmpq

from exactmaxent.budget import Budget
from exactmaxent.errors import UndecidedError
from exactmaxent.finite.fourier.sum_bounds import LetterClass, SumBound
from exactmaxent.finite.rounded_table import ROUNDING, RoundedTable
from exactmaxent.formula.comparisons import MIRRORED
from exactmaxent.formula.values import Special, Value
from exactmaxent.numeric import real
from exactmaxent.numeric.precision import log2_bound, precision

_ROUNDED_BITS = 72  # of a term, below the greatest
_LONGEST_SCALE = 2**200


class TableBand(NamedTuple):
    """low <= Σ values <= high, with a row of values for each class and an entry for each count.

    Within `doubt` inside a bound, it is unknown whether the set holds. `high` may be infinite.
    """

    values: list[list[int]]
    low: int
    high: Any
    doubt: int = 0

    def extremes(self, sizes: Sequence[int]) -> tuple[int, int]:
        """The least and the greatest total, for classes of these sizes."""
        low, high = (
            sum(r * end(row) for r, row in zip(sizes, self.values, strict=True))
            for end in (min, max)
        )
        return low, high

    def less(self, multiple: int, equality: "TableBand") -> "TableBand":
        """The same band, where the equality holds."""
        pairs = zip(self.values, equality.values, strict=True)
        values = [[a - multiple * b for a, b in zip(*rows, strict=True)] for rows in pairs]
        return self._moved(values, multiple * equality.low)

    def _moved(self, values: list[list[int]], shift: int) -> "TableBand":
        high = self.high if self.high == math.inf else self.high - shift
        return TableBand(values, self.low - shift, high, self.doubt)

    def centred(self, places: Sequence[int], sizes: Sequence[int]) -> "TableBand":
        """The same band, with the value 0 at one place in each row."""
        origins = [row[k] for row, k in zip(self.values, places, strict=True)]
        values = [
            [x - origin for x in row] for row, origin in zip(self.values, origins, strict=True)
        ]
        return self._moved(
            values, sum(r * origin for r, origin in zip(sizes, origins, strict=True))
        )

    def reduced(self) -> "TableBand":
        """The same band, with the common factor of its values taken out."""
        unit = 0 if self.doubt else math.gcd(*(x for row in self.values for x in row))
        if unit < 2:
            return self
        low = -(-self.low // unit)
        high = self.high if self.high == math.inf else self.high // unit
        return TableBand([[x // unit for x in row] for row in self.values], low, high)

    def capped(self, sizes: Sequence[int]) -> "TableBand":
        """The same band, with no value far above the one that alone meets its lower bound.

        That gives a total with heavy tails a short window, and room for a tilt.
        """
        if self.high != math.inf:
            return self
        excess = max(self.low + self.doubt - self.extremes(sizes)[0], 0)
        excess += excess // 8 + 1  # so that capped values make no atom on the bound
        caps = (min(row) + excess for row in self.values)
        values = [[min(x, cap) for x in row] for row, cap in zip(self.values, caps, strict=True)]
        return self._replace(values=values)


def _is_possible(value: Value, relation: str) -> bool:
    """Whether a sum with this term can meet a bound. An undefined one cannot."""
    if not isinstance(value, Special):
        return True
    return value is {">": Special.PLUS_INFINITY, "<": Special.MINUS_INFINITY}.get(relation[0])


def _whole(numbers: list[Any], level: Any) -> tuple[list[int], Any, int]:
    """The numbers and the level on one scale, and a bound on the error of each number."""
    scale = 1
    for x in numbers:
        scale = math.lcm(scale, int(x.q)) if isinstance(x, fmpq) else _LONGEST_SCALE
        if scale >= _LONGEST_SCALE:
            break
    else:
        return [int((x * scale).p) for x in numbers], level * scale, 0
    with precision(64):
        bits = _ROUNDED_BITS - max(log2_bound(real.ball(x)) for x in numbers if x != 0)
    table = RoundedTable(lambda k: real.ball(numbers[k]), bits)
    return [table[k] for k in range(len(numbers))], level * fmpq(2) ** bits, ROUNDING


def _band(bound: SumBound, terms: list[list[Value]], sizes: Sequence[int]) -> TableBand:
    """The band for a bound with these terms, all of which are possible.

    Raises UndecidedError for an equality that needs rounding, since it is in doubt throughout.
    """
    side = -1 if "<" in bound.relation else 1
    relation = MIRRORED[bound.relation] if side < 0 else bound.relation
    finite = [x for row in terms for x in row if not isinstance(x, Special)]
    whole, level, error = _whole(finite, bound.level)
    doubt = bound.doubt + error * sum(sizes)
    below, above = real.floor(side * level), -real.floor(-side * level)
    if relation == "==":
        low, high = above, cast(Any, below)
    else:
        low, high = (below + 1 if relation == ">" and not doubt else above) - doubt, math.inf
    if doubt and relation == "==":
        raise UndecidedError("An equality cannot be decided from rounded terms.")
    # An infinite term outweighs all the others.
    enough = abs(low) + 2 * doubt + 1 + sum(sizes) * max(map(abs, whole), default=0)
    entries = iter(whole)
    values = [
        [enough if isinstance(x, Special) else side * next(entries) for x in row] for row in terms
    ]
    return TableBand(values, low, high, doubt and 2 * doubt + 1)


def _merged(sums: Sequence[TableBand], letters: int) -> list[TableBand]:
    """The same bands, with a lower and an upper bound on one total made into one."""
    found: list[TableBand] = []
    for new in sums:
        for k, old in enumerate(found):
            error = 2 * ROUNDING if old.doubt and new.doubt else 0
            pairs = (
                p
                for rows in zip(old.values, new.values, strict=True)
                for p in zip(*rows, strict=True)
            )
            if old.high == new.high == math.inf and all(abs(a + b) <= error for a, b in pairs):
                doubt = max(old.doubt, new.doubt + 2 * error * letters)
                found[k] = TableBand(old.values, old.low, error * letters - new.low, doubt)
                break
        else:
            found.append(new)
    return found


def tabulated(
    bounds: Sequence[SumBound],
    classes: Sequence[LetterClass],
    spans: Sequence[range],
    budget: Budget,
) -> tuple[list[list[int]], list[TableBand]] | None:
    """The counts in each class's span that can meet the bounds, and the bands on those counts.

    None if that shows that the set has no type within the spans.
    """
    counts, terms, relations = [], [], [bound.relation for bound in bounds]
    for members, span in zip(classes, spans, strict=True):
        budget.check("Tabulating the terms")
        rows = {k: [bound.term(members.letters[0], k) for bound in bounds] for k in span}
        counts.append([k for k, row in rows.items() if all(map(_is_possible, row, relations))])
        terms.append([rows[k] for k in counts[-1]])
    if not all(counts):
        return None
    sizes = [len(members.letters) for members in classes]
    bands = [
        _band(bound, [[entry[j] for entry in row] for row in terms], sizes)
        for j, bound in enumerate(bounds)
    ]
    bands = _merged(bands, sum(sizes))
    return None if any(band.low > band.high for band in bands) else (counts, bands)
