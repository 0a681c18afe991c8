"""`regress`, against statsmodels and against the same equations written by hand."""

import pickle

import numpy as np
import pytest
from r_data import PLANT_GROWTH
from scipy.optimize import linprog, minimize
from starts import statistic

import exactmaxent as em
from exactmaxent.inference.regression.separation import _is_separated

MEANS = {"gaussian": "({})", "binomial": "1/(1 + exp(-({})))", "poisson": "exp({})"}
THRESHOLD = 3.841458820694124


def simulated(family, size=80, seed=0):
    random = np.random.default_rng(seed)
    x, z, shock = random.normal(size=(3, size))
    colour = random.choice(["red", "blue", "green"], size)
    eta = 0.5 * x + 0.4 * (colour == "red")
    y = {
        "gaussian": eta + shock,
        "binomial": 1.0 * (random.random(size) < 1 / (1 + np.exp(-eta))),
        "poisson": 1.0 * random.poisson(np.exp(eta)),
    }[family]
    return {"y": y, "x": 50 + 10 * x, "z": x + z, "colour": colour, "v": random.gamma(3, size=size)}


@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize(("size", "weights"), [(80, None), (80, "v"), (40000, None)])
def test_estimates_and_covariance_are_those_of_a_glm_with_robust_errors(family, size, weights):
    import statsmodels.api as sm

    data = simulated(family, size)
    fit = em.regress(data, "y", ["log(x)", "colour"], family=family, weights=weights)
    assert list(fit.parameters) == ["intercept", "log(x)", "colour[green]", "colour[red]"]
    x = np.c_[np.ones(size), np.log(data["x"]), data["colour"] == "green", data["colour"] == "red"]
    law = getattr(sm.families, family.title())()
    peer = sm.GLM(data["y"], x, law, var_weights=data.get(weights)).fit(cov_type="HC0", tol=1e-12)
    assert list(fit.parameters.values()) == pytest.approx(peer.params, rel=1e-8)
    assert fit.covariance == pytest.approx(peer.cov_params(), rel=1e-6)
    assert (fit.statistic, fit.df, fit.pvalue, fit.preface()) == (0, 0, None, ())


@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize("criterion", ["el", "emme"])
@pytest.mark.parametrize("instruments", [None, ["z", "z^2"]])
def test_a_regression_is_the_estimate_of_its_equations(family, criterion, instruments):
    data = simulated(family, 120, 1)
    options = {"family": family, "instruments": instruments, "weights": data["v"]}
    fit = em.regress(data, "y", ["x"], criterion=criterion, **options)
    residual = f"v*(y - {MEANS[family].format('a + b*x')})"
    equations = [f"{z}*{residual}" for z in ("1", *(instruments or ["x"]))]
    written = em.estimate(data, equations, {"a": 0, "b": 0}, criterion=criterion, restarts=False)
    for ours, theirs in (
        (list(fit.parameters.values()), list(written.parameters.values())),
        (fit.covariance, written.covariance),
        (fit.interval("x"), written.interval("b")),
        (fit.multipliers, written.multipliers),
        (fit.test({"x": 0.02}).multipliers, written.test({"b": 0.02}).multipliers),
        ((fit.statistic, fit.df), (written.statistic, written.df)),
    ):
        assert ours == pytest.approx(theirs, rel=1e-4, abs=1e-8)


def test_plant_growth_has_an_effect_of_the_group():
    fit = em.regress(PLANT_GROWTH, "weight", ["group"])
    test = fit.test({"group[trt1]": 0, "group[trt2]": 0})
    assert (test.statistic, test.df) == (pytest.approx(11.7339470, abs=1e-7), 2)
    assert test.pvalue == pytest.approx(np.exp(-test.statistic / 2))
    assert fit.test({"group": 0}) == test
    means = (test.weights * PLANT_GROWTH["weight"]).reshape(3, 10).sum(axis=1)
    assert np.ptp(means / test.weights.reshape(3, 10).sum(axis=1)) < 1e-9


@pytest.mark.parametrize("size", [60, 3000])
def test_the_table_agrees_with_a_profile_by_scipy(size):
    data = simulated("poisson", size, 2)
    fit = em.regress(data, "y", ["x", "z"], family="poisson")
    x = np.c_[np.ones(size), data["z"], data["x"] - 50]

    def profile(slope):
        def excess(free):
            with np.errstate(all="ignore"):
                return statistic(x * (data["y"] - np.exp(x @ [*free, slope]))[:, None], "el")

        return minimize(excess, [0.1, 0], tol=1e-3).fun

    _, _, _, lower, upper, pvalue = fit.table().rows[1]
    assert [profile(lower), profile(upper)] == pytest.approx([THRESHOLD] * 2, abs=1e-4)
    test = fit.test({"x": 0})
    assert (test.statistic, test.pvalue) == pytest.approx((profile(0), pvalue), rel=1e-3)


def test_uncentred_terms_change_no_slope():
    data = simulated("gaussian")
    near, far = (em.regress(data, "y", [f"x + {shift}", "z"]) for shift in (-50, 10**6))
    for a, b in zip(near.table().rows[1:], far.table().rows[1:], strict=True):
        assert a[1:] == pytest.approx(b[1:], rel=1e-5)


def test_weights_of_zero_and_frequencies_stand_for_rows():
    data, counts = simulated("poisson", 40), np.arange(40) % 3
    long = {name: np.repeat(column, counts) for name, column in data.items()}
    fits = [
        em.regress(long, "y", ["x"], family="poisson", weights="v*(z > -1)"),
        em.regress(data, "y", "x", family="poisson", weights=7 * data["v"] * (data["z"] > -1),
                   frequencies=counts),
    ]  # fmt: skip
    assert fits[0].interval("x") == pytest.approx(fits[1].interval("x"))
    assert ((fits[1].weights > 0) == (counts * (data["z"] > -1) > 0)).all()


def test_digits_certify_a_regression():
    data = {"x": [1, 2, 3, 4, 5, 6], "g": list("ababab"), "beta_0": [1, 3, 2, 6, 4, 9]}
    fit = em.regress(data, "beta_0", ["x", "g"], digits=30)
    assert fit.proved and em.Exact(9, 8) in fit.parameters["x"]


def test_a_regression_survives_pickling_and_compiles(compile_latex):
    data = {"y": PLANT_GROWTH["weight"], "a_b %": ["&", "$"] * 15}
    fit = em.regress(data, "y", ["`a_b %`"])
    assert pickle.loads(pickle.dumps(fit)).interval("intercept") == fit.interval("intercept")
    derivation = em.derive(fit).latex(document=True)
    compile_latex(derivation.replace(r"\end{document}", fit.latex() + r"\end{document}"))


LOGIT = simulated("binomial")
LOGIT["rare"] = np.where((LOGIT["y"] == 0) & (LOGIT["z"] > 0.5), "a", LOGIT["colour"])
LOGIT["gap"] = np.where(np.arange(80) == 6, np.nan, LOGIT["x"])
LOGIT["typed"] = ["?", *map(str, range(79))]
LOGIT["few"], LOGIT["marked"] = ["0", "1", "?", "1"] * 20, ["a", "b", "NA", "b"] * 20
LOGIT["lone"] = ["a", *["b"] * 79]


@pytest.mark.parametrize(
    ("response", "terms", "options", "message"),
    [
        ("x > 52", ["z", "x", "v"], {"family": "binomial"}, "The term x separates"),
        ("z > v - 3", ["z", "x", "v"], {"family": "binomial"}, "combination of z, v separates"),
        ("y", ["x", "rare"], {"family": "binomial"}, "The term rare separates"),
        ("y", ["rare", "x"], {"family": "poisson"}, "The term rare separates"),
        ("y", ["rare", "x*0 + z"], {"weights": "v - 3"}, "cannot be negative"),
        ("y", ["rare"], {}, "rows that rare picks out are fitted exactly"),
        ("2*x - z", ["x", "z"], {}, "exactly"),
        ("y", ["x", "v", "z", "x - 2*z"], {}, r"x - 2\*z is collinear with x, z and"),
        ("y", ["colour", "colour == 'blue'"], {}, r"with colour\[green\], colour\[red\]"),
        ("y", ["x > 0"], {}, "x > 0 is constant"),
        ("y", ["x + 1e9"], {}, "Subtract a constant"),
        ("y", ["x*1e200"], {}, "units"),
        ("y", ["gap"], {}, "row 7 of column 'gap' is missing"),
        ("y", ["x"], {"weights": LOGIT["gap"]}, "row 7 of the weights is missing"),
        ("y", ["typed"], {}, r"'typed' holds '\?' at observation 1, but otherwise numbers"),
        ("typed", ["x"], {}, "at observation 1, but otherwise numbers"),
        ("y", ["few"], {}, r"holds '\?' at observation 3, but otherwise numbers"),
        ("y", ["marked"], {}, "holds 'NA' at observation 3, which marks a missing value"),
        ("y", "x + z", {}, r"one coefficient for the whole sum.*\(x \+ z\)"),
        ("y", ["lone"], {}, "one row of the column 'lone'"),
        ("y", ["log(z)"], {}, r"log\(z\) is undefined at observation"),
        ("y", ["colur"], {}, "Did you mean 'colour'"),
        ("y", ["x", "x"], {}, "Give it once"),
        ("y", ["__import__('os')"], {}, "Unknown function"),
        ("y", [1], {}, "must be a list"),
        ("colour", ["x"], {}, "is text"),
        ("x", ["z"], {"family": "binomial"}, "between 0 and 1"),
        ("y", ["x"], {"family": "logit"}, "Unknown family"),
        ("y", ["x", "v"], {"instruments": ["z"]}, "its own instrument"),
    ],
)
def test_a_fault_is_named(response, terms, options, message):
    with pytest.raises(em.InputError, match=message):
        em.regress(LOGIT, response, terms, **options)


def test_an_instrument_that_says_nothing_is_named():
    data = {"y": [1, 5, 2, 7, 3, 1, 0, 4], "x": [0, 0, 1, 1] * 2, "z": [0, 1] * 4}
    with pytest.raises(em.InputError, match="say nothing of x"):
        em.regress(data, "y", ["x"], instruments=["z"])
    with pytest.raises(em.Error, match=r"without end|do not identify"):  # no root at infinity
        em.estimate(data, ["y - a - b*x", "z*(y - a - b*x)"], {"a": 0, "b": 0})


def test_a_steep_fit_is_no_separation():
    data = {"x": [-900, -3, -2, -1, 0, 1, 2, 3, 900], "y": [0, 0, 0, 1, 0, 1, 1, 1, 1]}
    assert em.regress(data, "y", ["x"], family="binomial").statistic == 0


def test_separation_is_found_where_a_linear_program_finds_it():
    random, answers = np.random.default_rng(0), []
    for k in range(120):
        shape = random.integers(1, 4), random.integers(8, 25)
        x = random.integers(0, 3, shape) if k % 2 else np.exp(random.normal(0, 2, shape))
        signs = np.where(random.logistic(size=shape[1]) < 2 * x[0] - 2, 1, -1)
        signed = np.r_[np.ones((1, shape[1])), x] * signs
        program = linprog(0 * signs, A_eq=signed, b_eq=0 * signed[:, 0], bounds=(1, None))
        answers.append(program.status == 2)
        assert _is_separated(signed) == answers[-1]
    assert 20 < sum(answers) < 100


def test_numbers_may_code_categories():
    import pandas as pd

    codes = np.array([-1, 2, 10, 2] * 20)
    data = LOGIT | {"g": codes, "kind": pd.Categorical(codes)}
    plain = em.regress(data, "x", ["g == 2", "g == 10"])
    for term, name in (("category(g)", "g"), ("kind", "kind")):
        fit = em.regress(data, "x", [term])
        assert list(fit.parameters) == ["intercept", f"{name}[2]", f"{name}[10]"]
        assert fit.covariance == pytest.approx(plain.covariance)
        assert f"relative to {name}[-1]." in fit.notes[-1] and fit.test({name: 0}).df == 2
    exact = em.regress(data, "x", ["category(g)"], digits=12).parameters["g[2]"]
    assert float(exact) == pytest.approx(plain.parameters["g == 2"])
    assert len(em.regress(data, "x", ["category(marked)", "(z + v)", "v + 1"]).parameters) == 5


def test_a_few_groups_are_a_small_sample_unless_their_trials_are_counted():
    dose, dead = [1, 2, 3, 4, 5], np.array([2, 8, 15, 23, 27])
    ratios = em.regress({"x": dose, "y": dead / 30}, "y", "x", family="binomial")
    trials = {"x": dose * 2, "y": [1] * 5 + [0] * 5, "n": np.r_[dead, 30 - dead]}
    counted = em.regress(trials, "y", "x", family="binomial", frequencies="n")
    assert counted.parameters == pytest.approx(ratios.parameters)
    assert "only 5 observations" in ratios.notes[-1] and not counted.notes


def test_no_p_value_of_a_fit_prints_as_zero():
    outside = em.regress(LOGIT, "x", []).table()
    assert outside.rows[0][-1] == "no weights" and "true hypothesis" in str(outside)
    fit = em.estimate([-1, 50, 51], "x - t", {"t": 1}, frequencies=[1, 400, 400])
    for table in (fit.table(), fit.test({"t": 0}).table()):
        assert "<1e-300" in str(table) and table.data()["rows"][0]["p-value"] == 0


def test_a_table_leaves_blank_what_its_budget_does_not_cover(clock):
    fit = em.regress(LOGIT, "y", ["x", "z"], family="binomial")
    table = fit.table(budget=0.05)
    assert table.rows[-1][3:] == (None,) * 3 and "left blank" in table.notes[-1]
    assert None not in fit.table(budget=10**6).rows[-1]


def test_the_region_ends_where_the_joint_test_rejects():
    from matplotlib.figure import Figure

    fit = em.regress(simulated("poisson", 400), "y", ["x", "z"], family="poisson")
    curve = em.plot_region(fit, ["z", "x"], level=0.9, ax=Figure().add_subplot()).lines[0]
    pvalues = [fit.test({"z": z, "x": x}).pvalue for z, x in curve.get_xydata()[::7]]
    assert pvalues == pytest.approx([0.1] * 9, abs=1e-6)
    with pytest.raises(em.InputError, match="two parameters"):
        em.plot_region(fit)
