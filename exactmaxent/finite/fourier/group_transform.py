"""The characteristic function of totals over groups of independent draws: Φ = Π φ_g^(r_g).

The moments come from the same nodes. With m_c the tilted mean count of a class, weighting by
k_c/m_c - 1 multiplies Φ by v_c = exp(iθ·x_c)/φ_g - 1. Nodes are summed in floats, and those whose
rounding errors are too large for the digits are summed in balls instead.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import combinations, combinations_with_replacement, pairwise
from operator import mul, sub
from typing import Any

import numpy as np
from flint import acb, acb_mat, arb, arb_mat, ctx, fmpq

from exactmaxent.budget import Cost, advance
from exactmaxent.costs import ARRAY_CALL, ARRAY_ENTRY, FLINT_ENTRY, FUNCTION, STEP, multiplication
from exactmaxent.finite.fourier.closed_forms import principal_power
from exactmaxent.finite.fourier.float_nodes import FloatNodes
from exactmaxent.finite.fourier.group_tilt import GroupTilt
from exactmaxent.finite.fourier.kernels import Axis, wave
from exactmaxent.finite.fourier.peaks import ROUNDING, Boxes, Decay, Peaks, Rays, float_below
from exactmaxent.finite.fourier.trapezoid import Integrals, Total
from exactmaxent.finite.moment_sums import Drawn
from exactmaxent.geometry.marginal import Vector
from exactmaxent.numeric.float_functions import log1p_below
from exactmaxent.numeric.linear import ball_dot
from exactmaxent.numeric.precision import log2_bound

_ALL_PAIRS = 7  # classes of a group up to which every pair bounds its factor
_FLOAT_BITS = 38  # about what floats alone can prove
_MAX_SIZE_BITS = 300  # of an n whose squared angles are far from underflow


class GroupTransform:
    """The `Transform` of a tilt in groups. Make and use it at one precision.

    Its `moments` are the empty one, each class, and each pair, up to the order. Their integrals are
    the means of g times 1, (k_c/m_c - 1)/2, and (k_c (k_d - [c = d])/(m_c m_d) - k_c/m_c - k_d/m_d
    + 1)/4. Each is a signed mixture, of total weight at most 1, of laws with up to two classes
    drawn beforehand. Rounding may add `spare` more bits of error than the nodes left out.
    """

    def __init__(self, tilt: GroupTilt, order: int, bits: int, spare: int = 0) -> None:
        self._groups, self._order, self._bits, self._spare = tilt.groups, order, bits, spare
        self._n, self._p = tilt.box.size, tilt.chances()
        self.owners = {c: group for group in tilt.groups for c in group.classes}
        classes = range(len(self._p))
        self.means = [self.owners[c].total * self._p[c] for c in classes]
        self.moments: list[Drawn] = [
            drawn for k in range(order + 1) for drawn in combinations_with_replacement(classes, k)
        ]
        self.laws, self._columns, totals = len(self.moments), [], []
        self.was_summed = False
        rows = tilt.deviations(tilt.bands).tolist()
        for (values, low, high), slope, row in zip(tilt.bands, tilt.slopes, rows, strict=True):
            # Measured from each group's first class, the groups of a table share their points.
            column = [values[c] - values[self.owners[c].classes[0]] for c in classes]
            used = sum(values[g[0]] * total for g, total in tilt.groups)
            least, most = (
                sum(f(column[c] for c in g) * r for g, r in tilt.groups) for f in (min, max)
            )
            moments = ball_dot(self.means, column), ball_dot(row, row).abs_upper().sqrt().mid()
            totals.append(Total(low - used, high - used, slope, *moments, least, most))
            self._columns.append(column)
        self.totals: Sequence[Total] = totals

    def cumulant(self, index: int, t: arb) -> arb:
        column, total, most = self._columns[index], arb(0), arb(1)
        powers = {x: (t * x).exp() for x in set(column)}
        for classes, draws in self._groups:
            rates = [powers[column[c]] for c in classes]
            mean = ball_dot([self._p[c] for c in classes], rates)
            total += draws * mean.log()
            if self._order:
                most = most.max(max(map(arb.upper, rates)) / mean)
        return total + self._order * most.log()

    def _points(self, axes: Sequence[Axis]) -> list[Vector]:
        return list(zip(*(self._columns[axis.index] for axis in axes), strict=True))

    def _decay(self, axes: Sequence[Axis], distinct: list[Vector]) -> Decay:
        """1 - |φ_g|² = Σ 4 p_c p_d sin²((x_c - x_d)·θ/2), over the pairs of classes in a group."""
        place = {point: k for k, point in enumerate(distinct)}
        places = [place[point] for point in self._points(axes)]
        strengths: dict[tuple[int, int], Any] = {}
        for g, (classes, _) in enumerate(self._groups):
            ranked = sorted(classes, key=lambda c: distinct[places[c]])
            heaviest = max(classes, key=lambda c: self._p[c].mid())
            others = [c for c in ranked if c != heaviest]
            few = [*pairwise(others), *((heaviest, c) for c in others)]
            for c, d in combinations(ranked, 2) if len(ranked) <= _ALL_PAIRS else few:
                pair = min(places[c], places[d]), max(places[c], places[d])
                row = strengths.setdefault(pair, np.zeros(len(self._groups)))
                row[g] += float_below(4 * self._p[c] * self._p[d])
        gaps = [tuple(map(sub, distinct[a], distinct[b])) for a, b in strengths]
        rays, (left, right) = Rays(axes, gaps), np.array(list(strengths)).T
        matrix = np.array(list(strengths.values())) * ROUNDING
        draws = np.array([float(min(total, 10**300)) for _, total in self._groups])

        def decay(boxes: Boxes) -> Any:
            squared = rays(boxes, boxes.phases[:, left] - boxes.phases[:, right]) @ matrix
            each = log1p_below(squared / (1 - squared)) * (ROUNDING / 2)
            # A class that is drawn beforehand takes one factor away.
            taken = self._order * each.max(axis=1) if self._order else 0
            return np.maximum(each @ draws * ROUNDING - taken, 0)

        return decay

    def _peaks(self, axes: Sequence[Axis], allowance: arb) -> Peaks:
        distinct = list(dict.fromkeys(self._points(axes)))
        deviations = [self.totals[axis.index].deviation for axis in axes]
        # On more axes, more boxes lie just below the level at which they are left out.
        allowance /= 4 ** max(len(axes) - 2, 0)
        return Peaks(axes, distinct, deviations, self._n, self._decay(axes, distinct), allowance)

    def _in_balls(self, axes: Sequence[Axis], nodes: list[list[int]]) -> Any:
        """The sums of `FloatSums`, as rows of balls."""
        points, groups, order = self._points(axes), self._groups, self._order
        place = {point: k for k, point in enumerate(dict.fromkeys(points))}
        mixing = arb_mat(len(place), len(groups))
        cells = [(0, 0)] * len(points)  # the group and the point of each class
        for g, (classes, _) in enumerate(groups):
            for c in classes:
                cells[c] = g, place[points[c]]
                mixing[place[points[c]], g] += self._p[c]

        @cache
        def column(j: int, k: int) -> list[acb]:
            """The waves of the points, and then the kernel's coefficient."""
            kernel = axes[j].coefficients(k)[0] * (2 if k and not j else 1)
            return [*(wave(k * point[j], axes[j].period) for point in place), kernel]

        tiny, doubt = arb((1, -ctx.prec // 2)), arb(0)
        exponents, length = [fmpq(total) for _, total in groups], 2000 // len(points) + 20
        mass, first = acb(0), acb_mat(len(groups), len(place))
        second = acb_mat(len(points), len(points))
        for start in range(0, len(nodes), length):
            advance("The Fourier sum", start / len(nodes))
            waves, terms, inverses = [], [], []
            for node in nodes[start : start + length]:
                row = column(0, node[0])
                for j in range(1, len(node)):
                    row = list(map(mul, row, column(j, node[j])))
                waves.append(row[:-1])
                terms.append(row[-1])
            for k, phi in enumerate((acb_mat(waves) * acb_mat(mixing)).tolist()):
                if order and any(small := [z.abs_upper() < tiny for z in phi]):
                    # A term is a polynomial in these factors, which may vanish. They are moved.
                    phi = [
                        acb(tiny) if is_small else z for z, is_small in zip(phi, small, strict=True)
                    ]
                    doubt += terms[k].abs_upper() * (2 * self._n * tiny).expm1()
                terms[k] = math.prod(map(principal_power, phi, exponents), start=terms[k])
                inverses.append([1 / z for z in phi] if order else [])
            mass = sum(terms, mass)
            if order:
                scaled = [
                    [term * z for z in row] for term, row in zip(terms, inverses, strict=True)
                ]
                first += acb_mat(scaled).transpose() * acb_mat(waves)
            if order > 1:
                left, right = (
                    acb_mat(
                        [[z[g] * w[k] for g, k in cells] for z, w in zip(part, waves, strict=True)]
                    )
                    for part in (scaled, inverses)
                )
                second += left.transpose() * right
        whole, classes = mass.real, tuple(range(len(points) if order else 0))
        means = [first[cells[c]].real - whole for c in classes]
        rows = [[whole, *means]]
        for c in classes if order > 1 else ():
            pairs = (second[c, d].real - means[c] - means[d] - whole for d in classes)
            rows.append([means[c], *pairs])
        return rows, doubt

    def _in_floats(self, axes: Sequence[Axis], nodes: Any, allowance: arb) -> tuple[Any, Any]:
        """The sums over the nodes that floats can serve within the allowance, and the others."""
        floats = FloatNodes(axes, self._groups, self._points(axes), self._p, self._order)
        found, allowed = floats.summed(nodes), float(allowance)
        ranked = np.argsort(found.doubts)
        count = int(np.searchsorted(np.cumsum(found.doubts[ranked]), allowed))
        rest = nodes[ranked[count:]]
        if np.isfinite(found.doubts[ranked[count:]]).any():
            kept = nodes[np.sort(ranked[:count])]
            found = floats.summed(kept)
            rest = np.concatenate([rest, kept[~np.isfinite(found.doubts)]])
        rows = [
            [arb(x, found.errors[bool(a) + bool(b)]) for b, x in enumerate(row)]
            for a, row in enumerate(found.sums.tolist())
        ]
        return rows, rest

    def _has_floats(self, axes: Sequence[Axis]) -> bool:
        sizes = (x.bit_length() for axis in axes for x in self._columns[axis.index])
        is_moderate = self._n.bit_length() < _MAX_SIZE_BITS and max(sizes) < 40
        return is_moderate and all(log2_bound(p) > -_MAX_SIZE_BITS for p in self._p)

    def integrals(self, axes: Sequence[Axis], allowance: arb) -> tuple[Integrals, arb]:
        peaks, parts, self.was_summed = self._peaks(axes, allowance), [], True
        nodes = np.concatenate([np.zeros((0, len(axes)), np.int64), *peaks.arrays()])
        if len(nodes) and self._has_floats(axes) and abs(nodes).max() < 2**50:
            rows, nodes = self._in_floats(axes, nodes.astype(np.int64), allowance * 2**self._spare)
            parts.append(rows)
        rows, doubt = self._in_balls(axes, nodes.tolist())
        parts.append(rows)

        def entry(a: int, b: int) -> arb:
            return sum((rows[a][b] for rows in parts), arb(0))

        def integral(drawn: Drawn) -> arb:
            if len(drawn) < 2:
                return entry(0, drawn[0] + 1) / 2 if drawn else entry(0, 0)
            a, b = drawn[0] + 1, drawn[1] + 1
            found, group = entry(a, b), self.owners[drawn[0]]
            if drawn[1] in group.classes:  # its second draw is one of r - 1
                found -= (found + entry(0, a) + entry(0, b) + entry(0, 0)) / group.total
            return found / 4

        values = list(map(integral, self.moments))
        return Integrals(values, values), peaks.left_out + doubt

    def cost(self, axes: Sequence[Axis], allowance: arb) -> Cost:
        peaks, classes, groups = self._peaks(axes, allowance), len(self._p), len(self._groups)
        nodes, points = peaks.estimate() + 1, len(set(self._points(axes)))
        entry = ARRAY_ENTRY if self._n.bit_length() <= 44 else STEP / 10
        pairs = min(points**2 / 2, 3 * classes)
        search = peaks.batches * 100 * ARRAY_CALL + peaks.boxes * (pairs + groups + 5) * 20 * entry
        steps = sum(total.bit_length() + 15 for _, total in self._groups)
        square = classes**2 if self._order > 1 else 0
        floats = (70 * classes + 8 * steps + square) * ARRAY_ENTRY
        share = max(1 - _FLOAT_BITS / self._bits, 0) ** (len(axes) / 2)
        share = share if self._has_floats(axes) else 1
        product = 25 * FLINT_ENTRY + 4 * multiplication(ctx.prec)
        products = points * (len(axes) + groups) + 25 * groups + square / 3 + 4 * square**0.5
        fixed = 10 * steps * ARRAY_CALL + (self.laws + square) * 20 * FUNCTION
        fixed += 3 * len(axes) * nodes ** (1 / len(axes)) * 30 * FUNCTION
        each = floats * (2 if share else 1) + share * products * product
        memory = nodes * (24 * len(axes) + 50 + 200 * share) + 500 * square
        return Cost(search + fixed + nodes * each, memory)
