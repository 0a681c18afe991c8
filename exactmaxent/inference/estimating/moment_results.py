"""`MomentTest`: the result of `moment_test`, and of a hypothesis on an estimate."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from exactmaxent.caching import cached_property
from exactmaxent.display.cells import Cell, Math
from exactmaxent.display.result import Result
from exactmaxent.display.table import Table
from exactmaxent.inference.estimating.calibration import NullLaw
from exactmaxent.inference.estimating.equations import EstimatingFunctions
from exactmaxent.numeric.ball import Ball

_CRITERION_NAMES = {"el": "empirical likelihood", "emme": "exponential tilting"}
EVEN_IF_TRUE = "A small sample can have no weights even under a true hypothesis."


def cell(value: Any, digits: int = 10) -> Cell:
    if not isinstance(value, float):
        shown: Cell = value
        return shown
    if math.isinf(value):
        return Math("inf", r"$\infty$") if value > 0 else Math("-inf", r"$-\infty$")
    return None if math.isnan(value) else float(f"{value:.{digits}g}")


class _Underflow(float):
    """A p-value too small for float64. It prints as a bound, and JSON keeps the number."""

    def __repr__(self) -> str:
        return "<1e-300"


def pvalue_cell(pvalue: Any, statistic: Any, digits: int = 10) -> Cell:
    if isinstance(pvalue, float) and pvalue < 1e-300 and statistic != math.inf:
        return _Underflow(pvalue)
    return cell(pvalue, digits)


@dataclass(frozen=True, repr=False, eq=False)
class MomentTest(Result):
    """A test of equations, or of parameters' values, in floats, or in balls if it is `proved`.

    `statistic` is infinite if no weights meet the equations. `df` is their rank, or the number of
    those parameters. `multipliers` is None if they are infinite or not unique.
    """

    criterion: str
    equations: EstimatingFunctions = field(repr=False)
    statistic: Any
    df: int
    multipliers: Any
    observations: int
    proved: bool
    notes: tuple[str, ...]
    _weights: Callable[[], Any] = field(repr=False)
    _law: NullLaw = field(repr=False)
    _subject: str = field(repr=False)
    adjusted: bool

    @property
    def degrees_of_freedom(self) -> int:
        """`df`, under the name that the exact tests give it."""
        return self.df

    @cached_property
    def weights(self) -> Any:
        """One for each row of the data that was not skipped."""
        return self._weights()

    @cached_property
    def pvalue(self) -> Any:
        """By the calibration that was chosen. None for no degrees of freedom."""
        return self._law.pvalue(self.statistic)

    def _method(self) -> str:
        return ("adjusted " if self.adjusted else "") + _CRITERION_NAMES[self.criterion]

    def _remarks(self, certified: str) -> tuple[str, ...]:
        """The notes, with what is proved, and by which law."""
        is_exact = self.proved or isinstance(self.statistic, Ball)
        return (
            *self.notes,
            certified if is_exact else "These are float64 estimates.",
            self._law.note,
        )

    def table(self) -> Table:
        pvalue = pvalue_cell(self.pvalue, self.statistic)
        row = self.observations, cell(self.statistic), self.df, pvalue
        title = f"Test of {self._subject}, by {self._method()}"
        notes = self._remarks("The statistic is certified.")
        if self.statistic == math.inf and not pvalue:
            notes += (f"The p-value 0 is only that of the limiting law. {EVEN_IF_TRUE}",)
        return Table(title, ("observations", "statistic", "df", "p-value"), (row,), notes)
