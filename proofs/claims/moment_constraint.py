"""ExpOc under a moment constraint, which the first paper leaves unproved."""

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim
from proofs.witnesses import EXAMPLE, IRRATIONAL_MEAN, evidence, vector

PROOF = r"""The argument is Csisz\'ar's (1984; reference 3 of P2). Let $Q$ be the law of the $n$
draws, given that their type lies in $\Pi$. It is $q^n/P_n$ on that event, so
$I(Q\,\|\,q^n) = -\log P_n$. The event ignores the order of the draws, so under $Q$ each has the
same law, which is the mean type $\bar p$. Therefore
\[ -\log P_n = I(Q\,\|\,\bar p^{\,n}) + \mathrm{E}_Q \log \frac{\bar p^{\,n}}{q^n} =
I(Q\,\|\,\bar p^{\,n}) + n I(\bar p) \ge n I(\bar p). \]
By convexity $\bar p$ lies in $\Pi$, and Lemma D gives the first inequality. Lemma A gives the
second. If $\delta_n \to 0$, Pinsker's inequality gives $\bar p \to \hat p$. By Lemma C that
covers rational moment constraints."""

COUNTEREXAMPLE = r"""Let $q$ be uniform on the values $x = (0, 1, \sqrt 2)$, and let $\Pi$ be
the distributions with mean 1. A type has $n_2 + \sqrt 2\, n_3 = n$, so $n_3 = 0$ and $n_2 = n$.
Thus $\bar p = (0, 1, 0)$ at every $n$. That has the greatest possible divergence, while the set
has points with three positive entries."""


def proof() -> em.Derivation:
    limit = em.iprojection(IRRATIONAL_MEAN, digits=7).p
    return (
        em.Derivation()
        .argue(markup(PROOF), title="Proof")
        .argue(markup(COUNTEREXAMPLE), title="Counterexample")
        .confirm(
            markup(
                rf"Here $\hat p \approx {vector(limit)}$, and $\bar p = (0, 1, 0)$ at $n = 1000$."
            ),
            em.expoc(IRRATIONAL_MEAN, 1000).frequencies == (0, 1, 0),
        )
        .state(
            markup(
                "The paper's example has $q = (0.13, 0.09, 0.42, 0.36)$, $x = (1, 2, 3, 4)$ "
                "and mean 3.2."
            ),
            evidence("expoc", EXAMPLE, [10, 100, 1000, 10**6, 10**12], "holds"),
            title="Evidence",
        )
    )


CLAIM = Claim(
    "P1, Corollary to Theorem 2",
    "ExpOc under a moment constraint",
    "true for rational data",
    r"""ExpOc still tends to $\hat p$ when $\Pi$ fixes the mean of some values $x_i$. The paper
offers this on numerical evidence, and says that its generality is under study.""",
    r"""For closed convex $\Pi$,
$I(\bar p\,\|\,\hat p) \le -\log(P_n)/n - I^* \le \delta_n + \ell_n$. So the claim holds when
the values and the mean are rational. With irrational values it can fail.""",
    proof,
)
