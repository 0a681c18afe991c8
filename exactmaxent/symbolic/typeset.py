"""Printed formulas, joined and set on lines that fit the page. It does not import sympy."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from exactmaxent.display.cells import Math, number_latex
from exactmaxent.numeric.ball import Ball

_LINE = 70  # visible characters
RELATIONS = {
    "==": Math(" = ", " = "),
    "<=": Math(" <= ", r" \le "),
    ">=": Math(" >= ", r" \ge "),
    "<": Math(" < ", " < "),
    ">": Math(" > ", " > "),
    "!=": Math(" != ", r" \ne "),
    "~": Math(" ~ ", r" \approx "),
}


class Display(NamedTuple):
    """Formulas set on lines of their own. Each has one & to align on, or a lone one has none.

    Prose may refer to it by its `label`. It then has a `number`.
    """

    lines: tuple[Math, ...]
    label: str = ""
    number: int = 0

    def latex(self, environment: str) -> str:
        body = " \\\\\n".join(line.latex for line in self.lines)
        return f"\\begin{{{environment}}}\n{body}\n\\end{{{environment}}}"


def join(*parts: Math | str) -> Math:
    """A string is the same in both forms, except that & is only for LaTeX."""
    both = [part if isinstance(part, Math) else Math(part.replace("&", ""), part) for part in parts]
    return Math("".join(part.text for part in both), "".join(part.latex for part in both))


def separated(items: Sequence[Math], joint: Math | str = ", ", last: str | None = None) -> Math:
    """The items with `joint` between them, or `last` before the last."""
    marks = ["", *[joint] * (len(items) - 2), last or joint]
    return join(*(join(mark, item) for mark, item in zip(marks, items, strict=False)))


def powered(base: Math, exponent: int) -> Math:
    """A base that needs no brackets, to a positive whole power."""
    return (
        base if exponent == 1 else Math(f"{base.text}^{exponent}", f"{base.latex}^{{{exponent}}}")
    )


def term_sign(negative: bool, first: bool) -> str:
    """What stands before the size of a term in a sum."""
    if first:
        return "-" if negative else ""
    return " - " if negative else " + "


def inline(formula: Math) -> Math:
    """The formula between dollar signs, for a sentence or a table."""
    return Math(formula.text, f"${formula.latex}$")


def approximation(name: Math, value: Ball) -> Math:
    """name ≈ value, with a long decimal continued on further lines."""
    shown, relation = (
        Math(str(value), number_latex(value)),
        RELATIONS["==" if value.exact == 0 else "~"],
    )
    runs = re.findall(r"[-\d.]{1,60}(?: \\times.*)?|.+", shown.latex)
    return join(name, "&", relation, Math(shown.text, r" \\ &\qquad ".join(runs)))


def broken(head: Math | str, terms: Sequence[Math], tail: Math | str = "") -> Display:
    """head, the terms and tail, on as many lines as they need. `head` holds the &."""
    lines = [join(head)]
    for number, term in enumerate(terms):
        if number and _width(lines[-1]) + _width(term) > _LINE:
            lines.append(Math("   ", r"&\quad"))
        lines[-1] = join(lines[-1], term)
    lines[-1] = join(lines[-1], tail)
    return Display(tuple(lines))


def chain(sides: Sequence[Sequence[Math]], relations: Sequence[str]) -> Display:
    """Sides joined by relations: on one line if they fit, or else aligned on the relations."""
    first, *rest = sides
    links = [(RELATIONS[r], side) for r, side in zip(relations, rest, strict=True)]
    whole = join(*first, *(part for relation, side in links for part in (relation, *side)))
    if _width(whole) <= _LINE:
        return Display((join("&", whole),))
    head = join(*first)
    lines = list(broken("&", first).lines) if _width(head) > _LINE // 4 else []
    for relation, side in links:
        lines += broken(join("" if lines else head, "&", relation), side).lines
    return Display(tuple(lines))


def width(formula: Math) -> int:
    """About how many characters wide a formula is when typeset.

    The parts of a fraction stand above each other, and exponents are small.
    """
    latex, count = formula.latex, 1
    while count:
        latex = re.sub(r"(?<!frac)(?<!})(\^?){([^{}]*)}", _flattened, latex)
        latex, count = re.subn(r"\\[td]?frac{([^{}]*)}{([^{}]*)}", _stacked, latex)
        count += bool(re.search(r"(?<!frac)(?<!}){[^{}]*}", latex))
    return _width(Math("", latex))


def _flattened(group: re.Match[str]) -> str:
    return (
        "1" * (_width(Math("", group[2].replace(" ", ""))) * 3 // 4)
        if group[1]
        else f" {group[2]} "
    )


def _stacked(fraction: re.Match[str]) -> str:
    return "1" * max(_width(Math("", part)) for part in fraction.groups())


def together(formulas: Sequence[Sequence[Math]], end: str = ".", label: str = "") -> Display:
    """Formulas side by side if they fit. Each is a head with its &, and then terms."""
    whole = [join(*pieces) for pieces in formulas]
    if sum(width(formula) + 5 for formula in whole) <= _LINE + 8:
        gap = Math(",   ", r", \qquad ")
        line = join(separated(whole, gap), end)
        return Display((Math(line.text, re.sub("(^| )&", " ", line.latex).strip()),), label)
    lines: list[Math] = []
    for k, (pieces, formula) in enumerate(zip(formulas, whole, strict=True), 1):
        mark = "," if k < len(whole) else end
        fits = width(formula) <= _LINE
        lines += [join(formula, mark)] if fits else broken(pieces[0], pieces[1:], mark).lines
    return Display(tuple(lines), label)


def _width(formula: Math) -> int:
    """As `width`, but with fractions and exponents set in line."""
    wide = re.sub(r"\\(sum|Bigl|Bigr)", "WW", formula.latex)
    marks = re.sub(r"\\(left|right|frac|text)|[{}^_&]|\s", "", wide)
    return len(re.sub(r"\\[a-zA-Z]+", "W", marks)) + 2 * len(re.findall(" [-+=] ", formula.latex))
