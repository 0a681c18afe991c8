"""The answers of a sweep: a list, which exports as one table."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from exactmaxent.display.cells import Cell, Math, Rounded, as_text, escape_latex
from exactmaxent.display.result import Result
from exactmaxent.display.table import Table
from exactmaxent.errors import InputError
from exactmaxent.numeric.arithmetic import as_fmpq, readable
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.rational import Exact

T = TypeVar("T")
Head: TypeAlias = str | Math
Row: TypeAlias = dict[Head, Cell]

_MOST_PLACES = 12


def head_of(name: str) -> Math:
    """A parameter's name at the top of a column."""
    is_letter = len(name) == 1 and name.isascii() and name.isalpha()
    return Math(name, f"${name}$" if is_letter else escape_latex(name))


def value_text(value: object) -> str:
    return readable(as_fmpq(value)) if isinstance(value, Exact) else str(value)


def point_text(point: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {value_text(value)}" for name, value in point.items())


def _in_one_style(values: Sequence[Any]) -> Sequence[Cell]:
    """Decimals with one number of places, if that shows every value exactly."""
    if all(isinstance(value, Exact) for value in values):
        denominators = {value.denominator for value in values}
        for places in range(_MOST_PLACES + 1):
            if not any(10**places % d for d in denominators):
                return [Rounded(value, f".{places}f") for value in values] if places else values
    return values


def _cell(value: object) -> Cell:
    if isinstance(value, str | int | float | Exact | Ball | Math | None):
        return value
    if hasattr(value, "__next__"):
        raise InputError(
            "These answers are iterators, which make no table. Sweep a function that returns "
            "numbers or results."
        )
    return str(value)


def _as_table(answer: object, name: str) -> Table:
    if isinstance(answer, Result | Table):
        return answer.table() if isinstance(answer, Result) else answer
    if isinstance(answer, Mapping):
        row = {str(key): value for key, value in answer.items()}
    elif isinstance(answer, tuple | list):
        row = {f"{name}{k}": value for k, value in enumerate(answer, 1)}
    else:
        method = getattr(answer, "method", None)
        row = {name: answer} | ({"method": method} if method else {})
    return Table("", tuple(row), (tuple(map(_cell, row.values())),))


def _rows(table: Table) -> list[Row]:
    """A table of quantities gives a row for each column of values, such as each of some ties."""
    if table.columns[:1] != ("quantity",):
        return [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    heads = [row[0] if isinstance(row[0], Math) else as_text(row[0]) for row in table.rows]
    values = ([row[k] for row in table.rows] for k in range(1, len(table.columns)))
    return [dict(zip(heads, column, strict=True)) for column in values]


def _heads(rows: Sequence[Row]) -> list[Head]:
    """All the columns. One that only some rows have comes after its neighbour in those."""
    heads: list[Head] = []
    for order in dict.fromkeys(tuple(row) for row in rows):
        place = 0
        for head in order:
            if head not in heads:
                heads.insert(place, head)
            place = heads.index(head) + 1
    return heads


def _notes(points: Sequence[Mapping[str, Any]], notes: Sequence[Sequence[Head]]) -> list[Head]:
    """A note that holds only at some points says at which."""
    places: dict[Head, list[str]] = {}
    for point, own in zip(points, notes, strict=True):
        for note in dict.fromkeys(own):
            places.setdefault(note, []).append(point_text(point))
    found: list[Head] = []
    for note, where in places.items():
        if len(where) < len(points):
            is_short = len(where) <= 4
            lead = "; ".join(where) if is_short else f"{len(where)} points, from {where[0]} on"
            latex = note.latex if isinstance(note, Math) else escape_latex(note)
            note = Math(f"At {lead}: {as_text(note)}", f"At {escape_latex(lead)}: {latex}")
        found.append(note)
    return found


def combined(points: Sequence[Mapping[str, Any]], answers: Sequence[object], name: str) -> Table:
    """One table of the answers at these points. `name` heads an answer that is a plain number."""
    tables = [_as_table(answer, name) for answer in answers]
    titles = list(dict.fromkeys(table.title for table in tables))
    are_proved = [getattr(answer, "proved", None) for answer in answers]
    is_in_doubt = False in are_proved
    styled = {key: _in_one_style([point[key] for point in points]) for key in points[0]}
    keys: list[tuple[Cell, ...]] = []
    rows: list[Row] = []
    for k, (answer, table) in enumerate(zip(answers, tables, strict=True)):
        # What a single result says above its table must not get lost.
        extra: Row = {"verdict": answer.verdict} if hasattr(answer, "verdict") else {}
        extra |= {"result": table.title} if len(titles) > 1 else {}
        extra |= {"proved": are_proved[k]} if is_in_doubt else {}
        for row in _rows(table) or [{}]:
            keys.append(tuple(column[k] for column in styled.values()))
            rows.append({h: cell for h, cell in row.items() if _is_own(h, styled)} | extra)
    heads = _heads(rows)
    taken = set(map(as_text, heads))
    return Table(
        titles[0] if len(titles) == 1 else "",
        (*(head_of(f"parameter {key}" if key in taken else key) for key in styled), *heads),
        tuple((*key, *map(row.get, heads)) for key, row in zip(keys, rows, strict=True)),
        tuple(_notes(points, [table.notes for table in tables])),
        keys=len(styled),
    )


def _is_own(head: Head, keys: Mapping[str, object]) -> bool:
    """Whether a column is not the sample size that already names the row."""
    return as_text(head) != "n" or "n" not in keys


class Sweep(list[T]):
    """The list of answers from `sweep`.

    It exports as a result does, with a column for each parameter that varies and for n.

    points: for each answer, a dict with its n and the values of the parameters that vary.
    proved: whether every answer says that it is proved.

    >>> coin = em.Problem(q=[1, 1], where="p1 >= u", parameters={"u": 1})
    >>> found = em.sweep(em.probability, coin, [2, 4], u=[0.5, 0.75])
    >>> found, found.points[1]
    ([3/4, 11/16, 1/4, 5/16], {'u': 1/2, 'n': 4})
    """

    def __init__(
        self, answers: Sequence[T] = (), points: Sequence[dict[str, Any]] = (), name: str = "value"
    ) -> None:
        super().__init__(answers)
        self.points, self._name = tuple(points), name
        self._answers = tuple(answers)  # so that sorting the list does not part them from `points`

    @property
    def proved(self) -> bool:
        """Whether every answer is a result or a number that says that it is proved."""
        return all(getattr(answer, "proved", False) for answer in self._answers)

    def table(self) -> Table:
        """All the answers as one table. A tie has a row for each of its members.

        >>> em.sweep(em.count, em.Problem(q=[1, 1]), [2, 4]).table().rows[1][:2]
        (4, 5)
        """
        return combined(self.points, self._answers, self._name)

    def data(self) -> dict[str, Any]:
        """The content of the JSON export.

        >>> em.sweep(em.count, em.Problem(q=[1, 1]), [2, 4]).data()["columns"]
        ['n', 'count', 'method']
        """
        return self.table().data()

    def text(self) -> str:
        """The table as aligned text.

        >>> em.sweep(em.count, em.Problem(q=[1, 1]), [2, 4]).text().split()[:2]
        ['n', 'count']
        """
        return self.table().text()

    def json(self) -> str:
        """The table as JSON.

        >>> '"count": 5' in em.sweep(em.count, em.Problem(q=[1, 1]), [2, 4]).json()
        True
        """
        return self.table().json()

    def csv(self) -> str:
        """The header and rows, as CSV.

        >>> em.sweep(em.count, em.Problem(q=[1, 1]), [2, 4]).csv().split()[0]
        'n,count,method'
        """
        return self.table().csv()

    def latex(self, document: bool = False) -> str:
        """The table in LaTeX.

        document: wrap it so that it compiles alone.

        >>> "toprule" in em.sweep(em.count, em.Problem(q=[1, 1]), [2, 4]).latex()
        True
        """
        return self.table().latex(document)
