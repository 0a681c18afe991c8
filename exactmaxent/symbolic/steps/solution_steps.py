"""The last step on a polytope, which gives the answer in its simplest form."""

from collections.abc import Iterator

import sympy
from flint import arb

from exactmaxent.display.cells import Math
from exactmaxent.numeric.ball import Ball
from exactmaxent.symbolic.derivation import Step
from exactmaxent.symbolic.forms.answer import Answer
from exactmaxent.symbolic.forms.tilted_law import Form
from exactmaxent.symbolic.forms.validity import chained
from exactmaxent.symbolic.linear_notation import LinearNotation
from exactmaxent.symbolic.notation import SHORT, Formula, Notation, merged, vector
from exactmaxent.symbolic.parts import Part
from exactmaxent.symbolic.printers import times
from exactmaxent.symbolic.steps.explicit_steps import fits
from exactmaxent.symbolic.steps.kkt_steps import signs_confirmed
from exactmaxent.symbolic.steps.multiplier_steps import legendre, multipliers
from exactmaxent.symbolic.steps.polytope_steps import (
    exponential_form,
    linear_statement,
    reduction,
    require_form,
    value_terms,
)
from exactmaxent.symbolic.steps.printed_laws import (
    exact_law,
    in_digits,
    in_multipliers,
    is_geometric,
    law_name,
)
from exactmaxent.symbolic.steps.series_steps import series
from exactmaxent.symbolic.typeset import join, together, width


def how_checked(found: Answer) -> str:
    """The words for how the final formulas were checked."""
    if found.points > 1:
        return f"it agrees with the certified solver at {found.points} points of its range"
    if found.form is not None and not found.form.means:
        return "it agrees with the certified solver at the given values"
    return "each decimal is the rounding of a proved enclosure"


def on_range(s: LinearNotation, found: Answer) -> Math | None:
    """The range of the parameters, as in 'For 0 < u < 1'."""
    bounds = chained(found.bounds, lambda side: s.exact(s.printed(side)))
    if not bounds:
        return None
    if len(bounds) > 8 or any(width(bound) > SHORT // 2 for bound in bounds):
        return join("Near the given values")
    return join("For ", s.in_line([[bound] for bound in bounds]))


def _entropy(s: LinearNotation) -> Ball:
    """log m - I, or from the frequencies, which is better where it is small."""
    result = s.solved.result
    with s.working():
        difference = arb(s.problem.size).log() - result.divergence.arb()
    if difference > 0.1:
        return Ball(difference)
    return Ball(0) if len(s.solved.letters) == 1 else result.entropy


def optimum(s: LinearNotation, form: Form | None) -> Formula:
    """The optimal value: by a formula if there is one, and in digits if it is a number."""
    least = None if form is None or form.means else form.divergence
    if not s.solved.is_entropic:
        return s.valued(s.rate(), least, s.solved.result.divergence)
    if least is not None:
        least = sympy.Add(*(times(-1, term) for term in sympy.Add.make_args(least)))
    return s.valued(s.rate("H"), least, _entropy(s))


def from_uniform(s: LinearNotation, is_short: bool = False) -> list[Part]:
    """The divergence that goes with a greatest entropy. It is of no use for an energy."""
    if not s.solved.is_entropic or s.is_thermal:
        return []
    value = s.equal(s.rate(), s.formula(r"\log @m - @h", m=s.problem.size, h=s.rate("H")))
    if len(s.arguments) == 1 and not is_short:
        slope = s.formula(r"\frac{dI}{d@u}", u=s.show(s.arguments[0]))
        opening = join("The divergence from the uniform law, and its slope, are")
        return [opening, together([value, s.equal(slope, s.multipliers[s.kept[0]])])]
    if not s.is_symbolic:
        value.append(s.and_near(s.solved.result.divergence))
    opening = s.say("The divergence from the uniform law $q$ is")
    return [opening, join(s.in_line([value]), ".") if s.is_brief else together([value])]


def at_values(s: LinearNotation) -> list[Formula]:
    """The optimal values at the given parameters, in digits."""
    entropy = [s.near(s.role("H"), _entropy(s))] if s.solved.is_entropic else []
    divergence = s.near(s.role("I"), s.solved.result.divergence)
    return entropy if entropy and s.is_thermal else [*entropy, divergence]


def instance(s: Notation, values: list[Formula]) -> list[Part]:
    """The numbers at the given values of the parameters."""
    if (opening := s.for_values()) is None:
        return []
    if sum(width(join(*x)) for x in values) > SHORT or not s.is_brief:
        return [join(opening, ", this gives"), together(values)]
    return [join(opening, ", this gives ", s.in_line(values), ".")]


def _in_numbers(s: LinearNotation, found: Answer) -> list[Part]:
    p, exact, values = s.solved.result.p, exact_law(s, found), [optimum(s, found.form)]
    if exact is None and (law := in_digits(s)):
        return s.with_values([law], values)
    if exact is None or found.form is None:
        return s.outcome(p, values)
    is_rational = all(x.is_Rational for x in found.form.p)
    if not is_rational and isinstance(near := s.frequencies(p), list):
        both = [*exact[0], s.formula(r" \approx @a", a=vector(s.rounded(p)))]
        exact = [both] if len(exact) == 1 and width(join(*both)) <= SHORT else [*exact, near]
    return s.with_values(exact, values)


def _in_parameters(s: LinearNotation, found: Answer, is_short: bool) -> list[Part]:
    form, exact, role = found.form, exact_law(s, found), "H" if s.solved.is_entropic else "I"
    p, log_z = in_multipliers(s, found)
    value = [join(s.rate(role), " &= "), *value_terms(s, log_z)]
    is_explicit = form is not None and not form.means
    if is_explicit and fits([optimum(s, form)]):
        value = optimum(s, form)
    if is_short:
        return s.with_values(exact, [value]) if exact else [together([value])]
    if is_explicit:
        return s.with_values(exact or [p], [value])
    label = "root" if form and (form.kind == "product" or series(s, found.law, form)) else "mean"
    names = s.in_line([[s.role("z") if is_geometric(s, found) else s.symbol(j)] for j in s.kept])
    verb = "solves" if len(s.kept) == 1 else "solve"
    subject = "the multipliers solve" if s.is_indexed else f"@a {verb}"
    return [*s.with_values([p], [value], ","), s.say(f"where {subject} [{label}].", a=names)]


def final_formulas(s: LinearNotation, found: Answer, is_short: bool = False) -> list[Part]:
    """What ends the sentence 'the minimum is attained at'."""
    if not s.is_symbolic:
        return [*_in_numbers(s, found), *from_uniform(s)]
    parts = [*_in_parameters(s, found, is_short), *from_uniform(s, is_short)]
    roots = s.roots() if found.form is None or found.form.means else []
    return parts if is_short else [*parts, *instance(s, [*roots, *at_values(s)])]


def _chernoff(s: LinearNotation) -> list[Part]:
    """Where the one constraint is E[log(r/q)] = 0 for a distribution r, p̂ is as far from r as q."""
    if len(s.constraints) != 1 or s.constraints[0].target != 0 or s.solved.absent:
        return []
    _, *others = s.powers()[0] or [None]
    column = s.data.columns.get(others[0]) if len(others) == 1 else None
    if not s.is_mixture() or s.solved.is_entropic or column is None:
        return []
    if s.data.at.tidy(sympy.Add(*column.entries)) != 1:
        return []
    sentence = (
        r"The constraint holds with equality, so $@a = I(\hat p\,\|\,@r)$. This common value is "
        "the Chernoff information of $q$ and $@r$."
    )
    return [s.say(sentence, a=s.least, r=s.own(column.written.word))]


def _solution(s: LinearNotation, found: Answer) -> Step:
    if s.kept:
        reasons = _chernoff(s)
    else:
        require_form(s)
        law = f"{s.prior}, conditioned on $S$," if s.solved.absent else s.prior
        reasons = [s.say(f"Here {law} is feasible, and by Gibbs' inequality nothing does better.")]
    opening = s.attained(on_range(s, found), s.solved.is_entropic, law_name(s, found))
    parts = merged([*reasons, opening, *final_formulas(s, found)])
    return Step("The solution", parts, how_checked(found))


def linear_steps(s: LinearNotation, found: Answer) -> Iterator[Step]:
    """All the steps on a polytope, in order."""
    steps, signs = [linear_statement(s), reduction(s)], signs_confirmed(s)
    if s.kept:
        steps += [exponential_form(s), multipliers(s, found), legendre(s)]
    steps.append(signs if signs and (s.kept or signs.argued) else None)
    return filter(None, [*steps, _solution(s, found)])
