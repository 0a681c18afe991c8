"""`verify`: a verdict on a limit theorem for one problem, with the evidence at finite n.

The verdict rests on the hypotheses alone, because no table proves a limit. The table tests an
inequality that must hold at every n, and so checks the computation.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

from exactmaxent.budget import Budget
from exactmaxent.display.cells import Math, prose
from exactmaxent.display.progress import tracked
from exactmaxent.display.result import Result
from exactmaxent.display.table import Table
from exactmaxent.errors import Error, InputError, TooExpensiveError, UndecidedError, unknown
from exactmaxent.finite.concentration import check_radius
from exactmaxent.finite.parallel import as_executor, gather
from exactmaxent.finite.results import N
from exactmaxent.limit.general import describe
from exactmaxent.limit.minimum import minimum
from exactmaxent.limit.projection import prepare, project
from exactmaxent.limit.results import Projection
from exactmaxent.numeric.ball import check_digits
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.numeric.rational import readable, to_rational
from exactmaxent.problem import inputs
from exactmaxent.problem.problem import Problem, require_problem
from exactmaxent.theorems import coverage, hypotheses, means, rates
from exactmaxent.theorems.claims import Study
from exactmaxent.theorems.hypotheses import PROVED, REFUTED, UNIQUE, Hypothesis

CLAIMS = {
    "maxprob": means.MAXPROB,
    "expoc": means.EXPOC,
    "sanov": rates.SANOV,
    "clln": coverage.CLLN,
    "wallis-jaynes": rates.WALLIS_JAYNES,
    "entropy-concentration": coverage.ENTROPY_CONCENTRATION,
}

_DEFAULT_ROW_SECONDS = 2.0


@dataclass(frozen=True, repr=False, eq=False)
class Verification(Result):
    """`verdict` is "holds", "fails" or "undecided". `rows` is the evidence at each n."""

    claim: str
    verdict: str
    hypotheses: tuple[Hypothesis, ...]
    rows: tuple[Any, ...] = ()
    limit: Projection | None = None
    notes: tuple[str | Math, ...] = ()

    @property
    def bounds_hold(self) -> bool:
        return all(row.within is not False for row in self.rows)

    @property
    def reasons(self) -> tuple[str, ...]:
        """The hypotheses on which the verdict rests."""
        needed = [h for h in self.hypotheses if h.needed]
        deciding = [h for h in needed if h.status != PROVED] or needed
        broken = ("a finite-n bound is broken, which is a fault of exactmaxent; please report it",)
        return tuple(f"{h.name}: {h.status} ({h.reason})" for h in deciding) + broken * (
            not self.bounds_hold
        )

    def preface(self) -> tuple[Table, ...]:
        verdict = "is undecided" if self.verdict == "undecided" else self.verdict
        several = any(h.name == UNIQUE and h.status == REFUTED for h in self.hypotheses)
        target = r", for the nearest $\hat p$," * (several and self.claim != "sanov")
        title = prose(f"The claim that {CLAIMS[self.claim].statement}{target} {verdict}")
        rows = tuple((h.label, h.status, h.explanation) for h in self.hypotheses)
        return (Table(title, ("hypothesis", "status", "reason"), rows),)

    def table(self) -> Table:
        names = (N, *CLAIMS[self.claim].columns, "within")
        kept = [
            k
            for k in range(len(names))
            if not self.rows or any(row[k] is not None for row in self.rows)
        ]
        columns, rows = (
            tuple(names[k] for k in kept),
            tuple(tuple(row[k] for k in kept) for row in self.rows),
        )
        return Table(prose("At finite $n$"), columns, rows, self.notes)

    def data(self) -> dict[str, Any]:
        found = [{"name": h.name, "status": h.status, "reason": h.reason} for h in self.hypotheses]
        return {"claim": self.claim, "verdict": self.verdict, "hypotheses": found, **super().data()}


def _observe(claim: str, study: Study, n: int, seconds: float | None, optional: bool) -> Any:
    """A row, or for an optional one that cannot be had, the reason."""
    try:
        with precision(bits_for(study.working_digits)):
            return CLAIMS[claim].observe(study, n, Budget(seconds))
    except Error as error:
        if optional and not isinstance(error, InputError):
            return error
        raise


def verify(
    claim: str,
    problem: Problem,
    n: Any = None,
    *,
    radius: Any = 0.05,
    level: Any = 0.95,
    digits: int | None = None,
    budget: float | None = None,
    executor: Any = None,
) -> Verification:
    """Whether a limit theorem holds for this problem.

    `claim` is maxprob, expoc, sanov, clln (which uses `radius`), wallis-jaynes or
    entropy-concentration (which uses `level`). `n` gives the sample sizes for the table, and
    `budget` the seconds for each step at one size. By default the sizes rise by powers of ten, and
    those that have no type or are slow are left out.
    """
    if not isinstance(claim, str) or claim not in CLAIMS:
        raise unknown("claim", claim, CLAIMS)
    theorem, constraints = CLAIMS[claim], require_problem(problem).region().polytope
    digits = theorem.digits if digits is None else check_digits(digits)
    radius, level = check_radius(radius), to_rational(level, "The level")
    if not 0 < level < 1:
        raise InputError(
            f"The level is {readable(level)}, but it must lie between 0 and 1. Try 0.95."
        )
    asked = None if n is None else sorted(set(inputs.sample_sizes(n)))
    if not radius:
        raise InputError(
            "The radius is 0, but the law of large numbers needs a positive one. Try 0.05."
        )
    clock, linear = Budget(budget), constraints is not None
    try:
        if constraints is not None:
            prepare(problem, constraints, clock)  # explains an empty polytope
        lowest = minimum(problem, clock)
    except (TooExpensiveError, UndecidedError, InputError) as error:
        if linear:
            raise
        found = hypotheses.unexamined("the projection was not found")
        return Verification(claim, found.verdict, found.hypotheses, notes=(str(error),))

    def projection(digits: int) -> Projection:
        if constraints is None:
            return describe(problem, lowest, digits)
        return project(problem, constraints, digits, "dual", Budget(budget))

    found = hypotheses.concentration_findings(problem, lowest, projection(30), Budget(budget))
    found = theorem.findings(problem, lowest, found)
    sizes: list[int] = []
    if found.period is not None and lowest.points:
        start = found.period * -(-10 // found.period)
        sizes = asked or [n for k in theorem.powers if (n := start * 10 ** (k - 1)) <= inputs.MAX_N]
    # The divergence from the limit falls like 1/n², so that many digits cancel.
    limit = projection(digits + 4 + 2 * len(str(max(sizes, default=0))))
    study = Study(problem, limit, digits, radius, level)
    seconds = budget or (None if asked else _DEFAULT_ROW_SECONDS)
    with tracked(float("inf")) as clock:
        tasks = [partial(_observe, claim, study, size, seconds, not asked) for size in sizes]
        outcomes = gather(tasks, as_executor(executor), clock, "The table over n")
    with precision(bits_for(study.working_digits)):
        rows = theorem.finish(study, [row for row in outcomes if isinstance(row, tuple)])
    notes = [
        *(theorem.notes(study) if rows else ["There is nothing to tabulate for this set."]),
        *limit.notes,
    ]
    for kind, reason in (
        (TooExpensiveError, "as too slow"),
        (UndecidedError, "for a tie that could not be decided"),
    ):
        if missing := [
            str(n) for n, row in zip(sizes, outcomes, strict=True) if isinstance(row, kind)
        ]:
            notes.append(f"Left out {reason}: n = {', '.join(missing)}.")
    verdict = found.verdict if all(row.within is not False for row in rows) else "undecided"
    return Verification(claim, verdict, found.hypotheses, tuple(rows), limit, tuple(notes))
