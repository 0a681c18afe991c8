"""Every minimum of the I- or L-divergence on a split cell, by branch and bound in its few means.

A box of means is dropped if its `relaxation` is above a known point, or if it lies in a known
point's `basin`. The work on a box grows only in proportion to the letters.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from flint import arb

from exactmaxent.caching import cached_property
from exactmaxent.errors import UndecidedError
from exactmaxent.geometry.decomposition import Cell
from exactmaxent.limit.candidate import Candidate, CellMinima
from exactmaxent.limit.divergences.divergence import Divergence
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.enclosure import ROUGH_BITS, Enclosure
from exactmaxent.limit.means import newton
from exactmaxent.limit.means.basin import basin
from exactmaxent.limit.means.data_processing import has_groups, is_only_minimum
from exactmaxent.limit.means.letter_terms import is_separable, is_steep
from exactmaxent.limit.means.newton import Point
from exactmaxent.limit.means.solutions import as_candidate, on_all_letters, proved_solution
from exactmaxent.limit.means.split import Split, SplitConstraint, Vector
from exactmaxent.limit.means.splitting import split
from exactmaxent.numeric.branch_and_bound import BranchAndBound, SearchBox
from exactmaxent.numeric.precision import plus_minus, precision
from exactmaxent.numeric.real import ball

if TYPE_CHECKING:
    from exactmaxent.limit.means.relaxation import Relaxation, Relaxed

_MAX_BOXES = 4000
_MAX_BRANCHED = 4  # means
_MAX_HALVINGS = 80
_RARE = 1e-4  # an unobserved letter with less than this in a guess is taken for absent


class _MeanSearch(BranchAndBound["Relaxed"]):
    """It first follows a homotopy from the start, which is enough on a convex set."""

    def __init__(self, cell: Cell, objective: Divergence, split: Split, ceiling: arb) -> None:
        self._cell, self._objective, self._split = cell, objective, split
        self._is_entropic, self._highest = isinstance(objective, IDivergence), arb.pos_inf()
        # No distribution is further from q than its rarest letter is. Other cells inherit this.
        if self._is_entropic:
            self._highest = max((1 - ball(q).log()).upper() for q in set(objective.weights) if q)
        self.found = CellMinima(min(ceiling, self._highest))
        self._seen: list[Vector] = []
        self._ends = split.ranges()
        self._whole = [low.union(high) for low, high in self._ends]
        self._is_separable = any(c.separable.columns for c in split.constraints)

    @cached_property
    def _relaxation(self) -> "Relaxation":
        from exactmaxent.limit.means.relaxation import Relaxation

        return Relaxation(self._split)

    @property
    def ceiling(self) -> arb:
        return self.found.ceiling

    def is_known(self, box: Vector) -> bool:
        return self.found.is_known(box)

    def run(self, start: Vector) -> bool:
        """Whether the search is complete."""
        if self._is_separable or not 0 < len(self._whole) <= _MAX_BRANCHED:
            if self._split.unobserved:
                return False
            for x, is_end in newton.path(self._split, list(map(arb.log, start))):
                if is_end:
                    self._try(self._split, x)
                    if self.is_known(self._whole):
                        return True
                self._relaxation.touch(x, is_solution=True)
                if self._relaxation(self._whole, (), self.found.ceiling) is None:
                    return True
        if self._is_entropic and is_separable(self._split) and self._relaxation.is_loose:
            from exactmaxent.limit.means.letter_search import LetterSearch

            return LetterSearch(self._cell, self._objective, self._split, self.found).run()
        if self._is_entropic and has_groups(self._cell):
            from exactmaxent.limit.means import information_search

            if bound := information_search.information_bound(self._cell):
                return information_search.InformationSearch(
                    bound, self._split, self.found, self._try_at
                ).run()
        return self.branch(self._ends, _MAX_HALVINGS)

    def bound(self, box: Vector, parent: "Relaxed | None") -> "tuple[arb, Relaxed] | None":
        relaxed = self._relaxation(box, parent.multipliers if parent else (), self.ceiling)
        return relaxed and (relaxed.bound, relaxed)

    def explore(self, box: SearchBox, hint: "Relaxed", done: int) -> None:
        x = newton.start_at(self._split, hint.logs, [])
        self._relaxation.touch(x, is_solution=False)
        # Try often until a point is known, and then ever more rarely.
        if done % (1 + done // (4 if self.found.candidates else 16)) == 0:
            self._try_from(x, hint.binding)

    def patience(self) -> int:
        if len(self._whole) > _MAX_BRANCHED:
            return 0
        found = self.found
        if any(not point.divergence() > found.ceiling for point in found.fallbacks):
            return _MAX_BOXES // 64  # nothing can drop the boxes around it, unless it is beaten
        if self._relaxation.is_loose:
            return _MAX_BOXES // (8 if found.candidates else 64)
        return _MAX_BOXES // (8 if found.ceiling == self._highest else 1)

    def _try_at(self, logs: Vector) -> None:
        self._try_from(newton.start_at(self._split, logs, []), self._split.constraints)

    def _try_from(self, x: Point, binding: list[SplitConstraint]) -> None:
        """Run Newton's method from x, with the `binding` and the broken constraints active."""
        split = self._split
        if self.is_known(x.z):
            return
        p = x.p
        active = [
            c
            for c in split.constraints
            if not c.signed or c in binding or c.value(x.logs, p, x.z) < 0
        ]
        part, logs = split, x.logs
        if absent := {i for i in split.unobserved if p[i] < _RARE}:
            kept = [i for i in range(len(p)) if i not in absent]
            part, logs = split.on(kept), [logs[i] for i in kept]
            active = [part.constraints[split.constraints.index(c)] for c in active]
        guess = newton.settled(part, newton.start_at(part, logs, active))
        if guess is not None and self._try(part, guess) and not absent:
            self._relaxation.touch(guess, is_solution=True)

    def _try(self, part: Split, guess: Point) -> bool:
        """Whether the guess, on a face, is proved to be a new solution, which is then recorded."""
        split, found = self._split, self.found
        s = proved_solution(part, guess, found.ceiling, self._seen)
        if s is None or self.is_known(s.z):
            return False
        if self._is_entropic and s.z and is_only_minimum(self._cell, s):
            box: Vector | None = [x + plus_minus(x.rad()) for x in self._whole]
        else:
            box = basin(split, on_all_letters(split, part, s))

        def holds(z: Sequence[arb]) -> bool:
            return box is not None and all(map(arb.contains, box, z))

        def is_alone(p: Sequence[Enclosure]) -> bool:
            return holds(split.z([arb(p[i]) for i in split.letters]))

        candidate = as_candidate(self._cell, self._objective, part, s, is_alone)
        if box is None:
            found.add_feasible(candidate)
        else:
            found.add(candidate, holds)
        return True


def _beats_frequencies(parts: Split, dimension: int) -> bool:
    """Sums over the letters alone, and means alone beyond a plane, are the quicker to search."""
    has_sums = any(constraint.separable.columns for constraint in parts.constraints)
    return is_separable(parts) or (dimension > 2 and not has_sums)


def search_means(start: Candidate, ceiling: arb, *, few: bool = False) -> CellMinima | None:
    """None if the search does not apply. `start` is the projection on the cell's polytope.

    With `few` letters it applies only where it beats the search in the frequencies. Roots of
    single frequencies are then kept in the sums, and do not become means.
    """
    if few and not isinstance(start.objective, IDivergence):
        return None
    with suppress(UndecidedError):
        parts = split(start.cell, start.objective)
        if few and (whole := split(start.cell, start.objective, 0)) and is_steep(whole):
            parts = whole
        if parts and (not few or _beats_frequencies(parts, start.cell.polytope.dimension)):
            with precision(2 * ROUGH_BITS + 8 * parts.range_bits()):
                p = start.locate(ROUGH_BITS)
                search = _MeanSearch(start.cell, start.objective, parts, ceiling)
                search.found.complete = search.run([arb(p[i]) for i in parts.letters])
            return search.found
    return None
