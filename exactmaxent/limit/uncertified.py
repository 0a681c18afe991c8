"""`iprojection(certify=False)`: plain float64 arrays, with their residual."""

from dataclasses import replace
from typing import Any

import numpy as np

from exactmaxent import costs
from exactmaxent.budget import Cost, current
from exactmaxent.errors import EmptySetError, InputError, clip
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.geometry.sets import Region
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.polytope_projection import project, solver_on
from exactmaxent.limit.results import CLOSURE, FloatProjection
from exactmaxent.numeric.conjugates import EXPONENTIAL
from exactmaxent.numeric.float_newton import FloatNewton, Infeasible, Iterate
from exactmaxent.problem.floating import FloatRow, array_rows, float_q, rounded_row
from exactmaxent.problem.problem import Problem

# Up to so many entries in its rows, a table that floats leave in doubt is solved in balls.
_EXACT_ENTRIES = 2 * 10**5


def _empty(constraints: list[FloatRow], multipliers: Any) -> EmptySetError:
    shares = multipliers / np.abs(multipliers).max()
    names = [
        f"{y:.6g} times ({c.label or 'a bound'})"
        for y, c in zip(shares, constraints, strict=True)
        if abs(y) > 1e-9
    ]
    return EmptySetError(
        f"The set is empty: no letter can meet the sum of {clip(' and '.join(names), 300)}. "
        f"Choose means that lie within the data."
    )


def _dependent(found: Iterate, chosen: Any) -> Any:
    """Which of the chosen rows are combinations of the other chosen ones, as p weighs letters."""
    spread, dependent = found.hessian[chosen][:, chosen], np.zeros(len(chosen), dtype=bool)
    deviations = np.sqrt(abs(spread.diagonal())) + 1e-150
    correlations = spread / deviations / deviations[:, None]
    # A positive diagonal that dominates its rows bounds the eigenvalues from below (Gershgorin).
    if not (2 * correlations.diagonal() - abs(correlations).sum(axis=1) > 1e-11).all():
        levels, vectors = np.linalg.eigh(correlations)
        dependent[chosen] = (abs(vectors[:, levels < 1e-11]) > 1e-5).any(axis=1)
    return dependent


def _within_mean_size(found: Iterate, p: Any, rows: Any, bounds: Any) -> bool:
    """Whether each bound is at most the mean of |row| under p.

    That mean lies between the mean square and its root, so it is seldom computed.
    """
    squares = abs(found.hessian.diagonal()) + found.gradient**2
    if (bounds <= squares).all():
        return True
    if not (bounds <= np.sqrt(squares)).all():
        return False
    return all(bounds[j] <= np.abs(rows[j]) @ p for j in np.flatnonzero(bounds > squares))


def _is_exact(constraint: FloatRow) -> bool:
    """Whether a value that equals the target in floats can be taken to equal it."""
    target = constraint.target
    whole = abs(target) < 2**24 and (constraint.label or "").endswith(f" {int(target)}")
    return not constraint.noise or (
        whole and constraint.noise <= 2 * constraint.epsilon * abs(target)
    )


def _plain_face(q: Any, constraints: list[FloatRow]) -> tuple[Any, list[int]]:
    """The letters that are left by the constraints whose target is an end of their range."""
    kept: Any = slice(None) if q.min() > 0 else q > 0
    pinned: list[int] = []
    for j, c in enumerate(constraints):
        if c.relation not in ("<", ">") and _is_exact(c):
            values = c.values[kept]
            if (c.relation != ">=" and values.min() == c.target) or (
                c.relation != "<=" and values.max() == c.target
            ):
                pinned.append(j)
                kept = (q > 0 if isinstance(kept, slice) else kept) & (c.values == c.target)
    # An inequality that is tight on all of those letters has no multiplier of its own either.
    flat = (
        j
        for j, c in enumerate(constraints if pinned else ())
        if c.relation not in ("<", ">") and _is_exact(c) and (c.values[kept] == c.target).all()
    )
    return kept, list(flat)


def _separating(rows: Any, chosen: Any) -> Any:
    """A change of basis that makes the chosen rows orthogonal, and no larger than 1."""
    basis = np.eye(len(rows))
    triangle: Any = np.linalg.qr(rows[chosen].T, mode="r")
    basis[np.ix_(chosen, chosen)] = np.linalg.inv(triangle.T)
    return basis / np.maximum(np.abs(basis @ rows).max(axis=1), 1e-300)[:, None]


def _solve(
    q: Any, constraints: list[FloatRow], *, separate: bool = False
) -> FloatProjection | None:
    """`separate` is for nearly collinear equalities, whose covariance loses twice their digits."""
    kept, pinned = _plain_face(q, constraints)
    sides = np.array([-1.0 if "<" in c.relation else 1.0 for c in constraints])
    signed = np.array([c.relation != "==" for c in constraints], dtype=bool)
    mass = q[kept]
    rows = np.empty((len(constraints), len(mass)))
    for row, constraint in zip(rows, constraints, strict=True):
        np.subtract(constraint.values[kept], constraint.target, out=row)
    reach = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    scales = sides * (reach + (reach == 0))
    rows *= (1 / scales)[:, None]
    if not (np.isfinite(scales) & np.isfinite(1 / scales)).all():
        return None
    noise = np.array([c.noise for c in constraints]) / np.abs(scales)
    noise[pinned] = 0
    epsilon = max((c.epsilon for c in constraints), default=0.0)
    basis = np.eye(len(rows))
    try:
        if separate:
            basis = _separating(rows, ~signed & rows.any(axis=1))
            rows, noise = basis @ rows, np.abs(basis) @ (noise + epsilon)
            if not noise.max() < 1e-7:
                return None
        solved = FloatNewton(EXPONENTIAL, mass, rows, signed).projection()
    except Infeasible as proof:
        (combination,) = proof.args
        margin = np.abs(combination) @ (8 * (noise + epsilon))
        if pinned or -(combination @ rows).max() <= margin:
            return None
        raise _empty(constraints, combination @ basis / scales) from None
    except np.linalg.LinAlgError:
        return None
    if solved is None:
        return None
    found, p = solved
    # Noise in a row moves log p by that much times the multiplier, and can hide a face.
    if np.abs(found.multipliers) @ noise > epsilon ** (
        0.5 if separate else 0.6
    ) or not _within_mean_size(found, p, rows, 100 * noise * (found.multipliers != 0)):
        return None
    binding = ~signed | (found.multipliers != 0)
    dependent = _dependent(found, binding)
    # On a face, only exact arithmetic finds the zeros. The same goes for whether strict
    # inequalities leave any room, once the rows that are tight depend on each other.
    if (dependent.any() and np.abs(found.multipliers).sum() > 25) or (
        any(c.relation in ("<", ">") for c in constraints)
        and _dependent(found, binding | (np.abs(found.gradient) <= 1e-9 + 8 * noise)).any()
    ):
        return None
    if separate and (dependent.any() or p.min() < 1e-9 * mass.min()):
        return None  # a face can pass for a very small p, once the rows have been mixed
    multipliers = np.where(dependent, np.nan, found.multipliers @ basis / scales + 0.0)
    multipliers[pinned] = np.nan
    if len(p) < len(q):
        p, on_face = np.zeros(len(q)), p
        p[kept] = on_face
    written = [j for j, c in enumerate(constraints) if c.label]
    return _result(p, multipliers[written], max(0.0, -found.value), constraints, "dual")


def _result(
    p: Any, multipliers: Any, divergence: float, constraints: list[FloatRow], method: str
) -> FloatProjection:
    errors = [c.miss(p) for c in constraints]
    p.flags.writeable = multipliers.flags.writeable = False
    labels = tuple(c.label for c in constraints if c.label)
    strict = any(c.relation in ("<", ">") for c in constraints)
    notes = (CLOSURE,) if strict else ()
    return FloatProjection(p, multipliers, divergence, max([0.0, *errors]), labels, method, notes)


def _polytope(problem: Problem, region: Region) -> Polytope:
    polytope = Polytope.of(region, problem.law.support)
    if polytope is None:
        raise InputError(
            "certify=False needs linear constraints that all hold at once. Leave it out."
        )
    entries = problem.size * len(polytope.constraints)
    current().require(
        Cost(entries * costs.RATIONAL, 40.0 * entries),
        f"A projection under {len(polytope.constraints)} constraints on {problem.size} letters",
    )
    return polytope


def _on_table(
    problem: Problem, q: Any, constraints: list[FloatRow] | None
) -> FloatProjection | None:
    from exactmaxent.limit.table_fit import table_projection

    if constraints is None and problem.conditions:
        region = problem.region() if problem.depends_on_n else problem.stated_region
        constraints = [rounded_row(c, problem.size) for c in _polytope(problem, region).constraints]
    margins = problem.given_margins
    is_large = problem.size * sum(len(margin.part) for margin in margins) > _EXACT_ENTRIES
    is_rounded = any(margin.is_rounded for margin in margins) and any(m.axes[1:] for m in margins)
    with np.errstate(all="ignore"):
        return table_projection(q, margins, constraints or [], is_large or is_rounded)


def float_projection(problem: Problem) -> FloatProjection:
    """By the first of three ways that is safe: floats throughout, exact rows, or balls."""
    q, constraints = float_q(problem), array_rows(problem)
    is_table = bool(problem.given_margins)
    if is_table and (found := _on_table(problem, q, constraints)):
        return found
    with np.errstate(all="ignore"):
        for separate in (False, True) if constraints is not None and not is_table else ():
            if found := _solve(q, constraints or [], separate=separate):
                return found
    polytope = _polytope(problem, problem.region())
    constraints = [rounded_row(constraint, problem.size) for constraint in polytope.constraints]
    # A tiny q_i may round to 0.
    if not is_table and np.count_nonzero(q) == len(problem.law.support):
        with np.errstate(all="ignore"):
            if found := _solve(q, constraints):
                return found
    exact = project(solver_on(IDivergence(problem.law.chances), polytope), 17)
    multipliers = np.array(
        [np.nan if value is None else float(value) for value in exact.multipliers]
    )
    found = _result(
        np.array(list(map(float, exact.p))),
        multipliers,
        float(exact.divergence),
        constraints,
        "dual, in balls",
    )
    return replace(found, notes=exact.notes)
