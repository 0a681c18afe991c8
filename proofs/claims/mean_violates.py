"""When ExpOc does and does not follow the conditional law of large numbers."""

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim
from proofs.witnesses import TWO_POINTS, TWO_TAILS, UNEQUAL_PAIR, table

PROOF = r"""By convexity of the distance, $d(\bar p, \hat p)$ is at most the conditional mean of
$d(\nu, \hat p)$. That is at most $\varepsilon$ plus the conditional probability that
$d(\nu, \hat p) > \varepsilon$, which tends to 0."""

BETWEEN = r"""For a fair coin, let $p_1$ be $1/4$ or $3/4$. When 4 divides $n$, both are types,
and they are equally probable. So $\bar p = (1/2, 1/2)$, at a distance of $1/4$ from the set.
Here the paper is right."""

AT_ONE = r"""For $q = (4/5, 1/5)$ with $p_1$ equal to $1/2$ or 1,
Section~\ref{several_projections} shows that the probability gathers at one of two projections.
So ExpOc tends to that one."""


def proof() -> em.Derivation:
    problems = TWO_POINTS, UNEQUAL_PAIR, TWO_TAILS
    rows = [
        (n, *(em.expoc(problem, n, digits=5).frequencies[0] for problem in problems))
        for n in (12, 120, 1200, 12000)
    ]
    heads = "$p_1 = 1/4$ or $3/4$", "$p_1 = 1/2$ or 1", r"$p_1 \le 1/3$ or $p_1 \ge 1/2$"
    return (
        em.Derivation()
        .argue(markup(PROOF), title="Proof")
        .argue(markup(BETWEEN), title="Between two projections")
        .argue(markup(AT_ONE), title="At one of two")
        .confirm(
            markup(
                r"The table gives $\bar p_1$ for these two sets, and for the second set of "
                r"Section~\ref{several_projections}. There too it lies outside the set at "
                r"these sizes."
            ),
            all(em.Exact(1, 3) < row[3] < em.Exact(1, 2) for row in rows),
            title="Evidence",
        )
        .state(table(["$n$", *heads], rows))
    )


CLAIM = Claim(
    "P2, Section 2",
    "ExpOc violates the conditional law",
    "not if the law holds at one projection",
    """Selecting the mean type would, in general, violate the conditional law of large numbers.""",
    r"""By the law we mean statement 4 of Lemma B; where it fails, MaxProb fails too. If the
projection is unique and the law holds, then ExpOc tends to $\hat p$. That includes every convex
set on which the law holds. With several projections ExpOc can stay away from all, but need not.""",
    proof,
)
