"""Exact weights under several linear constraints, from a generating function in two variables.

The first constraint's total is the exponent of t. The others are packed into the exponent of u, so
P = Σ_j P_j(u) t^j. The coefficients c_k(u) of t^k in P^N obey the recurrence

    P_0 k c_k = Σ_{j >= 1} ((N + 1) j - k) P_j c_{k-j},

so only a few are held at once. The time grows like n^(r+1) for r constraints, whatever the number
of letters.
"""

import math
from collections import deque
from collections.abc import Sequence
from itertools import accumulate, product

from flint import fmpz, fmpz_poly

from exactmaxent.budget import Budget, Cost, magnitude
from exactmaxent.finite.marginal import Band, Marginal
from exactmaxent.finite.route import Plan, Request, Summation, WorkingSet
from exactmaxent.finite.sums.generating import METHOD
from exactmaxent.finite.sums.moments import Drawn, draws, moments, nothing
from exactmaxent.numeric.bisection import first

_MAX_CONSTRAINTS = 4


def _sheared(band: Band, fixed: Band, n: int) -> Band:
    """Subtract the multiple of an equality that leaves the band the narrowest range of values."""

    def less(multiple: int) -> Band:
        values = tuple(a - multiple * b for a, b in zip(band.values, fixed.values, strict=True))
        shift = multiple * fixed.low
        return Band(values, band.low - shift, band.high - shift).from_zero(n)

    def rises(multiple: int) -> bool:  # the range is convex in the multiple
        return max(less(multiple).values) <= max(less(multiple + 1).values)

    return less(first(rises, -2 * max(band.values), 2 * max(band.values)))


def _arranged(marginal: Marginal) -> list[Band]:
    """Narrow bands, led by the one that takes the least work to step through."""
    n, bands = marginal.n, list(marginal.bands)
    for i in sorted(range(len(bands)), key=lambda i: max(bands[i].values)):
        if bands[i].low == bands[i].high:
            bands = [b if j == i else _sheared(b, bands[i], n) for j, b in enumerate(bands)]
    bands = [band.from_nearer_end(n) for band in bands]
    return sorted(bands, key=lambda band: (band.high + 1) / (n * max(band.values) + 1))


def _box_sum(sums: Sequence[fmpz], bands: Sequence[Band], radixes: Sequence[int]) -> fmpz:
    """Add the packed coefficients that lie in the bands, given their partial sums from 0."""
    inner, *others = bands
    total, last = fmpz(0), len(sums) - 1
    for place in product(*(range(max(band.low, 0), band.high + 1) for band in others)):
        start = sum(k * radix for k, radix in zip(place, radixes[1:], strict=False))
        low, high = start + max(inner.low, 0), start + inner.high + 1
        if low < high:
            total += sums[min(high, last)] - sums[min(low, last)]
    return total


def _completions(
    marginal: Marginal, bands: list[Band], wanted: list[Drawn], budget: Budget
) -> list[fmpz]:
    outer, *rest = bands
    power = marginal.n - len(wanted[0])
    radixes = list(
        accumulate((marginal.n * max(b.values) + 1 for b in rest), int.__mul__, initial=1)
    )
    terms = [
        (j, sum(band.values[c] * radix for band, radix in zip(rest, radixes, strict=False)), weight)
        for c, (j, weight) in enumerate(zip(outer.values, marginal.weights, strict=True))
    ]
    offset = min(shift for j, shift, _ in terms if not j)
    lead = sum(
        (fmpz_poly([w]).left_shift(shift - offset) for j, shift, w in terms if not j), fmpz_poly()
    )
    # At each k, the completions whose range in the first constraint ends there or just above.
    ends: dict[int, list[tuple[int, int]]] = {}
    for index, drawn in enumerate(wanted):
        _, low, high = outer.after(drawn)
        for side, k in ((1, high), (-1, low - 1))[: 1 + (low < high)]:
            ends.setdefault(k, []).append((side, index))
    found = [fmpz(0)] * len(wanted)
    start = (lead**power).left_shift(offset * power)
    window, running = deque([start], maxlen=max(1, min(max(outer.values), outer.high))), start
    for k in range(outer.high + 1):
        budget.check("The generating function", k / (outer.high + 1))
        if k:
            total = fmpz_poly()
            for j, shift, weight in terms:
                if 0 < j <= k:
                    total += window[j - 1].left_shift(shift) * (((power + 1) * j - k) * weight)
            window.appendleft(total.right_shift(offset) / (lead * k))
            running = running + window[0] if outer.low < outer.high else window[0]
        sums = list(accumulate(running.coeffs(), initial=fmpz(0))) if k in ends else []
        for side, index in ends.get(k, ()):
            found[index] += side * _box_sum(sums, [b.after(wanted[index]) for b in rest], radixes)
    return found


def plan_sums(working: WorkingSet, request: Request) -> Plan[Summation] | None:
    marginal = working.marginal
    if marginal is None or not 2 <= len(marginal.bands) <= _MAX_CONSTRAINTS:
        return None
    bands = _arranged(marginal)
    if any(band.low > band.high for band in bands):
        return nothing(METHOD, working, request)
    outer, *rest = bands
    steps, count = magnitude(outer.high + 1), len(draws(marginal, request.order))
    length = math.prod(magnitude(marginal.n * max(band.values) + 1) for band in rest)
    each = length * (5e-9 + working.weight_bits * 6e-12) + 1.5e-6
    passes = len(marginal.weights) + 2 + 4 * (outer.values.count(0) > 1) * math.log2(length + 1)
    boxes = count * math.prod(magnitude(band.high - band.low + 1) for band in rest[1:])
    cost = Cost(
        steps * passes * each + min(count, steps) * length * 3e-7 + boxes * 2e-6,
        (min(magnitude(max(outer.values)), steps) + 12) * length * (working.weight_bits / 8 + 40),
    )

    def completions(wanted: list[Drawn]) -> list[fmpz]:
        return _completions(marginal, bands, wanted, working.budget)

    cost = Cost.of([cost, request.finishing(working)])
    return Plan(METHOD, cost, lambda _: moments(working, request.order, completions))
