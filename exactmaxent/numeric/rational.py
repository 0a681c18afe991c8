"""Exact numbers: the types that users get back, and the reading of those they pass in."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from math import isfinite
from numbers import Rational
from typing import Any, Self

from flint import fmpq, fmpz

from exactmaxent.budget import is_real
from exactmaxent.errors import InputError, clip, quoted
from exactmaxent.numeric.decimals import formatted

MAX_EXPONENT = 10**4

_DECIMAL = r"([-+]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([-+]?\d+))?"
_NUMBER = re.compile(rf"\s*{_DECIMAL}(?:\s*/\s*{_DECIMAL})?\s*", re.ASCII)


class ZeroDenominatorError(InputError, ZeroDivisionError):
    """Bad input, which those who know Fraction catch as a division by zero."""


class Integer(int):
    """An int that prints at any length. `method` names the route that found it, if any."""

    method: str | None = None

    def __repr__(self) -> str:
        return str(fmpz(int(self)))


def _bits(value: int | Fraction) -> int:
    return value.numerator.bit_length() + value.denominator.bit_length()


def _both_long(first: Fraction, other: object) -> bool:
    return _bits(first) > 4000 and isinstance(other, int | Fraction) and _bits(other) > 4000


def _kept_exact(result: Any) -> Any:
    if isinstance(result, Fraction):
        return Exact._reduced(result.numerator, result.denominator)
    return result


def _through_flint(
    operation: Callable[[fmpq, fmpq], fmpq], name: str
) -> Callable[["Exact", Any], Any]:
    """Fraction's own gcd is quadratic, and its results would not print."""
    inherited = getattr(Fraction, name)

    def apply(self: "Exact", other: Any) -> Any:
        if _both_long(self, other):
            return Exact(operation(as_fmpq(self), as_fmpq(other)))
        return _kept_exact(inherited(self, other))

    return apply


def _ordering(holds: Callable[[Any, Any], bool], name: str) -> Callable[["Exact", Any], bool]:
    """FLINT's long products are far quicker than Python's."""
    inherited: Callable[[Any, Any], bool] = getattr(Fraction, name)

    def compare(self: "Exact", other: Any) -> bool:
        if _both_long(self, other):
            left, right = fmpz(self.numerator), fmpz(other.numerator)
            return holds(left * other.denominator, right * self.denominator)
        return inherited(self, other)

    return compare


class Exact(Fraction):
    """A Fraction that prints, pickles and computes quickly at any length.

    `method` names the route that found it, if any.
    """

    __slots__ = ("_method",)
    _numerator: int
    _denominator: int
    _method: str | None

    def __new__(cls, value: Any = 0, denominator: Any = None, *, method: str | None = None) -> Self:
        if not isinstance(value, fmpq):
            if denominator is None and isinstance(value, Exact):
                return cls._reduced(value.numerator, value.denominator, method)
            value = to_rational(value, "The value")
        if denominator is not None:
            divisor = to_rational(denominator, "The denominator")
            if not divisor:
                raise ZeroDenominatorError("The denominator is 0. Give another.")
            value /= divisor
        return cls._reduced(int(value.p), int(value.q), method)

    @classmethod
    def _reduced(cls, numerator: int, denominator: int, method: str | None = None) -> Self:
        self = object.__new__(cls)
        self._numerator, self._denominator, self._method = numerator, denominator, method
        return self

    @property
    def method(self) -> str | None:
        return getattr(self, "_method", None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Exact._reduced, (self.numerator, self.denominator, self.method)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __repr__(self) -> str:
        top = str(fmpz(self.numerator))
        return top if self.denominator == 1 else f"{top}/{fmpz(self.denominator)}"

    __str__ = __repr__

    def __format__(self, spec: str) -> str:
        if not spec:
            return str(self)
        styled = "." in spec or spec[-1] in "eEfFgG%"
        return formatted(self, spec, None if styled else str(self))

    def _mpmath_(self, prec: int, rounding: str) -> Any:
        from mpmath import libmp, mp

        return mp.make_mpf(libmp.from_rational(self.numerator, self.denominator, prec, rounding))

    __add__ = _through_flint(operator.add, "__add__")
    __radd__ = _through_flint(operator.add, "__radd__")
    __sub__ = _through_flint(operator.sub, "__sub__")
    __rsub__ = _through_flint(lambda a, b: b - a, "__rsub__")
    __mul__ = _through_flint(operator.mul, "__mul__")
    __rmul__ = _through_flint(operator.mul, "__rmul__")
    __truediv__ = _through_flint(operator.truediv, "__truediv__")
    __rtruediv__ = _through_flint(lambda a, b: b / a, "__rtruediv__")
    __lt__ = _ordering(operator.lt, "__lt__")
    __le__ = _ordering(operator.le, "__le__")
    __gt__ = _ordering(operator.gt, "__gt__")
    __ge__ = _ordering(operator.ge, "__ge__")

    def __pow__(self, power: Any) -> Any:
        if isinstance(power, int) and power > 0:
            top, bottom = fmpz(self.numerator) ** power, fmpz(self.denominator) ** power
            return Exact._reduced(int(top), int(bottom))
        return _kept_exact(Fraction.__pow__(self, power))

    def __neg__(self) -> "Exact":
        return Exact._reduced(-self.numerator, self.denominator)

    def __pos__(self) -> "Exact":
        return self

    def __abs__(self) -> "Exact":
        return Exact._reduced(abs(self.numerator), self.denominator)


def as_fmpq(value: Rational | int | Fraction) -> fmpq:
    return fmpq(int(value.numerator), int(value.denominator))


def reduced_quotients(tops: Sequence[fmpz], bottom: fmpz, method: str) -> list[Exact]:
    """Each top/bottom in lowest terms, with two long gcds however many there are."""
    common = bottom
    for top in tops:
        if top % common:
            common = common.gcd(top)
    tops, bottom = [top / common for top in tops], bottom / common
    shared = fmpz(1)  # every factor that a top still shares with the bottom divides this
    if len(tops) > 1:
        for top in filter(None, tops):
            shared = shared * top % bottom
        shared = shared.gcd(bottom)
    factors = [top.gcd(shared) if top else bottom for top in tops]
    pairs = zip(tops, factors, strict=True)
    return [Exact._reduced(int(top / g), int(bottom / g), method) for top, g in pairs]


def whole_multiple(values: Iterable[fmpq]) -> list[int]:
    """The shortest integer vector that is a positive multiple of this one."""
    values = list(values)
    unit = fmpq(0)
    for value in values:
        unit = unit.gcd(value)
    return [int((value / unit).p) if value else 0 for value in values]


def short_fraction(value: fmpq, denominator: int) -> fmpq:
    """The nearest fraction with at most this denominator."""
    return as_fmpq(Fraction(int(value.p), int(value.q)).limit_denominator(denominator))


def short_decimal(value: fmpq) -> str | None:
    """The exact decimal of a fraction, if it has up to 24 places."""
    if value.q == 1 or 10**24 % value.q:
        return None
    return formatted(value, ".24f").rstrip("0")


def readable(value: fmpq) -> str:
    """A rational for a message."""
    if value.height_bits() > 130:
        return f"about {formatted(value, '.20g')}"
    return short_decimal(value) or str(value)


def _decimal(sign: str, whole: str, places: str | None, power: str | None, name: str) -> fmpq:
    if power and (len(power) > 9 or abs(int(power)) > MAX_EXPONENT):
        raise InputError(
            f"{name} has the exponent {clip(power)}, and the limit is {MAX_EXPONENT}. Rescale it."
        )
    value = fmpz(whole + (places or "")) * fmpq(10) ** (int(power or 0) - len(places or ""))
    return -value if sign == "-" else value


def read_rational(text: str, name: str) -> fmpq | None:
    """The value of text such as '0.13', '1e-9' or '1/3', or None for any other text."""
    match = _NUMBER.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
    if match is None:
        return None
    value = _decimal(match[1], match[2], match[3], match[4], name)
    if match[6] is None:
        return value
    denominator = _decimal(match[5], match[6], match[7], match[8], name)
    if not denominator:
        raise InputError(f"{name} is {clip(text)}, which divides by zero. Give a finite number.")
    return value / denominator


def _numpy_kind(value: object) -> str | None:
    return (
        None if getattr(value, "ndim", 0) else getattr(getattr(value, "dtype", None), "kind", None)
    )


def is_float(value: object) -> bool:
    """Whether this is a binary floating-point number of Python, NumPy, sympy or mpmath."""
    return isinstance(value, float) or _numpy_kind(value) == "f" or hasattr(type(value), "_mpf_")


def _float_text(value: Any) -> str:
    """The shortest decimal that rounds to a float in its own format."""
    if not hasattr(value, "_mpf_"):
        return float.__repr__(value) if isinstance(value, float) else str(value)
    from mpmath import libmp

    if type(value).__name__ == "constant":  # mpmath's pi is whatever its precision makes it
        return str(value.name)
    _, _, exponent, bits = binary = value._mpf_
    if bits <= 53 and abs(exponent) < 900:
        return repr(libmp.to_float(binary))
    if hasattr(value, "_prec"):  # sympy's floats know their format
        return str(value)
    bits = max(bits, 53)
    *short, long = (libmp.to_str(binary, libmp.prec_to_dps(bits) + extra) for extra in range(4))
    same = (text for text in short if bits < 10**4 and libmp.from_str(text, bits, "n") == binary)
    return str(next(same, long))


def _simple_fraction(value: float) -> fmpq | None:
    """The nearest fraction with a denominator up to 10^6, if it rounds to this float."""
    if abs(value) < 1000:
        # Such a fraction is within 1/(2 q²), so it is a convergent. This test is the quicker.
        (top, bottom), before, q = value.as_integer_ratio(), 1, 0
        while bottom and (following := top // bottom * q + before) <= 10**6:
            top, bottom, before, q = bottom, top % bottom, q, following
        p = round(value * q)
    else:
        p, q = Fraction(value).limit_denominator(10**6).as_integer_ratio()
    return fmpq(p, q) if p / q == value else None


def _typed_float(value: Any, name: str) -> fmpq | None:
    text = _float_text(value)
    result = read_rational(text, name)
    digits = len(text.partition("e")[0].replace(".", "").strip("-0"))
    if result is not None and result.q > 1 and 15 < digits < 18 and isfinite(near := float(text)):
        return _simple_fraction(near) or result
    return result


def to_rational(value: object, name: str) -> fmpq:
    """The exact value that a user's number stands for.

    A float means what was typed: its shortest decimal, unless that has over 15 digits and a
    fraction with a denominator up to 10^6 rounds to the same float.
    """
    result = None
    if isinstance(value, int | fmpz | fmpq):
        result = fmpq(value)
    elif isinstance(value, str | Decimal):
        result = read_rational(str(value), name)
    elif is_float(value):
        result = _typed_float(value, name)
    elif _numpy_kind(value) == "b":
        result = fmpq(int(bool(value)))
    elif is_real(value) and isinstance(value, Rational):
        result = as_fmpq(value)
    elif hasattr(value, "bounds") and hasattr(value, "lower"):
        raise InputError(f"{name} is a Ball, which is not one exact number. Round it with float().")
    if result is None:
        raise InputError(
            f"{name} is {quoted(value)}, which is not a finite rational number. "
            "Write it like 3, 0.25, 1/3 or 1e-9."
        )
    return result


def to_whole(value: object, name: str, least: int, most: int) -> int:
    """A user's whole number, which may be written like 1e12."""
    number = None if isinstance(value, bool) else to_rational(value, name)
    if number is None or number.q != 1 or not least <= number <= most:
        shown = value if number is None else readable(number)
        top = most if most < 10**7 else f"10^{len(str(most)) - 1}"
        raise InputError(f"{name} is {shown}, but it must be a whole number from {least} to {top}.")
    return int(number.p)
