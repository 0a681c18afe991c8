"""The convex dual of the L-projection."""

from sympy import Derivative, Rational, Symbol, log

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim
from proofs.witnesses import CENTRED

PROOF = r"""Let $p$ be feasible with $L(p)$ finite, and $s_i = 1 - \lambda \cdot u_i \ge 0$ at
every letter, with $s_i > 0$ where $r_i > 0$. Since $\log t \le t - 1$,
\[ \sum_{r_i > 0} r_i \log \frac{p_i s_i}{r_i} \le \sum_{r_i > 0} p_i s_i - 1 \le \sum_i p_i s_i
- 1 = 0. \]
So $L(p) \ge H(r) + \sum_i r_i \log s_i$. The constraints are linear, so a projection has
multipliers: some $\lambda$ and $c$ give $s_i = c - \lambda \cdot u_i \ge 0$ and $p_i s_i = r_i$
at every letter. Summing gives $c = 1$, and then both inequalities are equalities. If every
$r_i > 0$, the logarithms already demand $s_i > 0$."""

COUNTEREXAMPLE = r"""Let $u = (-1, 1, 4)$ and $r = (3/4, 1/4, 0)$. The published dual maximises
the concave function whose derivative is below. So it takes $\lambda = 1/2$, where $s_3 = -1$,
and gives $p = (1/2, 1/2, 0)$. Section~\ref{three_estimators} shows that this can change the
estimate of $\theta$."""


def proof() -> em.Derivation:
    a, found = Symbol("lambda", real=True), em.lprojection(CENTRED, [3, 1, 0])
    p = [value.exact for value in found.p]
    dual = Rational(3, 4) * log(1 + a) + Rational(1, 4) * log(1 - a)
    return (
        em.Derivation()
        .argue(markup(PROOF), title="Proof")
        .argue(markup(COUNTEREXAMPLE), title="Counterexample")
        .step(Derivative(dual, a), "==", (1 - 2 * a) / (2 * (1 - a**2)))
        .confirm(
            markup(
                r"The L-projection has $\lambda = 1/4$. It gives a sequence with the counts "
                r"$(3, 1, 0)$ the probability $9/125$, which exceeds the $1/16$ of that point."
            ),
            found.multipliers[0] == em.Exact(1, 4)
            and p[0] ** 3 * p[1] == em.Exact(9, 125) > em.Exact(1, 2) ** 4,
        )
    )


CLAIM = Claim(
    "P2, Section 1",
    "The dual of the L-projection",
    "true if every letter can occur",
    r"""When the model says that functions $u$ have mean 0, the least $L$ is found by maximising
$\sum_i r_i \log(1 - \lambda \cdot u_i)$ over $\lambda$. With the sample in place of $r$, that
is empirical likelihood.""",
    r"""If $L^*$ is finite, it is $H(r)$ plus the maximum over those $\lambda$ with
$1 - \lambda \cdot u_i \ge 0$ at every letter, even where $r_i = 0$. Without that condition the
result can be another, so empirical likelihood can differ from MNPL.""",
    proof,
)
