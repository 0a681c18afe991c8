"""Digits from a steep plan: one whose cost is multiplied by each further bit of accuracy.

Such a plan gets no guard bits. It runs at the accuracy that the digits need, and again with the few
bits that were missing, for as long as the estimates allow. Every run gives a true enclosure, so
their intersection is one too.
"""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from flint import arb, fmpq

from exactmaxent.budget import Cost, OutOfStepsError, OutOfTimeError
from exactmaxent.errors import InputError, TooExpensiveError
from exactmaxent.finite.affordable import AUTO_SECONDS, FEW_DIGITS, MARGIN, in_words
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.numeric import decimals
from exactmaxent.numeric.ball import DEFAULT_DIGITS, Ball
from exactmaxent.numeric.precision import bits_for, precision

T = TypeVar("T")
Values = Sequence[fmpq | arb]

_LONGEST_STEP = 4  # bits
# A last digit that the enclosure leaves open may raise the time by this factor, or to this much.
_ROUNDING_FACTOR, _ROUNDING_SECONDS = 4, 0.3
# If this many runs in a row each gain less than this many digits, a type of some weight lies on the
# boundary of the set, and more bits will not help. A type that is only near it yields before that.
_STALLS, _LEAST_GAIN = 3, 0.1


class TooWideError(TooExpensiveError):
    """A steep plan did not reach the digits. Another plan may."""


def _accuracy(value: fmpq | arb, signed: bool) -> float:
    """The digits d for which the width is 10^-d: relative, or absolute for a `signed` zero."""
    if isinstance(value, fmpq) or value.is_exact():
        return math.inf
    if not value.is_finite() or (value.contains(0) and not signed):
        return -math.inf
    with precision(64):
        size = arb(1) if value.contains(0) else value.abs_lower()
        return float((size / (2 * value.rad())).log_base(10).lower()) - 1e-9


def _common(old: fmpq | arb, new: fmpq | arb, bits: int) -> fmpq | arb:
    if isinstance(old, fmpq) or (isinstance(new, arb) and not new.is_finite()):
        return old
    if isinstance(new, fmpq) or not old.is_finite():
        return new
    with precision(bits + 64):
        return old.intersection(new)


def refined(
    working: WorkingSet, cost: Cost, compute: Callable[[int], Values], signed: bool, method: str
) -> list[Ball]:
    """Balls with the digits of `working`, or under "auto" with those that were proved.

    `compute(bits)` gives the values, and `cost` is its estimate at `working.least_bits`.
    """
    digits, auto, budget = working.digits or DEFAULT_DIGITS, working.context.auto, working.budget
    bits, spent, stalls = working.least_bits, 0.0, 0
    values: Values = []
    proved, cause = -math.inf, None

    def seconds(bits: int) -> float:
        return float(cost.seconds * cost.growth ** (bits - working.least_bits))

    while stalls < _STALLS:
        try:
            found = compute(bits)
        except (OutOfTimeError, OutOfStepsError):
            raise
        except TooExpensiveError as error:
            cause = error
            break
        spent += seconds(bits)
        pairs = zip(values or found, found, strict=True)
        values = [_common(old, new, bits_for(DEFAULT_DIGITS) + bits) for old, new in pairs]
        before, proved = proved, min(_accuracy(value, signed) for value in values)
        stalls = stalls + 1 if -math.inf < proved < before + _LEAST_GAIN else 0
        if proved >= digits:
            spare = max(_ROUNDING_FACTOR * cost.seconds, _ROUNDING_SECONDS)
            doubts = _doubts(values, digits)
            if auto:  # it owes only the first few digits, and works harder for those
                spare, doubts = 2 * AUTO_SECONDS, _doubts(values, min(digits, FEW_DIGITS))
            allowed = min(spare, budget.seconds / MARGIN)
            tried = range(1, max(doubts, default=0) + 1) if auto else doubts
            if not (steps := [more for more in tried if spent + seconds(bits + more) <= allowed]):
                break
            bits += max(steps)
        else:
            bits += math.ceil(
                min((digits - proved) * math.log2(10) + 0.25 + 2 * stalls, _LONGEST_STEP)
            )
            allowed = budget.seconds
            if auto and proved >= min(digits, FEW_DIGITS):
                allowed = min(MARGIN * AUTO_SECONDS, budget.seconds / MARGIN)
        if spent + seconds(bits) > allowed or bits > working.least_bits + 64:
            break
    reached = int(max(min(proved, DEFAULT_DIGITS if auto else digits), 0))
    if reached == digits or (auto and reached):
        return [Ball(value, reached, method) for value in values]
    advice = f"Ask for {in_words(reached)}" if reached else "Use a smaller n or fewer letters"
    raise TooWideError(
        f"The method '{method}' proved {in_words(reached)} at n = {working.n}, and cannot reach "
        f"{digits} within the budget of {budget.seconds:g} s. {advice}."
    ) from cause


def _doubts(values: Values, digits: int) -> list[int]:
    """For each value whose last digit is open, the further bits that are likely to fix it."""
    balls = (x for x in values if isinstance(x, arb) and not x.contains(0) and not x.is_exact())
    doubts = (decimals.bits_in_doubt(ball, digits) for ball in balls)
    return [math.ceil(doubt + 0.3) for doubt in doubts if 0 <= doubt < 2 * _LONGEST_STEP]


def by_any_plan(working: WorkingSet, answer: Callable[[WorkingSet], T]) -> T:
    """The answer; or, if a steep plan falls short of the digits, that of the best other plan."""
    try:
        return answer(working)
    except TooWideError as shortfall:
        try:
            return answer(working.asked(steep=False))
        except (OutOfTimeError, OutOfStepsError):
            raise
        except (TooExpensiveError, InputError):  # nothing else fits, or suits the method
            raise shortfall from None
