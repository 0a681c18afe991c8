"""`verify`: a verdict on a limit theorem for one problem, with the evidence at finite n.

The verdict rests on the hypotheses alone, because no table proves a limit. The table tests an
inequality that must hold at every n, and so checks the computation.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from exactmaxent.budget import Budget, OutOfTimeError
from exactmaxent.display.cells import Math, prose
from exactmaxent.display.progress import tracked
from exactmaxent.errors import Error, InputError, TooExpensiveError, UndecidedError, one_of
from exactmaxent.finite.concentration import check_radius
from exactmaxent.finite.parallel import as_executor, gather
from exactmaxent.limit.divergences.polya import PolyaDivergence
from exactmaxent.numeric.arithmetic import readable
from exactmaxent.numeric.ball import check_digits
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.numeric.reading import to_rational
from exactmaxent.problem import inputs
from exactmaxent.problem.problem import Problem, require_independent, require_problem
from exactmaxent.theorems import coverage, means, rates
from exactmaxent.theorems.claims import Claim, Study
from exactmaxent.theorems.fixed_urn import fixed_urn_findings
from exactmaxent.theorems.gibbs_claims import GIBBS_CLAIMS, GibbsLimit
from exactmaxent.theorems.hypotheses import Findings, concentration_findings, unexamined
from exactmaxent.theorems.limits import Limit, growing_urn
from exactmaxent.theorems.verification import Verification, empty_fields, row_budget

if TYPE_CHECKING:
    from exactmaxent.problem.model import Model
    from exactmaxent.theorems.markov_claims import ChainLimit

CLAIMS = {
    "maxprob": means.MAXPROB,
    "expoc": means.EXPOC,
    "sanov": rates.SANOV,
    "clln": coverage.CLLN,
    "wallis-jaynes": rates.WALLIS_JAYNES,
    "entropy-concentration": coverage.ENTROPY_CONCENTRATION,
}
URN_CLAIMS = {name: CLAIMS[name] for name in ("maxprob", "expoc", "clln")}
URN_CLAIMS["sanov"] = rates.POLYA_SANOV
_URN_DECADES = 4  # its sums are exact, and so end at some thousands

MODEL_CLAIMS = ("bst", "blln")
_MODEL_DIGITS = 6

_WORK = "The table over n"
_OMISSIONS = (
    (TooExpensiveError, "as too slow"),
    (UndecidedError, "for a tie that could not be decided"),
)


def check_claim(claim: object) -> str:
    return one_of("claim", claim, (*CLAIMS, *MODEL_CLAIMS))


def _claims(problem: Problem, usual: dict[str, Claim]) -> dict[str, Claim]:
    if problem.given.chain:
        from exactmaxent.theorems.markov_claims import CHAIN_CLAIMS  # it loads NumPy

        return CHAIN_CLAIMS
    return GIBBS_CLAIMS if problem.gibbs else usual


def _target(problem: Problem, urn: PolyaDivergence | None) -> "Limit | GibbsLimit | ChainLimit":
    if problem.given.chain:
        from exactmaxent.theorems.markov_claims import ChainLimit

        return ChainLimit(problem, problem.given.chain)
    return GibbsLimit(problem) if problem.gibbs else Limit(problem, urn)


def _row(claim: str, study: Study, n: int, optional: bool, brief: bool) -> Any:
    """One row of the table, or for an optional one that cannot be had, the error."""
    try:
        with row_budget(brief), precision(bits_for(study.working_digits)):
            return _claims(study.problem, CLAIMS)[claim].observe(study, n)
    except Error as error:
        if optional and not isinstance(error, InputError):
            return error
        raise


def _tabulate(
    row: Callable[[int], Any], sizes: list[int], optional: bool, executor: Any, clock: Budget
) -> tuple[list[Any], list[str]]:
    """The rows, and notes on those that are left out."""
    outcomes: list[Any] = []
    try:
        for batch in [[n] for n in sizes] if executor is None else [sizes]:
            outcomes += gather([partial(row, n) for n in batch], executor, clock, _WORK)
    except OutOfTimeError as error:
        if not optional:
            raise
        outcomes += [error] * (len(sizes) - len(outcomes))
    notes = []
    for kind, reason in _OMISSIONS:
        pairs = zip(sizes, outcomes, strict=True)
        if missing := [str(n) for n, outcome in pairs if isinstance(outcome, kind)]:
            notes.append(f"Left out {reason}: n = {', '.join(missing)}.")
    return [outcome for outcome in outcomes if isinstance(outcome, tuple)], notes


def _default_sizes(theorem: Claim, problem: Problem, period: int) -> list[int]:
    start = period * -(-10 // period)
    powers = (
        theorem.powers
        if problem.law.is_independent or problem.given.chain
        else theorem.powers[:_URN_DECADES]
    )
    return [n for k in powers if (n := start * 10 ** (k - 1)) <= inputs.MAX_N]


def _findings(claim: str, theorem: Claim, target: "Limit | GibbsLimit | ChainLimit") -> Findings:
    if not isinstance(target, Limit):
        return target.findings(claim)
    found = concentration_findings(target)
    if target.has_rate:
        return theorem.findings(target.problem, target.minimum, found)
    return fixed_urn_findings(claim, target, found)


def _notes(theorem: Claim, study: Study) -> Iterator[str | Math]:
    yield from theorem.notes(study)
    yield from study.limit.notes
    if study.urn:
        yield prose(
            r"The urn grows with $n$. Here $\gamma_n = m \log(e(n+1)/\kappa)/n$ "
            rf"and $\kappa = {readable(study.urn.convexity)}$."
        )


def verify(
    claim: str,
    problem: "Problem | Model",
    n: Any = None,
    *,
    ratio: Any = None,
    r: Any = None,
    event: Any = None,
    seed: Any = 0,
    radius: Any = 0.05,
    level: Any = 0.95,
    digits: int | None = None,
    budget: float | None = None,
    executor: Any = None,
) -> Verification:
    """The verdict on a limit theorem for one problem, with a table of the evidence at finite n.

    claim: for a `Problem`, "maxprob", "expoc", "sanov", "clln", "wallis-jaynes" or
        "entropy-concentration"; an urn, Gibbs weights and a chain take the first four.
        For a `Model`, "bst" or "blln".
    problem: the `Problem` or `Model`.
    n: the sample sizes of the table. By default they rise by powers of ten, and those that have no
        type or are slow are left out.
    ratio: the draws for each ball, for an urn that grows with n. Without it the urn stays as it is.
    r: for a model, the distribution from which the data are drawn.
    event: for bst, the formula of the event.
    seed: for a model, the start of the sample paths.
    radius: for clln and blln, the total variation of the ball.
    level: for entropy-concentration, the level of the chi-square quantile.
    digits: the significant digits of the table.
    budget: the seconds that the call may take. Without it each row has 60.
    executor: a `concurrent.futures` executor that computes the rows.

    >>> em.verify("maxprob", em.Problem(x=[1, 2, 3], where="E[x] == 5/2"), [10, 100]).verdict
    'holds'
    >>> em.verify("expoc", em.Problem(q=[1, 1], where="p1 == 1/4 or p1 == 3/4"), 4).verdict
    'fails'
    """
    check_claim(claim)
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
    if claim in MODEL_CLAIMS:
        from exactmaxent.problem.model import require_model
        from exactmaxent.theorems.bayes.evidence import Experiment
        from exactmaxent.theorems.bayes.model_verdict import verify_model

        if ratio is not None:
            raise InputError(f"ratio belongs to an urn, not to {claim}. Leave it out.")
        digits = check_digits(_MODEL_DIGITS if digits is None else digits)
        experiment = Experiment(require_model(problem), digits, radius=radius, event=event)
        return verify_model(claim, experiment, asked, r, seed, budget, executor)
    problem = require_problem(problem)
    if r is not None or event is not None:
        raise InputError(f"r and event belong to bst and blln, not to {claim}. Leave them out.")
    if claim not in URN_CLAIMS:
        require_independent(problem, f"The claim {claim}")
    urn = None if problem.given.chain and ratio is None else growing_urn(problem, ratio)
    executor = as_executor(executor)
    theorem = _claims(problem, URN_CLAIMS if urn else CLAIMS)[claim]
    digits = theorem.digits if digits is None else check_digits(digits)
    result = partial(
        Verification,
        claim,
        statement=theorem.statement,
        columns=theorem.columns,
        letters=problem.letters,
    )
    with tracked(budget, series=True) as clock:
        with tracked(None):
            try:
                target = _target(problem, urn)
            except (TooExpensiveError, UndecidedError, InputError) as error:
                is_plain = problem.depends_on_n or problem.region(1).kind == "polytope"
                if isinstance(error, OutOfTimeError) or (
                    is_plain and not isinstance(error, UndecidedError)
                ):
                    raise
                found = unexamined("the projection was not found")
                return result(found.verdict, found.hypotheses, notes=(str(error),))
            found, sizes = _findings(claim, theorem, target), []
            has_points = not isinstance(target, Limit) or target.minimum.points
            if found.period is not None and (has_points or claim == "sanov"):
                sizes = asked or _default_sizes(theorem, problem, found.period)
            # The divergence from the limit falls like 1/n², so that many digits cancel.
            limit = target.projection(digits + 4 + 2 * len(str(max(sizes, default=0))))
            limit = replace(limit, letters=problem.letters, _problem=problem)
            is_convex = isinstance(target, Limit) and target.is_polytope
            study = Study(problem, limit, digits, urn, target.has_rate, radius, level, is_convex)
            notes = list(_notes(theorem, study)) if sizes else []
        row = partial(_row, claim, study, optional=not asked, brief=not asked and budget is None)
        rows, omitted = _tabulate(row, sizes, not asked, executor, clock)
    with precision(bits_for(study.working_digits)):
        rows = theorem.finish(study, rows)
        empty = tuple(empty_fields(theorem.bounds(study, row), row) for row in rows)
    if not rows:
        notes = ["There is nothing to tabulate for this set.", *limit.notes]
    verdict = found.verdict if all(row.within is not False for row in rows) else "undecided"
    notes += omitted
    return result(
        verdict, found.hypotheses, tuple(rows), limit, tuple(notes), empty, _problem=problem
    )
