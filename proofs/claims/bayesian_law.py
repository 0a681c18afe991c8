"""The Bayesian law of large numbers."""

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim, Figure
from proofs.witnesses import BIASED_COINS, table

PROOF = r"""Mass near a projection gives $L_\mu(\Phi) = L^*$, by continuity. By compactness,
$L \ge L^* + c$ for some $c > 0$ at the points of $\Phi$ that are $\varepsilon$ or more from
every projection. By Lemma E their posterior probability decays at a rate of at least $c$. If
every $r_i > 0$, then $L$ is strictly convex where it is finite, so a convex $\Phi$ has one
projection."""

COUNTEREXAMPLE = r"""Let $r = (1, 0, 0)$, and let $\Phi$ be the segment $p_1 = 1/2$, with a flat
prior. Every point gives the sample the probability $2^{-n}$. So every point is a projection,
and the posterior is the prior. A ball of radius $1/8$ covers at most half of the segment."""


def proof() -> em.Derivation:
    segment = em.Model(alpha=[1, 1, 1], where="p1 == 1/2")
    masses = [
        (n, em.posterior(BIASED_COINS, [n // 2, n // 2], digits=6).probability("p1 <= 0.62"))
        for n in (10, 100, 1000)
    ]
    return (
        em.Derivation()
        .argue(markup(PROOF), title="Proof")
        .argue(markup(COUNTEREXAMPLE), title="Counterexample")
        .confirm(
            markup(
                "The projections fill a segment, and at $n = 100$ its middle half has mass $1/2$."
            ),
            em.lprojection(segment, [1, 0, 0]).dimension == 1
            and em.posterior(segment, [100, 0, 0]).probability("1/8 <= p2 <= 3/8")
            == em.Exact(1, 2),
        )
        .state(
            markup(
                r"A fair coin has the projection $p_1 = 3/5$ on the model $p_1 \ge 3/5$. With a "
                r"flat prior and half heads:"
            ),
            table(["$n$", "posterior probability within $0.02$"], masses),
            title="Evidence",
        )
    )


CLAIM = Claim(
    "P2, Theorem 2",
    "The Bayesian law of large numbers",
    "needs a unique projection",
    r"""Let $\Phi$ be closed and convex, with a strictly positive prior. Almost surely, the
posterior probability of any fixed ball around the L-projection tends to 1.""",
    r"""Let $\Phi$ be closed, $L^*$ finite, and let each ball around some projection have prior
mass. Then the posterior concentrates on the set of projections. For convex $\Phi$ that is one
point if every $r_i > 0$, but otherwise it need not be. So the paper is right if it means $r$ to
be positive on every letter; we allow zeros, since small samples have them.""",
    proof,
    Figure(
        r"The posterior on the model $p_1 \ge 3/5$, for a fair coin and half heads.",
        lambda ax: em.plot_posterior(BIASED_COINS, [1, 1], [10, 100, 1000], ax=ax),
    ),
)
