"""The weight of a box on one side of a level, from floats, with a bound on their rounding."""

import math
from itertools import accumulate, repeat
from operator import mul
from typing import Any, cast

import numpy as np
from flint import arb

from exactmaxent.budget import Cost, magnitude
from exactmaxent.costs import ARRAY_CALL, ARRAY_ENTRY, FUNCTION
from exactmaxent.errors import TooExpensiveError
from exactmaxent.finite.convex.array_halves import (
    Halves,
    KeyedTerms,
    half_sizes,
    halved,
    short_keys,
)
from exactmaxent.finite.convex.array_pairs import Pairing, shifted
from exactmaxent.finite.convex.statistic import Statistic
from exactmaxent.finite.count_bounds import Box, width
from exactmaxent.finite.moment_sums import Drawn
from exactmaxent.finite.windows.factors import Factors
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.numeric.precision import dyadic, plus_minus
from exactmaxent.problem.law import Counts, SeparableLaw

# The bits from the least to the greatest product that floats hold, and that a rough look allows.
_MAX_RANGE, _RANGE = 1800, 1300
_ZERO_EXPONENT = -(1 << 50)
_MAX_STORED = 3e7


class ArrayWeights:
    """The types of a box that lie `above` the statistic's level, or else below it.

    Make it at the working precision.
    """

    def __init__(self, working: WorkingSet, statistic: Statistic, box: Box, above: bool) -> None:
        self._working, self._statistic, self._box, self._above = working, statistic, box, above
        law, inequality = cast(SeparableLaw, working.law), statistic.inequality
        self._row, self._target = inequality or (statistic.row, statistic.target)
        # Every weight is multiplied by rate^n, which keeps the factors near their peaks level.
        middles = {i: max((span.start + span.stop) // 2, 1) for i, span in box.items()}
        slopes = [law.log_gain(i, k) for i, k in middles.items()]
        self._slope = -(sum(slopes, arb(0)) / len(box)).mid()
        self._range = 0.0
        for i, span in box.items():
            counts = span[:: width(span) // 4 + 1], span[-1:]
            logs = [law.log_factor(i, k) + self._slope * k for part in counts for k in part]
            logs = [value - logs[0] for value in logs]
            self._range += 1.45 * (max(map(float, logs)) - min(map(float, logs)))
        self._halves = halved(box)
        self._sizes, self._formed = half_sizes(box)

    @property
    def chain(self) -> float:
        """A bound on the roundings that any product meets on its way into a sum."""
        widths = sum(magnitude(width(span)) for span in self._box.values())
        tags = sum(abs(a) * width(self._box[i]) for i, a in self._row.items())
        # A row of a half has at most this many stored entries, and a total at most `_sizes`.
        places = sum(math.prod(width(self._box[i]) for i in half[:-2]) for half in self._halves)
        partners = self._sizes[1] * (2 if self._row else 1)
        return partners + 2 * places + 3 * widths + tags + 8 * len(self._box) + 16

    def cost(self, share: float) -> Cost | None:
        """The cost if this share of the entries is near the level; None if floats will not do."""
        box, scaled = self._box, self._range > _RANGE
        if (scaled and (self._row or len(box) > 4)) or sum(self._sizes) > _MAX_STORED:
            return None
        widths = [magnitude(width(span)) for span in box.values()]
        totals = min(sum(width(box[i]) for i in half) for half in self._halves)
        own, partners = self._formed
        near = 1.0 if scaled else share
        entries = (own + partners) * (2 + 6 * scaled) + near * (18 * own + 25 * partners)
        entries += (60 if len(box) > 4 else 0) * sum(self._sizes)
        table = 0.0
        if self._row:
            tags = sum(abs(self._row.get(i, 0)) * width(box[i]) for i in self._halves[1]) / 2
            keys = near * partners / totals if self._statistic.error else 8 * max(widths)
            table = (tags + 3) * (keys + 2)
        seconds = (entries + 8 * totals * table) * ARRAY_ENTRY + totals * (
            30 + 25 * scaled
        ) * ARRAY_CALL
        held = 200 * sum(self._sizes) + 400 * sum(widths) + 100 * table
        return Cost(seconds + 8 * sum(widths) * FUNCTION, held)

    def _floats(self, tables: dict[int, list[Any]]) -> tuple[dict[int, tuple[Any, Any]], arb]:
        """Each table as floats, with exponents if they need them, and the unit of a product."""
        found, rate = {}, self._slope.exp()
        for i, table in tables.items():
            powers = accumulate(repeat(rate), mul, initial=arb(1))
            pairs = [
                dyadic((factor * power).mid()) for factor, power in zip(table, powers, strict=False)
            ]
            weights = np.array([m / (1 << m.bit_length()) for m, _ in pairs])
            exponents = np.array([e + m.bit_length() for m, e in pairs])
            found[i] = weights, np.where(weights > 0, exponents, _ZERO_EXPONENT)
        unit = rate ** (sum(span.start for span in self._box.values()) - self._working.n)
        ends = {i: (e.min(where=w > 0, initial=e.max()), e.max()) for i, (w, e) in found.items()}
        if sum(high - low + 2 for low, high in ends.values()) > _MAX_RANGE:
            if self._row or len(found) > 4:
                raise TooExpensiveError("The weights are too uneven to be summed. Use a smaller n.")
            return found, unit
        centres = {i: int(low + high) // 2 for i, (low, high) in ends.items()}
        plain = {i: (shifted(w, e - centres[i]), None) for i, (w, e) in found.items()}
        return plain, unit * arb((1, sum(centres.values())))

    def weights(self, drawn: Drawn) -> tuple[Any, Any]:
        """The sums of weight times the drawn counts: beyond the level, and with the level too."""
        box, statistic = self._box, self._statistic
        factors = Factors(self._working, box, False)
        tables = {i: factors.times_counts(i, drawn.count(i)) for i in box}
        (keys, level, error), (floats, unit) = short_keys(statistic, box), self._floats(tables)
        columns = {i: KeyedTerms(keys[i], *floats[i]) for i in box}
        target = None
        if self._row:
            target = self._target - sum(a * box[i].start for i, a in self._row.items())
            for i, span in box.items():
                columns[i] = columns[i]._replace(tags=self._row.get(i, 0) * np.arange(width(span)))
        pairing = Pairing(level - error, level + error, self._above, target, bool(statistic.row))
        halves = Halves(self._working, box, columns)
        with np.errstate(all="ignore"):
            *found, doubtful = pairing.sums(halves, not error)
        rounding = 1 + plus_minus(arb(self.chain) * arb((1, -53)) * 1.01)
        sums = [value * rounding * unit for value in found]
        for counts in doubtful:
            if (sign := self._sign(counts)) >= 0:
                weight = math.prod(tables[i][counts[i] - span.start] for i, span in box.items())
                sums = [sums[0] + sign * weight, sums[1] + weight]
        return factors.weight(sums[0]), factors.weight(sums[1])

    def _sign(self, counts: Counts) -> int:
        """1 for a type beyond the level, 0 for one at it, and -1 for one that does not count."""
        slack = sum(a * counts[i] for i, a in self._row.items()) - self._target
        if slack < 0 or (slack and self._statistic.row):
            return -1
        return self._statistic.sign(counts) * (1 if self._above else -1)
