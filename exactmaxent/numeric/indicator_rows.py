"""Rows that take one value on a few letters and another on the rest, as those of margins do.

Such a row is a list like any other. What is computed here costs a step for each of those few
letters, and not for each entry.
"""

from collections.abc import Sequence
from heapq import heapify, heappop, heappush
from math import lcm
from typing import Any

from flint import fmpq

from exactmaxent.budget import checkpoint
from exactmaxent.numeric.real import ONE, ZERO, Number

MANY_INDICATORS = 12  # with fewer, their structure saves less than it costs to use


class Indicator(list[Number]):
    """The row that is `outside` + `step` at the `letters`, and `outside` elsewhere."""

    letters: Sequence[int]
    outside: fmpq
    step: fmpq

    @staticmethod
    def of(size: int, letters: Sequence[int], outside: fmpq, step: fmpq) -> "Indicator":
        row, inside = Indicator([outside]), outside + step
        row *= size
        for i in letters:
            row[i] = inside
        row.letters, row.outside, row.step = letters, outside, step
        return row


def ones(size: int) -> Indicator:
    return Indicator.of(size, (), ONE, ZERO)


def is_sparse(rows: Sequence[Sequence[Any]]) -> bool:
    """Whether many of the rows are indicators."""
    return sum(type(row) is Indicator for row in rows) >= MANY_INDICATORS


def columns(rows: Sequence[Sequence[Number]], chosen: Sequence[int]) -> list[Sequence[Number]]:
    """The rows at the chosen columns only, which are distinct."""
    is_all = bool(rows) and len(chosen) == len(rows[0]) and list(chosen) == sorted(chosen)
    if not is_sparse(rows):
        return [list(row if is_all else map(row.__getitem__, chosen)) for row in rows]
    if is_all:
        return list(rows)
    places = {letter: k for k, letter in enumerate(chosen)}
    return [
        Indicator.of(
            len(chosen), [places[i] for i in row.letters if i in places], row.outside, row.step
        )
        if isinstance(row, Indicator)
        else list(map(row.__getitem__, chosen))
        for row in rows
    ]


def has_product_solution(rows: Sequence[Sequence[Number]]) -> bool:
    """Whether the rows are indicators that the product of their targets annuls, and it is positive.

    That product is the independent table, if the rows are the margins of separate axes.
    """
    indicators = [row for row in rows if isinstance(row, Indicator) and row.step != 0]
    if len(indicators) < len(rows):
        return False
    targets = [-row.outside / row.step for row in indicators]
    scale, x = lcm(*(int(t.q) for t in targets)), [1] * len(rows[0])
    shares = [int(t * scale) for t in targets]
    for row, share in zip(indicators, shares, strict=True):
        for i in row.letters:
            x[i] *= share
    total = sum(x)
    return min(x) > 0 and all(
        sum(map(x.__getitem__, row.letters)) * scale == share * total
        for row, share in zip(indicators, shares, strict=True)
    )


def _differences(row: Sequence[Any]) -> tuple[dict[int, Any], fmpq]:
    """The nonzero u_i - u_last, over a scale that makes them whole for an indicator."""
    if not isinstance(row, Indicator):
        return {i: u - row[-1] for i, u in enumerate(row) if u != row[-1]}, ONE
    if row[-1] == row.outside:
        return (dict.fromkeys(row.letters, 1), row.step) if row.step != 0 else ({}, ONE)
    return dict.fromkeys(set(range(len(row))).difference(row.letters), -1), row.step


def sparse_relations(rows: Sequence[Sequence[Any]]) -> dict[int, dict[int, Number]]:
    """`linear.relations` for rational rows, by elimination on their nonzero entries.

    Subtracting the last column from the others keeps the relations, and makes indicators sparse.
    That column gets the key -1, and the share of row j in a combination the key -2 - j.
    """
    basis: list[tuple[int, dict[int, Any]]] = []  # each with 1 at its pivot, 0 at earlier pivots
    ranks: dict[int, int] = {}
    scales, found = [], {}
    for j, row in enumerate(rows):
        checkpoint("Exact linear algebra")
        entries, scale = _differences(row)
        scales.append(scale)
        entries[-2 - j] = 1
        if row[-1] != 0:
            entries[-1] = row[-1] / scale
        pending = [ranks[i] for i in entries.keys() & ranks.keys()]
        heapify(pending)
        while pending:
            pivot, source = basis[heappop(pending)]
            factor: Any = entries.get(pivot)
            for i, value in source.items() if factor is not None else ():
                if i not in entries:
                    entries[i] = -factor * value
                    if i in ranks:
                        heappush(pending, ranks[i])
                elif (rest := entries[i] - factor * value) != 0:
                    entries[i] = rest
                else:
                    del entries[i]
        if (pivot := max(entries)) < -1:
            earlier = sorted(-2 - key for key in entries)[:-1]
            found[j] = {k: -entries[-2 - k] * scale / scales[k] for k in earlier}
            continue
        if (top := entries[pivot]) != 1:
            inverse = -1 if top == -1 else ONE / top
            entries = {i: value * inverse for i, value in entries.items()}
        ranks[pivot] = len(basis)
        basis.append((pivot, entries))
    return found
