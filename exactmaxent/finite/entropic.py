"""Entropy and divergence along a lattice line, from tables of rounded terms.

Such a function is a sum over letters, and convex or concave. So a line crosses its zero level at
most twice, and a few bisections on sums of integers find where.
"""

from collections.abc import Callable
from functools import lru_cache

from flint import arb

from exactmaxent.finite.walk import Line
from exactmaxent.numeric import real
from exactmaxent.numeric.bisection import first
from exactmaxent.numeric.precision import floor_mid, log2_bound, precision
from exactmaxent.problem.terms import Entropic

Run = tuple[int, int, int | None]  # a span of positions, and the sign on it

_MAX_TABLE = 10**5


class _Table(dict[int, int]):
    """One letter's term at each count, made convex, in units of 2^-bits and within 2 units."""

    def __init__(self, function: Entropic, letter: int, n: int, bits: int) -> None:
        self._function, self._letter, self._n, self._bits = function, letter, n, bits

    def __missing__(self, k: int) -> int:
        if len(self) > _MAX_TABLE:
            self.clear()
        side, affine, terms = self._function
        extra = 64
        while True:
            with precision(self._bits + extra):
                p = arb(k) / self._n
                value = real.ball(affine.slopes.get(self._letter, 0)) * p
                value += real.ball(affine.offset) if self._letter == 0 else 0
                for scale, base in terms.get(self._letter, ()) if k else ():
                    value += real.ball(scale) * p * (p / real.ball(base)).log()
                if value.is_finite() and log2_bound(value.rad()) < -self._bits:
                    self[k] = floor_mid(side * value, self._bits)
                    return self[k]
            extra *= 4


@lru_cache(maxsize=8)
def _tables(function: Entropic, size: int, n: int) -> list[_Table]:
    return [_Table(function, letter, n, 3 * n.bit_length() + 48) for letter in range(size)]


def entropic_runs(
    function: Entropic,
    line: Line,
    n: int,
    low: int,
    high: int,
    exact_sign: Callable[[int], int | None],
) -> list[Run] | None:
    """The signs from low to high, or None if the least value is too near zero to tell."""
    start, side = line.start, function.side
    tables, error = _tables(function, len(start), n), 2 * len(start)
    moving = [(tables[i], start[i], step) for i, step in line.direction]
    rest = sum(map(_Table.__getitem__, tables, start)) - sum(table[k] for table, k, _ in moving)

    def value(t: int) -> int:
        total = rest
        for table, k, step in moving:
            total += table[k + t * step]
        return total

    def sign(t: int) -> int:
        rounded = value(t)
        return (
            (rounded > 0) - (rounded < 0) if abs(rounded) > error else side * (exact_sign(t) or 0)
        )

    bottom = first(lambda t: value(t + 1) >= value(t), low, high - 1)
    least = value(bottom)
    # Rounding may misplace the bottom, but the slopes beside it are then within 2 errors of 0.
    if least > error * (1 + 2 * (high - low)):
        return [(low, high, side)]
    if least >= -error:
        return None
    enter, leave = (
        first(lambda t: sign(t) < 0, low, bottom),
        first(lambda t: sign(t) >= 0, bottom, high),
    )
    before = enter - (enter > low and sign(enter - 1) == 0)
    after = leave + (leave < high and sign(leave) == 0)
    return [
        (low, before, side),
        (before, enter, 0),
        (enter, leave, -side),
        (leave, after, 0),
        (after, high, side),
    ]
