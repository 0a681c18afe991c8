"""Every projection on a set of any kind, for any divergence, with what is proved about them.

The set is cut into cells. The projection on a cell's polytope, its *start*, bounds the cell from
below, and is its minimum if it meets the curves too. Any other cell is searched, unless its start
is above the *ceiling*: the least divergence that has been met. The lowest points of all cells are
projections once their ties are proved, and `curved.closure` shows each to lie in the closure.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice
from typing import NamedTuple

from flint import arb

from exactmaxent import costs
from exactmaxent.budget import Cost, current
from exactmaxent.errors import EmptySetError, InputError, TooExpensiveError
from exactmaxent.formula.comparisons import SIGNS
from exactmaxent.geometry.decomposition import Cell, cells
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.geometry.sets import Region
from exactmaxent.limit import symmetry
from exactmaxent.limit.candidate import Candidate, CellMinima, exactly, from_solver
from exactmaxent.limit.curved.absolute import project_by_signs
from exactmaxent.limit.curved.closure import is_member, is_regular, side
from exactmaxent.limit.curved.frequency_search import search_frequencies
from exactmaxent.limit.curved.level_sets import (
    far_vertices,
    information_level,
    level_of,
    may_spread,
)
from exactmaxent.limit.curved.local import rational_twins
from exactmaxent.limit.divergences.divergence import Divergence, SearchableDivergence
from exactmaxent.limit.duality.polytope_solver import PolytopeSolver
from exactmaxent.limit.enclosure import ROUGH_BITS
from exactmaxent.limit.means.data_processing import has_groups
from exactmaxent.limit.means.mean_search import search_means
from exactmaxent.limit.permutations import Symmetries
from exactmaxent.limit.polytope_projection import solver_on
from exactmaxent.numeric import real
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.real import Number

_UNDECIDED_TIE = (
    "These points agree in divergence to 1000 digits, but are not proved tied or distinct."
)

_NOT_LOWEST = "This level is the best that was found; it is not proved to be the global minimum."
_NOT_GLOBAL = "This point is the best that was found; it is not proved to be the global minimum."

_MAX_IMAGES = 1000
_BISECTIONS = 30
_LOW_DIMENSION = 3
_MANY_LETTERS = 40


class Minimum(NamedTuple):
    """The minima of `objective` on `region`, which is the union of the `cells`.

    `points` has the candidates that stand for each projection, one from each cell that holds it.
    `doubt` says what could not be proved. `level` is set if the projections are all the p of the
    set with that divergence; they lie in the `level_cells`, and `points` is then empty.
    """

    region: Region
    objective: Divergence
    cells: list[Cell]
    points: list[list[Candidate]]
    doubt: str | None = None
    level: Number | None = None
    level_cells: Sequence[Cell] = ()

    @property
    def may_be_many(self) -> bool:
        """Whether a point that is not proved may lie in a continuum of equal divergence."""
        return bool(self.doubt) and any(map(may_spread, chain(*self.points)))


def _with_exact_points(found: CellMinima) -> CellMinima:
    """Each candidate that is proved to be a rational point gives way to that point."""
    for k, point in enumerate(found.candidates):
        twins = (twin for twin in rational_twins(point) if symmetry.relation(point, twin) == "same")
        found.candidates[k] = next(twins, point)
    return found


def _search(start: Candidate, ceiling: arb) -> CellMinima:
    """The search in the frequencies also finds singular points, but needs few letters.

    On some sets it is the slower one even then.
    """
    dimension = start.cell.polytope.dimension
    in_frequencies = cache(partial(search_frequencies, start, ceiling))
    found = search_means(start, ceiling, few=True) if 1 < dimension <= _LOW_DIMENSION else None
    is_small = dimension <= _LOW_DIMENSION and not has_groups(start.cell)
    if is_small and not (found and found.complete) and in_frequencies().complete:
        return in_frequencies()
    if (found := found or search_means(start, ceiling)) is None:
        return in_frequencies()
    if found.complete:
        return _with_exact_points(found) if dimension <= 2 * _LOW_DIMENSION else found
    if dimension > (2 * _LOW_DIMENSION if found.best.is_finite() else _MANY_LETTERS):
        return found
    other = in_frequencies()
    if not other.complete:
        other.include(found)
    return other


def lowest_points(region: Region, support: Sequence[int], objective: Divergence) -> Minimum:
    """Every minimum of a divergence on the closure of the part of a set that lies on the support.

    Raises EmptySetError if there is proved to be none.
    """
    # Only a degenerate polynomial needs expanding, and on many letters that is slow.
    many = len(support) > _MANY_LETTERS and isinstance(objective, SearchableDivergence)
    with precision(ROUGH_BITS):
        if (polytope := Polytope.of(region, support)) is not None:
            solver = solver_on(objective, polytope)  # it says why a polytope is empty
            point = from_solver(Cell(solver.problem.polytope, (), region.pieces[0]), solver)
            point.regular = True
            return Minimum(region, objective, [point.cell], [[point]])
        if (signed := project_by_signs(region, support, objective)) is not None:
            return Minimum(region, objective, [signed.cell], [[signed]])
        entries = sum(region.size * (1 + len(piece.linear)) for piece in region.alternatives)
        current().require(
            Cost(entries * costs.RATIONAL, 100.0 * entries),
            f"Projecting on {len(region.alternatives)} parts of a set on {region.size} letters",
        )
        for quickly in (True, False) if many else (False,):
            pieces = list(cells(region, support, quickly=quickly))
            if (found := _minimum(region, objective, pieces, settle=not quickly)) is not None:
                return _symmetric(found, Symmetries(region, support, objective.weights))
    raise TooExpensiveError(
        "No point of the set was found, and it could not be proved empty. It may be a single "
        "irrational point, or have a continuum of projections. Loosen a constraint slightly."
    )


def _symmetric(found: Minimum, symmetries: Symmetries) -> Minimum:
    """With every image of its points. A minimum that is proved has them already."""
    if found.doubt is None or not found.points:
        return found
    more = symmetry.images([point[0] for point in found.points], symmetries, _MAX_IMAGES + 1)
    doubt = found.doubt
    if len(more) > _MAX_IMAGES:
        doubt += " Permutations of the letters give further points, too many to list."
    return found._replace(points=[*found.points, *([c] for c in more[:_MAX_IMAGES])], doubt=doubt)


def _restricted(pieces: list[Cell], objective: Divergence) -> list[Cell]:
    """The cells on whose polytopes the divergence can be finite, cut down to that part."""
    if not isinstance(objective, SearchableDivergence) and any(cell.curved for cell in pieces):
        raise InputError(
            f"The {objective.name} projection is found on polytopes and their unions, but this set "
            "is curved. State it with linear constraints, or use maxprob and expoc at finite n."
        )
    parts = ((cell, objective.restricted(cell.polytope)) for cell in pieces)
    return [cell._replace(polytope=polytope) for cell, polytope in parts if polytope is not None]


def _meets_the_curves(start: Candidate) -> bool:
    """With < read as <=, or else as a limit of points that meet them."""
    weakly = (side(c.function, start) in (0, *SIGNS[c.relation]) for c in start.cell.curved)
    return all(weakly) or is_regular(start)


def _crossings(cell: Cell, level: Number, start: Candidate) -> CellMinima:
    """The minima on a cell, which are known to be where a segment in it crosses a level."""
    found = search_frequencies(start, arb.pos_inf())
    for points in (found.candidates, found.fallbacks):
        points[:] = (replace(point, cell=cell, value=level) for point in points)
    return found


def _searched(starts: list[Candidate]) -> tuple[CellMinima, list[tuple[Number, Cell]]]:
    """What lies at or below the last ceiling: the points, and the levels with their cells."""
    flat = (start.divergence().upper() for start in starts if not start.cell.curved)
    found, levels = CellMinima(min(flat, default=arb.pos_inf()), complete=True), []
    for start in sorted(starts, key=lambda start: start.divergence().mid()):
        if start.divergence() > found.ceiling:
            continue
        if _meets_the_curves(start):
            found.include(CellMinima(start.divergence().upper(), [start], complete=True))
        elif (part := information_level(start)) and part[1].cell.polytope.dimension == 1:
            found.include(_crossings(start.cell, *part))
        elif (level := part[0] if part else level_of(start)) is not None:
            found.include(CellMinima(real.ball(level).upper(), complete=True))
            levels.append((level, start.cell))
        else:
            found.include(_search(start, found.ceiling))
    found.prune()
    return found, [pair for pair in levels if not real.ball(pair[0]) > found.ceiling]


def _some_members(start: Candidate) -> Iterator[Candidate]:
    """The first far vertex that is in the cell, moved towards a rational start by bisection."""
    for inner in islice(filter(is_member, far_vertices(start)), 1):
        outside = start.exact
        for _ in range(_BISECTIONS):
            if outside is None or (inside := inner.exact) is None:
                break
            p = [(a + b) / 2 for a, b in zip(inside, outside, strict=True)]
            middle = Candidate(start.cell, start.objective, exactly(p))
            inner, outside = (middle, outside) if is_member(middle) else (inner, p)
        yield inner


def _minimum(
    region: Region, objective: Divergence, pieces: list[Cell], *, settle: bool
) -> Minimum | None:
    """None if no point is found. With `settle`, any member will do as an unproved answer."""
    finite = _restricted(pieces, objective)
    starts = [from_solver(cell, PolytopeSolver(objective, cell.polytope)) for cell in finite]
    result, (found, levels) = partial(Minimum, region, objective, finite), _searched(starts)
    candidates = found.candidates
    if levels:
        doubt = None if found.complete and not candidates else _NOT_LOWEST
        return result([], doubt, *_lowest_level(levels))
    if found.complete and not candidates:
        if len(finite) < len(pieces):
            raise objective.empty_error()
        raise EmptySetError(
            "The set is empty: no distribution on the possible letters meets the constraints. "
            "Loosen one."
        )
    if not found.complete:
        candidates = [*candidates, *found.fallbacks]
        if settle and not candidates:
            candidates = [member for start in starts for member in _some_members(start)]
        if not candidates:
            return None
        candidates = symmetry.without_repeats(candidates)
    points, decided = symmetry.lowest(candidates)
    solvers = [c.solver for c in chain(*points) if c.solver and not decided]
    if sum(solver.find_rational(ROUGH_BITS) for solver in solvers):
        # The exact values at rational points can prove a tie that no symmetry explains.
        exact = [from_solver(c.cell, c.solver) if c.solver else c for c in chain(*points)]
        points, decided = symmetry.lowest(exact)
    for candidate in chain(*points):
        candidate.regular = is_regular(candidate)
    return result(points, _doubt(points, decided) if found.complete else _NOT_GLOBAL)


def _lowest_level(levels: list[tuple[Number, Cell]]) -> tuple[Number, list[Cell]]:
    lowest = real.least(levels, lambda a, b: a[0] - b[0])
    return lowest[0][0], [cell for _, cell in lowest]


def _doubt(points: list[list[Candidate]], decided: bool) -> str | None:
    """What keeps the minima on the closed relaxation from being proved projections."""
    if any(c.dimension and not is_regular(c, with_room=True) for c in chain(*points)):
        return "These points are the best, but the full set of projections is not known."
    if not decided:
        return _UNDECIDED_TIE
    if not all(any(c.regular or is_member(c) for c in point) for point in points):
        return (
            "This is the projection with < and > read as <= and >=, and with each formula taken "
            "as defined; it is not proved to lie in the closure."
        )
    return None
