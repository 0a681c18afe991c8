"""Every route against the sum over all count vectors."""

import pytest
from hypothesis import given
from reference import ANY, RELATIONS, assert_encloses, generators, random_case

import exactmaxent as em

EVERY_RELATION = tuple(RELATIONS)


def check(case, sums=None, counting=None, modes=None):
    problem, n, weights = case.problem, case.n, case.weights()
    mass = sum(weights.values())
    assert list(em.types(problem, n)) == list(weights)
    assert em.count(problem, n, method=counting) == len(weights)
    assert em.probability(problem, n, method=sums) == mass
    if not mass:
        with pytest.raises(em.EmptySetError):
            em.expoc(problem, n, method=sums)
        with pytest.raises(em.EmptySetError):
            em.maxprob(problem, n, method=modes)
        return
    means = tuple(sum(k[i] * w for k, w in weights.items()) / mass for i in range(problem.size))
    assert em.expoc(problem, n, method=sums).counts == means
    for ball, value in zip(em.expoc(problem, n, digits=3, method=sums).counts, means, strict=True):
        assert_encloses(ball, value, 3)
    top = max(weights.values())
    found = em.maxprob(problem, n, method=modes)
    assert list(found.types) == [k for k, w in weights.items() if w == top]
    assert (found.ties, found.probability) == (len(found.types), top)


@given(generators)
def test_one_equality_by_generating_functions_and_search(rng):
    check(random_case(rng), "generating-function", "generating-function", "search")


@given(generators)
def test_several_equalities(rng):
    check(random_case(rng, constraints=3, letters=8), modes="search")


@given(generators)
def test_polytopes(rng):
    check(random_case(rng, relations=EVERY_RELATION[:5], constraints=4), modes="search")


@given(generators)
def test_any_formula_by_enumeration(rng):
    case = random_case(rng, ANY, EVERY_RELATION, constraints=2, logic=True, letters=4, size=12)
    check(case, "enumerate", "enumerate", "enumerate")


@given(generators)
def test_a_predicate_gives_the_same_as_its_formula(rng):
    case = random_case(rng, ANY, EVERY_RELATION, logic=True, letters=4, size=9)
    check(case._replace(where=case.holds))


@given(generators)
def test_enumeration_in_balls_encloses_the_exact_sums(rng):
    case = random_case(rng, relations=("==", "<="), constraints=2, letters=3, size=60)
    long_q = [k * 10**70 + bool(k) * rng.randrange(9) for k in case.q]  # too long to sum exactly
    problem, digits = case._replace(q=long_q).problem, rng.choice([1, 4, 30])
    mass = em.probability(problem, case.n)
    assert_encloses(
        em.probability(problem, case.n, digits=digits, method="enumerate"), mass, digits
    )
    if mass:
        balls = em.expoc(problem, case.n, digits=digits, method="enumerate").frequencies
        for ball, value in zip(balls, em.expoc(problem, case.n).frequencies, strict=True):
            assert_encloses(ball, value, digits)
