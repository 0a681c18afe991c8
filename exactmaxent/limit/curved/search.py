"""Every minimum of the divergence on one curved cell, by branch and bound.

A box is dropped if a constraint fails on all of it, if a lower bound on the divergence exceeds that
of a known point, or if it lies where a known point is the only minimum. The lower bound is Gibbs'
inequality less a multiple of each constraint's mean-value form, so it is good to second order.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, count
from operator import mul
from typing import NamedTuple

from flint import arb, fmpq

from exactmaxent.budget import Budget, Cost
from exactmaxent.errors import UndecidedError
from exactmaxent.limit.candidate import ROUGH_BITS, Candidate, Enclosure
from exactmaxent.limit.curved import stationary
from exactmaxent.limit.curved.cells import Cell
from exactmaxent.limit.curved.chart import Smooth
from exactmaxent.limit.curved.singular import Wedges
from exactmaxent.limit.curved.stationary import Landscape, Point, Solution
from exactmaxent.limit.objective import Likelihood, Objective
from exactmaxent.numeric import linear, real
from exactmaxent.numeric.precision import exact_mid, precision
from exactmaxent.numeric.rational import as_fmpq
from exactmaxent.numeric.real import ONE, ZERO, Number
from exactmaxent.problem import values
from exactmaxent.problem.terms import Affine, Function, apply

WORK = "The search for every minimum"

_SEARCH_BITS = 64
_NEWTON_BITS = 600  # a minimum may lie very near a face
_MAX_BOXES = 60000
_SMALLEST = 2.0**-45


class _Box(NamedTuple):
    lower: float  # only orders the search
    serial: int
    centre: tuple[float, ...]
    radii: tuple[float, ...]
    bound: arb
    tight: list[int]


def pinned_value(function: Function, q: Sequence[fmpq], letters: Sequence[int]) -> Number | None:
    """c, if the function is a multiple of I(p‖q) - c on these letters."""
    if function.entropic is None:
        return None
    _, affine, terms = function.entropic
    if any(len(terms.get(i, ())) != 1 for i in letters):
        return None
    scale = terms[letters[0]][0][0]
    shifts = [
        affine.offset + affine.slopes.get(i, ZERO) + scale * real.log(q[i] / terms[i][0][1])
        for i in letters
    ]
    same = all(
        not real.sign(terms[i][0][0] - scale) and not real.sign(shift - shifts[0])
        for i, shift in zip(letters, shifts, strict=True)
    )
    return -shifts[0] / scale if same else None


def _simple(t: Sequence[arb], denominator: int) -> list[fmpq]:
    ratios = (Fraction(int(x.p), int(x.q)) for x in map(exact_mid, t))
    return [as_fmpq(ratio.limit_denominator(denominator)) for ratio in ratios]


def _lower_bound(
    landscape: Landscape,
    p: Point,
    centre: Point,
    steps: Point,
    forms: list[tuple[arb, Point, bool]],
) -> arb:
    """Over the feasible part of a box. `forms` has each constraint's central value and gradients.

    For any positive r, I(p‖q) >= Σ p log(r/q) + 1 - Σ r. Where a letter may vanish, its r is fitted
    along with the multipliers, so that the bound is flat.
    """
    near = [max(x.mid(), x.rad() / 8) for x in p]
    logs = landscape.gradient(near)
    height = sum(map(mul, centre, logs), landscape.objective.intercept(near, landscape.q))
    slopes = landscape.pulled(logs)
    rare = [i for i, x in enumerate(p) if not x > x.rad()][: max(len(steps) - len(forms), 0)]

    def flattened(rare: list[int]) -> arb:
        normals = [normal for _, normal, _ in forms] + [landscape.slopes(i) for i in rare]
        level, rest = height, slopes
        for k, a in enumerate(stationary.fitted(slopes, normals)):
            if k >= len(forms):
                i = rare[k - len(forms)]
                level -= a * centre[i] + near[i] * (-a).expm1()
            elif a > 0 or not forms[k][2]:
                level -= a * forms[k][0]
            else:
                continue
            rest = [g - a * x for g, x in zip(rest, normals[k], strict=True)]
        return sum(map(mul, rest, steps), level)

    bounds = [sum(map(mul, slopes, steps), height), flattened([])]
    if isinstance(landscape.objective, Likelihood):  # it falls in each p
        tops = (min(x.upper(), arb(1)).max(arb((1, -1000))) for x in p)
        bounds.append(sum(map(landscape.objective.term, tops, landscape.q), arb(0)))
    elif rare:
        bounds.append(flattened(rare))
    return max(value.lower() if value.is_finite() else arb(0) for value in bounds)


class CellSearch:
    """`candidates` holds every point of the cell that is at or below `ceiling`, if `complete`."""

    def __init__(
        self, cell: Cell, objective: Objective, start: Sequence[arb], ceiling: arb, budget: Budget
    ) -> None:
        self._cell, self._objective, self._budget, self.ceiling = cell, objective, budget, ceiling
        q = self._q = objective.weights
        chart = self._chart = cell.chart(len(q))
        size = len(chart.free)
        budget.require(
            Cost(4e-6 * size**2 * sum(c.function.size + size for c in cell.curved), 0),
            f"A nonlinear projection on {size + 1} letters",
            "merge some letters",
        )
        self._landscape = Landscape(objective, chart)
        self._constraints = [
            Smooth(
                apply("mul", -ONE if "<" in c.relation else ONE, c.function.term),
                c.relation != "==",
                chart,
            )
            for c in cell.curved
        ]
        self._loose = [cell.linear[j].row(len(q)) for j in cell.face.loose]
        # The objective keeps the letters that it counts positive. The others need constraints.
        self._unseen = sorted(set(chart.letters) - set(self._landscape.letters))
        self._loose += [[ONE if i == k else ZERO for i in range(len(q))] for k in self._unseen]
        self._constraints += [
            Smooth(Affine(dict(enumerate(row))), True, chart) for row in self._loose
        ]
        self.candidates: list[Candidate] = []
        self.fallback: Candidate | None = None  # a feasible point, not known to be a minimum
        self._basins: list[Callable[[Point], bool]] = []
        self._wedges = Wedges(self._landscape, budget)
        self._guessed: set[tuple[fmpq, ...]] = set()
        with precision(_SEARCH_BITS):
            if size:
                self._try_from([start[i] for i in chart.free], list(range(len(self._constraints))))
            else:
                self._try_exactly([])
            self.complete = not size or self._search()

    def _search(self) -> bool:
        size, serials = len(self._chart.free), count()
        heap = list(self._examined((0.5,) * size, (0.5,) * size, 0))
        for done in range(_MAX_BOXES if size <= 3 else 20 * _MAX_BOXES // size**3 + 50):
            self._budget.check(WORK)
            if not heap:
                return True
            _, _, centre, radii, bound, tight = heapq.heappop(heap)
            box = [arb(c, r) for c, r in zip(centre, radii, strict=True)]
            if bound > self.ceiling or any(holds(box) for holds in self._basins):
                continue
            axis = radii.index(max(radii))
            if radii[axis] < _SMALLEST:
                return False
            if axis == 0 and radii[0] < 0.2 and (done < 200 or done % 8 == 0 or size == 1):
                self._try_from(box, tight)
                if radii[0] < 0.01:
                    self._try_exactly(_simple(box, int(radii[0] ** -0.5)))
            half = (*radii[:axis], radii[axis] / 2, *radii[axis + 1 :])
            for side in (-1, 1):
                moved = (*centre[:axis], centre[axis] + side * half[axis], *centre[axis + 1 :])
                for child in self._examined(moved, half, next(serials)):
                    heapq.heappush(heap, child)
        return not heap

    def _examined(
        self, centre: tuple[float, ...], radii: tuple[float, ...], serial: int
    ) -> Iterator[_Box]:
        """The box with its lower bound, unless it holds no feasible point."""
        landscape, middle = self._landscape, list(map(arb, centre))
        box, steps = (
            [arb(c, r) for c, r in zip(centre, radii, strict=True)],
            [arb(0, r) for r in radii],
        )
        p = landscape.p(box)
        if any(x < 0 for x in p):
            return
        tight, forms = [], []
        for k, constraint in enumerate(self._constraints):
            value = constraint.value(box)
            low, high = value.lower(), value.upper()
            if not value.is_finite():
                if (ends := constraint.value.range(box)) is None:
                    return
                low, high = ends
            elif low <= 0 <= high:
                base, normal = (
                    constraint.value(middle),
                    [slope(box) for slope in constraint.gradient],
                )
                form = sum((g * h for g, h in zip(normal, steps, strict=True)), base)
                if form.is_finite():
                    low, high = max(low, form.lower()), min(high, form.upper())
                    forms.append((base, normal, constraint.signed))
            if high < 0 or (low > 0 and not constraint.signed):
                return
            tight += [k] * (not low > 0)
        bound = _lower_bound(landscape, p, landscape.p(middle), steps, forms)
        if not bound > self.ceiling:
            yield _Box(float(bound), serial, centre, radii, bound, tight)

    def _add(self, candidate: Candidate, holds: Callable[[Point], bool] | None) -> None:
        if candidate.exact is not None:
            self.candidates = [other for other in self.candidates if other.exact != candidate.exact]
        self.candidates.append(candidate)
        self.ceiling = min(self.ceiling, candidate.divergence().upper())
        self._basins += [holds] if holds else []

    def _tight_at(self, t: Sequence[fmpq]) -> list[Smooth] | None:
        """The constraints that a rational point meets with equality; None if it is not feasible."""
        try:
            p = self._chart.exact(t, len(self._q))
            if any(real.sign(x) < 0 for x in p) or not self._objective.is_finite(p):
                return None
            sides = [values.side(constraint.value.exact(t)) for constraint in self._constraints]
        except UndecidedError:
            if not t:  # it is the only point, so the doubt cannot be passed over
                raise
            return None
        pairs = list(zip(self._constraints, sides, strict=True))
        feasible = all(side == 0 or (side == 1 and constraint.signed) for constraint, side in pairs)
        return [constraint for constraint, side in pairs if side == 0] if feasible else None

    def _exactly(self, t: Sequence[fmpq]) -> Callable[[int], list[Enclosure]]:
        p = [real.simplified(x) for x in self._chart.exact(t, len(self._q))]

        def locate(bits: int) -> list[Enclosure]:
            with precision(bits):
                return [x if isinstance(x, fmpq) else x.ball() for x in p]

        return locate

    def _try_exactly(self, t: list[fmpq]) -> None:
        if tuple(t) in self._guessed or any(holds(list(map(arb, t))) for holds in self._basins):
            return
        self._guessed.add(tuple(t))
        if (tight := self._tight_at(t)) is None:
            return
        candidate = Candidate(self._cell, self._objective, self._exactly(t), regular=not tight)
        if not t:
            self._add(candidate, None)
        elif not candidate.divergence() > self.ceiling:
            if (found := self._wedges(tight, t)) is not None:
                self._add(candidate, found.holds)
            else:  # it may be no minimum, but it bounds them
                self.ceiling = min(self.ceiling, candidate.divergence().upper())
                self.fallback, candidate.regular = candidate, False

    def _try_from(self, start: Point, tight: list[int]) -> None:
        required = [k for k, constraint in enumerate(self._constraints) if not constraint.signed]
        optional = [k for k in tight if k not in required]
        sizes = range(min(len(optional), len(start) - len(required), 3) + 1)
        choices = (
            chosen
            for size in sizes
            for chosen in combinations(optional, size)
            if required or chosen
        )
        for _, chosen in zip(range(16), choices, strict=False):
            indices = sorted((*required, *chosen))
            with precision(_NEWTON_BITS):
                active = [self._constraints[k] for k in indices]
                guess = stationary.converge(self._landscape, active, start, bits=32)
                if guess is not None and not any(holds(guess.t) for holds in self._basins):
                    with precision(ROUGH_BITS + self._landscape.extra_bits(guess.t)):
                        self._try_solution(indices, guess)

    def _is_exactly(self, t: list[fmpq], active: list[Smooth], s: Solution) -> list[Smooth] | None:
        """If the solution is this rational point, the constraints that are tight there."""
        tight = self._tight_at(t) if all(map(arb.overlaps, s.t, map(arb, t))) else None
        if tight is None or not set(active) <= set(tight):
            return None
        p = self._chart.exact(t, len(self._q))
        slopes = {i: self._objective.slope(p[i], self._q[i]) for i in self._landscape.letters}
        gradient = [
            real.total(a * slopes.get(i, ZERO) for i, a in v.items())
            for v in self._chart.directions
        ]
        try:
            rows = [*([slope.exact(t) for slope in c.gradient] for c in active), gradient]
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

    def _try_solution(self, indices: list[int], rough: Solution) -> None:
        landscape, chart, active = (
            self._landscape,
            self._chart,
            [self._constraints[k] for k in indices],
        )
        guess = stationary.converge(landscape, active, *rough)
        s = guess and stationary.certified(landscape, active, guess)
        if not s or not all(a > 0 for a, c in zip(s.multipliers, active, strict=True) if c.signed):
            return
        t, extra = _simple(s.t, 10**9), landscape.extra_bits(s.t)
        tight = self._is_exactly(t, active, s)
        if tight is None and not all(
            c.value(s.t) > 0 for c in self._constraints if c not in active
        ):
            return
        if (box := stationary.basin(landscape, active, s)) is None:
            return

        def holds(inner: Sequence[Enclosure]) -> bool:
            return box[0].rad() >= 0.5 or all(
                b.contains(arb(x)) for b, x in zip(box, inner, strict=True)
            )

        def locate(bits: int) -> list[Enclosure]:
            better = stationary.refined(landscape, active, s, bits + extra)
            with precision(bits + extra):
                p = dict(zip(landscape.letters, landscape.p(better.t), strict=True))
                for k, i in enumerate(self._unseen, len(self._constraints) - len(self._unseen)):
                    p |= {} if k in indices else {i: self._constraints[k].value(better.t)}
            return [p.get(i, ZERO) for i in range(len(self._q))]

        cell, curves = self._cell, len(self._cell.curved)
        functions = [cell.curved[k].function for k in indices if k < curves]
        planes = [
            c.row(len(self._q)) for j, c in enumerate(cell.linear) if j not in cell.face.loose
        ]
        pinned = (
            pinned_value(function, self._q, chart.letters)
            for function in functions
            if not isinstance(self._objective, Likelihood)
        )
        candidate = Candidate(
            cell,
            self._objective,
            locate if tight is None else self._exactly(t),
            planes + [self._loose[k - curves] for k in indices if k >= curves],
            functions,
            lambda p: holds([p[i] for i in chart.free]),
            tight is None or len(tight) == len(active),
            next((value for value in pinned if value is not None), None),
        )
        self._add(candidate, holds)
