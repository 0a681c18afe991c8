"""Newton's method on the dual of a projection, in float64.

It minimises F(λ) = Σ q_i ψ(λ·u_i) for a convex conjugate ψ, where u_i is the column of the
constraint rows at the letter i, and λ_j >= 0 if row j is an inequality. To make p sum to 1, F is
replaced by its logarithm if ψ is exp.

Each step minimises the quadratic model under those signs, and is shortened until F falls. A step
costs one pass over the rows. Nothing here is proved, and the tolerances only steer the iteration.

The iteration has converged when a step changes no log p_i by much. That never happens when the
projection lies on a face of the simplex, where the multipliers grow without end.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from operator import add
from typing import Any, NamedTuple

import numpy as np

from exactmaxent.budget import checkpoint
from exactmaxent.numeric.conjugates import Conjugate, Logarithmic

CHUNK = 10000  # letters at a time: temporaries stay in the cache, and BLAS on one thread
_SAMPLE = 32000  # letters in the sample that gives a starting point
_FEW_ROWS = 6
_STEPS = 150  # the iteration is given up after so many
_PLAIN_STEPS = 9  # later steps are lengthened, since a heavy tail must be holding them back


class Iterate(NamedTuple):
    """F and its derivatives at some multipliers. `top` is the greatest λ·u_i.

    The gradient is the mean of the rows under p. The divergence at the minimum is -`value`.
    """

    multipliers: Any
    value: float
    gradient: Any
    hessian: Any
    top: float


class Infeasible(Exception):
    """The set seems empty. The argument is a λ with λ·u_i < 0 at every letter."""


def combined(multipliers: Any, rows: Any, out: Any = None) -> Any:
    """λ·u_i at each letter."""
    if len(rows) == 1:
        return np.multiply(multipliers[0], rows[0], out)
    return np.matmul(multipliers, rows, out)


def distribution(conjugate: Conjugate, q: Any, rows: Any, multipliers: Any, out: Any = None) -> Any:
    """The p with p_i proportional to q_i ψ'(λ·u_i). `q` is None for equal weights."""
    p = combined(multipliers, rows, out)
    if conjugate.is_scaled:
        p -= p[p.argmax()]
    for start in range(0, len(p), CHUNK):
        part = p[start : start + CHUNK]
        part[:] = conjugate.derivatives(part, np)[0]
        if q is not None:
            part *= q[start : start + CHUNK]
    return np.multiply(p, 1 / p.sum(), out=p)


def _sum_of_logs(x: Any) -> Any:
    """Σ log x, by one logarithm for each product of eight, since a logarithm costs ten products."""
    whole = len(x) - len(x) % 8
    products = np.append(x[:whole].reshape(8, -1).prod(axis=0), x[whole:])
    return np.log(products if 1e-150 < products.min() <= products.max() < 1e150 else x).sum()


def gram(rows: Any, weights: Any = None) -> Any:
    """Σ c_i u_i u_iᵀ, for the weights c_i or for 1."""
    if rows.shape[1] > CHUNK:
        parts = (slice(start, start + CHUNK) for start in range(0, rows.shape[1], CHUNK))
        return sum(gram(rows[:, k], None if weights is None else weights[k]) for k in parts)
    weighted = rows if weights is None else rows * weights
    if 1 < len(rows) <= _FEW_ROWS:  # BLAS takes longer to pack a product than to do it by rows
        return (weighted[:, None] @ rows.T)[:, 0]
    return weighted @ rows.T


def _signed_step(hessian: Any, gradient: Any, floor: Any, signed: Any) -> tuple[Any, Any]:
    """The step s that minimises gradient·s + s·hessian·s/2, with s >= floor where `signed`.

    The second array marks the entries that are at their floor. It is an active-set method.
    """
    step, free = np.zeros(len(floor)), ~signed | (floor < 0) | (gradient < 0)
    for _ in range(4 * len(floor) + 1):
        goal = step.copy()
        goal[free] -= np.linalg.solve(
            hessian[np.ix_(free, free)], (gradient + hessian @ step)[free]
        )
        if (blocked := signed & free & (goal < floor)).any():
            room = np.where(blocked, (step - floor) / np.where(blocked, step - goal, 1), np.inf)
            k = room.argmin()
            step += room[k] * (goal - step)
            stopped = room <= room[k]
            step[stopped], free[stopped] = floor[stopped], False
            continue
        step, pull = goal, np.where(free, 0, gradient + hessian @ goal)
        if pull.min() >= -1e-15:
            break
        free[pull.argmin()] = True
    return step, signed & ~free


class FloatNewton:
    """The dual for positive weights `q`, or None for equal ones, and a matrix of rows.

    `signed` marks the inequalities. It is None for rows that are independent equalities; otherwise
    the rows may depend on each other. `reach[j]` bounds the absolute values in row j, and is 1 by
    default.
    """

    def __init__(
        self, conjugate: Conjugate, q: Any, rows: Any, signed: Any = None, reach: Any = None
    ) -> None:
        self.conjugate, self.q, self.rows = conjugate, q, rows
        self.signed: Any = None if signed is None else np.asarray(signed, dtype=bool)
        self._has_signs = signed is not None and bool(np.count_nonzero(signed))
        self.reach = np.ones(len(rows)) if reach is None else reach

    def at(self, multipliers: Any) -> Iterate | None:
        """F and its derivatives, or None outside its domain.

        Raises Infeasible if the multipliers show the set to be empty.
        """
        checkpoint("Solving for the multipliers")
        conjugate, size = self.conjugate, self.rows.shape[1]
        is_scaled, is_zero = conjugate.is_scaled, not np.count_nonzero(multipliers)
        sums: tuple[Any, ...] = ()
        top = -math.inf
        for start in range(0, size, CHUNK):
            block = self.rows[:, start : start + CHUNK]
            eta = np.zeros(1) if is_zero else combined(multipliers, block)
            if not (highest := float(eta[eta.argmax()])) < conjugate.ceiling:
                return None
            if is_scaled:  # the sums are kept in units of exp(top), so that they cannot overflow
                if start and highest > top:
                    sums = tuple(part * math.exp(top - highest) for part in sums)
                eta -= max(top, highest)
            top = max(top, highest)
            own = self._sums(block, start, eta)
            sums = tuple(map(add, sums, own)) if start else own
        value, gradient, hessian = sums
        return self._assembled(multipliers, float(value), gradient, hessian, top)

    def _sums(self, block: Any, start: int, eta: Any) -> tuple[Any, Any, Any]:
        """Σ q ψ, Σ q ψ' u and Σ q ψ'' u uᵀ on one block. A single η stands for every letter."""
        if self.q is None and len(eta) > 1000 and isinstance(self.conjugate, Logarithmic):
            slopes, curvatures = self.conjugate.derivatives(eta, np)
            return _sum_of_logs(slopes), block @ slopes, gram(block, curvatures)
        values, slopes, curvatures = self.conjugate.terms(eta, np)
        if self.q is not None:
            q = self.q[start : start + CHUNK]
            value = values @ q if len(values) == len(q) else values[0] * q.sum()
            is_shared, slopes = curvatures is slopes, slopes * q
            curvatures = slopes if is_shared else curvatures * q
        elif len(values) == block.shape[1]:
            value = values.sum()
        else:
            sums = block.sum(axis=1), gram(block)
            return values[0] * block.shape[1], slopes[0] * sums[0], curvatures[0] * sums[1]
        return value, block @ slopes, gram(block, curvatures)

    def _assembled(
        self, multipliers: Any, value: float, gradient: Any, hessian: Any, top: float
    ) -> Iterate | None:
        """The iterate from the sums over all blocks."""
        count = self.rows.shape[1] if self.q is None else 1
        if top < 0 and top < -1e-13 * (abs(multipliers) @ self.reach):
            raise Infeasible(multipliers)
        if self.conjugate.is_scaled:
            if not value > 0:
                return None
            gradient = gradient / value
            hessian = hessian / value - gradient[:, None] * gradient
            value = math.log(value / count) + top
        else:
            value, gradient, hessian = value / count, gradient / count, hessian / count
        if not math.isfinite(value):
            return None
        return Iterate(multipliers, value, gradient, hessian, top)

    def violation(self, at: Iterate) -> Any:
        """How far each row's mean is from zero, or from nonnegative while its multiplier is 0."""
        if not self._has_signs:
            return abs(at.gradient)
        is_slack = self.signed & (at.multipliers == 0)
        return abs(np.where(is_slack, np.minimum(at.gradient, 0), at.gradient))

    def _step(self, at: Iterate) -> Any:
        """The Newton step. If rows may be dependent, the Hessian is scaled and regularised."""
        if self.signed is None:
            if len(self.rows) == 1:
                return -at.gradient / at.hessian[0]
            return -np.linalg.solve(at.hessian, at.gradient)
        scale = np.maximum(at.hessian.diagonal(), 1e-300) ** -0.5
        hessian = at.hessian * scale * scale[:, None]
        hessian.flat[:: len(scale) + 1] += 1e-13
        if not self._has_signs:
            return -np.linalg.solve(hessian, at.gradient * scale) * scale
        step, bound = _signed_step(
            hessian, at.gradient * scale, -at.multipliers / scale, self.signed
        )
        return np.where(bound, -at.multipliers, step * scale)

    def _moved(self, at: Iterate, step: Any) -> Any:
        moved = at.multipliers + step
        return np.where(self.signed, np.maximum(moved, 0), moved) if self._has_signs else moved

    def _line_search(self, at: Iterate, step: Any, stretch: bool) -> Iterate | None:
        """The next iterate, by backtracking until F falls by a share of what its slope predicts.

        None if it never does. With `stretch`, longer steps are tried too.
        """
        fall = -float(at.gradient @ step)
        length = min(1.0, 30 / math.sqrt(abs(fall) + 1e-300))
        if (move := float(abs(step) @ self.reach)) > 1e4:
            length = min(length, 1e4 * (1 + abs(at.multipliers) @ self.reach) / move)
        rounding = 1e-14 * (1 + abs(at.value))
        for _ in range(50):
            trial = self.at(self._moved(at, length * step))
            if trial is not None and trial.value <= at.value - 1e-4 * length * fall + rounding:
                break
            length *= 0.4
        else:
            return None
        # A Newton step takes only a factor e off a heavy tail, so go on while F still falls.
        for _ in range(10 if stretch else 0):
            length *= 2
            further = self.at(self._moved(at, length * step))
            if further is None or not further.gradient @ step < 0:
                break
            trial = further
        return trial

    def _first(self, start: Any) -> Iterate | None:
        """The iterate at `start`, or at the multipliers that give p = q if those are better."""
        at = None if start is None else self.at(start)
        if at is not None and at.value <= 0:
            return at
        plain = self.at(np.zeros(len(self.rows)))
        return at if at is not None and (plain is None or at.value < plain.value) else plain

    def _steps(self, start: Any) -> Iterator[tuple[Iterate, Any]]:
        at = self._first(start)
        for done in range(_STEPS):
            if at is None:
                return
            try:
                step = self._step(at)
            except np.linalg.LinAlgError:
                return
            yield at, step
            at = self._line_search(at, step, stretch=done >= _PLAIN_STEPS)

    def iterates(self, start: Any = None) -> Iterator[Iterate]:
        """The iterates, for a caller that has its own rule for stopping."""
        return (at for at, _ in self._steps(start))

    def _is_last(self, at: Iterate, step: Any, fall: float, tolerance: float) -> bool:
        """Whether the step changes every log p_i by less than the tolerance."""
        if not abs(fall) < tolerance**2:
            return False
        # The slope of log ψ' is at most 1, except near a ceiling, where it has a simple pole.
        if abs(step) @ self.reach < tolerance * min(1, self.conjugate.ceiling - at.top):
            return True
        if self.rows.shape[1] > CHUNK and not abs(fall) < 1e-4 * tolerance**2:
            return False  # the next step costs little more than the test below
        # That bound is too coarse for a heavy tail, or for rows that depend on each other.
        eta = combined(at.multipliers, self.rows)
        if self.conjugate.is_scaled:
            eta -= at.top
        slopes, curvatures = self.conjugate.derivatives(eta, np)
        return bool((abs(combined(step, self.rows)) * curvatures <= tolerance * slopes).all())

    def _predicted(self, at: Iterate, step: Any) -> Iterate:
        """The iterate after a short step, by the quadratic model."""
        gradient = at.gradient + at.hessian @ step
        value = at.value + float((at.gradient + gradient) @ step) / 2
        return Iterate(self._moved(at, step), value, gradient, at.hessian, at.top)

    def solve(
        self, start: Any = None, tolerance: float = 1e-7, floor: float = -math.inf
    ) -> Iterate | None:
        """The minimum, or None if the iteration does not converge, or F falls below the floor.

        The last step is not evaluated, so the error is about the square of the tolerance, and the
        Hessian is that of the iterate before.
        """
        if not len(self.rows):
            mass = 1.0 if self.q is None else self.q.sum()
            value = math.log(mass) if self.conjugate.is_scaled else 0.0
            return Iterate(np.zeros(0), value, np.zeros(0), np.zeros((0, 0)), 0.0)
        for at, step in self._steps(start):
            fall = -float(at.gradient @ step)
            if at.value < floor or not -1e-14 < fall < math.inf:  # rounding has spoilt the Hessian
                return None
            if self._is_last(at, step, fall, tolerance):
                return self._predicted(at, step)
        return None

    def projection(self) -> tuple[Iterate, Any] | None:
        """For the exponential, the minimum and its p to within rounding, or None as for `solve`.

        The last step takes its gradient from p, and keeps the Hessian. It is so short that p
        follows it to first order.
        """
        if (at := self.solve(self.sampled_start(), tolerance=1e-5)) is None:
            return None
        p = distribution(self.conjugate, self.q, self.rows, at.multipliers)
        at = at._replace(gradient=self.rows @ p)
        moves = combined(step := self._step(at), self.rows)
        if not max(moves.max(), -moves.min()) < 1e-7:
            return None
        p += np.multiply(moves, p, moves)
        return self._predicted(at, step), p

    def sampled_start(self) -> Any:
        """The multipliers for a sample of very many letters, which go most of the way."""
        if self.rows.shape[1] <= 2 * _SAMPLE:
            return None
        chosen = np.random.default_rng(0).integers(self.rows.shape[1], size=_SAMPLE)
        rows = np.ascontiguousarray(self.rows[:, chosen])
        q = None if self.q is None else self.q[chosen] / self.q[chosen].sum()
        with suppress(Infeasible):
            sample = FloatNewton(self.conjugate, q, rows, self.signed, self.reach)
            if (rough := sample.solve(tolerance=0.3)) is not None:
                return rough.multipliers
        return None
