"""Whether the limit theorems apply to a set.

Let δ_n be the least divergence of a type, less that of the projections. If δ_n → 0, the types
concentrate at the projections; if it does not, MaxProb stays away from them along some n.
docs/mathematics/theorems.md has the proofs.
"""

from dataclasses import replace
from typing import NamedTuple

from exactmaxent.display.cells import Math, prose
from exactmaxent.formula.calculus import first_extreme
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.geometry.sets import Curved, Linear
from exactmaxent.limit.minimum import Minimum
from exactmaxent.limit.symmetry import is_moved_by_a_symmetry
from exactmaxent.problem.problem import Problem
from exactmaxent.theorems.limits import Limit
from exactmaxent.theorems.reach import Reach, reaches

PROVED, REFUTED, UNKNOWN = "proved", "refuted", "unknown"
VERDICTS = {PROVED: "holds", REFUTED: "fails", UNKNOWN: "undecided"}

CLOSED, CONVEX, UNIQUE = "closed", "convex", "unique I-projection"
TYPES, DENSE = "some $n$ have a type", r"$\delta_n \to 0$"


class Hypothesis(NamedTuple):
    """`status` is "proved", "refuted" or "unknown". The verdict rests on the `needed` ones."""

    label: Math
    status: str
    explanation: Math
    needed: bool = True

    @property
    def name(self) -> str:
        return self.label.text

    @property
    def reason(self) -> str:
        return self.explanation.text


def hypothesis(label: str, status: str, reason: str, needed: bool = True) -> Hypothesis:
    return Hypothesis(prose(label), status, prose(reason), needed)


class Findings(NamedTuple):
    """A verdict with its hypotheses. `live` has the cells that may have types.

    Multiples of `period` show the verdict best; None means that no n has a type.
    """

    hypotheses: tuple[Hypothesis, ...]
    verdict: str
    period: int | None
    live: tuple[Reach, ...] = ()


def unexamined(reason: str, period: int | None = None) -> Findings:
    labels = CLOSED, CONVEX, UNIQUE, TYPES, DENSE
    return Findings(
        tuple(hypothesis(label, UNKNOWN, reason) for label in labels), "undecided", period
    )


def _lacks_a_wall(polytope: Polytope) -> bool:
    """Whether a strict inequality holds with equality at some point of the closure."""
    walls = (replace(polytope.constraints[j], relation="==") for j in polytope.strict)
    return any(polytope.cut([wall]).face.letters for wall in walls)


def _shape(found: Minimum) -> list[Hypothesis]:
    """Whether the set is closed and convex, and its projection unique. No verdict needs these."""
    constraints: list[Linear | Curved] = [
        c for cell in found.cells for c in cell.polytope.constraints
    ]
    constraints += [c for cell in found.cells for c in cell.curved]
    curves = [curved.function for cell in found.cells for curved in cell.curved]
    closed = hypothesis(
        CLOSED, PROVED, "every constraint is continuous, and no inequality is strict", False
    )
    if any(c.relation in ("<", ">") for c in constraints) or any(
        # Only a sum of absolute values of affine functions keeps a max or min.
        f.degree is None and f.entropic is None and first_extreme(f.term) is None
        for f in curves
    ):
        closed = hypothesis(CLOSED, UNKNOWN, "its closure takes its place", False)
    if len(found.cells) == 1 and not curves and _lacks_a_wall(found.cells[0].polytope):
        reason = "a strict inequality leaves out part of its boundary; its closure takes its place"
        closed = hypothesis(CLOSED, REFUTED, reason, False)
    count = len(found.points)
    unique = hypothesis(UNIQUE, PROVED, "every other point has a greater divergence", False)
    convex = hypothesis(CONVEX, UNKNOWN, "it is not needed", False)
    if count != 1:
        unique = hypothesis(UNIQUE, REFUTED, f"there are {count or 'infinitely many'}", False)
        convex = hypothesis(CONVEX, REFUTED, "it has several projections", False)
    elif len(found.cells) == 1 and not curves:
        convex = hypothesis(CONVEX, PROVED, "it is a polytope", False)
    return [closed, convex, unique]


def _sizes(live: list[Reach]) -> Hypothesis:
    """Which n have a type."""
    if not live:
        return hypothesis(TYPES, REFUTED, "no rational frequencies meet the constraints")
    known = sorted({reach.period for reach in live if reach.attains or reach.convex})
    known = [d for k, d in enumerate(known) if all(d % smaller for smaller in known[:k])]
    if not known:
        return hypothesis(TYPES, UNKNOWN, "the rational points of the set are not known")
    if known == [1]:
        return hypothesis(TYPES, PROVED, "every large $n$ has one")
    multiples = f"multiples of {' or '.join(map(str, known))}"
    if all(any(reach.period % d == 0 for d in known) for reach in live):
        return hypothesis(
            TYPES, PROVED, f"only {multiples} do, and every large one; limits run along these"
        )
    return hypothesis(
        TYPES, PROVED, f"all large {multiples} do; limits run along every $n$ that does"
    )


def _within(live: list[Reach], period: int) -> list[Reach]:
    """The cells that can have a type when n is the period times a large prime."""
    return [reach for reach in live if period % reach.period == 0]


def _obstruction(live: list[Reach]) -> Reach | None:
    """A cell that has types along sizes at which all types stay away from the projections."""
    return next(
        (r for r in live if r.convex and all(other.misses for other in _within(live, r.period))),
        None,
    )


def concentration_findings(limit: Limit) -> Findings:
    """The verdict on δ_n → 0, and so on the claims that hold exactly then."""
    found = limit.minimum
    if found.doubt:
        period = limit.urn.period if limit.urn else 1
        return unexamined("the projection is not proved, and no verdict may rest on it", period)
    least = limit.projection(30).divergence
    live = list(reaches(limit, least.arb()))
    listed = [*_shape(found), _sizes(live)]
    if not live:
        return Findings(tuple(listed), "fails", None)
    period = min(live, key=lambda reach: (not reach.attains, reach.period)).period
    if all(any(other.attains for other in _within(live, reach.period)) for reach in live):
        dense = hypothesis(
            DENSE, PROVED, r"rational points of the set come as near to $\hat p$ as one likes"
        )
    elif (blocked := _obstruction(live)) is not None:
        factor = f"{blocked.period} times " if blocked.period > 1 else ""
        cause = blocked.thin or (
            f"at {factor}a large prime, only pieces without a projection have types"
        )
        dense, period = (
            hypothesis(
                DENSE,
                REFUTED,
                f"{cause}, and the projection's is {least:.6f}" if blocked.thin else cause,
            ),
            blocked.period,
        )
    else:
        dense = hypothesis(
            DENSE, UNKNOWN, r"rational points of the set are not known to approach $\hat p$"
        )
    return Findings((*listed, dense), VERDICTS[dense.status], period, tuple(live))


def for_the_mean(problem: Problem, found: Minimum, base: Findings) -> Findings:
    """The verdict on ExpOc. It needs a unique projection too, and may hold without δ_n → 0."""
    if not base.live:
        return base
    listed = [h._replace(needed=True) if h.name == UNIQUE else h for h in base.hypotheses]
    live, verdict = list(base.live), "undecided"
    if len(found.points) > 1 and is_moved_by_a_symmetry(problem, found.points):
        reason = (
            "a permutation of the letters keeps $q$, the set and "
            "so the mean, but moves each projection"
        )
        listed.append(hypothesis("no symmetry separates", REFUTED, reason))
        verdict = "fails"
    elif base.verdict == "holds" and len(found.points) == 1:
        verdict = "holds"
    elif any(r.convex and r.misses and len(_within(live, r.period)) == 1 for r in live):
        verdict = "fails"  # the mean stays in one polytope that holds no projection
    return base._replace(hypotheses=tuple(listed), verdict=verdict)
