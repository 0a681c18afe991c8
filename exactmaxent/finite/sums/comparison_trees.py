"""Weights under comparisons of two counts: a leader, an ordering, or a bound on max - min.

Let the comparisons form a forest on the letters. Given the count t of a letter, the subtrees below
it are independent but for the sum of their counts, which a variable z marks:

    S(t) = f(t) z^t Π_children Σ_{s that t allows} S_child(s).

The set's weight is the coefficient of z^n in the product over the roots. A bound on max - min
compares every pair, but it becomes bounds on single counts once the least count is fixed.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial, reduce
from operator import mul
from typing import TYPE_CHECKING, Any, NamedTuple

from flint import arb_poly, fmpz, fmpz_poly

from exactmaxent.budget import Cost, advance, magnitude
from exactmaxent.costs import BIT, FUNCTION, STEP, multiplication
from exactmaxent.finite.count_bounds import Box, tightened, width
from exactmaxent.finite.moment_sums import Drawn, Summation, Weight, division_cost
from exactmaxent.finite.sums.count_links import Comparisons, CountLink, comparisons_of
from exactmaxent.finite.windows import widening
from exactmaxent.finite.windows.factors import Factors, factor_bits
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.routes import Plan

if TYPE_CHECKING:
    from exactmaxent.finite.windows.cover import Window

_WORK = "The sum over compared counts"
_WORTH_WINDOWS = 2000 * FUNCTION  # quicker work is done exactly


class _Series(NamedTuple):
    """z^offset terms."""

    offset: int
    terms: Any

    def times(self, other: "_Series") -> "_Series":
        return _Series(self.offset + other.offset, self.terms * other.terms)

    def plus(self, other: "_Series") -> "_Series":
        if not self.terms.length() or not other.terms.length():
            return self if self.terms.length() else other
        low, high = (self, other) if self.offset <= other.offset else (other, self)
        return _Series(low.offset, low.terms + high.terms.left_shift(high.offset - low.offset))


class _Forest:
    """The sums over the types of a box that meet some links, for factors in this `ring`."""

    def __init__(self, factors: Factors, box: Box, links: Sequence[CountLink], ring: Any) -> None:
        self._factors, self._box, self._ring = factors, box, ring
        self._zero, self._one = _Series(0, ring([])), _Series(0, ring([1]))
        self._below = {i: [link for link in links if link.parent == i] for i in box}
        self._roots = sorted(box.keys() - {link.child for link in links}, key=self._size)
        self._table = cache(self._factors.times_counts)
        self._given = cache(self._allowed_sums)
        self._part = cache(self._product_at)
        self._total = cache(self._whole_tree)

    def _letters(self, letter: int) -> list[int]:
        return [letter, *(i for link in self._below[letter] for i in self._letters(link.child))]

    def _size(self, letter: int) -> int:
        return len(self._letters(letter))

    def _own(self, letters: Sequence[int], drawn: Drawn) -> Drawn:
        """The drawn letters in these subtrees. Sums that agree in them are found once."""
        return drawn and tuple(i for i in drawn if any(i in self._letters(top) for top in letters))

    def _slice(self, letter: int, span: range, drawn: Drawn) -> _Series:
        table, start = self._table(letter, drawn.count(letter)), self._factors.box[letter].start
        return _Series(span.start, self._ring(table[span.start - start : span.stop - start]))

    def _product_at(self, links: tuple[CountLink, ...], t: int, drawn: Drawn) -> _Series:
        """The product over some children, given their parent's count."""
        if len(links) < 2:
            return self._given(links[0], drawn)[t] if links else self._one
        return _Series.times(*self._halves(links, t, drawn))

    def _halves(self, links: tuple[CountLink, ...], t: int, drawn: Drawn) -> Iterator[_Series]:
        for half in (links[: len(links) // 2], links[len(links) // 2 :]):
            yield self._part(half, t, self._own([link.child for link in half], drawn))

    def _at(self, letter: int, t: int, drawn: Drawn) -> _Series:
        """S(t)."""
        advance(_WORK)
        links = tuple(self._below[letter])
        below = self._part(links, t, tuple(i for i in drawn if i != letter))
        return self._slice(letter, range(t, t + 1), drawn).times(below)

    def _allowed_sums(self, link: CountLink, drawn: Drawn) -> dict[int, _Series]:
        """For each count of the parent, the sum of the child's S over the counts that it allows.

        Each is a sum up to a pivot plus a sum from it on, so nothing is subtracted.
        """
        spans = {t: link.allowed(t, self._box[link.child]) for t in self._box[link.parent]}
        at = cache(partial(self._at, link.child, drawn=drawn))
        found, pivot, left, right = {}, -1, [self._zero], [self._zero]
        for t, span in sorted(spans.items(), key=lambda item: (item[1].start, item[1].stop)):
            if not span:
                found[t] = self._zero
                continue
            if not span.start <= pivot <= span.stop:
                pivot, left, right = span.stop, [self._zero], [self._zero]
            while len(left) <= pivot - span.start:
                left.append(left[-1].plus(at(pivot - len(left))))
            while len(right) <= span.stop - pivot:
                right.append(right[-1].plus(at(pivot + len(right) - 1)))
            found[t] = left[pivot - span.start].plus(right[span.stop - pivot])
        return found

    def _whole_tree(self, roots: tuple[int, ...], drawn: Drawn) -> _Series:
        """The product over some trees."""
        if len(roots) > 1:
            halves = roots[: len(roots) // 2], roots[len(roots) // 2 :]
            return _Series.times(*(self._total(half, self._own(half, drawn)) for half in halves))
        if not roots:
            return self._one
        if not self._below[root := roots[0]]:
            return self._slice(root, self._box[root], drawn)
        return reduce(_Series.plus, (self._at(root, t, drawn) for t in self._box[root]))

    def sum(self, n: int, drawn: Drawn) -> Any:
        *others, root = self._roots
        rest, links = self._total(tuple(others), self._own(others, drawn)), tuple(self._below[root])
        if not links:
            return _coefficient(rest, self._whole_tree((root,), drawn), n)
        table, total = self._table(root, drawn.count(root)), fmpz(0)
        for t in self._box[root]:
            advance(_WORK)
            short, long = self._halves(links, t, drawn)
            if others:
                short = short.times(rest) if links[1:] else rest
            found = _coefficient(short, long, n - t)
            total += table[t - self._factors.box[root].start] * found
        return total


def _coefficient(a: _Series, b: _Series, n: int) -> Any:
    """That of z^n in a product."""
    degree = n - a.offset - b.offset
    low, high = max(0, degree - b.terms.degree()), min(degree, a.terms.degree()) + 1
    left = map(a.terms.__getitem__, range(low, high))
    right = map(b.terms.__getitem__, range(degree - low, degree - high, -1))
    return sum(map(mul, left, right), fmpz(0))


def _box_sums(
    working: WorkingSet, compared: Comparisons, box: Box, order: int, exact: bool
) -> list[Any]:
    factors, wanted = Factors(working, box, exact), widening.moments(working, order)
    totals: list[Any] = [fmpz(0)] * len(wanted)
    for side, part, links in compared.forests(box, working.n):
        advance(_WORK)
        forest = _Forest(factors, part, links, fmpz_poly if exact else arb_poly)
        totals = [s + side * forest.sum(working.n, d) for s, d in zip(totals, wanted, strict=True)]
    return list(map(factors.weight, totals))


def _cost(working: WorkingSet, compared: Comparisons, box: Box, order: int, bits: int) -> Cost:
    """The cost with balls of so many bits, or for 0 bits with whole numbers."""
    size, sums = len(box), len(widening.moments(working, order))
    count, typical, links = compared.size(box, working.n)
    length = sum(magnitude(width(span)) for span in typical.values()) / size
    digits = bits or factor_bits(working, box) / 2
    if not bits and not working.law.is_independent:  # an urn's factors divide its weights
        digits = min(digits, 0.8 * working.weight_bits)
    addition = (STEP / 2 if bits else STEP / 4) + 4 * digits * BIT

    def product(letters: float) -> float:
        packed = multiplication(letters * length * (2 * digits + (3 * length + 200 if bits else 0)))
        return 5 * FUNCTION + (packed / 3 + 3 * letters * length * STEP if bits else packed)

    dot = size * length * (2 * STEP + multiplication(digits)) / 2
    parents = [link.parent for link in links]
    nested = sum(link.child in parents for link in links)
    products = max(len(links) - nested - 2 + (0 < len(links) < size - 1), 0)
    additions = (len(links) + nested * (nested + 3)) * length * addition
    additions += 10 * len(links) * FUNCTION
    given = length * (additions + products * product(size / 3)) if links else 0.0
    loose = (size - len(links) - 1) * product(size / 3) * (1.5 if bits else 0.75)
    loose += 20 * size * FUNCTION
    anew = min(2 / size, 0.5) * (1 + nested / 2) if links else 0.6 / max(order, 1)
    shared = 1 + (sums - 1) * anew  # each further sum forms this share of the products anew
    seconds = count * (shared * (given + loose) + sums * dot * (length if links else 1))
    entries = shared * size * length * (length * (2 + nested) * len(links) / size + 4)
    return Cost(0.55 * seconds + 2 * size * length * FUNCTION, entries * (64 + digits / 6))


def _inside(
    working: WorkingSet, compared: Comparisons, boxes: Sequence[Box], order: int, bits: int
) -> widening.Inside:
    spans = (tightened(compared.bounded(box), working.n) for box in boxes)
    parts = [widening.box_of(working, found) for found in spans if found]

    def run() -> Sequence[Weight]:
        found = [_box_sums(working, compared, box, order, not bits) for box in parts]
        return widening.added(found, len(widening.moments(working, order)))

    return Plan(Cost.of([_cost(working, compared, box, order, bits) for box in parts]), run)


def plan(working: WorkingSet, order: int) -> Plan[Summation] | None:
    if not widening.has_windows(working) or (compared := comparisons_of(working)) is None:
        return None
    whole = {i: range(working.law.most(i, working.n) + 1) for i in working.letters}
    exact = _inside(working, compared, [whole], order, 0)
    cost = Cost.of([exact.cost, division_cost(working, order)])
    if working.digits is None or cost.seconds < _WORTH_WINDOWS:
        return Plan(cost, lambda _: widening.as_sums(working, order, exact.run()))
    from exactmaxent.finite.windows.cover import Cover

    def plan_inside(window: "Window", bits: int) -> widening.Inside:
        boxes = [widening.box_of(working, spans) for spans, _ in window.boxes]
        return _inside(working, compared, boxes, order, bits + 64)

    return widening.plan_sums(Cover(working), order, plan_inside)
