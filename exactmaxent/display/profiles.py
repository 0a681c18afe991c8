"""Drawing the mass of a posterior against the distance from a centre."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, NamedTuple

from exactmaxent.display.plots import axes, finish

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
    ax: "Axes | None", curves: Sequence[Profile], title: str, notes: Sequence[str]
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
    ax.grid(color="0.9", linewidth=0.6)
    return finish(ax, title, notes)
