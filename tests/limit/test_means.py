"""Curved sets on many letters, against a local minimiser with many starts."""

import random
from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pytest
from flint import arb
from hypothesis import given, settings
from reference import generators
from scipy.optimize import minimize

import exactmaxent as em
from exactmaxent.geometry.decomposition import cells
from exactmaxent.limit.candidate import from_solver
from exactmaxent.limit.curved.absolute import project_by_signs
from exactmaxent.limit.curved.frequency_search import search_frequencies
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.duality.polytope_solver import PolytopeSolver
from exactmaxent.limit.enclosure import ROUGH_BITS
from exactmaxent.limit.means import newton
from exactmaxent.limit.means.basin import basin
from exactmaxent.limit.means.mean_search import search_means
from exactmaxent.limit.means.relaxation import Relaxation
from exactmaxent.limit.means.splitting import split
from exactmaxent.numeric import float_guesses
from exactmaxent.numeric.precision import precision

FEW = max(15, settings().max_examples // 20)


def variance(p, x):
    return p @ x**2 - (p @ x) ** 2


MEANS = {
    "Var[x]": lambda p, x, y, r: variance(p, x),
    "E[x]*E[y]": lambda p, x, y, r: (p @ x) * (p @ y),
    "E[x]/E[y]": lambda p, x, y, r: (p @ x) / (p @ y),
    "E[x*y] - E[x]*E[y]": lambda p, x, y, r: p @ (x * y) - (p @ x) * (p @ y),
    "(E[x] - 2)^2 + 3*(E[y] - 4)^2": lambda p, x, y, r: (p @ x - 2) ** 2 + 3 * (p @ y - 4) ** 2,
    "E[(x - E[x])^3]": lambda p, x, y, r: p @ (x - p @ x) ** 3,
    "Var[x] - 2*Var[y]": lambda p, x, y, r: variance(p, x) - 2 * variance(p, y),
    "sin(2*E[x]) + log(E[y])": lambda p, x, y, r: np.sin(2 * p @ x) + np.log(p @ y),
    "p1*p2 - p3^2": lambda p, x, y, r: p[0] * p[1] - p[2] ** 2,
}
SEPARABLE = {
    "H(p)": lambda p, x, y, r: -p @ np.log(p),
    "I(p, r)": lambda p, x, y, r: p @ np.log(p / r),
    "I(r, p)": lambda p, x, y, r: r @ np.log(r / p),
    "E[p]": lambda p, x, y, r: p @ p,
    "E[p/r]": lambda p, x, y, r: p @ (p / r),
    "E[(p - r)^2/r]": lambda p, x, y, r: p @ ((p - r) ** 2 / r),
    "E[sqrt(r/p)]": lambda p, x, y, r: np.sqrt(p * r).sum(),
    "E[log(p)] + E[x]^2/9": lambda p, x, y, r: p @ np.log(p) + (p @ x) ** 2 / 9,
}
FUNCTIONS = MEANS | SEPARABLE | {"E[y]": lambda p, x, y, r: p @ y}


class Case:
    """Constraints that a hidden distribution meets, up to rounding."""

    def __init__(self, rng, names, sizes):
        self.numbers = numbers = np.random.default_rng(rng.getrandbits(32))
        m = rng.choice(sizes)
        weights, r = numbers.integers(1, rng.choice([3, 30, 1000]), (2, m))
        x, y = numbers.integers(-3, 9, m), numbers.integers(1, 9, m)
        self.q, self.data = weights / weights.sum(), (x * 1.0, y * 1.0, r / r.sum())
        self.hidden = numbers.dirichlet(np.full(m, rng.choice([0.7, 3, 20])))
        self.constraints = [
            (
                name,
                rng.choice(["==", "<=", ">="]),
                round(FUNCTIONS[name](self.hidden, *self.data), 4),
            )
            for name in names
        ]
        columns = {"x": x, "y": y, "r": [Fraction(int(k), int(r.sum())) for k in r]}
        self.problem = em.Problem(
            weights, columns, [f"{f} {s} {c}" for f, s, c in self.constraints]
        )

    def divergence(self, p):
        return p @ np.log(np.maximum(p, 1e-300) / self.q)

    def gaps(self, p):
        p = np.maximum(p, 1e-300)
        return [
            (FUNCTIONS[name](p, *self.data) - c) * (-1 if relation == "<=" else 1)
            for name, relation, c in self.constraints
        ]

    def is_feasible(self, p, tolerance):
        pairs = zip(self.gaps(p), self.constraints, strict=True)
        return all(g > -tolerance and (s != "==" or g < tolerance) for g, (_, s, _) in pairs)

    def local_minima(self, starts=5):
        def p(t):
            return np.exp(t - np.logaddexp.reduce(t))

        conditions = [
            {"type": "eq" if s == "==" else "ineq", "fun": lambda t, j=j: self.gaps(p(t))[j]}
            for j, (_, s, _) in enumerate(self.constraints)
        ]
        for t in (np.log(self.hidden), *2 * self.numbers.normal(size=(starts, len(self.q)))):
            with np.errstate(all="ignore"):
                t = minimize(
                    lambda t: self.divergence(p(t)), t, constraints=conditions, tol=1e-11
                ).x
                if self.is_feasible(p(t), 1e-10):
                    yield p(t)


def check(case):
    """Returns whether the answer was proved."""
    lowest = min(map(case.divergence, case.local_minima()), default=np.inf)
    try:
        limit = em.iprojection(case.problem)
    except em.EmptySetError:
        assert lowest == np.inf
        return True
    except em.TooExpensiveError:
        return False
    for point in limit.points:
        p = np.array(list(map(float, point)))
        assert case.is_feasible(p, 1e-9)
        assert abs(case.divergence(p) - float(limit.divergence)) < 1e-11
    assert not limit.proved or float(limit.divergence) < lowest + 1e-6
    return limit.proved


def test_no_local_minimiser_beats_a_proved_projection_and_most_are_proved():
    proved = []
    for rng in map(random.Random, range(FEW)):
        names = rng.sample(list(FUNCTIONS), rng.choice([1, 1, 2]))
        proved.append(check(Case(rng, names, [8, 9, 12])))
    assert sum(proved) >= 0.7 * len(proved)


def split_of(problem):
    (cell,) = cells(problem.region(), problem.law.support, quickly=True)
    return split(cell, IDivergence(problem.law.q))


@settings(max_examples=FEW)
@given(generators)
def test_bounds_and_basins_hold_at_every_local_minimum(rng):
    """Even at those that are not global, which the search would soon discard."""
    case = Case(rng, [rng.choice(list(MEANS))], [6, 8])
    minima = [p for p in case.local_minima(8) if p.min() > 1e-12]
    with precision(2 * ROUGH_BITS):
        parts = split_of(case.problem)
        for p in minima:
            z, logs = parts.z(list(map(arb, p))), list(map(arb, np.log(p)))
            box = [
                arb(a.mid() + rng.uniform(-r, r), r) for a in z for r in [0.3 ** rng.randrange(6)]
            ]
            relaxed = Relaxation(parts)(box, (), arb(case.divergence(p) + 1e-6))
            assert relaxed is not None
            guess = newton.settled(parts, newton.start_at(parts, logs, parts.constraints))
            s = guess and newton.certified(parts, guess)
            if s and (alone := basin(parts, s)):
                height = case.divergence(np.array(list(map(float, s.p))))
                for other in minima:
                    if all(map(arb.contains, alone, parts.z(list(map(arb, other))))):
                        assert abs(case.divergence(other) - height) < 1e-4 or (
                            case.divergence(other) > height
                        )


def wide(where, m=200):
    numbers = np.random.default_rng(m)
    q, r, y = numbers.integers(1, 50, (3, m))
    columns = {"x": range(m), "y": y, "r": [Fraction(int(k), int(r.sum())) for k in r]}
    return em.Problem(q, columns, where)


@pytest.mark.parametrize(
    "where",
    [
        "Var[x] <= 900",
        "Var[x] >= 5000",
        "E[x]*E[y] == 3000",
        "H(p) >= 5.25 and E[x] >= 110",
        "H(p) <= 4",
        "I(p, r) <= 0.02",
        "I(r, p) <= 0.02",
        "E[p] <= 0.0052",
        "(E[x] - 120)^2 + (E[y] - 30)^2 <= 4",
    ],
)
def test_ordinary_sets_on_200_letters_are_proved(where):
    limit = em.iprojection(wide(where), digits=40)
    assert limit.proved and None not in limit.multipliers and limit.divergence > 0


@pytest.mark.parametrize(
    ("curved", "plain"),
    [
        ("E[x]/E[y] >= 2", "E[x - 2*y] >= 0"),
        ("E[(x - E[x])^2] <= 90", "Var[x] <= 90"),
        ("E[log(p)] <= -3.9", "H(p) >= 3.9"),
        ("(E[x] - 30)^2 + (E[y] - 20)^2 <= 0", "E[x] == 30 and E[y] == 20"),
    ],
)
def test_two_ways_to_write_a_set_agree_to_100_digits(curved, plain):
    found, expected = (em.iprojection(wide(w, 50), digits=100) for w in (curved, plain))
    assert found.proved and list(map(str, found.p)) == list(map(str, expected.p))


@pytest.mark.parametrize("where", ["H(p) >= 5.3", "Var[x] >= 9901", "H(p) >= 5.2 and E[x] >= 150"])
def test_empty_sets_on_200_letters(where):
    with pytest.raises(em.EmptySetError):
        em.iprojection(wide(where))


def test_mirrored_minima_are_both_reported():
    limit = em.iprojection(em.Problem(q=[9, 9, 9, 1, 1, 9, 9, 9], where="Var[x] <= 1"))
    first, second = (list(map(str, p)) for p in limit.points)
    assert limit.proved and first == second[::-1]


def test_an_empty_alternative_does_not_hide_a_far_one():
    q, far = [1, *[10**9] * 8], "p1 >= 0.9 and Var[x] >= 3"
    union = em.iprojection(em.Problem(q, where=f"(p1 == 0 and H(p) >= 2.5) or ({far})"))
    alone = em.iprojection(em.Problem(q, where=far))
    assert union.proved and list(map(str, union.p)) == list(map(str, alone.p))


@settings(max_examples=2 * FEW)
@given(generators)
def test_the_two_searches_agree_on_three_letters(rng):
    """They share no bound, so a wrong claim of either shows in the 30th digit or before."""
    case = Case(rng, [rng.choice(["Var[x]", "E[x]*E[y]", "E[x]/E[y]", "p1*p2 - p3^2"])], [3])
    objective, highest = IDivergence(case.problem.law.q), arb.pos_inf()
    with precision(ROUGH_BITS):
        for cell in cells(case.problem.region(), range(3)):
            start = from_solver(cell, PolytopeSolver(objective, cell.polytope))
            values = [
                (c.function.ball_at(start.locate(ROUGH_BITS)), c.relation) for c in cell.curved
            ]
            if not any((v > 0 and s != ">=") or (v < 0 and s != "<=") for v, s in values):
                continue
            first = search_means(start, highest)
            if first.complete and first.candidates:
                second = search_frequencies(start, highest)
                assert abs(first.best - second.best) < 1e-30


@pytest.mark.parametrize("q", [[0, 1, 1], [1, 100, 100]])
def test_abs_inside_a_mean_may_be_undefined_at_a_letter_that_does_not_occur(q):
    limit = em.iprojection(em.Problem(q, where="E[abs(log(p - 0.1))] <= 1"))
    assert limit.proved and [x.exact for x in limit.p] == [0, Fraction(1, 2), Fraction(1, 2)]


def test_a_cap_on_every_letter_goes_with_a_curve():
    case = em.Problem(range(1, 31), where="max(p) <= 0.07 and Var[x] <= 20")
    limit, x = em.iprojection(case), np.arange(1.0, 31)
    conditions = [
        {"type": "eq", "fun": lambda p: p.sum() - 1},
        {"type": "ineq", "fun": lambda p: 20 - variance(p, x)},
    ]
    expected = minimize(
        lambda p: p @ np.log(p * x.sum() / x),
        x / x.sum(),
        bounds=[(1e-9, 0.07)] * 30,
        constraints=conditions,
        tol=1e-13,
        options={"maxiter": 500},
    )
    assert limit.proved and abs(float(limit.divergence) - expected.fun) < 1e-8
    assert max(map(float, limit.p)) == pytest.approx(0.07)


def variation_ball(rng, m):
    """With its exact projection: r, clipped to lie between two multiples of q."""
    q, r = ([rng.randrange(1, 10**4) for _ in range(m)] for _ in range(2))
    q, r = ([Fraction(k, sum(w)) for k in w] for w in (q, r))
    half = sum(abs(a - b) for a, b in zip(q, r, strict=True)) * Fraction(rng.randint(1, 9), 20)

    def multiple(side):
        pairs = sorted(zip(q, r, strict=True), key=lambda pair: side * pair[1] / pair[0])
        heads = (np.sum(pairs[:k], axis=0) for k in range(1, m + 1))
        return side * min((side * b + half) / a for a, b in heads)

    low, high = multiple(1), multiple(-1)
    where = " + ".join(f"abs(p{i} - {a})" for i, a in enumerate(r, 1)) + f" <= {2 * half}"
    return em.Problem(q, where=where), [
        min(max(b, low * a), high * a) for a, b in zip(q, r, strict=True)
    ]


@settings(max_examples=FEW)
@given(generators)
def test_a_ball_in_total_variation_is_met_by_clipping(rng):
    problem, expected = variation_ball(rng, rng.choice([7, 12, 40]))
    limit = em.iprojection(problem)
    assert limit.proved
    assert list(map(float, limit.p)) == pytest.approx(list(map(float, expected)), rel=1e-14)


@settings(max_examples=FEW)
@given(generators)
def test_a_wrong_guess_of_one_sign_gives_no_wrong_point(rng):
    problem, expected = variation_ball(rng, 8)
    guess = float_guesses.rough_signs

    def spoilt(*args):
        signs, k = guess(*args), rng.randrange(8)
        signs[k] = rng.choice([side for side in (-1, 0, 1) if side != signs[k]])
        return signs

    given = problem.region(), range(8), IDivergence(problem.law.q)
    with precision(ROUGH_BITS):
        assert project_by_signs(*given) is not None
        with patch.object(float_guesses, "rough_signs", spoilt):
            found = project_by_signs(*given)
    if found is not None:  # the guess was mended
        assert [Fraction(str(x)) for x in found.exact] == expected


def test_a_skewness_is_proved_wherever_the_values_lie():
    where = "E[(x - E[x])^3]/Var[x]^1.5 == -0.5"
    near, far = (em.iprojection(em.Problem(x=range(a, a + 6), where=where)) for a in (-2, 1000))
    assert near.proved and far.proved
    assert list(map(str, near.p)) == list(map(str, far.p))
    p, x = np.array(list(map(float, far.p))), np.arange(6)
    x = x - p @ x
    assert abs(p @ x**3 / (p @ x**2) ** 1.5 + 0.5) < 1e-12
