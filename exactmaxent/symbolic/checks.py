"""The tests that a step must pass before it is written down."""

from collections.abc import Mapping
from typing import Any

import sympy
from flint import arb, fmpq

from exactmaxent.errors import Error
from exactmaxent.numeric.real import BALL_OPERATIONS


class FalseStepError(Error):
    """A step of a derivation did not pass its check."""


def require(holds: bool, step: str) -> None:
    if not holds:
        raise FalseStepError(
            f"The step '{step}' did not pass its check. Please report this problem."
        )


def require_identity(left: Any, right: Any, step: str) -> None:
    gap = left - right
    require(gap == 0 or sympy.expand(gap) == 0 or sympy.simplify(gap) == 0, step)


def enclosure(expression: Any, values: Mapping[Any, arb]) -> arb:
    """A sympy expression in ball arithmetic, at the working precision."""
    if expression in values:
        return values[expression]
    if expression.is_Rational:
        return arb(fmpq(expression.p, expression.q))
    if expression is sympy.E:
        return arb.const_e()
    args = [enclosure(arg, values) for arg in expression.args]
    name = type(expression).__name__.lower()
    if name == "pow" and args[0].is_zero() and args[1] > 0:
        return args[0]
    return abs(args[0]) if name == "abs" else BALL_OPERATIONS[name](*args)
