"""Our own sentences and formulas, written once in LaTeX and set in the symbols that a user chose.

In a template, each letter and each Greek name in mathematics is a role, such as p or λ. A role
is printed as the user chose, or under another name if a column or a parameter has taken its own.
@name inserts a formula, and in prose [name] refers to the display with that label. The plain text
is made from the same template.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from exactmaxent.display.cells import Math
from exactmaxent.errors import InputError, clip, quoted, unknown
from exactmaxent.symbolic.parts import reference
from exactmaxent.symbolic.symbol_names import GREEK, symbol_name
from exactmaxent.symbolic.typeset import join

ROLES = ("p", "q", "i", "I", "H", "Z", "z", "f", "lambda", "mu")
_OTHERS = {
    **dict.fromkeys("ijk", "k ell m"),
    **dict.fromkeys("abc", "alpha gamma kappa xi eta"),
    **dict.fromkeys("rstz", "w v y rho sigma tau"),
    **dict.fromkeys(("lambda", "mu", "alpha"), "nu theta eta kappa"),
    **{"f": "h phi", "I": "D K", "H": "S", "Z": "M Xi", "S": "A", "g": "G"},
}
_NAME = re.compile(r"-?\\?[^\W\d]\w*")
_TOKEN = re.compile(r"@[a-z]+|\\(?:text|mathrm|mathcal){[^{}]*}|\\[a-zA-Z]+|\\.|.", re.DOTALL)
_PLAIN = {
    **dict.fromkeys((r"\left", r"\right", r"\Bigl", r"\Bigr", r"\bigl", r"\bigr", r"\!", "&"), ""),
    **{
        r"\,": " ",
        r"\ ": " ",
        r"\quad": "  ",
        r"\qquad": "   ",
        r"\|": "||",
        r"\{": "{",
        r"\}": "}",
    },
    **{r"\le": "<=", r"\ge": ">=", r"\ne": "!=", r"\approx": "~", r"\to": "->", r"\times": "x"},
    **{r"\partial": "d", r"\dots": "...", r"\propto": "proportional to", r"\infty": "infinity"},
    r"\cdot": "*",
}


def _bracketed(text: str) -> str:
    text, bare = text.strip(), text.strip()
    while (shorter := re.sub(r"\([^()]*\)", "", bare)) != bare:
        bare = shorter
    return f"({text})" if re.search(r"[-+*/ ]", bare.replace("-hat", "")) else text


def _choice(key: str, value: object) -> tuple[int, str | Math]:
    """The sign, which a multiplier may have, and the name."""
    if isinstance(value, Math):
        return 1, Math(value.text, value.latex.strip("$"))
    if not isinstance(value, str) or not _NAME.fullmatch(value) or len(value) > 40:
        raise InputError(
            f"The symbol for {clip(key)} is {quoted(value)}, but it must be a name such as P, "
            "theta or E_0. From Python, markup(...) gives any LaTeX."
        )
    if value[0] == "-" and not key.startswith("lambda"):
        raise InputError(
            f"Only a multiplier can change its sign. Write {value[1:]} for {clip(key)}."
        )
    return -1 if value[0] == "-" else 1, value.lstrip("-\\")


class Wording:
    """`symbols` maps roles, numbered multipliers and the user's `own` names to other names."""

    def __init__(self, symbols: Any, own: Collection[str], multipliers: int = 0) -> None:
        if not isinstance(symbols, Mapping | None):
            raise InputError(
                f"symbols is {quoted(symbols)}, but it must map each symbol to the one to print, "
                "as {'lambda': '-beta', 'I': 'D'} does."
            )
        known = [*own, *ROLES, *(f"lambda{j + 1}" for j in range(multipliers))]
        self.signs: dict[str, int] = {}
        self._chosen: dict[str, str | Math] = {}
        for key, value in (symbols or {}).items():
            if key not in known:
                raise unknown("symbol", key, known)
            self.signs[key], self._chosen[key] = _choice(key, value)
        self._own = own
        printed = [self._chosen.get(name, name) for name in {*own, *self._chosen}]
        for name in (name for name in self._chosen.values() if printed.count(name) > 1):
            shown = name if isinstance(name, str) else name.text
            raise InputError(f"The symbol {clip(shown)} would name two things. Choose another.")
        self._taken = {name if isinstance(name, str) else name.text for name in printed}
        self._roles: dict[str, str | Math] = {k: v for k, v in self._chosen.items() if k not in own}

    def is_free(self, name: str) -> bool:
        return name not in self._taken

    @staticmethod
    def _at(name: str | Math, index: Math | None) -> Math:
        if isinstance(name, str):
            return symbol_name(name, index)
        return (
            Math(f"{name.text}_{index.text}", f"{{{name.latex}}}_{{{index.latex}}}")
            if index
            else name
        )

    def own(self, name: str, index: Math | None = None) -> Math:
        """A user's column or parameter."""
        if name in ("p", "q") and name not in self._chosen:
            return self._at(Math(f"`{name}`", rf"\text{{{name}}}"), index)
        return self._at(self._chosen.get(name, name), index)

    def role(self, name: str, index: Math | None = None) -> Math:
        if name not in self._roles:
            is_kept = self.is_free(name) or (
                name in ("p", "q") and name not in self._chosen.values()
            )
            others = filter(self.is_free, _OTHERS.get(name, "").split())
            primed = Math(f"{name}'", f"{symbol_name(name).latex}'")
            self._roles[name] = found = name if is_kept else next(others, primed)
            self._taken.add(found if isinstance(found, str) else found.text)
        return self._at(self._roles[name], index)

    def in_formulas(self, name: str) -> str:
        """The LaTeX of a name in a user's formula."""
        is_role = name in ("p", "q", "n", "H", "I") and (name in "pq" or name not in self._own)
        return (self.role(name) if is_role else self.own(name)).latex

    def _next(self, tokens: list[str], parts: Mapping[str, Any]) -> Math:
        """Take one symbol or group off the end of the reversed tokens."""
        token = tokens.pop()
        if token == "{":
            inner = join(*self._until_closed(tokens, parts))
            return Math(inner.text, f"{{{inner.latex}}}")
        if token[0] == "@":
            part = parts[token[1:]]
            return Math(part.text, f" {part.latex} ") if isinstance(part, Math) else join(str(part))
        if token in (r"\frac", r"\tfrac", r"\binom"):
            a, b = self._next(tokens, parts), self._next(tokens, parts)
            flat = f"C({a.text}, {b.text})" if "binom" in token else None
            top, bottom = (_bracketed(re.sub("^d ", "d", x.text)) for x in (a, b))
            return Math(flat or f"{top}/{bottom}", token + a.latex + b.latex)
        if token == "e" and tokens[-1:] == ["^"]:
            tokens.pop()
            inner = self._next(tokens, parts)
            return Math(f"exp({inner.text})", f"e^{inner.latex}")
        if token in ("^", "_", r"\hat"):
            while tokens[-1] == " ":
                tokens.pop()
            inner = self._next(tokens, parts)
            text = f"{inner.text}-hat" if token == r"\hat" else token + _bracketed(inner.text)
            is_one = len(inner.latex) == 1 or re.fullmatch("{[^{}]*}", inner.latex)
            is_bare = inner.latex[0] == "{" or (is_one and token != r"\hat")
            return Math(text, token + (inner.latex if is_bare else f"{{{inner.latex}}}"))
        if token == r"\log" and tokens[-1:] == [" "]:
            tokens.pop()
            inner = self._next(tokens, parts)
            is_quotient = inner.latex.lstrip().startswith(r"\frac")
            return Math(
                f"log({inner.text})" if is_quotient else f"log {inner.text}", rf"\log {inner.latex}"
            )
        name = token.lstrip("\\")
        if (token.isalpha() and token not in "de") or (token != name and name in GREEK):
            text, latex = self.role(name)
            is_compound = "_" in latex or "^" in latex or latex.endswith("'")
            return Math(
                text,
                f"{{{latex}}}"
                if is_compound
                else latex + " " * (latex != token and latex[0] == "\\"),
            )
        inside = re.fullmatch(r"\\\w+{(.*)}", token)
        return Math(inside[1] if inside else _PLAIN.get(token, name), token)

    def _until_closed(self, tokens: list[str], parts: Mapping[str, Any]) -> Iterator[Math]:
        while tokens and tokens[-1] != "}":
            yield self._next(tokens, parts)
        del tokens[-1:]

    def formula(self, template: str, **parts: Any) -> Math:
        """Mathematics, without dollar signs."""
        text, latex = join(*self._until_closed(_TOKEN.findall(template)[::-1], parts))
        text = re.sub(r"(?<=\|\|) | (?=\|\|)|(?<=\w) (?= \w)", "", text)
        return Math(text, re.sub(r" +(?=[ }),.^_])|(?<=[{(]) +", "", latex))

    def say(self, template: str, **parts: Any) -> Math:
        """Prose. What is inserted outside dollar signs is prose too."""
        found: list[Math | str] = []
        for piece in re.split(r"(\$[^$]*\$|@[a-z]+| ?\[[a-z]+\])", template):
            if piece.startswith("$"):
                text, latex = self.formula(piece[1:-1], **parts)
                found.append(Math(text, f"${latex.strip()}$"))
            elif piece.startswith("@"):
                part = parts[piece[1:]]
                found.append(part if isinstance(part, Math) else str(part))
            elif piece.endswith("]"):
                found += [Math(" ", "~") if piece[0] == " " else "", reference(piece.strip(" []"))]
            else:
                found.append(Math(piece.replace("--", "-"), piece))
        return join(*found)
