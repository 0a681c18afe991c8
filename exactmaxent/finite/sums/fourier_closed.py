"""The Fourier route for a polytope: the completions, from a characteristic function in closed form.

Irrational coefficients are rounded. The set then lies between an inner and an outer polytope with
the same whole-number totals, and the types between the two are within the gap of the kernels.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

from flint import arb, fmpq, fmpq_mat, fmpz

from exactmaxent.budget import Cost
from exactmaxent.costs import FUNCTION, PROJECTION, STEP, multiplication
from exactmaxent.errors import TooExpensiveError, UndecidedError
from exactmaxent.finite.fourier.centred_moments import centred_covariance
from exactmaxent.finite.fourier.closed_forms import FINE, closed_transform
from exactmaxent.finite.fourier.trapezoid import Integrals, Inversion
from exactmaxent.finite.moment_sums import Drawn, Summation, Sums, Weight
from exactmaxent.finite.rounded_table import ROUNDING, RoundedTable
from exactmaxent.finite.sums.completions import draws, linear_moments, moments
from exactmaxent.finite.tilting import Doubt, TiltedBox, tilted
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry.marginal import Marginal
from exactmaxent.geometry.sets import Linear
from exactmaxent.numeric import real
from exactmaxent.numeric.precision import log2_bound, precision
from exactmaxent.problem.generating_function import GeneratingFunction
from exactmaxent.routes import Plan

_MAX_BANDS = 130
_MAX_SPANNED = 30  # letters whose values are searched for rational relations
_SLOW, _STEEP = 0.5, 3  # seconds, and a ratio of times, from which guard bits are spared
_PRICING_BITS = 1500  # longer balls would only slow the estimate
_ROUNDED_BITS = 70  # of a total, below its greatest step


class _Box(NamedTuple):
    """A polytope that holds the set, and how far inside its bounds the set is in doubt."""

    working: WorkingSet
    marginal: Marginal
    doubts: list[Doubt]


def _between(linear: Linear, n: int) -> tuple[Linear, Linear]:
    """Rational inequalities that imply an irrational one, and that it implies."""
    with precision(64):
        size = max(log2_bound(real.ball(slope)) for slope in linear.slopes.values())
    bits = _ROUNDED_BITS + n.bit_length() - size
    numbers = [*linear.slopes.values(), linear.target]
    table, unit = RoundedTable(lambda k: real.ball(numbers[k]), bits), fmpq(2) ** -bits
    slopes = {i: table[k] * unit for k, i in enumerate(linear.slopes)}
    error = 2 * ROUNDING * (1 if ">" in linear.relation else -1)
    inner, outer = ((table[len(slopes)] + side * error) * unit for side in (1, -1))
    return Linear(slopes, linear.relation, inner), Linear(slopes, linear.relation, outer)


def _atom_bits(linear: Linear, working: WorkingSet) -> float:
    """About -log2 of the share of the set that lies exactly on an irrational bound.

    If the values span r dimensions over the rationals, their total is a point of a lattice of that
    rank, and each of its dimensions but one spreads the weight over about √n points.
    """
    base, *others = (linear.slopes.get(i, real.ZERO) for i in working.letters)
    if len(others) > _MAX_SPANNED:
        return math.inf
    rows = real.rational_parts([x - base for x in (*others, linear.target)])
    if not rows or (rank := fmpq_mat(rows).rank()) > fmpq_mat([row[:-1] for row in rows]).rank():
        return math.inf  # no type is known to lie on the bound
    return (rank - 1) * math.log2(2 * math.pi * working.n) / 2


def _box(working: WorkingSet) -> _Box | None:
    if working.marginal is not None:
        return _Box(working, working.marginal, [(0, 0)] * len(working.marginal.bands))
    if working.only_piece is None or working.only_piece.others:
        return None
    exact = [c for c in working.only_piece.linear if c.on_rationals is not None]
    rough = [c for c in working.only_piece.linear if c.on_rationals is None]
    if any(c.relation == "==" or _atom_bits(c, working) < working.least_bits - 3 for c in rough):
        return None  # the gap between the kernels would not close
    sides = zip(*(_between(c, working.n) for c in rough), strict=True)
    inner, outer = (working.where(*exact, *side) for side in sides)
    if inner.marginal is None or outer.marginal is None:
        return None
    if [b.values for b in inner.marginal.bands] != [b.values for b in outer.marginal.bands]:
        return None
    pairs = zip(inner.marginal.bands, outer.marginal.bands, strict=True)
    return _Box(outer, outer.marginal, [(a.low - b.low, b.high - a.high) for a, b in pairs])


class _ScaledInversion(NamedTuple):
    """An inversion, and the factors that turn its integrals into the weights of completions."""

    inversion: Inversion
    factors: list[arb]

    def run(self, bits: int) -> Integrals:
        parts = self.inversion.run(bits)
        return Integrals(*([a * b for a, b in zip(p, self.factors, strict=True)] for p in parts))


class _Completions:
    """The completions of a box. The `near` ones share one tilt and one grid.

    A class is `far` if it moves a total by more than its standard deviation, or is drawn out. Then
    its completions have tilts of their own.
    """

    def __init__(self, box: _Box, order: int) -> None:
        self._working, self._marginal, self._doubts = box
        self._form = cast(GeneratingFunction, self._working.law.generating_function)
        self.wanted = draws(self._marginal, order)
        self._left = self._working.n - len(self.wanted[0])
        n, _, weights, bands = self._marginal
        self.tilt = tilted(weights, bands, n, self._form.c, self._doubts)
        self.near: dict[Drawn, Drawn] = {}  # with the classes renumbered
        self.far: list[Drawn] = []
        self._priced: dict[tuple[int, int], _ScaledInversion] = {}  # by `bits` and `finer`
        if self.tilt is None:
            return
        close = self._close(self.tilt) if self.tilt.size > len(self.wanted[0]) else {}
        # Only an urn that runs out leaves classes that are neither free nor absent.
        possible = set(self.tilt.classes if self.tilt.size == n else range(len(weights)))
        for drawn in self.wanted:
            if any(self._form.after(weights[c], drawn.count(c)) < 0 for c in drawn):
                continue
            if self.tilt.size > len(drawn) and all(c in close for c in drawn):
                self.near[drawn] = tuple(close[c] for c in drawn)
            elif possible.issuperset(drawn):
                self.far.append(drawn)

    def _close(self, tilt: TiltedBox) -> dict[int, int]:
        if not self.wanted[0]:
            return {}
        with self._precision(tilt, 32):
            form = closed_transform(tilt, tilt.size, [()])
            limits = [(t.mean / tilt.size, t.deviation + 1) for t in form.totals]
            pairs = list(zip(form.columns, limits, strict=True))
            return {
                c: i
                for i, c in enumerate(tilt.classes)
                if all(abs(values[i] - centre) < limit for values, (centre, limit) in pairs)
            }

    def _precision(self, tilt: TiltedBox, bits: int) -> precision:
        return self._working.precision(bits + 32 + tilt.extra_bits + 2 * tilt.size.bit_length())

    def _inversion(self, tilt: TiltedBox, shifts: Sequence[Drawn], finer: int) -> _ScaledInversion:
        form = closed_transform(tilt, tilt.size - len(shifts[0]), shifts)
        return _ScaledInversion(Inversion(form, finer, self._working.context.steep), form.factors())

    def cost(self, bits: int, finer: int = 0) -> Cost | None:
        if self.tilt is None or not self.tilt.size or not self._left:
            return Cost(10 * len(self.wanted) * FUNCTION)
        short = min(bits, _PRICING_BITS)
        with self._precision(self.tilt, short + finer):
            shifts = list(self.near.values()) or [()]
            scaled = self._priced[short, finer] = self._inversion(self.tilt, shifts, finer)
            shared = scaled.inversion.cost(bits)
        if shared is None:
            return None
        setup = PROJECTION + len(self.tilt.bands) * len(self.tilt.classes) * 40 * FUNCTION
        setup += 20 * PROJECTION * (shared.growth > 1)  # the rough first sum
        seconds = (shared.seconds + setup) * (1 + len(self.far)) + 3 * PROJECTION * len(self.far)
        longer = multiplication(bits) / multiplication(short)
        return Cost(seconds * longer, shared.bytes * bits / short, shared.growth)

    def _shared(self, bits: int, finer: int) -> Integrals:
        """The integrals of the `near` completions, on the grid that was priced if it suits."""
        if self.tilt is None or not self.near:
            return Integrals([], [])
        with self._precision(self.tilt, bits + finer):
            priced, shifts = self._priced.pop((bits, finer), None), list(self.near.values())
            return (priced or self._inversion(self.tilt, shifts, finer)).run(bits)

    def _alone(self, drawn: Drawn, bits: int) -> Weight:
        bands = [band.after(drawn).from_zero(self._left) for band in self._marginal.bands]
        if not self._left:
            return fmpz(all(band.low <= band.high for band in bands))
        weights = [
            self._form.after(w, drawn.count(c)) for c, w in enumerate(self._marginal.weights)
        ]
        try:
            tilt = tilted(weights, bands, self._left, self._form.c, self._doubts)
        except UndecidedError as error:  # another route may decide it
            raise TooExpensiveError(str(error)) from None
        if tilt is None or not tilt.size:
            return fmpz(tilt is not None)
        with self._precision(tilt, bits):
            parts = self._inversion(tilt, [()], 0).run(bits)
        return parts.enclosures()[0]

    def sums(self, order: int, bits: int, finer: int) -> Sums:
        """With `finer`, they come with their covariance, if one kernel serves all completions."""
        working, marginal = self._working, self._marginal
        with working.precision(bits + finer + 32):
            found = {drawn: self._alone(drawn, bits) for drawn in self.far}
            parts = self._shared(bits, finer)
            found |= zip(self.near, parts.enclosures(), strict=True)
            sums = moments(working, marginal, order, self._listed(found))
            if not finer or self.far or not sums.mass > 0:
                return sums
            named = (self._listed(dict(zip(self.near, part, strict=True))) for part in parts)
            values, gaps = (linear_moments(working, marginal, order, part) for part in named)
            return sums._replace(covariance=centred_covariance(values, gaps))

    def _listed(self, found: dict[Drawn, Weight]) -> list[Weight]:
        return [found.get(drawn, fmpz(0)) for drawn in self.wanted]


def plan(working: WorkingSet, order: int) -> Plan[Summation] | None:
    box = None if working.law.generating_function is None else _box(working)
    if box is None or len(bands := box.marginal.bands) > _MAX_BANDS:
        return None
    if 2 * len(bands) ** 3 * len(box.marginal.classes) * STEP > working.budget.seconds / 10:
        return None  # the exact linear programs for its face would take too long
    is_rounded = any(map(any, box.doubts))
    if is_rounded and working.n <= order:  # no draw is left to smooth the doubt
        return None
    try:
        completions = _Completions(box, order)
    except UndecidedError:
        return None
    # A mean is a quotient of two sums, and a covariance is often small beside the variances.
    extra, finer = (0, 1, 3)[order], (2 * working.n.bit_length() if order > 1 else 0)
    is_fine = is_rounded or any(max(band.values) > FINE for band in bands)
    cost = completions.cost(working.least_bits + extra, finer) if is_fine else Cost(0)
    if cost is not None and cost.growth == 1:
        extra = finer = 0
        cost = completions.cost(working.wanted_bits)
        if cost is not None and cost.seconds > _SLOW and order < 2 and working.context.steep:
            # A small urn's characteristic function falls like a power, so each bit is dear.
            rough = completions.cost(working.least_bits + order)
            if rough is not None and cost.seconds > _STEEP * rough.seconds:
                guard = working.wanted_bits - working.least_bits - order
                extra, cost = (
                    order,
                    rough._replace(growth=(cost.seconds / rough.seconds) ** (1 / guard)),
                )

    def run(bits: int) -> Sums:
        return completions.sums(order, bits + extra, finer)

    return None if cost is None else Plan(cost, run)
