"""The one table type through which every result is shown and exported."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from exactmaxent.display import cells
from exactmaxent.display.cells import Cell, Math, Rounded
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.rational import Exact

_TEXT_WIDTH = 110
_LATEX_WIDTH = 84  # characters across a page with 2.5 cm margins
_LATEX_HEIGHT = 42
_LATEX_NUMBER = 62

Grid = Sequence[Sequence[Cell]]


def latex_document(body: str) -> str:
    """Wrap a fragment so that it compiles alone."""
    packages = "amsmath,booktabs,longtable"
    return (
        "\\documentclass[10pt]{article}\n\\usepackage[a4paper,margin=2.5cm]{geometry}\n"
        f"\\usepackage{{{packages}}}\n\\allowdisplaybreaks\n\\begin{{document}}\n\n"
        f"{body.rstrip()}\n\n\\end{{document}}\n"
    )


def to_json(data: dict[str, Any]) -> str:
    import json

    return json.dumps(data, indent=2)


def _widths(grid: Grid) -> list[int]:
    return [max(len(cells.as_text(cell)) for cell in column) for column in zip(*grid, strict=True)]


def _numeric(grid: Grid) -> list[bool]:
    return [any(map(cells.is_number, column[1:])) for column in zip(*grid, strict=True)]


@dataclass(frozen=True, repr=False)
class Table:
    """Rows of cells under a header, with a title above and notes below."""

    title: str | Math
    columns: tuple[str | Math, ...]
    rows: tuple[tuple[Cell, ...], ...]
    notes: tuple[str | Math, ...] = ()
    keys: int = 1  # the leading columns that name a row

    def _grid(self, limit: int) -> tuple[Grid, list[int]]:
        """Header and rows with their widths; a wide table of numbers is turned on its side."""
        grid: Grid = [self.columns, *self.rows]
        widths = _widths(grid)
        if sum(widths) + 2 * len(widths) > limit and len(grid) <= len(widths):
            turned = list(zip(*grid, strict=True))
            narrower = _widths(turned)
            if any(_numeric(grid)) and sum(narrower) + 2 * len(grid) < sum(widths) + 2 * len(
                widths
            ):
                return turned, narrower
        return grid, widths

    def text(self) -> str:
        grid, widths = self._grid(_TEXT_WIDTH)
        # One very long fraction should not pad every other line to its length.
        widths = [min(width, _TEXT_WIDTH) for width in widths]
        pads = [str.rjust if numeric else str.ljust for numeric in _numeric(grid)]
        lines = [
            "  ".join(
                pad(cells.as_text(cell), width)
                for cell, width, pad in zip(row, widths, pads, strict=True)
            ).rstrip()
            for row in grid
        ]
        lines.insert(1, "  ".join("-" * width for width in widths))
        title = [cells.as_text(self.title)] if self.title else []
        return "\n".join([*title, *lines, *map(cells.as_text, self.notes)])

    def stacked(self, others: Sequence["Table"]) -> "Table":
        """This table with the rows and notes of others that have the same columns."""
        tables = (self, *others)
        rows = tuple(row for table in tables for row in table.rows)
        notes = tuple(dict.fromkeys(note for table in tables for note in table.notes))
        return replace(self, rows=rows, notes=notes)

    def data(self) -> dict[str, Any]:
        """The table as plain lists and dicts, ready for JSON."""
        names = [cells.as_text(column) for column in self.columns]
        return {
            "title": cells.as_text(self.title),
            "columns": names,
            "rows": [dict(zip(names, map(cells.as_json, row), strict=True)) for row in self.rows],
            "notes": [cells.as_text(note) for note in self.notes],
        }

    def json(self) -> str:
        return to_json(self.data())

    def csv(self) -> str:
        """The header and rows alone."""
        import csv

        out = io.StringIO()
        grid: Grid = [self.columns, *self.rows]
        csv.writer(out, lineterminator="\n").writerows(map(cells.as_csv, row) for row in grid)
        return out.getvalue()

    def _with_long_numbers_below(self) -> tuple["Table", list[Cell]]:
        """A number too long for a column is rounded there, with a mark that leads to all of it."""
        long: dict[str, Cell] = {}

        def shortened(cell: Cell) -> Cell:
            if isinstance(cell, int) and re.fullmatch("10{6,}", text := cells.as_text(cell)):
                return Math(text[:4], f"$10^{{{len(text) - 1}}}$")
            if (
                not isinstance(cell, int | Exact | Ball)
                or len(text := cells.as_text(cell)) <= _LATEX_NUMBER
            ):
                return cell
            long.setdefault(text, cell)
            rounded, mark = (
                Rounded(Exact(cell) if isinstance(cell, int) else cell, ".10g"),
                list(long).index(text) + 1,
            )
            if len(cells.as_text(rounded)) > 40:  # even the exponent is long
                return Math("below", f"see\\,\\textsuperscript{{({mark})}}")
            return Math(
                cells.as_text(rounded) + " " * 5,
                f"$\\approx {cells.number_latex(rounded)}$\\,\\textsuperscript{{({mark})}}",
            )

        return replace(self, rows=tuple(tuple(map(shortened, row)) for row in self.rows)), list(
            long.values()
        )

    def latex(self, document: bool = False) -> str:
        """A booktabs table. A wide one continues below, and a long one is a longtable."""
        short, long = self._with_long_numbers_below()
        grid, widths = short._grid(_LATEX_WIDTH)
        title = f"\\textbf{{{cells.as_latex(self.title)}}}" if self.title else ""
        if any(_numeric([self.columns, *self.rows])):
            pages = (
                [[row[j] for j in page] for row in grid]
                for page in _pages(widths, self.keys if grid[0] == short.columns else 1)
            )
            parts = [_tabular(page, "" if k else title) for k, page in enumerate(pages)]
        else:
            parts = [_tabular(_wrapped(grid, widths), title)]
        parts += [
            f"{{\\raggedright\\textsuperscript{{({k})}}\\,{cells.broken_latex(cell)}\\par}}"
            for k, cell in enumerate(long, 1)
        ]
        parts += [f"\\noindent {cells.as_latex(note)}" for note in self.notes]
        body = "\n\n".join(parts) + "\n"
        return latex_document(body) if document else body

    def html(self) -> str:
        from html import escape

        def shown(cell: Cell) -> str:
            return escape(cells.as_text(cell))

        def line(row: Sequence[Cell], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{shown(cell)}</{tag}>" for cell in row) + "</tr>"

        header, *rows = self._grid(_TEXT_WIDTH)[0]
        return (
            f"<table><caption>{shown(self.title)}</caption><thead>{line(header, 'th')}</thead>"
            f"<tbody>{''.join(line(row, 'td') for row in rows)}</tbody></table>"
            + "".join(f"<p>{shown(note)}</p>" for note in self.notes)
        )

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html()


def _pages(widths: list[int], keys: int) -> list[list[int]]:
    """Split the columns into runs that fit the page, each led by the key columns."""
    pages = [list(range(keys))]
    for j in range(keys, len(widths)):
        if len(pages[-1]) > keys and sum(widths[i] + 2 for i in (*pages[-1], j)) > _LATEX_WIDTH:
            pages.append(list(range(keys)))
        pages[-1].append(j)
    return pages


def _wrapped(grid: Grid, widths: list[int]) -> Grid:
    """A table of prose, in which long columns share the room that short ones leave."""
    long = [width for width in widths if width > 26]
    room = 1 - sum(width + 3 if width <= 26 else 3 for width in widths) / _LATEX_WIDTH

    def boxed(cell: Cell, width: int) -> Cell:
        if width <= 26:
            return cell
        share = room * (width / sum(long) + 1 / len(long)) / 2
        return Math(
            "",
            f"\\parbox[t]{{{share:.2f}\\linewidth}}{{\\raggedright {cells.as_latex(cell)}\\strut}}",
        )

    return [list(map(boxed, row, widths)) for row in grid]


def _tabular(grid: Grid, title: str) -> str:
    layout = "".join("r" if numeric else "l" for numeric in _numeric(grid))
    header, *rows = (" & ".join(map(cells.as_latex, row)) + r" \\" for row in grid)
    rows = [row + "[3pt]" if "\\frac" in row else row for row in rows]
    head = ["\\toprule", header, "\\midrule"]
    if len(rows) > _LATEX_HEIGHT:
        lines = [f"\\noindent{title}\\nopagebreak"] * bool(title)
        lines += [f"\\begin{{longtable}}{{{layout}}}", *head, "\\endhead", *rows, "\\bottomrule"]
        return "\n".join([*lines, "\\end{longtable}"])
    lines = [f"\\begin{{tabular}}{{{layout}}}", *head, *rows, "\\bottomrule", "\\end{tabular}"]
    return "\n".join(
        ["\\begin{center}", *[title + r"\\*[4pt]"] * bool(title), *lines, "\\end{center}"]
    )
