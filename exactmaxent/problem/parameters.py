"""Parameters: names that keep their symbol in print, and stand for their value everywhere else.

In a formula, a parameter is a node that prints as its name and has its value as its argument. An
entry of a vector becomes the text of its value, and remembers the formula that it came from.
"""

import re
from collections.abc import Container, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, NamedTuple

from flint import fmpq

from exactmaxent.display.sweep_table import point_text
from exactmaxent.errors import Error, InputError, clip, quoted, unknown
from exactmaxent.formula.from_sympy import from_sympy, is_sympy
from exactmaxent.formula.mistakes import is_word, taken
from exactmaxent.formula.scope import constant
from exactmaxent.formula.syntax import parse, written
from exactmaxent.numeric.expr import NAME, Expr
from exactmaxent.numeric.rational import Exact
from exactmaxent.numeric.reading import read_rational
from exactmaxent.numeric.real import Number, describe, sign
from exactmaxent.problem import vectors
from exactmaxent.problem.columns import LetterColumns
from exactmaxent.problem.inputs import exact_number
from exactmaxent.problem.vectors import Vector

_ANOTHER = "Choose another value of the parameter."


class Setting(NamedTuple):
    number: Number
    formula: Expr


class Entry(str):
    """The text of an entry's value. `formula` is what was written, with its parameters."""

    formula: Expr


def formula_of(entry: object) -> Expr | None:
    """What was written for an entry of q or of a column, if that uses a parameter."""
    return entry.formula if isinstance(entry, Entry) else None


def with_values(formula: Expr) -> Expr:
    """The formula, with each parameter replaced by its value."""
    return formula.replaced(lambda node: node.args[0] if node.op == "parameter" else None)


def used(formula: Expr) -> set[str]:
    """The parameters in a formula."""
    return {node.word for node in formula.walk() if node.op == "parameter"}


@contextmanager
def blamed(point: Mapping[str, object]) -> Iterator[None]:
    """An error inside says at which values of the parameters it arose."""
    try:
        yield
    except Error as error:
        if point and not str(error).startswith("At "):
            error.args = (f"At {clip(point_text(point), 200)}: {error}",)
        raise


def _value(name: object, given: object) -> Setting:
    if not isinstance(name, str) or not re.fullmatch(NAME, name):
        raise InputError(
            f"A parameter is named {quoted(name)}, but a name starts with a letter and has no "
            "spaces or signs, as u, beta and mu_1 do."
        )
    if not vectors.is_single(given) and not isinstance(given, str):
        raise InputError(
            f"The parameter {clip(name)} is {quoted(given)}, but it must be one number. "
            "For several values, use sweep."
        )
    number, formula = exact_number(given, f"The parameter {clip(name)}")
    return Setting(number, formula or written(number))


def _formula(entry: object) -> Expr | None:
    """The formula of an entry that is neither a plain number nor faulty."""
    with suppress(InputError):
        if isinstance(entry, Entry):
            return entry.formula
        if isinstance(entry, str) and read_rational(entry, "") is None:
            return parse(entry)
        if is_sympy(entry):
            return from_sympy(entry)
    return None


def _is_name(text: str) -> bool:
    return re.match(r"\s*[^\W\d]", text) is not None


def _is_numeric(entries: Any) -> bool:
    return getattr(getattr(entries, "dtype", None), "kind", "O") != "O"


class Parameters(Mapping[str, Number]):
    """The exact value of each parameter, by its name."""

    def __init__(self, given: Any = None) -> None:
        if isinstance(given, Parameters):
            self._values: dict[str, Setting] = dict(given._values)
            return
        if given is not None and not isinstance(given, Mapping):
            raise InputError(
                f"parameters is {quoted(given)}, but it must map each name to its value, as "
                "{'u': 4.5} does."
            )
        self._values = {name: _value(name, value) for name, value in (given or {}).items()}

    def __getitem__(self, name: str) -> Number:
        return self._values[name].number

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parameters, (self.shown(),)

    def shown(self) -> dict[str, Exact | str]:
        """For users: exact numbers, and the formulas of irrational ones."""
        return {
            name: Exact(number) if isinstance(number, fmpq) else str(formula)
            for name, (number, formula) in self._values.items()
        }

    def require(self, name: object) -> None:
        if not self:
            raise InputError(
                f"Unknown parameter '{clip(name)}': there are none. Name it where the problem is "
                f"made, as in parameters={{{quoted(name)}: 1}}."
            )
        if name not in self._values:
            raise unknown("parameter", name, self)

    def changed(self, values: Mapping[str, Any]) -> "Parameters":
        found = Parameters(self)
        for name, value in values.items():
            self.require(name)
            found._values[name] = _value(name, value)
        return found

    def blamed(self, names: Container[str]) -> AbstractContextManager[None]:
        """An error inside says what values these parameters have."""
        if not (self._values and names):
            return nullcontext()
        return blamed({name: value for name, value in self.shown().items() if name in names})

    def require_apart(self, columns: Container[str]) -> None:
        for name in self:
            if name in columns:
                raise InputError(f"'{clip(name)}' is both a column and a parameter. Rename one.")

    def bound(self, formula: Expr, is_entry: bool = False) -> Expr:
        """The formula with these values. In an entry, p, q and n have no other meaning."""

        def image(node: Expr) -> Expr | None:
            if node.op not in ("name", "parameter"):
                return None
            if node.word not in self._values:
                return node
            if node.is_name("pi") or (is_word(node, "pqn") and not is_entry):
                raise taken(node.word, "parameter")
            return Expr("parameter", (self._values[node.word].formula,), node.word, node.quoted)

        return formula.replaced(image) if self._values else formula

    def _unknown(self, formula: Expr) -> list[str]:
        names = (node for node in formula.walk() if node.op in ("name", "text", "letter"))
        return [n.word for n in names if not n.is_name("pi") and n.word not in self._values]

    def entry(self, given: Any, name: str, is_mass: bool = False) -> Any:
        """An `Entry`, if what was given uses a parameter. A mass cannot be negative."""
        if not self or (formula := _formula(given)) is None:
            return given
        for word in self._unknown(formula):
            raise InputError(f"{name}: {unknown('parameter', word, self)}")
        formula = self.bound(formula, is_entry=True)
        if not (names := used(formula)):
            return given
        with self.blamed(names):
            number = constant(formula, name, remedy=_ANOTHER)
            if is_mass and sign(number) < 0:
                raise InputError(
                    f"{name} is {clip(formula)} = {describe(number)}, but it cannot be negative. "
                    f"{_ANOTHER}"
                )
        found = Entry(number if isinstance(number, fmpq) else with_values(formula))
        found.formula = formula
        return found

    def vector(self, given: Any, name: str, is_mass: bool = True) -> Any:
        """A private copy of a vector, with these values in its entries."""
        if given is None or not self:
            return given
        found = vectors.of_letters(given, name)
        if _is_numeric(found.entries):
            return found._replace(entries=found.entries.copy())
        numbered = enumerate(found.entries, 1)
        return found._replace(
            entries=[self.entry(entry, f"Entry {i} of {name}", is_mass) for i, entry in numbered]
        )

    def _is_text(self, entries: Any) -> bool:
        """Whether a column uses no parameter, or has only words, of which some are no parameter."""
        formulas = [] if _is_numeric(entries) else list(map(_formula, entries))
        own = [f for f in formulas if f and self._values.keys() & {*f.names(), *used(f)}]
        return not own or (
            all(f.op == "name" for f in own)
            and all(isinstance(entry, str) and _is_name(entry) for entry in entries)
            and len(own) < len(entries)
        )

    def columns(self, x: Any) -> Any:
        """A private copy of the columns, with these values in those that are not text."""
        if x is None or not self or isinstance(x, LetterColumns):
            return x
        names, columns = vectors.table(x, "x")
        if len(set(names)) < len(names):
            return x  # for its reader to refuse
        found = {n: vectors.of_letters(c, clip(n)) for n, c in zip(names, columns, strict=True)}
        return {
            name: column._replace(entries=column.entries.copy())
            if self._is_text(column.entries)
            else self.vector(column, clip(name), is_mass=False)
            for name, column in found.items()
        }


def in_entries(stated: Any) -> set[str]:
    """The parameters in the entries of what `Parameters` has bound, at any depth."""
    if isinstance(stated, Entry):
        return used(stated.formula)
    if isinstance(stated, Expr):
        return used(stated)
    if isinstance(stated, Vector):
        stated = stated.entries
    parts = stated.values() if isinstance(stated, dict) else stated
    return set().union(*map(in_entries, parts)) if isinstance(stated, dict | list) else set()
