"""Exact real numbers such as sqrt(2) and log(3), kept as the expressions that define them.

A sign is read from a ball where the ball excludes zero. A number is called zero only when its
normal form vanishes. If neither happens, the comparison is refused.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from flint import arb, ctx, fmpq

from exactmaxent.errors import InputError, UndecidedError, clip
from exactmaxent.numeric import normal_form
from exactmaxent.numeric.arithmetic import readable
from exactmaxent.numeric.expr import Computed
from exactmaxent.numeric.normal_form import Quotient
from exactmaxent.numeric.precision import floor_mid, log2_bound, precision
from exactmaxent.numeric.work_limit import LONG_BITS, spend, spend_on

MAX_BITS = 2**18  # of any number that a formula builds
T = TypeVar("T")
ZERO, ONE = fmpq(0), fmpq(1)


def ball_power(x: arb, y: arb) -> arb:
    """FLINT gives NaN for a whole power of a ball whose midpoint is exactly 0."""
    if x.mid().is_zero() and y.is_integer() and y > 0:
        return arb(0, (x.rad() ** y).abs_upper())
    return x**y


def _ball_sum(first: Any, *rest: Any) -> Any:
    return sum(rest, first)


def _ball_product(first: Any, *rest: Any) -> Any:
    return math.prod(rest, start=first)


def _ball_inverse(x: arb) -> arb:
    return 1 / x


def _accurate_product(mass: arb, scale: arb) -> arb:
    """Not finite if cancellation has cost half the bits, so that `Real.ball` tries more."""
    found = mass * scale
    return found if 2 * found.rel_accuracy_bits() >= ctx.prec else arb.nan()


class Primitive(NamedTuple):
    """What a constant must know of its operator: the value on balls and on normal forms."""

    name: str
    ball: Callable[..., arb]
    form: Callable[..., Quotient]


# Those that this module builds. `formula.operators` completes them, and has the rest.
ADD = Primitive("add", _ball_sum, normal_form.add)
MUL = Primitive("mul", _ball_product, normal_form.mul)
INV = Primitive("inv", _ball_inverse, normal_form.inv)
POW = Primitive("pow", ball_power, normal_form.power)
LOG = Primitive("log", arb.log, normal_form.log)
EXP = Primitive("exp", arb.exp, normal_form.exp)
# An irrational probability: a weight, times the reciprocal of the sum of all weights.
CHANCE = Primitive("mul", _accurate_product, normal_form.mul)


class Real(Computed):
    """An operation on exact numbers that lie in its domain. Build one with the functions below.

    Like a rational, it gives a ball in arithmetic with a ball.
    """

    args: tuple[Number, ...]

    def __init__(self, primitive: Primitive, *args: Number) -> None:
        self.primitive, self.op, self.args = primitive, primitive.name, args
        self._bits, self._formless = 0, False
        self._form: Quotient | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Real, (self.primitive, *self.args)

    def ball(self) -> arb:
        """An enclosure at the working precision, or at more if that gives no finite one."""
        if self._bits != ctx.prec:
            if ctx.prec > 1000:
                spend_on(ctx.prec, 10)
            found = self.primitive.ball(*map(ball, self.args))
            if not found.is_finite() and ctx.prec < MAX_BITS // 4:
                with precision(4 * ctx.prec):
                    found = self.ball()
            self._ball, self._bits = found, ctx.prec
        return self._ball

    def __float__(self) -> float:
        with precision(128):
            return float(self.ball())

    def __add__(self, other: Number | int) -> Number:
        if isinstance(other, arb):
            return self.ball() + other
        return total([self, _lift(other)])

    def __mul__(self, other: Number | int) -> Number:
        if isinstance(other, arb):
            return self.ball() * other
        other = _lift(other)
        if isinstance(other, fmpq) and other in (ZERO, ONE):
            return self if other else ZERO
        return Real(MUL, other, self)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Number:
        return self * -1

    def __sub__(self, other: Number | int) -> Number:
        return ZERO if other is self else self + -other

    def __rsub__(self, other: Number | int) -> Number:
        return -self + other

    def __truediv__(self, other: Number | int) -> Number:
        return ONE if other is self else self * (1 / _lift(other))

    def __rtruediv__(self, other: Number | int) -> Number:
        return Real(INV, self) * other


Number: TypeAlias = fmpq | Real
PI = Real(Primitive("pi", arb.pi, normal_form.pi))


def symbol(name: str, enclosure: Callable[[], arb]) -> Real:
    """Any number of a ball. What is proved of it, an identity or a sign, holds for all of them."""
    return Real(Primitive(name, enclosure, lambda: normal_form.opaque(name)))


def _lift(value: Number | int) -> Number:
    return fmpq(value) if isinstance(value, int) else value


def ball(value: Number | int) -> arb:
    return value.ball() if isinstance(value, Real) else arb(value)


def balls(row: Sequence[Any]) -> list[arb]:
    return list(map(ball, row)) if Real in map(type, row) else list(map(arb, row))


def describe(value: Number) -> str:
    """A number for a message."""
    if isinstance(value, fmpq):
        return readable(value)
    with precision(128):
        return "about " + value.ball().str(10, radius=False)


def form(value: Number) -> Quotient:
    """The normal form; raises normal_form.TooLarge when it would be too long."""
    if isinstance(value, fmpq):
        return normal_form.constant(value)
    if value._form is None and not value._formless:
        spend(1)
        try:
            value._form = value.primitive.form(*map(form, value.args))
        except normal_form.TooLarge:
            value._formless = True
    if value._form is None:
        raise normal_form.TooLarge
    return value._form


def simplified(value: Number) -> Number:
    """The same number, as a rational if its normal form shows it to be one."""
    if isinstance(value, Real):
        try:
            rational = normal_form.rational_value(form(value))
        except normal_form.TooLarge:
            return value
        if rational is not None:
            return rational
    return value


def sign(value: Number) -> int:
    """-1, 0 or 1, decided exactly. Raises UndecidedError otherwise."""
    bits = 64
    while isinstance(value, Real):
        with precision(bits):
            enclosure = value.ball()
        if enclosure > 0 or enclosure < 0:
            return 1 if enclosure > 0 else -1
        if bits == 64:
            value = simplified(value)
        elif bits >= MAX_BITS // 4:
            raise UndecidedError(
                "Two irrational numbers in the problem agree to over 10000 digits, but could not "
                "be proved equal. Write both in the same form, or use rational values."
            )
        bits *= 4
    return (value > 0) - (value < 0)


def ready_sign(value: Number) -> int | None:
    """The sign, if a short ball or the normal form shows it."""
    if isinstance(value, Real):
        with precision(256):
            enclosure = value.ball()
        if enclosure > 0 or enclosure < 0:
            return 1 if enclosure > 0 else -1
        value = simplified(value)
    return None if isinstance(value, Real) else sign(value)


def height(value: Number) -> int:
    """The length in bits of a rational, and a typical one for any other number."""
    return value.height_bits() if isinstance(value, fmpq) else 256


def least(items: Iterable[T], excess: Callable[[T, T], Number]) -> list[T]:
    """The items of least value, in order. `excess(a, b)` is the value of a less that of b."""
    found: list[T] = []
    for item in items:
        side = sign(excess(item, found[0])) if found else 0
        if side < 0:
            found.clear()
        if side <= 0:
            found.append(item)
    return found


def floor(value: Number) -> int:
    if isinstance(value, fmpq):
        return int(value.floor())
    bits = 64
    while True:
        with precision(bits):
            enclosure = value.ball()
            if enclosure.is_finite() and log2_bound(enclosure.rad()) < -2:
                nearest = floor_mid(enclosure + arb(0.5))
                return nearest - (sign(value - nearest) < 0)
        bits *= 2


def total(values: Iterable[Number]) -> Number:
    """A sum as one flat node, so that long sums are not deep."""
    numbers: list[Any] = list(values)
    if Real not in map(type, numbers):
        return sum(numbers, ZERO)
    rest = [value for value in numbers if isinstance(value, Real)]
    rational = sum((value for value in numbers if not isinstance(value, Real)), ZERO)
    terms: list[Number] = [*rest, rational] if rational else [*rest]
    return terms[0] if len(terms) == 1 else Real(ADD, *terms)


def product(values: Iterable[Number]) -> Number:
    """A product as one flat node. A rational one that grows too long is refused."""
    rational: Number = ONE
    rest = []
    for value in values:
        if isinstance(value, Real):
            rest.append(value)
        else:
            rational = bounded(rational * value)
    return rational * (rest[0] if len(rest) == 1 else Real(MUL, *rest)) if rest else rational


def _too_large(what: str) -> InputError:
    return InputError(
        f"The formula builds a number of over {MAX_BITS * 3 // 10000 * 1000} digits "
        f"({clip(what)}). Use smaller numbers, or take logarithms."
    )


def bounded(value: Number) -> Number:
    """Refuse a rational that a formula has made too long."""
    if isinstance(value, fmpq) and (bits := value.height_bits()) > LONG_BITS:
        if bits > MAX_BITS:
            raise _too_large("in a sum or product")
        spend_on(bits)
    return value


def _is_moderate(logarithm: Callable[[], arb]) -> bool:
    for bits in (64, 1024, MAX_BITS // 4):
        with precision(bits):
            size = abs(logarithm())
            if size < MAX_BITS * 0.7 or size > MAX_BITS * 0.69:
                return bool(size < MAX_BITS * 0.7)
    return False


def exp(value: Number) -> Number:
    if isinstance(value, fmpq) and not value:
        return ONE
    if not _is_moderate(lambda: ball(value)):
        raise _too_large(f"exp({describe(value)})")
    return Real(EXP, value)


def log(value: Number) -> Number:
    """The logarithm of a positive number."""
    if _has_chance(value):  # the sum of the weights would hide their relations
        return expanded_log(value)
    return _whole_log(value)


def _whole_log(value: Number) -> Number:
    return ZERO if isinstance(value, fmpq) and value == 1 else Real(LOG, value)


def _has_chance(value: Number) -> bool:
    if not isinstance(value, Real) or value.op not in ("mul", "inv"):
        return False
    return value.primitive == CHANCE or any(map(_has_chance, value.args))


def expanded_log(value: Number) -> Number:
    """The same as `log`, with products and powers taken apart."""
    if isinstance(value, Real):
        if value.op == "exp":
            return value.args[0]
        if value.op == "pow" and sign(value.args[0]) > 0:
            return value.args[1] * expanded_log(value.args[0])
        if value.op == "inv":
            return -expanded_log(value.args[0])
        if value.op == "mul" and all(sign(arg) > 0 for arg in value.args):
            return total(map(expanded_log, value.args))
    return _whole_log(value)


def power(base: Number, exponent: Number) -> Number | None:
    """base^exponent with 0^0 = 1, or None where it is not a real number."""
    exponent = simplified(exponent)
    whole = isinstance(exponent, fmpq) and exponent.q == 1
    side = sign(base)
    if side == 0:
        return {0: ONE, 1: ZERO, -1: None}[sign(exponent)]
    if side < 0 and not whole:
        floor(exponent)  # refuses an exponent that may be whole in disguise
        return None
    if isinstance(base, fmpq) and abs(base) == 1:
        return base if isinstance(exponent, fmpq) and exponent.p % 2 == 1 else ONE
    if isinstance(base, fmpq) and isinstance(exponent, fmpq) and whole:
        if (base.height_bits() - 1) * abs(exponent.p) <= MAX_BITS:
            result = base ** int(exponent.p)
            spend_on(result.height_bits())
            return result
    elif _is_moderate(lambda: abs(ball(base)).log() * ball(exponent)):
        return Real(POW, base, exponent)
    raise _too_large(f"{describe(base)}^{describe(exponent)}")


def rational_parts(values: list[Number]) -> list[list[fmpq]] | None:
    """Rational rows that a rational vector annuls exactly when it annuls `values`.

    None when no known theorem makes the irrational parts independent.
    """
    if all(isinstance(value, fmpq) for value in values):
        return [[value for value in values if isinstance(value, fmpq)]]
    try:
        rows = normal_form.independent_rows([form(value) for value in values])
    except normal_form.TooLarge:
        return None
    if rows and len(rows) == 1:  # a lone irrational factor need only be nonzero
        sign(next(value for value, part in zip(values, rows[0], strict=True) if part))
    return rows
