"""A problem's q, columns and constraints in sympy, with its parameters as symbols.

Each constraint is read from the formula as it was written, as c Σ p_i log p_i + Σ f_i p_i against a
target. The feature f keeps the user's columns. A parameter that cannot stay a symbol, as in
E[x > t], is held at its value.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import sympy
from flint import fmpq

from exactmaxent.budget import checkpoint
from exactmaxent.errors import InputError
from exactmaxent.formula.mistakes import INDEXED
from exactmaxent.formula.operators import OPERATORS, arithmetic
from exactmaxent.formula.scope import Scope
from exactmaxent.formula.sympy_balls import sympy_ball
from exactmaxent.formula.syntax import CONDITIONS, number, spans_letters
from exactmaxent.formula.terms import Affine
from exactmaxent.formula.to_sympy import to_sympy
from exactmaxent.geometry.sets import Curved, Linear
from exactmaxent.numeric import real
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.precision import precision
from exactmaxent.problem.inputs import exact_number
from exactmaxent.problem.parameters import formula_of, used
from exactmaxent.problem.problem import Problem
from exactmaxent.symbolic.forms.valuation import Valuation, expanded

# At a letter that stands for all. Names sort a multiplier first, then parameters, then these.
P, Q = sympy.Symbol("~p", positive=True), sympy.Symbol("~0", positive=True)
TOTAL = sympy.Symbol("~C", positive=True)
_WRITTEN_OUT = 3  # terms of the total of a formula of weights
_NEGENTROPY = sympy.Dummy()
_ENERGIES = ("energy", "Energy", "E", "eps", "epsilon", "ε")
_STAY_NUMBERS = (
    "Symbolic data would stay numbers inside this formula. Write each constraint as E[...] of the "
    "columns, equal to a number."
)


class UnreadableError(Exception):
    """A formula is no combination of means and the entropy."""


class SymbolicColumn(NamedTuple):
    """A value for each letter: a user's column, or the indicator of a condition, as `written`."""

    written: Expr
    entries: list[Any]


class SymbolicConstraint(NamedTuple):
    """curvature Σ p_i log p_i + Σ values_i p_i `relation` target.

    `feature` gives the values in terms of the columns, or is None if no formula does. `linear` is
    the same constraint in numbers, if it has no curvature.
    """

    feature: Any
    values: list[Any]
    relation: str
    target: Any
    source: Expr | None
    linear: Linear | None
    curvature: Any = 0

    @property
    def side(self) -> int:
        """The sign of the left side less the target, for an inequality."""
        return -1 if "<" in self.relation else 1


def _operation(op: str, *args: Any) -> Any:
    rules, args = arithmetic("sympy"), tuple(to_sympy(a) if type(a) is fmpq else a for a in args)
    if op in rules:
        return rules[op](*args)
    if (definition := OPERATORS[op].definition) is None:
        raise UnreadableError
    return definition(_operation, *args)


def _constant(value: Any) -> Any:
    if not isinstance(value, fmpq | real.Real):
        raise UnreadableError
    return to_sympy(real.simplified(value))


class SymbolicData:
    """`free` parameters are symbols, and so are the `spread` data: any of "q", "x" and "mean".

    `held` collects the free parameters whose values had to be used.
    """

    def __init__(self, problem: Problem, free: Collection[str], spread: Collection[str]) -> None:
        self.problem, self._spread = problem, spread
        self.parameters = {name: sympy.Symbol(name) for name in problem.settings if name in free}
        self.at = Valuation({s: _constant(problem.settings[n]) for n, s in self.parameters.items()})
        self.held: set[str] = set()
        self.columns: dict[Any, SymbolicColumn] = {}
        self._scope = Scope(problem.law.chances, problem.columns, 1, letters=problem.letters)
        self._symbols: dict[Expr, Any] = {}
        self._means: dict[Any, Any] = {}  # the feature of each symbol for a mean
        self._pinned: dict[Any, Any] = {}  # the target of each feature under an equality
        self.weight: Any = None  # q up to a factor, if a formula in the columns gives it
        self.totals: dict[Any, Any] = {}  # a long total of those weights, which TOTAL stands for
        self.q: list[Any] = []
        self.q += self._law()
        self.columns[Q] = SymbolicColumn(Expr("name", word="q"), self.q)

    def _standing_for(self, name: str, value: Any) -> Any:
        """A new symbol, which has this value."""
        symbol = sympy.Symbol(name, real=True)
        self.at.values[symbol] = value.xreplace(self.at.values)
        return symbol

    def _typed(self, given: Any) -> list[Expr | None]:
        return [formula_of(x) for x in given] if self.parameters and given is not None else []

    def _law(self) -> list[Any]:
        q = [_constant(x) for x in self.problem.law.chances]
        if "q" in self._spread:
            return [self._standing_for(f"q_{i}", x) for i, x in enumerate(q, 1)]
        stated = self.problem.given
        if stated.weights_formula is not None:
            with suppress(UnreadableError):
                weight = self.inside(stated.weights_formula)
                weights = self.at_letters(weight)
                if not any(w.has(sympy.nan, sympy.zoo) for w in weights):
                    self.weight = weight
                    return self._normalised(weights)
            self._hold(stated.weights_formula)
            return q
        given: Any = stated.entries.get("urn" if stated.urn else stated.keyword)
        if not any(typed := self._typed(given)):
            return q
        weights = [
            self.inside(formula) if formula else _constant(exact_number(entry, "q")[0])
            for formula, entry in zip(typed, given, strict=True)
        ]
        return self._normalised(weights)

    def _normalised(self, weights: list[Any]) -> list[Any]:
        total = sympy.Add(*weights)
        if total.is_number and isinstance(value := exact_number(total, "The weights")[0], fmpq):
            return [w / to_sympy(value) for w in weights]
        if self.weight is not None and total.is_Add and len(total.args) > _WRITTEN_OUT:
            self.at.values[TOTAL], self.totals[TOTAL] = total.xreplace(self.at.values), total
            return [w / TOTAL for w in weights]
        total = self.at.tidy(total)
        return [self.at.tidy(w / total) for w in weights]

    def _hold(self, node: Expr) -> None:
        """Note the symbols that are lost where a formula is replaced by its value."""
        names = {
            name.rstrip("0123456789") if INDEXED.fullmatch(name) else name for name in node.names()
        }
        self.held |= used(node)
        for name in names & set(self.problem.columns):
            self.held.update(*(used(f) for f in self._typed(self.problem.columns.given[name]) if f))
        if "q" in names:
            self.held.update(str(symbol) for q in self.q for symbol in q.free_symbols)
        if ("q" in self._spread and "q" in names) or (
            "x" in self._spread and names & set(self.problem.columns)
        ):
            raise InputError(_STAY_NUMBERS)

    def _column(self, node: Expr) -> Any:
        """The symbol for a column, or for the indicator of a condition."""
        if node not in self._symbols:
            entries = [_constant(self._scope.term(node, i)) for i in range(self.problem.size)]
            if node.op != "name":
                self._hold(node)
            elif "x" in self._spread:
                names = (f"{node.word}_{i + 1}" for i in range(len(entries)))
                entries = list(map(self._standing_for, names, entries))
            else:
                for i, formula in enumerate(self._typed(self.problem.columns.given[node.word])):
                    entries[i] = self.inside(formula) if formula else entries[i]
            positive = all(self.at.sign(x) > 0 for x in entries) or None
            symbol = sympy.Symbol(f"~{len(self._symbols) + 1:04}", real=True, positive=positive)
            self._symbols[node], self.columns[symbol] = symbol, SymbolicColumn(node, entries)
        return self._symbols[node]

    def inside(self, node: Expr) -> Any:
        """A formula inside a mean, in sympy, with a symbol for each column at a generic letter."""
        if node.op == "number":
            return to_sympy(number(node))
        if node.op == "parameter":
            symbol = self.parameters.get(node.word)
            return self.inside(node.args[0]) if symbol is None else symbol
        if node.op == "name" and str(node) in ("p", "q", "pi"):
            return {"p": P, "q": Q, "pi": sympy.pi}[node.word]
        if node.op in CONDITIONS or (node.op == "name" and not INDEXED.fullmatch(str(node))):
            return self._column(node)
        if node.op in ("name", "letter") or spans_letters(node):
            return self._of_pinned(self._outside(node))
        return _operation(node.op, *map(self.inside, node.args))

    def _of_pinned(self, value: Any) -> Any:
        """A function of means, at the values that equalities give them."""
        try:
            means = value.free_symbols & {*self._means, _NEGENTROPY}
            return value.xreplace({m: self._pinned[self._means[m]] for m in means})
        except KeyError:
            raise UnreadableError from None

    def _mean(self, feature: Any) -> Any:
        if not isinstance(feature, tuple) and feature.has(P):
            raise UnreadableError
        self._means[symbol := sympy.Dummy()] = feature
        return symbol

    def _outside(self, node: Expr) -> Any:
        """A side of a comparison, with a symbol for each mean."""
        if node.op in ("number", "parameter"):
            return self.inside(node)
        if node.op == "E":
            return self._mean(self.inside(node.args[0]))
        if node.op == "Var":
            feature = self.inside(node.args[0])
            return self._mean((feature - self._of_pinned(self._mean(feature))) ** 2)
        if node.op in ("H", "I") and str(node.args[0]) == "p":
            if node.op == "H":
                return -_NEGENTROPY
            return _NEGENTROPY - self._mean(sympy.log(self.inside(node.args[1])))
        if node.op == "sum" and self.inside(node.args[0]).has(P):
            return self._mean(sympy.cancel(self.inside(node.args[0]) / P))
        if node.op in ("name", "letter") or spans_letters(node):
            term = self._scope.term(node)
            if isinstance(term, Affine) and not spans_letters(node):
                return self._mean(tuple(term.slopes))  # one letter's frequency
            self._hold(node)
            return _constant(term)
        return _operation(node.op, *map(self._outside, node.args))

    def varies(self, formula: Any) -> bool:
        """Whether it has a parameter in it."""
        return any(
            x not in self.totals or self.totals[x].free_symbols for x in formula.free_symbols
        )

    def is_energy(self, constraint: SymbolicConstraint) -> bool:
        """Whether it is the mean of a column that the user named as physics does an energy."""
        column = self.columns.get(constraint.feature)
        return column is not None and column.written.word in _ENERGIES

    def at_letters(self, generic: Any) -> list[Any]:
        """The values of a formula from `inside` at each letter."""
        columns = {s: self.columns[s].entries for s in generic.free_symbols if s in self.columns}
        checkpoint("Reading the constraints")
        size = self.problem.size
        values = [generic.xreplace({s: x[i] for s, x in columns.items()}) for i in range(size)]
        if any(x.exp.free_symbols for x in generic.atoms(sympy.Pow)):
            # 0^a is 0, 1 or undefined by the sign of a, so a is held.
            zeros = {x for value in values for x in value.atoms(sympy.Pow) if x.base == 0}
            self.held.update(str(symbol) for x in zeros for symbol in x.free_symbols)
            numbers = {x: x.xreplace(self.at.values) for x in zeros}
            values = [value.xreplace(numbers) for value in values]
        return values

    def _read(self, leaf: Linear | Curved) -> SymbolicConstraint:
        if leaf.source is None:
            raise UnreadableError
        gap = self._outside(leaf.source.args[0]) - self._outside(leaf.source.args[1])
        means = [m for m in (*self._means, _NEGENTROPY) if gap.has(m)]
        slopes = {m: gap.diff(m) for m in means}
        if any(slope.has(*means) for slope in slopes.values()):
            raise UnreadableError
        target, curvature = (
            -gap.xreplace(dict.fromkeys(means, sympy.S.Zero)),
            slopes.pop(_NEGENTROPY, 0),
        )
        letters = {m: self._means[m][0] for m in slopes if isinstance(self._means[m], tuple)}
        feature = sympy.Add(*(a * self._means[m] for m, a in slopes.items() if m not in letters))
        if any(node.op == "I" for node in leaf.source.walk()):
            feature = sympy.logcombine(feature)
        values = self.at_letters(feature)
        for m, i in letters.items():
            values[i] += slopes[m]
        feature = None if letters else feature
        return SymbolicConstraint(
            feature, values, leaf.relation, target, leaf.source, None, curvature
        )

    def _in_numbers(self, found: SymbolicConstraint) -> Linear:
        try:
            *slopes, target = (
                exact_number(x.xreplace(self.at.values), "A coefficient")[0]
                for x in (*found.values, found.target)
            )
        except InputError:
            raise UnreadableError from None
        return Linear(dict(enumerate(slopes)), found.relation, target, found.source)

    def _agreeing(self, found: SymbolicConstraint, leaf: Linear) -> SymbolicConstraint:
        """The constraint, if it is the solver's. A letter at which it is undefined cannot occur."""
        values = list(found.values)
        with precision(128):
            at = self.at.balls()
            target = sympy_ball(found.target, at) - real.ball(leaf.target)
            for i, value in enumerate(values):
                gap = sympy_ball(value, at) - real.ball(leaf.slopes.get(i, real.ZERO)) - target
                if not gap.is_finite() and i not in leaf.slopes:
                    values[i] = sympy.S.Zero
                elif not gap.is_finite() or not gap.contains(0):
                    raise UnreadableError
        return found._replace(values=values, linear=leaf)

    def _constraint(self, leaf: Linear | Curved, name: str) -> SymbolicConstraint:
        if isinstance(leaf, Curved):
            found = self._read(leaf)
            return found if found.curvature else found._replace(linear=self._in_numbers(found))
        try:
            found = self._agreeing(self._read(leaf), leaf)
        except UnreadableError:
            for formula in [leaf.source] if leaf.source else self.problem.formulas:
                if isinstance(formula, Expr):
                    self._hold(formula)
            values = [_constant(leaf.slopes.get(i, real.ZERO)) for i in range(self.problem.size)]
            found = SymbolicConstraint(
                None, values, leaf.relation, _constant(leaf.target), None, leaf
            )
        if "mean" in self._spread:
            found = found._replace(target=self._standing_for(name, found.target))
        if found.relation == "==" and found.feature is not None:
            self._pinned[found.feature] = found.target
        return found

    def constraints(self, leaves: Iterable[Linear | Curved]) -> list[SymbolicConstraint]:
        """In the order given. The linear ones are read first, since they may pin a mean."""
        leaves = list(leaves)
        taken = {*self.problem.columns, *self.problem.settings}
        name = next((x for x in "cabdghk" if x not in taken), "mean")
        order = sorted(range(len(leaves)), key=lambda j: isinstance(leaves[j], Curved))
        found = {
            j: self._constraint(leaves[j], f"{name}_{j + 1}" if leaves[1:] else name) for j in order
        }
        return [
            found[j]._replace(
                values=[x if x.has(sympy.log) else expanded(x) for x in found[j].values]
            )
            for j in range(len(leaves))
        ]
