"""Names in backticks, text, labels, and the formulas that can only be mistakes."""

import pytest
import sympy
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st
from reference import simplex

import exactmaxent as em
from exactmaxent.formula.syntax import number, parse


def die(where):
    return em.Problem(x=range(1, 7), where=where)


def test_max_and_min_of_n_are_the_extreme_counts():
    assert str(em.probability(die("min(n) >= 1"), 10)) == "38045/139968"
    found = em.types(em.Problem(q=[1, 2, 3], where="max(n) - min(n) <= n/4"), 9)
    assert list(found) == [k for k in simplex(9, 3) if max(k) - min(k) <= 2]


def test_a_printed_float_means_what_the_float_means():
    assert str(em.probability(die(f"E[x] == {10 / 3}"), 9)) == "82291/1119744"
    margins = em.Problem(q=[1, 1], where=[f"p1 == {3 / 7}", f"p2 == {4 / 7}"])
    assert list(em.types(margins, 7)) == [(3, 4)]
    assert number(parse("0.33333333333333333333")) == fmpq(10**20 // 3, 10**20)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("E[n] >= 3", r"n is the sample size.*n\*p"),
        ("Var[n] > 0", "sample size"),
        ("E[n > 0] == 1", "sample size"),
        ("H(n) > 1", "sample size"),
        ("I(n, q) > 1", "sample size"),
        ("max(abs(n - 10)) <= 3", "sample size"),
        ("max(n - x) <= 0", "counts or the sample size"),
        ("max(abs(n - n*q)) <= 3", "counts or the sample size"),
        ("sum((n - n/6)^2/(n/6)) >= 11.07", "counts or the sample size"),
        ("sum(abs(n*x/21 - n)) <= 4", "counts or the sample size"),
        ("sum(n > n/6) == 2", "counts or the sample size"),
        ("sum(n*x/n) >= 4", "counts or the sample size"),
        ("sum(n*log(n/(n*x/21))) >= 4", "counts or the sample size"),
        ("sum(n^2/(n/6)) - n >= 11.07", "counts or the sample size"),
        ("sum(n*x/sqrt(n)) >= 9", "counts or the sample size"),
        ("sum(n*q*x) >= 4", "p in place of q"),
        ("E[x] <> 3", "Write !="),
        ("sum(n*x) >= 1,000", "no separator of thousands"),
        ("E[x] > 3, p1 > 0", "each formula separately"),
        ("E[n1] >= 3", "n1 is one number"),
        ("Var[p1] >= 0.1", "p1 is one number"),
        ("H(p1) >= 0.5", "p1 is one number"),
        ("I(p, q1) >= 0.5", "q1 is one number"),
        ("max(p1) <= 0.5", "p1 is one number"),
        ("p1 < H(x > 2)", "x > 2 sums to 4"),
        ("max(p1, 0,5) > 0.6", "0,5 may be one number or two"),
        ("Var[E[x]] > 1", r"E\[x\] is one number"),
        ("max(x) <= 4", r"drawn or not.*E\[x > c\] == 0"),
        ("p1 > 0 and min(x) >= 2", r"E\[x < c\] == 0"),
        ("n >= 1", "does not depend on the frequencies"),
        (sympy.Min(sympy.Symbol("n")) >= 1, "does not depend on the frequencies"),
        ("q1 >= 0.5", "does not depend on the frequencies"),
        ("E[log(-x)] > 0", "undefined at every letter"),
        ("E[x] >= 2\n-p1 <= -0.3", "'-p1 <= -0.3' may be a new condition"),
        ("p2 > 0 and (E[x] >= 2\n  + p1 <= 0.3)", "may be a new condition"),
        ("E[x] >= 2\np1 <= 0.3", "separate lines with 'and'"),
        ("E[body mass] > 1", "backticks"),
        ("E[`x] > 1", "Close the quotes"),
        ("E[x == ‘a’] > 0", "straight quotes"),
        ("E[x == 'a'] > 0", "not a column of text"),
        ("p['a'] > 0", "these letters have none"),
    ],
    ids=str,
)
def test_a_mistake_is_refused_with_its_cause(where, message):
    with pytest.raises(em.InputError, match=message):
        die(where)


@pytest.mark.parametrize(
    ("where", "same"),
    [
        ("E[n*p] <= 2", "E[p] <= 1/3"),
        ("E[n*x] == 20", "E[x] == 10/3"),
        ("max(n*p) <= 2", "max(n) <= 2"),
        ("n1 >= min(n*q)", "n1 >= 1"),
        ("max(n, 3) == 3*n1", "n1 == 2"),
        ("I(p, 1/6) <= 0.3", "I(p, q) <= 0.3"),
        ("E[1] == 1 and E[x] <= max(x)/2", "E[x] <= 3"),
        ("n < 3 or q1 == 0 or p1/q1 > 1", "n1 > 1"),
        ("p1 + p2\n - p3 >= 0.3 -\n p4\n and -p5 < 0", "p1 + p2 - p3 + p4 >= 0.3 and p5 > 0"),
        ("p1 >=\n -p2 + 0.5 >= 0", "p1 + p2 >= 0.5 and p2 <= 0.5"),
        ("max(0,5*p1) > min(p2, 1, 2)", "5*p1 > p2"),
        ("H(p) >= H(x/21) - H(q)", "H(p) >= 0"),
        ("E[`x`] == 3", "E[x] == 3"),
        ("sum((n - n*q)^2/(n*q)) <= 4", "sum((p - q)^2) <= 1/9"),
        ("sum(n*(n - 1) + n) <= 10", "E[p] <= 10/36"),
        ("sum((n^2 - n)/2) == 2", "E[p] == 10/36"),
        ("sum(n*x - 3*n) == 2", "E[x] == 10/3"),
        ("sum(n/(n*q)) == 6 and p1 > 0", "p1 > 0"),
    ],
)
def test_a_formula_that_resembles_a_mistake_keeps_its_meaning(where, same):
    found = list(em.types(die(where), 6))
    assert found and found == list(em.types(die(same), 6))


@given(st.text(), st.text())
def test_any_name_and_any_text_can_be_written(name, text):
    column, value = name.replace("`", "``"), text.replace('"', '""')
    formula = parse(f'E[`{column}` == "{value}"] > 0')
    assert [leaf.word for leaf in formula.args[0].args[0].args] == [name, text]
    assert parse(str(formula)) == formula


def survey(where):
    x = {
        "colour": ["red", "it's", "red"],
        "guess": ["red", "red", "blue"],
        "Solar.R": [1, 2, 3],
        "a `b` <i> $_%": [0, 1, 5],
        "n": [2, 0, 1],
        "log": [1, 1, 2],
    }
    return em.Problem(q={"yes": 5, "no": 4, "50% & $_": 1}, x=x, where=where)


@pytest.mark.parametrize(
    ("where", "same"),
    [
        ("E[colour == 'red'] >= 1/2", "p1 + p3 >= 1/2"),
        ("""E[colour != "it's" and not guess == 'blue'] == 1/2""", "p1 == 1/2"),
        ("E[colour == guess] == 1/2", "p1 == 1/2"),
        ("E[Solar.R] == 2", "p1 == p3"),
        ("E[`a ``b`` <i> $_%`] == 1", "p2 + 5*p3 == 1"),
        ("E[`n`*log(log)] == 0", "p3 == 0"),
        ("p['no'] >= q['yes'] > p['50% & $_']", "p2 >= 1/2 > p3"),
        (sympy.IndexedBase("p")["no"] > sympy.Symbol("p1"), "p2 > p1"),
    ],
    ids=str,
)
def test_text_labels_and_backticks_name_what_the_user_gave(where, same):
    problem = survey(where)
    found = list(em.types(problem, 6))
    assert found and found == list(em.types(survey(same), 6))
    assert survey(problem.where) == problem


def test_a_count_is_named_by_its_label():
    vote = em.Problem(q={"yes": 0.5, "no": 0.4, "blank": 0.1}, where="n['no'] >= n['yes'] + 2")
    assert list(em.types(vote, 5)) == [k for k in simplex(5, 3) if k[1] >= k[0] + 2]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("E[colour == 'Red'] > 0", "Did you mean 'red'"),
        ("E[colour == red] > 0", "in quotes, as in 'red'"),
        ("E[colour > 'red'] > 0", "in order"),
        ("E[colour] > 0", "is text"),
        ("E[2*colour == 'red'] > 0", "not a column of text"),
        ("E[Solar.R + 'red'] > 0", "is text"),
        ("colour == 'red'", "about one letter"),
        ("E[n] > 1", "backticks"),
        ("max(n) > 1", "backticks"),
        ("n['no'] > 1", "two ways"),
        ("p['No'] > 0", "Did you mean 'no'"),
        ("p[no] > 0", r"in quotes, as in p\['no'\]"),
        ("no > yes", r"p\['no'\]"),
    ],
)
def test_a_misuse_of_text_is_refused_with_its_cause(where, message):
    with pytest.raises(em.InputError, match=message):
        survey(where)


def test_names_and_text_are_escaped_in_print():
    where = ["E[`a ``b`` <i> $_%`] == 1", """p['50% & $_'] <= E[colour == "it's"]"""]
    latex = em.derive(survey(where)).latex()
    assert "$_%" not in latex and "% &" not in latex
    assert "`` &lt;i&gt; $_%`" in em.iprojection(survey(where))._repr_html_()


def test_the_derivation_on_a_curved_set_lists_a_column_of_text():
    where = ["E[colour == 'red'] == 0.7", "Var[Solar.R] >= 0.69"]
    assert "it's" in str(em.derive(survey(where)))


def test_floats_in_a_sympy_relation_mean_what_was_typed_or_are_refused():
    p1 = sympy.Symbol("p1")
    assert em.count(em.Problem(q=[1] * 4, where=sympy.Eq(3 * (p1 - 0.1), 0)), 10) == 55
    with pytest.raises(em.InputError, match=r"may be 0\.1 after rounding"):
        em.Problem(q=[1] * 4, where=sympy.Eq(p1 + 100.1 - 100, 0.5))


def test_a_negated_chain_is_the_negation_of_its_links():
    chain, links = "not (1/2 < p3 < E[log(x)])", "not (1/2 < p3 and p3 < E[log(x)])"
    found = [list(em.types(em.Problem(x=[0, 1, 2], where=where), 2)) for where in (chain, links)]
    assert found[0] == found[1] == sorted(simplex(2, 3))


def test_an_exponent_that_comes_to_one_is_read_alike_at_finite_n_and_in_the_limit():
    problem = em.Problem(q=[1, 1, 1], where="p1*log(p1)^(2*p3) >= 0 and p3 == 1/2 and p1*p2 == 0")
    assert list(em.types(problem, 2)) == [(0, 1, 1)]
    assert [2 * p.exact for p in em.iprojection(problem).p] == [0, 1, 1]
