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
    try:
        found = floating.solve(mass, rows, [c.relation != "==" for c in constraints], budget)
    except floating.Infeasible as proof:
        raise _empty(constraints, proof.args[0] / scales) from None
    except np.linalg.LinAlgError:
        return None
    if found is None:
        return None
    binding = np.array(
        [c.relation == "==" or a != 0 for c, a in zip(constraints, found.multipliers, strict=True)],
        dtype=bool,
    )
    deviations = np.sqrt(np.abs(np.diag(found.spread)[binding])) + 1e-300
    levels, vectors = np.linalg.eigh(
        found.spread[np.ix_(binding, binding)] / np.outer(deviations, deviations)
    )
    if np.abs(found.multipliers).sum() > 25 and (levels < 1e-11).any():
        return None  # the solution may lie on a face, where only exact arithmetic finds the zeros
    multipliers = found.multipliers / scales + 0.0
    multipliers[
        np.flatnonzero(binding)[(np.abs(vectors[:, levels < 1e-11]) > 1e-5).any(axis=1)]
    ] = np.nan
    p = found.p
    if len(p) < len(q):
        p = np.zeros(len(q))
        p[kept] = found.p
    written = [j for j, c in enumerate(constraints) if c.label]
    return _result(p, multipliers[written], max(-found.log_z, 0.0), constraints, "dual")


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
    from exactmaxent.limit.projection import project

    constraints = array_rows(problem)
    if constraints is None:
        polytope = problem.region().polytope
        if polytope is None:
            raise InputError(
                "certify=False needs linear constraints that all hold at once. Leave it out."
            )
        constraints = [rounded_row(constraint, problem.size) for constraint in polytope]
    q = float_q(problem)
    # A tiny q_i may round to 0.
    doubtful = not problem.given.is_lazy and np.count_nonzero(q) < len(problem.law.support)
    with np.errstate(all="ignore"):
        found = None if doubtful else _solve(q, constraints, budget)
    if found is not None:
        return found
    exact = project(problem, problem.region().polytope or (), 17, "dual", budget)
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
