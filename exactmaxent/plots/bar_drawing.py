"""Drawing distributions as bars, which stand at the values of a column or at labels."""

from collections.abc import Sequence
from itertools import pairwise
from math import sqrt
from textwrap import fill
from typing import TYPE_CHECKING, Any, NamedTuple

from exactmaxent.plots.drawing import (
    LITERAL,
    STYLES,
    Series,
    Title,
    axes,
    bar_style,
    finish,
    markers,
    repeats,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 48  # more would be too thin for their hatching
_MOST_LABELS, _AXIS_CHARACTERS = 24, 56


class Abscissa(NamedTuple):
    """Where each letter stands, all different, with its label unless the scale is its value."""

    name: Title
    places: Sequence[float]
    labels: Sequence[str] | None = None

    @property
    def gap(self) -> float:
        """The least distance between two letters."""
        return min((b - a for a, b in pairwise(sorted(self.places))), default=1)

    @property
    def slots(self) -> float:
        """The length of the axis, in such gaps."""
        return (max(self.places) - min(self.places)) / self.gap + 1


def _name_letters(ax: "Axes", along: Abscissa, order: Sequence[int]) -> None:
    """A scale of numbers, or as many of the labels as fit, slanted if they are long."""
    from matplotlib.ticker import MaxNLocator

    ax.set_xlabel(along.name.text, parse_math=along.name.is_math, usetex=False)
    if along.labels is None:
        is_whole = all(place.is_integer() for place in along.places)
        ax.xaxis.set_major_locator(
            MaxNLocator(12, integer=is_whole, min_n_ticks=1, steps=[1, 2, 5, 10])
        )
        return
    letters = order[:: -(-len(order) // _MOST_LABELS)]
    shown = [along.labels[i] for i in letters]
    style = dict(LITERAL)
    room = int(_AXIS_CHARACTERS * len(order) / (along.slots * len(shown))) - 1
    if max(len(word) for label in shown for word in label.split(" ")) <= room:
        shown = [fill(label, max(room, 1)) for label in shown]
    else:
        style |= {"rotation": 45, "ha": "right", "rotation_mode": "anchor", "fontsize": "small"}
    ax.set_xticks([along.places[i] for i in letters], shown, **style)


def draw_bars(
    ax: "Axes | None",
    series: Sequence[Series],
    title: Title,
    notes: Sequence[str],
    along: Abscissa,
) -> "Axes":
    """One distribution from each series: bars side by side, or outlines when they are many."""
    ax, size = axes(ax), len(series[0].points[0])
    order, gap = sorted(range(size), key=along.places.__getitem__), along.gap
    places, width = [along.places[i] for i in order], 0.8 * gap / len(series)
    for k, one in enumerate(series):
        style, heights = STYLES[one.role], [one.points[0][i] for i in order]
        if size * len(series) <= MOST_BARS:
            centres = [place - 0.4 * gap + (k + 0.5) * width for place in places]
            ax.bar(centres, heights, width, **bar_style(series, k))
        else:
            # Counts jump between neighbouring letters, so a line through them would hide the rest.
            look: dict[str, Any] = {
                "color": style.colour,
                "linestyle": (style.dashes, "--", "-.")[repeats(series, k)],
                "linewidth": 2.5 if one.role in ("q", "ExpOc") else 1,
                "drawstyle": "steps-mid",
                "zorder": 3 if one.role == "projection" else 2,
            }
            if one.role == "MaxProb":
                look = markers(one.role, max(0.2, min(0.5, 4 / sqrt(size))))
            ax.plot(places, heights, label=one.label, **look)
    _name_letters(ax, along, order)
    top = 1.05 * max(max(one.points[0]) for one in series)
    ax.set(ylabel="frequency", xlim=(places[0] - gap / 2, places[-1] + gap / 2), ylim=(0, top))
    return finish(ax, title, notes)
