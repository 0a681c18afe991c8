"""The four claims under Gibbs weights, with Φ = I - F in place of I.

The weight of a type ν lies between exp(-nΦ(ν))/(n + 1)^m and exp(-nΦ(ν)), and there are at most
(n + 1)^m types. If F is continuous and the types are dense in the set, the claims follow as they do
for independent draws. docs/mathematics/mean-field.md has the proofs.
"""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple, cast

from flint import arb, fmpq

from exactmaxent.display.cells import Math, prose
from exactmaxent.finite.feasibility import rational_core
from exactmaxent.finite.questions import maxprob, partition
from exactmaxent.formula.terms import Apply, Function, summands
from exactmaxent.geometry.extents import on_simplex
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.geometry.sets import Curved, Region
from exactmaxent.limit.enclosure import ROUGH_BITS
from exactmaxent.limit.gibbs.free_energy import equilibria, gibbs_projection
from exactmaxent.limit.gibbs.mean_field import METHOD
from exactmaxent.limit.iprojection import iprojection
from exactmaxent.limit.permutations import Symmetries, is_image
from exactmaxent.limit.results import Projection
from exactmaxent.numeric.arithmetic import readable
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.rational import Exact
from exactmaxent.problem.gibbs_law import GibbsLaw, energy_at
from exactmaxent.problem.problem import Problem
from exactmaxent.theorems import coverage, means
from exactmaxent.theorems.claims import Claim, Study
from exactmaxent.theorems.distances import distance, rational_centre
from exactmaxent.theorems.hypotheses import (
    DENSE,
    PROVED,
    REFUTED,
    UNIQUE,
    UNKNOWN,
    Findings,
    Hypothesis,
    hypothesis,
    unexamined,
)

_GENERATORS = 200


def _is_continuous(law: GibbsLaw) -> bool:
    """Each summand is finite on the ranges of its means, or is a term of an entropy."""
    letters = set(law.support)
    for part in summands(law.energy.term):
        function = Function(part)
        ranges = [arb.union(*on_simplex(a, letters)) for a in function.inputs]
        is_entropic = Function(Apply("add", (part,))).entropic is not None
        if function.has_jumps or not (is_entropic or function.ball(ranges).is_finite()):
            return False
    return True


class GibbsLimit:
    """The minimisers of I - F on a problem's set."""

    has_rate = False  # the bounds of the other claims are not those for Φ

    def __init__(self, problem: Problem) -> None:
        self.problem, self._law = problem, cast(GibbsLaw, problem.law)
        self._found = equilibria(problem)

    def projection(self, digits: int) -> Projection:
        return gibbs_projection(self.problem, self._found, digits)

    def _density(self) -> tuple[Hypothesis, int]:
        law, size = self._law, self.problem.size
        polytope = Polytope.of(self.problem.region(), law.support)
        core = polytope and rational_core(polytope.constraints, size, law.support)
        if not core or core.period is None or core.smaller:
            return hypothesis(DENSE, UNKNOWN, "the types are not known to be dense in the set"), 1
        along = f", along the multiples of {core.period}" * (core.period > 1)
        return hypothesis(DENSE, PROVED, f"the types are dense in the set{along}"), core.period

    def _is_broken(self) -> bool:
        """Whether each minimiser is moved by a permutation that keeps q, F and the set."""
        law, region = self._law, self.problem.region()
        of_set = Symmetries(region, law.support, law.chances)
        of_energy = Symmetries(
            Region(region.size, Curved(law.energy, ">=")), law.support, law.chances
        )
        kept = [
            names
            for source in (of_energy, of_set)
            for names in islice(source.generators(), _GENERATORS)
            if of_set.holds(names) and is_image(law.energy, names, law.energy)
        ]
        return all(
            any(not p[i].overlaps(p[j]) for names in kept for i, j in enumerate(names))
            for p in self._found.balls(ROUGH_BITS)
        )

    def findings(self, claim: str) -> Findings:
        if self._found.doubt:
            return unexamined("the minimisers are not proved, and no verdict may rest on them", 1)
        with precision(ROUGH_BITS):
            continuous = hypothesis("$F$ continuous", UNKNOWN, "it may be undefined somewhere")
            if self._found.method == METHOD or _is_continuous(self._law):
                continuous = hypothesis("$F$ continuous", PROVED, "it is so on the whole simplex")
            (dense, period), count = self._density(), len(self._found.points)
            verdict = "holds" if continuous.status == dense.status == PROVED else "undecided"
            status, reason = (
                (PROVED, "$I - F$ has one minimiser")
                if count == 1
                else (REFUTED, f"$I - F$ has {count} minimisers")
            )
            listed = [continuous, dense, hypothesis(UNIQUE, status, reason, claim == "expoc")]
            if claim == "expoc" and count > 1:
                verdict = "fails" if self._is_broken() else "undecided"
                if verdict == "fails":
                    reason = (
                        "a permutation of the letters keeps $q$, $F$, the set and so the mean, "
                        "but moves each minimiser"
                    )
                    listed.append(hypothesis("no symmetry separates", REFUTED, reason))
        return Findings(tuple(listed), verdict, period)


def _free_energy_at(study: Study, n: int) -> arb:
    """-log(Z)/n for the partition function Z of the set."""
    return -cast(Ball, partition(study.problem, n, digits=study.working_digits)).arb().log() / n


def _height(study: Study, counts: tuple[int, ...]) -> arb:
    """Φ at a type."""
    law, n = cast(GibbsLaw, study.problem.law), sum(counts)
    p, logs = [fmpq(k, n) for k in counts], law.log_chances()
    terms = (x * (arb(x).log() - logs[i]) for i, x in enumerate(p) if x != 0)
    return sum(terms, -energy_at(law.energy, p))


class ModeExcess(NamedTuple):
    """`excess` is Φ at a mode, less the free energy."""

    n: int
    distance: Ball
    excess: Ball
    bound: Ball
    within: bool


def _at_maxprob(study: Study, n: int) -> ModeExcess:
    modes, least = maxprob(study.problem, n).types, study.limit.free_energy.arb()
    far = distance([[Exact(k, n) for k in counts] for counts in modes], study.limit.points)
    excess = _height(study, modes[0]) - least
    bound = _free_energy_at(study, n) - least + study.types_factor(n)
    within = not (excess > bound or (excess < 0 and study.limit.proved))
    return ModeExcess(n, study.shown(far), study.shown(excess), study.shown(bound), within)


class FreeEnergyRate(NamedTuple):
    """`rate` is -log(P)/n. The bounds are on `free_energy`, which is -log(Z)/n."""

    n: int
    rate: Ball
    limit: Ball | None
    free_energy: Ball
    lower: Ball
    upper: Ball
    within: bool


def _at_sanov(study: Study, n: int) -> FreeEnergyRate:
    problem, least = study.problem, study.limit.free_energy.arb()
    upper = _height(study, maxprob(problem, n).types[0]) + study.types_factor(n)
    found, lower = _free_energy_at(study, n), least - study.types_factor(n)
    limit: Ball | None = study.shown(arb(0))
    if problem.formulas:
        every = iprojection(problem.unconstrained(), digits=study.working_digits)
        limit = study.shown(least - every.free_energy.arb()) if every.proved else None
    within = not (found > upper or (found < lower and study.limit.proved))
    rate, *rest = map(study.shown, (study.rate(n), found, lower, upper))
    return FreeEnergyRate(n, rate, limit, rest[0], rest[1], rest[2], within)


class NearMinimisers(NamedTuple):
    n: int
    probability: Ball
    within: None = None


def _at_clln(study: Study, n: int) -> NearMinimisers | None:
    """The balls around the minimisers must be disjoint."""
    centres = [rational_centre(p, coverage.PLACES)[0] for p in study.limit.points]
    gaps = (
        sum(abs(a - b) for a, b in zip(*pair, strict=True)) for pair in combinations(centres, 2)
    )
    if any(gap <= 4 * Exact(study.radius) for gap in gaps):
        return None
    masses = (cast(Ball, coverage.near_centre(study, centre, n)).arb() for centre in centres)
    return NearMinimisers(n, study.shown(sum(masses, arb(0))))


def _clln_notes(study: Study) -> Iterator[Math]:
    yield prose(
        rf"The probability is that of a total variation up to $r = {readable(study.radius)}$ from "
        rf"some $\hat p$ (rounded to {coverage.PLACES} places, unless exact), given the set."
    )


_Z = r"$Z$ is the partition function of the set, and $f$ the least $I - F$ on it"
_MODE_NOTE = (
    r"The distance is the total variation from MaxProb frequencies $\nu$ to $\hat p$, and the "
    rf"excess is $I - F - f$ at $\nu$. Its bound is $-\log(Z)/n - f + m \log(n+1)/n$, where {_Z}."
)
_RATE_NOTE = (
    rf"The rate is $-\log(P)/n$, where $P$ is the probability of the set. {_Z}; $f_0$ is that on "
    r"all distributions, and $f - f_0$ is left out unless its minimisers are proved. The bounds on "
    r"$-\log(Z)/n$ are $f - m \log(n+1)/n$, and $I - F$ at a mode plus $m \log(n+1)/n$."
)
GIBBS_CLAIMS = {
    "maxprob": Claim(
        means.MAXPROB.statement,
        ("distance", "excess", "bound"),
        lambda _: [prose(_MODE_NOTE)],
        _at_maxprob,
    ),
    "expoc": means.EXPOC,
    "sanov": Claim(
        r"$-\log(P)/n \to f - f_0$",
        ("rate", Math("f - f0", "$f - f_0$"), Math("-log(Z)/n", r"$-\log(Z)/n$"), "lower", "upper"),
        lambda _: [prose(_RATE_NOTE)],
        _at_sanov,
        digits=10,
    ),
    "clln": Claim(coverage.CLLN.statement, ("probability",), _clln_notes, _at_clln),
}
