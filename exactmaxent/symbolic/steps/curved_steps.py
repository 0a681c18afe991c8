"""The Lagrange conditions on unions and curved sets, at each projection.

The search that proves the minimum uses our own derivatives. Here sympy differentiates the
constraints afresh, and the conditions must hold at the certified point and multipliers.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import sympy
from flint import arb, fmpq

from exactmaxent.display.cells import Math, escape_latex
from exactmaxent.formula.calculus import replaced
from exactmaxent.formula.sympy_balls import sympy_ball
from exactmaxent.formula.terms import Function, frequency
from exactmaxent.formula.to_sympy import to_sympy
from exactmaxent.geometry.sets import Curved, Linear, constraints
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.divergences.l_divergence import LDivergence
from exactmaxent.limit.minimum import Minimum, lowest_points
from exactmaxent.limit.results import Projection
from exactmaxent.limit.set_projection import describe, multipliers_at
from exactmaxent.numeric import real
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.expr import Expr
from exactmaxent.problem.problem import Problem
from exactmaxent.symbolic.checks import require, require_identity
from exactmaxent.symbolic.derivation import Step
from exactmaxent.symbolic.forms.solved_problem import SPARE_DIGITS
from exactmaxent.symbolic.forms.symbolic_data import SymbolicData
from exactmaxent.symbolic.formulas import pieces
from exactmaxent.symbolic.notation import Formula, Notation, listed, merged
from exactmaxent.symbolic.parts import Part
from exactmaxent.symbolic.steps.polytope_steps import objective, statement
from exactmaxent.symbolic.typeset import Display, join, together

_EXPLICIT = 6  # letters up to which each condition is written out
_PROJECTIONS = 6  # that are derived one by one
_TERM_WIDTH = 90
GRADIENTS = r" + \sum_j \lambda_j \frac{\partial g_j}{\partial p_i}"


class WrittenNotation(Notation):
    """Any set, as it was written. With `r`, the function to minimise is L(p‖r)."""

    def __init__(
        self, problem: Problem, digits: int, symbols: Any, r: Sequence[fmpq] | None = None
    ) -> None:
        super().__init__(SymbolicData(problem, (), ()), digits, symbols)
        self.is_likelihood = r is not None
        self.function = IDivergence(problem.law.chances) if r is None else LDivergence(r)
        self.least = self.formula(r"L(\hat p\,\|\,r)") if r else self.least
        self.mu = self.show.symbol(*self.role("mu"), rank=0)

    def slope(self, i: Math) -> Math:
        """The derivative of the function to minimise, at a letter."""
        return self.formula(
            r"-\frac{r_@i}{p_@i}" if self.is_likelihood else r"\log \frac{p_@i}{q_@i} + 1", i=i
        )


def written_statement(s: WrittenNotation) -> Step:
    """The objective, the formulas as they were written, and the data."""
    formulas = [node for node in s.problem.formulas if isinstance(node, Expr)]
    head = objective(s, False, "" if formulas else ",")
    columns, more = s.law()
    if s.is_likelihood:
        opening = s.say(f"Among the distributions $p$ on {s.letters()}, we minimise")
        head = [
            opening,
            together(
                [[s.formula(r"L(p\,\|\,r) &= -\sum_i r_i \log p_i")]], "" if formulas else ","
            ),
        ]
        columns, more = (
            {(s.role("r"), s.role("r", s.i)): list(map(to_sympy, s.function.weights))},
            [],
        )
    columns |= s.columns_named({name for node in formulas for name in node.names()})
    conditions = [[join("&"), *pieces(node, s.in_formulas)] for node in formulas]
    step = statement(s, head, conditions, s.given(columns, [*more, *s.held()]))
    means = [op for op in ("E", "Var") if any(n.op == op for node in formulas for n in node.walk())]
    if not means:
        return step
    names = s.in_line([[s.formula(rf"\mathrm{{{op}}}_p")] for op in means])
    verb = "weigh" if means[1:] else "weighs"
    note = s.say(f"Here @a {verb} letter $i$ by $p_i$.", a=names)
    return step._replace(parts=merged([*step.parts, note]))


def _general_conditions(s: WrittenNotation) -> Step:
    p, q, mu, a = sympy.symbols("p q mu a", positive=True)
    g = sympy.Function("g")(p)
    term, left = (
        (-q * sympy.log(p), -q / p)
        if s.is_likelihood
        else (p * sympy.log(p / q), sympy.log(p / q) + 1)
    )
    slope = sympy.diff(term - mu * p - a * g, p)
    require_identity(slope, left - mu - a * g.diff(p), "Stationarity")
    return Step(
        "The Lagrange conditions",
        (
            s.say(
                "Write $g_j(p)$ for the left side less the right side of each constraint that "
                "binds at a minimum. Take their gradients, and that of $\\sum_i p_i$, in the $p_i$ "
                "that are positive there. If these are independent, some multipliers make the "
                "Lagrangian stationary in each such $p_i$:"
            ),
            Display((join(s.slope(s.i), " &= ", s.show(s.mu), s.formula(GRADIENTS), "."),)),
            s.say("They are necessary, but on a set that is not convex they are not sufficient."),
        ),
        "sympy differentiated the Lagrangian",
    )


def _slopes(function: Function, point: Sequence[Ball]) -> list[arb]:
    """sympy differentiates in the affine inputs, so that a long mean is a single symbol."""
    inputs, p = function.inputs, [x.arb() for x in point]
    values = [affine.ball(p) for affine in inputs]
    means = [
        sympy.S.Zero
        if value == 0 and all(p[i] == 0 for i in affine.slopes)
        else sympy.Dummy(real=True)
        for affine, value in zip(inputs, values, strict=True)
    ]
    at, owner = dict(zip(means, values, strict=True)), dict(zip(means, inputs, strict=True))
    outer = replaced(function.term, {id(a): frequency(k) for k, a in enumerate(inputs)})
    found = [arb(0)] * len(p)
    for part in sympy.Add.make_args(to_sympy(outer, means)):
        for mean in part.free_symbols:
            slope = sympy_ball(part.diff(mean), at)
            for i, a in owner[mean].slopes.items():
                found[i] += slope * real.ball(a) if a != 0 else 0
    return found


def _holds(
    s: WrittenNotation, point: Sequence[Ball], pulls: Sequence[tuple[Ball, Function]]
) -> bool:
    """Whether one μ serves every letter that occurs."""
    slopes = [(a.arb(), _slopes(function, point)) for a, function in pulls]
    levels = [
        s.function.slope(x.arb(), w) - sum(a * g[i] for a, g in slopes)
        for i, (x, w) in enumerate(zip(point, s.function.weights, strict=True))
        if x.exact != 0
    ]
    return all(level.is_finite() and level.overlaps(levels[0]) for level in levels)


def _gaps(
    s: WrittenNotation,
    binding: Sequence[Linear | Curved],
    gaps: Sequence[Any],
    index: Sequence[Math | None],
) -> list[Formula]:
    """Each g_j in the frequencies, or as it was written if that is shorter."""
    found = []
    for k, g, constraint in zip(index, gaps, binding, strict=True):
        terms = s.show.terms(g)
        if constraint.source is not None and (
            len(terms) > 12 or max(len(t.text) for t in terms) > _TERM_WIDTH
        ):
            left, right = constraint.source.args
            terms = pieces(Expr("add", (left, Expr("neg", (right,)))), s.in_formulas)
        found.append([join(s.role("g", k), " &= "), *terms])
    return found


def _at_projection(
    s: WrittenNotation,
    title: str,
    point: Sequence[Ball],
    values: dict[Linear | Curved, Ball | None],
) -> Step:
    show, size = s.show, s.problem.size
    binding = {c: a for c, a in values.items() if a is None or a.exact != 0}
    letters = [i for i, x in enumerate(point) if x.exact != 0]
    zeros = sorted(set(range(size)) - set(letters))
    parts: list[Part] = [s.say(f"Here $p_i = 0$ at $i = {listed(zeros)}$.")] if zeros else []
    if any(a is None for a in binding.values()):
        reason = s.say(
            "The constraints that bind here are dependent, not differentiable, or belong to "
            "several alternatives, so they have no unique multipliers."
        )
        return Step(title, merged([*parts, reason]), "the search enclosed the point")
    p = [
        show.symbol(*s.role("p", s.letter(i)), positive=True) if i in letters else sympy.S.Zero
        for i in range(size)
    ]
    gaps = [to_sympy(c.function.term, p) for c in binding]
    index = [join(str(j + 1)) if gaps[1:] else None for j in range(len(gaps))]
    lambdas = [show.symbol(*s.role("lambda", k), rank=0) for k in index]
    found = [a for a in binding.values() if a is not None]
    with s.working():
        at: dict[Any, arb] = {p[i]: point[i].arb() for i in letters}
        require(all(sympy_ball(g, at).contains(0) for g in gaps), title)
        require(
            _holds(s, point, [(a, c.function) for a, c in zip(found, binding, strict=True)]), title
        )
    check = (
        "sympy differentiated the constraints, and the conditions hold on the certified enclosures"
    )
    if not gaps:
        return Step(title, merged([*parts, join("No constraint has a multiplier.")]), check)
    parts.append(
        join("The constraints that bind have" if gaps[1:] else "The constraint that binds has")
    )
    parts.append(together(_gaps(s, list(binding), gaps, index)))
    pulls = {
        i: sympy.Add(*(a * g.diff(p[i]) for a, g in zip(lambdas, gaps, strict=True)))
        for i in (letters if len(letters) <= _EXPLICIT else ())
    }
    sides = {i: show.signed([s.mu, *sympy.Add.make_args(pull)]) for i, pull in pulls.items()}
    if sides and all(len(t.text) <= _TERM_WIDTH for side in sides.values() for t in side):
        conditions = [[join(s.slope(s.letter(i)), " &= "), *side] for i, side in sides.items()]
        parts += [join("The conditions are"), together(conditions)]
    roots = [s.near(show(a), v) for a, v in zip(lambdas, found, strict=True)]
    return Step(title, merged([*parts, join("They hold with"), together(roots)]), check)


def _globally(
    s: WrittenNotation, whole: Projection, found: Minimum, points: Sequence[Sequence[Ball]]
) -> Step:
    parts: list[Part] = [Math(note, escape_latex(note)) for note in whole.notes]
    value = s.near(s.least, whole.divergence)
    if whole.proved and points:
        parts.append(
            join(
                "A search by computer, which splits the set into cells and boxes and bounds the "
                "divergence on each in ball arithmetic, proves that the minimum is global."
            )
        )
        if any(candidate.dimension for point in found.points for candidate in point):
            parts.append(
                s.say("It is attained wherever $p$ agrees with a point below at each $r_i > 0$.")
            )
    if len(points) == 1:
        parts += [
            join("It is attained at" if whole.proved else "The best point found is"),
            *s.outcome(points[0], [value]),
        ]
    else:
        parts += [
            join("The least divergence is" if whole.proved else "The least divergence found is"),
            together([value]),
        ]
        heads = (s.formula(r"\hat p^{(@k)}_i", k=k) for k in range(1, len(points) + 1))
        columns = dict(zip(heads, map(s.rounded, points), strict=True))
        if 0 < len(points) <= _PROJECTIONS:
            alone = " alone" if whole.proved else ""
            parts += [
                join(f"It is attained at these {len(points)} points{alone}."),
                s.by_letter(columns),
            ]
        elif points:
            parts.append(whole.table())
    check = "branch and bound in ball arithmetic" if whole.proved else None
    return Step("The solution", merged(parts), check, argued=not whole.proved)


def curved_steps(s: WrittenNotation) -> Iterator[Step]:
    """The statement, the conditions at the first projections, and what the search proved."""
    problem, digits = s.problem, s.digits + SPARE_DIGITS
    found = lowest_points(problem.region(), problem.law.support, s.function)
    whole = describe(found, s.digits)
    leaves = [c for c in constraints(problem.region().condition) if isinstance(c, Linear | Curved)]
    points = [
        describe(found._replace(points=[x]), digits).p for x in found.points[: _PROJECTIONS + 1]
    ]
    yield written_statement(s)
    if found.points:
        yield _general_conditions(s)
    for k, (candidates, point) in enumerate(
        zip(found.points, points[:_PROJECTIONS], strict=False), 1
    ):
        values = dict(zip(leaves, multipliers_at(candidates, leaves, digits), strict=True))
        title = "The multipliers" if len(found.points) == 1 else f"The multipliers at point {k}"
        yield _at_projection(s, title, point, values)
    yield _globally(s, whole, found, points)
