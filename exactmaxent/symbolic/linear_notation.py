"""Linear constraints in print: their sums, their multipliers, and the weight that they give."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sympy

from exactmaxent.caching import cached_property
from exactmaxent.display.cells import Math
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.numeric.ball import Ball
from exactmaxent.symbolic.forms.solved_problem import SolvedPolytope
from exactmaxent.symbolic.forms.symbolic_data import Q
from exactmaxent.symbolic.forms.valuation import expanded
from exactmaxent.symbolic.notation import Formula, Notation, vector
from exactmaxent.symbolic.parts import Part
from exactmaxent.symbolic.typeset import RELATIONS, join, separated, term_sign, together

_NAMED = 4  # letters up to which a constraint names each
_WRITTEN_OUT = 4  # multipliers up to which a sum over the constraints is written out


class LinearNotation(Notation):
    """The notation for a problem on a polytope. Throughout, j is the number of a constraint.

    `kept` lists the independent constraints that bind. `multipliers` has each λ_j as it is printed:
    a symbol, or its negative, as with Boltzmann's -β. `features` has each f_j, the function whose
    mean constraint j fixes. One with no formula in the columns gets a column of its own, in
    `tabulated`. If `is_indexed`, the constraints are many, and are written as one sum over j.
    """

    def __init__(self, solved: SolvedPolytope, digits: int, symbols: Any) -> None:
        constraints = self.constraints = solved.constraints
        super().__init__(solved.data, digits, symbols, len(constraints))
        self.solved, self.kept = solved, list(solved.kept)
        self.is_tilt = isinstance(solved.divergence, IDivergence)
        self.is_thermal = any(map(solved.data.is_energy, constraints))
        self.is_indexed = len(self.kept) > _WRITTEN_OUT
        self.prior = "the uniform law" if solved.is_entropic else "$q$"
        self.extremum = "maximum" if solved.is_entropic else "minimum"
        self.that_bind = " that bind" if set(solved.loose) - set(self.kept) else ""
        self.multipliers = self._multipliers()
        self.sum = self.formula(r"\sum_{i \in S} ") if solved.absent else self.all
        self.features = [c.feature for c in constraints]
        self.tabulated: dict[int, tuple[Math, Math]] = {}
        for j, c in enumerate(constraints):
            is_needed = c.feature is None and (j in self.kept or not self._is_sparse(j))
            if is_needed or (self.is_indexed and j in self.kept):
                self.features[j] = self._new_column(j)
        names = [self.symbol(j) for j in self.kept]
        arguments = self.role("lambda") if self.is_indexed else separated(names)
        self.z = self.formula("Z(@a)", a=arguments) if names else self.role("Z")

    def _new_column(self, j: int) -> Any:
        index = self.formula(f"{j + 1},i") if self.constraints[1:] else self.i
        name = self.role("f", join(str(j + 1))) if self.constraints[1:] else self.role("f")
        self.tabulated[j] = name, self.role("f", index)
        self.show.name(symbol := sympy.Symbol(f"~f{j:04}", real=True), self.tabulated[j][1])
        return symbol

    def _multipliers(self) -> list[Any]:
        """An energy has the multiplier -β, unless the user chose another."""
        lambdas, names = self.solved.lambdas, {}
        keys = [f"lambda{j + 1}" for j in range(len(lambdas))]
        for j, key in enumerate(keys if not self.is_indexed else ()):
            if key in self.signs:
                names[j] = self.signs[key], self.role(key)
            elif (
                self.data.is_energy(self.constraints[j])
                and self.is_free("beta")
                and (keys[1:] or "lambda" not in self.signs)
            ):
                names[j] = -1, self.role("beta")
        rest = [j for j in range(len(lambdas)) if j not in names]
        for j in rest:
            index = join(str(j + 1)) if rest[1:] else None
            names[j] = self.signs.get("lambda", 1), self.role("lambda", index)
        for j, symbol in enumerate(lambdas):
            self.show.name(symbol, names[j][1])
        return [names[j][0] * symbol for j, symbol in enumerate(lambdas)]

    @cached_property
    def is_symbolic(self) -> bool:
        """Whether the constraints that bind, or q, have symbols in them."""
        binding = (self.constraints[j] for j in self.kept)
        parts = (x for c in binding for x in (c.target, *c.values))
        return self.data.varies(sympy.Tuple(*self.data.q, *parts))

    @cached_property
    def arguments(self) -> list[Any]:
        """The targets, if each is a parameter of its own, of which the minimum is a function."""
        targets = [self.constraints[j].target for j in self.kept]
        rest = sympy.Tuple(
            *self.data.q, *(x for j in self.kept for x in self.constraints[j].values)
        )
        is_free = all(u.is_Symbol and not rest.has(u) for u in targets) and not self.solved.dropped
        return targets if is_free and len(set(targets)) == len(targets) else []

    def rate(self, role: str = "I") -> Math:
        """I(u), or else I(p̂‖q). With the role H, the same for the entropy."""
        if self.arguments:
            return join(self.role(role), vector(list(map(self.show, self.arguments))))
        return self.least if role == "I" else self.formula(r"H(\hat p)")

    def is_mixture(self) -> bool:
        """Whether the weight is a product of powers whose exponents sum to 1."""
        exponents, rest = self.powers()
        return not rest and len(exponents) > 1 and expanded(sympy.Add(*exponents.values())) == 1

    def plural(self, noun: str) -> str:
        """The noun, in the plural if several constraints bind."""
        return f"{noun}s" if self.kept[1:] else noun

    def sign(self, j: int) -> int:
        """-1 if λ_j is printed as the negative of its symbol, and else 1."""
        return -1 if self.multipliers[j].is_Mul else 1

    def symbol(self, j: int) -> Math:
        return self.show(self.solved.lambdas[j])

    def printed(self, expression: Any) -> Any:
        """A formula in the λ_j, in the multipliers as they are printed."""
        pairs = zip(self.solved.lambdas, self.multipliers, strict=True)
        return expression.xreplace({a: b for a, b in pairs if a != b})

    def root(self, j: int) -> Ball:
        """The certified value of the symbol that is printed for λ_j."""
        return self.sign(j) * self.solved.roots[self.kept.index(j)]

    def roots(self) -> list[Formula]:
        return [self.near(self.symbol(j), self.root(j)) for j in self.kept]

    def _is_sparse(self, j: int) -> bool:
        return 0 < sum(value != 0 for value in self.constraints[j].values) <= _NAMED

    def target(self, j: int, sign: int = 1) -> Math:
        """The right side u_j: as a decimal if one was typed, and else as a fraction."""
        value, source = sign * self.constraints[j].target, self.constraints[j].source
        return self.show(value) if "." in str(source or ".") else self.exact(value)

    def times_target(self, j: int, sign: int, first: bool) -> list[Math]:
        """The term ±λ_j u_j of a sum, or none if it is 0."""
        value = self.constraints[j].target
        if value == 0:
            return []
        if not value.is_number:
            return self.show.signed(
                [sympy.S.One] * (not first) + [sign * self.multipliers[j] * value]
            )[-1:]
        side = self.data.at.sign(value)
        size = self.show.factor(side * value) if value.is_Add else self.target(j, side)
        if side * value == 1:
            size = join("")
        elif not value.is_Integer:
            size = self.formula(r"@a\,", a=size)
        return [join(term_sign(sign * side * self.sign(j) < 0, first), size, self.symbol(j))]

    def less_target(self, j: int) -> Math:
        """- u_j, to follow a sum."""
        value = self.constraints[j].target
        if value.is_Rational and value:
            return join(term_sign(value > 0, False), self.target(j, 1 if value > 0 else -1))
        return join(*self.show.signed([sympy.S.One, *(-x for x in sympy.Add.make_args(value))])[1:])

    def mean(self, j: int, total: Math | None = None) -> Math:
        """The left side of a constraint."""
        c, feature = self.constraints[j], self.features[j]
        if c.feature is None and self._is_sparse(j):
            terms = []
            for i, value in enumerate(c.values):
                self.show.name(p := sympy.Symbol(f"~p{i:06}"), self.role("p", self.letter(i)))
                terms.append(value * p)
            return join(
                *self.show.signed(
                    sorted(filter(None, terms), key=lambda t: t.could_extract_minus_sign())
                )
            )
        feature = feature if c.feature is None else c.feature
        return self.formula(r"@s p_i\,@f", s=total or self.all, f=self.show.factor(feature))

    def conditions(self) -> list[Formula]:
        return [
            [join(self.mean(j), " &"), join(RELATIONS[c.relation], self.target(j))]
            for j, c in enumerate(self.constraints)
        ]

    def stated_data(self) -> list[Part]:
        """The clause 'where ...' that gives q and the columns."""
        columns, more = ({}, []) if self.solved.is_entropic else self.law()
        columns |= self.columns_in(*(c.feature for c in self.constraints if c.feature is not None))
        for j, names in self.tabulated.items():
            if self.constraints[j].feature is None and not self._is_sparse(j):
                columns[names] = self.constraints[j].values
        return self.given(columns, more)

    def coefficients(self) -> list[Part]:
        """What f means, for the constraints that were not stated through it."""
        new = [
            j
            for j in self.tabulated
            if self.constraints[j].feature is not None or self._is_sparse(j)
        ]
        if self.is_indexed:
            return [
                self.say(
                    "Let $f_{j,i}$ be the coefficient of $p_i$ in constraint $j$, and $u_j$ its "
                    "right side."
                )
            ]
        if not new:
            return []
        which = "the constraint" if len(self.constraints) == 1 else "constraint $j$"
        entry = "f_i" if len(self.constraints) == 1 else "f_{j,i}"
        opening = self.say(f"Let ${entry}$ be the coefficient of $p_i$ in {which}")
        if self.problem.size > 12 or self.problem.letters:
            return [join(opening, ".")]
        vectors = [
            self.equal(self.tabulated[j][0], self.as_vector(self.constraints[j].values))
            for j in new
        ]
        return (
            [join(opening, ", so that ", self.in_line(vectors), ".")]
            if len(new) < 3
            else [join(opening, ":"), together(vectors)]
        )

    def pulls(self, sign: int, *before: Any, only: Sequence[int] | None = None) -> list[Math]:
        """The signed terms of before + sign Σ λ_j f_j, over the kept constraints or `only` some."""
        if self.is_indexed:
            mark = term_sign(sign * self.sign(self.kept[0]) < 0, not before)
            return [
                *(self.show.signed(before) if before else ()),
                join(mark, self.formula(r"\sum_j \lambda_j f_{j,i}")),
            ]
        terms = (
            sign * self.multipliers[j] * self.features[j]
            for j in (self.kept if only is None else only)
        )
        return self.show.signed([*before, *terms])

    def powers(self) -> tuple[dict[Any, Any], list[int]]:
        """The exponent of each base, where features are logarithms, and the other constraints."""
        exponents: dict[Any, Any] = defaultdict(
            int, {} if self.solved.is_entropic else {Q: sympy.S.One}
        )
        rest = []
        for j in self.kept:
            terms = sympy.Add.make_args(expanded(sympy.expand_log(self.features[j])))
            pairs = [term.as_independent(*self.data.columns) for term in terms]
            if all(isinstance(x, sympy.log) for _, x in pairs):
                for share, logarithm in pairs:
                    exponents[logarithm.args[0]] += share * self.multipliers[j]
            else:
                rest.append(j)
        return exponents, rest

    def weight(self) -> Math:
        """q exp(Σ λ_j f_j), with powers in place of the exponentials of logarithms."""
        exponents, rest = self.powers()
        factors = []
        for base, exponent in exponents.items():
            shown = (
                self.show(base)
                if base.is_Atom
                else self.formula(r"\left(@a\right)", a=self.show(base))
            )
            factors.append(
                shown if exponent == 1 else self.formula("@a^{@b}", a=shown, b=self.show(exponent))
            )
        if rest:
            factors.append(self.formula("e^{@a}", a=join(*self.pulls(1, only=rest))))
        return separated(factors or [join("1")], joint=Math(" ", r"\,"))
