import pickle
from fractions import Fraction
from itertools import islice
from math import comb

import pytest
from hypothesis import given, settings
from reference import generators, mean, random_q, random_type, simplex

import exactmaxent as em
from exactmaxent.finite.modes import ties
from exactmaxent.finite.search import branching


def sparse_problem(rng, n):
    """Equalities that leave a lattice of dimension up to 2, with wide gaps."""
    m = rng.randint(3, 6)
    span = rng.choice([3, 30, 1000, 10**6])
    x = {f"c{j}": [rng.randint(-span, span) for _ in range(m)] for j in range(max(m - 3, 1))}
    anchor = [Fraction(k, n) for k in random_type(rng, n, m)]
    where = [f"E[{name}] == {mean(column, anchor)}" for name, column in x.items()]
    return em.Problem(q=[k or 1 for k in random_q(rng, m)], x=x, where=where)


@given(generators)
def test_the_search_agrees_with_enumeration_on_sparse_lattices(rng):
    n = rng.choice([30, 400, 3000])
    problem = sparse_problem(rng, n)
    assert em.maxprob(problem, n).types == em.maxprob(problem, n, method="enumerate").types


@given(generators)
def test_branching_alone_finds_the_same_modes(rng):
    n = rng.choice([9, 50, 10**6, 10**18])
    problem = sparse_problem(rng, n)
    expected = em.maxprob(problem, n).types
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(branching, "_MAX_EFFORT", 0)
        assert em.maxprob(problem, n).types == expected


@given(generators)
def test_lazy_ties_rank_like_the_sorted_list(rng):
    m = rng.randint(2, 9)
    n = rng.randint(1, 2 * m)
    x = [rng.randint(-2, 2) for _ in range(m)]
    problem = em.Problem(x=x, where=f"E[x] == {Fraction(mean(x, random_type(rng, n, m)), n)}")
    expected = list(em.maxprob(problem, n).types)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ties, "LISTED", 0)
        patch.setattr(ties, "_BATCH", 1)
        lazy = em.maxprob(problem, n).types
        assert list(lazy) == expected == sorted(set(expected))
        assert [lazy[i] for i in range(-len(lazy), 0, 7)] == expected[::7]
        assert lazy[2:5] == expected[2:5]
        assert all(k in lazy for k in expected[:5])
        assert all((k in lazy) == (k in expected) for k in islice(simplex(n, m), 0, 3000, 97))


def test_the_mode_is_not_n_times_q_rounded():
    found = em.maxprob(em.Problem(q=[0.8, 0.1, 0.1]), 6)
    assert (list(found.types), found.probability) == ([(6, 0, 0)], Fraction(4096, 15625))


def test_every_tie_is_reported():
    found = em.maxprob(em.Problem(q=["1/2", "1/3", "1/6"]), 5)
    assert list(found.types) == [(2, 2, 1), (3, 1, 1), (3, 2, 0)]
    assert (found.ties, found.probability) == (3, Fraction(5, 36))


def test_a_near_tie_is_not_a_tie():
    half, tiny = Fraction(1, 2), Fraction(1, 10**200)
    assert em.maxprob(em.Problem(q=[half - tiny, half + tiny]), 11).types == [(5, 6)]


@pytest.mark.parametrize(
    ("n", "mode"),
    [
        (10**6, (82608, 70914, 410348, 436130)),
        (10**18, (82608088447180808, 70914210441466249, 410347313775525078, 436130387335827865)),
    ],
)
def test_modes_of_the_example_at_large_n(example, n, mode):
    found = em.maxprob(example, n)
    assert (list(found.types), found.method) == ([mode], "search")


def test_jaynes_die(die):
    assert em.maxprob(die, 1000).types == [(54, 79, 114, 166, 240, 347)]


def test_too_many_ties_to_list_are_counted_and_indexed():
    found = em.maxprob(em.Problem(q=[1] * 1000), 1500)
    assert found.ties == comb(1000, 500)
    assert found.types[0] == next(iter(found.types)) == (1,) * 500 + (2,) * 500
    assert found.types[1] == (1,) * 499 + (2, 1) + (2,) * 499
    assert found.types[-1] == (2,) * 500 + (1,) * 500
    assert pickle.loads(pickle.dumps(found)) == found
    with pytest.raises(em.TooExpensiveError, match=r"\.ties"):
        len(found.types)


def test_ties_under_a_constraint_are_counted_without_listing():
    # Each letter occurs once or twice, so the ties are the 16-subsets of 1..32 with sum 264.
    ways = {(0, 0): 1}
    for value in range(1, 33):
        for (size, total), number in list(ways.items()):
            ways[size + 1, total + value] = ways.get((size + 1, total + value), 0) + number
    assert em.maxprob(em.Problem(x=range(1, 33), where="E[x] == 16.5"), 48).ties == ways[16, 264]


def test_distant_modes_tie_by_symmetry_at_any_n():
    n = 4 * 10**17
    found = em.maxprob(em.Problem(q=[1, 1], where="p1 == 1/4 or p1 == 3/4"), n)
    assert found.types == [(n // 4, 3 * n // 4), (3 * n // 4, n // 4)]


def test_the_mode_alternates_between_two_projections():
    coin = em.Problem(q=[729, 1024], where="p1 <= 1/3 or p1 >= 1/2")
    heads = [em.maxprob(coin, n).types[0][0] for n in range(6000, 6006)]
    assert heads == [2000, 2000, 3001, 2001, 3002, 3003]


def test_modes_on_curves():
    parabola = em.Problem(q=[1, 2, 1], where="p2^2 == 4*p1*p3")
    assert em.maxprob(parabola, 100).types == [(25, 50, 25)]
    assert em.maxprob(parabola, 101).types == [(0, 0, 101), (101, 0, 0)]
    fermat = em.Problem(q=[1, 1, 1], where="p1^3 + p2^3 == p3^3")
    assert em.maxprob(fermat, 100).types == [(0, 50, 50), (50, 0, 50)]
    assert em.count(fermat, 99) == 0


@given(generators)
@settings(max_examples=settings().max_examples // 3)
def test_the_table_agrees_with_enumeration_on_sums_over_letters(rng):
    m, n = rng.randint(2, 5), rng.randint(1, 9)
    weights = [rng.choice([1, 1, 2, 5]) for _ in range(m - 1)] + [rng.choice([0, 1, 3])]
    law = rng.choice(
        [
            {"q": weights},
            {"weights": [f"sqrt({w})" for w in weights]},
            {"urn": weights, "add": 2},
            {"urn": [w + 3 for w in weights], "add": -1},
        ]
    )
    n = min(n, 3 * m)
    sums = ["sum(p > 0)", "sum(p == 0)", f"sum(p == 1/{n})", f"sum(x * (p >= 2/{n}))/2"]
    relations, levels = ["<", "<=", "==", ">=", ">"], [0, 1, 2, 3, 1.5, "sqrt(2)"]
    where = [f"{rng.choice(sums)} {rng.choice(relations)} {rng.choice(levels)}"]
    where += rng.sample(
        ["E[x] >= 2", "p1 <= 0.4", "p2 >= 0.2", "sum(p > 0) >= 2"], rng.randint(0, 2)
    )
    problem, top = em.Problem(**law, x=range(1, m + 1), where=where), rng.choice([1, 1, 4])

    def ranks(method):
        try:
            return [list(r.types) for r in em.maxprob(problem, n, top=top, method=method).ranks]
        except em.EmptySetError:
            return []

    try:
        found = ranks("table")
    except em.InputError:  # the sum came down to linear constraints, which the search serves
        found = ranks(None)
    assert found == ranks("enumerate")


def test_a_rare_bound_on_occupancy_has_all_its_modes():
    best = em.maxprob(em.Problem(q=[1] * 30, where="sum(p > 0) <= 5"), 103)
    assert (best.method, best.ties) == ("table", comb(30, 5) * comb(5, 3))
    assert best.types[0] == (0,) * 25 + (20, 20, 21, 21, 21)


@pytest.mark.parametrize("add", [-1, 1])
@pytest.mark.parametrize("where", ["p1*p2 >= 0.12", "Var[x] <= 0.3", "Var[x] >= 1.9"])
def test_an_urn_is_searched_in_slices_on_a_set_of_two_means(add, where):
    problem = em.Problem(urn=[20, 30, 30, 60], add=add, x=range(4), where=where)
    found, expected = (em.maxprob(problem, 40, top=3, method=m) for m in ("search", "enumerate"))
    assert [rank.types for rank in found.ranks] == [rank.types for rank in expected.ranks]
