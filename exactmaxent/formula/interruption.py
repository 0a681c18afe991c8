"""The budget's hold on sympy, which has no limits of its own and no hook for one.

sympy's work runs in a thread of its own while the caller watches the budget. To stop it, CPython
raises an exception in that thread, as Ctrl-C does in the main one. The exception can arrive
anywhere, so the thread runs sympy alone: it never holds `precision`, or anything of the caller's.
"""

import sys
from collections.abc import Callable
from inspect import CO_GENERATOR
from itertools import count
from threading import Event, Lock, Thread
from typing import Any, TypeVar

from exactmaxent.budget import checkpoint, current
from exactmaxent.numeric.turns import Turns

T = TypeVar("T")

_WATCH_SECONDS = 0.02
# Python discards an exception that arrives in a finaliser, so it is sent again after this long.
_UNWIND_SECONDS = 0.25
_PATIENCE = 50  # looks for sympy's own code; after them the work is stopped wherever it is

_TURNS = Turns("algebra")


def sympy_turn() -> Turns:
    """Threads take turns in this block. Side by side, sympy can miss a simplification."""
    return _TURNS


class _Stopped(BaseException):
    """Not an Exception, so that sympy's handlers let it through."""


class _SympyThread(Thread):
    def __init__(self, work: Callable[[], Any]) -> None:
        super().__init__(name="exactmaxent-sympy", daemon=True)
        self.value: Any = None
        self.error: BaseException | None = None
        self.ended = Event()
        self._work, self._guard, self._working = work, Lock(), False
        self._cancelled = False

    def run(self) -> None:
        try:
            try:
                with self._guard:
                    self._working = not self._cancelled
                if self._working:
                    self.value = self._work()
            finally:
                with self._guard:
                    self._working = False
        except BaseException as error:
            self.error = error
        self.ended.set()

    def _is_in_sympy(self) -> bool:
        """Not in a finaliser, an import or a block's exit, where an exception would do harm."""
        frame = sys._current_frames().get(self.ident or 0)
        return (
            frame is not None
            and frame.f_globals.get("__name__", "").startswith("sympy.")
            and frame.f_code.co_name not in ("<module>", "__exit__")
            and not frame.f_code.co_flags & CO_GENERATOR
        )

    def stop(self) -> None:
        """Return once the work has ended. The guard confines the exception to the work."""
        import ctypes

        for tries in count():
            with self._guard:
                self._cancelled = True
                if not self._working or self.ended.is_set() or not self.is_alive():
                    return
                if sent := tries >= _PATIENCE or self._is_in_sympy():
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(
                        ctypes.c_ulong(self.ident or 0), ctypes.py_object(_Stopped)
                    )
            self.ended.wait(_UNWIND_SECONDS if sent else 0.001)


def interruptible(work: Callable[[], T], name: str = "Checking the step") -> T:
    """The value of `work`, which must call only sympy. It stops when the time is up."""
    checkpoint(name)
    thread, budget = _SympyThread(work), current()
    try:
        thread.start()
        while not thread.ended.wait(_WATCH_SECONDS):
            budget.check(name, steps=0)
    except BaseException:
        thread.stop()
        raise
    if thread.error is not None:
        raise thread.error
    value: T = thread.value
    return value
