"""Sums over a convex region or its outside, against enumeration."""

from fractions import Fraction

import pytest
from hypothesis import given
from reference import assert_encloses, generators, mean, random_q, random_type

import exactmaxent as em
from exactmaxent.finite.convex import level


def random_set(rng, m, n):
    """The level passes through a type half of the time, so that ties occur."""
    p, r = [Fraction(k, n) for k in random_type(rng, n, m)], [rng.randint(1, 2) for _ in range(m)]
    entropy = " + ".join(f"{x}*log({1 / x})" for x in p if x)
    divergence = " + ".join(f"{x}*log({x / w})" for x, w in zip(p, r, strict=True) if x)
    statistic, value = rng.choice(
        [
            ("H(p)", entropy),
            ("I(p, 1*x)", divergence),
            ("I(p, 1*x) + E[x]", rng.randint(0, 20) / 10),
            ("E[p/x]", sum(x * x / w for x, w in zip(p, r, strict=True))),
            ("p1 - E[p]", p[0] - sum(x * x for x in p)),
        ]
    )
    value = value if rng.random() < 0.6 else rng.randint(-5, 20) / 10
    return {
        "x": r,
        "where": f"{statistic} {rng.choice(['<', '<=', '==', '>=', '>', '!='])} {value}",
    }


@given(generators)
def test_sums_agree_with_enumeration(rng):
    m = rng.randint(1, 7)
    n = rng.randint(1, {1: 5, 2: 300, 3: 50, 4: 18, 5: 10}.get(m, 6))
    q, add = random_q(rng, m), rng.choice([0, 0, 0, 1, 3, -1])
    urn = [a * -(-n // sum(q)) for a in q] if add < 0 else q
    problem = em.Problem(urn=urn, add=add, **random_set(rng, m, n))
    mass = em.probability(problem, n, method="enumerate")
    with pytest.MonkeyPatch.context() as patch:  # small problems must reach every branch
        patch.setattr(level, "_QUICK", rng.choice([0, 0, 1]))
        patch.setattr(level, "_SHORT_BITS", 0)
        assert em.probability(problem, n, method="convex-region") == mass
        assert_encloses(em.probability(problem, n, digits=9, method="convex-region"), mass, 9)
        if mass and m < 6:
            question, name = rng.choice([(em.expoc, "counts"), (em.covariance, "matrix")])
            fast, plain = (
                question(problem, n, method=way) for way in ("convex-region", "enumerate")
            )
            assert getattr(fast, name) == getattr(plain, name)


@given(generators)
def test_a_convex_set_within_an_equality_and_bounds_agrees_with_enumeration(rng):
    m = rng.randint(3, 7)
    n = rng.randint(3, {3: 80, 4: 30, 5: 14}.get(m, 8))
    x, counts = [rng.randint(-2, 3) for _ in range(m)], random_type(rng, n, m)
    centre = [Fraction(k, 7) for k in random_type(rng, 7, m)]
    distance = " + ".join(f"abs(p{i} - {c})" for i, c in enumerate(centre, 1))
    convex = rng.choice(["H(p) >= 1.1", "E[p] <= 1/2", "I(p, q) < 0.4", f"{distance} <= 6/7"])
    linear = rng.sample(
        [f"E[x] == {mean(x, counts)}/{n}", "p1 <= 0.4", "n2 >= 1"], rng.randint(1, 3)
    )
    q, add = [rng.randint(1, 2) * n for _ in x], rng.choice([0, 0, -1, n])
    problem = em.Problem(urn=q, add=add, x=x, where=[convex, *linear])
    mass = em.probability(problem, n, method="enumerate")
    try:
        assert em.probability(problem, n, method="convex-region") == mass
    except em.InputError as error:  # few absolute values become facets
        assert "does not cover" in str(error)
        return
    if mass:
        fast, plain = (em.expoc(problem, n, method=way) for way in ("convex-region", "enumerate"))
        assert fast.counts == plain.counts


@given(generators)
def test_a_shell_between_two_levels_agrees_with_enumeration(rng):
    m, n = rng.randint(3, 5), 4 * rng.randint(1, 5)
    low, high = rng.choice([("log(2)", "3/2*log(2)"), (0, "log(2)"), (0.3, 1.2)])
    where = f"{low} {rng.choice(['<', '<='])} H(p) {rng.choice(['<', '<='])} {high}"
    problem = em.Problem(q=[rng.randint(1, 4) for _ in range(m)], where=where)
    fast, plain = (em.expoc(problem, n + 4, method=way) for way in ("convex-region", "enumerate"))
    assert fast.counts == plain.counts


def test_concentration_knows_the_masses_that_a_symmetry_fixes():
    problem = em.Problem(x=range(1, 7), where="E[x] == 3.5 and E[x^2] == 14.25")
    on, beyond, within = (em.concentration(problem, 120, r) for r in (0.05, 0.050001, 0.049999))
    assert within <= on == beyond


def test_concentration_meets_in_the_middle(die):
    found = em.concentration(die, 140, 0.1)
    assert "convex-region" in found.method
    assert found == em.concentration(die, 140, 0.1, method="enumerate")


def test_concentration_counts_letters_that_the_projection_leaves_out():
    problem = em.Problem(q=[10, 10, 1], where="p3 == 0 or p3 >= 0.9")
    assert em.concentration(problem, 2, 0.01) == Fraction(200, 401)


@given(generators)
def test_modes_of_a_convex_set_agree_with_enumeration(rng):
    m = rng.randint(2, 5)
    n, top = rng.randint(1, {2: 2000, 3: 200, 4: 40, 5: 16}[m]), rng.choice([1, 1, 3, 30])
    x, counts = [rng.randint(-2, 3) for _ in range(m)], random_type(rng, n, m)
    share = rng.randint(80, 101) / 100
    convex = rng.choice([f"H(p) >= {share}*log({m})", f"E[p] < 1/({share}*{m})", "I(p, q) <= 0.1"])
    linear = rng.sample([f"E[x] == {mean(x, counts)}/{n}", "p1 <= 0.4"], rng.randint(0, 2))
    urn = [rng.choice([1, 2, 9]) * n + 1 for _ in x]
    problem = em.Problem(urn=urn, add=rng.choice([0, 0, -1, 1]), x=x, where=[convex, *linear])

    def modes(method):
        try:
            return em.maxprob(problem, n, top=top, method=method).types
        except em.EmptySetError:
            return []

    try:
        assert modes("convex-region") == modes("enumerate")
    except em.InputError as error:  # two bounds can meet in a second equality
        assert "does not cover" in str(error) and linear


def test_the_mode_under_an_entropy_bound_is_near_the_projection_at_large_n():
    problem = em.Problem(q=[1, 2, 3, 9], where="H(p) >= 1.3")
    (counts,) = em.maxprob(problem, 10**5).types
    limit = em.iprojection(problem).p
    assert [k / 10**5 for k in counts] == pytest.approx(list(map(float, limit)), abs=1e-3)


def test_a_far_tail_keeps_its_digits():
    problem = em.Problem(q=[0.13, 0.09, 0.78], where="I(p, q) >= 0.6")
    found = em.probability(problem, 400, digits=20, method="convex-region")
    assert_encloses(found, em.probability(problem, 400, method="enumerate"), 20)
    assert found < 1e-100


def test_the_route_is_chosen_where_enumeration_is_out_of_reach():
    found = em.probability(em.Problem(x=range(6), where="H(p) >= 1.786"), 1000, digits=6)
    assert found.method == "convex-region"
    assert float(found) == pytest.approx(0.958, abs=0.002)  # 2n (log 6 - H) is about χ² on 5
