"""The sampling law, as a separable weight on count vectors.

With q scaled to whole weights w, the counts k have probability n! Π (w_i^k_i / k_i!) / (Σ w)^n.
Engines use the law only through the methods here.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, repeat
from operator import mul

from flint import arb, fmpq, fmpz

from exactmaxent.caching import cached_property
from exactmaxent.errors import UndecidedError
from exactmaxent.numeric.precision import floor_mid, precision

Counts = tuple[int, ...]

_SHORT_RATIO = 64  # steps between two types whose exact ratio is quicker than logarithms
_LONG_RATIO_BITS = 10**8


def _rising_products(start: int, step: int, length: int) -> Iterator[int | fmpz]:
    """x (x + 1) ... (x + length - 1) for x = start, start + step, ..."""
    firsts = count(start, step)
    if length == 1:
        return firsts
    if length < 20:
        return map(math.perm, count(start + length - 1, step), repeat(length))
    return (fmpz(x).rising(length) for x in firsts)


@dataclass(frozen=True)
class Multinomial:
    """Independent draws from a distribution proportional to whole weights."""

    weights: tuple[int, ...]

    @cached_property
    def support(self) -> tuple[int, ...]:
        return tuple(i for i, weight in enumerate(self.weights) if weight)

    @cached_property
    def total(self) -> int:
        return sum(self.weights)

    @cached_property
    def q(self) -> tuple[fmpq, ...]:
        return tuple(fmpq(weight, self.total) for weight in self.weights)

    def bits(self, n: float) -> float:
        """A bound on the length of any weight at this n."""
        return n * math.log2(self.total) + 1

    def total_weight(self, n: int) -> fmpz:
        return fmpz(self.total) ** n if self.total > 1 else fmpz(1)

    def weight(self, counts: Sequence[int]) -> fmpz:
        """The probability of the counts, times `total_weight`."""
        result, drawn = fmpz(1), 0
        for weight, k in zip(self.weights, counts, strict=True):
            if k:
                drawn += k
                if drawn > k:
                    result *= fmpz.bin_uiui(drawn, k)
                if weight != 1:
                    result *= fmpz(weight) ** k
        return result

    def log_factor(self, letter: int, k: int) -> arb:
        """log(w^k / k!), one letter's share of the logarithm of the weight."""
        return k * arb(self.weights[letter]).log() - arb(k + 1).lgamma()

    def gain(self, letter: int, k: int) -> fmpq:
        """The ratio of a letter's factor at k to that at k - 1."""
        return fmpq(self.weights[letter], k)

    def log_gain(self, letter: int, k: int) -> arb:
        return (arb(self.weights[letter]) / k).log()

    def peak(self, letter: int, tilt: arb) -> int:
        """About the k that maximises log_factor(k) + tilt k."""
        return floor_mid(self.weights[letter] * tilt.exp())

    def log_weight(self, counts: Sequence[int]) -> arb:
        """For counts that are possible."""
        shared = arb(sum(counts) + 1).lgamma()
        return sum((self.log_factor(i, k) for i, k in enumerate(counts) if k), shared)

    def log_probability(self, counts: Sequence[int]) -> arb:
        return self.log_weight(counts) - sum(counts) * arb(self.total).log()

    def steps(
        self, start: Sequence[int], direction: Iterable[tuple[int, int]]
    ) -> tuple[Iterator[int | fmpz], Iterator[int | fmpz]]:
        """Numerators and denominators of the ratios of consecutive weights along a line."""
        moves = list(direction)
        up, down = fmpz(1), fmpz(1)
        for i, step in moves:
            if step > 0:
                up *= fmpz(self.weights[i]) ** step
            else:
                down *= fmpz(self.weights[i]) ** -step
        common = up.gcd(down)
        tops: Iterator[int | fmpz] = repeat(up // common)
        bottoms: Iterator[int | fmpz] = repeat(down // common)
        for i, step in moves:
            if step > 0:
                bottoms = map(mul, bottoms, _rising_products(start[i] + 1, step, step))
            else:
                tops = map(mul, tops, _rising_products(start[i] + step + 1, step, -step))
        return tops, bottoms

    def compare(self, first: Counts, second: Counts) -> int:
        """The sign of the difference of two probabilities at the same n, decided exactly."""
        moves = [(i, b - a) for i, (a, b) in enumerate(zip(first, second, strict=True)) if a != b]
        if sum(abs(step) for _, step in moves) <= _SHORT_RATIO:
            top, bottom = map(next, self.steps(first, moves))
            return (bottom > top) - (bottom < top)
        bits = 2 * sum(first).bit_length() + 64
        for attempt in range(6):
            with precision(bits << attempt):
                gap = sum(
                    (
                        self.log_factor(i, first[i]) - self.log_factor(i, second[i])
                        for i, _ in moves
                    ),
                    arb(0),
                )
            if gap > 0 or gap < 0:
                return 1 if gap > 0 else -1
            if attempt == 0 and (ratio := self._distant_ratio(first, second)) is not None:
                return (ratio[0] > ratio[1]) - (ratio[0] < ratio[1])
        raise UndecidedError(
            "Two distant count vectors have probabilities that agree to hundreds of digits, and "
            "their exact ratio is too long to compute. Use a smaller n."
        )

    def _distant_ratio(self, first: Counts, second: Counts) -> tuple[fmpz, fmpz] | None:
        """The exact ratio, if it is short after the cancellation that a symmetry causes."""
        excess = (a - b for a, b in zip(first, second, strict=True))
        powers = coprime_powers(zip(self.weights, excess, strict=True))
        pairs = list(zip(sorted(first), sorted(second), strict=True))
        size = sum(abs(a - b) * max(a, b).bit_length() for a, b in pairs)
        if size + sum(abs(e) * base.bit_length() for base, e in powers) > _LONG_RATIO_BITS:
            return None
        sides = [fmpz(1), fmpz(1)]
        for base, exponent in powers:
            sides[exponent < 0] *= fmpz(base) ** abs(exponent)
        for a, b in pairs:
            sides[a > b] *= fmpz(min(a, b) + 1).rising(abs(a - b))
        return sides[0], sides[1]


def coprime_powers(powers: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The product Π base^exponent over pairwise coprime bases, so that all cancellation shows."""
    done: list[tuple[int, int]] = []
    pending = list(powers)
    while pending:
        base, exponent = pending.pop()
        if base <= 1 or not exponent:
            continue
        for i, (other, power) in enumerate(done):
            if (common := math.gcd(base, other)) > 1:
                del done[i]
                pending += [
                    (common, exponent + power),
                    (base // common, exponent),
                    (other // common, power),
                ]
                break
        else:
            done.append((base, exponent))
    return done
