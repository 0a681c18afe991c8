"""The Pólya projection, against linear programs, mpmath and exact probabilities."""

import operator
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from reference import fraction, generators, mean, random_column, random_q
from scipy.optimize import linprog

import exactmaxent as em

SIDES = {"==": operator.eq, "<=": operator.le, ">=": operator.ge}


def real(x):
    return mpmath.mpf(x.numerator) / x.denominator


def divergence(p, q, t):
    def xlog(x):
        return x * mpmath.log(x) if x > 0 else 0

    t = real(t)
    terms = (
        xlog(a) - (xlog(b + t * a) - xlog(b)) / t for a, b in zip(p, map(real, q), strict=True)
    )
    return sum(terms) + xlog(1 + t) / t


def random_problem(rng):
    """Constraints pass through a few points, often vertices, so that faces and ties occur."""
    m = rng.randint(1, 7)
    balls, add = random_q(rng, m), rng.choice([1, -1, -1])
    q = [Fraction(a, sum(balls)) for a in balls]
    ratio = Fraction(rng.randint(1, 8), 8) * (rng.choice([1, 10, 1000]) if add > 0 else 1)
    caps = [min(a / ratio, 1) if add < 0 else int(a > 0) for a in q]

    def vertex(order):
        p, left = [0] * m, Fraction(1)
        for i in order:
            p[i] = min(caps[i], left)
            left -= p[i]
        return p

    columns = [random_column(rng, m) for _ in range(rng.randint(1, 3))]
    corners = [vertex(sorted(range(m), key=columns[0].__getitem__))]
    corners += [vertex(rng.sample(range(m), m)) for _ in range(rng.choice([0, 1, 3, 6]))]
    anchor = [Fraction(sum(entries), len(corners)) for entries in zip(*corners, strict=True)]
    rows = []
    for _ in range(rng.randint(0, 4)):
        k, point = rng.randrange(len(columns)), rng.choice([anchor] * 5 + [q])
        shift = Fraction(rng.randint(-2, 2), 7) * (rng.random() < 0.2)
        rows.append((k, rng.choice(list(SIDES)), mean(columns[k], point) + shift))
    x = {"xyz"[k]: column for k, column in enumerate(columns)}
    where = [f"E[{'xyz'[k]}] {relation} {target}" for k, relation, target in rows]
    rows = [(columns[k], relation, target) for k, relation, target in rows]
    return em.Problem(urn=balls, add=add, x=x, where=where), ratio, caps, rows


def least(cost, caps, rows):
    """The minimum of a linear cost over the capped polytope, or None if that is empty."""
    sides = [
        (side * np.array(u, float), side * float(target))
        for u, relation, target in [*rows, ([1] * len(caps), "==", 1)]
        for side in (1, -1)
        if SIDES[relation](0, side) or relation == "=="
    ]
    return linprog(cost, *zip(*sides, strict=True), bounds=[(0, float(c)) for c in caps]).fun


@given(generators)
def test_the_projection_is_feasible_and_no_direction_lowers_it(rng):
    problem, ratio, caps, rows = random_problem(rng)
    size, q, t = problem.size, problem.q, ratio * problem.add
    if least(np.zeros(size), caps, rows) is None:
        with pytest.raises(em.EmptySetError):
            em.iprojection(problem, ratio=ratio)
        return
    result = em.iprojection(problem, ratio=ratio, digits=60)
    with mpmath.workdps(90):
        p, slopes = [+x.lower for x in result.p], [0] * size
        assert abs(sum(p) - 1) < 1e-55
        for u, relation, target in rows:
            gap = mpmath.fdot(map(real, map(Fraction, u)), p) - real(Fraction(target))
            assert abs(gap) < 1e-55 or SIDES[relation](gap, 0)
        assert abs(divergence(p, q, t) - result.divergence.lower) < 1e-50
        free = []
        for i, x in enumerate(result.p):
            if x.exact in (0, caps[i]):  # it must be forced
                side = 1 if x.exact else -1
                assert least(side * np.eye(size)[i], caps, rows) > side * float(x) - 1e-7
            elif real(q[i]) + real(t) * p[i] > 1e-25:
                slopes[i] = mpmath.log(p[i] / (real(q[i]) + real(t) * p[i]))
                free.append(i)
            else:
                return  # too near its cap for this check
        assert least(list(map(float, slopes)), caps, rows) > float(mpmath.fdot(slopes, p)) - 1e-6
        if None not in result.multipliers:
            pulls = [
                (a.lower, [real(Fraction(v)) for v in row[0]])
                for a, row in zip(result.multipliers, rows, strict=True)
            ]
            shifts = [slopes[i] - sum(a * u[i] for a, u in pulls) for i in free]
            assert max(shifts, default=0) - min(shifts, default=0) < 1e-30


@given(generators)
def test_a_union_has_the_lower_of_its_two_projections(rng):
    problem, ratio, _, _ = random_problem(rng)
    sides = [" and ".join(problem.where[k::2]) or "p1 >= 1/2" for k in (0, 1)]

    def solve(where):
        part = em.Problem(urn=problem.urn, add=problem.add, x=problem.x, where=where)
        try:
            return em.iprojection(part, ratio=ratio, digits=25)
        except em.EmptySetError:
            return None

    union, parts = solve("({}) or ({})".format(*sides)), list(filter(None, map(solve, sides)))
    assert (union is None) == (not parts)
    if union:
        low = min(float(part.divergence) for part in parts)
        best = [part.p for part in parts if float(part.divergence) < low + 1e-14]
        assert float(union.divergence) == pytest.approx(low, abs=1e-14)
        found, expected = (
            {tuple(round(float(x), 9) for x in p) for p in points}
            for points in (union.points, best)
        )
        assert found == expected


@pytest.mark.parametrize("add, ratio", [(1, 3), (-1, Fraction(1, 3)), (Fraction(1, 7), 10**6)])
def test_three_hundred_digits_agree_with_mpmath(add, ratio):
    problem = em.Problem(urn=[1, 3, 5, 7], add=add, x=[0, 1, 2, 5], where="E[x] == 2")
    result = em.iprojection(problem, ratio=ratio, digits=300)
    with mpmath.workdps(400):
        t, q = real(Fraction(add * ratio)), list(map(real, problem.q))

        def law(mu, a):
            return [w / (mpmath.exp(-mu - a * x) - t) for w, x in zip(q, (0, 1, 2, 5), strict=True)]

        def equations(*theta):
            return sum(law(*theta)) - 1, mpmath.fdot(law(*theta), (0, 1, 2, 5)) - 2

        start = mpmath.log(1 / (q[0] / float(result.p[0]) + t)), float(result.multipliers[0])
        root = mpmath.findroot(equations, start)
        p = law(*root)
        expected = [*p, root[1], divergence(p, problem.q, Fraction(add * ratio))]
    for ball, value in zip(
        (*result.p, *result.multipliers, result.divergence), expected, strict=True
    ):
        assert fraction(ball.lower) <= fraction(value) <= fraction(ball.upper)
        assert fraction(ball.upper) - fraction(ball.lower) < abs(fraction(value)) / 10**300


@pytest.mark.parametrize("add", [1, -1])
def test_it_tends_to_the_i_projection_as_the_ratio_falls(add, die):
    urn = em.Problem(urn=[1] * 6, add=add, where=die.where)
    near, limit = em.iprojection(urn, ratio="1e-30", digits=40), em.iprojection(die, digits=40)
    assert 0 < -add * (near.divergence - limit.divergence) < 1e-29
    assert abs(near.multipliers[0] - limit.multipliers[0]) < 1e-29


def test_an_urn_that_adds_nothing_is_q(die):
    urn = em.Problem(urn=[2] * 6, where=die.where)
    assert str(em.iprojection(urn, ratio=5)) == str(em.iprojection(urn)) == str(em.iprojection(die))


def test_the_ground_state_is_exact():
    problem = em.Problem(urn=[1, 2, 3, 2], add=-1, x=range(4), where="E[x] <= 1")
    result = em.iprojection(problem, ratio="1/2")
    assert [x.exact for x in result.p] == [Fraction(k, 4) for k in (1, 2, 1, 0)]
    assert result.multipliers == (None,)
    with pytest.raises(em.EmptySetError, match="Lower the ratio"):
        em.iprojection(problem, ratio="0.51")
    with pytest.raises(em.EmptySetError, match="< 1 cannot hold"):
        em.iprojection(em.Problem(urn=problem.urn, add=-1, x=range(4), where="E[x] < 1"), ratio=0.5)


def test_drawing_every_ball_gives_q():
    result = em.iprojection(em.Problem(urn=[2, 0, 4], add=-2, where="p1 <= 1/2"), ratio="1/2")
    assert tuple(x.exact for x in result.p) == (Fraction(1, 3), 0, Fraction(2, 3))
    assert result.divergence.exact == result.multipliers[0].exact == 0


@pytest.mark.parametrize("add", [1, -1])
def test_symmetric_pieces_tie_and_overlapping_ones_do_not(add):
    def solve(where):
        return em.iprojection(em.Problem(urn=[1, 1, 2, 3], add=add, where=where), ratio="1/3")

    tied = solve("p1 + 2*p3 >= 1 or p2 + 2*p3 >= 1")
    assert tied.proved and len(tied.points) == 2
    same = solve("E[x] <= 2.5 or (E[x] == 2.5 and p1 >= 0.01)")
    assert same.proved and len(same.points) == 1


@pytest.mark.parametrize("add", [1, -1])
def test_an_inequality_that_only_touches_changes_nothing(add):
    def solve(*where):
        problem = em.Problem(urn=[1, 1, 2, 3], add=add, x=[0, 0, 1, 3], where=where)
        return em.iprojection(problem, ratio="1/3", digits=30)

    touched, plain = solve("E[x] == 1", "p1 >= p2"), solve("E[x] == 1")
    assert list(map(str, touched.p)) == list(map(str, plain.p))
    assert str(touched.multipliers[0]) == str(plain.multipliers[0])
    assert 0 in touched.multipliers[1]


@pytest.mark.parametrize("add", [1, -1])
def test_a_far_value_keeps_its_relative_digits(add):
    x = [0, 1, 2, 10**100]
    result = em.iprojection(em.Problem(urn=[1] * 4, add=add, x=x, where="E[x] == 0.8"), ratio=0.4)
    log = result.p[3].arb().log() / 10**100
    assert float(log) == pytest.approx(float(result.multipliers[0]), rel=1e-10)


@pytest.mark.parametrize(
    "where, options, remedy",
    [
        ("p1 >= 0.3", {}, "Give ratio"),
        ("p1 >= 0.3", {"ratio": 0}, "positive"),
        ("p1 >= 0.3", {"ratio": "3/2"}, "empty at the ratio 1"),
        ("p1 >= 0.3", {"ratio": "half"}, "ratio"),
        ("p1 >= 0.3", {"ratio": 0.5, "certify": False}, "independent"),
        ("p1 >= 0.3", {"ratio": 0.5, "method": "lagrange"}, "independent"),
        ("H(p) >= 1", {"ratio": 0.5}, "curved"),
    ],
)
def test_what_has_no_answer_is_refused(where, options, remedy):
    with pytest.raises(em.InputError, match=remedy):
        em.iprojection(em.Problem(urn=[1, 2, 3], add=-1, where=where), **options)


@given(generators)
def test_a_type_is_as_probable_as_its_divergence_says(rng):
    """-m log(e(n+1)/κ) <= log π + nD <= log(e(n+1)/κ), on which the limit theorems rest."""
    balls, add = (
        [rng.choice([1, 2, 30, 500]) for _ in range(rng.randint(2, 4))],
        rng.choice([1, 9, -1]),
    )
    counts = [rng.choice([0, 1, a, rng.randint(0, a if add < 0 else 900)]) for a in balls]
    counts[0] = max(counts[0], 1)
    n = sum(counts)
    where = [f"p{i} == {k}/{n}" for i, k in enumerate(counts, 1)]
    problem, ratio = em.Problem(urn=balls, add=add, where=where), Fraction(n, sum(balls))
    rate = float(em.iprojection(problem, ratio=ratio).divergence)
    gap = float(em.pmf(problem, counts, digits=20).arb().log()) + n * rate
    slack = 1 + np.log((n + 1) * float(1 + max(ratio * add, 0) / min(problem.q)))
    assert -len(balls) * slack <= gap <= slack
