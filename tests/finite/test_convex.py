"""Sums over a convex region or its outside, against enumeration."""

from fractions import Fraction

import pytest
from hypothesis import given
from reference import assert_encloses, generators, random_q, random_type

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
            ("I(p, x)", divergence),
            ("I(p, x) + E[x]", rng.randint(0, 20) / 10),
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


def test_a_far_tail_keeps_its_digits():
    problem = em.Problem(q=[0.13, 0.09, 0.78], where="I(p, q) >= 0.6")
    found = em.probability(problem, 400, digits=20, method="convex-region")
    assert_encloses(found, em.probability(problem, 400, method="enumerate"), 20)
    assert found < 1e-100


def test_the_route_is_chosen_where_enumeration_is_out_of_reach():
    found = em.probability(em.Problem(x=range(6), where="H(p) >= 1.786"), 1000, digits=6)
    assert found.method == "convex-region"
    assert float(found) == pytest.approx(0.958, abs=0.002)  # 2n (log 6 - H) is about χ² on 5
