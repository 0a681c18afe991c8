"""The posterior chance of a bound on a ratio of products, such as an odds ratio."""

from fractions import Fraction as F
from math import comb
from random import Random

import numpy as np
import pytest
from flint import arb, ctx, fmpq

import exactmaxent as em
from exactmaxent.inference.posteriors.mellin import tail

TABLE = em.Model(x=[1, 2, 3, 4])


def odds_ratio_above_one(a, b, c, d):
    """P(Beta(a, b) > Beta(c, d)), which is a hypergeometric tail."""
    ways = (comb(a + b - 1, k) * comb(c + d - 1, a + c - 1 - k) for k in range(a))
    return F(sum(ways), comb(a + b + c + d - 2, a + c - 1))


@pytest.mark.parametrize("seed", range(12))
def test_an_odds_ratio_above_one_has_the_hypergeometric_chance(seed):
    rng = Random(seed)
    counts = [rng.randrange(rng.choice([2, 30, 3000])) for _ in range(4)]
    found = em.posterior(TABLE, counts, digits=25).probability("p1*p4 > p2*p3")
    assert odds_ratio_above_one(*(k + 1 for k in counts)) in found
    assert found.arb().rel_accuracy_bits() > 80


@pytest.mark.parametrize("seed", range(40))
def test_the_tail_of_a_quotient_is_that_of_a_beta_law_at_any_precision(seed):
    rng = Random(seed)
    a, b, c = (fmpq(rng.randint(1, rng.choice([9, 900])), rng.randint(1, 9)) for _ in range(3))
    with ctx.workprec(bits := rng.choice([20, 30, 80])):
        whole, ball = tail([a, b], [1, -1], c)
    with ctx.workprec(4000):
        expected = arb(1 / (1 + c)).beta_lower(b, a, regularized=1) - whole
        assert ball.contains(expected)
        assert ball.rel_accuracy_bits() > bits - 45


@pytest.mark.parametrize(
    ("event", "holds"),
    [
        ("p1/p2 > p3/p4", lambda r, p: r > 1),
        ("p1/(p1 + p2) <= p3/(p3 + p4)", lambda r, p: r < 1),
        ("2 < p1*p4/(p2*p3) < 5", lambda r, p: (r > 2) & (r < 5)),
        ("p2*p3/(p1*p4) > 1/2 or p1*p4 > 7*p2*p3", lambda r, p: (r < 2) | (r > 7)),
        ("p1*p4 > 2*p2*p3 or p1*p4 > 3*p2*p3", lambda r, p: r > 2),
        ("p1*p4 > 2*p2*p3 or p1*p4 < 3*p2*p3", lambda r, p: r > 0),
        ("p1*p4 > 3*p2*p3 and p1*p4 < 2*p2*p3", lambda r, p: r < 0),
        ("p1^2 > 4*p2*p3", lambda r, p: p[0] ** 2 > 4 * p[1] * p[2]),
        ("(p2/p1)^-2 < 5*p4/p3", lambda r, p: (p[0] / p[1]) ** 2 < 5 * p[3] / p[2]),
    ],
)
def test_each_spelling_agrees_with_a_simulation(event, holds):
    p = np.random.default_rng(0).dirichlet([12.5, 5.5, 7.5, 11.5], 10**5).T
    post = em.posterior(em.Model(x=[1, 2, 3, 4], alpha=F(1, 2)), [12, 5, 7, 11])
    expected = holds(p[0] * p[3] / (p[1] * p[2]), p).mean()
    assert float(post.probability(event)) == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize(
    ("where", "event"),
    [
        ("p1 >= p2", "p1*p4 > p2*p3"),
        ("p1 == 1/3", "p1*p4 > p2*p3"),
        (None, "p1*p4 > p2*p3 and p1 > p2"),
        (None, "p1*p4 > p2*p3 and p1^2 > p2*p3"),
        (None, "p1/(p1 + p2) > 2*p3/(p3 + p4)"),
    ],
)
def test_other_curved_events_are_refused(where, event):
    with pytest.raises(em.InputError, match="curved"):
        em.posterior(em.Model([1, 2, 3, 4], where), [1, 2, 3, 4]).probability(event)


@pytest.mark.parametrize("places", [6, 400])
def test_a_tiny_alpha_at_an_empty_cell_is_refused_before_the_sum(places):
    post = em.posterior(em.Model(x=[1, 2, 3, 4], alpha=F(1, 10**places)), [5, 0, 3, 0])
    with pytest.raises(em.TooExpensiveError, match="larger alpha"):
        post.probability("p1*p4 > p2*p3")
