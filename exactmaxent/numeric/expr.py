"""`Expr`: the tree of every formula, irrational constant and function of the frequencies."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

# Identifiers, perhaps joined by dots. `\w` matches ² and ³, which are not part of a name.
NAME = r"[^\W\d²³][^\W²³]*(\.[^\W²³]+)*"
_PLAIN = re.compile(rf"(?!(?i:and|or|not)$){NAME}")  # a name that needs no backticks
# A greater number binds more tightly.
PRECEDENCE = {
    "or": 0,
    "and": 1,
    "not": 2,
    "chain": 3,
    "add": 4,
    "mul": 5,
    "inv": 5,
    "neg": 6,
    "pow": 7,
}
_PREFIXES = {"neg": "-", "not": "not "}
_JOINTS = {"or": " or ", "and": " and ", "add": " + ", "mul": "*", "pow": "^"}


class Expr:
    """An operator, named by `op`, applied to `args`. It is never changed once it is made.

    A formula as it was written also has these nodes, whose `word` holds what was typed:

    - "number", "text" and "name". A `quoted` name stood in backticks, so it is the user's own.
    - "chain": comparisons such as a < b <= c, with the relations separated by spaces.
    - "parameter": a name that has a value, whose formula is its argument.
    - "letter": p['no'], with the word "p" and the label as its argument.
    - "information": I(a; b) or H(a | b), with {} in its word for each of the columns.

    Written formulas are equal if they are written alike. `Real` and the terms of `formula.terms`
    are computed, share their parts, and may have rationals as arguments. They compare by identity.
    """

    __match_args__ = ("op", "args")

    op: str
    args: tuple[Any, ...] = ()
    word: str = ""
    quoted: bool = False

    def __init__(
        self, op: str, args: tuple[Any, ...] = (), word: str = "", quoted: bool = False
    ) -> None:
        self.op, self.args, self.word, self.quoted = op, args, word, quoted
        self._hash: int | None = None

    def _key(self) -> tuple[Any, ...]:
        return self.op, self.args, self.word, self.quoted

    def __eq__(self, other: object) -> bool:
        return type(other) is Expr and self._key() == other._key()

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(self._key())
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Expr, self._key()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.op!r}, {self.word!r}, {len(self.args)} arguments)"

    def walk(self) -> Iterator[Expr]:
        """Every node, parents first. A shared part comes once."""
        pending, seen = [self], set()
        while pending:
            node = pending.pop()
            if isinstance(node, Expr) and id(node) not in seen:
                seen.add(id(node))
                yield node
                pending += node.args[::-1]

    def has(self, test: Callable[[Expr], bool]) -> bool:
        """Whether some node of a written formula passes the test. It is quicker than `walk`."""
        nodes = [self]
        for node in nodes:
            if test(node):
                return True
            nodes += node.args
        return False

    def is_name(self, *words: str) -> bool:
        """Whether it is one of these names of the language, and not the user's own in backticks."""
        return self.op == "name" and self.word in words and not self.quoted

    def names(self) -> Iterator[str]:
        """The variables of a written formula. That of p['no'] is p."""
        return (node.word for node in self.walk() if node.op in ("name", "letter"))

    def substituted(self, images: Mapping[str, Expr]) -> Expr:
        """A written formula, with each name in `images` replaced."""
        return self.replaced(lambda node: images.get(node.word) if node.op == "name" else None)

    def replaced(self, image: Callable[[Expr], Expr | None]) -> Expr:
        """A written formula, with each outermost node that has an image replaced by it."""
        return image(self) or Expr(
            self.op, tuple(arg.replaced(image) for arg in self.args), self.word, self.quoted
        )

    def _inside(self, binding: int) -> str:
        """Its text as an operand of an operator of this precedence, in brackets if need be."""
        return f"({self})" if PRECEDENCE.get(self.op, 8) <= binding else str(self)

    def __str__(self) -> str:
        """Text that parses back to the same written formula."""
        op, word = self.op, self.word
        if type(self) is not Expr:
            return repr(self)
        if op == "number":
            return word
        if op == "text":
            return "'" + word.replace("'", "''") + "'"
        if op in ("name", "parameter"):
            is_plain = not self.quoted and _PLAIN.fullmatch(word)
            return word if is_plain else "`" + word.replace("`", "``") + "`"
        if op == "information":
            return word.format(*self.args)
        if op == "inv":
            return f"1/{self.args[0]._inside(PRECEDENCE['mul'])}"
        if op not in PRECEDENCE:
            left, right = "[]" if op in ("E", "Var", "letter") else "()"
            return f"{word or op}{left}{', '.join(map(str, self.args))}{right}"
        binding, relations = PRECEDENCE[op], word.split()
        text: str = _PREFIXES.get(op, "") + self.args[0]._inside(binding)
        for i, arg in enumerate(self.args[1:]):
            if op == "chain":
                joint = f" {relations[i]} "
            elif (op, arg.op) in (("add", "neg"), ("mul", "inv")):
                joint, arg = " - " if op == "add" else "/", arg.args[0]
            else:
                joint = _JOINTS[op]
            text += joint + arg._inside(binding)
        return text


class Computed(Expr):
    """A node that is equal only to itself, since comparing shared parts could take too long."""

    __eq__, __hash__ = object.__eq__, object.__hash__
