"""The rate plot, where bars stand, typeset titles, and bounds that say nothing."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import exactmaxent as em

COIN = em.Problem(q=["1 - a", "a"], x=[0, 1], where="E[x] == u", parameters={"a": 0.3, "u": 0.6})


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_the_rate_stands_beside_its_legendre_transform():
    left, right = Figure().subplots(1, 2)
    assert em.plot_rate(COIN, u=(-0.25, 1.25), ax=(left, right)) is left
    left.figure.draw_without_rendering()
    u, rate = left.get_lines()[0].get_xydata().T
    assert np.array_equal(np.isnan(rate), (u < 0) | (u > 1)) and {0, 1} <= set(u)
    u, rate = u[(u > 0) & (u < 1)], rate[(u > 0) & (u < 1)]
    expected = u * np.log(u / 0.3) + (1 - u) * np.log((1 - u) / 0.7)
    np.testing.assert_allclose(rate, expected, atol=1e-7)
    slope, log_z = right.get_lines()[0].get_xydata().T
    np.testing.assert_allclose(log_z, np.log(0.7 + 0.3 * np.exp(slope)), atol=1e-7)
    assert left.get_legend_handles_labels()[1][1:] == [
        r"$I = \infty$",
        "$u = 0.6$",
        r"tangent of slope $\lambda = 1.253$",
    ]


def test_a_parameter_that_is_no_mean_has_a_curve_and_no_transform():
    left, right = Figure().subplots(1, 2)
    a, rate = em.plot_rate(COIN, a=[0.2, 0.4, 0.6], ax=[left, right]).get_lines()[0].get_data()
    np.testing.assert_allclose(rate, [float(em.idivergence([3, 2], [x, 1 - x])) for x in a])
    assert not right.get_lines() and "There is no log Z" in left.texts[0].get_text()


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({}, "needs one parameter"),
        ({"v": (0, 1)}, "Unknown parameter 'v'"),
        ({"u": 1}, "two different ends"),
        ({"u": np.array(1.0)}, "two different ends"),
        ({"u": (0, 10**400)}, "beyond 1e300"),
        ({"u": (2, 3)}, "empty at every u"),
        ({"a": (0, 2)}, "At a = 2: Entry 1 of q"),
    ],
)
def test_a_faulty_range_is_named(ranges, message, ax):
    with pytest.raises(em.Error, match=message):
        em.plot_rate(COIN, ax=ax, **ranges)


def test_the_range_of_a_mean_is_found(ax):
    spin = em.Problem(x=["-sqrt(2)", 0, 1], where="E[x] + 1 == c", parameters={"c": 1})
    c, rate = em.plot_rate(spin, ax=ax).get_lines()[0].get_data()
    np.testing.assert_allclose([c[0], c[-1], rate[0]], [1 - 2**0.5, 2, np.log(3)])


@pytest.mark.parametrize(
    ("x", "places", "labels"),
    [
        ([4, -1, 0.5], [-1, 0.5, 4], ["−1", "0.5", "4"]),
        ([1000, 0, 1], [1, 2, 3], ["0", "1", "1000"]),
        ({"colour": ["red", "red", "blue"]}, [1, 2, 3], ["red", "red", "blue"]),
    ],
)
def test_bars_stand_at_the_values(x, places, labels, ax):
    q, limit = em.plot_bars(em.Problem([1, 2, 3], x), ax=ax).containers
    assert [bar.get_x() + bar.get_width() for bar in q] == pytest.approx(places)
    assert [label.get_text() for label in ax.get_xticklabels()] == labels
    ratios = [1, 2, 3] if "red" in labels else [2, 3, 1]
    np.testing.assert_allclose(6 * limit.datavalues, ratios)


@pytest.mark.parametrize(
    "where",
    [
        "abs(p1 - p2) <= 1e-3 and E[sqrt(x)/log(x + 1, 2)] != 1",
        "not (H(p) > 1 or I(p, q) >= log2(3)^2)",
        "E[x > 1] >= min(p1, exp(-a)) + Var[my_y]",
    ],
)
def test_a_title_is_mathematics(where, ax):
    from exactmaxent.plots.captions import title

    problem = em.Problem(x={"x": [1, 2], "my_y": [0, 1]}, where=where, parameters={"a": "1/3"})
    text, is_math = title(problem, 10**6)
    assert is_math and text.endswith("$n = 10^{6}$") and r"$a = \frac{1}{3}$" in text


def test_a_bound_that_says_nothing_is_not_shown():
    die = em.Problem(x=range(1, 7), where="E[x] == 4.5")
    early, late = em.verify("sanov", die, [2, 1000]).table().data()["rows"]
    assert (early["lower"], early["upper"], early["within"]) == (None, None, None)
    assert float(late["lower"]["decimal"]) > 0 and late["within"]
    nearness = em.verify("clln", die, [10, 20])
    assert nearness.data()["columns"] == ["n", "probability", "lower", "within"]  # as exported
    nearness = nearness.table()
    assert nearness.columns[1:] == ("probability",) and "says nothing" in nearness.notes[-1]
    rows = em.verify("maxprob", die, [2, 100]).table().data()["rows"]
    assert [row["bound"] is None for row in rows] == [True, False]
