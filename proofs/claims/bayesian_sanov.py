"""The rate at which the posterior probability of a set decays."""

from sympy import Rational, log

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim
from proofs.witnesses import table

PROOF = r"""The rate is Lemma E, applied to $Q$ and to $\Phi$. If every point has prior mass,
the essential infimum is the infimum. The same holds if each ball around some projection on $Q$
meets $Q$ in a set of positive mass, because $L$ is continuous."""

COUNTEREXAMPLE = r"""Take a fair coin, all distributions as $\Phi$, a flat prior, and let $Q$
have $p_1 \le 1/4$ or $p_1 = 1/2$. Since $Q$ contains $r$, the published rate is 0. But that
point has no prior mass, so the true rate is $L$ at $p_1 = 1/4$ less $L$ at $r$."""


def proof() -> em.Derivation:
    coin, event = em.Model(alpha=[1, 1]), "p1 <= 1/4 or p1 == 1/2"
    masses = {
        n: em.posterior(coin, [n // 2, n // 2], digits=6).probability(event)
        for n in (10, 100, 1000)
    }
    return (
        em.Derivation()
        .argue(markup(PROOF), title="Proof")
        .argue(markup(COUNTEREXAMPLE), title="Counterexample")
        .step(-log(Rational(3, 16)) / 2 - log(2), "==", log(Rational(4, 3)) / 2, "~", "0.14384")
        .confirm(
            markup(r"With half heads, the posterior probability of $Q$ is below $(3/4)^{n/2}$."),
            all(mass < em.Exact(3, 4) ** (n // 2) for n, mass in masses.items()),
            title="Evidence",
        )
        .state(table(["$n$", "posterior probability of $Q$"], masses.items()))
    )


CLAIM = Claim(
    "P2, Theorem 1",
    "The Bayesian Sanov theorem",
    "true for a discrete prior",
    r"""For any $Q$ in $\Phi$ on which $L$ is somewhere finite, the posterior probability of $Q$
decays almost surely at the rate $\inf_Q L - \inf_\Phi L$. The paper cites a proof for a
discrete prior.""",
    r"""If $L_\mu(\Phi)$ is finite, the rate is $L_\mu(Q) - L_\mu(\Phi)$, with essential infima
under the prior. That is the published rate for a countable $\Phi$ with mass at each point. A
density needs mass near a projection on $Q$, within $Q$, and near one on $\Phi$.""",
    proof,
)
