"""Whether MaxProb's limit depends on a differentiable constraint."""

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim
from proofs.witnesses import IRRATIONAL_RAY

KINK = r"""Let $q$ be uniform on three letters, and $F = \min(p_1, p_2) - 2/5$. On $\Pi$ we have
$p_3 \le 1/5$. Among all distributions with a given $p_3$, the divergence is least at
$p_1 = p_2$, and that value falls as $p_3$ rises to $1/3$. So $\hat p = (2/5, 2/5, 1/5)$, where
$F$ has no derivative and $\Pi$ has a corner. A type exists only when 5 divides $n$, and then
$\hat p$ is one. Thus $\delta_n = 0$, and MaxProb tends to $\hat p$ by Lemma B."""

SMOOTH = r"""Sufficiency is the corollary to Theorem 1. The polynomial $F = p_1^2 - 2p_2^2$ is
smooth, but for uniform $q$ MaxProb stays at $(0, 0, 1)$, as
Section~\ref{differentiable_constraint} shows."""


def proof() -> em.Derivation:
    corner = em.Problem(q=[1, 1, 1], where="min(p1, p2) == 2/5")
    return (
        em.Derivation()
        .argue(markup(KINK), title="Not necessary")
        .confirm(
            markup("At $n = 1000$, MaxProb has the counts $(400, 400, 200)$."),
            list(em.maxprob(corner, 1000).types) == [(400, 400, 200)],
        )
        .argue(markup(SMOOTH), title="Not sufficient")
        .confirm(
            markup(
                r"\texttt{verify} finds that the claim holds for the first set, and fails "
                r"for the second."
            ),
            [em.verify("maxprob", p, [10]).verdict for p in (corner, IRRATIONAL_RAY)]
            == ["holds", "fails"],
        )
    )


CLAIM = Claim(
    "P1, Section 4",
    "Constraints should be differentiable",
    "neither necessary nor sufficient",
    """The paper infers from the proof of Theorem 1 that the constraints of entropy maximisation
should be differentiable.""",
    r"""That method of proof needs derivatives, but the result does not. What MaxProb needs is
$\delta_n \to 0$.""",
    proof,
)
