"""Sums over letters, unions beside curved constraints, and two totals of an urn, by definition."""

import os
import random
from fractions import Fraction
from math import comb, factorial, perm

import pytest

import exactmaxent as em
from exactmaxent.finite.questions import asking
from exactmaxent.finite.quotients import total_weight
from exactmaxent.finite.sums import SUMS

SEEDS = range(int(os.environ.get("EXAMPLES", 25)))


def law(rng, size):
    weights = [rng.choice([0, 2, 2, 2, 3, 7]) for _ in range(size - 2)] + [4, 5]
    rng.shuffle(weights)
    add = rng.choice([0, 0, -1, 1, 2])
    return {"urn": weights, "add": add} if add else {"q": weights}


def sum_over_letters(rng, n):
    formula, most = rng.choice(
        [
            (f"sum(n == {rng.randrange(4)})", 3),
            (f"sum(x*(n >= {rng.randint(1, 3)}))", 6),
            ("sum(n*(n - 1)/2)", 2 * n),
            ("sum(n^2)/2 - sum(n*x)", n),
            ("sum(1/min(n*p, 3))", 4),
            ("sum(abs(n - 2))", n),
        ]
    )
    level = rng.choice([rng.randint(0, most)] * 3 + [f"{rng.randint(0, 3 * most)}/3", "sqrt(5)"])
    return f"{formula} {rng.choice(['==', '<=', '>=', '<', '>'])} {level}"


def answers(problem, n, method):
    try:
        mass = em.probability(problem, n, method=method)
        moments = mass and (
            em.expoc(problem, n, method=method).counts,
            em.covariance(problem, n, method=method).matrix,
        )
        return mass, moments, em.count(problem, n, method=method)
    except em.InputError as error:
        if "does not cover" not in str(error):
            raise
        return None


def agreements(cases, method):
    """The number of sets with a type that the method covers. It must be right on all of them."""
    found = 0
    for problem, n in cases:
        if (ours := answers(problem, n, method)) is not None:
            assert ours == answers(problem, n, "enumerate"), (problem, n)
            found += ours[0] > 0
    return found


def test_tabulated_series_agree_with_enumeration():
    def case(rng):
        size, n = rng.randint(2, 5), rng.randint(1, 9)
        where = [sum_over_letters(rng, n) for _ in range(rng.choice([1, 1, 2]))]
        where += rng.choice([[], [], ["max(n) <= 4"], ["n2 >= 2"], ["E[x] >= 1"]])
        x = [rng.randrange(4) for _ in range(size)]
        return em.Problem(**law(rng, size), x=x, where=where), n

    cases = (case(random.Random(seed)) for seed in SEEDS)
    assert agreements(cases, "tabulated-series") > len(SEEDS) / 4


def test_two_totals_of_an_urn_agree_with_enumeration():
    def case(rng):
        size = rng.randint(3, 5)
        where = f"Var[x] {rng.choice(['<=', '>', '=='])} {rng.choice([0, 1, 2, 3.5])}"
        x = rng.sample(range(-2, 5), size)
        return em.Problem(**law(rng, size), x=x, where=where), rng.randint(1, 9)

    cases = (case(random.Random(seed)) for seed in SEEDS)
    assert agreements(cases, "two-totals") > len(SEEDS) / 4


def test_each_way_to_split_a_union_beside_a_curved_constraint_gives_its_weight():
    unions = ["max(n) == 3", "min(n) == 0", "abs(E[x] - 2) >= 1/2", "n1 != 2 and max(n) >= 3"]
    ways = 0
    for rng in map(random.Random, SEEDS):
        n = rng.randint(4, 9)
        where = [rng.choice(unions), rng.choice([sum_over_letters(rng, n), "p1*p2 <= 0.05"])]
        problem = em.Problem(**law(rng, 4), where=where)
        with asking(problem, n, None, None) as working:
            for plan in SUMS.by_parts(working, SUMS.cheapest, 0):
                sums, ways = plan.run(0), ways + 1
                found = Fraction(int(sums.mass), int(total_weight(working, sums)))
                assert found == em.probability(problem, n, method="enumerate"), (problem, n)
    assert ways > len(SEEDS)


@pytest.mark.parametrize("digits", [None, 12])
def test_exactly_two_pairs_of_thirty_people_share_a_birthday(digits):
    pairs = em.Problem(q=[1] * 365, where="sum(n == 2) == 2 and max(n) == 2")
    expected = Fraction(comb(30, 2) * comb(28, 2) // 2 * perm(365, 28), 365**30)
    found = em.probability(pairs, 30, digits=digits)
    assert expected in found if digits else found == expected


def test_the_number_of_empty_cells_has_its_classical_law():
    onto = sum((-1) ** j * comb(25, j) * (25 - j) ** 40 for j in range(26))
    found = em.probability(em.Problem(q=[1] * 40, where="sum(n == 0) == 15"), 40)
    assert found == Fraction(factorial(40) // factorial(15) // factorial(25) * onto, 40**40)
