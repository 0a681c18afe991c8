"""A lower bound on the divergence over the feasible p whose means lie in a box.

On the box, F lies within a second-order remainder of its tangent plane at the centre, and a concave
separable part lies below each of its tangents. So every feasible p has u·p >= 0 for some rows u.
For any multipliers ν >= 0, Gibbs' inequality then gives I(p‖q) >= -log Σ q_i exp(ν·u_i). Floats
choose ν, and balls evaluate the bound. The L-divergence has its own dual in place of that sum.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from exactmaxent.formula.terms import Function
from exactmaxent.limit.means.newton import Point
from exactmaxent.limit.means.powers import least
from exactmaxent.limit.means.split import Split, SplitConstraint, Vector, combined
from exactmaxent.numeric.conjugates import Conjugate
from exactmaxent.numeric.float_newton import FloatNewton, Infeasible
from exactmaxent.numeric.linear import ball_dot
from exactmaxent.numeric.real import balls

_STEPS = 40
_TANGENTS = 40
_BARRIERS = (1e-1, 1e-3, 1e-5, 1e-7)  # the weights that floats give an unobserved letter, in turn


class Relaxed(NamedTuple):
    """`logs` is a guess at log p where the bound is met, and `binding` at what holds it there."""

    bound: arb
    logs: Vector
    binding: list[SplitConstraint]
    multipliers: Any


class _Cut(NamedTuple):
    """A row with row·p >= 0, in balls and in floats."""

    owner: SplitConstraint | None
    row: Vector
    rough: Any


def _cut(owner: SplitConstraint | None, row: Vector) -> _Cut:
    return _Cut(owner, row, np.fromiter(map(float, row), float))


class _Empty(Exception):
    """A constraint is defined nowhere on the box."""


def _planes(c: SplitConstraint, box: Vector) -> list[tuple[arb, arb, Vector]]:
    """Ends and slopes with low <= F(z) - slopes·z <= high on the box. An end may be infinite."""
    inputs = [affine.ball(box) for affine in c.outer.inputs]
    ends = c.outer.range([(x.lower(), x.upper()) for x in inputs])
    if ends is None:
        raise _Empty
    planes = [(*ends, [arb(0)] * len(box))]
    if inputs:
        centre, radii = list(map(arb.mid, box)), list(map(arb.rad, box))
        slopes, hessian = c.outer_gradient(centre), c.outer_hessian(box)
        low = high = c.outer.ball_at(centre) - ball_dot(slopes, centre)
        for a, r in enumerate(radii):
            square = hessian[a, a] * r * r / 2
            mixed = sum((abs(hessian[a, b]) * radii[b] * r for b in range(a)), arb(0))
            low, high = low + square.min(arb(0)) - mixed, high + square.max(arb(0)) + mixed
        smooth = high.is_finite() and c.outer.ball(inputs).is_finite()
        planes.append(
            (low.lower(), high.upper(), slopes) if smooth else (arb.nan(),) * 2 + (slopes,)
        )
    return planes


def _ascended(conjugate: Conjugate, q: Any, rows: Any, start: Any, ceiling: float) -> Any:
    """Multipliers that raise the bound until it stalls or passes the ceiling."""
    best, lowest = np.zeros(len(rows)), np.inf
    dual = FloatNewton(conjugate, q, rows, np.ones(len(rows), dtype=bool))
    try:
        for at in islice(dual.iterates(start), _STEPS if len(rows) else 0):
            if not at.value < lowest - 1e-15:
                break
            best, lowest = at.multipliers, at.value
            if -lowest > ceiling + 1e-12 or dual.violation(at).max() < 1e-12:
                break
    except Infeasible as proof:
        return proof.args[0]
    return best


class Relaxation:
    """The bound on any box, from rows that every feasible point of the box keeps nonnegative."""

    def __init__(self, split: Split) -> None:
        self._split, self._q = split, balls(split.q)
        self._rough_q = np.maximum(np.fromiter(map(float, self._q), float), 1e-300)
        self._logs = [y.mid() if y.is_finite() else arb(_BARRIERS[-1]).log() for y in split.log_q]
        self._least = float(split.dual([arb(0)] * len(self._q))[0])  # the floats count from it
        # Rows with row·p >= side·(the constraint less F), for the sides on which it must be >= 0.
        self._covers: list[tuple[SplitConstraint, int, Vector]] = []
        self._concave: list[tuple[SplitConstraint, int]] = []
        self.is_loose = False  # whether some side has no cover, however small the box is
        self._curves = [c for c in split.constraints if isinstance(c.origin, Function)]
        self._linear: list[_Cut] = []
        for c in split.constraints:
            for side in (1,) if c.signed else (1, -1):
                if c not in self._curves:
                    self._linear.append(_cut(c, [side * a for a in c.row]))
                elif not c.separable.columns:
                    self._covers.append((c, side, [side * a for a in c.row]))
                elif least([(arb(-side), c.bend)], len(self._q)) >= 0:
                    self._concave.append((c, side))
                else:
                    self.is_loose = True
        self._room = len(self._covers) + _TANGENTS

    def touch(self, x: Point, *, is_solution: bool) -> None:
        """Add the tangents at a positive point, for the constraints that it does not clear."""
        p = x.p
        for c, side in self._concave if is_solution or len(self._covers) < self._room else ():
            if c in x.active or side * c.value(x.logs, p, x.z) < -1e-6:
                intercept = sum(c.separable(x.logs, p), -ball_dot(c.slope(x.logs, p), p))
                row = [side * (a + intercept) for a in c.inner_gradient(x.logs, p)]
                self._covers.append((c, side, row))

    def _cuts(self, box: Vector) -> Iterator[_Cut]:
        """Those that depend on the box. An unknown row is zero."""
        ones, means = self._split.total.row, self._split.means
        for x, mean in zip(box, means, strict=True):
            for side, end in ((1, x.lower()), (-1, x.upper())):
                yield _cut(None, combined([-side * end, arb(side)], [ones, mean]))
        planes = {c: _planes(c, box) for c in self._curves}
        for c, side, cover in self._covers:
            for low, high, slopes in planes[c]:
                shares = [arb(1), *(side * a for a in (high if side > 0 else low, *slopes))]
                known = all(map(arb.is_finite, shares))
                yield _cut(
                    c, combined(shares, [cover, ones, *means]) if known else [arb(0)] * len(ones)
                )

    def __call__(self, box: Vector, start: Any, ceiling: arb) -> Relaxed | None:
        """None if no feasible point of the box is at or below the ceiling."""
        split = self._split
        try:
            cuts = [*self._linear, *self._cuts(box)]
        except _Empty:
            return None
        if not cuts:
            return Relaxed(arb(0), self._logs, [], start)
        multipliers = self._guess(
            np.array([cut.rough for cut in cuts]), start, float(ceiling) - self._least
        )
        used = [(a, cut) for a, cut in zip(multipliers.tolist(), cuts, strict=True) if a > 0]
        exponents = combined(
            [arb(0), *(arb(a) for a, _ in used)], [split.total.row, *(cut.row for _, cut in used)]
        )
        bound, ratios = split.dual(exponents)
        if bound > ceiling or all(x < 0 for x in exponents):
            return None
        binding = (cut.owner for _, cut in used if cut.owner)
        return Relaxed(
            bound.lower() if bound.is_finite() else arb(0),
            [(a + b).mid() for a, b in zip(ratios, self._logs, strict=True)],
            list(dict.fromkeys(binding)),
            multipliers,
        )

    def _guess(self, rows: Any, start: Any, ceiling: float) -> Any:
        found, tops = np.zeros(len(rows)), rows.max(axis=1)
        if tops.min() < 0:  # one row is enough to show that the box is empty
            found[tops.argmin()] = 1
            return found
        used = rows.min(axis=1) < 0
        found[: len(start)] = start
        scales = np.abs(rows[used]).max(axis=1)
        with np.errstate(all="ignore"):
            scaled, guess = rows[used] / scales[:, None], found[used] * scales
            split, q = self._split, self._rough_q.copy()
            for barrier in _BARRIERS if split.unobserved else _BARRIERS[:1]:
                q[list(split.unobserved)] = barrier
                guess = _ascended(split.conjugate, q, scaled, guess, ceiling)
            found[used] = guess / scales
        return np.where(used & np.isfinite(found), found, 0.0)
