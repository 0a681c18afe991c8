"""A cached property that cannot deadlock."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

T = TypeVar("T")


class cached_property(functools.cached_property[T]):  # noqa: TID251
    """Python 3.11's own holds one lock for all instances while it computes.

    A thread that holds it may wait for `precision`, while one in `precision` waits for it. Without
    it, as from Python 3.12 on, two threads may both compute the value.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        super().__init__(compute)
        self.lock = nullcontext()
