import csv
import io
import json
from fractions import Fraction

import exactmaxent as em
from exactmaxent.display.cells import Math

AWKWARD = r"a_b & 50% {x} \input{y} #1 $ ~ ^ <b> ε é 日"
TABLE = em.Table(
    AWKWARD,
    (AWKWARD, Math("p1", "$p_1$")),
    (("=1+1", em.Exact(-1, 3)), ("[x]", em.Ball("1e-30", 3)), ('*, "', 10**30), ("ok", None)),
    (AWKWARD,),
)


def test_text_aligns_numbers_to_the_right():
    table = em.Table(
        "Title", ("name", "value"), (("a", 5), ("bcdefg", em.Exact(1, 3))), ("A note.",)
    )
    assert (
        str(table) == "Title\nname    value\n------  -----\na           5\nbcdefg    1/3\nA note."
    )


def test_csv_quotes_text_and_disarms_formulas_but_not_numbers():
    rows = list(csv.reader(io.StringIO(TABLE.csv())))
    assert rows == [
        [AWKWARD, "p1"],
        ["'=1+1", "-1/3"],
        ["[x]", "1.00e-30"],
        ['*, "', str(10**30)],
        ["ok", ""],
    ]


def test_json_loses_no_digit():
    exact, ball, whole, missing = (row["p1"] for row in json.loads(TABLE.json())["rows"])
    assert (exact, whole, missing, ball["decimal"]) == ("-1/3", str(10**30), None, "1.00e-30")
    assert Fraction(ball["lower"]) <= Fraction(1, 10**30) <= Fraction(ball["upper"])


def test_html_is_escaped():
    assert "<b>" not in TABLE.html().partition("</caption>")[2]
    assert "&lt;b&gt;" in TABLE.html()
    assert 'ignore">$x$</span>' in em.Table("", ("$x$",), ()).html()


def test_html_typesets_short_formulas():
    heads = em.markup(r"$\hat p_{12} < \chi^2$"), em.markup(r"$\frac{a}{b}$", "a/b")
    html = em.Table("", heads, ()).html()
    assert "<i>p\u0302</i><sub>12</sub> &lt; χ<sup>2</sup>" in html and ">a/b<" in html


def test_latex_is_escaped_and_compiles(compile_latex):
    assert r"$-\frac{1}{3}$" in TABLE.latex()
    assert r"$1.00 \times 10^{-30}$" in TABLE.latex()
    assert r"\input" not in TABLE.latex()
    compile_latex(TABLE.latex(document=True))


def test_wide_and_long_results_fit_the_page(compile_latex):
    problem = em.Problem(x=range(60), where="E[x] == 20")
    compile_latex(em.expoc(problem, 30, digits=30).latex(document=True))
    compile_latex(em.maxprob(problem, 10**12).latex(document=True))


def test_printing_shortens_what_an_export_keeps(example):
    result = em.expoc(example, 1000)
    assert len(repr(result)) < 500 and "0.0825103982297458" in repr(result)
    assert Fraction(json.loads(result.json())["rows"][0]["p1"]) == result.frequencies[0]
    assert "<table>" in result._repr_html_()


def test_long_numbers_are_written_out_below_the_table(example, compile_latex):
    result = em.expoc(example, 1000)
    assert str(result.frequencies[0]) in result.latex().replace("%\n\\allowbreak ", "")
    compile_latex(result.latex(document=True))
    compile_latex(em.iprojection(example, digits=100).latex(document=True))


def test_an_export_lists_every_tie():
    assert em.maxprob(em.Problem(q=[1] * 14), 21).csv().count("\n") == 1 + 3432
