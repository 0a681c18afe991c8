"""The questions at finite n.

Each takes `method` to force a route ("enumerate" is the definition), and `budget` for the seconds
that it may use. Results are exact, or proved enclosures when `digits` is given.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from flint import arb, fmpq, fmpz

from exactmaxent.budget import Budget
from exactmaxent.finite import chooser, feasibility
from exactmaxent.finite.enumeration import Enumeration
from exactmaxent.finite.results import SHORT_BITS, ExpOc, MaxProb, type_probability
from exactmaxent.finite.route import Plan, Request, Summation, Sums, Weight, WorkingSet
from exactmaxent.numeric.ball import Ball, check_digits, enclose
from exactmaxent.numeric.precision import ratio
from exactmaxent.numeric.rational import Exact, Integer, reduced_quotients
from exactmaxent.problem import inputs
from exactmaxent.problem.law import Counts
from exactmaxent.problem.problem import Problem, require_problem


def working_set(problem: Problem, n: Any, budget: Budget, *, possible: bool = True) -> WorkingSet:
    """With `possible`, types of probability 0 are left out."""
    problem, n = require_problem(problem), inputs.sample_size(n)
    letters = problem.law.support if possible else tuple(range(problem.size))
    return WorkingSet(problem.law, problem.region(n), n, letters, budget)


def _digits(digits: object) -> int | None:
    return None if digits is None else check_digits(digits)


def _quotient(top: Weight, bottom: Weight) -> fmpq | arb:
    if isinstance(top, arb) or isinstance(bottom, arb):
        return arb(top) / bottom
    short = top in (0, bottom) or bottom.bit_length() <= SHORT_BITS
    return fmpq(top, bottom) if short else ratio(top, bottom)


def evaluate(
    plan: Plan[Summation],
    digits: int | None,
    fractions: Callable[[Sums], tuple[Sequence[Weight], Weight]],
) -> list[Exact] | list[Ball]:
    """Run a plan, and divide the numerators that `fractions` picks from its sums by its divisor."""
    if digits is None:
        tops, bottom = fractions(plan.run())
        return reduced_quotients(cast(list[fmpz], tops), cast(fmpz, bottom), plan.method)
    kept: list[Sums] = []

    def compute(_: int) -> list[fmpq | arb]:
        sums = kept[0] if kept else plan.run()
        if not isinstance(sums.mass, arb):
            kept[:] = [sums]
        tops, bottom = fractions(sums)
        return [_quotient(top, bottom) for top in tops]

    return enclose(compute, digits, method=plan.method)


def count(
    problem: Problem, n: Any, *, method: str | None = None, budget: float | None = None
) -> Integer:
    """The number of count vectors in the working set, including those of probability 0."""
    plan = chooser.for_count(working_set(problem, n, Budget(budget), possible=False), method)
    result = Integer(plan.run())
    result.method = plan.method
    return result


def types(problem: Problem, n: Any, *, budget: float | None = None) -> Iterator[Counts]:
    """The count vectors of the working set, one at a time and in lexicographic order.

    The budget limits the wait for each one.
    """
    clock = Budget(budget)
    found = Enumeration(working_set(problem, n, clock, possible=False)).types()

    def paced() -> Iterator[Counts]:
        clock.restart()
        for counts in found:
            yield counts
            clock.restart()

    return paced()


def pmf(
    problem: Problem, counts: Any, *, digits: int | None = None, budget: float | None = None
) -> Exact | Ball:
    """The multinomial probability of one count vector, whether or not it lies in the set."""
    counts = inputs.counts(counts, require_problem(problem).size)
    return type_probability(problem.law, counts, _digits(digits), Budget(budget))


def probability(
    problem: Problem,
    n: Any,
    *,
    digits: int | None = None,
    method: str | None = None,
    budget: float | None = None,
) -> Exact | Ball:
    """The probability that the frequencies of n draws lie in the set."""
    working, digits = working_set(problem, n, Budget(budget)), _digits(digits)
    plan = chooser.for_sums("The probability", working, Request(0, digits), method)
    return evaluate(plan, digits, lambda sums: ([sums.mass], sums.scale))[0]


def expoc(
    problem: Problem,
    n: Any,
    *,
    digits: int | None = None,
    method: str | None = None,
    budget: float | None = None,
) -> ExpOc:
    """The expected counts and frequencies of n draws, given that they lie in the set."""
    working, digits = working_set(problem, n, Budget(budget)), _digits(digits)
    plan = chooser.for_sums("ExpOc", working, Request(1, digits), method)

    def frequencies(sums: Sums) -> tuple[Sequence[Weight], Weight]:
        if isinstance(sums.mass, fmpz) and not sums.mass:
            raise feasibility.explain(working, problem.depends_on_n)
        return sums.first, sums.mass * working.n

    found: Any = tuple(evaluate(plan, digits, frequencies))
    return ExpOc(working.n, found, plan.method)


def maxprob(
    problem: Problem,
    n: Any,
    *,
    digits: int | None = None,
    method: str | None = None,
    budget: float | None = None,
) -> MaxProb:
    """Every most probable count vector of the working set. `digits` applies to its probability."""
    working, digits = working_set(problem, n, Budget(budget)), _digits(digits)
    plan = chooser.for_modes(working, method)
    modes = plan.run()
    if modes is None:
        raise feasibility.explain(working, problem.depends_on_n)
    return MaxProb(working.n, modes, plan.method, problem.law, digits, budget)
