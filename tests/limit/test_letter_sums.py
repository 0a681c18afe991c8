"""Nonconvex bounds on sums with one term for each letter, against a minimiser with many starts."""

import math
import random
from fractions import Fraction
from itertools import combinations, permutations

import numpy as np
import pytest
from flint import arb
from hypothesis import settings
from scipy.optimize import minimize

import exactmaxent as em
from exactmaxent.geometry.decomposition import cells
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.means.letter_basin import LetterBasin
from exactmaxent.limit.means.letter_relaxation import LetterRelaxation
from exactmaxent.limit.means.letter_terms import LetterTerms
from exactmaxent.limit.means.splitting import split
from exactmaxent.numeric.precision import precision

FEW = max(5, settings().max_examples // 20)
SUMS = {  # each grows away from q
    "E[p]": lambda p, q: p @ p,
    "sum(p^3)": lambda p, q: (p**3).sum(),
    "sum((p - q)^2/q)": lambda p, q: ((p - q) ** 2 / q).sum(),
    "-sum(sqrt(p*q))": lambda p, q: -np.sqrt(p * q).sum(),
    "sum(p^(3/2)) - H(p)/4": lambda p, q: (p**1.5).sum() + p @ np.log(p + 1e-300) / 4,
}


def divergence(p, q):
    return p @ np.log(p / q + 1e-300)


def least_found(q, constraints, rng, faces):
    """The lowest feasible end of local searches in √p, on each face."""
    best = math.inf
    for face in faces:

        def point(y, face=face):
            p = np.zeros(len(q))
            p[list(face)] = y * y
            return p

        wanted = [("eq", lambda p: p.sum() - 1), *constraints]
        rules = [{"type": kind, "fun": lambda y, g=g: g(point(y))} for kind, g in wanted]
        for _ in range(6 if len(face) == len(q) else 1):
            start = np.sqrt(rng.dirichlet([0.7] * len(face)))
            p = point(
                minimize(
                    lambda y: divergence(point(y), q),
                    start,
                    constraints=rules,
                    options={"maxiter": 40},
                ).x
            )
            if all(g(p) > -1e-7 and (kind == "ineq" or g(p) < 1e-7) for kind, g in wanted):
                best = min(best, divergence(p, q))
    return best


@pytest.mark.parametrize("seed", range(FEW))
def test_no_local_search_ends_below_the_projection(seed):
    rng, name = np.random.default_rng(seed), list(SUMS)[seed % len(SUMS)]
    size, total = int(rng.integers(4, 6)), SUMS[name]
    weights = rng.integers(1, rng.choice([2, 3, 9]), size).tolist()
    q, x = np.array(weights) / sum(weights), np.arange(1, size + 1)
    while total(member := rng.dirichlet([1] * size), q) < total(q, q) + 0.01:
        pass
    level, mean, is_equal = round(total(member, q), 3), round(member @ x, 2), rng.random() < 0.3
    where = [f"{name} {'==' if is_equal else '>='} {level}"]
    constraints = [("eq" if is_equal else "ineq", lambda p: total(p, q) - level)]
    if rng.random() < 0.4:
        where.append(f"E[x] <= {mean + 0.1:.2f}")
        constraints.append(("ineq", lambda p: mean + 0.1 - p @ x))
    found = em.iprojection(em.Problem(q=weights, where=where))
    sizes = range(1 if "sqrt" in name else size, size + 1)
    faces = [face for k in sizes for face in combinations(range(size), k)]
    assert found.proved
    assert least_found(q, constraints, rng, faces) > float(found.divergence) - 1e-5
    for point in found.points:
        p = np.array(list(map(float, point)))
        assert all(g(p) > -1e-12 and (kind == "ineq" or g(p) < 1e-12) for kind, g in constraints)
        assert divergence(p, q) == pytest.approx(float(found.divergence), abs=1e-12)


@pytest.mark.parametrize(("size", "level"), [(6, Fraction(1, 4)), (20, Fraction(1, 10))])
def test_a_high_collision_probability_loads_one_letter_of_a_fair_die(size, level):
    found = em.iprojection(em.Problem(q=[1] * size, where=f"E[p] >= {level}"), digits=40)
    assert found.proved
    assert sorted(max(range(size), key=lambda i, p=p: float(p[i])) for p in found.points) == list(
        range(size)
    )
    with precision(200):
        excess = (arb(level.numerator) * size / level.denominator - 1) * (size - 1)
        assert max(found.points[0], key=float).arb().overlaps((1 + excess.sqrt()) / size)


def test_a_small_affinity_leaves_a_letter_out_and_lists_every_permutation():
    found = em.iprojection(em.Problem(q=[1] * 6, where="sum(sqrt(p*q)) <= 0.9"), digits=6)
    # With u = √p: a + 4b = 0.9√6, and a² + 4b² = 1.
    total = 0.9 * math.sqrt(6)
    b = (total + math.sqrt(5 - total**2) / 2) / 5
    expected = set(permutations([0, round((total - 4 * b) ** 2, 6), *[round(b * b, 6)] * 4]))
    assert found.proved
    assert len(found.points) == 30
    assert {tuple(round(float(x), 6) for x in p) for p in found.points} == expected


def test_a_tie_by_reflection_is_found_beside_a_fixed_mean():
    found = em.iprojection(em.Problem(x=range(1, 7), where=["E[p] >= 0.3", "E[x] == 3.5"]))
    first, second = (list(map(float, p)) for p in found.points)
    assert found.proved
    assert first == pytest.approx(second[::-1])


def lagrangian(where, weights):
    problem = em.Problem(q=weights, where=where)
    (cell,) = cells(problem.region(), problem.law.support)
    return LetterTerms(split(cell, IDivergence(problem.law.chances)))


@pytest.mark.parametrize("seed", range(FEW))
def test_the_floors_lie_under_the_lagrangian_and_near_it(seed):
    rng = random.Random(seed)
    level, force = rng.uniform(-2, 2), rng.uniform(-6, 6)
    grid = [0.0, *sorted(rng.random() ** 2 for _ in range(8))]
    with precision(96):
        terms = lagrangian("sum(p^2) - sum(sqrt(p)) >= -1", [1, 2, 3, 4])
        combination = terms.combination(1, [arb(level), arb(force)])
        floors = terms.floors(combination, list(map(arb, grid)))
    for floor, low, high in zip(floors, grid, grid[1:], strict=False):
        p = np.linspace(low, high, 200) + 1e-300
        least = (p * np.log(p / 0.2) - p - level * p - force * (p * p - p**0.5 + p)).min()
        assert least - 8 * (high - low) ** 0.5 < floor < least + 1e-12


def test_a_box_keeps_its_minimum_where_the_floats_overflow():
    weights = [1, 2, 3, 4, 5]
    minimum = list(map(float, em.iprojection(em.Problem(weights, where="E[p] >= 0.3")).p))
    with precision(96):
        relaxation = LetterRelaxation(lagrangian("10^400*E[p] >= 0.3*10^400", weights))
        found = relaxation.start([w / 15 for w in weights])
        for _ in range(3):
            found = relaxation(found.sides, found, arb(0.7))
            assert all(
                low <= x <= high for x, (low, high) in zip(minimum, found.sides, strict=True)
            )


def test_no_basin_holds_a_saddle_or_reaches_another_minimum():
    with precision(96):
        terms = lagrangian("E[p] >= 0.25", [1] * 6)

        def basin(loaded):
            gap = (arb(1) / 2 / (loaded * (6 - loaded))).sqrt()
            high, low = (1 + (6 - loaded) * gap) / 6, (1 - loaded * gap) / 6
            force = (high / low).log() / (2 * gap)
            multipliers = {0: (6 * low).log() - force * terms.gradients(0, low)[1], 1: force}
            return LetterBasin(terms, [*[high] * loaded, *[low] * (6 - loaded)], multipliers)

        minimum, saddle = basin(1), basin(2)
        assert minimum([x + arb(0, 0.003) for x in minimum.s])
        assert not minimum(minimum.s[::-1])
        assert not saddle(saddle.s)
