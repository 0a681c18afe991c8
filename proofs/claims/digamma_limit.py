"""The digamma function approaches the logarithm."""

from sympy import Limit, Symbol, digamma, log, oo

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim

PROOF = r"""The function $\log \Gamma$ is convex, so $\psi$ increases. Its integral from $t$ to
$t + 1$ is $\log \Gamma(t + 1) - \log \Gamma(t) = \log t$. Hence
$\log(t - 1) \le \psi(t) \le \log t$ for $t > 1$, and both ends differ from $\log(t + k)$ by an
amount that tends to 0."""


def proof() -> em.Derivation:
    t, k = Symbol("t", positive=True), Symbol("k", real=True)
    return (
        em.Derivation()
        .argue(markup(PROOF), title="Proof")
        .step(Limit(digamma(t) - log(t + k), t, oo), "==", 0)
        .step(
            log(999),
            "<",
            digamma(1000, evaluate=False),
            "<",
            log(1000),
            because=markup("At $t = 1000$,"),
            title="Evidence",
        )
    )


CLAIM = Claim(
    "P1, equation (A.2)",
    "The limit of the digamma function",
    "true",
    r"""For each real $k$, the digamma function $\psi = (\log \Gamma)'$ has
$\psi(t) - \log(t + k) \to 0$ as $t \to \infty$.""",
    r"""It holds as published, and $\log(t - 1) \le \psi(t) \le \log t$ for $t > 1$.""",
    proof,
)
