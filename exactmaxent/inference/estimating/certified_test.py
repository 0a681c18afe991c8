"""A moment test on the data read as exact numbers."""

import math
from typing import Any, NamedTuple

from flint import arb, fmpq

from exactmaxent import costs
from exactmaxent.budget import Cost, current
from exactmaxent.formula.syntax import written
from exactmaxent.inference.estimating.sample import Sample
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.divergences.l_divergence import LDivergence
from exactmaxent.limit.polytope_projection import polytope_of, project, solver_on
from exactmaxent.numeric import linear
from exactmaxent.numeric.ball import enclose
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.real import ZERO
from exactmaxent.problem.problem import Problem

OUTSIDE = "Zero is outside the convex hull of the equations' values, so no weights meet them."
BOUNDARY = "Zero is on the boundary of the convex hull, where some weights must vanish."


class Outcome(NamedTuple):
    """Without weights, the statistic is infinite and `reason` says why. It may be any note."""

    statistic: Any
    rank: int
    weights: Any = None
    multipliers: Any = None
    reason: str | None = None


def certified_test(sample: Sample, digits: int) -> Outcome:
    """The test as the L- or I-projection of the empirical weights, with proved enclosures."""
    size, total, equations = sample.size, sample.total, sample.formulas
    current().require(
        Cost(24 * size * len(equations.nodes) * costs.RATIONAL, 2e3 * size),
        f"A certified test on {size} observations",
        "leave out digits",
    )
    columns, counts = sample.exactly()
    names = {name: Expr("name", word=f"c{k}") for k, name in enumerate(columns)}
    means = (Expr("E", (node.substituted(names),)) for node in equations.nodes)
    where = [Expr("chain", (mean, written(ZERO)), "==") for mean in means]
    problem = Problem(counts, {names[k].word: v for k, v in columns.items()} or None, where)
    polytope, e = polytope_of(problem, "A test"), problem.law.q
    rank = len(linear.independent(polytope.rows))
    if polytope.is_empty:
        return Outcome(math.inf, rank, reason=OUTSIDE)
    reason = BOUNDARY if len(polytope.face.letters) < size else None
    divergence = LDivergence(e) if sample.criterion == "el" else IDivergence(e)
    if divergence.restricted(polytope) is None:
        return Outcome(math.inf, rank, reason=reason)
    solver = solver_on(divergence, polytope)
    found = project(solver, digits)

    def compute(bits: int) -> list[fmpq | arb]:
        least = solver.solution(bits)
        with precision(bits):
            return [ZERO if least.p == list(e) else 2 * total * (least.value - divergence.value(e))]

    (statistic,) = enclose(compute, digits, scale=solver.problem.data_bits)
    return Outcome(statistic, rank, found.p, found.multipliers, reason)
