"""The number of types as a quasi-polynomial in n.

The hyperplanes of the constraints cut the simplex into relatively open rational polytopes, and the
set is a disjoint union of some. By Ehrhart's theorem (1962) and reciprocity, each has for all
n >= 1 a count that is a quasi-polynomial, of its own dimension, with a period that divides the lcm
of its vertices' denominators. So finitely many exact counts determine the sum.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from math import comb, lcm
from typing import Any

from flint import fmpq, fmpq_poly, fmpz_mat

from exactmaxent import costs
from exactmaxent.budget import Cost, checkpoint, current, magnitude
from exactmaxent.display.cells import Cell, Math, as_json
from exactmaxent.display.progress import tracked
from exactmaxent.display.result import Result
from exactmaxent.display.table import Table
from exactmaxent.errors import FalseStepError, InputError
from exactmaxent.finite.counts import COUNTS
from exactmaxent.finite.questions import working_set
from exactmaxent.geometry import sets
from exactmaxent.geometry.lattice import Lattice
from exactmaxent.numeric.arithmetic import whole_multiple
from exactmaxent.numeric.linear import independent
from exactmaxent.numeric.rational import Exact, Integer
from exactmaxent.problem import inputs
from exactmaxent.problem.problem import Problem, require_problem
from exactmaxent.symbolic.expansions.lattice_face import rational

_WORK = "The quasi-polynomial"
_COUNT_STEPS = 3000  # the least that one count takes
_QUICK_BASES = 20000  # so few are all tried before a refusal, which then has the true cost
_FORMULA_WIDTH = 70


def _least_period(values: Sequence[Any]) -> int:
    size = len(values)
    return next(k for k in range(1, size + 1) if not size % k and values[k:] == values[:-k])


@dataclass(frozen=True, repr=False, eq=False)
class QuasiPolynomial(Result):
    """The number of types J(n) for every n. Call it with n to get that number.

    step: J(n) is 0 unless this divides n.
    classes: for each r, the coefficients of J at the n that are r·step modulo `period`, with the
        constant term first.
    period: the least period in n of the coefficients.
    degree: the highest power of n, or 0 for a set without types.
    """

    step: int
    classes: tuple[tuple[Exact, ...], ...]
    proved = True

    @property
    def period(self) -> int:
        """The least period in n of the coefficients."""
        return Integer(self.step * len(self.classes))

    @property
    def degree(self) -> int:
        """The highest power of n, or 0 for a set without types."""
        return len(self.classes[0]) - 1

    def coefficients(self, n: Any) -> tuple[Exact, ...]:
        """The coefficients for the residue class of `n`, with the constant term first.

        >>> em.quasipolynomial(em.Problem(q=[1, 1], where="p1 <= p2")).coefficients(7)
        (1/2, 1/2)
        """
        is_residue = isinstance(n, int) and not isinstance(n, bool) and n == 0
        multiple, rest = divmod(0 if is_residue else inputs.sample_size(n), self.step)
        if rest:
            return (Exact(0),) * (self.degree + 1)
        return self.classes[multiple % len(self.classes)]

    def __call__(self, n: Any) -> Integer:
        n, value = inputs.sample_size(n), Exact(0)
        for coefficient in reversed(self.coefficients(n)):
            value = value * n + coefficient
        return Integer(value.numerator)

    def _cycles(self) -> list[tuple[int, tuple[Exact, ...]]]:
        """Each power from the highest down, with its coefficient over its own least period."""
        columns = enumerate(zip(*self.classes, strict=True))
        return [(k, column[: _least_period(column)]) for k, column in columns][::-1]

    def _formula(self) -> Math:
        text, latex = "", ""
        for k, (value, *others) in self._cycles():
            if not others and not value:
                continue
            power = Math(f"n^{k}", f"n^{{{k}}}") if k > 1 else Math("n", "n") if k else Math("", "")
            sign = " - " if value < 0 and not others else " + "
            top, slash, bottom = str(abs(value)).partition("/")
            top = "" if top == "1" and k else top
            if others:
                text += f"{sign}c{k} {power.text}".rstrip()
                latex += f"{sign}c_{{{k}}} {power.latex}"
            else:
                text += f"{sign}{top}{power.text}{slash}{bottom}"
                latex += f"{sign}{top}{power.latex}{slash}{bottom}"
        if len(text) + len(str(Integer(self.step))) > _FORMULA_WIDTH:
            text, latex = "sum of c_k n^k", r"\sum_k c_k n^k"
        text, latex = (form.removeprefix(" + ") or "0" for form in (text, latex))
        if self.step == 1:
            return Math(f"J = {text}", f"$J = {latex}$")
        step = str(Integer(self.step))
        step = step if len(step) < 30 else "the step"
        return Math(
            f"J = {text} when {step} divides n, else 0",
            f"$J = {latex}$ when {step} divides $n$, else 0",
        )

    def table(self) -> Table:
        rows: list[tuple[Cell, ...]] = [
            (k, self.step * len(cycle), self.step * r, value)
            for k, cycle in self._cycles()
            for r, value in enumerate(cycle)
        ]
        heads = (Math("k", "$k$"), "modulus", Math("n mod it", "$n$ mod it"), Math("c_k", "$c_k$"))
        return Table(self._formula(), heads, tuple(rows), keys=3)

    def data(self) -> dict[str, Any]:
        known = {name: as_json(getattr(self, name)) for name in ("period", "degree", "step")}
        return {**super().data(), **known}


def _always(condition: sets.Condition) -> list[sets.Linear]:
    """The equalities that every member of the set is written to meet."""
    if isinstance(condition, sets.All):
        return [found for part in condition.parts for found in _always(part)]
    return [condition] if isinstance(condition, sets.Linear) and condition.relation == "==" else []


class _Arrangement:
    """Whole rows u for the hyperplanes u·p = 0. The whole set lies on those that are `fixed`."""

    def __init__(self, problem: Problem) -> None:
        if problem.depends_on_n:
            raise InputError(
                "A quasi-polynomial needs one set of frequencies for all n, but the formula uses n "
                "or the counts n1, n2, ... State it in p1, p2, ..., or use count at each n."
            )
        self.condition, self.size = problem.region().condition, problem.size
        self.rows: dict[sets.Linear, tuple[int, ...]] = {}
        leaves = list(sets.constraints(self.condition))
        entries = len(leaves) * self.size
        current().require(Cost(entries * costs.RATIONAL, 200.0 * entries), _WORK)
        for constraint in leaves:
            if not isinstance(constraint, sets.Linear):
                raise InputError(
                    "A quasi-polynomial needs constraints that are linear in p: on a curved set "
                    "the number of types need not be one. Use count at each n."
                )
            row: Any = rational(constraint, "A quasi-polynomial").row(self.size)
            self.rows[constraint] = tuple(whole_multiple(row))
        equalities = [(1,) * self.size, *(self.rows[c] for c in _always(self.condition))]
        self.fixed = [equalities[j] for j in independent([[*map(fmpq, u)] for u in equalities])]
        self.others = [row for row in dict.fromkeys(self.rows.values()) if row not in equalities]
        # Without integer solutions of the equalities, of any sign, there is no type.
        lattice = Lattice(dict(enumerate(zip(*equalities, strict=True))))
        self.step = lattice.period([1, *[0] * (len(equalities) - 1)])

    def _is_near(self, point: dict[int, fmpq]) -> bool:
        """Whether the point meets the constraints once the strict ones are relaxed."""

        def accepts(constraint: sets.Linear) -> bool:
            side = sum(self.rows[constraint][i] * value for i, value in point.items())
            return {"==": side == 0, "!=": True}.get(constraint.relation, side >= 0)

        return min(point.values()) >= 0 and sets.holds(self.condition, accepts)

    def period_bound(self, require: Callable[[int], None]) -> int | None:
        """The lcm of the denominators of the vertices in the closure, or None if there are none.

        A vertex solves a regular square system: the fixed rows and some others, on as many letters.
        Letters with the same column give the same denominators. `require` sees the lcm grow.
        """
        columns = zip(*self.fixed, *self.rows.values(), strict=True)
        letters = list({column: i for i, column in enumerate(columns)}.values())
        least, bound = len(self.fixed), None
        extras = range(min(len(self.others), len(letters) - least) + 1)
        bases = sum(comb(len(self.others), s) * comb(len(letters), least + s) for s in extras)
        current().require(
            Cost(magnitude(bases) * (10 + 5 * least) * costs.FUNCTION),
            "Finding the vertices that bound the period",
            "use count at each n",
        )
        for extra in extras:
            target = fmpz_mat([[1], *[[0]] * (least + extra - 1)])
            for others in combinations(self.others, extra):
                for chosen in combinations(letters, least + extra):
                    checkpoint(_WORK)
                    matrix = fmpz_mat([[row[i] for i in chosen] for row in (*self.fixed, *others)])
                    if matrix.det() != 0:
                        point = dict(zip(chosen, matrix.solve(target).entries(), strict=True))
                        if self._is_near(point):
                            bound = lcm(bound or 1, *(int(value.q) for value in point.values()))
                            if bases > _QUICK_BASES:
                                require(bound)
        return bound


def _interpolate(first: int, gap: int, values: list[int]) -> fmpq_poly:
    """Newton's formula, through the values at first, first + gap, ..."""
    found, basis = fmpq_poly([]), fmpq_poly([1])
    for k in range(len(values)):
        checkpoint(_WORK)
        found += basis * values[0]
        basis *= fmpq_poly([-first - k * gap, 1]) / (gap * (k + 1))
        values = [b - a for a, b in pairwise(values)]
    return found


def quasipolynomial(problem: Problem, *, budget: float | None = None) -> QuasiPolynomial:
    """The function n -> count(problem, n), as a polynomial on each residue class of n.

    Parameters:
        problem: any set that rational linear constraints state, unions included.
        budget: the seconds allowed, 60 by default.

    >>> types = em.quasipolynomial(em.Problem(q=[1, 1], where="p1 <= p2"))
    >>> types.period, types(1001)
    (2, 501)
    """
    nothing = QuasiPolynomial(1, ((Exact(),),))
    with tracked(budget) as clock:
        if require_problem(problem).given.chain:
            raise InputError(
                "There is no formula here for the number of a chain's types. Use count at one n."
            )
        arrangement = _Arrangement(problem)
        if (step := arrangement.step) is None:
            return nothing
        degree = problem.size - len(arrangement.fixed)
        points = degree + 2  # one more than the proof needs, as a check

        def require(period: int, seconds: float = 0.0) -> None:
            classes, bits = magnitude(period // step), points * (period * points).bit_length()
            each = (
                seconds
                + _COUNT_STEPS * costs.STEP
                + points * (costs.FUNCTION + 30 * bits * costs.BIT)
            )
            clock.require(
                Cost(classes * points * each, classes * points * (200.0 + bits / 4)),
                f"A quasi-polynomial of degree up to {degree}, whose period may reach "
                f"{magnitude(period):.6g},",
                "use count at each n",
            )

        def plan(n: int) -> Any:
            return COUNTS.plan("Counting", working_set(problem, n, clock, possible=False), None)

        if (period := arrangement.period_bound(require)) is None:
            return nothing
        require(period)  # first, since even planning a count can be slow at a huge n
        require(period, plan(period * points).cost.seconds / 2)
        polynomials = []
        for residue in range(0, period, step):
            first, values = residue or period, []
            for k in range(points):
                clock.check(_WORK, (residue + step * k / points) / period)
                values.append(int(plan(first + k * period).run()))
            polynomials.append(_interpolate(first, period, values))
    if (found := max(polynomial.degree() for polynomial in polynomials)) > degree:
        raise FalseStepError("The counts fit no quasi-polynomial. Please report this problem.")
    if found < 0:
        return nothing
    kept = polynomials[: _least_period(polynomials)]
    return QuasiPolynomial(step, tuple(tuple(Exact(f[k]) for k in range(found + 1)) for f in kept))
