"""The syntax of formulas: text in, a tree out. Nothing here evaluates anything.

From the loosest to the tightest, the operators are `or`, `and`, `not`, the relations, + and -,
* and /, a sign, and ^. A run of one kind, such as a + b - c or a < b <= c, is one node. Powers
group to the right, and an exponent may have a sign. An operand is a number, a name, a name in
backticks, text in quotes, a formula in brackets, f(a, b, ...) or f[a]. In H and I, a ; or a | may
take the place of a comma.
"""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from flint import fmpq

from exactmaxent.errors import InputError, clip, unknown
from exactmaxent.formula.operators import FUNCTIONS, OPERATORS, Rule
from exactmaxent.numeric.expr import NAME, PRECEDENCE, Expr
from exactmaxent.numeric.reading import read_literal
from exactmaxent.numeric.real import Number, Real

MAX_LENGTH = 50_000
MAX_DEPTH = 60
CONDITIONS = ("chain", "not", "and", "or")

_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    rf"|(?P<name>{NAME})"
    r"|(?P<quoted>`(?:[^`]|``)*`)"
    r"""|(?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*")"""
    r"|\*\*|[<>=!]=|\S|\Z"  # any other character is a token too, and an empty one ends the text
)
_OPERATIONS = {  # the node that each token makes
    **{word: word for word in ("or", "and", "not")},
    **dict.fromkeys(("==", "!=", "<=", ">=", "<", ">", "=", "≤", "≥", "≠"), "chain"),
    **dict.fromkeys("+-−", "add"),
    **dict.fromkeys("*/×·", "mul"),
    **dict.fromkeys(("^", "**"), "pow"),
}
_INVERSES = {"-": "neg", "−": "neg", "/": "inv"}
_LITERAL = re.compile(r"`[^`]*`|'[^']*'|\"[^\"]*\"")
_NUMPY_SCALAR = re.compile(r"np\.(float|u?int)\d+")
_SYNONYMS = {"mean": "E[...]", "variance": "Var[...]", "entropy": "H(p)", "kl": "I(p, q)"}
_SPELLINGS = {"=": "==", "≤": "<=", "≥": ">=", "≠": "!="}
_REMEDIES = {
    "&": "Write 'and'",
    "in": "Write one == for each value, joined by 'or'",
    "%": "Write a decimal, such as 0.44 for 44%. Give a remainder as a column of x",
    "²": "Write ^2",
    "³": "Write ^3",
    ">": "Write >= for 'at least'",
    "<": "Write <= for 'at most'",
    "|": "Write I(p, q), abs(...) or 'or'",
    ",": "Give each formula separately, or join conditions with 'and'",
    **dict.fromkeys("`'\"", "Close the quotes"),
    **dict.fromkeys("‘’“”„", "Write straight quotes, as in 'red'"),
}
_TOO_DEEP = f"The formula is nested more than {MAX_DEPTH} levels deep. Write it more simply."


def number(node: Expr) -> fmpq:
    """The value of a number as it was written."""
    return read_literal(node.word, "A number in the formula")


def written(value: Number) -> Expr:
    """A formula whose value is this number."""
    if isinstance(value, Real):
        args = tuple(map(written, value.args))
        return Expr(value.op, args) if args else Expr("name", word=value.op)
    top = Expr("number", word=str(abs(value.p)))
    top = Expr("neg", (top,)) if value < 0 else top
    return top if value.q == 1 else Expr("mul", (top, Expr("inv", (written(fmpq(value.q)),))))


def _information(name: str, args: tuple[Expr, ...], separators: Sequence[str]) -> Expr:
    """H or I of columns, which commas, ; or | separate."""
    joints = "".join(f"{' |' if mark == '|' else mark} {{}}" for mark in separators)
    word = f"{name}({{}}{joints})"
    node, marks = Expr("information", args, word), re.sub("[^;|]", "", word)
    if name + marks not in ("H", "H|", "I;", "I;|") or any(arg.op != "name" for arg in args):
        raise InputError(
            f"{clip(node)} is not a formula. Write I(p, q) for a divergence, abs(...) or 'or'. "
            "For columns, write H(a, b), H(a | b), I(a; b) or I(a; b | c)."
        )
    return node


def call(name: str, args: tuple[Expr, ...]) -> Expr:
    """A function that a user named, if the language has it with so many arguments."""
    if name in ("p", "q", "n"):
        return Expr("letter", args, name)
    if _NUMPY_SCALAR.fullmatch(name) and len(args) == 1:  # as repr() prints one
        return args[0]
    if name.lower() in _SYNONYMS:
        raise InputError(f"Unknown function '{name}'. Write {_SYNONYMS[name.lower()]}.")
    if name == "H" and args[1:]:
        return _information(name, args, "," * len(args[1:]))
    if name not in FUNCTIONS:
        raise unknown("function", name, FUNCTIONS)
    if len(args) not in (arity := OPERATORS[name].arity):
        wanted = "1 argument" if 1 in arity else "2 arguments"
        raise InputError(f"{name} takes {wanted}, but {clip(Expr(name, args))} has {len(args)}.")
    return Expr("log_base", args, name) if (name, len(args)) == ("log", 2) else Expr(name, args)


def spans_letters(node: Expr) -> bool:
    """Whether a node is a function of all letters, as E[x] and max(p) are, but not max(a, b)."""
    operator = OPERATORS.get(node.op)
    if node.op == "information":
        return True
    return bool(operator and operator.over_letters and not (operator.ball and node.args[1:]))


def require_condition(node: Expr) -> None:
    if node.op not in CONDITIONS:
        raise InputError(
            f"{clip(node)} is a number, but a condition is needed. "
            f"Compare it with something, as in {clip(node)} == 1."
        )


def operate(node: Expr, args: Sequence[Any], build: Rule) -> Any:
    """A written operation, made by `build` from what its arguments have become."""
    if node.op == "chain":
        links = zip(node.word.split(), pairwise(args), strict=True)
        truths = [build(relation, *pair) for relation, pair in links]
        return build("mul", *truths) if truths[1:] else truths[0]
    if node.op in CONDITIONS:
        for arg in node.args:
            require_condition(arg)
    return build(node.op, *args)


def _require_shallow(*level: Expr) -> None:
    for _ in range(MAX_DEPTH):
        if not (level := tuple(arg for node in level for arg in node.args)):
            return
    raise InputError(_TOO_DEEP)


def _unquoted(token: str) -> str:
    """A quotation mark inside its own kind of quotes is doubled."""
    return token[1:-1].replace(2 * token[0], token[0])


class _Parser:
    """Precedence climbing. `token` is the next one, and `op` the node that it makes, if any."""

    def __init__(self, text: str) -> None:
        self._text, self._rest = text, _TOKEN.finditer(text)
        self._advance()

    def _advance(self) -> None:
        self.token = next(self._rest)
        self.op = _OPERATIONS.get(self.token[0].lower())

    def expect(self, mark: str) -> None:
        if self.token[0] != mark:
            raise _syntax_error(self._text, self.token)
        if mark:
            self._advance()

    def formula(self, least: int = 0, depth: int = 0) -> Expr:
        """The longest formula from here whose operators have at least this precedence."""
        if depth > 2 * MAX_DEPTH:  # each call opens a bracket or a node
            raise InputError(_TOO_DEEP)
        node = self._prefixed(least, depth + 1)
        while (op := self.op) and op != "not" and PRECEDENCE[op] >= least:
            args, marks = [node], []
            while self.op == op:
                marks.append(mark := self.token[0])
                self._advance()
                arg = self.formula(PRECEDENCE[op] + (op != "pow"), depth + 1)
                args.append(Expr(_INVERSES[mark], (arg,)) if mark in _INVERSES else arg)
            word = " ".join(map(_SPELLINGS.get, marks, marks)) if op == "chain" else ""
            node = Expr(op, tuple(args), word)
        return node

    def _prefixed(self, least: int, depth: int) -> Expr:
        if self.op == "not" and least <= PRECEDENCE["not"]:
            self._advance()
            return Expr("not", (self.formula(PRECEDENCE["not"], depth),))
        while self.op == "add":
            is_minus = self.token[0] != "+"
            self._advance()
            if is_minus:
                return Expr("neg", (self.formula(PRECEDENCE["neg"], depth),))
        return self._operand(depth)

    def _operand(self, depth: int) -> Expr:
        kind, word = self.token.lastgroup, self.token[0]
        if kind is None or self.op:
            self.expect("(")
            inner = self.formula(0, depth)
            self.expect(")")
            return inner
        self._advance()
        if kind == "name" and self.token[0] in ("(", "["):
            return self._call(word, depth)
        if kind == "quoted":
            return Expr("name", word=_unquoted(word), quoted=True)
        return Expr(kind, (), _unquoted(word) if kind == "text" else word)

    def _call(self, name: str, depth: int) -> Expr:
        is_round = self.token[0] == "("
        self._advance()
        args, marks = [self.formula(0, depth)], []
        while is_round and self.token[0] in (",", ";", "|"):
            marks.append(self.token[0])
            self._advance()
            args.append(self.formula(0, depth))
        self.expect(")" if is_round else "]")
        if marks.count(",") < len(marks):
            return _information(name, tuple(args), marks)
        return call(name, tuple(args))


def _depths(text: str) -> list[int]:
    """How many brackets are open after each character outside quotes."""
    return list(accumulate(((c in "([") - (c in ")]") for c in _LITERAL.sub("", text)), initial=0))


def _remedy(found: str, before: str, after: str) -> str:
    if before[-1:] + found == "<>":
        return "Write != for 'not equal'"
    if found == "," and before[-1:].isdigit() and after[:1].isdigit():
        return "Write a number with a decimal point, and no separator of thousands"
    if found in _REMEDIES:
        return _REMEDIES[found]
    if "\n" in before[len(before.rstrip()) :] and before.strip():
        return "Join conditions on separate lines with 'and', or give them as a list"
    hint = "Look for a missing operator or bracket; products need *"
    if re.search(r"[^\W\d]\w* $", before) and found[0].isalpha():
        return f"{hint}, and a name with spaces goes in backticks, as in `body mass`"
    return hint


def _syntax_error(text: str, token: re.Match[str]) -> InputError:
    if not token[0]:
        at = len(text.rstrip())
        unclosed = _depths(text)[-1] > 0
        cause = "a bracket is not closed" if unclosed else "it ends too early"
        remedy = "Close it" if unclosed else "Complete it, as in E[x] == 3.2"
    else:
        at, found = token.start(), token[0][:20]
        cause = f"{found!r} is not expected here"
        remedy = _remedy(found, text[:at], text[token.end() :])
    start = max(0, at - 50)
    line = "".join(c if c.isprintable() else " " for c in text[start : at + 25])
    return InputError(
        f"Syntax error in the formula: {cause}. {remedy}.\n    {line}\n    {' ' * (at - start)}^"
    )


def _refuse_ambiguous_lines(text: str) -> None:
    """A line that starts with a sign, between two relations, may start a new condition."""
    states: list[re.Match[str] | bool] = [False]  # for each open bracket: a relation, or that sign
    for before, token in pairwise(_TOKEN.finditer(text)):
        op = _OPERATIONS.get(token[0].lower())
        if before[0] in ("(", "["):
            states.append(False)
        if token[0] in (")", "]"):
            states.pop()
        elif op == "chain":
            if isinstance(sign := states[-1], re.Match):
                line = clip(text[sign.start() :].partition("\n")[0].strip())
                raise InputError(
                    f"The line '{line}' may be a new condition, or continue the line before it. "
                    f"Start it with 'and', or move its '{sign[0]}' to the end of the line before."
                )
            states[-1] = True
        elif op in ("and", "or") or token[0] == ",":
            states[-1] = False
        elif op == "add" and states[-1] and "\n" in text[before.end() : token.start()]:
            is_operand = before.lastgroup in ("number", "name", "quoted")
            if before[0] in (")", "]") or (is_operand and before[0].lower() not in _OPERATIONS):
                states[-1] = token


def _refuse_decimal_commas(formula: Expr, text: str) -> None:
    """max(p1, 0,5) has a value, but nobody needs two plain numbers among three arguments."""
    for node in formula.walk():
        for a, b in pairwise(node.args) if node.op in ("max", "min") and node.args[2:] else ():
            typed = f"{a},{b}"
            if re.fullmatch(r"-?[0-9]+,[0-9]+", typed) and typed in text:
                raise InputError(
                    f"{clip(typed)} may be one number or two. Write a decimal with a point and no "
                    "separator of thousands, or put a space after the comma."
                )


def parse(text: str) -> Expr:
    if len(text) > MAX_LENGTH:
        raise InputError(
            f"The formula has {len(text)} characters, and the limit is {MAX_LENGTH}. "
            "Put long lists of coefficients in a column, and use E[...]."
        )
    may_be_deep = len(text) > MAX_DEPTH
    if may_be_deep and max(_depths(text)) > MAX_DEPTH:
        raise InputError(_TOO_DEEP)
    parser = _Parser(text)
    tree = parser.formula()
    parser.expect("")
    if may_be_deep:
        _require_shallow(tree)
    if "," in text:
        _refuse_decimal_commas(tree, text)
    if "\n" in text:
        _refuse_ambiguous_lines(text)
    return tree
