"""The multipliers by formula: a few sentences for each route of `forms.solvable_laws`."""

from typing import Any

import sympy

from exactmaxent.display.cells import Math
from exactmaxent.symbolic.checks import require
from exactmaxent.symbolic.forms.solvable_laws import OneFreedom, Power
from exactmaxent.symbolic.forms.tilted_law import EvenSteps, Form, TiltedLaw, lattice
from exactmaxent.symbolic.forms.valuation import vanishes
from exactmaxent.symbolic.linear_notation import LinearNotation
from exactmaxent.symbolic.notation import SHORT, Formula, listed, vector
from exactmaxent.symbolic.parts import Part
from exactmaxent.symbolic.steps.algebraic_steps import equated, in_one_power, variable
from exactmaxent.symbolic.steps.series_steps import ascending, written_out
from exactmaxent.symbolic.typeset import join, separated, together, width


def explicit(s: LinearNotation, form: Form) -> list[Formula]:
    """Each multiplier by its formula, or by the equation that gives it."""
    found = []
    for j, value in zip(s.kept, form.multipliers, strict=True):
        if value in form.means:
            found.append(s.equal(s.target(j), s.printed(form.means[value])))
        else:
            value = value if s.sign(j) > 0 else s.data.at.negated(value)
            found.append(s.valued(s.symbol(j), value, s.root(j)))
    return found


def fits(formulas: list[Formula]) -> bool:
    """Whether no term is too long for a line."""
    return all(width(term) <= SHORT for formula in formulas for term in formula)


def _leading_to(s: LinearNotation, form: Form, sentence: str, **parts: Any) -> list[Part]:
    """The sentence, which ends with a verb, and the multipliers."""
    if fits(formulas := explicit(s, form)):
        return [s.say(sentence, **parts), together(formulas, label="root")]
    return [s.say(f"{sentence} the {s.plural('multiplier')}.", **parts)]


def _mass(s: LinearNotation, letters: list[int]) -> Math:
    names = [s.formula(r"\hat p_@a", a=s.letter(i)) for i in letters]
    if len(letters) <= 3:
        return separated(names, joint=" + ")
    if letters[-1] - letters[0] == len(letters) - 1 and not s.problem.letters:
        return s.formula(r"@a + \dots + @b", a=names[0], b=names[-1])
    return s.formula(rf"\sum_{{i \in \{{{listed(letters)}\}}}} \hat p_i")


def _masses(s: LinearNotation, law: TiltedLaw) -> list[Math]:
    """The probability of each class of letters, as a sum."""
    return [_mass(s, [s.solved.letters[i] for i in own]) for own in law.members()]


def determined(s: LinearNotation, law: TiltedLaw, form: Form) -> list[Part]:
    """Where the constraints alone fix the probability of each class of letters."""
    masses = [s.data.at.tidy(sympy.Add(*(form.p[i] for i in own))) for own in law.members()]
    opening = f"Here the {s.plural('constraint')} and normalisation alone fix"
    if len(masses) == len(law.q):
        p = vector(s.in_one_style(form.p))
        shown = r"\hat p = @p" if width(p) < 25 and len(masses) == s.problem.size else r"\hat p"
        parts: list[Part] = [s.say(f"{opening} ${shown}$.", p=p)]
    else:
        shares = "are equally likely" if s.solved.is_entropic else "keep the proportions of $q$"
        parts = [
            join(opening),
            together(list(map(s.equal, _masses(s, law), masses)), ","),
            s.say(f"and by [form] the terms of each sum {shares}."),
        ]
    return [*parts, *_leading_to(s, form, "Comparing with [form] gives")]


def balanced(s: LinearNotation, law: TiltedLaw, form: Form) -> list[Part]:
    """Where each constraint involves only two classes of letters, as p1 == 2*p2 does."""
    if len(s.kept) == 1 and (found := written_out(s, law.merged())):
        opening: list[Part] = [join("Here"), together([s.equal(s.z, found[0])], ",")]
        return [*opening, *_leading_to(s, form, "and [mean] balances two of its terms. This gives")]
    subject = "Each equation" if s.kept[1:] else "This"
    return _leading_to(s, form, f"{subject} balances just two terms of $Z$, and gives")


def product(s: LinearNotation, law: TiltedLaw, form: Form) -> list[Part]:
    """Where the constraints concern coordinates that are independent under q."""
    groups = [[s.show(s.features[s.kept[k]]) for k in x.constraints] for x, _ in form.details]
    return _leading_to(
        s,
        form,
        f"Under {s.prior}, the values @a are independent. So $Z$ has one factor for each, they are "
        r"independent under $\hat p$ too, and separating the equations gives",
        a=s.in_line([[vector(group) if group[1:] else group[0]] for group in groups]),
    )


def power(s: LinearNotation, law: TiltedLaw, form: Form) -> list[Part]:
    """Where Z is a power of a short sum, as for a binomial law."""
    found: Power = form.details
    (a,), (values,), q = law.lambdas, found.law.rows, found.law.q
    if len(values) == 2 and sum(values) == 0 and q[0] == q[1]:
        total = s.show(sympy.cosh(a * values[1]) ** found.copies)
    else:
        terms = ascending(s, [w * sympy.exp(a * x) for w, x in zip(q, values, strict=True)])
        total = s.formula(r"\left(@a\right)^{@n}", a=terms, n=found.copies)
    scale = s.data.at.tidy(sympy.Add(*law.q))
    kind = "has a binomial law: it is" if len(values) == 2 else "is"
    sentence = (
        f"Under {s.prior}, the value $@f$ {kind} distributed as a sum of {found.copies} "
        f"independent terms with {'two' if len(values) == 2 else 'three'} values each. So"
    )
    return [
        s.say(sentence, f=s.show(s.features[s.kept[0]])),
        together([s.equal(s.z, total if scale == 1 else join(s.exact(scale), total))], ","),
        *_leading_to(s, form, "and [mean] gives"),
    ]


def _root(s: LinearNotation, head: Formula, root: Any) -> list[Part]:
    """head = root, with a name for a long discriminant."""
    radicals = [x for x in root.atoms(sympy.Pow) if x.exp == sympy.S.Half]
    if width(s.exact(root)) < SHORT - 10 or len(radicals) != 1:
        return [together([[*head, s.exact(root)]], label="root")]
    delta = s.show.symbol(*s.role("Delta"), positive=True, rank=9)
    short = s.show(root.xreplace({radicals[0]: sympy.sqrt(delta)}))
    return [together([[*head, short], s.equal(s.show(delta), radicals[0].base)], label="root")]


def _in_z(s: LinearNotation, law: TiltedLaw, form: Form, found: EvenSteps) -> list[Part]:
    """One constraint on three equally spaced values."""
    (j,), (target,), at, t = s.kept, law.targets, s.data.at, sympy.Dummy()
    terms = zip(found.steps, law.q, law.rows[0], strict=True)
    top = sympy.Add(*(q * (x - target) * t**k for k, q, x in terms)).as_numer_denom()[0]
    whole = sympy.Poly(top, t).primitive()[1]
    coefficients = [at.sign(whole.nth(2)) * whole.nth(k) for k in range(3)]
    root = at.tidy(sympy.exp(found.unit * form.multipliers[0]))
    require(vanishes(whole.as_expr().xreplace({t: root})), "The quadratic")
    z = variable(s, found.unit, j)
    return [
        s.say("In @a, this is the quadratic", a=s.in_line([z])),
        together([equated(s, coefficients, s.role("z"))], ","),
        join("whose positive root is"),
        *_root(s, [*z, join(" = ")], root),
    ]


def on_segment(
    s: LinearNotation, names: list[Math], law: TiltedLaw, found: OneFreedom
) -> list[Part]:
    """The line of feasible points, the relation that the form puts on it, and its root."""
    s.show.name(found.t, t := s.role("t"))
    sides: dict[bool, list[Math]] = {True: [], False: []}
    for name, d in zip(names, found.direction, strict=True):
        base = vector([name]) if " + " in name.text or "sum" in name.text else name
        if d:
            sides[d > 0].append(s.formula(f"@a^{{{abs(d)}}}" if abs(d) > 1 else "@a", a=base))
    ratio = s.data.at.tidy(sympy.Mul(*(q**d for q, d in zip(law.q, found.direction, strict=True))))
    top, bottom = (separated(sides[k], joint=Math(" ", r"\,")) for k in (True, False))
    relation = s.formula(r"\frac{@a}{@b} &= @c", a=top, b=bottom, c=s.exact(ratio))
    return [
        s.say("The constraints leave one unknown $t$:"),
        together(list(map(s.equal, names, found.line)), label="line"),
        s.say("By [form], the multipliers cancel from the ratio"),
        together([[relation]]),
        s.say("In terms of $t$, this is"),
        together([equated(s, found.coefficients, t)], ","),
        s.say("and the root that makes every entry positive is"),
        *_root(s, [join(t, " &= ")], found.root),
    ]


def quadratic(s: LinearNotation, law: TiltedLaw, form: Form) -> list[Part]:
    """Where the constraints leave one unknown, which solves a quadratic."""
    one = law.merged()
    if len(s.kept) == 1 and (found := lattice(one.rows[0], one.at)) and max(found.steps) == 2:
        return _in_z(s, one, form, found)
    parts = on_segment(s, _masses(s, law), one, form.details)
    return [*parts, *_leading_to(s, form, "Comparing with [form] gives")]


def numbers(s: LinearNotation, law: TiltedLaw, form: Form) -> list[Part]:
    """Where the projection was recognised as exact numbers, with no structure to explain it."""
    parts = in_one_power(s, law.merged()) if len(s.kept) == 1 else []
    return [*parts, *_leading_to(s, form, "That gives" if parts else "Solving gives")]
