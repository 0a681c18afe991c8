"""From a guess at a solution of the Lagrange conditions of a split cell to a candidate."""

from collections.abc import Callable, Sequence

from flint import arb, ctx

from exactmaxent.formula.terms import Function
from exactmaxent.geometry.decomposition import Cell
from exactmaxent.geometry.sets import without_letters
from exactmaxent.limit.candidate import Candidate
from exactmaxent.limit.divergences.divergence import Divergence
from exactmaxent.limit.enclosure import Enclosure
from exactmaxent.limit.means import newton
from exactmaxent.limit.means.newton import Point
from exactmaxent.limit.means.split import Split, Vector
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.real import ZERO


def proved_solution(split: Split, guess: Point, ceiling: arb, seen: list[Vector]) -> Point | None:
    """Balls around a feasible solution whose active inequalities have positive multipliers.

    A guess is passed over if it is above the ceiling, or is among those `seen`, which it joins.
    """
    key = [*map(arb, split.letters), *guess.logs]
    if split.height(guess.logs, guess.p) > ceiling + 1e-6 or any(
        all(abs(a - b) < 1e-6 * (1 + abs(a)) for a, b in zip(other, key, strict=True))
        for other in seen
        if len(other) == len(key)
    ):
        return None
    seen.append(key)
    if (s := newton.certified(split, guess)) is None:
        return None
    p, multipliers = s.p, dict(zip(s.active, s.multipliers, strict=True))
    is_feasible = all(
        (multipliers[c] if c in multipliers else c.value(s.logs, p, s.z)) > 0
        for c in split.constraints
        if c.signed
    )
    return s if is_feasible else None


def on_all_letters(split: Split, part: Split, s: Point) -> Point:
    """A point of a part of a split, with log p = -∞ at the other letters."""
    logs = dict(zip(part.letters, s.logs, strict=True))
    same = dict(
        zip([part.total, *part.constraints], [split.total, *split.constraints], strict=True)
    )
    whole = [logs.get(i, arb.neg_inf()) for i in split.letters]
    return s._replace(logs=whole, active=[same[c] for c in s.active])


def as_candidate(
    cell: Cell,
    objective: Divergence,
    split: Split,
    s: Point,
    is_alone: Callable[[Sequence[Enclosure]], bool],
) -> Candidate:
    """The candidate for a proved solution. It is 0 at the letters that the split leaves out."""
    working, size = ctx.prec, len(objective.weights)

    def locate(bits: int) -> list[Enclosure]:
        better, wanted = s, bits + working // 2
        if wanted > working:
            better = newton.refined(split, s, max(wanted, working + 64))
        with precision(max(wanted, working)):
            p = dict(zip(split.letters, better.p, strict=True))
        return [p.get(i, ZERO) for i in range(size)]

    def at_working_precision(p: Sequence[Enclosure]) -> bool:
        with precision(working):
            return is_alone(p)

    origins = [c.origin for c in s.active[1:]]
    absent = sorted(set(cell.polytope.face.letters) - set(split.letters))
    rows = [row for row in origins if not isinstance(row, Function)]
    return Candidate(
        cell,
        objective,
        locate,
        [*rows, *(without_letters([i]).row(size) for i in absent)],
        [curve for curve in origins if isinstance(curve, Function)],
        at_working_precision,
        independent=True,
    )
