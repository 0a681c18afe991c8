"""What a route is: a way to answer a question at finite n, with an estimate of its cost."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from flint import arb, fmpz

from exactmaxent.budget import Budget, Cost, magnitude, multiplication_seconds
from exactmaxent.finite.system import System, integer_system
from exactmaxent.problem.law import Multinomial
from exactmaxent.problem.sets import Piece, Region

T = TypeVar("T")

Weight = fmpz | arb


@dataclass(frozen=True)
class WorkingSet:
    """The types of size n in a region, with counts only on `letters`."""

    law: Multinomial
    region: Region
    n: int
    letters: tuple[int, ...]
    budget: Budget

    def system(self, piece: Piece) -> System | None:
        return integer_system(piece, self.n, self.region.size, self.letters)

    @cached_property
    def systems(self) -> list[System]:
        """The pieces that may hold a type. They can overlap."""
        found = []
        for piece in self.region.pieces:
            self.budget.check("Setting up the constraints")
            if (system := self.system(piece)) is not None:
                found.append(system)
        return found

    @property
    def polytope(self) -> System | None:
        """The only system, if there is just one and it is linear."""
        return self.systems[0] if len(self.systems) == 1 and not self.systems[0].others else None

    @property
    def weight_bits(self) -> float:
        return self.law.bits(magnitude(self.n))


class Sums(NamedTuple):
    """Σ weight and Σ k_i weight over a working set. `scale` is the weight of all types."""

    scale: Weight
    mass: Weight
    first: Sequence[Weight] = ()


class Request(NamedTuple):
    """Which sums are wanted: `order` 1 includes the first moments. No `digits` means exactly."""

    order: int
    digits: int | None

    def finishing_seconds(self, working: WorkingSet) -> float:
        """The time to turn exact sums into reduced fractions."""
        fractions = len(working.letters) if self.order else 1
        return (3 if self.digits else 20 + 5 * fractions) * multiplication_seconds(
            working.weight_bits
        )


class Plan(NamedTuple, Generic[T]):
    """A route that accepts the question."""

    method: str
    cost: Cost
    run: T


# Sums at the working precision, or exact ones, which are then the same on every call.
Summation = Callable[[], Sums]
