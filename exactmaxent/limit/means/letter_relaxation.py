"""A lower bound on the divergence over the feasible p of a box, by Lagrangian duality.

For any multipliers that are not negative at the inequalities, it is the constant of `letter_terms`
plus the least of each L_i on its side of the box. If p is not above the ceiling, no L_i(p_i)
exceeds its least by more than the ceiling exceeds the bound, which narrows the box.

Floats choose the multipliers, and balls evaluate the bound. For that choice each L_i is taken on a
grid, and its least value is smoothed to -T log Σ exp(-L_i/T) at a temperature T.
"""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from flint import arb

from exactmaxent.budget import advance
from exactmaxent.limit.means.letter_terms import LetterTerms
from exactmaxent.numeric.conjugates import EXPONENTIAL
from exactmaxent.numeric.float_newton import FloatNewton, Iterate
from exactmaxent.numeric.linear import ball_dot

Sides: TypeAlias = list[tuple[float, float]]
_EVEN = np.arange(1, 20) / 20
_GRADED = np.array([0, *(side * 0.5**k for k in range(4, 13, 2) for side in (1, -1))])
_COOLING = (2**-2, 2**-5, 2**-8)
_STEPS = 12


class LetterBound(NamedTuple):
    """The `bound` on a box, its narrowed `sides`, and guesses at what attains the bound.

    The smoothed minimum gives each letter a law on its grid. `centres` has the means of those
    laws, and `absent` the letters that are mostly 0. The most spread one suggests the `cut`: a
    letter, and a value at which to divide its side.
    """

    bound: arb
    sides: Sides
    multipliers: Any
    centres: list[float]
    absent: Sequence[int] = ()
    cut: tuple[int, float] = (0, 0.0)


class _SmoothedDual(FloatNewton):
    """Σ count log Σ exp(-L/T), in the unknowns μ/T. `values` has the divergence, then each g."""

    def __init__(self, values: Any, counts: Any, signed: list[bool], temperature: float) -> None:
        super().__init__(EXPONENTIAL, None, values[1:], signed, abs(values[1:]).max(axis=(1, 2)))
        self._logs, self._counts = -values[0] / temperature, counts

    def laws(self, multipliers: Any) -> tuple[Any, Any]:
        """For each group of letters, its law on the grid and the logarithm of its sum."""
        logs = self._logs + np.einsum("j,jik->ik", multipliers, self.rows)
        tops = logs.max(axis=1, keepdims=True)
        masses = np.exp(logs - tops)
        sums = masses.sum(axis=1, keepdims=True)
        return masses / sums, (tops + np.log(sums)).ravel()

    def at(self, multipliers: Any) -> Iterate | None:
        laws, logs = self.laws(multipliers)
        means = (self.rows * laws).sum(axis=2)
        gaps = self.rows - means[:, :, None]
        hessian = np.einsum("jik,lik->jl", gaps * (laws * self._counts[:, None]), gaps)
        hessian += np.diag(1e-10 * self.reach**2)
        value = float(logs @ self._counts)
        found = Iterate(multipliers, value, means @ self._counts, hessian, 0.0)
        return found if np.isfinite(value) else None


def _grids(lows: Any, highs: Any, centres: Any) -> Any:
    """Points that are even in √p, on which p log p bends evenly, and denser near each centre.

    The bound needs each grid to run from its low to its high, also where floats have overflowed
    and a centre is not a number.
    """
    even = (lows**0.5 + (highs**0.5 - lows**0.5) * _EVEN) ** 2
    near = np.nan_to_num(centres).clip(lows, highs) + (highs - lows) * _GRADED
    return np.sort(np.hstack([lows, even, near, highs]).clip(lows, highs))


def _cut(groups: list[list[int]], grids: Any, laws: Any, means: Any) -> tuple[int, float]:
    """The letters of a group fall in order, and about a share of them is in the upper mode."""
    spreads = (laws * (grids - means[:, None]) ** 2).sum(axis=1) / (means + 1e-300)
    k = int(np.nan_to_num(spreads * list(map(len, groups))).argmax())
    grid, law, is_upper = grids[k], laws[k], grids[k] > means[k]
    share = float(law @ is_upper)
    if not 1e-9 < share < 1 - 1e-9:
        k = int((grids[:, -1] - grids[:, 0]).argmax())
        return groups[k][0], float(grids[k, 0] + grids[k, -1]) / 2
    low, high = (law * grid) @ ~is_upper / (1 - share), (law * grid) @ is_upper / share
    place, rest = divmod(share * len(groups[k]), 1)
    return groups[k][int(place)], float(low + min(max(rest, 0.2), 0.8) * (high - low))


class LetterRelaxation:
    """The bound on any box. Letters of one kind that have the same side are bounded once."""

    def __init__(self, terms: LetterTerms) -> None:
        self._terms, self._signed = terms, [c.signed for c in terms.constraints]
        self._tables = np.array([[list(map(float, r)) for r in t.tolist()] for t in terms.tables])
        self._shares = np.array([1, *map(float, terms.offsets)]) / len(terms.kind_of)

    def start(self, centres: list[float]) -> LetterBound:
        """What is known of the whole simplex before any work."""
        return LetterBound(
            arb(0), [(0.0, 1.0)] * len(centres), np.zeros(len(self._signed)), centres
        )

    def _values(self, groups: list[list[int]], grids: Any) -> Any:
        """At each point of the grids, one letter's share of the divergence and of each g."""
        logs = np.log(np.maximum(grids, 1e-300))
        monomials = np.array([grids ** float(a) * logs**k for a, k in self._terms.monomials])
        tables = self._tables[[self._terms.kind_of[letters[0]] for letters in groups]]
        return np.einsum("mik,imj->jik", monomials, tables) + self._shares[:, None, None]

    def _guess(
        self, groups: list[list[int]], grids: Any, last: LetterBound, ceiling: float
    ) -> tuple[Any, Any]:
        """The multipliers and the laws, as the temperature falls to a small part of the gap."""
        values, counts = self._values(groups, grids), np.array(list(map(len, groups)))
        multipliers, gap = last.multipliers, max(ceiling - float(last.bound), 1e-13)
        for share in _COOLING:
            temperature = share * gap / counts.sum()
            dual = _SmoothedDual(values, counts, self._signed, temperature)
            lowest = np.inf
            for at in islice(dual.iterates(multipliers / temperature), _STEPS):
                multipliers = at.multipliers * temperature
                if at.value > lowest - 1e-3 or -at.value * temperature > ceiling + gap:
                    break
                lowest = at.value
        return multipliers, dual.laws(multipliers / temperature)[0]

    def __call__(self, sides: Sides, last: LetterBound, ceiling: arb) -> LetterBound | None:
        """None if no feasible point of the box is at or below the ceiling.

        `last` is the result for a box that holds this one.
        """
        terms, alike = self._terms, dict[tuple[int, float, float], list[int]]()
        for i, side in enumerate(sides):
            alike.setdefault((terms.kind_of[i], *side), []).append(i)
        groups = list(alike.values())
        advance("The search for every minimum", steps=10 * len(groups))
        grids = _grids(*np.array([[*sides[i], last.centres[i]] for i, *_ in groups]).T[..., None])
        with np.errstate(all="ignore"):
            multipliers, laws = self._guess(groups, grids, last, float(ceiling))
            means = (laws * grids).sum(axis=1)
            cut = _cut(groups, grids, laws, means)
        exact = [
            arb(max(a, 0.0) if is_signed else a)
            for a, is_signed in zip(multipliers.tolist(), self._signed, strict=True)
        ]
        points = [sorted(set(grid)) if grid[0] < grid[-1] else grid[:2] for grid in grids.tolist()]
        floors = [
            terms.floors(terms.combination(letters[0], exact), list(map(arb, grid)))
            for letters, grid in zip(groups, points, strict=True)
        ]
        if not all(floor.is_finite() for own in floors for floor in own):
            return last._replace(sides=sides, cut=cut)
        least = list(map(min, floors))
        bound = 1 - ball_dot(exact, terms.offsets) + ball_dot(least, map(arb, map(len, groups)))
        if bound > ceiling:
            return None
        narrowed, guessed, absent = list(sides), list(last.centres), []
        for k, letters in enumerate(groups):
            top = least[k] + (ceiling - bound).abs_upper()
            kept = [j for j, floor in enumerate(floors[k]) if not floor > top]
            for i in letters:
                narrowed[i], guessed[i] = (points[k][kept[0]], points[k][kept[-1] + 1]), means[k]
            if laws[k] @ (grids[k] == 0) > 0.5:
                absent += letters
        return LetterBound(
            max(bound.lower(), last.bound), narrowed, multipliers, guessed, absent, cut
        )
