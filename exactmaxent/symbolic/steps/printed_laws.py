"""The optimal distribution in print: by its name, as a vector, or entry by entry."""

from copy import copy
from typing import Any

import sympy

from exactmaxent.display.cells import Math
from exactmaxent.numeric.ball import Ball
from exactmaxent.symbolic.forms.answer import Answer
from exactmaxent.symbolic.linear_notation import LinearNotation
from exactmaxent.symbolic.notation import IN_FULL, SHORT, Formula, listed, numeral, vector
from exactmaxent.symbolic.steps.series_steps import series, steps_from_least
from exactmaxent.symbolic.typeset import separated, width

_LISTED = 9  # different frequencies that are given one by one
_IN_A_VECTOR = 12


def _is_binomial(s: LinearNotation, found: Answer) -> bool:
    if found.form is None or found.form.kind != "power":
        return False
    power = found.form.details
    return len(power.form.p) == 2 and s.problem.size == power.copies + 1 > 3


def is_geometric(s: LinearNotation, found: Answer) -> bool:
    form = found.form
    is_series = form is not None and form.kind == "parametric" and form.details.kind == "geometric"
    return is_series and len(found.law.members()) == s.problem.size


def law_name(s: LinearNotation, found: Answer) -> str:
    """To follow 'is attained at'."""
    if is_geometric(s, found):
        return " the truncated geometric law"
    if _is_binomial(s, found):
        return " the binomial law"
    return " the geometric mixture" if s.kept and s.is_mixture() else ""


def _binomial(s: LinearNotation, found: Answer, power: Any) -> Formula:
    k = steps_from_least(s, found.law)
    down, up = (s.show(x) if x.is_Symbol else vector([s.exact(x)]) for x in power.form.p)
    shape = r"\hat p_i &= \binom{@n}{@k} @a^{@k} @b^{@r}"
    rest = s.show(s.data.at.tidy(power.copies - k))
    return [s.formula(shape, n=power.copies, k=s.show(k), a=up, b=down, r=rest)]


def _as_vector(s: LinearNotation, p: list[Any]) -> Math:
    """With a long common denominator in front."""
    tops, bottoms = zip(*(x.as_numer_denom() for x in p), strict=True)
    if len(set(bottoms)) == 1 and width(bottom := s.show(bottoms[0])) > 10:
        return s.formula(r"\frac{1}{@a} @b", a=bottom, b=vector(s.in_one_style(tops)))
    return vector(s.in_one_style(p))


def _grouped(entries: dict[int, Any]) -> dict[Any, list[int]]:
    found: dict[Any, list[int]] = {}
    for i, x in entries.items():
        found.setdefault(x, []).append(i)
    return found


def exact_law(s: LinearNotation, found: Answer) -> list[Formula] | None:
    """p̂ by formulas, or None if there are none, or they are too many or too long."""
    if (form := found.form) is None or form.means:
        return None
    if _is_binomial(s, found):
        return [_binomial(s, found, form.details)]
    if not s.kept and not s.solved.absent and not s.solved.is_entropic:
        return [[s.formula(r"\hat p &= q")]]
    positive = dict(zip(s.solved.letters, form.p, strict=True))
    p = [positive.get(i, sympy.S.Zero) for i in range(s.problem.size)]
    if len(p) <= _IN_A_VECTOR and not s.problem.letters and width(_as_vector(s, p)) <= SHORT:
        return [s.equal(s.formula(r"\hat p"), _as_vector(s, p))]
    groups = _grouped(dict(enumerate(p)))
    if by_ratio := len(groups) > _LISTED and len(found.law.members()) <= _LISTED:
        groups = _grouped({i: s.data.at.tidy(x / s.data.q[i]) for i, x in positive.items()})
    if len(groups) > _LISTED or any(width(s.exact(x)) > SHORT for x in groups):
        return None
    formulas = []
    for (x, own), entry in zip(groups.items(), s.in_one_style(list(groups)), strict=True):
        if by_ratio:
            entry = s.formula(r"@a\,q_i", a=s.show.factor(x) if x.is_Add else entry)
        if by_ratio or len(own) > 3:
            formulas.append([s.formula(rf"\hat p_i &= @a \quad (i = {listed(own)})", a=entry)])
        else:
            names = [s.formula(r"\hat p_@a", a=s.letter(i)) for i in own]
            formulas.append(s.equal(separated(names, joint=" = "), entry))
    return formulas


def in_digits(s: LinearNotation) -> Formula | None:
    """The form with the digits of its multipliers and of Z, where letters are too many to list."""
    is_plain = s.kept and not (s.is_indexed or s.tabulated or s.solved.absent or s.is_mixture())
    if s.problem.size <= IN_FULL or s.problem.letters or s.digits > 6 or not is_plain:
        return None
    numeric, roots = copy(s), dict(zip(s.kept, s.solved.roots, strict=True))
    numeric.multipliers = list(s.multipliers)
    for j, root in roots.items():
        text, latex = numeral(str(Ball(abs(root.arb()), s.digits)))
        size = s.show.symbol(text, latex + r"\,", positive=True, rank=0)
        numeric.multipliers[j] = -size if root.arb() < 0 else size
    with s.working():
        pulls = (root.arb() * s.ball(s.constraints[j].target) for j, root in roots.items())
        total = sum(pulls, -s.solved.result.divergence.arb()).exp()
        total *= s.problem.size if s.solved.is_entropic else 1
    z = numeral(str(Ball(total, s.digits)))
    return [s.formula(r"\hat p_i &\approx \frac{@w}{@z}", w=numeric.weight(), z=z)]


def in_multipliers(s: LinearNotation, found: Answer) -> tuple[Formula, Math]:
    """p̂ and log Z as functions of the multipliers, with Z written out if it is short."""
    closed, form, total = series(s, found.law, found.form), found.form, s.z
    kind = form.details.kind if closed and form else ""
    if closed and (kind in ("sinh", "geometric") or width(closed.total) < 25):
        total = closed.total
    p = s.formula(r"\frac{@w}{@z}", w=s.weight(), z=s.z if r"\frac" in total.latex else total)
    if is_geometric(s, found):
        k = s.show(steps_from_least(s, found.law))
        p = s.formula(r"\frac{(1 - z)\,z^{@k}}{1 - z^{@n}}", k=k, n=s.problem.size)
    elif form and kind == "sinh":
        p = s.formula(r"@w\,@z", w=s.weight(), z=s.show(s.printed(1 / form.details.total)))
    latex = total.latex.strip()
    is_bare = total == s.z or (latex.startswith(r"\frac") and r"\," not in latex)
    log_z = s.formula(r"\log @z" if is_bare else r"\log\left(@z\right)", z=total)
    return s.equal(s.formula(r"\hat p_i"), p), log_z
