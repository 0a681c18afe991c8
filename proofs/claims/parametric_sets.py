"""The conditional law of large numbers on a union over a parameter."""

from sympy import Rational, Symbol

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim

PROOF = r"""Lemma B does not use convexity, so it gives the corrected statement. For a union
that is not convex, take a fair coin with $x = (0, 1)$, and the estimating functions
$x - \theta$ and $(x - \theta)^2 - 3/16$. The first gives $\theta = p_2$, and the second fixes
the variance $\theta(1 - \theta)$."""

TWO = r"""So the union has two points, $\theta = 1/4$ and $\theta = 3/4$. When 4 divides $n$
both are types, and by symmetry each has the conditional probability $1/2$. No single value of
$\theta$ is the limit."""


def proof() -> em.Derivation:
    theta = Symbol("theta", real=True)
    union = em.Problem(x=[0, 1], where="Var[x] == 3/16")
    return (
        em.Derivation()
        .argue(markup(PROOF), title="Proof")
        .step(
            Rational(3, 16) - theta * (1 - theta),
            "==",
            (theta - Rational(1, 4)) * (theta - Rational(3, 4)),
        )
        .argue(markup(TWO))
        .confirm(
            markup("There are two projections, and at $n = 400$ each has the probability $1/2$."),
            len(em.iprojection(union).points) == 2
            and em.probability(union, 400, "p2 == 1/4") == em.Exact(1, 2),
            title="Evidence",
        )
    )


CLAIM = Claim(
    "P2, Section 2",
    "The conditional law with estimating equations",
    "needs unstated hypotheses",
    r"""Let $\Pi$ be the union over $\theta$ of the sets on which estimating functions
$u_j(x; \theta)$ have mean 0. The conditional law of large numbers then selects the projection
on $\Pi$, and with it a value of $\theta$. The paper lets the sampling distribution carry
$\theta$ too; we treat one fixed $q$.""",
    r"""Such a union need not be convex, so Theorem 4 of P2 does not apply. If $\delta_n \to 0$,
the types concentrate on the set of projections. They single out one distribution if the
projection is unique, and one $\theta$ if only one fits that distribution.""",
    proof,
)
