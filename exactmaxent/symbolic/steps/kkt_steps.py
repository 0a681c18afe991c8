"""Which inequalities bind, and the test of that choice by the Karush-Kuhn-Tucker conditions."""

import sympy
from flint import arb

from exactmaxent.display.cells import Math
from exactmaxent.numeric import real
from exactmaxent.numeric.arithmetic import as_fmpq
from exactmaxent.numeric.ball import Ball, held
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.symbolic.checks import require
from exactmaxent.symbolic.derivation import Step
from exactmaxent.symbolic.linear_notation import LinearNotation
from exactmaxent.symbolic.notation import listed, merged, numeral
from exactmaxent.symbolic.parts import Part
from exactmaxent.symbolic.typeset import RELATIONS, join, together

_LONGEST_MEAN = 24  # characters of a mean under q that is written out
_DIGITS = 6  # that show a sign


def is_single_bound(s: LinearNotation) -> bool:
    """One inequality, which q violates. No condition on signs is then needed."""
    return len(s.constraints) == 1 and bool(s.solved.loose) and not s.solved.absent and s.is_tilt


def _single_bound(s: LinearNotation) -> list[Part]:
    (c,), at = s.constraints, s.data.at
    mean = at.tidy(sympy.Add(*map(sympy.Mul, s.data.q, c.values)))
    require(c.side * at.sign(c.target - mean) > 0, "The constraint binds")
    if not s.is_symbolic:
        opening = f"Here {s.prior} violates [constraints]"
        if mean.is_Rational and c.feature is not None:
            opening = f"Under {s.prior} the mean is $@m$, which violates [constraints]"
        return [s.say(f"{opening}. So by convexity the constraint binds.", m=s.number(mean))]
    if len(str(mean)) > _LONGEST_MEAN and c.feature is not None:
        shape = r"\sum_i q_i\,@f" if not s.solved.is_entropic else r"\frac{1}{@m} \sum_i @f"
        mean = s.show.symbol(*s.formula(shape, f=s.show.factor(c.feature), m=s.problem.size))
    left, right = (c.target, mean) if c.target.free_symbols else (mean, c.target)
    relation = "<=" if (c.side > 0) == (left == c.target) else ">="
    sentence = (
        f"If $@a$, then {s.prior} itself is feasible, and is the solution. Otherwise, by "
        "convexity, the constraint binds."
    )
    return [s.say(sentence, a=join(s.exact(left), RELATIONS[relation], s.exact(right)))]


def what_binds(s: LinearNotation) -> list[Part]:
    """The conditions on the inequalities' multipliers, and which are taken to bind."""
    loose = list(s.solved.loose)
    if not loose:
        return []
    if is_single_bound(s):
        return _single_bound(s)
    signs = [
        [
            join(
                s.symbol(j),
                " &",
                RELATIONS[">=" if s.constraints[j].side * s.sign(j) > 0 else "<="],
                "0",
            )
        ]
        for j in loose
    ]
    binding = [j for j in loose if j in s.kept]
    trial = "no inequality binds"
    if binding:
        *first, last = binding
        if first:
            trial = f"constraints ${listed(first)}$ and ${last + 1}$ bind"
        else:
            trial = f"constraint ${last + 1}$ binds"
        if binding != loose:
            trial += " and no other inequality does"
    opening = s.say(
        "By the Karush--Kuhn--Tucker conditions, the multiplier of an inequality vanishes unless "
        "that binds, and"
    )
    shown = [join(s.in_line(signs), ".")] if len(signs) <= 4 else [together(signs)]
    return [opening, *shown, s.say(f"We suppose that {trial}, and confirm it below.")]


def _slack(s: LinearNotation, j: int) -> Ball:
    """The left side less the right side at the solution, exactly where that is known."""
    constraint, p = s.solved.linear[j], s.solved.result.p
    exact = {i: p[i].exact for i in constraint.slopes}
    if None not in exact.values():
        terms = (constraint.slopes[i] * as_fmpq(x) for i, x in exact.items() if x is not None)
        if not real.sign(real.total(terms) - constraint.target):
            return Ball(real.ZERO)
    return Ball(constraint.function.ball_at([x.arb() for x in p]))


def _signed(s: LinearNotation, name: Math, value: Ball) -> list[Math]:
    if value.exact == 0 or value.arb().contains(0):
        return s.near(name, value)
    shown = numeral(str(Ball(held(value), min(s.digits, _DIGITS))))
    return [join(name, " &", RELATIONS["~"], shown, " > 0" if value.arb() > 0 else " < 0")]


def signs_confirmed(s: LinearNotation) -> Step | None:
    """The sign of each slack and multiplier. It is argued if balls leave one open."""
    formulas, open_ = [], []
    with precision(bits_for(s.digits) + 64):
        for j in s.solved.loose:
            if j in s.kept:
                name, value, side = s.symbol(j), s.root(j), s.sign(j)
            else:
                name, value, side = join(s.mean(j), s.less_target(j)), _slack(s, j), 1
            signed: arb = side * s.constraints[j].side * value.arb()
            require(not signed < 0, "The signs")
            open_ += [] if signed >= 0 else [j]
            formulas.append(_signed(s, name, value))
    if not formulas or (is_single_bound(s) and not open_):
        return None
    verdict = (
        f"For constraint ${listed(open_)}$, these digits cannot tell a value from zero. The "
        "supposition is right if it is zero or has the required sign."
        if open_
        else "Each has the required sign, so the supposition was right."
    )
    opening = join(s.for_values() or "At this point", ",")
    check = None if open_ else "ball arithmetic decided each sign"
    return Step(
        "The signs",
        merged([opening, together(formulas), s.say(verdict)]),
        check,
        argued=bool(open_),
    )
