"""Small tools on FLINT's rationals and on whole numbers."""

import math
from collections.abc import Iterable
from fractions import Fraction
from numbers import Rational

from flint import fmpq

from exactmaxent.numeric.decimals import formatted


def as_fmpq(value: Rational | int | Fraction) -> fmpq:
    return fmpq(int(value.numerator), int(value.denominator))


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


def coprime_powers(powers: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The product Π base^exponent over pairwise coprime bases, so that all cancellation shows."""
    done: list[tuple[int, int]] = []
    pending = list(powers)
    while pending:
        base, exponent = pending.pop()
        if base <= 1 or not exponent:
            continue
        for i, (other, power) in enumerate(done):
            if (common := math.gcd(base, other)) > 1:
                del done[i]
                pending += [
                    (common, exponent + power),
                    (base // common, exponent),
                    (other // common, power),
                ]
                break
        else:
            done.append((base, exponent))
    return done
