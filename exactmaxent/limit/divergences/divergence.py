"""A divergence D(p) = Σ f(p_i, w_i): a convex function of p with one term for each letter.

Each f is given twice. `term` and `slope` are f and its derivative in p. `derivatives` describes
its convex conjugate w ψ(η): the p with slope η is w ψ'(η). So the minimum of D on a polytope has
p_i = w_i ψ'(μ + λ·u_i), where u_i is the column of the constraints at the letter i, λ their
Lagrange multipliers, and μ that of Σ p_i = 1. That is all that the solver in `limit.duality` needs.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, ClassVar

from flint import arb, fmpq

from exactmaxent.display.cells import Math
from exactmaxent.errors import EmptySetError
from exactmaxent.geometry.infeasibility import nonempty
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.geometry.sets import Linear
from exactmaxent.limit.enclosure import Enclosure
from exactmaxent.numeric import real
from exactmaxent.numeric.real import ZERO, Number, Real

UNDEFINED = arb.nan(), arb.nan()


def log(x: Any) -> Any:
    """The logarithm of a ball, or of an exact number."""
    return x.log() if isinstance(x, arb) else real.log(x)


@dataclass(frozen=True)
class Divergence(ABC):
    """The divergence of p from `weights`. It is strictly convex in the letters of positive weight.

    `name` and `symbol` head a result.
    """

    weights: Sequence[Number]

    name: ClassVar[str]
    symbol: ClassVar[Math]
    shift: ClassVar[int] = 0  # the constant η - `slope`, where η is the argument of ψ

    @abstractmethod
    def term(self, x: Any, w: Number) -> Any:
        """f(x, w), for an exact number or a ball x. It is 0 where x and w both are."""

    @abstractmethod
    def slope(self, x: Any, w: Number) -> Any:
        """The derivative of f in x, up to a constant that all letters share."""

    @abstractmethod
    def derivatives(self, eta: Any, lib: Any) -> tuple[Any, Any]:
        """Balls that hold ψ' and ψ'' on the ball η. `lib` is the class `arb`.

        They are `UNDEFINED` unless ψ is finite on all of it. Where ψ'' has a jump or a pole, a
        lower bound takes its place.
        """

    def at_each(self, etas: Sequence[arb]) -> Sequence[Sequence[arb]]:
        """The ψ' and the ψ'' of all these balls."""
        return list(zip(*map(self.derivatives, etas, repeat(arb)), strict=True))

    @abstractmethod
    def stiffness(self, eta: arb, ratio: arb) -> arb:
        """About how fast log ψ' and log ψ'' change with η, where ψ' is `ratio`.

        It steers Newton's method, and no proof rests on it.
        """

    @property
    def has_rational_slope(self) -> bool:
        """Whether the slope is rational where p is. Its minima are then often rational too."""
        return False

    @property
    def may_vanish(self) -> bool:
        """Whether the slope is finite at 0, so that a minimum may have zeros that the set
        does not force."""
        return False

    def smoothed(self, bits: int) -> "Divergence":
        """A divergence with a positive, smooth ψ'', whose minima agree to about so many bits."""
        return self

    @property
    def parameters(self) -> tuple[fmpq, ...]:
        """The numbers besides the weights that define it."""
        return ()

    @property
    def notes(self) -> tuple[str, ...]:
        """What a result must say of its parameters."""
        return ()

    def counted(self, letters: Sequence[int]) -> list[int]:
        """Those of the letters i for which D depends on p_i."""
        return list(letters)

    def value(self, p: Sequence[Enclosure], level: Enclosure | None = None) -> Enclosure:
        """D(p), exactly if every term is rational. `level` is μ, if p is a projection."""
        terms = [self.term(x, w) for x, w in zip(p, self.weights, strict=True) if w]
        total: Enclosure = sum((x.ball() if isinstance(x, Real) else x for x in terms), ZERO)
        return total

    def polytope(self, constraints: Sequence[Linear]) -> Polytope:
        """The distributions that meet the constraints, on the letters that may be positive."""
        return Polytope(
            len(self.weights), constraints, [i for i, w in enumerate(self.weights) if w]
        )

    def restricted(self, polytope: Polytope) -> Polytope | None:
        """The closure of the part of a polytope where D is finite. None if there is none."""
        return None if polytope.is_empty else polytope

    def empty_error(self, polytope: Polytope | None = None) -> EmptySetError:
        """The error for a set on which D is nowhere finite.

        `polytope` is that set, if it is a polytope that has a point.
        """
        return EmptySetError(
            "The set is empty: no distribution on the letters that q allows meets the constraints. "
            "Loosen one."
        )

    def domain(self, polytope: Polytope) -> Polytope:
        """The same as `restricted`, but raises EmptySetError with the reason in place of None."""
        if (found := self.restricted(polytope)) is None:
            raise self.empty_error(nonempty(polytope))
        return found


class SearchableDivergence(Divergence):
    """A divergence with the bounds that the search of a curved set needs."""

    @abstractmethod
    def curvature(self, x: arb, w: Number) -> arb:
        """The second derivative of f in x. It falls as x grows."""

    @abstractmethod
    def intercept(self, near: Sequence[arb], weights: Sequence[Number]) -> arb:
        """The constant c of the tangent plane at a positive point `near`.

        By convexity, D(p) >= c + Σ slope(near_i) p_i for every distribution p.
        """

    def is_finite(self, p: Sequence[Number]) -> bool:
        """Whether D is finite at a distribution on the letters that are allowed."""
        return True
