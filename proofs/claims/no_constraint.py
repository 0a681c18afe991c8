"""MaxProb and ExpOc when every type is allowed."""

from sympy import gamma, symbols

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim
from proofs.witnesses import table, vector

MEAN = r"""Here $\hat p = q$, because $I(q) = 0$. Each count is binomial with mean $nq_i$, so
$\bar p = q$. For MaxProb, move one draw from a letter with count $a \ge 1$ and probability $u$
to a letter with count $b$ and probability $v$. That multiplies $\pi$ by the left side below."""

MODE = r"""At MaxProb this ratio is at most 1. So $n_i q_j \le (n_j + 1) q_i$ for all $i \ne j$,
which also holds when $n_i = 0$. Summing over $j \ne i$ gives $n_i \le (n + m - 1) q_i$. Summing
over $i \ne j$ gives $n_j \ge (n + 1) q_j - 1$."""


def proof() -> em.Derivation:
    a, b, u, v = symbols("a b u v", positive=True)
    free, sizes = em.Problem(q=[0.13, 0.09, 0.42, 0.36]), [7, 50, 999, 10**6 + 3]
    modes = [(n, counts) for n in sizes for counts in em.maxprob(free, n).types]
    bounded = all(
        (n + 1) * q - 1 <= k <= (n + 3) * q
        for n, counts in modes
        for k, q in zip(counts, free.q, strict=True)
    )
    return (
        em.Derivation()
        .argue(markup(MEAN), title="Proof")
        .step(
            v / u * gamma(a + 1) * gamma(b + 1) / (gamma(a) * gamma(b + 2)),
            "==",
            a * v / ((b + 1) * u),
            because="It simplifies:",
        )
        .argue(markup(MODE))
        .confirm(
            markup(r"For $q = (0.13, 0.09, 0.42, 0.36)$, these types keep both bounds."),
            bounded,
            title="Evidence",
        )
        .state(table(["$n$", "MaxProb counts"], ((n, vector(k)) for n, k in modes)))
    )


CLAIM = Claim(
    "P1, Theorems 1 and 2",
    "MaxProb and ExpOc with no constraint",
    "true",
    r"""If $\Pi$ is the whole simplex, then MaxProb and ExpOc both tend to $\hat p$. The paper
supports the second statement by computation, and leaves its proof open.""",
    r"""ExpOc equals $q$ at every $n$. The counts of MaxProb obey
$(n + 1) q_i - 1 \le n_i \le (n + m - 1) q_i$, so it tends to $q$ as well.""",
    proof,
)
