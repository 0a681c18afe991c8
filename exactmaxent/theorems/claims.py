"""What a claim is: its statement, the test of its hypotheses, and its evidence at one n."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from flint import arb, fmpq

from exactmaxent.budget import Budget
from exactmaxent.display.cells import Math
from exactmaxent.errors import EmptySetError
from exactmaxent.finite.questions import probability
from exactmaxent.limit.minimum import Minimum
from exactmaxent.limit.results import Projection
from exactmaxent.numeric.ball import Ball
from exactmaxent.problem.problem import Problem
from exactmaxent.theorems.hypotheses import Findings


class Study(NamedTuple):
    """What the rows of one table share. `limit` has more digits than the `digits` shown."""

    problem: Problem
    limit: Projection
    digits: int
    radius: fmpq
    level: fmpq

    @property
    def working_digits(self) -> int:
        return self.limit.divergence.digits

    def shown(self, value: arb) -> Ball:
        return Ball(value, self.digits)

    def types_factor(self, n: int) -> arb:
        """m log(n + 1)/n, since there are at most (n + 1)^m types."""
        return self.problem.size * arb(n + 1).log() / n

    def rate(self, n: int, budget: Budget) -> arb:
        """-log(P)/n for the probability P of the set."""
        mass = probability(self.problem, n, digits=self.working_digits, budget=budget.seconds)
        assert isinstance(mass, Ball)
        if mass.exact == 0:
            raise EmptySetError(
                f"The set has no type of positive probability at n = {n}. Try another n."
            )
        return -mass.arb().log() / n


class Claim(NamedTuple):
    """`observe` gives a row with one field for each column: first `n`, and last `within`, which is
    False only if an inequality that holds at every n is provably broken."""

    statement: str
    columns: Sequence[str | Math]
    notes: Callable[[Study], Sequence[str | Math]]
    observe: Callable[[Study, int, Budget], Any]
    findings: Callable[[Problem, Minimum, Findings], Findings] = lambda _, __, found: found
    finish: Callable[[Study, list[Any]], list[Any]] = lambda _, rows: rows
    powers: Sequence[int] = (1, 2, 3, 4, 6, 9, 12)
    digits: int = 6
