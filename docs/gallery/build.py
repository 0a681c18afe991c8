"""Writes the gallery of derivations as gallery.tex, and compiles it if pdflatex is installed."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import exactmaxent as em

# A title, the question in words, the keywords of the problem, and those of `derive`.
ENTRIES = [
    (
        "The tail of a biased coin",
        r"A coin has the bias $\theta$. How unlikely is a share of heads of $u$ or more?",
        {
            "q": ["1 - theta", "theta"],
            "x": [0, 1],
            "where": "E[x] >= u",
            "parameters": {"theta": 0.3, "u": 0.5},
        },
        {},
    ),
    (
        "The rate function of a binomial law",
        r"Each draw counts the successes in four trials of chance $\theta$. How unlikely is the "
        "mean $u$?",
        {
            "q": [f"{c}*theta^{k}*(1 - theta)^{4 - k}" for k, c in enumerate([1, 4, 6, 4, 1])],
            "x": range(5),
            "where": "E[x] == u",
            "parameters": {"theta": 0.5, "u": 3},
        },
        {},
    ),
    (
        "A spin of 1",
        "A spin takes three values. What is its law at the magnetisation $c$?",
        {"x": [-1, 0, 1], "where": "E[x] == c", "parameters": {"c": 0.5}},
        {},
    ),
    (
        "A truncated oscillator",
        "An oscillator has ten levels, a unit apart. How are they filled at the mean energy $U$?",
        {"x": {"E": range(10)}, "where": "E[E] == U", "parameters": {"U": 2}},
        {"symbols": {"H": "S"}},
    ),
    (
        "Brillouin's paramagnet",
        "A spin of $3/2$ has four orientations. What is its entropy at the magnetisation $M$?",
        {"x": {"m": [-1.5, -0.5, 0.5, 1.5]}, "where": "E[m] == M", "parameters": {"M": 0.5}},
        {"symbols": {"lambda": "h"}},
    ),
    (
        "Chernoff information",
        "The data come from $q$. How unlikely is it that $r$ has the greater likelihood?",
        {"q": [0.6, 0.3, 0.1], "x": {"r": [0.2, 0.3, 0.5]}, "where": "E[log(r/q)] >= 0"},
        {"symbols": {"I": "D"}},
    ),
    (
        "The exponent of source coding",
        "A code of rate $R$ fails on the types whose entropy is at least $R$. How rare are they?",
        {"q": [0.7, 0.2, 0.1], "where": "H(p) >= R", "parameters": {"R": 1}},
        {},
    ),
    (
        "A tied election",
        "Two candidates have the support $a$ and $b$, and the other voters abstain. How unlikely "
        "is a poll in which the second is not behind?",
        {"q": ["a", "b", "1 - a - b"], "where": "p2 >= p1", "parameters": {"a": 0.5, "b": 0.3}},
        {},
    ),
    (
        "Raking a table",
        "A survey gave a table of two sexes by three ages. Which table with the margins of a "
        "census is nearest to it?",
        {
            "axes": {"sex": 2, "age": 3},
            "q": [[0.1, 0.2, 0.1], [0.25, 0.15, 0.2]],
            "margins": {"sex": [0.5, 0.5], "age": [0.3, 0.3, 0.4]},
        },
        {},
    ),
    (
        "The short form: Jaynes' die",
        "A die averages 4.5. Which law has the greatest entropy?",
        {"x": range(1, 7), "where": "E[x] == 4.5"},
        {"short": True},
    ),
]
HEAD = r"""% Written by build.py.
\documentclass[10pt]{article}
\usepackage[a4paper,margin=2.5cm]{geometry}
\usepackage{amsmath,booktabs,longtable}
\numberwithin{equation}{section}
% Without a date, an identifier or a banner, the same text gives the same PDF.
\pdfinfoomitdate=1 \pdftrailerid{} \pdfsuppressptexinfo=-1
\begin{document}
"""


def latex():
    pages = [
        f"\\section{{{title}}}\n\\emph{{{question}}}\\par\\medskip\n"
        + em.derive(em.Problem(**problem), digits=4, **options).latex()
        for title, question, problem, options in ENTRIES
    ]
    return HEAD + "\\clearpage\n".join(pages) + "\\end{document}\n"


if __name__ == "__main__":
    here = Path(__file__).parent
    (here / "gallery.tex").write_text(latex(), encoding="utf-8")
    if shutil.which("pdflatex") is None:
        sys.exit("Wrote gallery.tex. Install pdflatex to compile it.")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "gallery.tex"]
    for _ in range(2):  # the second pass has the references
        done = subprocess.run(command, cwd=here, capture_output=True, errors="replace", check=False)
    faults = re.findall(r"^(?:!|Overfull|LaTeX Warning).*", done.stdout, re.MULTILINE)
    sys.exit("\n".join(faults) or done.returncode)
