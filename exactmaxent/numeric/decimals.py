"""Decimal text in which every digit is proved.

A string is printed only if every number in the enclosure rounds to it. When the digits asked for
are in doubt, one more is tried (an enclosure of 0.125 has no rounding to two places), then fewer.
"""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, TypeAlias

from flint import arb, fmpq, fmpz

from exactmaxent.errors import InputError, clip
from exactmaxent.numeric.precision import floor_mid, log2_bound, precision, ratio

MAX_FIGURES = 10**7

# A Fraction is taken as it is: making it an fmpq would cost a long gcd.
Value: TypeAlias = Fraction | fmpq | arb

_SPEC = re.compile(
    r"(?P<align>.?[<>^])?(?P<sign>[-+ ]?)#?(?P<zero>0?)(?P<width>\d{0,6})(?P<group>[,_]?)"
    r"(?:\.(?P<count>\d{1,7}))?(?P<style>[eEfFgG%]?)",
    re.DOTALL,
)


def rounded(value: Value, exponent: int, figures: int) -> fmpz | None:
    """The integer nearest to value / 10^exponent, or None if the ball leaves it open."""
    if isinstance(value, arb):
        with precision(4 * figures + value.bits() + exponent.bit_length() + 64):
            return (value * arb(10) ** -exponent + arb(0.5)).floor().unique_fmpz()
    top, bottom = fmpz(value.numerator), fmpz(value.denominator)
    if exponent < 0:
        top *= fmpz(10) ** -exponent
    else:
        bottom *= fmpz(10) ** exponent
    whole, rest = divmod(2 * top + bottom, 2 * bottom)
    return whole - 1 if rest == 0 and whole % 2 == 1 else whole  # halves go to even


def _ball(value: Value) -> arb:
    return value if isinstance(value, arb) else ratio(value.numerator, value.denominator)


def _order(value: Value) -> int:
    """floor(log10 |value|), or one less, for a value that is not zero."""
    with precision(64):
        size = abs(_ball(value).mid())
        bits = 64 + log2_bound(size).bit_length()
    with precision(bits):
        return floor_mid(size.mid().log_base(10) - arb(1e-9))


def _attempts(asked: int, most: int) -> Iterator[int]:
    if asked <= most:
        yield asked
        yield asked + 1
    yield from range(min(asked - 1, most), -1, -1)


def _significant(value: Value, figures: int) -> tuple[str, int] | None:
    """Signed leading digits, and the power of ten of the first; None if there are none."""
    most = int(value.rel_accuracy_bits() * 0.302) + 2 if isinstance(value, arb) else figures
    first = _order(value)
    for count in filter(None, _attempts(figures, most)):
        with precision(4 * count + 64):
            least: Any = value.abs_lower() if isinstance(value, arb) else abs(value)
        # The order is one more only if even the least value rounds to a digit too many.
        order = first + (len(str(rounded(least, first - count + 1, count) or 0)) > count)
        whole = rounded(value, order - count + 1, count)
        if whole is not None and len(str(abs(whole))) == count and whole != 0:
            return str(whole), order
    return None


def bits_in_doubt(value: arb, figures: int) -> float:
    """The bits by which a ball must shrink about its midpoint to fix so many significant figures.

    They are negative if it fixes them already. The ball must leave out zero.
    """
    exponent = _order(value) - figures + 1
    with precision(4 * figures + value.bits() + exponent.bit_length() + 64):
        scaled = value * arb(10) ** -exponent
        distance = abs(scaled.mid() - scaled.mid().floor() - 0.5).mid()
        return float((scaled.rad() / distance).log_base(2)) if distance > 0 else float("inf")


def _point(digits: str, places: int) -> str:
    sign, body = ("-", digits[1:]) if digits[0] == "-" else ("", digits)
    body = body.rjust(places + 1, "0")
    return f"{sign}{body[:-places]}.{body[-places:]}" if places else sign + body


def _interval(value: Value) -> str:
    """What is left to say of a ball that determines no digit."""
    with precision(64):
        return _ball(value).str(3, more=True)


def fixed(value: Value, places: int) -> str:
    """The value with this many places after the point, or as many as are determined."""
    with precision(64):
        size = log2_bound(_ball(value))
        most = 2 - log2_bound(value.rad()) * 301 // 1000 if isinstance(value, arb) else places
    if size > 3 * MAX_FIGURES or most < 0:
        return significant(value, max(places, 1))
    for count in _attempts(places, most):
        whole = rounded(value, -count, count + max(size, 0) // 3)
        if whole is not None:
            return _point(str(whole), count)
    return significant(value, 1)


def significant(value: Value, figures: int, *, scientific: bool = False) -> str:
    """The value to this many significant figures. Trailing zeros are digits, and stay."""
    if value == 0:
        return f"{_point('0', figures - 1)}e+00" if scientific else "0"
    if isinstance(value, arb) and value.contains(0):
        return fixed(value, figures) if -0.01 < value < 0.01 else _interval(value)
    found = _significant(value, figures)
    if found is None:
        return _interval(value)
    digits, order = found
    count = len(digits.lstrip("-"))
    if not scientific and -5 < order < count:
        return _point(digits, count - 1 - order)
    return f"{_point(digits, count - 1)}e{'-' if order < 0 else '+'}{fmpz(abs(order))!s:0>2}"


def outward(value: arb, figures: int) -> tuple[str, str]:
    """Decimal bounds on a ball, the lower rounded down and the upper rounded up."""
    if value == 0:
        return "0", "0"
    with precision(64):
        exponent = _order(value.abs_upper()) - figures
    with precision(4 * figures + value.bits() + exponent.bit_length() + 64):
        scaled = value * arb(10) ** -exponent
        ends = floor_mid(scaled.lower()), -floor_mid(-scaled.upper())
    lower, upper = (str(fmpz(end)) for end in ends)
    return _scientific(lower, exponent), _scientific(upper, exponent)


def _scientific(digits: str, exponent: int) -> str:
    places = len(digits.lstrip("-")) - 1
    return f"{_point(digits, places)}e{fmpz(exponent + places)}"


def formatted(value: Value, spec: str, plain: str | None = None) -> str:
    """Follow a float's format specification. `plain` is the text when it names no style."""
    match = _SPEC.fullmatch(spec)
    if match is None:
        raise InputError(
            f"'{clip(spec)}' is no format for a number. Use one such as '.4f' or '12.6e'."
        )
    style, count = match["style"].lower(), int(match["count"] or 6)
    if style == "%":
        with precision(64 + (value.bits() if isinstance(value, arb) else 0)):
            text = fixed(value * 100, count) + "%"
    elif style == "f":
        text = fixed(value, count)
    elif style == "e":
        text = significant(value, count + 1, scientific=True)
    elif style or match["count"] or plain is None:
        text = significant(value, max(count, 1))
    else:
        text = plain
    if match["style"].isupper():
        text = text.upper()
    sign, text = ("-", text[1:]) if text[0] == "-" else (match["sign"].strip("-"), text)
    if match["group"]:
        text = re.sub(r"^\d+", lambda whole: _grouped(whole[0], match["group"]), text)
    if match["zero"] and not match["align"]:
        text = text.rjust(int(match["width"] or 0) - len(sign), "0")
    return format(sign + text, (match["align"] or ">") + match["width"])


def _grouped(digits: str, separator: str) -> str:
    return separator.join(re.findall(r"\d{1,3}", digits[::-1]))[::-1]
