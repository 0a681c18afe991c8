"""The derivations that users write."""

import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import sympy
from hypothesis import given, settings
from reference import generators
from sympy import Rational, exp, log, sqrt

import exactmaxent as em
from exactmaxent.formula.interruption import sympy_turn

x, y = sympy.symbols("x y", real=True)
t = sympy.Symbol("t", positive=True)
k = sympy.Symbol("k", integer=True, positive=True)
j, A = sympy.Symbol("j", integer=True), sympy.IndexedBase("A", real=True)
START = em.Derivation("A test")
P1 = em.iprojection(em.Problem(x=[0, 1, 2], where="E[x] == 3/2")).p[0]


@pytest.mark.parametrize(
    "links",
    [
        ((x + y) ** 2, "==", x**2 + 2 * x * y + y**2, ">=", 0),
        (0.3 * x, "==", 3 * x / 10),
        (sympy.Derivative(t * log(t), t), "==", log(t) + 1),
        (sympy.Limit(sympy.digamma(t) - log(t), t, sympy.oo), "==", 0),
        (sympy.Limit(log(t), t, sympy.oo), "==", sympy.oo),
        (exp(sympy.pi), ">", sympy.pi**sympy.E, "~", "22.459"),
        (sqrt(3 + 2 * sqrt(2)), "==", "1 + sqrt(2)"),
        (exp(sympy.pi * sqrt(163)), "<", 262537412640768744),
        (0, "<", P1, "~", "0.116204"),
        (k, "!=", 0),
        (sympy.Sum(j, (j, 1, k)), "==", k * (k + 1) / 2),
        (sympy.Integral(t * exp(-t), (t, 0, sympy.oo)), "==", 1),
    ],
    ids=range(12),
)
def test_true_steps_are_checked(links):
    assert [step.status for step in START.step(*links).steps] == ["checked"]


@pytest.mark.parametrize(
    "links",
    [
        ((x + y) ** 2, "==", x**2 - 2 * x * y + y**2),
        (sqrt(x**2), "==", x),
        (x**2, ">", 0),
        (log(t), "<", t - 1),
        (x, "<", x),
        (exp(sympy.pi * sqrt(163)), "==", 262537412640768744),
        (1, "<", 2, "<", 2),
        (P1, "~", "0.116205"),
        (P1, "==", 0.1162),
        (sympy.Limit(1 / t, t, sympy.oo), "==", 1),
        (sympy.Sum(j * sympy.binomial(k, j) * (-1) ** j, (j, 0, k)), "==", 0),
        (sympy.Limit(x**2 / (x**2 + t), t, 0), "==", 1),
        (A[j], "==", A[k]),
    ],
    ids=range(13),
)
def test_false_steps_raise(links):
    with pytest.raises(em.FalseStepError, match="is false"):
        START.step(*links)


@pytest.mark.parametrize(
    "links",
    [
        (log(t), "<=", t - 1),
        (P1, "==", (5 - sqrt(13)) / 12),
        (log(x * y), "==", log(x) + log(y)),
        (sympy.Function("exp")(x), ">", 0),
        (sympy.Max(t, 10**9), "==", 10**9),
        (sympy.Integral(1 / x**2, (x, -t, t)), "==", -2 / t),
        (sympy.Limit(sympy.Piecewise((1, x > 0), (0, True)), x, 0, "+"), "==", 0),
        (sympy.Integral(2 * x, x), "==", x**2 + 1),
        (sympy.Sum(1 / k**2, (k, 1, 10**6)), "<", 2),
        (sympy.Limit(t**k / (1 + t**k), k, sympy.oo), ">=", 0),
        (sympy.I + 1, ">", sympy.I),
        (A[j] * (j - k), "==", A[k] * (j - k) + sympy.Function("f")(j)),
    ],
    ids=range(12),
)
def test_open_steps_are_never_called_checked(links):
    derivation = START.step(1, "<", 2).step(*links)
    assert ([s.status for s in derivation.steps], derivation.checked) == (
        ["checked", "argued"],
        False,
    )
    assert "not checked" in derivation.latex() and "not checked" in derivation._repr_html_()


def test_conditions_limit_the_search_for_a_counterexample():
    with pytest.raises(em.FalseStepError, match="at t = 2"):
        START.step(t**2, "<=", t)
    assert "where t < 1" in str(START.step(t**2, "<=", t, given=[t < 1]))


@settings(max_examples=settings().max_examples // 5)
@given(generators)
def test_any_wrong_coefficient_is_caught(rng):
    product = sympy.prod(rng.randint(1, 9) * x + rng.randint(-9, 9) * exp(y) + t for _ in range(3))
    wrong = rng.choice(product.expand().args) * rng.choice([-2, Rational(1, 10**30)])
    assert START.step(product, "==", product.expand()).checked
    with pytest.raises(em.FalseStepError):
        START.step(product, "==", product.expand() + wrong)


def test_a_computed_fact_must_be_true():
    assert START.confirm("Six types", em.count(em.Problem(q=[1, 1]), 5) == 6).checked
    with pytest.raises(em.FalseStepError, match="Five types"):
        START.confirm("Five types", em.count(em.Problem(q=[1, 1]), 5) == 5)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: START.step(x),
        lambda: START.step(x, "=<", y),
        lambda: START.step(x < 1, "==", y),
        lambda: START.step("__import__('os')", "==", 1),
        lambda: START.step(P1, "~", 0.1),
        lambda: START.step(x, "==", x, given=[True]),
        lambda: START.confirm("A list", [False]),
        lambda: START.argue(x),
        lambda: START.step(2**0.5 * x, "==", sympy.sqrt(2) * x),
        lambda: START.step(x, "==", sympy.Symbol("x")),
    ],
)
def test_misuse_gets_a_message(misuse):
    with pytest.raises(em.InputError):
        misuse()


def test_awkward_labels_and_long_sums_compile(compile_latex):
    label = r"a_b & 50% <i> \input{x} $"
    odd, f = sympy.Symbol(label), sympy.Function(label)
    derivation = (
        em.Derivation(label)
        .step(f(odd) ** 2 + odd, "==", odd + f(odd) ** 2, because=label, title=label)
        .step((1 + x + y) ** 7, "==", sympy.expand((1 + x + y) ** 7))
        .step(P1, "~", "1.16e-1")
        .argue(em.markup(r"By \emph{Gibbs}, $I \ge 0$."))
        .confirm(label, True)
        .state(label, em.expoc(em.Problem(q=[1, 2]), 3))
    )
    compile_latex(derivation.latex(document=True))
    assert r"\input" not in derivation.latex() and "&lt;i&gt;" in derivation._repr_html_()
    assert pickle.loads(pickle.dumps(derivation)) == derivation


@pytest.mark.parametrize("in_thread", [False, True])
def test_a_step_stops_at_its_budget_and_leaves_nothing_running(clock, in_thread):
    class Endless(sympy.Function):
        def doit(self, **_):
            tracers.append(sys.gettrace())
            clock.now += 100
            try:
                while True:
                    with suppress(Exception):
                        sympy.Integer(2) ** 100
            finally:
                unwound.set()

    def check():
        with pytest.raises(em.TooExpensiveError, match=r"Checking the step .* of 5 s"):
            em.Derivation().step(Endless(1), "==", 1, budget=5)

    clock.tick, tracers, unwound = 0, [], threading.Event()
    if in_thread:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(check).result()
    else:
        check()
    assert unwound.is_set() and list(map(type, tracers)) == [type(sys.gettrace())]
    assert em.Derivation().step(sympy.pi, "~", "3.14").checked


def test_floats_in_a_step_are_read_as_everywhere_else():
    assert START.step(0.1 * x + 0.2 * x, "==", 0.3 * x).checked


def test_a_power_too_large_to_multiply_out_is_refused():
    x = sympy.Symbol("x")
    with pytest.raises(em.TooExpensiveError, match="memory limit"):
        em.Derivation().step((x + 1) ** 10**6 * x, "==", (x + 1) ** (10**6 + 1) - (x + 1) ** 10**6)


def test_html_has_no_latex_outside_its_mathematics():
    html = em.derive(em.Problem(x=range(1, 7), where="E[x] == 4.5"))._repr_html_()
    assert "Under\N{NO-BREAK SPACE}(2)" in html and "~" not in html
    assert "<i>p\u0302</i><sub><i>i</i></sub></th>" in html
    text = em.markup(r"Kuhn--Tucker, 5\% of E{[}x{]}: $a--b~\{c\}$ and \(d~e\)")
    html = em.Derivation().argue(text)._repr_html_()
    assert r"Kuhn–Tucker, 5% of E[x]: $a--b~\{c\}$ and \(d~e\)" in html


def test_a_step_waits_for_the_algebra_of_another_thread():
    with ThreadPoolExecutor(1) as pool, sympy_turn():
        waiting = pool.submit(em.Derivation().step, 1, "<", 2, budget=0.05)
        with pytest.raises(em.TooExpensiveError, match="another thread"):
            waiting.result()
