"""The keywords of a `Problem`, from what the user gave to flat entries and parsed formulas."""

from collections.abc import Callable, Mapping
from typing import Any

from exactmaxent.errors import InputError, quoted
from exactmaxent.formula.from_sympy import from_sympy, is_sympy
from exactmaxent.formula.printed_entries import with_entries
from exactmaxent.formula.syntax import parse
from exactmaxent.numeric.expr import Expr
from exactmaxent.problem.axes import flat_columns, layout_of
from exactmaxent.problem.crosstabs import flattened
from exactmaxent.problem.files import amended
from exactmaxent.problem.margins import flat_margins
from exactmaxent.problem.parameters import Parameters
from exactmaxent.problem.stated_weights import refuse_formula, weights_formula
from exactmaxent.problem.transition_matrix import on_steps

KEYWORDS = (
    "q",
    "x",
    "where",
    "weights",
    "urn",
    "add",
    "chain",
    "start",
    "gibbs",
    "axes",
    "margins",
    "parameters",
)
# The ways to state a law: the keywords that choose each, and those that go with them.
_LAWS = ((("q", "weights"), ()), (("urn",), ("add",)), (("chain",), ("start",)))

Formula = Expr | Callable[..., Any]


def _formula(item: object) -> Formula:
    if isinstance(item, str):
        return parse(item)
    if is_sympy(item):
        return from_sympy(item)
    if isinstance(item, Expr) or callable(item):
        return item
    hint = " With sympy, write Eq(a, b) in place of a == b." if isinstance(item, bool) else ""
    raise InputError(
        f"A set is given as {quoted(item)}, but it must be a formula such as 'E[x] == 3.2', "
        f"a sympy relation, a predicate, or a list of these.{hint}"
    )


def formulas(where: object, columns: Mapping[str, Any] | None = None) -> tuple[Formula, ...]:
    """`columns` have the entries from which a number may have been printed."""
    if where is None:
        return ()
    items = map(_formula, where if isinstance(where, list | tuple) else [where])
    return tuple(with_entries(f, columns) if columns and isinstance(f, Expr) else f for f in items)


def on_table(stated: dict[str, Any], axes: Any, margins: Any) -> dict[str, Any]:
    """The keywords with the `layout` of their table, if they have one, and with flat entries."""
    if stated["chain"] is not None or stated["start"] is not None:
        stated = stated | on_steps(stated["chain"], stated["start"], stated["x"], axes)
        return stated | {"margins": flat_margins(margins, stated["layout"])}
    laws = {name: stated[name] for name in ("q", "weights", "urn") if stated[name] is not None}
    if weights_formula(stated["weights"]):
        del laws["weights"]
    layout = layout_of(axes, next(iter(laws.values()), None), margins, stated["x"])
    if layout is None:
        return stated | {"layout": None, "margins": {}}
    return stated | {
        **{name: flattened(law, layout, name) for name, law in laws.items()},
        "x": flat_columns(stated["x"], layout),
        "layout": layout,
        "margins": flat_margins(margins, layout),
    }


def with_settings(stated: dict[str, Any], settings: Parameters) -> dict[str, Any]:
    """What `on_table` gives, with the values of the parameters in its entries."""
    refuse_formula(stated["q"], settings)
    if formula := weights_formula(stated["weights"]):
        stated = stated | {"weights": settings.bound(formula)}
    if not settings:
        return stated
    margins = stated["margins"].items()
    vectors = ("q", "urn", "chain", "start", *(() if formula else ("weights",)))
    return stated | {
        "margins": {axes: settings.vector(entries, "a margin") for axes, entries in margins},
        **{name: settings.vector(stated[name], name) for name in vectors},
        "x": settings.columns(stated["x"]),
        "add": settings.entry(stated["add"], "add"),
    }


def over_stored(stored: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """The keywords of a file with others in their place. A new law replaces the file's."""
    for own, kept in _LAWS:
        if changes.keys() & own:
            stale = {key for law in _LAWS for keys in law for key in keys}.difference(kept)
            stored = {key: value for key, value in stored.items() if key not in stale}
    return amended(stored, changes)
