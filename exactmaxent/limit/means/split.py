"""The constraints of a cell in the form row·p + Σ φ_i(p_i) + F(z), where z = U p is a few means."""

from collections.abc import Sequence
from typing import TypeAlias

from flint import arb, arb_mat

from exactmaxent.caching import cached_property
from exactmaxent.formula.jets import Jet
from exactmaxent.formula.terms import Function, Term, apply
from exactmaxent.limit.means.powers import CONSTANT, Separable
from exactmaxent.numeric import real
from exactmaxent.numeric.conjugates import EXPONENTIAL, LOGARITHMIC, Conjugate
from exactmaxent.numeric.linear import Row, ball_dot
from exactmaxent.numeric.precision import log2_bound, precision
from exactmaxent.numeric.real import ONE, ZERO, Number
from exactmaxent.numeric.rounding import PerPrecision

Vector: TypeAlias = list[arb]


def combined(weights: Sequence[arb], rows: Sequence[Vector]) -> Vector:
    return (arb_mat([weights]) * arb_mat(rows)).entries()


class SplitConstraint:
    """It is == 0, or >= 0 if `signed`. `outer` is F, and `origin` is the row or curve as given."""

    def __init__(
        self,
        origin: Row | Function,
        signed: bool,
        row: Row,
        separable: Separable | None = None,
        outer: Term = ZERO,
        means: int = 0,
    ) -> None:
        self.origin, self.signed, self.exact_row = origin, signed, row
        self._row = PerPrecision(lambda: real.balls(row))
        self.separable = separable = separable or Separable({}, len(row))
        self.slope = separable.derivative()
        self.bend = self.slope.derivative(1)  # p φ''
        self.outer = Function(outer)
        self._means = means
        self._jet = Jet(outer, [{a: ONE} for a in range(means)], lambda f: Function(f).ball_at)

    @property
    def row(self) -> Vector:
        return self._row()

    def on(self, kept: Sequence[int]) -> "SplitConstraint":
        """The same on these positions, where the others are 0. Each φ must be finite at 0."""
        columns = dict(self.separable.columns)
        outer = apply("add", self.outer.term, *columns.pop(CONSTANT, ()))
        inner = Separable(
            {m: [column[i] for i in kept] for m, column in columns.items()}, len(kept)
        )
        row = [self.exact_row[i] for i in kept]
        return SplitConstraint(self.origin, self.signed, row, inner, outer, self._means)

    def value(self, logs: Vector, p: Vector, z: Vector) -> arb:
        inner = self.separable(logs, p) if self.separable.columns else ()
        return sum(inner, ball_dot(self.row, p) + self.outer.ball_at(z))

    def inner_gradient(self, logs: Vector, p: Vector) -> Vector:
        """In p, with z held."""
        if not self.separable.columns:
            return self.row
        return [a + b for a, b in zip(self.row, self.slope(logs, p), strict=True)]

    def outer_gradient(self, z: Vector) -> Vector:
        return self._jet.gradient(z) or [arb(0)] * len(z)

    def outer_hessian(self, z: Vector) -> arb_mat:
        return self._jet.hessian(z)


class Split:
    """Vectors run over the `letters` of the face. The rows of U are independent on its plane.

    The divergence is I(p‖q) = Σ f_i(p_i). A subclass states another.
    """

    conjugate: Conjugate = EXPONENTIAL
    unobserved: Sequence[int] = ()  # the positions at which f is 0

    def __init__(
        self,
        q: Sequence[Number],
        letters: list[int],
        means: Sequence[Row],
        constraints: list[SplitConstraint],
    ) -> None:
        self._weights, self.letters, self.constraints = q, letters, constraints
        self.q = [q[i] for i in letters]
        self._q = PerPrecision(lambda: real.balls(self.q))
        self._log_q = PerPrecision(lambda: list(map(arb.log, self._q())))
        self._rows, self._means = means, PerPrecision(lambda: list(map(real.balls, means)))
        self.total = SplitConstraint((), False, [ONE] * len(letters), outer=-ONE)

    @property
    def log_q(self) -> Vector:
        return self._log_q()

    @property
    def means(self) -> list[Vector]:
        return self._means()

    def on(self, kept: Sequence[int]) -> "Split":
        """The same on a face: the letters at these positions."""
        letters, means = [self.letters[i] for i in kept], [[u[i] for i in kept] for u in self._rows]
        return type(self)(self._weights, letters, means, [c.on(kept) for c in self.constraints])

    def slopes(self, logs: Vector, p: Vector) -> Vector:
        """Each f'(p), up to a constant that all share."""
        return [y - log_q for y, log_q in zip(logs, self.log_q, strict=True)]

    def stiffness(self, p: Vector) -> Vector:
        """Each p f''(p)."""
        return [arb(1)] * len(p)

    def share_of_stiffness(self, bend: arb) -> arb:
        """A lower bound on `bend` over that, for every letter and 0 < p <= 1."""
        return bend

    def remainder(self, eta: arb) -> arb:
        """What the tangent at 0 leaves of the conjugate ψ. It is no greater at -η, for η > 0."""
        return eta.expm1() - eta

    def height(self, logs: Vector, p: Vector) -> arb:
        """The divergence."""
        return ball_dot(p, self.slopes(logs, p))

    def dual(self, etas: Vector) -> tuple[arb, Vector]:
        """A lower bound on the divergence where η·p >= 0, and about the log(p/q) there."""
        return -ball_dot(self._q(), map(arb.exp, etas)).log(), etas

    def z(self, p: Vector) -> Vector:
        return [ball_dot(row, p) for row in self.means]

    def range_bits(self) -> int:
        """The most that the values in a row differ in size. Covariances lose a multiple of it."""
        with precision(64):
            rows = [*self.means, *(c.row for c in self.constraints)]
            gaps = ([abs(a - row[0]) for a in row] for row in rows)
            return max(
                log2_bound(max(map(arb.abs_upper, row)) / min(map(arb.lower, steps)))
                if (steps := [gap for gap in gaps_in_row if gap > 0])
                else 0
                for row, gaps_in_row in zip(rows, gaps, strict=True)
            )

    def ranges(self) -> list[tuple[arb, arb]]:
        return [(min(map(arb.lower, row)), max(map(arb.upper, row))) for row in self.means]


class LikelihoodSplit(Split):
    """The divergence is L(p‖q) = -Σ q log p, whose conjugate is ψ = -log(1 - η)."""

    conjugate = LOGARITHMIC

    @cached_property
    def unobserved(self) -> Sequence[int]:
        return [i for i, weight in enumerate(self.q) if weight == 0]

    def slopes(self, logs: Vector, p: Vector) -> Vector:
        return [-a for a in self.stiffness(p)]

    def stiffness(self, p: Vector) -> Vector:
        return [w if w.is_zero() else w / x for w, x in zip(self._q(), p, strict=True)]

    def share_of_stiffness(self, bend: arb) -> arb:
        return arb(0) if bend >= 0 else bend / min(map(arb.lower, self._q()))

    def remainder(self, eta: arb) -> arb:
        return -(-eta).log1p() - eta

    def height(self, logs: Vector, p: Vector) -> arb:
        return -ball_dot(self._q(), logs)

    def dual(self, etas: Vector) -> tuple[arb, Vector]:
        """For η < 1, each -q log p + (1 - η) p is least at p = q/(1 - η)."""
        logs = [-(-eta).log1p() for eta in etas]
        terms = zip(self._q(), self.log_q, logs, strict=True)
        bound = -sum((w * (log_q + y) for w, log_q, y in terms if not w.is_zero()), arb(0))
        return bound if all(eta < 1 for eta in etas) else arb.nan(), logs
