"""A lock for state that a library keeps for the whole process."""

import os
from threading import RLock

from exactmaxent.budget import checkpoint

_WATCH_SECONDS = 0.02


class Turns:
    """Threads take turns in its blocks, which may be nested. The wait is within the budget."""

    def __init__(self, work: str) -> None:
        self._lock, self._waiting = RLock(), f"Waiting for another thread's {work}"
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._free)

    def _free(self) -> None:
        """A forked child has one thread, so no other would ever release the lock."""
        if self._lock.acquire(blocking=False):
            self._lock.release()
        else:
            self._lock = RLock()

    def __enter__(self) -> None:
        while not self._lock.acquire(True, _WATCH_SECONDS):
            checkpoint(self._waiting)

    def __exit__(self, *_: object) -> None:
        self._lock.release()
