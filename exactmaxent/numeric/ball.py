"""Proved enclosures of real numbers."""

import operator
import re
import sys
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any, NoReturn

from flint import arb, fmpq

from exactmaxent.errors import InputError, TooExpensiveError, UndecidedError, clip
from exactmaxent.numeric import decimals, real
from exactmaxent.numeric.arithmetic import as_fmpq
from exactmaxent.numeric.precision import (
    bits_for,
    dyadic,
    from_mpf,
    log2_bound,
    possible_signs,
    precision,
)
from exactmaxent.numeric.rational import Exact, ZeroDenominatorError
from exactmaxent.numeric.reading import to_rational, to_whole
from exactmaxent.numeric.real import Number

DEFAULT_DIGITS = 15
MAX_DIGITS = 10**6
_MAX_EXPONENT_BITS = 1000

_MPF_OPERATOR = re.compile(r"_cmp|__(eq|ne|r?(add|sub|mul|div|truediv))__")


def is_auto(digits: object) -> bool:
    return isinstance(digits, str) and digits.strip().lower() == "auto"


def check_digits(digits: object) -> int:
    """The digits asked for, and for "auto" the most that it gives."""
    if digits is None or is_auto(digits):
        return DEFAULT_DIGITS
    return to_whole(digits, "digits", 1, MAX_DIGITS)


def _inherited(*operands: object) -> str | None:
    """The method of a ball that is computed from these. From an estimate comes an estimate."""
    return "estimate" if any(isinstance(x, Ball) and not x.proved for x in operands) else None


def _quotient(top: Any, bottom: fmpq | arb) -> Any:
    if isinstance(bottom, fmpq) and bottom == 0:
        raise ZeroDenominatorError("The divisor is exactly 0. Test for that before dividing.")
    return top / bottom


def _arithmetic(operation: Callable[[Any, Any], Any]) -> Callable[["Ball", Any], "Ball"]:
    def apply(self: "Ball", other: Any) -> "Ball":
        value = _operand(other)
        if value is None:
            return NotImplemented  # type: ignore[no-any-return]
        digits = min(self.digits, other.digits) if isinstance(other, Ball) else self.digits
        with precision(self._bits() + 32):
            return Ball(operation(self._value, value), digits, _inherited(self, other))

    return apply


def _comparison(holds: Callable[[int, int], bool]) -> Callable[["Ball", Any], bool]:
    def compare(self: "Ball", other: Any) -> bool:
        if other is self:
            return holds(0, 0)
        if isinstance(other, float) and other - other != 0:  # infinite or NaN
            return holds(0, other)  # type: ignore[arg-type]
        value = _operand(other)
        if value is None:
            return NotImplemented  # type: ignore[no-any-return]
        with precision(self._bits() + 64):
            gap = self._value - value
        answers = {holds(sign, 0) for sign in possible_signs(gap, gap)}
        if len(answers) > 1:
            raise UndecidedError(
                f"The enclosure of {self} overlaps the other number, so they cannot be compared. "
                "Ask for more digits, or compare .lower and .upper."
            )
        return answers.pop()

    return compare


def _operand(other: Any) -> fmpq | arb | None:
    if isinstance(other, Ball):
        return other._value
    library, kind = type(other).__module__.partition(".")[0], type(other).__name__
    if (library, kind) == ("mpmath", "constant") or (
        library == "sympy" and not getattr(other, "is_Number", 0)
    ):
        raise InputError(
            f"A Ball cannot be combined with {clip(other)}, which has no proved value. "
            "Use its .lower and .upper."
        )
    if library == "mpmath" and hasattr(other, "_mpf_"):  # its numbers are exact
        return from_mpf(other) if other._mpf_[1] or not other else None
    try:
        return None if isinstance(other, str) else to_rational(other, "The other number")
    except InputError:
        return None


class Ball:
    """A real number that provably lies between `lower` and `upper`.

    It prints only digits that the enclosure determines, and a comparison that the enclosure
    cannot decide raises UndecidedError. + - * / give balls that enclose the true result.

    value: an exact number, or a ball of FLINT.
    digits: how many to print.
    method: the route that found it, if any.

    >>> p = em.iprojection(em.Problem(x=[1, 2, 3], where="E[x] == 2.5"), digits=6).p
    >>> p[0], p[0] < 0.12, 1 in sum(p)
    (0.116204, True, True)
    """

    __slots__ = ("_definition", "_digits", "_method", "_place", "_value")
    _value: fmpq | arb
    _definition: Callable[[int], Number] | None  # gives the number itself from its `_place`
    _place: int

    def __init__(self, value: Any, digits: int = DEFAULT_DIGITS, method: str | None = None) -> None:
        if isinstance(value, arb):
            if not value.is_finite():
                raise UndecidedError("The result has no finite enclosure. Ask for more digits.")
            value = fmpq(0) if value.is_zero() else value
        else:
            value = to_rational(value, "The value")
        if type(digits) is not int or not 0 < digits <= decimals.MAX_FIGURES:
            digits = check_digits(digits)
        if method is not None and not isinstance(method, str):
            raise InputError("method names the route that found a ball. Give text, or None.")
        self._value, self._digits, self._method = value, digits, method
        self._definition, self._place = None, 0

    @property
    def digits(self) -> int:
        """How many significant digits it prints."""
        return self._digits

    @property
    def method(self) -> str | None:
        """The route that found it, if any."""
        return self._method

    @property
    def proved(self) -> bool:
        """False if the number that it encloses is only an estimate, such as a truncated series.

        For a ball that is part of a result, the result's own `proved` says what is known of it.
        """
        return self._method != "estimate"

    def _bits(self) -> int:
        held = self._value.bits() if isinstance(self._value, arb) else 0
        return max(bits_for(self.digits), held) + 8

    def arb(self) -> arb:
        """The enclosure as a FLINT ball.

        >>> em.Ball("1/4").arb() == 0.25
        True
        """
        if isinstance(self._value, arb):
            return self._value
        with precision(self._bits()):
            return arb(self._value)

    @property
    def exact(self) -> Exact | None:
        """The value, where it is known as a rational."""
        return Exact(self._value) if isinstance(self._value, fmpq) else None

    def _end(self, end: Callable[[Any], Any]) -> Any:
        from mpmath import libmp, mp

        with precision(self._bits() + 32):
            return mp.make_mpf(libmp.from_man_exp(*dyadic(end(self.arb()))))

    @property
    def lower(self) -> Any:
        """An mpmath.mpf that is at most the value."""
        return self._end(arb.lower)

    @property
    def upper(self) -> Any:
        """An mpmath.mpf that is at least the value."""
        return self._end(arb.upper)

    def bounds(self) -> tuple[str, str]:
        """Decimal strings that enclose the value.

        >>> em.Ball("1/3", digits=2).bounds()
        ('3.33333e-1', '3.33334e-1')
        """
        return decimals.outward(self.arb(), self.digits + 3)

    @property
    def _mpmath_(self) -> Callable[[int, str], Any]:
        """mpmath's hook for conversion, which gives the midpoint.

        The operators of an mpf use the same hook, and would drop the error bound. It is hidden from
        them, so that Python turns to those of the ball.
        """
        asker = sys._getframe(1).f_back
        if asker and _MPF_OPERATOR.fullmatch(asker.f_code.co_name):
            raise AttributeError("_mpmath_")
        return lambda prec, rounding: self._end(arb.mid)

    def _sympy_(self) -> NoReturn:
        raise InputError("sympy would drop a Ball's error bound. Use its .lower and .upper.")

    def __float__(self) -> float:
        return float(self.arb())

    def __repr__(self) -> str:
        return decimals.significant(self._value, self.digits)

    def __format__(self, spec: str) -> str:
        return decimals.formatted(self._value, spec, str(self))

    def __round__(self, places: int | None = None) -> Any:
        whole = decimals.rounded(self._value, -(places or 0), self._bits())
        if whole is None:
            raise UndecidedError(f"The enclosure of {self} does not fix that rounding.")
        return int(whole) if places is None else Exact(whole * fmpq(10) ** -places)

    def __contains__(self, other: object) -> bool:
        value = _operand(other)
        if value is None:
            return False
        if isinstance(self._value, fmpq) and isinstance(value, fmpq):
            return self._value == value
        with precision(2 * self._bits() + 64):
            return self.arb().contains(arb(value))

    def _state(self) -> Exact | tuple[tuple[int, int], tuple[int, int]]:
        if isinstance(self._value, fmpq):
            return Exact(self._value)
        return dyadic(self._value.mid()), dyadic(self._value.rad())

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            _restore,
            (self._state(), self.digits, self.method),
            (None, {"_definition": self._definition, "_place": self._place}),
        )

    def __hash__(self) -> int:
        return hash(self._state())

    def __bool__(self) -> bool:
        return self != 0

    def __neg__(self) -> "Ball":
        return self * -1

    def __abs__(self) -> "Ball":
        with precision(self._bits()):
            return Ball(abs(self._value), self.digits, _inherited(self))

    def __pow__(self, power: Any) -> "Ball":
        if (value := _operand(power)) is None:
            return NotImplemented
        if isinstance(self._value, fmpq) and self._value == 0 and power < 0:
            return 1 / self
        if isinstance(value, fmpq) and value.q == 1:
            with precision(self._bits() + 32 + value.height_bits()):
                found = real.ball_power(self.arb(), arb(value))
            return Ball(found, self.digits, _inherited(self, power))
        if self < 0:
            raise InputError(f"{self} is negative, so its power must be a whole number.")
        return self if self == 0 and power > 0 else (self.log() * power).exp()

    def __rpow__(self, base: Any) -> "Ball":
        if isinstance(base, float):  # Python's fractions round themselves before they get here
            raise InputError("A float or a fraction to the power of a Ball needs em.Ball(base).")
        value = _operand(base)
        return NotImplemented if value is None else Ball(value, self.digits) ** self

    def _mapped(self, function: Callable[[Any], Any], extra_bits: int = 0) -> "Ball":
        with precision(self._bits() + 32 + extra_bits):
            return Ball(function(arb(self._value)), self.digits, _inherited(self))

    def log(self) -> "Ball":
        """Enclose the natural logarithm.

        >>> em.Ball(2, digits=5).log()
        0.69315
        """
        if self <= 0:
            raise InputError(f"{self} has no logarithm, since it is not positive.")
        # Near 1 the digits of the logarithm lie further out in a fraction.
        gap = self._value - 1 if isinstance(self._value, fmpq) else 0
        return self._mapped(arb.log, max(-log2_bound(arb(gap)), 0) if gap else 0)

    def exp(self) -> "Ball":
        """Enclose the exponential.

        >>> em.Ball(1, digits=5).exp()
        2.7183
        """
        if (size := log2_bound(self.arb())) > _MAX_EXPONENT_BITS:
            raise TooExpensiveError(f"exp({self}) has too long an exponent. Keep the logarithm.")
        return self._mapped(arb.exp, max(size, 0))

    def sqrt(self) -> "Ball":
        """Enclose the square root.

        >>> em.Ball(2, digits=5).sqrt()
        1.4142
        """
        if self < 0:
            raise InputError(f"{self} has no square root, since it is negative.")
        return self._mapped(arb.sqrt)

    __add__ = __radd__ = _arithmetic(operator.add)
    __sub__ = _arithmetic(operator.sub)
    __rsub__ = _arithmetic(lambda a, b: b - a)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __truediv__ = _arithmetic(_quotient)
    __rtruediv__ = _arithmetic(lambda a, b: _quotient(b, a))
    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)


def held(value: Ball | Exact) -> fmpq | arb:
    """A user's number as FLINT's: the rational if it is known, and otherwise the enclosure."""
    return value._value if isinstance(value, Ball) else as_fmpq(value)


def exact_value(value: Ball) -> Number | None:
    """The number that a ball encloses, if it is rational or the ball has its definition."""
    if isinstance(value._value, fmpq):
        return value._value
    return None if value._definition is None else value._definition(value._place)


def defined(number: Number, digits: int) -> Ball:
    """A ball that keeps its number, which must not be 0."""

    def compute(bits: int) -> list[arb]:
        with precision(bits):
            return [real.ball(number)]

    (found,) = enclose(compute, digits)
    define([found], [number].__getitem__)
    return found


def define(balls: Sequence[Ball], numbers: Callable[[int], Number]) -> None:
    """Let the ball at each place i stand for the exact `numbers(i)`, unless it has a definition."""
    for place, ball in enumerate(balls):
        if ball._definition is None:
            ball._definition, ball._place = numbers, place


def _restore(state: Any, digits: int, method: str | None) -> Ball:
    if isinstance(state, Exact):
        return Ball(as_fmpq(state), digits, method)
    centre, (mantissa, exponent) = arb(state[0]), state[1]
    # FLINT rounds a 30-bit radius up by a few units as it reads it; undo that in a copy.
    shift = 30 - mantissa.bit_length()
    radii = (arb((max((mantissa << shift) * 2 - k, 0), exponent - shift - 1)) for k in range(8))
    copies = (arb(centre, radius) for radius in radii)
    same = next((copy for copy in copies if dyadic(copy.rad()) == state[1]), None)
    return Ball(arb(centre, arb(state[1])) if same is None else same, digits, method)


def enclose(
    compute: Callable[[int], Sequence[fmpq | arb]],
    digits: int,
    *,
    scale: Callable[[], int] | None = None,
    method: str | None = None,
) -> list[Ball]:
    """Raise the bits that `compute` works with until each value has relative width 10^-digits.

    `scale` gives the length in bits of the data, which sets how small a value may plausibly be. One
    that still overlaps zero well beyond it is returned with absolute width 10^-digits. With no
    `scale`, every value must be exactly zero or be told from zero.
    """
    goal = bits_for(digits)
    bits, patience = goal + 16, 0
    while not patience or bits <= 32 * patience:
        values = compute(bits)
        give_up = scale is not None and bits >= patience > 0
        rough = (x for x in values if isinstance(x, arb) and x.rel_accuracy_bits() < goal)
        if all(give_up and _may_be_zero(value, goal) for value in rough):
            return list(map(Ball, values, repeat(digits), repeat(method)))
        patience = patience or goal + 4 * (scale() if scale else 0) + 128
        bits *= 2
    raise TooExpensiveError(
        f"{digits} digits could not be proved with {bits // 2} bits of precision. "
        "Rescale the data, or ask for an exact result."
    )


def _may_be_zero(value: arb, goal: int) -> bool:
    return value.is_finite() and value.contains(0) and log2_bound(value) < -goal
