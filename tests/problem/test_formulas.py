import ast
import math
import pickle
from fractions import Fraction

import mpmath
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from reference import ANY, RELATIONS, generators, random_case, simplex

import exactmaxent as em
from exactmaxent.formula.scope import constant
from exactmaxent.formula.syntax import parse, written
from exactmaxent.numeric import work_limit


def members(where, n=12, q=(1, 2, 3), x=(0, 1, 2)):
    return list(em.types(em.Problem(q=q, x=x, where=where), n))


def entropy_product(k):
    """exp(-n H) n^n, a whole number."""
    return math.prod(c**c for c in k)


@pytest.mark.parametrize(
    ("where", "holds"),
    [
        ("1/4 <= p1 < p2 <= 1/2", lambda k: 3 <= k[0] < k[1] <= 6),
        ("E[x] = 1 AND NOT p1 ≥ 1/3", lambda k: k[0] == k[2] < 4),
        ("E(x**2) == 2^-1*2^2^0", lambda k: k[1] + 4 * k[2] == 12),
        ("-p1^2 == -1/4", lambda k: k[0] == 6),
        ("n1 + 1 == n/3", lambda k: k[0] == 3),
        ("E[x > 0 and not x == 2] == q1", lambda k: k[1] == 2),
        ("E[max(x, 1)] == min(3/2, 2)", lambda k: k[2] == 6),
        ("E[q] == 1/3", lambda k: k[0] == k[2]),
        ("E[p] <= 3/8", lambda k: 8 * sum(c * c for c in k) <= 3 * 144),
        (
            "max(abs(p - q)) <= 1/12",
            lambda k: max(abs(k[0] - 2), abs(k[1] - 4), abs(k[2] - 6)) <= 1,
        ),
        ("min(p) > 1/6", lambda k: min(k) > 2),
        ("H(p) == log(2)", lambda k: entropy_product(k) == 6**12),
        ("H(p) >= 3/2*log(2)", lambda k: entropy_product(k) ** 2 * 2**36 <= 12**24),
        ("-p1*log(p1) - p2*log(p2) - p3*log(p3) <= log(2)", lambda k: entropy_product(k) >= 6**12),
        ("I(p, q) <= log(2)", lambda k: entropy_product(k) <= 4**12 * 2 ** k[1] * 3 ** k[2]),
        ("E[log(p/q)] == 0", lambda k: k == (2, 4, 6)),
        ("I(q, p) > 5", lambda k: 0 in k),
        ("E[sqrt(x)] == 1/2 + sqrt(2)/4", lambda k: k == (3, 6, 3)),
        ("E[sqrt(x)] <= 1", lambda k: 2 * k[2] ** 2 <= (12 - k[1]) ** 2),
        ("E[x] >= sqrt(2)", lambda k: k[1] + 2 * k[2] >= 17),
        ("E[sqrt(x)^2] == 1", lambda k: k[0] == k[2]),
        ("sqrt(p1) + sqrt(p2) == 2/sqrt(3)", lambda k: k == (4, 4, 4) or sorted(k[:2]) == [1, 9]),
        ("E[cos(2*pi*x/3)] == 1/4", lambda k: k[0] == 6),
        ("E[log(x)] >= 0", lambda k: k[0] == 0),
        ("not E[1/x] < 3/4", lambda k: k[0] == 0 and k[1] >= 6),
        ("p1/p2 == 2", lambda k: k[0] == 2 * k[1] > 0),
        ("not p1/p2 > 1", lambda k: k[1] > 0 and k[0] <= k[1]),
        ("p2 == 0 or p1/p2 > 1", lambda k: k[1] == 0 or k[0] > k[1]),
        ("log(p1) <= 0", lambda k: k[0] > 0),
        ("sqrt(p1 - p2) >= 0", lambda k: k[0] >= k[1]),
        ("p1 <= 1/(n - 12)", lambda k: False),
        ("sqrt(I(q, p))^2 > 5 and log(I(q, p)) > 0 and 1/I(q, p) == 0", lambda k: 0 in k),
        ("0*abs(abs(p1 - p2) - 0.1) <= p3", lambda k: True),
        ("(p1^0)^(10^30) > 0", lambda k: True),
        (lambda p: p[0] + 0.05 >= 0.3, lambda k: k[0] >= 3),
        ([], lambda k: True),
    ],
)
def test_a_formula_means_what_it_says(where, holds):
    assert members(where) == list(filter(holds, simplex(12, 3)))


def test_a_divergence_is_infinite_off_the_support_of_q():
    assert members("2*n*I(p, q) >= 1000", n=2, q=(1, 1, 0)) == [(0, 0, 2), (0, 1, 1), (1, 0, 1)]


def test_irrational_constraints_can_leave_one_type():
    assert members("E[x] == 1", n=10**20, x=(0, 1, "sqrt(2)")) == [(0, 10**20, 0)]
    assert members("p1^2 == 2*p2^2", n=300) == [(0, 0, 300)]


def test_a_curved_condition_is_solved_on_a_long_line():
    n = 10**18
    assert em.count(em.Problem(q=[1, 1], where="p1^2 <= 1/2"), n) == math.isqrt(n * n // 2) + 1
    assert em.count(em.Problem(q=[1, 1], where="exp(p1) <= 2"), n) == 693147180559945310


def test_sympy_relations_and_predicates():
    p1, p2, x = sympy.symbols("p1 p2 x")
    mean = sympy.IndexedBase("E")[x**2]
    relation = sympy.Or(sympy.Eq(mean, sympy.Rational(3, 2)), p1**2 > 0.1 + sympy.sqrt(p2))
    assert members(relation) == members("E[x^2] == 3/2 or p1^2 > 0.1 + sqrt(p2)")
    assert members(lambda p: p[0] / p[1] == Fraction(1, 2)) == members("p1/p2 == 1/2")
    with pytest.raises(em.InputError, match="failed at the counts"):
        members(lambda p: math.log(p[0]) < 0)
    with pytest.raises(em.InputError, match=r"Eq\(a, b\)"):
        members(p1 == 1)


@pytest.mark.parametrize(
    ("where", "kind"),
    [
        ("E[x] == 1 and 2*(p1 - n2/n) <= 1", "polytope"),
        ("max(p) <= 1/2 and abs(E[x] - 1) < 0.1", "polytope"),
        ("max(p) >= 1/2", "union of polytopes"),
        ("Var[x] == 1/2", "polynomial"),
        ("H(p) >= 1", "piecewise smooth"),
        (lambda p: True, "opaque"),
    ],
)
def test_sets_are_classified(where, kind):
    assert em.Problem(q=[1, 1, 1], where=where).region(6).kind == kind


@given(generators)
def test_a_problem_survives_printing_and_pickling(rng):
    case = random_case(rng, ANY, tuple(RELATIONS), 2, logic=True, letters=3, size=6)
    problem = case.problem
    copied = em.Problem(problem.q, problem.x, problem.where)
    assert parse(problem.where[0]) == parse(case.where)
    assert copied == problem == pickle.loads(pickle.dumps(problem))


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("E[x] == == 3", r"'==' is not expected.*\n    E\[x\] == == 3\n {12}\^"),
        ("E[x == 3", "bracket is not closed"),
        ("E[x] == 3,2", "with a decimal point"),
        ("E[2x] == 3", r"products need \*"),
        ("p1 > 0 & p2 > 0", "Write 'and'"),
        ("", "ends too early"),
        ("E[X] == 3", "Did you mean 'x'"),
        ("var[x] == 3", "Did you mean 'Var'"),
        ("x == 3", r"E\[x\]"),
        ("p4 == 0", "p1 to p3"),
        ("p[1] == 0", "Write p1"),
        ("E[x]", "a condition is needed"),
        ("(p1 > 0) + 1 == 2", "a number is needed"),
        ("I(p) > 0", "takes 2 arguments"),
        ("p1 == 1/0", "undefined"),
        ("__import__('os').system('true')", "Unknown function"),
        ("(p1).real == 1", "not expected"),
        ("p1 < 9^9^9", "digits"),
        ("p1 < exp(exp(exp(9)))", "digits"),
        ("p1 < sqrt(2)^(9^20)", "digits"),
        ("p1 < " + "*".join(["9^70000"] * 2000), "digits"),
        ("p1 < 1e999999999", "exponent"),
        ("(" * 5000 + "p1" + ")" * 5000 + " < 1", "nested"),
        ("-" * 5000 + "p1 < 1", "nested"),
        ("p1 < " + "1^" * 5000 + "1", "nested"),
        ("p1 < " + "1+" * 10**6, "characters"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_formula_is_refused_with_its_cause(where, message):
    with pytest.raises(em.InputError, match=message):
        em.Problem(q=[1, 1, 1], where=where)


def test_long_sums_are_not_deep():
    where = " + ".join(f"p{i}" for i in range(1, 1000)) + " == 0"
    assert em.count(em.Problem(q=[1] * 1000, where=where), 5) == 1


_TOKENS = """E[ Var[ ] ( ) , x p q p1 p2 n n1 0 1 2 0.5 9 + - * / ^ == <= > != and or not
H( I( max( log( sqrt( exp( abs("""


@given(st.lists(st.sampled_from(_TOKENS.split()), max_size=12))
def test_any_token_soup_gives_a_result_or_our_error(tokens):
    try:
        assert 0 <= em.count(em.Problem(q=[1, 0, 2], where=" ".join(tokens)), 3) <= 10
    except em.Error as error:
        assert str(error)


def test_a_constant_that_needs_many_bits_to_be_finite():
    problem = em.Problem(q=[1, 1], where="p1 >= 1/(1 + 1/(1 + sin(1e309)))")
    with mpmath.workdps(400):
        bound = float(1 / (1 + 1 / (1 + mpmath.sin(mpmath.mpf(10) ** 309))))
    assert float(em.iprojection(problem).p[0]) == pytest.approx(max(bound, 0.5))


def test_long_products_are_not_deep():
    assert members("p1 * " + " * ".join(["pi"] * 3000) + " <= 1") == members("p1 == 0")


def test_a_formula_that_blows_up_stops_at_the_budget(clock):
    problem = em.Problem(q=[1, 1, 1], where="*".join(["(p1 + 1/2)"] * 2000) + " == p2")
    with pytest.raises(em.TooExpensiveError, match=r"within the budget of 0\.2 s"):
        em.iprojection(problem, budget=0.2)


def test_reading_a_formula_is_limited_in_work(monkeypatch):
    monkeypatch.setattr(work_limit, "BASE_UNITS", 1000)
    where = "p1 < " + "+".join(f"1^((sqrt({i}) + pi)^99)" for i in range(2, 1800))
    with pytest.raises(em.TooExpensiveError, match="Write it more simply"):
        em.Problem(q=[1, 1], where=where)


def test_too_many_terms_are_refused():
    with pytest.raises(em.TooExpensiveError, match="terms on 20000 letters"):
        em.Problem(x=range(20000), where="E[(x - E[x])^3] == 0")


def test_a_polynomial_with_huge_coefficients_is_not_expanded():
    assert em.Problem(q=[1] * 3, where="(p1 + 9^70000*p2)^40 == 1/2").region().kind != "polynomial"


def test_entropy_and_divergence_refuse_a_column_that_is_no_distribution():
    for where in ("H(x) <= 1/2", "I(p, x) <= 1/2"):
        with pytest.raises(em.InputError, match="column x sums to 6"):
            em.Problem(q=[1, 2, 3], where=where)
    assert em.count(em.Problem(x={"r": [1 / 3] * 3}, where="I(p, r) == 0"), 6) == 1


def bracketed(node):
    """A formula as Python, with brackets around every operation."""
    args = list(map(bracketed, node.args))
    if node.op in ("neg", "not"):
        return f"({'-' if node.op == 'neg' else 'not'} {args[0]})"
    marks = {"add": "+", "mul": "*", "pow": "**", "chain": "<"}
    return f"({f' {marks.get(node.op, node.op)} '.join(args)})" if args else node.word


@given(generators)
def test_operators_group_as_they_do_in_python(rng):
    text = "a"
    for name in "bcdefg":
        mark = rng.choice(["or", "and", "or not", "and not", "<", "+", "*", "**", "** -", "* -"])
        text = f"{rng.choice([text, text, f'({text})', f'-({text})'])} {mark} {name}"
    assert ast.dump(ast.parse(bracketed(parse(text)))) == ast.dump(ast.parse(text))


def test_a_scope_keeps_no_value_for_a_formula_that_is_gone():
    scope = em.Problem(q=[1, 1]).scope()
    for numbers in (range(200), range(200, 400)):  # the second formulas may get the same ids
        assert list(map(scope.term, [parse(str(k)) for k in numbers])) == list(numbers)


def test_a_reciprocal_prints_in_brackets_where_it_needs_them():
    assert str(written(constant(parse("2^(1/pi)"), ""))) == "2^(1/pi)"
