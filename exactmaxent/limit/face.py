"""The face of the simplex that a polytope spans, found exactly.

Constraints are rows u with Σ u_i p_i = 0, or >= 0 where `signed`. By Gordan's theorem either some
solution is positive in every letter and slack, or a combination of the rows is nonnegative and
forces those where it is positive to zero. Each such combination lowers the dimension.
"""

from collections.abc import Sequence
from typing import NamedTuple

from flint import arb_mat, fmpq

from exactmaxent.errors import EmptySetError, clip
from exactmaxent.numeric import linear
from exactmaxent.numeric.linear import Row
from exactmaxent.numeric.precision import exact_mid, precision
from exactmaxent.numeric.real import ONE, ZERO, Number, ball, describe, sign, total
from exactmaxent.problem.sets import Linear


class Face(NamedTuple):
    """The letters that can be positive, and the inequalities that can be strict."""

    letters: list[int]
    loose: list[int]


def _with_slacks(rows: Sequence[Row], letters: Sequence[int], loose: Sequence[int]) -> list[Row]:
    return [
        [*(row[i] for i in letters), *(-ONE if j == k else ZERO for k in loose)]
        for j, row in enumerate(rows)
    ]


def _positive_point(matrix: list[Row]) -> linear.Program:
    """A solution 1 + y of the homogeneous system, as its y >= 0."""
    return linear.minimise(matrix, [-total(row) for row in matrix])


def _is_clearly_positive(matrix: list[Row]) -> bool:
    """For irrational rows: solve a rounded system, and correct its solution in ball arithmetic."""
    if all(isinstance(value, fmpq) for row in matrix for value in row):
        return False
    with precision(64):
        rounded: list[Row] = [[exact_mid(ball(value)) for value in row] for row in matrix]
    excess = _positive_point(rounded).point
    if excess is None:
        return False
    with precision(256):
        rows, guess = (
            arb_mat([list(map(ball, row)) for row in matrix]),
            arb_mat([[ball(1 + y)] for y in excess]),
        )
        correction = rows.transpose() * (rows * rows.transpose()).solve(rows * guess, nonstop=True)
        return all(value > 0 for value in (guess - correction).entries())


def _forced_zero(matrix: list[Row]) -> set[int]:
    signs = [[sign(value) for value in row] for row in matrix]
    mixed = [row for row, s in zip(matrix, signs, strict=True) if 1 in s and -1 in s]
    forced = {i for s in signs if not (1 in s and -1 in s) for i, side in enumerate(s) if side}
    if forced or len(mixed) <= 1 or _is_clearly_positive(mixed):
        return forced
    point, combination = _positive_point(mixed)
    columns = enumerate(zip(*mixed, strict=True)) if point is None else ()
    return {i for i, column in columns if sign(linear.dot(combination, column))}


def find_face(rows: Sequence[Row], signed: Sequence[bool], letters: Sequence[int]) -> Face:
    """The face within `letters`. It has no letters when the polytope is empty there."""
    face = Face(list(letters), [j for j, is_signed in enumerate(signed) if is_signed])
    while face.letters and (forced := _forced_zero(_with_slacks(rows, *face))):
        face = Face(
            [letter for i, letter in enumerate(face.letters) if i not in forced],
            [j for i, j in enumerate(face.loose, len(face.letters)) if i not in forced],
        )
    return face


def interior_point(rows: Sequence[Row], face: Face) -> list[Number]:
    """A distribution on the face's letters that makes every loose inequality strict."""
    excess = (
        _positive_point(_with_slacks(rows, *face)).point if rows else [ZERO] * len(face.letters)
    )
    assert excess is not None
    weights = [1 + y for y in excess[: len(face.letters)]]
    scale = 1 / total(weights)
    return [weight * scale for weight in weights]


def homogeneous(constraints: Sequence[Linear], size: int) -> tuple[list[Row], list[bool]]:
    """The rows of the closure of a polytope, and which of them are inequalities."""
    return [c.row(size) for c in constraints], [c.relation != "==" for c in constraints]


def _attainable(
    feature: Linear, given: Sequence[Linear], size: int, letters: Sequence[int]
) -> tuple[Number, Number]:
    """The least and greatest left side of one constraint, under others that can be met."""
    rows, signed = homogeneous(given, size)
    slacks = [j for j, is_signed in enumerate(signed) if is_signed]
    matrix = [*_with_slacks(rows, letters, slacks), [ONE] * len(letters) + [ZERO] * len(slacks)]
    values = [feature.slopes.get(i, ZERO) for i in letters] + [ZERO] * len(slacks)
    ends = []
    for side in (1, -1):
        point = linear.minimise(
            matrix, [*[ZERO] * len(rows), ONE], [side * v for v in values]
        ).point
        assert point is not None
        ends.append(linear.dot(values, point))
    return ends[0], ends[1]


def infeasibility(
    constraints: Sequence[Linear], size: int, letters: Sequence[int]
) -> EmptySetError | None:
    """The reason why no distribution on `letters` lies in the closed polytope, if none does."""
    rows, signed = homogeneous(constraints, size)
    if find_face(rows, signed, letters).letters:
        return None
    last = next(
        j
        for j in range(len(rows))
        if not find_face(rows[: j + 1], signed[: j + 1], letters).letters
    )
    culprit, given = constraints[last], constraints[:last]
    low, high = _attainable(culprit, given, size, letters)
    stated = clip(culprit.source or "A bound that the formula implies")
    name, shift = "its left side minus its right", -culprit.target
    if culprit.source is not None and culprit.stated is not None:
        name, shift = clip(culprit.source.args[0]), culprit.stated - culprit.target
    low, high = low + shift, high + shift
    span = (
        f"ranges from {describe(low)} to {describe(high)}"
        if sign(high - low)
        else f"is {describe(low)}"
    )
    context = [" on the letters that q allows"] * (len(letters) < size)
    if given:
        context.append(
            f" given {clip(' and '.join(str(c.source or 'the formula') for c in given), 160)}"
        )
    return EmptySetError(
        f"The set is empty. {stated} cannot hold, because {name} {span}{','.join(context)}. "
        "Choose a value that it can take."
    )
