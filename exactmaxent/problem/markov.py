"""The law of the transition counts of a Markov chain.

The letter i s + j is the step from state i to state j, and n counts steps. Counts k belong to a
path from u to v only if every state but u and v is left as often as it is entered. Give each state
other than v the last step by which the path leaves it. These steps form a tree that leads to v, and
all other steps from a state may come in any order. So with r_i = Σ_j k_ij there are

    T_v(k) r_v! Π_{i ≠ v} (r_i - 1)! / Π k_ij!

such paths, where i runs over the states that are left, and T_v counts the trees. It is a minor of
the Laplacian of k. This is Whittle's formula.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from flint import arb, fmpq, fmpz, fmpz_mat

from exactmaxent.caching import cached_property
from exactmaxent.geometry.sets import Linear
from exactmaxent.numeric.real import ONE, ZERO
from exactmaxent.problem.law import Counts, Law, Multinomial, side_of_ratio

Ends = tuple[int, int] | None  # the first and last state of a path, or None if they are the same


def reach(states: int, letters: Iterable[int]) -> list[int]:
    """For each state, the set of those that it leads to by these steps, as bits. It has itself."""
    found = [1 << i for i in range(states)]
    for letter in letters:
        found[letter // states] |= 1 << letter % states
    for via in range(states):
        found = [own | found[via] if own >> via & 1 else own for own in found]
    return found


def components(states: int, letters: Sequence[int]) -> list[list[int]]:
    """The steps within each class of states that lead to each other, if it has any."""
    reached = reach(states, letters)
    found: dict[int, list[int]] = {}
    for letter in letters:
        i, j = divmod(letter, states)
        if reached[i] == reached[j]:
            found.setdefault(reached[i], []).append(letter)
    return list(found.values())


def laplacian(counts: Sequence[Any], states: int, kept: Sequence[int]) -> list[list[Any]]:
    """The rows and columns of the `kept` states in diag(r) - k."""
    rows = [counts[i * states : (i + 1) * states] for i in range(states)]
    return [[(sum(rows[i]) if i == j else 0) - rows[i][j] for j in kept] for i in kept]


@dataclass(frozen=True)
class MarkovChain(Law):
    """`weights` is the transition matrix in row-major order, times the sum that its rows share.

    `start` is in proportion to the law of the first state.
    """

    start: tuple[int, ...]

    rate = "markov"
    is_linked = True

    @property
    def states(self) -> int:
        return len(self.start)

    @cached_property
    def total(self) -> int:
        return sum(self.weights[: self.states])

    @property
    def rows(self) -> list[list[fmpq]]:
        """The transition matrix."""
        entries, s = [fmpq(weight, self.total) for weight in self.weights], self.states
        return [entries[i * s : (i + 1) * s] for i in range(s)]

    @cached_property
    def support(self) -> tuple[int, ...]:
        allowed, seen = [e for e, weight in enumerate(self.weights) if weight], 0
        for own, weight in zip(reach(self.states, allowed), self.start, strict=True):
            seen |= own if weight else 0
        return tuple(e for e in allowed if seen >> e // self.states & 1)

    @cached_property
    def q(self) -> tuple[fmpq, ...]:
        whole, s = self.total * sum(self.start), self.states
        return tuple(fmpq(self.start[e // s] * w, whole) for e, w in enumerate(self.weights))

    def unweighted(self) -> Law:
        return MarkovChain((1,) * len(self.weights), (1,) * self.states)

    def surplus(self, state: int) -> dict[int, fmpq]:
        """The slopes of the steps that leave a state, less those that enter it."""
        s, others = self.states, [j for j in range(self.states) if j != state]
        return {state * s + j: ONE for j in others} | {j * s + state: -ONE for j in others}

    def balance(self, ends: Ends = None, n: int = 1) -> tuple[Linear, ...]:
        """The equalities that the frequencies of a path of n steps with these ends meet."""
        sides = dict(zip(ends, (fmpq(1, n), fmpq(-1, n)), strict=True)) if ends else {}
        return tuple(Linear(self.surplus(i), "==", sides.get(i, ZERO)) for i in range(self.states))

    def all_ends(self) -> list[Ends]:
        reached, states = reach(self.states, self.support), range(self.states)
        firsts = (u for u in states if self.start[u])
        return [None, *((u, v) for u in firsts for v in states if u != v and reached[u] >> v & 1)]

    def links(self, n: int) -> Iterator[tuple[Linear, ...]]:
        return (self.balance(ends, n) for ends in self.all_ends())

    def departures(self, counts: Sequence[int]) -> list[int]:
        s = self.states
        return [sum(counts[i * s : (i + 1) * s]) for i in range(s)]

    def firsts(self, counts: Sequence[int]) -> tuple[list[int], int | None]:
        """The weight of each first state given the counts, and the last state if it is another."""
        s, left = self.states, self.departures(counts)
        surplus = [left[i] - sum(counts[i::s]) for i in range(s)]
        if not any(surplus):
            return [a * r for a, r in zip(self.start, left, strict=True)], None
        if sum(map(abs, surplus)) > 2:
            return [0] * s, None
        return [a * (d > 0) for a, d in zip(self.start, surplus, strict=True)], surplus.index(-1)

    def _factors(self, counts: Sequence[int]) -> tuple[fmpz, list[int]]:
        """c and f, for which the weight is c Π f_i! Π w^k/k!.

        If the path returns, T_v is the same for each state v that it visits.
        """
        left, (firsts, last) = self.departures(counts), self.firsts(counts)
        root = left.index(max(left)) if last is None else last
        kept = [i for i, r in enumerate(left) if r and i != root]
        trees = fmpz_mat(laplacian(counts, self.states, kept)).det() if kept else fmpz(1)
        return sum(firsts) * trees, [max(r - (i != last), 0) for i, r in enumerate(left)]

    def is_possible(self, counts: Sequence[int]) -> bool:
        return super().is_possible(counts) and self._factors(counts)[0] != 0

    def bits(self, n: float) -> float:
        return n * math.log2(self.total) + sum(self.start).bit_length()

    def total_weight(self, n: int) -> fmpz:
        return sum(self.start) * (fmpz(self.total) ** n if self.total > 1 else fmpz(1))

    def total_ball(self, n: int) -> arb:
        return sum(self.start) * arb(self.total) ** n

    def weight(self, counts: Sequence[int]) -> fmpz:
        s, (result, orders) = self.states, self._factors(counts)
        if not result:
            return result
        divisor = 1
        for i, (r, f) in enumerate(zip(self.departures(counts), orders, strict=True)):
            row = slice(i * s, (i + 1) * s)
            result *= Multinomial(self.weights[row]).weight(counts[row])
            divisor *= r if r > f else 1
        return result // divisor

    def log_weight(self, counts: Sequence[int]) -> arb:
        factor, orders = self._factors(counts)
        steps = Multinomial(self.weights)
        shared = sum((arb(f + 1).lgamma() for f in orders), arb(factor).log())
        return sum((steps.log_factor(e, k) for e, k in enumerate(counts) if k), shared)

    def compare(self, first: Counts, second: Counts) -> int:
        def exact_ratio() -> tuple[fmpz, fmpz] | None:
            (a, f), (b, g) = self._factors(first), self._factors(second)
            # A factorial above the line in one weight is one below the line in the other.
            joined = Multinomial((*self.weights, *[1] * self.states))
            ratio = joined._distant_ratio((*first, *g), (*second, *f))
            return ratio and (a * ratio[0], b * ratio[1])

        return side_of_ratio(
            sum(first), lambda: self.log_weight(first) - self.log_weight(second), exact_ratio
        )


def stationary(law: MarkovChain, letters: Sequence[int]) -> list[fmpq]:
    """The stationary law on a closed class of states, which is given by its steps."""
    s = law.states
    root, *others = sorted({e // s for e in letters})
    masses = {root: ONE}
    if others:
        inflow = fmpz_mat([[law.weights[root * s + j]] for j in others])
        found = fmpz_mat(laplacian(law.weights, s, others)).transpose().solve(inflow)
        masses |= zip(others, found.entries(), strict=True)
    total = sum(masses.values(), ZERO)
    return [masses.get(i, ZERO) / total for i in range(s)]


def is_closed(law: MarkovChain, letters: Sequence[int]) -> bool:
    """Whether the chain takes only these steps from the states that they leave."""
    left = {e // law.states for e in letters}
    return sum(law.weights[e] for e in letters) == law.total * len(left)
