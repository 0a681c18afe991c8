"""A minimum whose entries are short fractions: guessed from balls, and proved exactly.

The columns are the letters, then the slacks of the inequalities. A feasible point is a minimum if
some combination of the rows and the total equals the slope of the divergence at each positive
column, and is at most that at the others. Once the letters of positive weight are guessed, the
conditions on the other columns and on the multipliers are linear. Elimination solves them if the
guess has the right zeros, and linear programs do otherwise.

Balls cannot show that an inequality holds with equality and has the multiplier 0; this can.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from flint import arb, fmpq

from exactmaxent.errors import UndecidedError
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.limit.duality.face_problem import (
    FaceProblem,
    PolytopeMinimum,
    Relations,
    related,
)
from exactmaxent.limit.enclosure import Enclosure, enclosure
from exactmaxent.numeric import linear
from exactmaxent.numeric.arithmetic import short_fraction
from exactmaxent.numeric.indicator_rows import columns
from exactmaxent.numeric.linear import Row
from exactmaxent.numeric.precision import exact_mid, floor_mid, log2_bound
from exactmaxent.numeric.reading import close_fractions
from exactmaxent.numeric.real import ONE, ZERO, Number, height, sign

_MOST_BITS = 5400  # that are read in search of a fraction


class RoughMinimum(NamedTuple):
    """Rough multipliers, and rough entries for the columns of weight 0 that seem positive."""

    positive: dict[int, arb]
    multipliers: dict[int, arb]


class ExactMinimum(NamedTuple):
    """p on every column, and the multipliers of the total and of each row.

    `positive` has the columns of weight 0 that are positive at some minimum, as they are in p.
    """

    p: list[Number]
    multipliers: list[Number]
    positive: list[int]

    def solution(self, problem: FaceProblem) -> PolytopeMinimum:
        """Its enclosures at the working precision."""
        size = len(problem.letters)
        p, (level, *multipliers) = (list(map(enclosure, part)) for part in self[:2])
        slack = {problem.loose[i - size] for i in self.positive if i >= size}
        tight = [j for j in (*problem.fixed, *problem.loose) if j not in slack]
        dependent = problem.relations(tight, [i for i in range(size) if sign(self.p[i])])
        forced = [j for j in problem.loose if sign(self.multipliers[j + 1])]
        forced = [*problem.independent, *forced]
        binding = [forced[k] for k in linear.independent([problem.rows[j] for j in forced])]
        idle = [j for j in tight if j in problem.loose and j not in forced]
        ambiguous = _movable(dependent, idle)
        return problem.solution(p[:size], level, dict(enumerate(multipliers)), ambiguous, binding)


def _movable(relations: Relations, idle: Sequence[int]) -> set[int]:
    """The rows whose multipliers can change with no change of p.

    Each relation among the rows gives such a move, but the `idle` multipliers are 0 and may only
    rise. So the moves form a cone, and a multiplier is unique if it is constant on its span.
    """
    slopes = {
        j: [ONE if j == k else -relation.get(j, ZERO) for k, relation in relations.items()]
        for j in related(relations)
    }
    if not (walls := [slopes[j] for j in idle if j in slopes]):
        return set(slopes)
    both = [[*wall, *(-a for a in wall)] for wall in walls]  # a move of either sign
    cone = Polytope.of_rows(2 * len(relations), both, [True] * len(walls))
    pinned = [walls[k] for k in cone.fixed]
    return {j for j, row in slopes.items() if linear.combination(pinned, row) is None}


def _simplest(near: Enclosure, weight: Number, bits: int) -> fmpq | None:
    """0 if the ball holds it. Else the weight or a short fraction, if it agrees to so many bits."""
    if isinstance(near, fmpq):
        return near
    if near.contains(0):
        return ZERO
    bits = max(min(bits, near.rel_accuracy_bits() - 1), 2)
    if (size := log2_bound(near)) < -bits - height(weight):
        return None
    shift = 2 * bits - min(size, 0)
    x = fmpq(top := floor_mid(near, shift), bottom := 1 << shift)
    if isinstance(weight, fmpq) and abs(weight - x) * 2**bits < x:
        return weight
    if bits <= 40:
        close = [short_fraction(x, 2 ** (bits // 2))]
    else:  # a longer fraction may agree by chance
        longest = 2 ** ((bits - 12) // 2)
        close = [f for f in close_fractions(top, bottom, longest**2) if f.q < longest]
    return next((simple for simple in close if abs(simple - x) * 2**bits < x), None)


def _combination(rows: Sequence[Row], target: Row, near: Sequence[arb]) -> list[Number] | None:
    """Multiples of the rows that sum to the target. Those that are free are about `near`."""
    relations = linear.relations([*rows, target])
    if (shares := relations.pop(len(rows), None)) is None:
        return None
    found = [shares.get(j, ZERO) for j in range(len(rows))]
    for j, relation in relations.items():
        found[j] = free = short_fraction(exact_mid(near[j] + 1) - 1, 10**4)
        for k, share in relation.items():
            found[k] -= share * free
    return found


def _by_elimination(
    rows: Sequence[Row], fixed: dict[int, fmpq], sums: Row, slopes: Row, guess: RoughMinimum
) -> ExactMinimum | None:
    """It is far quicker than the programs, but needs a guess with the right zeros."""
    every = list(zip(*rows, strict=True))
    rest = _combination(
        [every[i] for i in guess.positive], [-x for x in sums], list(guess.positive.values())
    )
    if rest is None or any(sign(x) < 0 for x in rest):
        return None
    p = {i: x for i, x in fixed.items() if x} | dict(zip(guess.positive, rest, strict=True))
    near = [arb(0), *(guess.multipliers.get(j, arb(0)) for j in range(len(rows) - 1))]
    multipliers = _combination(columns(rows, list(p)), [slopes[i] for i in p], near)
    if multipliers is None:
        return None
    sides = [
        0 if i in p else sign(slopes[i] - linear.dot(column, multipliers))
        for i, column in enumerate(every)
    ]
    free = [i for i, side in enumerate(sides) if not side and i not in fixed]
    positive = [i for i in free if sign(p.get(i, ZERO))]
    # Another minimum might use a column where both sides vanish, unless those are independent.
    if min(sides) < 0 or (free != positive and linear.relations([every[i] for i in free])):
        return None
    return ExactMinimum([p.get(i, ZERO) for i in range(len(every))], multipliers, positive)


def _by_programs(
    rows: Sequence[Row], fixed: dict[int, fmpq], sums: Row, slopes: Row
) -> ExactMinimum | None:
    others = [i for i in range(len(slopes)) if i not in fixed]
    # The last column scales the fixed part, so the rest is a homogeneous system.
    system: list[Row] = [[*row, x] for row, x in zip(columns(rows, others), sums, strict=True)]
    minima = Polytope.of_rows(len(others) + 1, system, [False] * len(system))
    if minima.face.letters[-1:] != [len(others)]:
        return None
    inside = minima.interior
    found = {others[k]: inside[k] / inside[-1] for k in minima.face.letters[:-1]}
    p = {i: x for i, x in fixed.items() if x} | found
    # By Farkas' lemma, the multipliers are the proof that no feasible direction improves p.
    both: list[Row] = [[*row, *(-row[i] for i in p)] for row in [*rows, slopes]]
    better, proof = linear.minimise(both, [*[ZERO] * len(rows), -ONE])
    if better is not None:
        return None
    point = [p.get(i, ZERO) for i in range(len(slopes))]
    return ExactMinimum(point, [-y / proof[-1] for y in proof[:-1]], list(found))


def rational_minimum(
    problem: FaceProblem, near: Sequence[Enclosure], bits: int, guess: RoughMinimum
) -> ExactMinimum | None:
    """The minimum, if short fractions are found for it and proved.

    `near` has the letters of positive weight, in order, to about so many bits.
    """
    divergence, weights, caps = problem.divergence, problem.weights, problem.polytope.caps
    fixed: dict[int, fmpq] = {}
    for i, x in zip((i for i, w in enumerate(weights) if w), near, strict=True):
        simple = _simplest(x, weights[i], min(bits, _MOST_BITS))
        if simple is None or not (simple > 0 or divergence.may_vanish):
            return None
        if problem.letters[i] in caps and simple >= caps[problem.letters[i]]:
            return None
        fixed[i] = simple
    if len(fixed) == len(weights) and sum(fixed.values()) != problem.mass:
        return None
    rows = [[ONE] * len(weights) + [ZERO] * len(problem.loose), *problem.standard_form()]
    sums = [linear.dot(row, list(fixed.values())) for row in columns(rows, list(fixed))]
    sums[0] -= problem.mass
    slopes = [one * divergence.shift for one in rows[0]]
    for i, x in fixed.items():
        slopes[i] += divergence.slope(x, weights[i])
    with suppress(UndecidedError):
        found = _by_elimination(rows, fixed, sums, slopes, guess)
        if found is None and all(isinstance(slope, fmpq) for slope in slopes):
            found = _by_programs(rows, fixed, sums, slopes)
        return found
    return None
