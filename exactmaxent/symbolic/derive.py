"""`derive`: the Lagrange derivation of the I-projection, for one problem.

sympy works on one generic letter. Each result is then checked against the Lagrangian written out
with the problem's own numbers, and the certified root against the equations as they are printed.
"""

import re
from collections.abc import Sequence
from typing import Any

import sympy
from flint import arb

from exactmaxent.budget import Budget, Cost
from exactmaxent.display.cells import Cell, Math, Rounded, prose
from exactmaxent.display.table import Table
from exactmaxent.errors import InputError
from exactmaxent.limit.lagrange import to_sympy
from exactmaxent.limit.projection import linear_constraints
from exactmaxent.numeric import real
from exactmaxent.numeric.ball import check_digits
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.problem.problem import Problem, require_problem
from exactmaxent.symbolic.checks import enclosure, require, require_identity
from exactmaxent.symbolic.derivation import Derivation, Display, Step
from exactmaxent.symbolic.polynomial import polynomial_form
from exactmaxent.symbolic.setting import TIMES, Setting
from exactmaxent.symbolic.typeset import broken, inline, join, rounded

_WRITTEN_OUT = 12  # letters up to which a sum is expanded
_OPEN, _CLOSE = Math("(", r"\Bigl("), Math(")", r"\Bigr)")
_APPROX = Math(" ~ ", r" &\approx ")


def _listed(numbers: Sequence[int]) -> str:
    shown = [str(i + 1) for i in numbers]
    return ", ".join(shown if len(shown) <= 30 else [*shown[:28], r"\dots", shown[-1]])


def statement(s: Setting) -> Step:
    show = s.show
    divergence = Math("p_i log(p_i/q_i)", r"p_{i} \log \frac{p_{i}}{q_{i}}")
    lines = [join(s.all, show(s.p), " &= 1")]
    lines += [join(s.mean(j, s.all), " &= ", show(c)) for j, c in enumerate(s.targets)]
    data = {
        inline(show(symbol)): [inline(show(to_sympy(real.simplified(v)))) for v in values]
        for symbol, values in s.tabulated.items()
    }
    return Step(
        "The problem",
        (
            prose(rf"Over distributions $p$ on {s.problem.size} letters, minimise"),
            Display((join(Math("I(p||q)", r"I(p\,\|\,q)"), " &= ", s.all, divergence),)),
            prose("subject to"),
            Display(tuple(lines)),
            prose("with these data:"),
            s.by_letter(dict(data)),
        ),
    )


def support(s: Setting) -> Step | None:
    size, allowed = s.problem.size, s.problem.law.support
    unseen = sorted(set(range(size)) - set(allowed))
    forced = sorted(set(allowed) - set(s.letters))
    dropped = [j for j in range(len(s.constraints)) if j not in s.kept]
    omitted = (
        "the mean constraint"
        if len(s.constraints) == 1
        else f"mean number {_listed(dropped)} above"
    )
    sentences = [
        f"A finite divergence needs $p_i = q_i = 0$ at $i = {_listed(unseen)}$." * bool(unseen),
        f"The constraints force $p_i = 0$ at $i = {_listed(forced)}$." * bool(forced),
        "Let $S$ be the set of the other letters; some feasible $p$ is positive on all of $S$."
        * bool(unseen or forced),
        f"No multiplier is then needed for {omitted}, which the rest implies." * bool(dropped),
    ]
    text = " ".join(filter(None, sentences))
    return (
        Step("Reduction", (prose(text),), "exact linear programming and elimination")
        if text
        else None
    )


def lagrangian(s: Setting) -> Step:
    show = s.show
    terms = [
        join(s.sum, Math("p_i log(p_i/q_i)", r"p_{i} \log \frac{p_{i}}{q_{i}}")),
        join(" - ", show(s.mu), " ", _OPEN, s.sum, show(s.p), " - 1", _CLOSE),
    ]
    for a, j in zip(s.lambdas, s.kept, strict=True):
        shift = show.signed([s.p, -s.targets[j]])[1:]
        terms.append(join(" - ", show(a), " ", _OPEN, s.mean(j, s.sum), *shift, _CLOSE))
    return Step(
        "The Lagrangian",
        (
            prose("With one multiplier for each constraint,"),
            broken(join(Math("L", r"\mathcal{L}"), " &= "), terms),
        ),
    )


def stationarity(s: Setting) -> Step:
    for q, row, claimed in zip(s.priors, s.values, s.at_letters(s.derivative), strict=True):
        share = (
            s.p * sympy.log(s.p / q)
            - s.mu * s.p
            - sum(a * u * s.p for a, u in zip(s.lambdas, row, strict=True))
        )
        require_identity(sympy.diff(share, s.p), claimed, "Stationarity")
    terms = [
        sympy.log(s.p / s.q),
        sympy.Integer(1),
        -s.mu,
        *(-pull for pull in s.pulls),
    ]
    require_identity(sympy.Add(*terms), s.generic(s.derivative), "Stationarity")
    require_identity(sympy.diff(s.derivative, s.p), 1 / s.p, "Stationarity")
    head = Math("dL/dp_i = ", r"\frac{\partial \mathcal{L}}{\partial p_{i}} &= ")
    return Step(
        "Stationarity",
        (
            prose("At a minimum with positive entries, for each letter,"),
            broken(head, s.show.signed(terms), " = 0."),
            prose(
                "The second derivative is $1/p_i > 0$ and the constraints are linear, so a "
                "feasible stationary point is the unique minimum."
            ),
        ),
        "sympy differentiated the Lagrangian at every letter",
    )


def exponential_form(s: Setting) -> Step:
    show, name = s.show, "The exponential form"
    weight = s.q * sympy.exp(sympy.Add(*s.pulls))
    require_identity(s.generic(s.stationary), weight * sympy.exp(s.mu - 1), name)
    require_identity(s.derivative.xreplace({s.p: s.stationary}), 0, name)
    tilted = join(show(s.q), s.tilt())
    fraction = Math(f"{tilted.text} / {s.z.text}", rf"\frac{{{tilted.latex}}}{{{s.z.latex}}}")
    return Step(
        name,
        (
            prose("Solving for $p_i$ gives"),
            Display(
                (
                    join(
                        show(s.p),
                        " &= ",
                        show(s.q),
                        Math(" exp(mu - 1)", r"\,e^{\mu - 1}"),
                        s.tilt(),
                        ".",
                    ),
                )
            ),
            prose(r"The entries sum to 1, which fixes $\mu$:"),
            Display(
                (
                    join(show(s.p), " &= ", fraction, ","),
                    join(s.z, " &= ", s.sum, tilted, "."),
                )
            ),
        ),
        "sympy solved the stationarity condition and substituted the solution back",
    )


def _equation(s: Setting, k: int) -> list[Any]:
    """The terms of the k-th equation, scaled to whole coefficients where they are rational."""
    target = s.targets[s.kept[k]]
    factors = [q * (row[k] - target) for q, row in zip(s.priors, s.values, strict=True)]
    scale = 1 / sympy.gcd_list(factors) if all(f.is_Rational for f in factors) else 1
    terms = [scale * f * sympy.exp(e) for f, e in zip(factors, s.exponents, strict=True)]
    partition = sympy.Add(*(q * sympy.exp(e) for q, e in zip(s.priors, s.exponents, strict=True)))
    expected = sympy.diff(partition, s.lambdas[k]) - target * partition
    require_identity(sympy.Add(*terms), scale * expected, "The multipliers")
    with precision(bits_for(s.digits) + 64):
        root = {
            a: value.arb()
            for a, value in zip(s.lambdas, s.result.multipliers, strict=True)
            if value is not None
        }
        require(enclosure(sympy.Add(*terms), root).contains(0), "The multipliers")
    return terms


def equations(s: Setting) -> Step | None:
    if not s.kept:
        return None
    show = s.show
    lines = []
    for j in s.kept:
        gap = join(*show.signed([s.features[j], -s.targets[j]]))
        if s.targets[j] != 0 or s.features[j].is_Add:
            gap = Math(f"({gap.text})", rf"\left({gap.latex}\right)")
        lines.append(join(s.sum, show(s.q), TIMES, gap, s.tilt(), " &= 0"))
    parts: list[Math | Display | Table] = [
        prose("Putting this form into the constraints leaves"),
        Display(tuple(lines)),
    ]
    equations = [_equation(s, k) for k in range(len(s.kept))]
    if len(s.letters) * len(s.kept) <= _WRITTEN_OUT:
        parts.append(prose("With the data, and up to a positive factor,"))
        parts += [broken("0 &= ", show.signed(terms)) for terms in equations]
    if len(s.kept) == 1:
        parts += polynomial_form(s, equations[0])
    return Step(
        "The multipliers" if len(s.kept) > 1 else "The multiplier",
        tuple(parts),
        "sympy differentiated Z, and each equation encloses 0 at the certified root",
    )


def solution(s: Setting) -> Step:
    result = s.result
    pairs = [
        (s.show(a), v) for a, v in zip(s.lambdas, result.multipliers, strict=True) if v is not None
    ]
    pairs.append((Math("I(p-hat||q)", r"I(\hat p\,\|\,q)"), result.divergence))
    lines = [
        line
        for name, value in pairs
        for line in _digits(name, rounded(value), value.exact == 0).lines
    ]
    with precision(bits_for(s.digits) + 64):
        root = {
            a: v.arb() for a, v in zip(s.lambdas, result.multipliers, strict=True) if v is not None
        }
        weights = [
            enclosure(q * sympy.exp(e), root) for q, e in zip(s.priors, s.exponents, strict=True)
        ]
        mass = sum(weights, arb(0))
        require(
            all(
                result.p[i].arb().overlaps(w / mass)
                for i, w in zip(s.letters, weights, strict=True)
            ),
            "The solution",
        )
    shown: list[Cell] = [Rounded(p, ".60g") if s.digits > 60 else p for p in result.p]
    return Step(
        "The solution",
        (
            prose("Each value is the rounding of a proved enclosure:"),
            Display(tuple(lines)),
            s.by_letter({prose(r"$\hat p_i$"): shown}),
        ),
        "ball arithmetic certified the root, and the exponential form there gives each entry",
    )


def _digits(name: Math, value: Math, exact: bool) -> Display:
    """name ≈ value, with a long decimal continued on further lines."""
    runs = re.findall(r"[-\d.]{1,60}(?: \\times.*)?|.+", value.latex)
    lines = [
        Math(
            f"{name.text}{' = ' if exact else _APPROX.text}{value.text}",
            name.latex + (" &= " if exact else _APPROX.latex) + r" \\ &\qquad ".join(runs),
        )
    ]
    return Display(tuple(lines))


def derive(
    problem: Problem, *, digits: int | None = None, budget: float | None = None
) -> Derivation:
    """The Lagrange derivation of the I-projection under linear equalities, with checked steps."""
    constraints = linear_constraints(require_problem(problem), "derive")
    if any(constraint.relation != "==" for constraint in constraints):
        raise InputError(
            "derive needs equalities, but this set has an inequality. iprojection gives a nonzero "
            "multiplier to those that bind: write them with ==, and leave the others out."
        )
    clock = Budget(budget)
    clock.require(
        Cost(2e-3 * problem.size * (1 + len(constraints)) ** 2),
        f"Checking a derivation on {problem.size} letters",
        "use iprojection for the numbers alone",
    )
    setting = Setting(problem, constraints, check_digits(digits), clock)
    writers = statement, support, lagrangian, stationarity, exponential_form, equations, solution
    steps = (write(setting) for write in writers)
    return Derivation("The I-projection by Lagrange multipliers", tuple(filter(None, steps)))
