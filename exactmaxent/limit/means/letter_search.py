"""Every minimum of I(p‖q) under constraints with one term for each letter, convex or not.

It is a branch and bound in the frequencies. The Lagrangian bound of `letter_relaxation` is weak
only at letters that lie where their term of the Lagrangian is not convex. At a minimum those are no
more than the active constraints, so few sides are ever divided, and the bound narrows the others.

Letters of one kind can be exchanged. So only the p that fall along each kind are searched, and the
minima that are found are then permuted.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, islice, pairwise, product

from flint import arb

from exactmaxent.geometry.decomposition import Cell
from exactmaxent.limit.candidate import Candidate, CellMinima
from exactmaxent.limit.divergences.divergence import Divergence
from exactmaxent.limit.means import newton
from exactmaxent.limit.means.letter_basin import LetterBasin
from exactmaxent.limit.means.letter_relaxation import LetterBound, LetterRelaxation, Sides
from exactmaxent.limit.means.letter_terms import LetterTerms, is_steep
from exactmaxent.limit.means.solutions import as_candidate, on_all_letters, proved_solution
from exactmaxent.limit.means.split import Split, Vector
from exactmaxent.numeric.branch_and_bound import BranchAndBound, SearchBox
from exactmaxent.numeric.precision import precision

_MAX_WORK = 8000  # boxes times their cost, which is 10 more than the kinds
_MAX_IMAGES = 1000
_PASSES = 4
_NEAR, _TINY = 1e-3, 1e-10
_SEARCH_BITS = 96


def _balls(sides: Sides) -> Vector:
    return [arb(low).union(arb(high)) for low, high in sides]


def _arrangements(runs: Sequence[list[int]], places: Sequence[int]) -> Iterator[dict[int, int]]:
    """Each way to send runs of equal letters to the places, as the letter that each place gets."""
    if not runs:
        yield {}
        return
    for chosen in combinations(places, len(runs[0])):
        own = dict(zip(chosen, runs[0], strict=True))
        for rest in _arrangements(runs[1:], [i for i in places if i not in own]):
            yield own | rest


def _permuted(point: Candidate, sources: list[int]) -> Candidate:
    """The candidate whose letter i is the letter sources[i], for a symmetry of each constraint."""
    places = sorted(range(len(sources)), key=sources.__getitem__)
    return replace(
        point,
        orbit=point,
        locate=lambda bits: list(map(point.locate(bits).__getitem__, sources)),
        rows=[[row[i] for i in sources] for row in point.rows],
        is_alone=lambda p: point.is_alone([p[i] for i in places]),
    )


class LetterSearch(BranchAndBound[LetterBound]):
    """It adds the minima to `found`, whose ceiling must be finite."""

    def __init__(self, cell: Cell, objective: Divergence, split: Split, found: CellMinima) -> None:
        self._cell, self._objective, self._split, self._found = cell, objective, split, found
        self._terms = LetterTerms(split)
        self._relaxation = LetterRelaxation(self._terms)
        self._minima: list[tuple[Candidate, LetterBasin]] = []
        self._seen: list[Vector] = []
        self._is_stuck = False  # at a point that has no basin, as a singular one

    @property
    def ceiling(self) -> arb:
        return self._found.ceiling

    def is_known(self, box: Vector) -> bool:
        with precision(_SEARCH_BITS):
            return any(holds(box) for _, holds in self._minima)

    def patience(self) -> int:
        return 0 if self._is_stuck else _MAX_WORK // (len(self._terms.kinds) + 10)

    def run(self) -> bool:
        """Whether the search is complete."""
        is_complete = self.branch([(arb(0), arb(1))] * len(self._split.letters), 60)
        for point, basin in self._minima:
            if not point.divergence() > self.ceiling:
                images = self._images(point, basin)
                self._found.candidates += images or [point]
                is_complete &= images is not None
        return is_complete

    def _in_order(self, sides: Sides) -> Sides | None:
        """The sides, narrowed to the points that fall along each kind. None if there are none."""
        lows, highs = map(list, zip(*sides, strict=True))
        for letters in self._terms.kinds:
            for rank, (i, j) in enumerate(pairwise(letters), 2):
                highs[j] = min(highs[j], highs[i], 0.5 ** (rank.bit_length() - 1))  # >= 1/rank
            for j, i in pairwise(reversed(letters)):
                lows[i] = max(lows[i], lows[j])
        sides = list(zip(lows, highs, strict=True))
        return sides if all(low <= high for low, high in sides) else None

    def bound(self, box: Vector, parent: LetterBound | None) -> tuple[arb, LetterBound] | None:
        last = parent or self._relaxation.start(list(map(float, self._split.q)))
        # The balls are a little wider than the box, and the parent's sides may be narrower.
        sides = [
            (
                max(low, math.nextafter(float(x.lower()), -1)),
                min(high, math.nextafter(float(x.upper()), 2)),
            )
            for x, (low, high) in zip(box, last.sides, strict=True)
        ]
        for _ in range(_PASSES):
            with precision(_SEARCH_BITS):
                ordered = self._in_order(sides)
                found = ordered and self._relaxation(ordered, last, self.ceiling)
            if not found or self.is_known(_balls(found.sides)):
                return None
            has_stalled = 3 * (self.ceiling - found.bound) > 2 * (self.ceiling - last.bound)
            last, sides = found, found.sides
            if has_stalled:
                break
        return last.bound, last

    def divided(self, box: SearchBox, hint: LetterBound) -> list[SearchBox]:
        letter, value = hint.cut
        low, high = hint.sides[letter]
        value = min(max(value, low + (high - low) / 16), high - (high - low) / 16)
        ends = [(arb(a), arb(b)) for a, b in hint.sides]
        return SearchBox(ends, _balls(hint.sides), box.depth).cut(letter, arb(value))

    def explore(self, box: SearchBox, hint: LetterBound, done: int) -> None:
        # Try often until a point is known, then ever more rarely, and wherever a tie is near.
        gap = (self.ceiling - hint.bound) / self.ceiling
        if gap < _NEAR or done % (1 + done // (8 if self._minima else 32)) == 0:
            self._try_from(hint)
        if gap < _TINY or all(high - low < _TINY for low, high in hint.sides):
            self._is_stuck |= not self.is_known(_balls(hint.sides))

    def _try_from(self, hint: LetterBound) -> None:
        """Run Newton's method from where the bound seems to be attained."""
        absent = set(hint.absent if is_steep(self._split) else ())
        p = [0.0 if i in absent else max(x, 1e-300) for i, x in enumerate(hint.centres)]
        for letters in self._terms.kinds:
            for i, x in zip(letters, sorted((p[i] for i in letters), reverse=True), strict=True):
                p[i] = x
        if not (present := [i for i, x in enumerate(p) if x]):
            return
        part = self._split.on(present)
        pairs = zip([part.total, *part.constraints], hint.multipliers.tolist(), strict=True)
        active = {c: arb(a) for c, a in pairs if a > 0 or not c.signed}
        logs = [arb(p[i]).log().mid() for i in present]
        guess = newton.settled(part, newton.Point(logs, [], list(active.values()), list(active)))
        if guess and (s := proved_solution(part, guess, self.ceiling, self._seen)):
            self._record(part, s)

    def _record(self, part: Split, s: newton.Point) -> None:
        whole, letters = on_all_letters(self._split, part, s), self._split.letters
        if self.is_known(p := whole.p):
            return
        numbers = map(self._terms.constraints.index, whole.active)
        basin = LetterBasin(self._terms, p, dict(zip(numbers, s.multipliers, strict=True)))
        point = as_candidate(
            self._cell, self._objective, part, s, lambda p: basin([arb(p[i]) for i in letters])
        )
        if basin(p):
            self._minima.append((point, basin))
            self._found.ceiling = min(self.ceiling, point.divergence().upper())
        else:
            self._found.add_feasible(point)

    def _images(self, point: Candidate, basin: LetterBasin) -> list[Candidate] | None:
        """All its images, each once. None if they are too many, or are not told apart."""
        choices, names = [], self._split.letters
        for letters in self._terms.kinds:
            runs: list[list[int]] = []
            for i in letters:
                run = next((run for run in runs if basin.s[i].overlaps(basin.s[run[0]])), None)
                if run is None:
                    runs.append([i])
                elif basin.are_equal(i, run[0]):
                    run.append(i)
                else:
                    return None
            choices.append(list(islice(_arrangements(runs, letters), _MAX_IMAGES + 1)))
        if math.prod(map(len, choices)) > _MAX_IMAGES:
            return None
        images = []
        for chosen in product(*choices):
            moves = {names[i]: names[j] for i, j in chain(*map(dict.items, chosen))}
            images.append(_permuted(point, [moves.get(i, i) for i in range(len(point.q))]))
        return images
