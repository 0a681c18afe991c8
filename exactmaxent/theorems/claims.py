"""What a claim is: its statement, the test of its hypotheses, and its evidence at one n."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple, cast

from flint import arb, fmpq

from exactmaxent.display.cells import Math
from exactmaxent.errors import EmptySetError
from exactmaxent.finite.questions import probability
from exactmaxent.limit.divergences.polya import PolyaDivergence
from exactmaxent.limit.minimum import Minimum
from exactmaxent.limit.results import Projection
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.real import ONE, ZERO, ball
from exactmaxent.problem.problem import Problem
from exactmaxent.theorems.hypotheses import Findings


class Study(NamedTuple):
    """What the rows of one table share. `limit` has more digits than the `digits` shown.

    `urn` is set if the problem's urn grows with n. `has_bounds` asks for the method of types.
    `is_convex` says that the set is known to be a polytope.
    """

    problem: Problem
    limit: Projection
    digits: int
    urn: PolyaDivergence | None
    has_bounds: bool
    radius: fmpq = ZERO
    level: fmpq = ZERO
    is_convex: bool = False

    @property
    def convexity(self) -> fmpq | None:
        """A κ with κ I(ν‖p̂) at most the excess divergence of ν in the set, if one is known."""
        if not self.has_bounds or not self.is_convex:
            return None
        return self.urn.convexity if self.urn else ONE

    def at(self, n: int) -> Problem:
        return self.urn.grown(self.problem, n) if self.urn else self.problem

    @property
    def working_digits(self) -> int:
        return self.limit.divergence.digits

    def shown(self, value: arb) -> Ball:
        return Ball(value, self.digits)

    def types_factor(self, n: int) -> arb:
        """m log(n + 1)/n, since there are at most (n + 1)^m types. An urn needs a bit more."""
        log = arb(n + 1).log()
        return (
            self.problem.size * (log + 1 - arb(self.urn.convexity).log() if self.urn else log) / n
        )

    def trivial_rate(self) -> arb | None:
        """-log of the least q, which no -log(P)/n exceeds if the draws are independent."""
        law = self.problem.law
        if self.urn or not law.is_independent:
            return None
        return reduce(arb.max, (-ball(law.chances[i]).log() for i in law.support))

    def rate(self, n: int) -> arb:
        """-log(P)/n for the probability P of the set."""
        mass = cast(Ball, probability(self.at(n), n, digits=self.working_digits))
        if mass.exact == 0:
            raise EmptySetError(
                f"The set has no type of positive probability at n = {n}. Try another n."
            )
        return -mass.arb().log() / n


class Claim(NamedTuple):
    """A limit theorem that `verify` can decide and tabulate.

    `findings` gives the verdict from that on δ_n → 0. `observe` gives a row: first `n`, then a
    field for each column, and last `within`, which is False only if an inequality that holds at
    every n is provably broken. `finish` may compare the rows. By default n is near 10^`powers`.
    `bounds` gives the fields of a row that are bounds, each with whether it says nothing.
    """

    statement: str
    columns: Sequence[str | Math]
    notes: Callable[[Study], Iterable[str | Math]]
    observe: Callable[[Study, int], Any]
    findings: Callable[[Problem, Minimum, Findings], Findings] = lambda _, __, found: found
    finish: Callable[[Study, list[Any]], list[Any]] = lambda _, rows: rows
    powers: Sequence[int] = (1, 2, 3, 4, 6, 9, 12)
    digits: int = 6
    bounds: Callable[[Study, Any], dict[str, bool]] = lambda _, __: {}
