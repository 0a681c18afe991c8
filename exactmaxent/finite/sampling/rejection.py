"""Draws at any n, by rejection from polytopes that cover the set.

Each polytope has a proposal, and is picked in proportion to that proposal's mass. A type is kept if
it lies in the set, and in no earlier piece of it. The number of trials for each draw does not grow
with n under linear constraints. A pilot run with a fixed seed estimates it.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from random import Random
from typing import NamedTuple

from flint import arb, fmpq

from exactmaxent.budget import Cost, OutOfStepsError
from exactmaxent.costs import FUNCTION, PROJECTION, STEP
from exactmaxent.finite.affordable import MARGIN
from exactmaxent.finite.sampling import inversion
from exactmaxent.finite.sampling.proposals import Proposal
from exactmaxent.finite.sampling.random_bits import is_below, uniform
from exactmaxent.finite.search.branching import is_feasible
from exactmaxent.finite.sections import contains
from exactmaxent.finite.straighten import loosened
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry.sets import All, Linear, Region
from exactmaxent.geometry.system import System
from exactmaxent.numeric.precision import floor_mid, precision
from exactmaxent.numeric.real import ONE
from exactmaxent.problem.law import Counts, SeparableLaw
from exactmaxent.routes import Plan, cheapest

Drawing = Plan[Callable[[Random], list[Counts]]]

_WORK = "Drawing the types"
_SHARE_BITS = 40
_PILOT_DRAWS, _PILOT_TRIALS = 8, 300
_PILOT_SHARE = 1 / 60  # of the budget
_SHORT_PILOT, _LONG_PILOT = 0.05, 60.0  # estimated seconds
_LONGEST_TOTAL = 10**290  # the floats that steer must hold it
_SEARCH_STEPS = 5000
_MAX_SPLITS = 100
_CELLS = 40  # about how many times longer it takes to prepare the cells of a curved set
_MAX_CURVED_PIECES = 8


class _PiecePart(NamedTuple):
    """A polytope within the piece with this number."""

    piece: int
    linear: tuple[Linear, ...]
    proposal: Proposal
    log_mass: arb


def _may_have_type(working: WorkingSet, system: System) -> bool:
    """A short search only. An empty part would waste trials, and change no draw."""
    try:
        return is_feasible(system, working.law, working.budget.probe(_SEARCH_STEPS))
    except OutOfStepsError:
        return system.solutions()[0] is not None


def _parts(
    working: WorkingSet, piece: int, linear: tuple[Linear, ...], alone: bool
) -> Iterator[_PiecePart]:
    """The part with these constraints, unless it is found to have no type."""
    system = working.system(All(linear))
    if system is not None and _may_have_type(working, system):
        proposal = Proposal(working, system, alone)
        with precision(proposal.bits):
            log_mass = proposal.log_mass()
        yield _PiecePart(piece, linear, proposal, log_mass)


def _linear(working: WorkingSet, piece: All) -> tuple[Linear, ...]:
    """The constraints of a polytope that holds the piece. Its inequalities are rational."""
    return tuple(loosened(c, working.region.size, working.n) for c in piece.linear)


def _cover(working: WorkingSet, pieces: Sequence[All], in_cells: bool) -> list[_PiecePart]:
    """Parts that divide the pieces' polytopes among them, or with `in_cells` follow their curves.

    A log-convex factor can be far higher at 0 than where its mass is. A letter like that is solved
    for only in a part that keeps its count large.
    """
    polytopes = [(j, _linear(working, piece)) for j, piece in enumerate(pieces)]
    if in_cells:
        from exactmaxent.finite.sampling.curved_cells import curved_cells  # it imports NumPy

        polytopes = [
            (j, (*own, *cell)) for j, own in polytopes for cell in curved_cells(working, pieces[j])
        ]
    parts = [part for j, own in polytopes for part in _parts(working, j, own, len(polytopes) == 1)]
    for _ in range(_MAX_SPLITS):
        worst = max(parts, key=lambda part: part.log_mass.mid(), default=None)
        if worst is None or worst.proposal.spike is None:
            break
        parts = [part for part in parts if part is not worst]
        letter, count = worst.proposal.spike
        for relation in ("<", ">="):
            side = Linear({letter: ONE}, relation, fmpq(count, working.n))
            parts += _parts(working, worst.piece, (*worst.linear, side), False)
    return parts


class _Mixture:
    """Trials that give each type of the set a chance in proportion to its weight."""

    def __init__(self, working: WorkingSet, pieces: Sequence[All], parts: list[_PiecePart]) -> None:
        self._working, self._parts = working, parts
        self._tests = [
            (system, system and system.others and Region(system.size, All(system.others)))
            for system in map(working.system, pieces)
        ]
        self._bits = max(part.proposal.bits for part in parts)
        with precision(self._bits):
            self._level = (max(part.log_mass.mid() for part in parts) - 0.7 * _SHARE_BITS).mid()
            shares = [(part.log_mass - self._level).exp() for part in parts]
            self._floors = [floor_mid(share.lower()) for share in shares]
            roofs = (floor_mid(share.upper()) + 1 for share in shares)
            self._before = list(accumulate(roofs, initial=0))
        self.seconds = 0.0  # estimated, for the trials so far

    def _holds(self, piece: int, counts: Counts) -> bool:
        system, rest = self._tests[piece]
        if system is None:
            return False
        self.seconds += (1 + len(system.ranges)) * (1 + len(counts) / 10) * FUNCTION
        if not system.holds(counts):
            return False
        if rest:
            self.seconds += (20 + 3 * len(counts)) * FUNCTION
        return not rest or contains(rest, counts, self._working.budget)

    def _picked(self, source: Random) -> _PiecePart | None:
        """Each part, with a chance in proportion to its mass."""
        if len(self._parts) == 1:
            return self._parts[0]
        cell = uniform(source, self._before[-1])
        j = bisect_right(self._before, cell) - 1
        part, height = self._parts[j], cell - self._before[j]
        if height < self._floors[j] or is_below(
            source, height, lambda: (part.proposal.log_mass() - self._level).exp(), self._bits
        ):
            return part
        return None

    def trial(self, source: Random) -> Counts | None:
        if (part := self._picked(source)) is None:
            return None
        self.seconds += part.proposal.operations * STEP
        counts = part.proposal.trial(source)
        # A trial may miss an inequality that its part was likely to meet anyway.
        if counts is None or not part.proposal.system.holds(counts):
            return None
        if not self._holds(part.piece, counts):
            return None
        return None if any(self._holds(j, counts) for j in range(part.piece)) else counts

    def drawn(self, source: Random, size: int, seconds: float = math.inf) -> list[Counts]:
        """So many types, or fewer if the trials are estimated to have taken `seconds`."""
        found: list[Counts] = []
        self.seconds = 0.0
        while len(found) < size and self.seconds < seconds:
            self._working.budget.check(_WORK, len(found) / size)
            if (counts := self.trial(source)) is not None:
                found.append(counts)
        return found


def _setup_seconds(working: WorkingSet, pieces: Sequence[All]) -> float:
    """The time of centring, which evaluates each kind of unknown for every bit or two of n."""
    kinds = 0
    for system in filter(None, (working.system(All(_linear(working, c))) for c in pieces)):
        rows = [c.row for c in (*system.equalities, *system.coupling)]
        if any(abs(a) * working.n > _LONGEST_TOTAL for row in rows for a in row.values()):
            return math.inf
        traits = (
            (working.law.weights[i], system.limits.get(i), *(row.get(i) for row in rows))
            for i in system.letters
        )
        kinds += (len(set(traits)) + len(rows)) * (2 + bool(system.coupling))
    return kinds * (2 + working.n.bit_length() / 2) * PROJECTION


def _planned(
    working: WorkingSet, pieces: Sequence[All], size: int, rival: float, in_cells: bool = False
) -> Drawing | None:
    """None if a pilot draws no type, in less time than a `rival` plan is thought to take."""
    if not (parts := _cover(working, pieces, in_cells)):
        return Plan(Cost(0), lambda _: [])
    mixture, seconds = _Mixture(working, pieces, parts), working.budget.seconds
    worthwhile = max(min(_PILOT_DRAWS * min(seconds, rival) / size, rival / 2), _SHORT_PILOT)
    pilot = min(seconds * _PILOT_SHARE, worthwhile, _LONG_PILOT)
    trials = _PILOT_TRIALS * parts[0].proposal.operations * STEP
    pilot = max(pilot, min(trials, seconds / MARGIN))
    if not (found := len(mixture.drawn(Random(0), _PILOT_DRAWS, pilot))):
        return None
    each = mixture.seconds * (found + 1) / found**2  # few draws may have been luck
    cost = Cost(1.3 * size * each)
    return Plan(cost, lambda source: mixture.drawn(source, size))


def plan(working: WorkingSet, size: int) -> Drawing | None:
    """The polytopes that are quickest to prepare are tried first.

    Those are the constraints that all pieces share, then the linear constraints of each piece, and
    last the cells that follow its curved ones.
    """
    if not isinstance(working.law, SeparableLaw):
        return None
    region, budget, best = working.region, working.budget, None
    rival = inversion.plan(working, size).cost.seconds
    setup = _setup_seconds(working, region.pieces)
    if len(region.pieces) > 1 and setup < math.inf:
        best = _planned(working, region.coarse_pieces(1), size, min(rival, setup))
    if setup > budget.seconds / MARGIN or (best is not None and best.cost.seconds < 2 * setup):
        return best
    cells = _CELLS * setup
    if region.is_linear or len(region.alternatives) > _MAX_CURVED_PIECES:
        cells = math.inf
    if cells < min(rival, budget.seconds / MARGIN):
        best = cheapest([best, _planned(working, region.pieces, size, cells)], budget)
        if best is None or best.cost.seconds > cells:
            closer = _planned(working, region.alternatives, size, rival, in_cells=True)
            best = cheapest([best, closer], budget)
        if best is not None:
            return best
    return cheapest([best, _planned(working, region.pieces, size, rival)], budget)
