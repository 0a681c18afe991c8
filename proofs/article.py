"""The article and its Markdown index, as text. Writing them runs every check."""

import re
from importlib import import_module

import exactmaxent as em
from proofs.claim import Claim
from proofs.claims import ORDER
from proofs.lemmas import lemmas

CLAIMS: dict[str, Claim] = {name: import_module(f"proofs.claims.{name}").CLAIM for name in ORDER}

TITLE = "The claims of two papers on maximum probability"

SUMMARY = r"""Two papers, P1 and P2, explain entropy maximisation as the limit of a question
about counts. Their main idea is right, and holds in the setting of their examples. Several
statements need one more hypothesis: that the set has types whose divergence approaches the
least possible, written $\delta_n \to 0$. We settle the claims in the table. The statement on
the mean type that P1 leaves open follows, for rational data, from an argument of Csiszár. The
Bayesian claims of P2 need a unique projection, or prior mass in the right place."""

MARKS = r"""Each step of a proof is marked, and the tables are computed. A \emph{checked} step
was verified symbolically, by ball arithmetic or by exact computation when this article was
built. An \emph{argued} step is an ordinary proof, which no machine has verified. Each decimal
is the rounding of a proved enclosure, and $\langle x \rangle$ stands for a certified number
that rounds to $x$. Tables illustrate limits, and do not prove them."""

SOURCES = {
    "P1": (
        r"M. Grendár Jr. and M. Grendár",
        "What is the question that MaxEnt answers? A probabilistic interpretation",
        "In Bayesian Inference and Maximum Entropy Methods in Science and "
        "Engineering, AIP, 2001, 83-94",
    ),
    "P2": (
        r"M. Grendár",
        "Maximum probability and relative entropy maximization. Bayesian maximum probability and "
        "empirical likelihood",
        "International Workshop on Applied Probability, Compiègne, 2008",
    ),
}

PREAMBLE = r"""% Written by `make proofs`, with the figures. Edit the Python files instead.
\documentclass[10pt]{article}
\usepackage[a4paper,margin=2.5cm]{geometry}
\usepackage{amsmath,booktabs,longtable,graphicx}
\allowdisplaybreaks
\setlength{\emergencystretch}{2em}"""


def _steps(derivation: em.Derivation) -> str:
    return derivation.latex().partition("\n")[2]


def _section(name: str, claim: Claim) -> str:
    parts = [
        rf"\section{{{claim.title}}}\label{{{name}}}",
        rf"\paragraph{{As published ({claim.source}).}} {claim.published}",
        rf"\paragraph{{Verdict: {claim.verdict}.}} {claim.corrected}",
        _steps(claim.proof()),
    ]
    if claim.figure:
        parts.append(
            rf"\begin{{figure}}[htbp]\centering\includegraphics{{figures/{name}}}"
            "\n"
            rf"\caption{{{claim.figure.caption}}}\end{{figure}}"
        )
    return "\n\n".join(parts)


def _verdicts() -> str:
    rows = (
        rf"\ref{{{name}}} & {claim.title} & {claim.source[:2]} & {claim.verdict} \\"
        for name, claim in CLAIMS.items()
    )
    head = (
        r"\begin{center}\small\begin{tabular}{rlll}\toprule",
        r"& claim & paper & verdict \\ \midrule",
    )
    return "\n".join([*head, *rows, r"\bottomrule\end{tabular}\end{center}"])


def latex() -> str:
    references = (
        rf"\bibitem[{key}]{{{key}}} {authors}. \emph{{{title}}}. {place.replace('-', '--')}."
        for key, (authors, title, place) in SOURCES.items()
    )
    parts = [
        PREAMBLE,
        rf"\title{{{TITLE}}}\author{{The exactmaxent project}}\date{{}}",
        r"\begin{document}\maketitle",
        r"\noindent " + SUMMARY.replace("P1 and P2", r"\cite{P1} and \cite{P2}"),
        _verdicts(),
        r"\noindent " + MARKS,
        r"\section*{Notation and lemmas}",
        _steps(lemmas()),
        *(_section(name, claim) for name, claim in CLAIMS.items()),
        "\n".join([r"\begin{thebibliography}{P2}", *references, r"\end{thebibliography}"]),
        r"\end{document}",
    ]
    return "\n\n".join(parts) + "\n"


def markdown() -> str:
    rows = (
        f"| [{claim.title}](#{re.sub('[^a-z -]', '', claim.title.lower()).replace(' ', '-')}) "
        f"| {claim.source} | {claim.verdict} |"
        for claim in CLAIMS.values()
    )
    parts = [
        "<!-- Written by `make proofs`. Edit the Python files instead. -->",
        f"# {TITLE}",
        SUMMARY,
        "`make proofs` runs every check, rewrites this page and "
        "[article.tex](article.tex), and compiles\n"
        "`article.pdf` if pdflatex is installed. The article has the proofs, tables and figures.",
        "\n".join(["| claim | source | verdict |", "|---|---|---|", *rows]),
        "## Notation",
        r"""A type $\nu$ is the vector of frequencies of $n$ draws from $q$ on $m$ letters, and
has the probability $\pi(\nu)$. It lies in a given set $\Pi$ with probability $P_n$. MaxProb is
the most probable type there, and ExpOc the mean type $\bar p$. The divergence
$I(p) = I(p\,\|\,q)$ has the infimum $I^*$ on $\Pi$, at a projection $\hat p$. The least
divergence of a type in $\Pi$ is $I^* + \delta_n$, and $\ell_n = m \log(n+1)/n$. In the Bayesian
claims, the sample comes from $r$, and a model $\Phi$ has a prior $\mu$. There
$L(p) = -\sum_i r_i \log p_i$ has the infimum $L^*$ on $\Phi$, at an L-projection, and the
essential infimum $L_\mu(Q)$ on a set $Q$. [lemmas.py](lemmas.py) has the lemmas that the proofs
share.""",
    ]
    for name, claim in CLAIMS.items():
        parts += [
            f"## {claim.title}",
            f"**As published ({claim.source}).** {claim.published}",
            f"**Verdict: {claim.verdict}.** {claim.corrected}",
            f"Proof and checks: [{name}.py](claims/{name}.py).",
        ]
    references = (
        f"- {key}: {a}. *{title}*. {place}." for key, (a, title, place) in SOURCES.items()
    )
    parts += ["## References", "\n".join(references)]
    # Backticks keep Markdown from reading the backslashes and stars of a formula.
    return re.sub(r"\$([^$]+)\$", r"$`\1`$", "\n\n".join(parts)) + "\n"
