"""The results of MaxProb and ExpOc."""

from dataclasses import dataclass
from functools import cached_property

from flint import arb, fmpq

from exactmaxent.budget import Budget, Cost, magnitude, multiplication_seconds
from exactmaxent.display.cells import Cell, Math
from exactmaxent.display.result import Result, indexed
from exactmaxent.display.table import Table
from exactmaxent.finite.modes.ties import Types
from exactmaxent.numeric.ball import Ball, enclose
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.numeric.rational import Exact, Integer
from exactmaxent.problem.law import Counts, Multinomial

N = Math("n", "$n$")
SHORT_BITS = 4000  # an exact value this short is kept inside its ball
MAX_TABLE_CELLS = 20000


def type_probability(
    law: Multinomial, counts: Counts, digits: int | None, budget: Budget
) -> Exact | Ball:
    n, bits = sum(counts), law.bits(magnitude(sum(counts)))
    possible = all(weight or not k for weight, k in zip(law.weights, counts, strict=True))
    if possible and digits is not None and bits > SHORT_BITS:
        seconds = 1000 * len(counts) * multiplication_seconds(bits_for(digits))
        budget.require(Cost(seconds), f"A probability to {digits} digits", "ask for fewer digits")

        def compute(_: int) -> list[arb]:
            with precision(extra=2 * n.bit_length()):
                return [law.log_probability(counts).exp()]

        return enclose(compute, digits)[0]
    value = fmpq(0)
    if possible:
        cost = Cost((25 + min(len(counts), magnitude(n))) * multiplication_seconds(bits), 2 * bits)
        budget.require(
            cost, f"The exact probability at n = {n}", "ask for proved decimals with digits=15"
        )
        value = fmpq(law.weight(counts), law.total_weight(n))
    return Exact(value) if digits is None else Ball(value, digits)


@dataclass(frozen=True, repr=False)
class MaxProb(Result):
    """The most probable count vectors of a working set."""

    n: int
    types: Types
    method: str
    law: Multinomial
    digits: int | None = None
    budget: float | None = None

    @property
    def ties(self) -> Integer:
        """How many count vectors share the greatest probability."""
        return self.types.size

    @cached_property
    def probability(self) -> Exact | Ball:
        """The probability of each of them: exact, or a Ball if `digits` was given."""
        return type_probability(self.law, self.types[0], self.digits, Budget(self.budget))

    def table(self) -> Table:
        size = len(self.law.weights)
        shown = self.types[: max(MAX_TABLE_CELLS // size, 1)]
        rows: tuple[tuple[Cell, ...], ...] = tuple(
            (self.n, *counts, self.ties, self.method) for counts in shown
        )
        cut = f"At n = {self.n}, the first {len(shown)} of {self.ties} tied types are listed."
        return Table(
            "MaxProb counts",
            (N, *indexed("n", size), "ties", "method"),
            rows,
            (cut,) * (len(shown) < self.ties),
        )


@dataclass(frozen=True, repr=False, eq=False)
class ExpOc(Result):
    """The mean of the types in a working set, weighted by their probability."""

    n: int
    frequencies: tuple[Exact, ...] | tuple[Ball, ...]
    method: str

    @cached_property
    def counts(self) -> tuple[Exact | Ball, ...]:
        return tuple(frequency * self.n for frequency in self.frequencies)

    def table(self) -> Table:
        columns: tuple[str | Math, ...] = (
            N,
            *indexed("p", len(self.frequencies), r"\bar p"),
            "method",
        )
        return Table("ExpOc frequencies", columns, ((self.n, *self.frequencies, self.method),))
