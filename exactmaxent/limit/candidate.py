"""Points that may be projections, and what is proved about them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TypeAlias

from flint import arb, fmpq

from exactmaxent.formula.terms import Function
from exactmaxent.geometry.decomposition import Cell
from exactmaxent.limit.divergences.divergence import Divergence
from exactmaxent.limit.duality.polytope_solver import PolytopeSolver
from exactmaxent.limit.enclosure import ROUGH_BITS, Enclosure, enclosure, listing_order
from exactmaxent.numeric import real
from exactmaxent.numeric.linear import Row
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.real import Number

# Whether a box, in the coordinates of a search, lies where a candidate is the only minimum.
Basin: TypeAlias = Callable[[Sequence[arb]], bool]


def exactly(p: Sequence[Number]) -> Callable[[int], list[Enclosure]]:
    """The `locate` of a point that is known in closed form."""

    def locate(bits: int) -> list[Enclosure]:
        with precision(bits):
            return list(map(enclosure, p))

    return locate


@dataclass(eq=False)
class Candidate:
    """A member of a closed cell. `locate(bits)` encloses it, on all letters.

    Where `is_alone` accepts p, the candidate is the only minimum among the distributions that
    share its zeros and annul its `rows` and `curves`. `independent` says that each constraint
    that is smooth there holds, and that those which vanish have independent gradients. `regular`
    is set once `closure.is_regular` has proved it. `value` is the exact divergence.
    """

    cell: Cell
    objective: Divergence
    locate: Callable[[int], Sequence[Enclosure]]
    rows: Sequence[Row] = ()
    curves: Sequence[Function] = ()
    is_alone: Callable[[Sequence[Enclosure]], bool] = lambda _: False
    independent: bool = False
    regular: bool = False
    value: Number | None = None
    dimension: int = 0  # of the set of minima that it stands for
    solver: PolytopeSolver | None = None  # if it is the projection on a polytope
    orbit: object = None  # shared by images under symmetries that are proved to be distinct

    def __post_init__(self) -> None:
        self.locate = cache(self.locate)
        if (p := self.exact) is not None:
            self.value = real.total(map(self.objective.term, p, self.q))

    @property
    def q(self) -> Sequence[Number]:
        return self.objective.weights

    @property
    def exact(self) -> list[fmpq] | None:
        p = [x for x in self.locate(ROUGH_BITS) if isinstance(x, fmpq)]
        return p if len(p) == len(self.q) else None

    def divergence(self, bits: int = ROUGH_BITS) -> arb:
        with precision(bits + 16):
            if self.value is not None:
                return real.ball(self.value)
            return sum(map(self.objective.term, map(arb, self.locate(bits)), self.q), arb(0))


def ascending(points: Sequence[Candidate]) -> list[Candidate]:
    """The points in the order in which results list them: by their frequencies."""
    return sorted(points, key=lambda c: listing_order(c.locate(ROUGH_BITS)))


def from_solver(cell: Cell, solver: PolytopeSolver) -> Candidate:
    """The projection that a solver finds on its polytope, as a candidate for a cell."""
    if cell.piece.others:  # a curve can be tested exactly at a rational point
        solver.find_rational(ROUGH_BITS)
    rough = solver.solution(ROUGH_BITS)
    return Candidate(
        cell,
        solver.problem.divergence,
        lambda bits: solver.solution(bits).p,
        solver.tight_rows(rough),
        is_alone=lambda _: not (rough.dimension or rough.doubtful),
        dimension=rough.dimension,
        solver=solver,
    )


@dataclass
class CellMinima:
    """`candidates` holds every minimum that is at or below `ceiling`, if `complete`.

    `fallbacks` are feasible points that are not known to be minima.
    """

    ceiling: arb
    candidates: list[Candidate] = field(default_factory=list)
    fallbacks: list[Candidate] = field(default_factory=list)
    complete: bool = False
    _basins: list[Basin] = field(default_factory=list)

    @property
    def best(self) -> arb:
        """The least divergence among the points, or infinity."""
        points = (*self.candidates, *self.fallbacks)
        return min((point.divergence().mid() for point in points), default=arb.pos_inf())

    def is_known(self, box: Sequence[arb]) -> bool:
        return any(holds(box) for holds in self._basins)

    def add(self, candidate: Candidate, basin: Basin) -> None:
        self._basins.append(basin)
        if candidate.exact is not None:
            self.candidates = [other for other in self.candidates if other.exact != candidate.exact]
        self.candidates.append(candidate)
        self.ceiling = min(self.ceiling, candidate.divergence().upper())

    def add_feasible(self, candidate: Candidate) -> None:
        """It may be no minimum, but it bounds them."""
        if not candidate.divergence() > self.ceiling:
            self.ceiling = min(self.ceiling, candidate.divergence().upper())
            self.fallbacks.append(candidate)
            self.prune()

    def include(self, other: "CellMinima") -> None:
        """Add the points of another search, but not its basins, which are in its coordinates."""
        self.ceiling = min(self.ceiling, other.ceiling)
        self.candidates += other.candidates
        self.fallbacks += other.fallbacks
        self.complete &= other.complete

    def prune(self) -> None:
        """Drop the points that are above the ceiling."""
        for points in (self.candidates, self.fallbacks):
            points[:] = (c for c in points if not c.divergence() > self.ceiling)
