"""The data behind the plots. A part that cannot be had is left out, and a note says why."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from time import monotonic
from typing import TYPE_CHECKING, Any

from flint import fmpq

from exactmaxent.budget import Budget
from exactmaxent.display import plots
from exactmaxent.display.plots import Distances, Point, Series, Shape
from exactmaxent.display.progress import tracked
from exactmaxent.errors import EmptySetError, Error, InputError, TooExpensiveError, clip
from exactmaxent.finite.questions import count, expoc, maxprob, types
from exactmaxent.limit.general import describe
from exactmaxent.limit.minimum import minimum
from exactmaxent.limit.questions import iprojection
from exactmaxent.limit.results import Projection
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.problem import inputs
from exactmaxent.problem.problem import Problem, require_problem
from exactmaxent.theorems.claims import Study
from exactmaxent.theorems.hypotheses import concentration_findings
from exactmaxent.theorems.means import EXPOC, MAXPROB, Convergence
from exactmaxent.theorems.shapes import shape

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TYPES = 2000
_MOST_PROJECTIONS = 3  # as bars
_EXACT_LETTERS = 200  # beyond this, proving a projection takes long and does not show
_DIGITS = 6
_DECADES, _PER_DECADE, _TRIES = 4, 8, 12
_QUICK_SECONDS = 2.0  # for work that nobody asked for by name
_SERIES_SECONDS = 6.0
_P_HAT = r"$\hat p$"
UNPROVED = "The projection is not proved."
_CLAIMS = {"MaxProb": MAXPROB, "ExpOc": EXPOC}


def _check(problem: Problem, ax: object, budget: float | None) -> None:
    plots.require_matplotlib(ax)
    require_problem(problem)
    Budget(budget)


def short(n: int) -> str:
    return str(n) if n < 10**9 else f"about {n:.3g}"


def title(problem: Problem, n: int | None = None) -> str:
    parts = [item if isinstance(item, str) else "a predicate" for item in problem.where]
    where = " and ".join(f"({p})" if parts[1:] and " or " in p else p for p in parts)
    return clip(where or "no constraint", 56) + (f",  n = {short(n)}" if n else "")


def _gist(error: Error) -> str:
    """The first two sentences: a figure has no room for a proof."""
    return clip(". ".join(str(error).split(". ")[:2]).rstrip("."), 240) + "."


@contextmanager
def _optional(part: str, notes: list[str]) -> Iterator[None]:
    try:
        yield
    except EmptySetError as error:  # it is the same for every part, and is shown once
        notes.append(_gist(error))
    except Error as error:
        notes.append(f"{part} not shown. {_gist(error)}")


def _floats(values: Iterable[Any]) -> Point:
    return tuple(map(float, values))


def _frequencies(found: Iterable[Sequence[int]], n: int) -> list[Point]:
    return [tuple(int(k) / n for k in counts) for counts in found]


def _projections(problem: Problem, budget: float | None, notes: list[str]) -> list[Point]:
    with _optional("The projection is", notes):
        if problem.size > _EXACT_LETTERS:
            with suppress(Error):
                return [_floats(iprojection(problem, certify=False, budget=budget).p)]
        limit = iprojection(problem, digits=_DIGITS, budget=budget)
        notes += [UNPROVED] * (not limit.proved)
        return list(map(_floats, limit.points))
    return []


def _selections(
    problem: Problem, n: int, most: int, budget: float | None, notes: list[str]
) -> list[Series]:
    """ExpOc, and up to `most` of the MaxProb ties."""
    series = []
    with _optional("MaxProb is", notes):
        modes = maxprob(problem, n, budget=budget)
        shown, ties = _frequencies(modes.types[:most], n), int(modes.ties)
        total = short(ties) if ties < 10**300 else "over 1e+300"
        tied = f" ({f'{len(shown)} of ' * (len(shown) < ties)}{total} ties)" * (ties > 1)
        series.append(Series("MaxProb", f"MaxProb/$n${tied}", shown))
    with _optional("ExpOc is", notes):
        mean = expoc(problem, n, digits=_DIGITS, budget=budget)
        series.append(Series("ExpOc", "ExpOc/$n$", [_floats(mean.frequencies)]))
    return series


def _types(problem: Problem, n: int, budget: float | None, notes: list[str]) -> list[Point]:
    seconds = budget or _QUICK_SECONDS
    with _optional("The types are", notes):
        if (total := int(count(problem, n, budget=seconds))) <= MOST_TYPES:
            return _frequencies(types(problem, n, budget=seconds), n)
        notes.append(f"The types are too many to show: {short(total)}.")
    return []


def plot_simplex(
    problem: Problem, n: Any, *, ax: "Axes | None" = None, budget: float | None = None
) -> "Axes":
    """The set on three letters, with q, every projection, and the types, MaxProb and ExpOc at n.

    With n = None, only the set, q and the projections. `budget` is the seconds for each part.
    """
    _check(problem, ax, budget)
    if problem.size != 3:
        raise InputError(
            f"The simplex plot needs 3 letters, but the problem has {problem.size}. Use plot_bars."
        )
    n = None if n is None else inputs.sample_size(n)
    region, outline = problem.region(n), Shape([], [], [])
    notes: list[str] = []
    try:
        with tracked(budget) as clock:
            outline = shape(region, clock)
        if not any(outline):
            notes.append("No part of the set was found to draw.")
        elif region.kind == "opaque":
            notes.append("The predicate is sampled on a mesh, which may miss thin parts.")
    except TooExpensiveError as error:
        notes.append(str(error))
    series = [Series("q", "$q$", [_floats(problem.q)])]
    if points := _projections(problem, budget, notes):
        several = f" ({len(points)} projections)" * (len(points) > 1)
        series.append(Series("projection", _P_HAT + several, points))
    found = []
    if n is not None:
        found = _types(problem, n, budget, notes)
        series += _selections(problem, n, MOST_TYPES, budget, notes)
    return plots.draw_simplex(ax, outline, found, series, title(problem, n), notes)


def plot_bars(
    problem: Problem, n: Any = None, *, ax: "Axes | None" = None, budget: float | None = None
) -> "Axes":
    """q and the projection at each letter; with n, also the first MaxProb and ExpOc, over n.

    `budget` is the seconds for each of them.
    """
    _check(problem, ax, budget)
    n = None if n is None else inputs.sample_size(n)
    notes: list[str] = []
    series = [Series("q", "$q$", [_floats(problem.q)])]
    points = _projections(problem, budget, notes)
    for k, point in enumerate(points[:_MOST_PROJECTIONS], 1):
        which = f" ({k} of {len(points)})" * (len(points) > 1)
        series.append(Series("projection", _P_HAT + which, [point]))
    if n is not None:
        series += _selections(problem, n, 1, budget, notes)
    return plots.draw_bars(ax, series, title(problem, n), notes)


def _grid(period: int) -> list[range]:
    """For each point of a log grid, the multiples of the period to try until one has a type."""
    first = -(-10 // period)
    steps = range(_DECADES * _PER_DECADE + 2)
    starts = sorted({period * round(first * 10 ** (k / _PER_DECADE)) for k in steps})
    return [
        range(start, min(end, start + _TRIES * period), period) for start, end in pairwise(starts)
    ]


def _rows(
    role: str, study: Study, grid: Sequence[range], asked: bool, budget: float | None
) -> tuple[list[Convergence], dict[int, Error]]:
    """One row from each range, and the errors met. A default grid ends where it becomes slow."""
    rows: list[Convergence] = []
    errors: dict[int, Error] = {}
    seconds = budget or (None if asked else _QUICK_SECONDS)
    deadline = monotonic() + Budget(budget or _SERIES_SECONDS).seconds
    for sizes in grid:
        for n in sizes:
            try:
                if not asked and monotonic() > deadline:
                    raise TooExpensiveError("The default n are slow. Give n, or raise the budget.")
                with precision(bits_for(study.working_digits)):
                    rows.append(_CLAIMS[role].observe(study, n, Budget(seconds)))
                break
            except InputError:
                raise
            except Error as error:
                errors[n] = error
                if not asked and isinstance(error, TooExpensiveError):
                    return rows, errors
    return rows, errors


def _omissions(role: str, errors: dict[int, Error], asked: bool) -> Iterator[str]:
    reasons: dict[str, list[int]] = {}
    for n, error in errors.items():
        if isinstance(error, TooExpensiveError):
            reason = f"{role} is left out as too slow {'at' if asked else 'from'}"
        elif not isinstance(error, EmptySetError):
            reason = f"{role} could not be decided at"
        elif asked:
            reason = "The set has no type of positive probability at"
        else:
            continue
        reasons.setdefault(reason, []).append(n)
    for reason, sizes in reasons.items():
        yield f"{reason} n = {clip(', '.join(map(short, sizes)))}."


def _distances(role: str, rows: Sequence[Convergence]) -> Distances:
    found = Distances(role, {}, [], [])
    for row in rows:
        distance = row.distance.arb()
        if distance > 0 and float(distance):
            found.positive[row.n] = float(distance)
        else:
            (found.zero if distance == 0 else found.unresolved).append(row.n)
    return found


def _guide(problem: Problem, limit: Projection, verdict: str) -> str:
    """On a rational polytope both distances are of order 1/n, with two exceptions for ExpOc.

    An inequality that is tight without pushing cuts the bell of types through its middle, which
    moves their mean by 1/√n. If no constraint is tight, the mean converges exponentially.
    """
    constraints = problem.region().polytope
    if (
        verdict != "holds"
        or constraints is None
        or not all(c.function.degree is not None for c in constraints)
    ):
        return "slope −1 (for comparison)"
    with precision(bits_for(limit.divergence.digits)):
        p = [value.arb() for value in limit.p]
        pairs = zip(constraints, limit.multipliers, strict=True)
        tight = [(c, push) for c, push in pairs if c.function.ball_at(p).contains(0)]
    grazed = any(c.relation != "==" and (push is None or 0 in push) for c, push in tight)
    return f"slope −1 (predicted{' for MaxProb' * (grazed or not tight)})"


def plot_convergence(
    problem: Problem, n: Any = None, *, ax: "Axes | None" = None, budget: float | None = None
) -> "Axes":
    """The total variation of MaxProb and ExpOc from the nearest projection, against n on log axes.

    These are the distances of `verify`, so the worst of tied modes counts. `n` gives the sample
    sizes, and `budget` the seconds for each. By default they are a log grid of n that have types,
    which ends early once a series has used the budget.
    """
    _check(problem, ax, budget)
    asked = [] if n is None else sorted(set(inputs.sample_sizes(n)))
    digits = 30 + 2 * len(str(max(asked, default=0)))
    linear = problem.region().polytope is not None
    limit = iprojection(problem, digits=digits, budget=budget) if linear else None
    with tracked(budget) as clock:
        lowest = minimum(problem, clock)
        limit = describe(problem, lowest, digits) if limit is None else limit
        limit.points  # noqa: B018  (it explains a continuum, from which no distance is measured)
        found = concentration_findings(problem, lowest, limit, clock)
    if found.period is None:
        raise EmptySetError(
            "The set has no type at any n, so there is no distance to plot. "
            "Use an interval in place of an equality."
        )
    grid = [range(size, size + 1) for size in asked] or _grid(found.period)
    study = Study(problem, limit, _DIGITS, fmpq(0), fmpq(0))  # the means use no radius or level
    notes = [UNPROVED] * (not limit.proved)
    series, failures = [], []
    for role in _CLAIMS:
        rows, errors = _rows(role, study, grid, bool(asked), budget)
        series += [_distances(role, rows)] * bool(rows)
        failures += list(errors.values())
        notes += _omissions(role, errors, bool(asked))
    if not series:
        raise failures[0]
    guide = _guide(problem, limit, found.verdict)
    return plots.draw_convergence(ax, series, guide, title(problem), notes)
