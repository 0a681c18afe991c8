"""A user's chain of relations, such as a == b <= c: read, checked link by link, and typeset."""

from collections.abc import Sequence
from typing import Any

import sympy

from exactmaxent.display.cells import Math
from exactmaxent.errors import FalseStepError, InputError, clip, unknown
from exactmaxent.formula.comparisons import SIGNS
from exactmaxent.symbolic.printers import Typesetter
from exactmaxent.symbolic.relations import ROUNDS_TO, as_typed, decide, operand, rounds_to
from exactmaxent.symbolic.typeset import RELATIONS, Display, chain, inline, join, separated


def _require_chain(links: Sequence[Any], given: Sequence[Any]) -> None:
    if len(links) < 3 or len(links) % 2 == 0:
        raise InputError("A step needs sides and relations in turn, as in step(a, '==', b).")
    if not all(isinstance(condition, sympy.Rel) for condition in given):
        raise InputError("given must list sympy relations that have symbols, such as [x < 1].")
    for relation in links[1::2]:
        if not isinstance(relation, str) or relation not in RELATIONS:
            raise unknown("relation", relation, [*SIGNS, ROUNDS_TO])
    if ROUNDS_TO in links[1:-2:2]:
        raise InputError("'~' stands inside a chain, where it has no meaning. Put it last.")


def checked_chain(links: Sequence[Any], given: Any) -> tuple[list[Math | Display], str | None]:
    """The chain as it is printed, and how it was checked: None if a link stays open."""
    given = list(given) if isinstance(given, list | tuple) else [given]
    _require_chain(links, given)
    relations, show = links[1::2], Typesetter(decimals=False)
    sides, given = list(map(operand, links[::2])), list(map(as_typed, given))
    symbols = sympy.Tuple(*given, *(x for x in sides if isinstance(x, sympy.Expr))).free_symbols
    if len({str(symbol) for symbol in symbols}) < len(symbols):
        raise InputError("Two symbols have one name but different assumptions. Make just one.")
    shown, methods = [show.terms(sides[0])], set[str | None]()
    for left, relation, right in zip(sides, relations, sides[1:], strict=False):
        if relation == ROUNDS_TO:
            found = rounds_to(left, links[-1], given)
            shown.append([show.decimal(links[-1])])
        else:
            found = decide(left, relation, right, given)
            shown.append(show.terms(right))
        if found.holds is False:
            claim = f" {relation} ".join(clip(join(*side).text) for side in shown[-2:])
            raise FalseStepError(
                f"The step {claim} is false at {found.how}. "
                "Correct it, or limit its symbols by assumptions or given=."
                if found.how
                else f"The step {claim} is false. Correct it."
            )
        methods.add(found.how if found.holds else None)
    parts: list[Math | Display] = [chain(shown, relations)]
    if given:
        parts.append(join("where ", separated([inline(show(c)) for c in given]), "."))
    return parts, None if None in methods else " and ".join(sorted(map(str, methods)))
