"""The layout that text, HTML and LaTeX share: column widths, alignment and orientation."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from exactmaxent.display.cells import Cell, Math, Numeral, as_text, written


class Grid(NamedTuple):
    """A header and rows of written cells. If `turned`, the table's columns are its rows."""

    rows: Sequence[Sequence[str | Math]]
    widths: list[int]
    turned: bool = False

    @property
    def numeric(self) -> list[bool]:
        return [Numeral in map(type, column[1:]) for column in zip(*self.rows, strict=True)]

    @property
    def breadth(self) -> int:
        return sum(self.widths) + 2 * len(self.widths)


def _widths(columns: Iterable[Sequence[Cell]]) -> list[int]:
    return [max(map(len, map(as_text, column))) for column in columns]


def arranged(cells: Iterable[Sequence[Cell]], limit: int) -> Grid:
    """A table of numbers that is wider than the limit is turned on its side, if that helps."""
    rows = [list(map(written, row)) for row in cells]
    columns = list(zip(*rows, strict=True))
    grid = Grid(rows, _widths(columns))
    if grid.breadth > limit and len(rows) <= len(columns) and any(grid.numeric):
        turned = Grid(columns, _widths(rows), turned=True)
        if turned.breadth < grid.breadth:
            return turned
    return grid
