"""`closed_form`: the I-projection as formulas in the problem's parameters."""

from dataclasses import dataclass
from typing import Any

import sympy

from exactmaxent import costs
from exactmaxent.budget import Cost, current
from exactmaxent.display.cells import Math
from exactmaxent.display.progress import tracked
from exactmaxent.display.result import Result, indexed
from exactmaxent.display.table import Table
from exactmaxent.errors import InputError, UndecidedError
from exactmaxent.formula.interruption import sympy_turn
from exactmaxent.formula.to_sympy import to_sympy
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.numeric.ball import DEFAULT_DIGITS
from exactmaxent.problem.problem import Problem, require_independent
from exactmaxent.symbolic.forms.answer import Answer, answer
from exactmaxent.symbolic.forms.solved_problem import SolvedBall
from exactmaxent.symbolic.forms.tilted_law import Form
from exactmaxent.symbolic.forms.validity import Bound, chained
from exactmaxent.symbolic.printers import Typesetter
from exactmaxent.symbolic.symbol_names import symbol_name
from exactmaxent.symbolic.typeset import inline, join, separated

_INSTEAD = "Use iprojection for proved digits, or derive for the conditions that define it."


@dataclass(frozen=True, repr=False, eq=False)
class ClosedForm(Result):
    """The I-projection in sympy, where each parameter is the plain `Symbol` of its name.

    p: the frequency of each letter.
    multipliers: the Lagrange multiplier of each constraint, in the order written.
    divergence: the least divergence I(p‖q).
    equations: one for each unknown λ that has no formula, and so stays a symbol. It is the only
        root of its equation that meets `domain`.
    domain: the condition under which the formulas hold. It may also bound an unknown λ.
    points: at how many values of the parameters the formulas were compared with `iprojection`.

    >>> form = em.closed_form(em.Problem(x=[0, 1], where="E[x] == u", parameters={"u": 0.7}))
    >>> form.p, form.multipliers, form.domain
    ((1 - u, u), (log(u/(1 - u)),), (0 < u) & (u < 1))
    """

    p: tuple[Any, ...]
    multipliers: tuple[Any, ...]
    divergence: Any
    equations: tuple[Any, ...]
    domain: Any
    points: int
    _notes: tuple[Math | str, ...]

    proved = True

    def table(self) -> Table:
        show = Typesetter()
        pairs = [*zip(indexed("p", len(self.p), r"\hat p", self.letters), self.p, strict=True)]
        for j, value in enumerate(self.multipliers, 1):
            pairs.append((join(f"multiplier {j}" if self.multipliers[1:] else "multiplier"), value))
        pairs.append((IDivergence.symbol, self.divergence))
        with sympy_turn():
            rows = [(head, inline(show(x))) for head, x in pairs]
        return Table(
            "I-projection in closed form", ("quantity", "formula"), tuple(rows), self._notes
        )


def _assembled(found: Answer, form: Form) -> ClosedForm:
    s, show = found.solved, Typesetter()
    stem = "lambda"
    while any(name.startswith(stem) for name in s.problem.settings):
        stem += "_"
    names = {
        a: sympy.Symbol(f"{stem}{j + 1}" if s.lambdas[1:] else stem)
        for j, a in enumerate(s.lambdas)
    }
    names |= s.data.totals
    multipliers, inside = dict(zip(s.kept, form.multipliers, strict=True)), []
    if isinstance(s, SolvedBall):  # the multiplier of the bound, as iprojection has it
        multipliers[0] *= s.constraints[0].side / (1 - s.lambdas[0])
        # Beyond 1 the equation can have a second root, which is not the projection.
        a = s.lambdas[0]
        inside = [Bound(sympy.S.Zero, "<", a), Bound(a, "<", sympy.S.One)]
    equations = [
        sympy.Eq(form.means[a].xreplace(names), c.target, evaluate=False)
        for a, c in zip(s.lambdas, s.constraints, strict=True)
        if a in form.means
    ]
    bounds = [
        b._replace(smaller=b.smaller.xreplace(names), greater=b.greater.xreplace(names))
        for b in (*found.bounds, *inside)
    ]
    held = {n: to_sympy(x) for n, x in s.problem.settings.items() if n not in s.data.parameters}
    notes: list[Math | str] = [
        join(inline(show(names[a])), " solves ", inline(join(show(e.lhs), " = ", show(e.rhs))), ".")
        for a, e in zip((a for a in s.lambdas if a in form.means), equations, strict=True)
    ]
    ranges = [
        *chained(bounds, show),
        *(join(symbol_name(n), " = ", show(x)) for n, x in held.items()),
    ]
    if ranges:
        notes.append(join("It holds for ", separated(list(map(inline, ranges))), "."))
    if getattr(s, "dropped", ()):
        notes.append("The multipliers are not unique, and these are one choice.")
    p = dict(zip(s.letters, form.p, strict=True))
    written = [j for j, c in enumerate(s.constraints) if c.linear is None or c.linear.source]
    return ClosedForm(
        tuple(p.get(i, sympy.S.Zero).xreplace(names) for i in range(s.problem.size)),
        tuple(multipliers.get(j, sympy.S.Zero).xreplace(names) for j in written),
        found.divergence.xreplace(names),
        tuple(equations),
        sympy.And(
            *(b.in_sympy() for b in bounds),
            *(sympy.Eq(sympy.Symbol(n), x) for n, x in held.items()),
        ),
        found.points,
        tuple(notes),
        letters=s.problem.letters,
    )


def require_affordable(problem: Problem, work: str) -> None:
    """Refuse symbolic work on too many letters."""
    count = max(len(problem.region().pieces[0].parts) if problem.region().pieces else 0, 1)
    current().require(
        Cost(10 * problem.size * (1 + count) ** 0.6 * costs.SYMBOLIC),
        f"{work} on {problem.size} letters",
        "use iprojection for the numbers alone",
    )


def closed_form(problem: Problem, *, budget: float | None = None) -> ClosedForm:
    """The I-projection, its multipliers and its divergence, as formulas in the parameters.

    The values of the parameters choose the range: that on which the same constraints bind. The
    formulas are checked as identities, and against `iprojection` across the range.

    problem: one with linear constraints, or with one bound on a divergence or on the entropy.
    budget: the seconds allowed, 60 by default.

    >>> spin = em.Problem(x=[-1, 0, 1], where="E[x] == c", parameters={"c": 0.5})
    >>> em.closed_form(spin).p[1]
    (sqrt(4 - 3*c**2) - 1)/3
    """
    with tracked(budget), sympy_turn():
        require_affordable(require_independent(problem, "closed_form"), "A closed form")
        found = answer(problem, DEFAULT_DIGITS)
        if found is None:
            raise InputError(
                "No closed form was found: it needs linear constraints that all hold at once, or "
                f"one bound I(p, r) <= a or H(p) >= h that binds. {_INSTEAD}"
            )
        if found.form is None:
            raise UndecidedError(
                f"No closed form was found for the {len(found.solved.kept)} constraints that bind: "
                f"they neither separate nor lead to a quadratic. {_INSTEAD}"
            )
        return _assembled(found, found.form)
