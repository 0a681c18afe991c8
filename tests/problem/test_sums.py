"""sum(f) runs over all letters, and a condition in it counts as 1 or 0."""

from fractions import Fraction
from itertools import product
from math import factorial, prod

import pytest

import exactmaxent as em

Q, X = [Fraction(k, 10) for k in (1, 2, 3, 4)], [2, 0, 1, 5]
STATISTICS = {
    "sum(p > 0) == 3": lambda k, n: sum(a > 0 for a in k) == 3,
    "sum(n == 1) >= 2": lambda k, n: k.count(1) >= 2,
    "sum(n*p == 1) >= 2": lambda k, n: k.count(1) >= 2,
    "sum(n*x) <= 12": lambda k, n: sum(a * x for a, x in zip(k, X, strict=True)) <= 12,
    "sum(n*(n - 1)/2) > 6": lambda k, n: sum(a * (a - 1) for a in k) > 12,
    "sum(1 <= n < 3) != 2": lambda k, n: sum(1 <= a < 3 for a in k) != 2,
    "sum(not n > 1 or x == 5) == 3": lambda k, n: sum(a <= 1 for a in k[:3]) == 2,
    "sum(x*(p > q and n1 > 0)) >= 3": lambda k, n: (
        k[0] > 0 and sum(x for a, q, x in zip(k, Q, X, strict=True) if a > n * q) >= 3
    ),
    "E[n*p == 1] >= 1/4": lambda k, n: 4 * k.count(1) >= n,
    "sum((n - n*q)^2/(n*q)) >= 3": lambda k, n: (
        sum((a - n * q) ** 2 / (n * q) for a, q in zip(k, Q, strict=True)) >= 3
    ),
    "sum((p - q)^2/q) < 1/2": lambda k, n: (
        2 * sum((a - n * q) ** 2 / q for a, q in zip(k, Q, strict=True)) < n**2
    ),
    "sum(sqrt(p*q)) >= 0.9": lambda k, n: (
        sum((a * q / n) ** 0.5 for a, q in zip(k, Q, strict=True)) >= 0.9 - 1e-12  # there are ties
    ),
}


@pytest.mark.parametrize("where", STATISTICS)
@pytest.mark.parametrize("n", [1, 4, 7, 10])
def test_a_sum_selects_the_types_of_its_definition(where, n):
    problem = em.Problem(q=Q, x=X, where=where)
    kept = [k for k in product(range(n + 1), repeat=4) if sum(k) == n and STATISTICS[where](k, n)]
    weights = (prod(q**a / factorial(a) for q, a in zip(Q, k, strict=True)) for k in kept)
    assert list(em.types(problem, n)) == kept
    assert em.probability(problem, n) == factorial(n) * sum(weights)


@pytest.mark.parametrize(
    ("written", "same"),
    [
        ("sum(p*log(1/p))", "H(p)"),
        ("sum(log2(1/p)*p)*log(2)", "H(p)"),
        ("p1*log(1/p1) + p2*log(1/p2) + p3*log(1/p3)", "H(p)"),
        ("-sum(n*p*log(q/p))/n", "I(p, q)"),
        ("sum(p*log(p/q)^2)", "E[log(p/q)^2]"),
        ("sum(p*log(1 + 1/p))/2", "E[log(1 + 1/p)]/2"),
        ("(p1 + p2)*log(1/(p1 + p2)) + p3*log(1/p3)", "-(p1 + p2)*log(p1 + p2) - p3*log(p3)"),
        ("3*p1*log((p1 + p2)/p1)", "3*E[(x == 1)*log(1 + p2/p)]"),
    ],
)
@pytest.mark.parametrize("bound", ["<= 0.55", ">= 0.3"])
def test_a_letter_that_is_absent_adds_nothing_to_an_entropy(written, same, bound):
    ours, theirs = (em.Problem(q=[1, 2, 3], where=f"{f} {bound}") for f in (written, same))
    found = list(em.types(ours, 7))
    assert found == list(em.types(theirs, 7)) and any(0 in counts for counts in found)
    assert em.expoc(ours, 40).counts == em.expoc(theirs, 40, method="enumerate").counts


def test_an_entropy_with_reciprocals_has_a_projection_on_a_face():
    problem = em.Problem(q=[1, 2, 3], where="sum(p*log(1/p)) >= 0.5 and p1 == 0")
    assert [p.exact for p in em.iprojection(problem).p] == [0, Fraction(2, 5), Fraction(3, 5)]


def test_a_divergence_that_is_written_as_a_mean_is_known_for_one():
    found = em.iprojection(em.Problem(q=[1, 2, 3, 4, 5], where="E[log(p/q)] >= 0.02"))
    assert found.proved and Fraction(1, 50) in found.divergence


def test_ten_rolls_show_exactly_four_faces():
    assert em.probability(em.Problem(q=[1] * 6, where="sum(p > 0) == 4"), 10) == Fraction(
        170525, 839808
    )


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("sum(x) >= 10", r"sum\(n\*x\)"),
        ("sum(n*(p - q)^2) > 1", "counts or the sample size"),
        ("sum(p > 1/n) > 1", "counts or the sample size"),
        ("sum((n - n*q)^2/n/q) > 1", "counts or the sample size"),
        ("sum(n*(x - E[x])^2/(n - 1)) > 1", "counts or the sample size"),
        ("sum((n == 1)*n^-1) > 1", "counts or the sample size"),
        ("sum(n*(n - 1)*q) > 1", "counts or the sample size"),
        ("sum(n == 0) > sum((1 - q)^n)", "counts or the sample size"),
        ("sum(p1) > 1", "one number"),
        ("sum((p - q)^2/q) > 1", "undefined at letter 3"),
        ("sum((n - n*q)^2/(n*q)) > 1", "undefined at letter 3"),
        ("p1 > 0 and sum(x + 1) > 3", r"sum\(n\*\(x \+ 1\)\)"),
        ("(p1 > 0) + (p2 > 0) == 1", "is a condition"),
    ],
)
def test_a_sum_that_would_mislead_is_refused(where, message):
    with pytest.raises(em.InputError, match=message):
        em.Problem(q=[1, 1, 0], where=where)
