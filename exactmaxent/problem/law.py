"""The sampling law, as a separable weight on count vectors.

A count vector's probability is in proportion to a product with one factor for each letter. With q
scaled to whole weights w, independent draws give the factor w^k/k!; `urn.py` has that of an urn.
Engines use a law only through the methods of `Law`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, repeat
from operator import mul

from flint import arb, fmpq, fmpz

from exactmaxent.caching import cached_property
from exactmaxent.errors import UndecidedError
from exactmaxent.numeric.arithmetic import coprime_powers
from exactmaxent.numeric.precision import floor_mid, precision

Counts = tuple[int, ...]
Ratios = tuple[Iterator[int | fmpz], Iterator[int | fmpz]]  # numerators and denominators
Moves = Sequence[tuple[int, int]]  # letters, and the changes in their counts

_SHORT_RATIO = 64  # steps between two types whose exact ratio is quicker than logarithms
LONG_RATIO_BITS = 10**8


def progression(first: int, gap: int, length: int) -> fmpz:
    """first (first + gap) ... (first + (length - 1) gap)."""
    if gap in (1, -1) or not length:
        return fmpz(first if gap > 0 else first - length + 1).rising(length)
    if length < 32:
        return fmpz(math.prod(range(first, first + length * gap, gap)))
    half = length // 2
    return progression(first, gap, half) * progression(first + half * gap, gap, length - half)


def products(start: int, step: int, length: int, gap: int = 1) -> Iterator[int | fmpz]:
    """progression(x, gap, length) for x = start, start + step, ..."""
    firsts = count(start, step)
    if length == 1:
        return firsts
    if length < 20 and gap in (1, -1):
        return map(math.perm, count(start + (length - 1) * (gap > 0), step), repeat(length))
    return (progression(x, gap, length) for x in firsts)


@dataclass(frozen=True)
class Law(ABC):
    """`weights` are whole numbers in proportion to the chances of the first draw."""

    weights: tuple[int, ...]

    @property
    @abstractmethod
    def add(self) -> int:
        """How much a letter's weight grows each time that it is drawn."""

    @cached_property
    def support(self) -> tuple[int, ...]:
        return tuple(i for i, weight in enumerate(self.weights) if weight)

    @cached_property
    def total(self) -> int:
        return sum(self.weights)

    @cached_property
    def q(self) -> tuple[fmpq, ...]:
        return tuple(fmpq(weight, self.total) for weight in self.weights)

    def most(self, letter: int, n: int) -> int:
        """The greatest count that the letter can have."""
        weight = self.weights[letter]
        return min(weight, n) if self.add < 0 or not weight else n

    def bend(self, letter: int) -> int:
        """-1 if the letter's factor is strictly log-concave, 0 if flat, 1 if log-convex."""
        return (self.add > self.weights[letter]) - (self.add < self.weights[letter])

    @abstractmethod
    def bits(self, n: float) -> float:
        """About the length of the longest weight at this n."""

    @abstractmethod
    def total_weight(self, n: int, drawn: int = 0) -> fmpz:
        """The weight of all types of size n, after some earlier draws."""

    @abstractmethod
    def total_ball(self, n: int) -> arb: ...

    @abstractmethod
    def weight(self, counts: Sequence[int]) -> fmpz:
        """The probability of the counts, times `total_weight`."""

    @abstractmethod
    def log_weight(self, counts: Sequence[int]) -> arb:
        """For counts that are possible."""

    @abstractmethod
    def log_factor(self, letter: int, k: int) -> arb:
        """One letter's share of the logarithm of the weight."""

    @abstractmethod
    def gain(self, letter: int, k: int) -> fmpq:
        """The ratio of a letter's factor at k to that at k - 1."""

    @abstractmethod
    def peak(self, letter: int, tilt: arb) -> int:
        """About the k that maximises log_factor(k) + tilt k, for a log-concave factor."""

    @abstractmethod
    def places(self, n: int) -> int:
        """k_i weight(k) is this times w_i times the weight of the rest, once i is drawn."""

    @abstractmethod
    def _numerators(self, start: Sequence[int], moves: Moves) -> Ratios:
        """`steps`, without the factorials."""

    @abstractmethod
    def _distant_ratio(self, first: Counts, second: Counts) -> tuple[fmpz, fmpz] | None:
        """The exact ratio, if it is short after the cancellation that a symmetry causes."""

    def log_gain(self, letter: int, k: int) -> arb:
        return arb(self.gain(letter, k)).log()

    def log_probability(self, counts: Sequence[int]) -> arb:
        return self.log_weight(counts) - self.total_ball(sum(counts)).log()

    def steps(self, start: Sequence[int], moves: Moves) -> Ratios:
        """The ratios of consecutive weights along a line."""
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
        """The sign of the difference of two positive probabilities at one n, decided exactly."""
        moves = [(i, b - a) for i, (a, b) in enumerate(zip(first, second, strict=True)) if a != b]
        if sum(abs(step) for _, step in moves) <= _SHORT_RATIO:
            top, bottom = map(next, self.steps(first, moves))
            return (bottom > top) - (bottom < top)
        bits = 2 * sum(first).bit_length() + 64
        for attempt in range(6):
            with precision(bits << attempt):
                gap = self._log_ratio(first, second)
            if gap > 0 or gap < 0:
                return 1 if gap > 0 else -1
            if attempt == 0 and (ratio := self._distant_ratio(first, second)) is not None:
                return (ratio[0] > ratio[1]) - (ratio[0] < ratio[1])
        raise UndecidedError(
            "Two distant count vectors have probabilities that agree to hundreds of digits, and "
            "their exact ratio is too long to compute. Use a smaller n."
        )


@dataclass(frozen=True)
class Multinomial(Law):
    """Independent draws. The counts k have the weight n! Π w_i^k_i / k_i!."""

    @property
    def add(self) -> int:
        return 0

    def bits(self, n: float) -> float:
        return n * math.log2(self.total) + 1

    def total_weight(self, n: int, drawn: int = 0) -> fmpz:
        return fmpz(self.total) ** n if self.total > 1 else fmpz(1)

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

    def places(self, n: int) -> int:
        return n

    def _numerators(self, start: Sequence[int], moves: Moves) -> Ratios:
        sides = [fmpz(1), fmpz(1)]
        for i, step in moves:
            sides[step < 0] *= fmpz(self.weights[i]) ** abs(step)
        common = sides[0].gcd(sides[1])
        return repeat(sides[0] // common), repeat(sides[1] // common)

    def _distant_ratio(self, first: Counts, second: Counts) -> tuple[fmpz, fmpz] | None:
        excess = (a - b for a, b in zip(first, second, strict=True))
        powers = coprime_powers(zip(self.weights, excess, strict=True))
        pairs = list(zip(sorted(first), sorted(second), strict=True))
        size = sum(abs(a - b) * max(a, b).bit_length() for a, b in pairs)
        if size + sum(abs(e) * base.bit_length() for base, e in powers) > LONG_RATIO_BITS:
            return None
        sides = [fmpz(1), fmpz(1)]
        for base, exponent in powers:
            sides[exponent < 0] *= fmpz(base) ** abs(exponent)
        for a, b in pairs:
            sides[a > b] *= progression(min(a, b) + 1, 1, abs(a - b))
        return sides[0], sides[1]
