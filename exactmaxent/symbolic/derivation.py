"""A derivation: steps of prose, formulas and tables, each with the check that it passed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from html import escape
from textwrap import indent
from typing import Any, NamedTuple

from exactmaxent.display.cells import Math, as_latex, as_text
from exactmaxent.display.progress import tracked
from exactmaxent.display.result import Result
from exactmaxent.display.table import Table, latex_document
from exactmaxent.errors import FalseStepError, InputError, clip, flag, quoted
from exactmaxent.formula.interruption import sympy_turn
from exactmaxent.symbolic.chains import checked_chain
from exactmaxent.symbolic.parts import (
    Part,
    Text,
    part_html,
    part_latex,
    part_text,
    text_html,
    with_numbers,
)
from exactmaxent.symbolic.typeset import Display

ARGUED = "Argued in prose, not checked"
_NO_GAP_BELOW = r"\postdisplaypenalty=10000 \belowdisplayskip=0pt \belowdisplayshortskip=0pt"


class Step(NamedTuple):
    """`check` says how the step was verified. A step that is `argued`, or only states, has none."""

    title: Text
    parts: tuple[Part, ...]
    check: str | None = None
    argued: bool = False

    @property
    def status(self) -> str:
        return "argued" if self.argued else "checked" if self.check else "stated"

    @property
    def mark(self) -> str:
        return f"{ARGUED}." if self.argued else f"Checked: {self.check}." if self.check else ""

    def formulas(self) -> Iterator[Math]:
        for part in self.parts:
            if isinstance(part, Display):
                yield from part.lines


def _require_text(*texts: object) -> None:
    for text in texts:
        if not isinstance(text, str | Math):
            raise InputError(f"{quoted(text)} is not text. Give a string, or markup(...).")


@dataclass(frozen=True, repr=False, eq=False)
class Derivation(Result):
    """A chain of steps. Each method returns a longer derivation, and leaves this one as it is.

    Parameters:
        title: its heading. Strings are plain text throughout, and `markup` makes LaTeX.
        steps: those that it starts with.
        shows_checks: whether LaTeX prints each step's check too.

    Each of the `steps` has a `title`, its `parts`, and a `status`: "checked", "argued" in prose, or
    "stated" if it claims nothing. Its `check` says how it was checked. The derivation is `checked`,
    and so `proved`, if no step is argued.

    >>> [step.status for step in em.Derivation("Sums").step(2, "<", 3).argue("Plainly.").steps]
    ['checked', 'argued']
    """

    title: Text = "Derivation"
    steps: tuple[Step, ...] = ()
    shows_checks: bool = True

    def __post_init__(self) -> None:
        _require_text(self.title)
        if not isinstance(self.steps, tuple | list) or set(map(type, self.steps)) - {Step}:
            raise InputError(f"steps is {quoted(self.steps)}. Leave it out, and call .step().")
        flag("shows_checks", self.shows_checks)

    @property
    def checked(self) -> bool:
        """Whether no step rests on prose."""
        return not any(step.argued for step in self.steps)

    @property
    def proved(self) -> bool:
        """Whether every claim was checked, as for any result."""
        return self.checked

    def _with(self, step: Step) -> "Derivation":
        _require_text(step.title)
        return replace(self, steps=(*self.steps, step))

    def step(
        self,
        *links: Any,
        because: Text = "",
        given: Sequence[Any] = (),
        title: Text = "",
        budget: float | None = None,
    ) -> "Derivation":
        """The derivation with one more chain of relations. A false link raises FalseStepError.

        If a link can be neither proved nor refuted, the step counts as argued.

        Parameters:
            links: sides and relations in turn, such as a, "==", b, "<=", c. The relation "~" says
                that a number rounds to a decimal in quotes.
            because: the sentence before the formula.
            given: sympy relations that limit the symbols.
            title: the step's heading.
            budget: the seconds allowed, 60 by default.

        >>> from sympy import Symbol
        >>> t = Symbol("t", real=True)
        >>> em.Derivation().step((t + 1) ** 2 - 2 * t, "==", t**2 + 1, ">", 0).checked
        True
        """
        _require_text(because)
        with tracked(budget), sympy_turn():
            parts, check = checked_chain(links, given)
        opening = (because,) if because else ()
        return self._with(Step(title, (*opening, *parts), check, argued=check is None))

    def confirm(self, statement: Text, holds: bool, *, title: Text = "") -> "Derivation":
        """The derivation with a `statement` that the caller has computed, under a `title`.

        It raises FalseStepError unless the statement `holds`.

        >>> em.Derivation().confirm("Four types.", em.count(em.Problem([1, 1]), 3) == 4).checked
        True
        """
        _require_text(statement)
        if not isinstance(holds, bool):
            raise InputError(f"holds is {quoted(holds)}. Give a comparison, True or False.")
        if not holds:
            raise FalseStepError(f"The step '{clip(as_text(statement))}' is false. Correct it.")
        return self._with(Step(title, (statement,), "by computation"))

    def argue(self, argument: Text, *, title: Text = "") -> "Derivation":
        """The derivation with an `argument` in prose, marked as not checked, under a `title`.

        >>> em.Derivation().argue("By symmetry.").checked
        False
        """
        _require_text(argument)
        return self._with(Step(title, (argument,), argued=True))

    def state(self, *parts: Text | Table | Result, title: Text = "") -> "Derivation":
        """The derivation with `parts` that claim nothing, under a `title`: text, tables, results.

        >>> em.Derivation().state("Let p be a distribution.").steps[0].status
        'stated'
        """
        _require_text(*(part for part in parts if not isinstance(part, Table | Result)))
        shown = (part.table() if isinstance(part, Result) else part for part in parts)
        return self._with(Step(title, tuple(shown)))

    def table(self) -> Table:
        rows = tuple(
            (step.title, " ".join(line.text for line in step.formulas()), step.status, step.check)
            for step in self.steps
        )
        return Table(self.title, ("step", "formulas", "status", "check"), rows)

    def data(self) -> dict[str, Any]:
        return {**super().data(), "text": self.text(), "latex": self.latex()}

    def text(self) -> str:
        blocks = [as_text(self.title)]
        for number, step in enumerate(self.steps, 1):
            lines = "\n".join(map(part_text, filter(None, (step.title, *step.parts, step.mark))))
            blocks.append(f"{number}. {indent(lines, '   ')[3:]}")
        return "\n\n".join(blocks)

    def latex(self, document: bool = False) -> str:
        """A fragment that needs amsmath, booktabs and longtable, or a whole document."""
        blocks = []
        for step in self.steps:
            lines = [f"\\paragraph{{{as_latex(step.title)}.}}" if step.title else "\\noindent"]
            lines += map(part_latex, step.parts)
            if step.argued or (step.check and self.shows_checks):
                # Flush right: close under a display, or on the last line if it fits there.
                if isinstance(step.parts[-1], Display):
                    lines[-1] = f"{{{_NO_GAP_BELOW}\n{lines[-1]}}}"
                lines[-1] += r"\hfill\penalty50\quad\mbox{}\nolinebreak\hfill"
                lines.append(rf"\mbox{{\footnotesize\itshape[{as_latex(step.mark[:-1])}]}}")
            blocks.append("\n".join(lines))
        body = "\n\\par\\smallskip\n\n".join(blocks) + "\n"
        if flag("document", document):
            return latex_document(f"\\section*{{{as_latex(self.title)}}}\n\n{with_numbers(body)}")
        return "% Needs the packages amsmath, booktabs and longtable.\n" + body

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        blocks = [f"<h3>{text_html(self.title)}</h3>"]
        for step in self.steps:
            if step.title:
                blocks.append(f"<h4>{text_html(step.title)}</h4>")
            blocks += map(part_html, step.parts)
            if step.mark:
                blocks.append(f"<p><small>{escape(step.mark)}</small></p>")
        return "".join(blocks)
