"""The confidence region of two parameters of an estimate, beside the ellipse of its covariance."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from exactmaxent.display.progress import tracked
from exactmaxent.errors import InputError, clip, quoted
from exactmaxent.inference.estimating.calibration import read_level
from exactmaxent.inference.estimating.estimate_result import Estimate
from exactmaxent.plots.drawing import GRID, Title, axes, finish, require_matplotlib
from exactmaxent.plots.profile_statistic import require_estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RAYS = 60


def _pair(fit: Estimate, names: Any) -> list[str]:
    names = list(fit.parameters) if names is None else names
    if not isinstance(names, list | tuple) or len(names) != 2 or repr(names[0]) == repr(names[1]):
        raise InputError(
            f"A region needs two parameters, but was given {quoted(names)}. Name two of "
            f"{clip(', '.join(fit.parameters))}, or use plot_profile for one."
        )
    return list(names)


def plot_region(
    fit: Estimate,
    names: Any = None,
    *,
    level: Any = 0.95,
    ax: "Axes | None" = None,
    budget: float | None = None,
) -> "Axes":
    """Axes with the joint confidence region of two parameters, the others being fitted.

    fit: a result of `estimate` or `regress`.
    names: those of the two parameters. They may be left out if there are only two.
    level: the confidence level.
    ax: the matplotlib Axes to draw on. A new figure by default.
    budget: the seconds for the whole plot.

    >>> fit = em.estimate([1, 2, 3, 4, 5, 9], ["x - m", "(x - m)^2 - v"], {"m": 1, "v": 1})
    >>> em.plot_region(fit).get_title()
    'Confidence region of m and v, by empirical likelihood'
    """
    require_matplotlib(ax)
    first, second = pair = _pair(require_estimate(fit), names)
    with tracked(budget):
        threshold, percent = fit._threshold(pair, level), float(100 * read_level(level))
        boundary = fit._boundary(pair, threshold, _RAYS)
    places = [list(fit.parameters).index(name) for name in pair]
    centre = np.array([float(fit.parameters[name]) for name in pair])
    angles = np.linspace(0, 2 * math.pi, 200)
    root = np.linalg.cholesky(threshold * fit.covariance[places][:, places])
    ellipse = centre + np.c_[np.cos(angles), np.sin(angles)] @ root.T
    notes = [
        f"The region is traced along {len(boundary) - 1} rays from the estimate, in float64, so a "
        "part that cannot be seen from there is left out. Its level is asymptotic."
    ]
    ax, label = axes(ax), f"{percent:.10g}% region"
    if (is_finite := np.isfinite(boundary).all(axis=1)).all():
        ax.fill(*boundary.T, color="#D5EDE5", zorder=0)
    else:
        notes.append("The region has no end in the directions in which the curve has a gap.")
    ax.plot(*np.where(is_finite[:, None], boundary, math.nan).T, color="#0072B2", label=label)
    ax.plot(*ellipse.T, color="#E69F00", linestyle="--", label="ellipse of the\ncovariance")
    ax.plot(*centre, "k+", markersize=15, label="estimate")
    ax.set_xlabel(first, parse_math=False, usetex=False)
    ax.set_ylabel(second, parse_math=False, usetex=False)
    ax.grid(**GRID)
    title = f"Confidence region of {first} and {second}, by {fit._method()}"
    return finish(ax, Title(title), notes)
