"""The same working set with fewer curved constraints, so that the fast routes apply to it.

Beside the rules of `geometry.linearise`, a condition on a single total becomes its ranges.
"""

from contextlib import suppress
from dataclasses import replace

from flint import fmpq

from exactmaxent.budget import OutOfStepsError
from exactmaxent.finite.totals import totals_of
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry.linearise import linearised
from exactmaxent.geometry.sets import (
    Any,
    Condition,
    Curved,
    Linear,
)
from exactmaxent.numeric import real
from exactmaxent.numeric.precision import log2_bound, precision
from exactmaxent.numeric.real import ZERO

_MAX_RANGES = 20
_MAX_STEPS = 30_000  # to find the ranges


def _ranges(working: WorkingSet, curved: Curved) -> Condition | None:
    """A condition on a single total, as a few ranges of that total."""
    if (found := totals_of(working, curved, 1)) is not None:
        with suppress(OutOfStepsError):
            if len(spans := found.spans(working.budget.probe(_MAX_STEPS))) <= _MAX_RANGES:
                return Any(tuple(found.between(0, *span) for span in spans))
    return None


def loosened(linear: Linear, size: int, n: int) -> Linear:
    """An irrational inequality with its coefficients rounded up, far below any likely slack."""
    if linear.on_rationals is not None or linear.relation == "==":
        return linear
    row = linear.row(size)
    with precision(64):
        largest = max(log2_bound(real.ball(value)) for value in row)
    unit = fmpq(2) ** (largest - n.bit_length() - 64)
    return Linear({i: fmpq(-real.floor(-value / unit)) for i, value in enumerate(row)}, ">=", ZERO)


def straightened(working: WorkingSet, at_any_n: bool = False) -> WorkingSet:
    """A working set with the same types, whose region is valid only on these letters.

    Unless `at_any_n`, it is also valid only at this n.
    """
    region = linearised(
        working.region, working.letters, lambda c: None if at_any_n else _ranges(working, c)
    )
    return working if region is working.region else replace(working, region=region)
