"""Numbers that are known exactly or within a ball."""

from collections.abc import Iterable
from typing import SupportsFloat

from flint import arb, fmpq

from exactmaxent.numeric import real
from exactmaxent.numeric.real import Number

Enclosure = fmpq | arb

ROUGH_BITS = 128  # enough to tell most points and values apart


def enclosure(value: Number) -> Enclosure:
    """The value itself if it is rational, or else a ball at the working precision."""
    value = real.simplified(value)
    return value if isinstance(value, fmpq) else value.ball()


def listing_order(p: Iterable[SupportsFloat]) -> list[float]:
    """The key by which tied points are listed. Frequencies that differ only by noise agree."""
    return [round(float(x), 14) for x in p]
