"""About how many partial sums `meet_in_middle.py` will form, to choose a route or to refuse.

The count vectors whose losses add up to at most the room (see `count_ranges.py`) are counted by
Chernoff's bound with a Gaussian correction. Equal letters are counted as multisets, and exact keys
by the number of values that they can take.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from exactmaxent.budget import magnitude
from exactmaxent.finite.convex.count_ranges import Minimiser
from exactmaxent.finite.convex.keys import BoxKeys
from exactmaxent.finite.count_bounds import width

_SAMPLES = 24
_CAP = 690.0  # of a logarithm, so that its exponential is a float


class Effort(NamedTuple):
    """The partial sums that are formed in all, and the most that are stored at once."""

    formed: float
    stored: float
    lists: float  # looked up while forming them


def _log_sums(
    keys: BoxKeys, found: Minimiser | None, letter: int, count: int, rate: float
) -> Iterator[tuple[float, float]]:
    """log Σ exp(-rate loss/room) for up to `count` such letters: in order, and as multisets."""
    span = keys.box[letter]
    stride = max(width(span) // _SAMPLES, 1)
    shares = [
        math.exp(-rate * (max(found.loss(letter, k), 0) / (found.room + 1))) if found else 1.0
        for k in span[stride // 2 :: stride]
    ]
    single = math.log(max(sum(shares) * magnitude(stride), 1))
    multisets = [1.0] + [0.0] * count
    for share in shares if stride == 1 else ():
        for r in range(1, count + 1):
            multisets[r] += share * multisets[r - 1]
    for r in range(1, count + 1):
        yield r * single, max(math.log(max(multisets[r], 1)), r * single - math.lgamma(r + 1))


def _log_counts(
    keys: BoxKeys, found: Minimiser | None, half: list[int], n: int
) -> list[tuple[float, float]]:
    """For the first 1, 2, ... letters of a half, the logarithms of two numbers of count vectors.

    One counts those whose losses fit in the room, and the other leaves out their permutations.
    """
    runs = [[i for i in half if i in group] for group in map(set, keys.groups)]
    runs = sorted(filter(None, runs), key=lambda run: half.index(run[0]))
    best = [(math.inf, math.inf)] * len(half)
    for rate in [0, *(2**k / 2 for k in range(len(half).bit_length() + 2))] if found else [0]:
        base = rate - math.log(1 + 2 * math.pi * rate) / 2
        logs = [(base, base)]
        for run in runs:
            a, b = logs[-1]
            logs += [(a + c, b + d) for c, d in _log_sums(keys, found, run[0], len(run), rate)]
        best = [(min(a, c), min(b, d)) for (a, b), (c, d) in zip(best, logs[1:], strict=True)]
    for t, (ordered, distinct) in enumerate(best, 1):
        simplex = sum(math.log((n + j) / j) for j in range(1, t + 1))
        best[t - 1] = (
            min(ordered, simplex),
            distinct - max(ordered - simplex, 0) / 2 ** (distinct < ordered),
        )
    return best


def effort(keys: BoxKeys, found: Minimiser | None, n: int) -> Effort:
    """The estimate for the types below the level, or without `found` for the whole box."""
    formed = stored = lists = 0.0
    is_whole = keys.merges and not keys.statistic.error and not keys.total_bits
    for half in keys.halves:
        spread, held, before, values, spacing = 0.0, 1.0, 0.0, math.inf, 0
        for t, (ordered, distinct) in enumerate(_log_counts(keys, found, half, n), 1):
            span = magnitude(width(keys.box[i := half[t - 1]]))
            if found and is_whole:  # the second differences so far space the sums of one total
                k = found.counts[i]
                spacing = math.gcd(spacing, found.loss(i, k + 1) + found.loss(i, k - 1))
                values = magnitude(found.room // (spacing or 1) + 1)
            spread = min(math.hypot(spread, span), magnitude(n + 1))
            new = min(held * math.exp(min(max(ordered - before, 0), _CAP)), 1e300)
            held = min(new, math.exp(min(distinct, _CAP)), 0.7 * spread * values)
            formed, before = formed + new, ordered
            lists += spread * (span if t > 2 else 10)
            stored = max(stored, held if t < len(half) else new / spread)
    return Effort(formed, stored, lists)
