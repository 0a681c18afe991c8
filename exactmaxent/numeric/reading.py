"""The exact values of the numbers that users pass in."""

import re
from decimal import Decimal
from fractions import Fraction
from math import isfinite
from numbers import Rational
from typing import Any

from flint import fmpq, fmpz

from exactmaxent.budget import is_real
from exactmaxent.errors import InputError, clip, quoted
from exactmaxent.numeric.arithmetic import as_fmpq, readable

MAX_EXPONENT = 10**4

_DECIMAL = r"([-+]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([-+]?\d+))?"
_NUMBER = re.compile(rf"\s*{_DECIMAL}(?:\s*/\s*{_DECIMAL})?\s*", re.ASCII)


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
