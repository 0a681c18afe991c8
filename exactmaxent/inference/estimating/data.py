"""Observations as columns of float64, from arrays, mappings, data frames and CSV files.

A clean float64 column costs one pass and is not copied. Entries are looked at one by one only when
they are text or objects, or to name a fault.
"""

import math
import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactmaxent.errors import InputError, clip, quoted, unknown
from exactmaxent.inference.estimating.sheets import DECIMAL, Sheet, read_sheet

Floats = NDArray[np.float64]

_NOT_PLAIN = re.compile(r"[^0-9.+ -]")
_MISSING = {"", "nan", "none", "na", "<na>", "nat", "n/a", "null"}


class Data(NamedTuple):
    """`names` lists every column, and `sources` has the entries of those that were read."""

    names: tuple[str, ...]
    columns: dict[str, Floats]
    frequencies: Floats | None
    size: int
    notes: tuple[str, ...]
    sources: Mapping[str, Any]

    def exact(self, name: str) -> list[str]:
        """Text as typed, integers in full, and the shortest decimal of a float in its own type."""
        return list(map(_text, self.sources[name]))


def _text(entry: Any) -> str:
    return clip(int(entry) if isinstance(entry, bool | np.bool_) else entry, 10**9).strip()


def _number(entry: Any) -> float:
    if DECIMAL.fullmatch(text := _text(entry)):
        return float(text)
    try:
        return float(entry) if isinstance(entry, Number) else math.nan  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _array(values: Any) -> Any:
    """Numbers keep their type, and anything else becomes objects."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(values.mask, math.nan, values.data) if values.mask.any() else values.data
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("The rows of the data differ in length. Give each every column.") from None
    if array.dtype.kind in "mMc":
        return array.astype(str)
    return np.asarray(values, dtype=object) if array.dtype.kind == "U" else array


def _floats(array: Any) -> Floats:
    """With NaN for whatever is not a number."""
    if array.dtype.kind in "fiub":
        return np.asarray(array, dtype=np.float64)
    with suppress(TypeError, ValueError):  # plain text needs no look at each entry
        if not _NOT_PLAIN.search("".join(array)):
            return np.asarray(array, dtype=np.float64)
    return np.fromiter(map(_number, array), np.float64, len(array))


def _fault(entry: Any, place: str) -> InputError:
    text = _text(entry)
    if text.lower() in _MISSING:
        return InputError(f"The value in {place} is missing. Fill it in, or remove the row.")
    cause = "is not a number. Write it like 1234.5 or 1e-3, or remove the row."
    if re.fullmatch(r"[+-]?[\d.]*,[\d,.]*([eE][+-]?\d+)?", text):
        cause = "has a comma that may separate thousands. Write it like 1234.5."
    elif DECIMAL.fullmatch(text) or math.isinf(_number(entry)):
        cause = "is not finite in float64. Change its units, or remove the row."
    return InputError(f"The value '{clip(text)}' in {place} {cause}")


def _table(data: Any, wanted: Collection[str] | None) -> Sheet:
    if isinstance(data, Mapping):
        return Sheet(tuple(map(str, data)), list(data.values()))
    if isinstance(data, str | os.PathLike):
        sheet = read_sheet(data, wanted)
        return sheet._replace(columns=[np.array(cells, dtype=object) for cells in sheet.columns])
    if hasattr(type(data), "get_columns"):  # Polars
        return Sheet(tuple(data.columns), data.get_columns())
    if hasattr(type(data), "iloc") and data.ndim == 2:  # pandas
        return Sheet(tuple(map(str, data.columns)), [column for _, column in data.items()])
    array = _array(data)
    if array.dtype.names:
        return Sheet(array.dtype.names, [array[name] for name in array.dtype.names])
    if array.ndim == 1:
        return Sheet(("x",), [data if isinstance(data, list | tuple) else array])
    if array.ndim == 2:
        return Sheet(tuple(f"x{j + 1}" for j in range(array.shape[1])), list(array.T))
    raise InputError(
        f"The data is {quoted(data)}, but it must be an array of 1 or 2 dimensions, a mapping "
        "of columns, a data frame or the path of a CSV file."
    )


def _column(values: Any, label: str, size: int | None = None) -> Any:
    array = _array(values)
    if array.ndim != 1:
        raise InputError(f"The entries of {label} must form a flat list, with one for each row.")
    if size is not None and len(array) != size:
        raise InputError(
            f"There are {len(array)} entries in {label}, but the data has {size} rows. "
            "Give one for each row."
        )
    return array


def _empty_rows(table: Sheet, suspects: Any, size: int) -> Any:
    """In a lone column, a missing value is a fault and not an empty row."""
    if table.rows is not None or len(table.names) == 1:
        return suspects[:0]
    for name, values in zip(table.names, table.columns, strict=True):
        entries = _column(values, f"column '{clip(name)}'", size)[suspects]
        suspects = suspects[np.array([_text(e).lower() in _MISSING for e in entries], dtype=bool)]
    return suspects


def _counts(values: Any, label: str, rows: Any) -> Floats:
    counts = _floats(values)
    good = (counts >= 0) & (counts <= 2**53) & (counts == np.floor(counts))
    if not good.all():
        i = int(good.argmin())
        if math.isnan(counts[i]):
            raise _fault(values[i], f"row {rows[i]} of {label}")
        raise InputError(
            f"The value {clip(_text(values[i]))} in row {rows[i]} of {label} is not a frequency. "
            "Give the times that each row was observed: a whole number from 0 to 2^53."
        )
    if not counts.any():
        raise InputError("Every frequency is 0. At least one row must have been observed.")
    return counts


def read(data: Any, wanted: Collection[str] | None, frequencies: Any = None) -> Data:
    """The wanted columns that exist, or all for None. `frequencies` may name a column."""
    counted = frequencies if isinstance(frequencies, str) else None
    # A column may be named pi, but none is taken for it.
    sought = None if wanted is None else {*wanted, *filter(None, [counted])} - {"pi"}
    table = _table(data, sought)
    names = table.names
    if counted is not None and counted not in names:
        raise unknown("column", counted, names)
    size, sources, arrays = None, {}, {}
    for name, values in zip(names, table.columns, strict=True):
        if name == counted or (name if wanted is None else name in wanted):
            if name in arrays:
                raise InputError(f"Two columns are named '{clip(name)}'. Rename one of them.")
            arrays[name] = _column(values, f"column '{clip(name)}'", size)
            # NumPy would round a long integer that stands among floats.
            sources[name] = list(values) if isinstance(values, list | tuple) else arrays[name]
            size = len(arrays[name])
    if size is None and names:
        size = len(_column(table.columns[0], f"column '{clip(names[0])}'"))
    if not size:
        raise InputError("The data has no observations. Give at least one row of values.")
    label = "the frequencies" if counted is None else f"column '{clip(counted)}'"
    if frequencies is not None:
        frequencies = _column(frequencies, label, size) if counted is None else arrays[counted]
    columns = {
        name: _floats(array) for name, array in arrays.items() if wanted is None or name in wanted
    }
    rows: Any = table.rows or range(1, size + 1)
    skipped = table.skipped
    if not all(np.isfinite(column).all() for column in columns.values()):
        bad: Any = ~np.isfinite(list(columns.values())).all(axis=0)
        empty = _empty_rows(table, np.flatnonzero(bad), size)
        bad[empty] = False
        if bad.any():
            i = int(bad.argmax())
            name = next(name for name, column in columns.items() if not math.isfinite(column[i]))
            raise _fault(arrays[name][i], f"row {rows[i]} of column '{clip(name)}'")
        kept = np.delete(np.arange(size), empty)
        if not len(kept):
            raise InputError("Every row of the data is empty. Give at least one row of values.")
        columns = {name: column[kept] for name, column in columns.items()}
        sources = {name: arrays[name][kept] for name in columns}
        frequencies = None if frequencies is None else frequencies[kept]
        rows, size, skipped = kept + 1, len(kept), len(empty)
    counts = None if frequencies is None else _counts(frequencies, label, rows)
    notes = (*table.notes, *[f"Empty rows skipped: {skipped}."] * bool(skipped))
    return Data(names, columns, counts, size, notes, sources)
