"""A CSV file as spreadsheets save it: columns of text, found by the names that are wanted.

Whatever is skipped or renamed is noted, and what could be read in two ways is refused.
"""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from exactmaxent.errors import InputError, clip, unknown

DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?", re.ASCII)

_WITH_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d{1,4})?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_TOTAL = re.compile(
    r"(grand |sub ?)?(total[eist]?|totaal|toplam|sum|suma|summ[ae]|somm[ae]|gesamt\w*"
    r"|insgesamt|razem|celkem|spolu|yhteensä|összesen|итого|всего|сумма|合[计計]|总计|總計|합계"
    r"|mean|average|mittelwert|durchschnitt|moyenne|promedio|média|gemiddelde|среднее|平均)"
    r"( général)?:? *",
    re.IGNORECASE,
)
_SEPARATORS = ",;\t|"
_HEADER_ROWS = 50  # those in which the header is sought


class Sheet(NamedTuple):
    """`rows` numbers the rows for messages, where that is not by position."""

    names: tuple[str, ...]
    columns: Sequence[Any]
    rows: Sequence[int] | None = None
    skipped: int = 0
    notes: tuple[str, ...] = ()


class _Header(NamedTuple):
    separator: str
    row: int
    line: int  # the lines before it
    names: tuple[str, ...]


def _is_number(cell: str) -> bool:
    return bool(DECIMAL.fullmatch(cell) or _WITH_COMMA.fullmatch(cell))


def _folded(name: str) -> str:
    """As a formula can spell it: Weight (kg) is weight_kg."""
    return re.sub(r"\W+", "_", name.casefold().strip(" ()[]%"))


def _reader(lines: list[str], separator: str, *, strict: bool = False) -> Any:
    """Among spaces, a tab is one more of them."""
    text = (line.replace("\t", " ") for line in lines) if separator == " " else lines
    return csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)


def _first_rows(lines: list[str], separator: str) -> Iterator[_Header]:
    reader, line = _reader(lines, separator), 0
    for row, cells in enumerate(islice(reader, _HEADER_ROWS), 1):
        if "".join(cells).strip(" \t" + _SEPARATORS):
            if separator == " ":  # NumPy marks a header as a comment
                cells = list(filter(None, cells[cells[0] == "#" :]))
            cells[:1] = [re.sub(r"^#\s*(?=\S)", "", cell) for cell in cells[:1]]
            yield _Header(separator, row, line, tuple(map(str.strip, cells)))
        line = reader.line_num


def _header(lines: list[str], wanted: Collection[str], file: str) -> tuple[_Header, int]:
    """The first row with the most wanted names, and how many rows that are not empty precede it."""
    folded = set(map(_folded, wanted))

    def merit(row: _Header) -> tuple[int, int, int]:
        return len(folded.intersection(map(_folded, row.names))), -row.row, len(row.names)

    def candidates(rows: list[_Header]) -> list[tuple[_Header, list[_Header]]]:
        return [
            (row, rows[:k])
            for k, row in enumerate(rows)
            if not k or not any(map(_is_number, row.names))
        ]

    options = [pair for mark in _SEPARATORS for pair in candidates(list(_first_rows(lines, mark)))]
    if not options:
        raise InputError(f"{file} is empty. It needs a header and a row of values.")
    if (is_marked := lines[0].startswith("# ")) or not any(merit(row)[0] for row, _ in options):
        # Titles and names have spaces too, so these are a last resort, and must divide the data.
        spaced = list(_first_rows(lines, " "))
        options += [
            (row, above)
            for row, above in candidates(spaced)
            if (is_marked or merit(row)[0]) and len(row.names) <= len(spaced[-1].names)
        ]
    header, above = max(options, key=lambda option: merit(option[0]))
    if all(DECIMAL.fullmatch(name) for name in header.names if name):
        raise InputError(f"{file} has no header. Name its columns in the first row.")
    used = [j for j, name in enumerate(header.names) if _folded(name) in folded]
    for row in above:
        if len(row.names) == len(header.names) and all(_is_number(row.names[j]) for j in used):
            raise InputError(
                f"Row {row.row} of {file} looks like data, but the header is in row {header.row}. "
                "Remove what is above the header, or move it below."
            )
    return header, len(above)


def _renamed(names: Sequence[str], wanted: Collection[str]) -> dict[str, str]:
    """The names that alone differ from a wanted one only in case or punctuation."""
    missing, spare = set(wanted) - set(names), [name for name in names if name not in wanted]
    pairs = [(old, new) for old in spare for new in missing if _folded(old) == _folded(new)]
    kinds = [_folded(old) for old, _ in pairs]
    return {old: new for old, new in pairs if kinds.count(_folded(old)) == 1}


def _has_decimal_commas(columns: Sequence[Sequence[str]]) -> bool:
    """Whether some number has a comma that cannot separate thousands."""
    cells = map(str.strip, chain(*(column for column in columns if "," in "".join(column))))
    return any(_WITH_COMMA.fullmatch(cell) and not _THOUSANDS.fullmatch(cell) for cell in cells)


def _with_points(column: Sequence[str], rows: Sequence[int], name: str) -> Sequence[str]:
    """A column of a file with decimal commas. Points stay where one of them must be decimal."""
    cells = list(map(str.strip, column))
    dotted = [k for k, cell in enumerate(cells) if "." in cell and DECIMAL.fullmatch(cell)]
    if any(not _THOUSANDS.fullmatch(cells[k]) for k in dotted):
        return column
    if dotted:
        raise InputError(
            f"The value '{cells[dotted[0]]}' in row {rows[dotted[0]]} of column '{clip(name)}' has "
            "a point, but the file has decimal commas. Use one kind, and no separator of thousands."
        )
    return [cell.replace(",", ".") if _WITH_COMMA.fullmatch(cell) else cell for cell in cells]


def _value(cell: str) -> float | None:
    cell = cell.strip()
    return float(cell.replace(",", ".")) if _is_number(cell) else None


def _places(cell: str) -> int:
    return len(re.sub(r"^[^.,]*[.,]?", "", cell.strip()))


def _ends_with_named_total(rows: Sequence[Sequence[str]]) -> bool:
    """A word that recurs in its column, as Average may, is a category."""
    return any(
        _TOTAL.fullmatch(cell) and sum(row[j] == cell for row in rows) == 1
        for j, cell in enumerate(rows[-1])
    )


def _is_total(last: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    """Whether a row has the sums or the means of the others, under any label or none.

    The numbers must agree beyond chance: under a label that breaks its column's pattern, as sums of
    three or more rows (four numbers in all, with no label), or as means with more places than the
    rows have.
    """
    numbers = {j: value for j, cell in enumerate(last) if (value := _value(cell)) is not None}
    labels = [j for j in range(len(last)) if j not in numbers]
    if not numbers or len(above) < 2:
        return False
    tops = ([_value(row[j]) or 0 for row in above[:50]] for j in numbers)
    pairs = zip(tops, numbers.values(), strict=True)
    if not labels and all(min(top) < 0 or sum(top) > 2 * value for top, value in pairs):
        return False  # the first rows show it, so a long file is not read twice
    stands_out = any(
        all(_is_number(row[j].strip()) if last[j].strip() else row[j].strip() for row in above)
        for j in labels
    )
    is_unlikely, terms = False, 0
    for j, value in numbers.items():
        values = [x for row in above if (x := _value(row[j])) is not None]
        total, places = sum(values), _places(last[j])
        slack = 10.0**-places / 2 + 1e-12 * abs(value)
        if abs(total - value) <= slack:
            count = sum(map(bool, values)) if min(values, default=0) >= 0 else 0
            is_unlikely, terms = is_unlikely or count > 2, terms + count
        elif values and abs(total / len(values) - value) <= (slack if places else 0):
            is_unlikely |= places > max(_places(row[j]) for row in above) and places > 1
        else:
            return False
    return stands_out or (is_unlikely and (terms > 3 or any(last[j].strip() for j in labels)))


def _require_observations(rows: Sequence[Sequence[str]], numbers: Sequence[int], file: str) -> None:
    """Refuse a row that sums up the others, or that was commented out."""
    if len(rows) < 2:
        return
    is_first = any(map(_TOTAL.fullmatch, rows[0])) and _is_total(rows[0], rows[1:])
    if is_first or _ends_with_named_total(rows) or _is_total(rows[-1], rows[:-1]):
        raise InputError(
            f"Row {numbers[0 if is_first else -1]} of {file} seems to be a total or a mean. Remove "
            f"it, or move it {'down' if is_first else 'up'} if it is an observation."
        )
    marked = [k for k, row in zip(numbers, rows, strict=True) if row[0].startswith("#")]
    if 0 < len(marked) < len(rows):
        raise InputError(
            f"Row {marked[0]} of {file} starts with #, and may be a comment. Remove the row, or "
            "the # if it is an observation."
        )


def read_sheet(path: Any, wanted: Collection[str] | None) -> Sheet:
    """None wants every column. Rows are numbered as in a spreadsheet, so the header counts."""
    file = clip(path)
    try:
        with open(path, encoding="utf-8-sig", errors="replace", newline="") as stream:
            lines = [line.replace("\N{MINUS SIGN}", "-") for line in stream]
        if "\0" in "".join(lines[:1]):
            raise csv.Error("it is not text in UTF-8")
        header, titles = _header(lines, wanted or (), file)
        # Without strict, an unclosed quote would swallow the rows after it.
        _, *grid = _reader(lines[header.line :], header.separator, strict=True)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except InputError:
        raise
    except (csv.Error, ValueError) as error:
        raise InputError(f"Cannot read {file}: {error}. Save it as CSV in UTF-8.") from None
    numbers = [k for k, row in enumerate(grid, header.row + 1) if "".join(row).strip()]
    rows, width = [grid[k - header.row - 1] for k in numbers], len(header.names)
    for k, row in zip(numbers, rows, strict=True):
        if header.separator == " " and (cells := len(row) - (not row[-1])) != width:
            raise InputError(
                f"Row {k} of {file} has {cells} cells between spaces, but the header has {width}. "
                "Give each column a name and a value, and put text with spaces in double quotes."
            )
        if len(row) != width:
            if "".join(row[width:]).strip():
                is_found = {*map(_folded, header.names)} & {*map(_folded, wanted or ())}
                if wanted and not is_found and not any(map(_is_number, row)):
                    raise unknown("column", min(wanted), row)  # the header, below a title
                raise InputError(
                    f"Row {k} of {file} has {len(row)} cells, but the header in row {header.row} "
                    f"has {width}. Use decimal points, and give each column a name."
                )
            row += [""] * (width - len(row))
    _require_observations(rows, numbers, file)
    renamed = _renamed(header.names, wanted or ())
    names = tuple(renamed.get(name, name) for name in header.names)
    notes = [f"Rows above the header skipped: {titles}."] if titles else []
    notes += [f"The column '{clip(old)}' was read as '{new}'." for old, new in renamed.items()]
    columns: list[Sequence[str]] = [[row[j] for row in rows] for j in range(width)]
    # Semicolons are the mark of a program that writes decimal commas. Elsewhere, "1,2" in another
    # column may be a list.
    is_local = header.separator == ";" and _has_decimal_commas(columns)
    for j, name in enumerate(names):
        if (wanted is None or name in wanted) and (is_local or _has_decimal_commas([columns[j]])):
            columns[j] = _with_points(columns[j], numbers, name)
    return Sheet(names, columns, numbers, len(grid) - len(rows), tuple(notes))
