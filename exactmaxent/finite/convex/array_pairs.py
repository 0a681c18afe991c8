"""The sums over the pairs of two halves (see `array_halves.py`), in floats.

Weights are only multiplied and added. All are nonnegative, so the relative error of a sum is
bounded by the longest chain of operations, in whatever order NumPy takes them. Weights of too wide
a range carry exponents of their own.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from exactmaxent.budget import advance
from exactmaxent.finite.convex.array_halves import ABSENT, Halves, KeyedTerms
from exactmaxent.finite.convex.meet_in_middle import WORK
from exactmaxent.finite.convex.partners import Partners
from exactmaxent.problem.law import Counts

_BLOCK = 9  # a running sum changes its unit by multiples of 2^2^9


def shifted(weights: Any, exponents: Any) -> Any:
    """weights 2^exponents, which is exact unless it is below 2^-1022."""
    return np.ldexp(weights, np.maximum(exponents, -4000).astype(np.int32))


def _running(weights: Any, exponents: Any) -> tuple[Any, Any]:
    """The sums of the first 0, 1, ... of the weights times 2^exponents, in the same form."""
    units = np.maximum.accumulate(exponents) >> _BLOCK << _BLOCK
    sums, carry = np.zeros(len(weights) + 1), 0.0
    terms = shifted(weights, exponents - units)
    ends = [0, *(units[1:] != units[:-1]).nonzero()[0] + 1, len(terms)]
    for start, stop in pairwise(ends):
        terms[start] += math.ldexp(carry, int(units[max(start - 1, 0)] - units[start]))
        carry = np.cumsum(terms[start:stop], out=sums[start + 1 : stop + 1])[-1]
    return sums, np.concatenate([units[:1], units])


class Pairing(NamedTuple):
    """What is summed: the pairs with keys from `low` to `high` are at the level or in doubt.

    `above` chooses the side. With a `target`, the tags must reach it, or if `equal` be it.
    Otherwise any tags are exponents.
    """

    low: int
    high: int
    above: bool
    target: int | None = None
    equal: bool = False

    def _by_row(self, own: KeyedTerms, partners: KeyedTerms, ends: Sequence[Any]) -> Iterator[arb]:
        """A table holds the weight of the partners up to each key, and from each tag on."""
        ranks = np.concatenate([[0, 1], 1 + np.cumsum(partners.keys[1:] != partners.keys[:-1])])
        least, most = partners.tags.min() - 1, partners.tags.max() + 1
        shape = ranks[-1] + 1, most - least + 1
        places = ranks[1:] * shape[1] + partners.tags - least
        table = np.bincount(places, partners.weights, shape[0] * shape[1]).reshape(shape).cumsum(0)
        table = table if self.equal else table[:, ::-1].cumsum(axis=1)[:, ::-1]
        wanted = np.clip(self.target - own.tags, least, most) - least
        for end in ends:
            yield arb(float((own.weights * table[ranks[end], wanted]).sum(axis=1).sum()))

    def _scaled(self, own: KeyedTerms, partners: KeyedTerms, ends: Sequence[Any]) -> Iterator[arb]:
        """Each weight is a float times 2 to the power of its tag."""
        way = -1 if self.above else 1
        sums, units = (a[::way] for a in _running(partners.weights[::way], partners.tags[::way]))
        for end in ends:
            terms, exponents = own.weights * sums[end], own.tags + units[end]
            top = exponents.max(where=terms > 0, initial=exponents.min())
            total = shifted(terms, exponents - top).sum()
            yield arb(float(total)) * arb((1, int(top)))

    def _plain(
        self, own: KeyedTerms, weights: Any, ends: Sequence[Any], *rests: float
    ) -> Iterator[arb]:
        """`rests` are the weights that the two blocks leave out, which lie above the level."""
        if self.above:
            sums = np.concatenate([[rests[1]], weights[::-1]]).cumsum()[::-1].copy()
        else:
            sums = np.concatenate([[0.0], weights.cumsum()])
        for end in ends:
            total = np.einsum("ij,ij->i", own.weights, sums.take(end, mode="clip")).sum()
            yield arb(float(total + rests[0] * sums[0]))

    def _paired(self, halves: Halves, t: int, u: int, doubtful: list[Counts] | None) -> list[arb]:
        """`sums` for the types whose halves have the totals t and u."""
        left, right = halves.left, halves.right
        if self.above and left.has_tags:  # weights with exponents cannot be lumped together
            blocks = left.entries(t, ABSENT), right.entries(u, ABSENT)
        elif (found := halves.blocks(t, u, self.high)) is not None:
            blocks = found
        else:
            return [arb(float(left.masses[t] * right.masses[u]) if self.above else 0)]
        own, other = (block.terms for block in blocks)
        order = other.keys.argsort(axis=None, kind="stable")
        partners = other.mapped(methodcaller("take", order))
        tops = np.subtract(self.high, own.keys, out=own.keys)
        near = Partners.within(partners.keys, tops, self.high - self.low)
        ends = [near.stops, near.starts] if self.above else [near.starts, near.stops]
        if doubtful is not None and near.number:
            for i, j in zip(*near.pairs(), strict=True):
                advance(WORK)
                doubtful.append(halves.counts(blocks, int(i), int(order[j])))
        if doubtful is not None or near.starts is near.stops:
            del ends[1]
        if own.tags is None:
            return list(self._plain(own, partners.weights, ends, blocks[0].rest, blocks[1].rest))
        return list((self._scaled if self.target is None else self._by_row)(own, partners, ends))

    def sums(self, halves: Halves, is_exact: bool) -> tuple[arb, arb, list[Counts]]:
        """The weight beyond the level, that with the level too, and the types that are in doubt.

        Those are in neither sum, and there are none if the keys are exact. The rounding of floats
        is not yet allowed for.
        """
        strict, wide = arb(0), arb(0)
        doubtful: list[Counts] = []
        for t, u in halves.totals():
            found = self._paired(halves, t, u, None if is_exact else doubtful)
            strict, wide = strict + found[0], wide + found[-1]
        return strict, wide, doubtful
