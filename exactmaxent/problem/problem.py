"""`Problem`: a distribution q, columns of values, and the set of allowed frequencies."""

from collections.abc import Callable, Mapping
from os import PathLike
from types import MappingProxyType
from typing import Any, NoReturn

from flint import fmpq

from exactmaxent.errors import InputError, clip, unknown
from exactmaxent.numeric.rational import Exact, readable
from exactmaxent.numeric.real import Number
from exactmaxent.problem import inputs
from exactmaxent.problem.conditions import condition
from exactmaxent.problem.expressions import Scope, mentions_size
from exactmaxent.problem.files import read_keywords
from exactmaxent.problem.from_sympy import from_sympy, is_sympy
from exactmaxent.problem.law import Multinomial
from exactmaxent.problem.sets import All, Opaque, Region
from exactmaxent.problem.syntax import Node, parse

KEYWORDS = ("q", "x", "where")

Formula = Node | Callable[..., Any]


def _formula(item: object) -> Formula:
    if isinstance(item, str):
        return parse(item)
    if is_sympy(item):
        return from_sympy(item)
    if isinstance(item, Node) or callable(item):
        return item
    hint = " With sympy, write Eq(a, b) in place of a == b." if isinstance(item, bool) else ""
    raise InputError(
        f"where holds {clip(repr(item))}, but it must be a formula such as 'E[x] == 3.2', "
        f"a sympy relation, a predicate, or a list of these.{hint}"
    )


def formulas(where: object) -> tuple[Formula, ...]:
    if where is None:
        return ()
    return tuple(map(_formula, where if isinstance(where, list | tuple) else [where]))


class Problem:
    """Draws from `q`, given that their frequencies satisfy `where`.

    q: probabilities, or whole numbers read as ratios. Uniform by default.
    x: a column of values, or a mapping of named columns. 1..m by default.
    where: a formula, a sympy relation, a predicate on exact frequencies, or a list of these.
    """

    law: Multinomial
    columns: Mapping[str, tuple[Number, ...]]
    formulas: tuple[Formula, ...]
    _definitions: dict[str, tuple[Node | None, ...]]
    _region: Region | None

    def __init__(self, q: Any = None, x: Any = None, where: Any = None, **misspelt: Any) -> None:
        for keyword in misspelt:
            raise unknown("keyword", keyword, KEYWORDS)
        if q is None and x is None:
            raise InputError("A problem needs q or x, so that the number of letters is known.")
        law = None if q is None else inputs.law(q)
        columns = inputs.columns(range(1, len(law.weights) + 1) if law and x is None else x)
        lengths = {"q": len(law.weights)} if law else {}
        lengths |= {name: len(column) for name, column in columns.items()}
        if len(set(lengths.values())) > 1:
            found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
            raise InputError(
                f"The lengths differ: {found}. Give one entry for each letter in each."
            )
        vars(self).update(
            law=law or Multinomial((1,) * max(lengths.values())),
            columns=MappingProxyType(
                {name: tuple(value for value, _ in column) for name, column in columns.items()}
            ),
            _definitions={
                name: tuple(node for _, node in column) for name, column in columns.items()
            },
            formulas=formulas(where),
        )
        finite = any(isinstance(item, Node) and mentions_size(item) for item in self.formulas)
        region = self._build(self.formulas, 1)  # finds every mistake in the formulas now
        vars(self)["_region"] = None if finite else region

    @classmethod
    def load(cls, path: str | PathLike[str], **changes: Any) -> "Problem":
        """Read a TOML file whose keys are q, x and where. Keywords replace the file's."""
        return cls(**(read_keywords(path, KEYWORDS) | changes))

    @property
    def size(self) -> int:
        """The number of letters."""
        return len(self.law.weights)

    @property
    def q(self) -> tuple[Exact, ...]:
        return tuple(map(Exact, self.law.q))

    @property
    def x(self) -> dict[str, tuple[Exact | str, ...]]:
        """The columns. An irrational value is given as its formula."""
        return {
            name: tuple(
                Exact(value) if node is None else str(node)
                for value, node in zip(column, self._definitions[name], strict=True)
            )
            for name, column in self.columns.items()
        }

    @property
    def where(self) -> tuple[str | Callable[..., Any], ...]:
        return tuple(str(item) if isinstance(item, Node) else item for item in self.formulas)

    def event(self, where: Any, n: int) -> Region:
        """Another set of frequencies on these letters, written like `where`."""
        return self._build(formulas(where), n)

    def _build(self, conditions: tuple[Formula, ...], n: int) -> Region:
        scope = Scope(self.law.q, self.columns, n)
        parts = (condition(f, scope) if isinstance(f, Node) else Opaque(f) for f in conditions)
        return Region(self.size, All(tuple(parts)))

    @property
    def depends_on_n(self) -> bool:
        return self._region is None

    def region(self, n: int | None = None) -> Region:
        """The set of allowed frequencies at sample size n, or in the limit."""
        if self._region is not None:
            return self._region
        if n is None:
            raise InputError(
                "The formula uses n or the counts n1, n2, ..., so it has no meaning in the limit. "
                "State it in the frequencies p1, p2, ... instead."
            )
        return self._build(self.formulas, n)

    def _key(self) -> tuple[Any, ...]:
        return self.law.weights, tuple(self.x.items()), self.where

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Problem) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, (self.law.weights, self.x, self.formulas)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A Problem is immutable. Make a new one.")

    def __repr__(self) -> str:
        def short(values: tuple[Any, ...]) -> str:
            shown = [
                readable(fmpq(v.numerator, v.denominator)) if isinstance(v, Exact) else v
                for v in values[:12]
            ]
            return f"[{', '.join(shown + ['...'] * (len(values) > 12))}]"

        columns = "".join(f", {name}={short(column)}" for name, column in self.x.items())
        return f"Problem(q={short(self.q)}{columns}, where={list(self.where)})"


def require_problem(problem: object) -> Problem:
    if not isinstance(problem, Problem):
        raise InputError(
            f"The problem is {clip(repr(problem))}, but it must be a Problem. "
            "Make one with Problem(q=..., x=..., where=...) or Problem.load(path)."
        )
    return problem
