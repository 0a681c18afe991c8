"""The first steps on a polytope: the problem, and the exponential form of its solution.

sympy works on one generic letter. The form is then checked at the certified multipliers, with the
problem's own numbers.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sympy
from flint import arb

from exactmaxent.display.cells import Math
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.symbolic.checks import require, require_identity
from exactmaxent.symbolic.derivation import Step
from exactmaxent.symbolic.forms.symbolic_data import Q
from exactmaxent.symbolic.forms.valuation import enclosed, expanded
from exactmaxent.symbolic.linear_notation import LinearNotation
from exactmaxent.symbolic.notation import Formula, Notation, listed, merged
from exactmaxent.symbolic.parts import Part
from exactmaxent.symbolic.steps.kkt_steps import what_binds
from exactmaxent.symbolic.typeset import join, separated, term_sign, together

DIVERGENCE = r"I(p\,\|\,q) &= \sum_i p_i \log \frac{p_i}{q_i}"
ENTROPY = r"H(p) &= -\sum_i p_i \log p_i"
FORM_CHECK = "sympy differentiated the Lagrangian, and the form gives the certified frequencies"


def statement(
    s: Notation, objective: Sequence[Part], conditions: Sequence[Formula], data: Sequence[Part]
) -> Step:
    """The `objective` up to its last formula, the constraints, and the data."""
    subject = [s.say("subject to"), together(conditions, "," if data else ".", "constraints")]
    return Step("The problem", merged([*objective, *(subject if conditions else ()), *data]))


def objective(s: Notation, is_entropic: bool, end: str = "") -> list[Part]:
    task = "maximise the entropy" if is_entropic else "minimise the divergence"
    formula = s.formula(ENTROPY if is_entropic else DIVERGENCE)
    return [
        s.say(f"Among the distributions $p$ on {s.letters()}, we {task}"),
        together([[formula]], end),
    ]


def linear_statement(s: LinearNotation, head: Sequence[Part] = ()) -> Step:
    """`head` is the objective, if that is not the I-divergence."""
    data, is_entropic = s.stated_data(), s.solved.is_entropic
    head = head or objective(s, is_entropic, "" if s.constraints else "," if data else ".")
    step = statement(s, head, s.conditions(), data)
    remarks: list[Part] = []
    if any(c.relation in ("<", ">") for c in s.constraints):
        remarks.append(s.say("The set is not closed, so the optimum is taken over its closure."))
    return step._replace(parts=merged([*step.parts, *remarks]))


def sentences_about(s: Notation, *cases: tuple[Sequence[int], str]) -> list[Math]:
    """Each sentence that concerns some letters or constraints, with those `listed` at its %s."""
    return [s.say(sentence % listed(numbers)) for numbers, sentence in cases if numbers]


def dropped(s: LinearNotation) -> list[Math]:
    numbers = s.solved.dropped
    if numbers[1:]:
        return sentences_about(
            s, (numbers, "Constraints $%s$ follow from the others, and need no multipliers.")
        )
    return sentences_about(s, (numbers, "Constraint $%s$ then follows, and needs no multiplier."))


def reduction(s: LinearNotation) -> Step | None:
    """The letters that must vanish and the constraints that are not needed, if there are any."""
    solved, allowed = s.solved, s.problem.law.support
    pinned = [
        j for j, c in enumerate(s.constraints) if c.relation != "==" and j not in solved.loose
    ]
    parts = sentences_about(
        s,
        (
            sorted(set(solved.absent) - set(allowed)),
            "A finite divergence needs $p_i = q_i = 0$ at $i = %s$.",
        ),
        (sorted(set(solved.absent) & set(allowed)), "The constraints force $p_i = 0$ at $i = %s$."),
    )
    if parts:
        parts.append(
            s.say("Let $S$ be the set of the other letters. Some feasible $p$ is positive on $S$.")
        )
    parts += sentences_about(
        s, (pinned, "Constraint $j$ can hold only with equality, for $j = %s$.")
    )
    parts += dropped(s)
    return (
        Step("Reduction", merged(parts), "exact linear programming and elimination")
        if parts
        else None
    )


def _lagrangian(s: LinearNotation, sign: int) -> Formula:
    """The multipliers' terms have the `sign` 1 beside the entropy, and -1 beside a divergence."""
    terms = [s.formula(r"\mathcal{L} &= "), s.formula("H(p)" if sign > 0 else r"I(p\,\|\,q)")]
    terms.append(
        join(term_sign(sign < 0, False), s.formula(r"\mu \Bigl(@s p_i - 1\Bigr)", s=s.sum))
    )
    if s.is_indexed:
        mark = term_sign(sign * s.sign(s.kept[0]) < 0, False)
        return [
            *terms,
            join(mark, s.formula(r"\sum_j \lambda_j \Bigl(@s p_i\,f_{j,i} - u_j\Bigr)", s=s.sum)),
        ]
    for j in s.kept:
        gap = join(s.mean(j, s.sum), s.less_target(j))
        shape = r"@a \Bigl(@b\Bigr)" if s.constraints[j].target != 0 else "@a @b"
        shape = shape if "sum" in gap.latex else "@a (@b)"
        terms.append(
            join(term_sign(sign * s.sign(j) < 0, False), s.formula(shape, a=s.symbol(j), b=gap))
        )
    return terms


def require_form(s: LinearNotation) -> None:
    """The stationary point at a generic letter, and at the certified multipliers."""
    p, q = sympy.symbols("p q", positive=True)
    mu, pull = sympy.symbols("mu pull", real=True)
    slope = sympy.diff(p * sympy.log(p / q) - mu * p - pull * p, p)
    require_identity(slope, sympy.log(p / q) + 1 - mu - pull, "Stationarity")
    require_identity(slope.xreplace({p: q * sympy.exp(mu - 1 + pull)}), 0, "Stationarity")
    solved, result = s.solved, s.solved.result
    with precision(bits_for(result.divergence.digits) + 64):
        at, roots = s.data.at.balls(), [root.arb() for root in solved.roots]
        weights = [enclosed(s.data.q[i], at) for i in solved.letters]
        for j, root in zip(s.kept, roots, strict=True):
            weights = [
                w * (root * enclosed(x, at)).exp()
                for w, x in zip(weights, solved.gaps(j), strict=True)
            ]
        total = sum(weights, arb(0))
        pairs = [(w / total, result.p[i]) for i, w in zip(solved.letters, weights, strict=True)]
        pairs.append((-total.log(), result.divergence))
        require(
            all(x.is_finite() and x.overlaps(y.arb()) for x, y in pairs), "The exponential form"
        )


def tilted(s: LinearNotation) -> list[Formula]:
    """p̂ and Z."""
    weight = s.weight()
    return [
        [s.formula(r"\hat p_i &= \frac{@w}{@z}", w=weight, z=s.z)],
        [s.formula("@z &= @s @w", w=weight, z=s.z, s=s.sum)],
    ]


def value_terms(s: LinearNotation, log_z: Math) -> list[Math]:
    """Σ λ_j u_j - log Z, or for the entropy its negative."""
    if s.solved.is_entropic:
        found = [log_z]
        sign = -1
    else:
        found, sign = [], 1
    if s.is_indexed:
        found.append(
            join(
                term_sign(sign * s.sign(s.kept[0]) < 0, not found),
                s.formula(r"\sum_j \lambda_j u_j"),
            )
        )
    for j in () if s.is_indexed else s.kept:
        found += s.times_target(j, sign, not found)
    return found if sign < 0 else [*found, join(term_sign(True, not found), log_z)]


def _structure(s: LinearNotation) -> tuple[str, list[Part]]:
    """The name of the form, and what a reader should notice in it."""
    (exponents, rest), features = s.powers(), [s.features[j] for j in s.kept]
    remarks: list[Part] = []
    if s.data.weight is not None:
        logs = sympy.expand_log(sympy.log(s.data.weight), force=True)
        exponent = expanded(logs + sympy.Add(*(s.multipliers[j] * s.features[j] for j in s.kept)))
        whole = _collected(exponent, s)
        remarks.append(s.say(r"With the given $q$, this says $\hat p_i \propto @w$.", w=whole))
    if s.is_mixture():
        return "A geometric mixture", remarks
    if not rest and len(set(exponents) - {Q}) == 1:
        return "A power law", remarks
    columns = [j for j, f in zip(s.kept, features, strict=True) if f in s.data.columns]
    if any(s.data.is_energy(s.constraints[j]) and s.sign(j) < 0 for j in columns):
        return "Boltzmann's law", remarks
    if (
        len(features) == len(columns) == 1
        and len(set(values := s.constraints[columns[0]].values)) > 2
    ):
        j = columns[0]
        if s.solved.roots[0].arb() < 0 and min(map(s.data.at.sign, values)) >= 0:
            beta = s.show(-s.multipliers[j])
            remarks.append(
                s.say(
                    "For energies $@x$, this is Boltzmann's law at the inverse temperature $@b$.",
                    x=s.show(features[0]),
                    b=beta,
                )
            )
    return "The exponential form", remarks


def _collected(exponent: Any, s: LinearNotation) -> Math:
    """exp of a sum, with one term or one power for each function of the columns."""
    shares: dict[Any, Any] = defaultdict(int)
    at_letter = [*s.data.columns, *(s.features[j] for j in s.tabulated)]
    for term in sympy.Add.make_args(exponent):
        share, rest = term.as_independent(*at_letter, as_Add=False)
        shares[rest] += share
    factors, terms = [], []
    for x, a in shares.items():
        if isinstance(x, sympy.log):
            factors.append(s.show(x.args[0] ** a))
        elif x != 1:
            terms.append(s.show.symbol(*s.show.factor(a), rank=0) * x if a.is_Add else a * x)
    if terms:
        factors.append(s.formula("e^{@a}", a=join(*s.show.signed(terms))))
    return separated(factors or [join("1")], joint=Math(" ", r"\,"))


def exponential_form(s: LinearNotation) -> Step:
    """From the Lagrangian to the form of the solution, and the optimal value."""
    require_form(s)
    is_entropic, mu = s.solved.is_entropic, s.show.symbol(*s.role("mu"), rank=0)
    slope = [s.formula(r"-\log p_i - 1" if is_entropic else r"\log \frac{p_i}{q_i} + 1")]
    slope += s.pulls(1 if is_entropic else -1, sympy.S.One, mu if is_entropic else -mu)[1:]
    head = s.formula(r"\frac{\partial \mathcal{L}}{\partial p_i} &= ")
    title, remarks = _structure(s)
    which = "one for each constraint that binds" if s.that_bind else "one for each constraint"
    which = which if s.constraints[1:] else "$@a$ for [constraints]"
    shape = "entropy is strictly concave" if is_entropic else "divergence is strictly convex"
    meets = "the constraints" if s.constraints[1:] else "the constraint"
    signs = ", with multipliers of the right signs," if s.solved.loose and s.constraints[1:] else ""
    value = s.formula(r"H(\hat p) &= ") if is_entropic else join(s.least, " &= ")
    parts = [
        *what_binds(s),
        *s.coefficients(),
        s.say(
            f"With a multiplier $\\mu$ for normalisation and {which}, the Lagrangian is",
            a=s.symbol(s.kept[0]),
        ),
        together([_lagrangian(s, 1 if is_entropic else -1)]),
        s.say("It is stationary where"),
        together([[head, *slope, join(" = 0")]]),
        s.say("Solving for $p_i$ and normalising gives"),
        together(tilted(s), label="form"),
        *remarks,
        s.say(
            f"The {shape}, so a distribution of this form that meets {meets}{signs} is the unique "
            f"{s.extremum}. Its {shape.split()[0]} is"
        ),
        together([[value, *value_terms(s, s.formula(r"\log @z", z=s.z))]], label="value"),
    ]
    return Step(title, merged(parts), FORM_CHECK)
