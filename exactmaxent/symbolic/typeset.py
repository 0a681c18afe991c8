"""Formulas from sympy expressions, as text and LaTeX, with terms in the order given."""

import re
from collections.abc import Sequence
from typing import Any

import sympy
from flint import fmpq, fmpz
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from exactmaxent.display.cells import Math, escape_latex, number_latex
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.rational import Exact, short_decimal
from exactmaxent.symbolic.derivation import Display

_LINE = 70  # visible characters


def _rational_text(value: Any) -> str:
    number = fmpq(value.p, value.q)
    return short_decimal(number) or str(number)


class _Text(StrPrinter):  # type: ignore[misc]
    def __init__(self, names: dict[Any, Math]) -> None:
        super().__init__()
        self._names = names

    def _print_Symbol(self, symbol: Any) -> str:
        return self._names[symbol].text

    _print_Dummy = _print_Symbol

    def _print_Integer(self, value: Any) -> str:
        return str(fmpz(value.p))


class _Latex(LatexPrinter):  # type: ignore[misc]
    def __init__(self, names: dict[Any, Math]) -> None:
        super().__init__({"symbol_names": {symbol: name.latex for symbol, name in names.items()}})

    def _print_Dummy(self, symbol: Any) -> Any:
        return self._print_Symbol(symbol)

    def _print_Integer(self, value: Any) -> str:
        return str(fmpz(value.p))


def join(*parts: Math | str) -> Math:
    """A string is the same in both forms, except that & is only for LaTeX."""
    both = [part if isinstance(part, Math) else Math(part.replace("&", ""), part) for part in parts]
    return Math("".join(part.text for part in both), "".join(part.latex for part in both))


def inline(formula: Math) -> Math:
    return Math(formula.text, f"${formula.latex}$")


def rounded(value: Ball) -> Math:
    return Math(str(value), number_latex(value))


def column_name(name: str) -> Math:
    """A user's column, at the letter i."""
    latex = name if re.fullmatch("[A-Za-z]", name) else f"\\text{{{escape_latex(name)}}}"
    return Math(f"{name}_i", f"{latex}_{{i}}")


class Typesetter:
    """Holds the printed name of each symbol, so that no user's text reaches sympy."""

    def __init__(self) -> None:
        self._names: dict[Any, Math] = {}

    def symbol(self, text: str, latex: str, **assumptions: bool) -> Any:
        """Symbols sort in the order in which they are made."""
        symbol = sympy.Symbol(f"s{len(self._names):06}", **(assumptions or {"real": True}))
        self._names[symbol] = Math(text, latex)
        return symbol

    def __call__(self, expression: Any) -> Math:
        expression = sympy.sympify(expression, strict=True)
        if expression.is_Rational:
            text = _rational_text(expression)
            return Math(text, number_latex(Exact(expression)) if "/" in text else text)
        for number in expression.atoms(sympy.Rational):  # 0.1257, not 1257/10000
            if number.q >= 1000 and (decimal := short_decimal(fmpq(abs(number.p), number.q))):
                symbol = sympy.Symbol(f"d{decimal}", positive=True)
                self._names[symbol] = Math(decimal, decimal + r"\,")
                expression = expression.xreplace({number: sympy.sign(number) * symbol})
        text = _Text(self._names).doprint(expression).replace("**", "^")
        return Math(text, _Latex(self._names).doprint(expression))

    def factor(self, expression: Any) -> Math:
        """An expression that can stand in a product."""
        shown = self(expression)
        if expression.is_Add or expression.could_extract_minus_sign():
            return Math(f"({shown.text})", f"\\left({shown.latex}\\right)")
        return shown

    def signed(self, terms: Sequence[Any]) -> list[Math]:
        """The terms of a sum, each with the sign that joins it to the one before."""
        found: list[Math] = []
        for term in filter(None, terms):
            minus = not term.is_Add and term.could_extract_minus_sign()
            mark = (" - " if minus else " + ") if found else "-" * minus
            found.append(join(mark, self.factor(-term) if minus else self(term)))
        return found or [join("0")]


def broken(head: Math | str, terms: Sequence[Math], tail: Math | str = "") -> Display:
    """head, the terms and tail, on as many lines as they need. `head` holds the &."""
    lines = [join(head)]
    for number, term in enumerate(terms):
        if number and _width(lines[-1]) + _width(term) > _LINE:
            lines.append(Math("   ", r"&\quad"))
        lines[-1] = join(lines[-1], term)
    lines[-1] = join(lines[-1], tail)
    return Display(tuple(lines))


def _width(formula: Math) -> int:
    """Roughly how many characters a formula is wide when typeset."""
    wide = re.sub(r"\\(sum|Bigl|Bigr)", "WW", formula.latex)
    marks = re.sub(r"\\(left|right|frac|text)|[{}^_&]|\s", "", wide)
    return len(re.sub(r"\\[a-zA-Z]+", "W", marks)) + 2 * len(re.findall(" [-+=] ", formula.latex))
