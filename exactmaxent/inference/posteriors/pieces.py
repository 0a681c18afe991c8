"""The pieces of a set that carry a continuous prior: its polytopes of the greatest dimension.

Each piece is a closed rational polytope. Its constraints are its `plane` and its `walls`, and its
support is the letters of its face. Sets that differ by measure zero count as the same.
"""

from collections.abc import Hashable, Iterable, Sequence

from flint import fmpq

from exactmaxent.budget import advance
from exactmaxent.errors import EmptySetError, InputError
from exactmaxent.geometry.decomposition import Cell, cells
from exactmaxent.geometry.polytope import Polytope, Vector
from exactmaxent.geometry.sets import TRUE, All, Any, Condition, Curved, Linear, Region, rejoined
from exactmaxent.numeric import real
from exactmaxent.numeric.linear import Row
from exactmaxent.numeric.real import ZERO

_FEW_WALLS = 6  # with more, dropping the redundant ones would hardly ever open a quicker route
_STEPS_OF_A_FACE = 20


def opposite(row: Vector) -> Vector:
    return tuple(-a for a in row)


def key(piece: Polytope) -> Hashable:
    """A value that is equal for two pieces only if they are the same set."""
    return tuple(piece.face.letters), piece.plane, piece.walls


def has_interior(plane: Sequence[Vector], walls: Sequence[Vector]) -> bool:
    """Whether some p on the plane is positive at every letter and on each of one or more walls."""
    advance("Splitting the set", steps=_STEPS_OF_A_FACE)
    size, signed = len(walls[0]), [False] * len(plane) + [True] * len(walls)
    letters, loose = Polytope.of_rows(size, [*plane, *walls], signed).face
    return len(letters) == size and len(loose) == len(walls)


def _piece(within: Polytope, plane: Sequence[Vector], walls: Iterable[Vector]) -> Polytope:
    """The piece with these rows on the face of `within`, less the walls that others imply."""
    kept = [wall for wall in dict.fromkeys(walls) if min(wall) < 0]
    for wall in list(kept) if len(kept) <= _FEW_WALLS else ():
        others = [other for other in kept if other != wall]
        if not has_interior(plane, [*others, opposite(wall)]):
            kept = others
    letters = within.face.letters
    rows = [(row, "==") for row in plane] + [(row, ">=") for row in kept]
    constraints = [Linear(dict(zip(letters, u, strict=True)), side, ZERO) for u, side in rows]
    return Polytope(within.size, constraints, letters)


def _rational(row: Row) -> Vector:
    """The row itself, or a positive multiple of it that is rational."""
    values = list(map(real.simplified, row))
    if irrational := next((a for a in values if not isinstance(a, fmpq)), None):
        scale = real.sign(irrational) / irrational
        values = [real.simplified(a * scale) for a in values]
    rationals = tuple(a for a in values if isinstance(a, fmpq))
    if len(rationals) < len(values):
        raise InputError(
            "A posterior is integrated over rational polytopes, but a constraint has an "
            "irrational number. Round it to a fraction, or list candidates."
        )
    return rationals


def closure(cell: Cell) -> Polytope:
    """The piece of a cell. Raises InputError if that is curved."""
    if cell.curved:
        raise InputError(
            "A posterior is integrated over polytopes and their unions, but this set is curved. "
            "State it by linear constraints, or list candidates. On the whole simplex, an event "
            "may also bound one ratio of products, as p1*p4 > 2*p2*p3 does."
        )
    polytope = cell.polytope
    rows = list(map(_rational, polytope.face_rows))
    plane, walls = ([rows[j] for j in part] for part in (polytope.fixed, polytope.face.loose))
    return _piece(polytope, plane, walls)


def _vanishes_rarely(curved: Curved, polytope: Polytope) -> bool:
    """Whether its function is a nonzero polynomial on the polytope, and so 0 on measure zero."""
    return bool(Cell(polytope, (), TRUE).chart().form(curved.function))


def _dimension(cell: Cell) -> int:
    """An upper bound on the dimension of a cell, which is exact for a polytope."""
    is_thin = any(c.relation == "==" and _vanishes_rarely(c, cell.polytope) for c in cell.curved)
    return cell.polytope.dimension - is_thin


def _outside(piece: Polytope, other: Polytope) -> list[Polytope]:
    """The piece less the other, split by the first wall of the other that a point is beyond."""
    plane, walls = piece.plane, piece.walls
    if (piece.face.letters, plane) != (other.face.letters, other.plane):
        return [piece]
    if other.walls and not has_interior(plane, walls + other.walls):
        return [piece]
    parts = ([*walls, *other.walls[:j], opposite(wall)] for j, wall in enumerate(other.walls))
    return [_piece(piece, plane, part) for part in parts if has_interior(plane, part)]


def disjoint(pieces: Sequence[Polytope]) -> list[Polytope]:
    """Pieces with the same union, of which no two overlap."""
    found = []
    for j, piece in enumerate(pieces):
        parts = [piece]
        for other in pieces[:j]:
            advance("Splitting the set")
            parts = [rest for part in parts for rest in _outside(part, other)]
        found += parts
    return found


def top_part(region: Region) -> list[Polytope]:
    """The closures of the region's cells of greatest dimension. They may overlap."""
    found = [(cell, _dimension(cell)) for cell in cells(region, range(region.size))]
    if not found:
        raise EmptySetError("The model is empty: no distribution satisfies where. Loosen it.")
    top = max(dimension for _, dimension in found)
    closures = (closure(cell) for cell, dimension in found if dimension == top)
    return list({key(piece): piece for piece in closures}.values())


def _filled(condition: Condition, piece: Polytope) -> Condition:
    """The condition, with each `!=` that holds almost everywhere on the piece taken as true."""
    if isinstance(condition, All | Any):
        return rejoined(condition, (_filled(part, piece) for part in condition.parts))
    if isinstance(condition, Curved) and condition.relation == "!=":
        return TRUE if _vanishes_rarely(condition, piece) else condition
    return condition


def meet(piece: Polytope, event: Region) -> list[Cell]:
    """Cells whose union is the part of the piece that lies in the event."""
    both = Region(event.size, All((*piece.constraints, _filled(event.condition, piece))))
    return [cell for cell in cells(both, piece.support) if _dimension(cell) == piece.dimension]
