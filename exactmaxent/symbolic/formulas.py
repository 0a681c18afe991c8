"""A problem's formulas in print."""

from collections.abc import Callable, Sequence

from exactmaxent.display.cells import Math, escape_latex
from exactmaxent.formula.mistakes import INDEXED
from exactmaxent.formula.operators import FUNCTIONS, OPERATORS
from exactmaxent.numeric.expr import Expr
from exactmaxent.symbolic.symbol_names import symbol_name
from exactmaxent.symbolic.typeset import RELATIONS, Display, broken

_LEVELS = {"or": 0, "and": 1, "not": 2, "chain": 3, "add": 4, "neg": 4, "mul": 5, "pow": 7}
Namer = Callable[[str], str]  # the LaTeX of a name
_JOINT = "\0"  # where a line may break


def _inside(node: Expr, level: int, names: Namer) -> str:
    return f"({_latex(node, names)})" if _LEVELS.get(node.op, 8) <= level else _latex(node, names)


def _grouped(latex: str) -> str:
    return "{" + latex.replace(_JOINT, "") + "}"


def _product(factors: Sequence[Expr], enclosed: bool, names: Namer) -> str:
    if enclosed and len(factors) == 1:
        return _latex(factors[0], names)
    text = _inside(factors[0], 4, names) if factors else "1"
    for factor in factors[1:]:
        text += (r" \cdot " if str(factor)[0] in "0123456789." else r"\,") + _inside(
            factor, 4, names
        )
    return text


def _latex(node: Expr, names: Namer) -> str:
    op, args, word = node.op, node.args, node.word
    if op == "number":
        digits, _, power = word.lower().partition("e")
        return rf"{digits} \cdot 10^{{{int(power)}}}" if power else digits
    if op == "text":
        return rf"\text{{`{escape_latex(word)}'}}"
    if op in ("name", "parameter"):
        if INDEXED.fullmatch(str(node)):
            return f"{names(word[0])}_{{{word[1:]}}}"
        if node.quoted and word in ("p", "q", "n"):
            return rf"\text{{{word}}}"
        return r"\pi " if str(node) == "pi" else names(word)
    if op == "letter":
        return rf"{names(word)}_{{\text{{{escape_latex(args[0].word)}}}}}"
    if op == "information":
        template = word[1:].replace("|", r"\mid")
        return names(word[0]) + template.format(*(_latex(arg, names) for arg in args))
    if op == "log_base":
        return rf"\log_{_grouped(_latex(args[1], names))}({_latex(args[0], names)})"
    if op in FUNCTIONS:
        left, right = OPERATORS[op].latex or (rf"\{op}(", ")")
        left = f"{names(op)}(" if op in ("H", "I") else left.replace("_p[", f"_{{{names('p')}}}[")
        inner = (r"\,\|\," if op == "I" else ", ").join(_latex(arg, names) for arg in args)
        return left + (inner.replace(_JOINT, "") if right == "}" else inner) + right
    if op == "pow":
        base = (
            f"({_latex(args[0], names)})"
            if "e" in args[0].word.lower() and args[0].op == "number"
            else _inside(args[0], 7, names)
        )
        return f"{base}^{_grouped(_latex(args[1], names))}"
    if op in ("mul", "inv"):
        factors = args if op == "mul" else (node,)
        below = [f.args[0] for f in factors if f.op == "inv"]
        top = _product([f for f in factors if f.op != "inv"], bool(below), names)
        return rf"\frac{_grouped(top)}{_grouped(_product(below, True, names))}" if below else top
    if op in ("neg", "not"):
        return ("-" if op == "neg" else r"\text{not }") + _inside(args[0], 4, names)
    text = _latex(args[0], names) if op == "add" else _inside(args[0], max(_LEVELS[op], 1), names)
    for k, arg in enumerate(args[1:]):
        if op == "chain":
            joint = RELATIONS[word.split()[k]].latex
        elif op == "add":
            joint, arg = (" - ", arg.args[0]) if arg.op == "neg" else (" + ", arg)
        else:
            joint = rf" \quad\text{{{op}}}\quad "
        text += _JOINT + joint + _inside(arg, max(_LEVELS[op], 1), names)
    return text


def _as_symbol(name: str) -> str:
    return symbol_name(name).latex


def pieces(node: Expr, names: Namer = _as_symbol) -> list[Math]:
    """A formula as it was written, cut where a line may break."""
    first, *rest = _latex(node, names).split(_JOINT)
    return [Math(str(node), first), *(Math("", piece) for piece in rest)]


def displayed(node: Expr, head: str = "", names: Namer = _as_symbol) -> Display:
    """The same on as many lines as it needs."""
    lines = broken(Math("", f"&{head}"), pieces(node, names)).lines
    return Display((Math(str(node), " \\\\\n".join(line.latex for line in lines)),))
