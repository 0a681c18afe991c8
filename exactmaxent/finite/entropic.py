"""Entropy and divergence along a lattice line, from tables of rounded terms.

Such a function is a sum over letters, and convex or concave. So a line crosses its zero level at
most twice, and a few bisections on sums of integers find where.
"""

from collections.abc import Callable
from functools import lru_cache, partial

from flint import arb

from exactmaxent.finite.addends import Run
from exactmaxent.finite.rounded_table import ROUNDING, RoundedTable
from exactmaxent.finite.walk import Line
from exactmaxent.formula.terms import Entropic
from exactmaxent.numeric import real
from exactmaxent.numeric.bisection import first
from exactmaxent.numeric.precision import log2_bound, precision


def _term(function: Entropic, letter: int, n: int, k: int) -> arb:
    side, affine, terms = function
    p = arb(k) / n
    value = real.ball(affine.slopes.get(letter, 0)) * p
    for scale, base in terms.get(letter, ()) if k else ():
        value += real.ball(scale) * p * (p / real.ball(base)).log()
    return side * value


@lru_cache(maxsize=8)
def tables(function: Entropic, size: int, n: int) -> list[RoundedTable]:
    """Each letter's term at each count, made convex, and last the constant term."""
    scales = [scale for terms in function.terms.values() for scale, _ in terms]
    with precision(64):  # the unit follows the formula's own
        unit = max(log2_bound(real.ball(x)) for x in scales or function.affine.slopes.values())
    bits = 3 * n.bit_length() + 48 - max(unit, -(10**5))
    found = [RoundedTable(partial(_term, function, letter, n), bits) for letter in range(size)]
    return [*found, RoundedTable(lambda _: function.side * real.ball(function.affine.offset), bits)]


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
    terms, error = tables(function, len(start), n), ROUNDING * (len(start) + 1)
    moving = [(terms[i], start[i], step) for i, step in line.direction]
    rest = sum(map(RoundedTable.__getitem__, terms, (*start, 0)))
    rest -= sum(table[k] for table, k, _ in moving)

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
