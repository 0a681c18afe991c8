"""The one set type: a set of distributions on m letters, classified once.

A condition is a tree of All and Any over three kinds of constraint. Negations are already pushed
into the constraints, and a constraint is false where it is undefined.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any as Anything
from typing import TypeAlias

from flint import fmpq

from exactmaxent.budget import checkpoint
from exactmaxent.caching import cached_property
from exactmaxent.formula.comparisons import NEGATED
from exactmaxent.formula.terms import Affine, Function
from exactmaxent.numeric import real
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.indicator_rows import Indicator
from exactmaxent.numeric.real import Number

MAX_PIECES = 1024
_MANY_LETTERS = 32  # on fewer, the structure of a row is not worth a look


@dataclass(frozen=True, eq=False)
class Linear:
    """Σ slopes[i] p_i `relation` target. `source` is the comparison, if the user wrote it."""

    slopes: Mapping[int, Number]
    relation: str
    target: Number
    source: Expr | None = None
    stated: Number | None = None  # the right side as written, if it is a constant
    is_margin: bool = False  # whether it is an entry of a table's margin

    @cached_property
    def marked(self) -> list[int] | None:
        """The letters with a slope, if they share one and the numbers are rational."""
        slopes = list(self.slopes.values())
        if not slopes or {type(self.target), *map(type, slopes)} != {fmpq}:
            return None
        step: Anything = next((a for a in slopes if a != 0), None)
        if slopes.count(step) == len(slopes):
            return list(self.slopes)
        if step is None or not all(a in (0, step) for a in slopes):
            return None
        return [i for i, a in self.slopes.items() if a != 0]

    def row(self, size: int) -> list[Number]:
        """Coefficients u with Σ u_i p_i = 0, or >= 0 (or > 0) for an inequality."""
        checkpoint("Setting up the constraints")
        target, is_upper = self.target, "<" in self.relation
        if size >= _MANY_LETTERS and self.marked:
            step: Anything = self.slopes[self.marked[0]]
            outside: Anything = target if is_upper else -target
            return Indicator.of(size, self.marked, outside, -step if is_upper else step)
        row = [target if is_upper else -target] * size  # the letters without a slope share it
        for i, a in self.slopes.items():
            row[i] = target - a if is_upper else a - target
        return row

    @cached_property
    def function(self) -> Function:
        return Function(Affine(self.slopes, -self.target))

    @cached_property
    def on_rationals(self) -> tuple["Linear", ...] | None:
        """Constraints with rational slopes that the same rational p satisfy, if some are known.

        An equality splits into one for each independent irrational part, and all targets are then
        rational too: p1 + sqrt(2) p2 == 1 holds for rationals only if p1 == 1 and p2 == 0.
        """
        slopes = {i: real.simplified(slope) for i, slope in self.slopes.items()}
        if self.relation != "==":
            rational = all(isinstance(slope, fmpq) for slope in slopes.values())
            return (
                (Linear(slopes, self.relation, real.simplified(self.target)),) if rational else None
            )
        rows = real.rational_parts([*slopes.values(), self.target])
        if rows is None:
            return None
        return tuple(Linear(dict(zip(slopes, row, strict=False)), "==", row[-1]) for row in rows)


@dataclass(frozen=True, eq=False)
class Curved:
    """function(p) `relation` 0."""

    function: Function
    relation: str
    source: Expr | None = None


@dataclass(frozen=True, eq=False)
class Opaque:
    """A Python predicate on exact frequencies."""

    predicate: Callable[..., Anything]


@dataclass(frozen=True, eq=False)
class All:
    """A conjunction. As a piece of a region, it is a polytope cut by `others`."""

    parts: tuple["Condition", ...]

    @cached_property
    def linear(self) -> tuple[Linear, ...]:
        return tuple(part for part in self.parts if isinstance(part, Linear))

    @cached_property
    def others(self) -> tuple["Condition", ...]:
        return tuple(part for part in self.parts if not isinstance(part, Linear))


@dataclass(frozen=True, eq=False)
class Cases(All):
    """The linear cases of a sum of absolute values or extremes, with that sum as it was written."""

    whole: Curved


@dataclass(frozen=True, eq=False)
class Any:
    """A disjunction."""

    parts: tuple["Condition", ...]


Condition: TypeAlias = Linear | Curved | Opaque | All | Any

TRUE, FALSE = All(()), Any(())


def without_letters(letters: Iterable[int]) -> Linear:
    """The constraint that none of these letters occurs."""
    return Linear(dict.fromkeys(letters, real.ONE), "==", real.ZERO)


def constraints(condition: Condition) -> Iterator[Linear | Curved | Opaque]:
    """The leaves of a condition, in the order written."""
    if isinstance(condition, All | Any):
        for part in condition.parts:
            yield from constraints(part)
    else:
        yield condition


def rejoined(condition: All | Any, parts: Iterable[Condition]) -> All | Any:
    """Other parts, joined as those of the condition are. Changed `Cases` no longer have a sum."""
    return (All if isinstance(condition, All) else Any)(tuple(parts))


def folded(condition: Condition) -> Condition:
    """The same set, with each sum in the place of its `Cases`. Without any, the same object."""
    if isinstance(condition, Cases):
        return condition.whole
    if isinstance(condition, All | Any):
        parts = tuple(map(folded, condition.parts))
        return condition if parts == condition.parts else rejoined(condition, parts)
    return condition


def conjuncts(condition: Condition) -> list[Condition]:
    """The conditions whose conjunction this is, none of which is itself a conjunction."""
    if isinstance(condition, All) or (isinstance(condition, Any) and len(condition.parts) == 1):
        return [item for part in condition.parts for item in conjuncts(part)]
    return [condition]


def _is_linear(condition: Condition) -> bool:
    return all(isinstance(item, Linear) for item in constraints(condition))


def holds(condition: Condition, test: Callable[[Anything], bool]) -> bool:
    """Whether a condition is true when `test` decides each of its leaves."""
    if isinstance(condition, All | Any):
        quantifier = all if isinstance(condition, All) else any
        return quantifier(holds(part, test) for part in condition.parts)
    return test(condition)


def negated(condition: Condition) -> Condition:
    """The complement of a set whose constraints are all linear, and so defined everywhere."""
    if isinstance(condition, All | Any):
        return (Any if isinstance(condition, All) else All)(tuple(map(negated, condition.parts)))
    assert isinstance(condition, Linear)
    relations = "<>" if condition.relation == "==" else [NEGATED[condition.relation]]
    sides = tuple(Linear(condition.slopes, relation, condition.target) for relation in relations)
    return Any(sides) if len(sides) > 1 else sides[0]


def _pieces(condition: Condition, most: int, curved_too: bool = False) -> list[All]:
    """Conjunctions whose union is the set. A union that would exceed `most` is left unsplit."""
    if isinstance(condition, Linear):
        return [All((condition,))]
    if isinstance(condition, All):
        factors = [_pieces(part, most, curved_too) for part in condition.parts]
        while prod(map(len, factors)) > most:
            widest = max(range(len(factors)), key=lambda i: len(factors[i]))
            factors[widest] = [All((condition.parts[widest],))]
        return [
            All(tuple(item for piece in choice for item in piece.parts))
            for choice in product(*factors)
        ]
    if isinstance(condition, Any):
        union = [piece for part in condition.parts for piece in _pieces(part, most, curved_too)]
        if len(union) <= most and (curved_too or not union or any(piece.linear for piece in union)):
            return union
    return [All((condition,))]


@dataclass(frozen=True, eq=False)
class Region:
    """The distributions on `size` letters that satisfy a condition."""

    size: int
    condition: Condition

    @cached_property
    def pieces(self) -> list[All]:
        """Conjunctions whose union is the set. They may overlap."""
        return _pieces(self.condition, MAX_PIECES)

    @cached_property
    def alternatives(self) -> list[All]:
        """The pieces, with unions of curved sets split as well."""
        return _pieces(self.condition, MAX_PIECES, curved_too=True)

    def coarse_pieces(self, most: int) -> list[All]:
        """At most so many pieces, with the other unions left inside them."""
        return self.pieces if len(self.pieces) <= most else _pieces(self.condition, most)

    @cached_property
    def is_linear(self) -> bool:
        """Whether every constraint is linear."""
        return _is_linear(self.condition)

    @cached_property
    def factored(self) -> tuple[tuple[Condition, ...], All]:
        """The set as some conditions, and beside them a conjunction of unions of polytopes."""
        parts = conjuncts(self.condition)
        unions = tuple(part for part in parts if isinstance(part, Any) and _is_linear(part))
        return tuple(part for part in parts if part not in unions), All(unions)

    @cached_property
    def kind(self) -> str:
        """One of: polytope, union of polytopes, polynomial, piecewise smooth, opaque."""
        if not any(piece.others for piece in self.pieces):
            return "polytope" if len(self.pieces) == 1 else "union of polytopes"
        found = list(constraints(self.condition))
        if any(isinstance(item, Opaque) for item in found):
            return "opaque"
        degrees = [item.function.degree for item in found if isinstance(item, Curved)]
        return "piecewise smooth" if None in degrees else "polynomial"
