"""Exact multinomial tests, against the definition in Fractions."""

import math
import pickle
from fractions import Fraction

import pytest
from hypothesis import given
from pvalues import KINDS, defined
from reference import assert_encloses, generators, multinomial, random_q, random_type, simplex
from scipy import stats

import exactmaxent as em
from exactmaxent.finite.convex import level

MENDEL = [315, 108, 101, 32], [9, 3, 3, 1]


@given(generators)
def test_pvalues_agree_with_the_definition(rng):
    m = rng.randint(1, 8)
    n = rng.randint(1, {1: 9, 2: 150, 3: 40, 4: 18, 5: 11, 6: 8}.get(m, 6))
    q, kind = random_q(rng, m), rng.choice(KINDS)
    weights = {k: w for k in simplex(n, m) if (w := multinomial(q, k))}
    counts = rng.choices(list(weights), rng.choice([None, list(weights.values())]))[0]
    pvalue, mid, _ = defined(kind, weights, counts, q)
    with pytest.MonkeyPatch.context() as patch:  # small problems must reach every branch
        patch.setattr(level, "_QUICK", rng.choice([0, 0, 1]))
        patch.setattr(level, "_SHORT_BITS", 0)
        method = "enumerate" if rng.random() < 0.1 else None
        found = em.multinomial_test(counts, q, statistic=kind, method=method)
        assert (found.pvalue, found.mid_pvalue) == (pvalue, mid)
        found = em.multinomial_test(counts, q, statistic=kind, digits=12)
        assert_encloses(found.pvalue, pvalue, 12)
        assert_encloses(found.mid_pvalue, mid, 12)


@given(generators)
def test_enclosures_hold_the_exact_pvalue_at_larger_n(rng):
    m, kind = rng.randint(2, 3), rng.choice(KINDS)
    q = [rng.randint(1, 10 ** rng.randint(1, 6)) for _ in range(m)]
    counts = random_type(rng, rng.randint(100, 600 if m == 2 else 130), m)
    exact = em.multinomial_test(counts, q, statistic=kind)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(level, "_SHORT_BITS", 0)
        rounded = em.multinomial_test(counts, q, statistic=kind, digits=20)
    assert_encloses(rounded.pvalue, exact.pvalue, 20)
    assert_encloses(rounded.mid_pvalue, exact.mid_pvalue, 20)


@pytest.mark.parametrize(
    ("counts", "q", "kind", "pvalue"),
    [
        ((5, 2, 1), (1, 2, 1), "probability", Fraction(157, 2048)),
        ((5, 2, 1), (1, 2, 1), "chi2", Fraction(61, 1024)),
        ((5, 2, 1), (1, 2, 1), "llr", Fraction(291, 2048)),
        ((39, 1, 0), None, "probability", Fraction(1, 3**35)),
        ((1, 4, 1), ("1/2", "1/3", "1/6"), "probability", Fraction(163, 864)),
        ((9999, 1, 0, 0), None, "llr", Fraction(4 + 12 * 10**4, 4**10**4)),
    ],
)
def test_ties_are_decided_exactly(counts, q, kind, pvalue):
    assert em.multinomial_test(counts, q, statistic=kind).pvalue == pvalue


@pytest.mark.parametrize(
    ("kind", "mendel", "tiny"),
    [
        ("probability", "0.93822202", "2.05250718e-10"),
        ("chi2", "0.92719147", "6.11526880e-11"),
        ("llr", "0.92613214", "2.28983089e-10"),
    ],
)
def test_reference_values(kind, mendel, tiny):
    assert f"{em.multinomial_test(*MENDEL, statistic=kind).pvalue:.8f}" == mendel
    assert f"{em.multinomial_test([45, 5, 10], statistic=kind, digits=15).pvalue:.8e}" == tiny


@pytest.mark.parametrize(("kind", "power"), [("chi2", "pearson"), ("llr", "log-likelihood")])
def test_the_asymptotic_pvalue_agrees_with_scipy(kind, power):
    found = em.multinomial_test([*MENDEL[0], 0], [*MENDEL[1], 0], statistic=kind)
    value, tail = stats.power_divergence(
        MENDEL[0], [556 * w / 16 for w in MENDEL[1]], lambda_=power
    )
    assert float(found.statistic) == pytest.approx(value, rel=1e-10)
    assert float(found.asymptotic_pvalue) == pytest.approx(tail, rel=1e-10)
    assert found.degrees_of_freedom == 3 and pickle.loads(pickle.dumps(found)) == found


def test_the_asymptotic_pvalue_of_the_probability_is_close_at_large_n():
    found = em.multinomial_test([5100, 2950, 1950], [5, 3, 2], digits=6)
    assert float(found.asymptotic_pvalue) == pytest.approx(float(found.pvalue), rel=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_a_perfect_fit_and_an_impossible_one(kind):
    found = em.multinomial_test([6, 3, 0], [2, 1, 0], statistic=kind)
    assert found.pvalue == found.asymptotic_pvalue == 1
    found = em.multinomial_test([6, 3, 1], [2, 1, 0], statistic=kind)
    assert found.pvalue == found.mid_pvalue == found.asymptotic_pvalue == 0
    assert found.statistic == (0 if kind == "probability" else math.inf)


@given(generators)
def test_the_tails_of_two_letters_enclose_the_exact_pvalue(rng):
    q, n = [rng.randint(1, 3), 0, rng.randint(1, 3)], rng.randint(1, 400)
    k = rng.choice([rng.randint(0, n), min(n * q[0] // sum(q) + rng.randint(0, 1), n)])
    options = {"counts": [k, 0, n - k], "q": q, "statistic": rng.choice(KINDS)}
    exact = em.multinomial_test(**options)
    found = em.multinomial_test(**options, digits=10, method="two-tails")
    assert_encloses(found.pvalue, exact.pvalue, 10)
    assert_encloses(found.mid_pvalue, exact.mid_pvalue, 10)


def test_two_letters_are_tested_at_any_n():
    found = em.multinomial_test([10**12, 10**12 + 3 * 10**6], digits=10)
    assert float(found.pvalue) == pytest.approx(float(found.asymptotic_pvalue), rel=1e-5)


def test_a_test_that_is_too_large_is_refused_with_its_estimate():
    with pytest.raises(em.TooExpensiveError, match=r"on 30 letters .* would take about \S+ years"):
        em.multinomial_test(range(1000, 1030), range(500, 530)[::-1])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([0, 0], [1, 1]), {}, "Every count is 0"),
        (([1, 2], [1, 1, 1]), {}, "2 counts, but 3 letters"),
        (([1, 2.5], [1, 1]), {}, "Count 2"),
        (([1, 2], [0.3, 0.3]), {}, "sums to 0.6"),
        (([1, 2],), {"statistic": "chi"}, "Did you mean 'chi2'"),
    ],
)
def test_bad_input_names_its_cause(arguments, options, message):
    with pytest.raises(em.InputError, match=message):
        em.multinomial_test(*arguments, **options)
