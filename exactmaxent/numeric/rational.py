"""Exact numbers: the types that users get back, and the reading of those they pass in."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational
from typing import Any, Self, cast

from flint import fmpq, fmpz

from exactmaxent.errors import InputError, clip
from exactmaxent.numeric.decimals import formatted

MAX_EXPONENT = 10**4

_DECIMAL = r"([-+]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([-+]?\d+))?"
_NUMBER = re.compile(rf"\s*{_DECIMAL}(?:\s*/\s*{_DECIMAL})?\s*", re.ASCII)


class Integer(int):
    """An int that prints at any length. `method` names the route that found it, if any."""

    method: str | None = None

    def __repr__(self) -> str:
        return str(fmpz(int(self)))


def _bits(value: int | Fraction) -> int:
    return value.numerator.bit_length() + value.denominator.bit_length()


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
        if isinstance(other, int | Fraction) and min(_bits(self), _bits(other)) > 4000:
            return Exact(operation(as_fmpq(self), as_fmpq(other)))
        return _kept_exact(inherited(self, other))

    return apply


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
            value = to_rational(value, "The value")
        if denominator is not None:
            value /= to_rational(denominator, "The denominator")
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
        return formatted(as_fmpq(self), spec, None if styled else str(self))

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

    def __pow__(self, power: Any) -> Any:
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
    if hasattr(value, "_mpf_") and value._mpf_[3] <= 53 and abs(value._mpf_[2]) < 900:
        value = float(value)
    return float.__repr__(value) if isinstance(value, float) else str(value)


def to_rational(value: object, name: str) -> fmpq:
    """The exact value that a user's number stands for.

    A float means what was typed: its shortest decimal, unless that has over 15 digits and a
    fraction with a denominator up to 10^6 rounds to the same float.
    """
    if isinstance(value, int | fmpz | fmpq):
        return fmpq(value)
    if isinstance(value, Integral) or _numpy_kind(value) == "b":
        return fmpq(int(cast(Integral, value)))
    if isinstance(value, Rational):
        return as_fmpq(value)
    if hasattr(value, "bounds") and hasattr(value, "lower"):
        raise InputError(f"{name} is a Ball, which is not one exact number. Round it with float().")
    floating = is_float(value)
    if floating or isinstance(value, str | Decimal):
        text = _float_text(value) if floating else str(value)
        result = read_rational(text, name)
        if result is not None:
            if floating and 15 < len(text.partition("e")[0].replace(".", "").strip("-0")) < 18:
                simple = Fraction(float(text)).limit_denominator(10**6)
                if float(simple) == float(text) and result.q > 1:
                    return as_fmpq(simple)
            return result
    raise InputError(
        f"{name} is {clip(repr(value))}, which is not a finite rational number. "
        "Write it like 3, 0.25, 1/3 or 1e-9."
    )


def to_whole(value: object, name: str, least: int, most: int) -> int:
    """A user's whole number, which may be written like 1e12."""
    number = None if isinstance(value, bool) else to_rational(value, name)
    if number is None or number.q != 1 or not least <= number <= most:
        shown = value if number is None else readable(number)
        top = most if most < 10**7 else f"10^{len(str(most)) - 1}"
        raise InputError(f"{name} is {shown}, but it must be a whole number from {least} to {top}.")
    return int(number.p)
