"""Guesses in float64 that exact or ball arithmetic goes on to check.

Each comes from Newton's method on the dual of a projection, with rows scaled to at most 1.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from exactmaxent.budget import advance
from exactmaxent.numeric.conjugates import EXPONENTIAL, LOGARITHMIC, Conjugate
from exactmaxent.numeric.float_newton import FloatNewton, Infeasible, Iterate, distribution
from exactmaxent.numeric.indicator_rows import is_sparse
from exactmaxent.numeric.linear import Row
from exactmaxent.numeric.real import balls
from exactmaxent.numeric.sparse_matrix import SparseMatrix


def rough_rows(rows: Sequence[Row]) -> Any:
    """Exact rows as an array."""
    if is_sparse(rows):
        return SparseMatrix(rows).rough
    try:
        return np.array([np.fromiter(map(float, row), float) for row in rows])
    except OverflowError:  # a ball becomes infinite instead
        return np.array([list(map(float, balls(row))) for row in rows])


def _scaled(rows: Any) -> tuple[Any, Any]:
    is_array = isinstance(rows, np.ndarray)
    matrix = rows if is_array else np.array([np.fromiter(map(float, row), float) for row in rows])
    scales = np.abs(matrix).max(axis=1) + 1e-300
    return matrix / scales[:, None], scales


def _independent(rows: Any, order: Any) -> list[int]:
    """Those of the rows that clearly leave the span of a constant and the rows before them."""
    basis, kept = np.full((len(order) + 1, rows.shape[1]), rows.shape[1] ** -0.5), list[int]()
    for j in order:
        known, rest = basis[: len(kept) + 1], rows[j]
        for _ in range(2):
            rest = rest - (known @ rest) @ known
        if (length := np.linalg.norm(rest)) > 1e-5:
            kept.append(int(j))
            basis[len(kept)] = rest / length
    return kept


def _within(dual: FloatNewton, tolerance: float, start: Any = None) -> tuple[Iterate | None, bool]:
    """The first iterate that meets the rows within the tolerance, or else the last, and which."""
    at = None
    for at in dual.iterates(start):
        if dual.violation(at).max() < tolerance:
            return at, True
    return at, False


def rough_multipliers(
    weights: Any,
    rows: Any,
    equalities: int,
    conjugate: Conjugate = EXPONENTIAL,
    tolerance: float = 1e-7,
) -> dict[int, float] | None:
    """A start for the certified solver, on independent rows, if floats can find one."""
    signed = np.arange(len(rows)) >= equalities
    with np.errstate(all="ignore"), suppress(Infeasible):
        matrix, scales = _scaled(rows)
        dual = FloatNewton(conjugate, weights, matrix, signed)
        found = dual.solve(dual.sampled_start(), tolerance)
        if found is None or weights.min() <= 0:
            return None
        active = np.flatnonzero(~signed | (found.multipliers > 0)).tolist()
        if len(active) > equalities:
            active = sorted({*range(equalities), *_independent(matrix, active)})
        multipliers = (found.multipliers / scales)[active]
        if np.isfinite(multipliers).all():
            return dict(zip(active, multipliers.tolist(), strict=True))
    return None


def rough_interior(
    fixed: Sequence[Sequence[Any]], signed: Sequence[Sequence[Any]]
) -> list[float] | None:
    """A distribution that about annuls the fixed rows, and makes the others clearly positive."""
    is_signed = np.arange(len(fixed) + len(signed)) >= len(fixed)
    with np.errstate(all="ignore"):
        matrix, _ = _scaled([*fixed, *signed])
        size = matrix.shape[1]
        for margin in (1e-2 / size**2, 1e-9 / size):
            rows = matrix - margin * is_signed[:, None]
            with suppress(Infeasible):
                at, is_met = _within(FloatNewton(EXPONENTIAL, None, rows, is_signed), margin / 100)
                if at is not None and is_met:
                    return list(distribution(EXPONENTIAL, None, rows, at.multipliers))
    return None


def rough_centre(rows: Sequence[Sequence[Any]]) -> tuple[list[float], list[float]] | None:
    """A solution x >= 0 of rows·x = 0 with as many positive entries as seem possible, and
    multiples y of the rows whose sum seems to be positive exactly where x is 0.

    x is the analytic centre, x_i = 1/(1 + y·u_i). It exists unless some x_i must vanish, and then
    y grows without end in a direction that shows it.
    """
    with np.errstate(all="ignore"):
        matrix, scales = _scaled(rows)
        y, heights = np.zeros(len(matrix)), np.zeros(matrix.shape[1])
        try:
            for at in FloatNewton(LOGARITHMIC, None, matrix, [False] * len(matrix)).iterates():
                y, before, heights = -at.multipliers, heights, 1 - at.multipliers @ matrix
                if abs(before / heights - 1).max() < 1e-6:
                    return list(1 / heights), [0.0] * len(y)
                if heights.max() > 1e9:
                    break
            levels = np.sort(np.append(heights, 1))
            highest_kept = levels[(levels[1:] / np.maximum(levels[:-1], 1)).argmax()]
            x = np.where(heights > highest_kept, 0, 1 / heights)
        except Infeasible as proof:
            x, y = 0 * heights, -proof.args[0]
        y = y / scales
        return (list(x), list(y)) if np.isfinite([*x, *y]).all() else None


def rough_refutation(rows: Sequence[Sequence[Any]], signed: Sequence[bool]) -> list[float] | None:
    """Multiples of the rows whose sum seems to be negative at every letter."""
    with np.errstate(all="ignore"):
        matrix, scales = _scaled(rows)
        try:
            _within(FloatNewton(EXPONENTIAL, None, matrix, signed), 1e-11)
        except Infeasible as proof:
            found = proof.args[0] / scales
            return list(found) if np.isfinite(found).all() else None
    return None


def rough_signs(
    q: Sequence[Any], rows: Sequence[Sequence[Any]], signed: Sequence[bool]
) -> list[int] | None:
    """The signs of the d_k at the projection under some rows, and Σ |d_k·p| <= a·p.

    Those rows come first, then a, then the d_k. Each round adds the cut a - Σ ±d_k that is broken
    most, and drops those that do not bind. Where the last cuts disagree on a sign, it is 0.
    """
    weights, count = np.fromiter(map(float, q), float), len(signed)
    with np.errstate(all="ignore"), suppress(Infeasible):
        matrix, scales = _scaled(rows)
        matrix[count:] *= scales[count:, None] / scales[count:].max()
        given, a, gaps = matrix[:count], matrix[count], matrix[count + 1 :]
        cuts, start = np.zeros((0, len(gaps))), np.zeros(count)
        p = weights / weights.sum()
        for done in range(20 * len(rows)):
            advance("Solving for the multipliers")
            signs = np.where(gaps @ p < 0, -1, 1)
            if done and (a - signs @ gaps) @ p > -1e-11:
                break
            cuts, start = np.vstack([cuts, signs]), np.append(start, 0)
            stacked, is_signed = np.vstack([given, a - cuts @ gaps]), [*signed, *[True] * len(cuts)]
            at, _ = _within(FloatNewton(EXPONENTIAL, weights, stacked, is_signed), 1e-13, start)
            if at is None:
                return None
            p = distribution(EXPONENTIAL, weights, stacked, at.multipliers)
            binds = at.multipliers[count:] > 0
            cuts, start = cuts[binds], at.multipliers[np.append(np.ones(count, bool), binds)]
        else:
            return None
        if len(cuts):
            signs = np.where((np.abs(gaps @ p) > 1e-10) & (cuts == cuts[0]).all(axis=0), signs, 0)
        return list(map(int, signs))
    return None
