"""A guess at the L-projection on a polytope, by following a central path.

Column i is a letter, with cost 1, or the slack of an inequality, with cost 0. The optimum has
A p = 0, s = cost - Aᵀλ >= 0 and p_i s_i = w_i. The path raises each small w_i to μ, and lets μ
fall. It ends in the middle of the optimal set, and so shows which columns can be positive there.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from exactmaxent.budget import Budget
from exactmaxent.numeric.precision import dyadic, from_mpf

FLOAT_BITS = 53


class Guess(NamedTuple):
    """`p` has the letters, then the slacks. `positive` has unobserved columns with s near 0."""

    p: list[arb]
    multipliers: list[arb]
    positive: list[int]


def follow(
    a: Any,
    cost: Any,
    w: Any,
    floor: Any,
    solve: Callable[[Any, Any], Any],
    budget: Budget,
    ceiling: float = np.inf,
) -> tuple[Any, Any, Any] | None:
    """p, s and λ once μ is `floor` times the least weight. On an empty set s passes any ceiling."""
    mu, smooth = w.max(), w.min() > 0
    p, s, multipliers = 0 * w + mu, 0 * w + 1, 0 * a[:, 0]
    floor, tolerance = (w.min(), 1e-7) if smooth else (floor * w[w > 0].min(), 1e-3)
    stalled = 0
    while stalled < 200:
        budget.check("Solving for the multipliers")
        target, residual = np.maximum(w, mu), cost - multipliers @ a - s
        step = solve((a * (p / s)) @ a.T, -(a @ ((target - p * residual) / s)))
        ds = residual - step @ a
        dp = (target - p * ds) / s - p
        changes = np.concatenate([dp / p, ds / s])
        fall = -changes.min()
        if fall != fall or s.max() > ceiling:
            return None
        length = 1 if fall < 0.99 else 0.9 / fall
        p, s, multipliers = p + length * dp, s + length * ds, multipliers + length * step
        stalled += 1
        if length == 1 and mu > floor:
            mu, stalled = max(mu / 30, floor), 0
        elif length == 1 and abs(changes).max() < tolerance:
            return p, s, multipliers
    return None


def central_guess(
    rows: Sequence[Sequence[arb]],
    loose: Sequence[int],
    weights: Sequence[arb],
    bits: int,
    budget: Budget,
) -> Guess | None:
    """For independent rows on the letters, of which the `loose` ones are inequalities."""
    number: Callable[[arb], Any] = float
    back: Callable[[Any], arb] = arb
    solve: Callable[[Any, Any], Any] = np.linalg.solve
    floor = 1e-7
    if bits > FLOAT_BITS:
        import mpmath

        context = mpmath.MPContext()
        context.prec = bits
        floor, back = context.ldexp(1, -bits // 3), from_mpf

        def number(value: arb) -> Any:
            return context.mpf(dyadic(value.mid()))

        def solve(matrix: Any, vector: Any) -> Any:
            return np.array(list(context.lu_solve(matrix.tolist(), vector.tolist())))

    a = np.array([list(map(number, row)) for row in rows])
    w, zeros = list(map(number, weights)), [number(arb(0))] * len(loose)
    scales = abs(a).max(axis=1)
    scales[scales == 0] = number(arb(1))
    with np.errstate(all="ignore"), suppress(ZeroDivisionError, np.linalg.LinAlgError):
        a = np.hstack([a / scales[:, None], -np.eye(len(a), dtype=int)[:, list(loose)]])
        cost = np.arange(a.shape[1]) < len(w)
        found = follow(a, cost * 1, np.array(w + zeros), floor, solve, budget)
        if found is not None:
            p, s, multipliers = found
            positive = [
                int(i) for i in np.flatnonzero((p > s * floor**0.5) & (np.array(w + zeros) == 0))
            ]
            p[len(w) :] *= scales[list(loose)]
            return Guess(list(map(back, p)), list(map(back, multipliers / scales)), positive)
    return None
