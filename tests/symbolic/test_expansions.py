import json
import pickle
import subprocess
import sys
from fractions import Fraction
from itertools import product
from unittest.mock import patch

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp

import exactmaxent as em
from exactmaxent.errors import FalseStepError
from exactmaxent.symbolic.expansions import lattice_face as expansion_setting

FEW = settings(max_examples=settings().max_examples // 5)
TWO = {"x": range(1, 7), "where": ["E[x] == 4", "E[x^2] == 18"]}


@st.composite
def equalities(draw, count):
    """The means are those of a small type, so faces, gaps and dependent rows all occur."""
    m = draw(st.integers(count + 1, 5))
    lists = lambda low, high: st.lists(st.integers(low, high), min_size=m, max_size=m)  # noqa: E731
    q = draw(lists(0, 5).filter(lambda q: sum(map(bool, q)) > count))
    counts = [k * bool(w) for k, w in zip(draw(lists(0, 2)), q, strict=True)]
    counts = counts if any(counts) else [int(bool(w)) for w in q]
    x, where = {}, []
    for name in "xy"[:count]:
        unit = draw(st.sampled_from([1, 3, Fraction(2, 3)]))
        x[name] = [unit * v for v in draw(lists(-2, 2))]
        mean = Fraction(sum(k * v for k, v in zip(counts, x[name], strict=True)), sum(counts))
        where.append(f"E[{name}] == {mean}")
    return em.Problem(q=q, x=x, where=where)


def remainders(problem, series, n):
    """Times n^(order + 1), for each frequency and then for P over its leading term."""
    estimate, scale = series.at(n), n ** (series.order + 1)
    true = em.expoc(problem, n, digits=series.rate.digits).frequencies
    ratio = em.probability(problem, n, digits=series.rate.digits) / estimate.probability
    gaps = [a - b for a, b in zip(true, estimate.frequencies, strict=True)]
    return [float(gap * scale) for gap in (*gaps, ratio - 1)]


@FEW
@given(equalities(1), st.integers(0, 4))
def test_the_remainder_tends_to_the_next_coefficient(problem, order):
    series, longer = (em.expansion(problem, k, digits=60) for k in (order, order + 1))
    assert series.comparison.subjects == ("ExpOc", "P")
    following = [float(c) for c in (*longer.frequencies[-1], longer.probability[-1])]
    tolerance = 1e-3 * max(1, *map(abs, following))
    found = remainders(problem, series, series.period * 10**8)
    assert found == pytest.approx(following, abs=tolerance)


@settings(max_examples=settings().max_examples // 8)
@given(equalities(2), st.integers(0, 2))
def test_the_remainder_tends_to_the_next_coefficient_under_two_equalities(problem, order):
    with patch("exactmaxent.symbolic.expansions.remainder_check.CHEAP_SECONDS", 1e-9):
        series, longer = (em.expansion(problem, k, digits=30) for k in (order, order + 1))
    following = [float(c) for c in (*longer.frequencies[-1], longer.probability[-1])]
    found = remainders(problem, series, series.period * 10**7)
    assert found == pytest.approx(following, abs=1e-2 * max(1, *map(abs, following)))


@FEW
@given(st.one_of(equalities(1), equalities(2)))
def test_the_period_is_that_of_the_sizes_with_types(problem):
    with patch("exactmaxent.symbolic.expansions.remainder_check.CHEAP_SECONDS", 0.05):
        period = em.expansion(problem, 0).period
    sizes = [n for n in range(1, 25) if em.probability(problem, n)]
    assert sympy.igcd(0, *sizes) == period


@FEW
@given(equalities(1), st.integers(0, 3))
def test_exact_coefficients_have_the_values_of_the_balls(problem, order):
    series = em.expansion(problem, order, digits=30)
    exact = series.exact
    assert sympy.Poly(series.minimal_polynomial, exact.z).is_irreducible
    with mp.workdps(200):
        polynomial = sympy.lambdify(exact.z, exact.minimal_polynomial, "mpmath")
        z = sympy.Float(mp.findroot(polynomial, mp.mpf(exact.root), solver="newton"), 200)
    pairs = [(exact.rate, series.rate), (exact.prefactor, series.prefactor)]
    pairs += zip(exact.probability, series.probability, strict=True)
    pairs += zip(exact.frequencies[-1], series.frequencies[-1], strict=True)
    for expression, ball in pairs:
        value = expression.subs(exact.z, z).evalf(50)
        assert abs(value - sympy.Float(ball.lower, 50)) < 1e-28 * (1 + abs(value))


def test_the_series_approaches_exact_rational_answers(example):
    exact, mass = em.expoc(example, 500).frequencies, em.probability(example, 500)
    estimate = em.expansion(example, 8, digits=30).at(500)
    assert all(abs(a - b) < 1e-20 for a, b in zip(estimate.frequencies, exact, strict=True))
    assert abs(estimate.probability / mass - 1) < 1e-20
    assert "Estimate" in str(estimate)


def test_reference_values(example, die):
    series = em.expansion(example, digits=10)
    assert str(series.frequencies[1]) == (
        "(-0.09762267539, 0.02375987121, 0.2453482837, -0.1714854796)"
    )
    assert (series.period, series.dimension, series.probability[0].exact) == (5, 1, 1)
    assert str(em.expansion(die).minimal_polynomial) == "3*z**5 + z**4 - z**3 - 3*z**2 - 5*z - 7"


def test_rational_projections_give_rational_coefficients():
    central = em.expansion(em.Problem(q=[1, 2, 1], x=[0, 1, 2], where="E[x] == 1"), 4)
    assert [str(b.exact) for b in central.probability] == [
        *("1", "-1/8", "1/128", "5/1024", "-21/32768")  # of the central binomial coefficient
    ]
    assert [row[1].exact for row in central.frequencies] == [Fraction(2, 4 << k) for k in range(5)]
    assert central.rate.exact == 0
    tilted = em.expansion(em.Problem(x=[0, 1, 2], where="E[x] == 10/7"), 2)
    assert tilted.exact.root.exact == 2 and tilted.frequencies[2][0].exact is not None


@pytest.mark.parametrize("where", [[], "p2 + p3 == 1", "p1 + p2 + p3 == 1"])
def test_without_an_equality_on_the_face_there_are_no_corrections(where):
    problem = em.Problem(q=[1, 2, 3], where=where)
    series = em.expansion(problem, 2)
    assert (series.dimension, series.period, series.prefactor.exact) == (0, 1, 1)
    assert {c.exact for c in (*series.frequencies[1], *series.probability[1:])} == {0}
    assert em.probability(problem, 7) in series.at(7).probability


def test_a_single_type_has_stirlings_series(clock):
    clock.tick = 0
    problem = em.Problem(x=[0, 1, 2, 3], where=["E[x] == 2", "E[x^2] == 5", "E[x^3] == 13.4"])
    series, p = em.expansion(problem, budget=1), [Fraction(k, 10) for k in (1, 2, 3, 4)]
    assert (series.dimension, series.period, series.covolume) == (3, 10, 12)
    assert [c.exact for c in (*series.frequencies[0], *series.frequencies[1])] == [*p, 0, 0, 0, 0]
    assert series.probability[1].exact == (1 - sum(1 / w for w in p)) / 12
    assert abs(em.probability(problem, 1000) / series.at(1000).probability - 1) < 1e-5


def test_the_first_order_under_many_equalities_is_that_of_the_recursion():
    where = [f"p{i} + 2*p{i + 1} == 3/8" for i in range(1, 6)]
    problem = em.Problem(q=range(1, 9), where=where)
    short, long = (em.expansion(problem, k).table().rows[:2] for k in (1, 2))
    assert str(short) == str(long)


def test_dependent_equalities_count_once(die):
    twice = em.Problem(x=range(1, 7), where=["E[x] == 4.5", "E[2*x + 1] == 10"])
    assert em.expansion(twice, 3).table().text() == em.expansion(die, 3).table().text()


def test_formulas_under_one_equality_give_the_numbers(example):
    series = em.expansion(example, 3, digits=30)
    p, d = [float(c) for c in series.frequencies[0]], [x - 3.2 for x in (1, 2, 3, 4)]
    moment = [sum(w * v**r for w, v in zip(p, d, strict=True)) for r in range(9)]
    kappa = {}
    for r in range(1, 9):
        known = sum(sympy.binomial(r - 1, j - 1) * kappa[j] * moment[r - j] for j in range(1, r))
        kappa[r] = moment[r] - known
    values = {f"kappa{r}": k for r, k in kappa.items()}
    values |= {"sigma": kappa[2] ** 0.5, "p": p[0], "d": d[0], "h": 1}
    formulas = series.formulas
    for formula, ball in (
        (formulas.frequencies[3], series.frequencies[3][0]),
        (formulas.probability[3], series.probability[3]),
        (formulas.prefactor, series.prefactor),
    ):
        assert float(formula.subs(values)) == pytest.approx(float(ball))


def test_formulas_under_several_equalities_give_the_numbers():
    series = em.expansion(em.Problem(**TWO))
    p, d = [float(c) for c in series.frequencies[0]], [(x - 4, x * x - 18) for x in range(1, 7)]

    def moment(*axes):
        return sum(w * sympy.prod(v[a - 1] for a in axes) for w, v in zip(p, d, strict=True))

    kappa, w, at = map(sympy.IndexedBase, ("kappa", "W", "d"))
    sigma = sympy.Matrix(2, 2, lambda a, b: moment(a + 1, b + 1))
    values = {sympy.Symbol("p"): p[0], at[1]: d[0][0], at[2]: d[0][1]}
    for a, b, c, r in product((1, 2), repeat=4):
        values |= {w[a, b]: sigma.inv()[a - 1, b - 1], kappa[a, b, c]: moment(a, b, c)}
        pairings = ((a, b, c, r), (a, c, b, r), (a, r, b, c))
        paired = sum(moment(*axes[:2]) * moment(*axes[2:]) for axes in pairings)
        values[kappa[a, b, c, r]] = moment(a, b, c, r) - paired
    for formula, ball in (
        (series.formulas.frequencies[1], series.frequencies[1][0]),
        (series.formulas.probability[1], series.probability[1]),
    ):
        assert float(formula.doit().xreplace(values)) == pytest.approx(float(ball))
    assert series.covolume == 2  # x^2 - x is even
    with pytest.raises(em.InputError, match="formulas"):
        _ = series.exact


@pytest.mark.parametrize("part", ["frequencies", "probability"])
def test_a_slightly_wrong_coefficient_is_caught(part, example, monkeypatch):
    right = expansion_setting.series_terms

    def wrong(*arguments):
        series = right(*arguments)
        terms = series.frequencies[-1] if part == "frequencies" else series.probability
        terms[-1] += 1e-10
        return series

    monkeypatch.setattr(expansion_setting, "series_terms", wrong)
    with pytest.raises(FalseStepError, match="does not fall"):
        em.expansion(example, 2)


def test_a_comparison_that_is_too_costly_is_reported(clock):
    clock.tick = 0
    series = em.expansion(em.Problem(**TWO), budget=0.1)
    assert series.comparison.subjects == () and "Not compared" in str(series)


@pytest.mark.parametrize(
    ("where", "order", "error", "cause"),
    [
        ("E[x] >= 2.5", 1, em.InputError, "does not push"),
        ("p1 == p2^2", 1, em.InputError, "linear"),
        ("p1 == 0.5 or p2 == 0.5", 1, em.InputError, "no type at some n"),
        ("E[x] == sqrt(5)", 1, em.InputError, "irrational"),
        ("n1 == 2", 1, em.InputError, "frequencies"),
        ("p1 >= 0.1 or p2 >= 0.1", 1, em.InputError, "same projection"),
        ("E[x] == 2", -1, em.InputError, "whole number"),
        ("E[x] == 9", 1, em.EmptySetError, "empty"),
        ("E[x] == 2", 10**6, em.TooExpensiveError, "lower order"),
    ],
)
def test_refusals_precede_the_series_and_name_the_cause(where, order, error, cause, monkeypatch):
    monkeypatch.setattr(expansion_setting, "series_terms", None)
    with pytest.raises(error, match=cause):
        em.expansion(em.Problem(x=[1, 2, 3, 4], where=where), order)


def test_exact_forms_are_refused_apart_from_the_balls(example):
    wide = em.expansion(em.Problem(x=[0, 1, 10**9], where="E[x] == 7"))
    with pytest.raises(em.TooExpensiveError, match="Factoring"):
        _ = wide.exact
    with pytest.raises(em.TooExpensiveError, match="lower order"):
        _ = em.expansion(example, 25).formulas
    with pytest.raises(em.EmptySetError, match="multiple of 5"):
        em.expansion(example).at(12)


def test_results_are_immutable_and_export(example):
    series = em.expansion(example, 2)
    for result in (series, series.at(10), em.quasipolynomial(example)):
        assert pickle.loads(pickle.dumps(result)) == result
        assert json.loads(result.json())["rows"] and result.csv() and result._repr_html_()
        with pytest.raises(AttributeError):
            result.order = 3
    assert pickle.loads(pickle.dumps(series)).exact[:2] == series.exact[:2]


def test_latex_compiles(example, die, compile_latex):
    from exactmaxent.display.table import latex_document

    results = [
        em.expansion(example, 2),
        em.expansion(die, 12, digits=70),
        em.expansion(em.Problem(**TWO)),
        em.expansion(em.Problem(q=[1, 2]), 0),
        em.expansion(em.Problem(x=[0, 1, 10**9], where="E[x] == 7.000001"), 3),
        em.expansion(example).at(10**12),
        *map(em.quasipolynomial, (example, die, em.Problem(q=[1] * 50))),
    ]
    compile_latex(latex_document("\n".join(result.latex() for result in results)))


@st.composite
def linear_sets(draw):
    m = draw(st.integers(2, 4))

    def constraint():
        slopes = draw(st.lists(st.integers(-1, 2), min_size=m, max_size=m))
        left = " + ".join(f"({a})*p{i}" for i, a in enumerate(slopes, 1))
        relation = draw(st.sampled_from(["==", "<=", "<", ">=", ">", "!="]))
        return f"{left} {relation} {draw(st.sampled_from(['0', '1/2', '1', '2/3']))}"

    shape = draw(st.sampled_from(["{}", "{} and {}", "{} or {}", "{} and not ({})"]))
    where = shape.format(*(constraint() for _ in range(shape.count("{}"))))
    return em.Problem(q=[draw(st.integers(0, 1)), *[1] * (m - 1)], where=where)


@settings(max_examples=settings().max_examples // 3)
@given(linear_sets())
def test_the_quasipolynomial_counts_the_types(problem):
    counted = em.quasipolynomial(problem)
    for n in range(1, 13):
        assert counted(n) == sum(1 for _ in em.types(problem, n))
    for n in (10**9, 10**9 + 1, 720720**2):
        assert counted(n) == em.count(problem, n)
    table = [counted.coefficients(n) for n in range(counted.period)]
    assert all(table[k:] + table[:k] != table for k in sympy.divisors(counted.period)[:-1])


def test_the_quasipolynomial_of_the_published_example(example, die):
    counted = em.quasipolynomial(example)
    assert (counted.period, counted.degree) == (15, 2)
    assert [str(counted.coefficients(n)) for n in (15, 20, 21)] == [
        *("(1, 2/5, 4/75)", "(2/3, 2/5, 4/75)", "(0, 0, 0)")
    ]
    assert str(counted).startswith("J = 4n^2/75 + 2n/5 + c0 when 5 divides n, else 0\n")
    assert em.quasipolynomial(die)(1000) == 1680752237


@pytest.mark.parametrize("where", ["p1 > 1", "p1 == 2", ["p1 == 0.5", "p1 == 0.25"], "p1 < p1"])
def test_an_empty_set_has_the_zero_quasipolynomial(where):
    counted = em.quasipolynomial(em.Problem(q=[1, 1], where=where))
    assert (counted.period, counted.degree, counted(4)) == (1, 0, 0)


@pytest.mark.parametrize(
    ("where", "error", "cause"),
    [
        ("p1 <= p2^2", em.InputError, "curved"),
        ("p1 <= 1/pi", em.InputError, "irrational"),
        ("n1 <= 3", em.InputError, "counts"),
        ("p1 <= 0.123456789", em.TooExpensiveError, "period"),
    ],
)
def test_quasipolynomial_refusals_name_the_cause(where, error, cause):
    with pytest.raises(error, match=cause):
        em.quasipolynomial(em.Problem(q=[1, 1, 1], where=where))


def test_only_independent_draws_have_an_expansion_but_any_urn_has_the_same_count():
    where = "E[x] == 2"
    for add in (-1, 1):
        urn = em.Problem(urn=[5, 3, 2], add=add, where=where)
        with pytest.raises(em.InputError, match="independent draws"):
            em.expansion(urn)
        assert [em.quasipolynomial(urn)(n) for n in range(1, 30)] == [
            n // 2 + 1 for n in range(1, 30)
        ]
    replaced = em.expansion(em.Problem(urn=[5, 3, 2], where=where))
    assert replaced.text() == em.expansion(em.Problem(q=[5, 3, 2], where=where)).text()


def test_a_letter_too_rare_for_any_n_leaves_the_series_uncompared():
    series = em.expansion(em.Problem(x=[0, 1, 10**12], where="E[x] == 1/11"))
    assert f"{series.frequencies[0][1]:.6f}" == "0.090909"
    assert series.check.startswith("Not compared")


def test_an_expansion_is_printed_without_importing_sympy():
    code = "em.expansion(em.Problem([1, 1], where='p1 >= 2/3')).latex(); print(*sys.modules)"
    command = [sys.executable, "-c", f"import sys, exactmaxent as em; {code}"]
    assert "sympy" not in subprocess.check_output(command, text=True).split()
