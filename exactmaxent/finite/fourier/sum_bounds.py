"""Recognising a set as bounds on single counts, and on sums of one term for each letter."""

from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from flint import fmpq

from exactmaxent.finite.addends import addends
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.formula.values import Value
from exactmaxent.geometry.sets import All, Curved, Linear, conjuncts
from exactmaxent.numeric import real
from exactmaxent.numeric.real import Number


class SumBound(NamedTuple):
    """Σ term(i, k_i) `relation` level, over all letters. Letters of equal `kinds` share a term.

    With a `doubt`, the terms are rounded, and the relation is unknown within that of the level.
    """

    term: Callable[[int, int], Value]
    kinds: Mapping[int, Hashable]
    relation: str
    level: Number
    doubt: int = 0


class Separated(NamedTuple):
    """The counts that each letter may have, and the sums that couple them."""

    limits: Mapping[int, range]
    bounds: list[SumBound]


class LetterClass(NamedTuple):
    """Letters with the same weight and the same terms, and the counts that the set allows each."""

    letters: list[int]
    allowed: range


def _sum_bound(condition: Linear | Curved, size: int, n: int) -> SumBound | None:
    found = addends(condition.function, n)
    if found is None or (letters := found.by_letter()) is None:
        return None

    def term(letter: int, k: int) -> Value:
        return letters[letter].exact(k) if letter in letters else real.ZERO

    kinds = {i: letters[i].shape if i in letters else () for i in range(size)}
    return SumBound(term, kinds, condition.relation, -found.constant)


def _row_bound(row: Mapping[int, int], size: int, relation: str, level: int) -> SumBound:
    kinds = {i: row.get(i, 0) for i in range(size)}
    return SumBound(lambda i, k: fmpq(kinds[i] * k), kinds, relation, fmpq(level))


def separate(working: WorkingSet) -> Separated | None:
    """The working set in this form, or None if it has no such form."""
    if len(working.systems) != 1:
        return None
    (system,), size = working.systems, working.region.size
    limits, bounds = dict(system.limits), []
    rows = [(">=", c) for c in system.coupling] + [("==", c) for c in system.equalities]
    for relation, (row, level) in rows:
        bounds.append(_row_bound(row, size, relation, level))
    for condition in conjuncts(All(system.others)):
        if not isinstance(condition, Linear | Curved) or condition.relation == "!=":
            return None
        if (bound := _sum_bound(condition, size, working.n)) is None:
            return None
        bounds.append(bound)
    return Separated(limits, bounds)


def letter_classes(working: WorkingSet, separated: Separated) -> list[LetterClass]:
    """The letters, grouped by all that the law and the set say of them."""
    found: dict[Hashable, LetterClass] = {}
    for i, weight in enumerate(working.law.weights):
        limit = separated.limits.get(i, range(working.n + 1))
        allowed = range(limit.start, min(limit.stop, working.law.most(i, working.n) + 1))
        key = weight, allowed, *(bound.kinds[i] for bound in separated.bounds)
        found.setdefault(key, LetterClass([], allowed)).letters.append(i)
    return list(found.values())
