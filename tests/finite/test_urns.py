"""Urns at finite n. `trust/differential.py` compares every route with their definition."""

import pickle
from fractions import Fraction
from math import comb

import pytest
from hypothesis import given
from reference import assert_encloses, generators, random_urn
from scipy import stats

import exactmaxent as em
from exactmaxent.budget import Budget
from exactmaxent.finite.questions import working_set
from exactmaxent.finite.sums import bose_einstein, contiguity, line_sums

INEQUALITIES = ("==", "<=", ">=", "<")


@given(generators)
def test_routes_agree_at_larger_n(rng):
    m, n = rng.randint(2, 4), rng.randint(60, 200)
    urn, add = random_urn(rng, m, n)
    x = [rng.randrange(5) for _ in range(m)]
    where = f"E[x] {rng.choice(INEQUALITIES)} {rng.randint(min(x) * n, max(x) * n)}/{n}"
    if m == 4:
        where = where.replace("<=", "==").replace(">=", "==").replace("<", "==")
    problem = em.Problem(urn=urn, add=add, x=x, where=where)
    mass = em.probability(problem, n, method="enumerate")
    assert em.probability(problem, n) == mass
    if mass and em.count(problem, n) < 5000:
        assert em.maxprob(problem, n).types == em.maxprob(problem, n, method="enumerate").types


@given(generators)
def test_each_generating_function_agrees_with_enumeration(rng):
    m = rng.randint(2, 6)
    n = rng.randint(1, {2: 60, 3: 40, 4: 20}.get(m, 9))
    (urn, add), x = random_urn(rng, m, n), [rng.randrange(rng.choice([3, 7])) for _ in range(m)]
    low, high = sorted(rng.randint(min(x) * n, max(x) * n) for _ in range(2))
    where = rng.choice([f"n*E[x] == {low}", f"n*E[x] >= {high}", f"{low} <= n*E[x] <= {high}"])
    working = working_set(em.Problem(urn=urn, add=add, x=x, where=where), n, Budget())
    order = rng.randint(0, 2)
    for route in contiguity, bose_einstein:
        if plan := route.plan(working, order):
            assert plan.run(0).flat() == line_sums.plan(working, order).run(0).flat()


@given(generators)
def test_pmf_agrees_with_scipy(rng):
    urn = [rng.randint(1, 30) for _ in range(rng.randint(2, 5))]
    counts = [rng.randint(i == 0, a) for i, a in enumerate(urn)]
    without = stats.multivariate_hypergeom.pmf(counts, urn, sum(counts))
    assert float(em.pmf(em.Problem(urn=urn, add=-1), counts)) == pytest.approx(without, rel=1e-9)
    alpha = [a / 4 for a in urn]
    mixed = stats.dirichlet_multinomial.pmf(counts, alpha, sum(counts))
    assert float(em.pmf(em.Problem(urn=alpha, add=1), counts)) == pytest.approx(mixed, rel=1e-9)


def test_six_bosons_share_nine_quanta():
    problem = em.Problem(urn=[1] * 10, add=1, x=range(10), where="E[x] == 9/6")
    means = "59/26 20/13 23/26 7/13 4/13 5/26 3/26 1/13 1/26 1/26"
    assert em.expoc(problem, 6).counts == tuple(map(Fraction, means.split()))
    assert em.count(problem, 6) == em.maxprob(problem, 6).ties == 26


def test_a_flat_weight_ties_more_types_than_could_be_listed():
    n = 10**9
    found = em.maxprob(em.Problem(urn=[2, 2, 0, 2, 2], add=2), n)
    assert found.ties == comb(n + 3, 3) and found.probability == Fraction(1, found.ties)
    assert found.types[:2] == [(0, 0, 0, 0, n), (0, 0, 0, 1, n - 1)]
    assert found.types[-2:] == [(n - 1, 1, 0, 0, 0), (n, 0, 0, 0, 0)]
    assert (1, 2, 0, 3, n - 6) in found.types and (1, 2, 1, 3, n - 7) not in found.types
    assert pickle.loads(pickle.dumps(found)).types[n + 1] == (0, 1, 0, 0, n - 1)


def test_flat_ties_come_in_the_order_of_types():
    problem = em.Problem(urn=[1] * 5, add=1, where="E[x] >= 3")
    listed, found = list(em.types(problem, 25)), em.maxprob(problem, 25).types
    assert list(found) == listed and found[5000:7000] == listed[5000:7000]


@pytest.mark.parametrize("add", [-1, 1, 3])
def test_long_weights_are_enclosed(add):
    problem = em.Problem(urn=[9000, 4000, 7001], add=add, where="E[x] == 2.1")
    exact = em.expoc(problem, 6000, method="enumerate").frequencies
    for ball, value in zip(em.expoc(problem, 6000, digits=25).frequencies, exact, strict=True):
        assert_encloses(ball, value, 25)
    assert_encloses(em.probability(problem, 6000, digits=25), em.probability(problem, 6000), 25)
    counts = 2000, 1000, 3000
    assert_encloses(em.pmf(problem, counts, digits=25), em.pmf(problem, counts), 25)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"urn": [4, 3], "add": -2}, "multiple of 2"),
        ({"urn": [4, -3]}, "cannot be negative"),
        ({"urn": [0, 0], "add": 1}, "Every entry of urn"),
        ({"urn": [1, 1], "q": [1, 1]}, "Give one of them"),
        ({"q": [1, 1], "add": 1}, "Give urn too"),
        ({"urn": [1, 1], "add": "sqrt(2)"}, "add is irrational"),
        ({"urn": [1, 1], "x": [1, 2, 3]}, "urn has 2"),
    ],
)
def test_a_bad_urn_names_its_cause(arguments, message):
    with pytest.raises(em.InputError, match=message):
        em.Problem(**arguments)


@pytest.mark.parametrize("question", [em.count, em.types, em.probability, em.expoc, em.maxprob])
def test_an_urn_must_last(question):
    with pytest.raises(em.InputError, match="empty after 5 draws"):
        question(em.Problem(urn=[4, 6], add=-2), 6)


def test_a_colour_that_runs_out_empties_the_set():
    problem = em.Problem(urn=[5, 3, 2], add=-1, where="E[x] >= 2.5")
    assert em.probability(problem, 6) == 0 < em.count(problem, 6)
    with pytest.raises(em.EmptySetError, match="nearest n that works is 4"):
        em.maxprob(problem, 6)


def test_modes_of_a_convex_set_when_colours_run_out():
    where = "E[x] == -1 and E[p] == 5/8"
    problem = em.Problem(urn=[1, 5, 5], add=-1, x=[-4, 0, 7], where=where)
    assert em.maxprob(problem, 4, method="convex-modes").types == [(1, 3, 0)]
