"""sympy expressions as text and LaTeX, with our names for symbols and a book's habits."""

import re
from collections.abc import Sequence
from typing import Any

import sympy
from flint import fmpq, fmpz
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from exactmaxent.budget import checkpoint
from exactmaxent.display.cells import Math, number_latex
from exactmaxent.numeric.arithmetic import short_decimal
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.rational import Exact
from exactmaxent.symbolic.symbol_names import name_latex, symbol_name
from exactmaxent.symbolic.typeset import join, term_sign

_PLAIN_NAME = re.compile(r"[A-Za-z]+[0-9]*(_[A-Za-z0-9]+|_\{[A-Za-z0-9,]+\})?")
_NAMED_FUNCTIONS = sympy.log, sympy.sinh, sympy.cosh, sympy.coth


def plus_first(total: Any) -> list[Any]:
    """The terms of a sum: b - a, not -a + b."""
    terms = total.as_ordered_terms()
    plus = next((k for k, term in enumerate(terms) if not term.could_extract_minus_sign()), 0)
    return [terms.pop(plus), *terms]


class _PlusFirst:
    def _as_ordered_terms(self, expression: Any, order: Any = None) -> list[Any]:
        return plus_first(expression)


def times(*factors: Any) -> Any:
    """A product in which a number stays outside a sum: 2(1 - u)."""
    pairs = [sympy.sympify(factor).as_coeff_Mul() for factor in factors]
    number, rest = sympy.Mul(*(c for c, _ in pairs)), sympy.Mul(*(x for _, x in pairs))
    more, rest = rest.as_coeff_Mul()
    if rest.is_Add and abs(number * more) not in (0, 1):
        return sympy.Mul(number * more, rest, evaluate=False)
    return number * more * rest


def as_in_a_book(total: Any) -> list[Any]:
    """The terms of a sum, with a positive constant first, as in 1 + u."""
    terms = plus_first(total)
    return sorted(terms, key=lambda term: not (term.is_Rational and term > 0))


class TextPrinter(_PlusFirst, StrPrinter):  # type: ignore[misc]
    def __init__(self, names: dict[Any, Math]) -> None:
        super().__init__()
        self._names = names

    def _print_Symbol(self, symbol: Any) -> str:
        return str(self._names[symbol].text if symbol in self._names else symbol.name)

    _print_Dummy = _print_Symbol

    def _print_Integer(self, value: Any) -> str:
        return str(fmpz(value.p))


class FormulaPrinter(_PlusFirst, LatexPrinter):  # type: ignore[misc]
    def __init__(self, names: dict[Any, Math]) -> None:
        super().__init__({"symbol_names": {symbol: name.latex for symbol, name in names.items()}})

    def _deal_with_super_sub(self, name: str, style: str = "plain") -> Any:
        """sympy prints the names of symbols through this, and escapes nothing."""
        if _PLAIN_NAME.fullmatch(name):
            return super()._deal_with_super_sub(name, style)
        return name_latex(name)

    def _needs_mul_brackets(self, factor: Any, first: bool = False, last: bool = False) -> Any:
        operator = isinstance(factor, sympy.Derivative | sympy.Limit) and not last
        return operator or super()._needs_mul_brackets(factor, first, last)

    def _print_AppliedUndef(self, call: Any, exp: Any = None) -> str:
        arguments, power = (
            ", ".join(map(self._print, call.args)),
            "" if exp is None else f"^{{{exp}}}",
        )
        return rf"{self._deal_with_super_sub(call.name)}\left({arguments}\right){power}"

    def _print_digamma(self, call: Any, exp: Any = None) -> Any:
        return self._print_polygamma(sympy.polygamma(0, *call.args, evaluate=False), exp)

    def _print_polygamma(self, call: Any, exp: Any = None) -> Any:
        order, argument = call.args
        prime = f"^{{({self._print(order)})}}" if order != 0 else ""
        shown = rf"\psi{prime}\left({self._print(argument)}\right)"
        return shown if exp is None else f"{shown}^{{{exp}}}"

    def _print_Dummy(self, symbol: Any) -> Any:
        return self._print_Symbol(symbol)

    def _print_Integer(self, value: Any) -> str:
        return str(fmpz(value.p))


class BookPrinter(FormulaPrinter):
    """log u and e^{λ/2}, with no more brackets and fractions than a book would set."""

    def _print_Symbol(self, symbol: Any, style: str = "plain") -> Any:
        return self._settings["symbol_names"].get(symbol) or symbol_name(symbol.name).latex

    def _as_ordered_terms(self, expression: Any, order: Any = None) -> list[Any]:
        return as_in_a_book(expression)

    def _print_Mul(self, product: Any) -> Any:
        """A fraction stands before a logarithm, and square roots share their sign."""
        factors = sympy.Mul.make_args(product)
        calls = [x for x in factors if isinstance(x, _NAMED_FUNCTIONS)]
        roots = [x for x in factors if x.is_Pow and x.exp == sympy.S.Half]
        last = calls if len(calls) == 1 else []
        rest = times(*(x for x in factors if x not in last))
        if last and rest.as_numer_denom()[1] != 1 and not rest.has(*_NAMED_FUNCTIONS):
            return f"{self._print(rest)} {self._print(last[0])}"
        if roots[1:]:
            joined = sympy.Pow(sympy.Mul(*(x.base for x in roots)), sympy.S.Half, evaluate=False)
            product = sympy.Mul(*(x for x in factors if x not in roots), joined, evaluate=False)
        return super()._print_Mul(product)

    def _print_Function(self, call: Any, exp: Any = None) -> Any:
        if not isinstance(call, _NAMED_FUNCTIONS):
            return super()._print_Function(call, exp)
        return self._print_log(call, exp)

    def _print_log(self, call: Any, exp: Any = None) -> str:
        (argument,) = call.args
        shown = self._print(argument)
        is_fraction = shown.startswith(r"\frac") and not argument.is_Add
        if not (argument.is_Atom or is_fraction):
            shown = rf"\!\left({shown}\right)" if _is_tall(shown) else f"({shown})"
        power = "" if exp is None else f"^{{{exp}}}"
        return rf"\{type(call).__name__}{power} {shown}"

    def _print_ExpBase(self, call: Any, exp: Any = None) -> Any:
        top, bottom = call.args[0].as_numer_denom()
        flat = bottom != 1 and bottom.is_Atom and not top.is_Add
        inner = f"{self._print(top)}/{self._print(bottom)}" if flat else self._print(call.args[0])
        return self._do_exponent(f"e^{{{inner}}}", exp)


def _is_tall(latex: str) -> bool:
    return any(mark in latex for mark in (r"\frac", r"\sqrt", "^"))


class Typesetter:
    """Holds the printed name of each symbol, so that no user's text reaches sympy."""

    def __init__(self, *, decimals: bool = True) -> None:
        self._names: dict[Any, Math] = {}
        self._decimals = decimals

    def symbol(self, text: str, latex: str, *, positive: bool = False, rank: int = 1) -> Any:
        """Symbols sort by rank, and then in the order in which they are made."""
        name = f"s{rank}{len(self._names):06}"
        symbol = sympy.Symbol(name, real=True, positive=positive or None)
        self._names[symbol] = Math(text, latex)
        return symbol

    def name(self, symbol: Any, shown: Math) -> None:
        self._names[symbol] = shown

    def __call__(self, expression: Any) -> Math:
        checkpoint("Typesetting")
        expression = sympy.sympify(expression, strict=True)
        if expression.is_Rational and (self._decimals or not expression.q % 5):
            fraction = fmpq(expression.p, expression.q)
            text = short_decimal(fraction) or str(fraction)
            return Math(text, number_latex(Exact(expression)) if "/" in text else text)
        # 0.1257, not 1257/10000
        for number in expression.atoms(sympy.Rational) if self._decimals else ():
            if number.q >= 1000 and (decimal := short_decimal(fmpq(abs(number.p), number.q))):
                symbol = sympy.Symbol(f"d{decimal}", positive=True)
                self._names[symbol] = Math(decimal, decimal + r"\,")
                expression = expression.xreplace({number: sympy.sign(number) * symbol})
        text = TextPrinter(self._names).doprint(expression).replace("**", "^")
        printer = BookPrinter if self._decimals else FormulaPrinter
        return Math(text, printer(self._names).doprint(expression))

    def factor(self, expression: Any) -> Math:
        """An expression that can stand in a product."""
        shown = self(expression)
        if expression.is_Add or expression.could_extract_minus_sign():
            return Math(f"({shown.text})", f"\\left({shown.latex}\\right)")
        return shown

    def terms(self, value: Any) -> list[Math]:
        """A ball, or an expression cut where a line may break."""
        if isinstance(value, Ball):
            if value.exact is not None and len(str(value.exact)) < 30:
                return [self(sympy.Rational(value.exact.numerator, value.exact.denominator))]
            digits = self.decimal(str(value))  # the last digit is rounded
            return [Math(f"({digits.text}~)", rf"\langle {digits.latex} \rangle")]
        if not value.is_Add:
            return [self(value)]
        return self.signed((as_in_a_book if self._decimals else plus_first)(value))

    def decimal(self, text: str) -> Math:
        return Math(text.strip(), number_latex(text.strip().lower()))

    def signed(self, terms: Sequence[Any]) -> list[Math]:
        """The terms of a sum, each with the sign that joins it to the one before."""
        found: list[Math] = []
        for term in filter(None, terms):
            minus = not term.is_Add and term.could_extract_minus_sign()
            mark = term_sign(minus, not found)
            found.append(join(mark, self.factor(-term) if minus else self(term)))
        return found or [join("0")]
