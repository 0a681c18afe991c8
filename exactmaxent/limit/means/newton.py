"""Solutions of the Lagrange conditions of a split cell, found by Newton's method and then proved.

The unknowns are log p, the means z and the multipliers. The block of the Jacobian in log p is
diagonal, so a step takes time in proportion to the letters. With the Jacobian taken over a box, the
same step is the interval Newton test. A letter that the divergence does not count has 0 on that
diagonal, so its step joins the few unknowns that are solved for together.
"""

from collections.abc import Iterator, Mapping, Sequence
from operator import mul, sub, truediv
from typing import Any, NamedTuple, TypeAlias

from flint import arb, arb_mat, ctx

from exactmaxent.budget import advance
from exactmaxent.formula.terms import Function
from exactmaxent.limit.curved.stationary import fitted
from exactmaxent.limit.means.split import Split, SplitConstraint, Vector, combined
from exactmaxent.numeric.interval_newton import NewtonStep, enclosed_root, refined_root
from exactmaxent.numeric.precision import log2_bound

_WORK = "Solving the Lagrange conditions"
_STEPS = 24
_STAGES = 60
_ROUGH = 24  # bits

# The value that a constraint aims at, if not 0. None holds its multiplier fixed instead.
Levels: TypeAlias = Mapping[SplitConstraint, arb | None]


class Point(NamedTuple):
    """`multipliers` belong to the `active` constraints, of which the first is Σ p = 1."""

    logs: Vector
    z: Vector
    multipliers: Vector
    active: Sequence[SplitConstraint]

    @property
    def p(self) -> Vector:
        return list(map(arb.exp, self.logs))

    @property
    def unknowns(self) -> Vector:
        return [*self.logs, *self.z, *self.multipliers]

    def with_unknowns(self, x: Vector) -> "Point":
        n, k = len(self.logs), len(self.logs) + len(self.z)
        return Point(x[:n], x[n:k], x[k:], self.active)

    def gradients(self, split: Split, p: Vector) -> list[Vector]:
        """Of each active constraint, in p."""
        return [
            combined(
                [arb(1), *c.outer_gradient(self.z)], [c.inner_gradient(self.logs, p), *split.means]
            )
            if c.outer.inputs
            else c.inner_gradient(self.logs, p)
            for c in self.active
        ]

    def outer_hessian(self, z: Vector, multipliers: Vector) -> arb_mat:
        terms = (c.outer_hessian(z) * a for c, a in zip(self.active, multipliers, strict=True))
        return sum(terms, arb_mat(len(z), len(z)))


def _step(split: Split, x: Point, around: Point, levels: Levels) -> Vector:
    """With the Jacobian [[D, -E], [C, K]] taken over `around`."""
    means, count = split.means, len(x.z) + len(x.active)
    p = x.p
    gradients = x.gradients(split, p)
    pull = combined(x.multipliers, gradients)
    residual = list(map(sub, split.slopes(x.logs, p), pull))
    gaps = [a - b for a, b in zip(split.z(p), x.z, strict=True)]
    gaps += [c.value(x.logs, p, x.z) - (levels.get(c) or 0) for c in x.active]
    if around is not x:
        p = around.p
        gradients = around.gradients(split, p)
    diagonal = split.stiffness(p)
    for c, weight in zip(x.active, around.multipliers, strict=True):
        if c.bend.columns:
            diagonal = [
                d - weight * b for d, b in zip(diagonal, c.bend(around.logs, p), strict=True)
            ]
    units = [[arb(int(i == k)) for i in range(len(p))] for k in split.unobserved]
    for k in split.unobserved:  # its step is added to both sides, and is one more unknown
        diagonal[k] += 1
    bent = around.outer_hessian(around.z, around.multipliers).tolist()
    columns = arb_mat(
        [residual, *(combined(row, means) for row in bent), *gradients, *units]
    ).transpose()
    shares = list(map(truediv, p, diagonal))
    rows = [*means, *(c.inner_gradient(around.logs, p) for c in x.active)]
    rows = [list(map(mul, row, shares)) for row in rows]
    rows += [list(map(truediv, unit, diagonal)) for unit in units]
    reduced, gaps = (arb_mat(rows) * columns).tolist(), gaps + [arb(0)] * len(units)
    system = arb_mat([row[1:] for row in reduced])
    for a in (*range(len(means)), *range(count, len(rows))):
        system[a, a] -= 1
    target = arb_mat([[row[0] - gap] for row, gap in zip(reduced, gaps, strict=True)])
    for j, c in enumerate(x.active, len(means)):
        for a, slope in enumerate(c.outer_gradient(around.z)):
            system[j, a] += slope
        if c in levels and levels[c] is None:
            target[j, 0] = 0
            for a in range(len(rows)):
                system[j, a] = int(a == j)
    algorithm: Any = "approx" if around is x else None  # a guess needs no error bounds
    small = system.solve(target, nonstop=True, algorithm=algorithm).entries()
    large = (columns * arb_mat(len(rows) + 1, 1, [-1, *small])).entries()
    return [*map(truediv, large, diagonal), *small[:count]]


def _normalised(split: Split, x: Point) -> Point:
    p = x.p
    mass = sum(p, arb(0))
    shift = mass.log()
    return x._replace(
        logs=[(y - shift).mid() for y in x.logs], z=[(z / mass).mid() for z in split.z(p)]
    )


def start_at(split: Split, logs: Vector, active: Sequence[SplitConstraint]) -> Point:
    """The point with p in proportion to exp(logs).

    Its multipliers are 0, unless a letter is unobserved: that could make the Jacobian singular.
    """
    x = _normalised(split, Point(logs, [], [arb(0)] * (1 + len(active)), [split.total, *active]))
    if not split.unobserved:
        return x
    return x._replace(multipliers=fitted(split.slopes(x.logs, x.p), x.gradients(split, x.p)))


def _converged(split: Split, x: Point, levels: Levels, bits: int) -> Point | None:
    floor = -3 - arb(len(x.logs)).log()
    for _ in range(_STEPS + bits.bit_length()):
        advance(_WORK)
        step = _step(split, x, x, levels)
        if not all(map(arb.is_finite, step)):
            return None
        # No letter that matters may grow by more than e² at once.
        rises = (
            (d / max(arb(2), (floor - y).mid())).mid() for y, d in zip(x.logs, step, strict=False)
        )
        length = 1 / max(arb(1), *rises)
        pairs = list(zip(x.unknowns, step, strict=True))
        x = _normalised(split, x.with_unknowns([(a + length * d).mid() for a, d in pairs]))
        change = log2_bound(
            max((d / (1 + abs(a))).mid().abs_upper() for a, d in pairs[: len(x.logs)])
        )
        if 2 * change < -bits and change < -12:
            return x
        if length < 2**-20 or not min(x.logs) > -(2**ctx.prec):
            return None
    return None


def settled(split: Split, x: Point, levels: Levels | None = None) -> Point | None:
    """A guess at a solution, by an active-set method: its multipliers are positive, and the other
    inequalities hold."""
    levels, tried = levels or {}, set[frozenset[SplitConstraint]]()
    while len(tried) < 8 + len(split.constraints) and (key := frozenset(x.active)) not in tried:
        tried.add(key)
        if (found := _converged(split, x, levels, _ROUGH)) is None:
            return None
        x, p = found, found.p
        kept = {c: a for c, a in zip(x.active, x.multipliers, strict=True) if a > 0 or not c.signed}
        if len(kept) == len(x.active):
            unmet = (c for c in split.constraints if c not in kept)
            kept |= {c: arb(0) for c in unmet if c.value(x.logs, p, x.z) < (levels.get(c) or 0)}
            if len(kept) == len(x.active):
                return x
        x = x._replace(multipliers=list(kept.values()), active=list(kept))
    return None


def _with_growing_multipliers(split: Split, x: Point) -> Iterator[Point]:
    """Solutions as the curves' multipliers grow. Their tangents can show a convex set empty."""
    held = dict.fromkeys(c for c in x.active if isinstance(c.origin, Function))
    for _ in range(12 if held else 0):
        x = x._replace(multipliers=[8 * a for a in x.multipliers])
        if (found := settled(split, x, held)) is None:
            return
        yield (x := found)


def path(split: Split, logs: Vector) -> Iterator[tuple[Point, bool]]:
    """The solutions along a homotopy, each with whether it is the end.

    It starts at the projection on the polytope, with the constraints that this breaks shifted so
    that they hold, and takes the shifts to 0.
    """
    x = start_at(split, logs, [])
    p = x.p
    gaps = {c: c.value(x.logs, p, x.z) for c in split.constraints}
    broken = {c: gap.mid() for c, gap in gaps.items() if not (c.signed and gap > 2**-60)}
    x, left, stride = start_at(split, logs, list(broken)), 1.0, 1.0
    pressed = False
    for _ in range(_STAGES if all(map(arb.is_finite, gaps.values())) else 0):
        goal = left * (1 - stride)
        if found := settled(split, x, {c: gap * goal for c, gap in broken.items()}):
            x, left, stride = found, goal, min(1.0, 2 * stride)
            yield x, not left
        else:
            stride *= 0.75 if stride == 1 else 0.5
            if stride < 0.2 and not pressed:
                pressed = True
                yield from ((far, False) for far in _with_growing_multipliers(split, x))
        if not left or stride < 2**-10:
            return


def _system(split: Split, shape: Point) -> NewtonStep:
    def step(x: Vector, box: Vector) -> Vector:
        point = shape.with_unknowns(x)
        return _step(split, point, point if box is x else shape.with_unknowns(box), {})

    return step


def certified(split: Split, guess: Point) -> Point | None:
    """Balls that hold a solution, at the working precision."""
    start = guess.with_unknowns(list(map(arb.mid, guess.unknowns)))
    x = _converged(split, start, {}, 3 * ctx.prec // 4)
    root = None if x is None else enclosed_root(_system(split, x), x.unknowns)
    return None if root is None else guess.with_unknowns(root)


def refined(split: Split, known: Point, bits: int) -> Point:
    """The same solution to more bits."""
    return known.with_unknowns(refined_root(_system(split, known), known.unknowns, bits))
