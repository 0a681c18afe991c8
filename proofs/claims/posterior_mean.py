"""Whether the Bayesian law of large numbers rules out other estimates."""

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim
from proofs.witnesses import BIASED_COINS, table, vector

PROOF = r"""As in Section~\ref{mean_violates}, the total variation of the mean from $\hat p$ is
at most $\varepsilon$ plus the posterior probability outside the ball of radius $\varepsilon$.
Any other selection whose distance from MNPL tends to 0 has its limit too. With several
projections the paper can be right about the mean: in Section~\ref{parametric_models} it is
$(1/2, 1/2)$, outside the model, infinitely often."""


def proof() -> em.Derivation:
    means = [
        (n, em.posterior(BIASED_COINS, [n // 2, n // 2], digits=5).mean[0])
        for n in (2, 40, 400, 4000)
    ]
    x, where, r = [-1, 0, 2], "E[x] == 1/2", [3, 2, 1]
    likely = em.lprojection(em.Model(x, where), r, digits=5).p
    entropic = em.iprojection(em.Problem(r, x, where), digits=5).p
    return (
        em.Derivation()
        .argue(markup(PROOF), title="Proof")
        .confirm(
            markup(
                r"On the coins with $p_1 \ge 3/5$, under a flat prior, one head and one tail "
                r"give the posterior mean $41/55$. The projection of a fair coin is $3/5$."
            ),
            em.posterior(BIASED_COINS, [1, 1]).mean[0] == em.Exact(41, 55)
            and em.lprojection(BIASED_COINS, [1, 1]).p[0] == em.Exact(3, 5),
            title="Evidence",
        )
        .state(table(["$n$", "posterior mean of $p_1$, with half heads"], means))
        .confirm(
            markup(
                r"For $r = (1/2, 1/3, 1/6)$ and the model of mean $1/2$ on $x = (-1, 0, 2)$, "
                rf"the L-projection is about ${vector(likely)}$. "
                rf"The I-projection is about ${vector(entropic)}$."
            ),
            entropic[0] < likely[0],
            title="The I-projection",
        )
    )


CLAIM = Claim(
    "P2, Section 1",
    "Only MAP and MNPL comply",
    "the posterior mean complies too",
    r"""MAP and MNPL are the only methods that comply with the Bayesian law of large numbers.
That rules out the posterior mean, and the I-projection of $r$ on the model.""",
    r"""Wherever the posterior concentrates at one projection, the posterior mean tends to it.
The paper is right about the I-projection, which is in general another point.""",
    proof,
)
