"""MaxProb under one differentiable constraint: three curves with too few rational points."""

import exactmaxent as em
from exactmaxent import markup
from proofs.claim import Claim, Figure
from proofs.witnesses import IRRATIONAL_RAY, table, vector

CONIC = em.Problem(q=[1, 2, 1], where="p2^2 == 4*p1*p3")
CUBIC = em.Problem(q=[1, 1, 1], where="p1^3 + p2^3 == p3^3")

PROOF = r"""The corrected statement is Lemmas B and C. The published argument compares the
stationarity conditions of real counts, and so assumes that whole counts can be found near their
solution. Three polynomial constraints show that they need not be."""

RAY = r"""Let $q$ be uniform on three letters, and $F = p_1^2 - 2p_2^2$. Since $\sqrt 2$ is
irrational, the only type is $(0, 0, 1)$. It has the greatest possible divergence, $\log 3$. The
set also has points with three positive entries, whose divergence is smaller."""

SQUARES = r"""Let $q = (1/4, 1/2, 1/4)$ and $F = p_2^2 - 4p_1p_3$, so that $\hat p = q$. In a
type, $n_1 n_3$ is a square. With $g = \gcd(n_1, n_3)$, the counts are then $(ga^2, 2gab, gb^2)$
for whole $a, b \ge 0$, and $n = g(a + b)^2$. If $n$ has no square factor, $a + b = 1$, and only
$(1, 0, 0)$ and $(0, 0, 1)$ remain. If 4 divides $n$, then $q$ is a type, and is MaxProb by the
proof of Lemma A. So MaxProb has no limit."""

FERMAT = r"""Let $q$ be uniform, and $F = p_1^3 + p_2^3 - p_3^3$. By Fermat's last theorem for
cubes, $n_1$ or $n_2$ is 0. So odd $n$ have no type, and even $n$ have $(0, 1/2, 1/2)$ and
$(1/2, 0, 1/2)$."""


def proof() -> em.Derivation:
    ray, cubic = em.iprojection(IRRATIONAL_RAY, digits=6), em.iprojection(CUBIC, digits=6)
    modes = [(n, ", ".join(map(vector, em.maxprob(CONIC, n).types))) for n in range(100, 105)]
    return (
        em.Derivation()
        .argue(markup(PROOF), title="Proof")
        .argue(markup(RAY), title="A ray")
        .confirm(
            markup(rf"Here $\hat p \approx {vector(ray.p)}$, and $n = 1000$ has just that type."),
            ray.proved and list(em.types(IRRATIONAL_RAY, 1000)) == [(0, 0, 1000)],
        )
        .argue(markup(SQUARES), title="A conic")
        .state(table(["$n$", "MaxProb counts"], modes))
        .argue(markup(FERMAT), title="A cubic")
        .confirm(
            markup(rf"The one projection is $\hat p \approx {vector(cubic.p)}$, which is neither."),
            cubic.proved and all(p > 0 for p in cubic.p),
        )
        .confirm(
            markup("There are two types at $n = 100$, and none at $n = 99$."),
            (em.count(CUBIC, 100), em.count(CUBIC, 99)) == (2, 0),
        )
    )


CLAIM = Claim(
    "P1, Corollary to Theorem 1",
    "MaxProb under a differentiable constraint",
    "needs an unstated hypothesis",
    r"""MaxProb still tends to $\hat p$ when $\Pi$ is given by $F(p) = 0$, for any
differentiable $F$.""",
    r"""MaxProb approaches the set of projections exactly when $\delta_n \to 0$. That holds for
linear constraints with rational data, as in the paper's example, but not for every polynomial
$F$.""",
    proof,
    Figure(
        r"The conic $p_2^2 = 4p_1p_3$ at $n = 101$. It passes through $q$, but its "
        r"only types are corners.",
        lambda ax: em.plot_simplex(CONIC, 101, ax=ax),
    ),
)
