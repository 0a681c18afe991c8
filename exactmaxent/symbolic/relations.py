"""Deciding one relation between two values that a user wrote.

Ball arithmetic refutes, by a counterexample, and proves relations between numbers. sympy proves
identities and signs. What neither settles stays open.
"""

import random
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import product
from typing import Any, NamedTuple

import sympy
from flint import arb
from sympy.core.assumptions import check_assumptions

from exactmaxent.errors import InputError, clip
from exactmaxent.limit.lagrange import to_sympy
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.numeric.rational import to_rational
from exactmaxent.problem.inputs import exact_number
from exactmaxent.problem.sets import SIGNS
from exactmaxent.symbolic.checks import enclosure, is_zero

ROUNDS_TO = "~"
SYMBOLIC, BALLS = "symbolically", "by ball arithmetic"

_TRIALS = [
    sympy.Rational(text)
    for text in [
        "3/7",
        "2",
        "-1",
        "1",
        "0",
        "1/2",
        "7/5",
        "3",
        "-5/3",
        "9/10",
        "1/10",
        "11",
        "-12",
        "1/1000",
        "999/1000",
        "1000",
        "-1000",
    ]
]
_POINTS = 300
_HAS_SIGN = {
    "<": "is_negative",
    "<=": "is_nonpositive",
    ">": "is_positive",
    ">=": "is_nonnegative",
    "!=": "is_nonzero",
}


class Decision(NamedTuple):
    """`holds` is None if it is open. `how` is the method, or where the relation fails."""

    holds: bool | None
    how: str = ""


def operand(value: Any) -> Any:
    """A Ball, or a sympy expression in which floats have become what was typed."""
    if isinstance(value, Ball):
        return value
    if isinstance(value, sympy.Expr) and not value.is_Matrix:
        typed = {x: to_sympy(to_rational(x, "A float")) for x in value.atoms(sympy.Float)}
        return value.xreplace(typed)
    if isinstance(value, bool | sympy.Basic):
        raise InputError(
            f"{clip(value)} is not a number or an expression. "
            "Give the sides and the relation apart, as in step(a, '==', b)."
        )
    return to_sympy(exact_number(value, "A side of the step")[0])


def _signs(value: arb) -> set[int]:
    """The signs that the number in a ball may have."""
    return {
        sign
        for sign, ruled_out in ((-1, value >= 0), (0, abs(value) > 0), (1, value <= 0))
        if not ruled_out
    }


def _settled(value: arb, relation: str) -> bool | None:
    possible, allowed = _signs(value), set(SIGNS[relation])
    return True if possible <= allowed else None if possible & allowed else False


def _ball(value: Any) -> arb:
    return value.arb() if isinstance(value, Ball) else enclosure(value.doit(), {})


def _points(symbols: Sequence[Any], given: Sequence[Any]) -> Iterator[dict[Any, Any]]:
    """Rational points that meet the symbols' assumptions and the given conditions."""
    choices = [
        [x for x in _TRIALS if check_assumptions(x, **symbol.assumptions0)] for symbol in symbols
    ]
    rows: Any = product(*choices)
    if len(symbols) > 2 and all(choices):
        rng = random.Random(0)
        rows = ([rng.choice(options) for options in choices] for _ in range(_POINTS))
    for row in rows:
        point = dict(zip(symbols, row, strict=True))
        balls = {symbol: enclosure(x, {}) for symbol, x in point.items()}
        if all(_settled(enclosure(c.lhs - c.rhs, balls), c.rel_op) for c in given):
            yield point


def _between_numbers(left: Any, relation: str, right: Any) -> Decision:
    digits = max(side.digits if isinstance(side, Ball) else 0 for side in (left, right))
    for bits in (128, 1024, 8192):
        with precision(bits + bits_for(digits)):
            if (holds := _settled(_ball(left) - _ball(right), relation)) is not None:
                return Decision(holds, BALLS if holds else "")
    return Decision(None)


def decide(left: Any, relation: str, right: Any, given: Sequence[Any] = ()) -> Decision:
    left, right = (
        to_sympy(to_rational(side.exact, ""))
        if isinstance(side, Ball) and side.exact is not None
        else side
        for side in (left, right)
    )
    if isinstance(left, Ball) or isinstance(right, Ball):
        return _between_numbers(left, relation, right)
    left, right = left.doit(), right.doit()
    gap = left - right
    if gap.has(sympy.nan, sympy.zoo, sympy.AccumBounds):
        same = left == right and left in (sympy.oo, -sympy.oo)
        return Decision(0 in SIGNS[relation], SYMBOLIC) if same else Decision(None)
    if gap.is_Rational or gap in (sympy.oo, -sympy.oo):
        holds = int(sympy.sign(gap)) in SIGNS[relation]
        return Decision(holds, SYMBOLIC if holds else "")
    if gap.is_number:
        if (found := _between_numbers(gap, relation, sympy.S.Zero)).holds is not None:
            return found
    else:
        symbols = gap.free_symbols.union(*(condition.free_symbols for condition in given))
        with precision(256):
            for point in _points(sorted(symbols, key=str), given):
                at = {symbol: enclosure(x, {}) for symbol, x in point.items()}
                if _settled(enclosure(gap, at), relation) is False:
                    return Decision(False, ", ".join(f"{s} = {x}" for s, x in point.items()))
    if is_zero(gap):
        return Decision(True, SYMBOLIC) if 0 in SIGNS[relation] else Decision(False)
    # sympy finds the sign of a number with floats, so it is asked only about symbols.
    if relation != "==" and not gap.is_number:
        forms = (form(gap) for form in (sympy.sympify, sympy.factor, sympy.simplify))
        if any(getattr(form, _HAS_SIGN[relation]) for form in forms):
            return Decision(True, SYMBOLIC)
    return Decision(None)


def rounds_to(value: Any, decimal: object) -> Decision:
    """Whether a number is within half a unit of a decimal's last place."""
    if not isinstance(decimal, str) or "/" in decimal:
        raise InputError(
            f"After '~' comes {clip(repr(decimal))}, but its digits must be known. "
            "Give a decimal in quotes, such as '0.2500'."
        )
    centre = to_sympy(to_rational(decimal, "The decimal after '~'"))
    half = sympy.Integer(10) ** Decimal(decimal).as_tuple().exponent / 2
    sides = decide(value, ">=", centre - half).holds, decide(value, "<=", centre + half).holds
    return Decision(False) if False in sides else Decision(all(sides) or None, BALLS)
