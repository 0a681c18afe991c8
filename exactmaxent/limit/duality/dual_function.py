"""The dual function of a projection, in ball arithmetic.

For a divergence with the conjugate ψ and rows v, let η_i = θ·v_i and

    F(θ) = Σ w_i ψ(η_i) - mass·θ_0.

With p_i = w_i ψ'(η_i), the gradient of F is Σ p_i v_i less (mass, 0, ..., 0). So where the convex F
is least, p sums to `mass` if the first row is all ones, and annuls the other rows.
"""

from collections.abc import Sequence
from operator import add, mul, sub
from typing import TYPE_CHECKING, NamedTuple

from flint import arb, arb_mat, ctx, fmpq

from exactmaxent.caching import cached_property
from exactmaxent.limit.divergences.divergence import Divergence
from exactmaxent.numeric.conjugates import Exponential
from exactmaxent.numeric.indicator_rows import is_sparse
from exactmaxent.numeric.linear import Row, ball_matrix
from exactmaxent.numeric.precision import plus_minus
from exactmaxent.numeric.real import ZERO, Number, ball, balls

if TYPE_CHECKING:
    from exactmaxent.numeric.sparse_matrix import SparseMatrix

_NEAR = 2.0**-60


class Dual(NamedTuple):
    """The exact data of F, for positive `weights`.

    `held` pairs further rows with multipliers that do not vary. They only add to η.
    """

    divergence: Divergence
    weights: Sequence[Number]
    rows: Sequence[Row]
    mass: fmpq = ZERO
    held: Sequence[tuple[Number | arb, Row]] = ()


class DualPoint(NamedTuple):
    """For each letter: η, ψ'(η), w ψ'(η) and w ψ''(η). The exponential has only the last two."""

    eta: list[arb]
    ratios: Sequence[arb]
    p: list[arb]
    curvatures: list[arb]

    @property
    def is_exponential(self) -> bool:
        """Whether ψ = exp, so that adding to η multiplies p."""
        return self.curvatures is self.p


def _times_exp(factors: Sequence[arb], exponents: Sequence[arb]) -> list[arb]:
    return list(map(mul, factors, map(arb.exp, exponents)))


class DualFunction:
    """F and its derivatives, at the precision at which it is made.

    `telling` may list some letters that stand for all in the Hessian, up to a modest factor.
    """

    def __init__(self, dual: Dual) -> None:
        self.bits, self.divergence, self.mass = ctx.prec, dual.divergence, arb(dual.mass)
        self.count, self._has_total = len(dual.rows), dual.mass != 0
        self._is_exponential = isinstance(dual.divergence, Exponential)
        self.weights = balls(dual.weights)
        self.sparse: SparseMatrix | None = None
        if is_sparse(dual.rows):
            from exactmaxent.numeric import sparse_matrix  # it loads NumPy

            self.sparse = sparse_matrix.SparseMatrix(dual.rows)
        else:
            self._matrix = ball_matrix(dual.rows) if dual.rows else arb_mat(0, len(self.weights))
        self._target = arb_mat(len(dual.rows), 1)
        if self._has_total:
            self._target[0, 0] = self.mass
        self.last_curvatures: list[arb] = []
        self.telling: list[int] = []
        self._anchor: tuple[Sequence[arb], list[arb]] | None = None  # a θ, and its p
        self._offset: list[arb] = []
        if dual.held:
            multipliers = [a if isinstance(a, arb) else ball(a) for a, _ in dual.held]
            rows = ball_matrix([row for _, row in dual.held])
            self._offset = (arb_mat([multipliers]) * rows).entries()

    @cached_property
    def _rows(self) -> list[list[arb]]:
        return self._matrix.tolist()

    @cached_property
    def _transpose(self) -> arb_mat:
        return self._matrix.transpose()

    def aim(self, means: Sequence[arb]) -> None:
        """Subtract Σ θ_j means_j from F, so that at its minimum the rows have these means."""
        self._target = arb_mat(1 + len(means), 1, [self.mass, *means])

    def combine(self, coefficients: Sequence[arb]) -> list[arb]:
        """The combination of the rows with these coefficients, at each letter."""
        if self.sparse:
            return self.sparse.combine(coefficients)
        return (arb_mat(1, self.count, coefficients) * self._matrix).entries()

    def at(self, theta: Sequence[arb]) -> DualPoint:
        """Its entries are not finite outside the domain of F."""
        if self._is_exponential:
            p = self._tilted(theta)
            return DualPoint([], [], p, p)
        eta = self._eta(theta)
        first, second = self.divergence.at_each(eta)
        p = list(map(mul, self.weights, first))
        return DualPoint(eta, first, p, list(map(mul, self.weights, second)))

    def _eta(self, theta: Sequence[arb]) -> list[arb]:
        eta = self.combine(theta)
        return list(map(add, eta, self._offset)) if self._offset else eta

    def _tilted(self, theta: Sequence[arb]) -> list[arb]:
        """p for the exponential. On many letters it is found from the last p, if θ has barely
        moved, since a tiny exponent costs half as much."""
        if self.sparse and not self._offset:
            return list(map(mul, self.weights, self.sparse.exponentials(theta)))
        if self._anchor:
            step, base = list(map(sub, theta, self._anchor[0])), self._anchor[1]
            if all(abs(a) <= _NEAR * abs(b) for a, b in zip(step, theta, strict=True)):
                return _times_exp(base, self.combine(step))
        p = _times_exp(self.weights, self._eta(theta))
        if self.telling and ctx.prec == self.bits:
            self._anchor = list(theta), p
        return p

    def around(self, at: DualPoint, box: Sequence[arb]) -> tuple[list[arb], list[arb]]:
        """p and the curvatures on a box, given the point at its centre."""
        if not at.is_exponential:
            return self.at(box)[2:]
        moves = self.combine([plus_minus(a.rad()) for a in box])  # their exponentials cost little
        p = _times_exp(at.p, moves)
        return p, p

    def descent(self, p: list[arb]) -> arb_mat:
        """Minus the gradient, as a column, at the point that has this p."""
        if self.sparse:
            return self._target - arb_mat(self.sparse.count, 1, self.sparse.times(p))
        return self._target - self._matrix * arb_mat(len(p), 1, p)

    def hessian(self, curvatures: list[arb]) -> arb_mat:
        """Σ c_i v_i v_iᵀ for the curvatures c. The last one is kept."""
        if self.sparse and curvatures is not self.last_curvatures:
            self.last_curvatures, self._last_hessian = curvatures, self.sparse.gram(curvatures)
        elif curvatures is not self.last_curvatures:
            rows = self._rows[1:] if self._has_total else self._rows  # ones need no products
            weighted = [list(map(mul, row, curvatures)) for row in rows]
            matrix = arb_mat([curvatures, *weighted] if self._has_total else weighted)
            self.last_curvatures, self._last_hessian = curvatures, matrix * self._transpose
        return self._last_hessian

    def partial_hessian(self, curvatures: Sequence[arb]) -> tuple[list[arb], arb_mat]:
        """The curvatures with 0 at all but the `telling` letters, and the Hessian for those."""
        kept, rows = [arb(0)] * len(curvatures), range(self.count)
        for i in self.telling:
            kept[i] = curvatures[i]
        columns = [[self._matrix[j, i] for j in rows] for i in self.telling]
        weighted = [[kept[i] * v for v in c] for i, c in zip(self.telling, columns, strict=True)]
        return kept, arb_mat(weighted).transpose() * arb_mat(columns)

    def relative(self, at: DualPoint, moves: list[arb]) -> list[arb]:
        """About the shares by which p and the curvatures change when η moves by so much."""
        if at.is_exponential:
            return moves
        return list(map(mul, moves, map(self.divergence.stiffness, at.eta, at.ratios)))
