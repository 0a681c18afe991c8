"""Best-first branch and bound (Land and Doig, 1960) over boxes, for every global minimum.

The box of least lower bound is divided, by default in half along each axis in turn. A box is
dropped when it is proved to hold no minimum but those that are known. Floats only order the boxes.
"""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import count
from typing import Generic, NamedTuple, TypeVar

from flint import arb

from exactmaxent.budget import current

Hint = TypeVar("Hint")


class SearchBox(NamedTuple):
    """A box with exact `ends` on each axis, and `balls` that hold those intervals.

    It came from the first box by `depth` bisections.
    """

    ends: Sequence[tuple[arb, arb]]
    balls: list[arb]
    depth: int = 0

    def halves(self) -> list["SearchBox"]:
        axis = self.depth % len(self.ends)
        low, high = self.ends[axis]
        return self.cut(axis, ((low + high) / 2).mid())

    def cut(self, axis: int, middle: arb) -> list["SearchBox"]:
        """The two parts on either side of an exact value of one coordinate."""
        low, high = self.ends[axis]
        return [
            SearchBox(
                [*self.ends[:axis], (a, b), *self.ends[axis + 1 :]],
                [*self.balls[:axis], a.union(b), *self.balls[axis + 1 :]],
                self.depth + 1,
            )
            for a, b in ((low, middle), (middle, high))
        ]


class BranchAndBound(ABC, Generic[Hint]):
    """A subclass bounds boxes, and collects the minima.

    A hint is whatever `bound` learnt of a box. It is passed to `explore`, and to `bound` for the
    two halves.
    """

    @property
    @abstractmethod
    def ceiling(self) -> arb:
        """An upper bound on the minimum."""

    @abstractmethod
    def is_known(self, box: list[arb]) -> bool:
        """Whether a point that was found is proved to be the only minimum that the box can hold."""

    @abstractmethod
    def bound(self, box: list[arb], parent: Hint | None) -> tuple[arb, Hint] | None:
        """A lower bound on the feasible points of a box, and a hint. None if none is a minimum."""

    @abstractmethod
    def explore(self, box: SearchBox, hint: Hint, done: int) -> None:
        """Perhaps look for a minimum from this box. `done` boxes came before it."""

    @abstractmethod
    def patience(self) -> int:
        """How many boxes are worth examining in all, given what has been found."""

    def divided(self, box: SearchBox, hint: Hint) -> list[SearchBox]:
        """Smaller boxes that hold every minimum of this one."""
        return box.halves()

    def branch(self, ends: Sequence[tuple[arb, arb]], halvings: int) -> bool:
        """Search the box. True proves that it holds no global minimum but those that were found.

        It gives up after `patience` boxes, or at one whose axes were each halved `halvings` times.
        """
        heap: list[tuple[float, int, arb, SearchBox, Hint]] = []
        serials, budget = count(), current()

        def push(box: SearchBox, parent: Hint | None) -> None:
            found = None if self.is_known(box.balls) else self.bound(box.balls, parent)
            if found is not None and not found[0] > self.ceiling:
                heapq.heappush(heap, (float(found[0]), next(serials), found[0], box, found[1]))

        push(SearchBox(ends, [low.union(high) for low, high in ends]), None)
        done = 0
        while heap:
            budget.check("The search for every minimum")
            _, _, bound, box, hint = heapq.heappop(heap)
            if bound > self.ceiling or self.is_known(box.balls):
                continue
            if done > self.patience():
                return False
            self.explore(box, hint, done)
            done += 1
            if box.depth < halvings * len(ends):
                for half in self.divided(box, hint):
                    push(half, hint)
            elif not self.is_known(box.balls):
                return False
        return True
