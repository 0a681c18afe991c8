"""`python -m proofs` writes the article, its figures and its index, and compiles the article."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from matplotlib.figure import Figure

from proofs import article


def build(folder: Path) -> None:
    texts = {"article.tex": article.latex(), "README.md": article.markdown()}
    (folder / "figures").mkdir(exist_ok=True)
    for name, claim in article.CLAIMS.items():
        if claim.figure:
            figure = Figure(figsize=(6, 3.6), layout="constrained")
            claim.figure.draw(figure.subplots())
            figure.savefig(folder / "figures" / f"{name}.pdf")
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


def compile_article(folder: Path) -> list[str]:
    """The faults that pdflatex reports on its second pass, which has the cross-references."""
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "article.tex"]
    for _ in range(2):
        done = subprocess.run(
            command, cwd=folder, capture_output=True, errors="replace", check=False
        )
    faults = re.findall(r"^(?:!|Overfull|LaTeX Warning:.*undefined).*", done.stdout, re.MULTILINE)
    return faults or ["pdflatex failed"] * bool(done.returncode)


if __name__ == "__main__":
    here = Path(__file__).parent
    build(here)
    if shutil.which("pdflatex") is None:
        print("Every check passed. Install pdflatex to compile proofs/article.tex.")
    elif faults := compile_article(here):
        sys.exit("\n".join(faults))
    else:
        print("Every check passed. Wrote proofs/article.pdf.")
