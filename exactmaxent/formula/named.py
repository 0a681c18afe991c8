"""Formulas in named variables, such as the columns of data and the parameters to estimate.

Constant parts are computed exactly, so 3/10 and 0.1 + 0.2 are the same number, as in `where`.
Sums keep their order and are never multiplied out, since floats would lose digits by that.
"""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any

from flint import arb, fmpq

from exactmaxent.errors import InputError, clip
from exactmaxent.formula.calculus import chain_rule
from exactmaxent.formula.comparisons import SIGNS
from exactmaxent.formula.evaluator import Evaluator
from exactmaxent.formula.operators import OPERATORS, arithmetic
from exactmaxent.formula.syntax import number, operate, spans_letters
from exactmaxent.formula.text import not_a_number
from exactmaxent.formula.values import ball
from exactmaxent.numeric import work_limit
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.real import ONE, PI, ZERO


def _varies(part: Any) -> bool:
    return type(part) is Expr


def _product(args: tuple[Any, ...]) -> Any:
    """The constant comes first. A factor log b takes the others along, so that 0 log 0 is 0."""
    flat = [x for arg in args for x in (arg.args if _varies(arg) and arg.op == "mul" else [arg])]
    scale = OPERATORS["mul"].exact(*(x for x in flat if not _varies(x)))
    factors = list(filter(_varies, flat))
    logarithm = next((k for k, x in enumerate(factors) if x.op == "log"), None)
    if logarithm is not None and factors[1:]:
        inner = factors.pop(logarithm).args[0]
        factors = [Expr("xlogy", (build("mul", *factors), inner))]
    factors = factors if scale == 1 else [scale, *factors]
    return Expr("mul", tuple(factors)) if factors[1:] else factors[0]


def build(op: str, *args: Any) -> Any:
    """Any operator of the table, applied to constants and formulas in named variables."""
    operator = OPERATORS[op]
    work_limit.spend(len(args) / 4)
    if not any(map(_varies, args)):
        return operator.exact(*args)
    if operator.definition and not operator.array:
        return operator.definition(build, *args)
    if op == "mul":
        return _product(args)
    if op == "add":
        args = tuple(arg for arg in args if arg != 0)
    if op == "pow" and args[1] == 1:
        return args[0]
    return args[0] if op in ("add", "max", "min") and not args[1:] else Expr(op, args)


def _meaning(node: Expr) -> Any:
    if node.op == "number":
        return number(node)
    if node.op == "name":
        return PI if node.is_name("pi") else Expr("name", word=node.word)
    if node.op == "parameter":
        return _meaning(node.args[0])
    if node.op == "text":
        raise not_a_number(str(node))
    if node.op == "letter" or spans_letters(node):
        raise InputError(
            f"{clip(node)} is not a function of one observation. List expressions whose mean is "
            "0, such as 'x - t' and 'x^2 - 2*t^2 - 1'."
        )
    is_chain = node.op == "chain"
    args = [a if is_chain and a.op == "text" else _meaning(a) for a in node.args]
    return operate(node, args, build)


def meaning(formula: Expr) -> Any:
    """A written formula, ready to evaluate and differentiate."""
    with work_limit.limited(0):
        return _meaning(formula)


def differentiate(expr: Any, name: str) -> Any:
    """The derivative of a `meaning` in one variable, almost everywhere."""

    def slope(part: Any) -> fmpq | None:
        if _varies(part) and part.args:
            return None
        return ONE if _varies(part) and (part.op, part.word) == ("name", name) else ZERO

    with work_limit.limited(0):
        return chain_rule(expr, slope, build, {}, kinks=True)


def names(*exprs: Any) -> set[str]:
    return {name for expr in filter(_varies, exprs) for name in expr.names()}


def program(
    roots: Sequence[Any], opaque: Container[str] = (), rank: Callable[[Any], int] | None = None
) -> Evaluator:
    """Equal parts are computed once. Operators in `opaque` are left as leaves."""
    return Evaluator(
        roots,
        lambda part: _varies(part) and bool(part.args) and part.op not in opaque,
        key=lambda part: part,
        rank=rank,
    )


def _exact_values(roots: Sequence[Any], rows: Sequence[Mapping[str, Any]]) -> Iterator[list[Any]]:
    """The values on each row of exact numbers or text."""
    steps = program(roots)
    for row in rows:
        leaves = [
            leaf if not _varies(leaf) else row[leaf.word] if leaf.op == "name" else leaf.word
            for leaf in steps.leaves
        ]
        registers = steps.run(arithmetic("exact"), leaves)
        yield [registers[i] for i in steps.outputs]


class BallFormulas:
    """Several results of `meaning`, on rows of exact data and at parameters that are balls.

    Conditions on the data are decided exactly, and once.
    """

    def __init__(
        self, roots: Sequence[Any], rows: Sequence[Mapping[str, Any]], parameters: Sequence[str]
    ) -> None:
        moving = {Expr("name", word=name): k for k, name in enumerate(parameters)}
        self._program = program(roots, opaque=(*SIGNS, "and", "or"), rank=moving.__contains__)
        leaves = self._program.leaves
        self._places = [moving[leaf] for leaf in leaves if leaf in moving]
        self._rows = list(_exact_values([leaf for leaf in leaves if leaf not in moving], rows))

    def __call__(self, row: int, theta: Sequence[arb]) -> list[arb]:
        """Enclosures that are finite only if every formula is defined throughout."""
        leaves = [*map(ball, self._rows[row]), *(theta[k] for k in self._places)]
        registers = self._program.run(arithmetic("ball"), leaves)
        is_defined = all(map(arb.is_finite, registers))
        return [registers[i] if is_defined else arb.nan() for i in self._program.outputs]
