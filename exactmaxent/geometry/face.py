"""The face of the simplex that a polytope spans, found exactly.

Constraints are rows u with Σ u_i p_i = 0, or >= 0 where `signed`. With a slack for each inequality
they read A x = 0, x >= 0. By the theorem of Stiemke (1915), either some solution is positive in
every column, or a combination of the rows is nonnegative and forces the columns where it is
positive to zero. Each such combination lowers the dimension.

An exact linear program finds one or the other. For a large system floats guess it first, and
exact or ball arithmetic checks the guess.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from flint import arb, arb_mat, fmpq, fmpq_mat

from exactmaxent.budget import checkpoint
from exactmaxent.numeric import linear
from exactmaxent.numeric.indicator_rows import Indicator, columns, has_product_solution, is_sparse
from exactmaxent.numeric.linear import Row, are_rational, relations
from exactmaxent.numeric.precision import exact_mid, precision
from exactmaxent.numeric.real import ONE, ZERO, Number, ball, balls, sign, total

MANY_ROWS = 12  # from here on, exact elimination in Python costs more than loading NumPy
_LARGE = 10**5  # the same, for the square of the rows times the columns
_WORK = "Finding the face of the polytope"


class Face(NamedTuple):
    """The letters that can be positive, and the inequalities that can be strict."""

    letters: list[int]
    loose: list[int]


def with_slacks(rows: Sequence[Row], letters: Sequence[int], loose: Sequence[int]) -> list[Row]:
    """The rows at these letters, with a column of -1 for the slack of each loose one."""
    if not loose:
        return columns(rows, letters)
    return [
        [*map(row.__getitem__, letters), *(-ONE if j == k else ZERO for k in loose)]
        for j, row in enumerate(rows)
    ]


def _exactly(floats: Sequence[float]) -> list[fmpq]:
    return [fmpq(*x.as_integer_ratio()) for x in floats]


def _split(matrix: list[Row], slacks: int) -> tuple[list[Row], list[Row]]:
    """The equalities and the inequalities, without the columns of the slacks."""
    if not slacks:
        return matrix, []
    size = len(matrix[0]) - slacks
    fixed = [row[:size] for row in matrix if not any(row[size:])]
    return fixed, [row[:size] for row in matrix if any(row[size:])]


def _independent(rows: list[Row]) -> list[Row]:
    return [rows[j] for j in linear.independent(rows)]


def _is_near_interior(guess: Sequence[fmpq], fixed: list[Row], signed: list[Row]) -> bool:
    """Whether balls prove that the nearest solution of the equalities is positive, and that it
    meets the inequalities strictly."""
    checkpoint(_WORK)
    with precision(192):
        point = arb_mat(len(guess), 1, list(guess))
        if is_sparse(fixed):
            from exactmaxent.numeric.sparse_matrix import SparseMatrix

            sparse = SparseMatrix(_independent(fixed))
            gaps = arb_mat(sparse.count, 1, sparse.times(point.entries()))
            pulls = sparse.gram([arb(1)] * len(guess)).solve(gaps, nonstop=True)
            point -= arb_mat(len(guess), 1, sparse.combine(pulls.entries()))
        elif fixed:
            rows = arb_mat(list(map(balls, fixed)))
            pulls = (rows * rows.transpose()).solve(rows * point, nonstop=True)
            if not pulls[0, 0].is_finite() and len(fewer := _independent(fixed)) < len(fixed):
                return _is_near_interior(guess, fewer, signed)
            point -= rows.transpose() * pulls
        margins = (arb_mat(list(map(balls, signed))) * point).entries() if signed else []
        return all(x > 0 for x in (*point.entries(), *margins))


def nearest_solution(guess: Row, fixed: list[Row]) -> list[Number]:
    """The orthogonal projection on the solutions of the equalities."""
    rows: list[Any] = [*_independent(fixed), guess]
    if are_rational(rows):
        gram: Any = (fmpq_mat(rows) * fmpq_mat(rows).transpose()).tolist()
    else:
        gram = [[linear.dot(a, b) for b in rows] for a in rows]
    point = list(guess)
    for j, c in relations([row[:-1] for row in gram])[len(rows) - 1].items():
        checkpoint(_WORK)
        point = [x - c * a for x, a in zip(point, rows[j], strict=True)]
    return point


def _float_guesses(matrix: list[Row], slacks: int) -> Iterator[tuple[list[fmpq], list[fmpq]]]:
    """For a large system: solutions x, each with multiples y of the rows that seem to force its
    zeros. Where y is empty, x is positive and may lack its slacks."""
    if len(matrix) < MANY_ROWS and len(matrix) ** 2 * len(matrix[0]) < _LARGE:
        return
    from exactmaxent.numeric import float_guesses

    if slacks >= MANY_ROWS:  # few inequalities bind, so this is quicker than the centre
        with precision(128):
            fixed, signed = (list(map(balls, rows)) for rows in _split(matrix, slacks))
        if point := float_guesses.rough_interior(fixed, signed):
            yield _exactly(point), []
    with precision(128):
        rows = float_guesses.rough_rows(matrix)
    if (centre := float_guesses.rough_centre(rows)) is not None:
        x, y = map(_exactly, centre)
        yield x, [] if all(x) else y


def _forced_by(matrix: list[Row], x: Sequence[fmpq], near: Sequence[fmpq]) -> set[int]:
    """The columns that a combination of the rows forces to zero; none if the guess is wrong.

    The combination is close to `near`, and vanishes exactly wherever x is positive.
    """
    positive = [i for i, value in enumerate(x) if value]
    y: list[Number] = [ZERO] * len(matrix)
    for j, relation in relations(columns(matrix, positive)).items():
        y[j] = near[j]
        for k, c in relation.items():
            y[k] -= near[j] * c
    forced = set()
    for i in (i for i, value in enumerate(x) if not value):
        checkpoint(_WORK)
        if (side := sign(linear.dot(y, [row[i] for row in matrix]))) < 0:
            return set()
        if side:
            forced.add(i)
    return forced


def refutation(rows: Sequence[Row], signed: Sequence[bool], letters: Sequence[int]) -> list[Number]:
    """For an empty polytope: multiples of the rows, none positive where they are signed, whose sum
    is positive at every letter. They exist by Farkas' lemma."""
    slacks = [j for j, is_signed in enumerate(signed) if is_signed]
    matrix = [*with_slacks(rows, letters, slacks), [ONE] * len(letters) + [ZERO] * len(slacks)]
    return linear.minimise(matrix, [*[ZERO] * len(rows), ONE]).refutation[:-1]


def clear_refutation(
    rows: Sequence[Row], signed: Sequence[bool], letters: Sequence[int]
) -> list[fmpq] | None:
    """Multiples of the rows, none negative where they are signed, whose sum is negative at every
    letter. Floats guess them, and balls check; None if that fails."""
    from exactmaxent.numeric import float_guesses

    with precision(128):
        matrix = [balls([row[i] for i in letters]) for row in rows]
        if (guess := float_guesses.rough_refutation(matrix, signed)) is None:
            return None
        found = _exactly(guess)
        allowed = all(y >= 0 for y, is_signed in zip(found, signed, strict=True) if is_signed)
        sums = (arb_mat([found]) * arb_mat(matrix)).entries()
        return found if allowed and all(x < 0 for x in sums) else None


def _positive_point(matrix: list[Row]) -> linear.Program:
    """A solution 1 + y of the homogeneous system, as its y >= 0."""
    return linear.minimise(matrix, [-total(row) for row in matrix])


def _rounded_guess(matrix: list[Row]) -> list[fmpq] | None:
    """A positive solution of the system with its numbers rounded."""
    with precision(64):
        rounded: list[Row] = [[exact_mid(ball(value)) for value in row] for row in matrix]
    excess: Any = _positive_point(rounded).point
    return None if excess is None else [1 + y for y in excess]


def _sample_is_positive(matrix: list[Row], slacks: int) -> bool:
    """If a few columns span everything and have a positive solution, any other can be mixed in."""
    letters = len(matrix[0]) - slacks if matrix else -1
    if letters < 32 * len(matrix):
        return False
    for wanted in (2 * len(matrix), 8 * len(matrix)):
        chosen = [
            *(k * (letters - 1) // wanted for k in range(wanted + 1)),
            *range(letters, letters + slacks),
        ]
        sample: list[Row] = [[row[i] for i in chosen] for row in matrix]
        if not _forced_zero(sample, slacks) and not relations(sample):
            return True
    return False


def _signs(row: Row) -> list[int]:
    if not isinstance(row, Indicator):
        return list(map(sign, row))
    found, inside = [sign(row.outside)] * len(row), sign(row.outside + row.step)
    for i in row.letters:
        found[i] = inside
    return found


def _forced_zero(matrix: list[Row], slacks: int) -> set[int]:
    """Some columns that vanish in every solution; none exactly when one solution is positive."""
    checkpoint(_WORK)
    if has_product_solution(matrix) if is_sparse(matrix) else _sample_is_positive(matrix, slacks):
        return set()
    signs = list(map(_signs, matrix))
    mixed = [row for row, s in zip(matrix, signs, strict=True) if 1 in s and -1 in s]
    forced = {i for s in signs if not (1 in s and -1 in s) for i, side in enumerate(s) if side}
    if forced or len(mixed) <= 1:
        return forced
    size = len(mixed[0]) - slacks
    for x, y in _float_guesses(mixed, slacks):
        if y and (forced := _forced_by(mixed, x, y)):
            return forced
        if not y and _is_near_interior(x[:size], *_split(mixed, slacks)):
            return set()
    guess = None if are_rational(mixed) else _rounded_guess(mixed)
    if guess and _is_near_interior(guess[:size], *_split(mixed, slacks)):
        return set()
    point, combination = _positive_point(mixed)
    numbered = enumerate(zip(*mixed, strict=True)) if point is None else ()
    return {i for i, column in numbered if sign(linear.dot(combination, column))}


def find_face(rows: Sequence[Row], signed: Sequence[bool], letters: Sequence[int]) -> Face:
    """The face within `letters`. It has no letters when the polytope is empty there."""
    face = Face(list(letters), [j for j, is_signed in enumerate(signed) if is_signed])
    if letters and len(face.loose) >= MANY_ROWS and clear_refutation(rows, signed, letters):
        return Face([], [])
    while face.letters and (forced := _forced_zero(with_slacks(rows, *face), len(face.loose))):
        face = Face(
            [letter for i, letter in enumerate(face.letters) if i not in forced],
            [j for i, j in enumerate(face.loose, len(face.letters)) if i not in forced],
        )
    return face


def _positive_solution(matrix: list[Row], slacks: int) -> list[Number]:
    """The letters of a positive solution, for a system that has one."""
    size = len(matrix[0]) - slacks
    for x, y in _float_guesses(matrix, slacks):
        fixed, signed = _split(matrix, slacks)
        if not y and _is_near_interior(x[:size], fixed, signed):
            return nearest_solution(x[:size], fixed)
    if (excess := _positive_point(matrix).point) is None:
        raise ValueError("The rows have no positive solution on this face.")
    return [1 + y for y in excess[:size]]


def interior_point(rows: Sequence[Row], face: Face) -> list[Number]:
    """A distribution on the face's letters that makes every loose inequality strict."""
    weights: Row = [ONE] * len(face.letters)
    if rows:
        weights = _positive_solution(with_slacks(rows, *face), len(face.loose))
    scale = 1 / total(weights)
    return [weight * scale for weight in weights]
