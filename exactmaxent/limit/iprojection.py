"""`iprojection`: the distributions in the set that are closest to q, and `idivergence`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, overload

from exactmaxent.budget import checkpoint
from exactmaxent.display.progress import tracked
from exactmaxent.errors import InputError, flag, one_of
from exactmaxent.limit.divergences.by_name import divergence_of
from exactmaxent.limit.divergences.divergence import Divergence
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.exact_points import ExactPoints, with_definitions
from exactmaxent.limit.partition import float_log_partition, log_partition
from exactmaxent.limit.projection import divergence_at, projection_on
from exactmaxent.limit.quadratic_point import exact_projection
from exactmaxent.limit.rate_curve import RateCurve
from exactmaxent.limit.results import FloatProjection, Projection
from exactmaxent.numeric.ball import Ball, check_digits
from exactmaxent.problem import inputs
from exactmaxent.problem.grid import Point
from exactmaxent.problem.parameters import blamed
from exactmaxent.problem.problem import Problem, require_independent, require_problem
from exactmaxent.problem.stated_weights import law_of_q, of_result

METHODS = ("dual", "lagrange", "branch-and-bound")


@overload
def iprojection(
    problem: Problem,
    *,
    divergence: str = "i",
    order: Any = None,
    ratio: Any = None,
    digits: int | None = None,
    method: str | None = None,
    certify: Literal[True] = True,
    budget: float | None = None,
) -> Projection: ...
@overload
def iprojection(
    problem: Problem, *, certify: Literal[False], budget: float | None = None
) -> FloatProjection: ...
def iprojection(
    problem: Problem,
    *,
    divergence: str = "i",
    order: Any = None,
    ratio: Any = None,
    digits: int | None = None,
    method: str | None = None,
    certify: bool = True,
    budget: float | None = None,
) -> Projection | FloatProjection:
    """Every p in the closure of the set that minimises I(p‖q), as proved enclosures.

    problem: the law q and the set. A chain's rate takes the place of I, on polytopes and their
        unions, and with `gibbs` I - F does.
    divergence: "i", or on polytopes and their unions "j" for I(p‖q) + I(q‖p), or "tsallis".
    order: that of the Tsallis divergence, above 0 and up to 20. It is 2 by default.
    ratio: for an urn that grows with n, the draws for each ball. The Pólya divergence then takes
        the place of I.
    digits: the significant digits to prove, 15 by default.
    method: "dual" (the default on a polytope), "lagrange" or "branch-and-bound".
    certify: False gives a `FloatProjection`, an estimate in float64, on a polytope. It also takes
        a variance whose mean is fixed.
    budget: the seconds that the call may take.

    >>> problem = em.Problem(x=[1, 2, 3], where="E[x] == 5/2")
    >>> em.iprojection(problem, digits=4).p
    (0.1162, 0.2676, 0.6162)
    >>> [p.exact for p in em.iprojection(problem, divergence="tsallis", order=2).p]
    [1/12, 1/3, 7/12]
    """
    with tracked(budget):
        require_problem(problem)
        if method is not None:
            one_of("method", method, METHODS)
        if flag("certify", certify) and (chain := problem.given.chain):
            from exactmaxent.limit.perron.chain_union import union_projection

            if divergence != "i" or any(a is not None for a in (order, ratio, method)):
                raise InputError(
                    "A chain has one rate function and one method. Leave out divergence, order, "
                    "ratio and method."
                )
            return union_projection(problem, chain, check_digits(digits))
        if certify and problem.gibbs and (divergence, order, ratio) == ("i", None, None):
            from exactmaxent.limit.gibbs.free_energy import equilibria, gibbs_projection

            digits = check_digits(digits)
            return gibbs_projection(problem, equilibria(problem, method), digits)
        if certify:
            chosen = divergence_of(problem, divergence, order, ratio)
            found = _certified(problem, chosen, check_digits(digits), method)
            solve = partial(_again, method)
            partition = partial(log_partition, solve, problem, {})
            is_tilt = isinstance(chosen, IDivergence)
            again = partial(_again, method, options=(divergence, order, ratio))
            with_definitions(found, ExactPoints(again, problem, {}))
            return replace(
                found,
                letters=problem.letters,
                _problem=problem,
                _partition=partition if is_tilt else None,
                _entries=partial(exact_projection, problem, {}) if is_tilt else None,
            )
        from exactmaxent.limit.uncertified import float_projection
        from exactmaxent.problem.floating import with_linear_variances

        require_independent(problem, "certify=False")
        if digits is not None or method not in (None, "dual"):
            raise InputError(
                "certify=False gives float64 by the dual method. Leave out digits and method."
            )
        if divergence != "i" or order is not None:
            raise InputError("certify=False is for the I-divergence alone. Leave it out.")
        if ratio is not None:
            divergence_of(problem, ratio=ratio)
        problem = with_linear_variances(problem)
        return replace(
            float_projection(problem),
            letters=problem.letters,
            _partition=partial(float_log_partition, problem),
        )


def _certified(
    problem: Problem, divergence: Divergence, digits: int, method: str | None
) -> Projection:
    if method != "lagrange":
        return projection_on(problem.region(), problem.law.support, divergence, digits, method)
    require_independent(problem, "The method 'lagrange'")
    if not isinstance(divergence, IDivergence):
        raise InputError("The method 'lagrange' is for the I-divergence alone. Leave it out.")
    from exactmaxent.limit.lagrange.lagrange_projection import lagrange_projection

    return lagrange_projection(problem, digits)


def _again(
    method: str | None, problem: Problem, digits: int, options: Sequence[Any] = ()
) -> Projection:
    return _certified(problem, divergence_of(problem, *options), digits, method)


def iprojections(
    problem: Problem, points: Sequence[Point], digits: int, budget: float | None
) -> list[Projection]:
    """The I-projection at each point. Each starts from those before it where a `RateCurve` can."""
    curve, solve, found = RateCurve(points[0].keys(), digits), partial(_again, None), []
    for point in points:
        checkpoint("The sweep")
        deferred = {
            "_problem": problem,
            "_at": point,
            "_partition": partial(log_partition, solve, problem, point),
            "_entries": partial(exact_projection, problem, point),
        }
        if near := curve.at(point, deferred):
            found.append(with_definitions(near, ExactPoints(solve, problem, point)))
        else:
            moved = problem.at(**point)
            with blamed(point):
                found.append(iprojection(moved, digits=digits, budget=budget))
            curve.restart(moved, found[-1])
    return found


def idivergence(p: Any, q: Any, *, digits: int | None = None) -> Ball | float:
    """I(p‖q) = Σ p log(p/q) as a proved enclosure, or `math.inf` if q rules out a letter of p.

    p, q: distributions, counts or projections. With labels, a letter that p leaves out has the
        probability 0.
    digits: the significant digits to prove, 15 by default.

    >>> em.idivergence([0.7, 0.3], [1, 1], digits=9)
    0.0822828785
    """
    second, first, _ = inputs.paired(of_result(q), of_result(p), "p")
    law, other = law_of_q(first, name="p").chances, law_of_q(second).chances
    digits = check_digits(digits)
    if len(law) != len(other):
        raise InputError(f"p has {len(law)} entries, and q has {len(other)}. Give as many.")
    if any(a != 0 and b == 0 for a, b in zip(law, other, strict=True)):
        return math.inf
    return divergence_at(IDivergence(other), law, digits)
