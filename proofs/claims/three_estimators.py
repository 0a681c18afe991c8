"""The limits of MAP, MNPL and empirical likelihood."""

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim
from proofs.witnesses import CENTRED, table, vector

PROOF = r"""MNPL minimises $L_n$ on $\Phi$. Let the density be $a > 0$ at $\hat p$, and at most
$b$. Then MAP has $L_n \le L_n(\hat p) + \log(b/a)/n$. By the bounds in the proof of Lemma E,
$L$ at either estimate tends to $L^*$. By compactness each limit point is then a projection.
Empirical likelihood is MNPL among the distributions on the observed letters. If every
$r_i > 0$, all letters are observed from some $n$ on, and the two agree."""

COUNTEREXAMPLE = r"""Let $\Phi$ be the distributions of mean 0 on $x = (-1, 1, 4)$, and
$r = (3/4, 1/4, 0)$. The third letter is never seen, and the only member of $\Phi$ without it is
$(1/2, 1/2, 0)$. So that is the limit of empirical likelihood. The estimate of a parameter can
be wrong too: let the mean $\theta$ be 0 or $-5/6$. Without the third letter, the mean $-5/6$
gives $(11/12, 1/12, 0)$."""


def proof() -> em.Derivation:
    leaning = em.Model(x=[-1, 1, 4], where="E[x] == 0", alpha=[2, 2, 2])
    rows = [
        (4 * k, vector(em.posterior(leaning, [3 * k, k, 0], digits=5).map.points[0]))
        for k in (1, 100, 10**4)
    ]
    either = em.Model(x=[-1, 1, 4], where="E[x] == 0 or E[x] == -5/6")
    limit = [em.Exact(3, 5), em.Exact(1, 3), em.Exact(1, 15)]
    return (
        em.Derivation()
        .argue(markup(PROOF), title="Proof")
        .argue(markup(COUNTEREXAMPLE), title="Counterexample")
        .confirm(
            markup("The L-projection is $(3/5, 1/3, 1/15)$."),
            [p.exact for p in em.lprojection(CENTRED, [3, 1, 0]).p] == limit,
        )
        .confirm(
            markup(r"MNPL then takes $\theta = 0$, and empirical likelihood $\theta = -5/6$."),
            [p.exact for p in em.lprojection(either, [3, 1, 0]).p] == limit
            and em.ldivergence([11, 1, 0], [3, 1, 0]) < em.ldivergence([1, 1, 0], [3, 1, 0]),
        )
        .state(
            markup(r"With counts $nr$, and a prior density in proportion to $p_1 p_2 p_3$:"),
            table(["$n$", "MAP"], rows),
            title="Evidence",
        )
    )


CLAIM = Claim(
    "P2, Section 1",
    "MAP, MNPL and empirical likelihood comply",
    "true with unstated hypotheses",
    r"""The posterior mode (MAP), the most likely distribution of the model (MNPL) and the
empirical likelihood estimate all satisfy the Bayesian law of large numbers.""",
    r"""Let $\Phi$ be closed, with a unique projection and $L^*$ finite. MNPL tends to it almost
surely. So does MAP, if the prior density is bounded, and positive at the projection. So does
empirical likelihood if every $r_i > 0$, but not in general.""",
    proof,
)
