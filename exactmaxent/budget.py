"""Limits on time and memory.

Work whose cost can be estimated is refused before it starts. A search, whose cost is unknown,
calls `Budget.check` as it goes. The clock never changes a result, only whether there is one.
Code that is handed no budget, but whose work a formula can blow up, calls `backstop`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from numbers import Real
from time import monotonic
from typing import Any, NamedTuple

from exactmaxent.errors import InputError, TooExpensiveError, quoted

DEFAULT_SECONDS = 60.0
# FLINT aborts the process when an allocation fails, so no budget raises this.
MEMORY_LIMIT = 2.0**31


class Cost(NamedTuple):
    """An estimate of running time and peak memory."""

    seconds: float
    bytes: float = 0.0

    @staticmethod
    def of(stages: Sequence["Cost"]) -> "Cost":
        """The cost of one stage after another."""
        return Cost(sum(s.seconds for s in stages), max((s.bytes for s in stages), default=0))

    def __str__(self) -> str:
        if self.bytes <= MEMORY_LIMIT:
            return _duration(self.seconds)
        return f"{_duration(self.seconds)} and {_about(self.bytes / 2**30)} GiB of memory"


def _about(value: float) -> str:
    return f"about {float(f'{value:.2g}'):g}" if value < 1e290 else "over 1e+290"


def _duration(seconds: float) -> str:
    for unit, length in (("years", 3.156e7), ("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{_about(seconds / length)} {unit}"
    return f"{_about(seconds)} seconds"


def magnitude(value: int) -> float:
    """An integer as a float for an estimate, without overflow."""
    return float(min(value, 10**300))


def multiplication_seconds(bits: float) -> float:
    """The time of one product of two integers of this length, fitted to FLINT's."""
    return 5e-8 + min(bits * math.sqrt(bits) * 6e-12, bits * math.log2(bits + 2) * 1.2e-10)


def is_real(value: object) -> bool:
    """NumPy registers its durations as integers, which they are not."""
    return isinstance(value, Real) and type(value).__name__ != "timedelta64"


class Budget:
    """The seconds that one question may take, counted from now. `observer` sees the progress."""

    def __init__(
        self, seconds: Any = None, observer: Callable[[str, float | None], None] | None = None
    ) -> None:
        if seconds is None:
            seconds = DEFAULT_SECONDS
        if not is_real(seconds) or isinstance(seconds, bool) or not seconds > 0:
            raise InputError(
                f"budget is {quoted(seconds)}, but it must be a positive number of seconds."
            )
        self.seconds: float = float(min(seconds, 1e300))
        self._observer = observer
        self.restart()

    def restart(self) -> None:
        self._deadline = monotonic() + self.seconds

    def allows(self, cost: Cost) -> bool:
        return cost.seconds <= self.seconds and cost.bytes <= MEMORY_LIMIT

    def refusal(self, cost: Cost, work: str, *remedies: str) -> TooExpensiveError:
        """The error for work that this budget does not allow."""
        if cost.bytes > MEMORY_LIMIT:
            limit = f"the memory limit is {MEMORY_LIMIT / 2**30:g} GiB"
        else:
            limit = f"the budget is {self.seconds:g} s"
            if cost.seconds < 1e7:
                remedies = (*remedies, f"raise the budget to {math.ceil(2 * cost.seconds)}")
        advice = ", or ".join(remedies) or "ask a smaller question"
        return TooExpensiveError(
            f"{work} would take {cost}, and {limit}. {advice[0].upper()}{advice[1:]}."
        )

    def require(self, cost: Cost, work: str, *remedies: str) -> None:
        if not self.allows(cost):
            raise self.refusal(cost, work, *remedies)

    def report(self, work: str, done: float | None = None) -> None:
        if self._observer is not None:
            self._observer(work, done)

    def check(self, work: str, done: float | None = None) -> None:
        """Report the share that is done, if known, and stop work whose time is up."""
        if self._observer is not None:
            self._observer(work, done)
        if monotonic() > self._deadline:
            raise TooExpensiveError(
                f"{work} did not finish within the budget of {self.seconds:g} s. "
                "Raise the budget, or use a smaller n or fewer letters."
            )

    @contextmanager
    def running(self) -> Iterator[None]:
        """Make this the budget that `backstop` enforces in this thread."""
        token = _running.set(self)
        try:
            yield
        finally:
            _running.reset(token)


_running: ContextVar[Budget | None] = ContextVar("budget", default=None)


def backstop() -> None:
    """Stop a question that is far past its budget. The slack lets a search that ran out report."""
    budget = _running.get()
    if budget is not None and monotonic() > budget._deadline + max(budget.seconds, 1):
        raise TooExpensiveError(
            f"Working out the formula did not finish within the budget of {budget.seconds:g} s. "
            "Write it more simply, or with shorter numbers."
        )


def reading(letters: int) -> AbstractContextManager[None]:
    """Limit the reading of a formula, unless it is part of a question that has a budget."""
    return (_running.get() or Budget(min(5 + letters / 50, DEFAULT_SECONDS))).running()
