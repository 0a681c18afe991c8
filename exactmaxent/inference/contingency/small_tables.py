"""The p-values of a small table, from the tables that are at most as extreme, in exact integers.

Columns are added one at a time. Partial tables merge if they leave the same row totals, their
*node*, and have the same value, which is Π k!, Π k^k, or a multiple of Σ k²/(r c). Nothing is
rounded, and this needs no NumPy.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate, repeat
from operator import add, mul
from typing import NamedTuple

from flint import fmpq

from exactmaxent.budget import Cost, advance, magnitude
from exactmaxent.costs import FUNCTION, STEP, multiplication
from exactmaxent.inference.contingency.two_way import TwoWay, multinomial
from exactmaxent.problem.law import Counts

Terms = list[list[int]]  # of a column: for each row, the value of each count
Join = Callable[[int, int], int]


def _terms(table: TwoWay, kind: str) -> list[Terms]:
    counts = range(min(table.rows[-1], table.columns[0]) + 1)
    if kind != "chi2":
        values = [k**k if kind == "llr" else math.factorial(k) for k in counts]
        return [[values] * len(table.rows)] * len(table.columns)
    by_row, by_column = ([math.lcm(*m) // x for x in m] for m in (table.rows, table.columns))
    return [[[a * b * k * k for k in counts] for a in by_row] for b in by_column]


def _ways(node: Counts, total: int, terms: Terms, join: Join) -> list[tuple[Counts, int, int]]:
    """Each way to fill a column: what it leaves of the node, its value and its weight."""
    ways: list[tuple[Counts, int, int, int]] = [((), total, int(join is mul), 1)]
    room = sum(node)
    for most, term in zip(node, terms, strict=True):
        room -= most
        ways = [
            ((*left, most - k), rest - k, join(value, term[k]), weight * math.comb(rest, k))
            for left, rest, value, weight in ways
            for k in range(max(rest - room, 0), min(most, rest) + 1)
        ]
    return [(left, value, weight) for left, _, value, weight in ways]


class _Split(NamedTuple):
    """A row's total in the last two columns. The lists are indexed by its count in one of them."""

    values: list[int]  # of both cells; 0 where the count is too small for the other column
    binomials: list[int]
    least: int


def _split(terms: list[Terms], join: Join, row: int, total: int) -> _Split:
    own, other = terms[1][row], terms[0][row]
    start = max(total - len(other) + 1, 0)
    values = list(map(join, own[start : total + 1], other[total - start :: -1]))
    binomials = list(map(math.comb, repeat(total), range(start + len(values))))
    return _Split([0] * start + values, binomials, min(values))


def _endings(
    node: Counts, total: int, splits: list[_Split], join: Join, limit: int
) -> list[tuple[int, int]]:
    """The values up to a limit that the last two columns can have, sorted, with their weights.

    One of the columns has this total.
    """
    floors = list(accumulate([split.least for split in reversed(splits)], join))
    if floors.pop() > limit:
        return []
    ways, room = [(total, int(join is mul), 1)], sum(node)
    for most, (values, binomials, _) in zip(node[:-2], splits, strict=False):
        room, roof = room - most, _room(join, limit, floors.pop())
        ways = [
            (rest - k, joined, weight * binomials[k])
            for rest, value, weight in ways
            for k in range(max(rest - room, 0), min(most, rest) + 1)
            if (joined := join(value, values[k])) <= roof
        ]
    (a, b), ((first, xs, _), (second, ys, _)) = node[-2:], splits[-2:]
    return sorted(
        [
            (end, weight * xs[k] * ys[rest - k])
            for rest, value, weight in ways
            for k in range(rest - b if rest > b else 0, (a if a < rest else rest) + 1)
            if (end := join(value, join(first[k], second[rest - k]))) <= limit
        ]
    )


def _room(join: Join, limit: int, value: int) -> int:
    """The greatest value that can join this one within the limit."""
    return limit // value if join is mul else limit - value


def pvalues(table: TwoWay, kind: str) -> tuple[fmpq, fmpq]:
    """The p-value and the mid-p value."""
    if len(table.rows) == 1:
        return fmpq(1), fmpq(1, 2)
    terms, join, columns = _terms(table, kind), add if kind == "chi2" else mul, table.columns
    cells = enumerate(table.counts)
    level = reduce(join, (terms[at % len(columns)][at // len(columns)][k] for at, k in cells))
    nodes: dict[Counts, dict[int, int]] = {table.rows: {int(join is mul): 1}}
    for j in range(2, len(columns)):
        after: dict[Counts, dict[int, int]] = {}
        for node, values in nodes.items():
            advance("The enumeration")
            for left, step, factor in _ways(node, columns[j], terms[j], join):
                # Only χ² tells rows apart by their totals.
                merged = after.setdefault(left if join is add else tuple(sorted(left)), {})
                for value, weight in values.items():
                    value = join(value, step)
                    merged[value] = merged.get(value, 0) + weight * factor
        nodes = after
    less = up_to = 0
    known: dict[tuple[int, int], _Split] = {}
    for node, values in nodes.items():
        advance("The enumeration")
        splits = []
        for row, total in enumerate(node):
            if (key := (row if join is add else 0, total)) not in known:
                known[key] = _split(terms, join, *key)
            splits.append(known[key])
        if not (found := _endings(node, columns[1], splits, join, _room(join, level, min(values)))):
            continue
        ends, weights = zip(*found, strict=True)
        before, orders = list(accumulate(weights, initial=0)), int(multinomial(node))
        for value, weight in values.items():
            less += orders * weight * before[bisect_right(ends, _room(join, level - 1, value))]
            up_to += orders * weight * before[bisect_right(ends, _room(join, level, value))]
    whole = multinomial(table.rows) * math.comb(columns[0] + columns[1], columns[1])
    return fmpq(whole - less, whole), fmpq(2 * whole - less - up_to, 2 * whole)


def _vectors(tops: Sequence[int], total: int) -> float:
    """About how many vectors up to `tops` have this total, or fewer."""
    total = min(total, sum(tops) - total)
    box = math.prod(magnitude(min(top, total) + 1) for top in tops[:-1])
    return min(box, magnitude(math.comb(total + len(tops) - 1, len(tops) - 1)))


def cost(table: TwoWay) -> Cost:
    """It allows for no merging of values, so it is often far too high."""
    rows, used, edges, entries, paths, ways = table.rows, 0, 0.0, 0.0, 1.0, 1.0
    for total in (*table.columns[2:], *table.columns[1:2]):
        entries += (paths := min(paths * ways, 1e100))
        ways = _vectors(rows, total)
        edges = min(edges + max(_vectors(rows, used) / len(rows), 1) * ways, 1e100)
        used += total
    bits = min(magnitude(table.n) * table.n.bit_length(), 1e100)
    longest = magnitude(min(rows[-1], table.columns[0]))
    seconds = (edges + entries + longest) * (FUNCTION + 10 * multiplication(bits / 2) - 5 * STEP)
    return Cost(seconds, (paths + ways + longest) * (200 + bits / 4))
