"""A derivation: titled steps of prose, formulas and tables, each with the check that it passed."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from textwrap import fill, indent
from typing import Any, NamedTuple

from exactmaxent.display.cells import Math
from exactmaxent.display.result import Result
from exactmaxent.display.table import Table, latex_document


class Display(NamedTuple):
    """Formulas set on lines of their own. Each LaTeX form has one & to align on."""

    lines: tuple[Math, ...]

    def latex(self, environment: str) -> str:
        body = " \\\\\n".join(line.latex for line in self.lines)
        return f"\\begin{{{environment}}}\n{body}\n\\end{{{environment}}}"


class Step(NamedTuple):
    """`check` says how the step was verified. A step that only defines things has none."""

    title: str
    parts: tuple[Math | Display | Table, ...]
    check: str | None = None

    def formulas(self) -> Iterator[Math]:
        for part in self.parts:
            if isinstance(part, Display):
                yield from part.lines


@dataclass(frozen=True, repr=False, eq=False)
class Derivation(Result):
    title: str
    steps: tuple[Step, ...]

    def table(self) -> Table:
        rows = tuple(
            (step.title, " ".join(line.text for line in step.formulas()), step.check)
            for step in self.steps
        )
        return Table(self.title, ("step", "formulas", "check"), rows)

    def data(self) -> dict[str, Any]:
        return {**super().data(), "text": self.text(), "latex": self.latex()}

    def text(self) -> str:
        blocks = [self.title]
        for number, step in enumerate(self.steps, 1):
            parts = [
                fill(part.text, 92)
                if isinstance(part, Math)
                else indent(
                    part.text()
                    if isinstance(part, Table)
                    else "\n".join(f.text for f in part.lines),
                    "    ",
                )
                for part in step.parts
            ]
            parts += [fill(f"Check: {step.check}.", 92)] * bool(step.check)
            blocks.append(f"{number}. {step.title}\n" + indent("\n".join(parts), "   "))
        return "\n\n".join(blocks)

    def latex(self, document: bool = False) -> str:
        """A fragment that needs amsmath, booktabs and longtable, or a whole document."""
        blocks = []
        for step in self.steps:
            parts = [
                part.latex
                if isinstance(part, Math)
                else part.latex("align*")
                if isinstance(part, Display)
                else part.latex().rstrip()
                for part in step.parts
            ]
            blocks.append("\n".join([f"\\paragraph{{{step.title}.}}", *parts]))
        body = "\n\n".join(blocks) + "\n"
        if document:
            return latex_document(f"\\section*{{{self.title}}}\n\n{body}")
        return "% Needs the packages amsmath, booktabs and longtable.\n" + body

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        """Jupyter typesets the mathematics in HTML output."""
        blocks = [f"<h3>{escape(self.title)}</h3>"]
        for step in self.steps:
            blocks.append(f"<h4>{escape(step.title)}</h4>")
            for part in step.parts:
                if isinstance(part, Table):
                    blocks.append(part.html())
                else:
                    markup = (
                        part.latex if isinstance(part, Math) else f"$${part.latex('aligned')}$$"
                    )
                    blocks.append(f"<p>{escape(markup)}</p>")
        return "".join(blocks)
