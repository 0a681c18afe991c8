"""Under one bound on a divergence or on the entropy, the solution is a geometric mixture.

For every p, (1 - λ) I(p‖q) + λ Σ p log(p/r) = I(p‖m) - log Z, where m = q^(1-λ) r^λ / Z. So m is
the minimum under the bound that it meets with equality. The entropy is the case r = 1.
"""

from collections.abc import Iterator
from typing import Any

import sympy

from exactmaxent.display.cells import Math
from exactmaxent.symbolic.checks import require_identity
from exactmaxent.symbolic.derivation import Step
from exactmaxent.symbolic.forms.answer import Answer
from exactmaxent.symbolic.forms.solved_problem import SolvedBall
from exactmaxent.symbolic.notation import Formula, Notation, merged
from exactmaxent.symbolic.parts import Part
from exactmaxent.symbolic.steps.polytope_steps import objective, statement
from exactmaxent.symbolic.steps.short_forms import in_brief
from exactmaxent.symbolic.steps.solution_steps import how_checked, instance
from exactmaxent.symbolic.typeset import RELATIONS, join, together


class MixtureNotation(Notation):
    """`bound` is the function that is bounded, at %s, and `level` the bound."""

    def __init__(self, solved: SolvedBall, digits: int, symbols: Any) -> None:
        super().__init__(solved.data, digits, symbols)
        self.solved, (self.constraint,) = solved, solved.constraints
        self.is_entropy, target = solved.centre == 1, self.constraint.target
        column = self.data.columns.get(solved.centre)
        r = self.own(column.written.word) if column else self.role("r")
        self.level = self.show(target) if "." in str(self.constraint.source) else self.exact(target)
        self.bound = "H(%s)" if self.is_entropy else r"I(%s\,\|\,@r)"
        entry = self.show(solved.centre) if column else self.role("r", self.i)
        factor = self.show.factor(target) if target.is_Add else self.level
        product = self.formula(r"@a\,\lambda" if target.is_number else r"\lambda @a", a=factor)
        self.parts = {"r": r, "ri": entry, "a": self.level, "af": product}
        self.weight = r"q_i^{1 - \lambda}" + ("" if self.is_entropy else r"\,@ri^{\lambda}")
        self.minus = "" if self.is_entropy else "-"  # the sign of dI/da
        self.is_symbolic = self.data.varies(sympy.Tuple(target, *self.data.q, *solved.r))
        is_argument = target.is_Symbol and not sympy.Tuple(*self.data.q, *solved.r).has(target)
        self.rate = self.math("I(@a)") if is_argument else self.least
        self.is_argument = is_argument

    def math(self, template: str) -> Math:
        """A formula, in which @r is the centre, @ri its entry, @a the bound and @af is λ@a."""
        return self.formula(template, **self.parts)

    def words(self, template: str) -> Math:
        """Prose with the same insertions."""
        return self.say(template, **self.parts)

    def conditions(self) -> list[Formula]:
        return [
            [
                self.math(self.bound % "p" + " &"),
                join(RELATIONS[self.constraint.relation], self.level),
            ]
        ]

    def stated_data(self) -> list[Part]:
        columns, more = self.law()
        if not self.is_entropy and self.solved.centre not in self.data.columns:
            more.append(self.equal(self.parts["ri"], self.solved.centre))
        if self.is_entropy:
            more.append([self.math(r"H(p) &= -\sum_i p_i \log p_i")])
        return self.given(columns | self.columns_in(self.solved.centre), more)

    def mixture(self, name: str) -> list[Formula]:
        return [
            [self.math(rf"{name} &= \frac{{{self.weight}}}{{Z(\lambda)}}")],
            [self.math(rf"Z(\lambda) &= \sum_i {self.weight}")],
        ]

    def value(self) -> Formula:
        top = r"@af - \log Z(\lambda)" if self.is_entropy else r"\log Z(\lambda) + @af"
        return self.equal(self.rate, self.math(self.minus + rf"\frac{{{top}}}{{1 - \lambda}}"))


def _require_identity() -> None:
    p, q, r, z = sympy.symbols("p q r Z", positive=True)
    a, log = sympy.Symbol("a", real=True), sympy.log
    left = (1 - a) * p * log(p / q) + a * p * log(p / r)
    require_identity(left, p * log(p * z / (q ** (1 - a) * r**a)) - p * log(z), "The mixture")


def _mixture(s: MixtureNotation) -> Step:
    m, sign = r"p^{(\lambda)}", "-" if s.is_entropy else "+"
    name = "the tilted law" if s.is_entropy else "the geometric mixture"
    identity = rf"(1 - \lambda)\,I(p\,\|\,q) {sign} \lambda\,{s.bound % 'p'}"
    identity += rf" &= I(p\,\|\,{m}) - \log Z(\lambda)"
    relation = r"\le" if s.is_entropy else r"\ge"
    opening = (
        f"If $@a {relation} {s.bound % 'q'}$, then $q$ itself is feasible, and is the solution. "
        "Suppose that it is not."
        if s.is_symbolic
        else "The law $q$ itself violates [constraints]."
    )
    least = rf"(1 - \lambda)\,I(p\,\|\,q) &\ge -\log Z(\lambda) {'+' if s.is_entropy else '-'} @af"
    parts: list[Part] = [
        s.words(rf"{opening} For $0 \le \lambda < 1$, define {name}"),
        together(s.mixture(rf"{m}_i"), label="form"),
        s.words("Taking logarithms in [form] shows that every distribution $p$ satisfies"),
        together([[s.math(identity)]]),
        s.words("A divergence is never negative, so every feasible $p$ has"),
        together([[s.math(least)]], ","),
        s.words(f"with equality if and only if $p = {m}$ and"),
        together([[s.math(s.bound % m + " &= @a")]], label="root"),
    ]
    if s.is_entropy:
        path = rf"rises continuously from $H(q)$ to $\log {s.problem.size}$"
    else:
        nearest = -s.data.at.log(sympy.Add(*s.solved.r))
        s.parts["z"] = s.exact(nearest)
        path = r"falls continuously from $I(q\,\|\,@r)$ to $@z$"
    parts.append(
        s.words(
            rf"As $\lambda$ goes from $0$ to $1$, the left side {path}, so [root] has one root."
        )
    )
    return Step(
        "The tilted law" if s.is_entropy else "A geometric mixture",
        merged(parts),
        "sympy expanded the logarithms",
    )


def _answer(s: MixtureNotation, is_short: bool) -> list[Part]:
    result, (root,) = s.solved.result, s.solved.roots
    value, a = s.value(), s.near(s.role("lambda"), root)
    if s.is_symbolic:
        parts: list[Part] = [together([value] if is_short else [s.mixture(r"\hat p_i")[0], value])]
        if s.is_argument and not is_short:
            slope = "dI/d@a = " + s.minus + r"\lambda/(1 - \lambda)"
            parts.append(s.words(f"Its slope is ${slope}$."))
        return [*parts, *instance(s, [a, s.near(s.role("I"), result.divergence)])]
    return s.outcome(result.p, [[*value, s.and_near(result.divergence)]])


def mixture_steps(s: MixtureNotation, found: Answer, is_short: bool) -> Iterator[Step]:
    """All the steps, or the short form."""
    _require_identity()
    nearest = s.exact(-s.data.at.log(sympy.Add(*s.solved.r)))
    inside = rf"H(q) < @a < \log {s.problem.size}" if s.is_entropy else r"@z < @a < I(q\,\|\,@r)"
    where = s.say(f"For ${inside}$", **(s.parts | {"z": nearest})) if s.is_symbolic else None
    if is_short:
        parts = in_brief(s, False, s.conditions(), s.stated_data())
        parts += [join("is attained at"), together(s.mixture(r"\hat p_i"), ",")]
        parts.append(
            s.words(
                r"where $\lambda$ is the root in $(0, 1)$ of $" + s.bound % r"\hat p" + " = @a$."
            )
        )
        parts += [
            join(where, ", the minimum is")
            if where
            else join(
                "Numerically, ",
                s.in_line([s.near(s.role("lambda"), s.solved.roots[0])]),
                ", which gives",
            ),
            *_answer(s, True),
        ]
        yield Step("", merged(parts), how_checked(found))
        return
    yield statement(s, objective(s, False), s.conditions(), s.stated_data())
    yield _mixture(s)
    root = s.in_line([s.near(s.role("lambda"), s.solved.roots[0])])
    opening = (
        join(where, s.words(r", and with $\lambda$ the root of [root]"))
        if where
        else s.say("With the root @a of [root]", a=root)
    )
    opening = s.attained(opening, False)
    yield Step("The solution", merged([opening, *_answer(s, False)]), how_checked(found))
