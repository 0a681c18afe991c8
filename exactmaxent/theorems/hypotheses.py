"""Whether the limit theorems apply to a set.

Theorems 1 and 2, Sanov's and the conditional law of large numbers need a convex set with a unique
I-projection, and δ_n → 0, where δ_n is the least divergence of a type less that of the projection.
docs/theorems.md has the proofs.
"""

from typing import NamedTuple

from exactmaxent.budget import Budget
from exactmaxent.display.cells import Math, prose
from exactmaxent.errors import UndecidedError
from exactmaxent.finite.feasibility import Core, rational_core
from exactmaxent.limit.projection import Projection, project
from exactmaxent.numeric.linear import dot
from exactmaxent.numeric.rational import as_fmpq
from exactmaxent.numeric.real import sign
from exactmaxent.problem.problem import Problem

PROVED, REFUTED, UNKNOWN = "proved", "refuted", "unknown"

_CONVEX, _CLOSED, _UNIQUE = map(prose, ("convex", "closed", "unique I-projection"))
_TYPES, _DENSE = prose("some $n$ have a type"), prose(r"$\delta_n \to 0$")


class Hypothesis(NamedTuple):
    """`status` is "proved", "refuted" or "unknown"."""

    label: Math
    status: str
    explanation: Math

    @property
    def name(self) -> str:
        return self.label.text

    @property
    def reason(self) -> str:
        return self.explanation.text


class Findings(NamedTuple):
    """The verdict on a claim that needs δ_n → 0; `period` divides every n that has a type."""

    hypotheses: tuple[Hypothesis, ...]
    verdict: str
    period: int | None
    thin: bool | None = None  # whether the types lie in a thinner polytope, if that is known


def beyond_polytopes(problem: Problem) -> Findings:
    reason = prose(f"not examined for a set of the kind '{problem.region().kind}'")
    labels = (_CONVEX, _CLOSED, _UNIQUE, _TYPES, _DENSE)
    return Findings(
        tuple(Hypothesis(label, UNKNOWN, reason) for label in labels), "undecided", None
    )


def _density(problem: Problem, core: Core, limit: Projection, budget: Budget) -> tuple[str, str]:
    if not core.smaller:
        return PROVED, "rational points are dense in the set, so types approach each of its points"
    thin = "the irrational data confine all types to a thinner polytope"
    point = [as_fmpq(exact) for p in limit.p if (exact := p.exact) is not None]
    if len(point) == problem.size and not any(
        sign(dot(c.row(problem.size), point)) for c in core.constraints if c.relation == "=="
    ):
        return PROVED, rf"{thin}, but it holds $\hat p$"
    inner = project(problem, core.constraints, limit.divergence.digits, "dual", budget)
    if inner.divergence.arb() > limit.divergence.arb():
        least, whole = (format(found.divergence, ".6f") for found in (inner, limit))
        return (
            REFUTED,
            rf"{thin}, which misses $\hat p$: its least divergence is {least}, against {whole}",
        )
    return UNKNOWN, rf"{thin}, which may or may not hold $\hat p$"


def on_polytope(problem: Problem, limit: Projection, budget: Budget) -> Findings:
    constraints = problem.region().polytope
    assert constraints is not None
    closed = Hypothesis(_CLOSED, PROVED, prose("no inequality is strict"))
    if any(constraint.relation in ("<", ">") for constraint in constraints):
        closed = Hypothesis(
            prose("closure taken"),
            PROVED,
            prose("the set is dense in its closure, which takes its place"),
        )
    found = [
        Hypothesis(_CONVEX, PROVED, prose("every constraint is linear in $p$")),
        closed,
        Hypothesis(
            _UNIQUE,
            PROVED,
            prose("the divergence is strictly convex, and finite somewhere in the set"),
        ),
    ]
    try:
        core = rational_core(constraints, problem.size, problem.law.support)
    except UndecidedError:
        core = None
    if core is None:
        reason = prose("the rational relations among the irrational data are not known")
        found += [Hypothesis(label, UNKNOWN, reason) for label in (_TYPES, _DENSE)]
        return Findings(tuple(found), "undecided", 1)
    if core.period is None:
        found.append(
            Hypothesis(_TYPES, REFUTED, prose("no rational frequencies meet the constraints"))
        )
        return Findings(tuple(found), "fails", None)
    sizes = "every large $n$ has one"
    if core.period > 1:
        sizes = f"only multiples of {core.period} do, and every large one; limits run along these"
    status, reason_text = _density(problem, core, limit, budget)
    found += [
        Hypothesis(_TYPES, PROVED, prose(sizes)),
        Hypothesis(_DENSE, status, prose(reason_text)),
    ]
    verdict = {PROVED: "holds", REFUTED: "fails", UNKNOWN: "undecided"}[status]
    return Findings(tuple(found), verdict, core.period, core.smaller)
