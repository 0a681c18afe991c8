import json
import pickle
from fractions import Fraction
from math import log

import pytest
from hypothesis import given, settings
from reference import generators, random_case

import exactmaxent as em
from exactmaxent.budget import Budget
from exactmaxent.finite.modes.divergences import least_divergence
from exactmaxent.finite.questions import working_set
from exactmaxent.theorems import means

CLAIMS = pytest.mark.parametrize("claim", ["maxprob", "expoc"])
STATISTICS = ["mean", "square", "cell", "pair"]


@CLAIMS
def test_both_theorems_hold_for_the_example(example, claim):
    result = em.verify(claim, example)
    assert result.verdict == json.loads(result.json())["verdict"] == "holds"
    assert {h.status for h in result.hypotheses} == {"proved"}
    assert "multiples of 5" in " ".join(result.reasons)
    assert len(result.rows) >= 4
    assert all(row.within and row.divergence < row.bound for row in result.rows)
    assert pickle.loads(pickle.dumps(result)).json() == result.json()


def test_expoc_converges_at_order_one_with_the_known_constant(example):
    last = em.verify("expoc", example, n=[5000, 20000]).rows[-1]
    assert abs(last.order - 1) < 1e-3
    assert abs(last.distance * last.n - (0.09762267539 + 0.1714854796)) < 1e-4


def test_a_mode_that_equals_the_limit_has_distance_zero():
    rows = em.verify(
        "maxprob", em.Problem(q=[1, 2, 1], x=[0, 1, 2], where="E[x] == 1"), n=[4, 40]
    ).rows
    assert [(row.distance, row.order) for row in rows] == [(0, None), (0, None)]


@CLAIMS
@pytest.mark.parametrize(
    ("x", "where", "verdict"),
    [
        ([0, 1, "sqrt(2)"], "E[x] == 1", "fails"),
        ([1, 2, 3], "E[x] == sqrt(3)", "fails"),
        ([1, 2, 3, 4, 6], "E[log(x)] == log(2)", "fails"),
        ([0, "sqrt(2)", "sqrt(8)"], "E[x] == sqrt(2)/2", "holds"),
        ([0, 1, "sqrt(2)"], "E[x] == (1 + sqrt(2))/3", "holds"),
        ([1, 2, 3], "E[x] > sqrt(5)", "holds"),
        ([1, 2, 3], "E[x] == 3", "holds"),
        ([0, "pi", "exp(1)"], "E[x] == 2", "undecided"),
    ],
)
def test_verdicts(claim, x, where, verdict, clock):
    clock.tick = 0  # the small budget then only refuses the long rows
    assert em.verify(claim, em.Problem(x=x, where=where), budget=0.3).verdict == verdict


@given(generators)
def test_the_least_divergence_is_that_of_the_best_type(rng):
    case = random_case(rng, STATISTICS, ("==", "==", ">="), 2)
    q = [Fraction(k, sum(case.q)) for k in case.q]
    possible = [k for k, weight in case.weights().items() if weight]
    if possible:
        best = min(
            sum(c * log(c / case.n / p) for c, p in zip(k, q, strict=True) if c) for k in possible
        )
        found = least_divergence(working_set(case.problem, case.n, Budget()), 64)
        assert abs(found - best / case.n) < 1e-12


@CLAIMS
@settings(max_examples=40)
@given(rng=generators)
def test_the_finite_bounds_hold_on_random_problems(claim, rng):
    case = random_case(rng, STATISTICS, ("==", "==", ">="), 2, letters=4)
    if em.probability(case.problem, case.n):
        result = em.verify(claim, case.problem, n=[case.n, 2 * case.n])
        assert (result.verdict, [row.within for row in result.rows]) == ("holds", [True, True])


def test_the_bound_catches_a_wrong_mean(example, monkeypatch):
    other = em.Problem(x=[1, 2, 3, 4], where="E[x] == 3.2")
    monkeypatch.setattr(means, "expoc", lambda _, n, **options: em.expoc(other, n, **options))
    result = em.verify("expoc", example, n=1000)
    assert (result.bounds_hold, result.verdict) == (False, "undecided")


def test_bad_requests(example):
    with pytest.raises(em.InputError, match="Did you mean 'expoc'"):
        em.verify("expocc", example)
    with pytest.raises(em.EmptySetError, match="multiple of 5"):
        em.verify("expoc", example, n=[10, 7])
    with pytest.raises(em.InputError, match="must be a Problem"):
        em.verify("expoc", "problem.toml")


@pytest.mark.parametrize("claim", ["sanov", "clln", "wallis-jaynes"])
@settings(max_examples=40)
@given(rng=generators)
def test_the_other_bounds_hold_on_random_problems(claim, rng):
    case = random_case(rng, STATISTICS, ("==", "==", ">="), 2, letters=4)
    if em.probability(case.problem, case.n):
        result = em.verify(claim, case.problem, n=[case.n, 3 * case.n], radius="0.3141")
        assert (result.verdict, [row.within for row in result.rows]) == ("holds", [True, True])


def test_sanov_and_its_refinement_for_dice():
    (row,) = em.verify("sanov", em.Problem(x=range(1, 7), where="E[x] >= 4"), n=10**4).rows
    bits = [
        round(-(10**4) * float(rate) / log(2), 5) for rate in (row.rate, row.bahadur_rao, row.limit)
    ]
    assert bits == [-630.07348, -630.07198, -624.01207]


def test_the_law_of_large_numbers_has_a_bound_that_bites(example):
    small, large = em.verify("clln", example, n=[1000, 10**6], radius=0.02).rows
    assert (str(small.probability), small.lower, str(large.lower)) == ("0.737448", 0, "1.00000")


def test_the_law_of_large_numbers_is_tabulated_under_an_inequality():
    problem = em.Problem(x=range(1, 7), where="p6 >= 2*p1")
    small, large = em.verify("clln", problem, [30, 300], radius=0.1, budget=10).rows
    assert em.concentration(problem, 30, 0.1, method="enumerate") in small.probability
    assert large.probability > small.probability


def test_exact_coverage_sums_the_types_of_high_entropy(die):
    (row,) = em.verify("entropy-concentration", die, n=20, level=0.9).rows
    top = sum(-p * log(p) for p in map(float, em.iprojection(die).p))
    types = {k: em.pmf(die, k) for k in em.types(die, 20)}
    inside = sum(
        w
        for k, w in types.items()
        if 40 * (top + sum(c / 20 * log(c / 20) for c in k if c)) <= 7.779440
    )
    assert inside / sum(types.values()) in row.coverage
    assert (str(row.threshold), str(row.chi_square)) == ("7.77944", "0.900000")


@pytest.mark.parametrize(
    ("claim", "where", "verdict"),
    [
        ("sanov", "E[x] == 1", "fails"),
        ("clln", "E[x] == 1", "fails"),
        ("wallis-jaynes", "E[x] == 1", "holds"),
        ("entropy-concentration", "E[x] == (1 + sqrt(2))/3", "fails"),
        ("entropy-concentration", "p1 >= 1/2", "undecided"),
        ("entropy-concentration", "p1 == 1/2", "holds"),
    ],
)
def test_verdicts_on_the_other_theorems(claim, where, verdict, clock):
    clock.tick = 0  # the small budget then only refuses the long rows
    assert (
        em.verify(claim, em.Problem(x=[0, 1, "sqrt(2)"], where=where), budget=0.2).verdict
        == verdict
    )


@pytest.mark.parametrize("claim", ["maxprob", "expoc", "clln", "entropy-concentration"])
def test_a_variance_with_a_fixed_mean_is_verified_as_its_second_moment_is(claim):
    curved, flat = (
        em.verify(claim, em.Problem(x=range(1, 5), where=["E[x] == 3", second]), [20])
        for second in ("Var[x] == 1", "E[x^2] == 10")
    )
    assert curved.verdict == "holds" and str(curved.rows) == str(flat.rows)


@pytest.mark.parametrize(
    ("where", "status"),
    [("p1/p2 == 2", "refuted"), ("p1 > 1/2", "refuted"), ("p1 == 2*p2", "proved")],
)
def test_a_set_that_lacks_part_of_its_boundary_is_not_closed(where, status):
    found = em.verify("maxprob", em.Problem(q=[1, 1, 1], where=where), [12])
    assert (
        found.verdict == "holds"
        and {h.name: h.status for h in found.hypotheses}["closed"] == status
    )
