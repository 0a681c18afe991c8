"""Tables with fixed margins, against sums over every table."""

import math
import os
import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from flint import acb, arb
from reference import assert_encloses, fraction, polya
from scipy.stats import chisquare, nchypergeom_fisher

import exactmaxent as em
from exactmaxent.finite.fourier.group_transform import GroupTransform

SEEDS = range(int(os.environ.get("EXAMPLES", "40")))
ODDS = [[1, 2, 3, 5, 7], [1, 11, 13, 17, 19], [1, 23, 29, 31, 37], [1, 41, 43, 47, 53], [1] * 5]


def table_problem(rows, columns, weights=None, **more):
    axes = {"a": len(rows), "b": len(columns)}
    return em.Problem(axes=axes, weights=weights, margins={"a": rows, "b": columns}, **more)


def five_by_five():
    weights = [[Fraction(1, w) for w in row] for row in ODDS]
    return table_problem([1, 2, 3, 4, 5], [1, 2, 3, 4, 5], weights)


def test_the_five_by_five_table_has_its_known_means():
    first, second, *_ = em.expoc(five_by_five(), 1500, digits=10).counts
    assert (str(first), str(second)) == ("1.444875923", "23.80619898")


def test_means_approach_the_fitted_table_like_one_over_n():
    problem = table_problem([1, 2, 3], [3, 1, 2], [row[:3] for row in ODDS[:3]])
    fitted = fraction(em.iprojection(problem, digits=40).p[0].lower)
    gaps = [
        n * (fraction(em.expoc(problem, n, digits=25).frequencies[0].lower) - fitted)
        for n in (6 * 10**9, 6 * 10**15)
    ]
    assert abs(gaps[0]) > 0.001
    assert math.isclose(*gaps, rel_tol=1e-7)


@pytest.mark.parametrize(("rows", "columns"), [([3, 5, 7], [2, 4, 9]), ([20, 30, 50], [2] * 50)])
def test_independence_gives_the_hypergeometric_moments(rows, columns):
    problem, total = table_problem(rows, columns), sum(rows)
    for n, digits in ((total, None), (total * 10**7, 8)):
        mean = Fraction(n * rows[0] * columns[0], total**2)
        found = em.expoc(problem, n, digits=digits).frequencies[0]
        assert found == mean / n if digits is None else assert_encloses(found, mean / n, 8) is None
    if len(columns) == 3:
        variance = mean * (total - rows[0]) * (total - columns[0]) * n / (total**2 * (n - 1))
        assert_encloses(em.covariance(problem, n, digits=8).matrix[0][0], variance, 8)


def test_two_by_two_is_the_noncentral_hypergeometric_law():
    problem = table_problem([2, 3], [1, 4], [[5, 1], [1, 2]])
    law = nchypergeom_fisher(500, 200, 100, 10)
    options = {"digits": 12, "method": "fourier-groups"}
    assert float(em.expoc(problem, 500, **options).counts[0]) == pytest.approx(law.mean(), 1e-9)
    assert float(em.probability(problem, 500, "n1 > 90", **options)) == pytest.approx(
        law.sf(90), 1e-7
    )


def test_counts_of_magic_squares_are_the_known_ones():
    assert em.count(table_problem([1] * 5, [1] * 5), 15, method="group-products") == 153040
    assert em.count(table_problem([1] * 6, [1] * 6), 6) == 720


@pytest.mark.parametrize("n", [60, 6000, 6 * 10**12])
def test_floats_stay_within_their_bounds_of_the_sums_in_balls(n, monkeypatch):
    in_floats, compared = GroupTransform._in_floats, []

    def checked(self, axes, nodes, allowance):
        some = nodes[:: len(nodes) // 100 + 1]
        rows, rest = in_floats(self, axes, some, arb(1))
        others = set(map(tuple, rest.tolist()))
        exact, _ = self._in_balls(axes, [k for k in some.tolist() if tuple(k) not in others])
        for ours, theirs in zip(np.ravel(rows), np.ravel(exact), strict=True):
            assert ours.contains(theirs)
            compared.append(ours.rad() / abs(acb(exact[0][0])))
        return in_floats(self, axes, nodes, allowance)

    monkeypatch.setattr(GroupTransform, "_in_floats", checked)
    problem = table_problem([1, 2, 3], [3, 1, 2], [row[:3] for row in ODDS[:3]])
    em.covariance(problem, n, digits=4, method="fourier-groups")
    assert compared
    assert compared[0] < 1e-10


def long_case(seed):
    """A table of 2 or 3 rows and 4 or 5 columns, and the weight of each table with its margins."""
    rng = random.Random(seed)
    height, width = rng.choice([(2, 4), (2, 5), (3, 4)])
    seen = [[rng.randint(i == j % height, 2) for j in range(width)] for i in range(height)]
    q = [rng.choice([1, 1, 2, 5]) for _ in range(height * width)]
    where = rng.choice([None, f"n1 + 2*n{width + 2} >= {seen[0][0] + 2 * seen[1][1]}"])
    problem = em.Problem(axes={"a": height, "b": width}, weights=q, margins=seen, where=where)
    n = sum(map(sum, seen))
    return problem, n, {table: polya(q, 0, table) for table in em.types(problem, n)}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_search_by_groups_finds_every_most_probable_table(seed):
    problem, n, weights = long_case(seed)
    ranked, top = sorted((-w, k) for k, w in weights.items()), [1, 1, 5][seed % 3]
    found = em.maxprob(problem, n, top=top, method="search").types
    assert list(found) == [k for w, k in ranked if w <= ranked[:top][-1][0]]


def test_the_ties_of_a_long_table_are_counted():
    """Half of the columns of 22 give their odd draw to the first row, and half to the second."""
    assert em.maxprob(table_problem([1, 1, 2], [1] * 50), 1100).types.size == math.comb(50, 25)


@pytest.mark.parametrize("seed", range(3))
def test_tables_drawn_group_by_group_have_the_exact_law(seed):
    problem, n, weights = long_case(seed)
    size, mass = 1500, sum(weights.values())
    drawn = Counter(map(tuple, em.sample(problem, n, size=size, seed=seed, method="rejection")))
    common = [k for k, w in weights.items() if size * w >= 8 * mass]
    seen, expected = [drawn[k] for k in common], [float(size * weights[k] / mass) for k in common]
    assert drawn.keys() <= weights.keys()
    if len(common) < len(weights):
        seen, expected = [*seen, size - sum(seen)], [*expected, size - sum(expected)]
    assert chisquare(seen, expected).pvalue > 1e-3


def test_no_hand_at_a_bridge_table_has_a_void():
    problem = table_problem([13] * 4, [13] * 4)
    found = em.probability(problem, 52, "min(n) >= 1", method="group-products")
    assert round(float(found), 4) == 0.8162


@pytest.mark.parametrize("seed", SEEDS)
def test_limits_on_single_cells_give_the_moments_of_the_enumeration(seed):
    rng = random.Random(seed)
    height, width = rng.choice([(2, 2), (2, 3), (3, 3), (2, 4)])
    seen = [[rng.randint(i == j % height, 3) for j in range(width)] for i in range(height)]
    bounds = [
        f"{k - rng.randint(0, 2)} <= n{e + 1} <= {k + rng.randint(0, 2)}"
        for e, k in enumerate(np.ravel(seen).tolist())
        if not e or rng.random() < seed % 4 / 3
    ]
    weights = [rng.choice([4, 5, 6]) for _ in range(height * width)]
    law = rng.choice([{"weights": weights}, *({"urn": weights, "add": c} for c in (-1, 1, 2))])
    axes = {"a": height, "b": width}
    problem = em.Problem(axes=axes, margins=seen, where=" and ".join(bounds), **law)
    n, ours, plain = sum(map(sum, seen)), {"method": "group-products"}, {"method": "enumerate"}
    assert em.covariance(problem, n, **ours).matrix == em.covariance(problem, n, **plain).matrix
    assert em.expoc(problem, n, **ours).counts == em.expoc(problem, n, **plain).counts
    assert em.count(problem, n, **ours) == em.count(problem, n, **plain)
    for event in ("n2 >= 2", "max(n) <= 2"):
        assert em.probability(problem, n, event) == em.probability(problem, n, event, **plain)
