"""A problem in symbols, with its certified solution, which tells what binds at the given values."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy

from exactmaxent.caching import cached_property
from exactmaxent.errors import InputError
from exactmaxent.formula.to_sympy import to_sympy
from exactmaxent.geometry.sets import All, Condition, Curved, Linear, without_letters
from exactmaxent.limit.divergences.divergence import Divergence
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.divergences.polya import PolyaDivergence
from exactmaxent.limit.duality.face_problem import FaceProblem
from exactmaxent.limit.iprojection import iprojection
from exactmaxent.limit.polytope_projection import project, solver_on
from exactmaxent.numeric import linear, real
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.precision import bits_for, exact_mid
from exactmaxent.problem.problem import Problem
from exactmaxent.symbolic.forms.symbolic_data import (
    Q,
    SymbolicConstraint,
    SymbolicData,
    UnreadableError,
)
from exactmaxent.symbolic.forms.validity import CoincidenceError
from exactmaxent.symbolic.forms.valuation import vanishes

SPARE_DIGITS = 6  # so that a column can show all its entries to the same place
_ANY = Expr("name", word="binding")  # only a constraint with a source is given its multiplier


class SolvedProblem:
    """A problem in symbols, and the certified `result` at the values of its parameters.

    `letters` are those of positive frequency, and `lambdas` has a symbol for each constraint.
    `kept` numbers independent constraints that bind, and `roots` has their multipliers. `loose`
    numbers the inequalities that are strict somewhere on the set.
    """

    letters: list[int]
    loose: Sequence[int]
    kept: Sequence[int]
    roots: list[Ball]
    result: Any
    is_entropic = False  # whether it is stated as one of maximum entropy

    def __init__(self, data: SymbolicData, constraints: list[SymbolicConstraint]) -> None:
        self.data, self.problem, self.at, self.constraints = (
            data,
            data.problem,
            data.at,
            constraints,
        )
        self.lambdas = [sympy.Symbol(f"!{j:04}", real=True) for j in range(len(constraints))]

    def _note_roots(self) -> None:
        for j, root in zip(self.kept, self.roots, strict=True):
            self.at.values[self.lambdas[j]] = to_sympy(exact_mid(root.arb()))


class SolvedPolytope(SolvedProblem):
    """Linear constraints, under any divergence.

    `absent` letters have the frequency 0, and in an urn the `full` ones are at their caps. The
    `dropped` constraints follow from the others. `plane` is the set with what binds as equalities.
    """

    def __init__(
        self,
        data: SymbolicData,
        constraints: list[SymbolicConstraint],
        divergence: Divergence,
        digits: int,
    ) -> None:
        super().__init__(data, constraints)
        self.divergence, self.linear = divergence, [c.linear for c in constraints if c.linear]
        solver = solver_on(divergence, divergence.polytope(self.linear))
        face = solver.problem
        self.letters, self.loose, self.kept = list(face.letters), face.loose, face.independent
        self.full = face.polytope.full
        self.absent = sorted(set(range(self.problem.size)) - {*self.letters, *self.full})
        if self.loose:
            self.kept = sorted(solver.solution(bits_for(digits) + 64).binding)
        self.dropped = [j for j in range(len(constraints)) if j not in (*self.kept, *self.loose)]
        self._require_generic()
        # Under a single tail, a uniform q is a law from which the mean deviates.
        self.is_entropic = (
            isinstance(divergence, IDivergence)
            and len(set(data.q)) == 1
            and not any(c.feature is not None and c.feature.has(Q) for c in constraints)
            and not (len(constraints) == 1 and self.loose and not data.is_energy(constraints[0]))
        )
        # With only independent equalities, every multiplier is unique.
        binding = [replace(self.linear[j], relation="==", source=_ANY) for j in self.kept]
        binding.append(without_letters(self.absent))
        if self.full:
            binding.append(Linear(dict.fromkeys(self.full, real.ONE), "==", 1 - face.mass))
        solver = solver_on(divergence, divergence.polytope(binding))
        self.plane = solver.problem.polytope
        self.result = project(solver, digits + self._spare_digits(face))
        self.roots = [value for value in self.result.multipliers if value is not None]
        self._note_roots()

    def _spare_digits(self, face: FaceProblem) -> int:
        """In an urn μ comes from the balls that are left, which may be few."""
        if not isinstance(self.divergence, PolyaDivergence):
            return SPARE_DIGITS
        return 20 + real.height(real.total([*face.weights, self.divergence.t * face.mass])) // 3

    def gaps(self, j: int) -> list[Any]:
        """The values of a constraint less its target, at the letters that occur."""
        return [self.constraints[j].values[i] - self.constraints[j].target for i in self.letters]

    def _require_generic(self) -> None:
        """The letters that vanish and the constraints that follow must do so for nearby values."""
        if not self.at.values:
            return
        if self.absent or self.full:
            fixed = [
                row
                for c, row in zip(self.constraints, self.linear, strict=True)
                if not sympy.Tuple(c.target, *c.values).free_symbols
            ]
            face = solver_on(self.divergence, self.divergence.polytope(fixed)).problem
            unseen = set(range(self.problem.size)) - set(self.problem.law.support)
            if list(face.letters) != self.letters or any(self.data.q[i] != 0 for i in unseen):
                raise CoincidenceError
        size = self.problem.size

        def numbers(j: int) -> list[Any]:
            row = self.linear[j].row(size)
            return [self.constraints[j].side * row[i] for i in self.letters]

        for j in self.dropped:
            shares = linear.combination([numbers(k) for k in self.kept], numbers(j)) or {}
            rest = self.gaps(j)
            for k, share in shares.items():
                pairs = zip(rest, self.gaps(self.kept[k]), strict=True)
                rest = [a - to_sympy(real.simplified(share)) * b for a, b in pairs]
            if not all(map(vanishes, rest)):
                raise CoincidenceError


class SolvedBall(SolvedProblem):
    """One bound Σ p_i log(p_i/r_i) <= `radius`, whose projection is p ∝ q^(1-λ) r^λ.

    `centre` is r in terms of the columns, and is 1 for a bound on the entropy. With the multiplier
    ν of the bound, λ = ν/(1 + ν).
    """

    def __init__(
        self, data: SymbolicData, constraints: list[SymbolicConstraint], digits: int
    ) -> None:
        super().__init__(data, constraints)
        (bound,), size = constraints, self.problem.size
        is_entropy = bound.curvature == -1 and bound.feature == 0
        is_divergence = bound.curvature == 1 and isinstance(-bound.feature, sympy.log)
        if not (is_entropy or is_divergence) or bound.side * bound.curvature > 0:
            raise UnreadableError
        self.centre = sympy.S.One if is_entropy else (-bound.feature).args[0]
        self.r, self.radius = data.at_letters(self.centre), bound.target * bound.curvature
        if any(self.at.sign(x) <= 0 for x in (*self.r, *data.q)):
            raise UnreadableError
        self.result = iprojection(self.problem, digits=digits + SPARE_DIGITS)
        if not self.result.proved or len(self.result.multipliers) != 1:
            raise UnreadableError
        (nu,) = self.result.multipliers
        if nu is None or not self.result.divergence.arb() > 0:
            raise UnreadableError
        self.letters, self.loose, self.kept = list(range(size)), [0], [0]
        self.roots = [self.share(nu)]
        self._note_roots()

    def share(self, multiplier: Ball) -> Ball:
        """λ, from the multiplier that `iprojection` gives."""
        return abs(multiplier) / (abs(multiplier) + 1)

    @cached_property
    def mixture(self) -> list[Any]:
        """q^(1-λ) r^λ at each letter."""
        (a,) = self.lambdas
        return [q * self.at.tidy(r / q) ** a for q, r in zip(self.data.q, self.r, strict=True)]


def _conjuncts(condition: Condition) -> list[Linear | Curved]:
    if isinstance(condition, All):
        return [leaf for part in condition.parts for leaf in _conjuncts(part)]
    if not isinstance(condition, Linear | Curved):
        raise UnreadableError
    return [condition]


def leaves(problem: Problem) -> list[Linear | Curved]:
    """The constraints of a set that is no union. Raises UnreadableError for one that is."""
    region = problem.region()
    return _conjuncts(region.pieces[0] if len(region.pieces) == 1 else region.condition)


def solved_problem(
    problem: Problem,
    digits: int,
    free: Collection[str],
    spread: Collection[str] = (),
    divergence: Divergence | None = None,
) -> SolvedProblem | None:
    """With as many of the `free` parameters as symbols as can be. None for any other set."""
    with suppress(UnreadableError):
        data = SymbolicData(problem, free, spread)
        constraints = data.constraints(leaves(problem))
        if data.held & set(free):
            return solved_problem(problem, digits, set(free) - data.held, spread, divergence)
        if all(c.linear for c in constraints):
            found = SolvedPolytope(
                data, constraints, divergence or IDivergence(problem.law.chances), digits
            )
            if spread and (found.loose or found.dropped or found.absent):
                raise CoincidenceError
            return found
        if len(constraints) == 1 and not spread and constraints[0].relation != "==":
            return SolvedBall(data, constraints, digits)
    if spread:
        raise InputError("Symbolic data need linear equalities. Leave out symbolic for this set.")
    return None
