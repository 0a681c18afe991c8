"""Bisection on integers of any size, which the bisect module cannot index."""

from collections.abc import Callable


def first(holds: Callable[[int], bool], low: int, high: int) -> int:
    """The first t from low on at which a condition that then stays true holds, or else high."""
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle + 1, high)
    return low
