"""`iprojection(certify=False)`: plain float64 arrays, with their residual."""

from typing import Any

import numpy as np

from exactmaxent.budget import Budget
from exactmaxent.errors import EmptySetError, InputError, clip
from exactmaxent.limit import floating
from exactmaxent.limit.results import CLOSURE, FloatProjection
from exactmaxent.problem.floating import FloatRow, array_rows, float_q, rounded_row
from exactmaxent.problem.problem import Problem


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


def _dependent(found: floating.Tilted, chosen: Any) -> Any:
    """Which of the chosen rows are combinations of the other chosen ones, as p weighs letters."""
    spread, dependent = found.spread[chosen][:, chosen], np.zeros(len(chosen), dtype=bool)
    deviations = np.sqrt(np.abs(np.diag(spread))) + 1e-150
    levels, vectors = np.linalg.eigh(spread / np.outer(deviations, deviations))
    dependent[chosen] = (np.abs(vectors[:, levels < 1e-11]) > 1e-5).any(axis=1)
    return dependent


def _solve(q: Any, constraints: list[FloatRow], budget: Budget) -> FloatProjection | None:
    kept: Any = slice(None) if q.min() > 0 else q > 0
    sides = np.array([-1.0 if "<" in c.relation else 1.0 for c in constraints])
    mass = q[kept]
    rows = np.empty((len(constraints), len(mass)))
    scales = np.empty(len(constraints))
    for j, constraint in enumerate(constraints):
        np.subtract(constraint.values[kept], constraint.target, out=rows[j])
        scales[j] = sides[j] * (max(rows[j].max(), -rows[j].min()) or 1.0)
        rows[j] /= scales[j]
    if not np.isfinite(scales).all():
        return None
    noise = np.array([c.noise for c in constraints]) / np.abs(scales)
    epsilon = max((c.epsilon for c in constraints), default=0.0)
    try:
        found = floating.solve(mass, rows, [c.relation != "==" for c in constraints], budget)
    except floating.Infeasible as proof:
        (combination,) = proof.args
        if -(combination @ rows).max() <= np.abs(combination) @ (8 * (noise + epsilon)):
            return None
        raise _empty(constraints, combination / scales) from None
    except np.linalg.LinAlgError:
        return None
    if found is None:
        return None
    # Noise in a row moves log p by that much times the multiplier, and can hide a face.
    if np.abs(found.multipliers) @ noise > epsilon**0.6 or not floating.within_mean_size(
        found, rows, 100 * noise * (found.multipliers != 0)
    ):
        return None
    relations = np.array([c.relation for c in constraints], dtype=str)
    binding = (relations == "==") | (found.multipliers != 0)
    dependent = _dependent(found, binding)
    # On a face, only exact arithmetic finds the zeros. The same goes for whether strict
    # inequalities leave any room, once the rows that are tight depend on each other.
    if (dependent.any() and np.abs(found.multipliers).sum() > 25) or (
        any(c.relation in ("<", ">") for c in constraints)
        and _dependent(found, binding | (np.abs(found.means) <= 1e-9 + 8 * noise)).any()
    ):
        return None
    multipliers = np.where(dependent, np.nan, found.multipliers / scales + 0.0)
    p = found.p
    if len(p) < len(q):
        p = np.zeros(len(q))
        p[kept] = found.p
    written = [j for j, c in enumerate(constraints) if c.label]
    return _result(p, multipliers[written], max(0.0, -found.log_z), constraints, "dual")


def _result(
    p: Any, multipliers: Any, divergence: float, constraints: list[FloatRow], method: str
) -> FloatProjection:
    gaps = (float(c.values @ p - c.target) for c in constraints)
    errors = [
        abs(gap) if c.relation == "==" else gap * (1 if "<" in c.relation else -1)
        for gap, c in zip(gaps, constraints, strict=True)
    ]
    p.flags.writeable = multipliers.flags.writeable = False
    labels = tuple(c.label for c in constraints if c.label)
    strict = any(c.relation in ("<", ">") for c in constraints)
    return FloatProjection(
        p, multipliers, divergence, max([0.0, *errors]), labels, method, (CLOSURE,) * strict
    )


def float_projection(problem: Problem, budget: Budget) -> FloatProjection:
    """By the first of three ways that is safe: floats throughout, exact rows, or balls."""
    from exactmaxent.limit.projection import project

    q, constraints = float_q(problem), array_rows(problem)
    with np.errstate(all="ignore"):
        if constraints is not None and (found := _solve(q, constraints, budget)):
            return found
    polytope = problem.region().polytope
    if polytope is None:
        raise InputError(
            "certify=False needs linear constraints that all hold at once. Leave it out."
        )
    constraints = [rounded_row(constraint, problem.size) for constraint in polytope]
    if np.count_nonzero(q) == len(problem.law.support):  # a tiny q_i may round to 0
        with np.errstate(all="ignore"):
            if found := _solve(q, constraints, budget):
                return found
    exact = project(problem, polytope, 17, "dual", budget)
    multipliers = np.array(
        [np.nan if value is None else float(value) for value in exact.multipliers]
    )
    return _result(
        np.array(list(map(float, exact.p))),
        multipliers,
        float(exact.divergence),
        constraints,
        "dual, in balls",
    )
