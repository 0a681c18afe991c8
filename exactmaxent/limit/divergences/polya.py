"""The Pólya divergence: the rate at which a type of a growing urn becomes improbable.

With n/N = b draws for each ball, and c balls added at each draw, only t = bc matters. The urn ends
with the composition f = (q + tp)/(1 + t), and D(p‖q) = I(p‖q) - (1 + t)/t I(f‖q)
(Grendár and Niven, 2006). Its minima have p = q/(exp(-η) - t): the Bose-Einstein law for t > 0, and
the Fermi-Dirac law for t < 0. docs/mathematics/urn-theorems.md has the proofs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from flint import arb, fmpq

from exactmaxent.display.cells import Math
from exactmaxent.errors import EmptySetError, InputError, clip
from exactmaxent.geometry.infeasibility import first_failing
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.limit.divergences.divergence import UNDEFINED, Divergence, log
from exactmaxent.numeric.arithmetic import as_fmpq, readable
from exactmaxent.numeric.precision import plus_minus
from exactmaxent.numeric.rational import Exact
from exactmaxent.numeric.reading import to_rational
from exactmaxent.numeric.real import ONE, ZERO, Number, ball
from exactmaxent.problem.problem import Problem, refuse_gibbs


@dataclass(frozen=True)
class PolyaDivergence(Divergence):
    """For t < 0 it is finite only up to the `caps`, at which a colour is drawn out."""

    weights: Sequence[fmpq]
    t: fmpq

    name, symbol = "Pólya", Math("D(p||q)", r"$D(\hat p\,\|\,q)$")

    @property
    def caps(self) -> dict[int, fmpq]:
        """For each colour of the urn. Where none can run out, 2 is as good as no bound."""
        return {i: q / -self.t if self.t < 0 else fmpq(2) for i, q in enumerate(self.weights) if q}

    @property
    def convexity(self) -> fmpq:
        """A κ for which every term has a second derivative of at least κ/p."""
        least = min(filter(None, self.weights))
        return least / (least + self.t) if self.t > 0 else ONE

    @property
    def period(self) -> int:
        """The urn is valid at the multiples of this n."""
        return math.lcm(*(int(cap.q) for cap in self.caps.values()))

    def grown(self, problem: Problem, n: int) -> Problem:
        """The problem with the urn for n draws."""
        if n % self.period:
            raise InputError(
                f"At n = {n} the urn would not have a whole number of draws of each colour. "
                f"At this ratio, choose multiples of {self.period}."
            )
        c = as_fmpq(problem.add)
        balls = [Exact(q * n * c / self.t) for q in self.weights]
        stated = problem.columns, problem.conditions
        return Problem(None, *stated, urn=balls, add=problem.add, margins=problem.margins or None)

    def term(self, x: Any, w: Number) -> Any:
        if not w or self.t == -1:  # all the balls are drawn, so p = q
            return ZERO
        end = (w + self.t * x) / (1 + self.t)
        return _relative(x, w) - (1 + self.t) / self.t * _relative(end, w)

    def slope(self, x: Any, w: Number) -> Any:
        return log(x / (w + self.t * x))

    def derivatives(self, eta: Any, lib: Any) -> tuple[Any, Any]:
        # Only a small exponential stays narrow for a rough η.
        top, bottom = (eta.exp(), arb(1)) if eta < 0 else (arb(1), (-eta).exp())
        gap = bottom - self.t * top
        return (top / gap, top * bottom / (gap * gap)) if gap > 0 else UNDEFINED

    def stiffness(self, eta: arb, ratio: arb) -> arb:
        return (1 + 2 * self.t * ratio).max(1)

    @property
    def parameters(self) -> tuple[fmpq, ...]:
        return (self.t,)

    @property
    def notes(self) -> tuple[str, ...]:
        return (f"D is the Pólya divergence for ratio * add = {self.t}.",)

    def restricted(self, polytope: Polytope) -> Polytope | None:
        return super().restricted(replace(polytope, caps=self.caps) if self.t < 0 else polytope)

    def empty_error(self, polytope: Polytope | None = None) -> EmptySetError:
        needs = "every member of the set needs more"
        if polytope is not None:
            last = first_failing(replace(polytope, caps=self.caps), strictly=True)
            culprit = clip(polytope.constraints[last].source or "a bound that the formula implies")
            needs = f"then {culprit} cannot hold"
            if last:
                needs += " with the constraints before it"
        return EmptySetError(
            f"The set is empty. At this ratio no frequency can exceed {readable(-1 / self.t)} "
            f"times its colour's share of the urn, and {needs}. Lower the ratio, or loosen the set."
        )


def _relative(x: Any, w: Number) -> Any:
    """x log(x/w), for an exact x >= 0 or a ball that holds one."""
    if isinstance(x, arb) and not x > 0:  # |y log y| <= √y + y² for y >= 0
        y = (x / ball(w)).abs_upper()
        return ball(w) * plus_minus(y.sqrt() + y * y)
    return ZERO if x == 0 else x * log(x / w)


def check_ratio(problem: Problem, ratio: object) -> PolyaDivergence | None:
    """The divergence of the urn that grows at this ratio; None for independent draws."""
    refuse_gibbs(problem, "An urn's ratio")
    if ratio is None and problem.law.is_independent:
        return None
    if problem.given.chain:
        raise InputError(
            "This needs draws from q or from an urn, but the problem has a Markov chain. "
            "Ask iprojection, maxprob or expoc, with no ratio."
        )
    c = as_fmpq(problem.add)
    if ratio is None:
        raise InputError(
            f"An urn with add = {readable(c)} has a projection only if it grows with n. Give "
            "ratio, the number of draws for each ball: for n draws from this urn it is "
            f"n/{readable(sum(map(as_fmpq, problem.urn or ()), ZERO))}."
        )
    b = to_rational(ratio, "The ratio")
    if b <= 0:
        raise InputError(
            f"The ratio is {readable(b)}, but the number of draws for each ball must be positive. "
            "For the limit as it tends to 0, give q in place of the urn."
        )
    if b * c < -1:
        raise InputError(
            f"The ratio is {readable(b)}, but with add = {readable(c)} the urn is empty at the "
            f"ratio {readable(-1 / c)}. Give that or less."
        )
    return None if problem.law.is_independent else PolyaDivergence(problem.law.q, b * c)
