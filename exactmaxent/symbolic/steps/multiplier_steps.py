"""The equations for the multipliers, and what they say of the slope of the minimum."""

from collections.abc import Callable

import sympy

from exactmaxent.symbolic.checks import require_identity
from exactmaxent.symbolic.derivation import Step
from exactmaxent.symbolic.forms.answer import Answer
from exactmaxent.symbolic.forms.tilted_law import Form, TiltedLaw
from exactmaxent.symbolic.linear_notation import LinearNotation
from exactmaxent.symbolic.notation import Formula, merged
from exactmaxent.symbolic.parts import Part
from exactmaxent.symbolic.steps import explicit_steps
from exactmaxent.symbolic.steps.algebraic_steps import minimal_polynomials
from exactmaxent.symbolic.steps.series_steps import parametric
from exactmaxent.symbolic.typeset import Display, join, term_sign, together

_ROUTES: dict[str, Callable[[LinearNotation, TiltedLaw, Form], list[Part]]] = {
    "determined": explicit_steps.determined,
    "balanced": explicit_steps.balanced,
    "product": explicit_steps.product,
    "power": explicit_steps.power,
    "quadratic": explicit_steps.quadratic,
    "numbers": explicit_steps.numbers,
    "parametric": parametric,
}


def mean_equations(s: LinearNotation) -> list[Formula]:
    """∂ log Z/∂λ_j = u_j."""
    if s.is_indexed:
        minus = term_sign(s.sign(s.kept[0]) < 0, True)
        return [[s.formula(minus + r"\frac{\partial \log Z}{\partial \lambda_j} &= u_j")]]
    shape = r"\frac{\partial \log Z}{\partial @a}" if s.kept[1:] else r"\frac{d\log Z}{d@a}"
    return [
        s.equal(s.formula(term_sign(s.sign(j) < 0, True) + shape, a=s.symbol(j)), s.target(j))
        for j in s.kept
    ]


def _uniqueness(s: LinearNotation) -> Part:
    if s.kept[1:]:
        return s.say(r"They have at most one solution, because $\log Z$ is strictly convex.")
    if s.constraints[s.kept[0]].target == 0:
        sentence = r"So $@a$ is the point at which the strictly convex function $\log Z$ is least."
        return s.say(sentence, a=s.symbol(s.kept[0]))
    return s.say(r"It has at most one root, because $\log Z$ is strictly convex.")


def multipliers(s: LinearNotation, found: Answer) -> Step:
    """The equations that the constraints become, and what solves them."""
    form, law = found.form, found.law
    if s.kept[1:]:
        subject = f"the constraints{s.that_bind} become"
    else:
        subject = f"constraint ${s.kept[0] + 1}$" if s.constraints[1:] else "the constraint"
        subject += " becomes"
    parts: list[Part] = [
        s.say(f"Under [form], {subject}"),
        together(mean_equations(s), label="mean"),
    ]
    rest = _ROUTES[form.kind](s, law, form) if form else minimal_polynomials(s, law.merged())
    check = "sympy substituted the formulas into the constraints and the exponential form"
    if form is None or form.means:
        check = "the equations hold at the certified multipliers"
        if not any(isinstance(x, Display) and x.label == "polynomial" for x in rest):
            parts.append(_uniqueness(s))
    parts += rest
    if not s.is_symbolic and (form is None or form.means):
        is_brief = len(s.kept) == 1 and s.is_brief
        parts += [
            join("Numerically,"),
            join(s.in_line(s.roots()), ".") if is_brief else together(s.roots()),
        ]
    return Step(s.plural("The multiplier"), merged(parts), check)


def legendre(s: LinearNotation) -> Step | None:
    """dI/du = λ, where the targets are parameters."""
    if not s.arguments or s.is_indexed:
        return None
    u, a, log_z = sympy.Symbol("u"), sympy.Function("a"), sympy.Function("log_z")
    slope = (a(u) * u - log_z(a(u))).diff(u)
    require_identity(slope.subs(log_z(a(u)).diff(a(u)), u), a(u), "The rate function")
    role, side = ("H", -1) if s.solved.is_entropic else ("I", 1)
    d = r"\partial " if s.kept[1:] else "d"
    slopes = [
        s.equal(s.formula(rf"\frac{{{d}{role}}}{{{d}@u}}", u=s.show(x)), side * s.multipliers[j])
        for x, j in zip(s.arguments, s.kept, strict=True)
    ]
    opening = s.say(
        f"Write $@i$ for the {s.extremum}. When [value] is differentiated, the terms from the "
        f"change in the {s.plural('multiplier')} cancel by [mean]. So",
        i=s.rate(role),
    )
    title = "The slope of the entropy" if s.solved.is_entropic else "The rate function"
    return Step(title, (opening, together(slopes)), "sympy differentiated the optimal value")
