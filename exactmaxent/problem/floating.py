"""Linear constraints as float64 rows, straight from arrays and without exact arithmetic."""

import operator
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from exactmaxent.numeric import real
from exactmaxent.numeric.precision import precision
from exactmaxent.problem.problem import Problem
from exactmaxent.problem.sets import MIRRORED, Linear
from exactmaxent.problem.syntax import Node

_POINTWISE: dict[str, Callable[..., Any]] = {
    "neg": operator.neg,
    "inv": lambda value: 1 / value,
    "pow": operator.pow,
    "add": lambda *args: reduce(operator.add, args),
    "mul": lambda *args: reduce(operator.mul, args),
    **{
        name: getattr(np, name)
        for name in ("sqrt", "abs", "exp", "sin", "cos", "log", "log2", "log10")
    },
    "ln": np.log,
}


class FloatRow(NamedTuple):
    """Σ values_i p_i `relation` target."""

    values: Any
    relation: str
    target: float
    label: str | None


class _NotSimple(Exception):
    """The formula needs the exact reading."""


def float_q(problem: Problem) -> Any:
    given = problem.given
    if not given.is_lazy:
        return np.array([float(q) for q in problem.law.q])
    q = np.ones(given.size) if given.q_array is None else given.q_array
    return q / q.sum(dtype=np.float64)


def _pointwise(node: Node, columns: dict[str, Any]) -> Any:
    if node.op == "number":
        return np.float64(node.word)
    if node.op == "name" and node.word in columns:
        return columns[node.word].astype(np.float64, copy=False)
    operation = _POINTWISE.get(node.word if node.op == "call" else node.op)
    if operation is None or (node.op == "call" and len(node.args) > 1):
        raise _NotSimple
    return operation(*(_pointwise(arg, columns) for arg in node.args))


def _simple_rows(node: object, columns: dict[str, Any]) -> Iterator[FloatRow]:
    """For conjunctions of comparisons between one mean and constants."""
    if not isinstance(node, Node) or node.op not in ("and", "chain"):
        raise _NotSimple
    if node.op == "and":
        yield from (row for arg in node.args for row in _simple_rows(arg, columns))
        return
    for left, relation, right in zip(node.args, node.word.split(), node.args[1:], strict=False):
        if (right.op, right.word) == ("call", "E"):
            left, relation, right = right, MIRRORED[relation], left
        if (left.op, left.word) != ("call", "E") or relation == "!=":
            raise _NotSimple
        values, target = _pointwise(left.args[0], columns), _pointwise(right, {})
        if np.ndim(values) != 1 or not np.isfinite(values.sum() + target):
            raise _NotSimple
        yield FloatRow(values, relation, float(target), str(Node("chain", (left, right), relation)))


def array_rows(problem: Problem) -> list[FloatRow] | None:
    """None unless the data are arrays and the formulas simple."""
    if not problem.given.is_lazy:
        return None
    try:
        with np.errstate(all="ignore"):
            return [
                row for node in problem.formulas for row in _simple_rows(node, problem.given.arrays)
            ]
    except _NotSimple:
        return None


def rounded_row(constraint: Linear, size: int) -> FloatRow:
    """The values are measured from the target before they are rounded."""
    with precision(80):
        values = [
            float(real.ball(constraint.slopes.get(i, real.ZERO) - constraint.target))
            for i in range(size)
        ]
    return FloatRow(
        np.array(values), constraint.relation, 0.0, str(constraint.source or "") or None
    )
