"""Observations as columns of float64, from a CSV file or from any table that `vectors` reads.

A clean float64 column costs one pass and is not copied. Entries are looked at one by one only when
they are text or objects, or to name a fault.
"""

import math
import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from exactmaxent.errors import InputError, clip, quoted, unknown
from exactmaxent.inference.estimating.sheets import DECIMAL, Sheet, read_sheet
from exactmaxent.numeric.float_arrays import meant_floats
from exactmaxent.numeric.reading import as_printed, to_rational
from exactmaxent.numeric.spacing import in_column
from exactmaxent.problem import vectors
from exactmaxent.problem.alphabet import Alphabet, aligned, plain, same_labels
from exactmaxent.problem.vectors import Labelling, Vector, is_missing

Floats = NDArray[np.float64]

_NOT_PLAIN = re.compile(r"[^0-9.+ -]")


class Data(NamedTuple):
    """A table that was read. `names` lists all its columns, and the rest is about the wanted ones.

    `sources` has their entries as given, and `columns` has those of numbers as floats. A column of
    text is in `texts`, and in `coded` as its distinct words with each row's place among them.
    `skipped` counts the empty rows.
    """

    names: tuple[str, ...]
    columns: dict[str, Floats]
    frequencies: Floats | None
    size: int
    notes: tuple[str, ...]
    sources: Mapping[str, Any]
    texts: dict[str, Sequence[str]]
    weights: Any = None
    coded: Mapping[str, tuple[Sequence[str], Any]] = {}
    skipped: int = 0

    def exact(self, name: str) -> list[fmpq]:
        """The numbers that the entries mean."""
        entries = [as_printed(e.strip()) if isinstance(e, str) else e for e in self.sources[name]]
        meant = in_column(entries)
        return [meant[e] if meant else to_rational(e, f"A value of {name}") for e in entries]


def entry_text(entry: Any) -> str:
    return clip(int(entry) if isinstance(entry, bool | np.bool_) else entry, 10**9).strip()


def _number(entry: Any) -> float:
    if DECIMAL.fullmatch(text := entry_text(entry).replace("\N{MINUS SIGN}", "-")):
        return float(text)
    try:
        return float(entry) if isinstance(entry, Number) else math.nan  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _array(entries: Any) -> Any:
    """A list as an array: of its own type if it holds numbers, or else of objects."""
    if isinstance(entries, np.ndarray):
        return entries
    if set(map(type, entries)) <= {float, int, bool, np.float64, np.int64}:
        array = np.asarray(entries)
        if array.dtype.kind != "O":
            return array
    return np.fromiter(entries, object, len(entries))


def _floats(array: Any) -> Floats:
    """With NaN for whatever is not a number."""
    if array.dtype.kind == "f" and array.itemsize < 8:
        return meant_floats(array)
    if array.dtype.kind in "fiub":
        return np.asarray(array, dtype=np.float64)
    with suppress(TypeError, ValueError):  # plain text needs no look at each entry
        if not _NOT_PLAIN.search("".join(array)):
            return np.asarray(array, dtype=np.float64)
    return np.fromiter(map(_number, array), np.float64, len(array))


def _fault(entry: Any, place: str) -> InputError:
    text = entry_text(entry)
    if is_missing(entry):
        return InputError(f"The value in {place} is missing. Fill it in, or remove the row.")
    cause = "is not a number. Write it like 1234.5 or 1e-3, or remove the row."
    if re.fullmatch(r"[+-]?[\d.]*,[\d,.]*([eE][+-]?\d+)?", text):
        cause = "has a comma that may separate thousands. Write it like 1234.5."
    elif DECIMAL.fullmatch(text) or math.isinf(_number(entry)):
        cause = "is not finite in float64. Change its units, or remove the row."
    return InputError(f"The value '{clip(text)}' in {place} {cause}")


def _table(data: Any, wanted: Collection[str] | None) -> Sheet:
    if isinstance(data, str | os.PathLike):
        sheet = read_sheet(data, wanted)
        return sheet._replace(columns=[np.array(cells, dtype=object) for cells in sheet.columns])
    if vectors.is_single(data) or getattr(data, "ndim", 1) > 2:
        raise InputError(
            f"The data is {quoted(data)}, but it must be an array of 1 or 2 dimensions, a mapping "
            "of columns, a data frame or the path of a CSV file."
        )
    if vectors.is_tally(data):
        raise InputError(
            "The data is a tally, such as a Counter. Give its labels as the data, and itself as "
            "frequencies=. If the counts are the observations, give them as a list."
        )
    return Sheet(*vectors.table(data, "the data"))


def _column(values: Any, label: str, size: int | None = None) -> Vector:
    if (
        type(values) is np.ndarray
        and values.dtype == float
        and values.ndim == 1
        and size in (None, len(values))
    ):
        return Vector(values)
    found = None if vectors.is_single(values) else vectors.vector(values, label)
    if found is None or (
        len(found.entries)
        and not isinstance(first := found.entries[0], str)
        and not vectors.is_single(first)
    ):
        raise InputError(f"The entries of {label} must form a flat list, with one for each row.")
    if size is not None and len(found.entries) != size:
        raise InputError(
            f"There are {len(found.entries)} entries in {label}, but the data has {size} rows. "
            "Give one for each row."
        )
    return found


def _is_reordered(first: Vector, second: Vector) -> bool:
    """Series with other labels altogether, such as one and its lag, are paired in order."""
    if first.labels is None or second.labels is None or same_labels(first.labels, second.labels):
        return False
    return set(plain(first.labels)) == set(plain(second.labels))


def _in_one_order(found: dict[str, Vector]) -> tuple[Vector, dict[str, Any]]:
    first = next((v for v in found.values() if v.labels is not None), Vector(()))
    if any(_is_reordered(first, other) for other in found.values()):
        return aligned(found)
    return first, {name: column.entries for name, column in found.items()}


def _for_rows(values: Any, name: str, source: Vector, columns: Sequence[Any], size: int) -> Any:
    """Labelled entries are matched to the labels of the rows, or to the values of a column."""
    label = f"the {name}"
    if not len((found := _column(values, label)).entries):
        raise InputError(f"There are no entries in {label}. Give one for each row.")
    if found.is_named or source.labelling is Labelling.NAMES or _is_reordered(source, found):
        found = Vector(Alphabet(size, source, columns).arranged(found, name, absent=0))
    return _array(_column(found, label, size).entries)


def _finite(values: Any, label: str, rows: Any) -> Floats:
    numbers = _floats(values)
    for i in np.flatnonzero(~np.isfinite(numbers)):
        raise _fault(values[i], f"row {rows[i]} of {label}")
    return numbers


def _empty_rows(table: Sheet, suspects: Any, size: int) -> Any:
    """In a lone column, a missing value is a fault and not an empty row."""
    if table.rows is not None or len(table.names) == 1:
        return suspects[:0]
    for name, values in zip(table.names, table.columns, strict=True):
        entries = _array(_column(values, f"column '{clip(name)}'", size).entries)[suspects]
        suspects = suspects[np.fromiter(map(is_missing, entries), bool, len(entries))]
    return suspects


def _counts(values: Any, label: str, rows: Any) -> Floats:
    counts = _floats(values)
    good = (counts >= 0) & (counts <= 2**53) & (counts == np.floor(counts))
    if not good.all():
        i = int(good.argmin())
        if math.isnan(counts[i]):
            raise _fault(values[i], f"row {rows[i]} of {label}")
        raise InputError(
            f"The value {clip(entry_text(values[i]))} in row {rows[i]} of {label} is not a "
            "frequency. Give the times that each row was observed: a whole number from 0 to 2^53."
        )
    if not counts.any():
        raise InputError("Every frequency is 0. At least one row must have been observed.")
    return counts


def _words(array: Any) -> tuple[list[str], Any, Any] | None:
    """A column of text: its distinct words, the place of each entry among them, and marks that are
    NaN for what is missing and 0 elsewhere. None, for a column of numbers."""
    if array.dtype.kind != "O":
        return None
    entries = array.tolist()
    if set(map(type, entries)) != {str}:
        entries = [
            e if isinstance(e, str) else "" if is_missing(e) else entry_text(e) for e in entries
        ]
    places = {entry: k for k, entry in enumerate(dict.fromkeys(entries))}
    words = list(map(str.strip, places))
    if all(DECIMAL.fullmatch(word) or is_missing(word) for word in words):
        return None
    codes = np.fromiter(map(places.__getitem__, entries), np.intp, len(entries))
    # In a column of text, None and NA may be categories.
    return words, codes, np.array([0.0 if word else math.nan for word in words])[codes]


def _kept_rows(table: Sheet, arrays: dict[str, Any], columns: dict[str, Floats], size: int) -> Any:
    """The rows that are not wholly empty, or None for all. Any other missing value is a fault."""
    if all(np.count_nonzero(np.isfinite(column)) == size for column in columns.values()):
        return None
    bad: Any = ~np.isfinite(list(columns.values())).all(axis=0)
    empty = _empty_rows(table, np.flatnonzero(bad), size)
    bad[empty] = False
    if bad.any():
        i = int(bad.argmax())
        name = next(name for name, column in columns.items() if not math.isfinite(column[i]))
        row = table.rows[i] if table.rows else i + 1
        raise _fault(arrays[name][i], f"row {row} of column '{clip(name)}'")
    if len(empty) == size:
        raise InputError("Every row of the data is empty. Give at least one row of values.")
    return np.delete(np.arange(size), empty)


def _has_numbers(values: Any) -> bool:
    entries = [0] if vectors.is_single(values) else vectors.vector(values, "A column").entries
    return not all(math.isnan(_number(entry)) for entry in entries)


def _chosen(table: Sheet, wanted: Collection[str] | None) -> tuple[dict[str, Vector], int]:
    """The wanted columns, and the number of rows."""
    size, found = None, {}
    if wanted is None:  # a function gets every column that has a number
        pairs = zip(table.names, table.columns, strict=True)
        wanted = {name for name, values in pairs if _has_numbers(values)} or table.names
    for name, values in zip(table.names, table.columns, strict=True):
        if name in wanted:
            if name in found:
                raise InputError(f"Two columns are named '{clip(name)}'. Rename one of them.")
            found[name] = _column(values, f"column '{clip(name)}'", size)
            size = len(found[name].entries)
    if size is None and table.names:
        size = len(_column(table.columns[0], f"column '{clip(table.names[0])}'").entries)
    if not size:
        raise InputError("The data has no observations. Give at least one row of values.")
    return found, size


def read(
    data: Any,
    wanted: Collection[str] | None,
    frequencies: Any = None,
    text: Collection[str] = (),
    compared: Collection[str] = (),
    weights: Any = None,
) -> Data:
    """The wanted columns that exist, or for None all but text. `frequencies` may name a column.

    The columns named in `text` are given as `texts`, unless they hold only numbers. Rounding noise
    is taken out of the `compared` ones, where it could change a comparison. `weights` has a real
    number for each row.
    """
    counted = frequencies if isinstance(frequencies, str) else None
    sought = None if wanted is None else {*wanted, *filter(None, [counted])}
    # A column may be named pi, but none is taken for it.
    table = _table(data, sought and sought - {"pi"})
    found, size = _chosen(table, sought)
    if counted is not None and counted not in found:
        raise unknown("column", counted, table.names if wanted else found)
    source, sources = _in_one_order(found)
    arrays = {name: _array(entries) for name, entries in sources.items()}
    label = "the frequencies" if counted is None else f"column '{clip(counted)}'"
    if counted is not None:
        frequencies = (
            arrays[counted] if wanted is None or counted in wanted else arrays.pop(counted)
        )
    elif frequencies is not None:
        frequencies = _for_rows(frequencies, "frequencies", source, list(arrays.values()), size)
    if weights is not None:
        weights = _for_rows(weights, "weights", source, list(arrays.values()), size)
    worded = {name: own for name in arrays if name in text and (own := _words(arrays[name]))}
    words = {name: marks for name, (_, _, marks) in worded.items()}
    columns = {name: _floats(array) for name, array in arrays.items() if name not in words}
    rows: Any = table.rows or range(1, size + 1)
    skipped = table.skipped
    if (kept := _kept_rows(table, arrays, columns | words, size)) is not None:
        columns = {name: column[kept] for name, column in columns.items()}
        sources = arrays = {name: array[kept] for name, array in arrays.items()}
        frequencies = None if frequencies is None else frequencies[kept]
        weights = None if weights is None else weights[kept]
        rows, size, skipped = kept + 1, len(kept), size - len(kept)
    for name in columns.keys() & set(compared):
        if arrays[name].dtype.char in "Odg":  # whole numbers have no noise, and float32 has lost it
            columns[name] = meant_floats(columns[name])
    counts = None if frequencies is None else _counts(frequencies, label, rows)
    notes = (*table.notes, f"Empty rows skipped: {skipped}.") if skipped else table.notes
    coded, texts = {}, dict[str, Sequence[str]]()
    for name, (known, codes, _) in worded.items():
        if kept is not None:
            used, codes = np.unique(codes[kept], return_inverse=True)
            known = [known[k] for k in used]
        coded[name], texts[name] = (known, codes), np.array(known, object)[codes].tolist()
    weights = None if weights is None else _finite(weights, "the weights", rows)
    return Data(table.names, columns, counts, size, notes, sources, texts, weights, coded, skipped)
