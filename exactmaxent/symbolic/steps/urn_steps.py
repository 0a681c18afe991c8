"""The steps from a growing urn to the Bose-Einstein and Fermi-Dirac laws, on a polytope."""

from collections.abc import Iterator
from typing import Any

import sympy
from flint import arb

from exactmaxent.display.cells import Math
from exactmaxent.formula.to_sympy import to_sympy
from exactmaxent.limit.divergences.polya import PolyaDivergence
from exactmaxent.numeric import real
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.linear import ball_dot
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.numeric.rational import Exact
from exactmaxent.numeric.real import ZERO
from exactmaxent.symbolic.checks import require, require_identity
from exactmaxent.symbolic.derivation import Step
from exactmaxent.symbolic.forms.solved_problem import SolvedPolytope
from exactmaxent.symbolic.linear_notation import LinearNotation
from exactmaxent.symbolic.notation import Formula, merged
from exactmaxent.symbolic.parts import Part
from exactmaxent.symbolic.steps.kkt_steps import signs_confirmed, what_binds
from exactmaxent.symbolic.steps.polytope_steps import dropped, linear_statement, sentences_about
from exactmaxent.symbolic.typeset import inline, join, together

_P, _Q, _S = sympy.symbols("p q s", positive=True)


def _term(p: Any, q: Any, t: Any) -> Any:
    """One letter's share of D, as it is printed."""
    return p * sympy.log(p) - (q + t * p) / t * sympy.log(q + t * p) + q / t * sympy.log(q)


class UrnNotation(LinearNotation):
    """The letters that occur are the colours that are neither absent nor drawn out."""

    def __init__(
        self, solved: SolvedPolytope, urn: PolyaDivergence, digits: int, symbols: Any
    ) -> None:
        super().__init__(solved, digits, symbols)
        self.urn, self.least = urn, self.formula(r"D(\hat p\,\|\,q)")
        self.alpha = self.show.symbol(*self.role("alpha"), rank=0)


def _objective(s: UrnNotation) -> list[Part]:
    formula = s.formula(
        r"D(p\,\|\,q) &= \sum_i \Bigl(p_i \log p_i - \frac{q_i + t p_i}{t} \log(q_i + t p_i)"
        r" + \frac{q_i}{t} \log q_i\Bigr) + \frac{1 + t}{t} \log(1 + t)"
    )
    add = s.problem.add
    if add >= 0:
        draws = f"each adds $c = @c$ {'ball' if add == 1 else 'balls'} of the colour drawn"
    elif add == -1:
        draws = "they are without replacement, so each changes the number of its colour by $c = -1$"
    else:
        draws = "each changes the number of balls of its colour by $c = @c$"
    urn = s.say(
        f"An urn of $N$ balls has the share $q_i$ of colour $i$. We make $n$ draws; {draws}. "
        "Let the urn grow with $n$, keeping",
        c=s.number(sympy.Rational(add)),
    )
    ratio = s.formula("t = cn/N = @t", t=s.number(to_sympy(s.urn.t)))
    caps = r" with $p_i \le q_i/|t|$" if s.urn.t < 0 else ""
    task = s.say(f"Among the distributions $p${caps}, we minimise the Pólya divergence")
    shown: Part = join(inline(ratio), ".")
    if len(ratio.text) > 24:
        shown = together([s.equal(s.formula("t = cn/N"), s.show(to_sympy(s.urn.t)))])
    return [urn, shown, task, together([[formula]], "" if s.constraints else ",")]


def _rate(s: UrnNotation) -> Step:
    name, side = "The rate", 1 if s.urn.t > 0 else -1
    n, t = sympy.Symbol("n", positive=True), side * _S
    gain = (_Q * n / _S + side * _P * n) / (_P * n + 1)
    require_identity(sympy.limit(gain, n, sympy.oo), (_Q + t * _P) / (_S * _P), name)
    slope = sympy.diff(_term(_P, _Q, t), _P)
    require_identity(sympy.exp(sympy.expand(slope)), _P / (_Q + t * _P), name)
    require_identity(sympy.diff(slope, _P), _Q / (_P * (_Q + t * _P)), name)
    sign = "+" if side > 0 else "-"
    ways = r"\binom{g_i + n_i - 1}{n_i}" if side > 0 else r"\binom{g_i}{n_i}"
    ratio = s.formula(
        rf"\frac{{g_i {sign} n_i}}{{n_i + 1}} &\to \frac{{q_i + t p_i}}{{|t|\,p_i}}"
        r" = \frac{1}{|t|} \exp\Bigl(-\frac{\partial D}{\partial p_i}\Bigr)"
    )
    parts = (
        s.say(
            "Give colour $i$ the number $g_i = N q_i/|c|$ of states. The counts $n_i = n p_i$ "
            rf"have a probability in proportion to $\prod_i {ways}$. One more draw of colour $i$ "
            "multiplies that by"
        ),
        together([[ratio]]),
        s.say(
            "So $nD$ changes as minus the logarithm of the probability does. Its second "
            "derivative in $p_i$ is $n q_i/(p_i (q_i + t p_i)) > 0$, so it is strictly convex."
        ),
    )
    return Step(name, parts, "sympy took the limit, and differentiated D twice")


def _reduction(s: UrnNotation) -> Step | None:
    ends = sentences_about(
        s,
        (s.solved.absent, "Every feasible $p$ has $p_i = 0$ at $i = %s$."),
        (
            sorted(s.solved.full),
            "Colour $i$ must be drawn out, so that $p_i = q_i/|t|$, at $i = %s$.",
        ),
    )
    if ends:
        ends.append(
            s.say("Below, $i$ is any other colour." if s.solved.letters else "That fixes $p$.")
        )
    parts = merged([*ends, *dropped(s)])
    return Step("Reduction", parts, "exact linear programming") if parts else None


def _occupation(s: UrnNotation) -> Math:
    exponent, sign = join(*s.pulls(-1, s.alpha)), "-" if s.urn.t > 0 else "+"
    return s.formula(
        rf"\frac{{n_i}}{{g_i}} &= \frac{{|t|\,\hat p_i}}{{q_i}} = \frac{{1}}{{e^{{@a}} {sign} 1}}",
        a=exponent,
    )


def _law(s: UrnNotation, is_short: bool) -> Step:
    t, pull = to_sympy(s.urn.t), sympy.Symbol("pull", real=True)
    name = "The Bose-Einstein law" if t > 0 else "The Fermi-Dirac law"
    slope = sympy.diff(_term(_P, _Q, t) - pull * _P, _P)
    require_identity(slope, sympy.log(_P) - sympy.log(_Q + t * _P) - pull, name)
    p = _Q / abs(t) / (sympy.exp(-pull) - sympy.sign(t))
    require_identity(abs(t) * p / (_Q + t * p), sympy.exp(pull), name)
    law = together([[_occupation(s)]], label="form")
    check = "sympy differentiated the Lagrangian, and substituted the solution back"
    if is_short:
        opening = s.say(
            "With $g_i = N q_i/|c|$ states of colour $i$, and $n_i = n \\hat p_i$ draws,"
        )
        return Step(name, merged([*s.coefficients(), opening, law]), check)
    head = s.formula(r"\log \frac{|t|\,p_i}{q_i + t p_i} &= ")
    binding = " that binds" if s.solved.loose else ""
    signs = " whose multipliers have the right signs" if s.solved.loose else ""
    parts = [
        *what_binds(s),
        *s.coefficients(),
        s.say(
            f"Take a multiplier for each constraint{binding}, and "
            r"absorb that of the total into a constant $\alpha$. The Lagrangian is stationary where"
        ),
        together([[head, *s.pulls(1, -s.alpha)]]),
        s.say("Solving for $p_i$ gives the mean number of draws in each state:"),
        law,
        s.say(f"By convexity, a feasible point of this form{signs} is the unique minimum."),
    ]
    return Step(name, merged(parts), check)


def _multipliers(s: UrnNotation) -> list[Formula]:
    """α follows from any free letter, and the law must then give all the others."""
    t, q, p = s.urn.t, s.urn.weights, [x.arb() for x in s.solved.result.p]
    rows = [s.solved.linear[j].slopes for j in s.kept]
    roots = [a.arb() for a in s.solved.roots]
    pulls = {
        i: ball_dot(roots, (real.ball(u.get(i, ZERO)) for u in rows)) for i in s.solved.letters
    }
    shifts = [(p[i] / (q[i] + t * p[i])).log() - pull for i, pull in pulls.items()]
    mu = min(filter(arb.is_finite, shifts), key=arb.rad)
    laws = (p[i] * ((-mu - pull).exp() - t) - q[i] for i, pull in pulls.items())
    require(all(gap.contains(0) for gap in laws), "The solution")
    return [s.near(s.show(s.alpha), Ball(-mu - arb(abs(t)).log())), *s.roots()]


def _solution(s: UrnNotation) -> Step:
    result = s.solved.result
    with precision(bits_for(result.divergence.digits) + 64):
        p = [x.arb() for x in result.p]
        gaps = [sum(p, arb(-1)), *(s.solved.linear[j].function.ball_at(p) for j in s.kept)]
        require(all(gap.contains(0) for gap in gaps), "The solution")
        roots = _multipliers(s) if s.solved.letters else []
    opening = s.say("Putting [form] into the total and the constraints gives")
    parts: list[Part] = (
        [opening, together(roots, ","), join("and the minimum is attained at")]
        if roots
        else [s.attained(None, False)]
    )
    parts += s.outcome(result.p, [s.near(s.least, result.divergence)])
    if roots and not s.solved.absent:
        shares = [
            x * Exact(abs(s.urn.t) / q) for x, q in zip(result.p, s.problem.law.q, strict=True)
        ]
        if isinstance(shown := s.frequencies(shares, s.formula("n_i/g_i")), list):
            parts += [join("The mean numbers of draws in a state are"), together([shown])]
    check = "ball arithmetic certified the root, and the law and the constraints hold there"
    return Step("The solution", merged(parts), check)


def urn_steps(s: UrnNotation, is_short: bool) -> Iterator[Step]:
    """All the steps for an urn, in order, or those that state the problem and its answer."""
    signs = signs_confirmed(s)
    steps = [linear_statement(s, _objective(s)), None if is_short else _rate(s), _reduction(s)]
    steps.append(_law(s, is_short) if s.solved.letters else None)
    steps += [signs if signs and (signs.argued or not is_short) else None, _solution(s)]
    return filter(None, steps)
