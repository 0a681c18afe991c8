"""The one reader of what users hold: a vector of entries, or a table of named vectors.

It takes text, lists, arrays, masked arrays, mappings, and the series and frames of pandas and
Polars. It tells labels from entries, and keeps each entry as it was given, in its own float width.
What the entries mean is left to the caller. NumPy is imported only for what is already an array.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from itertools import islice
from math import isclose
from numbers import Real
from typing import Any, NamedTuple

from exactmaxent.errors import InputError, clip, quoted
from exactmaxent.numeric.rational import Exact
from exactmaxent.numeric.reading import as_printed, to_rational

MAX_LETTERS = 10**6

TALLIES = ("count", "proportion", "len")  # what pandas and Polars call the numbers of a tally
_MARGINS = ("all", "total", "sum")
_THOUSANDS = re.compile(r"(?<![\w.])[1-9]\d{0,2}(,\d{3})*,0\d\d(?![\w/])")
_GROUPED = re.compile(r"(?<![\w.,])[1-9]\d{0,2}(,\d{3})+(?![\w/])")
_DOTS = re.compile(r"[\d ]*(\.\.\.|…)[\d ]*")
_SPACED = re.compile(r"(?!.*,(?!\s|\d{3}\b)).*,\s")  # other commas stand only before 3 digits


class Labelling(Enum):
    """How far the labels of a vector can be taken to name its entries."""

    NAMES = "chosen by the user"
    TALLY = "the values that were counted, in an order that nobody chose"
    ROWS = "an index of pandas that may only number the rows"
    DEFAULT = "0, 1, ..., which pandas gives to a series with no labels"


class Vector(NamedTuple):
    """`entries` is a list, or a NumPy array of one dimension. A missing entry is None or NaN."""

    entries: Any
    labels: Any = None
    labelling: Labelling = Labelling.DEFAULT

    @property
    def is_named(self) -> bool:
        return self.labelling in (Labelling.NAMES, Labelling.TALLY)


def holds_numbers(entries: Any) -> bool:
    """Whether it is an array of integers or floats."""
    return getattr(getattr(entries, "dtype", None), "kind", "O") in "iuf"


def _is_pandas(data: Any) -> bool:
    return hasattr(type(data), "iloc")


def is_frame(data: Any) -> bool:
    return hasattr(type(data), "get_columns") or (_is_pandas(data) and data.ndim == 2)


def is_tally(data: Any) -> bool:
    """Whether this counts values that could be taken for observations, as `value_counts()` does.

    A frame's own column of counts has row numbers, or labels that are no numbers.
    """
    if not _is_pandas(data) or data.ndim != 1 or data.name not in TALLIES:
        return isinstance(data, Counter)
    if vector(data, "The data").labelling is not Labelling.TALLY:
        return False
    has_values = data.index.name is not None or data.is_monotonic_decreasing
    return bool(has_values and data.index.dtype.kind in "iufb")


def is_single(value: Any) -> bool:
    """Whether this is one entry, and not several."""
    if isinstance(value, str):
        return len(_split(value, "")) <= 1
    is_several = isinstance(value, Iterable) or hasattr(type(value), "__array__")
    return getattr(value, "ndim", 1) == 0 or not is_several


def _split(text: str, name: str) -> list[str]:
    """Entries typed in one string, separated by semicolons, commas or spaces, or q as 9:3:3:1."""
    text = text.strip()
    if text[:1] == "[" and text[-1:] == "]":
        text = text[1:-1]
    if ";" in text:
        parts = text.split(";")
    elif "," in text:
        if name and (number := (_GROUPED if _SPACED.match(text) else _THOUSANDS).search(text)):
            raise InputError(
                f"{name} has {clip(number[0])}, but a comma separates entries. "
                f"Write {clip(number[0].replace(',', ''))}."
            )
        parts = re.split(r",(?![^()]*\))", text)
    else:
        parts = text.split(":" if ":" in text and name in ("q", "weights") else None)
    parts = [part.strip() for part in parts]
    return parts[:-1] if len(parts) > 1 and not parts[-1] else parts


def _is_dots(entry: Any) -> bool:
    return entry is ... or (isinstance(entry, str) and bool(_DOTS.fullmatch(entry)))


def written_out(entries: list[Any], name: str) -> list[Any]:
    """The entries, with a progression such as 1, 1.5, ..., 6 in full. Other dots are refused."""
    if not any(map(_is_dots, entries)):
        return entries
    remedy = "Give two numbers, the dots and the last, as in 1, 1.5, ..., 6, or write every entry."
    if len(entries) < 4 or not any(entries[-2] == dots for dots in (..., "...", "…")):
        raise InputError(f"The dots in {name} are unclear. {remedy}")
    try:
        *given, last = (to_rational(x, name) for x in (*entries[:-2], entries[-1]))
    except InputError:
        raise InputError(f"The dots in {name} need rational numbers. {remedy}") from None
    first, step = given[0], given[1] - given[0]
    if step == 0 or any(x != first + k * step for k, x in enumerate(given)):
        raise InputError(f"The entries of {name} before the dots have no even step. {remedy}")
    steps = (last - first) / step
    if steps < len(given) - 1 or steps.q != 1:
        raise InputError(f"The steps of {name} never reach its last value. {remedy}")
    if steps >= MAX_LETTERS:
        raise InputError(
            f"{name} has {clip(steps + 1)} entries, and the limit is {MAX_LETTERS}. Take fewer."
        )
    values = (first + k * step for k in range(int(steps.p) + 1))
    return [int(x.p) if x.q == 1 else Exact(x) for x in values]


def _typed(text: str, name: str) -> Vector:
    """As on the command line: 0.5,0.4,0.1 or yes=0.5,no=0.4,blank=0.1."""
    parts = _split(text, name)
    pairs = [re.fullmatch(r"(.+?)\s*(?<![<>!=])=\s*([^=]+)", part) for part in parts]
    if not any(pairs):
        return Vector(written_out(list(map(as_printed, parts)), name))
    if not all(pairs):
        raise InputError(
            f"Only some entries of {name} have a label: {clip(text)}. "
            "Write each as label=value, with commas between them, or give no labels."
        )
    found = [pair for pair in pairs if pair]
    return Vector([as_printed(pair[2]) for pair in found], [p[1] for p in found], Labelling.NAMES)


def as_array(values: Any) -> Any:
    """A series, a frame or an array, in its own shape.

    Numbers keep their type. Text, dates and masked entries become objects.
    """
    import numpy as np

    if isinstance(values, np.ma.MaskedArray) and np.ma.getmaskarray(values).any():
        array = np.array(list(values.data.flat), dtype=object).reshape(values.shape)
        array[np.ma.getmaskarray(values)] = None
        return array
    # The nullable types of pandas name the array type that keeps their width.
    own = getattr(getattr(values, "dtype", None), "numpy_dtype", None)
    array = np.asarray(values, dtype=own if own is not None and not values.hasnans else None)
    if array.dtype.kind == "M":
        array = np.datetime_as_string(array, unit="auto")
    elif array.dtype.kind in "mcS":
        array = array.astype(str)
    return array.astype(object) if array.dtype.kind in "UT" else array


def _ends_with_sum(entries: Any) -> bool:
    *parts, last = entries
    return all(isinstance(x, Real) for x in entries) and isclose(sum(map(float, parts)), last)


def _indexed(entries: Any, index: Any, title: object = None) -> Vector:
    """The index of a pandas object labels its entries."""
    if index.nlevels == 1:  # a frame's value_counts() has tuples of one label
        index = index.get_level_values(0)
    if len(index) > 2 and str(index[-1]).lower() in _MARGINS and _ends_with_sum(entries):
        raise InputError(f"The entry '{index[-1]}' seems to be the total of the others. Drop it.")
    is_numbering = index.dtype.kind in "iu" and index.name is None
    if is_numbering and (getattr(index, "start", None), getattr(index, "step", None)) == (0, 1):
        labelling = Labelling.DEFAULT
    elif not index.is_unique:
        labelling = Labelling.ROWS
    elif title in TALLIES:
        labelling = Labelling.TALLY
    else:
        labelling = Labelling.ROWS if is_numbering else Labelling.NAMES
    return Vector(entries, index, labelling)


def _by_column(frame: Any, entries: list[Any]) -> Vector:
    """One row of a frame, which its columns label."""
    if _is_pandas(frame):
        return _indexed(entries, frame.columns)
    if frame.columns == [f"column_{j}" for j in range(len(entries))]:
        return Vector(entries)
    return Vector(entries, frame.columns, Labelling.NAMES)


def _of_frame(frame: Any, name: str) -> Vector:
    """One column, one row, or a column of labels beside one of numbers."""
    names, series = table(frame, name)
    columns = [vector(column, name) for column in series]
    if len(columns) == 1:
        return columns[0]
    if len(columns) == 2 and len(frame):
        labels, entries = (column.entries for column in columns)
        if names[1] in TALLIES or isinstance(labels[0], str):
            # The groups of Polars come in a random order, whatever their numbers are called.
            is_ordered = _is_pandas(frame) and names[1] not in TALLIES
            return Vector(entries, list(labels), Labelling.NAMES if is_ordered else Labelling.TALLY)
    if len(frame) == 1:
        return _by_column(frame, [column.entries[0] for column in columns])
    raise InputError(
        f"{name} is a table of {len(frame)} rows and {len(columns)} columns, but it must be one "
        "list. Pick one column or row."
    )


def vector(values: Any, name: str) -> Vector:
    """The entries of a user's vector, with their labels. An array of numbers is not copied."""
    if isinstance(values, Vector):
        return values
    if isinstance(values, list | tuple):
        # In a list of text, dots may be an entry like any other.
        has_dots = len(values) > 2 and _is_dots(values[-2]) and not isinstance(values[0], str)
        return Vector(written_out(list(values), name) if has_dots else list(values))
    if type(values).__name__ == "ndarray" and values.ndim == 1 and holds_numbers(values):
        return Vector(values)
    if isinstance(values, str):
        return _typed(values, name)
    if isinstance(values, Mapping):
        labelling = Labelling.TALLY if isinstance(values, Counter) else Labelling.NAMES
        return Vector(list(values.values()), list(values), labelling)
    if is_frame(values):
        return _of_frame(values, name)
    if is_single(values) or isinstance(values, set | frozenset | bytes):
        raise InputError(f"{name} is {quoted(values)}, but it must be a list such as [1, 2, 3].")
    if not hasattr(type(values), "__array__"):
        found = list(islice(values, MAX_LETTERS + 1))
        if len(found) > MAX_LETTERS:
            raise _too_long(name)
        return Vector(found)
    array = as_array(values)
    if _is_pandas(values):
        return _indexed(array, values.index, values.name)
    is_flat = array.ndim == 1 or (array.ndim == 2 and 1 in array.shape)
    return Vector(array if array.ndim == 1 else array.ravel() if is_flat else list(array))


def _too_long(name: str) -> InputError:
    return InputError(f"{name} has over {MAX_LETTERS} entries, which is the limit. Merge some.")


def of_letters(values: Any, name: str) -> Vector:
    """A vector that is not empty, and not longer than an alphabet may be."""
    found = vector(values, name)
    if not len(found.entries):
        raise InputError(f"{name} is empty. Give at least one entry.")
    if len(found.entries) > MAX_LETTERS:
        raise _too_long(name)
    return found


def entries(values: Any, name: str) -> list[Any]:
    """A user's list of things that labels do not concern, such as sample sizes."""
    if isinstance(values, Mapping):
        raise InputError(f"{name} is {quoted(values)}, but it must be a list such as [1, 2, 3].")
    return list(of_letters(values, name).entries)


def rows(data: Any, name: str) -> Vector:
    """A vector of vectors: the rows of a matrix or a frame, or the values of a mapping."""
    if not is_frame(data):
        is_matrix = getattr(data, "ndim", 1) == 2 and len(data)
        return Vector(list(as_array(data))) if is_matrix else of_letters(data, name)
    columns = [vector(column, name).entries for column in table(data, name)[1]]
    found = [_by_column(data, list(row)) for row in zip(*columns, strict=True)]
    return of_letters(_indexed(found, data.index) if _is_pandas(data) else found, name)


def table(data: Any, name: str) -> tuple[tuple[str, ...], Sequence[Any]]:
    """The names and the unread columns of a table. One vector is x, and a matrix has x1, x2, ..."""
    if isinstance(data, Mapping):
        if len(data) > 1 and all(map(is_single, data.values())):
            return (("x",), [data])  # the keys label the entries of one column
        return (tuple(map(str, data)), list(data.values()))
    if is_frame(data):
        series = [column for _, column in data.items()] if _is_pandas(data) else data.get_columns()
        return (tuple(map(str, data.columns)), series)
    if fields := getattr(getattr(data, "dtype", None), "names", None):
        return (tuple(fields), [data[field] for field in fields])
    if getattr(data, "ndim", 1) == 2:
        columns = list(as_array(data).T)
    elif _is_list_of(data, lambda row: isinstance(row, Mapping)):
        records = [row if isinstance(row, Mapping) else {} for row in data]
        keys = dict.fromkeys(key for row in records for key in row)
        return tuple(map(str, keys)), [[row.get(key) for row in records] for key in keys]
    elif _is_list_of(data, lambda row: not isinstance(row, str) and not is_single(row)):
        listed = (
            data
            if set(map(type, data)) <= {list, tuple}
            else [vector(row, f"A row of {name}").entries for row in data]
        )
        if len(set(map(len, listed))) > 1:
            raise InputError(f"The rows of {name} differ in length. Give each every column.")
        columns = list(zip(*listed, strict=True))
    else:
        return (("x",), [data])
    return (tuple(f"x{j}" for j in range(1, len(columns) + 1)), columns)


def _is_list_of(data: Any, is_row: Callable[[Any], bool]) -> bool:
    is_list = isinstance(data, list | tuple) and not isinstance(data, Vector)
    return is_list and bool(data) and is_row(data[0])


def is_missing(entry: Any) -> bool:
    """Whether an entry is a blank, or one of the marks that programs write for no value."""
    return clip(entry).strip().lower() in ("", "nan", "none", "na", "<na>", "nat", "n/a", "null")
