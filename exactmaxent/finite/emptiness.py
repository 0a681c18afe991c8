"""Why a working set has no type of positive probability, and which n would have one."""

from collections.abc import Sequence
from dataclasses import replace

from flint import fmpq

from exactmaxent.budget import Budget
from exactmaxent.errors import EmptySetError, TooExpensiveError
from exactmaxent.finite.lattice import Lattice
from exactmaxent.finite.modes.search import Search
from exactmaxent.finite.route import WorkingSet
from exactmaxent.finite.system import reduced_row
from exactmaxent.limit.face import find_face, homogeneous, infeasibility
from exactmaxent.problem.sets import Linear


def rational_constraints(constraints: Sequence[Linear]) -> list[Linear] | None:
    """Constraints with rational slopes that the same types satisfy, if such are known."""
    parts = [constraint.on_rationals for constraint in constraints]
    return None if None in parts else [linear for part in parts for linear in part or ()]


def period(constraints: Sequence[Linear], size: int, letters: Sequence[int]) -> int | None:
    """The d such that every n with a type is a multiple of d, and every large multiple has one.

    The slopes must be rational. None means that no n has a type.
    """
    rows, signed = homogeneous(constraints, size)
    face = find_face(rows, signed, letters)
    tight = [c for j, c in enumerate(constraints) if j not in face.loose]
    if not face.letters or any(c.relation in ("<", ">") for c in tight):
        return None
    reduced = [reduced_row(constraint, face.letters) for constraint in tight]
    means = [mean for _, mean in reduced if isinstance(mean, fmpq)]
    if len(means) < len(reduced):
        return None
    lattice = Lattice({i: [1, *(row.get(i, 0) for row, _ in reduced)] for i in face.letters})
    return lattice.period([1, *means])


def has_type(working: WorkingSet) -> bool:
    """For a union of polytopes."""
    law = working.law
    return any(Search(system, law, law, working.budget).leaves for system in working.systems)


def _nearest(working: WorkingSet, step: int) -> list[int]:
    """The nearest n on each side that has a type, as far as a short search finds them."""
    found = []
    for sizes in (range((working.n - 1) // step * step, 0, -step), range(working.n // step * step + step, 10**120, step)):
        hurry = Budget(0.4)
        try:
            for n in sizes:
                hurry.check("")
                if has_type(replace(working, n=n, budget=hurry)):
                    found.append(n)
                    break
        except TooExpensiveError:
            pass
    return found


def explain(working: WorkingSet, depends_on_n: bool) -> EmptySetError:
    size, n = working.region.size, working.n
    kind = "type" if len(working.letters) == size else "type of positive probability"
    empty = f"The set has no {kind} at n = {n}"
    constraints = working.region.polytope
    if constraints is not None and (error := infeasibility(constraints, size, working.letters)):
        return error
    rational = None if constraints is None or depends_on_n else rational_constraints(constraints)
    if rational is None:
        return EmptySetError(f"{empty}. Try another n, or loosen the constraints.")
    step = period(rational, size, working.letters)
    if step is None:
        return EmptySetError(
            f"{empty}, nor at any other n: no rational frequencies meet the constraints. "
            "Use an interval in place of an equality."
        )
    cause = f": n must be a multiple of {step}" if n % step else ""
    nearest = _nearest(working, step)
    if not nearest:
        return EmptySetError(f"{empty}{cause}. Every large enough multiple of {step} has one.")
    names = " and ".join(map(str, nearest))
    verb = "work are" if len(nearest) > 1 else "works is"
    return EmptySetError(f"{empty}{cause}. The nearest n that {verb} {names}.")
