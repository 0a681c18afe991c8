"""The question that every route answers: p ∝ q exp(Σ λ_j f_j), with the means of the f_j given."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, product
from math import lcm, prod
from typing import Any, NamedTuple

import sympy

from exactmaxent.symbolic.forms.valuation import Valuation


class EvenSteps(NamedTuple):
    """Values that are least + unit·steps, for whole steps with no common factor."""

    least: Any
    unit: Any
    steps: list[int]


def lattice(values: Sequence[Any], at: Valuation) -> EvenSteps | None:
    """The values as steps from the least, or None if their gaps are not in rational ratios."""
    least, *_, greatest = at.ascending(values)
    shares = [at.tidy((value - least) / (greatest - least)) for value in values]
    if not all(share.is_Rational for share in shares):
        return None
    count = lcm(*(share.q for share in shares))
    return EvenSteps(least, at.tidy((greatest - least) / count), [int(s * count) for s in shares])


class ConstraintGroup(NamedTuple):
    """Some constraints, and for each letter the number of its tuple of values under them."""

    constraints: list[int]
    levels: list[int]

    @property
    def size(self) -> int:
        return max(self.levels) + 1


def _numbered(keys: Sequence[Any]) -> list[int]:
    numbers: dict[Any, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def _fill_grid(*columns: Sequence[Any]) -> bool:
    return len(set(zip(*columns, strict=True))) == prod(len(set(c)) for c in columns)


def axes(rows: Sequence[Sequence[Any]]) -> list[ConstraintGroup]:
    """The coordinates of a product space, such that each row is a function of one. [] if none.

    Two rows can depend on different coordinates only if every pair of their values occurs.
    """
    group = list(range(len(rows)))
    for j, k in combinations(range(len(rows)), 2):
        if group[j] != group[k] and not _fill_grid(rows[j], rows[k]):
            group = [group[j] if g == group[k] else g for g in group]
    members = [[j for j, g in enumerate(group) if g == name] for name in dict.fromkeys(group)]
    found = [
        ConstraintGroup(js, _numbered(list(zip(*(rows[j] for j in js), strict=True))))
        for js in members
    ]
    return found if found[1:] and _fill_grid(*(axis.levels for axis in found)) else []


class TiltedLaw(NamedTuple):
    """Positive `q`, independent `rows` of values f_j, their `targets`, and symbols for the λ_j."""

    q: list[Any]
    rows: list[list[Any]]
    targets: list[Any]
    lambdas: list[Any]
    at: Valuation

    def classes(self) -> list[int]:
        """For each letter, the number of its class: the letters that no row tells apart."""
        return _numbered([tuple(row[i] for row in self.rows) for i in range(len(self.q))])

    def under(self, constraints: Sequence[int]) -> "TiltedLaw":
        rows, targets, lambdas = ([part[j] for j in constraints] for part in self[1:4])
        return TiltedLaw(self.q, rows, targets, lambdas, self.at)

    def members(self) -> list[list[int]]:
        """The letters of each class."""
        found: dict[int, list[int]] = {}
        for i, c in enumerate(self.classes()):
            found.setdefault(c, []).append(i)
        return list(found.values())

    def merged(self) -> "TiltedLaw":
        """The same question with one letter for each class."""
        members = self.members()
        return self._replace(
            q=[
                self.q[i] if not rest else self.at.tidy(sympy.Add(*(self.q[k] for k in (i, *rest))))
                for i, *rest in members
            ],
            rows=[[row[own[0]] for own in members] for row in self.rows],
        )

    def mean(self, j: int, p: Sequence[Any]) -> Any:
        return sympy.Add(*(x * value for x, value in zip(p, self.rows[j], strict=True)))

    def is_product(self, coordinates: Sequence[ConstraintGroup]) -> bool:
        """Whether the coordinates are independent under q."""
        cells: Any = Counter()
        for q, *cell in zip(self.q, *(axis.levels for axis in coordinates), strict=True):
            cells[tuple(cell)] += q
        margins = [self.under(axis.constraints).merged().q for axis in coordinates]
        scale = self.at.tidy(sympy.Add(*self.q)) ** (len(margins) - 1)
        return all(
            self.at.is_zero(cells[cell] * scale - sympy.Mul(*map(list.__getitem__, margins, cell)))
            for cell in product(*(range(axis.size) for axis in coordinates))
        )


class Form(NamedTuple):
    """The projection as formulas, found by the route named `kind`.

    They hold where each formula in `positive` is above 0, and none in `nonzero` is 0. A multiplier
    with no formula stays a symbol, and `means` then has the mean of its row as a function of it.
    `details` has what a derivation shows of the route.
    """

    kind: str
    p: list[Any]
    multipliers: list[Any]
    divergence: Any
    positive: list[Any]
    means: dict[Any, Any]
    details: Any = None
    nonzero: tuple[Any, ...] = ()
