"""The routes that do not visit types, against the definition and against each other."""

import os
import random
from fractions import Fraction

import pytest
from flint import arb
from hypothesis import given
from reference import (
    PIECEWISE,
    RELATIONS,
    assert_encloses,
    fraction,
    generators,
    mean,
    random_case,
    random_q,
    random_type,
)

import exactmaxent as em
from exactmaxent.budget import Budget
from exactmaxent.finite.questions import working_set
from exactmaxent.finite.sums import SUMS, cell_series
from exactmaxent.numeric.precision import precision
from exactmaxent.problem.generating_function import PowerOfSum

ORDERS = ("==", "==", "<=", ">=", "<", ">")
MEANS = ["mean", "mean", "square", "pair", "cell"]
# Fixed seeds: about one problem in 500 takes seconds, and hypothesis redraws whenever code changes.
SEEDS = range(int(os.environ.get("EXAMPLES", "200")))


def reference_moments(case):
    weights = case.weights()
    mass, letters = sum(weights.values()), range(len(case.q))
    if not mass:
        return mass, None, None
    means = [sum(k[i] * w for k, w in weights.items()) / mass for i in letters]
    products = [
        [sum(k[i] * k[j] * w for k, w in weights.items()) / mass for j in letters] for i in letters
    ]
    return mass, means, [[products[i][j] - means[i] * means[j] for j in letters] for i in letters]


def check_exact(case, method):
    mass, means, matrix = reference_moments(case)
    problem, n = case.problem, case.n
    assert em.probability(problem, n, method=method) == mass
    if mass:
        assert list(em.expoc(problem, n, method=method).counts) == means
        assert list(map(list, em.covariance(problem, n, method=method).matrix)) == matrix


def check_rounded(problem, n, method, digits, second=False):
    """Against the exact routes, which the tests above hold to the definition."""
    mass = em.probability(problem, n)
    assert_encloses(em.probability(problem, n, digits=digits, method=method), mass, digits)
    if not mass:
        with pytest.raises(em.EmptySetError):
            em.expoc(problem, n, digits=digits, method=method)
        return
    balls = em.expoc(problem, n, digits=digits, method=method).frequencies
    for ball, value in zip(balls, em.expoc(problem, n).frequencies, strict=True):
        assert_encloses(ball, value, digits)
    if second:
        rows = zip(
            em.covariance(problem, n, digits=digits, method=method).matrix,
            em.covariance(problem, n).matrix,
            strict=True,
        )
        for ball, value in (pair for row in rows for pair in zip(*row, strict=True)):
            low, high = fraction(ball.lower), fraction(ball.upper)
            assert low <= value <= high
            assert high - low <= (1 if low <= 0 <= high else abs(value)) / Fraction(10**digits)


def check_starved(problem, n, method, bits):
    """With so few bits that the error terms are most of the width, the sums are still enclosed."""
    working = working_set(problem, n, Budget())
    rough, exact = (
        SUMS.plan("", working.asked(digits=digits), how, 1).run(bits)
        for digits, how in ((1, method), (None, None))
    )
    if rough.scale is None and exact.scale is None:
        with working.precision(200):
            assert all(
                arb(a).overlaps(arb(b)) for a, b in zip(rough.flat(), exact.flat(), strict=True)
            )


def small_values(case, rng, span=4):
    """The same kind of case on narrow columns, with bands around one type."""
    m, n = len(case.q), case.n
    anchor = [Fraction(k, n) for k in random_type(rng, n, m)]
    x = {name: [rng.randint(-span, span) for _ in range(m)] for name in "xyz"[: rng.randint(1, 3)]}
    bands = {
        name: [
            mean(column, anchor) + Fraction(side * rng.choice([0, 0, 1, 5, 99]), n)
            for side in (-1, 1)
        ]
        for name, column in x.items()
    }
    where = " and ".join(f"{low} <= E[{name}] <= {high}" for name, (low, high) in bands.items())
    return case._replace(
        x=x,
        where=where,
        holds=lambda p: all(a <= mean(x[name], p) <= b for name, (a, b) in bands.items()),
    )


@given(generators)
def test_one_inequality_by_generating_functions(rng):
    case = random_case(rng, relations=tuple(RELATIONS))
    check_exact(case, "generating-function")
    assert em.count(case.problem, case.n, method="generating-function") == len(case.weights())


@given(generators)
def test_several_bands_by_generating_functions(rng):
    check_exact(small_values(random_case(rng, letters=5, size=8), rng), "generating-function")


@given(generators)
def test_bounds_on_cells(rng):
    case = random_case(
        rng, ["cell", "count", "max"], tuple(RELATIONS), 4, logic=rng.random() < 0.4, letters=5
    )
    check_exact(case, "cell-series")


@given(generators)
def test_counting_boxes(rng):
    case = random_case(rng, ["cell"], ORDERS, 6)
    assert em.count(case.problem, case.n, method="cell-series") == len(case.weights())


@given(generators)
def test_barvinok_agrees_with_enumeration(rng):
    case = random_case(rng, MEANS, ORDERS, 3, logic=rng.random() < 0.2, letters=5, size=40)
    assert em.count(case.problem, case.n, method="barvinok") == em.count(
        case.problem, case.n, method="enumerate"
    )


@given(generators)
def test_barvinok_agrees_with_residues_at_any_n(rng):
    case = random_case(rng, ["mean"], ORDERS, letters=5)
    n = case.n * 10 ** rng.randint(1, 30)
    assert em.count(case.problem, n, method="barvinok") == em.count(
        case.problem, n, method="generating-function"
    )


@pytest.mark.parametrize("part", range(10))
def test_the_saddle_point_encloses_one_constraint(part):
    for seed in SEEDS[part::10]:
        check_one_constraint(random.Random(seed))


def check_one_constraint(rng):
    m, n = rng.randint(2, 6), rng.choice([1, 2, 3, 7, 20, 60, 300])
    x = [rng.choice([0, 1, 2, 3, 5, 8, -4, 100 if n < 100 else 30]) for _ in range(m)]
    q = [k * rng.choice([1, 1, 1, 10**9]) for k in random_q(rng, m)]
    typical = round(n * Fraction(mean(x, q), sum(q)))
    total = rng.choice(
        [mean(x, random_type(rng, n, m)), typical, n * min(x), n * max(x)]
    ) + rng.randint(-2, 2)
    where = rng.choice(
        [
            "n*E[x] == {0}",
            "n*E[x] >= {0}",
            "n*E[x] < {0}",
            "{0} <= n*E[x] <= {0} + {1}",
            "abs(n*E[x] - ({0})) > {1}",
        ]
    )
    problem = em.Problem(q, x, where.format(total, rng.choice([1, 4, 50])))
    check_rounded(problem, n, "saddle-point", rng.choice([1, 1, 2, 5, 15, 40]), rng.random() < 0.1)
    check_starved(problem, n, "saddle-point", rng.randint(0, 4))


@given(generators)
def test_the_saddle_point_encloses_two_constraints(rng):
    case = random_case(rng, letters=5, size=rng.choice([5, 40]))
    while len((case := small_values(case, rng, 2)).x) != 2:
        pass
    check_rounded(case.problem, case.n, "saddle-point", rng.choice([1, 3]))
    check_starved(case.problem, case.n, "saddle-point", 0)


@given(generators)
def test_windowed_cell_series_enclose_the_exact_weights(rng):
    m, n = rng.randint(2, 7), rng.choice([90, 200, 350])
    anchor, q = random_type(rng, n, m), [k * rng.choice([1, 1, 10**12]) for k in random_q(rng, m)]
    where = [
        f"{k - rng.choice([0, 3, 40, n])} <= n{i} <= {k + rng.choice([0, 3, 40, n])}"
        for i, k in enumerate(anchor, 1)
    ]
    if rng.random() < 0.2:
        where = f"max(p) >= {max(anchor)}/n"
    check_rounded(em.Problem(q, where=where), n, "cell-series", rng.choice([1, 2, 20]), m < 4)


@given(generators)
def test_starved_cell_series_still_enclose(rng):
    n = rng.choice([5, 40, 300])
    bounds = [
        cell_series.BoundedCell(
            rng.randint(1, 9), max(k - rng.choice([0, 5, n]), 0), k + rng.choice([0, 5, n])
        )
        for k in random_type(rng, n, rng.randint(1, 7))
    ]
    with precision(200):
        rough = cell_series._WindowedProduct(n, bounds, -rng.randint(15, 26)).weight(bounds)
        assert rough.overlaps(arb(cell_series._ExactProduct(n, PowerOfSum()).weight(bounds)))


@given(generators)
def test_the_runners_up_are_ranked_with_their_ties(rng):
    case = random_case(rng, PIECEWISE, ORDERS, 2, logic=rng.random() < 0.3, letters=5)
    top, weights = rng.choice([2, 3, 10, 60]), {k: w for k, w in case.weights().items() if w}
    ranked = sorted(weights, key=lambda k: (-weights[k], k))
    expected = [k for k in ranked if weights[k] >= weights[ranked[:top][-1]]]
    for method in ("search", "enumerate") if expected else ():
        found = em.maxprob(case.problem, case.n, top=top, method=method)
        assert list(found.types) == expected
        assert [rank.probability for rank in found.ranks] == sorted(
            {weights[k] for k in expected}, reverse=True
        )


@given(generators)
def test_an_event_given_the_set(rng):
    case = random_case(rng, PIECEWISE, ORDERS, 2, letters=4)
    weights, limit = case.weights(), rng.randint(0, case.n)
    if mass := sum(weights.values()):
        expected = sum(w for k, w in weights.items() if k[0] <= limit or k[-1] ** 2 == k[0]) / mass
        event = f"n1 <= {limit} or n{len(case.q)}^2 == n1"
        assert em.probability(case.problem, case.n, event) == expected
        assert_encloses(em.probability(case.problem, case.n, event, digits=4), expected, 4)
