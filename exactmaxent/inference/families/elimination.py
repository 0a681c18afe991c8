"""The union over θ as a set of distributions.

An equation a(x) + c t with a constant c != 0 holds exactly when t = -E[a]/c. If each parameter in
turn has one, with only earlier parameters in a, then θ is a function of p. The other equations,
with that function put in, state the union in the language of `where`.
"""

from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple

from flint import fmpq

from exactmaxent.errors import InputError
from exactmaxent.inference.estimating.equations import differentiate, evaluate, substitute
from exactmaxent.numeric import real
from exactmaxent.numeric.ball import Ball, enclose
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.numeric.rational import Exact
from exactmaxent.problem.expressions import Scope, constant
from exactmaxent.problem.problem import Problem
from exactmaxent.problem.syntax import Node
from exactmaxent.problem.terms import Function
from exactmaxent.problem.values import Special

_ZERO = Node("number", word="0")


class Step(NamedTuple):
    """name = factor * E[rest]."""

    name: str
    factor: Node
    rest: Node


def _mean(node: Node, columns: Set[str]) -> Node:
    """E[node], with parameters kept outside where they can be, so that a linear set looks it."""
    if columns.isdisjoint(node.names()):
        return node
    if set(node.names()) - {*columns, "pi"}:
        if node.op in ("add", "neg"):
            return Node(node.op, tuple(_mean(arg, columns) for arg in node.args))
        outside = [arg for arg in node.args if columns.isdisjoint(arg.names())]
        if node.op == "mul" and outside:
            inside = tuple(arg for arg in node.args if arg not in outside)
            product = Node("mul", inside) if inside[1:] else inside[0]
            return Node("mul", (*outside, _mean(product, columns)))
    return Node("call", (node,), "E")


def _next_step(node: Node, unsolved: set[str]) -> Step | None:
    names = unsolved.intersection(node.names())
    if len(names) != 1:
        return None
    (name,) = names
    slope = differentiate(node, name)
    if set(slope.names()) - {"pi"} or not real.sign(constant(slope, f"The slope in {name}")):
        return None
    return Step(name, Node("neg", (Node("inv", (slope,)),)), substitute(node, {name: _ZERO}))


class Union:
    """`where` states the union, and the methods recover θ from a member."""

    def __init__(
        self, letters: Problem, names: Sequence[str], steps: Sequence[Step], others: Sequence[Node]
    ) -> None:
        images: dict[str, Node] = {}
        columns = set(letters.columns)
        for name, factor, rest in steps:
            images[name] = Node("mul", (factor, substitute(_mean(rest, columns), images)))
        self.where = [
            Node("chain", (substitute(_mean(u, columns), images), _ZERO), "==") for u in others
        ]
        scope = Scope(letters.law.q, letters.columns, None)
        self._terms = [Function(scope.term(images[name])) for name in names]
        self._steps = steps

    def exactly(self, p: Sequence[fmpq], digits: int) -> tuple[Exact | Ball, ...]:
        """θ at a rational p: exact where it is rational."""
        found: list[Any] = [term.exact_at(p) for term in self._terms]
        if any(isinstance(value, Special) for value in found):
            raise InputError(
                "An equation is undefined at the optimum, so a parameter has no value there. "
                "Rewrite it so that it is defined for every distribution."
            )
        balls = enclose(lambda bits: _enclosures(found, bits), digits, scale=lambda: 64)
        return tuple(ball if ball.exact is None else ball.exact for ball in balls)

    def enclosed(self, p: Sequence[Ball], digits: int) -> tuple[Ball, ...]:
        exact = [x.exact for x in p if x.exact is not None]
        if len(exact) == len(p):
            theta = self.exactly([fmpq(x.numerator, x.denominator) for x in exact], digits)
            return tuple(t if isinstance(t, Ball) else Ball(t, digits) for t in theta)
        point = [x.arb() for x in p]
        with precision(bits_for(p[0].digits) + 32):
            return tuple(Ball(term.ball_at(point), digits) for term in self._terms)

    def estimated(self, columns: Mapping[str, Any], p: Any) -> dict[str, Any]:
        """θ in float64 for each row of p, as columns."""
        theta: dict[str, Any] = {}
        for name, factor, rest in self._steps:
            mean = (p * evaluate(rest, {**columns, **theta})).sum(axis=1, keepdims=True)
            theta[name] = evaluate(factor, {}) * mean
        return theta


def _enclosures(values: Sequence[real.Number], bits: int) -> list[Any]:
    with precision(bits):
        return [v if isinstance(v, fmpq) else real.ball(v) for v in values]


def eliminate(letters: Problem, nodes: Sequence[Node], names: Sequence[str]) -> Union | None:
    steps: list[Step] = []
    others, unsolved = list(dict.fromkeys(nodes)), set(names)
    while unsolved:
        for node in others:
            if step := _next_step(node, unsolved):
                break
        else:
            return None
        others.remove(node)
        unsolved.remove(step.name)
        steps.append(step)
    return Union(letters, names, steps, others)
