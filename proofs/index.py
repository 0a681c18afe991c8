"""The article's claims, verdicts and statements, as Markdown."""

import re
from collections.abc import Iterator

from proofs.article import SUMMARY, TITLE, Section, sections
from proofs.blocks import Statement

GUIDE = """`make proofs` runs every computation, rewrites this page and [article.tex](article.tex),
and compiles `article.pdf` if pdflatex is installed. The article has the proofs, tables and figures.
A statement that is marked formal names its theorems in the [Coq library](formal/README.md).
[The two papers](../docs/mathematics/papers.md) gives the sources, P1 and P2."""

NOTATION = r"""A type $\nu$ is the vector of frequencies of $n$ draws from $q$ on $m$ letters, and
has the probability $\pi(\nu)$. It lies in a given set $\Pi$ with probability $P_n$. MaxProb is
the most probable type there, and ExpOc the mean type $\bar p$. The divergence
$I(p) = I(p\,\|\,q)$ has the infimum $I^*$ on $\Pi$, at a projection $\hat p$ in $\hat\Pi$. The
least divergence of a type in $\Pi$ is $I^* + \delta_n$, and $\ell_n = m \log(n+1)/n$. Distance
$d$ is total variation. In the Bayesian
claims, the sample comes from $r$, and a model $\Phi$ has a prior $\mu$. There
$L(p) = -\sum_i r_i \log p_i$ has the infimum $L^*$ on $\Phi$, at an L-projection, and the
essential infimum $L_\mu(Q)$ on a set $Q$. With the type of the sample in place of $r$, it is
$L_n$."""


def _statement(statement: Statement, number: str) -> str:
    names = ", ".join(f"`{name}`" for name in statement.formal)
    text = re.sub(r"\\begin\{equation\}.*", "\n```math", statement.text)
    text = re.sub(r"\\(begin|end)\{enumerate\}", "", text.replace(r"\end{equation}", "```\n"))
    status = f"formal: {names}" if names else "not formal"
    text = text.replace(r"\item", "1.").strip()
    return f"**{statement.kind.title()} {number}** ({status}). {text}"


def _section(section: Section, numbers: dict[str, str]) -> Iterator[str]:
    yield f"## {section.title}"
    if claim := section.claim:
        yield f"**As published ({claim.source}).** {claim.published}"
        yield f"**Verdict: {claim.verdict}.**"
    for block in section.blocks:
        if isinstance(block, Statement):
            yield _statement(block, numbers[block.label])
        elif claim and block is section.blocks[0]:  # it opens with a remark on earlier results
            yield re.sub(r"~\\ref\{(\w+)\}", lambda label: f" {numbers[label[1]]}", block)
    source = f"claims/{section.name}.py" if claim else "lemmas.py"
    source = "markov.py" if section.name == "markov" else source
    yield f"Proofs: [{source}]({source})."


def markdown() -> str:
    numbers = {
        statement.label: f"{s}.{k}"
        for s, section in enumerate(sections(), 2)  # after the introduction
        for k, statement in enumerate((b for b in section.blocks if isinstance(b, Statement)), 1)
    }
    rows = (
        f"| [{title}](#{re.sub('[^a-z -]', '', title.lower()).replace(' ', '-')}) "
        f"| {claim.source} | {claim.verdict} |"
        for _, title, _, claim in sections()
        if claim
    )
    parts = [
        "<!-- Written by `make proofs`. Edit the Python files instead. -->",
        f"# {TITLE}",
        SUMMARY,
        GUIDE,
        "\n".join(["| claim | source | verdict |", "|---|---|---|", *rows]),
        "## Notation",
        NOTATION,
        *(part for section in sections() for part in _section(section, numbers)),
    ]
    # Backticks keep Markdown from reading the backslashes and stars of a formula.
    return re.sub(r"\$([^$]+)\$", r"$`\1`$", "\n\n".join(parts)) + "\n"
