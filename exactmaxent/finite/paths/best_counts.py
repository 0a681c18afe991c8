"""The most probable transition counts in a polytope, by branch and bound on boxes.

There is one box for each first and last state. A parabola above the log weight confines whatever
beats the best counts so far to an ellipsoid. That gives a smaller box, on which the next parabola
is closer. At large n a few rounds leave only some points of the lattice. Where they stall, as they
do for counts near 0, the box is split.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import Any

from flint import arb, fmpz_mat

from exactmaxent.budget import advance
from exactmaxent.finite.paths.ellipsoids import Coset, Ellipsoid
from exactmaxent.finite.paths.parabolas import CountBox, Parabolas, clipped
from exactmaxent.finite.paths.tangent_parabolas import touching
from exactmaxent.finite.search.contenders import Contenders
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry.lattice import Lattice
from exactmaxent.geometry.system import System
from exactmaxent.numeric.precision import floor_mid, precision
from exactmaxent.problem.law import Counts
from exactmaxent.problem.markov import MarkovChain, reach

_WORK = "The search among the chain's counts"
_CROWD = 200  # nodes of a listing that cost about as much as a split
_NEWTON_STEPS = 40
_CHORD = 0.5  # the squared width of a row's sum, over its size, from which it is split first
_NARROW = 0.001  # a relative width at which the parabola is so close that splits gain nothing
_WIDE = 0.25  # a relative width from which a box needs a centre of its own
_STALL = 3  # the bits by which a round must shrink the volume of a box, or it is split
_NEAR = 2  # the slack of a wide box's bound below which the touching parabola may do better
_THIN = 8  # values of a constraint's total that are split off one at a time


def _middle(box: CountBox, j: int, shift: int) -> int:
    """The cut that leaves the chords of log(total + shift) the same gap on both sides."""
    return math.isqrt((box.low[j] + shift) * (box.high[j] + shift)) - shift


class _CountSearch:
    """The boxes of one polytope. `forms` are the totals that they bound."""

    def __init__(
        self, law: MarkovChain, system: System, found: Contenders[Counts], top: int
    ) -> None:
        self._law, self._system, self._found, self._top = law, system, found, top
        self._size, s = system.size, law.states
        letters = range(system.size)
        self._forms = [[int(e == f) for e in letters] for f in letters]
        self._forms += [[int(e // s == i) for e in letters] for i in range(s)]
        self._forms += [[row.get(e, 0) for e in letters] for row, _, _ in system.ranges]
        self._flows = [[(e // s == i) - (e % s == i) for e in letters] for i in range(s)]
        self._parabolas, self._cosets = Parabolas(law, system.n), dict[Any, Coset | None]()
        self._latest: list[arb] = []  # a centre that suits the other ends about as well

    def roots(self) -> Iterator[CountBox]:
        n, s, ranges = self._system.n, self._law.states, self._system.ranges
        tops = [n * (e in self._system.letters) for e in range(self._size)]
        for ends in self._law.all_ends():
            low = [0] * (self._size + s) + [low for _, low, _ in ranges]
            yield CountBox(ends, low, [*tops, *[n] * s, *(high for _, _, high in ranges)], [])

    def _connect(self, box: CountBox) -> bool:
        """Bar the states that no path of the box can visit. False if it has no path."""
        s, size, low, high = self._law.states, self._size, box.low, box.high
        reached = reach(s, (e for e in range(size) if high[e] and high[size + e // s]))
        sure = next((i for i in range(s) if low[size + i]), None)
        if (ends := box.ends or (None if sure is None else (sure, sure))) is not None:
            u, v = ends
            kept = [bool(reached[u] >> i & reached[i] >> v & 1) for i in range(s)]
            if not any(a and is_kept for a, is_kept in zip(self._law.start, kept, strict=True)):
                return False
            low[size + u] = max(low[size + u], 1)
            for e in range(size):
                high[e] *= kept[e // s] and kept[e % s]
        n, least, most = self._system.n, sum(low[size : size + s]), sum(high[size : size + s])
        for i in range(s):
            row, j = range(i * s, (i + 1) * s), size + i
            low[j], high[j] = max(low[j], n - most + high[j]), min(high[j], n - least + low[j])
            low[j] = max(low[j], sum(low[e] for e in row))
            high[j] = min(high[j], sum(high[e] for e in row))
            for e in row:
                high[e] = min(high[e], high[j])
        return all(a <= b for a, b in zip(low, high, strict=True))

    def _lattice(self, box: CountBox, fixed: Sequence[int]) -> Coset | None:
        """The whole points at which these totals have their one value, with a reduced basis."""
        rows = [[1] * self._size, *self._flows, *(self._forms[j] for j in fixed)]
        u, v = box.ends or (0, 0)
        targets = [self._system.n, *((i == u) - (i == v) for i in range(self._law.states))]
        lattice = Lattice(dict(enumerate(zip(*rows, strict=True))))
        if (origin := lattice.solve([*targets, *(box.low[j] for j in fixed)])) is None:
            return None
        totals = [sum(form[e] * k for e, k in origin.items()) for form in self._forms]
        if not lattice.kernel:
            return Coset(totals, fmpz_mat(len(totals), 0))
        scales = [math.isqrt((self._system.n << 16) // (floor_mid(c) + 1)) for c in box.centre]
        basis = [[vector.get(e, 0) for e in range(self._size)] for vector in lattice.kernel]
        scaled: Any = fmpz_mat([[a * b for a, b in zip(row, scales, strict=True)] for row in basis])
        reduced = scaled.lll(transform=True)[1] * fmpz_mat(basis)
        return Coset(totals, fmpz_mat(self._forms) * reduced.transpose())

    def _settled(self, box: CountBox) -> Coset | None:
        """Narrow the box by what it implies, and give its lattice. None if it is empty."""
        while True:
            before = [*box.low, *box.high]
            if not self._connect(box):
                return None
            box.centre = clipped(box.centre, box)
            fixed = {j: a for j, (a, b) in enumerate(zip(box.low, box.high, strict=True)) if a == b}
            if (key := (box.ends, *fixed.items())) not in self._cosets:
                if len(self._cosets) > 1000:
                    self._cosets.clear()
                self._cosets[key] = self._lattice(box, list(fixed))
            if (coset := self._cosets[key]) is None:
                return None
            for j, (a, steps) in enumerate(zip(coset.origin, coset.steps.tolist(), strict=True)):
                if gap := math.gcd(*map(int, steps)):
                    box.low[j] += (a - box.low[j]) % gap
                    box.high[j] -= (box.high[j] - a) % gap
                else:
                    box.low[j], box.high[j] = max(box.low[j], a), min(box.high[j], a)
            if before == [*box.low, *box.high]:
                return coset

    def _offer(self, totals: list[int], box: CountBox) -> None:
        counts = tuple(totals[: self._size])
        is_inside = all(a <= x <= b for a, x, b in zip(box.low, totals, box.high, strict=True))
        if is_inside and counts not in self._found and self._law.is_possible(counts):
            self._found.offer(counts, self._law.log_weight(counts))

    def _floor(self) -> arb:
        return self._found.floor

    def _listed(self, ellipsoid: Ellipsoid, box: CountBox, coset: Coset, whole: bool) -> bool:
        """Offer the nearest points, and with `whole` all if they are few. True if none is left."""
        levels, threshold = ellipsoid.levels(), self._floor
        nodes, allowed = ellipsoid.nodes(levels, threshold), _CROWD + 4 * self._top
        is_probed = whole and max(self._shares(box)) > _WIDE  # when its centre was found
        for t in filter(None, islice(nodes, 0 if is_probed else len(levels[0]) + self._top)):
            self._offer(coset.at(t), box)
        if not whole or not ellipsoid.crowd(levels[0], threshold()) < allowed:
            return False
        for t in filter(None, islice(nodes, 20 * allowed)):
            self._offer(coset.at(t), box)
        return not list(islice(nodes, 1))

    def _centre(self, box: CountBox, coset: Coset) -> None:
        """Newton's method for the leading terms. Its peak lies near the best counts."""
        for _ in range(_NEWTON_STEPS):
            local = Ellipsoid(self._parabolas.above(box, True), box, coset, arb(-self._system.n))
            pairs = list(zip(local.totals, box.centre, strict=False))
            if not all(x.is_finite() for x, _ in pairs):
                return
            old, box.centre = box.centre, clipped([x.max(c / 8) for x, c in pairs], box)
            if all(abs(a - b) < 0.3 * (a + 1).sqrt() for a, b in zip(old, box.centre, strict=True)):
                break
        self._latest = box.centre
        self._listed(local, box, coset, False)

    def _shares(self, box: CountBox) -> list[float]:
        """The widths of the counts and the departures, over their sizes."""
        pairs = islice(zip(box.low, box.high, strict=True), self._size + self._law.states)
        return [(high - low) / (high + low + 2) for low, high in pairs]

    def _halves(self, box: CountBox, ellipsoid: Ellipsoid) -> list[CountBox]:
        """Split where the bound gains most.

        First comes whether a state is visited, then a constraint that the peak presses against,
        then the departures from a state, and last the count of greatest relative width.
        """
        widths = [high - low for low, high in zip(box.low, box.high, strict=True)]
        pressed = [j for j, a in enumerate(ellipsoid.tilt) if a != 0 and widths[j]]
        totals = range(self._size, self._size + self._law.states)
        if self._floor() > -1:  # until then, look for contenders on the boundary
            pressed = [j for j in pressed if widths[j] <= _THIN and j >= totals.stop]
        chords = [(widths[j] ** 2 / (box.low[j] + box.high[j] + 1), j) for j in totals]
        if undecided := self._parabolas.undecided(box):
            j, cut = undecided[0], 0
        elif pressed:
            j = max(pressed, key=lambda j: abs(ellipsoid.tilt[j]))
            cut = box.low[j] if ellipsoid.tilt[j] > 0 else box.high[j] - 1
        elif (chord := max(chords))[0] > _CHORD:
            j = chord[1]
            cut = _middle(box, j, 3)
        else:
            shares = self._shares(box)
            j = shares.index(max(shares))
            cut = _middle(box, j, 1)
        lower, upper = (replace(box, low=[*box.low], high=[*box.high]) for _ in range(2))
        lower.high[j], upper.low[j] = cut, cut + 1
        return [lower, upper]

    def _ellipsoid(self, box: CountBox, coset: Coset, is_wide: bool) -> Ellipsoid:
        """That of the lower of the two parabolas, of those that hold and are worth their time."""
        floor, is_undecided, found = self._floor(), self._parabolas.undecided(box), []
        if is_wide or is_undecided:
            found.append(first := Ellipsoid(self._parabolas.above(box), box, coset, floor))
            if is_undecided or first.top < floor or first.top > floor + _NEAR:
                return first
        found.append(Ellipsoid(touching(self._parabolas, box), box, coset, floor))
        return min(found, key=lambda one: one.top.mid())

    def expand(self, box: CountBox) -> tuple[arb, list[CountBox]]:
        """A bound on the log weights of a box, and smaller boxes that hold what may still count."""
        box.centre = box.centre or self._latest or [arb(self._system.n // self._size)] * self._size
        threshold, top, ellipsoid, spans = self._floor, arb.pos_inf(), None, math.inf
        listed = Coset([], fmpz_mat(0, 0))
        while (coset := self._settled(box)) is not None:
            if not coset.steps.ncols():
                self._offer(coset.origin, box)
                break
            left = sum(math.log2(b - a + 1) for a, b in zip(box.low, box.high, strict=True))
            if ellipsoid is not None and left > spans - _STALL:
                if max(self._shares(box)) > _NARROW or any(a != 0 for a in ellipsoid.tilt):
                    return top, self._halves(box, ellipsoid)
                for t in ellipsoid.nodes(ellipsoid.levels(), threshold):
                    advance(_WORK)
                    if t is not None:
                        self._offer(listed.at(t), box)
                break
            spans, is_wide = left, max(self._shares(box)) > _WIDE
            if ellipsoid is None and is_wide:
                self._centre(box, coset)
            ellipsoid = self._ellipsoid(box, coset, is_wide)
            listed = coset  # the ellipsoid's own
            top = min(top, ellipsoid.top.upper())
            if top < threshold() or self._listed(ellipsoid, box, coset, True):
                break
            ellipsoid.narrow(box, threshold())
            if not is_wide and ellipsoid.top.is_finite():
                box.centre = list(ellipsoid.totals[: self._size])
        return top, []


def best_counts(working: WorkingSet, law: MarkovChain, top: int) -> list[Counts]:
    """Types that include the `top` most probable with their ties, for a union of polytopes.

    With `top` 0, any types will do, so there are none only if the set is empty.
    """
    # A weight is a whole number, so its logarithm is above the first floor.
    found, order = Contenders[Counts](max(top, 1), arb(-1)), count()
    longest = max(
        (abs(a) for s in working.systems for r in s.ranges for a in r[0].values()), default=1
    )
    bits = precision(160 + 6 * (working.n * longest).bit_length())
    with bits:
        searches = [_CountSearch(law, system, found, max(top, 1)) for system in working.systems]
    pending = [(arb.neg_inf(), next(order), s, box) for s in searches for box in s.roots()]
    while pending and (top or not found.kept()):
        working.budget.check(_WORK, steps=1000)
        with bits:
            depth, _, search, box = heapq.heappop(pending)
            if -depth < found.floor:
                break
            bound, parts = search.expand(box)
            for part in parts:
                heapq.heappush(pending, (max(depth, (-bound).lower()), next(order), search, part))
    return found.kept()
