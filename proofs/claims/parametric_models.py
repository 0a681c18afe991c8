"""The Bayesian law of large numbers on a union over a parameter."""

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim

PROOF = r"""Section~\ref{bayesian_law} does not use convexity for concentration. The estimating
functions of Section~\ref{parametric_sets} give a model of two coins, with $p_1 = 1/4$ and
$p_1 = 3/4$. Let $r$ and the prior be uniform. The posterior odds of the second coin are
$3^{n_1 - n_2}$. The simple random walk $n_1 - n_2$ returns to 0 infinitely often, almost
surely. So neither coin has a posterior probability that tends to 1."""


def proof() -> em.Derivation:
    coins = em.Model(candidates=[[1, 3], [3, 1]])
    return (
        em.Derivation()
        .argue(markup(PROOF), title="Proof")
        .confirm(
            markup(
                "Both coins are projections. After 501 heads and 499 tails, the second has the "
                "posterior probability $9/10$."
            ),
            len(em.lprojection(coins, [1, 1]).points) == 2
            and em.posterior(coins, [501, 499]).probability("p1 == 3/4") == em.Exact(9, 10),
            title="Evidence",
        )
    )


CLAIM = Claim(
    "P2, Section 1",
    "The Bayesian law with estimating equations",
    "needs a unique projection",
    r"""Let $\Phi$ be the union over $\theta$ of the sets on which estimating functions have
mean 0. By the Bayesian law of large numbers, the posterior concentrates at the L-projection on
$\Phi$.""",
    r"""Such a union need not be convex. If it is closed, $L^*$ is finite and the prior has mass
near a projection, the posterior concentrates on the set of projections. It need not settle at
any one.""",
    proof,
)
