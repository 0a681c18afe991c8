"""Sampling laws: an alphabet, the weight of a type, a generating function and a rate function.

A type is a vector of counts, one for each letter of the alphabet. Its probability is its weight
over the weight of all types of its size n. No route knows a law by name. Each asks what the law can
do, and the more it can do, the more routes serve it:

- any `Law` gives the weight of a type, and can be enumerated;
- a `SeparableLaw` has one factor for each letter, which the searches for modes and the sums over
  convex regions need;
- a law with a `generating_function` in closed form has the routes that extract its coefficients.

Under a law that `is_linked`, the counts constrain each other, as those of a path's steps do.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, repeat
from operator import mul
from typing import ClassVar

from flint import arb, fmpq, fmpz

from exactmaxent.caching import cached_property
from exactmaxent.errors import UndecidedError
from exactmaxent.geometry.sets import Linear
from exactmaxent.numeric.arithmetic import coprime_powers
from exactmaxent.numeric.precision import floor_mid, precision
from exactmaxent.numeric.real import Number
from exactmaxent.problem.generating_function import GeneratingFunction, PowerOfSum, progression

Counts = tuple[int, ...]
Ratios = tuple[Iterator[int | fmpz], Iterator[int | fmpz]]  # numerators and denominators
Moves = Sequence[tuple[int, int]]  # letters, and the changes in their counts

_SHORT_RATIO = 64  # steps between two types whose exact ratio is quicker than logarithms
LONG_RATIO_BITS = 10**8  # the longest exact ratio that is computed to decide a near tie


def products(start: int, step: int, length: int, gap: int = 1) -> Iterator[int | fmpz]:
    """The products x (x + gap) ... of `length` factors, for x = start, start + step, ..."""
    firsts = count(start, step)
    if length == 1:
        return firsts
    if length < 20 and gap in (1, -1):
        greatest = start + length - 1 if gap > 0 else start
        return map(math.perm, count(greatest, step), repeat(length))
    return (progression(x, gap, length) for x in firsts)


def side_of_ratio(
    n: int, logarithm: Callable[[], arb], exact: Callable[[], tuple[fmpz, fmpz] | None]
) -> int:
    """The sign of the logarithm of the ratio of two types' probabilities, at the sample size n.

    `exact` gives the ratio as a numerator and a denominator, or None if they are too long.
    """
    for attempt in range(6):
        with precision((2 * n.bit_length() + 64) << attempt):
            gap = logarithm()
        if gap > 0 or gap < 0:
            return 1 if gap > 0 else -1
        if attempt == 0 and (ratio := exact()) is not None:
            return (ratio[0] > ratio[1]) - (ratio[0] < ratio[1])
    raise UndecidedError(
        "Two distant count vectors have probabilities that agree to hundreds of digits, and "
        "their exact ratio is too long to compute. Use a smaller n."
    )


@dataclass(frozen=True)
class Law(ABC):
    """A law on the types of each size. `weights` are whole numbers in proportion to q.

    q is the law of the first draw. A letter of weight 0 never occurs.
    """

    weights: tuple[int, ...]

    # The name of the divergence D for which a type p has a probability of about exp(-n D(p)).
    rate: ClassVar[str]
    is_independent: ClassVar[bool] = False
    is_linked: ClassVar[bool] = False  # not all counts up to `most` can occur together
    has_total: ClassVar[bool] = True  # the weight of all types is known without summing them
    is_rational: ClassVar[bool] = True  # the `chances` are `q`, so results can be exact fractions

    @cached_property
    def support(self) -> tuple[int, ...]:
        """The letters that can occur."""
        return tuple(i for i, weight in enumerate(self.weights) if weight)

    @cached_property
    def total(self) -> int:
        return sum(self.weights)

    @cached_property
    def q(self) -> tuple[fmpq, ...]:
        return tuple(fmpq(weight, self.total) for weight in self.weights)

    @cached_property
    def chances(self) -> tuple[Number, ...]:
        """q as exact real numbers. It differs from `q` only under the laws of `real_law.py`."""
        return self.q

    @property
    def generating_function(self) -> GeneratingFunction | None:
        """Its closed form in the `weights`, if it has one."""
        return None

    @property
    def most_draws(self) -> int | None:
        """The greatest n, if letters can run out."""
        return None

    def most(self, letter: int, n: int) -> int:
        """The greatest count that the letter can have at this n."""
        return n if self.weights[letter] else 0

    def is_possible(self, counts: Sequence[int]) -> bool:
        n = sum(counts)
        return all(k <= self.most(i, n) for i, k in enumerate(counts))

    def links(self, n: int) -> Iterator[tuple[Linear, ...]]:
        """Disjoint polytopes that hold every possible type of size n."""
        yield ()

    def unweighted(self) -> "Law":
        """A law under which everything that is a type of these letters is possible."""
        return Multinomial((1,) * len(self.chances))

    @abstractmethod
    def bits(self, n: float) -> float:
        """About the length of the longest weight at this n. Infinite if weights are irrational."""

    @abstractmethod
    def weight(self, counts: Sequence[int]) -> fmpz:
        """The probability of the counts, times `total_weight`."""

    @abstractmethod
    def log_weight(self, counts: Sequence[int]) -> arb:
        """The logarithm of `weight` at the current precision, for counts that are possible."""

    @abstractmethod
    def total_weight(self, n: int) -> fmpz:
        """The weight of all types of size n."""

    @abstractmethod
    def total_ball(self, n: int) -> arb:
        """`total_weight` at the current precision."""

    @abstractmethod
    def compare(self, first: Counts, second: Counts) -> int:
        """The exact sign of P(first) - P(second), for two possible types of one size."""

    def log_probability(self, counts: Sequence[int]) -> arb:
        return self.log_weight(counts) - self.total_ball(sum(counts)).log()


@dataclass(frozen=True)
class SeparableLaw(Law):
    """At each n, the weight of a type is a constant times one factor for each letter.

    Letters of equal weight have the same factor, and a factor's consecutive values have a
    rational ratio.
    """

    @abstractmethod
    def log_factor(self, letter: int, k: int) -> arb:
        """The logarithm of a letter's factor at the count k."""

    @abstractmethod
    def gain(self, letter: int, k: int) -> fmpq:
        """The ratio of a letter's factor at k to that at k - 1."""

    @abstractmethod
    def convexity(self, letter: int) -> int:
        """-1 if the letter's factor is strictly log-concave, 0 if its gain is constant, else 1."""

    @abstractmethod
    def peak(self, letter: int, tilt: arb) -> int:
        """About the k that maximises log_factor(k) + tilt k, for a log-concave factor."""

    @abstractmethod
    def _numerators(self, start: Sequence[int], moves: Moves) -> Ratios:
        """The same as `steps`, for the weights times Π k_i!."""

    @abstractmethod
    def _distant_ratio(self, first: Counts, second: Counts) -> tuple[fmpz, fmpz] | None:
        """P(first)/P(second) as a numerator and a denominator, or None if they are too long.

        Distant types usually tie because their counts are permuted, and then most factors cancel.
        """

    def flatness(self, n: int) -> int:
        """A b, up to a few bits, for which the second differences of `log_factor` are 0 or exceed
        2^-b/n in absolute value."""
        return 0

    def log_gain(self, letter: int, k: int) -> arb:
        return arb(self.gain(letter, k)).log()

    def steps(self, start: Sequence[int], moves: Moves) -> Ratios:
        """The numerators and denominators of weight(k + moves)/weight(k), without end, for
        k = start, start + moves, ..."""
        tops, bottoms = self._numerators(start, moves)
        for i, step in moves:
            if step > 0:
                bottoms = map(mul, bottoms, products(start[i] + 1, step, step))
            else:
                tops = map(mul, tops, products(start[i] + step + 1, step, -step))
        return tops, bottoms

    def _log_ratio(self, first: Counts, second: Counts) -> arb:
        moved = (i for i, (a, b) in enumerate(zip(first, second, strict=True)) if a != b)
        gaps = (self.log_factor(i, first[i]) - self.log_factor(i, second[i]) for i in moved)
        return sum(gaps, arb(0))

    def compare(self, first: Counts, second: Counts) -> int:
        moves = [(i, b - a) for i, (a, b) in enumerate(zip(first, second, strict=True)) if a != b]
        if sum(abs(step) for _, step in moves) <= _SHORT_RATIO:
            top, bottom = map(next, self.steps(first, moves))
            return (bottom > top) - (bottom < top)
        return side_of_ratio(
            sum(first),
            partial(self._log_ratio, first, second),
            partial(self._distant_ratio, first, second),
        )


@dataclass(frozen=True)
class Multinomial(SeparableLaw):
    """Independent draws. The counts k have the weight n! Π w_i^k_i / k_i!."""

    rate = "i"
    is_independent = True

    @property
    def generating_function(self) -> GeneratingFunction | None:
        return PowerOfSum()

    def bits(self, n: float) -> float:
        return n * math.log2(self.total) + 1

    def total_weight(self, n: int) -> fmpz:
        return PowerOfSum().total(self.total, n)

    def total_ball(self, n: int) -> arb:
        return arb(self.total) ** n

    def weight(self, counts: Sequence[int]) -> fmpz:
        result, drawn = fmpz(1), 0
        for weight, k in zip(self.weights, counts, strict=True):
            if k:
                drawn += k
                if drawn > k:
                    result *= fmpz.bin_uiui(drawn, k)
                if weight != 1:
                    result *= fmpz(weight) ** k
        return result

    def log_weight(self, counts: Sequence[int]) -> arb:
        shared = arb(sum(counts) + 1).lgamma()
        return sum((self.log_factor(i, k) for i, k in enumerate(counts) if k), shared)

    def log_factor(self, letter: int, k: int) -> arb:
        return k * arb(self.weights[letter]).log() - arb(k + 1).lgamma()

    def gain(self, letter: int, k: int) -> fmpq:
        return fmpq(self.weights[letter], k)

    def peak(self, letter: int, tilt: arb) -> int:
        return floor_mid(self.weights[letter] * tilt.exp())

    def convexity(self, letter: int) -> int:
        return -1

    def _numerators(self, start: Sequence[int], moves: Moves) -> Ratios:
        top = bottom = fmpz(1)
        for i, step in moves:
            if step < 0:
                bottom *= fmpz(self.weights[i]) ** -step
            else:
                top *= fmpz(self.weights[i]) ** step
        common = top.gcd(bottom)
        return repeat(top // common), repeat(bottom // common)

    def _distant_ratio(self, first: Counts, second: Counts) -> tuple[fmpz, fmpz] | None:
        excess = (a - b for a, b in zip(first, second, strict=True))
        powers = coprime_powers(zip(self.weights, excess, strict=True))
        pairs = list(zip(sorted(first), sorted(second), strict=True))
        size = sum(abs(a - b) * max(a, b).bit_length() for a, b in pairs)
        if size + sum(abs(e) * base.bit_length() for base, e in powers) > LONG_RATIO_BITS:
            return None
        top = bottom = fmpz(1)
        for base, exponent in powers:
            if exponent < 0:
                bottom *= fmpz(base) ** -exponent
            else:
                top *= fmpz(base) ** exponent
        for a, b in pairs:  # b!/a!
            if a > b:
                bottom *= progression(b + 1, 1, a - b)
            else:
                top *= progression(a + 1, 1, b - a)
        return top, bottom
