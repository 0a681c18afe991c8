"""A time limit on sympy, which has none of its own."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import CO_GENERATOR
from types import FrameType

from exactmaxent.budget import Budget
from exactmaxent.errors import TooExpensiveError


class _Overdue(BaseException):
    """Not an Exception, so that sympy's handlers let it through."""


@contextmanager
def limited(budget: Budget, work: str) -> Iterator[None]:
    """Check the budget at this thread's calls into sympy. A signal would need the main thread."""
    calls, outer = 0, sys.gettrace()

    def trace(frame: FrameType, *_: object) -> None:
        nonlocal calls
        calls += 1
        # Python discards an error in a generator that is being closed.
        if calls > 1000 and not frame.f_code.co_flags & CO_GENERATOR:
            module = frame.f_globals.get("__name__", "")
            if module.startswith("sympy.") and frame.f_code.co_name != "__exit__":
                calls = 0
                try:
                    budget.check(work)
                except TooExpensiveError:
                    raise _Overdue from None

    sys.settrace(trace)
    try:
        yield
    except _Overdue:
        raise TooExpensiveError(
            f"{work} did not finish within the budget of {budget.seconds:g} s. "
            "Raise the budget, or split it into smaller steps."
        ) from None
    finally:
        sys.settrace(outer)
