"""The p-values from the network: 1 less the probability of the less extreme tables.

The weights of states are floats with a bound on their rounding, or balls where that leaves too few
digits, or integers. Only positive numbers are added and multiplied.
"""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpz

from exactmaxent.budget import Cost, advance, current
from exactmaxent.costs import RATIONAL, STEP, multiplication
from exactmaxent.inference.contingency.cell_keys import REMEDY
from exactmaxent.inference.contingency.near_ties import NearTies
from exactmaxent.inference.contingency.network import Network
from exactmaxent.inference.contingency.partial_tables import WORK, PartialTables
from exactmaxent.inference.contingency.two_way import log_factorials
from exactmaxent.numeric import decimals
from exactmaxent.numeric.precision import bits_for, floor_mid, plus_minus, precision
from exactmaxent.problem.generating_function import progression

Factors = list[list[Any]]  # for each cell, an array over its window

_BATCH = 2**15  # entries that stay in the cache
_BLOCK = 64  # floats that are added at a time
_UNDERFLOW = arb((1, -900))  # bounds what it does to a sum of weights, which is at most 1
_FLOAT_DIGITS = 13
_ATTEMPTS = 3


def _state_weights(half: PartialTables, windows: list[list[range]], factors: Factors) -> Any:
    weights = np.ones(1, factors[0][0].dtype)
    for column, vectors, edges, sources, starts, copies in half.layers:
        cells = zip(factors, windows, vectors, strict=True)
        entries = (row[column][k - spans[column].start] for row, spans, k in cells)
        own, parts = math.prod(entries, start=copies.astype(weights.dtype)), []
        cuts = np.unique(starts.searchsorted(np.arange(0, len(edges), _BATCH), "right") - 1)
        for some, end in zip(np.split(starts, cuts[1:]), [*starts[cuts[1:]], None], strict=True):
            advance(WORK)
            terms = weights.take(sources[some[0] : end]) * own.take(edges[some[0] : end])
            parts.append(np.add.reduceat(terms, some - some[0]))
        weights = np.concatenate(parts)
    return weights


def _running_sums(weights: Any, begins: Any) -> Any:
    """The sums from the first state of each node, by doubling their length (Hillis and Steele)."""
    lengths = np.diff(begins)
    depths, step = np.arange(len(weights)) - np.repeat(begins[:-1], lengths), 1
    while step < lengths.max():
        weights[step:] += weights[:-step] * (depths[step:] >= step)
        step *= 2
    return weights


class _Weights:
    """The weights of the states, and that of the tables that are surely less extreme."""

    def __init__(self, network: Network, factors: Factors) -> None:
        self._near, self._far = near, far = [
            _state_weights(half, network.keys.windows, factors)
            for half in (network.near, network.far)
        ]
        advance(WORK)
        inside = network.doubtful.starts
        some = np.flatnonzero(inside > network.begins)
        if far.dtype == object:
            before = np.concatenate([[0], far.cumsum()])
            sums = before[inside[some]] - before[network.begins[some]]
        else:
            sums = _running_sums(far.copy(), network.far.begins)[inside[some] - 1]
        self.inside = _total(near[some] * sums)

    def of_pairs(self, pairs: tuple[Any, Any]) -> Any:
        return _total(self._near[pairs[0]] * self._far[pairs[1]])


def _total(terms: Any) -> Any:
    if terms.dtype == object or not len(terms):
        return sum(terms.tolist())
    return math.fsum(np.add.reduceat(terms, np.arange(0, len(terms), _BLOCK)).tolist())


class TableWeights:
    """The p-value and the mid-p value of a network's table."""

    def __init__(self, network: Network, ties: NearTies) -> None:
        self._network, self._keys, self._table = network, network.keys, network.keys.table
        self._layers, self._ties = [*network.near.layers, *network.far.layers], ties

    def _sums(self, factors: Factors) -> list[Any]:
        """The weights of the tables that are surely less extreme, that tie, and that are open."""
        found = _Weights(self._network, factors)
        return [found.inside, found.of_pairs(self._ties.tied), found.of_pairs(self._ties.open)]

    def _factors(self, make: Callable[[range, fmpq], Sequence[Any]], dtype: Any) -> Factors:
        """`make` takes a window and a count z, and gives numbers in proportion to z^k/k!."""
        found, table = [], self._table
        for run in self._keys.runs:
            mean = fmpq(sum(table.rows[i] for i in run), len(run) * table.n)
            pairs = zip(self._keys.windows[run.start], table.columns, strict=True)
            found += [[np.array(make(span, mean * c), dtype) for span, c in pairs]] * len(run)
        return found

    def _cost(self, bits: float, each: float) -> Cost:
        """Of sums in objects of this length, whose operations take `each` at the least."""
        sizes = [len(layer.edges) + layer.vectors.size / 2 for layer in self._layers]
        tables = sum(len(span) for row in self._keys.windows for span in row)
        seconds = (sum(sizes) + tables) * (4 * each + multiplication(bits / 2))
        held = self._network.near.held + self._network.far.held
        return Cost(seconds, held + (2 * max(sizes) + tables) * (100 + bits / 8))

    def exact(self) -> tuple[fmpq, fmpq]:
        def falling(span: range, _: fmpq) -> list[fmpz]:
            return list(accumulate(span[:0:-1], mul, initial=fmpz(1)))[::-1]

        spans = [span for row in self._keys.windows for span in row]
        bits = sum(len(span) * span.stop.bit_length() for span in spans) / 2
        cost = Cost.of([self._cost(bits, STEP), self._table.fraction_cost()])
        current().require(cost, f"{WORK}, in fractions,", "ask for a few digits")
        factors, observed = self._factors(falling, object), self._table.counts
        scale, own = self._table.probability(), math.prod(self._keys.observed(factors))
        found = [fmpq(total, own) for total in self._sums(factors)[:2]]
        for counts, number, side in self._ties.decided:
            if side <= 0:
                pairs = list(zip(sorted(observed), sorted(counts), strict=True))
                top = math.prod(progression(b + 1, 1, a - b) for a, b in pairs if a > b)
                bottom = math.prod(progression(a + 1, 1, b - a) for a, b in pairs if b > a)
                found[side + 1] += fmpq(number * top, bottom)
        return 1 - scale * found[0], 1 - scale * (found[0] + found[1] / 2)

    def _shares(self, in_floats: bool) -> list[arb]:
        """`_sums` as probabilities, at the current precision."""

        def poisson(span: range, z: fmpq) -> list[arb]:
            terms = list(accumulate((arb(z) / k for k in span[1:]), mul, initial=arb(1)))
            total = sum(terms, arb(0))
            return [term / total for term in terms]

        balls = self._factors(poisson, object)
        scale = self._table.log_probability().exp() / math.prod(self._keys.observed(balls))
        if not in_floats:
            return [scale * total for total in self._sums(balls)]
        # Each factor is rounded and multiplied once, and each sum rounds as often as it has terms.
        roundings = 4 * len(self._table.counts) + 2 * _BLOCK + 64
        roundings += sum(int(np.diff(a.starts, append=len(a.edges)).max()) for a in self._layers)
        error = 1 + plus_minus(arb((2 * roundings, -53)).expm1() / 2)
        with np.errstate(under="ignore"):
            totals = self._sums([[a.astype(float) for a in row] for row in balls])
        return [scale * (total * error + plus_minus(_UNDERFLOW)) for total in totals]

    def _pvalues(self, shares: list[arb], decide: bool) -> list[arb]:
        """Unless it is to `decide` the open tables, they may count in full or not at all."""
        *found, undecided = shares
        base = self._table.log_probability() + log_factorials(self._table.counts)
        for counts, number, side in self._ties.decided if decide else ():
            if side <= 0:
                found[side + 1] += number * (base - log_factorials(counts)).exp()
        pvalue = 1 - found[0] - (0 if decide else undecided.union(0))
        return [pvalue, pvalue - found[1] / 2]

    def enclosed(self, digits: int) -> list[arb]:
        """Balls with these digits. Open tables are decided only if their probability matters."""
        guard = 2 * self._table.n.bit_length() + 32

        def is_narrow(value: arb) -> bool:
            return value > 0 and value.rel_accuracy_bits() > digits * math.log2(10) + 2

        def attempt(bits: int, in_floats: bool) -> list[arb] | None:
            with precision(bits + guard):
                shares = self._shares(in_floats)
                for decide in (False, True) if is_narrow(1 - shares[0]) else ():
                    if not all(map(is_narrow, values := self._pvalues(shares, decide))):
                        continue
                    is_final = decide and not in_floats
                    if is_final or all(decimals.bits_in_doubt(v, digits) < 0 for v in values):
                        return values
            return None

        if digits <= _FLOAT_DIGITS and (found := attempt(64, True)):
            return found
        with precision(guard):  # the mid-p value is at least half the observed probability
            bits = bits_for(digits) - floor_mid(self._table.log_probability() / math.log(2))
        for _ in range(_ATTEMPTS):
            current().require(self._cost(2 * bits, RATIONAL), WORK, "ask for fewer digits", REMEDY)
            if found := attempt(bits, False):
                return found
            bits *= 2
        raise ArithmeticError("The weights of the tables lost their digits. Please report this.")
