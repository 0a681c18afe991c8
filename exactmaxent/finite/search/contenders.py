"""The best few of many candidates whose heights are known only as balls."""

import heapq
from collections.abc import Hashable
from typing import Generic, TypeVar

from flint import arb

T = TypeVar("T", bound=Hashable)


class Contenders(Generic[T]):
    """Items that include the `top` highest of those offered, and all that may tie with them.

    An item is dropped only if it is surely below `top` others, or below the first `floor`. So an
    exact comparison of those that are `kept` loses no tie.
    """

    def __init__(self, top: int, floor: arb | None = None) -> None:
        self._reached = [arb.neg_inf() if floor is None else floor] * top  # a heap of lower bounds
        self._heights: dict[T, arb] = {}
        self.capacity = self._spare = 2 * top + 1000  # more items than this are never held

    @property
    def floor(self) -> arb:
        """An exact height that `top` different items reach, or else the first floor."""
        return self._reached[0]

    def __contains__(self, item: T) -> bool:
        return item in self._heights

    def offer(self, item: T, height: arb) -> bool:
        """Keep the item, unless it is surely below the floor, for which the result is False."""
        if height < self._reached[0]:
            return False
        if item not in self._heights:
            self._heights[item] = height
            heapq.heappushpop(self._reached, height.lower())
            if len(self._heights) > self.capacity:
                self._heights = {item: self._heights[item] for item in self.kept()}
                self.capacity = 3 * len(self._heights) // 2 + self._spare
        return True

    def kept(self) -> list[T]:
        """The items that are not surely below the floor, in the order of their offers."""
        return [item for item, height in self._heights.items() if not height < self._reached[0]]
