"""The exact values of the numbers that users pass in.

One rule reads a float of any width. It means its shortest decimal, if every decimal of that length
survives the format: 15 digits in float64, 6 in float32 and 3 in float16. A longer one was computed.
It means a simple number that explains it, if there is one, and else that decimal:

- a fraction that rounds to it, as 10/3 does to 3.3333333333333335;
- a short decimal or fraction that it misses by rounding noise, as 0.30000000000000004 does 0.3;
- what a float32 that was widened to it means, as 0.10000000149011612 means 0.1.

"Simple" is set so that under one in a thousand arbitrary floats has such an explanation. A column
has one more, which `spacing` finds.
"""

import re
import struct
from decimal import Decimal
from functools import lru_cache
from math import isfinite
from numbers import Rational
from typing import Any, NamedTuple

from flint import fmpq, fmpz

from exactmaxent.budget import is_real
from exactmaxent.errors import InputError, clip, quoted
from exactmaxent.numeric.arithmetic import as_fmpq, readable

MAX_EXPONENT = 10**4

_DECIMAL = r"([-+]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([-+]?\d+))?"
_NUMBER = re.compile(rf"\s*{_DECIMAL}(?:\s*/\s*{_DECIMAL})?\s*", re.ASCII)
_MAX_DENOMINATOR = 10**6


class Width(NamedTuple):
    """What the rule needs to know of a floating-point format."""

    bits: int  # of the significand
    typed: int  # decimals of up to this many digits survive it
    fraction: int  # the greatest |p| q of a fraction p/q that is recognised from its rounding
    short: int  # the digits of a number that is recognised through noise
    noise: float  # the relative error that counts as noise
    largest: float  # beyond this size the last digits are data, as they are in a timestamp


FLOAT64 = Width(53, 15, 10**13, 9, 1e-14, 1e7)
FLOAT32 = Width(24, 6, 10**4, 3, 4e-7, 1e3)
FLOAT16 = Width(11, 3, 10, 1, 1e-3, 1.0)
_WIDENED = FLOAT32._replace(typed=4, short=0)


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


def is_mpf(value: object) -> bool:
    return hasattr(type(value), "_mpf_")


def is_float(value: object) -> bool:
    """Whether this is a binary floating-point number of Python, NumPy, sympy or mpmath."""
    return isinstance(value, float) or _numpy_kind(value) == "f" or is_mpf(value)


def _width_of_bits(bits: int) -> Width:
    if bits <= 53:
        return FLOAT64 if bits == 53 else (FLOAT32 if bits >= 24 else FLOAT16)._replace(bits=bits)
    noise = 2.0 ** (7 - bits)
    return FLOAT64._replace(bits=bits, typed=int((bits - 1) * 0.30103), noise=noise)


def width(value: Any) -> Width:
    """The format of a float, or of the entries of a NumPy array of floats."""
    if isinstance(value, float):
        return FLOAT64
    if is_mpf(value):  # sympy's floats know their format, and mpmath's do not
        held, own = value._mpf_[3], getattr(value, "_prec", None)
        return _width_of_bits(min(own or 53, 53) if held <= 53 else own or held)
    import numpy as np

    return _width_of_bits(np.finfo(value.dtype).nmant + 1)


def _mpf_text(value: Any, bits: int) -> str:
    """The shortest decimal that rounds to a float of sympy or mpmath."""
    from mpmath import libmp

    if type(value).__name__ == "constant":  # mpmath's pi is whatever its precision makes it
        return str(value.name)
    binary = value._mpf_
    if bits == 53 and abs(binary[2]) < 900:
        return repr(libmp.to_float(binary))
    *short, long = (libmp.to_str(binary, libmp.prec_to_dps(bits) + extra) for extra in range(4))
    same = (text for text in short if bits < 10**4 and libmp.from_str(text, bits, "n") == binary)
    return str(next(same, long))


def figures(text: str) -> int:
    """The significant digits of a decimal."""
    return len(text.partition("e")[0].replace(".", "").strip("-0"))


def _of_text(text: str) -> fmpq:
    return fmpq(*Decimal(text).as_integer_ratio())


def close_fractions(top: int, bottom: int, limit: int) -> list[fmpq]:
    """The convergents p/q of top/bottom, with |p| q up to the limit, that are unusually close.

    A fraction within 1/(2 q²) of a number is one of its convergents (Legendre), and its error is
    about 1/(a q²) for the next partial quotient a.
    """
    found, sign = [], -1 if top < 0 else 1
    top, p, q, last_p, last_q = abs(top), 1, 0, 0, 1
    while p * q <= limit:
        quotient, rest = divmod(top, bottom) if bottom else (limit + 100, top)
        if quotient > 100 and p and q:
            found.append(fmpq(sign * p, q))
        p, q, last_p, last_q = quotient * p + last_p, quotient * q + last_q, p, q
        top, bottom = bottom, rest
    return found


def _explained(top: int, bottom: int, form: Width) -> fmpq | None:
    """The simple number that explains the float top/bottom, if there is one."""
    order = top.bit_length() - bottom.bit_length()
    if abs(order) > 1000:
        return None
    near, fractions = top / bottom, close_fractions(top, bottom, form.fraction)
    for fraction in fractions:
        half_ulp = fmpq(2) ** (order - form.bits)
        if fraction.q <= _MAX_DENOMINATOR and abs(fraction - fmpq(top, bottom)) <= half_ulp:
            return fraction
    if not form.short or abs(near) >= form.largest:
        return None
    simple = [f for f in fractions if abs(f.p) * f.q <= 10**form.short]
    rounded = f"{near:.{form.short - 1}e}"
    if abs(float(rounded) - near) <= 2 * form.noise * abs(near):
        simple.append(_of_text(rounded))
    for number in simple:
        if float(abs(number * bottom / top - 1)) <= form.noise:
            return number
    return None


def is_float32(value: float) -> bool:
    """Whether a float64 could have been widened from a float32."""
    return abs(value) < 3e38 and bool(struct.unpack("f", struct.pack("f", value))[0] == value)


def _narrowed(value: float) -> fmpq | None:
    """What a widened float32 means. One that leaves many of its bits unused is just dyadic."""
    if not is_float32(value):
        return None
    top, bottom = value.as_integer_ratio()
    if top.bit_length() < 19:
        return None
    rounded = f"{value:.{_WIDENED.typed - 1}e}"
    if struct.pack("f", float(rounded)) == struct.pack("f", value):
        return _of_text(rounded)
    return _explained(top, bottom, _WIDENED)


def _meant(value: Any, name: str) -> fmpq | None:
    """The rule for floats. None stands for one that is not finite."""
    form = width(value)
    if is_mpf(value):
        text = _mpf_text(value, form.bits)
    elif form.bits >= 53 and (isinstance(value, float) or float(value) == value):
        value, form = float(value), FLOAT64
        text = repr(value)
    else:
        text = str(value)
    is_plain = type(value) is float and isfinite(value)
    decimal, digits = _of_text(text) if is_plain else read_rational(text, name), figures(text)
    if decimal is None or digits <= min(form.typed, FLOAT64.short) or decimal.q == 1:
        return decimal
    if form is FLOAT64 and (narrow := _narrowed(float(text))) is not None:
        return narrow
    if digits <= form.typed:
        return decimal
    if is_mpf(value):
        negative, mantissa, exponent, _ = value._mpf_
        top, bottom = (-1) ** negative * int(mantissa) << max(exponent, 0), 1 << max(-exponent, 0)
    else:
        top, bottom = map(int, value.as_integer_ratio())
    return _explained(top, bottom, form) or decimal


def as_printed(text: str) -> float | str:
    """The float that Python prints as this text, or else the text.

    So a computed float keeps its meaning in a formula, a file or a flag. A decimal that no float
    prints as is exact: one with more digits, or with a trailing 0.
    """
    try:
        value = float(text)
    except ValueError:
        return text
    printed = repr(value)
    longest = FLOAT64.short if is_float32(value) else FLOAT64.typed
    if not isfinite(value) or figures(printed) <= longest or value.is_integer():
        return text
    is_same = printed == text or Decimal(printed).as_tuple() == Decimal(text).as_tuple()
    return value if is_same else text


@lru_cache(64)  # a formula is read once for each route and each n
def read_literal(text: str, name: str) -> fmpq:
    """The value of a number that stands in a formula."""
    return to_rational(as_printed(text) if len(text) > FLOAT64.short else text, name)


def to_rational(value: object, name: str, form: str = "like 3, 0.25, 1/3 or 1e-9") -> fmpq:
    """The exact value that a user's number stands for. Text and Decimals are exact as they are."""
    result = None
    if isinstance(value, int | fmpz | fmpq):
        return fmpq(value)
    if is_float(value):
        result = _meant(value, name)
    elif isinstance(value, str | Decimal):
        result = read_rational(str(value), name)
    elif _numpy_kind(value) == "b":
        result = fmpq(int(bool(value)))
    elif is_real(value) and isinstance(value, Rational):
        result = as_fmpq(value)
    elif value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        raise InputError(f"{name} is missing. Give a number.")
    elif hasattr(value, "bounds") and hasattr(value, "lower"):
        raise InputError(f"{name} is a Ball, which is not one exact number. Round it with float().")
    if result is None:
        shown = clip(value) if is_float(value) else quoted(value)
        raise InputError(
            f"{name} is {shown}, which is not a finite rational number. Write it {form}."
        )
    return result


def to_whole(value: object, name: str, least: int, most: int) -> int:
    """A user's whole number, which may be written like 1e12."""
    number = None if isinstance(value, bool) else to_rational(value, name, "as a whole number")
    if number is None or number.q != 1 or not least <= number <= most:
        shown = value if number is None else readable(number)
        top = most if most < 10**7 else f"10^{len(str(most)) - 1}"
        raise InputError(f"{name} is {shown}, but it must be a whole number from {least} to {top}.")
    return int(number.p)
