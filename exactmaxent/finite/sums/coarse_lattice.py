"""Sums of Gibbs weights at any n. Around each peak, every h-th type stands for its neighbours.

Let f be analytic on the rectangle of height ±y over an interval of length l, and let
|f(x + is)| <= f(x) exp(H s²/2) there. Let M bound f on the interval, and m at its ends. Take a step
h that divides l, with h <= 2π/(H y) and h <= π y/T. By the residue theorem, the midpoint rule
differs from the integral by contour integrals against a kernel that is at most 2 exp(-2π y/h) on
the long sides, and exp(-2π |s|/h) on the short ones. So its error is at most l (2 m + 4 M exp(-T)).

The sum over all whole points is the rule with step 1, so the two rules differ by twice that at
most. In d dimensions, exchanging them one axis at a time gives d V (4 m + 8 M exp(-T)) on a box of
volume V. A peak that the edge of the set cuts is summed type by type.
"""

import math
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from flint import acb, arb

from exactmaxent.budget import Cost, magnitude
from exactmaxent.costs import FUNCTION
from exactmaxent.finite.moment_sums import Summation, Sums
from exactmaxent.finite.sums.line_sums import sums_over
from exactmaxent.finite.walk import Line
from exactmaxent.finite.windows.landscape import (
    Box,
    HighBox,
    HighBoxes,
    LogWeight,
    real_box,
    volume,
)
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.formula.analytic import continued
from exactmaxent.formula.calculus import derivative
from exactmaxent.formula.terms import Function
from exactmaxent.numeric.precision import floor_mid, plus_minus
from exactmaxent.numeric.real import ONE
from exactmaxent.routes import Plan

_DIMENSIONS = 3
_BOXES = (0, 5000, 8000, 40_000)  # that are examined for a plan, by the dimension


class _Cluster(NamedTuple):
    """Leaves, with a box that holds them and a margin. No two such boxes meet."""

    leaves: list[HighBox]
    hull: Box
    box: Box


class _Rule(NamedTuple):
    """The `nodes` on each axis, and a bound on the error of the sum of the weights."""

    landscape: LogWeight
    nodes: Box
    error: arb

    @property
    def size(self) -> int:
        return math.prod(map(len, self.nodes))


def _cluster(leaves: list[HighBox], hull: Box) -> _Cluster:
    margins = ((side.stop - side.start) // 8 + 2 for side in hull)
    box = tuple(range(s.start - 1, s.stop + m) for s, m in zip(hull, margins, strict=True))
    return _Cluster(leaves, hull, box)


def _meet(a: Box, b: Box) -> bool:
    return all(s.start <= t.stop and t.start <= s.stop for s, t in zip(a, b, strict=True))


def _hull(boxes: list[Box]) -> Box:
    sides = zip(*boxes, strict=True)
    return tuple(range(min(s.start for s in own), max(s.stop for s in own)) for own in sides)


def _clusters(leaves: list[HighBox]) -> list[_Cluster]:
    found: list[_Cluster] = []
    for leaf in leaves:
        new = _cluster([leaf], leaf.box)
        while old := next((other for other in found if _meet(other.box, new.box)), None):
            found = [other for other in found if other is not old]
            new = _cluster(old.leaves + new.leaves, _hull([old.hull, new.hull]))
        found.append(new)
    return found


def _step(landscape: LogWeight, box: list[arb], axis: int, decay: float) -> int:
    """An odd h that meets both conditions for T = `decay`, or 1.

    H bounds -Re L'' along the axis, where |(log Γ)''(k + 1)| <= 1/Re k. The height y is below the
    width of the box, so that no count exceeds 2n in modulus.
    """
    n, direction = landscape.working.n, {axis: ONE}
    second = Function(derivative(derivative(landscape.energy.term, direction), direction))
    least = landscape.count_balls(box)
    entropic = sum((r[axis] ** 2 / least[i] for i, r in landscape.rows.items() if r[axis]), arb(0))
    y = arb(0)
    for is_guess in (True, False):
        strip = [acb(x, plus_minus(y) if j == axis else 0) for j, x in enumerate(box)]
        value, bend = continued(landscape.energy, strip), continued(second, strip)
        if value is None or bend is None or not (bend := entropic - n * bend.real).is_finite():
            return 1
        bend = max(bend.upper(), (1 / box[axis].rad() ** 2).upper())
        if is_guess:
            y = min((2 * decay / bend).sqrt().mid(), box[axis].rad())
    h = floor_mid((2 * arb.pi() / (bend * y)).min(arb.pi() * y / decay).lower())
    return max(h - 1 | 1, 1)


def _rule(landscape: LogWeight, cluster: _Cluster, floor: arb, decay: float) -> _Rule | None:
    """None unless the cluster lies well inside the set.

    The faces of the rule's box miss all leaves, so L is below the floor on them.
    """
    box = real_box(cluster.box)
    counts = landscape.count_balls(box)
    if not all(counts[i] > 1 for i, row in landscape.rows.items() if any(row)):
        return None
    if not landscape.membership(box):
        return None
    nodes, size = [], 1
    for axis, (inner, outer) in enumerate(zip(cluster.hull, cluster.box, strict=True)):
        h = min(_step(landscape, box, axis, decay), outer.stop - inner.stop - 2 | 1)
        length = -((outer.start - inner.stop - 1) // h) * h
        nodes.append(range(outer.start + h // 2, outer.start + length, h))
        size *= length
    highest = max(leaf.bound for leaf in cluster.leaves)
    error = len(box) * size * (4 * floor.exp() + 8 * (highest - decay).exp())
    is_coarse = error.is_finite() and max(side.step for side in nodes) > 1
    return _Rule(landscape, tuple(nodes), error) if is_coarse else None


def _sheared(box: Box, axis: int, sign: int) -> Box:
    """A box around the image of a real box, if t[axis] gains `sign` times the other entries."""
    others = [(sign * s.start, sign * s.stop - sign) for j, s in enumerate(box) if j != axis]
    low = box[axis].start + sum(map(min, others)) - len(box)
    high = box[axis].stop + sum(map(max, others)) + len(box)
    return (*box[:axis], range(low, high), *box[axis + 1 :])


def _sheared_rule(
    landscape: LogWeight, cluster: _Cluster, taken: list[Box], floor: arb, decay: float
) -> tuple[_Rule, Box] | None:
    """The best rule in another basis, and a box around its own that meets none that is `taken`.

    A box reaches furthest in the count that all basis vectors change. If that letter is rare at a
    peak, the box leaves the simplex. Subtracting one vector from the others picks another letter.
    """
    found = []
    for axis, pivot in enumerate(landscape.basis):
        basis = [
            v if v is pivot else {i: v.get(i, 0) - pivot.get(i, 0) for i in {*v, *pivot}}
            for v in landscape.basis
        ]
        hull = _hull([_sheared(leaf.box, axis, 1) for leaf in cluster.leaves])
        moved = _cluster(cluster.leaves, hull)
        around = _sheared(moved.box, axis, -1)
        if not any(_meet(around, box) for box in taken):
            other = LogWeight(landscape.working, landscape.origin, basis)
            if rule := _rule(other, moved, floor, decay):
                found.append((rule, around))
    return min(found, key=lambda pair: pair[0].size, default=None)


class _Scheme:
    """The rules and the plain leaves for some bits. All other types weigh `lost` at most."""

    def __init__(self, landscape: LogWeight, bits: int, boxes: float) -> None:
        working, d = landscape.working, len(landscape.basis)
        self.landscape, self.bits = landscape, bits
        self.rules: list[_Rule] = []
        self.plain: list[Box] = []
        types, decay = volume(landscape.whole()), 0.7 * bits + 3 * d
        with working.precision(bits + working.n.bit_length()):
            peaks = HighBoxes(landscape, decay + math.log(types), 1, boxes)
            self.is_complete = peaks.is_complete
            if not (peaks.is_complete and peaks.floor.is_finite()):
                self.lost = arb(0)
                return
            self.lost = types * peaks.floor.exp()
            clusters = _clusters(peaks.leaves)
            taken = [cluster.box for cluster in clusters]
            for k, cluster in enumerate(clusters):
                bounds, others = (peaks.floor, decay + 6), taken[:k] + taken[k + 1 :]
                if rule := _rule(landscape, cluster, *bounds):
                    self.rules.append(rule)
                elif d > 1 and (found := _sheared_rule(landscape, cluster, others, *bounds)):
                    rule, taken[k] = found
                    self.rules.append(rule)
                else:
                    self.plain += [leaf.box for leaf in cluster.leaves]

    def terms(self) -> float:
        return magnitude(sum(rule.size for rule in self.rules) + sum(map(volume, self.plain)))

    def sums(self, order: int) -> Sums:
        landscape, working = self.landscape, self.landscape.working
        with working.precision(self.bits + working.n.bit_length()):
            lines = (line for box in self.plain for line in landscape.lines(box))
            found: list[Any] = sums_over(order, False, working, lines)
            for own, nodes, _ in self.rules:
                points = (Line(own.counts(t), (), 1) for t in product(*nodes))
                share, part = (
                    math.prod(s.step for s in nodes),
                    sums_over(order, False, working, points),
                )
                found = [a + share * b for a, b in zip(found, part, strict=True)]
            error = sum((rule.error for rule in self.rules), self.lost)
            size, rows = working.region.size, landscape.rows
            most = [
                2 * working.n * (any(rows.get(i, ())) or k > 0)
                for i, k in enumerate(landscape.origin)
            ]
            factors = (math.prod(row) for k in range(order + 1) for row in product(most, repeat=k))
            found = [
                x + plus_minus(error * factor) if factor and error != 0 else x
                for x, factor in zip(found, factors, strict=True)
            ]
        return Sums.of(found, size)


def plan(working: WorkingSet, order: int) -> Plan[Summation] | None:
    if (landscape := LogWeight.of(working, _DIMENSIONS)) is None:
        return None
    d, length = len(landscape.basis), working.n.bit_length()
    bits = working.wanted_bits + 2 * length * (order == 2)
    first = _Scheme(landscape, bits, min(_BOXES[d], working.n**d // (50 * math.factorial(d))))
    if not first.is_complete:
        return None

    @cache
    def run(asked: int) -> Sums:
        return (first if asked <= bits else _Scheme(landscape, asked, math.inf)).sums(order)

    size = len(working.letters)
    return Plan(Cost(first.terms() * (10 + 6 * size + size**order) * FUNCTION), run)
