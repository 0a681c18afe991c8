"""Minimisation over θ in float64: Newton's method from several starts. Nothing here is proved."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from exactmaxent.budget import Budget
from exactmaxent.errors import EmptySetError, InputError
from exactmaxent.inference.estimating.equations import Equations
from exactmaxent.inference.families.densities import Density
from exactmaxent.inference.families.inner import likeliest, nearest
from exactmaxent.inference.families.results import FamilyFit, Solution

_DRAWS = 24
_DESCENTS = 10


class Point(NamedTuple):
    value: float
    slope: Any
    theta: Any
    p: Any


Profile = Callable[[Any], Point | None]


class Search:
    """The estimators of one family, for equations that need have no special form."""

    def __init__(
        self, equations: Equations, columns: Mapping[str, Any], start: Any, budget: Budget
    ) -> None:
        self._equations, self._columns, self._start = equations, columns, np.array(start)
        self._size, self._budget = len(next(iter(columns.values()))), budget

    def _u(self, theta: Any) -> Any:
        return self._equations.values(self._columns, self._size, theta)

    def _du(self, theta: Any, p: Any) -> Any:
        return self._equations.slopes(self._columns, p, theta, None)

    def _named(self, theta: Any) -> dict[str, Any]:
        return {**self._columns, **dict(zip(self._equations.parameters, theta, strict=True))}

    def likelihood(self, title: str, w: Any, prior: Density | None = None, n: int = 1) -> FamilyFit:
        """Minimise -Σ w log p - log prior(θ) / n."""

        def profile(theta: Any) -> Point | None:
            values = self._named(theta)
            bonus = float(prior.log(values)) if prior else 0.0
            if not np.isfinite(bonus) or not (found := likeliest(self._u(theta), w, self._budget)):
                return None
            slope = -found.multipliers @ self._du(theta, found.p)
            pull = np.array(prior.slopes(values)) if prior else 0
            return Point(found.value - bonus / n, slope - pull / n, theta, found.p)

        return self._minimise(title, profile, w)

    def entropy(self, title: str, r: Any) -> FamilyFit:
        """Minimise I(p‖r(θ)), for an array or a Density."""

        def logs(theta: Any) -> Any:
            moves = isinstance(r, Density)
            return r.normalised(self._named(theta), self._size) if moves else np.log(r)

        def profile(theta: Any) -> Point | None:
            log_r = logs(theta)
            if np.isnan(log_r).any() or not (found := nearest(self._u(theta), log_r)):
                return None
            slope = -found.multipliers @ self._du(theta, found.p)
            if isinstance(r, Density):
                excess, scores = found.p - np.exp(log_r), r.slopes(self._named(theta))
                slope -= [np.where(log_r > -np.inf, d, 0) @ excess for d in scores]
            return Point(found.value, slope, theta, found.p)

        with np.errstate(all="ignore"):
            return self._minimise(title, profile, np.nan_to_num(np.exp(logs(self._start))))

    def _matching(self, theta: Any, p: Any, tilting: bool = False) -> Any:
        """A θ at which p nearly satisfies the equations, so that the set is seldom empty.

        With `tilting`, p makes up for what no move of θ can mend. That needs a θ that is near.
        """
        with suppress(np.linalg.LinAlgError):
            for _ in range(100):
                u, du = self._u(theta), self._du(theta, p)
                if not np.isfinite(u).all() or not np.isfinite(du).all():
                    break
                spread = np.ptp(u, axis=1, keepdims=True)
                spread[spread == 0] = 1
                u, du = u / spread, du / spread
                centred, units = u - (mean := u @ p)[:, None], abs(du).max(axis=0) + 1e-300
                slopes, corner = du / units, np.zeros((len(theta), len(theta)))
                metric = (centred * p) @ centred.T if tilting else np.eye(len(u))
                system = np.block([[metric, slopes], [slopes.T, corner]])
                found = np.linalg.lstsq(system, np.append(-mean, 0 * theta), rcond=1e-13)[0]
                tilt, step = tilting * found[: len(u)] @ centred, found[len(u) :] / units
                for _ in range(30):
                    if np.isfinite(self._u(theta + step)).all():
                        break
                    step /= 2
                theta, p = theta + step, p * np.exp(tilt / max(1, tilt.max() / 2))
                p /= p.sum()
                if (abs(step) <= 1e-6 * abs(theta)).all() and abs(tilt) @ p < 1e-6:
                    break
        return theta

    def _starts(self, centre: Any) -> tuple[list[Any], Any]:
        """Values of θ to try, and their spread."""
        random, start = np.random.default_rng(0), self._start
        matched, scattered, tilted = [], [], []
        for k in range(_DRAWS):
            self._budget.check("The search over the parameters")
            share = (k + 1) / _DRAWS
            p = (1 - share) * centre + share * random.dirichlet(np.full(self._size, 0.5))
            shift = random.normal(size=len(start)) * np.where(start, abs(start), 1)
            scattered.append(start + 2 * (k % 2) * shift)
            matched.append(self._matching(scattered[-1], p))
            tilted += [self._matching(matched[-1], p, tilting=True)] if k % 3 == 0 else []
        scale = np.median(abs(matched - np.median(matched, axis=0)), axis=0)
        usable = scale > 1e-12 * np.median(np.abs(matched), axis=0)
        return [start, *matched, *tilted, *scattered[1::2]], np.where(usable, scale, 1)

    def _descend(self, profile: Profile, point: Point, scale: Any) -> tuple[Point, bool]:
        """The last point, and whether it is a strict local minimum."""
        for _ in range(60):
            self._budget.check("The search over the parameters")
            slope, rows = point.slope * scale, []
            for h in np.diag(scale * 1e-6):
                side = 1 if (near := profile(point.theta + h)) else -1
                if not (near := near or profile(point.theta - h)):
                    return point, False
                rows.append(side * (near.slope * scale - slope) / 1e-6)
            curvatures, axes = np.linalg.eigh(np.add(rows, np.transpose(rows)) / 2)
            least = 1e-7 + 1e-6 * abs(curvatures).max()
            step = -axes @ (slope @ axes / np.maximum(abs(curvatures), least))
            if abs(step).max() < 1e-9 and abs(slope).max() < 1e-6:
                return point, curvatures.min() > least
            step /= max(1, abs(step).max() / 4)
            for _ in range(20):
                trial = profile(point.theta + step * scale)
                rounding = 1e-12 * (1 + abs(point.value))
                if trial and trial.value <= point.value + 1e-4 * (slope @ step) + rounding:
                    break
                step /= 3
            else:
                return point, False
            point = trial
        return point, False

    def _minimise(self, title: str, profile: Profile, centre: Any) -> FamilyFit:
        def guarded(theta: Any) -> Point | None:
            with suppress(np.linalg.LinAlgError):
                found = profile(theta) if np.isfinite(self._u(theta)).all() else None
                return found if found and np.isfinite([found.value, *found.slope]).all() else None
            return None

        with np.errstate(all="ignore"):
            tried, scale = self._starts(centre)
            points = sorted(filter(None, map(guarded, tried)), key=lambda point: point.value)
            # The best few, and a spread of the others, which may lie in other basins.
            chosen = points[:4] + points[4 :: max(1, -((4 - len(points)) // (_DESCENTS - 4)))]
            ends = [self._descend(guarded, point, scale) for point in chosen]
        if not ends:
            raise EmptySetError(
                f"No distribution fits at any of the {len(tried)} values of the parameters that "
                "were tried, or the prior or r is not positive there. Check the formulas, or "
                "give a start at which the equations can hold."
            )
        return self._report(title, ends, scale)

    def _report(self, title: str, ends: list[tuple[Point, bool]], scale: Any) -> FamilyFit:
        names = self._equations.parameters
        lowest = min((point for point, _ in ends), key=lambda point: point.value)
        minima: list[Point] = []
        for point, converged in ends:
            if converged and all((abs(point.theta - m.theta) > 1e-5 * scale).any() for m in minima):
                minima.append(point)
        best = [m for m in minima if m.value <= lowest.value + 1e-11 * (1 + abs(lowest.value))]
        if not best:
            place = ", ".join(f"{k} = {t:.6g}" for k, t in zip(names, lowest.theta, strict=True))
            raise InputError(
                f"The search did not converge to a strict optimum; its best point has {place}. The "
                "optimum may lie on an edge or a corner, or the equations may not identify the "
                "parameters. Try another start, or add an equation."
            )
        notes = [
            f"These are float64 estimates: the best local optimum from {len(ends)} starts, which "
            "is not proved to be global."
        ]
        notes += ["The solutions tie up to rounding."] * (len(best) > 1)
        if worse := len(minima) - len(best):
            notes.append(f"Worse local optima found: {worse}.")
        solutions = sorted(Solution(tuple(m.theta.tolist()), tuple(m.p.tolist())) for m in best)
        return FamilyFit(title, names, tuple(solutions), "search", False, tuple(notes))
