"""Proving that an I-projection is rational: short fractions are guessed, and checked exactly.

A feasible p is the projection if log(p/q) is a combination of the rows and a constant. That holds
when every relation among the letters' columns gives a product of powers of p/q that equals 1.
"""

from collections.abc import Sequence

from flint import arb, fmpq

from exactmaxent.numeric import linear
from exactmaxent.numeric.arithmetic import coprime_powers, short_fraction, whole_multiple
from exactmaxent.numeric.linear import Row
from exactmaxent.numeric.precision import exact_mid, log2_bound
from exactmaxent.numeric.real import ONE, simplified

_MAX_DENOMINATOR_BITS = 200


def rational_projection(
    q: Sequence[fmpq], rows: Sequence[Row], near: Sequence[arb | fmpq]
) -> list[fmpq] | None:
    """The projection of a positive q under Σ u_i p_i = 0 for each row, if it is found rational."""
    whole = [[u for u in map(simplified, row) if isinstance(u, fmpq)] for row in rows]
    p = [
        short_fraction(
            exact_mid(x), 2 ** min(max(-log2_bound(x.rad()) // 2 - 2, 0), _MAX_DENOMINATOR_BITS)
        )
        if isinstance(x, arb)
        else x
        for x in near
    ]
    if any(len(row) < len(p) for row in whole) or min(p) <= 0 or sum(p) != 1:
        return None
    if any(linear.dot(row, p) != 0 for row in whole):
        return None
    tilts = [a / b for a, b in zip(p, q, strict=True)]
    for letter, relation in linear.relations(
        list(zip([ONE] * len(p), *whole, strict=True))
    ).items():
        shares = {i: share for i, share in relation.items() if isinstance(share, fmpq)} | {
            letter: -ONE
        }
        powers = (
            (int(part), side * exponent)
            for i, exponent in zip(shares, whole_multiple(shares.values()), strict=True)
            for part, side in ((tilts[i].p, 1), (tilts[i].q, -1))
        )
        if coprime_powers(powers):
            return None
    return p
