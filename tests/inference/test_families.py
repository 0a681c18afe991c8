"""Estimators on a known alphabet, against SciPy, closed forms and brute force."""

import json
import pickle
from contextlib import suppress
from fractions import Fraction
from itertools import product
from math import factorial, prod
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from reference import generators, multinomial, simplex
from scipy.special import rel_entr

import exactmaxent as em

X = np.array([-2, 0, 1, 4])
MOMENTS = ["x - t", "x^2 - 2*t^2 - 3"]
FAMILY = em.Family(X, MOMENTS, {"t": 1})
MEAN = em.Family([0, 1, 2], "x - t", {"t": 1})


def primal(objective):
    """Minimise over p and t together, with no use of duality."""
    minimize = pytest.importorskip("scipy.optimize").minimize

    def equations(z):
        p, t = z[:4], z[4]
        return [p.sum() - 1, p @ X - t, p @ X**2 - 2 * t**2 - 3]

    runs = [
        minimize(
            lambda z: objective(z[:4], z[4]),
            [0.25] * 4 + [t],
            method="SLSQP",
            bounds=[(1e-12, 1)] * 4 + [(-2, 4)],
            constraints={"type": "eq", "fun": equations},
            options={"ftol": 1e-13, "maxiter": 300},
        )
        for t in (-0.5, 0.5, 1.5)
    ]
    return min((run for run in runs if run.success), key=lambda run: run.fun).x


def numbers(fit):
    return [*map(float, fit.p), float(fit.parameters["t"])]


@pytest.mark.parametrize("counts", [(3, 5, 4, 2), (1, 5, 6, 0)])
def test_lprojection_agrees_with_the_primal_by_both_routes(counts):
    exact, found = FAMILY.lprojection(counts), FAMILY.lprojection(counts, method="search")
    assert exact.proved and not found.proved and "float64" in found.text()
    assert numbers(found) == pytest.approx(numbers(exact), abs=1e-7)
    w = np.array(counts) / sum(counts)
    assert numbers(exact) == pytest.approx(primal(lambda p, _: -w @ np.log(p)), abs=1e-5)


def test_lprojection_uses_an_unobserved_letter():
    family = em.Family([-1, 1, 4], ["x", "x^2 - v"], {"v": 2})
    assert family.lprojection([3, 1, 0]).parameters["v"].exact == 2  # EL gives 1


@pytest.mark.parametrize("counts", [(3, 5, 4, 2), (1, 5, 6, 0)])
def test_map_agrees_with_the_primal(counts):
    expected = primal(lambda p, t: (4 * (t - 1) ** 2 - np.array(counts) @ np.log(p)) / 12)
    assert numbers(FAMILY.map(counts, "exp(-4*(t-1)^2)")) == pytest.approx(expected, abs=1e-5)


def test_map_of_a_coin_is_the_mode_of_its_beta_posterior():
    coin = em.Family([0, 1], "x - t", {"t": 7})
    assert coin.map([3, 0], "t^2*(1-t)").parameters["t"] == pytest.approx(2 / 6, abs=1e-8)
    assert coin.map([3, 1]).parameters["t"].exact == Fraction(1, 4)


def test_maxmaxent_agrees_with_the_primal():
    r = np.array([1, 2, 3, 4]) / 10
    expected = primal(lambda p, _: p @ np.log(p / r))
    for method in ("elimination", "search"):
        assert numbers(FAMILY.maxmaxent(r, method=method)) == pytest.approx(expected, abs=1e-5)

    def moving(p, t):
        r = np.exp(-((X - t) ** 2) / 4 + X / 3)
        return p @ np.log(p * r.sum() / r)

    found = FAMILY.maxmaxent("exp(-(x-t)^2/4 + x/3)")
    assert numbers(found) == pytest.approx(primal(moving), abs=1e-5)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_search_ignores_units_and_repeated_equations(unit):
    family = em.Family(X * unit, ["x - m", "2*x - 2*m", "(x - m)^2 - s^2"], {"m": 0, "s": unit})
    fit = family.lprojection([1, 1, 1, 1])
    spread = X.std() * unit
    expected = [(0.75 * unit, -spread), (0.75 * unit, spread)]
    found = sorted((s.theta for s in fit.solutions), key=lambda theta: theta[1])
    assert np.array(found) == pytest.approx(np.array(expected), rel=1e-6)


def test_parameters_are_eliminated_in_turn():
    family = em.Family([0, 1, 2], ["(x - m)^2 - v", "2*m - 2*x"], {"m": 0, "v": 1})
    fit = family.maxmaxent("x + 1")
    assert [float(t) for t in fit.parameters.values()] == pytest.approx([4 / 3, 5 / 9])


@pytest.mark.parametrize("n", [4, 6, 9, 12])
@pytest.mark.parametrize("r", ["1", "x + 1", "(1 + t)^x"])
def test_maxprob_reports_every_tie_with_its_parameter(n, r):
    scores = {}
    for k in product(range(n + 1), repeat=4):
        t = Fraction(k[1] + 2 * k[2] + 3 * k[3], n)
        if sum(k) == n and Fraction(k[1] + 4 * k[2] + 9 * k[3], n) == 2 * t:
            w = {"1": [1] * 4, "x + 1": [1, 2, 3, 4]}.get(r, [(1 + t) ** x for x in range(4)])
            chances = (Fraction(a, sum(w)) ** b / factorial(b) for a, b in zip(w, k, strict=True))
            scores[k, t] = prod(chances)
    fit = em.Family(range(4), ["x - t", "x^2 - 2*t"], {"t": 1}).maxprob(r, n)
    best = [key for key, score in scores.items() if score == max(scores.values())]
    assert [(s.counts, *s.theta) for s in fit.solutions] == best
    assert fit.proved


def random_family(rng):
    """A mean t, and another equation both as a formula and as a function."""
    x, a, b = rng.sample(range(-3, 6), rng.randint(2, 4)), rng.randint(0, 3), rng.randint(1, 4)
    formula, function = rng.choice(
        [
            (f"x^2 - {a}*t - {b}", lambda x, t: x**2 - a * t - b),
            (f"(x - t)^2 - {b}", lambda x, t: (x - t) ** 2 - b),
            (f"x*(x - t) - {a}*t", lambda x, t: x * (x - t) - a * t),
            (f"(x <= {a}) - t/{b}", lambda x, t: (x <= a) - t / b),
            (f"abs(x) - {b}*t", lambda x, t: abs(x) - b * t),
            (f"{b}*t - {b}*x", lambda x, t: 0),
        ]
    )
    return em.Family(x, rng.sample(["(x - t)/3", formula], 2), {"t": 0.5}), x, function


def members(x, function, n):
    for k in simplex(n, len(x)):
        t = Fraction(int(np.dot(k, x)), n)
        if sum(count * function(value, t) for count, value in zip(k, x, strict=True)) == 0:
            yield k, t


@given(generators)
def test_random_maxprob_agrees_with_brute_force(rng):
    (family, x, function), n = random_family(rng), rng.randint(1, 12)
    r = [rng.choice([0, 1, 1, 2, 9]) + (i == 0) for i in range(len(x))]
    scores = {pair: multinomial(r, pair[0]) for pair in members(x, function, n)}
    best = [pair for pair, score in scores.items() if 0 < score == max(scores.values())]
    try:
        found = [(s.counts, *s.theta) for s in family.maxprob(r, n).solutions]
    except em.EmptySetError:
        found = []
    assert found == best


def checked_optimum(rng):
    """How a random question ended by elimination, and whether the search found the same."""
    (family, x, function), likelihood = random_family(rng), rng.random() < 0.5
    r = np.array([rng.randint(1 - (likelihood and i > 0), 5) for i in range(len(x))])
    ask, searched = family.lprojection if likelihood else family.maxmaxent, []

    def divergence(p):
        p = np.array(list(map(float, p)))
        return rel_entr(*[r / r.sum(), p][:: 1 if likelihood else -1]).sum()

    with suppress(em.InputError, em.EmptySetError, em.UndecidedError):
        searched += [divergence(s.p) for s in ask(r, method="search").solutions]
    rivals = [*searched, *(divergence(np.divide(k, 12)) for k, _ in members(x, function, 12))]
    try:
        fit = ask(r, digits=20)
    except em.EmptySetError:
        assert min(rivals, default=np.inf) > 5  # a search may come within rounding of the set
        return "empty", False
    for (t,), p, _ in fit.solutions:
        assert t.arb().rel_accuracy_bits() > 66 or (0 in t and t.arb().rad() < 1e-20)
        assert 0 in sum(w * value for w, value in zip(p, x, strict=True)) - t
        assert 0 in sum(w * function(value, t) for w, value in zip(p, x, strict=True))
        assert not fit.proved or divergence(p) < min(rivals, default=np.inf) + 1e-6
    is_found = min(searched, default=np.inf) < divergence(fit.solutions[0].p) + 1e-6
    return "proved" if fit.proved else "unproved", is_found


def test_most_optima_are_proved_and_beat_every_other_member():
    count = max(settings.default.max_examples // 6, 20)
    ends, found = zip(*(checked_optimum(Random(seed)) for seed in range(count)), strict=True)
    assert ends.count("proved") >= max(0.6 * count, 0.9 * (count - ends.count("empty")))
    assert sum(found) >= 0.8 * ends.count("proved")  # it can miss a point of tangency


def test_theta_has_its_digits_after_cancellation():
    family = em.Family(
        {"x": [0, 1, 2], "y": [0, 1, 5]}, ["y - 1", "x + 1e40*(y - 1) - t"], {"t": 0}
    )
    plain = em.iprojection(em.Problem(x=[0, 1, 5], where="E[x] == 1"), digits=30).p
    assert f"{family.maxmaxent('1').parameters['t']:.14f}" == f"{plain[1] + 2 * plain[2]:.14f}"


def test_a_rational_r_is_judged_exactly():
    fit = em.Family([1, 2, 3], "x - t", {"t": 1}).maxmaxent("0.3 - x/10")
    assert fit.parameters["t"].exact == Fraction(4, 3)


def test_an_r_that_underflows_where_p_does_not():
    family = em.Family([0, 1, 2], ["x - 3/2", "x^2 - t"], {"t": 0})
    expected = list(map(float, family.maxmaxent("1").p))  # the mean undoes any tilt in x
    assert family.maxmaxent("exp(-900*x)").p == pytest.approx(expected, abs=1e-7)


def test_the_search_starts_where_an_equation_without_parameters_can_hold():
    family = em.Family(range(40), ["x - 33", "x^2 - t"], {"t": 1})
    found, exact = (family.lprojection([1] * 40, method=m) for m in ("search", "elimination"))
    assert numbers(found) == pytest.approx(numbers(exact), rel=1e-6)


def test_maxprob_tends_to_maxmaxent():
    family = em.Family(range(4), ["x - t", "x^2 - 2*t"], {"t": 1})
    sweep = family.maxprob([1, 2, 3, 4], [10, 1000, 10**9])
    assert sweep.distances[0] > 1e-3 and sweep.distances[2] < 1e-8
    assert json.loads(sweep.json()) and sweep.latex() and sweep.csv()
    assert pickle.loads(pickle.dumps(sweep)) == sweep
    assert repr(pickle.loads(pickle.dumps(family))) == repr(family)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: em.Family(X, "x - t"), "starting value"),
        (lambda: em.Family(X, ["x - pi", "x^2 - pi*t"], {"pi": 1, "t": 1}), "constant"),
        (lambda: em.Family(X, "y - t", {"t": 1}), "'y'"),
        (lambda: em.Family(X, "log(x) - t", {"t": 1}), "undefined at letter 1"),
        (lambda: em.Family(X, "x - t^3", {"t": 1}).maxprob("1", 5), "slope is constant"),
        (lambda: em.Family(X, "x - a - b", {"a": 1, "b": 1}).maxmaxent("1"), "identify"),
        (lambda: em.Family(X, "x^2 + t^2 + 1", {"t": 1}).maxmaxent("1"), "does not show"),
        (lambda: MEAN.maxmaxent("exp(t*x)", digits=20), "float64"),
        (lambda: MEAN.maxmaxent("x - 1"), "negative"),
        (lambda: MEAN.maxmaxent([1, 2]), "2 entries"),
        (lambda: MEAN.map([1, 2, 3], "x*t"), "'x'"),
        (lambda: em.Family(X, "(x < t) - 1/2", {"t": 1}), "no derivative"),
        (lambda: MEAN.map([0, 0, 0], "t"), "no observations"),
        (lambda: MEAN.maxprob("1", 4).parameters, "3 solutions tie"),
    ],
)
def test_refusals_name_their_cause(call, message):
    with pytest.raises(em.Error, match=message):
        call()


@pytest.mark.parametrize("question", ["maxmaxent", "lprojection"])
def test_a_limit_at_which_an_equation_is_undefined_is_no_optimum(question):
    family = em.Family([-1, 0, 1], ["x - t", "(x^2 - 1/2)/t"], {"t": 0.5})
    with pytest.raises(em.InputError, match="undefined at the optimum"):
        getattr(family, question)([1, 2, 1])


def test_a_continuum_has_infinitely_many_ties():
    family = em.Family(range(4), ["x - t", "(x == 0) - 1/2"], {"t": 1})
    assert family.lprojection([1, 0, 0, 0]).ties == np.inf


@pytest.mark.parametrize(
    ("x", "equation", "r"),
    [
        ([0, 1, 2, 3], "x^2 - 2*t^2", [100, 1, 1, 1]),  # a vertex beats the rest of the family
        ([-2, 1], "x^2 - t^2", [1, 1]),  # two vertices tie
        ([2, -3, 3, -2], "x*(x - t)", [3, 1, 5, 5]),
        ([0, 5], "(x - t)^2 - 4", [2, 50]),  # two inner points, of which one is better
    ],
)
def test_the_search_finds_the_isolated_points_that_elimination_proves(x, equation, r):
    family = em.Family(x, ["x - t", equation], {"t": 0.5})
    proved, found = (
        np.array(sorted([*map(float, (*s.theta, *s.p))] for s in fit.solutions))
        for fit in (family.maxmaxent(r), family.maxmaxent(r, method="search"))
    )
    assert found == pytest.approx(proved, abs=1e-9)


def test_the_search_finds_a_family_that_lies_on_a_slanted_face():
    family = em.Family([-1, 3, 2], ["x - t", "abs(x) - t"], {"t": 0.5})
    assert family.maxmaxent([5, 2, 1], method="search").parameters["t"] == pytest.approx(8 / 3)


def test_the_search_finds_a_narrow_range_of_theta_beside_an_isolated_point():
    family = em.Family([0, -1, 4], ["x*(x - t) - t", "x - t"], {"t": 0.5})
    proved, found = (family.maxmaxent([4, 5, 5], method=m) for m in ("elimination", "search"))
    assert found.parameters["t"] == pytest.approx(float(proved.parameters["t"]))
