"""The columns of a problem. Each becomes exact numbers, or text, when a formula first uses it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from flint import fmpq

from exactmaxent.caching import cached_property
from exactmaxent.display.layout import Layout
from exactmaxent.errors import InputError, clip
from exactmaxent.formula.scope import has_names
from exactmaxent.formula.syntax import parse
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.rational import Exact
from exactmaxent.numeric.reading import read_rational, to_rational
from exactmaxent.numeric.spacing import in_column
from exactmaxent.problem import vectors
from exactmaxent.problem.alphabet import (
    Alphabet,
    aligned,
    key,
    plain,
    require_distinct,
    same_labels,
)
from exactmaxent.problem.inputs import exact_number
from exactmaxent.problem.vectors import Labelling, Vector

LONG = 500  # an array with more entries is read only where an exact answer needs it

_CATEGORIES = ("Interval", "Period", "Timestamp", "date", "datetime", "time")
_RANGE_OR_DATE = re.compile(r"\s*(\d[\d.]*(-\d[\d.]*)+|\d+/\d+/\d+)\s*")


class Column(NamedTuple):
    """`definitions` has the formula of each irrational value."""

    values: tuple[Any, ...]
    definitions: Sequence[Expr | None]


class Lazy(Sequence[Any]):
    """Entries that are computed one at a time."""

    def __init__(self, entry: Callable[[int], Any], size: int) -> None:
        self._entry, self._size = entry, size

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: Any) -> Any:
        return self._entry(range(self._size)[index])


def is_long_array(entries: Any) -> bool:
    return vectors.holds_numbers(entries) and len(entries) > LONG


def require_finite(array: Any, name: str) -> None:
    import numpy as np

    if np.count_nonzero(np.isfinite(array)) < array.size:
        at = int(np.argmin(np.isfinite(array)))
        to_rational(array[at], f"Entry {at + 1} of {name}")


def _is_word(text: str) -> bool:
    """Whether text is neither a number nor a formula for one. 18-25 is a band, and not -7."""
    if _RANGE_OR_DATE.fullmatch(text):
        return True
    try:
        if read_rational(text, "") is not None:
            return False
        return has_names(parse(text))
    except InputError:
        return not re.fullmatch(r"[-+\d.e/ ]*\d", text)  # 1/0 is a faulty number


def _is_absent(entry: Any) -> bool:
    """In a column of text, the words None and NA may be categories."""
    return not isinstance(entry, str) and vectors.is_missing(entry)


def _is_text(entries: Sequence[Any]) -> bool:
    """Dates and intervals count as text. Among numbers that are not strings, a word is a fault."""
    present = (entry for entry in entries if not vectors.is_missing(entry))
    first = next(present, "")
    if type(first).__name__ in _CATEGORIES:
        return True
    if not all(isinstance(entry, str) or _is_absent(entry) for entry in entries):
        return False
    return _is_word(first) or any(map(_is_word, present))


def read_column(entries: Sequence[Any], name: str) -> Column:
    """Exact numbers, or text."""
    name = clip(name)
    if _is_text(entries):
        for i, entry in enumerate(entries, 1):
            if _is_absent(entry):
                raise InputError(f"Entry {i} of {name} is missing. Fill it in.")
        return Column(tuple(map(str, entries)), [None] * len(entries))
    if meant := in_column(entries):
        return Column(tuple(meant[entry] for entry in entries), [None] * len(entries))
    pairs = [exact_number(entry, f"Entry {i} of {name}") for i, entry in enumerate(entries, 1)]
    return Column(*zip(*pairs, strict=True))


class AxisColumn(Sequence[Any]):
    """The level of one axis at each cell of a table."""

    def __init__(self, layout: Layout, axis: int) -> None:
        self.layout, self.axis = layout, axis

    def __len__(self) -> int:
        return len(self.layout)

    def __getitem__(self, index: Any) -> Any:
        cell = range(len(self))[index]
        if isinstance(cell, range):
            return list(map(self.__getitem__, cell))
        return self.layout.levels[self.axis][self.layout.position(cell)[self.axis]]

    def levels(self) -> Column:
        """Exact numbers if the levels are distinct numbers, and else text."""
        levels = self.layout.levels[self.axis]
        with suppress(InputError):
            if len(set((found := read_column(levels, "")).values)) == len(levels):
                return found
        return Column(tuple(map(str, levels)), [None] * len(levels))

    def read(self) -> Column:
        places = self.layout.places([self.axis])
        return Column(*(tuple(map(part.__getitem__, places)) for part in self.levels()))


class LetterColumns(Mapping[str, Sequence[Any]]):
    """Exact values or text by the column's name. As the `x` of a problem, it keeps its labels.

    `given` has the entries as the user gave them, and `source` the labels of the letters.
    `is_numbered` says that the user gave no column, so that `x` is 1..m.
    """

    def __init__(self, given: dict[str, Any], source: Vector, is_numbered: bool = False) -> None:
        self.given, self.source, self.is_numbered = given, source, is_numbered
        self._read: dict[str, Column] = {}

    @cached_property
    def alphabet(self) -> Alphabet:
        columns = list(self.given.values())
        return Alphabet(len(columns[0]), self.source, columns, self.is_numbered)

    def require_meaning(self) -> None:
        """Refuse the default x, 1..m, where the labels of the letters are other numbers."""
        letters = self.alphabet.letters if self.is_numbered else None
        is_numeric = letters and all(isinstance(key(label), fmpq) for label in letters)
        if letters and is_numeric and not same_labels(letters, range(1, len(letters) + 1)):
            raise InputError(
                f"x is not given, so it could mean 1 to {len(letters)}, or the labels "
                f"{clip(letters)}. Give x, with one value for each letter."
            )

    def column(self, name: str) -> Column:
        if name not in self._read:
            self.require_meaning()
            entries = self.given[name]
            is_axis = isinstance(entries, AxisColumn)
            self._read[name] = entries.read() if is_axis else read_column(entries, name)
        return self._read[name]

    def __getitem__(self, name: str) -> Sequence[Any]:
        return self.column(name).values

    def __contains__(self, name: object) -> bool:
        return name in self.given

    def __iter__(self) -> Iterator[str]:
        return iter(self.given)

    def __len__(self) -> int:
        return len(self.given)

    def __reduce__(self) -> tuple[Any, ...]:
        given = {
            name: own if is_long_array(own) or isinstance(own, AxisColumn) else self.shown(name)
            for name, own in self.given.items()
        }
        return LetterColumns, (given, self.source, self.is_numbered)

    def shown(self, name: str) -> tuple[Any, ...]:
        """Exact numbers, formulas or text. A faulty column that nothing uses stays as it was."""
        try:
            values, definitions = self.column(name)
        except InputError:
            return tuple(None if _is_absent(entry) else entry for entry in self.given[name])
        return tuple(
            str(node) if node else value if isinstance(value, str) else Exact(value)
            for value, node in zip(values, definitions, strict=True)
        )


class ColumnViews(Mapping[str, Sequence[Any]]):
    """The columns for checking a formula. A long array must be finite, and is read only roughly."""

    def __init__(self, columns: LetterColumns) -> None:
        self._columns, self._checked = columns, dict[str, Lazy]()

    def __getitem__(self, name: str) -> Sequence[Any]:
        array = self._columns.given[name]
        if not is_long_array(array):
            return self._columns[name]
        if name not in self._checked:
            self._columns.require_meaning()
            require_finite(array, clip(name))
            self._checked[name] = Lazy(
                lambda i: fmpq(*float(array[i]).as_integer_ratio()), len(array)
            )
        return self._checked[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def _private(found: Vector) -> Vector:
    """A copy that the user cannot change."""
    if not hasattr(found.entries, "dtype"):
        return found
    array = found.entries.copy()
    array.flags.writeable = False
    return Vector(array, found.labels, found.labelling)


def _named(x: Any) -> dict[str, Vector]:
    if isinstance(x, LetterColumns):
        return {name: x.source._replace(entries=entries) for name, entries in x.given.items()}
    names, columns = vectors.table(x, "x")
    if not names:
        raise InputError("x has no columns. Give at least one, or leave x out.")
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"Two columns are named '{clip(twice)}'. Rename one of them.")
    pairs = zip(names, columns, strict=True)
    return {name: _private(vectors.of_letters(column, clip(name))) for name, column in pairs}


def _by_value(laws: dict[str, Vector], letters: Alphabet) -> tuple[Vector, dict[str, Any]]:
    """Labelled laws on columns that have no labels. The labels may be values of a column."""
    name, leader = next((name, law) for name, law in laws.items() if law.is_named)
    places = letters.places(leader, name)
    if places is None:
        source, weights = aligned(laws)
        # A frame's own column may be named like a tally, and then has its row numbers.
        return letters.source if same_labels(
            leader.labels, letters.source.labels
        ) else source, weights
    labels = dict(zip(places, plain(leader.labels), strict=True))
    source = letters.source
    if len(labels) == letters.size:
        source = Vector((), [labels[i] for i in range(letters.size)], Labelling.NAMES)
    return source, {name: letters.arranged(law, name) for name, law in laws.items()}


def _require_one_order(columns: dict[str, Vector], law: Vector) -> None:
    """A column with no labels may follow the law or the other columns, so these must agree."""
    name, labelled = next(pair for pair in columns.items() if pair[1].is_named)
    plain_name = next((own for own, column in columns.items() if column.labels is None), None)
    if plain_name and Alphabet(len(law.entries), law).places(labelled, name.strip()) is not None:
        raise InputError(
            f"{clip(plain_name).strip()} could be read in two ways: it has no labels, and those of "
            f"{clip(name).strip()} are not in the order of the law's. Label it too."
        )


def on_letters(x: Any, laws: dict[str, Vector]) -> tuple[LetterColumns, dict[str, Any]]:
    """The columns of x, and the entries of q or other laws, all in the order of one alphabet."""
    laws = {name: _private(law) for name, law in laws.items()}
    # A column may have the name of a law, so the two are told apart by a space at the end.
    named = {} if x is None else {f"{name} ": column for name, column in _named(x).items()}
    is_labelled = [any(v.is_named for v in group.values()) for group in (laws, named)]
    if named and is_labelled == [True, False]:
        source, entries = aligned(named)
        letters = Alphabet(len(source.entries), source, list(entries.values()))
        source, weights = _by_value(laws, letters)
        entries = weights | entries
    else:
        source, entries = aligned(laws | named)
        if all(is_labelled):
            _require_one_order(named, source)
    if len(set(map(len, entries.values()))) > 1:
        found = ", ".join(f"{clip(name).strip()} has {len(v)}" for name, v in entries.items())
        raise InputError(
            f"The lengths differ: {clip(found, 300)}. Give one entry for each letter in each."
        )
    weights = {name: entries[name] for name in laws}
    if isinstance(x, LetterColumns) and all(law.labels is None for law in laws.values()):
        return x, weights
    given = {name[:-1]: entries[name] for name in named}
    if x is None:
        first = next(iter(entries.values()))
        given = {"x": range(1, len(first) + 1)}
        if is_long_array(first):
            import numpy as np

            given = {"x": np.arange(1, len(first) + 1)}
    is_numbered = x is None or (isinstance(x, LetterColumns) and x.is_numbered)
    columns = LetterColumns(given, source._replace(entries=()), is_numbered)
    if isinstance(source.labels, list):  # pandas checks its own labels
        require_distinct(plain(source.labels), next(iter(entries)).strip())
    return columns, weights
