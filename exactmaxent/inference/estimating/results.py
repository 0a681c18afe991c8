"""The results of `moment_test` and `estimate`."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np
from flint import arb

from exactmaxent.budget import Budget
from exactmaxent.caching import cached_property
from exactmaxent.display.cells import Cell, Math
from exactmaxent.display.result import Result
from exactmaxent.display.table import Table
from exactmaxent.errors import InputError, one_of
from exactmaxent.inference.estimating.equations import Equations
from exactmaxent.inference.estimating.profile import Point, Profile
from exactmaxent.numeric.arithmetic import readable
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.numeric.reading import to_rational

_NAMES = {"el": "empirical likelihood", "emme": "exponential tilting"}


def _cell(value: Any) -> Cell:
    if isinstance(value, float):
        return Math("inf", r"$\infty$") if value == math.inf else float(f"{value:.10g}")
    shown: Cell = value
    return shown


@dataclass(frozen=True, repr=False, eq=False)
class MomentTest(Result):
    """Floats, or balls if `certified`. Without weights, the statistic is infinite."""

    criterion: str
    equations: Equations = field(repr=False)
    statistic: Any
    df: int
    multipliers: Any
    observations: int
    certified: bool
    notes: tuple[str, ...]
    _weights: Callable[[], Any] = field(repr=False)

    @cached_property
    def weights(self) -> Any:
        """One for each row of the data that was not skipped."""
        return self._weights()

    @cached_property
    def pvalue(self) -> Any:
        """From the chi-square law, which holds only as N grows. None for no degrees of freedom."""
        if isinstance(self.statistic, float) and self.statistic == math.inf:
            return 0.0
        if not self.df:
            return None
        digits = self.statistic.digits if self.certified else 17
        with precision(bits_for(digits) + 32):
            value = self.statistic.arb() if self.certified else arb(self.statistic)
            tail = (value.nonnegative_part() / 2).gamma_upper(arb(self.df) / 2, regularized=1)
        return Ball(tail, digits) if self.certified else float(tail)

    def table(self) -> Table:
        row = self.observations, _cell(self.statistic), self.df, _cell(self.pvalue)
        kind = "The statistic is certified." if self.certified else "These are float64 estimates."
        notes = (*self.notes, f"{kind} P-values, standard errors and intervals are asymptotic.")
        title = f"Test of the equations, by {_NAMES[self.criterion]}"
        return Table(title, ("observations", "statistic", "df", "p-value"), (row,), notes)


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(MomentTest):
    """`optima` has the parameters and the statistic of each local optimum found, best first."""

    parameters: Mapping[str, Any]
    errors: Mapping[str, float]
    optima: tuple[tuple[dict[str, float], float], ...]
    _profile: Profile = field(repr=False)
    _best: Point = field(repr=False)

    def _index(self, name: str) -> int:
        return list(self.parameters).index(one_of("parameter", name, self.parameters))

    def profile(
        self, name: str, values: Iterable[float], *, budget: float | None = None
    ) -> list[float]:
        """The statistic with a parameter held at each value, less that of the estimate."""
        j, clock, best = self._index(name), Budget(budget), self._best
        with np.errstate(all="ignore"):
            points = [
                self._profile.followed(best, j, float(x), self.errors[name], clock) for x in values
            ]
        scale = 2 * self.observations
        return [scale * float(p.divergence - best.divergence) if p else math.inf for p in points]

    def interval(
        self, name: str, level: Any = 0.95, *, budget: float | None = None
    ) -> tuple[float, float]:
        """The asymptotic profile interval around the estimate, in float64."""
        j, share = self._index(name), to_rational(level, "The level")
        if not 0 < share < 1 or not 0 < float(1 - share) < 1:
            raise InputError(
                f"The level is {readable(share)}, but it must lie between 0 and 1. Try 0.95."
            )
        height, clock = -NormalDist().inv_cdf(float(1 - share) / 2), Budget(budget)
        step = height * self.errors[name]
        with np.errstate(all="ignore"):
            low, high = (
                self._profile.with_room().crossing(self._best, j, s, height, clock)
                for s in (-step, step)
            )
        return low, high

    def preface(self) -> tuple[Table, ...]:
        return (super().table(),)

    def table(self) -> Table:
        rows = tuple(
            (name, _cell(value), _cell(self.errors[name]))
            for name, value in self.parameters.items()
        )
        return Table("Estimates", ("parameter", "estimate", "standard error"), rows)

    def data(self) -> dict[str, Any]:
        return {**super().data(), "test": super().table().data()}
