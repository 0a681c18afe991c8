"""Sums of functions of one total each, against their values at every type."""

import math
import random
from fractions import Fraction

import mpmath
import pytest
from reference import polya, simplex

import exactmaxent as em
from exactmaxent.finite.addends import addends
from exactmaxent.geometry.sets import constraints


def _relative(a, b):
    return 0 if a == 0 else mpmath.inf if b == 0 else a * mpmath.log(a / b)


# A formula, its term, and whether the route for convex regions must take it.
SUMS = [
    ("sum(sqrt(p*q))", lambda p, q: mpmath.sqrt(p * q), True),
    ("sum((sqrt(p) - sqrt(q))^2)", lambda p, q: (mpmath.sqrt(p) - mpmath.sqrt(q)) ** 2, True),
    ("sum(p^1.5/q)", lambda p, q: p**1.5 / q, True),
    ("I(p, q) + I(q, p)", lambda p, q: _relative(p, q) + _relative(q, p), True),
    ("-I(q, p)", lambda p, q: -_relative(q, p), True),
    ("sum(abs(p - q))/2", lambda p, q: abs(p - q) / 2, True),
    ("sum(min(p, q))", min, True),
    ("sum((p - q)^2/p)", lambda p, q: (p - q) ** 2 / p if p else mpmath.nan, False),
    ("sum(sin(9*p))", lambda p, q: mpmath.sin(9 * p), False),
    ("sum(p^3/q - p^2)", lambda p, q: p**3 / q - p**2, False),
]


def _chosen(rng, values):
    """A relation and a level that no value is near, and the types that meet them."""
    finite = [value for value in values.values() if mpmath.isfinite(value)]
    level, relation = round(float(rng.choice(finite)), 4) + 3.3e-6, rng.choice(["<=", ">"])
    kept = [k for k, v in values.items() if (v <= level if relation == "<=" else v > level)]
    return f"{relation} {level:.7f}", kept


@pytest.mark.parametrize("seed", range(40))
def test_sums_over_letters_agree_with_their_values(seed):
    rng = random.Random(seed)
    formula, term, is_convex = SUMS[seed % len(SUMS)]
    w, n = [rng.randint(1, 4) for _ in range(rng.randint(3, 4))], rng.randint(4, 10)
    q = [mpmath.mpf(a) / sum(w) for a in w]
    values = {k: sum(map(term, [mpmath.mpf(c) / n for c in k], q)) for k in simplex(n, len(w))}
    bound, kept = _chosen(rng, values)
    problem = em.Problem(q=w, where=f"{formula} {bound}")
    assert list(em.types(problem, n)) == kept
    mass = sum(polya(w, 0, k) for k in kept)
    assert em.probability(problem, n, method="convex-sums" if is_convex else None) == mass


@pytest.mark.parametrize("seed", range(6))
def test_mutual_information_is_scanned_from_tables(seed):
    rng, n = random.Random(seed), 9
    values = {
        (a, b, c, d): sum(_relative(k / n, 1) for k in (a, b, c, d))
        - sum(_relative(k / n, 1) for k in (a + b, c + d, a + c, b + d))
        for a, b, c, d in simplex(n, 4)
    }
    bound, kept = _chosen(rng, values)
    assert list(em.types(em.Problem(axes={"a": 2, "b": 2}, where=f"I(a; b) {bound}"), n)) == kept


def test_a_scan_decides_ties_exactly():
    tables = em.types(em.Problem(axes={"a": 2, "b": 2}, where="I(a; b) == 0"), 12)
    assert list(tables) == [k for k in simplex(12, 4) if k[0] * k[3] == k[1] * k[2]]
    roots = em.Problem(q=[1] * 3, where="sum(sqrt(p)) == 3/2")
    assert em.probability(roots, 36) == sum(
        Fraction(polya([1] * 3, 0, k))
        for k in simplex(36, 3)
        if all(math.isqrt(c) ** 2 == c for c in k) and sum(map(math.isqrt, k)) == 9
    )


@pytest.mark.parametrize(
    ("term", "n", "curvature"),
    [("sqrt(p)", 10**12, -1), ("1/p", 10**6, 1), ("(p - 1/2)^3", 100, None), ("p^3 - p^2", 3, 1)],
)
def test_curvature_is_that_of_the_second_differences(term, n, curvature):
    (bound,) = constraints(em.Problem(q=[1, 1], where=f"sum({term}) >= 1").region(n).condition)
    assert addends(bound.function, n).by_letter()[0].curvature() == curvature


@pytest.mark.parametrize("relation", ["<=", ">", "=="])
@pytest.mark.parametrize(
    ("outer", "level"),
    [
        ("sqrt(1 - sum(sqrt(p*q)))", "1/4"),
        ("sqrt(sum((p - q)^2))", "sqrt(1/8)"),
        ("sqrt(p1*p2 - p3)", "1/4"),
        ("-log(sum(p^2))", "log(2)"),
        ("log2(p1^2 + p2^2)", "-2"),
        ("exp(H(p))", "2"),
        ("exp(-I(q, p))", "9/10"),
        ("sqrt(I(q, p))", "1/3"),
        ("1/E[p]", "2"),
        ("1/(p1^2 + p2^2)", "4"),
    ],
)
def test_undoing_an_outer_function_keeps_the_set(outer, relation, level):
    problem = em.Problem(q=[1, 1, 2], where=f"{outer} {relation} {level}")
    assert em.probability(problem, 8) == em.probability(problem, 8, method="enumerate")


def test_a_hellinger_distance_is_a_convex_region():
    for relation in ("<=", ">="):
        far = em.Problem(q=[1, 2, 3, 4, 5], where=f"sqrt(1 - sum(sqrt(p*q))) {relation} 0.1")
        assert em.probability(far, 60).method == "convex-region"


def test_the_cases_of_an_absolute_sum_may_stand_beside_a_curve():
    far = "sum(abs(p - q)) >= 1/5"
    curved = em.Problem(q=[1, 2, 3, 4], where=f"{far} and p1/(p1 + p2) > 1/2")
    linear = em.Problem(q=[1, 2, 3, 4], where=f"{far} and p1 > p2")
    assert em.count(curved, 12, method="barvinok") == em.count(linear, 12, method="enumerate")

    jumping = em.Problem(q=[1, 2, 3], where="sum(abs(p - q)) <= 1/5 and sum(p >= 1/5) == 3")
    assert em.iprojection(jumping).p == em.iprojection(em.Problem(q=[1, 2, 3], where="p1 >= 1/5")).p


@pytest.mark.parametrize(
    ("steep", "plain"),
    [
        ("exp(exp(30*p1)) + sin(p2) + sin(p3) > 20", "p1 > 0"),
        ("exp(1e7*(p2 - p1)) + sin(p3)/9 + sin(p4)/9 > 1/2", "p2 >= p1"),
        ("sum(exp(-1e12*p)) < 1/2", "min(p) > 0"),
    ],
)
def test_a_term_too_long_to_work_out_is_left_to_enclosures(steep, plain):
    first, second = (em.Problem(q=[1, 2, 3, 4, 5], where=where) for where in (steep, plain))
    assert em.count(first, 6) == em.count(second, 6)
    if steep.startswith("sum"):  # at this n the Fourier route is consulted too
        assert len({str(em.probability(p, 30, digits=8)) for p in (first, second)}) == 1
    assert em.maxprob(first, 6).types == em.maxprob(second, 6).types
