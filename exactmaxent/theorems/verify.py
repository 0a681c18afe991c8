"""`verify`: a verdict on a limit theorem for one problem, with the evidence at finite n.

The verdict rests on the hypotheses alone, because no table proves a limit. The table tests an
inequality that must hold at every n, and so checks the computation.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from exactmaxent.budget import Budget
from exactmaxent.display.cells import Cell, Math, Rounded, prose
from exactmaxent.display.result import Result
from exactmaxent.display.table import Table
from exactmaxent.errors import EmptySetError, TooExpensiveError, unknown
from exactmaxent.finite.results import N
from exactmaxent.limit.projection import Projection, project
from exactmaxent.numeric.ball import check_digits
from exactmaxent.problem import inputs
from exactmaxent.problem.problem import Problem, require_problem
from exactmaxent.theorems import hypotheses
from exactmaxent.theorems.convergence import MEASURES, Observation, observe
from exactmaxent.theorems.hypotheses import PROVED, Hypothesis

_DEFAULT_DIGITS = 6
_DEFAULT_POWERS = {"maxprob": (1, 2, 3, 4, 6, 9, 12), "expoc": (1, 2, 3, 4)}
_DEFAULT_ROW_SECONDS = 2.0
_SUBJECTS = {"maxprob": "MaxProb", "expoc": "ExpOc"}
_BOUNDS = {
    "maxprob": r"$\delta_n + m \log(n+1)/n$, where $\delta_n$ is the least $I(\nu\,\|\,q)$ "
    r"of a type less $I(\hat p\,\|\,q)$",
    "expoc": r"$-\log(P)/n - I(\hat p\,\|\,q)$, where $P$ is the probability of the set",
}


@dataclass(frozen=True, repr=False, eq=False)
class Verification(Result):
    """`verdict` is "holds", "fails" or "undecided". `rows` is the evidence at each n."""

    claim: str
    verdict: str
    hypotheses: tuple[Hypothesis, ...]
    rows: tuple[Observation, ...]
    limit: Projection | None
    skipped: tuple[int, ...] = ()

    @property
    def bounds_hold(self) -> bool:
        return all(row.within is not False for row in self.rows)

    @property
    def reasons(self) -> tuple[str, ...]:
        """The hypotheses on which the verdict rests."""
        deciding = [h for h in self.hypotheses if h.status != PROVED] or self.hypotheses
        broken = ("a finite-n bound is broken, which is a fault of exactmaxent; please report it",)
        return tuple(f"{h.name}: {h.status} ({h.reason})" for h in deciding) + broken * (
            not self.bounds_hold
        )

    def preface(self) -> tuple[Table, ...]:
        title = rf"The claim that {_SUBJECTS[self.claim]}$/n \to \hat p$"
        verdict = "is undecided" if self.verdict == "undecided" else self.verdict
        rows = tuple((h.label, h.status, h.explanation) for h in self.hypotheses)
        return (Table(prose(f"{title} {verdict}"), ("hypothesis", "status", "reason"), rows),)

    def table(self) -> Table:
        divergence = Math("I(nu||p-hat)", r"$I(\nu\,\|\,\hat p)$")
        rows: tuple[tuple[Cell, ...], ...] = tuple(
            (
                r.n,
                r.distance,
                None if r.order is None else Rounded(r.order, ".3f"),
                r.divergence,
                r.bound,
                r.within,
            )
            for r in self.rows
        )
        notes: list[str | Math] = [
            prose(
                rf"The distance is the total variation from {_SUBJECTS[self.claim]} frequencies "
                r"$\nu$ to $\hat p$; the order is its observed power of $1/n$."
            ),
            prose(f"The bound is {_BOUNDS[self.claim]}."),
        ] * bool(rows)
        if self.skipped:
            notes.append(f"Left out as too slow: n = {', '.join(map(str, self.skipped))}.")
        return Table(
            prose("At finite $n$"),
            (N, "distance", "order", divergence, "bound", "within"),
            rows,
            tuple(notes),
        )

    def data(self) -> dict[str, Any]:
        found = [{"name": h.name, "status": h.status, "reason": h.reason} for h in self.hypotheses]
        return {"claim": self.claim, "verdict": self.verdict, "hypotheses": found, **super().data()}


def _default_sizes(claim: str, period: int | None) -> list[int]:
    if period is None:
        return []
    start = period * -(-10 // period)
    return [n for k in _DEFAULT_POWERS[claim] if (n := start * 10 ** (k - 1)) <= inputs.MAX_N]


def verify(
    claim: str,
    problem: Problem,
    n: Any = None,
    *,
    digits: int | None = None,
    budget: float | None = None,
) -> Verification:
    """Whether MaxProb ("maxprob") or ExpOc ("expoc") frequencies tend to the I-projection.

    `n` gives the sample sizes for the table, and `budget` the seconds for each. By default they
    rise by powers of ten, and those that have no type or are slow are left out.
    """
    if not isinstance(claim, str) or claim not in MEASURES:
        raise unknown("claim", claim, MEASURES)
    digits = _DEFAULT_DIGITS if digits is None else check_digits(digits)
    constraints = require_problem(problem).region().polytope
    asked = (
        None
        if n is None
        else sorted(
            set(map(inputs.sample_size, inputs.entries(n, "n") if isinstance(n, Iterable) else [n]))
        )
    )
    if constraints is None:
        findings = hypotheses.beyond_polytopes(problem)
        return Verification(claim, findings.verdict, findings.hypotheses, (), None)
    findings = hypotheses.on_polytope(
        problem, project(problem, constraints, 30, "dual", Budget(budget)), Budget(budget)
    )
    sizes = asked or _default_sizes(claim, findings.period)
    # The divergence from the limit falls like 1/n², so that many digits cancel.
    limit = project(
        problem,
        constraints,
        digits + 10 + 2 * len(str(max(sizes, default=0))),
        "dual",
        Budget(budget),
    )
    rows: list[Observation] = []
    skipped: list[int] = []
    for size in sizes:
        clock = Budget(budget or (None if asked else _DEFAULT_ROW_SECONDS))
        try:
            rows.append(
                observe(claim, problem, size, limit, rows[-1] if rows else None, digits, clock)
            )
        except (EmptySetError, TooExpensiveError) as error:
            if asked:
                raise
            skipped += [size] * isinstance(error, TooExpensiveError)
    verdict = findings.verdict if all(row.within is not False for row in rows) else "undecided"
    return Verification(claim, verdict, findings.hypotheses, tuple(rows), limit, tuple(skipped))
