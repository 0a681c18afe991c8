"""Tables as HTML. Short formulas become Unicode and tags, so that no viewer needs MathJax."""

import re
import unicodedata
from collections.abc import Sequence
from html import escape

from exactmaxent.display.cell_grid import Grid
from exactmaxent.display.cells import Cell, Labelled, Math, as_text

_GREEK = (
    "alpha beta gamma delta zeta eta theta iota kappa mu nu xi pi rho sigma tau upsilon phi chi "
    "psi omega Gamma Delta Theta Xi Pi Sigma Phi Psi Omega"
)
_SYMBOLS = {
    **{
        name: unicodedata.lookup(f"greek {'capital' if name.istitle() else 'small'} letter {name}")
        for name in _GREEK.split()
    },
    **{"lambda": "λ", "to": "→", "le": "≤", "ge": "≥", "infty": "∞", "times": "×", "cdot": "·"},
    **{"log": "log", "exp": "exp", "sqrt": "√", "|": "‖", ",": ""},
    **{"Lambda": "Λ", "varepsilon": "ε", "ell": "ℓ"},
}
_ACCENTS = {"hat": "\N{COMBINING CIRCUMFLEX ACCENT}", "bar": "\N{COMBINING MACRON}"}
_SCRIPTS = {"_": "sub", "^": "sup"}


def _formula(latex: str) -> str:
    """A backslash stays wherever the LaTeX is not understood."""
    html = escape(latex, quote=False).replace("-", "\N{MINUS SIGN}")
    html = re.sub(r"\\(hat|bar)\{(\\?[a-zA-Z]+) ?\}", r"\\\1 \2", html)
    # Two control characters mark italics until the end, since tags would be read as letters.
    html = re.sub(r"(?<![\\&a-zA-Z])[a-zA-Z]+", lambda m: f"\0{m[0]}\1", html)
    html = re.sub(r"\\sqrt\{([^{}]*)\}", r"\\sqrt(\1)", html)
    html = re.sub(r"\\([a-zA-Z]+|.)", lambda m: _SYMBOLS.get(m[1], m[0]), html)
    html = re.sub(r"\\(hat|bar) ?(\0?\w)", lambda m: m[2] + _ACCENTS[m[1]], html)

    def script(match: re.Match[str]) -> str:
        return f"<{_SCRIPTS[match[1]]}>{match[2] or match[3]}</{_SCRIPTS[match[1]]}>"

    html = re.sub(r"([_^])(?:\{([^{}]+)\}|(\x00\w+\x01|\w))", script, html)
    return html.replace("\0", "<i>").replace("\1", "</i>")


def as_html(cell: Cell) -> str:
    """Users' text is escaped, also from MathJax."""
    if isinstance(cell, Math) and not isinstance(cell, Labelled):
        parts = cell.latex.split("$")
        html = "".join(_formula(part) if k % 2 else escape(part) for k, part in enumerate(parts))
        if not re.search(r"[\\{}~]", html):
            return html
    text = escape(as_text(cell))
    return (
        f'<span class="mathjax_ignore tex2jax_ignore">{text}</span>'
        if re.search(r"[$\\]", text)
        else text
    )


def table(title: Cell, grid: Grid, notes: Sequence[Cell]) -> str:
    styles = ["" if numeric else ' style="text-align:left"' for numeric in grid.numeric]

    def line(row: Sequence[Cell], tag: str) -> str:
        pairs = zip(row, styles, strict=True)
        return (
            f"<tr>{''.join(f'<{tag}{style}>{as_html(cell)}</{tag}>' for cell, style in pairs)}</tr>"
        )

    header, *rows = grid.rows
    return (
        f"<table><caption style='text-align:left'><b>{as_html(title)}</b></caption>"
        f"<thead>{line(header, 'th')}</thead>"
        f"<tbody>{''.join(line(row, 'td') for row in rows)}</tbody></table>"
        + "".join(f"<p><small>{as_html(note)}</small></p>" for note in notes)
    )
