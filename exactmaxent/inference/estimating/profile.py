"""The divergence as a function of θ, its minima, and the intervals that it gives."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from exactmaxent.budget import Budget
from exactmaxent.inference.estimating import weights
from exactmaxent.inference.estimating.equations import Equations

_SAMPLE = 1500  # observations on which other starts are tried
_DESCENTS = 16
_WORK = "The search over the parameters"


class Point(NamedTuple):
    """`information` is Gᵀ H⁻¹ G, the Hessian in θ where the model fits."""

    theta: Any
    divergence: float
    gradient: Any
    information: Any
    multipliers: Any
    drift: Any = None  # roughly dλ/dθ, which saves a Newton step at the next θ


def _solved(matrix: Any, vector: Any) -> Any:
    """By least squares, whatever the units of the unknowns."""
    sizes = np.sqrt(abs(matrix.diagonal())) + 1e-150
    scaled = matrix / np.outer(sizes, sizes)
    if not np.isfinite(scaled.sum() + vector.sum()):
        return 0 * sizes
    if len(sizes) == 1:
        return vector / sizes**2 * scaled[0]
    return np.linalg.lstsq(scaled, vector / sizes, rcond=1e-14)[0] / sizes


class Profile(NamedTuple):
    """`e` is None for equal weights, `total` is N, and `scales` are sizes typical of θ."""

    criterion: str
    equations: Equations
    columns: Mapping[str, Any]
    size: int
    e: Any
    total: float
    scales: Any
    room: tuple[Any, Any] = (None, None)

    def with_room(self) -> "Profile":
        """For one search, which reuses its u and w: fresh pages cost as much as the arithmetic."""
        return self._replace(
            room=(np.empty((len(self.equations.nodes), self.size)), np.empty(self.size))
        )

    def basis(self, theta: Any, hull: bool = True) -> weights.Basis | None:
        u = self.equations.values(self.columns, self.size, theta, self.room[0])
        return self.equations.basis(self.columns, u, theta, hull)

    def empirical(self) -> Any:
        return np.full(self.size, 1 / self.size) if self.e is None else self.e

    def at(self, theta: Any, near: Point | None = None, padded: bool = False) -> Point | None:
        """None where the model is empty. A `padded` sample has the extra point -mean(u)."""
        if (basis := self.basis(theta)) is None:
            return None
        e, start = self.e, None if near is None else basis.start(near.multipliers)
        if padded:
            plain = self.empirical()
            basis = basis._replace(rows=np.column_stack([basis.rows, -(basis.rows @ plain)]))
            e = np.append(plain, 1 / self.total) / (1 + 1 / self.total)
        if start is not None and near is not None and len(near.drift) == len(start):
            start = start + near.drift @ (theta - near.theta)
        if isinstance(found := weights.fit(self.criterion, basis, e, start), bool):
            return None
        w = weights.tilted(
            self.criterion, basis.rows, e, found.multipliers, None if padded else self.room[1]
        )
        w = w[:-1] - w[-1] * plain if padded else w
        slopes = basis.matrix @ self.equations.slopes(self.columns, w, theta, self.scales)
        if not np.isfinite(slopes).all():
            return None
        drift = -np.linalg.solve(found.curvature, slopes)
        information = -slopes.T @ drift
        # By the envelope theorem, λ counts as fixed.
        gradient, multipliers = -found.multipliers @ slopes, found.multipliers @ basis.matrix
        return Point(theta, found.divergence, gradient, information, multipliers, drift)

    def descend(
        self,
        at: Point | None,
        free: Sequence[int],
        budget: Budget,
        padded: bool = False,
        known: Sequence[Point] = (),
    ) -> Point | None:
        """A minimum in the free parameters, by BFGS. None unless it converges to a new one."""
        if at is None or not len(free):
            return at
        hessian = at.information[np.ix_(free, free)]
        for _ in range(200):
            budget.check(_WORK)
            if not _is_new(
                [p for p in known if p.divergence <= at.divergence], at.theta, 0.01 / self.total
            ):
                return None
            step, slope = np.zeros(len(at.theta)), at.gradient[free]
            step[free] = -_solved(hessian, slope)
            fall = -(at.gradient @ step)
            # Under 1e-8 standard errors are left, or rounding hides the rest.
            if fall < 1e-16 / self.total + 1e-26 or np.array_equal(at.theta + step, at.theta):
                return at
            for length in 0.4 ** np.arange(40):
                trial = self.at(at.theta + length * step, at, padded)
                goal = at.divergence - 1e-4 * length * fall + 1e-15 * (1 + at.divergence)
                if trial is not None and trial.divergence <= goal:
                    break
            else:
                return at if fall * self.total < 1e-9 else None
            moved, change = length * step[free], trial.gradient[free] - slope
            if fall * self.total < 1e-11 and not abs(trial.gradient @ step) < 0.9 * fall:
                return at
            if moved @ change > 0:
                image = hessian @ moved
                hessian = hessian + np.outer(change, change) / (moved @ change)
                hessian -= np.outer(image, image) / (moved @ image)
            else:
                hessian = trial.information[np.ix_(free, free)] / 4
            at = trial
        return None

    def moments_root(
        self, theta: Any, free: Sequence[int], known: Sequence[Point] = ()
    ) -> Point | None:
        """By iterated GMM, which is defined whether or not the model is empty at θ."""
        e, found = self.empirical(), None
        for _ in range(60):
            if not _is_new(known, theta, 4 / self.total):
                return None
            if (basis := self.basis(theta, hull=False)) is None or not len(basis.rows):
                break
            mean = basis.rows @ e
            centred = basis.rows - mean[:, None]
            spread = (centred * e) @ centred.T + 1e-12 * np.diag(mean**2)
            slopes = basis.matrix @ self.equations.slopes(self.columns, e, theta, self.scales)
            pull, pulls = _solved(spread, mean), np.array([_solved(spread, g) for g in slopes.T])
            found = Point(theta, mean @ pull / 2, pull @ slopes, pulls @ slopes, None)
            step = np.zeros(len(theta))
            step[free] = -_solved(found.information[np.ix_(free, free)], found.gradient[free])
            if not -(found.gradient @ step) * self.total > 1e-4:
                break
            for length in 0.3 ** np.arange(15):
                rows = self.equations.values(self.columns, self.size, theta + length * step)
                after = basis.matrix @ (rows @ e)
                if after @ _solved(spread, after) < mean @ pull and np.isfinite(after).all():
                    break
            else:
                break
            theta = theta + length * step
        return found

    def recovered(self, theta: Any, free: Sequence[int], budget: Budget) -> Point | None:
        """A local minimum, even if the model is empty at this start."""
        at = self.at(theta)
        if at is None and len(free):
            root = self.moments_root(theta, free)
            theta = theta if root is None else root.theta
            if (at := self.at(theta)) is None:
                near = self.descend(self.at(theta, padded=True), free, budget, padded=True)
                at = near and self.at(near.theta)
        return self.descend(at, free, budget)

    def _starts(self, theta: Any) -> Iterator[Any]:
        """The user's start, with each parameter in turn at other signs and sizes."""
        yield theta
        sizes = [abs(column[:_SAMPLE]).mean() for column in list(self.columns.values())[:3]]
        for j, scale in enumerate(self.scales):
            for value in dict.fromkeys([scale, scale * 10, scale / 10, *sizes]):
                for side in (1, -1):
                    yield np.where(np.arange(len(theta)) == j, side * value, theta)

    def minima(self, theta: Any, budget: Budget) -> tuple[list[Point], int]:
        """The distinct local minima found, and the number of starts."""
        free, sample = list(range(len(theta))), self
        if self.size > 2 * _SAMPLE:
            chosen = np.random.default_rng(0).choice(self.size, _SAMPLE, p=self.e)
            columns = {name: column[chosen] for name, column in self.columns.items()}
            sample = self._replace(columns=columns, size=_SAMPLE, e=None, total=_SAMPLE).with_room()
        starts, roots, found = list(sample._starts(theta)), list[Point](), list[Point]()
        for start in starts[:1] if self.equations.is_linear else starts:  # GMM has one root then
            budget.check(_WORK)
            _include(roots, sample.moments_root(start, free, roots), 0.25 / sample.total)
        determined = self.equations.is_linear and len(self.equations.nodes) == len(theta)
        for root in roots:
            _include(found, self.recovered(root.theta, free, budget), 1e-6 / self.total)
        if not found or (sample is self and not determined):
            # Each start moves one parameter, so with many of them only a spread is affordable.
            for start in starts[:: 1 + len(starts) // _DESCENTS] if found else starts:
                other = self.descend(self.at(start), free, budget, known=found)
                _include(found, other, 1e-6 / self.total)
        return [point for point in found if not self._has_run_off(point)], len(starts)

    def _has_run_off(self, point: Point) -> bool:
        """Whether it lies far out on an asymptote, where the slope vanishes with no minimum."""
        far = abs(point.theta) > 1e3 * self.scales
        moves = [1 + row for row in (far, *np.eye(len(far))[far], 1) if far.any()]
        others = (self.at(point.theta * factor) for factor in moves)
        return any(p and (p.divergence - point.divergence) * self.total < 1e-6 for p in others)

    def followed(
        self, best: Point, j: int, value: float, error: float, budget: Budget
    ) -> Point | None:
        """`fixed`, in steps of about half a standard error, so as to keep to one valley."""
        steps = min(2 * abs(value - best.theta[j]) / error, 16) if len(best.theta) > 1 else 0
        for between in np.linspace(best.theta[j], value, int(steps) + 2)[1:-1]:
            best = self.fixed(best, j, between, budget) or best
        return self.fixed(best, j, value, budget)

    def fixed(self, near: Point, j: int, value: float, budget: Budget) -> Point | None:
        """The minimum near a point, with one parameter held at a value."""
        free = [k for k in range(len(near.theta)) if k != j]
        theta = near.theta.copy()
        theta[j], pull = value, near.information[free, j] * (value - theta[j])
        theta[free] -= _solved(near.information[np.ix_(free, free)], pull) if free else 0
        return self.descend(self.at(theta, near), free, budget) or (
            self.recovered(theta, free, budget) if free else None
        )

    def crossing(self, best: Point, j: int, step: float, height: float, budget: Budget) -> float:
        """Where the root of the excess statistic reaches a height, on the side of `step`."""
        inner, outer, near, t = 0.0, math.inf, best, 1.0
        for done in range(200):
            budget.check("The interval")
            at = self.fixed(near, j, best.theta[j] + t * step, budget)
            excess = math.inf if at is None else 2 * self.total * (at.divergence - best.divergence)
            root, guess = math.sqrt(max(excess, 0.0)), math.nan
            if at is not None and (slope := self.total * at.gradient[j] * step) > 0 and root:
                guess = t + (height - root) * root / slope
            if not done and not 0.7 < guess < 1.4:
                t = 1 / 8  # far from quadratic, so that step may have jumped a rejected stretch
                continue
            inner, outer = (t, outer) if root < height else (inner, t)
            near = at if at is not None and root < 2 * height else near
            if abs(guess - t) < 1e-7 * t or outer - inner < 1e-14 * outer:
                return float(best.theta[j] + (guess if abs(guess - t) < 1e-7 * t else inner) * step)
            if not inner < guess < min(outer, 2 * t):
                guess = min((inner + outer) / 2, 2 * t)
            if (t := guess) > 1e15:
                break
        return math.copysign(math.inf, step)


def _is_new(points: Sequence[Point], theta: Any, resolution: float) -> bool:
    gaps = ((theta - old.theta, old.information) for old in points)
    return all(gap @ information @ gap > resolution for gap, information in gaps)


def _include(points: list[Point], new: Point | None, resolution: float) -> None:
    """Add a point, unless it is as near to one of them as the information can tell."""
    if new and np.isfinite(new.divergence) and _is_new(points, new.theta, resolution):
        points.append(new)
