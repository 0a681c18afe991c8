"""Exact weights of a polytope that fixes the totals of groups of letters, as a table's rows are.

An array holds the weight of each vector of totals, with an axis for each band that remains. Each
draw shifts it once for every class of its group, so the time is n times the size of the box. The
products before and after each group are kept, and a completion is a scalar product of two of them.
An urn's draws follow the recurrence of `draw_by_draw.py`. Bounds on the count of a single class
need no axis: that class joins its group last, with each count that it may have.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from flint import fmpz

from exactmaxent.budget import Cost, advance, magnitude
from exactmaxent.costs import ARRAY_CALL, BIT, FUNCTION, STEP, multiplication
from exactmaxent.finite.moment_sums import Drawn, Summation
from exactmaxent.finite.sums.completions import draws, exact_plan
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry.marginal import (
    Band,
    Group,
    Marginal,
    Vector,
    is_possible,
    partition,
    remaining,
)
from exactmaxent.problem.generating_function import GeneratingFunction
from exactmaxent.routes import Plan

_MAX_AXES = 24

_Limits = dict[int, tuple[int, int]]  # the least and the greatest count of some classes


class _GroupProducts:
    """The completions of a polytope under the law with this generating function."""

    def __init__(
        self,
        marginal: Marginal,
        form: GeneratingFunction,
        groups: list[Group],
        bands: list[Band],
        limits: _Limits,
    ) -> None:
        self._n, self._form, self._groups, self._limits = marginal.n, form, groups, limits
        self._free = [[c for c in group.classes if c not in limits] for group in groups]
        self._bands = bands or [Band((0,) * len(marginal.weights), 0, 0)]
        self._points = list(zip(*(band.values for band in self._bands), strict=True))
        self._owner = {c: g for g, group in enumerate(groups) for c in group.classes}
        weights = marginal.weights
        # A factor that a group's weights share comes out of its power.
        self._common = [1 if form.c else math.gcd(*(weights[c] for c in g)) for g, _ in groups]
        self._weights = [w // self._common[self._owner[c]] for c, w in enumerate(weights)]

    def _added(self, terms: Iterable[tuple[int, Any, Vector]]) -> Any:
        """The sum of arrays, each times a factor and shifted, as far as it lies in the box."""
        import numpy as np

        if not (terms := list(terms)):
            return np.zeros([1] * len(self._bands), dtype=object)
        shape = [
            min(band.high + 1, max(array.shape[j] + shift[j] for _, array, shift in terms))
            for j, band in enumerate(self._bands)
        ]
        total = np.zeros(shape, dtype=object)
        for factor, array, shift in terms:
            advance("The generating function")
            part = array[tuple(slice(max(a - x, 0)) for a, x in zip(shape, shift, strict=True))]
            place = tuple(slice(x, x + a) for a, x in zip(part.shape, shift, strict=True))
            total[place] += part if factor == 1 else part * factor
        return total

    def _layers(self, array: Any, weights: dict[int, int], most: int) -> Iterator[Any]:
        """The array after 0 to `most` draws from the classes that have these weights."""
        c, points = self._form.c, self._points
        still, after = (0,) * len(self._bands), dict.fromkeys(weights, array)
        yield array
        for count in range(1, most + 1 if weights else 0):
            if not c:
                yield (array := self._added((w, array, points[i]) for i, w in weights.items()))
                continue
            array = self._added((abs(c) * w, after[i], points[i]) for i, w in weights.items())
            array //= count
            for i in weights:
                after[i] = self._added([(1, array, still), (c * abs(c), after[i], points[i])])
            yield array

    def _joined(self, layers: Sequence[Any], i: int, taken: int, count: int) -> Any:
        """The layer of `count` draws once the class i joins, which was drawn `taken` times."""
        (low, high), form = self._limits[i], self._form
        weight = form.after(self._weights[i], taken)
        return self._added(
            (
                int(form.total(weight, k)) * (1 if form.c else math.comb(count, k)),
                layers[count - k],
                tuple(k * x for x in self._points[i]),
            )
            for k in range(
                max(low - taken, count - len(layers) + 1, 0), min(high - taken, count) + 1
            )
        )

    def _spread(self, array: Any, g: int, drawn: Drawn = ()) -> Any:
        """The array times the factor of a group, for its draws that follow those `drawn`."""
        classes, left = self._groups[g].classes, self._groups[g].total - len(drawn)
        weights = {i: self._form.after(self._weights[i], drawn.count(i)) for i in self._free[g]}
        limited = [i for i in classes if i in self._limits]
        layers: Sequence[Any] = deque(self._layers(array, weights, left), None if limited else 1)
        for i in limited:
            counts = range(left if i == limited[-1] else 0, left + 1)
            layers = [self._joined(layers, i, drawn.count(i), count) for count in counts]
        return layers[-1]

    def _paired(self, before: Any, after: Any, shift: Vector) -> int:
        """Σ before[s] after[high - shift - s]."""
        left, right = [], []
        for band, x, a, b in zip(self._bands, shift, before.shape, after.shape, strict=True):
            top = band.high - x
            if (first := max(top - b + 1, 0)) > (last := min(top, a - 1)):
                return 0
            left.append(slice(first, last + 1))
            right.append(slice(top - first, top - last - 1 if top > last else None, -1))
        advance("The generating function")
        return int((before[tuple(left)] * after[tuple(right)]).sum())

    def _scale(self, drawn: Drawn) -> fmpz:
        """The ways to interleave the groups' draws, and the factors that were taken out."""
        left, found = self._n - len(drawn), fmpz(1)
        for g, (classes, total) in enumerate(() if self._form.c else self._groups):
            total -= sum(c in classes for c in drawn)
            found *= fmpz.bin_uiui(left, total) * fmpz(self._common[g]) ** total
            left -= total
        return found

    def completions(self, wanted: Sequence[Drawn]) -> list[fmpz]:
        """For multisets of one size, which is at most 2."""
        import numpy as np

        count, order = len(self._groups), len(wanted[0])
        befores = [np.ones([1] * len(self._bands), dtype=object)]
        afters = [np.ones([band.high - band.low + 1 for band in self._bands], dtype=object)]
        for g in range(count - 1 if order else count // 2):
            befores.append(self._spread(befores[-1], g))
        for g in reversed(range(1 if order else count // 2, count)):
            afters.append(self._spread(afters[-1], g))
        if not order:
            return [
                self._scale(()) * self._paired(befores[-1], afters[-1], (0,) * len(self._bands))
            ]
        # Under independent draws, the first class of a group without limits stands for all such.
        alike: dict[Drawn, list[Drawn]] = {}
        for drawn in wanted:
            firsts = (
                c if self._form.c or c in self._limits else self._free[self._owner[c]][0]
                for c in drawn
            )
            alike.setdefault(tuple(sorted(firsts, key=self._place)), []).append(drawn)
        found = dict.fromkeys(wanted, fmpz(0))
        carried: tuple[int, int, Any] = (-1, 0, None)  # a class, a group, and the product before it
        for key in sorted(filter(self._can_draw, alike), key=lambda k: list(map(self._place, k))):
            g, h = self._owner[key[0]], self._owner[key[-1]]
            if g == h:
                array = self._spread(befores[g], g, key)
            else:
                _, start, array = (
                    carried
                    if carried[0] == key[0]
                    else (0, g + 1, self._spread(befores[g], g, key[:1]))
                )
                for between in range(start, h):
                    array = self._spread(array, between)
                carried, array = (key[0], h, array), self._spread(array, h, key[1:])
            scale, known = self._scale(key), {}
            for drawn in alike[key]:
                shift = tuple(map(sum, zip(*(self._points[c] for c in drawn), strict=True)))
                if shift not in known:
                    known[shift] = scale * self._paired(array, afters[count - 1 - h], shift)
                found[drawn] = known[shift]
        return list(found.values())

    def _place(self, c: int) -> tuple[int, int]:
        return self._owner[c], c

    def _can_draw(self, drawn: Drawn) -> bool:
        owners = [self._owner[c] for c in drawn]
        if any(owners.count(g) > self._groups[g].total for g in owners):
            return False
        return all(self._form.after(self._weights[c], drawn.count(c)) >= 0 for c in drawn)

    def cost(self, order: int) -> Cost:
        groups, is_urn = self._groups, bool(self._form.c)
        box = magnitude(math.prod(band.high + 1 for band in self._bands))
        shifts = joins = layers = bits = 0.0
        for (classes, total), free in zip(groups, self._free, strict=True):
            balls, size = sum(self._weights[c] for c in classes), magnitude(total)
            shifts += len(free) * size * (3 if is_urn else 1)
            if limits := [self._limits[c] for c in classes if c in self._limits]:
                widths = [magnitude(max(high - low, 0) + 1) for low, high in limits]
                joins += widths[-1] + sum((size - w / 2 + 1) * w for w in widths[:-1])
                layers = max(layers, min(len(limits), 2) * size)
            bits += min(
                size * (balls + self._form.c**2 * total).bit_length(),
                magnitude(balls) * (balls + total).bit_length()
                if abs(self._form.c) == 1
                else math.inf,
            )
        each = len(self._points) / len(groups) if is_urn else 1 + len(self._limits) / len(groups)
        passes = (0.6, 1.7 + each, 2 + len(groups) * each * (1 + each) / 2)[order]
        pairings = (1, len(self._points), len(self._points) ** 2 / 3)[order]
        seconds = passes * shifts * (3 * ARRAY_CALL + box * (STEP / 2 + 12 * bits * BIT))
        product = STEP / 2 + multiplication(bits / 2) / 2
        seconds += passes * joins * (3 * ARRAY_CALL + 5 * FUNCTION + box * product)
        seconds += pairings * (10 * FUNCTION + box * (STEP / 2 + multiplication(bits / 2)) / 2)
        held = 4 + len(groups) * (2 if order else 1) + 2 * each * is_urn + layers
        return Cost(seconds, held * box * (40 + bits / 15))


def _separated(marginal: Marginal, groups: list[Group]) -> tuple[list[Band], _Limits]:
    """The bands that are not a range for the count of one class, and the limits set by the rest."""
    whole = {c: (0, total) for classes, total in groups for c in classes}
    bands, limits = [], dict(whole)
    for band in marginal.bands:
        if band.low < band.high and (cells := band.cells(marginal.n)):
            c, low, high = cells[0]
            limits[c] = max(limits[c][0], low), min(limits[c][1], high)
        else:
            bands.append(band)
    return bands, {c: pair for c, pair in limits.items() if pair != whole[c]}


def plan(working: WorkingSet, order: int) -> Plan[Summation] | None:
    marginal, form = working.marginal, working.law.generating_function
    if marginal is None or form is None:
        return None
    groups = partition(marginal.bands, len(marginal.classes), marginal.n)
    if len(groups) < 2 or not is_possible(groups, marginal.n):
        return None
    others, limits = _separated(marginal, groups)
    bands = remaining(others, groups)
    if bands is None or len(bands) > _MAX_AXES:
        return None
    products = _GroupProducts(marginal, form, groups, bands, limits)

    def completions() -> list[fmpz]:
        return products.completions(draws(marginal, order))

    return exact_plan(working, marginal, order, [products.cost(order)], completions)
