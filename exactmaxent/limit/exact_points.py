"""The frequencies of a projection as exact numbers, so that it can be the q of another problem.

Such a number is enclosed to any precision by projecting again. On a polytope log(p/q) is a
combination of 1 and the rows that have multipliers, so a few letters determine it at all others.
Only those few are new constants, and the exact ties of the exponential family can still be proved.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast
from uuid import uuid4

from flint import arb, ctx

from exactmaxent.caching import cached_property
from exactmaxent.display.progress import tracked
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.enclosure import ROUGH_BITS
from exactmaxent.limit.polytope_projection import solver_on
from exactmaxent.limit.results import Projection
from exactmaxent.numeric import linear, normal_form, real, work_limit
from exactmaxent.numeric.arithmetic import as_fmpq
from exactmaxent.numeric.ball import define, held
from exactmaxent.numeric.real import ONE, Number, Primitive, Real
from exactmaxent.problem.grid import Point
from exactmaxent.problem.problem import Problem
from exactmaxent.problem.real_law import RealLaw


class ExactPoints:
    """The projections that `solve(problem, digits)` finds, at a `point` of the parameters."""

    def __init__(
        self, solve: Callable[[Problem, int], Projection], problem: Problem, point: Point
    ) -> None:
        self._solve, self._stated, self._point = solve, problem, point

    def __getstate__(self) -> dict[str, Any]:
        kept = ("_solve", "_stated", "_point", "_name")
        return {key: value for key, value in vars(self).items() if key in kept}

    @cached_property
    def _problem(self) -> Problem:
        return self._stated.at(**self._point) if self._point else self._stated

    @cached_property
    def _name(self) -> str:
        """No other projection has it, so no normal form takes their frequencies for equal."""
        return f"projection {uuid4()}"

    def _to(self, digits: int) -> Projection:
        found: Projection | None = vars(self).get("_found")
        if found is None or found.divergence.digits < digits:
            with tracked(None), work_limit.unlimited():
                found = vars(self)["_found"] = self._solve(self._problem, 2 * digits)
        return found

    def _ball(self, k: int, letter: int) -> arb:
        return arb(held(self._to(math.ceil(ctx.prec * math.log10(2))).points[k][letter]))

    def _constant(self, k: int, letter: int) -> Number:
        if (exact := self._to(40).points[k][letter].exact) is not None:
            return as_fmpq(exact)
        name = f"{self._name} {k} {letter}"
        ball, form = partial(self._ball, k, letter), partial(normal_form.opaque, name)
        return Real(Primitive(name, ball, form))

    @cached_property
    def _tilted(self) -> dict[int, Number]:
        """p at each positive letter, if it is an exponential tilt of q."""
        law, proof = self._problem.law, self._to(40).certificate
        polytope = Polytope.of(self._problem.region(), law.support)
        if polytope is None or proof is None or proof.divergence != IDivergence.name:
            return {}
        solver = solver_on(IDivergence(law.chances), polytope)
        if solver.find_rational(ROUGH_BITS):
            return dict(enumerate(cast(list[Number], solver.solution(ROUGH_BITS).p)))
        q: Sequence[Number] = law.masses if isinstance(law, RealLaw) else law.q
        pairs = zip(polytope.rows, proof.multipliers[1:], strict=True)
        rows, letters = [row for row, a in pairs if a.exact != 0], proof.letters
        relations = linear.relations([[ONE, *(row[i] for row in rows)] for i in letters])
        found = {i: self._constant(0, i) for k, i in enumerate(letters) if k not in relations}
        logs = {i: real.log(p / q[i]) for i, p in found.items()}
        for k, shares in relations.items():
            tilt = real.total(a * logs[letters[j]] for j, a in shares.items())
            found[letters[k]] = q[letters[k]] * real.exp(tilt)
        return found | {i: q[i] * real.exp(tilt) for i, tilt in logs.items()}

    def frequency(self, k: int, letter: int) -> Number:
        """That of a letter at the projection number k."""
        return self._tilted.get(letter) or self._constant(k, letter)


def with_definitions(found: Projection, points: ExactPoints) -> Projection:
    """The result, with the exact number behind each of its frequencies if it is proved."""
    for k, point in enumerate(found._points if found.proved else ()):
        define(point, partial(points.frequency, k))
    return found
