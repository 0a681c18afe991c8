"""What every result shares: it is shown and exported through its table."""

from abc import ABC, abstractmethod
from dataclasses import replace

from exactmaxent.display.cells import Cell, Math, Rounded
from exactmaxent.display.table import Table
from exactmaxent.numeric.rational import Exact

_SHOWN_ROWS = 24


def indexed(name: str, size: int, latex: str | None = None) -> tuple[Math, ...]:
    """Column heads such as p1 .. pm."""
    return tuple(Math(f"{name}{i}", f"${latex or name}_{{{i}}}$") for i in range(1, size + 1))


def _is_long(cell: Cell) -> bool:
    return isinstance(cell, Exact) and cell.numerator.bit_length() + cell.denominator.bit_length() > 140


class Result(ABC):
    """An immutable answer. Exports are complete; printing shortens long fractions and tables."""

    @abstractmethod
    def table(self) -> Table: ...

    def text(self) -> str:
        return self.table().text()

    def json(self) -> str:
        return self.table().json()

    def csv(self) -> str:
        return self.table().csv()

    def latex(self, document: bool = False) -> str:
        return self.table().latex(document)

    def _brief(self) -> Table:
        table = self.table()
        rows, columns, notes = table.rows[:_SHOWN_ROWS], table.columns[: 2 * _SHOWN_ROWS], table.notes
        rows = tuple(row[: len(columns)] for row in rows)
        if len(rows) < len(table.rows) or len(columns) < len(table.columns):
            notes += ("Only the start of the table is shown; .text() gives all of it.",)
        if any(_is_long(cell) for row in rows for cell in row):
            notes += ("Long exact fractions are shown rounded; .text() gives them in full.",)
            rows = tuple(
                tuple(Rounded(c, ".15g") if isinstance(c, Exact) and _is_long(c) else c for c in row)
                for row in rows
            )
        return replace(table, columns=columns, rows=rows, notes=notes)

    def __repr__(self) -> str:
        return self._brief().text()

    def _repr_html_(self) -> str:
        return self._brief().html()
