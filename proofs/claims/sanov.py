"""The rate of the probability of a set."""

from sympy import log

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim
from proofs.witnesses import IRRATIONAL_RAY, evidence

PROOF = r"""An open set is its own interior, so $\delta_n \to 0$ by Lemma C, whose proof also
gives $P_n > 0$ for all large $n$. Lemma B gives the limit. If $q$ has zeros, a finite $I^*$
means that $\Pi$ meets the face of the letters that can occur, and it is open in that face."""

CLOSED = r"""For uniform $q$ on three letters and $p_1^2 = 2p_2^2$, the only type is $(0, 0, 1)$. So
$P_n = 3^{-n}$, and the rate is $\log 3$."""


def proof() -> em.Derivation:
    dice = em.Problem(x=range(1, 7), where="E[x] > 4")
    return (
        em.Derivation()
        .argue(markup(PROOF), title="Proof")
        .argue(markup(CLOSED), title="A closed set")
        .step(
            log(3),
            ">",
            em.iprojection(IRRATIONAL_RAY, digits=8).divergence,
            because=markup("That exceeds $I^*$:"),
        )
        .state(
            "For a fair die, the set of means above 4 is open.",
            evidence("sanov", dice, [10, 1000, 10**6], "holds"),
            title="Evidence",
        )
    )


CLAIM = Claim(
    "P2, Theorem 3",
    "Sanov's theorem",
    "true",
    r"""If $\Pi$ is open and $I^*$ is finite, then $\log(P_n)/n \to -I^*$.""",
    r"""It holds as published. Openness can be weakened to $\delta_n \to 0$, but not dropped.""",
    proof,
)
