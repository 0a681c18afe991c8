"""Theorems 1 and 2: how far MaxProb and ExpOc are from the I-projection, beside their bounds."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from flint import arb

from exactmaxent import costs
from exactmaxent.budget import Cost, current
from exactmaxent.display.cells import Math, prose
from exactmaxent.finite.modes.divergences import least_divergence
from exactmaxent.finite.questions import expoc, maxprob, working_set
from exactmaxent.finite.straighten import straightened
from exactmaxent.numeric.ball import Ball, held
from exactmaxent.numeric.precision import bits_for
from exactmaxent.numeric.rational import Exact
from exactmaxent.theorems.claims import Claim, Study
from exactmaxent.theorems.distances import Point, distance
from exactmaxent.theorems.hypotheses import for_the_mean


class Convergence(NamedTuple):
    """With tied modes, the worst of them. `order` is a in distance ≈ C/n^a, from the row before."""

    n: int
    distance: Ball
    order: Ball | None
    divergence: Ball | None
    bound: Ball | None
    within: bool | None


def _divergence(frequencies: Point, centre: Point) -> arb:
    pairs = zip(map(held, frequencies), map(held, centre), strict=True)
    return sum((nu * arb(nu / p).log() for nu, p in pairs if not arb(nu).is_zero()), arb(0))


def _row(
    study: Study, n: int, tied: Sequence[Point], rate: Callable[[], arb | None]
) -> Convergence:
    """The bound is for convex sets."""
    row = Convergence(n, study.shown(distance(tied, study.limit.points)), None, None, None, None)
    if study.convexity is None:
        return row
    divergence = reduce(arb.max, (_divergence(nu, study.limit.p) for nu in tied))
    row = row._replace(divergence=study.shown(divergence))
    if (greatest := rate()) is None:
        return row
    bound = (greatest - study.limit.divergence.arb()) / study.convexity
    return row._replace(bound=study.shown(bound), within=not divergence > bound)


def greatest_rate(study: Study, n: int) -> arb | None:
    """A bound on -log(π)/n for the type of least divergence, and so for a mode and for the set.

    For an urn it is that for a mode.
    """
    if study.urn:
        mode = maxprob(study.at(n), n).types[0]
        return arb(study.urn.value([arb(k) / n for k in mode])) + study.types_factor(n)
    least = least_divergence(
        straightened(working_set(study.problem, n, current())), bits_for(study.working_digits)
    )
    return None if least is None else least + study.types_factor(n)


def _at_maxprob(study: Study, n: int) -> Convergence:
    modes = maxprob(study.at(n), n)
    entries = study.problem.size * min(modes.ties, 10**200)
    cost = Cost(10 * entries * costs.FUNCTION, 200.0 * entries)
    current().require(cost, f"Measuring {modes.ties} tied types at n = {n}", "choose another n")
    tied = [[Exact(k, n) for k in counts] for counts in modes.types]
    if study.urn:
        rate = study.types_factor(n) - study.at(n).law.log_probability(modes.types[0]) / n
        return _row(study, n, tied, lambda: rate)
    return _row(study, n, tied, lambda: greatest_rate(study, n))


def _at_expoc(study: Study, n: int) -> Convergence:
    mean = expoc(study.at(n), n, digits=study.working_digits)
    slack = study.types_factor(n) if study.urn else 0
    return _row(study, n, [mean.frequencies], lambda: study.rate(n) + slack)


def _with_orders(_: Study, rows: list[Convergence]) -> list[Convergence]:
    result = rows[:1]
    for before, row in pairwise(rows):
        a, b = before.distance.arb(), row.distance.arb()
        order = Ball((a / b).log() / (arb(row.n) / before.n).log(), 4) if a > 0 and b > 0 else None
        result.append(row._replace(order=order))
    return result


def _bounds(study: Study, row: Convergence) -> dict[str, bool]:
    """No I(ν‖p̂) exceeds -log of the least positive p̂."""
    if row.bound is None:
        return {}
    least = reduce(arb.min, (p.arb() for p in study.limit.p if p.exact != 0))
    return {"bound": bool(row.bound.arb() >= -least.log())}


def _claim(subject: str, bound: str, event: str) -> Claim:
    def notes(study: Study) -> Iterator[Math]:
        yield prose(
            rf"The distance is the total variation from {subject} frequencies $\nu$ to $\hat p$; "
            "the order is its observed power of $1/n$."
        )
        if study.convexity is not None and study.urn:
            yield prose(
                r"The bound is $(\gamma_n - \log(P)/n - D(\hat p\,\|\,q))/\kappa$, where $P$ is "
                f"the probability of {event}."
            )
        elif study.convexity is not None:
            yield prose(f"The bound is {bound}.")

    return Claim(
        rf"{subject}$/n \to \hat p$",
        ("distance", "order", Math("I(nu||p-hat)", r"$I(\nu\,\|\,\hat p)$"), "bound"),
        notes,
        _at_maxprob if subject == "MaxProb" else _at_expoc,
        finish=_with_orders,
        bounds=_bounds,
    )


MAXPROB = _claim(
    "MaxProb",
    r"$\delta_n + m \log(n+1)/n$, where $\delta_n$ is the least $I(\nu\,\|\,q)$ of a type "
    r"less $I(\hat p\,\|\,q)$",
    "a mode",
)
EXPOC = _claim(
    "ExpOc", r"$-\log(P)/n - I(\hat p\,\|\,q)$, where $P$ is the probability of the set", "the set"
)._replace(findings=for_the_mean)
