"""From a user's terms to a matrix with a row for each coefficient."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from exactmaxent.errors import InputError, clip, quoted
from exactmaxent.formula.syntax import CONDITIONS, parse
from exactmaxent.inference.estimating.equations import Equations, blocks
from exactmaxent.inference.estimating.sample import Sample
from exactmaxent.inference.estimating.sheets import DECIMAL
from exactmaxent.numeric.expr import Expr

INTERCEPT = "intercept"
UNIT = Expr("number", word="1")

# Of a term's size, the share that the terms before it must leave unexplained. The search works
# with squares, in which less would be lost to rounding.
_DISTINCT = 2e-6
_CATEGORY = re.compile(r"category\s*\(\s*(\w+|`[^`]+`)\s*\)")
_MISSING = frozenset(("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "."))


class Regressor(NamedTuple):
    """One row of the matrix. `term` is the name of what the user gave, which may make several."""

    name: str
    term: str
    node: Expr


class Parsed(NamedTuple):
    """Some texts as `nodes`. Those that are no plain column are the `formulas`, in that order."""

    nodes: dict[str, Expr]
    columns: frozenset[str]
    formulas: Equations


def texts(given: Any, argument: str) -> tuple[str, ...]:
    """One formula, or any collection of them."""
    is_many = hasattr(given, "__iter__") and not isinstance(given, str | set | frozenset | range)
    items = tuple(given) if is_many and getattr(given, "ndim", 1) != 0 else (given,)
    if not all(isinstance(item, str) for item in items):
        raise InputError(
            f"{argument} is {quoted(given)}, but it must be a list of the names of columns, or of "
            "formulas in them, such as ['age', 'log(weight)']."
        )
    return tuple(item.strip() for item in items)


def _parse(text: str) -> Expr:
    """category(g) is the column g."""
    return parse(found[1] if (found := _CATEGORY.fullmatch(text)) else text)


def _refuse_sums(items: Sequence[str], given: Parsed, role: str) -> None:
    """In other programs, a + b stands for two terms, so it needs brackets to be one."""
    for text in items:
        if given.nodes[text].op == "add" and "+" in _unbracketed(text):
            added = [u for u in given.nodes[text].args if u.op != "neg" and set(u.names())]
            if len(added) > 1:
                raise InputError(
                    f"The {role} {clip(text)} would have one coefficient for the whole sum. Give "
                    f"each {role} by itself, or write ({clip(text)}) if the sum is meant."
                )


def _unbracketed(text: str) -> str:
    """The characters that stand outside all brackets."""
    depths = accumulate((c == "(") - (c == ")") for c in text)
    return "".join(c for c, depth in zip(text, depths, strict=True) if not depth)


def categorical_columns(data: Any, names: Iterable[str]) -> set[str]:
    """Those to which pandas or Polars gives a type of categories."""
    if not isinstance(data, Mapping) and not hasattr(data, "columns"):
        return set()
    types = ((name, getattr(data[name], "dtype", None)) for name in names if name in data)
    return {name for name, dtype in types if type(dtype).__name__.startswith(("Categ", "Enum"))}


@lru_cache(maxsize=16)
def parsed(items: tuple[str, ...]) -> Parsed:
    """A simulation repeats its terms, and parsing them takes as long as a small fit."""
    nodes = {text: _parse(text) for text in items}
    others = [
        Expr("mul", (UNIT, node)) if node.op in CONDITIONS else node
        for node in nodes.values()
        if node.op != "name"
    ]
    columns = frozenset(node.word for node in nodes.values() if node.op == "name")
    return Parsed(nodes, columns, Equations(others or [UNIT], ()))


def row_number(sample: Sample, i: Any) -> int:
    return int(i if sample.kept is None else sample.kept[i]) + 1


def evaluated(given: Parsed, sample: Sample) -> dict[str, Any]:
    """The values of each text. Those of a column of text stay text."""
    found = {t: sample.columns[node.word] for t, node in given.nodes.items() if node.op == "name"}
    if others := [text for text in given.nodes if text not in found]:
        rows = sample.formulas.values(sample.columns, sample.size, ())
        for j, i in np.argwhere(~np.isfinite(rows)):
            raise InputError(
                f"{clip(others[j])} is undefined at observation {row_number(sample, i)}. Look for "
                "a division by zero, or a logarithm or root out of its range."
            )
        found |= zip(others, rows, strict=True)
    return found


def require_words(node: Expr, column: Any, sample: Sample) -> None:
    """Refuse text that looks more like a gap in the data than like a category."""
    levels = set(entries := column.tolist())
    words = sorted(level for level in levels if not DECIMAL.fullmatch(level))
    if gaps := sorted(levels & _MISSING):
        word, cause = gaps[0], "which marks a missing value"
    elif len(levels) > 2 * len(words) > 0:
        word, cause = words[0], "but otherwise numbers"
    else:
        return
    raise InputError(
        f"The column '{clip(node.word)}' holds {quoted(word)} at observation "
        f"{row_number(sample, entries.index(word))}, {cause}. Fill in a value there, or remove the "
        f"row. The term category({clip(node)}) would take each value as a category."
    )


def _levels(name: str, column: Any, is_counted: bool) -> tuple[list[str], Any]:
    """The values of a column in sorted order, and the place of each entry among them."""
    values = sorted(set(entries := column.tolist()))
    levels = [v if isinstance(v, str) else repr(v).removesuffix(".0") for v in values]
    if len(levels) == 1:
        raise InputError(f"The column '{clip(name)}' holds only '{clip(levels[0])}'. Leave it out.")
    places = {value: k for k, value in enumerate(values)}
    codes = np.fromiter(map(places.__getitem__, entries), int, len(entries))
    if (counts := np.bincount(codes)).min() == 1 and not is_counted:
        raise InputError(
            f"Only one row of the column '{clip(name)}' holds '{clip(levels[counts.argmin()])}', "
            "so the model fits it exactly, and its error is unknown. Merge it with another value, "
            "or remove the row."
        )
    return levels, codes


class ModelMatrix:
    """`rows` has the intercept, then each term; a column of text gives indicators less the first.

    So do category(g) and the `categorical` columns, and `baselines` has the first value of each.
    `role` is "term" or "instrument". Dependent rows are refused, by name.
    """

    def __init__(
        self,
        items: Sequence[str],
        given: Parsed,
        values: dict[str, Any],
        sample: Sample,
        categorical: Set[str],
        role: str,
    ) -> None:
        _refuse_sums(items, given, role)
        self.baselines: list[str] = []
        self.regressors = [Regressor(INTERCEPT, INTERCEPT, UNIT)]
        sources: list[tuple[Any, int | None]] = [(1.0, None)]
        for text in items:
            node, column = given.nodes[text], values[text]
            name = node.word if node.op == "name" else text
            if any(name == old.term for old in self.regressors):
                remedy = "Rename the column" if name == INTERCEPT else "Give it once"
                raise InputError(f"There is already a {role} named '{clip(name)}'. {remedy}.")
            is_text = column.dtype.kind == "O"
            is_declared = name in categorical or _CATEGORY.fullmatch(text)
            if not (is_text or is_declared):
                self.regressors.append(Regressor(name, name, node))
                sources.append((column, None))
                continue
            if not is_declared:
                require_words(node, column, sample)
            levels, codes = _levels(name, column, sample.counts is not None)
            self.baselines.append(f"{name}[{levels[0]}]")
            for k, level in enumerate(levels[1:], 1):
                test = Expr(
                    "chain", (node, Expr("text", word=level) if is_text else parse(level)), "=="
                )
                self.regressors.append(Regressor(f"{name}[{level}]", name, test))
                sources.append((codes, k))
        if len(sources) >= sample.size:
            raise InputError(
                f"The {role}s make {len(sources)} columns with the intercept, but the data has "
                f"only {sample.size} rows. Use fewer {role}s, or more rows."
            )
        sample.require_room(len(sources), copies=4)
        self.rows = np.empty((len(sources), sample.size))
        for row, (source, code) in zip(self.rows, sources, strict=True):
            row[:] = source if code is None else source == code
        self._role = role
        self._standardise()

    def _standardise(self) -> None:
        """Set the rows' root mean squares `sizes`, and a `whitening` to orthonormal rows."""
        rows, count = self.rows, self.rows.shape[1]
        means = rows.sum(axis=1) / count
        means[0] = 0
        centred = (rows[:, part] - means[:, None] for part in blocks(count, 4096))
        products: Any = sum(block @ block.T for block in centred) / count
        self.sizes = np.sqrt(products.diagonal() + means**2)
        for k in (k for k, size in enumerate(self.sizes.tolist()) if not 1e-100 < size < 1e100):
            if not rows[k].any():
                raise self._dependence(products)
            name = clip(self.regressors[k].name)
            raise InputError(
                f"The {self._role} {name} is too large or too small. Change its units."
            )
        try:
            triangle = np.linalg.cholesky(products)
        except np.linalg.LinAlgError:
            raise self._dependence(products) from None
        if not (triangle.diagonal() > _DISTINCT * self.sizes).all():
            raise self._dependence(products)
        self.whitening = np.linalg.inv(triangle)
        self.whitening[:, 0] -= self.whitening @ means

    def _dependence(self, products: Any) -> InputError:
        """The error for the first row that those before it all but determine."""
        spreads, role, slopes = np.sqrt(products.diagonal()), self._role, np.zeros(0)
        for k in range(1, len(products)):
            slopes = np.linalg.solve(products[1:k, 1:k], products[1:k, k])
            left = math.sqrt(max(products[k, k] - slopes @ products[1:k, k], 0))
            if left <= 1.01 * _DISTINCT * self.sizes[k]:
                break
        name = clip(self.regressors[k].name)
        if not np.ptp(self.rows[k]):
            return InputError(f"The {role} {name} is constant, as the intercept is. Leave it out.")
        if spreads[k] <= 1e3 * left:
            return InputError(
                f"The {role} {name} varies too little beside its size to be told from the "
                f"intercept in float64. Subtract a constant from it, such as {self.rows[k, 0]:.9g}."
            )
        others = np.flatnonzero(abs(slopes) * spreads[1:k] > 1e-4 * spreads[k]) + 1
        names = ", ".join(self.regressors[j].name for j in others)
        return InputError(
            f"The {role} {name} is collinear with {clip(names, 200)} and the intercept, to five "
            "digits or more. Leave out one of them, or centre a column before taking its powers."
        )
