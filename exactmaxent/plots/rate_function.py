"""`plot_rate`: the least divergence as a function of a parameter, beside its Legendre transform."""

from collections.abc import Iterator, Sequence
from math import inf, nan
from typing import TYPE_CHECKING, Any

from flint import arb, fmpq

from exactmaxent.budget import current
from exactmaxent.display.progress import tracked
from exactmaxent.errors import EmptySetError, Error, InputError, TooExpensiveError, clip, quoted
from exactmaxent.formula.terms import Affine
from exactmaxent.geometry.sets import Linear
from exactmaxent.limit.optimum import Optimum
from exactmaxent.limit.rate_curve import moving_sides
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.precision import exact_mid, precision
from exactmaxent.numeric.rational import Exact
from exactmaxent.numeric.real import ZERO, Number, ball
from exactmaxent.plots import drawing
from exactmaxent.plots.captions import doubts, gist, mathtext, symbol, title
from exactmaxent.plots.frequencies import projection_to_draw
from exactmaxent.plots.rate_drawing import Names, RatePoint, draw_rate
from exactmaxent.problem import grid
from exactmaxent.problem.inputs import exact_number
from exactmaxent.problem.parameters import used
from exactmaxent.problem.problem import Problem, require_problem

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_INTERVALS = 128
_CURVE_STEPS, _POINT_SECONDS = 60_000, 2  # the effort spent without a budget
_FEWEST = 5  # points that make a curve


def _conjugate(problem: Problem, name: str) -> tuple[int, Linear] | None:
    """The constraint whose multiplier is dI/du: u is its right side, and stands nowhere else."""
    polytope = moving_sides(problem, [name])
    found = [
        (j, constraint)
        for j, constraint in enumerate(polytope.constraints if polytope else ())
        if constraint.source is not None and name in used(constraint.source)
    ]
    source = found[0][1].source if len(found) == 1 else None
    return found[0] if source is not None and source.args[1].op == "parameter" else None


def has_transform(problem: Problem, name: str) -> bool:
    return _conjugate(problem, name) is not None


def span(values: Sequence[Any]) -> list[Any]:
    """The least and the greatest."""
    return [min(values, key=_float), max(values, key=_float)]


def _rounded(value: Number) -> fmpq:
    with precision(64):
        return value if isinstance(value, fmpq) else exact_mid(ball(value))


def _ends(problem: Problem, name: str) -> list[Exact | str]:
    """The least and the greatest value of the mean that the parameter sets."""
    if (found := _conjugate(problem, name)) is None:
        raise InputError(f"Give the range to plot, as in {clip(name)}=(0, 1).")
    mean = found[1]
    assert mean.stated is not None
    values = [mean.slopes.get(i, ZERO) + mean.stated - mean.target for i in problem.law.support]
    low, high = min(map(_rounded, values)), max(map(_rounded, values))
    is_exact = all(isinstance(value, fmpq) for value in values)
    margin = ZERO if is_exact else (high - low) / 2**40  # or an end may lie just outside
    return [Exact(low + margin), Exact(high - margin)]


def _values(problem: Problem, ranges: dict[str, Any]) -> tuple[str, list[fmpq]]:
    names = list(ranges or problem.parameters)
    if len(names) != 1:
        raise InputError(
            "plot_rate needs one parameter of the problem and its range, as in u=(1, 6). "
            "Set the others with at."
        )
    name = names[0]
    problem.settings.require(name)
    given = grid.values_of(name, ranges[name]) if ranges else _ends(problem, name)
    values = sorted({_rounded(exact_number(value, name)[0]) for value in given})
    if len(values) < 2:
        raise InputError(
            f"The range of {clip(name)} is {quoted(given)}, but it needs two different ends, "
            "as (1, 6) has."
        )
    if len(values) == 2:
        low, high = values
        values = [low + (high - low) * k / _INTERVALS for k in range(_INTERVALS + 1)]
        if has_transform(problem, name):  # the rate jumps to infinity at the ends of a mean
            ends = (exact_number(end, name)[0] for end in _ends(problem, name))
            values = sorted({*values, *(end for end in map(_rounded, ends) if low < end < high)})
    return name, values


def _coarse_first(count: int) -> Iterator[int]:
    """The positions, in an order in which each beginning is spread over the whole range."""
    yield from (0, count - 1)
    yield from sorted(range(1, count - 1), key=lambda k: -(k & -k))


def _order_parameter(problem: Problem) -> tuple[Expr, Affine] | None:
    """The first mean in `gibbs` that is linear in p."""
    for node in problem.energy.walk() if problem.energy else ():
        if node.op == "E" and isinstance(mean := problem.scope().term(node), Affine):
            return node, mean
    return None


def _orders(problem: Problem, found: Optimum) -> tuple[float, ...]:
    """Its values at the minimisers, or else their greatest frequencies."""
    points = [list(map(float, p)) for p in found.points] if problem.gibbs else []
    if (order := _order_parameter(problem)) is None:
        return tuple(sorted(set(map(max, points))))
    with precision(64):
        return tuple(float(order[1].ball(list(map(arb, p)))) for p in points)


def _point(problem: Problem, name: str, value: Any, place: int | None, ratio: Any) -> RatePoint:
    try:
        found = projection_to_draw(moved := problem.at(**{name: value}), ratio)
    except EmptySetError:
        return RatePoint(_float(value), inf, nan, True)
    slope = None if place is None else found.multipliers[place]
    is_proved = found.proved or isinstance(found.divergence, float)
    return RatePoint(
        _float(value),
        float(found.divergence),
        nan if slope is None else float(slope),
        is_proved,
        _orders(moved, found),
    )


def _float(value: Any) -> float:
    number = _rounded(exact_number(value, "A value")[0])
    if abs(number) > 10**300:
        raise InputError("A plot cannot show a value beyond 1e300. Rescale the parameter.")
    return float(number)


def _panels(ax: Any) -> Sequence["Axes"]:
    is_pair = hasattr(ax, "__len__") and not isinstance(ax, range) and len(ax) == 2
    panels = [] if ax is None else list(ax) if is_pair else [ax]
    for panel in panels or [None]:
        drawing.require_matplotlib(panel)
    return panels


def plot_rate(
    problem: Problem,
    *,
    ratio: Any = None,
    ax: Any = None,
    budget: float | None = None,
    **ranges: Any,
) -> "Axes":
    """Axes with the least divergence I(u), and in the same figure log Z(λ) if u is a given mean.

    Under Gibbs weights they are the free energy f(u) and the order parameter: the first mean in
    `gibbs`, or else the greatest frequency.

    problem: one with a parameter. Its own value is marked.
    ratio: for an urn that grows with n, the draws for each ball.
    ax: the matplotlib Axes for I(u), or a pair for I(u) and log Z. A new figure by default.
    budget: the seconds for the whole plot. What it leaves out is named in a note.
    ranges: one parameter with its two ends, or with all its values. By default it is the only
        parameter, over all the values that its mean can have.

    >>> die = em.Problem(x=range(1, 7), where="E[x] == u", parameters={"u": 4.5})
    >>> [panel.get_xlabel() for panel in em.plot_rate(die, u=(1, 6)).figure.axes]
    ['$u$', '$\\\\lambda$']
    """
    return rate_plot(problem, ranges, ratio, ax, budget, is_marked=True)


def rate_plot(
    problem: Problem,
    ranges: dict[str, Any],
    ratio: Any,
    ax: Any,
    budget: float | None,
    *,
    is_marked: bool,
) -> "Axes":
    panels, notes, points = _panels(ax), [], []
    with tracked(budget, series=True):
        name, values = _values(require_problem(problem), ranges)
        conjugate = _conjugate(problem, name)
        place = None if conjugate is None else conjugate[0]
        effort = current() if budget else current().probe(_CURVE_STEPS, _POINT_SECONDS)
        stated = problem.parameters[name]
        own = [stated] * (is_marked and _float(values[0]) <= _float(stated) <= _float(values[-1]))
        asked = [*own, *(Exact(values[k]) for k in _coarse_first(len(values)))]
        for value in asked:
            try:
                with effort.running(keep_partial=True):
                    points.append(_point(problem, name, value, place, ratio))
            except TooExpensiveError:
                if len(points) < _FEWEST:
                    raise
                notes.append(f"The curve has only {len(points)} points, as it is slow.")
                break
            except InputError:
                raise
            except Error as error:
                points.append(RatePoint(_float(value), nan, nan, True))
                notes[:1] = [f"Where the curve has a gap: {gist(error)}"]
    if all(point.height == inf for point in points):
        raise EmptySetError(f"The set is empty at every {clip(name)} in the range. Move the range.")
    notes += doubts(all(point.proved for point in points))
    marked = points.pop(0) if own else None
    is_alone = len(problem.region().pieces[0].linear) == 1 if conjugate else False
    rate = "I" if problem.law.is_independent or ratio is None else "D"
    names = Names(symbol(name), rate, is_alone and rate == "I")
    if problem.gibbs:
        order = _order_parameter(problem)
        label = (mathtext(order[0]) or r"\text{mean}") if order else r"\max_i\, p_i"
        names = Names(symbol(name), "f", False, label)
    return draw_rate(panels, sorted(points), marked, names, title(problem, varying=name), notes)
