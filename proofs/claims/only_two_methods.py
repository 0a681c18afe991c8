"""Which selections follow the conditional law of large numbers."""

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim
from proofs.witnesses import EXAMPLE, table, vector

PROOF = r"""MaxProb tends to $\hat p$ by Lemma B, and the triangle inequality gives the
equivalence. The type of least divergence complies, since its divergence is $I^* + \delta_n$ and
$\hat p$ is the only minimum. But so does the \emph{least} probable type of $\Pi$ within
$n^{-1/2}$ of MaxProb. So does ExpOc, by Section~\ref{mean_violates}."""


def proof() -> em.Derivation:
    best = {n: em.maxprob(EXAMPLE, n, top=2).types for n in (100, 10**4, 10**8)}
    return (
        em.Derivation()
        .argue(markup(PROOF), title="Proof")
        .confirm(
            "In the example of P1, at these sizes the runner-up differs from MaxProb by at most 2 "
            "in each count.",
            all(abs(a - b) <= 2 for k in best.values() for a, b in zip(k[0], k[1], strict=True)),
            title="Evidence",
        )
        .state(
            table(
                ["$n$", "rank", "counts"],
                ((n, r + 1, vector(k[r])) for n, k in best.items() for r in range(2)),
            )
        )
    )


CLAIM = Claim(
    "P2, Section 2",
    "Only MaxProb and entropy maximisation comply",
    "both comply, but so do others",
    """MaxProb and the maximisation of relative entropy are the only two methods that satisfy the
conditional law of large numbers.""",
    r"""Let the projection be unique, and $\delta_n \to 0$. A selection tends to $\hat p$
exactly when its distance from MaxProb tends to 0. Many different selections do, so the two
methods are unique only up to a vanishing difference.""",
    proof,
)
