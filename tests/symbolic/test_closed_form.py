"""Closed forms, against values worked by hand and against the solver at new points."""

import pickle
import re
import runpy
from pathlib import Path

import pytest
import sympy
from hypothesis import given, settings
from reference import generators
from sympy import Rational, exp, log, sqrt

import exactmaxent as em
from exactmaxent.cli import run
from exactmaxent.limit import quadratic_point
from exactmaxent.symbolic.forms import answer, solvable_laws

a, b, c, u, lam = sympy.symbols("a b c u lambda")
COIN = em.Problem(x=[0, 1], where="E[x] == u", parameters={"u": 0.7})
SPIN = em.Problem(x=[-1, 0, 1], where="E[x] == c", parameters={"c": 0.5})
LAWS = {"q": [3, 2, 1], "x": {"r": [0.2, 0.2, 0.6]}}
CHERNOFF = em.Problem(**LAWS, where="E[log(r/q)] >= 0")
HOEFFDING = em.Problem(**LAWS, where="I(p, r) <= a", parameters={"a": 0.05})
KANGAROOS = em.Problem(q=[1] * 4, where=["p1 + p2 == 1/3", "p1 + p3 == 1/3"])
GEOMETRIC = em.Problem(x=range(8), where="E[x] == u", parameters={"u": 2})


def words(problem, **options):
    return " ".join(str(em.derive(problem, **options)).split())


def assert_agrees(form, problem):
    """With mpmath's own root for a multiplier that has no formula."""
    at = {sympy.Symbol(name): sympy.sympify(x) for name, x in problem.parameters.items()}
    found = em.iprojection(problem, digits=30)
    for equation in form.equations:
        gap = (equation.lhs - equation.rhs).subs(at)
        (unknown,) = gap.free_symbols
        start = float(
            found.multipliers[next(j for j, x in enumerate(form.multipliers) if x.has(unknown))]
        )
        at[unknown] = sympy.nsolve(gap, start if unknown in form.multipliers else 0.5, prec=40)
    for formula, value in zip(
        (*form.p, form.divergence, *form.multipliers),
        (*found.p, found.divergence, *found.multipliers),
        strict=True,
    ):
        assert value is None or complex(formula.subs(at).evalf(30)) == pytest.approx(
            float(value), abs=1e-12
        )


def test_a_fair_coin_has_log_2_less_the_entropy():
    form = em.closed_form(COIN)
    assert form.divergence == log(2) + u * log(u) + (1 - u) * log(1 - u)
    assert float(form.divergence.subs(u, 0.7)) == pytest.approx(0.0822828785, abs=1e-10)
    assert form.points > 5 and pickle.loads(pickle.dumps(form)) == form
    assert "I(u) = log 2 - H(u), dI/du = lambda" in words(COIN)


def test_spin_1_has_a_root_of_a_quadratic():
    form = em.closed_form(SPIN)
    assert (exp(form.multipliers[0]) - (c + sqrt(4 - 3 * c**2)) / (2 - 2 * c)).equals(0)
    assert form.domain.as_set() == sympy.Interval.open(-1, 1)
    assert "exp(lambda) = (c + sqrt(4 - 3*c^2))/(2*(1 - c))" in words(SPIN)


def test_divergence_constraints_give_geometric_mixtures():
    for problem in (CHERNOFF, HOEFFDING):
        form = em.closed_form(problem)
        assert (form.p[2] / form.p[0]).subs(lam, 2) == 27
        assert_agrees(form, problem)
        assert "q_i^(1 - lambda) r_i^lambda" in words(problem)
    assert r"\log \frac{r_{i}}{q_{i}}" in em.derive(CHERNOFF).latex()
    assert "0.1159795391" in words(CHERNOFF, digits=10)


def test_the_kangaroos_are_independent():
    ninths = tuple(em.Exact(k, 9) for k in (1, 2, 2, 4))
    found = em.iprojection(KANGAROOS)
    assert em.closed_form(KANGAROOS).p == found.exact == tuple(x.exact for x in found.p) == ninths
    assert "p-hat_ij = r_i s_j" in words(KANGAROOS)


def test_a_mean_on_a_range_gives_a_truncated_geometric_law():
    assert em.closed_form(GEOMETRIC).p[0] == (1 - exp(lam)) / (1 - exp(8 * lam))
    assert "truncated geometric law p-hat_i = ((1 - z) z^x_i)/(1 - z^8)" in words(GEOMETRIC)


CELLS = {"s": [0, 0, 1, 1], "t": [0, 1, 0, 1]}
BINOMIAL = ["(1 - a)^3", "3*a*(1 - a)^2", "3*a^2*(1 - a)", "a^3"]
STRUCTURES = [
    ({"q": ["1 - a", "a"], "x": [2, 5], "where": "E[x] >= 10*b"}, (0.2, 0.4), (0.1, 0.49)),
    ({"q": BINOMIAL, "x": range(4), "where": "E[x] == b"}, (0.5, 2), (0.9, 0.1)),
    ({"q": [1, 2, 3, 2, 1], "x": range(5), "where": "E[x] == a + b"}, (1, 2), (0.1, 0.2)),
    ({"q": ["a", "b", "1 - a - b"], "where": "p2 >= 2*p1"}, (0.5, 0.3), (0.05, 0.07)),
    ({"q": [1, 2, 3, 4], "where": ["p1 + p2 == a", "p1 + p3 == b"]}, (0.3, 0.4), (0.9, 0.8)),
    (
        {"x": CELLS, "where": ["E[s] == a", "E[t] == b", "E[1 - t] == 1 - b"]},
        (0.3, 0.4),
        (0.9, 0.1),
    ),
    ({"x": range(5), "weights": "exp(-b*x)", "where": "E[x] == a"}, (1, 1), (3.5, -0.5)),
    ({"x": range(12), "weights": "exp(-b*x^2)", "where": "E[x] >= a"}, (3, 0.5), (4, 0.1)),
    ({"x": [0, "a", "2*a"], "where": "E[x] == b"}, (1, 0.5), (3, 5)),
    ({"x": [-1, 0, 1], "where": ["E[x] == a", "Var[x] == b"]}, (0.1, 0.5), (-0.4, 0.3)),
    ({"q": [5, 2, 1], "where": "H(p) >= a + b"}, (0.5, 0.5), (0.9, 0.15)),
    ({"q": [1, 2, 3], "where": ["p1 >= a", "p2 >= b"]}, (0.5, 0.1), (0.3, 0.2)),
]


@pytest.mark.parametrize(("keywords", "given", "other"), STRUCTURES, ids=range(len(STRUCTURES)))
def test_a_form_holds_elsewhere_in_its_range(keywords, given, other):
    problem = em.Problem(**keywords, parameters=dict(zip("ab", given, strict=True)))
    form = em.closed_form(problem)
    assert form.domain.subs(dict(zip((a, b), other, strict=True)))
    assert_agrees(form, problem.at(a=other[0], b=other[1]))


@settings(max_examples=settings().max_examples // 10)
@given(generators)
def test_the_form_under_one_mean_holds_at_a_random_point(rng):
    x = [0, 4, *(rng.choice([0, 1, 2, 4]) for _ in range(rng.randint(0, 3)))]
    where = f"E[x] {rng.choice(['==', '<=', '>='])} u"
    first, second = (em.Exact(rng.randrange(1, 40), 10) for _ in range(2))
    problem = em.Problem([rng.randint(1, 3) for _ in x], x, where, parameters={"u": first})
    form = em.closed_form(problem)
    assert form.domain.subs(u, first) and em.derive(problem).checked
    assert_agrees(form, problem.at(u=second) if form.domain.subs(u, second) else problem)


def test_a_parameter_is_held_where_it_cannot_be_a_symbol():
    edge = em.closed_form(SPIN.at(c=1))
    assert (edge.p, edge.domain) == ((0, 0, 1), sympy.Eq(c, 1))
    tail = em.Problem(x=range(4), where="E[x > a] == b", parameters={"a": 2, "b": 0.5})
    form = em.closed_form(tail)
    assert form.p[3] == b and sympy.Eq(a, 2) in form.domain.args


@pytest.mark.parametrize(
    "where", [["E[x] == 2", "E[x^2] == 5"], "p1*p2 >= 0.1", "p1 >= 0.5 or p2 >= 0.6"]
)
def test_a_form_that_is_not_found_gets_a_message(where):
    with pytest.raises(em.Error, match="No closed form was found"):
        em.closed_form(em.Problem(x=range(6), where=where))


def test_a_wrong_formula_is_never_accepted(monkeypatch):
    true = solvable_laws.from_frequencies

    def wrong(*args):
        form = true(*args)
        return form._replace(divergence=form.divergence + c - Rational(1, 2))

    monkeypatch.setattr(solvable_laws, "from_frequencies", wrong)
    assert em.closed_form(SPIN).equations  # the symbolic check leaves only the form in lambda
    monkeypatch.setattr(solvable_laws, "holds", lambda *_: True)
    with pytest.raises(em.FalseStepError):  # it is right at the given value, but not at the others
        em.closed_form(SPIN)


def test_too_wide_a_range_is_caught(monkeypatch):
    monkeypatch.setattr(answer, "_signs", lambda *_: [])
    with pytest.raises(em.FalseStepError):
        em.closed_form(em.Problem(q=[1, 2], x=[0, 1], where="E[x] >= u", parameters={"u": 0.8}))


def test_exact_entries_are_proved_and_not_only_guessed(monkeypatch):
    table = em.Problem(q=[1, 2, 2, 1], where=["p1 + p2 == 0.3", "p1 + p3 == 0.4"])
    assert em.iprojection(table).exact[0].equals((sqrt(505) - 19) / 60)
    assert [x.exact for x in em.sweep(em.iprojection, SPIN, c=[0.5, "3/7"])][1] == tuple(
        em.Exact(k, 7) for k in (1, 2, 4)
    )
    assert em.iprojection(em.Problem(x=range(1, 7), where="E[x] == 4.5")).exact is None
    feasible = [quadratic_point.fmpq(k, 100) for k in (12, 18, 28, 42)]
    monkeypatch.setattr(quadratic_point, "_guessed", lambda _: feasible)
    assert em.iprojection(table).exact is None


def test_the_command(capsys):
    assert run(["closed-form", "--x", "0,1", "--where", "E[x] == u", "--parameter", "u=0.7"]) == 0
    assert "It holds for 0 < u < 1." in capsys.readouterr().out
    flags = ["--short", "--symbol", "lambda=-beta", "--symbol", "x=E"]
    assert run(["derive", "--x", "0,1", "--where", "E[x] == 0.3", *flags]) == 0
    assert "exp(-beta*E_i)" in capsys.readouterr().out


def test_symbols_replace_their_roles_everywhere():
    latex = em.derive(SPIN, symbols={"p": "P", "i": "k", "lambda": "mu", "c": "m_0"}).latex()
    assert r"e^{\mu x_{k}}" in latex and r"\lambda" not in latex and "p_" not in latex
    assert r"\nu \Bigl(\sum_k P_k - 1\Bigr)" in latex and "m_{0}" in latex


@pytest.mark.parametrize(
    "symbols",
    [{"y": "a"}, {"p": "x"}, {"p": r"\input{x}"}, {"p": "-P"}, ["p"], {"p": "w", "q": "w"}],
)
def test_bad_symbols_get_a_message(symbols):
    with pytest.raises(em.InputError):
        em.derive(SPIN, symbols=symbols)


def test_just_the_cited_equations_have_numbers():
    for problem in (COIN, CHERNOFF, HOEFFDING, KANGAROOS, GEOMETRIC):
        latex = em.derive(problem).latex()
        labels, cited = (
            set(re.findall(rf"\\{word}{{(.*?)}}", latex)) for word in ("label", "eqref")
        )
        assert labels == cited != set() and latex.isascii()
        assert "eqref" not in em.derive(problem).latex(document=True)
        assert len(list(em.derive(problem, short=True).steps[0].formulas())) <= 5


def test_margins_and_weights_keep_their_form():
    table = em.Problem(
        axes={"a": 2, "b": 3}, weights=[[6, 3, 2], [6, 6, 6]], margins={"a": [4, 5], "b": [2, 4, 3]}
    )
    assert "q_ij." in words(table) and "iterative proportional fitting" in words(table)
    gibbs = em.Problem(x=range(6), weights="exp(-b*x)", where="E[x] == 2", parameters={"b": 1})
    assert "proportional to exp((lambda - b)*x_i)" in words(gibbs)


def test_the_gallery_is_current_and_compiles(compile_latex):
    folder = Path(__file__).parents[2] / "docs" / "gallery"
    fresh = runpy.run_path(str(folder / "build.py"))["latex"]()
    assert fresh == (folder / "gallery.tex").read_text("utf-8"), "Run make gallery, and commit it."
    compile_latex(fresh)


@pytest.mark.parametrize("values", [{"b": 1, "u": 0.4}, {"b": -1, "u": 0.9}])
def test_the_range_keeps_the_sign_of_a_multiplier_that_is_a_sum(values):
    x = {"s": [0, 0, 1, 1], "t": [0, 1, 0, 1]}
    where = ["E[s] >= u", "E[t] >= 0.8"]
    form = em.closed_form(em.Problem(x=x, weights="exp(-b*s)", where=where, parameters=values))
    for slope, mean in [(-1, 0.7), (-1, 0.8), (1, 0.2), (1, 0.3)]:
        assert bool(form.domain.subs({b: slope, u: mean})) == (mean > 1 / (1 + exp(slope)))


def test_the_range_ends_before_a_strict_inequality_empties_the_set():
    problem = em.Problem(q=[1, 2], where="p1 > u and p1 <= 0.8", parameters={"u": 0.7})
    domain = em.closed_form(problem).domain
    assert domain.subs(u, Rational(79, 100)) and not domain.subs(u, Rational(4, 5))


@pytest.mark.parametrize(
    ("where", "mean"), [("E[x] >= u", 0.1), (["E[x] >= u", "E[g] <= 4.5"], 1.5)]
)
def test_trial_points_may_lie_where_the_set_is_empty(where, mean):
    gas = em.Problem(
        x={"x": [0, 1, 2.5, 0.5], "g": [1, 3, 5, 1]},
        weights="g*exp(-b*x)",
        where=where,
        parameters={"b": 0.5, "u": mean},
    )
    assert em.closed_form(gas).points > 2


def test_a_power_of_zero_holds_its_parameter():
    problem = em.Problem(x=[0, 1], where="E[x^a] == u", parameters={"a": 2, "u": 0.3})
    form = em.closed_form(problem)
    assert form.p == (1 - u, u) and form.domain.has(sympy.Eq(a, 2))


def test_a_tiny_entry_is_not_exactly_zero():
    assert em.iprojection(em.Problem(x=[0, 0, 1], weights="exp(-2000*x)")).exact is None


def test_the_short_form_says_where_q_itself_is_the_answer():
    slack = em.Problem(x=[0, 1], where="E[x] >= u", parameters={"u": 0.2})
    assert "For u <= 1/2, the minimum" in words(slack, short=True)


def test_the_domain_excludes_the_second_root_for_a_mixture():
    form = em.closed_form(em.Problem(q=[7, 2, 1], where="H(p) >= R", parameters={"R": 1}))
    gap = (form.equations[0].lhs - form.equations[0].rhs).subs("R", 1)
    roots = [sympy.nsolve(gap, start) for start in (0.4, 1.6)]
    assert [bool(form.domain.subs({"R": 1, "lambda": x})) for x in roots] == [True, False]
