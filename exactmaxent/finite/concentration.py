"""`concentration`: the probability that the frequencies lie near the I-projection, given the set.

The total variation from p̂ is at most ε exactly when every set A of letters has at most
n (p̂(A) + ε) counts. So an enclosure of p̂ turns the ball into a polytope with whole bounds.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations
from typing import Any

from flint import fmpq

from exactmaxent.budget import Budget
from exactmaxent.errors import InputError, UndecidedError
from exactmaxent.finite.lattice import Lattice
from exactmaxent.finite.questions import asking, conditional, optional_digits
from exactmaxent.finite.route import WorkingSet
from exactmaxent.limit.projection import linear_constraints, project
from exactmaxent.numeric import linear
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.precision import exact_mid
from exactmaxent.numeric.rational import Exact, as_fmpq, readable, to_rational, whole_multiple
from exactmaxent.numeric.real import ONE, ZERO, simplified
from exactmaxent.problem.law import coprime_powers
from exactmaxent.problem.problem import Problem
from exactmaxent.problem.sets import All, Curved, Linear, Region
from exactmaxent.problem.terms import Affine, Function, apply

_MAX_FACETED = 9  # letters; beyond this the ball is one condition, tested at each type
_GUARD_DIGITS = 60


class _Centre:
    """The projection within `error` in total variation, with what is provably rational."""

    def __init__(self, problem: Problem, n: int, budget: Budget) -> None:
        self._q = problem.law.q
        constraints = linear_constraints(problem, "concentration")
        digits = 2 * len(str(n)) + _GUARD_DIGITS
        limit = project(problem, constraints, digits, "dual", budget)
        self.error = fmpq(1, 10 ** (digits - 1))
        self.letters = [i for i, p in enumerate(limit.p) if p.exact != 0]
        self.p = [_nearby(p, digits) for p in limit.p]
        written = iter(limit.multipliers)
        multipliers = [next(written) if c.source is not None else None for c in constraints]
        # Equalities, and inequalities with a multiplier that is surely not zero, hold at p̂.
        self._rows = [
            ([simplified(c.row(problem.size)[i]) for i in self.letters], a is None or 0 not in a)
            for c, a in zip(constraints, multipliers, strict=True)
            if c.relation == "==" or (a is not None and 0 not in a)
        ]
        idle = [a for c, a in zip(constraints, multipliers, strict=True) if c.relation != "=="]
        self._complete = all(a is not None and (a.exact == 0 or 0 not in a) for a in idle)
        if all(p.exact is not None for p in limit.p) or self._is_rational():
            self.error = ZERO

    def _is_rational(self) -> bool:
        """Whether a guess of short fractions is feasible and has the exponential form."""
        guess = [Fraction(int(p.p), int(p.q)).limit_denominator(10**20) for p in self.p]
        point = [as_fmpq(guess[i]) for i in self.letters]
        rows = [[u for u in row if isinstance(u, fmpq)] for row, _ in self._rows]
        if not self._complete or not all(point) or any(len(row) < len(point) for row in rows):
            return False
        if sum(point) != 1 or any(linear.dot(row, point) != 0 for row in rows):
            return False
        columns = zip([1] * len(point), *map(whole_multiple, rows), strict=True)
        tilts = [p / self._q[i] for p, i in zip(point, self.letters, strict=True)]
        for relation in Lattice(dict(enumerate(columns))).kernel:
            powers = [
                (int(part), side * e)
                for i, e in relation.items()
                for part, side in ((tilts[i].p, 1), (tilts[i].q, -1))
            ]
            if coprime_powers(powers):
                return False
        self.p = list(map(as_fmpq, guess))
        return True

    def _forced_mean(self, values: Sequence[Any], rows: list[list[Any]]) -> Any:
        """The mean under the projection on `rows`, if they fix it.

        Letters with equal entries in the rows share their mass in proportion to q.
        """
        classes: dict[tuple[Any, ...], list[int]] = {}
        for k in range(len(self.letters)):
            classes.setdefault(tuple(row[k] for row in rows), []).append(k)
        q = [self._q[i] for i in self.letters]
        averages = [
            linear.dot([q[k] for k in c], [values[k] for k in c]) / sum(q[k] for k in c)
            for c in classes.values()
        ]
        basis = [[ONE] * len(classes), *([row[c[0]] for c in classes.values()] for row in rows)]
        relation = linear.relations([*basis, averages]).get(len(basis))
        return None if relation is None else simplified(relation.get(0, ZERO))

    def exact_mass(self, letters: Sequence[int]) -> fmpq | None:
        """p̂ of some letters, where the constraints or a symmetry make it rational."""
        rows = [row for row, needed in self._rows if needed]
        if not self._complete:
            return None
        if any(self._forced_mean(row, rows) != 0 for row, needed in self._rows if not needed):
            rows = [row for row, _ in self._rows]
        mass = self._forced_mean([ONE if i in letters else ZERO for i in self.letters], rows)
        return mass if isinstance(mass, fmpq) else None


def _nearby(p: Ball, digits: int) -> fmpq:
    if p.exact is not None:
        return as_fmpq(p.exact)
    return ZERO if p.arb() < fmpq(1, 10 ** (2 * digits)) else exact_mid(p.arb())


def _undecided(radius: fmpq) -> UndecidedError:
    return UndecidedError(
        f"A type lies so close to the distance {readable(radius)} from the projection that it "
        "could not be placed inside or outside. Change the radius slightly."
    )


def _facets(centre: _Centre, working: WorkingSet, radius: fmpq) -> Region:
    n, size, letters = working.n, working.region.size, centre.letters
    facets = []
    for count in range(1, len(letters)):
        for chosen in combinations(letters, count):
            mass = sum((centre.p[i] for i in chosen), ZERO)
            low, high = ((n * (mass + radius + side * centre.error)).floor() for side in (-1, 1))
            if low != high:
                exact = centre.exact_mass(chosen)
                if exact is None:
                    raise _undecided(radius)
                high = (n * (exact + radius)).floor()
            facets.append(Linear(dict.fromkeys(chosen, ONE), "<=", fmpq(high, n)))
    return Region(size, All(tuple(facets)))


def _ball(centre: _Centre, radius: fmpq) -> Region:
    gaps = [(Affine({i: ONE}, -p), Affine({i: -ONE}, p)) for i, p in enumerate(centre.p)]
    excess = apply("add", -2 * radius, *(apply("max", *pair) for pair in gaps))
    box = (Linear(gap.slopes, "<=", radius - gap.offset) for pair in gaps for gap in pair)
    return Region(len(gaps), All((*box, Curved(Function(excess), "<="))))


def check_radius(radius: object) -> fmpq:
    value = to_rational(radius, "The radius")
    if not 0 <= value <= 1:
        raise InputError(
            f"The radius is {readable(value)}, but a total variation lies from 0 to 1. Try 0.02."
        )
    return value


def concentration(
    problem: Problem,
    n: Any,
    radius: Any,
    *,
    digits: int | None = None,
    method: str | None = None,
    budget: float | None = None,
    executor: Any = None,
) -> Exact | Ball:
    """The probability of a total variation up to `radius` from the projection, given the set."""
    digits, radius = optional_digits(digits), check_radius(radius)
    with asking(problem, n, budget, executor) as working:
        centre = _Centre(problem, working.n, working.budget)
        if len(centre.letters) <= _MAX_FACETED:
            return conditional(problem, working, _facets(centre, working, radius), digits, method)
        radii = sorted({radius - centre.error, radius + centre.error})
        inner, *outer = (
            conditional(problem, working, _ball(centre, r), None, method) for r in radii
        )
        if outer and outer != [inner]:
            raise _undecided(radius)
        return inner if digits is None else Ball(inner, digits, inner.method)
