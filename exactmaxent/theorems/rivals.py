"""`rivals`: the selections that the papers discuss, side by side over n."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from flint import fmpq

from exactmaxent.budget import Budget
from exactmaxent.display.cells import Cell, Math, Rounded, prose
from exactmaxent.display.result import Result, indexed
from exactmaxent.display.table import Table
from exactmaxent.errors import InputError, UndecidedError
from exactmaxent.finite.modes.divergences import selected
from exactmaxent.finite.modes.ties import Types
from exactmaxent.finite.questions import asking, expoc, maxprob
from exactmaxent.finite.results import N
from exactmaxent.finite.sections import contains
from exactmaxent.limit.questions import iprojection
from exactmaxent.limit.results import Projection
from exactmaxent.numeric.ball import Ball, check_digits
from exactmaxent.numeric.rational import Exact, readable, to_rational
from exactmaxent.problem import inputs
from exactmaxent.problem.problem import Problem, require_independent
from exactmaxent.theorems.means import nearest

_SHOWN_TIES = 6


class Selection(NamedTuple):
    """`types` holds all that tie, and is None for ExpOc, which need not be a type."""

    n: int
    name: str
    types: Types | None
    frequencies: tuple[Exact | Ball, ...]
    distance: Ball
    in_set: bool | None


@dataclass(frozen=True, repr=False, eq=False)
class Rivals(Result):
    rows: tuple[Selection, ...]
    limit: Projection
    digits: int
    notes: tuple[str, ...]

    def table(self) -> Table:
        spec, size = f".{self.digits}f", len(self.limit.points[0])
        rows: list[tuple[Cell, ...]] = [
            (
                n,
                name,
                *(Rounded(p, spec) for p in frequencies),
                distance,
                types.size if types else None,
                inside,
            )
            for n, name, types, frequencies, distance, inside in self.rows
        ]
        rows += [
            (None, "I-projection", *(Rounded(p, spec) for p in point), None, None, None)
            for point in self.limit.points
        ]
        note = prose(r"The distance is the total variation from the nearest I-projection.")
        columns: tuple[str | Math, ...] = (
            N,
            "selection",
            *indexed("p", size),
            "distance",
            "ties",
            "in set",
        )
        return Table(
            "Rival selections", columns, tuple(rows), (note, *self.notes, *self.limit.notes), keys=2
        )


def _rounded(point: Sequence[Ball], n: int) -> Types | None:
    try:
        return Types([tuple(round(p * n) for p in point)])
    except UndecidedError:
        return None


def rivals(
    problem: Problem, n: Any, *, order: Any = 2, digits: int = 6, budget: float | None = None
) -> Rivals:
    """MaxProb, ExpOc, n p̂ rounded, and the types of least I, J, L and Tsallis divergence.

    `order` is that of the Tsallis divergence, and `budget` the seconds for each selection.
    """
    require_independent(problem, "rivals")
    sizes, digits, a = inputs.sample_sizes(n), check_digits(digits), to_rational(order, "The order")
    if not 0 < a <= 20 or a == 1:
        raise InputError(
            f"The order is {readable(a)}, but it must be above "
            f"0 and up to 20. Order 1 is I-divergence."
        )
    working_digits = digits + 10 + len(str(max(sizes)))
    limit = iprojection(problem, digits=working_digits, budget=budget)
    points, rows, notes = limit.points, [], []
    kinds: dict[str, tuple[str, fmpq]] = {f"least {kind}": (kind, fmpq(1)) for kind in "IJL"}
    kinds[f"Tsallis {readable(a)}"] = "Tsallis", a
    for size in sizes:

        def add(
            name: str, types: Types | None, p: Sequence[Any], inside: bool | None, size: int = size
        ) -> None:
            balls = [x if isinstance(x, Ball) else Ball(x, working_digits) for x in p]
            rows.append(
                Selection(
                    size, name, types, tuple(p), Ball(nearest(balls, limit)[0], digits), inside
                )
            )

        found = [("MaxProb", maxprob(problem, size, budget=budget).types)]
        for name, kind in kinds.items():
            with asking(problem, size, budget, None) as working:
                if (types := selected(working, *kind)) is None:
                    notes.append(f"At n = {size}, no type has a finite {kind[0]}-divergence.")
                else:
                    found.append((name, types))
        for name, types in found:
            for counts in types[:_SHOWN_TIES]:
                add(name, types, [Exact(k, size) for k in counts], True)
        add(
            "ExpOc",
            None,
            expoc(problem, size, digits=working_digits, budget=budget).frequencies,
            None,
        )
        for types in (_rounded(point, size) for point in points):
            if types is None:
                notes.append(
                    f"At n = {size}, a count of the projection may be exactly half a whole number."
                )
            else:
                inside = sum(types[0]) == size and contains(
                    problem.region(), types[0], Budget(budget)
                )
                add("rounded", types, [Exact(k, size) for k in types[0]], inside)
    return Rivals(tuple(rows), limit, digits, tuple(notes))
