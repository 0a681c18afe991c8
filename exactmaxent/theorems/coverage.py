"""Concentration: near the projection in total variation (the conditional law of large numbers),
and near its entropy (Jaynes' entropy concentration theorem)."""

from collections.abc import Iterator
from typing import NamedTuple, cast

from flint import arb, fmpq

from exactmaxent.display.cells import Math, prose
from exactmaxent.finite.concentration import concentration
from exactmaxent.finite.questions import probability
from exactmaxent.geometry.linearise import as_polytope
from exactmaxent.limit.minimum import Minimum
from exactmaxent.limit.polytope_projection import polytope_of
from exactmaxent.numeric.arithmetic import readable
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.precision import floor_mid
from exactmaxent.numeric.rational import Exact
from exactmaxent.problem.problem import Problem
from exactmaxent.theorems.claims import Claim, Study
from exactmaxent.theorems.distances import rational_centre
from exactmaxent.theorems.hypotheses import (
    PROVED,
    REFUTED,
    TYPES,
    UNKNOWN,
    VERDICTS,
    Findings,
    hypothesis,
)

PLACES = 12


class Nearness(NamedTuple):
    """`probability` is that of the ball around the projection, given the set."""

    n: int
    probability: Ball
    lower: Ball
    within: bool


def near_centre(study: Study, centre: list[Exact], n: int) -> Exact | Ball:
    """`concentration`, around a rational centre."""
    gaps, radius = [f"p{i} - {p}" for i, p in enumerate(centre, 1)], study.radius
    event = [f"-{radius} <= {gap} <= {radius}" for gap in gaps]
    if len(gaps) > 3:  # on fewer letters the bounds on single gaps imply it
        event.append(f"abs({') + abs('.join(gaps)}) <= {2 * radius}")
    return probability(study.at(n), n, event, digits=study.digits)


def _at_clln(study: Study, n: int) -> Nearness | None:
    if len(study.limit.points) > 1 or not study.limit.proved:
        return None
    radius = study.radius
    if not study.problem.law.is_independent:
        centre, error = rational_centre(study.limit.p, PLACES)
        inside, radius = near_centre(study, centre, n), max(radius - error, fmpq(0))
    else:
        inside = concentration(study.problem, n, radius, digits=study.digits)
    mass = cast(Ball, inside).arb()
    if study.convexity is None:
        return Nearness(n, study.shown(mass), study.shown(arb(0)), True)
    # Outside the ball, a type's divergence exceeds the least by 2κ radius² (Pinsker).
    least = study.limit.divergence.arb() + 2 * study.convexity * radius**2
    excess = study.types_factor(n) + study.rate(n) - least
    lower = arb(0) if excess > 0 else -(n * excess).expm1()
    return Nearness(n, study.shown(mass), study.shown(lower), not mass < lower)


def _clln_notes(study: Study) -> Iterator[Math]:
    rounded = (
        "" if study.problem.law.is_independent else f" (rounded to {PLACES} places, unless exact)"
    )
    yield prose(
        rf"The probability is that of a total variation up to $r = {readable(study.radius)}$ "
        rf"from $\hat p${rounded}, given the set."
    )
    if study.convexity is not None:
        tail = r"(n+1)^m \exp(-n(I(\hat p\,\|\,q) + 2r^2))"
        if study.urn:
            tail = r"\exp(-n(D(\hat p\,\|\,q) + 2 \kappa r^2 - \gamma_n))"
        yield prose(f"The bound is $1 - {tail}/P$, where $P$ is the probability of the set.")


CLLN = Claim(
    r"the frequencies concentrate at $\hat p$",
    ("probability", "lower"),
    _clln_notes,
    _at_clln,
    bounds=lambda _, row: {"lower": not row.lower.arb() > 0},
)


class Coverage(NamedTuple):
    """The probability that 2n times the excess divergence is at most `threshold`, given the set."""

    n: int
    threshold: Ball
    coverage: Ball
    chi_square: Ball
    within: None = None


def _freedom(problem: Problem) -> int:
    return (
        as_polytope(problem.region(), problem.law.support) or polytope_of(problem, "verify")
    ).dimension


def _chi_square(x: arb, freedom: int) -> arb:
    return (x / 2).gamma_lower(arb(freedom) / 2, regularized=1) if freedom else arb(1)


def _quantile(level: fmpq, freedom: int) -> arb:
    """Roughly; the row reports the exact chi-square value at the threshold that it uses."""
    low, high = arb(0), arb(1)
    while _chi_square(high, freedom) < level:
        high *= 2
    for _ in range(50 if freedom else 0):
        middle = (low + high) / 2
        low, high = (middle, high) if _chi_square(middle, freedom) < level else (low, middle)
    return high


def _at_entropy(study: Study, n: int) -> Coverage:
    freedom, least = _freedom(study.problem), study.limit.divergence.arb()
    bits = n.bit_length() + 44
    bound = fmpq(
        floor_mid((least + _quantile(study.level, freedom) / (2 * n)).upper(), bits) + 2, 2**bits
    )
    excess, event = bound - least, [f"I(p, q) <= {bound}"]
    # In the set, I(ν‖q) - I(p̂‖q) = I(ν‖p̂) >= (ν_i - p̂_i)²/(2 max(ν_i, p̂_i)), which gives a box.
    for i, p in enumerate(ball.arb() for ball in study.limit.p):
        low, high = p - (2 * p * excess).sqrt(), p + excess + (excess**2 + 2 * p * excess).sqrt()
        event.append(
            f"{floor_mid((n * low).lower())} <= n{i + 1} <= {floor_mid((n * high).upper())}"
        )
    covered = cast(Ball, probability(study.problem, n, event, digits=study.digits))
    return Coverage(
        n, study.shown(2 * n * excess), covered, study.shown(_chi_square(2 * n * excess, freedom))
    )


def _on_a_rational_plane(problem: Problem, _: Minimum, found: Findings) -> Findings:
    """The local limit theorem needs types that fill a lattice in the plane of the constraints."""
    polytope = as_polytope(problem.region(), problem.law.support)
    if found.verdict == "fails" and found.period is None:
        return found
    if polytope is None or any(polytope.signed) or len(found.live) != 1:
        other = hypothesis(
            "linear equalities", UNKNOWN, "any other constraint can change the limit law"
        )
        return Findings((other,), "undecided", None)
    reach = found.live[0]
    plane = hypothesis(
        "linear equalities", PROVED, f"they leave {_freedom(problem)} degrees of freedom"
    )
    lattice = hypothesis("types fill the plane", PROVED, "the plane is rational")
    if reach.thin or not reach.convex:
        reason = reach.thin or "the rational relations among the data are not known"
        lattice = hypothesis("types fill the plane", REFUTED if reach.thin else UNKNOWN, reason)
    sizes = (h for h in found.hypotheses if h.label == prose(TYPES))
    return Findings((plane, *sizes, lattice), VERDICTS[lattice.status], found.period)


ENTROPY_CONCENTRATION = Claim(
    r"$2n(I(\nu\,\|\,q) - I(\hat p\,\|\,q))$ tends to the chi-square law",
    ("threshold", "coverage", "chi-square"),
    lambda study: (
        prose(
            r"The coverage is the probability that $2n(I(\nu\,\|\,q) - I(\hat p\,\|\,q))$ is "
            "at most the threshold, given the set."
        ),
        prose(
            rf"For uniform $q$ that statistic is $2n(H(\hat p) - H(\nu))$. "
            f"The chi-square law has {_freedom(study.problem)} degrees of freedom."
        ),
    ),
    _at_entropy,
    _on_a_rational_plane,
    powers=(1, 2, 3, 4),
)
