"""What a table cell can hold, and how each kind reads in each format."""

import re
import sys
import unicodedata
from collections.abc import Hashable
from typing import Any, NamedTuple, TypeAlias

from exactmaxent.errors import InputError, clip, quoted
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.rational import Exact, Integer


class Math(NamedTuple):
    """A symbol or sentence of our own, with its plain and its LaTeX form."""

    text: str
    latex: str


class Labelled(Math):
    """A symbol with a user's label in it, which is escaped in the LaTeX. HTML shows the text."""

    __slots__ = ()


def prose(latex: str) -> Math:
    """Our own LaTeX sentence, with a plain form made by stripping its markup."""
    text = re.sub(r"\\(hat|bar) ?(\\?\w+)", r"\2-\1", latex)
    for markup, plain in (
        (r"\|", "||"),
        (r"\,", ""),
        (r"\to", "->"),
        (r"\le ", "<= "),
        (r"\ge ", ">= "),
        (r"\infty", "infinity"),
        (r"\cdot", "*"),
    ):
        text = text.replace(markup, plain)
    return Math(re.sub(r"[\\${}]", "", text), latex)


def markup(latex: str, text: str | None = None) -> Math:
    """LaTeX that is written out as it is, for a derivation or a table.

    latex: the LaTeX, with dollar signs around its mathematics.
    text: its plain form. By default the markup is stripped.

    >>> em.markup(r"$\\hat p_1$").text
    'p_1-hat'
    """
    for part in (latex, "" if text is None else text):
        if not isinstance(part, str):
            raise InputError(f"markup was given {quoted(part)}, which is not text. Give a string.")
    return prose(latex) if text is None else Math(text, latex)


class Rounded(NamedTuple):
    """A number shown with a format specification; JSON keeps it whole."""

    value: Exact | Ball
    spec: str


class Numeral(str):
    """The text of a number, kept so that a layout writes it only once."""


Cell: TypeAlias = str | Math | bool | int | float | Exact | Ball | Rounded | None
_NUMBERS = (Numeral, int, float, Ball, Rounded, Exact)

_LATEX_SPECIALS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"${character}$" for character in "<>|*"},
    **{character: f"{{{character}}}" for character in "[]"},  # or \\ would take them as its option
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': "''",
    "`": r"\`{}",
}
_ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0308": '"',
    "\u030c": "v",
}
_EXPONENT = re.compile(r"e\+?(-?)0*(\d+)")
_GREEK_CAPITALS = "ΓΔΘΛΞΠΣΥΦΨΩ"
_SIGNS = {"≤": r"$\le$", "≥": r"$\ge$", "≠": r"$\ne$", "−": "$-$", "×": r"$\times$", "ß": r"\ss{}"}


def _latex_character(character: str) -> str:
    if character.isascii():
        return _LATEX_SPECIALS.get(character, character if character.isprintable() else " ")
    if character in _GREEK_CAPITALS or ("α" <= character <= "ω" and character not in "ος"):
        name = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.title() if character.isupper() else name.lower()}$"
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return _SIGNS.get(character, f"(U+{ord(character):04X})")  # pdfLaTeX has no glyph for it


def escape_latex(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9 ]", lambda found: _latex_character(found[0]), text)


def running_text(latex: str) -> str:
    """Prose with its ties, its dashes and the escapes of `escape_latex` as plain characters."""
    plain = {"~": "\N{NO-BREAK SPACE}", "---": "\N{EM DASH}", "--": "\N{EN DASH}"}
    plain |= {_LATEX_SPECIALS[character]: character for character in "&%#_{}[]~^"}
    return re.sub("|".join(map(re.escape, plain)), lambda found: plain[found[0]], latex)


def label_text(label: Hashable) -> str:
    """A letter's label on one line."""
    text = ", ".join(map(label_text, label)) if isinstance(label, tuple) else str(label)
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None:
        return ""
    if isinstance(cell, Math):
        return cell.text
    if isinstance(cell, Rounded):
        return format(cell.value, cell.spec)
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return clip(Integer(cell) if isinstance(cell, int) else cell, sys.maxsize)


def is_number(cell: Cell) -> bool:
    return type(cell) not in (str, Math, bool) and isinstance(cell, _NUMBERS)


def written(cell: Cell) -> str | Math:
    """A cell that reads the same as text and as LaTeX, and is quick to read again."""
    if isinstance(cell, str | Math):
        return cell
    return Numeral(as_text(cell)) if is_number(cell) else as_text(cell)


def number_latex(cell: Cell) -> str:
    """A number in math mode, with exactly the digits of its text."""
    text = as_text(cell)
    if fraction := re.fullmatch(r"(-?)(\d++)/(\d++)", text):
        return f"{fraction[1]}\\frac{{{fraction[2]}}}{{{fraction[3]}}}"
    return _EXPONENT.sub(lambda e: f" \\times 10^{{{e[1]}{e[2]}}}", text).replace("+/-", r"\pm")


def broken_latex(cell: Cell) -> str:
    """A long number as a paragraph, which may break after every ten digits."""
    text = _EXPONENT.sub(r"$\\times 10^{\1\2}$", as_text(cell))
    runs = re.findall(r"\$.*\$|[^$]{1,10}", text)
    return "%\n\\allowbreak ".join(
        run.replace("-", "$-$") if run[0] == "-" else run for run in runs
    )


def as_latex(cell: Cell) -> str:
    if isinstance(cell, Math):
        return cell.latex
    return f"${number_latex(cell)}$" if is_number(cell) else escape_latex(as_text(cell))


def as_csv(cell: Cell) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = as_text(cell)
    return "'" + text if not is_number(cell) and re.match(r"\s*[=+\-@]|[\t\r]", text) else text


def as_json(cell: Cell) -> Any:
    """Numbers that a JSON reader could round travel as strings."""
    if isinstance(cell, Rounded):
        return as_json(cell.value)
    if isinstance(cell, Ball):
        lower, upper = cell.bounds()
        return {"decimal": str(cell), "lower": lower, "upper": upper}
    if cell is None or isinstance(cell, float) or (isinstance(cell, int) and abs(cell) <= 2**53):
        return cell
    return as_text(cell)
