"""Drawing distributions on the cells of a table: bars in each cell, or shades if cells are many."""

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

from exactmaxent.display.cells import label_text
from exactmaxent.display.layout import Layout
from exactmaxent.errors import clip
from exactmaxent.plots.drawing import LITERAL, Series, Title, axes, bar_style, finish

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS, _MOST_BARS, _MOST_LABELS = 12, 36, 16
_TALLEST = 0.85  # of a cell's height


def _bars(ax: "Axes", series: Sequence[Series], rows: int, columns: int) -> str:
    top, width = max(max(one.points[0]) for one in series), 0.8 / len(series)
    for k, one in enumerate(series):
        ax.bar(
            [j - 0.4 + (k + 0.5) * width for _ in range(rows) for j in range(columns)],
            [-_TALLEST * p / top for p in one.points[0]],
            width,
            [i + 0.5 for i in range(rows) for _ in range(columns)],
            **bar_style(series, k),
        )
    ax.hlines([i + 0.5 for i in range(rows)], -0.5, columns - 0.5, "0.6", linewidth=0.6)
    ax.vlines([j + 0.5 for j in range(columns)], -0.5, rows - 0.5, "0.6", linewidth=0.6)
    return f"All cells have one scale, on which the tallest bar is {top:.3g}."


def _shades(ax: "Axes", series: Sequence[Series], columns: int) -> str:
    """The last of the series alone: ExpOc if there is a sample size, and else the projection."""
    shown = series[-1]
    p = shown.points[0]
    lines = [p[start : start + columns] for start in range(0, len(p), columns)]
    image = ax.imshow(lines, "Greys", aspect="auto", vmin=0, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label=shown.label)
    return "The cells are too many for bars, so one distribution is shown."


def draw_table(
    ax: "Axes | None", layout: Layout, series: Sequence[Series], title: Title, notes: Sequence[str]
) -> "Axes":
    """The last axis runs across, and the others down."""
    ax = axes(ax)
    down = [clip(label_text(levels), 30) for levels in product(*layout.levels[:-1])]
    across = [clip(label_text(level), 20) for level in layout.levels[-1]]
    if len(down) <= _MOST_ROWS and len(across) * len(series) <= _MOST_BARS:
        scale = _bars(ax, series, len(down), len(across))
    else:
        scale = _shades(ax, series, len(across))
    for axis, labels, names in (
        (ax.xaxis, across, layout.names[-1:]),
        (ax.yaxis, down, layout.names[:-1]),
    ):
        step = -(-len(labels) // _MOST_LABELS)
        axis.set_ticks(range(0, len(labels), step), labels[::step], **LITERAL)
        axis.set_label_text(clip(label_text(names)), **LITERAL)
    if max(map(len, across)) * min(len(across), _MOST_LABELS) > 56:
        for label in ax.get_xticklabels():
            label.set(rotation=45, ha="right", rotation_mode="anchor")
    ax.set(xlim=(-0.5, len(across) - 0.5), ylim=(len(down) - 0.5, -0.5))
    return finish(ax, title, [scale, *notes])
