"""Drawing a rate function and its Legendre transform. Each one's slope is the other's variable."""

from collections.abc import Sequence
from itertools import groupby
from math import inf, isfinite, nan
from typing import TYPE_CHECKING, NamedTuple

from exactmaxent.plots.drawing import FIGURE, GRID, Title, finish

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RatePoint(NamedTuple):
    """The `height` is infinite where the set is empty, and the `slope` NaN where it has none."""

    value: float
    height: float
    slope: float
    proved: bool
    orders: tuple[float, ...] = ()  # the order parameter of each minimiser, under Gibbs weights

    @property
    def transform(self) -> float:
        return self.slope * self.value - self.height


class Names(NamedTuple):
    """The symbols of the parameter and of the rate, and whether the transform is log Z."""

    parameter: str
    rate: str
    is_log_partition: bool
    order: str = ""


def _curve(ax: "Axes", xs: Sequence[float], ys: Sequence[float], names: tuple[str, str]) -> None:
    ax.plot(xs, [y if isfinite(y) else nan for y in ys], color="#0072B2", label=f"${names[1]}$")
    ax.set(xlabel=f"${names[0]}$", ylabel=f"${names[1]}$")
    ax.grid(**GRID)


def _mark(ax: "Axes", at: tuple[float, float], slope: float, names: tuple[str, str]) -> None:
    ax.plot(*at, "ko", markersize=5, label=f"${names[0]} = {_number(at[0])}$", zorder=3)
    if isfinite(slope):
        label = f"tangent of slope ${names[1]} = {_number(slope)}$"
        ax.axline(at, slope=slope, color="#E69F00", linestyle="--", linewidth=1, label=label)


def _number(value: float) -> str:
    digits, _, power = f"{value:.4g}".partition("e")
    return rf"{digits} \times 10^{{{int(power)}}}" if power else digits


def _shade_empty(ax: "Axes", points: Sequence[RatePoint], rate: str) -> None:
    """From the last value with a point in the set to the next."""
    labels = iter([rf"${rate} = \infty$"])
    for is_empty, run in groupby(range(len(points)), lambda k: points[k].height == inf):
        if is_empty:
            first, *rest = run
            ends = max(first - 1, 0), min(max(rest, default=first) + 1, len(points) - 1)
            left, right = (points[k].value for k in ends)
            ax.axvspan(left, right, color="0.92", linewidth=0, zorder=0, label=next(labels, None))


def _branches(ax: "Axes", points: Sequence[RatePoint], names: tuple[str, str]) -> None:
    """A dot for each minimiser. Lines would bridge the jumps."""
    dots = [(point.value, order) for point in points for order in point.orders]
    ax.plot(*zip(*dots, strict=True), ".", color="#D55E00", markersize=4, label="minimisers")
    ax.set(xlabel=f"${names[0]}$", ylabel=f"${names[1]}$")
    ax.grid(**GRID)
    finish(ax, Title("The order parameter"), [], is_beside=False)


def draw_rate(
    panels: Sequence["Axes"],
    points: Sequence[RatePoint],
    marked: RatePoint | None,
    names: Names,
    title: Title,
    notes: Sequence[str],
) -> "Axes":
    """Without `panels`, a new figure has the transform too if two slopes differ."""
    sloped = [point for point in points if isfinite(point.slope)]
    if not panels:
        from matplotlib import pyplot

        has_transform = bool(names.order) or len({point.slope for point in sloped}) > 1
        figure = pyplot.figure(**FIGURE)
        panels = list(figure.subplots(1, 1 + has_transform, squeeze=False)[0])
    left, u, rate = panels[0], names.parameter, f"{names.rate}({names.parameter})"
    slope = r"\lambda" if u.strip() != r"\lambda" else r"\theta"
    _curve(left, [p.value for p in points], [p.height for p in points], (u, rate))
    _shade_empty(left, points, names.rate)
    if marked and isfinite(marked.height):
        _mark(left, marked[:2], marked.slope, (u, slope))
    if panels[1:] and names.order:
        _branches(panels[1], points, (u, names.order))
    elif panels[1:] and not sloped:
        notes = [*notes, "There is no log Z, as the parameter is not just the value of one mean."]
        panels[1].set_axis_off()
    elif panels[1:]:
        right, legendre = panels[1], rf"{slope}\,{u} - {rate}"
        name = rf"\log Z({slope})" if names.is_log_partition else legendre
        _curve(right, [p.slope for p in sloped], [p.transform for p in sloped], (slope, name))
        if marked and isfinite(marked.slope):
            _mark(right, (marked.slope, marked.transform), marked.value, (slope, u))
        heading = f"${name} = {legendre}$" if names.is_log_partition else "The Legendre transform"
        finish(right, Title(heading, is_math=True), [], is_beside=False)
    return finish(left, title, notes, is_beside=len(panels) == 1)
