"""How far MaxProb and ExpOc are from the I-projection at one n, beside the finite-n bound."""

from collections.abc import Sequence
from typing import NamedTuple

from flint import arb

from exactmaxent.budget import Budget, Cost
from exactmaxent.finite.modes.least_divergence import least_divergence
from exactmaxent.finite.questions import expoc, maxprob, probability, working_set
from exactmaxent.limit.projection import Projection
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.numeric.rational import Exact
from exactmaxent.problem.problem import Problem


class Observation(NamedTuple):
    """One row of a convergence table. With tied modes it gives the worst of them.

    `order` is a in distance ≈ C n^-a, from this row and the one before. `within` is False only if
    the divergence provably exceeds the bound.
    """

    n: int
    distance: Ball
    order: Ball | None
    divergence: Ball
    bound: Ball | None
    within: bool | None


def _gaps(frequencies: Sequence[Ball], limit: Projection) -> tuple[arb, arb]:
    """Total variation and I-divergence from the projection, which is positive wherever ν is."""
    distance = divergence = arb(0)
    for nu, p in zip(frequencies, limit.p, strict=True):
        if nu.exact is None or nu.exact != p.exact:
            distance += abs(nu.arb() - p.arb()) / 2
            if nu.exact != 0:
                divergence += nu.arb() * (nu.arb() / p.arb()).log()
    return distance, divergence


def _at_maxprob(
    problem: Problem, n: int, limit: Projection, budget: Budget
) -> tuple[arb, arb, arb | None]:
    digits = limit.divergence.digits
    modes = maxprob(problem, n, budget=budget.seconds)
    budget.require(
        Cost(1e-5 * problem.size * min(modes.ties, 10**200)),
        f"Measuring {modes.ties} tied types at n = {n}",
        "choose another n",
    )
    distance = divergence = arb(0)
    for counts in modes.types:
        gaps = _gaps([Ball(Exact(k, n), digits) for k in counts], limit)
        distance, divergence = distance.max(gaps[0]), divergence.max(gaps[1])
    least = least_divergence(working_set(problem, n, budget), bits_for(digits))
    if least is None:
        return distance, divergence, None
    return (
        distance,
        divergence,
        least - limit.divergence.arb() + problem.size * arb(n + 1).log() / n,
    )


def _at_expoc(
    problem: Problem, n: int, limit: Projection, budget: Budget
) -> tuple[arb, arb, arb | None]:
    digits = limit.divergence.digits
    mean = expoc(problem, n, digits=digits, budget=budget.seconds)
    mass = probability(problem, n, digits=digits, budget=budget.seconds)
    assert isinstance(mass, Ball)
    frequencies = [value for value in mean.frequencies if isinstance(value, Ball)]
    return *_gaps(frequencies, limit), -mass.arb().log() / n - limit.divergence.arb()


MEASURES = {"maxprob": _at_maxprob, "expoc": _at_expoc}


def observe(
    claim: str,
    problem: Problem,
    n: int,
    limit: Projection,
    previous: Observation | None,
    digits: int,
    budget: Budget,
) -> Observation:
    with precision(bits_for(limit.divergence.digits)):
        distance, divergence, bound = MEASURES[claim](problem, n, limit, budget)
        order = None
        if previous is not None and previous.distance.arb() > 0 and distance > 0:
            slope = (previous.distance.arb() / distance).log() / (arb(n) / previous.n).log()
            order = Ball(slope, digits)
    return Observation(
        n,
        Ball(distance, digits),
        order,
        Ball(divergence, digits),
        None if bound is None else Ball(bound, digits),
        None if bound is None else not divergence > bound,
    )
