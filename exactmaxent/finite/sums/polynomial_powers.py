"""A few coefficients of Q = P^N, or of its partial sums P^N/(1 - t), by the cheapest of three ways.

Q obeys P Q' = N P' Q. So its coefficients, which are integers, obey

    P_0 k c_k = Σ_{j >= 1} ((N + 1) j - k) P_j c_{k-j}.

Stepping through this is quadratic in N, but suits a sparse P. Multiplying its step matrices by
binary splitting is quasi-linear (see Johansson, 2013). Either carries the partial sum along.
Repeated squaring suits a long, dense P and a small N.
"""

import math
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, cast

from flint import fmpq, fmpz, fmpz_mat, fmpz_poly

from exactmaxent.budget import Budget, Cost, advance, magnitude
from exactmaxent.costs import BIT, FLINT_ENTRY, FUNCTION, STEP, multiplication
from exactmaxent.numeric.rational import common_factor
from exactmaxent.routes import Plan, cheapest

_WORK = "The generating function"
_MAX_ORDER = 200  # the longest recurrence for which binary splitting is considered


class _Power(NamedTuple):
    """P^power, divided by 1 - t if `summed`. P is Σ terms[j] t^j, and P_0 is positive."""

    terms: Mapping[int, int]
    power: int
    summed: bool

    def recurrence(self) -> list[tuple[int, int, int]]:
        """Triples (j, a, b) with P_0 k c_k = Σ (a - b k) c_{k-j}."""
        return [(j, (self.power + 1) * j * w, w) for j, w in sorted(self.terms.items()) if j and w]


def _stepped(
    series: _Power, wanted: Collection[int], start: int = 0, state: Sequence[fmpz] = ()
) -> dict[int, fmpz]:
    """The wanted coefficients by the recurrence, from 0 or from a `state` (see `_Steps`)."""
    rule, lead, last = series.recurrence(), series.terms[0], max(wanted)
    order = rule[-1][0] if rule else 1
    window = deque(state[:order] or [fmpz(lead) ** series.power, *[fmpz(0)] * (order - 1)], order)
    latest = state[-1] if state and series.summed else window[0]
    found = {start: latest} if start in wanted else {}
    for k in range(start + 1, last + 1):
        if not k % 64:
            advance(_WORK, k / last)
        value = fmpz(0)
        for j, a, b in rule:
            value += window[j - 1] * (a - b * k)
        window.appendleft(value / (lead * k))
        latest = latest + window[0] if series.summed else window[0]
        if k in wanted:
            found[k] = latest
    return found


_Transition = tuple[fmpz_mat, fmpz]  # a matrix over a common denominator


class _Steps:
    """The matrices that advance the state (c_k, ..., c_{k-deg P+1}), multiplied in a binary tree.

    If the series is summed, the state ends with c_0 + ... + c_k. Each leaf advances k by `stride`.
    """

    def __init__(self, series: _Power, stride: int) -> None:
        self._rule, self._lead = series.recurrence(), series.terms[0]
        self._degree, self.stride = self._rule[-1][0], stride
        self.order = self._degree + series.summed
        self._leaf = self.symbolic(stride)

    def symbolic(self, steps: int) -> tuple[list[fmpz_poly], fmpz_poly]:
        """The matrix from k to k + steps: its entries by rows and their common denominator.

        They are polynomials in k, so that a leaf costs one evaluation.
        """
        size, zero = self.order, fmpz_poly()
        rows = [[fmpz_poly([int(i == j)]) for j in range(size)] for i in range(size)]
        denominator = fmpz_poly([1])
        for step in range(1, steps + 1):
            factors = [(rows[j - 1], fmpz_poly([a - b * step, -b])) for j, a, b in self._rule]
            divisor = fmpz_poly([self._lead * step, self._lead])
            head = [sum((row[i] * factor for row, factor in factors), zero) for i in range(size)]
            older = ([entry * divisor for entry in row] for row in rows[: self._degree - 1])
            sums = (
                [entry * divisor + new for entry, new in zip(row, head, strict=True)]
                for row in rows[self._degree :]
            )
            rows = [head, *older, *sums]
            denominator *= divisor
        return [entry for row in rows for entry in row], denominator

    def at(self, leaf: tuple[list[fmpz_poly], fmpz_poly], k: int) -> _Transition:
        """The value at k of a result of `symbolic`."""
        point = fmpz(k)
        return fmpz_mat(self.order, self.order, [entry(point) for entry in leaf[0]]), leaf[1](point)

    def between(self, low: int, high: int) -> _Transition:
        """The matrix from k = low × stride to k = high × stride."""
        if high - low == 1:
            return self.at(self._leaf, low * self.stride)
        middle = (low + high) // 2
        (early, a), (late, b) = self.between(low, middle), self.between(middle, high)
        matrix, denominator = late * early, a * b
        # After L steps the entries and the denominator share a factor close to L!, which is over
        # half of their digits. It pays to cancel it at every second level of the tree.
        if high - low >= 4 and (high - low).bit_length() % 2:
            advance(_WORK)
            common = common_factor(denominator, matrix.entries())
            return matrix / common, denominator / common
        return matrix, denominator


def _stride(steps: float) -> int:
    """The number of steps in each leaf of the product tree."""
    return int(min(64, max(4, math.sqrt(steps) / 5)))


def _blocks(order: float) -> int:
    """Into how many trees to cut the steps: applying one costs order², merging two order³."""
    return int(min(max(1.2 * order**2, 2), 1000))


def _split(series: _Power, wanted: Collection[int]) -> dict[int, fmpz]:
    """The wanted coefficients by binary splitting, and the last few steps one at a time."""
    lead = fmpz(series.terms[0])
    steps = _Steps(series, _stride(max(wanted)))
    leaves, rest = divmod(min(wanted), steps.stride)
    blocks = _blocks(steps.order)
    state, held = fmpz_mat([[1]] + [[0]] * (steps.order - 1)), 0
    if series.summed:
        state[steps.order - 1, 0] = 1
    for low, high in pairwise(sorted({leaves * i // blocks for i in range(blocks + 1)})):
        advance(_WORK, low / leaves)
        matrix, denominator = steps.between(low, high)
        # c_k is a multiple of P_0^(N - k), so the state is kept divided by P_0^(N - held).
        needed = min(high * steps.stride, series.power)
        factor, held = fmpq(lead ** (needed - held), denominator), needed
        state = matrix * (state * factor.p) / factor.q
    matrix, denominator = steps.at(steps.symbolic(rest), leaves * steps.stride)
    state = matrix * (state * lead ** (series.power - held)) / denominator
    return _stepped(series, wanted, leaves * steps.stride + rest, state.entries())


def _squared(series: _Power, wanted: Collection[int]) -> dict[int, fmpz]:
    """The wanted coefficients by repeated squaring of truncated polynomials."""
    length = max(wanted) + 1
    base = fmpz_poly([series.terms.get(j, 0) for j in range(max(series.terms) + 1)])
    result = fmpz_poly([1])
    for bit in f"{series.power:b}":
        advance(_WORK)
        result = result.mul_low(result, length)
        if bit == "1":
            result = result.mul_low(base, length)
    if not series.summed:
        return {k: result[k] for k in wanted}
    found, running = {}, fmpz(0)
    for k in range(length):
        running += result[k]
        if k in wanted:
            found[k] = running
    return found


def _splitting_cost(steps: float, order: float, terms: int, bits: float, step_bits: int) -> Cost:
    """The cost of the leaves, of each level of the trees, and of applying their roots.

    `bits` is the length of a coefficient, and `step_bits` that of a factor in the recurrence. The
    numerical factors here and below are fitted to timings, and only steer the choice.
    """
    stride = _stride(steps)
    each = 6 * STEP + 2 * stride**2 * step_bits * BIT
    seconds = 1.5 * stride * order * (order + terms) * each
    each = 2 * STEP + stride * (FLINT_ENTRY + stride * step_bits * BIT)
    seconds += steps / stride * order**2 * each
    span, length = 2.0 * stride, 0.0
    while span < 1.5 * steps / _blocks(order) and span < 1e30:
        length = span / 2 * max(step_bits - 0.8 * math.log2(span), 4)
        seconds += steps / span * (0.9 * order**3 + order**2) * multiplication(length)
        span *= 2
    seconds += 0.15 * _blocks(order) * order * (order + 3) * multiplication(bits)
    return Cost(seconds, order**2 * (length * 3 + stride**2 * step_bits) + order * bits)


def plan_coefficients(
    terms: Mapping[int, int], power: int, wanted: Collection[int], budget: Budget, summed: bool
) -> Plan[Callable[[], dict[int, fmpz]]]:
    """The cheapest plan for {k: c_k} at the `wanted` k, which should lie close to each other.

    c_k is the coefficient of t^k in (Σ terms[j] t^j)^power, or if `summed` their sum up to k.
    """
    if not wanted:
        return Plan(Cost(0), dict)
    series = _Power(terms, power, summed)
    steps = magnitude(max(wanted))
    order, count = magnitude(max(terms) + summed), len(terms) + summed
    summing = 2 * steps * STEP if summed else 0.0
    bits = magnitude(power) * math.log2(sum(terms.values())) + 64
    step_bits = (power * max(terms) * max(terms.values())).bit_length()
    stepping = 1.5 * STEP + (1.3 * bits * (1 + step_bits // 64) + 20 * order) * BIT
    squaring = 4 * multiplication(steps * (bits + 16)) + 2 * power.bit_length() * FUNCTION
    costs: dict[Any, Cost] = {
        _stepped: Cost(steps * count * stepping, (order + 1) * (bits / 8 + 100)),
        _squared: Cost(squaring + summing, steps * (bits + 64) * 2),
    }
    if 1 <= order <= _MAX_ORDER and steps > 16 and series.recurrence():
        costs[_split] = _splitting_cost(steps, order, count, bits, step_bits)
    plans = (Plan(cost, partial(way, series, wanted)) for way, cost in costs.items())
    return cast(Plan[Any], cheapest(plans, budget))
