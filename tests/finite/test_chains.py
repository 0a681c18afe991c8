"""Markov chains at finite n. `trust/laws.py` has the short random ones, with all their paths."""

import pickle
import random
from collections import Counter
from fractions import Fraction
from itertools import pairwise, product
from math import prod

import pandas as pd
import pytest
from hypothesis import settings

import exactmaxent as em

STICKY = em.Problem(chain=[[0.9, 0.1], [0.2, 0.8]], start=[1, 0], x=[0, 1], where="E[x] >= 0.6")
SEEDS = range(max(settings().max_examples // 8, 20))


def normalised(weights):
    return [Fraction(w, sum(weights)) for w in weights]


def random_law(rng, states, zeros=2):
    while not any(weights := rng.choices([0] * zeros + [1, 1, 2, 5], k=states)):
        pass
    return normalised(weights)


def longer_case(seed, sizes):
    rng = random.Random(seed)
    s = rng.choice([2, 2, 3, 3, 3])
    chain = [random_law(rng, s, rng.choice([0, 1])) for _ in range(s)]
    x, y = ([rng.randint(0, top) for _ in range(s * s)] for top in (3, 1))
    n = rng.randint(*sizes[s])
    a, b = Fraction(rng.randint(n // 2, 5 * n // 2), n), Fraction(rng.randint(0, n), n)
    sets = [f"E[x] >= {a}", f"E[x] <= {a}", f"E[x] == {a}", f"E[x] >= {a} and E[y] <= {b}", None]
    where = rng.choice(sets)
    return em.Problem(chain=chain, start=random_law(rng, s), x={"x": x, "y": y}, where=where), n


def encloses(ball, value):
    low, high = map(Fraction, ball.bounds())
    return low <= value <= high and (ball.exact == 0 or high - low <= value / 10**14)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_fourier_sum_encloses_the_exact_answers(seed):
    problem, n = longer_case(seed, {2: (20, 70), 3: (10, 30)})
    mass = em.probability(problem, n)
    assert encloses(em.probability(problem, n, digits=15, method="fourier-paths"), mass)
    if mass and "and" not in str(problem.where):
        found = em.expoc(problem, n, digits=15, method="fourier-paths").frequencies
        assert all(map(encloses, found, em.expoc(problem, n).frequencies))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_search_finds_the_modes_that_enumeration_does(seed):
    problem, n = longer_case(seed, {2: (20, 120), 3: (6, 9)})
    if em.probability(problem, n):
        top = 1 + 4 * (seed % 2)
        found, listed = (em.maxprob(problem, n, top=top, method=m) for m in ("search", "enumerate"))
        assert list(found.types) == list(listed.types)


def test_a_long_path_agrees_with_independent_draws_if_the_rows_are_equal():
    rows, n = [[0.5, 0.3, 0.2]] * 3, 10**12
    chain = em.Problem(chain=rows, x=[0, 1, 3], where="E[x] >= 1")
    draws = em.Problem(q=rows[0], x=[0, 1, 3], where="E[x] >= 1")
    assert str(em.probability(chain, n, digits=20)) == str(em.probability(draws, n, digits=20))
    steps, letters = (em.expoc(p, n, digits=25).frequencies for p in (chain, draws))
    assert all(abs(sum(steps[j::3]) - letters[j]) < 1e-22 for j in range(3))


def test_the_covariance_has_its_digits_at_any_n():
    found = em.covariance(STICKY, 60, digits=12, method="fourier-paths").matrix
    exact = em.covariance(STICKY, 60).matrix
    assert all(abs(a - b) < 1e-11 for a, b in zip(sum(found, ()), sum(exact, ()), strict=True))
    assert em.covariance(STICKY, 10**9, digits=6).matrix[0][0] > 10**6


def test_the_mode_of_a_long_path_beats_its_neighbours_and_keeps_its_ties():
    n = 10**12
    (best,) = em.maxprob(STICKY, n).types
    assert all(abs(k - n * p) < 5 for k, p in zip(best, em.iprojection(STICKY).p, strict=True))
    for step in (1, -1):
        other = [k + step * d for k, d in zip(best, (-1, 1, 1, -1), strict=True)]
        assert em.pmf(STICKY, other, digits=30) < em.pmf(STICKY, best, digits=30)
    assert em.maxprob(STICKY, 10**40, top=3).types.size == 3
    mirrored = em.maxprob(em.Problem(chain=[[0.7, 0.3], [0.3, 0.7]]), n + 1).types
    assert sorted(k[::-1] for k in mirrored) == list(mirrored)


@pytest.mark.parametrize("method", ["enumerate", "rejection"])
def test_whole_paths_are_drawn_with_their_conditional_chances(method):
    rows = [[0.5, 0.3, 0.2], [0.1, 0.3, 0.6], [0.7, 0.3, 0]]
    problem = em.Problem(chain=rows, start=[1, 2, 1], x=[0, 1, 2], where="E[x] >= 5/4")
    chances = {
        path: [1, 2, 1][path[0] - 1] * prod(rows[i - 1][j - 1] for i, j in pairwise(path))
        for path in product((1, 2, 3), repeat=5)
        if sum(path[1:]) >= 9
    }
    total, size = sum(chances.values()), 3000
    expected = {path: size * chance / total for path, chance in chances.items() if chance}
    seen = Counter(em.sample(problem, 4, size, seed=1, paths=True, method=method))
    assert seen.keys() <= expected.keys()
    pearson = sum((seen[path] - mean) ** 2 / mean for path, mean in expected.items())
    assert pearson < len(expected) + 4 * (2 * len(expected)) ** 0.5


def test_a_long_path_is_drawn_inside_the_set():
    (path,) = em.sample(STICKY, 2000, seed=0, paths=True)
    assert len(path) == 2001 and path[0] == 1 and path[1:].count(2) >= 1200
    with pytest.raises(em.InputError, match="Only a Markov chain"):
        em.sample(em.Problem(q=[1, 1]), 5, paths=True)


def test_the_sticky_chain_has_its_known_values():
    assert em.probability(STICKY, 10) == Fraction(13228981, 78125000)
    assert em.maxprob(STICKY, 10).types == [(4, 1, 0, 5)]
    assert em.pmf(STICKY, [5, 0, 0, 5]) == em.pmf(STICKY, [0, 3, 0, 0]) == 0


def test_states_take_labels_from_mappings_and_frames():
    rows = {"dry": {"wet": 0.1, "dry": 0.9}, "wet": {"dry": 0.2, "wet": 0.8}}
    for chain in (rows, pd.DataFrame(rows).T.rename_axis(index="today", columns="tomorrow")):
        for start in ("dry", {"dry": 1}):
            rain = em.Problem(chain=chain, start=start, x={"wet": 1, "dry": 0}, where="E[x] >= 0.6")
            assert em.probability(rain, 10) == em.probability(STICKY, 10)
    assert em.probability(rain, 10, "E[after == 'wet'] >= 0.6") == 1
    assert (
        em.probability(
            em.Problem(chain=rows, where="E[(before == 'dry') * (after == 'wet')] == 1"), 1
        )
        * 15
        == 1
    )


def test_the_start_is_stationary_by_default():
    assert em.Problem(chain=STICKY.chain).start == (Fraction(2, 3), Fraction(1, 3))
    assert em.Problem(chain=[[0.5, 0.5, 0], [0, 0, 1], [0, 1, 0]]).start == (0, 0.5, 0.5)


def test_a_chain_takes_parameters_and_survives_pickling():
    moving = em.Problem(chain=[["1 - a", "a"], [0.2, 0.8]], parameters={"a": 0.5})
    assert moving.at(a=0.1).start == (Fraction(2, 3), Fraction(1, 3))
    for problem in (STICKY, moving):
        assert pickle.loads(pickle.dumps(problem)) == problem
    assert em.Problem(chain=STICKY.chain, x=[0, 1], where="E[x] >= 0.6") != STICKY


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"chain": [[0.5, 0.5]]}, "square"),
        ({"chain": [0.5, 0.5]}, "square"),
        ({"chain": {"a": {"b": 1}}}, "no row for it"),
        ({"chain": [[0.5, 0.6], [1, 0]]}, "Row 1 of chain sums to 1.1"),
        ({"chain": [[1.5, -0.5], [1, 0]]}, "negative"),
        ({"chain": [[1, 0], [0, 1]]}, "no unique stationary law"),
        ({"chain": [[0, 1], [1, 0]], "start": [1, 0, 0]}, "2 states"),
        ({"chain": [[0, 1], [1, 0]], "start": 0}, "the states are"),
        ({"chain": [[0, 1], [1, 0]], "x": [1, 2, 3]}, "3 entries"),
        ({"chain": [[0, 1], [1, 0]], "q": [1, 1, 1, 1]}, "Give one of them"),
        ({"q": [1, 1], "start": [1, 0]}, "Give chain too"),
    ],
)
def test_a_faulty_chain_gets_a_clear_error(keywords, message):
    with pytest.raises(em.InputError, match=message):
        em.Problem(**keywords)
