"""Newton's method with an active set on the dual function, to any precision.

The active rows are independent. A step stops where the multiplier of an inequality reaches 0, and
that row leaves. At a minimum the most violated row enters, as in the dual method of Goldfarb and
Idnani (1983). The result is only a guess, which `certificate` decides. The balls serve as floats
that cannot overflow, and that show their own rounding noise.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from operator import add, mul

from flint import arb, arb_mat, ctx

from exactmaxent.budget import checkpoint, current
from exactmaxent.geometry.face import MANY_ROWS
from exactmaxent.limit.duality.dual_function import Dual, DualFunction, DualPoint
from exactmaxent.numeric import real
from exactmaxent.numeric.conjugates import Conjugate
from exactmaxent.numeric.indicator_rows import is_sparse
from exactmaxent.numeric.linear import relations
from exactmaxent.numeric.precision import log2_bound, plus_minus, precision
from exactmaxent.numeric.real import ZERO, ball, balls, sign

_MANY_LETTERS = 800  # from here on, loading NumPy repays itself
_ROUGH_BITS = 40  # at which the active set is first sought
_CHEAP_BITS = 200  # below this, Python's overhead costs more than the arithmetic
_HOPELESS_GUARD = 4096
_WHOLE = arb(1)  # the length of Newton's own step


def _step_length(slope: Callable[[arb], arb], start: arb, limit: arb | None) -> arb | None:
    """About the minimum on [0, limit] of a convex function, from its slope, which is `start` at 0.

    None if rounding hides the descent. The steps grow or shrink by squaring, because one letter
    with a far value can put the minimum many orders of magnitude away from Newton's step.
    """
    if not start + 64 * start.rad() < 0:
        return None
    low = high = None
    length, factor = arb(1), arb(2)
    for tried in range(64):
        length = length if limit is None or length < limit else limit
        end = slope(length)
        # Newton's own step serves if it ends near the minimum, and the function falls on the way.
        if not tried and start / 16 < end < -start / 4 and slope(length / 2) < -end:
            return length
        if not end < 0:
            high = length
        elif length is limit:
            return length
        else:
            low = length
        if low is None or high is None:
            length, factor = (length * factor if high is None else length / factor).mid(), factor**2
        elif high < 1.125 * low or (high < 3 * low and start / 4 < end < 0):
            break
        else:
            length = (low * high).sqrt().mid()
    return low


class ActiveSetNewton:
    """Approximate multipliers at which the dual function is least.

    The first `equalities` rows are independent and always active; the others are inequalities.
    `active` lists the rows in use, and `multipliers` holds one for each. Without a `start` for the
    equalities, the first row must be all ones, and p starts in proportion to the weights.
    """

    def __init__(self, dual: Dual, equalities: int, start: Sequence[arb] | None = None) -> None:
        self.dual, self.equalities, self._divergence = dual, equalities, dual.divergence
        self.active = list(range(equalities))
        self._guard = 32  # bits beyond those wanted
        self._known = 0  # bits of p that are right
        self._smoothing = 0  # bits to which the divergence in use agrees with the true one
        self._before: tuple[list[arb], int] | None = None  # the last step's start, and its guard
        self._hessian: arb_mat | None = None
        self._cached: tuple[list[int], DualFunction] | None = None
        self._is_fresh = start is None
        if start is None:
            start = [self._level(), *[arb(0)] * (equalities - 1)]
            self._known = _ROUGH_BITS if equalities == 1 else 0
        self.multipliers = list(start)

    def _level(self) -> arb:
        """The η at which p, in proportion to the weights, has the right total."""
        divergence, total = self._divergence, real.total(self.dual.weights)
        if total == self.dual.mass and isinstance(divergence, Conjugate):
            return arb(0)
        while True:
            with precision(64 + self._guard):
                level: arb = (divergence.slope(arb(self.dual.mass), total) + divergence.shift).mid()
                ratio = divergence.derivatives(level, arb)[0] * total / self.dual.mass
                if abs(ratio - 1) < 2**-_ROUGH_BITS:
                    return level
            checkpoint("Solving for the multipliers")
            self._guard *= 2

    def working_bits(self, bits: int) -> int:
        """The precision at which the multipliers give so many bits of p."""
        return bits + self._guard

    def function(self) -> DualFunction:
        """The dual function on the active rows, at the working precision."""
        cached = self._cached
        if cached is None or cached[0] != self.active or cached[1].bits != ctx.prec:
            rows = [self.dual.rows[j] for j in self.active]
            function = DualFunction(self.dual._replace(divergence=self._divergence, rows=rows))
            cached = self._cached = [*self.active], function
        return cached[1]

    def solve(self, bits: int) -> None:
        """Find the active set, and p to about this many bits. The dual must have a minimum."""
        inequalities = len(self.dual.rows) - self.equalities
        is_large = len(self.dual.weights) >= _MANY_LETTERS or inequalities >= MANY_ROWS
        if self._is_fresh and (is_large or is_sparse(self.dual.rows)):
            with precision(self.working_bits(min(bits, _CHEAP_BITS))):
                self._start_in_floats(min(bits, _CHEAP_BITS))
        self._is_fresh = False
        while self.dual.divergence.may_vanish and self._smoothing < bits:
            self._smoothing = min(max(2 * self._smoothing, 2), bits)
            self._divergence = self.dual.divergence.smoothed(self._smoothing)
            self._known, self._before, self._cached = 0, None, None
            self._settle(max(self._smoothing, 16))
        if inequalities and bits > _ROUGH_BITS:
            self._settle(_ROUGH_BITS)
        self._settle(bits)

    def _start_in_floats(self, bits: int) -> None:
        from exactmaxent.limit.duality.float_start import float_start  # it loads NumPy

        level = self.multipliers[0]
        if found := float_start(self.dual, self.function(), level, bits):
            self.active, self.multipliers, self._known = found
            self._before = [level, *[arb(0)] * (len(self.active) - 1)], self._guard

    def _settle(self, bits: int) -> None:
        """Refine, and let violated rows enter until none is left."""
        self.refine(bits)
        while len(self.active) < len(self.dual.rows):
            with precision(self.working_bits(bits)):
                if not self._enter_violated(bits):
                    return
            self.refine(bits)

    def refine(self, bits: int, steps: float = math.inf) -> bool:
        """Whether p reaches so many bits with no new row, doubling the precision as digits come.

        Where the dual may have no minimum, give the number of `steps` after which to give up.
        """
        budget = current()
        while self.active and self._known < bits:
            if steps <= 0 or (steps < math.inf and self._guard > _HOPELESS_GUARD):
                return False
            budget.check("Solving for the multipliers")
            ahead, steps = bits, steps - 1
            while ahead > max(_CHEAP_BITS, 2 * self._known + 8):  # a step doubles what is known
                ahead = max(_CHEAP_BITS, ahead // 2 + 24)
            with precision(ahead + self._guard):
                self._newton_step(ahead)
        return True

    def _moved(self, step: Iterable[arb], length: arb = _WHOLE) -> list[arb]:
        step = step if length is _WHOLE else map(length.__mul__, step)
        return list(map(arb.mid, map(add, self.multipliers, step)))

    def _newton_step(self, bits: int) -> None:
        function = self.function()
        at = function.at(self.multipliers)
        descent = function.descent(at.p)
        # The last Hessian is right to half the bits known, and serves again if that is enough.
        reused, self._hessian = self._hessian, None
        if (
            reused is not None
            and 2 * bits <= 3 * self._known
            and len(self.active) == self.equalities
        ):
            step = reused.solve(descent, nonstop=True).entries()
            if all(map(arb.is_finite, step)):
                self.multipliers, self._known = self._moved(step), bits
                return None
        hessian = function.hessian(at.curvatures)
        scale = function.mass / hessian[0, 0] if self._known < 8 and at.is_exponential else _WHOLE
        if scale != _WHOLE and scale > 0:
            # μ only scales p, so it is set right at once. This is Newton's method on log Z.
            self.multipliers = [(self.multipliers[0] + scale.log()).mid(), *self.multipliers[1:]]
            hessian, descent = hessian * scale, descent * scale
            descent[0, 0] = plus_minus(scale.rad() / scale)
        step = hessian.solve(descent, nonstop=True).entries()
        shares = function.relative(at, function.combine(step))
        if not all(map(arb.is_finite, shares)):
            return self._add_precision(self._guard)
        reach = log2_bound(max(map(arb.abs_upper, shares)))
        noise = log2_bound(max(map(arb.rad, shares)))
        if noise > -bits - 2 and (noise > reach - 12 or -2 * reach > bits):
            return self._add_precision(max(32, min(noise + bits + 16, self._guard)))
        limit, blocking = self._blocking(step)
        length = _WHOLE
        if reach > 0:
            found = self._line_search(at, descent, step, limit)
            # The noise of a huge exponent can hold a step back, too.
            if found is None or (found < 2**-20 and min(map(arb.rel_accuracy_bits, at.p)) < 0):
                return self._add_precision(self._guard)
            length = found
        self._before, self._hessian = (self.multipliers, self._guard), hessian
        self._known = min(-2 * reach - 2, max(bits, -noise)) if reach < 0 else 0
        if limit is not None and not length < limit:
            self.multipliers = self._moved(step, limit)
            self._release(blocking)
        else:
            self.multipliers = self._moved(step, length)

    def _line_search(
        self, at: DualPoint, descent: arb_mat, step: list[arb], limit: arb | None
    ) -> arb | None:
        """The length of the step. For the exponential it is on log Z, which has no μ."""
        function, step = self.function(), [b.mid() for b in step]
        if is_scaled := at.is_exponential and function.mass > 0:
            step[0] = arb(0)
        direction = arb_mat([step])

        def slope(length: arb) -> arb:
            p = function.at(self._moved(step, length)).p
            rise = -(direction * function.descent(p))[0, 0]
            return rise / sum(p, arb(0)) if is_scaled else rise

        return _step_length(slope, -(direction * descent)[0, 0], limit)

    def _add_precision(self, bits: int) -> None:
        """Unless the last step went so far that the Hessian is all but singular: then retreat."""
        self._guard += bits
        if self._before is not None and self._guard > 4 * self._before[1] + 1024:
            earlier, self._guard = self._before
            pairs = zip(earlier, self.multipliers, strict=True)
            self.multipliers = [(a + (b - a) / 16).mid() for a, b in pairs]
            self._guard += 64
            self._before = earlier, self._guard

    def _blocking(self, step: Sequence[arb]) -> tuple[arb | None, int]:
        """The length of the step at which a multiplier of an inequality reaches 0, and which."""
        if len(step) == self.equalities:
            return None, -1
        room = [
            ((self.multipliers[k] / -step[k].mid()).mid(), k)
            for k in range(self.equalities, len(step))
            if step[k].mid() < 0
        ]
        return min(room) if room else (None, -1)

    def _release(self, position: int) -> None:
        del self.active[position], self.multipliers[position]
        self._known, self._before = 0, None

    def _enter_violated(self, bits: int) -> bool:
        """Whether some inequality is clearly violated. The worst becomes active."""
        p, rows = self.function().at(self.multipliers).p, self.dual.rows
        worst, entering = arb(-8) / 2**bits, None
        for j, row in enumerate(rows):
            if j not in self.active:
                terms = list(map(mul, balls(row), p))
                violation = sum(terms, arb(0)) / sum(map(abs, terms), arb(0))
                if violation < worst:
                    worst, entering = violation.mid(), j
        if entering is None:
            return False
        relation = relations([rows[j] for j in (*self.active, entering)]).get(len(self.active))
        start = arb(0)
        if relation is not None:  # swap it for a row that it depends on; p stays as it is
            step = [-ball(relation.get(k, ZERO)) for k in range(len(self.active))]
            limit, blocking = self._blocking(step)
            if limit is None or sign(relation.get(0, ZERO)) >= 0:
                return False
            self.multipliers, start = self._moved(step, limit), limit
            self._release(blocking)
        self.active.append(entering)
        self.multipliers.append(start)
        self._known, self._before = 0, None
        return True
