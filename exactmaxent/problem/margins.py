"""The margins of a table: the share of each combination of the levels of some axes.

Each entry of a margin is one linear constraint, such as E[a == 1 and b == 'bus'] == 2/9.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import Any

from flint import fmpq

from exactmaxent.caching import cached_property
from exactmaxent.display.cells import label_text
from exactmaxent.display.layout import Layout
from exactmaxent.errors import InputError, clip, quoted, unknown
from exactmaxent.formula.mistakes import is_word
from exactmaxent.formula.syntax import written
from exactmaxent.geometry.sets import Linear
from exactmaxent.numeric.arithmetic import readable
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.reading import is_float
from exactmaxent.numeric.real import ONE, ZERO
from exactmaxent.problem import inputs
from exactmaxent.problem.axes import axis_names
from exactmaxent.problem.columns import AxisColumn, require_finite
from exactmaxent.problem.crosstabs import flattened
from exactmaxent.problem.parameters import formula_of
from exactmaxent.problem.vectors import Vector, holds_numbers

_AGREEMENT = 1e-13  # the relative gap up to which float64 estimates take two margins to agree
_ROUNDING = 1e-9  # a greater one is not put down to rounding


def _title(names: Sequence[str]) -> str:
    return f"the margin of {clip(', '.join(names))}"


def _comparisons(layout: Layout, axis: int) -> list[Expr]:
    """For each level of an axis, the condition that a cell has it."""
    name = Expr("name", word=layout.names[axis])
    name = Expr("name", word=name.word, quoted=is_word(name, "pqn") or name.word == "pi")
    levels = (
        Expr("text", word=value) if isinstance(value, str) else formula or written(value)
        for value, formula in zip(*AxisColumn(layout, axis).levels(), strict=True)
    )
    return [Expr("chain", (name, level), "==") for level in levels]


class Margin:
    """The `entries` for the cells of `layout.part(axes)`, where `axes` ascend.

    An array of entries is read exactly only when `shares` is asked for.
    """

    def __init__(self, layout: Layout, axes: tuple[int, ...], entries: Any) -> None:
        self.layout, self.axes, self.entries = layout, axes, entries
        self.part = layout.part(axes)
        self.title = _title(self.part.names)
        if holds_numbers(entries):
            require_finite(entries, self.title)
        if holds_numbers(entries) and entries.min() >= 0 and entries.any():
            self.is_rounded = self.has_fractions = bool((entries != entries.round()).any())
        else:
            self.has_fractions = any(mass.q != 1 for mass in self._masses[0])
            self.is_rounded = self.has_fractions and any(map(is_float, entries))

    @cached_property
    def _masses(self) -> tuple[list[fmpq], fmpq]:
        return inputs.masses(list(self.entries), self.title)

    @property
    def total(self) -> float:
        """About the sum of the entries."""
        if holds_numbers(self.entries):
            return float(self.entries.sum(dtype=float))
        return float(min(self._masses[1], fmpq(10**300)))

    @cached_property
    def shares(self) -> list[fmpq]:
        """The entries over their sum."""
        masses, total = self._masses
        return [mass / total for mass in masses]

    @cached_property
    def rough(self) -> Any:
        """The shares in float64, in the shape of the margin."""
        import numpy as np

        if holds_numbers(self.entries):
            return (self.entries.astype(float) / self.total).reshape(self.part.shape)
        return np.array(list(map(float, self.shares))).reshape(self.part.shape)

    def _targets(self) -> Iterator[Expr]:
        """Each share as a formula, in the parameters if the entries have some."""
        formulas = list(map(formula_of, self.entries))
        if not any(formulas):
            return map(written, self.shares)
        masses, total = self._masses
        terms = tuple(f or written(mass) for f, mass in zip(formulas, masses, strict=True))
        over = Expr("inv", (Expr("add", terms),))
        return (term if total == 1 else Expr("mul", (term, over)) for term in terms)

    @cached_property
    def formulas(self) -> list[Expr]:
        """The constraint of each entry, as it would be written in `where`."""
        cells = product(*(_comparisons(self.layout, axis) for axis in self.axes))
        return [
            Expr("chain", (Expr("E", (Expr("and", cell) if cell[1:] else cell[0],)), share), "==")
            for cell, share in zip(cells, self._targets(), strict=True)
        ]

    def constraints(self) -> list[Linear]:
        parts = zip(self.layout.groups(self.axes), self.shares, self.formulas, strict=True)
        return [
            Linear(dict.fromkeys(cells, ONE), "==", share, source, share, is_margin=True)
            for cells, share, source in parts
        ]

    def summed(self, axes: Sequence[int], exactly: bool) -> list[Any]:
        """The shares of the margin on some of its axes."""
        kept = [self.axes.index(axis) for axis in axes]
        if exactly:
            return [sum(map(self.shares.__getitem__, g), ZERO) for g in self.part.groups(kept)]
        others = tuple(k for k in range(len(self.axes)) if k not in kept)
        return list(self.rough.sum(axis=others).ravel().tolist())


def _shown(share: Any) -> str:
    return readable(share) if isinstance(share, fmpq) else f"{share:.15g}"


def require_agreement(margins: Sequence[Margin], exactly: bool) -> None:
    """Refuse two margins that differ on the axes that they share.

    Unless `exactly` is set, those that hold floats may differ by rounding.
    """
    for first, second in combinations(margins, 2):
        if not (shared := [axis for axis in first.axes if axis in second.axes]):
            continue
        in_floats = not exactly and any(
            m.is_rounded or holds_numbers(m.entries) for m in (first, second)
        )
        sums = (margin.summed(shared, not in_floats) for margin in (first, second))
        for k, (a, b) in enumerate(zip(*sums, strict=True)):
            if abs(a - b) > (_AGREEMENT * a if in_floats else 0):
                common = first.layout.part(shared)
                remedy = "Correct one of them, or leave it out."
                if abs(float(a - b)) <= _ROUNDING * float(a):
                    remedy = "If that is rounding, give counts or fractions" + (
                        ", or use certify=False." if exactly else "."
                    )
                raise InputError(
                    f"{first.title[0].upper()}{first.title[1:]} and {second.title} disagree: they "
                    f"give {clip(', '.join(common.names))} = {clip(label_text(common[k]))} the "
                    f"shares {_shown(a)} and {_shown(b)}. {remedy}"
                )


def _require_scale(margins: Sequence[Margin]) -> None:
    """Entries that are not whole must be shares, or totals with the sum that another margin has."""
    for margin in (margin for margin in margins if margin.has_fractions):
        totals = [1.0, *(other.total for other in margins if other is not margin)]
        allowance = float(inputs.rounding_allowance(margin.entries[:1], len(margin.entries)))
        if all(abs(margin.total - t) > max(allowance, _ROUNDING) * t for t in totals):
            other = next((other for other in margins if other is not margin), None)
            beside = f", while {other.title} sums to {other.total:.12g}" if other else ""
            raise InputError(
                f"The entries of {margin.title} sum to {margin.total:.12g}{beside}. Give shares "
                "that sum to 1, totals with one sum, or whole numbers, which are read as ratios."
            )


def _of_table(table: Any, layout: Layout) -> dict[tuple[int, ...], Vector]:
    """The margin of each axis of an observed table."""
    masses, _ = inputs.masses(list(flattened(table, layout, "margins", 0).entries), "margins")
    return {
        (axis,): Vector([sum(map(masses.__getitem__, g), ZERO) for g in layout.groups([axis])])
        for axis in range(len(layout.names))
    }


def flat_margins(margins: Any, layout: Layout) -> dict[tuple[int, ...], Vector]:
    """The entries of each margin, by its axes in ascending order."""
    if not isinstance(margins, Mapping):
        return {} if margins is None else _of_table(margins, layout)
    found = {}
    for key, data in margins.items():
        names = axis_names(key)
        for name in names:
            if name not in layout.names:
                raise InputError(f"margins: {unknown('axis', name, layout.names)}")
        axes = [layout.names.index(name) for name in names]
        ascending = tuple(sorted(set(axes)))
        if len(ascending) < len(axes) or ascending in found:
            raise InputError(f"The margin {quoted(key)} repeats an axis or a margin. Give it once.")
        title = _title(names)
        entries = flattened(data, layout.part(axes), title[0].upper() + title[1:]).entries
        if axes != sorted(axes):
            places = layout.part(ascending).places([ascending.index(axis) for axis in axes])
            entries = entries[places] if hasattr(entries, "dtype") else [entries[i] for i in places]
        found[ascending] = Vector(entries.copy())
    return found


def read_margins(flat: Mapping[tuple[int, ...], Vector], layout: Layout) -> tuple[Margin, ...]:
    margins = tuple(Margin(layout, axes, found.entries) for axes, found in flat.items())
    _require_scale(margins)
    require_agreement(margins, exactly=False)
    return margins
