"""Whether a solution s of the Lagrange conditions is the only minimum in a box of frequencies.

The constraints have one term for each letter, as in `letter_terms`. Those that are active vanish at
s, and have the multipliers λ and the gradients G_i at the letter i. For h = p - s, and any μ that
is 0 at the other constraints and not negative at an inequality, a feasible p has

    I(p‖q) - I(s‖q) >= Σ_i (L_i(p_i) - L_i(s_i)),   with L taken at μ.

Where s_i = 0, that term must be positive for p_i > 0. Elsewhere it is at least
-(μ - λ)·G_i h_i + κ_i h_i²/2, for a lower bound κ_i on L_i''. Let N be the few letters at which L
may not be convex, and take μ = λ - T h_N. If κ_i > 0 at each other letter, its term is at least
-(G_iᵀ T h_N)²/(2 κ_i). So the sum is at least half the quadratic form in h_N of

    diag(κ_N) + G_Nᵀ T + Tᵀ G_N - Tᵀ S T,   where S = Σ G_i G_iᵀ/κ_i over those other letters.

If that is positive definite, p is higher than s unless h_N = 0. Then μ = λ, and p is higher unless
it is s. T is only guessed: it is S⁻¹ G_N, with S damped.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from flint import arb, arb_mat

from exactmaxent.limit.curved.stationary import diagonaliser
from exactmaxent.limit.means.letter_terms import LetterTerms
from exactmaxent.limit.means.split import Vector
from exactmaxent.numeric.linear import ball_dot

Ends: TypeAlias = Sequence[tuple[arb, arb]]
_DAMPINGS = (2**-2, 2**-5, 2**-9, 2**-16)


def _moment(rows: Sequence[Vector], weights: Vector, size: int) -> arb_mat:
    """Σ weight · row rowᵀ."""
    plain = arb_mat(len(rows), size, [a for row in rows for a in row])
    scaled = [a * weight for row, weight in zip(rows, weights, strict=True) for a in row]
    return plain.transpose() * arb_mat(len(rows), size, scaled)


class LetterBasin:
    """`s` is exactly 0 at the letters that are absent. `active` maps constraints to their λ."""

    def __init__(self, terms: LetterTerms, s: Vector, active: Mapping[int, arb]) -> None:
        self._terms, self.s, self._active = terms, s, active
        self._present = [i for i, x in enumerate(s) if not x.is_zero()]
        gradients = ((i, terms.gradients(i, s[i])) for i in self._present)
        self._gradients = {i: [row[j] for j in active] for i, row in gradients}
        self._multipliers = [active.get(j, arb(0)) for j in range(len(terms.constraints))]

    def _curvatures(self, multipliers: Vector, ends: Ends) -> dict[int, arb]:
        terms = self._terms
        return {
            i: terms.least_curvature(terms.combination(i, multipliers), *ends[i])
            for i in self._present
        }

    def are_equal(self, i: int, j: int) -> bool:
        """Whether s is proved equal at two letters of a kind: L' vanishes at both, and rises."""
        both = self.s[i].union(self.s[j])
        combination = self._terms.combination(i, self._multipliers)
        return both.is_zero() or (
            both > 0 and self._terms.least_curvature(combination, both.lower(), both.upper()) > 0
        )

    def __call__(self, box: Sequence[arb]) -> bool:
        hull = (x.union(s) for x, s in zip(box, self.s, strict=True))
        ends = [(max(x.lower(), arb(0)), x.upper()) for x in hull]
        kappas, size = self._curvatures(self._multipliers, ends), len(self._active)
        odd = [i for i, kappa in kappas.items() if not kappa > 0]
        if len(odd) > size or not all(map(arb.is_finite, kappas.values())):
            return False
        if not odd:
            return self._keeps_zeros(self._multipliers, ends)
        weights = [self.s[i] if i in odd else 1 / kappa for i, kappa in kappas.items()]
        scales = _moment(list(self._gradients.values()), weights, size)
        weights = [arb(0) if i in odd else 1 / kappa for i, kappa in kappas.items()]
        moment = _moment(list(self._gradients.values()), weights, size)
        columns = arb_mat([self._gradients[i] for i in odd]).transpose()
        for damping in _DAMPINGS:
            damped = arb_mat(moment)
            for j in range(size):
                damped[j, j] += scales[j, j] * damping
            shift = damped.mid().solve(columns.mid(), nonstop=True)
            if all(map(arb.is_finite, shift.entries())) and self._holds(odd, shift.mid(), ends):
                return True
        return False

    def _keeps_zeros(self, multipliers: Vector, ends: Ends) -> bool:
        return all(
            self._terms.rises_from_zero(self._terms.combination(i, multipliers), high)
            for i, (_, high) in enumerate(ends)
            if i not in self._gradients
        )

    def _holds(self, odd: list[int], shift: arb_mat, ends: Ends) -> bool:
        """The test with N = `odd` and T = `shift`."""
        h, multipliers = [arb.union(*ends[i]) - self.s[i] for i in odd], list(self._multipliers)
        for j, row in zip(self._active, shift.tolist(), strict=True):
            multipliers[j] -= ball_dot(row, h)
            if self._terms.constraints[j].signed and not multipliers[j] >= 0:
                return False
        kappas = self._curvatures(multipliers, ends)
        others = [i for i in kappas if i not in odd]
        if not all(kappas[i] > 0 for i in others) or not self._keeps_zeros(multipliers, ends):
            return False
        pulls = {i: (arb_mat([row]) * shift).entries() for i, row in self._gradients.items()}
        gain = arb_mat([pulls[i] for i in odd])
        loss = _moment([pulls[i] for i in others], [1 / kappas[i] for i in others], len(odd))
        form = gain + gain.transpose() - loss
        for k, i in enumerate(odd):
            form[k, k] += kappas[i]
        return diagonaliser(form) is not None
