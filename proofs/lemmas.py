"""The notation, and the lemmas on which the proofs rest."""

from sympy import log, symbols

import exactmaxent as em
from exactmaxent import markup

NOTATION = r"""A distribution $q$ on $m \ge 2$ letters is drawn from $n$ times. A \emph{type}
$\nu$ is a vector of frequencies $n_i/n$, and has the probability
$\pi(\nu) = n! \prod_i q_i^{n_i}/n_i!$. We take every $q_i > 0$; otherwise drop the letters that
cannot occur, and the distributions that use them. Then the divergence
$I(p) = I(p\,\|\,q) = \sum_i p_i \log(p_i/q_i)$ is continuous on the simplex. Distance $d$ is
total variation.

A nonempty set $\Pi$ of distributions is given. Write $I^*$ for the infimum of $I$ on $\Pi$, and
$\hat\Pi$ for the points of the closure of $\Pi$ that attain it. These are the
\emph{projections}; a unique one is $\hat p$. Let $P_n$ be the probability that the type lies in
$\Pi$. We assume that $\Pi$ contains a type. It then contains one at every multiple of that
size, and limits run along the $n$ with $P_n > 0$. \emph{MaxProb} is any type in $\Pi$ of
greatest probability, and \emph{ExpOc} is the mean $\bar p$ of the type, given that it lies in
$\Pi$. The quantity that decides most claims is
\[ \delta_n = \min \{ I(\nu) : \nu \in \Pi \text{ is a type of size } n \} - I^*. \]
We use Pinsker's inequality, $I(p\,\|\,r) \ge 2\,d(p, r)^2$, and write $\ell_n = m \log(n+1)/n$."""

ONE_TYPE = r"""Every type has $(n+1)^{-m} e^{-nI(\nu)} \le \pi(\nu) \le e^{-nI(\nu)}$."""

ONE_TYPE_PROOF = r"""Let $\pi_\nu$ be the probability when the draws come from $\nu$ in place of
$q$. Then $\pi(\nu) = \pi_\nu(\nu)\, e^{-nI(\nu)}$, which gives the upper bound. For whole
$a \ge 1$ and $b \ge 0$ we have $a!/b! \le a^{a-b}$, strictly if $b > a$. So any other type
$\kappa$ with counts $k_i$ and $\pi_\nu(\kappa) > 0$ has
\[ \frac{\pi_\nu(\kappa)}{\pi_\nu(\nu)} = \prod_{n_i > 0} \frac{n_i!}{k_i!}
\Bigl(\frac{n_i}{n}\Bigr)^{k_i - n_i} < \prod_{n_i > 0} n^{n_i - k_i} = 1. \]
Thus $\nu$ is the one most probable type under $\pi_\nu$. There are at most $(n+1)^m$ types, so
$\pi_\nu(\nu) \ge (n+1)^{-m}$."""

CONCENTRATION = r"""For any $\Pi$, the following are equivalent.
\begin{enumerate}
\item $\delta_n \to 0$.
\item $-\log(P_n)/n \to I^*$.
\item The distance from $\hat\Pi$ tends to 0, for every choice of MaxProb at each $n$.
\item For each $\varepsilon > 0$, given that the type lies in $\Pi$, it is within $\varepsilon$ of
$\hat\Pi$ with a probability that tends to 1.
\end{enumerate}"""

CONCENTRATION_PROOF = r"""By Lemma A, $-\log(P_n)/n$ is within $\ell_n$ of $I^* + \delta_n$, so
1 and 2 are equivalent. Assume 1. By compactness there is a $c > 0$ such that $I \ge I^* + c$ at
each point of $\Pi$ at a distance of $\varepsilon$ or more from $\hat\Pi$. MaxProb is at least
as probable as the type of least divergence, so its divergence is at most
$I^* + \delta_n + \ell_n$. That is below $I^* + c$ for large $n$, which gives 3. The types at a
distance of $\varepsilon$ or more have a conditional probability of at most
$(n+1)^{2m} e^{-n(c - \delta_n)}$, which gives 4.

If 1 fails, then $\delta_n \ge \eta > 0$ for infinitely many $n$. By uniform continuity there is
an $\varepsilon > 0$ such that $I < I^* + \eta$ within $\varepsilon$ of $\hat\Pi$. At those $n$
no type in $\Pi$ lies that near, so 3 and 4 fail."""

DENSITY = r"""$\delta_n \to 0$ if $\Pi$ lies in the closure of its interior, relative to the
simplex. It also does if $\Pi$ is a \emph{rational polytope}: a set given by finitely many
linear equalities and weak inequalities with rational coefficients."""

DENSITY_PROOF = r"""Fix $\eta > 0$. In the first case $\Pi$ contains a ball of the simplex on
which $I < I^* + \eta$. Every distribution is within $m/n$ of a type, so that ball holds a type
for all large $n$.

In the second case the vertices are rational, so $\Pi$ has a rational point $r$ with
$I(r) < I^* + \eta$. Let $D$ be its common denominator. For each class modulo $D$ in which some
size has a type in $\Pi$, fix one such size $k$ and its type $\kappa$. For $n \ge k$ in that
class, $\bigl(k\kappa + (n - k) r\bigr)/n$ is a type of size $n$. It lies in $\Pi$ by convexity,
and within $k/n$ of $r$. There are finitely many classes, so $\limsup \delta_n \le \eta$."""

PYTHAGORAS = r"""If $\Pi$ is closed and convex, then $\hat p$ is unique, and every $p$ in $\Pi$ has
$I(p\,\|\,\hat p) \le I(p) - I^*$."""

PYTHAGORAS_PROOF = r"""Uniqueness follows from the strict convexity of $I$. On the segment from
$\hat p$ to $p$, the derivative of $I$ at $\hat p$ cannot be negative. It would be $-\infty$ if
some letter had $\hat p_i = 0 < p_i$, so none has. The derivative is then
$\sum (p_i - \hat p_i) \log(\hat p_i/q_i)$, over the letters with $\hat p_i > 0$. By the
identity below, that sum is $I(p) - I^* - I(p\,\|\,\hat p)$."""

MODELS = r"""The last sections treat the mirror problem. The sample is drawn from $r$, and a
measurable model $\Phi$ of distributions carries a prior probability $\mu$. Let
$L(p) = -\sum_i r_i \log p_i$, with $0 \log 0 = 0$. It is continuous on the simplex, with values
in $[0, \infty]$. Its infimum on $\Phi$ is $L^*$, and the points of the closure that attain it
are the \emph{L-projections}. Write $L_n$ for the same function with the type of the sample in
place of $r$, so that $p$ gives the sample the probability $e^{-nL_n(p)}$. Write $L_\mu(Q)$ for
the essential infimum of $L$ on $Q$ under $\mu$, which is $\infty$ if $\mu(Q) = 0$."""

POSTERIOR = r"""Almost surely, every measurable $Q$ has
$-\frac1n \log \int_Q e^{-nL_n}\,d\mu \to L_\mu(Q)$."""

POSTERIOR_PROOF = r"""Fix $0 < \eta < 1$. By the strong law, each frequency lies between
$(1 - \eta) r_i$ and $(1 + \eta) r_i$ from some $n$ on; a letter with $r_i = 0$ is never seen.
Every $-\log p_i$ is nonnegative, so then $(1 - \eta) L \le L_n \le (1 + \eta) L$ on the whole
simplex. For $c > 0$, the $n$th root of $\int_Q e^{-ncL}\,d\mu$ tends to the essential supremum
of $e^{-cL}$ on $Q$, which is $e^{-cL_\mu(Q)}$. Take $c = 1 \pm \eta$, and let $\eta \to 0$."""


def lemmas() -> em.Derivation:
    p, q, r = symbols("p q r", positive=True)
    proof = em.Derivation("Notation and lemmas").state(markup(NOTATION))
    for name, statement, argument in (
        ("A (one type)", ONE_TYPE, ONE_TYPE_PROOF),
        ("B (concentration)", CONCENTRATION, CONCENTRATION_PROOF),
        ("C (enough types)", DENSITY, DENSITY_PROOF),
        ("D (the Pythagorean inequality)", PYTHAGORAS, PYTHAGORAS_PROOF),
    ):
        proof = proof.state(markup(statement), title=f"Lemma {name}")
        proof = proof.argue(markup(rf"\emph{{Proof.}} {argument}"))
    proof = proof.step(
        p * log(p / q) - r * log(r / q) - p * log(p / r),
        "==",
        (p - r) * log(r / q),
        because=markup(r"At one letter, with $r = \hat p_i$,"),
    )
    return (
        proof.state(markup(MODELS), title="Models")
        .state(markup(POSTERIOR), title="Lemma E (the posterior)")
        .argue(markup(rf"\emph{{Proof.}} {POSTERIOR_PROOF}"))
    )
