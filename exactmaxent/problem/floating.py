"""Linear constraints as float64 rows, straight from arrays and without exact arithmetic."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from exactmaxent.formula import named
from exactmaxent.formula.arrays import EPSILON, ArrayFormulas
from exactmaxent.formula.comparisons import MIRRORED
from exactmaxent.formula.scope import has_names
from exactmaxent.formula.syntax import CONDITIONS, spans_letters
from exactmaxent.geometry.sets import Linear
from exactmaxent.numeric import real
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.reading import FLOAT64
from exactmaxent.problem.problem import Problem

_STABLE = ("name", "number", "parameter", "neg", "mul", "inv", "pow")  # they lose no digits


class FloatRow(NamedTuple):
    """Σ values_i p_i `relation` target.

    Rounding may have moved values_i - target by `noise`, on top of the relative error `epsilon`.
    """

    values: Any
    relation: str
    target: float
    label: str | None
    noise: float = 0.0
    epsilon: float = EPSILON

    def miss(self, p: Any) -> float:
        """By how much p misses it. That is negative if an inequality has room."""
        gap = float(self.values @ p - self.target)
        return abs(gap) if self.relation == "==" else gap if "<" in self.relation else -gap


class _NotSimple(Exception):
    """The formula needs the exact reading."""


def float_q(problem: Problem) -> Any:
    given = problem.given
    if not given.is_lazy:
        return np.array([float(q) for q in problem.law.chances])
    q = np.ones(given.size) if given.q_array is None else given.q_array
    return q / q.sum(dtype=np.float64)


def _values(node: Expr, columns: Mapping[str, Any], epsilon: float) -> tuple[Any, float]:
    """A function of the columns, and how far its values may be off if terms in it can cancel."""
    # Most are a column or a short number, and need no program.
    if node.op == "name" and node.word in columns:
        return columns[node.word].astype(np.float64, copy=False), 0.0
    if node.op == "number" and len(node.word) <= FLOAT64.short:
        return np.float64(node.word), 0.0
    if node.op == "parameter":
        return _values(node.args[0], columns, epsilon)
    if node.op == "neg":
        values, noise = _values(node.args[0], columns, epsilon)
        return -values, noise
    parts = list(node.walk())
    if any(part.op in (*CONDITIONS, "letter") or spans_letters(part) for part in parts):
        raise _NotSimple
    meaning = named.meaning(node)
    if not (names := named.names(meaning)) <= set(columns):
        raise _NotSimple
    variables = {name: columns[name].astype(np.float64, copy=False) for name in names}
    formula = ArrayFormulas([meaning])
    if not names or all(part.op in _STABLE for part in parts):
        return formula(variables)[0], 0.0
    values, errors = formula.with_errors(variables, epsilon)[0]
    return values, float(np.max(errors))


def _simple_rows(node: object, columns: dict[str, Any], epsilon: float) -> Iterator[FloatRow]:
    """For conjunctions of comparisons between one mean and constants."""
    if not isinstance(node, Expr) or node.op not in ("and", "chain"):
        raise _NotSimple
    if node.op == "and":
        yield from (row for arg in node.args for row in _simple_rows(arg, columns, epsilon))
        return
    for left, relation, right in zip(node.args, node.word.split(), node.args[1:], strict=False):
        if right.op == "E":
            left, relation, right = right, MIRRORED[relation], left
        if left.op != "E" or relation == "!=":
            raise _NotSimple
        values, noise = _values(left.args[0], columns, epsilon)
        target, _ = _values(right, {}, epsilon)
        total = 0.0 if left.args[0].op == "name" else values.sum()  # columns are finite
        if values.ndim != 1 or not math.isfinite(total + target + noise):
            raise _NotSimple
        label, target = f"{left} {relation} {right}", float(target)
        yield FloatRow(values, relation, target, label, noise + 2 * epsilon * abs(target), epsilon)


def _axis_arrays(problem: Problem) -> dict[str, Any]:
    """The columns of those axes that `where` uses, if their levels are whole numbers."""
    if problem.layout is None:
        return {}
    used = {name for f in problem.conditions if isinstance(f, Expr) for name in f.names()}
    shape = list(map(len, problem.axes.values()))
    return {
        name: np.broadcast_to(
            np.array(levels).reshape([-1] + [1] * len(shape[k + 1 :])), shape
        ).ravel()
        for k, (name, levels) in enumerate(problem.axes.items())
        if name in used and all(type(level) is int and abs(level) < 2**53 for level in levels)
    }


def _equalities(node: Expr) -> Iterator[tuple[Expr, Expr]]:
    """The sides of each equality that a condition implies as it is written, both ways round."""
    if node.op == "and":
        yield from (pair for arg in node.args for pair in _equalities(arg))
    elif node.op == "chain" and node.word == "==":
        yield from (node.args, node.args[::-1])


def with_linear_variances(problem: Problem) -> Problem:
    """The same set, with E[(x - m)^2] for Var[x] wherever E[x] == m is also a constraint."""
    written = [f for f in problem.conditions if isinstance(f, Expr)]
    if not any(f.has(lambda node: node.op == "Var") for f in written):
        return problem
    sides = (pair for f in written for pair in _equalities(f))
    means = {
        left.args[0]: right for left, right in sides if left.op == "E" and not has_names(right)
    }

    def linear(node: Expr) -> Expr | None:
        if node.op != "Var" or node.args[0] not in means:
            return None
        gap = Expr("add", (node.args[0], Expr("neg", (means[node.args[0]],))))
        return Expr("E", (Expr("pow", (gap, Expr("number", word="2"))),))

    return problem.with_conditions(
        tuple(f.replaced(linear) if isinstance(f, Expr) else f for f in problem.conditions)
    )


def array_rows(problem: Problem) -> list[FloatRow] | None:
    """Those of `where`. None unless the data are arrays and the formulas simple."""
    if not problem.given.is_lazy:
        return None
    columns = problem.given.arrays | _axis_arrays(problem)
    kinds = {column.dtype for column in columns.values() if column.dtype.kind == "f"}
    epsilon = max([EPSILON, *(float(np.finfo(kind).eps) for kind in kinds)])
    try:
        with np.errstate(all="ignore"):
            return [
                row for node in problem.conditions for row in _simple_rows(node, columns, epsilon)
            ]
    except _NotSimple:
        return None


def rounded_row(constraint: Linear, size: int) -> FloatRow:
    """The values are measured from the target before they are rounded."""
    with precision(128):
        balls = [
            real.ball(constraint.slopes.get(i, real.ZERO) - constraint.target) for i in range(size)
        ]
    noise = max((float(b.rad()) for b in balls if b.rel_accuracy_bits() < 53), default=0.0)
    label = str(constraint.source or "") or None
    return FloatRow(np.fromiter(map(float, balls), float), constraint.relation, 0.0, label, noise)
