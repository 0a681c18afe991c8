"""The boxes of a lattice of types on which a Gibbs weight is high, by branch and bound.

The types are k = origin + B t for whole t. The logarithm of the weight,

    L = log n! + Σ (k_i log q_i - log Γ(k_i + 1)) + n F(k/n),

is also defined for real k >= 0. Since (log Γ)''(k + 1) > 1/(k + 1), and by Taylor's theorem for F,
L lies below a quadratic on each box. The bound holds at its real points too, which the rule in
`sums/coarse_lattice.py` needs. A peak costs about log n boxes, times a constant for each dimension.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple, cast

from flint import arb, fmpq, fmpq_mat

from exactmaxent.finite.search.contenders import Contenders
from exactmaxent.finite.sections import Sections
from exactmaxent.finite.walk import Line
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.formula.analytic import is_analytic
from exactmaxent.formula.calculus import replaced
from exactmaxent.formula.comparisons import SIGNS
from exactmaxent.formula.jets import Jet
from exactmaxent.formula.terms import Affine, Function, Term
from exactmaxent.geometry.lattice import Sparse
from exactmaxent.geometry.sets import Curved, Linear, constraints, holds
from exactmaxent.numeric import real
from exactmaxent.numeric.branch_and_bound import BranchAndBound, SearchBox
from exactmaxent.numeric.precision import floor_mid, possible_signs
from exactmaxent.problem.gibbs_law import GibbsLaw
from exactmaxent.problem.law import Counts

Box = tuple[range, ...]  # whole t. As a real box it reaches 1/2 further on each side.


def real_box(box: Box) -> list[arb]:
    return [arb(fmpq(side[0] + side[-1], 2), fmpq(side.stop - side.start, 2)) for side in box]


def volume(box: Box) -> int:
    return math.prod(side.stop - side.start for side in box)


def _highest(slope: arb, bend: arb, reach: arb) -> arb:
    """A bound on slope δ + bend δ²/2 for |δ| <= reach."""
    slope, bend = slope.abs_upper(), bend.upper()
    if bend < 0 and not slope > -bend * reach:
        return slope * slope / (-2 * bend)
    return (slope + bend * reach / 2) * reach


class LogWeight:
    """L and the set, as functions of t. `energy` is F."""

    def __init__(self, working: WorkingSet, origin: Sequence[int], basis: Sequence[Sparse]) -> None:
        self.working, self.origin, self.basis = working, origin, basis
        self.law = cast(GibbsLaw, working.law)
        self.rows = {i: [vector.get(i, 0) for vector in basis] for i in working.letters}
        self.energy = Function(self._moved(self.law.energy))
        axes = [{j: real.ONE} for j in range(len(basis))]
        self._jet = Jet(self.energy.term, axes, lambda term: Function(term).ball_at)
        self._tests = {
            c: Function(self._moved(c.function))
            for c in constraints(working.region.condition)
            if isinstance(c, Linear | Curved)
        }

    @classmethod
    def of(cls, working: WorkingSet, dimensions: int) -> "LogWeight | None":
        """None unless F is smooth, and the set is solid in a lattice of so few dimensions."""
        law, systems = working.law, working.systems
        if not (isinstance(law, GibbsLaw) and systems and is_analytic(law.energy)):
            return None
        tests = list(constraints(working.region.condition))
        if not all(
            isinstance(c, Linear) or (isinstance(c, Curved) and c.relation != "==") for c in tests
        ):
            return None
        system = working.where().systems[0] if systems[1:] else systems[0]
        if len(system.letters) - 1 - len(system.equalities) > dimensions:
            return None
        origin, basis = system.solutions()
        return cls(working, origin, basis) if origin and 0 < len(basis) <= dimensions else None

    def _moved(self, function: Function) -> Term:
        n, images = self.working.n, dict[int, Term]()
        for affine in function.inputs:
            slopes = (
                real.total(a * step.get(i, 0) for i, a in affine.slopes.items()) / n
                for step in self.basis
            )
            images[id(affine)] = Affine(dict(enumerate(slopes)), affine.at(self.origin, n))
        return replaced(function.term, images)

    def counts(self, t: Sequence[int]) -> Counts:
        found = list(self.origin)
        for i, row in self.rows.items():
            found[i] += sum(map(int.__mul__, row, t))
        return tuple(found)

    def count_balls(self, box: Sequence[arb]) -> dict[int, arb]:
        return {
            i: sum((a * x for a, x in zip(row, box, strict=True)), arb(self.origin[i]))
            for i, row in self.rows.items()
        }

    def whole(self) -> Box:
        """A cube whose side is a power of 2, around the t of every vertex of the simplex."""
        basis, letters = fmpq_mat(list(self.rows.values())), list(self.rows)
        inverse = (basis.transpose() * basis).solve(basis.transpose())
        corners = [[self.working.n * (i == j) - self.origin[i] for j in letters] for i in letters]
        rows = (inverse * fmpq_mat(corners)).tolist()
        side = 1 << max(int((max(row) - min(row)).ceil()) + 1 for row in rows).bit_length()
        return tuple(range(low := int(min(row).floor()), low + side) for row in rows)

    def membership(self, box: Sequence[arb]) -> bool | None:
        """True if the set holds all of a real box, and False if none of it."""
        truths = {}
        for c, test in self._tests.items():
            value = test.ball_at(box)
            signs = possible_signs(value, value) if value.is_finite() else (-1, 0, 1)
            truths[c] = {sign in SIGNS[c.relation] for sign in signs}
        condition = self.working.region.condition
        if holds(condition, lambda c: False not in truths[c]):
            return True
        return None if holds(condition, lambda c: True in truths[c]) else False

    def has(self, t: Sequence[int]) -> bool:
        """Whether a point of the lattice is a type of the set."""
        if min(self.counts(t)) < 0:
            return False
        found = self.membership(list(map(arb, t)))
        return any(self.lines(tuple(range(x, x + 1) for x in t))) if found is None else found

    def lines(self, box: Box) -> Iterator[Line]:
        """The types of the set in a box."""
        working, step, last = self.working, self.basis[-1], box[-1]
        for head in product(*box[:-1]):
            start, low, high = self.counts((*head, last[0])), 0, last.stop - last.start
            for i, k in enumerate(start):
                if (a := step.get(i, 0)) > 0:
                    low = max(low, -(k // a))
                elif a or k < 0:
                    high = min(high, k // -a + 1 if a else 0)
            if low < high:
                direction = tuple((i, a) for i, a in sorted(step.items()) if a)
                line = Line(start, direction, high).section(low, high)
                sections = Sections(line, working.n, working.budget)
                spans = sections.where(working.region.condition, [(0, line.length)])
                yield from (line.section(*span) for span in spans)

    def bound(self, box: Box) -> arb | None:
        """A bound on L where the real box has no negative count. None if it has no such part."""
        n, logs, balls = self.working.n, self.law.log_chances(), real_box(box)
        centre = [(side.start + side.stop) // 2 for side in box]
        reach = [arb(c - side.start) + 0.5 for c, side in zip(centre, box, strict=True)]
        at, counts, ranges = list(map(arb, centre)), self.counts(centre), self.count_balls(balls)
        if any(k < 0 for k in ranges.values()):
            return None
        hessian = self._jet.hessian(balls) * n
        height, slopes = n * self._jet.value(at), [n * g for g in self._jet.gradient(at)]
        smooth = (self._jet.value(balls), *slopes, *hessian.entries())
        if not all(map(arb.is_finite, smooth)):
            inputs = [affine.ball(balls) for affine in self.energy.inputs]
            ends = self.energy.range([(x.lower(), x.upper()) for x in inputs])
            if ends is None or not ends[1].is_finite():
                return arb.pos_inf()
            height, slopes, hessian = (
                n * ends[1],
                [arb(0)] * len(box),
                type(hessian)(*[len(box)] * 2),
            )
        height += arb(n + 1).lgamma()
        for i, row in self.rows.items():
            most = ranges[i].upper()
            # Where the centre has a negative count, the tangent touches elsewhere.
            touch, bend = (arb(counts[i]), 1 / (most + 1)) if counts[i] >= 0 else (most / 2, arb(0))
            fall = (touch + 1).digamma()
            height += counts[i] * logs[i] - (touch + 1).lgamma() - fall * (counts[i] - touch)
            for j, a in enumerate(row):
                if a:
                    slopes[j] += a * (logs[i] - fall)
                    for k, b in enumerate(row):
                        hessian[j, k] -= a * b * bend
        for j, r in enumerate(reach):  # 2 |δ_j δ_k| <= δ_j² + δ_k²
            mixed = sum((abs(hessian[j, k]) for k in range(len(box)) if k != j), arb(0))
            height += _highest(slopes[j], hessian[j, j] + mixed, r)
        return height.upper() if height.is_finite() else arb.pos_inf()


class HighBox(NamedTuple):
    box: Box
    bound: arb


class HighBoxes(BranchAndBound[None]):
    """Leaves that hold every point of the set whose L is above the `floor`.

    That lies `depth` below the height of the `top`-th type found. With no depth, leaves are single
    types. Near the top, the bound on a leaf is within `slack` of its centre's height. The search
    gives up after `boxes` boxes.
    """

    def __init__(
        self, landscape: LogWeight, depth: float, top: int, boxes: float, slack: int = 6
    ) -> None:
        self._landscape, self._depth, self._boxes = landscape, depth, boxes
        self._slack = slack
        self._found = Contenders[Counts](top)
        self._leaves: list[HighBox] = []
        whole = landscape.whole()
        ends = [(arb(side.start) - 0.5, arb(side.stop) - 0.5) for side in whole]
        self.is_complete = self.branch(ends, (whole[0].stop - whole[0].start).bit_length() + 1)
        self.leaves = [leaf for leaf in self._leaves if not leaf.bound < self.floor]

    @property
    def floor(self) -> arb:
        best = self._found.floor
        return (best - self._depth).lower() if best.is_finite() else best

    @property
    def ceiling(self) -> arb:
        return -self.floor

    def is_known(self, box: list[arb]) -> bool:
        return self._landscape.membership(box) is False

    def patience(self) -> int:
        return int(min(self._boxes, 2**60))

    def explore(self, box: SearchBox, hint: None, done: int) -> None:
        """`bound` has already looked at the centre."""

    def _height(self, box: Box) -> arb:
        """L at the centre, if that is a type of the set, which may raise the floor."""
        landscape, centre = self._landscape, [(side.start + side.stop) // 2 for side in box]
        counts = landscape.counts(centre)
        if not landscape.has(centre):
            return arb.neg_inf()
        height = landscape.law.log_weight(counts).lower()
        self._found.offer(counts, height)
        return height

    def bound(self, box: list[arb], parent: None) -> tuple[arb, None] | None:
        # The radius of a ball has 30 bits, but the sides are powers of 2.
        sides = [1 << round(math.log2(2 * float(x.rad()))) for x in box]
        starts = (
            floor_mid(x.mid() - fmpq(side, 2) + 1) for x, side in zip(box, sides, strict=True)
        )
        whole = tuple(range(t, t + side) for t, side in zip(starts, sides, strict=True))
        bound = self._landscape.bound(whole)
        if bound is None or bound < self.floor:
            return None
        height, best = self._height(whole), self._found.floor
        is_level = self._depth and bound < height + self._slack + (best - height) / 3
        if (is_level and height.is_finite()) or volume(whole) == 1:
            self._leaves.append(HighBox(whole, bound))
            return None
        return -bound, None
