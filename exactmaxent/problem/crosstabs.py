"""Reading a table of numbers: nested lists, an array, a crosstab, or a row for each cell."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from itertools import product
from math import prod
from numbers import Number
from typing import Any, NamedTuple

from exactmaxent.display.layout import Layout
from exactmaxent.errors import InputError, clip, quoted, unknown
from exactmaxent.problem import vectors
from exactmaxent.problem.alphabet import Alphabet, Letters, keys, plain, require_distinct
from exactmaxent.problem.vectors import Labelling, Vector

_ABSENT = object()


class Crosstab(NamedTuple):
    """Data that label their own cells. A name is None if they do not give it.

    `entries` is flat, in row-major order. A tally has 0 for the cells that it leaves out.
    """

    names: tuple[str | None, ...]
    levels: tuple[Letters, ...]
    entries: Any
    is_tally: bool = False

    def listed(self) -> list[tuple[int, tuple[Hashable, ...], Any]]:
        """The place, the levels and the entry of each cell that has one."""
        cells = zip(range(len(self.entries)), product(*self.levels), self.entries, strict=True)
        return [cell for cell in cells if cell[2] is not _ABSENT]


def shape_text(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape))


def require_size(shape: Sequence[int]) -> None:
    if prod(shape) > vectors.MAX_LETTERS:
        raise InputError(
            f"A {clip(shape_text(shape))} table has over {vectors.MAX_LETTERS} cells, which is the "
            "limit. Merge some levels."
        )


def distinct(values: Any, is_sorted: bool) -> Letters:
    """The levels that occur. Those of a tally come in no order, so they are sorted."""
    found = plain(list(dict.fromkeys(x if isinstance(x, Hashable) else str(x) for x in values)))
    if is_sorted:
        return tuple(sorted(found, key=lambda level: (isinstance(level, str), level)))
    return found


def _by_cell(names: Sequence[Any], labels: Sequence[Any], entries: Any, tally: bool) -> Crosstab:
    """From a tuple of levels for each entry."""
    labels = plain(labels)
    if len({len(label) if isinstance(label, tuple) else 0 for label in labels}) > 1:
        raise InputError("The labels of a table differ in length. Give each a level of every axis.")
    levels = tuple(distinct(column, tally) for column in zip(*labels, strict=True))
    require_size(list(map(len, levels)))
    if len(known := dict(zip(labels, entries, strict=True))) < len(labels):
        require_distinct(labels, "the table")
    cells = [known.get(label, _ABSENT) for label in product(*levels)]
    return Crosstab(tuple(None if n is None else str(n) for n in names), levels, cells, tally)


def _is_numbering(heads: Sequence[str]) -> bool:
    return heads == tuple(map(str, range(len(heads))))


def _of_frame(frame: Any, name: str) -> Crosstab | None:
    heads, series = vectors.table(frame, name)
    columns = [vectors.vector(column, name) for column in series]
    if not columns or not len(frame):
        return None
    is_numbered = columns[0].labelling is Labelling.DEFAULT
    if is_numbered and _is_numbering(heads):
        return None  # a matrix
    if is_numbered:  # a row for each cell, with its number last
        labels = list(zip(*(column.entries for column in columns[:-1]), strict=True))
        tally = heads[-1] in vectors.TALLIES
        return _by_cell(heads[:-1], labels, columns[-1].entries, tally) if labels else None
    vectors.vector(frame.iloc[0], name)  # refuses a column of totals
    names, cells = [*frame.index.names, *frame.columns.names], vectors.as_array(frame).ravel()
    if len(names) == 2:
        levels = plain(frame.index), plain(frame.columns)
        return Crosstab(tuple(None if n is None else str(n) for n in names), levels, cells, True)
    sides = [[x if isinstance(x, tuple) else (x,) for x in side] for side in frame.axes]
    return _by_cell(names, [row + column for row, column in product(*sides)], cells, True)


def require_one_reading(frame: Any, name: str) -> None:
    """With no axes to match, a frame with numbered rows may be a matrix or list its cells.

    It lists them if its second column is not numbers, or if the first two make a grid.
    """
    heads, series = vectors.table(frame, name)
    columns = [vectors.vector(column, name) for column in series]
    if not columns or columns[0].labelling is not Labelling.DEFAULT or _is_numbering(heads):
        return
    if len(columns) == 3:
        rows, across = (distinct(column.entries, False) for column in columns[:2])
        is_full = len(rows) * len(across) == len(frame) or heads[-1] in vectors.TALLIES
        is_grid = is_full and 1 < len(rows) < len(frame) and len(across) > 1
        if is_grid or not _are_numbers(across):
            return
    raise InputError(
        f"{name} is a frame with no row labels, so it is unclear which columns hold counts. Use "
        "frame.set_index(column) if one labels the rows, frame.to_numpy() if all are counts, or "
        "pandas.crosstab if each row is an observation."
    )


def _are_numbers(levels: Letters) -> bool:
    return all(isinstance(level, Number) and not isinstance(level, bool) for level in levels)


def _leaves(data: Mapping[Any, Any], depth: int = 0) -> list[tuple[tuple[Hashable, ...], Any]]:
    """The entries of nested mappings, each with the keys that lead to it."""
    found: list[tuple[tuple[Hashable, ...], Any]] = []
    for label, value in data.items():
        label = label if isinstance(label, tuple) else (label,)
        inner = _leaves(value, depth + 1) if isinstance(value, Mapping) and depth < 32 else None
        found += [(label + rest, entry) for rest, entry in inner or [((), value)]]
    return found


def crosstab(data: Any, name: str) -> Crosstab | None:
    """The data with their labels on each axis, or None if they have none."""
    if vectors.is_frame(data):
        return _of_frame(data, name)
    if isinstance(data, Mapping) and data:
        labels, entries = zip(*_leaves(data), strict=True)
        return _by_cell([None] * len(labels[0]), labels, entries, isinstance(data, Counter))
    if hasattr(type(data), "iloc") and (found := vectors.of_letters(data, name)).is_named:
        labels = tuple(x if isinstance(x, tuple) else (x,) for x in found.labels)
        return _by_cell(data.index.names, labels, found.entries, found.labelling is Labelling.TALLY)
    return None


def _axis_order(found: Crosstab, layout: Layout, name: str) -> list[int]:
    """For each axis of the layout, the axis of the data."""
    if len(found.names) != len(layout.names):
        raise InputError(
            f"{name} has labels on {len(found.names)} axes, but it needs them on "
            f"{clip(', '.join(layout.names))}. Give an entry for each combination of their levels."
        )
    if set(found.names) == set(layout.names):
        return [found.names.index(axis) for axis in layout.names]
    for own, axis in zip(found.names, layout.names, strict=True):
        if own not in (None, axis):
            raise InputError(
                f"{name} has the axis {quoted(own)} where the table has {quoted(axis)}. Rename it."
            )
    return list(range(len(found.names)))


def _matched(found: Crosstab, layout: Layout, name: str, absent: int | None) -> Any:
    """The entries in the order of the layout's cells."""
    order, own = _axis_order(found, layout, name), Layout(layout.names, found.levels)
    entries = found.entries
    if order != sorted(order) or found.levels != layout.levels:
        places: list[int | None] = [0]
        for k, levels, axis in zip(order, layout.levels, layout.names, strict=True):
            require_distinct(found.levels[k], name)
            given, wanted = keys(found.levels[k]), keys(levels)
            for level, identity in zip(found.levels[k], given, strict=True):
                if identity not in wanted:
                    raise InputError(f"{name}: {unknown(clip(axis), level, map(str, levels))}")
            at = {identity: i * own.stride(k) for i, identity in enumerate(given)}
            steps = list(map(at.get, wanted))
            places = [None if a is None or b is None else a + b for a in places for b in steps]
        if hasattr(entries, "dtype") and None not in places:
            return entries[places]
        entries = [_ABSENT if i is None else entries[i] for i in places]
    if hasattr(entries, "dtype"):
        return entries
    absent = 0 if found.is_tally else absent
    for label, entry in zip(layout, entries, strict=True) if absent is None else ():
        if entry is _ABSENT:
            raise InputError(f"{name} has no entry for {quoted(label)}. Give one, or 0.")
    return [absent if entry is _ABSENT else entry for entry in entries]


def _is_row(entry: Any) -> bool:
    return not isinstance(entry, str) and not vectors.is_single(entry)


def _nested(data: Any, name: str) -> tuple[list[int], Any]:
    """The shape of an array or of nested lists, and their entries. Text has ; between its rows."""
    if isinstance(data, str) and ";" in data and "," in data and "(" not in data:
        data = [vectors.of_letters(row, name).entries for row in data.strip("; ").split(";")]
    if getattr(data, "ndim", 1) > 1:
        return list(data.shape), vectors.as_array(data).ravel()
    entries = vectors.of_letters(data, name).entries
    shape = [len(entries)]
    while len(shape) < 64 and _is_row(entries[0]):
        rows = [vectors.of_letters(row, f"A row of {name}").entries for row in entries]
        if len(set(map(len, rows))) > 1:
            raise InputError(f"The rows of {name} differ in length. Give each every column.")
        require_size(shape := [*shape, len(rows[0])])
        entries = [entry for row in rows for entry in row]
    return shape, entries


def shape_of(data: Any, name: str) -> list[int]:
    """Of data without labels."""
    return _nested(data, name)[0]


def flattened(data: Any, layout: Layout, name: str, absent: int | None = None) -> Vector:
    """One entry for each cell, in row-major order. `absent` is that of a cell with none."""
    if len(layout.names) == 1 and not vectors.is_frame(data):
        levels = Alphabet(len(layout), Vector((), layout.levels[0], Labelling.NAMES))
        data = Vector(levels.arranged(vectors.of_letters(data, name), name, absent))
    elif (found := crosstab(data, name)) is not None:
        return Vector(_matched(found, layout, name, absent))
    elif isinstance(data, str) and vectors.vector(data, name).is_named:
        raise InputError(f"{name} has labels, but a cell has several. List the cells row by row.")
    shape, entries = _nested(data, name)
    if shape not in ([len(layout)], list(layout.shape)):
        raise InputError(
            f"{name} has {clip(shape_text(shape))} entries, but {clip(' by '.join(layout.names))} "
            f"has {shape_text(layout.shape)}. Give one for each, in the order of the axes."
        )
    return Vector(entries)


def on_cells(data: Any, letters: Alphabet, name: str) -> Any:
    """Counts or a distribution as a vector. On a table they may come in its shape."""
    layout = letters.source.labels
    return flattened(data, layout, name, absent=0) if isinstance(layout, Layout) else data
