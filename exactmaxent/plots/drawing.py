"""Drawing plain floats with matplotlib, which is imported only when a plot is asked for.

Every series differs from the others in shape or hatching as well as in colour, and legends and
notes stand outside the axes, where they cannot cover data.
"""

from collections.abc import Sequence
from math import sqrt
from textwrap import fill
from typing import TYPE_CHECKING, Any, NamedTuple

from exactmaxent.errors import InputError, missing_extra, quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Point = tuple[float, ...]

FIGURE: dict[str, Any] = {"figsize": (7.5, 4.6), "layout": "constrained"}
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
GRID: dict[str, Any] = {"color": "0.9", "linewidth": 0.6}


class _Style(NamedTuple):
    colour: str
    marker: str
    size: float
    hatch: str
    dashes: str


# The colours are Okabe and Ito's. Hollow markers of unequal size stay visible when they coincide.
STYLES = {
    "q": _Style("#999999", "D", 6, "", "-"),
    "projection": _Style("#000000", "+", 15, "", "-"),
    "MaxProb": _Style("#0072B2", "o", 11, "////", "--"),
    "ExpOc": _Style("#E69F00", "^", 7, "....", ":"),
}
_SET_FILL, _SET_EDGE = "#D5EDE5", "#009E73"


class Title(NamedTuple):
    """Unless it `is_math`, a $ in it is a user's own, and starts no mathematics."""

    text: str
    is_math: bool = False


class Series(NamedTuple):
    """Distributions to show. `role` is q, projection, MaxProb or ExpOc."""

    role: str
    label: str
    points: Sequence[Point]


class Distances(NamedTuple):
    """Positive distances by n, the n at which the distance is 0, and those at which it may be."""

    role: str
    positive: dict[int, float]
    zero: list[int]
    unresolved: list[int]


class Shape(NamedTuple):
    """A set on three letters. The loops of one area run clockwise around its holes."""

    areas: list[list[list[Point]]]
    segments: list[Sequence[Point]]
    points: list[Point]


def require_matplotlib(ax: object = None) -> None:
    """Fail before any work is done."""
    try:
        from matplotlib.axes import Axes
    except ImportError:
        raise missing_extra("Plots need matplotlib", "plot") from None
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(
            f"ax is {quoted(ax)}, but it must be one matplotlib Axes. "
            "Leave it out for a new figure."
        )


def axes(ax: "Axes | None") -> "Axes":
    if ax is None:
        from matplotlib import pyplot

        return pyplot.figure(**FIGURE).add_subplot()
    return ax


def finish(ax: "Axes", title: Title, notes: Sequence[str], *, is_beside: bool = True) -> "Axes":
    """Add the title, the notes, and the legend beside the axes or below them."""
    ax.set_title(title.text, fontsize="medium", parse_math=title.is_math, usetex=False)
    place: dict[str, Any] = {"bbox_to_anchor": (1.01, 1), "labelspacing": 0.8}
    if not is_beside:
        place = {"bbox_to_anchor": (0, -0.18), "borderaxespad": 0}
    legend = ax.legend(
        *ax.get_legend_handles_labels(), loc="upper left", frameon=False, fontsize="small", **place
    )
    if notes:
        ax.annotate(
            "\n".join(fill(note, 80 if is_beside else 48) for note in dict.fromkeys(notes)),
            (0, 0),
            (0, -6),
            xycoords=(ax.transAxes, ax.xaxis.label if is_beside else legend),
            textcoords="offset points",
            va="top",
            fontsize="small",
            gid="notes",
            **LITERAL,
        )
    return ax


def markers(role: str, scale: float = 1) -> dict[str, Any]:
    style = STYLES[role]
    return {
        "color": style.colour,
        "marker": style.marker,
        "markersize": style.size * scale,
        "markerfacecolor": "none" if role == "MaxProb" else style.colour,
        "markeredgecolor": style.colour if role == "MaxProb" else "black",
        "markeredgewidth": 1.3 * sqrt(scale) if role in ("MaxProb", "projection") else 0.5,
        "linestyle": "none",
    }


def bar_style(series: Sequence[Series], k: int) -> dict[str, Any]:
    """The look of the bars of series k. A second or third of one role is white and hatched."""
    style, repeat = STYLES[series[k].role], repeats(series, k)
    return {
        "label": series[k].label,
        "color": "white" if repeat else style.colour,
        "hatch": (style.hatch, "xxxx", "----")[repeat],
        "edgecolor": "black",
        "linewidth": 0.5,
    }


def repeats(series: Sequence[Series], k: int) -> int:
    """How many earlier series have the role of series k."""
    return sum(other.role == series[k].role for other in series[:k])


def _zeros(ax: "Axes", series: Sequence[Distances]) -> None:
    """A log axis has no 0, so zeros get a band of their own below the scale."""
    band, (low, high) = 0.1, ax.get_ylim()
    floor = low * (low / high) ** (band / (1 - band))
    ticks = [y for y in ax.get_yticks() if low <= y <= high]
    ax.set_yticks(ticks if any(one.positive for one in series) else [])
    ax.set_yticks([], minor=True)
    ax.set_ylim(floor, high)
    ax.axhspan(floor, low, color="0.92", linewidth=0, zorder=0)
    proved = not any(one.unresolved for one in series)
    ax.text(-0.015, band / 2, "0" if proved else "≈ 0", transform=ax.transAxes, ha="right")
    for place, one in enumerate(series, 1):
        for sizes, name, marker in (
            (one.zero, "exactly 0", STYLES[one.role].marker),
            (one.unresolved, "too small to tell from 0", "1" if one.role == "MaxProb" else "2"),
        ):
            if sizes:
                style: dict[str, Any] = {**markers(one.role, 0.6), "marker": marker}
                ax.plot(
                    list(map(float, sizes)),
                    [band * place / (len(series) + 1)] * len(sizes),
                    transform=ax.get_xaxis_transform(),
                    label=f"{one.role}: {name}",
                    **style,
                )


def draw_convergence(
    ax: "Axes | None", series: Sequence[Distances], guide: str, title: Title, notes: Sequence[str]
) -> "Axes":
    """`guide` labels a line of slope -1."""
    ax = axes(ax)
    ax.set(xscale="log", yscale="log", xlabel="$n$")
    ax.set_ylabel(r"total variation from the nearest $\hat p$")
    ax.grid(**GRID)
    for one in series:
        if one.positive:
            sizes = list(map(float, one.positive))
            ax.plot(sizes, list(one.positive.values()), label=one.role, **markers(one.role, 0.6))
    pairs = [pair for one in series for pair in one.positive.items()]
    if len({n for n, _ in pairs}) > 1:
        # Only the slope means anything. The line starts above the first points, to hide none.
        ends = [float(min(pairs)[0]), float(max(pairs)[0])]
        early = [n * d for n, d in pairs if n <= 10 * ends[0]]
        height = min(2 * max(early), ends[0])  # no distance exceeds 1
        ax.plot(ends, [height / n for n in ends], "k--", linewidth=0.9, label=guide, zorder=1)
    if any(one.zero or one.unresolved for one in series):
        _zeros(ax, series)
    return finish(ax, title, notes)


def planar(p: Sequence[float]) -> tuple[float, float]:
    """Letter 1 is at the lower left, letter 2 at the lower right and letter 3 at the top."""
    return p[1] + p[2] / 2, p[2] * sqrt(3) / 2


def _plot(ax: "Axes", points: Sequence[Point], **style: Any) -> None:
    ax.plot(*zip(*map(planar, points), strict=True), clip_on=False, **style)


def _triangle(ax: "Axes", labels: Sequence[str] | None) -> None:
    corners = [(1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)]
    _plot(ax, [*corners, corners[0]], color="0.3", linewidth=0.8, zorder=1.5)
    for i, corner in enumerate(corners):
        ax.annotate(
            f"$p_{i + 1} = 1$" if labels is None else labels[i],
            planar(corner),
            (0, 9 if i == 2 else -18),
            textcoords="offset points",
            ha="center",
            **({} if labels is None else LITERAL),
        )
    ax.set(xmargin=0.08, ymargin=0.1, xticks=[], yticks=[])
    ax.set_aspect("equal", "datalim")  # a box that shrinks would make the layout cut the legend
    ax.set_frame_on(False)


def _shape(ax: "Axes", shape: Shape) -> None:
    from matplotlib.collections import LineCollection
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    labels = iter(["the set"])  # one entry in the legend for all its parts
    for loops in shape.areas:
        path = Path.make_compound_path(
            *(Path([*map(planar, loop), planar(loop[0])], closed=True) for loop in loops)
        )
        # The fill covers the inner half of each outline, and all of those inside a union.
        ax.add_patch(PathPatch(path, fill=False, color=_SET_EDGE, linewidth=2, zorder=1))
        ax.add_patch(
            PathPatch(path, color=_SET_FILL, lw=0, zorder=1.1, gid="area", label=next(labels, None))
        )
    if shape.segments:
        lines = [list(map(planar, segment)) for segment in shape.segments]
        style: dict[str, Any] = {"color": _SET_EDGE, "linewidth": 1.5, "capstyle": "round"}
        ax.add_collection(LineCollection(lines, gid="curves", label=next(labels, None), **style))
    if shape.points:
        size = 6 if len(shape.points) < 20 else 2  # many are the samples of a predicate's curve
        style = {"color": _SET_EDGE, "marker": "s", "markersize": size, "linestyle": "none"}
        _plot(ax, shape.points, gid="points", label=next(labels, None), **style)


def draw_simplex(
    ax: "Axes | None",
    shape: Shape,
    types: Sequence[Point],
    series: Sequence[Series],
    title: Title,
    notes: Sequence[str],
    labels: Sequence[str] | None,
) -> "Axes":
    ax = axes(ax)
    _triangle(ax, labels)
    _shape(ax, shape)
    if types:
        size = max(1.5, min(4, 45 / sqrt(len(types))))
        style = {"color": "0.25", "marker": "o", "markeredgewidth": 0, "linestyle": "none"}
        _plot(ax, types, label=f"types ({len(types)})", markersize=size, **style)
    for one in series:
        _plot(ax, one.points, label=one.label, zorder=3, **markers(one.role))
    return finish(ax, title, notes)
