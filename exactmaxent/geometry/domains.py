"""A constraint that is not polynomial, as simpler cases with its domain stated.

Every rule gives cases whose union is exactly the constraint on the polytope. The first that applies
is taken:

1. What is constant on the polytope is replaced by its value, which may be infinite or undefined.
2. A constraint that its signs alone decide is dropped, or moves to the faces where it can hold.
3. A lone root, logarithm, exponential, ratio, max or min is undone: √u <= 2 becomes 0 <= u <= 4.
4. Any other max or min is split by the argument that it takes.
5. The edges of the domain that is left become constraints: √u + v <= 2 gains u >= 0.

The rules only make answers provable. No proof assumes that a function is defined on a cell.
"""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

from flint import fmpq

from exactmaxent.caching import cached_property
from exactmaxent.errors import InputError, TooExpensiveError, UndecidedError
from exactmaxent.formula.calculus import first_extreme, replaced, signature
from exactmaxent.formula.comparisons import NEGATED
from exactmaxent.formula.signs import FINITE, INFINITE, SignAnalysis, Signs, accepted
from exactmaxent.formula.terms import Affine, Apply, Function, Term, apply, minus
from exactmaxent.formula.values import LOG_ZERO, Special
from exactmaxent.geometry.chart import Chart
from exactmaxent.geometry.extents import Extents, inside
from exactmaxent.geometry.monotone import cleared, isolated, undone
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.geometry.sets import Curved, Linear
from exactmaxent.numeric.real import ONE, ZERO, Real

Case: TypeAlias = list[Linear | Curved]
Cases: TypeAlias = list[Case]

_FEW_LETTERS = 8  # on more, no search could use a curved edge
_MAX_FORKS = 6  # edges that each double the number of cells


class DomainEdge(Curved):
    """A constraint that states where a root, logarithm or ratio is defined."""


class _Guarded(Curved):
    """A constraint whose curved edges have been stated."""


def _compared(term: Term, relation: str, kind: type[Curved] = Curved) -> Linear | Curved:
    term = Affine({}, term) if isinstance(term, fmpq | Real) else term
    if isinstance(term, Affine):
        return Linear(term.slopes, relation, -term.offset)
    return kind(Function(term), relation)


def _with_value(curved: Curved, part: Term, value: Term) -> Linear | Curved:
    return _compared(replaced(curved.function.term, {id(part): value}), curved.relation)


def _operations(term: Term) -> dict[Apply, tuple[Apply, ...]]:
    """Each operation in a term, with the terms of means that lie on one path down to it."""
    found: dict[Apply, tuple[Apply, ...]] = {}
    pending: list[tuple[Term, tuple[Apply, ...]]] = [(term, ())]
    for part, around in pending:
        if isinstance(part, Apply) and part not in found:
            found[part] = around
            inner = (*around, part) if part.op == "weigh" else around
            pending += ((arg, inner) for arg in part.args)
    return found


def _absences(curved: Curved, around: tuple[Apply, ...]) -> Cases:
    """Where a part of a mean is undefined, the constraint can hold only without its letter."""
    return [[_with_value(curved, part, ZERO), _compared(part.args[0], "==")] for part in around]


class Rewriter:
    """The rules, on one polytope that is not empty."""

    def __init__(self, polytope: Polytope) -> None:
        self._polytope, self._extents = polytope, Extents(polytope)
        self._signs = SignAnalysis(self._narrow)
        self._is_small = len(polytope.face.letters) <= _FEW_LETTERS

    def _affine_signs(self, affine: Affine) -> Signs:
        return self._extents.signs(affine, roughly=not self._is_small)

    def _narrow(self, term: Term, signs: Signs) -> Signs:
        return self._affine_signs(term) if isinstance(term, Affine) else signs

    def _narrow_inside(self, term: Term, signs: Signs) -> Signs:
        """Where no affine function that keeps one sign vanishes."""
        return inside(self._affine_signs(term)) if isinstance(term, Affine) else signs

    def cases(self, curved: Curved) -> Cases | None:
        """None if no rule applies."""
        for rule in (self._folded, self._decided, self._undone):
            with suppress(UndecidedError, InputError):  # a number beyond exact arithmetic
                if (cases := rule(curved)) is not None:
                    return cases
        if (extreme := first_extreme(curved.function.term)) is not None:
            return self._by_argument(curved, extreme)
        return self._with_edges(curved)

    @cached_property
    def _chart(self) -> Chart:
        return Chart.of(self._polytope)

    def _folded(self, curved: Curved) -> Cases | None:
        function = curved.function
        if function.entropic is not None and self._polytope.dimension:
            return None  # it is continuous everywhere, and the searches know its form
        parts = _operations(function.term)
        offsets = {part.args[0] for part in parts if part.op == "add"}  # each sum keeps one
        known: dict[int, Term] = {
            id(affine): value
            for affine in function.inputs
            if (affine.slopes or affine not in offsets)
            and (value := self._chart.constant(affine)) is not None
        }
        for part in parts:
            only, *others = self._signs(part)
            if not others and only not in (-1, 1):
                known[id(part)] = only if isinstance(only, Special) else ZERO
        if not known:
            return None
        known |= {id(a): a.offset for a in function.inputs if not a.slopes}
        return [[_compared(replaced(function.term, known), curved.relation, type(curved))]]

    def _can_hold(self, constraint: Linear | Curved) -> bool:
        return bool(self._signs(constraint.function.term) & accepted(constraint.relation))

    def _decided(self, curved: Curved) -> Cases | None:
        function, wanted = curved.function, accepted(curved.relation)
        if self._signs(function.term) <= wanted:
            return [[]]
        if not self._can_hold(curved):
            return []
        if SignAnalysis(self._narrow_inside)(function.term) & wanted:
            return None
        walls = (a for a in function.inputs if self._signs(a) != inside(self._signs(a)))
        return [[curved, _compared(wall, "==")] for wall in self._distinct(walls)]

    def _distinct(self, terms: Iterable[Term]) -> list[Term]:
        return list({signature(term, range(self._polytope.size)): term for term in terms}.values())

    def _edge(self, term: Term, relation: str) -> Case:
        """`term relation 0`, or nothing where the polytope implies it."""
        edge = _compared(term, relation, DomainEdge)
        if isinstance(edge, Linear):
            opposite = replace(edge, relation=NEGATED[relation])
            if self._polytope.cut([opposite]).is_empty:
                return []
        return [edge]

    def _undone(self, curved: Curved) -> Cases | None:
        gap, relation = curved.function.term, curved.relation
        match isolated(gap, relation):
            case [Apply("max" | "min" as op, args)], own, level:
                if own[0] == ("<" if op == "max" else ">"):
                    return [[_compared(minus(arg, level), own) for arg in args]]
        if (found := undone(gap, relation)) is not None:
            edges = (edge for bound in found[1] for edge in self._edge(*bound))
            return [[*(_compared(*bound) for bound in found[0]), *edges]]
        if (cases := cleared(gap, relation, self._can_multiply)) is None:
            return None
        return [[_compared(*bound), *self._edge(*divisor)] for bound, divisor in cases]

    def _can_multiply(self, divisor: Term) -> bool:
        return self._signs(divisor) <= FINITE and (self._is_small or isinstance(divisor, Affine))

    def _by_argument(self, curved: Curved, extreme: Apply) -> Cases:
        """A case for each argument that is extreme, and those in which they cannot be compared."""
        side, args = ">=" if extreme.op == "max" else "<=", extreme.args
        neutral = Special.MINUS_INFINITY if extreme.op == "max" else Special.PLUS_INFINITY
        if neutral in args:
            others = (arg for arg in args if arg is not neutral)
            return [[_with_value(curved, extreme, apply(extreme.op, *others))]]
        is_abs = len(args) == 2 and len(self._distinct([apply("mul", -ONE, args[0]), args[1]])) == 1
        cases = [
            [
                _with_value(curved, extreme, arg),
                *(_compared(arg if is_abs else minus(arg, b), side) for b in args if b is not arg),
            ]
            for arg in args
        ]
        if not self._signs(extreme) <= FINITE | INFINITE:
            cases += _absences(curved, _operations(curved.function.term)[extreme])
        for mark in INFINITE & self._signs(extreme):
            tied = sum(mark in self._signs(arg) for arg in args) > 1  # and ∞ - ∞ is undefined
            if tied and not is_abs and self._can_hold(_with_value(curved, extreme, mark)):  # type: ignore[arg-type]
                return [*cases, *self._infinities(curved, extreme)]
        return cases

    def _infinities(self, curved: Curved, extreme: Apply) -> Iterator[Case]:
        """Cases that cover all points where the extreme is infinite. Only a log(a/0) makes it."""
        if INFINITE.intersection(c for c in Function(extreme).constants if isinstance(c, Special)):
            raise TooExpensiveError(
                "This max or min of infinite values is not analysed. "
                "Write its cases out with 'and' and 'or'."
            )
        for part in _operations(extreme):
            if part.op == "relative" and Special.PLUS_INFINITY in self._signs(part):
                a, b = part.args
                positive = a if self._signs(a) <= FINITE else apply("inv", a)  # and finite
                infinite = _with_value(curved, part, Special.PLUS_INFINITY)
                yield [infinite, _compared(b, "=="), _compared(positive, ">")]

    def _domain(self, curved: Curved, part: Apply) -> Iterator[tuple[Term, str]]:
        """Each (u, relation) such that the constraint needs `u relation 0` to use this part."""
        match part:
            case Apply("log", (u,)):
                yield u, ">=" if self._can_hold(_with_value(curved, part, LOG_ZERO)) else ">"
            case Apply("relative", args):
                yield from ((u, ">=") for u in args)
            case Apply("pow", (u, fmpq() as exponent)) if exponent.q > 1:
                yield u, ">=" if exponent > 0 else ">"
            case Apply("pow", (u, fmpq() as exponent)) if exponent < 0:
                yield u, "!="
            case Apply("inv", (u,)):
                yield u, "!="

    def _crosses(self, curved: Curved, u: Term, relation: str, in_mean: bool) -> bool:
        """Whether `u relation 0` is worth stating. It is not if it fails only on a face."""
        if isinstance(u, Affine):
            signs = self._extents.signs(u)
            return -1 in signs and (relation != "!=" or 1 in signs)
        is_plain = not in_mean and relation != "!=" and not isinstance(curved, _Guarded)
        return is_plain and self._is_small and -1 in self._signs(u)

    def _with_edges(self, curved: Curved) -> Cases | None:
        edges: dict[Hashable, Linear | Curved] = {}  # a repeat would make gradients dependent
        forks: list[Cases] = []
        for part, around in _operations(curved.function.term).items():
            may_fail = any(-1 in self._signs(arg) for arg in part.args)
            for u, relation in self._domain(curved, part) if may_fail else ():
                if not self._crosses(curved, u, relation, bool(around)):
                    continue
                if around or relation == "!=":
                    sides = "<>" if relation == "!=" else [relation]
                    cases: Cases = [[curved, _compared(u, side)] for side in sides]
                    forks.append(cases + _absences(curved, around))
                else:
                    edges[signature(u, range(self._polytope.size))] = _compared(
                        u, relation, DomainEdge
                    )
        if edges:
            return [[_Guarded(curved.function, curved.relation), *edges.values()]]
        return forks[0] if 0 < len(forks) <= _MAX_FORKS else None
