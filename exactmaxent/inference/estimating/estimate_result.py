"""`Estimate`: the result of `estimate` and of `regress`."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from flint import fmpq

from exactmaxent.display.cells import Cell
from exactmaxent.display.progress import tracked
from exactmaxent.display.table import Table
from exactmaxent.errors import InputError, TooExpensiveError, clip, one_of, quoted
from exactmaxent.inference.estimating.calibration import read_level
from exactmaxent.inference.estimating.fitted import MAY_BE_TOO_SMALL, Fit, SmoothFit
from exactmaxent.inference.estimating.moment_results import (
    EVEN_IF_TRUE,
    MomentTest,
    cell,
    pvalue_cell,
)
from exactmaxent.inference.estimating.search_messages import place
from exactmaxent.numeric.reading import to_rational

_HEADS = "parameter", "estimate", "standard error", "lower", "upper", "p-value"
_NO_WEIGHTS = "no weights"


def _finite(values: Iterable[float]) -> list[float]:
    try:
        numbers = list(map(float, values))
    except (TypeError, ValueError, OverflowError):
        numbers = [math.nan]
    if isinstance(values, str) or not all(map(math.isfinite, numbers)):
        raise InputError(f"values is {quoted(values)}, but it must be a list of finite numbers.")
    return numbers


def _digits(low: float, high: float) -> int:
    """Seven, or as many as show an interval's width to four."""
    ratio = abs(low) / (high - low) if 0 < high - low < math.inf else 0
    return min(5 + int(math.log10(ratio + 1)), 15) if ratio > 1e3 else 7


def read_values(given: Any, argument: str, role: str) -> dict[str, float]:
    """A user's mapping from the names of parameters to numbers."""
    names = list(given) if isinstance(given, Mapping) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"{argument} must give each name a {role}, as in {{'t': 1}}.")
    values = {name: to_rational(given[name], f"The {role} of {clip(name)}") for name in names}
    for name in (name for name in names if abs(values[name]) > 10**300):
        raise InputError(f"The {role} of {clip(name)} is not finite in float64. Change its units.")
    return {name: float(value) for name, value in values.items()}


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(MomentTest):
    """The `parameters`, their standard `errors` and `covariance`, and the test of the equations.

    `optima` has the parameters and the statistic of each local optimum found, best first. With
    `digits`, the balls enclose a strict local optimum; `proved` says that no other is as good.
    """

    parameters: Mapping[str, Any]
    errors: Mapping[str, float]
    covariance: Any
    optima: tuple[tuple[dict[str, float], float], ...]
    _fit: Fit = field(repr=False)
    _on_all_rows: Callable[[Any], Callable[[], Any]] = field(repr=False)
    _budget: float | None = field(repr=False)
    _groups: Mapping[str, tuple[str, ...]] = field(repr=False, default_factory=dict)
    _tables: dict[fmpq, Table] = field(repr=False, default_factory=dict)

    @contextmanager
    def _working(self, budget: float | None, series: bool = False) -> Iterator[None]:
        seconds = self._budget if budget is None else budget
        with tracked(seconds, series=series), np.errstate(all="ignore"):
            yield

    def _place(self, name: Any) -> int:
        return list(self.parameters).index(one_of("parameter", name, self.parameters))

    def profile(
        self, name: str, values: Iterable[float], *, budget: float | None = None
    ) -> list[float]:
        """The least statistic with a parameter held at each value, less that of the estimate.

        It is in float64, and infinite where no weights were found that meet the equations.

        name: the parameter.
        values: the values at which it is held.
        budget: the seconds that the call may take; by default, those that `estimate` was given.

        >>> fit = em.estimate([1, 2, 3, 4, 5], "x - t", {"t": 1})
        >>> [round(statistic, 4) for statistic in fit.profile("t", [2, 4, 6])]
        [2.7449, 2.7449, inf]
        """
        with self._working(budget):
            return self._fit.statistics(self._place(name), _finite(values))

    def interval(
        self, name: str, level: Any = 0.95, *, budget: float | None = None
    ) -> tuple[float, float]:
        """The ends of the profile interval around the estimate, in float64.

        name: the parameter.
        level: the confidence level, between 0 and 1.
        budget: the seconds that the call may take; by default, those that `estimate` was given.

        >>> fit = em.estimate([1, 2, 3, 4, 5], "x - t", {"t": 1})
        >>> [round(end, 4) for end in fit.interval("t", 0.95)]
        [1.8417, 4.1583]
        """
        with self._working(budget):
            return self._fit.interval(self._place(name), read_level(level))

    def test(self, hypothesis: Mapping[str, Any], *, budget: float | None = None) -> MomentTest:
        """The test that some parameters have given values, the others being fitted, in float64.

        hypothesis: a value for each of those parameters. In a regression, the name of a column of
            text stands for all of its indicators.
        budget: the seconds that the call may take; by default, those that `estimate` was given.

        >>> fit = em.estimate([1, 2, 4, 9], ["x - m", "(x - m)^2 - v"], {"m": 1, "v": 1})
        >>> test = fit.test({"m": 3, "v": 8})
        >>> round(test.statistic, 4), test.df
        (0.7633, 2)
        """
        with self._working(budget):
            held: dict[str, float] = {}
            for key, value in read_values(hypothesis, "The hypothesis", "value").items():
                one_of("parameter", key, [*self.parameters, *self._groups])
                for name in self._groups.get(key, (key,)):
                    if held.setdefault(name, value) != value:
                        raise InputError(f"The hypothesis gives {clip(name)} two values. Give one.")
            places = list(map(self._place, held))
            found = self._fit.test(places, np.array(list(held.values())))
            law = self._fit.law(places)
        return MomentTest(
            self.criterion,
            self.equations,
            found.statistic,
            len(places),
            found.multipliers,
            self.observations,
            False,
            (found.reason,) if found.reason else (),
            self._on_all_rows(found.weights),
            law,
            place(list(held), held.values()),
            self.adjusted,
        )

    def _threshold(self, names: Iterable[str], level: Any) -> float:
        """The statistic at which the confidence set of some parameters ends."""
        with self._working(None):
            return self._fit.law(list(map(self._place, names))).threshold(read_level(level))

    def _boundary(self, names: Iterable[str], threshold: float, count: int) -> Any:
        assert isinstance(self._fit, SmoothFit)  # the other kind has one parameter
        with self._working(None):
            return self._fit.boundary(list(map(self._place, names)), threshold, count)

    def _pvalue_of_zero(self, j: int) -> tuple[Cell, bool]:
        """The cell for one parameter, and whether its p-value may be too small."""
        if (found := self._fit.test_of_zero(j)) is None:
            return None, False
        pvalue = self._fit.law([j]).pvalue(statistic := float(found.statistic))
        if statistic == math.inf and not pvalue:
            return _NO_WEIGHTS, False
        return pvalue_cell(pvalue, statistic, 4), found.reason == MAY_BE_TOO_SMALL

    def table(self, level: Any = 0.95, *, budget: float | None = None) -> Table:
        """Each estimate with its standard error, its profile interval and the p-value of 0.

        level: that of the intervals.
        budget: the seconds for the whole table. What they do not suffice for is left blank.

        >>> em.estimate([-1, 2, 3, 4, 7], "x - t", {"t": 1}).table(0.9).rows
        (('t', 3.0, 1.16619, 1.091923, 4.908077, 0.005064),)
        """
        if (share := read_level(level)) in self._tables:
            return self._tables[share]
        rows, refusals, doubtful = list[tuple[Cell, ...]](), list[str](), list[str]()
        with self._working(budget, series=True):
            for j, (name, value) in enumerate(self.parameters.items()):
                ends, pvalue = (math.nan, math.nan), None
                try:
                    ends = self.interval(name, share, budget=budget)
                    with self._working(budget):
                        pvalue, is_doubtful = self._pvalue_of_zero(j)
                    if is_doubtful:
                        doubtful.append(name)
                except TooExpensiveError as error:
                    refusals.append(f"Some cells are left blank. {error}")
                digits = _digits(*ends)
                numbers = cell(self.errors[name], 7), *(cell(end, digits) for end in ends)
                rows.append((name, cell(value, max(digits, 10)), *numbers, pvalue))
        legend = (
            f"lower and upper end the {float(100 * share):.10g}% profile interval, and the p-value "
            "tests the value 0."
        )
        if any(row[-1] == _NO_WEIGHTS for row in rows):
            legend += f"\nWhere no weights were found for 0, the test rejects it. {EVEN_IF_TRUE}"
        if doubtful:
            legend += (
                f"\nThe value 0 fits {clip(', '.join(doubtful), 200)} badly. {MAY_BE_TOO_SMALL}"
            )
        remarks = self._remarks("The estimates are certified; the other columns are in float64.")
        notes = (*legend.splitlines(), *remarks, *refusals[:1])
        title = f"Estimates from {self.observations} observations, by {self._method()}"
        table = Table(title, _HEADS, tuple(rows), notes)
        return table if refusals else self._tables.setdefault(share, table)

    def preface(self) -> tuple[Table, ...]:
        """The test of the equations, if they outnumber the parameters."""
        return (replace(super().table(), notes=()),) if self.df else ()

    def data(self) -> dict[str, Any]:
        return {**super().data(), "test": super().table().data()}
