"""The symbols and numbers that the steps of one Lagrange derivation share."""

from collections.abc import Iterator, Sequence
from typing import Any

import sympy

from exactmaxent.budget import Budget
from exactmaxent.display.cells import Cell, Math, prose
from exactmaxent.display.table import Table
from exactmaxent.limit.lagrange import conditions, to_sympy
from exactmaxent.limit.projection import prepare, project
from exactmaxent.numeric import real
from exactmaxent.numeric.precision import precision
from exactmaxent.problem.problem import Problem
from exactmaxent.problem.sets import Linear
from exactmaxent.symbolic.checks import enclosure
from exactmaxent.symbolic.features import feature
from exactmaxent.symbolic.typeset import Typesetter, column_name, join

_TABULATED = 200
TIMES = Math(" ", r"\,")
_LETTER = prose("$i$")


class Setting:
    """`kept` lists the independent constraints, and `letters` the face that holds the solution."""

    def __init__(
        self, problem: Problem, constraints: Sequence[Linear], digits: int, budget: Budget
    ) -> None:
        self.problem, self.constraints, self.digits = problem, constraints, digits
        solver = prepare(problem, constraints, budget)
        self.letters, self.kept = solver.face.letters, solver.independent
        # With the dependent constraints left out, every multiplier is unique.
        alone = [
            Linear(
                dict.fromkeys(set(range(problem.size)) - set(self.letters), real.ONE),
                "==",
                real.ZERO,
            )
        ]
        self.result = project(
            problem, [*(constraints[j] for j in self.kept), *alone], digits, "dual", budget
        )

        show = self.show = Typesetter()
        self.mu = show.symbol("mu", r"\mu")
        single = len(constraints) == 1
        self.lambdas = [
            show.symbol("lambda", r"\lambda")
            if single
            else show.symbol(f"lambda_{j + 1}", rf"\lambda_{{{j + 1}}}")
            for j in self.kept
        ]
        self.p, self.q = (show.symbol(f"{s}_i", f"{s}_{{i}}", positive=True) for s in "pq")
        self.columns = {name: show.symbol(*column_name(name)) for name in problem.columns}
        self.tabulated: dict[Any, list[real.Number]] = {self.q: list(problem.law.q)}
        self.features = [
            self._feature(j, "" if single else f"{j + 1},") for j in range(len(constraints))
        ]
        self.targets = [to_sympy(real.simplified(c.target)) for c in constraints]
        self.values = [
            [to_sympy(real.simplified(constraints[j].slopes.get(i, real.ZERO))) for j in self.kept]
            for i in self.letters
        ]
        self.priors = [to_sympy(problem.law.q[i]) for i in self.letters]

        generic = conditions(len(self.kept))
        names = {generic.p: self.p, generic.q: self.q, generic.mu: self.mu}
        names |= dict(zip(generic.multipliers, self.lambdas, strict=True))
        self.slots = generic.features
        self.derivative = generic.derivative.xreplace(names)
        self.stationary = generic.stationary.xreplace(names)
        self.pulls = [a * self.features[j] for a, j in zip(self.lambdas, self.kept, strict=True)]
        self.exponents = [sympy.Add(*map(sympy.Mul, self.lambdas, row)) for row in self.values]
        whole = len(self.letters) == problem.size
        self.all = Math("sum_i ", rf"\sum_{{i=1}}^{{{problem.size}}} ")
        self.sum = self.all if whole else Math("sum_{i in S} ", r"\sum_{i \in S} ")
        self.z = Math("Z(lambda)", r"Z(\lambda)") if self.kept else join("Z")

    def _feature(self, j: int, index: str) -> Any:
        slopes = [self.constraints[j].slopes.get(i, real.ZERO) for i in range(self.problem.size)]
        expression = feature(self.constraints[j], self.columns)
        if expression is not None:
            used = {
                s: list(self.problem.columns[name])
                for name, s in self.columns.items()
                if expression.has(s)
            }
            with precision(128):
                at = (
                    enclosure(expression, {s: real.ball(v[i]) for s, v in used.items()})
                    for i in range(len(slopes))
                )
                agrees = all(
                    a.is_finite() and a.overlaps(real.ball(b))
                    for a, b in zip(at, slopes, strict=True)
                )
            if agrees:  # it does not where the feature is undefined
                self.tabulated |= used
                return expression
        symbol = self.show.symbol(f"u_{{{index}i}}", f"u_{{{index}i}}")
        self.tabulated[symbol] = slopes
        return symbol

    def at_letters(self, expression: Any) -> Iterator[Any]:
        for q, row in zip(self.priors, self.values, strict=True):
            yield expression.xreplace({self.q: q, **dict(zip(self.slots, row, strict=True))})

    def generic(self, expression: Any) -> Any:
        return expression.xreplace(
            {u: self.features[j] for u, j in zip(self.slots, self.kept, strict=True)}
        )

    def mean(self, j: int, total: Math) -> Math:
        return join(total, self.show.factor(self.features[j]), TIMES, self.show(self.p))

    def tilt(self, *before: Math | str) -> Math:
        """exp(before + λ·u)."""
        inner = join(*before, *self.show.signed(self.pulls) * bool(self.pulls))
        return Math(f" exp({inner.text})", rf"\,e^{{{inner.latex}}}") if inner.text else join("")

    def by_letter(self, columns: dict[Math, Sequence[Cell]]) -> Math | Table:
        if self.problem.size > _TABULATED:
            return prose(f"The values at the {self.problem.size} letters are not listed here.")
        rows = zip(range(1, self.problem.size + 1), *columns.values(), strict=True)
        return Table("", (_LETTER, *columns), tuple(rows))
