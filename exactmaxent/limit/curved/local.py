"""The local minima of a curved cell, each with a *basin*: a region in which it is the only one.

A guess is tried in two ways. Newton's method may lead to a solution of the Lagrange conditions,
which `stationary` proves. Or a nearby rational point may be a singular minimum, which `singular`
proves. Inequalities are read as weak ones, and t are the coordinates of the cell's chart.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

from flint import arb, fmpq

from exactmaxent import costs
from exactmaxent.budget import Cost, current
from exactmaxent.errors import UndecidedError
from exactmaxent.formula import values
from exactmaxent.formula.terms import Affine
from exactmaxent.geometry.chart import Smooth
from exactmaxent.geometry.decomposition import Cell
from exactmaxent.geometry.extents import Extents
from exactmaxent.geometry.group_entropies import oriented
from exactmaxent.limit.candidate import Candidate, CellMinima, exactly
from exactmaxent.limit.curved import stationary
from exactmaxent.limit.curved.level_sets import pinned_value
from exactmaxent.limit.curved.singular import Wedges
from exactmaxent.limit.curved.stationary import Landscape, Point, Stationary
from exactmaxent.limit.divergences.divergence import SearchableDivergence
from exactmaxent.limit.enclosure import ROUGH_BITS, Enclosure
from exactmaxent.numeric import linear, real
from exactmaxent.numeric.arithmetic import short_fraction
from exactmaxent.numeric.precision import exact_mid, precision
from exactmaxent.numeric.real import ONE, ZERO

_DENOMINATOR = 10**9  # the greatest that a rational minimum is recognised with
_NEWTON_BITS = 600  # a minimum may lie very near a face


def simple(t: Sequence[arb], denominator: int) -> list[fmpq]:
    """A point near t whose denominators are at most the one given."""
    return [short_fraction(exact_mid(x), denominator) for x in t]


class LocalMinima:
    """Collects in `found` the minima that guesses lead to."""

    def __init__(self, cell: Cell, objective: SearchableDivergence, ceiling: arb) -> None:
        self._cell, self._objective, self.found = cell, objective, CellMinima(ceiling)
        q = self._q = objective.weights
        chart = self.chart = cell.chart()
        size = len(chart.free)
        current().require(
            Cost(8 * size**2 * sum(c.function.size + size for c in cell.curved) * costs.RATIONAL),
            f"A nonlinear projection on {size + 1} letters",
            "merge some letters",
        )
        self.extents = Extents(cell.polytope)
        self.landscape = Landscape(objective, chart)
        self.constraints = [Smooth(oriented(c), c.relation != "==", chart) for c in cell.curved]
        self._loose = [cell.polytope.rows[j] for j in cell.polytope.face.loose]
        # The objective keeps the letters that it counts positive. The others need constraints.
        self._unseen = sorted(set(chart.letters) - set(self.landscape.letters))
        self._loose += [[ONE if i == k else ZERO for i in range(len(q))] for k in self._unseen]
        self.constraints += [
            Smooth(Affine(dict(enumerate(row))), True, chart) for row in self._loose
        ]
        self._wedges = Wedges(self.landscape)
        self._guessed: set[tuple[fmpq, ...]] = set()

    def _is_slack(self, constraint: Smooth, box: Point) -> bool:
        """Whether it is positive wherever it is defined in the box."""
        ends = constraint.value.range(box, self.extents)
        return ends is not None and ends[0] > 0

    def _tight_at(self, t: Sequence[fmpq], near: Point | None = None) -> list[Smooth] | None:
        """The constraints that a rational point meets with equality; None if it is not feasible.

        One that is undefined there is passed over if it is slack in the box `near`.
        """
        try:
            p = self.chart.exact(t, len(self._q))
            if any(real.sign(x) < 0 for x in p) or not self._objective.is_finite(p):
                return None
            sides = [values.side(constraint.value.exact(t)) for constraint in self.constraints]
        except UndecidedError:
            if not t:  # it is the only point, so the doubt cannot be passed over
                raise
            return None
        pairs = list(zip(self.constraints, sides, strict=True))
        feasible = all(
            side == 0
            or (c.signed and (side == 1 or (side is None and near and self._is_slack(c, near))))
            for c, side in pairs
        )
        return [constraint for constraint, side in pairs if side == 0] if feasible else None

    def _exactly(self, t: Sequence[fmpq]) -> Callable[[int], list[Enclosure]]:
        return exactly(self.chart.exact(t, len(self._q)))

    def try_exactly(self, t: list[fmpq]) -> None:
        """Record a rational point if it is feasible: as a minimum if a wedge proves it one."""
        if tuple(t) in self._guessed or self.found.is_known(list(map(arb, t))):
            return
        self._guessed.add(tuple(t))
        if (tight := self._tight_at(t)) is None:
            return
        candidate = Candidate(self._cell, self._objective, self._exactly(t))
        if not t:
            self.found.add(candidate, lambda _: True)
        elif not candidate.divergence() > self.found.ceiling:
            if (found := self._wedges(tight, t)) is not None:
                self.found.add(candidate, found.holds)
            else:
                self.found.add_feasible(candidate)

    def try_from(self, start: Point, tight: list[int]) -> None:
        """Run Newton's method under the equalities and a few of the `tight` inequalities."""
        required = [k for k, constraint in enumerate(self.constraints) if not constraint.signed]
        optional = [k for k in tight if k not in required]
        sizes = range(min(len(optional), len(start) - len(required), 3) + 1)
        choices = (
            chosen
            for size in sizes
            for chosen in combinations(optional, size)
            if required or chosen
        )
        for _, chosen in zip(range(16), choices, strict=False):
            self.try_with(sorted((*required, *chosen)), start)

    def try_with(self, indices: list[int], start: Point) -> None:
        """Run Newton's method with these constraints active."""
        with precision(_NEWTON_BITS):
            active = [self.constraints[k] for k in indices]
            guess = stationary.converge(self.landscape, active, start, bits=32)
            if guess is not None and not self.found.is_known(guess.t):
                with precision(ROUGH_BITS + self.landscape.extra_bits(guess.t)):
                    self._try_solution(indices, guess)

    def _is_exactly(
        self, t: list[fmpq], active: list[Smooth], s: Stationary
    ) -> list[Smooth] | None:
        """If the solution is this rational point, the constraints that are tight there."""
        tight = self._tight_at(t, s.t) if all(map(arb.overlaps, s.t, map(arb, t))) else None
        if tight is None or not set(active) <= set(tight):
            return None
        p = self.chart.exact(t, len(self._q))
        slopes = {i: self._objective.slope(p[i], self._q[i]) for i in self.landscape.letters}
        gradient = [
            real.total(a * slopes.get(i, ZERO) for i, a in v.items()) for v in self.chart.directions
        ]
        try:
            rows = [*([slope.exact(t) for slope in c.slopes] for c in active), gradient]
            found = linear.relations(rows)
            multipliers = [
                real.ball(found.get(len(active), {}).get(k, ZERO)) for k in range(len(active))
            ]
            same = list(found) == [len(active)] and all(
                map(arb.overlaps, multipliers, s.multipliers)
            )
            return tight if same else None
        except UndecidedError:
            return None

    def _try_solution(self, indices: list[int], rough: Stationary) -> None:
        """Record the solution near `rough`, with these constraints active, if it is a minimum."""
        landscape, chart, active = (
            self.landscape,
            self.chart,
            [self.constraints[k] for k in indices],
        )
        guess = stationary.converge(landscape, active, *rough)
        s = guess and stationary.certified(landscape, active, guess)
        if not s or not all(a > 0 for a, c in zip(s.multipliers, active, strict=True) if c.signed):
            return
        t, extra = simple(s.t, _DENOMINATOR), landscape.extra_bits(s.t)
        tight = self._is_exactly(t, active, s)
        inactive = (c for c in self.constraints if c not in active)
        if tight is None and not all(self._is_slack(c, s.t) for c in inactive):
            return
        if (box := stationary.basin(landscape, active, s)) is None:
            return

        is_global = box[0].rad() >= 0.5

        def holds(inner: Sequence[arb]) -> bool:
            return is_global or all(map(arb.contains, box, inner))

        def locate(bits: int) -> list[Enclosure]:
            better = stationary.refined(landscape, active, s, bits + extra)
            with precision(bits + extra):
                p = dict(zip(landscape.letters, landscape.p(better.t), strict=True))
                for k, i in enumerate(self._unseen, len(self.constraints) - len(self._unseen)):
                    p |= {} if k in indices else {i: self.constraints[k].value(better.t)}
            return [p.get(i, ZERO) for i in range(len(self._q))]

        cell, curves = self._cell, len(self._cell.curved)
        functions = [cell.curved[k].function for k in indices if k < curves]
        planes = [cell.polytope.rows[j] for j in cell.polytope.fixed]
        pinned = (pinned_value(f, self._objective, chart.letters) for f in functions)
        candidate = Candidate(
            cell,
            self._objective,
            locate if tight is None else self._exactly(t),
            planes + [self._loose[k - curves] for k in indices if k >= curves],
            functions,
            lambda p: holds([arb(p[i]) for i in chart.free]),
            independent=tight is None or len(tight) == len(active),
            value=next((value for value in pinned if value is not None), None),
        )
        self.found.add(candidate, holds)


def rational_twins(point: Candidate) -> list[Candidate]:
    """The exact local minima that are found from a point whose entries seem to be rational."""
    p, objective = list(map(arb, point.locate(ROUGH_BITS))), point.objective
    seems_rational = all(map(arb.overlaps, p, map(arb, simple(p, _DENOMINATOR))))
    if not (seems_rational and isinstance(objective, SearchableDivergence)):
        return []
    minima = LocalMinima(point.cell, objective, arb.pos_inf())
    t = [p[i] for i in minima.chart.free]
    minima.try_with([k for k, c in enumerate(minima.constraints) if not c.value(t) > 0], t)
    return [twin for twin in minima.found.candidates if twin.exact is not None]
