"""Estimating functions u(x; θ): their values on the data, and their derivatives in θ."""

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from exactmaxent.errors import InputError, clip, unknown
from exactmaxent.inference.estimating.weights import Basis, independent, mean
from exactmaxent.problem.floating import POINTWISE
from exactmaxent.problem.problem import formulas
from exactmaxent.problem.syntax import Node

_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_FUNCTIONS = sorted(set(POINTWISE) - {"neg", "inv", "pow", "add", "mul"})
_ZERO, _ONE, _TWO, _TEN = (Node("number", word=str(k)) for k in (0, 1, 2, 10))


def evaluate(node: Node, values: Mapping[str, Any]) -> Any:
    """In float64. A comparison is 1 where it holds, and 0 elsewhere."""
    if node.op == "number":
        return np.float64(node.word)
    if node.op == "name":
        return values.get(node.word, np.pi)
    if node.op == "add":  # a - b in one pass
        total = evaluate(node.args[0], values)
        for arg in node.args[1:]:
            minus = arg.op == "neg"
            total = (
                total - evaluate(arg.args[0], values) if minus else total + evaluate(arg, values)
            )
        return total
    args = [evaluate(arg, values) for arg in node.args]
    if node.op == "weigh":  # 0 log 0 is 0
        return np.where(args[0] == 0, 0.0, args[0] * args[1])
    if node.op == "chain":
        links = (
            _COMPARISONS[r](a, b)
            for r, a, b in zip(node.word.split(), args, args[1:], strict=False)
        )
        return reduce(operator.and_, links) + 0 * sum(args)  # undefined stays undefined
    return POINTWISE[node.word if node.op == "call" else node.op](*args)


def _magnitude(node: Node, values: Mapping[str, Any]) -> Any:
    """The size that the value would have if nothing cancelled."""
    if node.op in ("add", "mul"):
        return POINTWISE[node.op](*(_magnitude(arg, values) for arg in node.args))
    return _magnitude(node.args[0], values) if node.op == "neg" else abs(evaluate(node, values))


def substitute(node: Node, images: Mapping[str, Node]) -> Node:
    if node.op == "name":
        return images.get(node.word, node)
    return Node(node.op, tuple(substitute(arg, images) for arg in node.args), node.word)


def _times(*factors: Node) -> Node:
    kept = tuple(factor for factor in factors if factor != _ONE) or (_ONE,)
    return kept[0] if len(kept) == 1 else Node("mul", kept)


def _partial(node: Node, k: int) -> Node:
    """The derivative of an operation in its k-th argument."""
    a, b = node.args[0], node.args[-1]
    inverse, logarithm = Node("inv", (a,)), Node("call", (a,), "log")
    match node.word if node.op == "call" else node.op:
        case "add":
            return _ONE
        case "neg":
            return Node("neg", (_ONE,))
        case "mul" | "weigh":
            return _times(*node.args[:k], *node.args[k + 1 :])
        case "inv":
            return Node("neg", (_times(node, node),))
        case "pow" if k:
            return Node("weigh", (node, logarithm))
        case "pow":
            lower = Node("add", (b, Node("neg", (_ONE,))))
            return _times(b, a if b == _TWO else Node("pow", (a, lower)))
        case "exp":
            return node
        case "sqrt":
            return Node("inv", (_times(_TWO, node),))
        case "log" | "ln":
            return inverse
        case "log2" | "log10":
            base = Node("call", (_TWO if node.word == "log2" else _TEN,), "log")
            return _times(inverse, Node("inv", (base,)))
        case "sin":
            return Node("call", (a,), "cos")
        case "cos":
            return Node("neg", (Node("call", (a,), "sin"),))
        case "abs":
            sides = Node("chain", (a, _ZERO), ">"), Node("neg", (Node("chain", (a, _ZERO), "<"),))
            return Node("add", sides)
    raise InputError(
        f"{clip(node)} jumps as a parameter moves, so it has no derivative. Use a smooth equation, "
        "or test one value at a time with moment_test."
    )


def differentiate(node: Node, name: str) -> Node:
    if node.op == "name" and node.word == name:
        return _ONE
    parts = tuple(
        _times(_partial(node, k), differentiate(arg, name))
        for k, arg in enumerate(node.args)
        if name in arg.names()
    )
    return Node("add", parts) if parts[1:] else parts[0] if parts else _ZERO


def _checked(node: Node) -> Node:
    if node.op in ("and", "or", "not") or (node.op == "call" and node.word == "E"):
        raise InputError(
            f"{clip(node)} is not an estimating function. List expressions whose mean is 0, "
            "such as 'x - t' and 'x^2 - 2*t^2 - 1'."
        )
    if node.op == "call" and node.word not in _FUNCTIONS:
        raise unknown("function", node.word, _FUNCTIONS)
    if node.op == "call" and len(node.args) > 1:
        raise InputError(f"{node.word} takes 1 argument here, but {clip(node)} has more.")
    for arg in node.args:
        _checked(arg)
    return node


class Equations:
    """Formulas, or a function f(columns, **parameters) with one column for each equation."""

    def __init__(self, given: Any, parameters: Sequence[str]) -> None:
        items = formulas(given)
        self.parameters = tuple(parameters)
        self.nodes = [_checked(item) for item in items if isinstance(item, Node)]
        self.function: Callable[..., Any] | None = None
        if len(items) == 1 and not isinstance(items[0], Node):
            self.function = items[0]
        elif not items or len(self.nodes) < len(items):
            raise InputError("Give the equations as a list of formulas, or as one function.")
        for node in self.nodes:
            if node.op == "chain":
                raise InputError(
                    f"{clip(node)} is a comparison. Give an expression whose mean is 0, such as "
                    "'x - 3' for a mean of 3, or '(x <= 3) - 1/2' for a median."
                )
        self._slopes = [[differentiate(node, name) for node in self.nodes] for name in parameters]
        used = {name for node in self.nodes for name in node.names()}
        moving = {name for row in self._slopes for node in row for name in node.names()}
        self.is_linear = not self.function and moving.isdisjoint(parameters)
        self.columns = None if self.function else used - set(parameters)
        for name in sorted(set(parameters) - used) if self.nodes else ():
            raise InputError(f"No equation has the parameter '{clip(name)}'. Leave it out.")

    def require_names(self, available: Collection[str]) -> None:
        for name in sorted(set(available) & set(self.parameters)):
            raise InputError(f"'{clip(name)}' is a column and a parameter. Rename the parameter.")
        for name in sorted((self.columns or set()) - {*available, "pi"}):
            raise unknown("column or parameter", name, [*available, *self.parameters])

    def _rows(self, nodes: Sequence[Node], columns: Mapping[str, Any], theta: Any) -> list[Any]:
        values = {**columns, **dict(zip(self.parameters, theta, strict=True))}
        return [evaluate(node, values) for node in nodes]

    def values(self, columns: Mapping[str, Any], size: int, theta: Any) -> Any:
        """One row for each equation."""
        if self.function is None:
            rows = [
                u if np.ndim(u) else np.full(size, u)
                for u in self._rows(self.nodes, columns, theta)
            ]
            return rows[0][None] if len(rows) == 1 else np.array(rows)
        found = self.function(columns, **dict(zip(self.parameters, theta, strict=True)))
        try:
            matrix = np.array(found, dtype=float, ndmin=1)
            matrix = matrix if isinstance(found, list | tuple) else matrix.T
            if matrix.ndim <= 2 and matrix.shape[-1] == size and matrix.size:
                return np.ascontiguousarray(np.atleast_2d(matrix))
        except (TypeError, ValueError):
            pass
        raise InputError(
            "The function must return one number for each observation and equation: an array with "
            "a row for each observation, or a list with an array for each equation."
        )

    def basis(self, columns: Mapping[str, Any], u: Any, theta: Any) -> Basis | None:
        """For the values u at θ."""

        def noise(where: Any) -> Any:
            values = {name: column[where] for name, column in columns.items()}
            values.update(zip(self.parameters, theta, strict=True))
            bounds = np.zeros(u[:, where].shape)
            for row, node in zip(bounds, self.nodes, strict=False):
                row += 2.0**-51 * _magnitude(node, values)
            return bounds

        return independent(u, noise)

    def _difference(self, columns: Mapping[str, Any], weights: Any, theta: Any, step: Any) -> Any:
        """A central difference, with the step shortened until the function is nearly straight."""
        centre = self.values(columns, len(weights), theta)
        for _ in range(12):
            up, down = (self.values(columns, len(weights), theta + h) for h in (step, -step))
            bend, rise, size = (
                abs(x).sum(axis=1) for x in (up + down - 2 * centre, up - down, centre)
            )
            if (bend <= 1e-4 * rise + 1e-14 * size).all() and np.isfinite(rise).all():
                return mean(up - down, weights) / (2 * step.sum())
            step = step / 30
        return np.full(len(centre), np.nan)

    def slopes(self, columns: Mapping[str, Any], weights: Any, theta: Any, scales: Any) -> Any:
        """The weighted mean of ∂u/∂θ, a row for each equation. `scales` are sizes typical of θ."""
        if self.function is None:
            mass, rows = weights.sum(), (self._rows(row, columns, theta) for row in self._slopes)
            return np.array(
                [[mean(d, weights) if np.ndim(d) else d * mass for d in r] for r in rows]
            ).T
        steps = np.diag(6e-6 * np.maximum(abs(theta), scales))
        return np.array([self._difference(columns, weights, theta, step) for step in steps]).T


_remembered = lru_cache(maxsize=16)(Equations)


def read_equations(given: Any, parameters: Sequence[str]) -> Equations:
    """A simulation repeats its formulas, and parsing them takes as long as a small test."""
    items = tuple(given) if isinstance(given, list | tuple) else (given,)
    is_text = all(isinstance(item, str) for item in items)
    return _remembered(items, tuple(parameters)) if is_text else Equations(given, parameters)
