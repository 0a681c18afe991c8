"""What the posterior does at one n: its decay on an event, or its mass near the L-projection."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from flint import arb, fmpq

from exactmaxent.budget import OutOfTimeError, checkpoint
from exactmaxent.display.cells import Math
from exactmaxent.errors import Error
from exactmaxent.inference.posteriors.posterior import Posterior, posterior
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.iprojection import iprojection
from exactmaxent.limit.lprojection import lprojection
from exactmaxent.numeric import real
from exactmaxent.numeric.ball import Ball, held
from exactmaxent.numeric.rational import Exact
from exactmaxent.problem.law import Counts
from exactmaxent.problem.model import Model
from exactmaxent.problem.problem import Problem
from exactmaxent.theorems.distances import Point, distance, rational_centre

INFINITE = Math("infinity", r"$\infty$")
GUARD_DIGITS = 8


class Experiment(NamedTuple):
    """What the rows share. `centres` has the L-projections, or some if they are a continuum."""

    model: Model
    digits: int
    centres: Sequence[Point] = ()
    continuum: bool = False
    radius: fmpq = fmpq(0)
    rival: Ball | None = None
    event: Any = None
    claimed: Ball | None = None
    true: Ball | Math | None = None


class Decay(NamedTuple):
    n: int
    path: str
    rate: Ball | Math
    claimed: Ball | None
    true: Ball | Math | None
    within: None = None


class Mass(NamedTuple):
    """The last four are total variations from the nearest L-projection."""

    n: int
    path: str
    mass: Ball
    map: Ball | None
    mnpl: Ball | None
    mean: Ball | None
    iprojection: Ball | None
    within: None = None


def iprojections(model: Model, r: Sequence[fmpq], digits: int) -> Sequence[Point]:
    """The members of least I(·‖r); none if it is infinite throughout, or not proved."""
    if not model.is_finite:
        problem = Problem(list(map(Exact, r)), model.problem.columns, model.problem.formulas)
        found = iprojection(problem, digits=digits)
        return found.points if found.proved else ()
    values = []
    for law in dict.fromkeys(model.laws):
        checkpoint("Comparing the candidates")
        if all(r[i] for i in law.support):
            values.append((law, real.total(map(IDivergence(r).term, law.q, r))))
    return [tuple(map(Exact, law.q)) for law, _ in real.least(values, lambda a, b: a[1] - b[1])]


def distance_of(
    select: Callable[[], Sequence[Point]], centres: Sequence[Point], digits: int
) -> Ball | None:
    """The distance of some selected points from the nearest centre; None if none are listed."""
    try:
        points = select()
    except OutOfTimeError:
        raise
    except Error:  # a short sample may leave a continuum, or no maximum
        return None
    return Ball(distance(points, centres), digits) if points else None


def decay(experiment: Experiment, counts: Counts, path: str) -> Decay:
    """The row of the Bayesian Sanov theorem for these counts."""
    n, digits = sum(counts), experiment.digits
    post = posterior(experiment.model, counts, digits=digits + GUARD_DIGITS)
    share = held(post.probability(experiment.event))
    rate = INFINITE if share == 0 else Ball(-arb(share).log() / n, digits)
    return Decay(n, path, rate, experiment.claimed, experiment.true)


def _ball_mass(experiment: Experiment, post: Posterior, n: int) -> arb | fmpq:
    """The mass within the radius r of the first L-projection q, by balls around a rational centre.

    If that centre is within e of q, the ball lies between those of the radii r - e and r + e. On a
    polytope the outer one is enough. Shrinking it towards q by θ = r/(r + 2e) takes it into the
    ball, and leaves at least θ of each frequency. So with no α below 1, it leaves at least θ^s of
    the mass, for s = n + Σ α.
    """
    model, radius = experiment.model, experiment.radius
    order = n + sum(model.dirichlet, fmpq(0))
    is_convex = not model.is_finite and model.region().kind == "polytope"
    can_shrink = is_convex and min(model.dirichlet) >= 1
    places = experiment.digits + GUARD_DIGITS
    if can_shrink:
        places = experiment.digits + 3 + len(str((order * model.size / radius).ceil()))
    centre, error = rational_centre(experiment.centres[0], places)
    outer = held(post.within(centre, Exact(min(radius + error, fmpq(1)))))
    if not error:
        return outer
    if can_shrink:
        return outer * arb(radius / (radius + 2 * error)).union(1) ** order
    inner = held(post.within(centre, Exact(radius - error))) if error <= radius else fmpq(0)
    return outer if outer == inner else arb(outer).union(arb(inner))


def mass(experiment: Experiment, counts: Counts, path: str) -> Mass:
    """The row of the Bayesian law of large numbers for these counts."""
    model, digits, centres = experiment.model, experiment.digits, experiment.centres
    working = digits + GUARD_DIGITS
    post = posterior(model, counts, digits=working)
    selections: tuple[Callable[[], Sequence[Point]], ...] = (
        lambda: post.map.points,
        lambda: lprojection(model, counts, digits=working).points,
        lambda: [post.mean],
    )
    mode, likeliest, mean = (
        None if experiment.continuum else distance_of(select, centres, digits)
        for select in selections
    )
    return Mass(
        sum(counts),
        path,
        Ball(_ball_mass(experiment, post, sum(counts)), digits),
        mode,
        likeliest,
        mean,
        experiment.rival,
    )
