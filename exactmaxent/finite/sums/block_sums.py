"""Exact sums over any set of a small problem, as products of matrices.

For one total of the first half of the letters, a type has the weight c u_j v_k, and the set is a
matrix M of zeros and ones. Its sum is c uᵀMv. The long integers u and v are cut into digits of 16
bits, so that each product of float matrices stays below 2^53, and is exact.
"""

from itertools import combinations_with_replacement, product
from math import comb, prod
from typing import Any

import numpy as np
from flint import fmpq, fmpz

from exactmaxent.budget import Cost
from exactmaxent.costs import ARRAY_ENTRY, FUNCTION, STEP
from exactmaxent.finite.blocks.membership import Membership
from exactmaxent.finite.blocks.type_blocks import Block
from exactmaxent.finite.moment_sums import Drawn, Summation, Sums, division_cost
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.routes import Plan

_BITS = 16


def _digits(numbers: list[int]) -> Any:
    """A row of digits for each number, from the lowest up."""
    length = max(numbers).bit_length() // _BITS + 1
    data = b"".join(x.to_bytes(length * _BITS // 8, "little") for x in numbers)
    return np.frombuffer(data, "<u2").reshape(-1, length).astype(float)


def _half(working: WorkingSet, rows: Any, order: int) -> dict[Drawn, Any]:
    """The digits of each partial type's weight, times each product of up to `order` counts."""
    counts, letters = rows.tolist(), np.flatnonzero(rows.any(axis=0)).tolist()
    weights = [int(working.law.weight(k)) for k in counts]
    return {
        drawn: _digits(
            [w * prod(k[i] for i in drawn) for w, k in zip(weights, counts, strict=True)]
        )
        for degree in range(order + 1)
        for drawn in combinations_with_replacement(letters, degree)
    }


def _number(products: Any) -> int:
    """Σ products[a, b] 2^(16 (a + b))."""
    places = np.zeros(sum(products.shape), dtype=object)
    for a, row in enumerate(products):
        places[a : a + len(row)] += row.astype(object)
    return sum(x << _BITS * k for k, x in enumerate(places.tolist()))


def _matrix_sums(membership: Membership, matrix: Block, order: int) -> dict[Drawn, fmpq]:
    working, law = membership.working, membership.working.law
    halves: list[dict[Drawn, Any]] = []
    totals: dict[tuple[Drawn, Drawn], Any] = {}
    for rows, columns, inside in membership.masks(matrix):
        halves = halves or [_half(working, half, order) for half in matrix]
        ones = inside.astype(float)
        for second, tails in halves[1].items():
            by_row = ones @ tails[columns]
            for first, heads in halves[0].items():
                if len(first + second) <= order:
                    # A matrix has under 2^31 types, so these sums stay below 2^63.
                    found = (heads[rows].T @ by_row).astype(np.int64)
                    totals[first, second] = totals.get((first, second), 0) + found
    head, tail = (law.weight(half[0].tolist()) for half in matrix)
    constant = fmpq(law.weight(matrix.at(0, 0)), head * tail)
    return {a + b: constant * _number(found) for (a, b), found in totals.items()}


def plan(working: WorkingSet, order: int) -> Plan[Summation] | None:
    if (membership := Membership.of(working)) is None:
        return None
    size, letters = working.region.size, len(working.letters)
    digits, products = working.weight_bits / _BITS / 2 + 1, comb((letters + 1) // 2 + order, order)
    per_partial_type = (letters + 2 * products) * FUNCTION
    per_type = products * (1 + digits / 8) * ARRAY_ENTRY
    cost = membership.cost(per_partial_type, per_type, working.budget.seconds)
    joining = Cost(working.n * comb(letters + order, order) * (digits + 20) * digits * STEP)

    def run(_: int) -> Sums:
        totals: dict[Drawn, fmpz] = {}
        for matrix in membership.types.matrices():
            for drawn, value in _matrix_sums(membership, matrix, order).items():
                totals[drawn] = totals.get(drawn, fmpz(0)) + value.p
        wanted = (d for k in range(order + 1) for d in product(range(size), repeat=k))
        return Sums.of([totals.get(tuple(sorted(drawn)), fmpz(0)) for drawn in wanted], size)

    return Plan(Cost.of([cost, joining, division_cost(working, order)]), run)
