"""What every result shares: it is shown and exported through its table."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Self

from exactmaxent.display.cells import Cell, Labelled, Math, Rounded, escape_latex, label_text
from exactmaxent.display.layout import Layout
from exactmaxent.display.pivot import CellHead
from exactmaxent.display.table import Table, latex_document, to_json
from exactmaxent.errors import InputError, flag
from exactmaxent.numeric.rational import Exact

SHOWN_ROWS = 24
SHOWN_LEVELS = 8  # the columns of a large table's last axis


def indexed(
    name: str, size: int, latex: str | None = None, letters: Sequence[Hashable] | None = None
) -> tuple[Math, ...]:
    """Column heads such as p1 .. pm, or p[yes] and p[no] if the letters have labels."""
    if letters is None:
        return tuple(Math(f"{name}{i}", f"${latex or name}_{{{i}}}$") for i in range(1, size + 1))
    kind = CellHead if isinstance(letters, Layout) and letters.names[1:] else Labelled
    heads = tuple(
        kind(f"{name}[{text}]", f"${latex or name}_{{\\textrm{{{escape_latex(text)}}}}}$")
        for text in map(label_text, islice(letters, size))
    )
    for head in heads if kind is CellHead else ():
        vars(head)["layout"] = letters
    return heads


def not_for_coq(cause: str) -> InputError:
    """The error for an answer that has no certificate, which says what does have one."""
    return InputError(
        f"{cause}, so there is no certificate for Coq. There is one for the digits of iprojection, "
        "the types of maxprob, and the verdict 'holds' of verify on maxprob, expoc, sanov or clln. "
        "Each needs independent draws from a rational q, and linear constraints with rational "
        "numbers that all hold at once."
    )


def _is_long(cell: Cell) -> bool:
    return (
        isinstance(cell, Exact)
        and cell.numerator.bit_length() + cell.denominator.bit_length() > 140
    )


@dataclass(frozen=True, repr=False, eq=False)
class Result(ABC):
    """An immutable answer. Exports are complete; printing shortens long fractions and tables.

    letters: the labels of the problem's letters, or None if they have none.
    proved: False if any part of the answer is an estimate or in doubt. Each kind of result has it.
    """

    letters: tuple[Hashable, ...] | None = field(default=None, kw_only=True)

    def _labelled(self, letters: tuple[Hashable, ...] | None) -> Self:
        return self if letters is None else replace(self, letters=letters)

    @abstractmethod
    def table(self) -> Table:
        """The answer as a table.

        >>> em.expoc(em.Problem(q=[1, 3]), 4).table().rows[0][:3]
        (4, 1/4, 3/4)
        """

    def preface(self) -> tuple[Table, ...]:
        """Tables that come before the main one, except in CSV."""
        return ()

    def data(self) -> dict[str, Any]:
        """The content of the JSON export.

        >>> em.expoc(em.Problem(q=[1, 3]), 4).data()["rows"][0]["p2"]
        '3/4'
        """
        return self.table().data()

    def text(self) -> str:
        """The whole answer as aligned text.

        >>> em.expoc(em.Problem(q=[1, 3]), 4).text().splitlines()[0]
        'ExpOc frequencies'
        """
        return "\n\n".join(table.text() for table in (*self.preface(), self.table()))

    def json(self) -> str:
        """The answer as JSON. Fractions are strings, and a ball has its decimal and its bounds.

        >>> '"p2": "3/4"' in em.expoc(em.Problem(q=[1, 3]), 4).json()
        True
        """
        return to_json(self.data())

    def csv(self) -> str:
        """The header and rows of the main table, as CSV.

        >>> em.expoc(em.Problem(q={"a": 1, "b": 3}), 4).csv().splitlines()[0]
        'n,p[a],p[b],method'
        """
        return self.table().csv()

    def latex(self, document: bool = False) -> str:
        """The answer in LaTeX, for the packages amsmath, booktabs and longtable.

        document: wrap it so that it compiles alone.

        >>> "frac{3}{4}" in em.expoc(em.Problem(q=[1, 3]), 4).latex()
        True
        """
        body = "\n\\bigskip\n".join(table.latex() for table in (*self.preface(), self.table()))
        return latex_document(body) if flag("document", document) else body

    def coq(self, *, budget: float | None = None) -> str:
        """A file in which Coq checks the answer, with nothing but its standard library.

        On a rational polytope there is one for the digits of an I-projection, the MaxProb types,
        and a verdict "holds". Any other result raises InputError.

        budget: the seconds allowed for writing it, 60 by default.

        >>> "[[1; 2];\\n     [2; 1]]" in em.maxprob(em.Problem(q=[1, 1]), 3).coq()
        True
        """
        raise not_for_coq(f"This result is of the kind {type(self).__name__}")

    def _to_print(self) -> Table:
        """The table that `repr` and a notebook start from, before it is shortened."""
        return self.table()

    def _briefs(self) -> list[Table]:
        """The tables that `repr` and a notebook show."""
        first, *rest = (whole := self._to_print()).shaped()
        width = 2 * SHOWN_ROWS if first is whole else first.keys + SHOWN_LEVELS
        return [self._brief(first, width), *(self._brief(t, 2 * SHOWN_ROWS) for t in rest)]

    def _brief(self, table: Table, width: int) -> Table:
        rows, columns, notes = table.rows[:SHOWN_ROWS], table.columns[:width], table.notes
        rows = tuple(row[: len(columns)] for row in rows)
        if len(rows) < len(table.rows) or len(columns) < len(table.columns):
            notes += ("Only the start of the table is shown; .text() gives more.",)
        if any(_is_long(cell) for row in rows for cell in row):
            notes += ("Long exact fractions are shown rounded; .text() gives them in full.",)
            rows = tuple(
                tuple(
                    Rounded(c, ".15g") if isinstance(c, Exact) and _is_long(c) else c for c in row
                )
                for row in rows
            )
        return replace(table, columns=columns, rows=rows, notes=notes)

    def __eq__(self, other: object) -> bool:
        """Results are equal when they report the same, since two balls cannot be proved equal."""
        return (
            type(other) is type(self) and isinstance(other, Result) and self.data() == other.data()
        )

    def __hash__(self) -> int:
        return hash(self.json())

    def __repr__(self) -> str:
        return "\n\n".join(table.text() for table in (*self.preface(), *self._briefs()))

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in (*self.preface(), *self._briefs()))
