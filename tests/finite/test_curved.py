"""Curved sets that the fast routes reach, against enumeration."""

from fractions import Fraction

import pytest
from hypothesis import given
from reference import generators, mean, random_column, random_q, random_type

import exactmaxent as em

RELATIONS = "<", "<=", "==", ">=", ">", "!="


def random_problem(rng):
    m = rng.randint(1, 6)
    n = rng.randint(1, {1: 5, 2: 80, 3: 30, 4: 14}.get(m, 8))
    x, y, q = random_column(rng, m), random_column(rng, m), random_q(rng, m)
    p = [Fraction(k, n) for k in random_type(rng, n, m)]
    a, b, variance = mean(x, p), mean(y, p), mean([v * v for v in x], p) - mean(x, p) ** 2
    r, s = rng.choices(RELATIONS, k=2)
    where = rng.choice(
        [
            f"E[x] == {a} and Var[x] {r} {variance}",
            f"(E[x] == {a} and E[(x - E[x])^3] {r} 0) or p1 == 1",
            f"E[x] == {a} and E[x]*E[y] {r} {a * b}",
            f"Var[x] {r} {variance}",
            f"sqrt(Var[x]) {r} sqrt({variance}) or E[x] {s} {a}",
            f"E[x]*E[y] {r} {a * b} and E[y] {s} {b}",
            f"E[x]/E[y] {r} {a / b if b else 1}",
            f"not 2/E[y] {r} {2 / b if b else 0}",
            f"E[x]^2 {r} {a * a} and p1 {s} {p[0]}",
            f"log(E[x]) {r} log({abs(a) or 1})",
            f"I(p, q) {r} 0.2",
            f"E[sqrt(abs(x))] {r} 1",
            f"E[x] {r} {a}",
        ]
    )
    return em.Problem(urn=q, add=rng.choice([0, 0, 0, 0, 1, 2]), x={"x": x, "y": y}, where=where), n


def forced(question, problem, n, method, **options):
    try:
        return question(problem, n, method=method, budget=method and 1, **options)
    except em.InputError as error:
        assert "does not cover" in str(error)
    except em.TooExpensiveError:
        assert method is not None
    return None


@given(generators)
def test_every_route_agrees_with_enumeration(rng):
    problem, n = random_problem(rng)
    mass, top = em.probability(problem, n, method="enumerate"), rng.choice([1, 1, 4])
    count = em.count(problem, n, method="enumerate")
    for method in (None, "generating-function", "convex-region"):
        assert forced(em.probability, problem, n, method) in (None, mass)
        assert forced(em.count, problem, n, method) in (None, count)
        if mass and (found := forced(em.expoc, problem, n, method)):
            assert found.counts == em.expoc(problem, n, method="enumerate").counts
    for method in (None, "search") if mass else ():
        if found := forced(em.maxprob, problem, n, method, top=top):
            assert found.types == em.maxprob(problem, n, method="enumerate", top=top).types


@pytest.mark.parametrize(
    ("curved", "linear"),
    [
        ("E[x] == 4 and Var[x] <= 2", "E[x] == 4 and E[x^2] <= 18"),
        ("p1/p2 >= 2", "p2 > 0 and p1 >= 2*p2"),
        ("E[x]^2 >= 16", "E[x] >= 4"),
    ],
)
def test_a_set_that_is_linear_in_disguise_is_answered_at_any_n(curved, linear):
    first, second = (em.Problem(x=range(1, 7), where=where) for where in (curved, linear))
    assert em.maxprob(first, 10**12).types == em.maxprob(second, 10**12).types
    assert str(em.probability(first, 10**9, digits=8)) == str(
        em.probability(second, 10**9, digits=8)
    )


def test_a_variance_is_summed_by_its_two_totals():
    problem = em.Problem(x=range(1, 7), where="Var[x] <= 2")
    slices = (
        em.Problem(x=range(1, 7), where=f"E[x] == {s}/40 and E[x^2] <= 2 + ({s}/40)^2")
        for s in range(40, 241)
    )
    assert em.probability(problem, 40) == sum(em.probability(part, 40) for part in slices)
    assert em.maxprob(problem, 100).method == "search"
