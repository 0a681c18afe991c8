"""The search over the parameters: which optima count, profiles, intervals and budgets."""

import math

import numpy as np
import pytest

import exactmaxent as em

LINE = ["y - a - b*x", "x*(y - a - b*x)"]
POISSON = ["y - exp(a + b*x)", "x*(y - exp(a + b*x))"]
ORIGIN = {"a": 0, "b": 0}
THRESHOLD = 3.841458820694124
EIGHT = {
    "x": np.array([6.0, 4.8, 4.6, 4.3, 6.5, 4.7, 4.5, 4.3]),
    "y": np.array([12.2, 12.8, 9.4, 9.4, 13.3, 9.1, 8.7, 9.1]),
}


def statistics(u, criterion):
    """For a stack of samples of u, by damped Newton steps on the definition of each dual."""

    def dual(multipliers):
        z = np.einsum("gnk,gk->gn", u, multipliers)
        slope = np.exp(z) if criterion == "emme" else 1 / (1 - z)
        return (slope if criterion == "emme" else np.log(slope)).mean(axis=1), slope

    multipliers = np.zeros((len(u), 2))
    for _ in range(25):
        value, slope = dual(multipliers)
        hessian = np.einsum("gnk,gnl,gn->gkl", u, u, slope ** (1 + (criterion == "el")))
        hessian += (1e-14 * np.einsum("gkk->g", hessian) + 1e-300)[:, None, None] * np.eye(2)
        step = -np.linalg.solve(hessian, np.einsum("gnk,gn->gk", u, slope)[..., None])[..., 0]
        for _ in range(8):
            if not (worse := ~(dual(multipliers + step)[0] <= value + 1e-15)).any():
                break
            step[worse] /= 4
        multipliers += step * ~worse[:, None]
    value = dual(multipliers)[0]
    return -2 * u.shape[1] * (np.log(value) if criterion == "emme" else value)


def brute_profile(data, criterion, name, value):
    """The least statistic of a line on a grid of its other coefficient, refined once."""
    x, y = data["x"], data["y"]
    knots = np.unique(y - value * x if name == "b" else (y - value) / x)
    grid = np.linspace(knots[:-1], knots[1:], 22)[1:-1].T.ravel()
    for _ in range(2):
        residuals = y - (grid[:, None] + value * x if name == "b" else value + grid[:, None] * x)
        with np.errstate(all="ignore"):
            found = statistics(np.stack([residuals, residuals * (x - x.mean())], -1), criterion)
        best = np.nanargmin(found)
        grid = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 61)
    return found[best]


def small_regression(seed):
    numbers = np.random.default_rng(seed)
    size = numbers.choice([5, 6, 8, 8, 10, 12, 20])
    x = numbers.normal(5, 1, size), numbers.lognormal(0, 1, size) + 0.1, numbers.uniform(1, 9, size)
    x = x[seed % 3].round(1)
    return {"x": x, "y": (1 + 2 * x + numbers.standard_t(numbers.choice([2, 10]), size)).round(1)}


def test_an_interval_goes_on_in_the_lower_valley():
    fit = em.estimate(EIGHT, LINE, ORIGIN, criterion="emme")
    assert fit.profile("b", [2.154]) == pytest.approx([1.61], abs=0.005)
    end = fit.interval("b")[1]
    assert 3.4 < end < 3.6
    assert brute_profile(EIGHT, "emme", "b", end) == pytest.approx(THRESHOLD, abs=2e-3)


@pytest.mark.parametrize("criterion", ["el", "emme"])
@pytest.mark.parametrize("seed", range(16, 22))  # the profiles of 19 have two valleys
def test_intervals_end_where_the_brute_force_profile_reaches_the_threshold(seed, criterion):
    data = small_regression(seed)
    fit = em.estimate(data, LINE, ORIGIN, criterion=criterion)
    for name in "ab":
        ends = fit.interval(name)
        found = [brute_profile(data, criterion, name, end) for end in ends]
        assert found == pytest.approx([THRESHOLD] * 2, abs=5e-3)
    inside = (fit.parameters["b"] + 3 * ends[seed % 2]) / 4
    expected = brute_profile(data, criterion, "b", inside)
    assert fit.profile("b", [inside]) == pytest.approx([expected], abs=5e-3)


@pytest.mark.parametrize(("data", "name"), [(EIGHT, "b"), (small_regression(19), "a")])
def test_a_profile_does_not_depend_on_the_other_values_or_their_order(data, name):
    fit = em.estimate(data, LINE, ORIGIN, criterion="emme")
    values = np.random.default_rng(0).permutation(np.linspace(*fit.interval(name), 40))
    together = fit.profile(name, [*values, values[0]])
    assert together[-1] == together[0]
    assert together[:6] == pytest.approx([fit.profile(name, [v])[0] for v in values[:6]])


@pytest.mark.parametrize("criterion", ["el", "emme"])
def test_a_free_variance_needs_no_search(criterion, monkeypatch):
    from exactmaxent.inference.estimating.multistart import Multistart

    x, values = EIGHT["y"], [9.5, 10, 11.5]
    fit = em.estimate(x, ["x - t", "(x - t)^2 - v"], {"t": 0, "v": 1}, criterion=criterion)
    alone = em.estimate(x, "x - t", {"t": 0}, criterion=criterion)
    searches = []
    monkeypatch.setattr(Multistart, "run", lambda search, theta: searches.append(theta))
    assert fit.profile("t", values) == pytest.approx(alone.profile("t", values))
    assert fit.interval("t") == pytest.approx(alone.interval("t"))
    assert not searches
    fit.profile("v", [2])
    assert searches


def test_one_start_is_counted_in_the_singular():
    assert em.estimate([1, 2, 4], "x - t", {"t": 1}).notes[0].endswith("from 1 start.")


def test_an_interval_spans_a_worse_optimum_in_the_confidence_set():
    x = np.array([-2.9, -1.2, -0.4, 0.3, 0.9, 1.6, 2.8, -1.7, 1.1])
    fit = em.estimate({"x": x, "y": 1 + x[::-1] ** 3 / 40}, ["x - t/4", "y - t^2"], {"t": 1})
    (best, _), (other, statistic) = fit.optima
    assert best["t"] > 0 > other["t"] and 0 < statistic - fit.statistic < THRESHOLD
    low, high = fit.interval("t")
    assert low < other["t"] and high > best["t"]
    assert fit.profile("t", [low, high]) == pytest.approx([THRESHOLD] * 2)


def test_the_profile_of_tilting_is_finite_on_the_boundary_of_the_hull():
    fit = em.estimate([0] * 9 + [1], "x - t", {"t": 0.5}, criterion="emme")
    assert fit.profile("t", [0, -0.1]) == pytest.approx([20 * math.log(10 / 9), math.inf])
    assert fit.interval("t")[0] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_poisson_scores_have_one_root(seed):
    numbers = np.random.default_rng(seed)
    x = numbers.uniform(20, 70, 40).round()
    y = numbers.poisson(np.exp(x / 20 - 1))
    fit = em.estimate({"x": x, "y": y}, POISSON, ORIGIN, criterion=["el", "emme"][seed % 2])
    assert [statistic < 1 for _, statistic in fit.optima].count(True) == 1
    assert "tie" not in str(fit)
    residuals = y - np.exp(fit.parameters["a"] + fit.parameters["b"] * x)
    assert [residuals.mean(), (x * residuals).mean()] == pytest.approx([0, 0], abs=1e-5)


def test_one_huge_observation_does_not_hide_an_equation():
    data = {"a": [1e20, 1, -2, 3, -1], "b": [1e20, 2, 1, 2, -1]}
    assert em.moment_test(data, ["a", "b"], criterion="emme", digits=9).df == 2
    with pytest.raises(em.UndecidedError, match="Ask for digits"):
        em.moment_test(data, ["a", "b"], criterion="emme")


def test_a_stationary_start_is_no_optimum():
    x = np.array([-3, -1, -0.5, 0.5, 1, 3])
    fit = em.estimate(x, ["x - t/10", "x^2 - 1 - t^2"], {"t": 0})
    assert [abs(optimum["t"]) > 1 for optimum, _ in fit.optima] == [True, True]


@pytest.mark.parametrize(
    ("data", "equations", "start", "expected"),
    [
        (
            {"x": range(100, 700, 100), "y": [1, 2, 3, 2, 5, 8]},
            POISSON,
            {"a": 1, "b": 1},
            [-0.2858191, 0.0038147],
        ),
        (range(3, 8), ["x - m", "x^2 - m^2*(1 + 1/k)"], {"m": 1, "k": 1}, [5, 12.5]),
    ],
)
def test_a_careless_start_finds_the_optimum(data, equations, start, expected):
    found = list(em.estimate(data, equations, start).parameters.values())
    assert found == pytest.approx(expected, abs=1e-7)


def test_a_common_mean_is_found_in_a_narrow_overlap():
    data = {"x": [0, 4.99, 2, 5.001, 3, 5.001], "y": [9, 4.999, 20, 4.999, 8, 7]}
    fit = em.estimate(data, ["x - m", "y - m"], {"m": 1})
    assert 4.999 <= fit.parameters["m"] <= 5.001
    groups = {"x": [0, 1, 2, 5.001, 4.999, 8, 9, 20, 10], "g": [0] * 4 + [1] * 5}
    fit = em.estimate(groups, ["g*(x - m)", "(1 - g)*(x - m)"], {"m": 1})
    assert 4.999 <= fit.parameters["m"] <= 5.001


def test_a_family_is_searched_across_a_pole():
    fit = em.Family([1, 2, 3], ["x - 1/t"], parameters={"t": 1}).lprojection([3, 2, 2])
    assert fit.parameters["t"] == pytest.approx(7 / 13)


def test_a_prior_can_identify_what_the_equations_do_not():
    family = em.Family([0, 1], "x - a - b", {"a": 0, "b": 1})
    fit = family.map([1, 3], "exp(-(a - b)^2)")
    assert list(fit.parameters.values()) == pytest.approx([3 / 8, 3 / 8])


@pytest.mark.parametrize(
    ("r", "expected"),
    [
        ("1 + x*t/10^30", [(1, 2)]),
        ("1 - x*t/10^30", [(2, 1)]),
        ("exp(x*t/10^50)", [(1, 2)]),
        ("exp(-(x - t)^2)", [(1, 2), (2, 1)]),
        ("sqrt(1 + t) * (1 + (x - t)^2)", [(1, 2), (2, 1)]),
    ],
)
def test_maxprob_under_a_moving_r_decides_ties_exactly(r, expected):
    fit = em.Family([0, 1], "x - t", {"t": 1}).maxprob(r, 3)
    assert (fit.types, fit.proved) == (expected, True)


def test_maxprob_says_when_floats_set_types_aside(monkeypatch):
    from exactmaxent.inference.families import scoring

    family = em.Family(range(3), "x - p", {"p": 1})
    proved = family.maxprob("(1 + p)^x", 60)
    monkeypatch.setattr(scoring, "_IN_BALLS", 100)
    screened = family.maxprob("(1 + p)^x", 60)
    assert (proved.proved, screened.proved) == (True, False)
    assert screened.types == proved.types and "float64" in screened.notes[0]


@pytest.mark.parametrize("digits", [5, 40])
@pytest.mark.parametrize("unit", ["1", "1e-40", "1e40"])
def test_a_certified_parameter_is_as_narrow_as_its_digits(unit, digits):
    x = [f"{k}{unit[1:]}" for k in (1, 2, 4, 9, 3)]
    equations = ["x - t", "x^2 - 3/2*t^2"]
    fits = (
        em.estimate(x, equations, {"t": unit}, digits=digits),
        em.Family(x, ["x - t", f"x^2 - 5*{unit}*t"], {"t": 1}).maxmaxent("1", digits=digits),
    )
    for fit in fits:
        assert fit.parameters["t"].arb().rel_accuracy_bits() >= digits * math.log2(10)


def test_only_a_proved_global_optimum_is_called_proved():
    x = [1, 2, 4, 9, 3]
    assert em.estimate(x, "x - t", {"t": 1}, digits=9).proved
    assert not em.estimate(x, "x - t", {"t": 1}).proved
    assert not em.estimate(x, "x - t^2", {"t": 1}, digits=9).proved
    assert [em.moment_test(x, "x - 3", digits=d).proved for d in (None, 9)] == [False, True]


FAMILY = em.Family(range(4), ["x - t", "x^2 - 2*t"], {"t": 1})


@pytest.mark.parametrize(
    "call",
    [
        lambda fit, budget: em.estimate(EIGHT, POISSON, ORIGIN, budget=budget),
        lambda fit, budget: fit.interval("b", budget=budget),
        lambda fit, budget: fit.profile("b", [1, 2, 3], budget=budget),
        lambda fit, budget: FAMILY.map([1, 0, 2, 3], "t", budget=budget),
        lambda fit, budget: FAMILY.maxprob("(1 + t)^x", 60, budget=budget),
        lambda fit, budget: FAMILY.maxprob([3, 1, 4, 1], list(range(2, 400)), budget=budget),
    ],
)
def test_a_budget_bounds_the_whole_call(call, clock):
    fit, start = em.estimate(EIGHT, LINE, ORIGIN), clock.now
    with pytest.raises(em.TooExpensiveError):
        call(fit, 0.2)
    assert clock.now - start < 0.22


def test_the_budget_of_an_estimate_bounds_its_intervals(clock):
    fit = em.estimate(EIGHT, LINE, ORIGIN, budget=0.2)
    with pytest.raises(em.TooExpensiveError, match=r"0\.2 s"):
        fit.interval("b")
    assert fit.interval("b", budget=1000)[0] < fit.parameters["b"]


def test_an_estimate_of_zero_on_a_large_scale_is_found_once():
    fit = em.estimate(np.array([-3, -1, 1, 3, 0]) * 1e9, ["x - m", "x^3 - m^3"], {"m": 0})
    assert [abs(optimum["m"]) < 100 for optimum, statistic in fit.optima if statistic < 1] == [True]


def test_rounding_makes_no_tie_among_billions_of_observations():
    counts = [10**9, 2 * 10**9, 10**9, 3 * 10**8]
    fit = em.estimate([1, 2, 4, 9], ["x - t", "x^2 - 1.5*t^2"], {"t": 1}, frequencies=counts)
    assert len(fit.optima) == 1


def test_a_change_of_sign_gives_a_tie():
    equations = ["x - m", "(x - m)^2 - s^2", "(x - m)^3"]
    family = em.Family([100, 200, 300, 700, 800, 1000], equations, {"m": 1, "s": 2})
    fit = family.maxmaxent([2, 1, 6, 2, 6, 5])
    assert sorted(s.theta[1] for s in fit.solutions) == pytest.approx([-323.242347, 323.242347])


def test_textbook_models_are_fitted_from_careless_starts():
    from hypothesis import settings
    from starts import outcome

    count = max(settings.default.max_examples // 5, 20)
    assert [fault for _, fault in map(outcome, range(count)) if fault] == []


def test_the_extra_starts_can_be_switched_off():
    x = np.arange(1.0, 6)
    fit = em.estimate(x, "x - t^2", {"t": -1}, restarts=False)
    assert [p["t"] for p, _ in fit.optima] == pytest.approx([-math.sqrt(3)])
    family = em.Family(x, "x - t^2", {"t": 1}, restarts=False)
    assert family.maxmaxent("1").parameters["t"] == pytest.approx(math.sqrt(3))
    with pytest.raises(em.Error, match="Allow restarts"):
        em.estimate(x, "x - t^2", {"t": 0}, restarts=False)


def test_a_start_on_a_pole_is_left():
    fit = em.Family([1, 2, 3], ["x - 1/t"], parameters={"t": 0}).lprojection([3, 2, 2])
    assert fit.parameters["t"] == pytest.approx(7 / 13)


def test_an_optimum_on_an_edge_is_found_and_named():
    x = [-1, -2, 3, -4, 0.5]
    fit = em.estimate(x, ["x - sqrt(t)", "x^2 - v"], {"t": 1, "v": 1})
    centred = em.moment_test(x, "x")
    assert fit.parameters == {"t": 0, "v": pytest.approx(centred.weights @ np.square(x), rel=1e-4)}
    assert fit.statistic == pytest.approx(centred.statistic) and "edge, at t = 0" in fit.notes[1]
    assert fit.interval("t")[0] == 0
    mean = em.Family([0, 1, 2], "x - t", {"t": 1})
    assert mean.map([1, 2, 3], "(t <= 1/2)").parameters["t"] == 0.5
    assert mean.lprojection([0, 0, 3], method="search").p == (0, 0, 1)


def test_a_test_where_the_slope_is_infinite():
    x = [-1, 2, 3, 4, 0.5]
    test = em.estimate(x, "x - sqrt(t)", {"t": 1}).test({"t": 0})
    assert test.statistic == pytest.approx(em.moment_test(x, "x").statistic)


def test_a_set_is_called_empty_only_if_that_is_shown():
    with pytest.raises(em.EmptySetError, match="Equation 2 has no parameter"):
        em.estimate([1, 2, 4], ["x - t", "x - 5"], {"t": 1})
    with pytest.raises(em.UndecidedError, match="does not show"):
        em.estimate([1, 2, 4], ["x - t", "x - t - 9"], {"t": 1})


def test_a_shared_sum_has_the_slopes_of_the_chain_rule():
    from exactmaxent.inference.estimating.equations import Equations

    random, index = np.random.default_rng(0), "(a + b*x + c^2*y)"
    formulas = [f"y - exp({index}/9)", f"x*sin{index} + d", f"a*{index} - d*c"]
    equations, columns = Equations(formulas, "abcd"), dict(x=EIGHT["x"], y=EIGHT["y"])  # noqa: C408
    w, theta = random.random(8), random.random(4)
    rises = [
        (equations.values(columns, 8, theta + h) - equations.values(columns, 8, theta - h)) @ w
        for h in 1e-6 * np.eye(4)
    ]
    assert equations.slopes(columns, w, theta, 1) == pytest.approx(np.array(rises).T / 2e-6)


@pytest.mark.parametrize(
    ("x", "y", "criterion", "name", "value"),
    [
        (
            [1.34, 0.46, 0.8, 0.31, 0.6, 0.41, 1.47, 1.88],
            [2.3, 1.45, 2.75, 0.81, 2.77, 2.5, 2.87, 0.67],
            *("emme", "a", -3.6),
        ),
        (
            [1.42, 0.25, 0.38, -0.43, -1.81, 0.37, 1.04, -0.41, 1.88, 0.5],
            [2.98, 1.5, 1.72, 1.22, -0.49, 2.32, 2.39, -0.69, 1.81, 2.18],
            *("el", "b", -2.2),
        ),
    ],
)
def test_a_far_hypothesis_finds_a_narrow_valley_and_warns(x, y, criterion, name, value):
    data = {"x": np.array(x), "y": np.array(y)}
    fit = em.estimate(data, LINE, ORIGIN, criterion=criterion)
    far, near = fit.test({name: value}), fit.test({name: fit.parameters[name] + 0.1})
    assert far.statistic == pytest.approx(brute_profile(data, criterion, name, value), abs=0.01)
    assert "p-value is then larger" in str(far)
    assert not near.notes
    assert near.degrees_of_freedom == near.df == 1
