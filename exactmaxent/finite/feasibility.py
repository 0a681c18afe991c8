"""Whether a working set has a type, which n have one, and why there is none."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from flint import fmpq, fmpz

from exactmaxent.budget import checkpoint
from exactmaxent.errors import EmptySetError, TooExpensiveError, clip
from exactmaxent.finite.enumeration import Enumeration
from exactmaxent.finite.search.branching import is_feasible
from exactmaxent.finite.straighten import straightened
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry.infeasibility import why_empty
from exactmaxent.geometry.lattice import Lattice
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.geometry.sets import Curved, Linear
from exactmaxent.geometry.sets import constraints as leaves
from exactmaxent.geometry.system import reduced_row
from exactmaxent.numeric.real import ONE, ZERO

_LOOKING = "Looking for an n that has a type"
_MAX_STEPS = 25_000  # of the search on each side


class Core(NamedTuple):
    """The part of a polytope that holds all its types, and in which they are dense.

    Every n with a type is a multiple of `period`, and every large multiple has one; it is None
    if no n has. `smaller` says that irrational data leave the types only a thinner polytope.
    """

    constraints: list[Linear]
    period: int | None
    smaller: bool


def rational_core(constraints: Sequence[Linear], size: int, letters: Sequence[int]) -> Core | None:
    """The part of a polytope in which its types are dense; None if it is not known.

    The constraints that hold with equality are split until all of them are rational.
    The affine hull is then rational, so rational points are dense in the relative interior, and
    adding multiples of one to any integer solution reaches the set.
    """
    current, dimensions = list(constraints), []
    while True:
        if (polytope := Polytope(size, current, letters)).is_empty:
            return Core(current, None, True)
        face, tight = polytope.face, [current[j] for j in polytope.fixed]
        dimensions.append(polytope.dimension)
        if all(isinstance(v, fmpq) for c in tight for v in (c.target, *c.slopes.values())):
            break
        splits = [Linear(c.slopes, "==", c.target).on_rationals for c in tight]
        if None in splits:
            return None
        current = [c for split in splits for c in split or ()] + [current[j] for j in face.loose]
    reduced = [reduced_row(constraint, set(face.letters)) for constraint in tight]
    lattice = Lattice({i: [1, *(row.get(i, 0) for row, _ in reduced)] for i in face.letters})
    period = lattice.period([1, *(mean for _, mean in reduced if isinstance(mean, fmpq))])
    return Core(current, period, dimensions[-1] < dimensions[0])


def has_type(working: WorkingSet) -> bool:
    """Whether the working set holds a type."""
    if working.law.is_linked or any(system.others for system in working.systems):
        return any(Enumeration(working).lines())
    return any(is_feasible(system, working.law, working.budget) for system in working.systems)


def proved_zeros(working: WorkingSet, totals: list[Any]) -> list[Any]:
    """The sums, with an exact 0 for each moment whose letters no type has.

    A difference of balls cannot show that, but a search can.
    """
    size = working.region.size

    def occurs(index: int) -> bool:
        letters: tuple[int, ...] = ()  # the mass comes first, then the letters, then their pairs
        if index > size:
            letters = divmod(index - size - 1, size)
        elif index:
            letters = (index - 1,)
        seen = (Linear({i: ONE}, ">", ZERO) for i in letters)
        return has_type(working.cut(*seen))

    return [
        t if isinstance(t, fmpz) or t > 0 or occurs(k) else fmpz(0) for k, t in enumerate(totals)
    ]


def _nearest(working: WorkingSet, period: int) -> list[int]:
    """The nearest n on each side that has a type, as far as a short search finds them."""
    found, last = [], working.law.most_draws or 10**120
    for sizes in (
        range((working.n - 1) // period * period, 0, -period),
        range(working.n // period * period + period, last + 1, period),
    ):
        probing = working.asked(budget=working.budget.probe(_MAX_STEPS))
        with suppress(TooExpensiveError):
            for n in sizes:
                probing.budget.check(_LOOKING, steps=5)
                if has_type(replace(probing, n=n)):
                    found.append(n)
                    break
    checkpoint(_LOOKING)  # only the steps may have cut the search short
    return found


def explain(working: WorkingSet, depends_on_n: bool) -> EmptySetError:
    """The error for a working set with no type: its cause, and the nearest n that have one."""
    working = straightened(working, at_any_n=True)
    size, n = working.region.size, working.n
    is_whole = len(working.letters) == size and not working.caps
    empty = f"The set has no {'type' if is_whole else 'type of positive probability'} at n = {n}"
    if working.law.is_linked:
        return EmptySetError(
            f"No path of {n} steps that the chain can take has its frequencies in the set. "
            "Try another n or another start, or loosen the constraints."
        )
    core = None
    if (polytope := Polytope.of(working.region, working.letters)) is not None:
        if error := why_empty(polytope):
            return error
        if not depends_on_n:
            core = rational_core(polytope.constraints, size, working.letters)
    if core is None:
        advice = "Try another n, or loosen the constraints."
        tests = (c for c in leaves(working.region.condition) if isinstance(c, Curved))
        if any(test.function.entropic for test in tests):
            advice += " Entropy and divergence are in nats."
        return EmptySetError(f"{empty}. {advice}")
    if (step := core.period) is None:
        return EmptySetError(
            f"{empty}, nor at any other n: no rational frequencies meet the constraints. "
            "Use an interval in place of an equality."
        )
    cause = f": n must be a multiple of {clip(step)}" if n % step else ""
    nearest = _nearest(working, step)
    if not nearest and working.law.most_draws is not None:
        return EmptySetError(f"{empty}{cause}. Loosen the constraints, or put in more balls.")
    if not nearest:
        return EmptySetError(
            f"{empty}{cause}. Every large enough multiple of {clip(step)} has one."
        )
    names = " and ".join(map(clip, nearest))
    verb = "work are" if len(nearest) > 1 else "works is"
    return EmptySetError(f"{empty}{cause}. The nearest n that {verb} {names}.")
