"""The integer view of a polytope, as a box for a sum of n independent integer vectors.

Each draw adds its letter's column of the constraints. Letters with equal columns merge into one
class, which has their total weight. Equalities may also fix the totals of disjoint groups of
classes, as a table's rows do. Given those totals the groups are independent.
"""

from collections.abc import Sequence
from typing import NamedTuple

from flint import fmpz_mat

from exactmaxent.budget import checkpoint
from exactmaxent.geometry.system import System
from exactmaxent.numeric.bisection import first

Vector = tuple[int, ...]

_MAX_STARTS = 200


class Band(NamedTuple):
    """low <= Σ values[c] k_c <= high, over the classes c."""

    values: Vector
    low: int
    high: int

    def from_zero(self, n: int) -> "Band":
        """The same band with least value 0, and bounds that n draws can reach."""
        least = min(self.values)
        values = tuple(value - least for value in self.values)
        return Band(
            values, max(self.low - n * least, 0), min(self.high - n * least, n * max(values))
        )

    def mirrored(self, n: int) -> "Band":
        """The same band, with each value measured down from the greatest."""
        return Band(tuple(-value for value in self.values), -self.high, -self.low).from_zero(n)

    def from_nearer_end(self, n: int) -> "Band":
        """The band or its mirror image, whichever has the lower upper bound."""
        return min(self, self.mirrored(n), key=lambda band: band.high)

    def sheared(self, fixed: "Band", n: int) -> "Band":
        """This band less the multiple of an equality that leaves its values the least range."""

        def less(multiple: int) -> Band:
            values = tuple(a - multiple * b for a, b in zip(self.values, fixed.values, strict=True))
            shift = multiple * fixed.low
            return Band(values, self.low - shift, self.high - shift).from_zero(n)

        def rises(multiple: int) -> bool:  # the range is convex in the multiple
            checkpoint("Setting up the constraints")
            return max(less(multiple).values) <= max(less(multiple + 1).values)

        return less(first(rises, -2 * max(self.values), 2 * max(self.values)))

    def after(self, drawn: Sequence[int]) -> "Band":
        """The band for the remaining draws, once these classes are drawn."""
        used = sum(self.values[c] for c in drawn)
        return Band(self.values, self.low - used, self.high - used)

    def from_the_ends(self, n: int) -> tuple[int, list[tuple[int, "Band"]]]:
        """The band as 0 or 1 times everything, plus signed bands measured from the nearer end.

        A single total stays single. Otherwise the bands start at 0.
        """
        if self.low == self.high:
            return 0, [(1, self.from_nearer_end(n))]
        whole, parts, top = 0, [], n * max(self.values)
        for side, bound in ((1, self.high), (-1, self.low - 1)):
            if 2 * bound > top:
                whole += side
                if bound < top:
                    parts.append((-side, Band(self.values, bound + 1, top).mirrored(n)))
            elif bound >= 0:
                parts.append((side, Band(self.values, 0, bound)))
        return whole, parts

    def cells(self, n: int) -> list[tuple[int, int, int]]:
        """Each (class, low, high) that says the same as the band. Of two classes, both do."""
        sides = (band for band in (self, self.mirrored(n)) if sum(band.values) == 1)
        return [(band.values.index(1), band.low, band.high) for band in sides]


class Marginal(NamedTuple):
    """The counts of the classes, which sum to n and lie in every band."""

    n: int
    classes: list[list[int]]  # the letters of each
    weights: list[int]
    bands: list[Band]  # each starts from zero


def marginal(system: System, weights: Sequence[int]) -> Marginal:
    """The system's classes and bands, for letters with these weights."""
    touched: dict[int, list[tuple[int, int]]] = {letter: [] for letter in system.letters}
    for j, (row, _, _) in enumerate(system.ranges):
        for letter, value in row.items():
            touched[letter].append((j, value))
    merged: dict[tuple[tuple[int, int], ...], list[int]] = {}
    for letter, column in touched.items():
        merged.setdefault(tuple(column), []).append(letter)
    classes = list(merged.values())
    bands = [
        Band(tuple(row.get(letters[0], 0) for letters in classes), low, high).from_zero(system.n)
        for row, low, high in system.ranges
    ]
    return Marginal(system.n, classes, [sum(weights[i] for i in c) for c in classes], bands)


class Group(NamedTuple):
    """Classes that share `total` draws."""

    classes: tuple[int, ...]
    total: int

    def band(self, size: int) -> Band:
        return Band(tuple(int(c in self.classes) for c in range(size)), self.total, self.total)


def _fixed_sets(bands: Sequence[Band], n: int) -> list[tuple[frozenset[int], int]]:
    """The smaller side of each equality that has two values, with its number of draws."""
    found = []
    for values, low, high in bands:
        least, most = min(values), max(values)
        if low == high and len(set(values)) == 2 and not (low - n * least) % (most - least):
            upper = frozenset(c for c, x in enumerate(values) if x == most)
            total = (low - n * least) // (most - least)
            if 2 * len(upper) > len(values):
                upper, total = frozenset(range(len(values))) - upper, n - total
            found.append((upper, total))
    return found


def partition(bands: Sequence[Band], size: int, n: int) -> list[Group]:
    """Many groups that divide the classes and the n draws among them.

    They are chosen greedily, from several starts. If the set is empty, a total may be negative, or
    the totals may not add up to n.
    """
    sets, best = _fixed_sets(bands, n), [Group(tuple(range(size)), n)]
    starts = sorted(range(len(sets)), key=lambda k: len(sets[k][0]))
    for start in starts[:_MAX_STARTS]:
        checkpoint("Finding the margins")
        groups, rest = [], set(range(size))
        for members, total in sets[start:] + sets[:start]:
            if members <= rest:
                groups.append(Group(tuple(sorted(members)), total))
                rest -= members
        if rest:
            groups.append(Group(tuple(sorted(rest)), n - sum(g.total for g in groups)))
        best = max(best, groups, key=len)
    return best


def is_possible(groups: Sequence[Group], n: int) -> bool:
    return sum(g.total for g in groups) == n and all(g.total >= 0 for g in groups)


def within(band: Band, groups: Sequence[Group]) -> Band:
    """The same band with least value 0 in each group, and bounds that the groups can reach."""
    values, used, most = list(band.values), 0, 0
    for classes, total in groups:
        least = min(values[c] for c in classes)
        for c in classes:
            values[c] -= least
        used += least * total
        most += max(values[c] for c in classes) * total
    return Band(tuple(values), max(band.low - used, 0), min(band.high - used, most))


def remaining(bands: Sequence[Band], groups: Sequence[Group]) -> list[Band] | None:
    """Bands with low upper bounds that say the same, given the groups. None if they contradict.

    The equalities come first, and are independent of each other and of the groups' totals.
    """
    found = []
    for band in bands:
        mirror = Band(tuple(-x for x in band.values), -band.high, -band.low)
        found.append(min(within(band, groups), within(mirror, groups), key=lambda b: b.high))
    if any(band.low > band.high for band in found):
        return None
    found = sorted((band for band in found if any(band.values)), key=lambda band: band.high)
    equalities = [band for band in found if band.low == band.high]
    if equalities:
        # Moves within the groups span the directions, and one type that fills them is the origin.
        moves = [[b.values[c] - b.values[g[0]] for b in equalities] for g, _ in groups for c in g]
        origin = [b.low - sum(b.values[g[0]] * total for g, total in groups) for b in equalities]
        reduced, _, rank = fmpz_mat(moves).rref()
        if fmpz_mat([*moves, origin]).rank() > rank:
            return None
        columns = range(len(equalities))
        equalities = [equalities[next(j for j in columns if reduced[i, j])] for i in range(rank)]
    return equalities + [band for band in found if band.low < band.high]
