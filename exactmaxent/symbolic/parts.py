"""The parts of a mathematical text, which are prose, displayed formulas and tables, in print."""

import re
from collections.abc import Sequence
from html import escape
from textwrap import fill, indent
from typing import cast
from zlib import crc32

from exactmaxent.display.cells import Math, as_latex, as_text, running_text
from exactmaxent.display.table import Table
from exactmaxent.symbolic.typeset import Display

Text = str | Math
Part = Text | Display | Table

_MATHEMATICS = re.compile(
    r"((?<!\\)\$\$?(?:\\.|[^\\$])+\$\$?|\\\(.*?\\\)|\\\[.*?\\\]|\\begin\{.*\\end\{[^{}]*\})",
    re.DOTALL,
)


def reference(label: str) -> Math:
    """Stands for the number of the display with this label, until `numbered` knows it."""
    return Math(*[f"\ue000{label}\ue001"] * 2)


def numbered(steps: Sequence[Sequence[Part]]) -> list[tuple[Part, ...]]:
    """The parts of each step, with a number on just the displays that prose refers to.

    A label has a digest of the text in it, so that several derivations can share a paper.
    """
    parts = [part for step in steps for part in step]
    prose = "".join(part.latex for part in parts if isinstance(part, Math))
    displays = [part for part in parts if isinstance(part, Display)]
    cited = [d.label for d in displays if d.label and reference(d.label).latex in prose]
    digest = crc32((prose + "".join(d.latex("") for d in displays)).encode(errors="replace"))

    def resolved(part: Part) -> Part:
        if isinstance(part, Display) and part.label in cited:
            number = cited.index(part.label) + 1
            return Display(part.lines, f"eq:{digest:08x}-{number}", number)
        for number, label in enumerate(cited, 1) if isinstance(part, Math) else ():
            mark, (text, latex) = reference(label).text, cast(Math, part)
            part = Math(
                text.replace(mark, f"({number})"),
                latex.replace(mark, rf"\eqref{{eq:{digest:08x}-{number}}}"),
            )
        return part

    return [tuple(map(resolved, step)) for step in steps]


def with_numbers(latex: str) -> str:
    """References as plain numbers, for a text that stands alone and is typeset in one pass."""
    return re.sub(r"\\eqref{eq:[0-9a-f]{8}-(\d+)}", r"(\1)", latex)


def part_text(part: Part) -> str:
    if isinstance(part, Display):
        number = f"    ({part.number})" if part.number else ""
        return indent("\n".join(line.text for line in part.lines) + number, "    ")
    return indent(part.text(), "    ") if isinstance(part, Table) else fill(as_text(part), 92)


def part_latex(part: Part) -> str:
    if isinstance(part, Display):
        first, *rest = part.lines
        is_line = not rest and not re.search(
            r"(?<!\\)&", re.sub("pmatrix.*pmatrix", "", first.latex)
        )
        if part.number:
            body = first.latex if is_line else part.latex("aligned")
            return f"\\begin{{equation}}\\label{{{part.label}}}\n{body}\n\\end{{equation}}"
        return f"\\[\n{first.latex}\n\\]" if is_line else part.latex("align*")
    return part.latex().rstrip() if isinstance(part, Table) else as_latex(part)


def text_html(text: Text) -> str:
    """Jupyter typesets what stands between dollars, unless its class says otherwise."""
    if isinstance(text, Math):
        pieces = _MATHEMATICS.split(with_numbers(text.latex))
        pieces[::2] = map(running_text, pieces[::2])
        return escape("".join(pieces))
    return f'<span class="tex2jax_ignore mathjax_ignore">{escape(text)}</span>'


def part_html(part: Part) -> str:
    if isinstance(part, Display):
        tag = rf"\tag{{{part.number}}}" if part.number else ""
        return f"<p>$${escape(part.latex('aligned'))}{tag}$$</p>"
    return part.html() if isinstance(part, Table) else f"<p>{text_html(part)}</p>"
