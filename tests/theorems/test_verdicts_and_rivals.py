"""Verdicts beyond polytopes, and the rival selections."""

from fractions import Fraction
from math import inf, log

import pytest
from hypothesis import given, settings
from reference import generators, random_case

import exactmaxent as em
from exactmaxent.budget import current

HOLDS, FAILS, OPEN = "holds", "fails", "undecided"


@pytest.mark.parametrize(
    ("q", "where", "maxprob", "expoc"),
    [
        ([1, 1, 1], "p1^2 == 2*p2^2", FAILS, FAILS),
        ([1, 2, 3], "(p1 + p3)^3 == 5*p2^3 ", FAILS, FAILS),
        ([1, 2, 3], "p1^2 == 3*(p2 - p3)^2", FAILS, FAILS),
        ([1, 1, 1], "p1^2 == 4*p2^2", HOLDS, HOLDS),
        ([1, 1, 1], "(p1 - p3)^2 == 2*(p2 - p3)^2", HOLDS, HOLDS),
        ([1, 1, 1], "p1^2 >= 2*p2^2", HOLDS, HOLDS),
        ([1, 1], "p1^2 == 1/2", FAILS, FAILS),
        ([1, 2, 1], "p2^2 == 4*p1*p3", OPEN, OPEN),
        ([1, 1, 1], "p1^3 + p2^3 == p3^3", OPEN, OPEN),
        ([1, 1], "p1 == 1/4 or p1 == 3/4", HOLDS, FAILS),
        ([1, 1], "(p1 - 1/2)^2 >= 0.03", HOLDS, FAILS),
        ([1] * 6, "abs(E[x] - 3.5) >= 0.5", HOLDS, FAILS),
        ([1, 2], "p1 == 1/4 or p1 == 3/4", HOLDS, HOLDS),
        ([1, 1], "p1 == 1/4 or p1 >= 3/4", HOLDS, OPEN),
        ([4, 1], "p1 == 1/2 or p1 == 1", HOLDS, OPEN),
        ([729, 1024], "p1 <= 1/3 or p1 >= 1/2", HOLDS, OPEN),
        ([1, 1], "p1 == 1/2 or p1 == 1/3", FAILS, FAILS),
        ([1, 1], "p1 == 1/2 or p1 == 1/4", HOLDS, HOLDS),
        ([1, 1], "p1 == 1/2 or p1 <= 1/3 or p1 >= 2/3", FAILS, OPEN),
        ([1, 2, 3], "H(p) >= 1.09", HOLDS, HOLDS),
        ([1, 1, 1], "H(p) <= 0.8", HOLDS, OPEN),
        ([1, 1, 1], "(p1 - 0.5)^3 >= (p2 - 0.2)^2", OPEN, OPEN),
        ([1, 1], lambda p: True, OPEN, OPEN),
    ],
)
def test_verdicts(q, where, maxprob, expoc, clock):
    clock.tick = 0  # the small budget then only refuses the long rows
    problem = em.Problem(q=q, where=where)
    # The default rows take seconds on a curve that has types.
    sizes = [6] if "^" in str(where) and maxprob != OPEN else None
    # Where the rational points are unknown, no longer search could decide the claims.
    with current().probe(300 if maxprob == OPEN else inf).running():
        results = [em.verify(claim, problem, sizes, budget=0.2) for claim in ("maxprob", "expoc")]
    assert [result.verdict for result in results] == [maxprob, expoc]
    assert all(result.reasons and result.text() for result in results)


def test_the_evidence_shows_the_distance_that_stays():
    rows = em.verify("expoc", em.Problem(q=[1, 1], where="p1 == 1/4 or p1 == 3/4"), n=[4, 400]).rows
    assert [str(row.distance) for row in rows] == ["0.250000"] * 2


@pytest.mark.parametrize(
    ("n", "mass"), [(2, ".33333"), (10, ".19749"), (100, ".07372"), (1000, ".02460")]
)
def test_tied_projections_need_not_share_the_mass(n, mass):
    coin = em.Problem(q=[4, 1], where="p1 == 1/2 or p1 == 1")
    assert f"{em.probability(coin, n, 'p1 == 1/2'):.5f}"[1:] == mass


def test_the_mass_at_two_projections_can_oscillate():
    coin = em.Problem(q=[729, 1024], where="p1 <= 1/3 or p1 >= 1/2")
    masses = [f"{em.probability(coin, n, 'p1 < 0.4', digits=9):.5f}"[1:] for n in range(6000, 6006)]
    assert masses == [".50657", ".51967", ".44756", ".54911", ".47700", ".49007"]


def selections(problem, n, **options):
    return {row.name: row for row in em.rivals(problem, n, **options).rows}


def test_the_rivals_have_other_limits():
    tsallis = selections(em.Problem(x=[1, 2, 3], where="E[x] == 5/2"), 12 * 10**9)["Tsallis 2"]
    assert tsallis.frequencies == (Fraction(1, 12), Fraction(1, 3), Fraction(7, 12))
    found = selections(em.Problem(q=[3, 2, 1], x=[-1, 0, 2], where="E[x] == 1/2"), 10**12)
    assert [f"{p:.8f}" for p in found["least L"].frequencies] == [
        "0.31433349",
        "0.27849977",
        "0.40716674",
    ]
    assert all(found[name].distance < 1e-11 for name in ("MaxProb", "ExpOc", "least I", "rounded"))


def test_each_selection_tends_to_the_limit_that_rivals_shows():
    problem = em.Problem(q=[3, 2, 1, 0], x=[-1, 0, 2, 9], where="E[x] == 1/2")
    found = em.rivals(problem, 10**9, order=3)
    assert list(found.limits) == ["least I", "least J", "least L", "Tsallis 3"]
    assert len({str(limit.p) for limit in found.limits.values()}) == 4
    for row in found.rows:
        limit = found.limits.get(row.name, found.limit)
        assert all(abs(a - b) < 1e-8 for a, b in zip(row.frequencies, limit.p, strict=True))
    edge = em.rivals(em.Problem(x=[1, 2, 3], where="E[x] == 3"), 10)
    assert list(edge.limits) == ["least I", "Tsallis 2"] and "has no limit" in str(edge)


@settings(max_examples=60)
@given(generators)
def test_each_selection_is_every_type_of_least_divergence(rng):
    kinds = rng.choice([["mean", "cell"], ["mean", "cell"], ["max"], ["variance"]])
    case = random_case(
        rng,
        kinds,
        (">=", "<=") if kinds == ["variance"] else ("==", ">="),
        letters=4 - (kinds == ["variance"]),
    )
    order, q = rng.choice([0.5, 2, 3]), [k / sum(case.q) for k in case.q]
    terms = {
        "least I": lambda p, r: p * log(p / r) if p else 0,
        "least J": lambda p, r: (p - r) * log(p / r) if p else float("inf"),
        "least L": lambda p, r: -r * log(p) if p else float("inf"),
        f"Tsallis {order}": lambda p, r: p**order * r ** (1 - order) / (order - 1),
    }
    possible = [k for k, weight in case.weights().items() if weight]
    found = selections(case.problem, case.n, order=order) if possible else {}
    for name, term in terms.items() if possible else ():
        values = {
            k: sum(term(c / case.n, r) for c, r in zip(k, q, strict=True) if r) for k in possible
        }
        best = [k for k, value in values.items() if value < min(values.values()) + 1e-11]
        assert (list(found[name].types) if name in found else []) == best


def test_a_rival_that_is_too_slow_is_left_out_with_a_note(clock):
    clock.tick = 0  # only the estimates decide
    problem = em.Problem(q=range(1, 13), where=["E[x] == 6", "E[x^2] <= 45", "E[x^3] <= 400"])
    result = em.rivals(problem, 10**4, budget=20)
    assert "MaxProb" in {row.name for row in result.rows}
    assert "At n = 10000, ExpOc is left out as too slow." in result.notes


@pytest.mark.parametrize("order", [0.5, 2])
def test_a_letter_that_cannot_occur_changes_no_rival(order):
    def rivals(q):
        return em.rivals(em.Problem(q=q, where="p1^2 >= 1/4"), 12, order=order)

    plain, padded = rivals([1, 2, 3]), rivals([1, 2, 3, 0])
    assert len(plain.limits) == 4
    for name, limit in plain.limits.items():
        assert list(map(float, padded.limits[name].p)) == pytest.approx([*map(float, limit.p), 0])
    for short, long in zip(plain.rows, padded.rows, strict=True):
        assert [(*k, 0) for k in short.types or ()] == list(long.types or ())
