"""A limit on the arithmetic that reading one formula may take, counted and not timed.

The unit is one product of two terms of a normal form.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from exactmaxent.budget import checkpoint
from exactmaxent.errors import TooExpensiveError

BASE_UNITS, UNITS_PER_LETTER, MOST_UNITS = 10**6, 4000, 12 * 10**6
LONG_BITS = 4096  # an operation on numbers of this length costs about one unit

_left: ContextVar[list[float] | None] = ContextVar("work_limit", default=None)


class limited:
    """Count the work of a block against the limit for so many letters, unless one is in force."""

    def __init__(self, letters: int) -> None:
        self._units = min(BASE_UNITS + UNITS_PER_LETTER * letters, MOST_UNITS)

    def __enter__(self) -> None:
        self._token = _left.set(_left.get() or [self._units])

    def __exit__(self, *_: object) -> None:
        _left.reset(self._token)


@contextmanager
def unlimited() -> Iterator[None]:
    """For work that is no part of reading a formula, but is done on its demand."""
    token = _left.set(None)
    try:
        yield
    finally:
        _left.reset(token)


def spend(units: float = 0) -> None:
    """Count work, and stop if the limit is passed or the user's budget has run out."""
    checkpoint("Working out the formula")
    if units and (left := _left.get()):
        left[0] -= units
        if left[0] < 0:
            raise TooExpensiveError(
                "The formula takes too much arithmetic to read. Write it more simply."
            )


def spend_on(bits: int, operations: int = 1) -> None:
    """Count operations on numbers of this length: quotients, or functions such as exp."""
    spend(operations * (bits / LONG_BITS) ** 1.5)
