"""Projections on unions and curved sets."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from reference import fraction, generators

import exactmaxent as em


def points(q, where, places=6):
    limit = em.iprojection(em.Problem(q=q, where=where))
    assert limit.proved
    return [tuple(round(float(x), places) for x in point) for point in limit.points]


def divergence(p, q):
    with np.errstate(all="ignore"):
        return np.nansum(p * np.log(p / (np.array(q) / sum(q))), axis=-1)


def grid(m, steps):
    cube = np.indices((steps + 1,) * (m - 1)).reshape(m - 1, -1).T
    cube = cube[cube.sum(axis=1) <= steps]
    return np.column_stack([cube, steps - cube.sum(axis=1)]) / steps


GRIDS = {2: grid(2, 20000), 3: grid(3, 400), 4: grid(4, 60)}


@settings(max_examples=max(60, settings().max_examples // 8))
@given(generators)
def test_random_curves_against_a_dense_grid(rng):
    """Every one must be proved, or proved empty."""
    m = rng.choice([2, 3, 3, 3, 4])
    q, relation = [rng.randint(1, 9) for _ in range(m)], rng.choice(["==", ">=", "<="])
    terms = [(rng.randint(-9, 9), rng.choices(range(m), k=rng.randint(1, 3))) for _ in range(5)]
    constant = Fraction(rng.randint(-20, 20), 21)
    formula = " + ".join(f"({c})*" + "*".join(f"p{i + 1}" for i in letters) for c, letters in terms)

    def value(p):
        return sum(c * p[..., letters].prod(axis=-1) for c, letters in terms) - float(constant)

    values, heights = value(GRIDS[m]), divergence(GRIDS[m], q)
    # The segment from q to a point on the other side crosses the curve, at a lower divergence.
    side = {">=": 1, "<=": -1}.get(relation) or -np.sign(value(np.array(q) / sum(q)))
    reachable = heights[side * values > 1e-9]
    try:
        limit = em.iprojection(em.Problem(q=q, where=f"{formula} {relation} {constant}"))
    except em.EmptySetError:
        assert not reachable.size
        return
    assert limit.proved
    assert not reachable.size or float(limit.divergence) <= reachable.min() + 1e-12
    for point in limit.points:
        p = np.array(list(map(float, point)))
        assert abs(divergence(p, q) - float(limit.divergence)) < 1e-12
        assert side * value(p) > -1e-12 and (relation != "==" or abs(value(p)) < 1e-12)


def test_a_curve_without_rational_points():
    limit = em.iprojection(em.Problem(q=[1, 1, 1], where="p1^2 == 2*p2^2"), digits=200)
    line = em.iprojection(em.Problem(q=[1, 1, 1], where="p1 == sqrt(2)*p2"), digits=200)
    assert list(map(str, limit.p)) == list(map(str, line.p))
    assert [f"{x:.6f}" for x in (*limit.p, limit.divergence)] == [
        "0.388594",
        "0.274777",
        "0.336628",
        "0.009837",
    ]
    assert pickle.loads(pickle.dumps(limit)) == limit


def test_q_on_the_curve_is_its_own_projection():
    assert em.iprojection(em.Problem(q=[1, 2, 1], where="p2^2 == 4*p1*p3")).p == (0.25, 0.5, 0.25)


@pytest.mark.parametrize(
    ("q", "where", "expected"),
    [
        ([1, 1], "p1 == 1/4 or p1 == 3/4", [(0.25, 0.75), (0.75, 0.25)]),
        ([4, 1], "p1 == 1/2 or p1 == 1", [(0.5, 0.5), (1, 0)]),
        ([4, 1], "(2*p1 - 1)*(p1 - 1) == 0", [(0.5, 0.5), (1, 0)]),
        ([729, 1024], "p1 <= 1/3 or p1 >= 1/2", [(0.333333, 0.666667), (0.5, 0.5)]),
        ([729 * 10**60 + 1, 1024 * 10**60], "p1 <= 1/3 or p1 >= 1/2", [(0.5, 0.5)]),
        ([1, 1], "p1 >= 0.7 or p2 <= 0.3", [(0.7, 0.3)]),
        ([1, 3], "I(p, q) >= 0.1", [(0.077648, 0.922352), (0.456672, 0.543328)]),
        ([1, 1, 1], "p1*p2 == 0", [(0, 0.5, 0.5), (0.5, 0, 0.5)]),
        ([1, 1, 2], "Var[x] == 0", [(0, 0, 1)]),
        ([1, 1, 1], "(p1 - 0.2)^2 + (p2 - 0.3)^4 == 0", [(0.2, 0.3, 0.5)]),
        ([1, 1, 1], "(p1 - 0.5)^3 == (p2 - p3)^2", [(0.5, 0.25, 0.25)]),
        ([1, 1, 1], "(p1 - 0.5)^3 >= (p2 - 0.2)^2", [(0.5, 0.2, 0.3)]),
        ([1, 1, 1], "(p1 - 0.5)^2 + (p2 - 0.25)^2 <= 0.01 and p1 >= 0.6", [(0.6, 0.25, 0.15)]),
        ([1, 1, 1], "(p1 - 0.5)^2 + (p2 + 0.1)^2 <= 0.01", [(0.5, 0, 0.5)]),
        ([1, 2, 3, 4], "(p1 - 0.3)^2 + (p2 - 0.2)^2 <= 0", [(0.3, 0.2, 0.214286, 0.285714)]),
        ([1, 1, 0], "p1^2 + p3 >= 0.49", [(0.7, 0.3, 0)]),
    ],
)
def test_ties_faces_and_singular_points(q, where, expected):
    assert points(q, where) == expected


@pytest.mark.parametrize(
    ("size", "where", "count"),
    [
        (6, "E[x] >= 4 or E[x] <= 3", 2),
        (6, "max(p) >= 0.3", 6),
        (3, "E[p^2] == 0.4", 3),
        (4, "E[p] >= 0.4", 4),
    ],
)
def test_symmetric_ties_are_proved(size, where, count):
    found = points([1] * size, where)
    assert len(found) == count and len({tuple(sorted(point)) for point in found}) == 1
    with pytest.raises(em.InputError, match=r"\.points"):
        _ = em.iprojection(em.Problem(q=[1] * size, where=where)).p


@pytest.mark.parametrize(
    ("curved", "linear"),
    [
        ("p1/p2 == 2", "p1 == 2*p2"),
        ("log(p1) - log(p2) >= log(2)", "p1 >= 2*p2"),
        ("exp(E[x]) == 9", "E[x] == log(9)"),
        ("sqrt(p1) >= 0.7", "p1 >= 0.49"),
        ("sin(p3) <= 0.2", "p3 <= 0.20135792079033079145512555221762341"),
        ("(p1 - p2 - 0.1)^2 <= 0", "p1 == p2 + 0.1"),
        ("E[x] == 2 and Var[x] == 0.5", "E[x] == 2 and E[x^2] == 4.5"),
    ],
)
def test_a_linear_set_in_disguise(curved, linear):
    assert points([1, 2, 3], curved, 12) == points([1, 2, 3], linear, 12)


def test_permuting_letters_and_rescaling_change_nothing():
    ((a, b, c, d),) = points([1, 2, 3, 4], "p1*p4 == 2*p2*p3", 12)
    assert points([3, 1, 4, 2], "1e-30*p2*p3 == 2e-30*p4*p1", 12) == [(c, a, d, b)]


def test_convex_sets_on_more_letters():
    limit = em.iprojection(em.Problem(q=range(1, 21), where="H(p) >= 2.95"), digits=30)
    (tilt,) = limit.multipliers  # p ∝ q^(1/(1 + λ))
    assert limit.proved
    assert abs(float(limit.p[1] / limit.p[0]) - 2 ** (1 / (1 + float(tilt)))) < 1e-14
    assert fraction(limit.p[0].upper) - fraction(limit.p[0].lower) < Fraction(1, 10**31)


def test_a_continuum_is_described_and_not_listed():
    limit = em.iprojection(em.Problem(q=[1, 2, 3], where="I(p, q) >= 0.1"))
    assert str(limit.divergence) == "0.100000000000000"
    with pytest.raises(em.InputError, match="continuum"):
        _ = limit.points


def test_a_local_result_says_so_and_gives_no_verdict():
    problem = em.Problem(q=range(1, 10), where="E[p] + E[x]^2/100 >= 0.8")
    limit = em.iprojection(problem)
    assert not limit.proved and "not proved" in str(limit)
    assert em.verify("maxprob", problem, n=4).verdict == "undecided"


@pytest.mark.parametrize(
    "where", ["p1^2 + p2^2 >= 2", "p1*p2 >= 0.26", "H(p) >= 1.1", "p1 > 1 or p2 < 0"]
)
def test_empty_sets(where):
    with pytest.raises(em.EmptySetError):
        em.iprojection(em.Problem(q=[1, 1, 1], where=where))


@pytest.mark.parametrize(
    ("where", "cases"),
    [
        ("abs(p1^2 - p2) >= 0.5", "p1^2 - p2 >= 0.5 or p2 - p1^2 >= 0.5"),
        ("min(p1*p2, p2*p3) >= 0.1", "p1*p2 >= 0.1 and p2*p3 >= 0.1"),
        ("max(p1, p2)*p3 <= 0.05", "p1*p3 <= 0.05 and p2*p3 <= 0.05"),
        ("abs(abs(p1*p2 - 0.1) - 0.02) <= 0.001", "0.079 <= p1*p2 <= 0.081"),
    ],
)
def test_extremes_of_nonlinear_terms_are_split_into_cases(where, cases):
    found, expected = (em.iprojection(em.Problem([2, 3, 5], where=w)) for w in (where, cases))
    assert found.proved and list(map(str, found.p)) == list(map(str, expected.p))


def test_a_slack_constraint_has_no_force_on_a_face_where_a_term_is_undefined():
    found = em.iprojection(em.Problem(q=[1, 100, 100], where="E[abs(log(p - 0.1))] <= 1"))
    assert found.multipliers[0].exact == 0


def test_pieces_with_equal_block_sums_tie_without_a_symmetry():
    found = em.iprojection(em.Problem(q=[1, 2, 3, 4], where="sum(abs(p - q)) >= 0.4"))
    # The letter 4, or the letters 1 and 3, have the chance 2/5 and get 3/5.
    assert found.proved and str(found.divergence) == str(em.idivergence([3, 2], [2, 3]))
    assert [[x.exact * 60 for x in p] for p in found.points] == [[4, 8, 12, 36], [9, 8, 27, 16]]
