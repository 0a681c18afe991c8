"""A table with given margins, recognised from the constraints: p̂_ij = a_i b_j q_ij.

The constraints must be equalities on sets of letters. These must fall into two or three groups,
each of which fixes the law of one coordinate, with the letters as the cells in row-major order.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import sympy

from exactmaxent.display.cells import Math
from exactmaxent.numeric.ball import Ball
from exactmaxent.symbolic.checks import require
from exactmaxent.symbolic.derivation import Step
from exactmaxent.symbolic.forms.answer import Answer
from exactmaxent.symbolic.forms.solvable_laws import solved
from exactmaxent.symbolic.forms.tilted_law import axes
from exactmaxent.symbolic.linear_notation import LinearNotation
from exactmaxent.symbolic.notation import Formula, merged, slashed, vector
from exactmaxent.symbolic.parts import Part
from exactmaxent.symbolic.steps.explicit_steps import fits, on_segment
from exactmaxent.symbolic.steps.polytope_steps import (
    DIVERGENCE,
    ENTROPY,
    FORM_CHECK,
    require_form,
    statement,
)
from exactmaxent.symbolic.steps.short_forms import in_brief
from exactmaxent.symbolic.steps.solution_steps import (
    at_values,
    from_uniform,
    how_checked,
    instance,
    on_range,
    optimum,
)
from exactmaxent.symbolic.typeset import join, together, width

_INDICES, _MARGINS, _FACTORS = "ijk", "rst", "abc"
_MULTIPLIERS = r"\lambda", r"\mu", r"\nu"
_PAGE_WIDTH = 64


class Margins(NamedTuple):
    """The law of each coordinate, and the coordinates of each letter."""

    laws: list[list[Any]]
    cells: list[tuple[int, ...]]

    @property
    def indices(self) -> str:
        return _INDICES[: len(self.laws)]

    def each(self, template: str, joint: str = " ") -> str:
        """The template for each axis, with <i>, <r>, <a> and <l> for its index and its symbols."""
        return joint.join(
            template.replace("<i>", i)
            .replace("<r>", r)
            .replace("<a>", a)
            .replace("<l>", m)
            .replace("<rest>", ",".join(self.indices.replace(i, "")))
            for i, r, a, m in zip(self.indices, _MARGINS, _FACTORS, _MULTIPLIERS, strict=False)
        )


def margins(s: LinearNotation, found: Answer) -> Margins | None:
    """The table whose margins the constraints fix, or None if they are not of that kind."""
    rows = [s.constraints[j].values for j in s.kept]
    unseen = set(range(s.problem.size)) - set(s.problem.law.support)
    if s.solved.loose or set(s.solved.absent) != unseen or any(set(row) != {0, 1} for row in rows):
        return None
    coordinates = sorted(axes(rows), key=lambda axis: axis.levels)
    cells = list(zip(*(axis.levels for axis in coordinates), strict=True))
    if len(coordinates) not in (2, 3) or cells != list(
        product(*(range(x.size) for x in coordinates))
    ):
        return None
    if any(axis.size != len(axis.constraints) + 1 for axis in coordinates):
        return None
    whole = found.law._replace(q=[sympy.S.One] * len(cells), rows=rows)
    forms = [solved(whole.under(axis.constraints).merged()) for axis in coordinates]
    laws = [form.p for form in forms if form is not None]
    return Margins(laws, cells) if len(laws) == len(forms) else None


def _matrix(table: Margins, entries: Sequence[Math]) -> Math | None:
    """None if the table has three axes, or is too large for the page."""
    count = len(table.laws[-1])
    rows = [entries[k : k + count] for k in range(0, len(entries), count)]
    widths = (max(map(width, column)) + 2 for column in zip(*rows, strict=True))
    if len(table.laws) > 2 or count > 10 or len(rows) > 20 or sum(widths) > _PAGE_WIDTH:
        return None
    gap = r" \\[8pt] " if any(r"\frac" in x.latex for x in entries) else r" \\ "
    body = gap.join("& ".join(x.latex.replace(r"\frac", r"\dfrac") for x in row) for row in rows)
    text = "; ".join(", ".join(x.text for x in row) for row in rows)
    return Math(f"({text})", rf"\begin{{pmatrix}}{body}\end{{pmatrix}}")


def _cell(s: LinearNotation, cell: tuple[int, ...]) -> Math:
    marks = [str(k + 1) for k in cell]
    return s.formula(r"\hat p_{@a}", a=("," if max(map(len, marks)) > 1 else "").join(marks))


def _conditions(s: LinearNotation, table: Margins) -> list[Formula]:
    templates = table.each(rf"\sum_{{<rest>}} p_{{{table.indices}}} &= <r>_<i>", "|").split("|")
    return [[s.formula(template)] for template in templates]


def _data(s: LinearNotation, table: Margins) -> list[Part]:
    entries = iter(s.in_one_style([x for law in table.laws for x in law]))
    vectors = [
        s.equal(s.role(r), vector([slashed(next(entries)) for _ in law]))
        for r, law in zip(_MARGINS, table.laws, strict=False)
    ]
    if s.solved.is_entropic:
        return s.given({}, vectors)
    if s.data.totals:
        columns, formulas = s.law()
        return s.given(columns, [*vectors, *formulas])
    if (q := _matrix(table, s.in_one_style(s.data.q))) is not None:
        return [join("where"), together([*vectors, s.equal(s.role("q"), q)])]
    lead = s.say("and, with the cells in row-major order, $q$ is as follows.")
    return [
        join("where"),
        together(vectors, ","),
        lead,
        s.by_letter({s.role("q"): s.in_one_style(s.data.q)}, "cell"),
    ]


def _indexed(template: str, table: Margins) -> str:
    """A template for the letters i, with the indices of a cell in their place."""
    sums = template.replace(r"\sum_i", rf"\sum_{{{','.join(table.indices)}}}")
    return sums.replace("_i", f"_{{{table.indices}}}")


def _statement(s: LinearNotation, table: Margins) -> Step:
    shape = r" \times ".join(str(len(law)) for law in table.laws)
    task = "maximise the entropy" if s.solved.is_entropic else "minimise the divergence"
    formula = _indexed(ENTROPY if s.solved.is_entropic else DIVERGENCE, table)
    head: list[Part] = [
        s.say(f"Among the distributions $p$ on the cells of a ${shape}$ table, we {task}"),
        together([[s.formula(formula)]], ""),
    ]
    return statement(s, head, _conditions(s, table), _data(s, table))


def _product_form(s: LinearNotation, table: Margins) -> Math:
    q = "" if s.solved.is_entropic else rf"\,q_{{{table.indices}}}"
    return s.formula(rf"\hat p_{{{table.indices}}} &= " + table.each("<a>_<i>", r"\,") + q)


def _form(s: LinearNotation, table: Margins) -> Step:
    ij, is_entropic = table.indices, s.solved.is_entropic
    sign = "+" if is_entropic else "-"
    terms = table.each(
        rf" {sign} \sum_<i> <l>_<i> \Bigl(\sum_{{<rest>}} p_{{{ij}}} - <r>_<i>\Bigr)", "|"
    ).split("|")
    lagrangian = [
        s.formula(r"\mathcal{L} &= " + ("H(p)" if is_entropic else r"I(p\,\|\,q)")),
        *map(s.formula, terms),
    ]
    slope = r"-\log p_i - 1" if is_entropic else r"\log \frac{p_i}{q_i} + 1"
    slope = _indexed(r"\frac{\partial \mathcal{L}}{\partial p_i} &= " + slope, table)
    slope += table.each(f" {sign} <l>_<i>", "") + " = 0"
    factors = table.each("<a>_<i> = e^{<l>_<i>}", "|").replace("}", " - 1}", 1).split("|")
    shape = "entropy is strictly concave" if is_entropic else "divergence is strictly convex"
    parts: list[Part] = [
        s.say("The margins also fix the total. With a multiplier for each, the Lagrangian is"),
        together([lagrangian]),
        s.say(
            "It is stationary where"
            if not s.solved.absent
            else "A cell with $q = 0$ stays empty. In the others, it is stationary where"
        ),
        together([[s.formula(slope)]]),
        s.say("With @a, this says", a=s.in_line([[s.formula(x)] for x in factors])),
        together([[_product_form(s, table)]], label="form"),
        s.say(
            f"The {shape}, so a table of this form with the given margins is the unique "
            f"{s.extremum}."
        ),
    ]
    return Step("The product form", merged(parts), FORM_CHECK)


def _scaling(s: LinearNotation, table: Margins) -> list[Part]:
    """The factors in digits, with b_1 = 1, where the first row and column show them all."""
    parts: list[Part] = [s.say("The margins fix the factors, up to scales that cancel in [form].")]
    if len(table.laws) > 2:
        return parts
    q, p, count = (
        ("" if s.solved.is_entropic else r"q_{ij}\,"),
        s.solved.result.p,
        len(table.laws[1]),
    )
    equations = [
        [s.formula(rf"a_i &= \frac{{r_i}}{{\sum_j {q}b_j}}")],
        [s.formula(rf"b_j &= \frac{{s_j}}{{\sum_i {q}a_i}}")],
    ]
    parts = [s.say("Summing [form] over each index gives"), together(equations, label="root")]
    parts.append(s.say("Applying these in turn is iterative proportional fitting."))
    if s.is_symbolic or any(s.data.q[i] == 0 for i, cell in enumerate(table.cells) if 0 in cell):
        return parts
    with s.working():
        ratios = {
            c: x.arb() / s.ball(w)
            for c, x, w in zip(table.cells, p, s.data.q, strict=True)
            if w != 0
        }
        a = [ratios[i, 0] for i in range(len(table.laws[0]))]
        b = [ratios[0, j] / a[0] for j in range(count)]
        require(all(x.overlaps(a[i] * b[j]) for (i, j), x in ratios.items()), "The factors")
    vectors = [
        vector(s.rounded([Ball(x, s.digits) for x in a])),
        vector(s.rounded([Ball(1), *map(Ball, b[1:])])),
    ]
    if max(map(width, vectors)) > _PAGE_WIDTH:
        return parts
    shown = [
        [s.formula(rf"{name} &\approx @v", v=v)] for name, v in zip("ab", vectors, strict=True)
    ]
    return [*parts, s.say("With the scale $b_1 = 1$, it gives"), together(shown)]


def _factors(s: LinearNotation, found: Answer, table: Margins) -> Step:
    form = found.form
    if form and form.kind == "product":
        lead = "By" if s.solved.is_entropic else "Here $q$ is the product of its own margins. So by"
        sentence = (
            f"{lead} [form], the coordinates are independent under $\\hat p$, which is "
            "therefore the product of its margins."
        )
        if s.solved.is_entropic:
            sentence += f" Its entropy is ${table.each('H(<r>)', ' + ')}$."
        parts: list[Part] = [s.say(sentence)]
    elif form and form.kind == "quadratic":
        names = [_cell(s, table.cells[i]) for i in s.solved.letters]
        parts = on_segment(s, names, found.law, form.details)
    else:
        parts = _scaling(s, table)
    return Step("The factors", merged(parts), "the formulas give the certified frequencies")


def _table_of(s: LinearNotation, found: Answer, table: Margins) -> list[Part]:
    """p̂, to be followed by 'with'."""
    form, name = found.form, s.formula(r"\hat p")
    formulas: list[Formula] = []
    if form and form.kind == "product":
        formulas.append(
            [s.formula(_indexed(r"\hat p_i &= ", table) + table.each("<r>_<i>", r"\,"))]
        )
    at = dict(zip(s.solved.letters, form.p, strict=True)) if form else {}
    exact = [at.get(i, sympy.S.Zero) for i in range(s.problem.size)]
    if form and (matrix := _matrix(table, s.in_one_style(exact))):
        formulas.append(s.equal(name, matrix))
    if s.is_symbolic or (formulas and all(x.is_Rational for x in exact)):
        return [together(formulas or [[_product_form(s, table)]], ",")]
    if matrix := _matrix(table, s.rounded(s.solved.result.p)):
        return [together([*formulas, [s.formula(r"\hat p &\approx @a", a=matrix)]], ",")]
    cells = s.by_letter({name: s.rounded(s.solved.result.p)}, "cell")
    return [join("these cells, in row-major order,"), cells]


def _answer(s: LinearNotation, found: Answer, table: Margins, is_short: bool) -> list[Part]:
    form, value = found.form, optimum(s, found.form)
    opening = s.attained(on_range(s, found), s.solved.is_entropic)
    if not s.is_symbolic:
        shown = join(s.in_line([value]), ".") if s.is_brief else together([value])
        return [opening, *_table_of(s, found, table), join("with"), shown, *from_uniform(s)]
    if form is None or not fits([value]):
        template = _indexed(ENTROPY if s.solved.is_entropic else DIVERGENCE, table)
        total = s.formula(template.partition("&= ")[2].replace("p_", r"\hat p_"))
        value = s.equal(s.rate("H" if s.solved.is_entropic else "I"), total)
    shown_p = _table_of(s, found, table)
    if form and form.kind == "quadratic" and not is_short:
        shown_p = [s.say("the table [line], where $t$ is given by [root],")]
    parts = [opening, *shown_p, join("with"), together([value]), *from_uniform(s)]
    return parts if is_short else [*parts, *instance(s, at_values(s))]


def margin_steps(
    s: LinearNotation, found: Answer, table: Margins, is_short: bool
) -> Iterator[Step]:
    """All the steps for a table, or its short form."""
    require_form(s)
    if is_short:
        parts = in_brief(s, s.solved.is_entropic, _conditions(s, table), _data(s, table))
        parts.append(s.say("has the form @a.", a=s.in_line([[_product_form(s, table)]])))
        yield Step("", merged([*parts, *_answer(s, found, table, True)]), how_checked(found))
    else:
        yield from (_statement(s, table), _form(s, table), _factors(s, found, table))
        yield Step("The solution", merged(_answer(s, found, table, False)), how_checked(found))
