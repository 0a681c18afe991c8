"""The symbols, data and numbers of one derivation, in print."""

import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from math import lcm
from typing import Any

import sympy
from flint import arb, fmpq

from exactmaxent.display.cells import Cell, Math, escape_latex, label_text, number_latex
from exactmaxent.display.table import Table
from exactmaxent.formula.sympy_balls import sympy_ball
from exactmaxent.formula.to_sympy import to_sympy
from exactmaxent.numeric.ball import Ball, held
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.numeric.rational import Exact
from exactmaxent.symbolic.forms.symbolic_data import P, Q, SymbolicData
from exactmaxent.symbolic.formulas import pieces
from exactmaxent.symbolic.parts import Part
from exactmaxent.symbolic.printers import Typesetter
from exactmaxent.symbolic.typeset import (
    Display,
    approximation,
    inline,
    join,
    separated,
    together,
    width,
)
from exactmaxent.symbolic.wording import Wording

Formula = list[Math]  # a head with the & to align on, and then terms
_TABULATED = 200
_VECTOR_WIDTH, _LINE_WIDTH = 68, 73
_EXACT_WIDTH = 44  # of a number that is worth giving exactly
IN_FULL = 12  # letters up to which computed frequencies without labels are all listed
SHORT = 62  # the width of a formula that is worth printing
DOTS = Math("...", r"\dots")


def listed(numbers: Sequence[int]) -> str:
    """Indices as a reader counts them, from 1. A long list is shortened."""
    shown = [str(i + 1) for i in numbers]
    if len(shown) > 4 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return rf"{shown[0]}, \dots, {shown[-1]}"
    return ", ".join(shown if len(shown) <= 30 else [*shown[:28], r"\dots", shown[-1]])


def vector(entries: Sequence[Math]) -> Math:
    text, latex = separated(entries)
    is_tall = any(mark in latex for mark in (r"\frac", r"\sqrt"))
    return Math(f"({text})", rf"\left({latex}\right)" if is_tall else f"({latex})")


def slashed(entry: Math) -> Math:
    """A fraction of whole numbers as 1/2, which fits in a line of text."""
    return Math(entry.text, entry.text) if re.fullmatch(r"-?\d+/\d+", entry.text) else entry


def numeral(text: str) -> Math:
    return Math(text, number_latex(text))


class Notation(Wording):
    """What every step of a derivation prints with. The steps call it `s`.

    `show` prints a sympy expression, `least` is I(p̂‖q) in print, and `all` is the sign Σ_i.
    """

    is_thermal = False  # whether a constraint is on an energy

    def __init__(self, data: SymbolicData, digits: int, symbols: Any, multipliers: int = 0) -> None:
        problem = self.problem = data.problem
        super().__init__(symbols, [*problem.columns, *problem.settings], multipliers)
        self.data, self.digits, self.show, self.i = data, digits, Typesetter(), self.role("i")
        self.least, self.all = self.formula(r"I(\hat p\,\|\,q)"), self.formula(r"\sum_i ")
        self.is_brief = digits <= 8  # whether a number can stand in a line of text
        self.show.name(P, self.role("p", self.i))
        self.show.name(Q, self.role("q", self.i))
        for total in data.totals:
            self.show.name(total, self.role("C"))
        for name, symbol in data.parameters.items():
            self.show.name(symbol, self.own(name))
        for symbol, (written, _) in data.columns.items():
            if written.op != "name":
                inner = join(*pieces(written, self._at_letter))
                self.show.name(symbol, Math(f"[{inner.text}]", rf"\mathbf{{1}}\{{{inner.latex}\}}"))
            elif symbol != Q:
                self.show.name(symbol, self.own(written.word, self.i))

    def _at_letter(self, name: str) -> str:
        if name in self.problem.columns:
            return self.own(name, self.i).latex
        return self.role(name, self.i).latex if name == "q" else self.in_formulas(name)

    def letters(self) -> str:
        """The size of the alphabet in words, as in '6 letters'."""
        noun = "state" if self.is_thermal else "letter"
        return f"{self.problem.size} {noun}s" if self.problem.size > 1 else f"one {noun}"

    def exact(self, value: Any) -> Math:
        """A sympy expression in print, with a simple fraction such as 1/2 not as a decimal."""
        if value.is_Rational and value.q < 1000:
            return numeral(str(Exact(value)))
        return self.show(value)

    def in_one_style(self, entries: Sequence[Any]) -> list[Math]:
        """Exact entries: all decimals with equally many places, or else all fractions."""
        if all(isinstance(x, str) for x in entries):
            return [Math(x, rf"\text{{{escape_latex(x)}}}") for x in entries]
        if not all(x.is_Rational for x in entries):
            return list(map(self.exact, entries))
        bottom = lcm(*(x.q for x in entries))
        places = next((k for k in range(1, 18) if 10**k % bottom == 0), 0) * (bottom % 5 == 0)
        numbers = (Exact(fmpq(x.p, x.q)) for x in entries)
        return [numeral(f"{x:.{places}f}" if places else str(x)) for x in numbers]

    def rounded(self, values: Sequence[Ball]) -> list[Math]:
        """Decimals that all end at one place, or all have an exponent if their sizes differ."""
        texts = [f"{x:.{self.digits - 1}e}" for x in values if x.exact != 0]
        sizes = [int(text.partition("e")[2] or 0) for text in texts] or [0]
        is_fixed = min(sizes) >= -4 and max(sizes) - min(sizes) <= 4 and max(sizes) < self.digits
        spec = f".{self.digits - 1 - min(sizes)}f" if is_fixed else f".{self.digits - 1}e"
        return [numeral("0" if x.exact == 0 else format(x, spec)) for x in values]

    def near(self, name: Math, value: Ball) -> Formula:
        """name ≈ value."""
        text, latex = approximation(name, Ball(held(value), self.digits))
        return [Math(text, latex.replace("&", " &", 1))]

    def equal(self, name: Math, value: Any) -> Formula:
        """name = value, for a formula in sympy or in print."""
        if isinstance(value, Math):
            return [join(name, " &= "), value]
        terms = self.show.terms(value) if value.is_Add else [self.exact(value)]
        return [join(name, " &= "), *terms]

    def valued(self, name: Math, formula: Any, value: Ball) -> Formula:
        """name = formula. A number has its digits too, or only those if the formula is long."""
        if formula is not None and (self.data.varies(formula) or formula.is_Rational):
            return self.equal(name, formula)
        if formula is None or width(self.show(formula)) > _EXACT_WIDTH:
            return self.near(name, value)
        return [*self.equal(name, formula), self.and_near(value)]

    def and_near(self, value: Ball) -> Math:
        """≈ value, to go on from an equation."""
        text, latex = self.near(join(""), value)[0]
        return Math(text, latex.replace(" &", "", 1))

    def printed(self, expression: Any) -> Any:
        """A formula in the solver's multipliers, in those that are printed."""
        return expression

    def for_values(self) -> Math | None:
        """'At u = 0.7', for the parameters that are symbols."""
        given = self.data.parameters.values()
        values = [self.equal(self.show(x), self.number(self.data.at.values[x])) for x in given]
        return join("At ", self.in_line(values)) if values else None

    def number(self, value: Any) -> Math:
        """For a sentence: 0.7, or 1/3."""
        return slashed(self.show(value))

    def working(self) -> AbstractContextManager[Any]:
        """The precision at which formulas are checked."""
        return precision(bits_for(self.digits) + 128)

    def ball(self, formula: Any) -> arb:
        return sympy_ball(formula, self.data.at.balls())

    def in_line(self, formulas: Sequence[Formula]) -> Math:
        """Formulas inside a sentence."""
        whole = (join(*pieces) for pieces in formulas)
        return separated(
            [inline(Math(x.text, x.latex.replace(" &", " "))) for x in whole], last=" and "
        )

    def letter(self, i: int) -> Math:
        """A letter as a subscript."""
        if self.problem.letters is None:
            return join(str(i + 1))
        text = label_text(self.problem.letters[i])
        return Math(f"[{text}]", rf"\text{{{escape_latex(text)}}}")

    def by_letter(self, columns: Mapping[Math, Sequence[Math]], head: str = "") -> Math | Table:
        """A table with a row for each letter."""
        if self.problem.size > _TABULATED:
            return self.say(f"The values at the {self.letters()} are not listed here.")
        labels = self.problem.letters
        keys: Sequence[Cell] = (
            list(map(label_text, labels)) if labels else range(1, self.problem.size + 1)
        )
        rows = zip(keys, *(list(map(self._cell, c)) for c in columns.values()), strict=True)
        return Table("", (head or inline(self.i), *map(inline, columns)), tuple(rows))

    def _cell(self, entry: Math) -> Cell:
        if len(entry.text) > 60 and entry.text.replace(".", "").isdigit():
            return Ball(Exact(entry.text), self.digits)  # which a table continues below
        return inline(entry)

    def as_vector(self, entries: Sequence[Any]) -> Math:
        if len(entries) > 7 and not isinstance(entries[0], str):
            steps = {b - a for a, b in pairwise(entries)}
            if len(steps) == 1:
                *first, last = self.in_one_style([*entries[:3], entries[-1]])
                return vector([*map(slashed, first), DOTS, slashed(last)])
        return vector(list(map(slashed, self.in_one_style(entries))))

    def given(
        self, columns: Mapping[tuple[Math, Math], Sequence[Any]], more: Sequence[Formula] = ()
    ) -> list[Part]:
        """The data, to end a sentence. Each column has its name, and its name at a letter."""
        formulas, long = list(more), {}
        for (name, entry), values in columns.items():
            if len(set(values)) == 1 and len(values) > 2:
                formulas.append(self.equal(entry, slashed(self.in_one_style(values[:1])[0])))
            elif (
                width(shown := self.as_vector(values)) <= _VECTOR_WIDTH and not self.problem.letters
            ):
                formulas.append(self.equal(name, shown))
            else:
                long[entry] = self.in_one_style(values)
        if not long:
            if sum(width(join(*x)) for x in formulas) < 60 and "frac" not in str(formulas):
                return [join("where ", self.in_line(formulas), ".")] if formulas else []
            return [join("where"), together(formulas)]
        opening = join("where ", self.in_line(formulas), ", and") if formulas else join("where")
        return [join(opening, " the data are as follows."), self.by_letter(long)]

    def columns_in(self, *formulas: Any) -> dict[tuple[Math, Math], Sequence[Any]]:
        """The user's columns that these formulas use, also inside conditions."""
        written = [
            c.written
            for symbol, c in self.data.columns.items()
            if symbol != Q and sympy.Tuple(*formulas).has(symbol)
        ]
        return self.columns_named({name for node in written for name in node.names()})

    def columns_named(self, names: set[str]) -> dict[tuple[Math, Math], Sequence[Any]]:
        symbolic = {
            c.written.word: c.entries
            for s, c in self.data.columns.items()
            if c.written.op == "name" and s != Q
        }
        return {
            (self.own(name), self.own(name, self.i)): symbolic.get(name)
            or [x if isinstance(x, str) else to_sympy(x) for x in self.problem.columns[name]]
            for name in self.problem.columns
            if name in names
        }

    def law(self) -> tuple[dict[tuple[Math, Math], Sequence[Any]], list[Formula]]:
        """q as a column, or as a formula with the columns that it uses."""
        if self.data.weight is None:
            return {(self.role("q"), self.role("q", self.i)): self.data.q}, []
        shapes = [r"q_i &= @w/C", r"C &= \sum_i @w"] if self.data.totals else [r"q_i &\propto @w"]
        weight = self.show.factor(self.data.weight)
        if self.data.totals and r"\frac" in weight.latex:
            shapes[0] = r"q_i &= C^{-1} @w"
        return self.columns_in(self.data.weight), [[self.formula(x, w=weight)] for x in shapes]

    def held(self) -> list[Formula]:
        """The parameters that are not symbols here, for the formulas that still name them."""
        names = (name for name in self.problem.settings if name not in self.data.parameters)
        return [
            self.equal(self.own(n), self.show(to_sympy(self.problem.settings[n]))) for n in names
        ]

    def frequencies(self, p: Sequence[Ball], name: Math | None = None) -> Formula | Math | Table:
        """Computed frequencies: as a vector if they fit a line, in part if they are many."""
        name = name or self.formula(r"\hat p")
        if len(p) > IN_FULL and not self.problem.letters and self.digits <= 15:
            *first, last = self.rounded([*p[: 3 if self.digits < 9 else 2], p[-1]])
            return [self.formula(r"@a &\approx @b", a=name, b=vector([*first, DOTS, last]))]
        shown = self.rounded(p)
        if width(vector(shown)) <= _VECTOR_WIDTH and not self.problem.letters:
            return [self.formula(r"@a &\approx @b", a=name, b=vector(shown))]
        return self.by_letter({self.formula("@a_i", a=name): shown})

    def outcome(self, p: Sequence[Ball], values: Sequence[Formula]) -> list[Part]:
        """The computed frequencies and some values, to end a sentence."""
        shown = self.frequencies(p)
        if isinstance(shown, list):
            return self.with_values([shown], values)
        if not isinstance(shown, Table):
            return [join("a distribution with"), together(values), shown]
        return [join("the distribution below, with"), together(values), shown]

    def with_values(
        self, p: Sequence[Formula], values: Sequence[Formula], end: str = "."
    ) -> list[Part]:
        """The distribution and its values: on one line if they fit."""
        gap, link = Math(",   ", r", \qquad "), Math("  with  ", r" \quad\text{with}\quad ")
        left, right = (separated([join(*x) for x in part], gap) for part in (p, values))
        if width(whole := join(left, link, right)) + 3 * (len(p) + len(values) - 2) <= _LINE_WIDTH:
            return [together([[whole]], end)]
        if self.is_brief and width(right) < 45 and all(len(x) == 1 for x in values):
            return [together(p, ","), join("with ", self.in_line(values), end)]
        return [together(p, ","), join("with"), together(values, end)]

    def attained(self, where: Math | None, is_entropic: bool, name: str = "") -> Math:
        """'For 0 < u < 1, the minimum is attained at'."""
        rest = f"he {'maximum' if is_entropic else 'minimum'} is attained at{name}"
        return join(where, ", t", rest) if where else join("T", rest)


def merged(parts: Sequence[Part | None]) -> tuple[Part, ...]:
    """The parts of a step, with neighbouring sentences as one paragraph."""
    found: list[Part] = []
    for part in parts:
        if isinstance(part, Math) and found and isinstance(found[-1], Math):
            found[-1] = join(found[-1], " ", part)
        elif part is not None and not (isinstance(part, Display) and not part.lines):
            found.append(part)
    return tuple(found)
