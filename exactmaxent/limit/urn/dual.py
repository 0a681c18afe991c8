"""The dual of the Pólya projection: an approximate solver, and the proof that it is close.

The first row v_0 is all ones, and its multiplier μ fixes the total. With η_i = θ·v_i the projection
is p_i = q_i/(exp(-η_i) - t), where θ minimises F(θ) = -μ - Σ (q_i/t) log(1 - t exp(η_i)). The
gradient of F is Σ p_i v_i - (1, 0, ...), and its Hessian Σ w_i v_i v_iᵀ with w = p (1 + tp/q) > 0.
"""

from collections.abc import Callable, Sequence

from flint import arb, arb_mat, ctx, fmpq

from exactmaxent.budget import Budget
from exactmaxent.limit.dual import Dual, Family
from exactmaxent.numeric.linear import Row
from exactmaxent.numeric.precision import log2_bound, plus_minus, precision
from exactmaxent.numeric.real import ONE, ZERO


class Occupation(Family):
    """The Bose-Einstein (t > 0) or Fermi-Dirac (t < 0) laws, at the working precision."""

    def __init__(self, q: Sequence[fmpq], rows: Sequence[Row], t: fmpq) -> None:
        super().__init__(q, rows)
        self.t = arb(t)

    def weights(self, multipliers: Sequence[arb]) -> list[arb]:
        return list(map(self._frequency, self.q, self.combine(multipliers)))

    def _frequency(self, q: arb, eta: arb) -> arb:
        """NaN outside the domain of F. Only a small exponential stays narrow for a rough η."""
        top, bottom = (eta.exp(), arb(1)) if eta < 0 else (arb(1), (-eta).exp())
        gap = bottom - self.t * top
        return q * top / gap if gap > 0 else arb.nan()

    def gradient(self, weights: list[arb]) -> list[arb]:
        mass, *means = super().gradient(weights)
        return [mass - 1, *means]

    def hessian(self, weights: list[arb]) -> arb_mat:
        slopes = [p * (1 + self.t * p / q) for p, q in zip(weights, self.q, strict=True)]
        return arb_mat([row[1:] for row in self.moments(slopes).tolist()[1:]])

    def stiffness(self, weights: list[arb]) -> list[arb]:
        """For each letter a g with w(η + h) >= exp(-g|h|) w(η), wherever F is defined.

        The derivative of log w is 1 + 2tp/q. For t < 0 it lies between -1 and 1, and for t > 0 it
        is positive and rises with η.
        """
        return [(1 + 2 * self.t * p / q).max(1) for p, q in zip(weights, self.q, strict=True)]


def enclose_root(family: Occupation, guess: Sequence[arb]) -> list[arb] | None:
    """Enclose the minimum of F near exact multipliers, or return None if they are too rough.

    Let δ² = Gᵀ J⁻¹ G for the gradient G and Hessian J at θ. If no h of J-norm 2δ moves any η_i by
    1/(2 g_i), the Hessian is at least exp(-1/2) J that far out, so F rises along h at θ + h or has
    become infinite before. Being convex, it has its minimum within that distance.
    """
    p = family.weights(guess)
    gradient = arb_mat([[g] for g in family.gradient(p)])
    inverse = family.hessian(p).inv(nonstop=True)
    distance = 2 * (gradient.transpose() * inverse * gradient)[0, 0].abs_upper().sqrt()
    errors = [plus_minus(distance * inverse[j, j].abs_upper().sqrt()) for j in range(len(guess))]
    moves = zip(family.combine(errors), family.stiffness(p), strict=True)
    if not all(abs(move) * g < 0.5 for move, g in moves):
        return None
    return [a + error for a, error in zip(guess, errors, strict=True)]


def _step_length(slope: Callable[[arb], arb], limit: arb | None) -> arb | None:
    """Roughly minimise a convex function on [0, limit]; None if rounding hides the descent.

    The steps grow or shrink by squaring, because one letter with a far value can put the minimum
    many orders of magnitude away from Newton's.
    """
    start = slope(arb(0))
    if not start + 64 * start.rad() < 0:
        return None
    free = limit is None or limit > 1
    if free and abs(slope(arb(1))) < -start / 16 and slope(arb(0.5)) < start / 4:
        return arb(1)
    low = high = None
    length, factor = arb(1), arb(2)
    for _ in range(64):
        length = length if limit is None or length < limit else limit
        if not slope(length) < 0:
            high = length
        elif length is limit:
            return length
        else:
            low = length
        if low is None or high is None:
            length, factor = (length * factor if high is None else length / factor).mid(), factor**2
        elif high < 1.125 * low:
            break
        else:
            length = (low * high).sqrt().mid()
    return low


class PolyaDual(Dual):
    """The active set of `Dual`, with Newton's method on F. Row 0 is that of the total."""

    def __init__(
        self, q: Sequence[fmpq], rows: Sequence[Row], equalities: int, t: fmpq, budget: Budget
    ) -> None:
        super().__init__(q, [[ONE] * len(q), *rows], equalities + 1, budget)
        self.t = t
        self._guard += int(abs(t) / min(q) + 1).bit_length() * (t > 0)  # what exp(-η) - t cancels
        self._occupation: tuple[list[int], Occupation] | None = None
        with precision(self.working_bits(64)):
            self.multipliers[0] = (-arb(sum(q, ZERO) + t).log()).mid()

    def family(self) -> Occupation:
        key = [ctx.prec, *self.active]
        if self._occupation is None or self._occupation[0] != key:
            self._occupation = key, Occupation(self.q, [self.rows[j] for j in self.active], self.t)
        return self._occupation[1]

    def _start_in_floats(self) -> None:
        """That start is for exponential families."""

    def _newton_step(self, bits: int) -> None:
        family = self.family()
        p = family.weights(self.multipliers)
        descent = arb_mat([[-g] for g in family.gradient(p)])
        step = family.hessian(p).solve(descent, nonstop=True).entries()
        if not all(map(arb.is_finite, step)):
            return self._add_precision(self._guard)
        moves = [d * g for d, g in zip(family.combine(step), family.stiffness(p), strict=True)]
        reach = log2_bound(max(map(arb.abs_upper, moves)))
        noise = log2_bound(max(map(arb.rad, moves)))
        if noise > -bits - 2 and (noise > reach - 12 or -2 * reach > bits):
            return self._add_precision(max(32, min(noise + bits + 16, self._guard)))
        step = [b.mid() for b in step]

        def moved(length: arb) -> list[arb]:
            return [(a + length * b).mid() for a, b in zip(self.multipliers, step, strict=True)]

        def slope(length: arb) -> arb:
            gradient = family.gradient(family.weights(moved(length)))
            return sum((g * b for g, b in zip(gradient, step, strict=True)), arb(0))

        limit, blocking = self._blocking(step)
        length = arb(1) if reach < -1 else _step_length(slope, limit)
        if length is None:
            return self._add_precision(self._guard)
        self._before = self.multipliers, self._guard
        self._known = min(-2 * reach - 2, max(bits, -noise)) if reach < -1 else 0
        if limit is not None and not length < limit:
            self.multipliers = moved(limit)
            self.release(blocking)
        else:
            self.multipliers = moved(length)

    def _enter_violated(self, bits: int) -> bool:
        """A swap of rows moves every η by the same amount, which μ takes back."""
        before = self.family().combine(self.multipliers)[0]
        if entered := super()._enter_violated(bits):
            shift = self.family().combine(self.multipliers)[0] - before
            self.multipliers[0] = (self.multipliers[0] - shift.mid() * (shift != 0)).mid()
        return entered
