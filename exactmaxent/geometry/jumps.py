"""A set whose formulas count conditions, such as sum(p > 0) == 4, as a union with no such count.

Each comparison inside a function is either true or false, and has the value 1 or 0 there. The cases
are exactly the set, so their closures give its closure, which no smooth method would find.
"""

from collections.abc import Iterator

from flint import arb

from exactmaxent.budget import advance
from exactmaxent.errors import TooExpensiveError
from exactmaxent.formula import ranges
from exactmaxent.formula.calculus import innermost, replaced
from exactmaxent.formula.comparisons import NEGATED, SIGNS
from exactmaxent.formula.terms import Affine, Apply, Function, Term, minus
from exactmaxent.geometry.conditions import compare
from exactmaxent.geometry.extents import on_simplex
from exactmaxent.geometry.sets import (
    MAX_PIECES,
    All,
    Any,
    Condition,
    Curved,
    Region,
    constraints,
    rejoined,
)
from exactmaxent.numeric.precision import possible_signs, precision
from exactmaxent.numeric.real import ONE, ZERO

_MAX_WORK = 10**5  # operations, in all the functions of the cases together


def _compared(gap: Term, relation: str) -> Condition:
    if isinstance(gap, Apply):
        return Curved(Function(gap), relation)
    if relation == "==":  # a lone equality without a source would pass for one that bars letters
        return All((compare(gap, "<="), compare(gap, ">=")))
    return compare(gap, relation)


def _settled(function: Function, relation: str, size: int) -> bool | None:
    """True if the constraint plainly holds on the whole simplex, and False if nowhere."""
    with precision(64):
        inputs = [on_simplex(affine, range(size)) for affine in function.inputs]
        if not function.ball([arb.union(*ends) for ends in inputs]).is_finite():
            return None
        ends = function.range(inputs) or ranges.ALL
    truths = {side in SIGNS[relation] for side in possible_signs(*ends)}
    return truths.pop() if len(truths) == 1 else None


def _cases(curved: Curved, size: int) -> Iterator[All]:
    pending: list[tuple[Term, tuple[Condition, ...]]] = [(curved.function.term, ())]
    work = found = 0
    while pending:
        advance("Splitting the set")
        term, assumed = pending.pop()
        function = Function(term)
        if (work := work + function.size) > _MAX_WORK or found > MAX_PIECES:
            raise TooExpensiveError(
                "The sum of conditions has too many cases for a limit. "
                "Use fewer letters, or ask at a given n."
            )
        settled, test = _settled(function, curved.relation, size), innermost(term, SIGNS)
        if settled is None and test is not None:
            gap = minus(*test.args)
            if function.has_means and not isinstance(gap, Affine):  # it may be neither
                raise TooExpensiveError(
                    "In a limit, a condition inside a mean or beside 'and' or 'or' must be linear "
                    "in p. Rewrite it, or ask at a given n."
                )
            for value, relation in ((ZERO, NEGATED[test.op]), (ONE, test.op)):
                pending.append(
                    (replaced(term, {id(test): value}), (*assumed, _compared(gap, relation)))
                )
        elif settled is not False:
            found += 1
            yield All(assumed if settled else (*assumed, _compared(term, curved.relation)))


def _jumps(leaf: Condition) -> bool:
    return isinstance(leaf, Curved) and leaf.function.has_jumps


def without_jumps(region: Region) -> Region:
    """The same set, with no comparison inside a function."""

    def split(condition: Condition) -> Condition:
        if isinstance(condition, All | Any):
            return rejoined(condition, map(split, condition.parts))
        if isinstance(condition, Curved) and _jumps(condition):
            return Any(tuple(_cases(condition, region.size)))
        return condition

    if not any(map(_jumps, constraints(region.condition))):
        return region
    return Region(region.size, split(region.condition))
