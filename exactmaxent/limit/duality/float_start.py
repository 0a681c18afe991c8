"""A start for Newton's method in balls, which NumPy finds for less than one such step costs.

Floats find the active rows and about 48 bits. For the exponential under equalities, each further
step takes the gradient in balls and keeps one Hessian in floats, and adds about 45 bits. Nothing
here is proved.
"""

import math
from operator import add
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from exactmaxent.limit.duality.dual_function import Dual, DualFunction
from exactmaxent.numeric.conjugates import Conjugate
from exactmaxent.numeric.float_guesses import rough_multipliers, rough_rows
from exactmaxent.numeric.precision import precision

_FLOAT_BITS = 48  # of p, that float multipliers usually give


class FloatStart(NamedTuple):
    """The active rows, a multiplier for each, and the bits of p that seem to be right."""

    active: list[int]
    multipliers: list[arb]
    known: int = 0


class _Chord(NamedTuple):
    """All multipliers θ, the p near them, and an R for which RᵀR is the inverse of the Hessian.

    A step with that inverse gains about `gain` bits.
    """

    theta: Any
    p: Any
    root: Any
    gain: int


def _chord(rows: Any, q: Any, tilts: list[float], bits: int) -> _Chord | None:
    """After one or two more Newton steps in floats. None if the Hessian is too near to singular.

    The second works on the rows that the first has made orthonormal, and loses half as many bits.
    """
    theta, root = np.append(-np.log(q @ np.exp(tilts @ rows[1:])), tilts), np.eye(len(rows))
    for is_second in (False, True):
        p, basis = q * np.exp(theta @ rows), root @ rows if is_second else rows
        hessian = (weighted := basis * p) @ basis.T
        try:
            root = np.linalg.inv(np.linalg.cholesky(hessian)) @ root
        except np.linalg.LinAlgError:
            return None
        if not is_second:
            condition = len(rows) * (hessian.diagonal() * (root * root).sum(axis=0)).max()
        gradient = (rows * p if is_second else weighted).sum(axis=1)  # pairwise, to lose few bits
        gradient[0] -= 1
        theta = theta - (step := (root @ gradient) @ root)
        error = max(condition ** (0.5 if is_second else 1) * 2.0**-53, abs(step @ rows).max())
        if not (condition < 2**30 and error < 2**-16):
            return None
        if _FLOAT_BITS + (gain := int(-np.log2(error))) >= bits:
            break
    return _Chord(theta, p, root, gain)


def _refined(function: DualFunction, rows: Any, chord: _Chord, bits: int) -> tuple[list[arb], int]:
    """The multipliers after enough steps for so many bits, and those bits, or 0 if steps fail."""
    theta, known = list(map(arb, chord.theta.tolist())), 0
    while known < bits:
        wanted = max(known, _FLOAT_BITS) + chord.gain
        with precision(wanted + 16 if wanted < bits else function.bits):
            descent = function.descent(function.at(theta).p).entries()
        step = (chord.root @ list(map(float, descent))) @ chord.root
        move = abs(step @ rows).max()
        if not move < 2.0 ** min(8 - known, -16):
            return theta, 0
        theta = list(map(arb.mid, map(add, theta, step.tolist())))
        right = -math.frexp(move)[1] if move else bits
        known = right + min(right, chord.gain)
    return theta, bits


def _telling_letters(rows: Any, chord: _Chord) -> list[int]:
    """A sixteenth of the letters, whose terms alone have about that share of the Hessian.

    They are spread evenly by their leverage, so any letter that matters much is among them.
    """
    leverage = (chord.p * np.square(chord.root @ rows).sum(axis=0)).cumsum()
    count = max(len(leverage) // 16, 16 * len(rows))
    marks = (np.arange(count) + 0.5) * (leverage[-1] / count)
    return sorted(set(leverage[:-1].searchsorted(marks).tolist()))


def float_start(dual: Dual, function: DualFunction, level: arb, bits: int) -> FloatStart | None:
    """The start for up to so many bits, if ψ is stated for arrays and floats find one.

    `function` is on the equalities, of which the first is all ones and has the multiplier `level`.
    """
    conjugate, count = dual.divergence, function.count
    if not isinstance(conjugate, Conjugate) or len(dual.rows) == 1:
        return None
    has_signs = count < len(dual.rows)
    sparse = None if has_signs else function.sparse
    rows = sparse.rough if sparse else rough_rows(dual.rows)
    weights = np.fromiter(map(float, function.weights), float)
    found = rough_multipliers(weights, rows[1:], count - 1, conjugate, 1e-3 if sparse else 1e-5)
    if found is None:
        return None
    active, tilts = [0, *(j + 1 for j in found)], list(found.values())
    with np.errstate(all="ignore"):
        is_refined = conjugate.is_scaled and dual.mass == 1 and not has_signs
        if not is_refined or (chord := _chord(rows, weights, tilts, bits)) is None:
            return FloatStart(active, [level, *map(arb, tilts)])
        if not sparse:
            function.telling = _telling_letters(rows, chord)
        return FloatStart(active, *_refined(function, rows, chord, bits))
