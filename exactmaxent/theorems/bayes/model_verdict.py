"""`verify` for a model: the verdict from the hypotheses, and the posterior along several paths."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from flint import fmpq

from exactmaxent.budget import Budget, OutOfTimeError
from exactmaxent.display.cells import Math, escape_latex, prose
from exactmaxent.display.progress import tracked
from exactmaxent.errors import Error, InputError, TooExpensiveError, UndecidedError
from exactmaxent.finite.parallel import as_executor, gather
from exactmaxent.limit.lprojection import lprojection
from exactmaxent.limit.results import LProjection
from exactmaxent.numeric.arithmetic import readable
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.numeric.rational import Exact
from exactmaxent.numeric.reading import to_whole
from exactmaxent.problem import inputs
from exactmaxent.problem.law import Counts
from exactmaxent.problem.model import Model
from exactmaxent.theorems.bayes import evidence, paths, support
from exactmaxent.theorems.bayes.evidence import INFINITE, Experiment
from exactmaxent.theorems.hypotheses import PROVED, REFUTED, UNKNOWN, Hypothesis, hypothesis
from exactmaxent.theorems.verification import Verification, row_budget

_SIZES = (10, 30, 100, 1000, 10**4)
_PATHS = 2
_EXTRA_DIGITS = 30  # so that close rates are still told apart
_WORK = "The table over n"
_PATH_NOTE = prose(
    "The first path has the counts nearest $n$ times $r$; each seed gives one growing sample."
)


class _Claim(NamedTuple):
    statement: str
    columns: tuple[str | Math, ...]
    observe: Callable[[Experiment, Counts, str], Any]


_CLAIMS = {
    "bst": _Claim(
        r"the posterior of $Q$ decays at the rate $L(Q\|r) - L(\Phi\|r)$",
        ("path", "rate", "claimed", "true"),
        evidence.decay,
    ),
    "blln": _Claim(
        r"the posterior concentrates at the L-projection $\hat q$",
        ("path", "mass", "MAP", "MNPL", "mean", "I-projection"),
        evidence.mass,
    ),
}

_Examined = tuple[tuple[Hypothesis, ...], Experiment, list[str | Math]]


def true_distribution(model: Model, r: Any) -> tuple[fmpq, ...]:
    if r is None:
        raise InputError("The data need a true distribution. Give it as r, such as 1/2,1/3,1/6.")
    return inputs.law_on(model.alphabet, r, "r").q


def _unknown(label: str, error: Error) -> Hypothesis:
    reason = str(error).split(". ")[0].rstrip(".")
    text = reason[0].lower() + reason[1:]
    return Hypothesis(prose(label), UNKNOWN, Math(text, escape_latex(text)))


def _bst(experiment: Experiment, r: Sequence[fmpq]) -> _Examined:
    model, digits = experiment.model, experiment.digits
    try:
        found = support.rates(model, r, model.event(experiment.event), digits + _EXTRA_DIGITS)
    except (UndecidedError, TooExpensiveError) as error:
        return (_unknown(support.SAME_RATE, error),), experiment, []
    true = Ball(found.true, digits) if found.true.is_finite() else INFINITE
    note = prose(r"The rate is $-\log(P)/n$ for the posterior $P$ of $Q$, and true is its limit.")
    return (
        found.hypotheses,
        experiment._replace(claimed=Ball(found.claimed, digits), true=true),
        [note],
    )


def _convergence(model: Model, near: Hypothesis, rival: Ball | None) -> Math:
    """Which selections provably tend to a unique L-projection."""
    text = r"MNPL tends to $\hat q$."
    if near.status == PROVED:
        bounded = all(alpha >= 1 for alpha in model.dirichlet)
        text = rf"{'MAP, MNPL' if bounded else 'MNPL'} and the posterior mean tend to $\hat q$."
    if rival is not None and rival.arb() > 0:
        text += " The I-projection of $r$ is another point."
    return prose(text)


def _blln(experiment: Experiment, r: Sequence[fmpq], limit: LProjection) -> _Examined:
    model, digits = experiment.model, experiment.digits
    unique = support.uniqueness(limit)
    try:
        near = support.nearness(model, r, digits + _EXTRA_DIGITS)
    except (UndecidedError, TooExpensiveError) as error:
        near = _unknown(support.NEAR, error)
    centres, listed, rival = limit.members, not limit.dimension, None
    if listed:
        opposites = partial(evidence.iprojections, model, r, digits + 10)
        rival = evidence.distance_of(opposites, centres, digits)
    around = r"$\hat q$" if listed and len(centres) == 1 else "one of the projections"
    text = f"The mass is that within total variation {readable(experiment.radius)} of {around}."
    if listed:
        text += r" The later columns are distances from the nearest $\hat q$."
    notes: list[str | Math] = [prose(text)]
    if unique.status == PROVED:
        notes.append(_convergence(model, near, rival))
    return (
        (unique, near),
        experiment._replace(centres=centres, continuum=not listed, rival=rival),
        notes,
    )


def _row(claim: str, experiment: Experiment, counts: Counts, path: str, brief: bool) -> Any:
    """One row of the table, or the error that prevents it. A `brief` one is refused if long."""
    try:
        with row_budget(brief, 1 + _PATHS), precision(bits_for(experiment.digits + _EXTRA_DIGITS)):
            return _CLAIMS[claim].observe(experiment, counts, path)
    except OutOfTimeError:
        raise
    except Error as error:
        return error


def _tabulate(
    observe: Callable[[Counts, str], Any],
    r: Sequence[fmpq],
    asked: Sequence[int] | None,
    seed: int,
    executor: Any,
    clock: Budget,
) -> tuple[list[Any], list[str]]:
    """The rows, path after path, and notes on those left out.

    The paths advance together, so a table that the budget cuts short has the small n of each.
    """
    sizes = asked or _SIZES
    notes = [f"Sample paths end at n = {paths.MOST_DRAWS}."] if sizes[-1] > paths.MOST_DRAWS else []
    drawn = [n for n in sizes if n <= paths.MOST_DRAWS]
    going: dict[str, Iterator[Counts]] = {"nearest": (paths.nearest(r, n) for n in sizes)}
    going |= {f"seed {k}": paths.sampled(r, drawn, k) for k in range(seed, seed + _PATHS)}
    rows: dict[str, list[Any]] = {path: [] for path in going}
    for k in range(len(sizes)):
        try:
            samples = {path: counts for path in going if (counts := next(going[path], None))}
            tasks = [partial(observe, counts, path) for path, counts in samples.items()]
            outcomes = dict(zip(samples, gather(tasks, executor, clock, _WORK), strict=True))
        except OutOfTimeError as error:
            outcomes = dict.fromkeys(going, error)
        for path, outcome in outcomes.items():
            if isinstance(outcome, TooExpensiveError):
                if asked:
                    raise outcome
                notes.append(f"Left out as too slow: n = {', '.join(map(str, sizes[k:]))}.")
                del going[path]
            elif isinstance(outcome, Error):
                notes.append(f"Rows are left out. {outcome}")
            else:
                rows[path].append(outcome)
    return [row for found in rows.values() for row in found], list(dict.fromkeys(notes))


def _verdict(hypotheses: Iterable[Hypothesis]) -> str:
    """The verdict, given that each needed hypothesis is necessary and together they suffice."""
    statuses = {h.status for h in hypotheses if h.needed}
    return "fails" if REFUTED in statuses else "holds" if statuses == {PROVED} else "undecided"


def verify_model(
    claim: str,
    experiment: Experiment,
    asked: Sequence[int] | None,
    r: Any,
    seed: Any,
    budget: float | None,
    executor: Any,
) -> Verification:
    """The verdict on bst or blln, with its table. The arguments are those of `verify`."""
    if claim == "bst" and experiment.event is None:
        raise InputError('bst is about an event. Give one, such as "p1 <= 1/4".')
    if claim == "blln" and experiment.event is not None:
        raise InputError("blln is about a ball, and takes no event. Give a radius, or verify bst.")
    model, theorem, digits = experiment.model, _CLAIMS[claim], experiment.digits + _EXTRA_DIGITS
    result = partial(
        Verification,
        claim,
        statement=theorem.statement,
        columns=theorem.columns,
        letters=model.letters,
    )
    with tracked(budget, series=True) as clock:
        weights, seed = true_distribution(model, r), to_whole(seed, "The seed", 0, 2**64)
        if claim == "bst":
            model.event(experiment.event)  # a bad formula is an error, whatever the verdict
        try:
            limit = lprojection(model, list(map(Exact, weights)), digits=digits)
        except OutOfTimeError:
            raise
        except (TooExpensiveError, UndecidedError, InputError) as error:
            missing = hypothesis(support.NEAR, UNKNOWN, "the projection was not found")
            return result("undecided", (missing,), notes=(str(error),))
        with tracked(None), precision(bits_for(digits)):
            if claim == "bst":
                hypotheses, experiment, notes = _bst(experiment, weights)
            else:
                hypotheses, experiment, notes = _blln(experiment, weights, limit)
        observe = partial(_row, claim, experiment, brief=budget is None and not asked)
        rows, missed = _tabulate(observe, weights, asked, seed, as_executor(executor), clock)
    notes = [_PATH_NOTE, *notes] if rows else ["There is nothing to tabulate for this model."]
    return result(
        _verdict(hypotheses), hypotheses, tuple(rows), limit, (*notes, *missed, *limit.notes)
    )
