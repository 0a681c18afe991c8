"""Local minimisation of a profile divergence in some of the parameters, in float64.

`descend` is the BFGS method, started from the information matrix. It needs a θ at which weights
exist. `match_moments` and `restore` lead to one.
"""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from exactmaxent.inference.estimating.profile import ProfileDivergence, ProfilePoint
from exactmaxent.inference.estimating.weights import is_flat
from exactmaxent.numeric.float_newton import gram

_PATIENCE = 40  # steps of a descent that stays above a known minimum
_CYCLING = 20  # steps of GMM
_CRAWLS = 5  # steps of GMM that are cut to under a tenth, after which another start is cheaper


def solve_scaled(matrix: Any, vector: Any) -> Any:
    """The least-squares solution for a symmetric matrix, whatever the units of the unknowns."""
    if len(matrix) == 1:
        found = vector / matrix[0, 0]
        return found if math.isfinite(found.sum()) else np.zeros(vector.shape)
    sizes = np.sqrt(abs(matrix.diagonal())) + 1e-150
    scaled, vector = matrix / sizes / sizes[:, None], vector / sizes
    if not math.isfinite(np.vdot(scaled, scaled) + sum(vector.tolist())):
        return np.zeros(vector.shape)
    with suppress(np.linalg.LinAlgError):
        if np.vdot(inverse := np.linalg.inv(scaled), inverse) < 1e22:
            return inverse @ vector / sizes
    return np.linalg.lstsq(scaled, vector, rcond=1e-14)[0] / sizes


def is_near(
    profile: ProfileDivergence, points: Iterable[ProfilePoint], theta: Any, errors: float
) -> bool:
    """Whether θ is within so many standard errors of one of the points."""
    limit = errors**2 / profile.total
    for point in points:
        gap = theta - point.theta
        # The metric exceeds the information, which rules out most points at less cost.
        if gap @ point.information @ gap <= limit and gap @ profile.metric(point) @ gap <= limit:
            return True
    return False


def _is_bound_for(
    profile: ProfileDivergence, at: ProfilePoint, step: Any, low: ProfilePoint
) -> bool:
    """Whether a step leads most of the way to a minimum, down what looks like its own parabola."""
    gap, rise = at.theta - low.theta, at.divergence - low.divergence
    if not 1.5 * rise < at.gradient @ gap < 3 * rise:  # on a parabola it is twice the rise
        return False
    metric, left = profile.metric(low), gap + step
    return bool(left @ metric @ left < 0.4**2 * (gap @ metric @ gap))


def _first_hessian(profile: ProfileDivergence, at: ProfilePoint, free: Sequence[int]) -> Any:
    """The information, unless it misses a direction, or is all but 0 where θ turns back."""
    information, metric = at.information[free][:, free], profile.metric(at)[free][:, free]
    is_small = (information.diagonal() < 1e-12 * metric.diagonal()).any()
    return metric if is_small or (len(free) > 1 and is_flat(information)) else information


def descend(
    profile: ProfileDivergence,
    at: ProfilePoint | None,
    free: Sequence[int],
    known: Sequence[ProfilePoint] = (),
    tolerance: float = 1e-16,
) -> ProfilePoint | None:
    """The last point of a descent in the free parameters, which says whether it converged.

    It is None if the descent has no start, is bound for one of the `known` minima, or stays above
    one of them for long. It stops when the statistic can fall by less than the `tolerance`.
    """
    if at is None or not len(free):
        return at and at._replace(converged=True)
    tilt = math.inf if at.reach is None else abs(at.multipliers) @ at.reach
    if profile.total * tilt**2 < tolerance and profile.is_global(at):  # at a root
        return at._replace(converged=True)
    hessian, total = _first_hessian(profile, at, free), profile.total
    length = 1.0
    for done in range(200):
        lower = [point for point in known if point.divergence <= at.divergence]
        if lower and (done > _PATIENCE or is_near(profile, lower, at.theta, 0.1)):
            return None
        step, slope = np.zeros(len(at.theta)), at.gradient[free]
        step[free] = -solve_scaled(hessian, slope)
        if any(_is_bound_for(profile, at, step, point) for point in lower):
            return None
        fall = -(at.gradient @ step)
        if abs(fall) < tolerance / total + 1e-26 or (at.theta + step == at.theta).all():
            return at._replace(converged=True)
        length = min(1.0, 40 * length)  # along an edge, the steps stay short
        for _ in range(40):
            goal = at.divergence - 1e-4 * length * fall + 1e-15 * (1 + abs(at.divergence))
            trial = profile.at(at.theta + length * step, at, goal + 1e-9)
            if trial is not None and trial.divergence <= goal:
                break
            trial, length = None, 0.4 * length
        if trial is None:
            return at._replace(converged=fall * total < 1e-9)
        is_stalled = at.divergence - trial.divergence < 1e-6 / total + 1e-13 * abs(at.divergence)
        if is_stalled and length < 0.1 and fall * total > 1e-9:  # as against an edge
            sizes = np.maximum(abs(at.theta), profile.scales)
            if length < 1e-6 or (length * abs(step) < 1e-9 * sizes).all():
                return trial
        if fall * total < 1e-11 and not abs(trial.gradient @ step) < 0.9 * fall:
            return at._replace(converged=True)
        moved, change = length * step[free], trial.gradient[free] - slope
        if moved @ change > 0:
            image = hessian @ moved
            hessian = hessian + change[:, None] * (change / (moved @ change))
            hessian -= image[:, None] * (image / (moved @ image))
        else:
            hessian = _first_hessian(profile, trial, free) / 4
        at = trial
    return at


def _newton_step(hessian: Any, gradient: Any, free: Sequence[int]) -> Any:
    if len(free) == len(gradient):
        return -solve_scaled(hessian, gradient)
    step = np.zeros(len(gradient))
    step[free] = -solve_scaled(hessian[free][:, free], gradient[free])
    return step


def _whitening(rows: Any, w: Any, limit: float) -> Any:
    """A matrix that gives the rows unit covariance under w.

    It is None if a row of it would have to magnify mean squares by the limit or more.
    """
    centre, covariance = rows @ w, gram(rows, w)
    squares = covariance.diagonal().copy()
    covariance -= centre[:, None] * centre
    covariance.flat[:: len(rows) + 1] += (
        1e-12 * squares
    )  # far above the rounding of that difference
    with suppress(np.linalg.LinAlgError):
        matrix = np.linalg.inv(np.linalg.cholesky(covariance))
        if all(growth < limit for growth in (matrix**2 @ squares).tolist()):
            return matrix
    return None


def _standardised(
    profile: ProfileDivergence, theta: Any, w: Any, spread: Any
) -> tuple[Any, Any] | None:
    """A matrix that gives the equations unit covariance under the weights `spread`, and their means
    under w after it. Equations that are nearly dependent are first replaced by a basis."""
    if (matrix := _whitening(u := profile.values(theta), spread, 1e5)) is not None:
        return matrix, matrix @ (u @ w)
    if (basis := profile.basis(theta, hull=False)) is None or not len(basis.rows):
        return None
    if (matrix := _whitening(basis.rows, spread, math.inf)) is None:
        return None
    return matrix @ basis.matrix, matrix @ (basis.rows @ w)


def match_moments(
    profile: ProfileDivergence,
    theta: Any,
    free: Sequence[int],
    w: Any,
    known: Sequence[ProfilePoint] = (),
    steps: int = 60,
    rough: float = 0,
    exact: bool = False,
) -> ProfilePoint | None:
    """Where the equations come nearest to mean 0 under the weights w, by iterated GMM.

    That is the generalised method of moments, with its covariance renewed after each long
    Gauss-Newton step (Hansen, Heaton and Yaron, 1996). It needs no weights that meet the equations.
    The result is None if it runs into one of the `known` points. A step of under `rough` standard
    errors is the last. With `exact`, a root is followed to the last digits.
    """
    found, standard, total, unit = None, None, profile.total, profile.equations.unit
    # The covariance does not move a root, so there any fair guess at it will do throughout.
    if is_fixed := unit is not None and profile.equations.count == len(free):
        standard = np.eye(len(free)) / unit, profile.means(theta, w) / unit
    is_linear_root = profile.equations.is_linear and profile.equations.count == len(free)
    crawls, spread = 0, w if w.min() else profile.centre()  # unseen letters have a spread too
    for done in range(steps):
        if known and is_near(profile, known, theta, 2):
            return None
        if (standard := standard or _standardised(profile, theta, w, spread)) is None:
            break
        matrix, means = standard
        slopes, misfit = matrix @ profile.slopes(theta, w), means @ means
        if not math.isfinite((information := slopes.T @ slopes).sum()):
            break
        found = ProfilePoint(theta, misfit / 2, means @ slopes, information)
        step = _newton_step(information, found.gradient, free)
        square = -(found.gradient @ step) * total
        is_root = exact and misfit * total < 1e-3
        if exact and is_linear_root and len(means) == len(free):
            return found._replace(theta=theta + step, converged=True)
        if not square > (1e-9 if is_root else 1e-4):  # a last step leaves about its square
            return found._replace(theta=theta + step if is_root else theta, converged=True)
        for k in range(15):
            after = matrix @ profile.means(moved := theta + 0.3**k * step, w)
            if after @ after < misfit:
                break
        else:
            return found._replace(converged=is_root)
        is_kept = is_fixed or (not k and square < total / 20)
        theta, standard = moved, (matrix, after) if is_kept else None
        found = found._replace(theta=theta)
        # With more equations than unknowns, the renewals may go round in a cycle.
        if square < rough**2 or (done > _CYCLING and len(means) > len(free)):
            break
        if (crawls := crawls + (k > 2)) > _CRAWLS:
            break
    return found


def _straddling(profile: ProfileDivergence, theta: Any, free: Sequence[int]) -> Any:
    """θ, moved until every equation has values of both signs, if a few steps do that.

    A Newton step takes the value nearest to 0, in an equation of one sign, just past 0.
    """
    for _ in range(20):
        if (basis := profile.basis(theta)) is None or not basis.one_sided.any():
            break
        row = basis.values[j := basis.one_sided.argmax()]
        i = np.where(row == 0, np.inf, abs(row)).argmin()
        slope = profile.slopes(theta, 1.0 * (np.arange(profile.size) == i))[j]
        direction = np.zeros(len(theta))
        direction[free] = (slope * profile.scales**2)[free]
        if not 0 < slope @ direction < np.inf:
            break
        theta = theta - 1.1 * row[i] * direction / (slope @ direction)
    return theta


def restore(
    profile: ProfileDivergence, theta: Any, free: Sequence[int], limit: float = math.inf
) -> ProfilePoint | None:
    """A point at which weights exist, reached from a θ at which they may not.

    Unless it is enough to give each equation both signs, they are shifted by their means at θ, so
    that they hold. The shift is then taken back in stages, each as long as still leaves weights,
    with a descent after each. It is given up if the divergence passes the limit.
    """
    if (found := profile.at(theta)) is not None or not len(free):
        return found
    if (found := profile.at(_straddling(profile, theta, free))) is not None:
        return found
    shift = profile.means(theta, profile.centre())
    for _ in range(25):
        for kept in (0, 1 / 8, 1 / 2, 3 / 4, 7 / 8, 31 / 32):
            shifted = replace(profile, shift=kept * shift).buffered() if kept else profile
            if (found := shifted.at(theta, None, limit)) is not None:
                break
        if found is None or not kept:
            return found
        theta, shift = (descend(shifted, found, free, (), 1e-2) or found).theta, kept * shift
    return None
