"""The linear relaxation of a separable concave maximisation, solved by the dual simplex method.

The method is that of Lemke (1954). The gain of a step is the increase in a letter's log-factor.
Gains are rounded to integers, so all that follows is exact for a rounded objective that is off by
under `ROUNDING` units per step.

For any multipliers λ of the constraints A k = b, add θ·k to the objective, with the tilts θ = λA.
Each variable then has a peak, and a loss that is zero there and positive elsewhere. On the feasible
points, the objective is a constant, the ceiling, less the sum of the losses. That holds for every
λ; the optimal λ only makes the search short.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import count
from operator import mul
from typing import NamedTuple

from flint import arb, fmpq, fmpq_mat, fmpz_mat

from exactmaxent.budget import Budget
from exactmaxent.finite.rounded_table import ROUNDING, RoundedTable
from exactmaxent.numeric.precision import plus_minus
from exactmaxent.problem.law import SeparableLaw

WORK = "The search for the most probable type"


class Variable(NamedTuple):
    """The total count of `size` interchangeable letters, each between `low` and `top`.

    Concavity spreads a total evenly over them, so one `level` gives each letter's count.
    The slack of an inequality is a variable with no letters, which gains nothing.
    """

    letters: tuple[int, ...]
    size: int
    low: int
    top: int


class Gains:
    """The log-weight as a function of the variables, with its steps rounded to units of 2^-bits.

    The search needs rounded steps that never rise. A constant step is rounded once, and the others
    fall by far more than their rounding if `bits` is well above `law.flatness(n)` + log₂ n.
    Use it at a precision well above `bits`.
    """

    def __init__(self, law: SeparableLaw, variables: Sequence[Variable], n: int, bits: int) -> None:
        self.law, self.variables, self.n, self.bits = law, variables, n, bits
        self.unit = arb((1, -bits))
        # Two feasible points are at most 2n steps apart, so rounding cannot hide a wider gap.
        self.tolerance = 2 * ROUNDING * (n + 1)
        self.flat = [bool(x.letters) and not law.convexity(x.letters[0]) for x in variables]
        # steps[v][level] is the gain of one letter's step up to that level.
        self.steps = list(map(self._rounded, variables, self.flat))

    def _rounded(self, variable: Variable, is_flat: bool) -> dict[int, int]:
        if not variable.letters:
            return defaultdict(int)
        table = RoundedTable(partial(self.law.log_gain, variable.letters[0]), self.bits)
        return defaultdict(lambda: table[1]) if is_flat else table

    def peak(self, v: int, tilt: int, near: int) -> int:
        """A level at which gain plus tilt changes sign."""
        letters, _, low, top = self.variables[v]
        level, steps = near, self.steps[v]
        for attempt in count():
            if level < top and steps[level + 1] + tilt > 0:
                level += 1
            elif level > low and steps[level] + tilt < 0:
                level -= 1
            else:
                break
            if attempt == 1 and letters:  # it is far away
                if steps[top] + tilt >= 0:
                    return top
                if steps[low + 1] + tilt <= 0:
                    return low
                level = min(max(self.law.peak(letters[0], tilt * self.unit), low), top)
        return level

    def value(self, totals: Sequence[int]) -> arb:
        """The true objective."""
        result = arb(0)
        for (letters, size, _, _), total in zip(self.variables, totals, strict=True):
            if letters and total:
                level, highs = divmod(total, size)
                result += size * self.law.log_factor(letters[0], level)
                if highs:
                    result += highs * self.law.log_gain(letters[0], level + 1)
        return result


class DualSimplex:
    """Multipliers for rows·totals = targets, with each variable at its peak.

    If there is no real solution, `refutation` combines the rows into one whose target exceeds
    anything that its left side can reach.
    """

    def __init__(
        self,
        gains: Gains,
        rows: list[list[int]],
        targets: list[int],
        multipliers: list[int],
        levels: Sequence[int],
        budget: Budget,
    ) -> None:
        self.gains, self.rows, self.targets = gains, rows, targets
        self.columns = list(zip(*rows, strict=True))
        # The row of each slack.
        self.slacks = {
            v: self.columns[v].index(-1) for v, x in enumerate(gains.variables) if not x.letters
        }
        self.multipliers, self.levels = multipliers, list(levels)
        self.refutation: list[int] | None = None
        self._sizes = [variable.size for variable in gains.variables]
        self._basis: list[int | None] = [None] * len(rows)  # None is an artificial variable
        for slack, j in self.slacks.items():
            if not multipliers[j]:  # this saves a pivot for each inequality that does not bind
                self._basis[j] = slack
        self._excess: list[fmpq] = []
        self._retilt()
        for _ in range(100 + len(rows) * (50 + 4 * gains.n.bit_length())):
            budget.check(WORK, steps=3 + len(rows) * (len(rows) + len(levels)) / 20)
            if not self._pivot():
                break
        self.centre: list[fmpq] = list(map(fmpq, self.peaks()))
        for v, excess in zip(self._basis, self._excess, strict=True):
            if v is not None:
                self.centre[v] += excess
        for v, j in self.slacks.items():
            if v in self._basis or self.tilts[v] > 0:
                self.multipliers[j] = 0  # this inequality does not bind
        self._retilt()

    def _retilt(self) -> None:
        self.tilts = [sum(map(mul, self.multipliers, column)) for column in self.columns]
        self.levels = [
            self.gains.peak(v, tilt, self.levels[v]) for v, tilt in enumerate(self.tilts)
        ]
        for v in self.slacks:
            if not self.tilts[v]:
                self.levels[v] = 0

    def peaks(self) -> list[int]:
        return list(map(mul, self._sizes, self.levels))

    def residuals(self) -> list[int]:
        """What the peaks leave of each target."""
        peaks = self.peaks()
        return [
            b - sum(map(mul, row, peaks)) for row, b in zip(self.rows, self.targets, strict=True)
        ]

    def ceiling(self) -> arb:
        """A ball that holds objective + loss for every feasible point."""
        gains = self.gains
        counted = zip(self.peaks(), gains.variables, strict=True)
        steps = gains.n + sum(peak for peak, variable in counted if variable.letters)
        shortfall = sum(map(mul, self.multipliers, self.residuals()))
        return (
            gains.value(self.peaks()) + (plus_minus(arb(ROUNDING * steps)) - shortfall) * gains.unit
        )

    def _pivot(self) -> bool:
        """Release the basic variable that lies farthest outside its segment, if any does."""
        size = len(self.rows)
        basic = [
            [int(i == j) for j in range(size)] if v is None else self.columns[v]
            for i, v in enumerate(self._basis)
        ]
        inverse, denominator = fmpq_mat(basic).transpose().inv().numer_denom()
        residuals = fmpz_mat(size, 1, self.residuals())
        self._excess = [fmpq(entry, denominator) for entry in (inverse * residuals).entries()]
        worst, leaving = fmpq(0), -1
        for i, (v, excess) in enumerate(zip(self._basis, self._excess, strict=True)):
            if v is None and excess:
                leaving = i
                break
            if v is not None and not 0 <= excess <= self._sizes[v]:
                violation = min(abs(excess), abs(excess - self._sizes[v]))
                score = violation**2 / (self._sizes[v] * (self.levels[v] + 1))
                if score > worst:
                    worst, leaving = score, i
        if leaving < 0:
            return False
        side = 1 if self._excess[leaving] > 0 else -1
        if side > 0 and (released := self._basis[leaving]) is not None:
            self.levels[released] += 1
        combination = [side * int(inverse[leaving, j]) for j in range(size)]
        rates = [sum(map(mul, combination, column)) for column in self.columns]
        entering = self._advance(rates, sum(map(mul, combination, self.residuals())))
        if entering is None:
            self.refutation = combination
            return False
        step, self._basis[leaving] = entering
        self.multipliers = [
            a + step * y for a, y in zip(self.multipliers, combination, strict=True)
        ]
        self.tilts = [tilt + step * rate for tilt, rate in zip(self.tilts, rates, strict=True)]
        return True

    def _breakpoint(self, v: int, rate: int) -> list[tuple[int, int]]:
        """The step along `rate` at which a variable's level next changes, if it can."""
        level, variable = self.levels[v], self.gains.variables[v]
        if level == (variable.top if rate > 0 else variable.low):
            return []
        return [(-(self.gains.steps[v][level + (rate > 0)] + self.tilts[v]) // rate, v)]

    def _advance(self, rates: list[int], deficit: int) -> tuple[int, int] | None:
        """Raise the tilts along `rates` until the levels make up the deficit.

        Returns the step and the variable that is then between two levels.
        """
        moving = [(v, rate) for v, rate in enumerate(rates) if rate]
        ends = ((v, rate, self.gains.variables[v]) for v, rate in moving)
        if deficit > sum(
            r * x.size * ((x.top if r > 0 else x.low) - self.levels[v]) for v, r, x in ends
        ):
            return None
        while True:
            heap = [item for v, rate in moving for item in self._breakpoint(v, rate)]
            heapq.heapify(heap)
            for _ in range(4 * len(moving) + 32):
                step, v = heapq.heappop(heap)
                rate = rates[v]
                if self.gains.flat[v]:  # all its breakpoints coincide
                    _, _, low, top = self.gains.variables[v]
                    room = top - self.levels[v] if rate > 0 else self.levels[v] - low
                    passed = max(min(room - 1, (deficit - 1) // abs(rate)), 0)
                    self.levels[v] += passed if rate > 0 else -passed
                    deficit -= passed * abs(rate)
                deficit -= abs(rate) * self._sizes[v]
                if deficit <= 0:
                    self.levels[v] -= rate < 0
                    return max(step, 0), v
                self.levels[v] += 1 if rate > 0 else -1
                for item in self._breakpoint(v, rate):
                    heapq.heappush(heap, item)
            deficit = self._leap(moving, deficit, max(step, 1))

    def _leap(self, moving: list[tuple[int, int]], deficit: int, near: int) -> int:
        """Pass most remaining breakpoints by doubling and bisection; return the deficit."""
        far, beyond = 0, []
        while not far or far - near > 1:
            step = (near + far) // 2 if far else 4 * near
            levels = [
                (max if rate > 0 else min)(
                    self.levels[v], self.gains.peak(v, self.tilts[v] + step * rate, self.levels[v])
                )
                for v, rate in moving
            ]
            pairs = list(zip(moving, levels, strict=True))
            gained = sum(
                rate * self._sizes[v] * (level - self.levels[v]) for (v, rate), level in pairs
            )
            if gained >= deficit:
                far, beyond = step, pairs
            else:
                near, deficit = step, deficit - gained
                for (v, _), level in pairs:
                    self.levels[v] = level
            if far and sum(abs(level - self.levels[v]) for (v, _), level in beyond) <= 4 * len(
                moving
            ):
                break
        return deficit
