"""Working precision, and conversions between FLINT's balls and exact numbers."""

import math
from typing import Any

from flint import arb, ctx, fmpq, fmpz

from exactmaxent.numeric.turns import Turns

_TURNS = Turns("arithmetic")
_take_turn, _end_turn = _TURNS.__enter__, _TURNS.__exit__


class precision:
    """Run ball arithmetic at this many bits.

    FLINT's precision is global to the process, so threads take turns, and the caller's setting
    comes back afterwards. Inside the block, do not hand control to a user or wait for a thread.
    """

    __slots__ = ("_bits", "_outer")

    def __init__(self, bits: int) -> None:
        self._bits = bits

    def __enter__(self) -> None:
        _take_turn()
        self._outer = ctx.prec
        try:
            ctx.prec = self._bits
        except BaseException:  # or every other thread would wait for ever
            _end_turn()
            raise

    def __exit__(self, *_: object) -> None:
        ctx.prec = self._outer
        _end_turn()


def bits_for(digits: int) -> int:
    """Bits for this many decimals, with enough to spare that rounding is rarely in doubt."""
    return math.ceil(digits * math.log2(10)) + 16


def dyadic(value: arb) -> tuple[int, int]:
    """The mantissa and exponent of an exact ball."""
    mantissa, exponent = value.man_exp()
    return int(mantissa), int(exponent)


def from_mpf(value: Any) -> arb:
    """An mpmath float as an exact ball."""
    side, whole, power, _ = value._mpf_
    return arb(((-1) ** side * int(whole), int(power)))


def log2_bound(value: arb) -> int:
    """An integer e with |value| < 2^e, for a finite ball. Very negative for an exact zero."""
    mantissa, exponent = value.abs_upper().man_exp()
    return mantissa.bit_length() + int(exponent) if mantissa else -(1 << 62)


def floor_mid(value: arb, shift: int = 0) -> int:
    """The floor of 2^shift times the midpoint."""
    mantissa, exponent = dyadic(value.mid())
    exponent += shift
    if exponent >= 0:
        return mantissa << exponent
    return mantissa >> min(-exponent, mantissa.bit_length())


def exact_mid(value: arb) -> fmpq:
    """The midpoint as a rational; its exponent must be moderate."""
    mantissa, exponent = dyadic(value.mid())
    return fmpq(mantissa) * fmpq(2) ** exponent


def plus_minus(radius: arb) -> arb:
    """A ball around zero that holds every number as large as `radius`."""
    return arb(0, radius.abs_upper())


def possible_signs(low: arb | fmpq, high: arb | fmpq) -> frozenset[int]:
    """The signs that a number may have, if it lies between one in `low` and one in `high`."""
    ruled_out = (-1, low >= 0), (0, low > 0 or high < 0), (1, high <= 0)
    return frozenset([sign for sign, is_out in ruled_out if not is_out])


def ratio(numerator: fmpz | int, denominator: fmpz | int) -> arb:
    """Enclose a quotient without reducing it."""
    return arb(numerator) / arb(denominator)
