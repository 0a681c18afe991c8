"""`iprojection`: the distributions in the set that are closest to q in I-divergence."""

from typing import Literal, overload

from exactmaxent.display.progress import tracked
from exactmaxent.errors import InputError, flag, one_of
from exactmaxent.limit.projection import project
from exactmaxent.limit.results import FloatProjection, Projection
from exactmaxent.numeric.ball import check_digits
from exactmaxent.problem.problem import Problem, require_problem

METHODS = ("dual", "lagrange", "branch-and-bound")


@overload
def iprojection(
    problem: Problem,
    *,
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
    digits: int | None = None,
    method: str | None = None,
    certify: bool = True,
    budget: float | None = None,
) -> Projection | FloatProjection:
    """Every p in the set that minimises I(p‖q), with its multipliers, as proved enclosures.

    On a polytope `method` is "dual" (the default) or "lagrange", and `certify=False` gives float64
    arrays instead. Other sets take "branch-and-bound".
    """
    require_problem(problem)
    if method is not None:
        one_of("method", method, METHODS)
    with tracked(budget) as clock:
        if not flag("certify", certify):
            from exactmaxent.limit.uncertified import float_projection

            if digits is not None or method not in (None, "dual"):
                raise InputError(
                    "certify=False gives float64 by the dual method. Leave out digits and method."
                )
            return float_projection(problem, clock)
        digits, constraints = check_digits(digits), problem.region().polytope
        if constraints is not None and method != "branch-and-bound":
            return project(problem, constraints, digits, method or "dual", clock)
        if method in ("dual", "lagrange"):
            raise InputError(
                f"The method '{method}' needs constraints that are linear "
                f"in p and all hold at once. Leave it out."
            )
        from exactmaxent.limit.general import describe
        from exactmaxent.limit.minimum import minimum

        return describe(problem, minimum(problem, clock), digits)
