"""A convex statistic of the counts, as a sum of one integer-valued function for each letter."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field

from exactmaxent.caching import cached_property
from exactmaxent.geometry.system import Constraint
from exactmaxent.problem.law import Counts

MAX_LETTERS = 1000  # callers build no `Statistic` on a larger alphabet


@dataclass(frozen=True)
class Statistic:
    """S(k) = Σ f_i(k_i) for convex functions f_i, to be compared with a level c.

    Both are scaled and rounded to integers. With m letters,

        |terms[i](k) - f_i(k)| <= error   and   |level - c| <= m error.

    `side(k)` is the exact sign of S(k) - c. It is asked only where the rounding leaves that in
    doubt. With no rounding those are the ties, so the default is 0. Letters with equal `kinds` have
    the same f_i.

    The types may be restricted to one equality Σ row[i] k_i = target, and to `bounds` on counts.
    Only `halves_in_window.py` takes an `inequality` in place of the equality.
    """

    terms: Mapping[int, Callable[[int], int]]
    kinds: Mapping[int, Hashable]
    level: int
    error: int = 0
    side: Callable[[Counts], int] = lambda _: 0
    row: Mapping[int, int] = field(default_factory=dict)  # none is negative
    target: int = 0
    bounds: Mapping[int, range] = field(default_factory=dict)
    inequality: Constraint | None = None

    @property
    def tolerance(self) -> int:
        """A bound on the error of Σ terms - level: m error from each of the two."""
        return 2 * len(self.terms) * self.error

    def steepness(self, n: int) -> int:
        """About the bit length of the greatest |f_i(k + 1) - f_i(k)| within the bounds.

        By convexity it is at one of the two ends. Beyond them, an urn's terms may be infinite.
        """
        spans = ((term, self.bounds.get(i, range(n + 1))[:-1]) for i, term in self.terms.items())
        steps = (f(k + 1) - f(k) for f, span in spans if span for k in (span[0], span[-1]))
        return max(map(abs, steps), default=0).bit_length()

    @cached_property
    def _decided(self) -> dict[Hashable, int]:
        return {}

    def sign(self, counts: Counts) -> int:
        """The exact sign of S(counts) - c.

        Near ties are often permutations of each other among letters of one kind. `side` is asked
        only once for all of those.
        """
        gap = sum(term(counts[i]) for i, term in self.terms.items()) - self.level
        if abs(gap) > self.tolerance or not self.error:
            return (gap > 0) - (gap < 0)
        multiset = frozenset(Counter((self.kinds[i], counts[i]) for i in self.terms).items())
        if multiset not in self._decided:
            self._decided[multiset] = self.side(counts)
        return self._decided[multiset]
