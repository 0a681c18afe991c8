"""The conditional law of large numbers."""

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim, Figure
from proofs.witnesses import EXAMPLE, IRRATIONAL_MEAN, evidence

PROOF = r"""The projection is unique by Lemma D, and the rest is Lemmas B and C. A closed convex
set with interior points is the closure of its interior: join any point to a ball inside it."""

COUNTEREXAMPLE = r"""Let $q$ be uniform on $x = (0, 1, \sqrt 2)$, and let $\Pi$ be the
distributions with mean 1. This set is a closed segment that does not contain $q$. By
Section~\ref{moment_constraint}, its only type is $(0, 1, 0)$ at every $n$."""


def proof() -> em.Derivation:
    return (
        em.Derivation()
        .argue(markup(PROOF), title="Proof")
        .argue(markup(COUNTEREXAMPLE), title="Counterexample")
        .confirm(
            markup(r"That is over 0.6 from $\hat p$, so a ball of that radius has probability 0."),
            1 - em.iprojection(IRRATIONAL_MEAN).p[1] > 0.6
            and em.concentration(IRRATIONAL_MEAN, 100, 0.6) == 0,
        )
        .state(
            "The example of P1 is a rational polytope.",
            evidence("clln", EXAMPLE, [10, 100, 1000, 10**5], "holds"),
            title="Evidence",
        )
    )


CLAIM = Claim(
    "P2, Theorem 4",
    "The conditional law of large numbers",
    "needs an unstated hypothesis",
    r"""Let $\Pi$ be closed and convex, and not contain $q$. Given that the type lies in $\Pi$,
it lies in any fixed ball around $\hat p$ with a probability that tends to 1.""",
    r"""This holds exactly when $\delta_n \to 0$. It does for a convex set with interior points,
relative to the simplex of the letters that can occur, and for a rational polytope. Whether
$\Pi$ contains $q$ does not matter.""",
    proof,
    Figure(
        r"The segment of mean 1 for $x = (0, 1, \sqrt 2)$, at $n = 30$. Its only "
        r"type is at one end.",
        lambda ax: em.plot_simplex(IRRATIONAL_MEAN, 30, ax=ax),
    ),
)
