"""Drawing profiles: a posterior's mass against distance, and a statistic against a parameter."""

from collections.abc import Sequence
from itertools import cycle
from math import isfinite, nan
from typing import TYPE_CHECKING, NamedTuple

from exactmaxent.plots.drawing import GRID, Title, axes, finish

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = ("#E69F00", "#009E73", "#0072B2", "#CC79A7", "#000000")
_DASHES = (":", "-.", "--", "-")
_NEARLY_ALL = 0.99


class Profile(NamedTuple):
    """The mass within each of some rising radii. With `steps`, it is constant between them."""

    label: str
    radii: Sequence[float]
    masses: Sequence[float]
    steps: bool = False


def draw_profiles(
    ax: "Axes | None", curves: Sequence[Profile], title: Title, notes: Sequence[str]
) -> "Axes":
    ax, reach = axes(ax), 0.0
    for (label, radii, masses, steps), colour, dashes in zip(
        curves, cycle(_COLOURS), cycle(_DASHES)
    ):
        style = "steps-post" if steps else "default"
        ax.plot(radii, masses, label=label, color=colour, linestyle=dashes, drawstyle=style)
        full = (radius for radius, mass in zip(radii, masses, strict=True) if mass >= _NEARLY_ALL)
        reach = max(reach, next(full, 1))
    right = min(1.1 * reach, 1) or 1
    ax.set(xlim=(-right / 50, right), ylim=(-0.02, 1.02), xlabel=r"total variation from $\hat q$")
    ax.set_ylabel("posterior mass within that distance")
    ax.grid(**GRID)
    return finish(ax, title, notes)


class Interval(NamedTuple):
    """The values around an estimate at which a statistic is below `height`."""

    label: str
    low: float
    estimate: float
    high: float
    height: float


def draw_statistic(
    ax: "Axes | None",
    name: str,
    curve: tuple[Sequence[float], Sequence[float]],
    interval: Interval,
    title: Title,
    notes: Sequence[str],
) -> "Axes":
    """The curve has gaps where it is infinite."""
    ax, (values, heights), (label, low, estimate, high, height) = axes(ax), curve, interval
    finite = [y if isfinite(y) else nan for y in heights]
    ax.plot(values, finite, color="#0072B2", label="profile")
    ax.axhline(height, color="#E69F00", linestyle="--", label=f"threshold, {height:.3g}")
    ax.axvspan(max(low, values[0]), min(high, values[-1]), color="#D5EDE5", label=label, zorder=0)
    ax.plot(estimate, 0, "k+", markersize=15, clip_on=False, label=f"estimate, {estimate:.6g}")
    bottom = min(0, *heights) - height / 12
    ax.set(xlim=(values[0], values[-1]), ylim=(bottom, 2.5 * height))
    ax.set_xlabel(name, parse_math=False, usetex=False)
    ax.set_ylabel("statistic less its minimum")
    ax.grid(**GRID)
    return finish(ax, title, notes)
