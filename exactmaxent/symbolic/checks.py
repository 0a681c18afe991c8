"""The tests that a step must pass before it is written down."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import sympy
from flint import arb, fmpq

from exactmaxent.errors import FalseStepError
from exactmaxent.numeric.real import BALL_OPERATIONS

_OPERATIONS: dict[str, Callable[..., arb]] = {
    **BALL_OPERATIONS,
    **{
        name: getattr(arb, name) for name in ("tan", "atan", "sinh", "cosh", "tanh", "erf", "gamma")
    },
    "abs": abs,
    "exp1": arb.const_e,
    "eulergamma": arb.const_euler,
    "max": lambda *args: reduce(arb.max, args),
    "min": lambda *args: reduce(arb.min, args),
    "loggamma": lambda x: x.lgamma() if x > 0 else arb.nan(),
    "polygamma": lambda order, x: x.digamma() if order.is_zero() else arb.nan(),
    "factorial": lambda n: (n + 1).gamma(),
    "binomial": lambda n, k: (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma(),
}


def require(holds: bool, step: str) -> None:
    if not holds:
        raise FalseStepError(
            f"The step '{step}' did not pass its check. Please report this problem."
        )


def is_zero(gap: Any) -> bool:
    return bool(gap == 0 or sympy.expand(gap) == 0 or sympy.simplify(gap) == 0)


def require_identity(left: Any, right: Any, step: str) -> None:
    require(is_zero(left - right), step)


def enclosure(expression: Any, values: Mapping[Any, arb]) -> arb:
    """A sympy expression in ball arithmetic; NaN where it is undefined, complex or unknown."""
    if expression in values:
        return values[expression]
    if expression.is_Rational:
        return arb(fmpq(expression.p, expression.q))
    name = type(expression).__name__.lower()
    if name not in _OPERATIONS or isinstance(expression, sympy.core.function.AppliedUndef):
        return arb.nan()
    args = [enclosure(arg, values) for arg in expression.args]
    if not all(map(arb.is_finite, args)):
        return arb.nan()
    if name == "pow" and args[0].is_zero() and args[1] > 0:
        return args[0]
    return _OPERATIONS[name](*args)
