"""Under one mean with no formula for λ: Z written out, and the equation that λ solves."""

from typing import Any, NamedTuple

import sympy

from exactmaxent.display.cells import Math
from exactmaxent.symbolic.forms.parametric import PartitionFunction
from exactmaxent.symbolic.forms.tilted_law import Form, TiltedLaw, lattice
from exactmaxent.symbolic.linear_notation import LinearNotation
from exactmaxent.symbolic.notation import SHORT, Formula
from exactmaxent.symbolic.parts import Part
from exactmaxent.symbolic.steps.algebraic_steps import in_one_power
from exactmaxent.symbolic.typeset import join, together, width

_WRITTEN_OUT = 6  # terms of Z


class SummedSeries(NamedTuple):
    """Z, and the equation for the mean. A geometric series is in terms of its `ratio` z."""

    total: Math
    mean: Formula
    ratio: Formula | None = None


def ascending(s: LinearNotation, terms: list[Any]) -> Math:
    """A sum of exponentials in the one multiplier, in the order of their exponents."""
    (a,) = (s.solved.lambdas[j] for j in s.kept)
    slopes = {term: term.diff(a) / term for term in terms if term != 0}
    order = s.data.at.ascending(set(slopes.values()))
    terms = sorted(slopes, key=lambda term: order.index(slopes[term]))
    return join(*s.show.signed(list(map(s.printed, terms))))


def steps_from_least(s: LinearNotation, law: TiltedLaw) -> Any:
    """How many steps the one feature lies above its least value, at a generic letter."""
    found = lattice(law.rows[0], law.at)
    assert found is not None
    return law.at.tidy((s.features[s.kept[0]] - found.least) / found.unit)


def _geometric(s: LinearNotation, law: TiltedLaw, z: PartitionFunction) -> SummedSeries:
    found, size, (a,) = lattice(law.rows[0], law.at), len(law.q), law.lambdas
    assert found is not None
    first, steps = law.q[found.steps.index(0)], found.least / found.unit
    step, total = (
        z.ratio.xreplace({a: sympy.S.Zero}),
        s.formula(r"\frac{1 - z^{@n}}{1 - z}", n=size),
    )
    if step == 1 and steps.is_Integer:
        lead = first * s.show.symbol(*s.role("z"), rank=9) ** steps
    else:
        lead = first * s.printed(sympy.exp(found.least * a))
    if lead != 1:
        total = s.formula(r"@a\,@b", a=s.show.factor(lead), b=total)
    mean = s.formula(r"\frac{z}{1 - z} - \frac{@n z^{@n}}{1 - z^{@n}}", n=size)
    if found.unit != 1:
        mean = s.formula(r"@a \left(@b\right)", a=s.show.factor(found.unit), b=mean)
    if found.least != 0:
        mean = join(s.exact(found.least), " + ", mean)
    ratio = s.equal(s.role("z"), sympy.powsimp(s.printed(z.ratio)))
    return SummedSeries(total, s.equal(s.target(s.kept[0]), mean), ratio)


def written_out(s: LinearNotation, law: TiltedLaw) -> tuple[Math, Math] | None:
    """Z and the mean, with a common denominator of q outside the sums, if they are short."""
    if len(law.q) > _WRITTEN_OUT or not s.powers()[1] or s.data.weight is not None:
        return None
    (a,), (values,) = law.lambdas, law.rows
    bottom = sympy.lcm([q.as_numer_denom()[1] for q in law.q])
    terms = [law.at.tidy(q * bottom) * sympy.exp(a * x) for q, x in zip(law.q, values, strict=True)]
    total, top = ascending(s, terms), ascending(s, list(map(sympy.Mul, values, terms)))
    mean = s.formula(r"\frac{@a}{@b}", a=top, b=total)
    if bottom != 1:
        total = s.formula(r"\frac{@a}{@b}", a=total, b=s.exact(bottom))
    return (total, mean) if width(total) <= SHORT else None


def series(s: LinearNotation, law: TiltedLaw, form: Form | None) -> SummedSeries | None:
    """Z and the equation for the mean under one constraint, or None if they are too long."""
    if form is None or form.kind != "parametric":
        return None
    z: PartitionFunction = form.details
    if z.kind == "geometric":
        return _geometric(s, law.merged(), z)
    if z.kind != "sum":
        total, mean = s.show(s.printed(z.total)), s.show(s.printed(z.mean))
    elif sums := written_out(s, law.merged()):
        total, mean = sums
    else:
        return None
    is_short = max(width(total), width(mean)) <= SHORT
    return SummedSeries(total, s.equal(s.target(s.kept[0]), mean)) if is_short else None


def parametric(s: LinearNotation, law: TiltedLaw, form: Form) -> list[Part]:
    """Under one mean: the polynomial that λ solves, or else Z and the mean written out."""
    if parts := in_one_power(s, law.merged()):
        return parts
    if (found := series(s, law, form)) is None:
        return []
    opening = s.say("Summing the geometric series gives" if form.details.kind == "sinh" else "Here")
    if found.ratio:
        sentence = "In @a, the sum $Z$ is a geometric series. So, unless $z = 1$,"
        opening = s.say(sentence, a=s.in_line([found.ratio]))
    return [
        opening,
        together([s.equal(s.z, found.total)], ","),
        s.say("and [mean] becomes"),
        together([found.mean], label="root"),
    ]
