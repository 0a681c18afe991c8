"""Estimating functions u(x; θ): their values on the data, and their derivatives in θ."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from exactmaxent.errors import Error, InputError, clip, unknown
from exactmaxent.formula import named
from exactmaxent.formula.arrays import ArrayFormulas, is_text
from exactmaxent.formula.comparisons import SIGNS
from exactmaxent.formula.mistakes import taken
from exactmaxent.formula.printed_entries import is_long_number
from exactmaxent.formula.syntax import CONDITIONS
from exactmaxent.formula.text import may_compare_text, require_kinds
from exactmaxent.inference.estimating.jacobian import Jacobian
from exactmaxent.inference.estimating.weights import Basis, independent, mean
from exactmaxent.numeric.expr import Expr
from exactmaxent.problem.keywords import formulas

Columns = Mapping[str, Any]  # arrays whose last axis runs over the observations

_BLOCK = 2**14  # observations at a time, so that temporaries are reused and stay in the cache


def blocks(size: int, length: int = _BLOCK) -> Sequence[slice]:
    if size <= length:
        return (slice(None),)
    return [slice(start, start + length) for start in range(0, size, length)]


def rows_of(columns: Columns, rows: Any) -> dict[str, Any]:
    return {name: column[..., rows] for name, column in columns.items()}


def undefined(j: int, i: int, rows: Any = None, unit: str = "observation", when: str = "") -> Error:
    """The error for equation j at observation i. `rows` are the places of those that were kept."""
    return InputError(
        f"Equation {j + 1} is undefined at {unit} {(i if rows is None else rows[i]) + 1}{when}. "
        "Look for a division by zero, or a logarithm or root out of its range."
    )


class EstimatingFunctions(ABC):
    """What the search needs of u(x; θ). `count` is the number of equations, or 0 if unknown.

    `matches_once` says that the moments are matched in only one place, whatever the weights.
    `unit` is the size of every equation, if they are known to be uncorrelated and alike in that.
    """

    parameters: tuple[str, ...]
    count: int
    is_linear: bool
    matches_once: bool
    unit: float | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        """The names by which the user knows the parameters."""
        return self.parameters

    @property
    @abstractmethod
    def nodes(self) -> Sequence[Expr]:
        """The equations as written formulas, if they have any."""

    @abstractmethod
    def values(self, columns: Columns, size: int, theta: Any, out: Any = None) -> Any:
        """One row for each equation. They may be written into `out`, if it is given."""

    @abstractmethod
    def noise(self, columns: Columns, u: Any, theta: Any, where: Any) -> Any:
        """How far rounding may have moved the values u at some observations."""

    @abstractmethod
    def slopes(self, columns: Columns, weights: Any, theta: Any, scales: Any) -> Any:
        """The weighted mean of ∂u/∂θ, a row for each equation. `scales` are sizes typical of θ."""

    def direct_means(self, columns: Columns, weights: Any, theta: Any) -> Any:
        """The weighted mean of each equation, if it can be had without their values. Else None."""
        return None

    def without(self, places: Sequence[int]) -> list[int]:
        """The places of equations that have none of the parameters at these places."""
        return []

    def stated(self, multipliers: Any) -> Any:
        """The multipliers of `nodes`, from those of `values`."""
        return multipliers

    def basis(
        self, columns: Columns, u: Any, theta: Any, hull: bool = True, usual: Any = None
    ) -> Basis | None:
        """For the values u at θ. The options are those of `independent`."""
        return independent(u, partial(self.noise, columns, u, theta), hull, usual)


class Equations(EstimatingFunctions):
    """Formulas, or a function f(columns, **parameters) with one column for each equation.

    `nodes` are the formulas as written, and `meanings` as they are evaluated. `columns` are the
    names of the data that they use, or None for a function; `compared` are those in a comparison,
    and `equated` those that may hold text. `jumps` are the comparisons that hold a parameter.
    Equations with any have no slopes.
    """

    def __init__(self, given: Any, parameters: Sequence[str]) -> None:
        items = formulas(given)
        self.parameters = tuple(parameters)
        self._nodes = [item for item in items if isinstance(item, Expr)]
        self.count = len(self._nodes)
        self.function: Callable[..., Any] | None = None
        if len(items) == 1 and not isinstance(items[0], Expr):
            self.function = items[0]
        elif not items or len(self.nodes) < len(items):
            raise InputError("Give the equations as a list of formulas, or as one function.")
        for node in self.nodes:
            if node.op in CONDITIONS:
                raise InputError(
                    f"{clip(node)} is a comparison. Give an expression whose mean is 0, such as "
                    "'x - 3' for a mean of 3, or '(x <= 3) - 1/2' for a median."
                )
        parts = [part for node in self.nodes for part in node.walk()]
        self._has_pi = Expr("name", word="pi") in parts
        if self._has_pi and "pi" in parameters:
            raise taken("pi", "parameter")
        self.meanings = list(map(named.meaning, self.nodes))
        pieces = (part for u in self.meanings if isinstance(u, Expr) for part in u.walk())
        tests = dict.fromkeys(part for part in pieces if part.op in SIGNS)
        self.jumps = [test for test in tests if not named.names(test).isdisjoint(parameters)]
        self._values = ArrayFormulas(self.meanings)
        self._jacobian = Jacobian([] if self.jumps else self.meanings, parameters)
        self.is_linear = not self.function and not self.jumps and self._jacobian.is_constant
        self.matches_once = self.is_linear
        self._names = [named.names(u) for u in self.meanings]
        used = named.names(*self.meanings)
        self.columns = None if self.function else used - set(parameters)
        chains = [part for part in parts if part.op == "chain"]
        self.compared = used & named.names(*chains)
        self.equated = used & named.names(*filter(may_compare_text, chains))
        self._has_long_number = any(map(is_long_number, parts))
        self._has_text = any(part.op == "text" for part in parts)
        for name in sorted(set(parameters) - used) if self.nodes else ():
            raise InputError(f"No equation has the parameter '{clip(name)}'. Leave it out.")

    @property
    def nodes(self) -> Sequence[Expr]:
        return self._nodes

    def on(self, columns: Columns) -> "Equations":
        """These equations, in which a number printed from an entry means what that entry does."""
        if not self._has_long_number:
            return self
        nodes = list(formulas(self.nodes, columns))
        return self if nodes == self.nodes else Equations(nodes, self.parameters)

    def without(self, places: Sequence[int]) -> list[int]:
        absent = {self.parameters[k] for k in places}
        return [j for j, names in enumerate(self._names) if absent.isdisjoint(names)]

    def require_names(self, available: Collection[str]) -> None:
        for name in sorted(set(available) & set(self.parameters)):
            raise InputError(f"'{clip(name)}' is a column and a parameter. Rename the parameter.")
        if self._has_pi and "pi" in available:
            raise taken("pi", "column")
        for name in sorted((self.columns or set()) - set(available)):
            choices = (str(Expr("name", word=word)) for word in (*available, *self.parameters))
            raise unknown("column or parameter", name, choices)

    def require_kinds(self, columns: Columns) -> None:
        """Refuse text where a number is needed, and a value that no observation has."""
        texts = {name: column for name, column in columns.items() if is_text(column)}
        for node in self.nodes if texts or self._has_text else ():
            require_kinds(node, texts)

    def _variables(self, columns: Columns, rows: Any, theta: Any) -> dict[str, Any]:
        variables = {name: column[rows] for name, column in columns.items()}
        for k, name in enumerate(self.parameters):
            variables[name] = theta[k]
        return variables

    def values(self, columns: Columns, size: int, theta: Any, out: Any = None) -> Any:
        if self.function is None:
            u = np.empty((self.count, size)) if out is None else out
            for part in blocks(size):
                for j, values in enumerate(self._values(self._variables(columns, part, theta))):
                    u[j, part] = values
            return u
        found = self.function(columns, **dict(zip(self.parameters, theta, strict=True)))
        try:
            matrix = np.array(found, dtype=float, ndmin=1)
            matrix = matrix if isinstance(found, list | tuple) else matrix.T
            if matrix.ndim <= 2 and matrix.shape[-1] == size and matrix.size:
                return np.ascontiguousarray(np.atleast_2d(matrix))
        except (TypeError, ValueError):
            pass
        raise InputError(
            "The function must return one number for each observation and equation: an array with "
            "a row for each observation, or a list with an array for each equation."
        )

    def noise(self, columns: Columns, u: Any, theta: Any, where: Any) -> Any:
        bounds = np.zeros((len(u), len(u[0][where])))
        found = self._values.with_errors(self._variables(columns, where, theta))
        for j, (_, error) in enumerate(found):
            bounds[j] = error
        return bounds

    def _difference(self, columns: Columns, weights: Any, theta: Any, step: Any) -> Any:
        """A central difference, with the step shortened until the function is nearly straight."""
        centre = self.values(columns, len(weights), theta)
        for _ in range(12):
            up, down = (self.values(columns, len(weights), theta + h) for h in (step, -step))
            bend, rise, size = (
                abs(x).sum(axis=1) for x in (up + down - 2 * centre, up - down, centre)
            )
            if (bend <= 1e-4 * rise + 1e-14 * size).all() and np.isfinite(rise).all():
                return mean(up - down, weights) / (2 * step.sum())
            step = step / 30
        return np.full(len(centre), np.nan)

    def slopes(self, columns: Columns, weights: Any, theta: Any, scales: Any) -> Any:
        if self.function is None:
            total = np.zeros((self.count, len(theta)))
            for part in blocks(len(weights)):
                self._jacobian.add(total, self._variables(columns, part, theta), weights[part])
            return total
        steps = np.diag(6e-6 * np.maximum(abs(theta), scales))
        return np.array([self._difference(columns, weights, theta, step) for step in steps]).T


_remembered = lru_cache(maxsize=16)(Equations)


def read_equations(given: Any, parameters: Sequence[str]) -> Equations:
    """A simulation repeats its formulas, and parsing them takes as long as a small test."""
    items = tuple(given) if isinstance(given, list | tuple) else (given,)
    are_strings = all(isinstance(item, str) for item in items)
    return _remembered(items, tuple(parameters)) if are_strings else Equations(given, parameters)
