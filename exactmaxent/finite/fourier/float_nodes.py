"""The terms of a Fourier sum over groups in float64, each with a bound on its rounding error.

Phases are taken about each group's mean, and a power is held as its distance from 1, so the errors
do not grow with n. docs/mathematics/fourier-inversion.md derives the constants. ε is 2^-53.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import acb, arb

from exactmaxent.budget import advance
from exactmaxent.finite.fourier.kernels import Axis
from exactmaxent.geometry.marginal import Group, Vector
from exactmaxent.numeric.float_functions import whole_power
from exactmaxent.numeric.linear import ball_dot

_EPSILON = 2.0**-53
_UNDERFLOW = 2.0**-700  # bounds what underflow does to a term
_TRUSTED = 2.0**-20  # relative errors up to which the bounds of first order hold, with the slack
_SLACK = 1.01
_MAX_ANGLE = 16.0
_PLAIN = 16  # the last power, which is taken in the plain way
_ENTRIES = 2**16  # in one array


class FloatSums(NamedTuple):
    """Re Σ term u_a u_b, for u = (1, v_1, v_2, ...), as far as the order needs them.

    `errors[k]` bounds the error of an entry with k factors v. `doubts` has each node's share of
    those errors, and is infinite for a node that is not in the sums.
    """

    sums: Any
    errors: list[float]
    doubts: Any


def _ceiling(ball: arb | acb) -> float:
    """A c that bounds the ball, whose nearest float is then within 2εc of all of it."""
    return float(ball.abs_upper() + ball.rad() * 2**54) + 2.0**-900


def _modulus(z: Any) -> Any:
    return np.sqrt(z.real * z.real + z.imag * z.imag)


def _remainder(y: Any, reach: float) -> Any:
    """exp(iy) - 1 - iy for |y| <= reach, by a Taylor polynomial that is within εy²/2 of it."""
    degree = 4
    while 2 * reach ** (degree - 2) > _EPSILON / 2 * math.factorial(degree):
        degree += 2
    square, found = y * y, np.empty(y.shape, complex)
    for part, start, factor in ((found.real, 2, square), (found.imag, 3, square * y)):
        total = np.zeros_like(y)
        for k in reversed(range(start, degree, 2)):
            total *= square
            total += (-1) ** (k // 2) / math.factorial(k)
        np.multiply(total, factor, out=part)
    return found


def _power_less_one(u: Any, exponent: int) -> Any:
    """(1 + u)^exponent - 1, in at most two steps for each bit of the exponent."""
    found = u if exponent else np.zeros_like(u)
    for bit in f"{exponent:b}"[1:]:
        found = found * (found + 2)
        if bit == "1":
            found = found + u + found * u
    return found


class FloatNodes:
    """The terms H_k Φ(θ) for classes at these `points`, and v_c = exp(iθ·x_c)/φ_g(θ) - 1."""

    def __init__(
        self,
        axes: Sequence[Axis],
        groups: Sequence[Group],
        points: Sequence[Vector],
        chances: Sequence[arb],
        order: int,
    ) -> None:
        self._axes, self._groups, self._order = axes, groups, order
        self._p = [np.array([float(chances[c]) for c in classes]) for classes, _ in groups]
        # Floats that stand for the chances are within this many ε of them.
        self._p_error = 2 + max(float(p.rad() / p.mid()) for p in chances) / _EPSILON
        self._means, slopes = [arb(0)] * len(axes), [[arb(0)] * len(axes) for _ in points]
        for classes, total in groups:
            for j, axis in enumerate(axes):
                mean = ball_dot([chances[c] for c in classes], [points[c][j] for c in classes])
                self._means[j] += total * mean
                for c in classes:
                    slopes[c][j] = 2 * arb.pi() * (points[c][j] - mean) / axis.period
        self._slopes = np.array([list(map(float, row)) for row in slopes])
        self._steepest = np.array([list(map(_ceiling, row)) for row in slopes])
        self._kernels: list[dict[int, tuple[complex, float]]] = [{} for _ in axes]

    def _kernel(self, j: int, frequencies: Any) -> tuple[Any, Any]:
        """An axis's coefficients, with the phase of the mean, and their `_ceiling`."""
        axis, known = self._axes[j], self._kernels[j]
        distinct, places = np.unique(frequencies, return_inverse=True)
        for k in set(distinct.tolist()) - known.keys():
            value = axis.coefficients(k)[0] * acb(2 * k * self._means[j] / axis.period).exp_pi_i()
            value *= 2 if k and not j else 1  # the node -k has the conjugate term
            known[k] = complex(value), _ceiling(value)
        values, ceilings = zip(*map(known.__getitem__, distinct.tolist()), strict=True)
        return np.array(values)[places], np.array(ceilings)[places]

    def _terms(self, nodes: Any) -> tuple[Any, Any, Any, Any, Any]:
        """For each node: the term, u, bounds on |term| and each |v|, and their relative error."""
        order, k = self._order, nodes.T.astype(float)
        angles, bounds = self._slopes @ k, self._steepest @ np.abs(k)
        widest = bounds.max(axis=0)
        reach = np.minimum(widest, _MAX_ANGLE)
        remainders = _remainder(angles, float(reach.max()))
        growth = np.ldexp(1.0, np.ceil(1.45 * reach).astype(np.int32))  # at least exp(reach)
        size = max(map(len, self._p))
        drift = _EPSILON * (9 * growth + 2 * (size + self._p_error) + 24)
        error = _EPSILON * 8 * (len(self._axes) + 2) + order * 2 * drift * (2 + reach)
        phi, spread = np.ones(len(nodes), complex), np.zeros(len(nodes))
        vectors = np.ones((1 + len(angles) * bool(order), len(nodes)), complex)
        for (classes, total), p in zip(self._groups, self._p, strict=True):
            rows, (high, low) = list(classes), divmod(total, _PLAIN)
            u, most = p @ remainders[rows], p @ bounds[rows] ** 2 / 2
            one, many = 1 + u, 1 + _power_less_one(u, high)
            phi *= whole_power(many, _PLAIN) * whole_power(one, low)
            modulus, steps = _modulus(one), 2 * high.bit_length()
            error += (low + order) * (drift * most + 2 * _EPSILON) / modulus
            lost = float(high) * most * (drift + 6 * steps * _EPSILON) + 2 * _EPSILON
            error += _PLAIN * lost / _modulus(many) + 3 * _EPSILON * (_PLAIN + low + 2)
            if order:
                inverse = one.conj() * (1 / (modulus * modulus))
                vectors[[c + 1 for c in rows]] = (
                    1j * angles[rows] + remainders[rows] - u
                ) * inverse
                spread = np.maximum(spread, (widest + most) / modulus)
        height = _modulus(phi) + 2.0**-500  # squares may have underflowed
        for j, frequencies in enumerate(nodes.T):
            values, ceilings = self._kernel(j, frequencies)
            phi *= values
            height *= ceilings
        is_trusted = (widest <= _MAX_ANGLE) & (error < _TRUSTED)
        return phi, vectors, height, spread, np.where(is_trusted, error, np.inf)

    def summed(self, nodes: Any) -> FloatSums:
        order, size = self._order, 1 + len(self._slopes) * bool(self._order)
        sums = np.zeros((size if order > 1 else 1, size))
        errors, doubts = np.zeros(order + 1), np.full(len(nodes), np.inf)
        batch = max(_ENTRIES // len(self._slopes), 256)
        block = min(max(math.isqrt(len(nodes)), 64), batch)
        adding = _EPSILON * (2 * block + 2 * len(nodes) // block + 16)
        for start in range(0, len(nodes), batch):
            advance("The Fourier sum", start / len(nodes))
            with np.errstate(all="ignore"):
                *parts, error = self._terms(nodes[start : start + batch])
            kept = np.flatnonzero(np.isfinite(error))
            terms, vectors, height, spread = (
                parts if len(kept) == len(error) else (part[..., kept] for part in parts)
            )
            shares = _SLACK * (error[kept] + adding) * height
            errors += [
                (shares * spread**k).sum() + len(kept) * _UNDERFLOW for k in range(order + 1)
            ]
            doubts[start + kept] = shares * np.maximum(spread, 1) ** order + _UNDERFLOW
            scaled = terms * vectors[: len(sums)]
            for at in range(0, len(kept), block):
                sums += (scaled[:, at : at + block] @ vectors[:, at : at + block].T).real
        return FloatSums(sums, errors.tolist(), doubts)
