"""A problem in one line, with long lists and formulas cut short."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from flint import fmpq

from exactmaxent.display.layout import Layout
from exactmaxent.errors import InputError, clip
from exactmaxent.numeric.reading import to_rational
from exactmaxent.numeric.real import Real, describe
from exactmaxent.problem.columns import is_long_array
from exactmaxent.problem.given import Given

_SHOWN = 12  # entries of a list


def _described(value: Any) -> str:
    if isinstance(value, Real):
        return describe(value)
    if not isinstance(value, str | bool):
        with suppress(InputError):
            return describe(to_rational(value, ""))
    return clip(value)


def _short(values: Sequence[Any], show: Callable[[Any], str] = _described) -> str:
    shown = [show(values[i]) for i in range(min(len(values), _SHOWN))]
    return f"[{', '.join([*shown, '...'] if len(values) > _SHOWN else shown)}]"


def _law(given: Given) -> str:
    if given.weights_formula:
        return f"weights={clip(given.weights_formula, 200)!r}"
    if chain := given.chain:
        start = [fmpq(weight, sum(chain.start)) for weight in chain.start]
        return f"chain={_short(chain.rows, _short)}, start={_short(start)}"
    if given.urn:
        return f"urn={_short(given.urn.balls)}, add={describe(given.urn.add)}"
    return f"q={_short(given.q_view)}"


def summary(
    given: Given, margins: Mapping[Any, Any], where: Sequence[Any], others: Mapping[str, Any]
) -> str:
    """`others` are further keywords, which are shown if they have a value."""
    columns, parts = given.columns, []
    axes: dict[str, Any] = {}
    if isinstance(layout := columns.source.labels, Layout):
        axes = dict(zip(layout.names, layout.levels, strict=True))
        for keyword, lists in (("axes", axes), ("margins", margins)):
            items = (f"{key!r}: {_short(values)}" for key, values in lists.items())
            parts.append(f"{keyword}={{{', '.join(items)}}}")
    elif letters := columns.alphabet.letters:
        parts.append(f"letters={_short(letters)}")
    parts.append(_law(given))
    for name, entries in columns.given.items():
        if name not in axes:
            parts.append(
                f"{name}={_short(entries if is_long_array(entries) else columns.shown(name))}"
            )
    parts.append(f"where={list(where)}")
    parts += (f"{keyword}={value!r}" for keyword, value in others.items() if value)
    return f"Problem({', '.join(parts)})"
