"""The primal and dual problems of the estimators under estimating equations."""

from collections.abc import Iterator, Sequence

import sympy

from exactmaxent.display.cells import Math, prose
from exactmaxent.numeric.expr import Expr
from exactmaxent.symbolic.checks import require_identity
from exactmaxent.symbolic.derivation import Step
from exactmaxent.symbolic.formulas import displayed
from exactmaxent.symbolic.symbol_names import name_latex
from exactmaxent.symbolic.typeset import Display, join

_PULL = Math("lambda.u_i", r"\lambda \cdot u_i")
_SUM = Math("sum_i ", r"\sum_i ")


def functions(nodes: Sequence[Expr], parameters: Sequence[str], unit: str) -> Step:
    names = Math(", ".join(parameters), ", ".join(map(name_latex, parameters)))
    theta = join(Math(" and theta = (", r" and $\theta = ("), names, Math(")", ")$"))
    opening = join(
        prose(f"Let $u_i$ be the vector of estimating functions at {unit} $i$"),
        theta if parameters else "",
    )
    lines = (
        line for j, node in enumerate(nodes, 1) for line in displayed(node, f"u_{{{j},i}} = ").lines
    )
    parts = (join(opening, ". They are"), Display(tuple(lines))) if nodes else (join(opening, "."),)
    return Step("The equations", parts)


def _outer(parametric: bool, inner: str) -> Math:
    latex = rf"\min_\theta {inner}" if parametric else inner
    return Math(prose(latex).text.replace("_theta", " over theta") + " ", latex + " &")


def _both_problems(
    title: str, parametric: bool, term: Math, reason: Math, best: str, dual: Math, remark: str
) -> Step:
    """The primal problem with this `term`, the `reason`, and the `best` of the `dual` over λ."""
    return Step(
        title,
        (
            prose(r"Over distributions $w$ with $\sum_i w_i u_i = 0$, the primal problem is"),
            Display((join(_outer(parametric, r"\min_w"), _SUM, term, "."),)),
            join(reason, prose(" So the dual problem is")),
            Display((join(_outer(parametric, rf"{best}_\lambda"), dual, "."),)),
            prose(remark),
        ),
        "sympy minimised one term of the Lagrangian, and substituted the minimum",
    )


def likelihood_dual(title: str, base: str, parametric: bool, remark: str) -> Step:
    """The step that states the dual of the least I(base‖w) under the equations."""
    w, e = sympy.symbols("w e", positive=True)
    z = sympy.Symbol("z", real=True)
    term, root = e * sympy.log(e / w) + w * (1 - z), e / (1 - z)
    require_identity(sympy.diff(term, w).subs(w, root), 0, title)
    require_identity(term.subs(w, root), e * sympy.log(1 - z) + e, title)
    primal = Math(f"{base}_i log({base}_i/w_i)", rf"{base}_i \log \frac{{{base}_i}}{{w_i}}")
    reason = join(
        prose(f"The Lagrangian is least at $w_i = {base}_i/(1 - "),
        _PULL,
        prose(")$, where the multiplier of the total is 1."),
    )
    dual = join(_SUM, Math(f"{base}_i log(", rf"{base}_i \log("), "1 - ", _PULL, ")")
    return _both_problems(title, parametric, primal, reason, r"\max", dual, remark)


def entropy_dual(title: str, base: str, parametric: bool, remark: str) -> Step:
    """The step that states the dual of the least I(w‖base) under the equations."""
    w, e, total = sympy.symbols("w e Z", positive=True)
    z = sympy.Symbol("z", real=True)
    term, root = w * sympy.log(w / e) - w * z, e * sympy.exp(z) / total
    require_identity(sympy.diff(term, w).subs(w, root), 1 - sympy.log(total), title)
    require_identity(term.subs(w, root), -root * sympy.log(total), title)
    primal = Math(f"w_i log(w_i/{base}_i)", rf"w_i \log \frac{{w_i}}{{{base}_i}}")
    tilt = Math(f"{base}_i exp({_PULL.text})", rf"{base}_i \exp({_PULL.latex})")
    reason = join(prose("The Lagrangian is least with $w_i$ in proportion to $"), tilt, prose("$."))
    dual = join(Math("-log ", r"-\log "), _SUM, tilt)
    return _both_problems(title, parametric, primal, reason, r"\sup", dual, remark)


def sample_steps(
    criterion: str, nodes: Sequence[Expr], parameters: Sequence[str]
) -> Iterator[Step]:
    yield functions(nodes, parameters, "observation")
    yield Step("The sample", (prose("Of the $N$ observations, number $i$ has the share $e_i$."),))
    remark = "The statistic is $2N$ times this value."
    if criterion == "el":
        yield likelihood_dual("Empirical likelihood", "e", bool(parameters), remark)
    else:
        yield entropy_dual("Exponential tilting", "e", bool(parameters), remark)


def alphabet_steps(nodes: Sequence[Expr], parameters: Sequence[str]) -> Iterator[Step]:
    yield functions(nodes, parameters, "letter")
    yield likelihood_dual(
        "The L-projection estimator",
        "r",
        True,
        r"Here $r$ has the frequencies of the sample, and $\lambda$ must keep "
        r"$1 - \lambda \cdot u_i \ge 0$ at every letter, observed or not. An unobserved letter can "
        r"have mass only where that is 0. For the MAP of $\theta$, subtract the logarithm of its "
        r"prior, divided by $n$, from both problems.",
    )
    yield entropy_dual(
        "MaxMaxEnt", "r", True, r"Here $r$ is the given distribution, which may depend on $\theta$."
    )


def dual_steps(subject: object) -> list[Step]:
    """The steps for a test, an estimate or a family. Anything else has none."""
    from exactmaxent.inference.estimating.moment_results import MomentTest
    from exactmaxent.inference.families.family import Family

    if isinstance(subject, MomentTest):
        equations = subject.equations
        return list(sample_steps(subject.criterion, equations.nodes, equations.parameters))
    if isinstance(subject, Family):
        return list(alphabet_steps(subject._equations.nodes, subject.names))
    return []
