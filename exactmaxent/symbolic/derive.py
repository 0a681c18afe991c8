"""`derive`: the Lagrange derivation of the I-projection, for one problem.

sympy works on one generic letter. Each result is then checked against the Lagrangian written out
with the problem's own numbers, and the certified root against the equations as they are printed.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import sympy
from flint import arb, fmpq, fmpz_poly

from exactmaxent.budget import Budget, Cost
from exactmaxent.display.cells import Cell, Math, Rounded, prose
from exactmaxent.display.table import Table
from exactmaxent.errors import InputError
from exactmaxent.limit.lagrange import conditions, to_sympy
from exactmaxent.limit.projection import linear_constraints, prepare, project
from exactmaxent.numeric import real
from exactmaxent.numeric.ball import check_digits
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.numeric.rational import whole_multiple
from exactmaxent.problem.problem import Problem, require_problem
from exactmaxent.problem.sets import Linear
from exactmaxent.symbolic.checks import enclosure, require, require_identity
from exactmaxent.symbolic.derivation import Derivation, Display, Step
from exactmaxent.symbolic.features import feature
from exactmaxent.symbolic.typeset import Typesetter, broken, column_name, inline, join, rounded

_WRITTEN_OUT = 12  # letters up to which a sum is expanded
_TABULATED = 200
_MAX_DEGREE = 200

_TIMES = Math(" ", r"\,")
_OPEN, _CLOSE = Math("(", r"\Bigl("), Math(")", r"\Bigr)")
_APPROX = Math(" ~ ", r" &\approx ")
_LETTER = prose("$i$")


def _listed(numbers: Sequence[int]) -> str:
    shown = [str(i + 1) for i in numbers]
    return ", ".join(shown if len(shown) <= 30 else [*shown[:28], r"\dots", shown[-1]])


class _Lagrange:
    """The symbols and numbers of one derivation; each public method writes and checks a step."""

    def __init__(self, problem: Problem, constraints: Sequence[Linear], digits: int, budget: Budget) -> None:
        self.problem, self.constraints, self.digits = problem, constraints, digits
        solver = prepare(problem, constraints, budget)
        self.letters, self.kept = solver.face.letters, solver.independent
        # With the dependent constraints left out, every multiplier is unique.
        alone = [Linear(dict.fromkeys(set(range(problem.size)) - set(self.letters), real.ONE), "==", real.ZERO)]
        self.result = project(problem, [*(constraints[j] for j in self.kept), *alone], digits, "dual", budget)

        show = self.show = Typesetter()
        self.mu = show.symbol("mu", r"\mu")
        single = len(constraints) == 1
        self.lambdas = [
            show.symbol("lambda", r"\lambda") if single else show.symbol(f"lambda_{j + 1}", rf"\lambda_{{{j + 1}}}")
            for j in self.kept
        ]
        self.p, self.q = (show.symbol(f"{s}_i", f"{s}_{{i}}", positive=True) for s in "pq")
        self.columns = {name: show.symbol(*column_name(name)) for name in problem.columns}
        self.tabulated: dict[Any, list[real.Number]] = {self.q: list(problem.law.q)}
        self.features = [self._feature(j, "" if single else f"{j + 1},") for j in range(len(constraints))]
        self.targets = [to_sympy(real.simplified(c.target)) for c in constraints]
        self.values = [[to_sympy(real.simplified(constraints[j].slopes.get(i, real.ZERO))) for j in self.kept] for i in self.letters]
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
            used = {s: list(self.problem.columns[name]) for name, s in self.columns.items() if expression.has(s)}
            with precision(128):
                at = (enclosure(expression, {s: real.ball(v[i]) for s, v in used.items()}) for i in range(len(slopes)))
                agrees = all(a.is_finite() and a.overlaps(real.ball(b)) for a, b in zip(at, slopes, strict=True))
            if agrees:  # it does not where the feature is undefined
                self.tabulated |= used
                return expression
        symbol = self.show.symbol(f"u_{{{index}i}}", f"u_{{{index}i}}")
        self.tabulated[symbol] = slopes
        return symbol

    def _at_letters(self, expression: Any) -> Iterator[Any]:
        for q, row in zip(self.priors, self.values, strict=True):
            yield expression.xreplace({self.q: q, **dict(zip(self.slots, row, strict=True))})

    def _generic(self, expression: Any) -> Any:
        return expression.xreplace({u: self.features[j] for u, j in zip(self.slots, self.kept, strict=True)})

    def _mean(self, j: int, total: Math) -> Math:
        return join(total, self.show.factor(self.features[j]), _TIMES, self.show(self.p))

    def _tilt(self, *before: Math | str) -> Math:
        """exp(before + λ·u)."""
        inner = join(*before, *self.show.signed(self.pulls) * bool(self.pulls))
        return Math(f" exp({inner.text})", rf"\,e^{{{inner.latex}}}") if inner.text else join("")

    def _by_letter(self, columns: dict[Math, Sequence[Cell]]) -> Math | Table:
        if self.problem.size > _TABULATED:
            return prose(f"The values at the {self.problem.size} letters are not listed here.")
        rows = zip(range(1, self.problem.size + 1), *columns.values(), strict=True)
        return Table("", (_LETTER, *columns), tuple(rows))

    def statement(self) -> Step:
        show = self.show
        divergence = Math("p_i log(p_i/q_i)", r"p_{i} \log \frac{p_{i}}{q_{i}}")
        lines = [join(self.all, show(self.p), " &= 1")]
        lines += [join(self._mean(j, self.all), " &= ", show(c)) for j, c in enumerate(self.targets)]
        data = {inline(show(s)): [inline(show(to_sympy(real.simplified(v)))) for v in values] for s, values in self.tabulated.items()}
        return Step(
            "The problem",
            (
                prose(rf"Over distributions $p$ on {self.problem.size} letters, minimise"),
                Display((join(Math("I(p||q)", r"I(p\,\|\,q)"), " &= ", self.all, divergence),)),
                prose("subject to"),
                Display(tuple(lines)),
                prose("with these data:"),
                self._by_letter(dict(data)),
            ),
        )

    def support(self) -> Step | None:
        size, allowed = self.problem.size, self.problem.law.support
        unseen = sorted(set(range(size)) - set(allowed))
        forced = sorted(set(allowed) - set(self.letters))
        dropped = [j for j in range(len(self.constraints)) if j not in self.kept]
        sentences = [
            f"The divergence is infinite unless $p_i = 0$ where $q_i = 0$, at $i = {_listed(unseen)}$." * bool(unseen),
            f"The constraints force $p_i = 0$ at $i = {_listed(forced)}$." * bool(forced),
            "Let $S$ be the set of the other letters; some feasible $p$ is positive on all of $S$." * bool(unseen or forced),
            f"The constraints numbered {_listed(dropped)}, after the sum, then follow from the rest and need no multiplier." * bool(dropped),
        ]
        text = " ".join(filter(None, sentences))
        return Step("Reduction", (prose(text),), "exact linear programming and elimination") if text else None

    def lagrangian(self) -> Step:
        show = self.show
        terms = [
            join(self.sum, Math("p_i log(p_i/q_i)", r"p_{i} \log \frac{p_{i}}{q_{i}}")),
            join(" - ", show(self.mu), " ", _OPEN, self.sum, show(self.p), " - 1", _CLOSE),
        ]
        for a, j in zip(self.lambdas, self.kept, strict=True):
            shift = show.signed([self.p, -self.targets[j]])[1:]
            terms.append(join(" - ", show(a), " ", _OPEN, self._mean(j, self.sum), *shift, _CLOSE))
        return Step(
            "The Lagrangian",
            (prose("With one multiplier for each constraint,"), broken(join(Math("L", r"\mathcal{L}"), " &= "), terms)),
        )

    def stationarity(self) -> Step:
        for q, row, claimed in zip(self.priors, self.values, self._at_letters(self.derivative), strict=True):
            share = self.p * sympy.log(self.p / q) - self.mu * self.p - sum(a * u * self.p for a, u in zip(self.lambdas, row, strict=True))
            require_identity(sympy.diff(share, self.p), claimed, "Stationarity")
        terms = [sympy.log(self.p / self.q), sympy.Integer(1), -self.mu, *(-pull for pull in self.pulls)]
        require_identity(sympy.Add(*terms), self._generic(self.derivative), "Stationarity")
        require_identity(sympy.diff(self.derivative, self.p), 1 / self.p, "Stationarity")
        head = Math("dL/dp_i = ", r"\frac{\partial \mathcal{L}}{\partial p_{i}} &= ")
        return Step(
            "Stationarity",
            (
                prose("At a minimum with positive entries, for each letter,"),
                broken(head, self.show.signed(terms), " = 0."),
                prose(
                    "The second derivative is $1/p_i > 0$ and the constraints are linear, so a "
                    "feasible stationary point is the unique minimum."
                ),
            ),
            "sympy differentiated the Lagrangian at every letter",
        )

    def exponential_form(self) -> Step:
        show, name = self.show, "The exponential form"
        weight = self.q * sympy.exp(sympy.Add(*self.pulls))
        require_identity(self._generic(self.stationary), weight * sympy.exp(self.mu - 1), name)
        require_identity(self.derivative.xreplace({self.p: self.stationary}), 0, name)
        tilted = join(show(self.q), self._tilt())
        fraction = Math(f"{tilted.text} / {self.z.text}", rf"\frac{{{tilted.latex}}}{{{self.z.latex}}}")
        return Step(
            name,
            (
                prose("Solving for $p_i$ gives"),
                Display((join(show(self.p), " &= ", show(self.q), Math(" exp(mu - 1)", r"\,e^{\mu - 1}"), self._tilt(), "."),)),
                prose(r"The entries sum to 1, which fixes $\mu$:"),
                Display((join(show(self.p), " &= ", fraction, ","), join(self.z, " &= ", self.sum, tilted, "."))),
            ),
            "sympy solved the stationarity condition and substituted the solution back",
        )

    def _equation(self, k: int) -> list[Any]:
        """The terms of the k-th equation, scaled to whole coefficients where they are rational."""
        target = self.targets[self.kept[k]]
        factors = [q * (row[k] - target) for q, row in zip(self.priors, self.values, strict=True)]
        scale = 1 / sympy.gcd_list(factors) if all(f.is_Rational for f in factors) else 1
        terms = [scale * f * sympy.exp(e) for f, e in zip(factors, self.exponents, strict=True)]
        partition = sympy.Add(*(q * sympy.exp(e) for q, e in zip(self.priors, self.exponents, strict=True)))
        expected = sympy.diff(partition, self.lambdas[k]) - target * partition
        require_identity(sympy.Add(*terms), scale * expected, "The multipliers")
        with precision(bits_for(self.digits) + 64):
            root = {a: value.arb() for a, value in zip(self.lambdas, self.result.multipliers, strict=True) if value is not None}
            require(enclosure(sympy.Add(*terms), root).contains(0), "The multipliers")
        return terms

    def equations(self) -> Step | None:
        if not self.kept:
            return None
        show = self.show
        lines = []
        for j in self.kept:
            gap = join(*show.signed([self.features[j], -self.targets[j]]))
            if self.targets[j] != 0 or self.features[j].is_Add:
                gap = Math(f"({gap.text})", rf"\left({gap.latex}\right)")
            lines.append(join(self.sum, show(self.q), _TIMES, gap, self._tilt(), " &= 0"))
        parts: list[Math | Display | Table] = [prose("Putting this form into the constraints leaves"), Display(tuple(lines))]
        equations = [self._equation(k) for k in range(len(self.kept))]
        if len(self.letters) * len(self.kept) <= _WRITTEN_OUT:
            parts.append(prose("With the data, and up to a positive factor,"))
            parts += [broken("0 &= ", show.signed(terms)) for terms in equations]
        if len(self.kept) == 1:
            parts += self._polynomial(equations[0])
        return Step(
            "The multipliers" if len(self.kept) > 1 else "The multiplier",
            tuple(parts),
            "sympy differentiated Z; each left side, in ball arithmetic at the root below, encloses 0",
        )

    def _polynomial(self, terms: list[Any]) -> list[Math | Display]:
        """With rational values, the one equation is a polynomial in a power of e^λ."""
        show, (multiplier,), (value,) = self.show, self.lambdas, self.result.multipliers
        column = [row[0] for row in self.values]
        if not all(v.is_Rational for v in (*column, self.targets[self.kept[0]])):
            return []
        least = min(column)
        powers = whole_multiple(fmpq((v - least).p, (v - least).q) for v in column)
        if max(powers) > _MAX_DEGREE or value is None:
            return []
        unit = (max(column) - least) / max(powers)
        z = show.symbol("z", "z", positive=True)
        polynomial = sympy.Poly(sum(t.subs(multiplier, 0) * z**k for t, k in zip(terms, powers, strict=True)), z)
        back = polynomial.as_expr().xreplace({z: sympy.exp(unit * multiplier)}) * sympy.exp(least * multiplier)
        require_identity(back, sympy.Add(*terms), "The multiplier")
        polynomial = polynomial.primitive()[1]
        signs = [int(c) > 0 for c in polynomial.coeffs()]
        require(signs == sorted(signs, reverse=True), "The multiplier")
        parts: list[Math | Display] = [
            join("In ", inline(join("z = ", show(sympy.exp(unit * multiplier)))), " this is"),
            broken("0 &= ", show.signed([c * z**k for (k,), c in polynomial.terms()]), "."),
            prose("The coefficients change sign once, so by Descartes' rule there is exactly one positive root."),
        ]
        for factor, _ in fmpz_poly([int(c) for c in reversed(polynomial.all_coeffs())]).factor()[1]:
            if factor.degree() <= 2 and factor[0] < 0 and factor.height_bits() < 60:
                root = max(sympy.roots(sympy.Poly([int(c) for c in reversed(factor.coeffs())], z)))
                require_identity(polynomial.as_expr().xreplace({z: root}), 0, "The multiplier")
                parts.append(join("It is ", inline(join("z = ", show(sympy.together(root)))), "."))
        return parts

    def solution(self) -> Step:
        result = self.result
        pairs = [(self.show(a), v) for a, v in zip(self.lambdas, result.multipliers, strict=True) if v is not None]
        pairs.append((Math("I(p-hat||q)", r"I(\hat p\,\|\,q)"), result.divergence))
        lines = [line for name, value in pairs for line in _digits(name, rounded(value), value.exact == 0).lines]
        with precision(bits_for(self.digits) + 64):
            root = {a: v.arb() for a, v in zip(self.lambdas, result.multipliers, strict=True) if v is not None}
            weights = [enclosure(q * sympy.exp(e), root) for q, e in zip(self.priors, self.exponents, strict=True)]
            mass = sum(weights, arb(0))
            require(all(result.p[i].arb().overlaps(w / mass) for i, w in zip(self.letters, weights, strict=True)), "The solution")
        shown: list[Cell] = [Rounded(p, ".60g") if self.digits > 60 else p for p in result.p]
        return Step(
            "The solution",
            (
                prose("Each value is the rounding of a proved enclosure:"),
                Display(tuple(lines)),
                self._by_letter({prose(r"$\hat p_i$"): shown}),
            ),
            "ball arithmetic certified the root, and the exponential form there encloses each entry",
        )


def _digits(name: Math, value: Math, exact: bool) -> Display:
    """name ≈ value, with a long decimal continued on further lines."""
    runs = re.findall(r"[-\d.]{1,60}(?: \\times.*)?|.+", value.latex)
    lines = [Math(f"{name.text}{' = ' if exact else _APPROX.text}{value.text}", name.latex + (" &= " if exact else _APPROX.latex) + r" \\ &\qquad ".join(runs))]
    return Display(tuple(lines))


def derive(problem: Problem, *, digits: int | None = None, budget: float | None = None) -> Derivation:
    """The Lagrange derivation of the I-projection under linear equalities, with checked steps."""
    constraints = linear_constraints(require_problem(problem), "derive")
    if any(constraint.relation != "==" for constraint in constraints):
        raise InputError(
            "derive needs equalities, but this set has an inequality. iprojection gives a nonzero "
            "multiplier to those that bind: write them with ==, and leave the others out."
        )
    clock = Budget(budget)
    clock.require(
        Cost(2e-3 * problem.size * (1 + len(constraints)) ** 2),
        f"Checking a derivation on {problem.size} letters",
        "use iprojection for the numbers alone",
    )
    work = _Lagrange(problem, constraints, check_digits(digits), clock)
    steps = (work.statement(), work.support(), work.lagrangian(), work.stationarity(), work.exponential_form(), work.equations(), work.solution())
    return Derivation("The I-projection by Lagrange multipliers", tuple(filter(None, steps)))
