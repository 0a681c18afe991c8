"""Tests given a set, and tests of independence, against sums over every outcome."""

import os
import random
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from pvalues import KINDS, defined
from reference import assert_encloses, polya, simplex
from scipy import stats

import exactmaxent as em
from exactmaxent.inference.contingency import cell_keys, partial_tables

SEEDS = range(int(os.environ.get("EXAMPLES", "45")))
JOBS = [[1, 3, 10, 6], [2, 3, 10, 7], [1, 6, 14, 12], [0, 1, 9, 11]]


def random_table(rng, shapes, top):
    height, width = rng.choice(shapes)
    table = [[rng.randint(0, top) for _ in range(width)] for _ in range(height)]
    table[0][0] += 1
    return table


@pytest.mark.parametrize("value_bits", [41, 12])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_network_agrees_with_the_enumeration(seed, value_bits, monkeypatch):
    """Keys of 12 bits merge unequal values and leave many tables in doubt."""
    monkeypatch.setattr(cell_keys, "VALUE_BITS", value_bits)
    rng, kind = random.Random(seed), KINDS[seed % 3]
    shapes, top = rng.choice([([(2, 2), (2, 3)], 60), ([(3, 3), (2, 5)], 7), ([(4, 4), (3, 5)], 2)])
    table = random_table(rng, shapes, top)
    exact = em.table_test(table, statistic=kind, method="enumerate")
    found = em.table_test(table, statistic=kind, method="network")
    assert (found.pvalue, found.mid_pvalue) == (exact.pvalue, exact.mid_pvalue)
    digits = rng.choice([2, 6, 12, 30])
    found = em.table_test(table, statistic=kind, method="network", digits=digits)
    for ball, value in ((found.pvalue, exact.pvalue), (found.mid_pvalue, exact.mid_pvalue)):
        assert_encloses(ball, Fraction(int(value.numerator), int(value.denominator)), digits)


@pytest.mark.parametrize(
    ("table", "pvalue"),
    [
        ([[7, 2], [3, 9]], "0.0299731228524"),
        (JOBS, "0.782684939"),
        ([[12, 8, 15, 9], [7, 14, 6, 11], [10, 9, 13, 4], [5, 12, 8, 16]], "0.0444432"),
        ("5,1,2,0,3; 1,4,2,3,1; 2,2,6,1,1; 0,3,1,5,2; 3,1,1,2,6", "0.0276411"),
        ("9,4,6,2,7,3,8,5; 3,8,5,7,2,6,4,6; 5,3,8,6,4,9,2,4", "0.155492"),
    ],
)
def test_pvalues_are_those_of_fisher_test_in_r(table, pvalue):
    assert str(em.table_test(table, digits=len(pvalue.lstrip("0."))).pvalue) == pvalue


@pytest.mark.parametrize("table", [[[10200, 489800], [10000, 490000]], [[300, 20], [25, 280]]])
def test_two_by_two_tables_agree_with_scipy(table):
    found = em.table_test(table, digits=10)
    assert float(found.pvalue) == pytest.approx(stats.fisher_exact(table).pvalue, 1e-7, 0)


@pytest.mark.parametrize(("kind", "power"), [("chi2", 1), ("llr", 0)])
def test_the_asymptotic_test_agrees_with_scipy(kind, power):
    ours, theirs = (
        em.table_test(JOBS, statistic=kind, digits=8),
        stats.chi2_contingency(JOBS, lambda_=power),
    )
    assert float(ours.statistic) == pytest.approx(theirs.statistic)
    assert float(ours.asymptotic_pvalue) == pytest.approx(theirs.pvalue)
    assert ours.degrees_of_freedom == theirs.dof


def test_a_table_is_read_in_any_form():
    rows = [[3, 1, 0], [1, 4, 0]]
    frame = pd.DataFrame(rows, index=["f", "m"], columns=["a", "b", "c"])
    forms = np.array(rows), frame, frame.T.to_dict(), "3,1,0;1,4,0", np.array(rows, float).T
    assert {em.table_test(form).pvalue for form in forms} == {em.Exact(13, 63)}
    for levels in ([1, 2, 1, 2], list("xyxy")):
        cells = pd.DataFrame({"sex": list("ffmm"), "grade": levels, "people": [3, 1, 1, 4]})
        assert em.table_test(cells).pvalue == em.Exact(13, 63)
    problem = em.Problem(axes={"a": 2, "b": 3}, margins=rows)
    assert em.multinomial_test(rows, problem).pvalue == em.Exact(13, 63)
    assert em.multinomial_test(rows, problem, method="enumerate").pvalue == em.Exact(13, 63)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([1, 2, 3], "rows and columns"),
        ([[1, 2], [3]], "differ in length"),
        ([[1, -2], [3, 4]], "row 1 and column 2"),
        ([[1, 2], [3.5, 4]], "row 2 and column 1"),
        ([[0, 0], [0, 0]], "nothing to test"),
        (pd.DataFrame({"arm": ["a", "b"], "yes": [7, 3], "no": [2, 9]}), "set_index"),
        (pd.DataFrame({"x": [7, 7], "y": [2, 9], "z": [1, 4]}), "to_numpy"),
        (pd.DataFrame({"sex": ["f", "f", "m"], "vote": ["x", "y", "x"]}), "crosstab"),
    ],
)
def test_a_bad_table_is_refused(table, message):
    with pytest.raises(em.InputError, match=message):
        em.table_test(table)


def genotypes(alleles):
    return em.Problem(q=[1, 2, 1], x=[0, 1, 2], where=f"E[x] == {alleles}/n")


def test_hardy_weinberg_expects_the_counts_of_the_observed_allele_frequency():
    assert (
        str(em.multinomial_test([1469, 138, 5], genotypes(148), digits=9).pvalue) == "0.382518667"
    )
    observed, p = (14, 5, 6), Fraction(17, 50)
    expected = [25 * (1 - p) ** 2, 50 * p * (1 - p), 25 * p * p]
    weights = {k: polya([1, 2, 1], 0, k) for k in simplex(25, 3) if k[1] + 2 * k[2] == 17}
    for kind, power in (("chi2", 1), ("llr", 0)):
        test = em.multinomial_test(observed, genotypes(17), statistic=kind)
        assert [test.pvalue, test.mid_pvalue] == defined(kind, weights, observed, expected)[:2]
        limit = stats.power_divergence(observed, list(map(float, expected)), 1, lambda_=power)
        assert float(test.asymptotic_pvalue) == pytest.approx(limit.pvalue)


def test_hardy_weinberg_on_a_million_genotypes_is_near_its_limit():
    test = em.multinomial_test([640200, 319600, 40200], genotypes(400000), digits=8)
    assert float(test.mid_pvalue) == pytest.approx(float(test.asymptotic_pvalue), 0.02)


def test_irrational_expected_counts_serve_all_but_chi2():
    problem = em.Problem(x=[0, 1, 2], where="E[x] == 7/n")
    fitted = [10 * float(p) for p in em.iprojection(em.Problem(x=[0, 1, 2], where="E[x] == 0.7")).p]
    found = em.multinomial_test([6, 1, 3], problem, statistic="llr").statistic
    assert float(found) == pytest.approx(
        stats.power_divergence([6, 1, 3], fitted, lambda_=0).statistic
    )
    with pytest.raises(em.InputError, match="not known to be rational"):
        em.multinomial_test([6, 1, 3], problem, statistic="chi2")
    with pytest.raises(em.InputError, match="outside the problem's set"):
        em.multinomial_test([6, 2, 2], problem)


def test_dependent_laws_and_tables_past_the_memory_are_refused(monkeypatch):
    with pytest.raises(em.InputError, match="does not apply to Gibbs weights"):
        em.multinomial_test([3, 1], em.Problem(x=[-1, 1], gibbs="E[x]^2"))
    monkeypatch.setattr(partial_tables, "_ROOM", 10**4)
    with pytest.raises(em.TooExpensiveError, match="Merge rare levels"):
        em.table_test(JOBS)
