"""The claims for an urn that does not grow, and to which each draw adds balls.

A type k has a weight of the order of Π (k_i + 1)^(α_i - 1), where α is the urn over `add`. So the
frequencies tend to a Dirichlet law on the set, and no type is exponentially rare.
docs/mathematics/urn-theorems.md has the proofs.
"""

from typing import cast

from flint import arb, fmpq

from exactmaxent.display.cells import prose
from exactmaxent.geometry.decomposition import Cell
from exactmaxent.limit.candidate import Candidate
from exactmaxent.limit.minimum import Minimum
from exactmaxent.limit.results import Projection
from exactmaxent.numeric import linear
from exactmaxent.numeric.precision import exact_mid, precision
from exactmaxent.numeric.real import ball, sign
from exactmaxent.problem.urn import Polya
from exactmaxent.theorems.hypotheses import (
    PROVED,
    REFUTED,
    TYPES,
    UNKNOWN,
    VERDICTS,
    Findings,
    Hypothesis,
    hypothesis,
)
from exactmaxent.theorems.limits import Limit

_CONCENTRATE = "the types concentrate"


_SPREAD = hypothesis(
    _CONCENTRATE,
    REFUTED,
    "they do not concentrate: the frequencies tend to a Dirichlet law on the set",
)


def _has_interior(found: Minimum, letters: int) -> bool:
    """Whether a cell is known to hold an open set of the simplex, as near a regular point."""
    regular = [c.cell for point in found.points for c in point if c.regular]
    regular += found.level_cells
    return any(
        cell.polytope.dimension == letters - 1 > 0
        and all(curved.relation != "==" for curved in cell.curved)
        and (not cell.curved or any(cell is c for c in regular))
        for cell in found.cells
    )


def _rate(projection: Projection) -> Hypothesis:
    label, least = r"$I(\hat p\,\|\,q) = 0$", projection.divergence
    reason = "$P$ falls no faster than a power of $n$, so the rate tends to 0"
    if not projection.proved or not (least.exact == 0 or least.arb() > 0):
        return hypothesis(label, UNKNOWN, reason)
    return hypothesis(label, PROVED if least.exact == 0 else REFUTED, reason)


def _mean(point: Candidate, alpha: list[fmpq], solid: bool) -> Hypothesis | None:
    label, cell, p = r"the mean of that law is $\hat p$", point.cell, point.exact
    (letters, loose), rows = cell.polytope.face, cell.polytope.rows
    if solid and all(sign(row[i]) >= 0 for row in rows for i in letters):
        return hypothesis(label, PROVED, "the set fills the simplex, so both are $q$")
    pushed = len(point.rows) > len(letters) - 1 - cell.polytope.dimension  # by an inequality
    touches = p is not None and any(not sign(linear.dot(rows[j], p)) for j in loose)
    if (solid or all(alpha[i] >= 1 for i in letters)) and (pushed or touches):
        return hypothesis(label, REFUTED, r"it lies inside the set, and $\hat p$ on the boundary")
    return None


def _mode(cell: Cell, projection: Projection, alpha: list[fmpq]) -> Hypothesis | None:
    label, letters = r"the density of that law peaks only at $\hat p$", cell.polytope.face.letters
    if all(alpha[i] == 1 for i in letters):
        return hypothesis(label, REFUTED, "it is flat")
    with precision(128):
        slopes = [
            (a - 1) / p.arb() if i in letters else arb(0)
            for i, (a, p) in enumerate(zip(alpha, projection.p, strict=True))
        ]
        if not all(abs(slope) < 2**1000 for slope in slopes):
            return None
        vertex = cell.polytope.cheapest([-exact_mid(slope) for slope in slopes])
        gain = linear.ball_dot(slopes, map(ball, vertex))
        if gain > sum(alpha[i] - 1 for i in letters):
            return hypothesis(label, REFUTED, r"it rises from $\hat p$ towards a vertex of the set")
    return None


def fixed_urn_findings(claim: str, limit: Limit, found: Findings) -> Findings:
    """From the findings for independent draws from q."""
    law, cells = limit.problem.law, limit.minimum.cells
    solid = _has_interior(limit.minimum, len(law.support))
    if not found.live:  # the projection is not proved, but the spread does not depend on it
        verdict = "fails" if solid and claim == "clln" else found.verdict
        return found._replace(hypotheses=(_SPREAD,), verdict=verdict) if solid else found
    alpha, projection = [fmpq(w, cast(Polya, law).c) for w in law.weights], limit.projection(30)
    filled = limit.problem.region().kind == "polytope" and all(
        reach.convex and not reach.thin for reach in found.live
    )
    sizes = next(h for h in found.hypotheses if h.label == prose(TYPES))
    spread = hypothesis(_CONCENTRATE, UNKNOWN, "the set is not known to have an interior")
    if solid:
        spread = _SPREAD
    elif filled and cells[0].polytope.dimension:
        reason = "they do not concentrate: their weights follow a Dirichlet density on the set"
        spread = hypothesis(_CONCENTRATE, REFUTED, reason)
    elif filled:
        spread = hypothesis(_CONCENTRATE, PROVED, "the set is one point")
    deciding: Hypothesis | None = spread
    if claim == "sanov":
        deciding = _rate(projection)
    elif claim != "clln" and spread.status == REFUTED:
        deciding = None
        if filled and claim == "expoc":
            deciding = _mean(limit.minimum.points[0][0], alpha, solid)
        elif filled:
            deciding = _mode(cells[0], projection, alpha)
    if deciding is None:
        summary = "mean" if claim == "expoc" else "mode"
        deciding = hypothesis(rf"the {summary} tends to $\hat p$", UNKNOWN, "it may, by accident")
    # The spread is a reason for a failure, and no obstacle to a claim that holds in spite of it.
    listed = [] if deciding is spread else [spread._replace(needed=deciding.status != PROVED)]
    verdict = VERDICTS[deciding.status] if sizes.status == PROVED else "undecided"
    return found._replace(hypotheses=(sizes, *listed, deciding), verdict=verdict)
