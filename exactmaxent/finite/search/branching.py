"""The maximum of a separable concave function over the types in a polytope.

The relaxation gives each variable a loss, and windows are searched with a growing gap until the
best point lies within it. The work depends on how the rounding falls, and not on n. When values
have wide gaps the windows are too wide; the search then branches on the direction in which the
lattice is flattest, and repeats on each hyperplane (Lenstra, 1983). Basis reduction finds that
direction (Lenstra, Lenstra and Lovász, 1982).
"""

from collections.abc import Iterator
from itertools import count
from math import isqrt
from typing import NamedTuple, cast

from flint import arb, fmpq, fmpz_mat

from exactmaxent.budget import Budget
from exactmaxent.finite import memory
from exactmaxent.finite.search.contenders import Contenders
from exactmaxent.finite.search.dual_simplex import WORK, DualSimplex, Gains, Variable
from exactmaxent.finite.search.loss_windows import Graph, GraphStep, LossWindows, TooWide
from exactmaxent.finite.tilting import rough_projection
from exactmaxent.geometry.lattice import Lattice, Sparse
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.geometry.system import Constraint, System
from exactmaxent.numeric.linear import Row
from exactmaxent.numeric.precision import floor_mid, precision
from exactmaxent.problem.law import Law, Multinomial, SeparableLaw

_MAX_EFFORT = 6 * 10**6  # transitions of one dynamic programme
_MAX_BRANCHING_DIMENSION = 60
_MAX_GUIDING_BOUNDS = 12


class Leaf(NamedTuple):
    """Feasible points that include the best of one branch, and that best value."""

    value: arb
    graph: Graph


class ModeSearch:
    """One search, whose `leaves` hold the `keep` best types and all that tie with them.

    There are none if the system has no type.
    """

    def __init__(
        self,
        system: System,
        law: SeparableLaw,
        budget: Budget,
        bits: int = 64,
        keep: int = 1,
    ) -> None:
        self.system, self._law, self.budget = system, law, budget
        self.leaves: list[Leaf] = []
        self._keep = keep
        self._best = Contenders[tuple[int, int]](keep)  # a leaf, and a place among its points
        n = system.n
        budget.check(WORK, steps=30 + len(system.letters) * (1 + len(system.ranges)))
        limits = {i: (0, law.most(i, n)) for i in system.letters}
        for i, span in system.limits.items():
            limits[i] = span.start, min(span.stop - 1, limits[i][1])
        general = [*system.equalities, *system.coupling]
        simple = []
        if len(system.inequalities) - len(system.coupling) <= _MAX_GUIDING_BOUNDS:
            simple = [c for c in system.inequalities if c not in system.coupling]
        groups: dict[tuple[object, ...], list[int]] = {}
        for i in system.letters:
            key = law.weights[i], limits[i], *(c.row.get(i, 0) for c in general)
            # Only the very best types spread a total evenly over equal letters.
            groups.setdefault(key if keep == 1 and law.convexity(i) else (i,), []).append(i)
        self.variables = [Variable(tuple(g), len(g), *limits[g[0]]) for g in groups.values()]
        rows = [
            [1] * len(groups),
            *([c.row.get(g[0], 0) for g in groups.values()] for c in general),
        ]
        for j in range(1 + len(system.equalities), len(rows)):
            self.variables.append(
                Variable((), n * max(0, *rows[j]) - general[j - 1].bound + 1, 0, 1)
            )
            for k, row in enumerate(rows):
                row.append(-(k == j))
        targets = [n, *(c.bound for c in general)]
        exact = 1 + len(system.equalities)  # a slack makes any other row solvable in integers
        if _lattice(rows[:exact]).solve(targets[:exact]) is None:
            return
        self._flatness = law.flatness(n)
        bits += self._flatness
        bits += 2 * n.bit_length() + 3 * sum(sum(map(abs, row)).bit_length() for row in rows)
        with precision(bits + 2 * n.bit_length() + law.total.bit_length().bit_length() + 32):
            guide = self._guide(general + simple, len(general))
            if guide is not None:
                self._gains = Gains(law, self.variables, n, bits)
                levels = [
                    min(max(law.peak(x.letters[0], tilt), x.low), x.top) if x.letters else 0
                    for x, tilt in zip(self.variables, guide[1], strict=True)
                ]
                multipliers = [floor_mid(value, bits) for value in guide[0]]
                self._explore(DualSimplex(self._gains, rows, targets, multipliers, levels, budget))
        self.leaves = [leaf for leaf in self.leaves if not leaf.value < self.floor]

    @property
    def floor(self) -> arb:
        """A value that `keep` feasible points reach."""
        return self._best.floor

    def _guide(
        self, constraints: list[Constraint], kept: int
    ) -> tuple[list[arb], list[arb]] | None:
        """Multipliers and tilts from the I-projection; None if it shows that there is no type."""
        n, groups = self.system.n, [x for x in self.variables if x.letters]
        rows: list[Row] = [
            [
                fmpq(sum(c.row.get(i, 0) for i in x.letters), x.size) - fmpq(c.bound, n)
                for x in groups
            ]
            for c in constraints
        ]
        signed = [j >= len(self.system.equalities) for j in range(len(rows))]
        polytope = Polytope.of_rows(len(groups), rows, signed)
        face = polytope.face
        for v in set(range(len(groups))) - set(face.letters):
            self.variables[v] = self.variables[v]._replace(top=0)
        if not face.letters or any(x.low > x.top for x in self.variables):
            return None
        masses = [x.size * self._law.weights[x.letters[0]] for x in groups]
        level, found = rough_projection(masses, polytope, n)
        slopes = [found.get(j, arb(0)) for j in range(kept)]
        pairs = list(zip(slopes, constraints, strict=False))
        level += arb(n).log() - sum((a * c.bound for a, c in pairs), arb(0)) / n
        tilts = [
            sum((a * c.row.get(x.letters[0], 0) for a, c in pairs), level) if x.letters else arb(0)
            for x in self.variables
        ]
        # A letter that is held at a bound may have any tilt; keep its exponential in range.
        return [level, *slopes], [tilt.min(arb(n.bit_length())) for tilt in tilts]

    def _room(self, relaxation: DualSimplex) -> int | None:
        """The largest loss with which a point could still be kept."""
        if not self.floor.is_finite():
            return None
        return floor_mid((relaxation.ceiling() - self.floor).upper(), self._gains.bits) + 1

    def _record(self, values: list[arb], graph: Graph) -> None:
        """Keep a graph of feasible points, whose best have these values."""
        self.leaves.append(Leaf(values[0], graph))
        for place, value in enumerate(values):
            self._best.offer((len(self.leaves), place), value)

    def _explore(self, relaxation: DualSimplex) -> None:
        """Record the best points that meet the relaxation's rows, unless others beat them."""
        room = self._room(relaxation)
        if relaxation.refutation is not None or (room is not None and room < 0):
            return
        if (gap := self._widen(relaxation, room)) is not None:
            self._branch(relaxation, gap)

    def _widen(self, relaxation: DualSimplex, room: int | None) -> int | None:
        """Try growing gaps, and record the best points; or return the gap that is too wide."""
        tolerance = self._gains.tolerance
        dimension = len(self.variables) - len(relaxation.rows)
        effort = min(
            _MAX_EFFORT, int(1500 * 1.35 ** min(max(dimension, 0), 40)) + 100 * (self._keep - 1)
        )
        gap = 1 << (self._gains.bits - self._gains.n.bit_length() - self._flatness - 32)
        while True:
            self.budget.check(WORK)
            gap = gap if room is None else min(gap, room)
            try:
                windows = LossWindows(relaxation, gap, effort, self.budget)
            except TooWide:
                return gap
            losses = windows.least(self._keep)
            enough = losses[-1] + tolerance if len(losses) == self._keep else None
            if gap == room or windows.wider is None or (enough is not None and enough <= gap):
                if losses:
                    ceiling = relaxation.ceiling()
                    values = [ceiling - loss * self._gains.unit for loss in losses]
                    self._record(values, windows.graph(min(gap, enough or gap)))
                return None
            growth = 16 if windows.work < 200 else 8 if windows.work < 2000 else 5
            gap = enough or max(windows.wider, gap * growth // 4)
            if self._keep == 1 and windows.best is not None:
                gap = min(gap, windows.best + tolerance)
            del windows  # before the next are built

    def _branch(self, relaxation: DualSimplex, gap: int) -> None:
        """Explore the lattice hyperplanes across the flattest direction, from the centre out."""
        lattice = _lattice(relaxation.rows)
        if (origin := lattice.solve(relaxation.targets)) is None:
            return
        if not lattice.kernel:
            totals = [origin.get(v, 0) for v in range(len(self.variables))]
            if all(
                x.size * x.low <= k <= x.size * x.top
                for k, x in zip(totals, self.variables, strict=True)
            ):
                self._record(
                    [self._gains.value(totals)],
                    [
                        GraphStep(x, {0: [(k, 0)]}, {})
                        for x, k in zip(self.variables, totals, strict=True)
                    ],
                )
            return
        if len(lattice.kernel) > _MAX_BRANCHING_DIMENSION:
            raise memory.too_large(
                WORK,
                "So many letters are close to a tie. Use fewer letters or constraints, or at small "
                "n the method 'enumerate'.",
            )
        row = without_slacks(relaxation, flattest(lattice, window_widths(relaxation, gap)))
        centre = sum((k * a for k, a in zip(relaxation.centre, row, strict=True)), fmpq(0))
        nearest = int((centre + fmpq(1, 2)).floor())
        outward = 1 if centre >= nearest else -1
        sides = [
            self._along(relaxation, row, nearest, -outward),
            self._along(relaxation, row, nearest + outward, outward),
        ]
        while sides:
            sides = [side for side in sides if next(side, False)]

    def _along(self, parent: DualSimplex, row: list[int], first: int, step: int) -> Iterator[bool]:
        """Explore the hyperplanes row·totals = first, first + step, ... while one may matter."""
        for target in count(first, step):
            self.budget.check(WORK)
            child = DualSimplex(
                self._gains,
                [*parent.rows, row],
                [*parent.targets, target],
                [*parent.multipliers, 0],
                parent.levels,
                self.budget,
            )
            self._explore(child)
            # Both proofs are linear in the target, so they extend to all farther hyperplanes.
            if child.refutation is not None:
                if step * child.refutation[-1] >= 0:
                    return
            elif (
                step * child.multipliers[-1] >= 0
                and (room := self._room(child)) is not None
                and room < 0
            ):
                return
            yield True


def is_feasible(system: System, law: Law, budget: Budget) -> bool:
    """Whether the system has a type. Only the support of the law matters.

    The search is quickest for independent draws with weights of one size, such as their ranks.
    """
    ranks = {weight: rank for rank, weight in enumerate(sorted({0, *law.weights}))}
    independent = Multinomial(tuple(map(ranks.__getitem__, law.weights)))
    return bool(ModeSearch(system, independent, budget).leaves)


def _lattice(rows: list[list[int]]) -> Lattice:
    return Lattice(dict(enumerate(zip(*rows, strict=True))))


def without_slacks(relaxation: DualSimplex, row: list[int]) -> list[int]:
    """The same functional up to a constant, on the letters alone. Each slack must stay in its own
    row."""
    for v, j in relaxation.slacks.items():
        row = [a + row[v] * b for a, b in zip(row, relaxation.rows[j], strict=True)]
    return row


def window_widths(relaxation: DualSimplex, gap: int) -> list[int]:
    """About how many totals each variable's window holds, without building it."""
    gains, found = relaxation.gains, []
    for v, (letters, size, low, top) in enumerate(gains.variables):
        level, tilt = relaxation.levels[v], relaxation.tilts[v]
        curved = size * (top - low)
        if letters and top - low > 1:
            near = min(max(level, low + 1), top - 1)
            if (fall := gains.steps[v][near] - gains.steps[v][near + 1]) > 0:
                curved = size + isqrt(2 * gap * size // fall)
        width = 0
        if level < top:
            width += min(curved, gap // (1 - gains.steps[v][level + 1] - tilt))
        if level > low:
            width += min(curved, gap // (1 + gains.steps[v][level] + tilt))
        found.append(width)
    return found


def flattest(lattice: Lattice, extents: list[int]) -> list[int]:
    """An integer functional that takes few values on the lattice points of a box."""
    scales = [(64 * max(extents) + 64) // (4 * extent + 1) for extent in extents]
    scaled = [
        [vector.get(v, 0) * scale for v, scale in enumerate(scales)] for vector in lattice.kernel
    ]
    basis = [
        [int(entry) // scale for entry, scale in zip(row, scales, strict=True)]
        for row in fmpz_mat(scaled).lll().tolist()
    ]
    # The kernel of an integer matrix is a primitive lattice, so this has a solution.
    functional = cast(Sparse, _lattice(basis).solve([0] * (len(basis) - 1) + [1]))
    return [functional.get(v, 0) for v in range(len(scales))]
