"""A number that was printed from an entry of a column means what that entry means.

In f"E[x] == {x[3]}" the digits show neither the width of the float nor the grid of its column.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from flint import fmpq

from exactmaxent.formula.syntax import number, written
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.reading import FLOAT32, figures, is_float, to_rational
from exactmaxent.numeric.spacing import in_column

_LONGEST = 10**5  # entries of a column that is read whole for this


def is_long_number(node: Expr) -> bool:
    """Whether a node is a float as Python prints it, with more digits than a float32 keeps."""
    if node.op != "number" or len(node.word) <= FLOAT32.typed:
        return False
    return figures(node.word) > FLOAT32.typed and repr(float(node.word)) == node.word


def _meant(text: str, columns: Iterable[Any]) -> set[fmpq]:
    found, value = set(), float(text)
    for column in columns:
        entries = column if len(column) <= _LONGEST else ()
        if getattr(getattr(column, "dtype", None), "kind", "O") == "f":
            import numpy as np

            with np.errstate(over="ignore"):
                entries = column[abs(column) == column.dtype.type(value)][:1]
        for entry in entries:
            if is_float(entry) and value in (abs(float(entry)), abs(float(str(entry)))):
                meant = in_column(column) if len(column) <= _LONGEST else {}
                found.add(abs(to_rational(meant.get(entry, entry), "An entry")))
                break
    return found


def with_entries(formula: Expr, columns: Mapping[str, Any]) -> Expr:
    """The formula, with each long number that an entry of its columns explains replaced."""
    if not formula.has(is_long_number):
        return formula
    images = {}
    for node in filter(is_long_number, formula.walk()):
        meant = _meant(node.word, (columns[name] for name in columns.keys() & set(formula.names())))
        if len(meant) == 1 and number(node) not in meant:
            images[node] = written(meant.pop())
    return formula.replaced(images.get) if images else formula
