"""Exact linear algebra and linear programs over rationals and exact reals.

Rows are short lists of numbers whose signs are decided exactly, so no tolerance appears.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import starmap
from operator import mul
from typing import Any, NamedTuple, TypeAlias

from flint import arb, arb_mat, fmpq, fmpq_mat

from exactmaxent.budget import checkpoint
from exactmaxent.numeric.indicator_rows import Indicator, is_sparse, sparse_relations
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.real import ONE, ZERO, Number, ball, balls, sign, total

Row: TypeAlias = Sequence[Number]
_MANY_ROWS = 12  # from here on, FLINT repays the conversion


def dot(left: Row, right: Row) -> Number:
    if isinstance(left, Indicator) and left.letters and set(map(type, right)) == {fmpq}:
        inside = sum(map(right.__getitem__, left.letters), ZERO)
        return left.outside * sum(right, ZERO) + left.step * inside
    return total(starmap(mul, zip(left, right, strict=True)))


def ball_dot(left: Iterable[arb], right: Iterable[arb | int]) -> arb:
    """`dot` for balls, at the working precision."""
    return sum(map(mul, left, right), arb(0))


def ball_matrix(rows: Sequence[Row]) -> arb_mat:
    """At least one row, at the working precision."""
    rational: Any = rows
    try:
        return arb_mat(fmpq_mat(rational))
    except TypeError:
        return arb_mat(list(map(balls, rows)))


def are_rational(rows: Sequence[Row]) -> bool:
    return all(isinstance(row, Indicator) or set(map(type, row)) <= {fmpq} for row in rows)


def _eliminate(rows: list[list[Number]], pivot: int, column: int) -> None:
    """Make `column` a unit vector, with its 1 in the row `pivot`."""
    scale = 1 / rows[pivot][column]
    source = rows[pivot] = [value * scale for value in rows[pivot]]
    source[column] = ONE
    for i, row in enumerate(rows):
        factor = row[column]
        if i != pivot and sign(factor):
            checkpoint("Exact linear algebra")
            row = rows[i] = [a - factor * b if b else a for a, b in zip(row, source, strict=True)]
        row[column] = ONE if i == pivot else ZERO


def _rational_relations(rows: Any) -> dict[int, dict[int, Number]]:
    reduced, rank = fmpq_mat(rows).transpose().rref()
    pivots: list[int] = []
    found: dict[int, dict[int, Number]] = {}
    for j in range(len(rows)):
        if len(pivots) < rank and reduced[len(pivots), j] != 0:
            pivots.append(j)
        else:
            found[j] = {i: c for k, i in enumerate(pivots) if (c := reduced[k, j]) != 0}
    return found


def _relations_with(rows: Sequence[Row], last: Row) -> dict[int, dict[int, Number]]:
    """`relations` for rational rows and then any other.

    The unit vectors are expressed in rationals, and then weighted by the last row's entries. So
    each coefficient is one flat sum, where elimination would nest the irrational numbers.
    """
    count, places = len(rows), range(len(last))
    units = [[ONE if i == k else ZERO for i in places] for k in places]
    known = _rational_relations([*rows, *units])
    terms = defaultdict[int, list[Number]](list)
    for k, value in enumerate(last, count):
        checkpoint("Exact linear algebra")
        for j, share in known.pop(k, {k: ONE}).items():
            terms[j].append(share * value)
    shares = {j: share for j in sorted(terms) if sign(share := total(terms[j]))}
    return known | {count: shares} if all(j < count for j in shares) else known


def relations(rows: Sequence[Row]) -> dict[int, dict[int, Number]]:
    """For each row that is a combination of earlier independent rows, its nonzero coefficients."""
    if len(rows) < 2:
        return {0: {}} if rows and not any(map(sign, rows[0])) else {}
    width = len(rows[0])
    if width and is_sparse(rows) and are_rational(rows):
        return sparse_relations(rows)
    if len(rows) >= _MANY_ROWS and all(set(map(type, row)) == {fmpq} for row in rows[:-1]):
        if set(map(type, rows[-1])) == {fmpq}:
            return _rational_relations(rows)
        if width <= max(4 * len(rows), 400):  # it takes a square matrix of that width
            return _relations_with(rows[:-1], rows[-1])
    if width > 40 * len(rows) and not relations([row[:: width // (4 * len(rows))] for row in rows]):
        return {}  # a few columns already show that the rows are independent
    work = [
        [*row, *(ONE if i == j else ZERO for j in range(len(rows)))] for i, row in enumerate(rows)
    ]
    found = {}
    for i in range(len(rows)):
        row = work.pop(0)
        column = next((j for j in range(width) if sign(row[j])), None)
        if column is None:
            found[i] = {j: -row[width + j] for j in range(i) if sign(row[width + j])}
        elif work:
            work.append(row)
            _eliminate(work, len(work) - 1, column)
            work.pop()
    return found


def independent(rows: Sequence[Row]) -> list[int]:
    """The places of the rows that are no combination of earlier ones."""
    dependent = relations(rows)
    return [j for j in range(len(rows)) if j not in dependent]


def combination(rows: Sequence[Row], target: Row) -> dict[int, Number] | None:
    """The nonzero multiples of independent rows that sum to the target; None outside their span."""
    return relations([*rows, target]).get(len(rows))


class Program(NamedTuple):
    """The outcome of a linear program: an optimal point, or a proof that there is no point.

    The proof is a vector y with y·A >= 0 in every column and y·b < 0.
    """

    point: list[Number] | None
    refutation: list[Number]


def _steepest(costs: dict[int, Number]) -> int:
    """Only the speed depends on this choice, so irrational costs are compared roughly."""
    if all(isinstance(cost, fmpq) for cost in costs.values()):
        return min(costs, key=costs.__getitem__)  # type: ignore[arg-type]
    with precision(128):
        return min(costs, key=lambda j: ball(costs[j]).mid())


def _descend(
    tableau: list[list[Number]], basis: list[int], reduced_costs: Callable[[], Row]
) -> None:
    """Run the simplex method on a cost that is bounded below."""
    stalled = 0
    while improving := {j: cost for j, cost in enumerate(reduced_costs()) if sign(cost) < 0}:
        # Dantzig's rule is quick; Bland's (1977), after a run of degenerate pivots, cannot cycle.
        column = _steepest(improving) if stalled <= len(basis) else min(improving)
        pivot, least = -1, ZERO
        for i in sorted(range(len(basis)), key=basis.__getitem__):
            if sign(tableau[i][column]) > 0:
                step = tableau[i][-1] / tableau[i][column]
                if pivot < 0 or sign(step - least) < 0:
                    pivot, least = i, step  # type: ignore[assignment]
        stalled = 0 if sign(least) else stalled + 1
        _eliminate(tableau, pivot, column)
        basis[pivot] = column


def minimise(rows: Sequence[Row], targets: Row, cost: Row | None = None) -> Program:
    """Minimise cost·x over x >= 0 with rows·x = targets. With no cost, find any such x."""
    height, width = len(rows), len(rows[0])
    sides = [-1 if sign(target) < 0 else 1 for target in targets]
    tableau = [
        [*(side * a for a in row), *(ONE if i == j else ZERO for j in range(height)), side * b]
        for i, (row, b, side) in enumerate(zip(rows, targets, sides, strict=True))
    ]
    if cost is not None:
        tableau.append([*cost, *[ZERO] * (height + 1)])
    basis = list(range(width, width + height))

    def infeasibility() -> list[Number]:
        """Summed afresh: a running row of irrationals would cancel to a zero hard to prove."""
        artificial = (row for row, column in zip(tableau, basis, strict=False) if column >= width)
        return [-total(column) for column in zip(*artificial, strict=True)]

    _descend(tableau, basis, lambda: infeasibility()[:width])
    if (last := infeasibility()) and sign(last[-1]):
        return Program(None, [side * last[width + i] for i, side in enumerate(sides)])
    if cost is not None:
        for i in range(height):  # an artificial variable left in the basis must not grow
            nonzero = (j for j in range(width) if basis[i] >= width and sign(tableau[i][j]))
            if (column := next(nonzero, None)) is not None:
                _eliminate(tableau, i, column)
                basis[i] = column
        _descend(tableau, basis, lambda: tableau[-1][:width])
    point: list[Number] = [ZERO] * width
    for row, column in zip(tableau, basis, strict=False):
        if column < width:
            point[column] = row[-1]
    return Program(point, [])
