"""The meaning of a formula's values: from its syntax tree to a term in the frequencies."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from flint import arb, fmpq

from exactmaxent.caching import cached_property
from exactmaxent.display.cells import label_text
from exactmaxent.display.layout import Layout
from exactmaxent.errors import InputError, TooExpensiveError, clip, unknown
from exactmaxent.formula.information import information
from exactmaxent.formula.mistakes import (
    INDEXED,
    is_word,
    refuse_bare_number,
    refuse_constant_argument,
    taken,
    with_counts,
)
from exactmaxent.formula.operators import OPERATORS, Rule
from exactmaxent.formula.syntax import CONDITIONS, number, operate, spans_letters
from exactmaxent.formula.terms import (
    Affine,
    Apply,
    Function,
    Term,
    apply,
    frequency,
    product_with_logs,
    with_relative,
)
from exactmaxent.formula.text import compares_text, holds_text, not_a_number
from exactmaxent.formula.values import LOG_ZERO, UNDEFINED
from exactmaxent.numeric import real, work_limit
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.real import Number, Real

MAX_STEPS = 5 * 10**6
WHERE_VALUES_GO = "in the parameters of a Problem or a Model, or with --parameter"


def is_reserved(name: Expr) -> bool:
    """Whether the language has its own meaning for a name."""
    return is_word(name, "pqn") or name.is_name("pi")


def mentions_size(formula: Expr) -> bool:
    """Whether the formula uses n or a count, and so states a different set for each n."""
    return formula.has(lambda node: is_word(node, "n"))


class Scope:
    """The names that a formula may use, for one problem and one sample size.

    A column stands for its value at one letter, inside E[...] or another function of all letters.
    Its entries are numbers or text, and it is looked up only if a formula uses it. `letters` are
    the labels that `p['no']` may name. With `sample`, only that many letters are visited.
    `parameters` are further names, each with one value.
    `barred` collects the letters at which an expectation is undefined, which must not occur.
    """

    def __init__(
        self,
        q: Sequence[Number],
        columns: Mapping[str, Sequence[Number | str]],
        n: int | None,
        sample: int | None = None,
        letters: Sequence[object] | None = None,
        parameters: Mapping[str, Term] | None = None,
    ) -> None:
        self.size = len(q)
        self.barred: set[int] = set()
        self._n, self._letters = n, range(sample or self.size)
        self._q, self._labels = q, letters
        self._parameters = parameters or {}
        self._names, self._columns = dict.fromkeys(columns), columns.__getitem__
        # By the id of a node, which is kept so that no other node gets that id.
        self._on_text: dict[int, tuple[Expr, bool]] = {}
        self._shared: dict[int, tuple[Expr, Term, set[int]]] = {}
        self._steps = 0

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise TooExpensiveError(
                f"The formula expands to over {MAX_STEPS} terms on {self.size} letters. "
                "Compute its columns beforehand, or use fewer letters."
            )

    def term(self, node: Expr, letter: int | None = None) -> Term:
        self.spend(1)
        if node.op == "name":
            return self._name(node, letter)
        if node.op == "parameter":
            return self.term(node.args[0])
        if node.op == "text":
            raise not_a_number(str(node))
        if node.op == "letter":
            return self._at(node.word, self._labelled(node))
        if node.op == "number" or spans_letters(node):
            return self._once(node)
        if node.op in CONDITIONS:
            return self._indicator(node, letter)
        args = [self.term(arg, letter) for arg in node.args]
        self.spend(sum(len(arg.slopes) for arg in args if isinstance(arg, Affine)) // 4)
        if node.op == "mul" and node.has(lambda part: part.op.startswith(("log", "ln"))):
            return product_with_logs(args)
        return apply(node.op, *args)

    def is_column(self, node: Expr) -> bool:
        """Whether a node, inside a function of all letters, names a column."""
        if node.op != "name" or node.word not in self._names:
            return False
        if is_reserved(node):
            raise taken(node.word, "column")
        return True

    def _texts(self, node: Expr) -> Sequence[str] | None:
        column = self._columns(node.word) if self.is_column(node) else ()
        return cast(Sequence[str], column) if len(column) and isinstance(column[0], str) else None

    def _numbers(self, node: Expr, letters: Iterable[int]) -> list[Term]:
        entries: list[Any] = list(map(self._columns(node.word).__getitem__, letters))
        if isinstance(entries[0], str):  # then all are
            raise holds_text(node, entries[0])
        return entries

    def _at(self, kind: str, letter: int) -> Term:
        """The p, q or n of one letter."""
        if kind == "n":
            return Affine({letter: fmpq(self._n or 0)})
        return frequency(letter) if kind == "p" else self._q[letter]

    def _labelled(self, call: Expr) -> int:
        """The letter that p['no'] names."""
        kind, label = call.word, call.args[0]
        if kind in self._names:
            raise InputError(
                f"'{kind}' is a column, so {clip(call)} could be read in two ways. Rename it."
            )
        if self._labels is None:
            raise InputError(
                f"{clip(call)} names a letter by its label, but these letters have none. "
                f"Write {kind}1, {kind}2 and so on, or give q as a mapping from the labels."
            )
        if label.op != "text" or call.args[1:]:
            meant = label.word if label.word in self._positions else str(self._labels[0])
            example = Expr("text", word=meant)
            raise InputError(
                f"{clip(call)} is not a formula. Put the label in quotes, as in "
                f"{kind}[{clip(example)}], or write {kind}1 for the first letter."
            )
        found = self._positions.get(label.word, [])
        if not found:
            names = (f"'{name}'" if "," in name else name for name in self._positions)
            raise unknown("letter", label.word, names)
        if found[1:]:
            raise InputError(
                f"Several letters have the label {clip(label)}. "
                f"Write {kind}{found[0] + 1} or {kind}{found[1] + 1}."
            )
        return found[0]

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for i, label in enumerate(self._labels or ()):
            text = label_text(label) if isinstance(self._labels, Layout) else str(label)
            positions.setdefault(text, []).append(i)
        return positions

    def _name(self, node: Expr, letter: int | None) -> Term:
        name = node.word
        if name in self._parameters:
            return self._parameters[name]
        if letter is not None and self.is_column(node):
            return self._numbers(node, [letter])[0]
        if not node.quoted:
            if name in ("p", "q") and letter is not None:
                return self._at(name, letter)
            if name == "pi":
                return real.PI
            if name == "n" and self._n is not None:
                return fmpq(self._n)
            if match := INDEXED.fullmatch(name):
                kind, index = match[1], int(match[2]) - 1
                if not 0 <= index < self.size:
                    raise InputError(f"'{name}' names no letter. Use {kind}1 to {kind}{self.size}.")
                return self._at(kind, index)
        if name in self._names or node.is_name("p", "q"):
            hint = f"E[{clip(node)}]" if name in self._names else f"{name}1"
            raise InputError(
                f"'{clip(name)}' has one value for each letter, but one number is needed here. "
                f"Write something like {hint} or max({clip(node)})."
            )
        if name in self._positions:
            label = clip(Expr("text", word=name))
            raise InputError(f"{label} is a letter. Write p[{label}] or n[{label}].")
        if str(node) == "e":
            raise InputError("Unknown name 'e'. Write exp(1) for Euler's number.")
        if str(node).lower() in ("true", "false"):
            raise InputError(f"Unknown name '{node}'. Write 1 for true, and 0 for false.")
        columns = [str(Expr("name", word=column)) for column in self._names]
        indexed = [f"{kind}{i + 1}" for kind in "pn" for i in range(min(self.size, 9))]
        known = [*self._parameters, *columns, "q", "p", "n", "pi", *indexed]
        error = unknown("name", node, known if self.size else ["pi"])
        if "Did you mean" in str(error) or not self.size:
            raise error
        raise InputError(f"{error} If it is a parameter, give it a value {WHERE_VALUES_GO}.")

    def _once(self, node: Expr) -> Term:
        """A value that is the same at every letter."""
        if id(node) not in self._shared:
            outer, self.barred = self.barred, set()
            term = number(node) if node.op == "number" else self._over_letters(node)
            self._shared[id(node)] = node, term, self.barred
            self.barred = outer
        _, term, barred = self._shared[id(node)]
        self.barred |= barred
        return term

    def _over_letters(self, call: Expr) -> Term:
        if not self.size:
            raise InputError(f"{clip(call)} is not a constant. Use it in `where`, not in a value.")
        if call.op == "information" or (call.op == "H" and self._is_variable(call.args[0])):
            return self._information(call)
        if call.op == "I" and all(map(self._is_variable, call.args)):
            raise InputError(
                f"{clip(call)} would be a divergence. For the mutual information, write "
                f"I({clip(call.args[0])}; {clip(call.args[1])})."
            )
        if call.op == "sum":
            call = with_counts(call)
        if call.op in ("max", "min") and call.args[0].is_name("n") and "n" not in self._names:
            columns = [[self._at("n", i) for i in self._letters]]
        else:
            columns = list(map(self.column, call.args))
            if not all(map(self.is_column, call.args)):
                refuse_constant_argument(call)
                refuse_bare_number(call, self._names)
        for arg, column in zip(call.args, columns, strict=True):
            is_nowhere_defined = all(value is UNDEFINED or value is LOG_ZERO for value in column)
            if is_nowhere_defined and len(column) == self.size and not mentions_size(arg):
                raise undefined(arg, " at every letter")
            for i, value in enumerate(column if call.op == "sum" else ()):
                if _is_never_defined(value):
                    raise undefined(arg, f" at letter {i + 1}, and sum(...) runs over all letters")
            if call.op in ("H", "I") and self.is_column(arg):
                _require_distribution(self._columns(arg.word), f"the column {clip(arg)}", call)
            elif call.op == "H" and len(column) == self.size:
                _require_distribution(column, clip(arg), call)
        if call.op == "sum":
            columns = [list(map(with_relative, columns[0]))]
        rule = cast(Rule, OPERATORS[call.op].over_letters)
        return cast(Term, rule(apply, self._mean, *columns))

    def _is_variable(self, node: Expr) -> bool:
        """Whether it names an axis or a column of text, whose values cannot be a distribution."""
        axes = self._labels.names if isinstance(self._labels, Layout) else ()
        return self.is_column(node) and (node.word in axes or self._texts(node) is not None)

    def _information(self, call: Expr) -> Term:
        for arg in call.args:
            if not self.is_column(arg):
                raise InputError(f"In {clip(call)}: {unknown('column', arg.word, self._names)}")
        self.spend(4 * len(self._letters))
        columns = [[self._columns(arg.word)[i] for i in self._letters] for arg in call.args]
        if any(isinstance(value, Real) for column in columns for value in column):
            raise InputError(
                f"{clip(call)} groups the letters by their values, but some are irrational. "
                "Give a column of labels."
            )
        return information(call.word or "H({})", columns)

    def column(self, node: Expr) -> list[Term]:
        """The value at each letter.

        The first letter pays for the shared parts, and the second shows what the rest cost.
        """
        if self.is_column(node):
            return self._numbers(node, self._letters)
        terms = [self.term(node, i) for i in self._letters[:1]]
        before = self._steps
        terms += [self.term(node, i) for i in self._letters[1:2]]
        foreseen = (self._steps - before) * len(self._letters[2:])
        self.spend(foreseen)
        self._steps -= foreseen
        return terms + [self.term(node, i) for i in self._letters[2:]]

    def _mean(self, column: Sequence[Term]) -> Term:
        slopes: dict[int, Number] = {}
        rest = []
        for i, value in enumerate(column):
            if isinstance(value, Number):
                slopes[i] = value
            elif isinstance(value, Affine | Apply):
                entropic = with_relative(product := Apply("mul", (frequency(i), value)))
                rest.append(apply("weigh", *product.args) if entropic is product else entropic)
            else:
                self.barred.add(i)
        return apply("add", Affine(slopes), *rest) if rest else Affine(slopes)

    def _indicator(self, node: Expr, letter: int | None) -> Term:
        """A condition counts as 1 where it holds and 0 elsewhere: E[x > 2], sum(p > 0)."""
        if letter is not None:
            if id(node) not in self._on_text:
                is_text = node.op == "chain" and compares_text(node, self._texts)
                self._on_text[id(node)] = node, is_text
            part = self._text if self._on_text[id(node)][1] else self.term
            parts: list[Any] = [part(arg, letter) for arg in node.args]
            return cast(Term, operate(node, parts, apply))
        raise InputError(
            f"{clip(node)} is a condition, but a number is needed here. Only a condition inside "
            "E[...] or sum(...), such as E[x > 2] or sum(p > 0), counts as a number."
        )

    def _text(self, node: Expr, letter: int) -> Number | str:
        return node.word if node.op == "text" else self._columns(node.word)[letter]


def _is_never_defined(term: Term) -> bool:
    if not isinstance(term, Apply):
        return term is UNDEFINED or term is LOG_ZERO
    function = Function(term)
    return UNDEFINED in function.constants and not function.has_means


def _require_distribution(column: Sequence[Any], subject: str, call: Expr) -> None:
    """H(x) would be read as the entropy of a variable, and I(p, r) with r as ratios."""
    if all(isinstance(value, fmpq | Real) for value in column):
        with precision(64):
            total = sum(map(real.ball, column), arb(0))
            if abs(total - 1) > 1e-6:
                raise InputError(
                    f"{clip(call)} needs distributions, but {subject} sums to {float(total):.6g}. "
                    "Divide it by its sum, or write p for the frequencies."
                )


def undefined(node: Expr, where: str) -> InputError:
    return InputError(
        f"{clip(node)} is undefined{where}. "
        "Look for a division by zero, or a logarithm or root out of its range."
    )


def has_names(formula: Expr) -> bool:
    """Whether it has text, or a name other than pi, and so is no constant."""
    return formula.has(lambda node: node.op in ("text", "name") and not node.is_name("pi"))


def constant(
    node: Expr, name: str, remedy: str = "Write it like 3, 0.25, 1/3 or sqrt(2)."
) -> Number:
    """The value of a formula without names, such as sqrt(2)."""
    try:
        with work_limit.limited(0):
            value = None if has_names(node) else Scope((), {}, None).term(node)
            if isinstance(value, fmpq | Real):
                return real.simplified(value)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    raise InputError(f"{name} is '{clip(node)}', which is not a real number. {remedy}")
