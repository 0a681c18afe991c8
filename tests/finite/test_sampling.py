"""The law of `sample` against the definition, and the bounds on which its exactness rests."""

import math
import os
import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import product

import pytest
from flint import arb, fmpq
from reference import PIECEWISE, RELATIONS, follows, random_case

import exactmaxent as em
from exactmaxent.finite.enumeration import Enumeration
from exactmaxent.finite.questions import asking
from exactmaxent.finite.sampling import inversion, rejection, staircase
from exactmaxent.finite.sampling.centring import CountEquations, Unknown
from exactmaxent.finite.sampling.curved_cells import curved_cells
from exactmaxent.finite.sampling.random_bits import is_below
from exactmaxent.finite.sampling.solving import Rounding
from exactmaxent.finite.sampling.staircase import Staircase, Steps, TiltedFactor
from exactmaxent.geometry.sets import All
from exactmaxent.numeric.precision import precision
from exactmaxent.problem.law import Multinomial
from exactmaxent.problem.real_law import for_modes
from exactmaxent.problem.urn import Polya

SEEDS = range(int(os.environ.get("EXAMPLES", "24")))


def die(where):
    return em.Problem(x=range(1, 7), where=where)


def definition(problem, n):
    return {k: float(em.pmf(problem, k, digits=12)) for k in em.types(problem, n)}


@pytest.mark.parametrize("method", ["rejection", "enumerate"])
@pytest.mark.parametrize("seed", SEEDS)
def test_random_sets_are_sampled_from_their_law(seed, method):
    rng = random.Random(seed)
    options = {"kinds": PIECEWISE} if seed % 3 == 0 else {}
    case = random_case(rng, relations=list(RELATIONS), constraints=2, logic=seed % 2, **options)
    weights = case.weights()
    if 0 < sum(weights.values()) < 1e-4 and case.n < 8 and method == "rejection":
        method = None  # a rare set of one or two types, which rejection may decline
    if any(weights.values()):
        assert follows(em.sample(case.problem, case.n, 600, seed=seed, method=method), weights)
    else:
        with pytest.raises(em.EmptySetError):
            em.sample(case.problem, case.n, seed=seed)


SETS = {
    "a coarse lattice": (em.Problem(q=[3, 1, 2, 2], x=[0, 5, 7, 12], where="E[x] == 6"), 120),
    "a rare boundary": (em.Problem(q=[5, 2, 1], x=[0, 3, 10], where="E[x] >= 7"), 90),
    "overlapping pieces": (em.Problem(q=[3, 2, 2], where="p1 <= 0.2 or p2 >= 0.55"), 50),
    "a face": (em.Problem(x=[0, 1, 1, 2], where="E[x^2] <= E[x] and p2 >= 0.6"), 40),
    "fermions": (em.Problem(urn=[30, 12, 25], add=-1, where="E[x] >= 2.3"), 40),
    "bosons": (em.Problem(urn=[1, 1, 3, 1], add=1, where="E[x] == 2"), 30),
    "convex factors": (em.Problem(urn=[1, 2, 1], add=9, where="E[x] == 1.8"), 2000),
    "irrational weights": (em.Problem(x=[0, 1, 3], weights="exp(-x)", where="E[x] >= 1"), 30),
    "irrational values": (em.Problem(x=[1, 2, 5], where="E[log(x)] >= 1.1"), 40),
    "a curved set": (em.Problem(q=[1, 2, 3], where="H(p) >= 1.08"), 40),
}


@pytest.mark.parametrize("name", SETS)
def test_rejection_follows_the_law(name):
    problem, n = SETS[name]
    assert follows(em.sample(problem, n, 3000, seed=1, method="rejection"), definition(problem, n))


@pytest.mark.parametrize("method", ["rejection", "enumerate"])
@pytest.mark.parametrize("name", ["overlapping pieces", "irrational weights"])
def test_the_law_holds_where_most_comparisons_need_more_bits(name, method, monkeypatch):
    monkeypatch.setattr(staircase, "HEIGHT_BITS", -2)
    monkeypatch.setattr(rejection, "_SHARE_BITS", 1)
    monkeypatch.setattr(inversion, "MORE_BITS", 6)
    problem, n = SETS[name]
    assert follows(em.sample(problem, n, 2000, seed=2, method=method), definition(problem, n))


@pytest.mark.parametrize("where", ["E[x] == 4.5", "E[x] >= 4", "E[x] >= 3.5", "E[x] != 3.5"])
def test_draws_at_a_large_n_have_the_proved_moments(where):
    problem, n, size = die(where), 10**12, 1500
    drawn = em.sample(problem, n, size, seed=3)
    means = em.expoc(problem, n, digits=20).counts
    matrix = em.covariance(problem, n, digits=6).matrix
    for i, counts in enumerate(zip(*drawn, strict=True)):
        scores = [float(k - means[i]) / math.sqrt(matrix[i][i]) for k in counts]
        assert abs(sum(scores)) < 4.5 * math.sqrt(size)
        assert abs(sum(z * z for z in scores) - size) < 4.5 * math.sqrt(2 * size)


def test_an_urn_with_convex_factors_has_the_arcsine_law_at_a_large_n():
    n = 10**7
    drawn = em.sample(em.Problem(urn=[1, 1], add=2), n, 2000, seed=4)
    tenths = [int(20 / math.pi * math.asin(math.sqrt(k / (n + 1)))) + 1 for k, _ in drawn]
    assert follows(tenths, dict.fromkeys(range(1, 11), 1))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_staircase_lies_on_both_sides_of_its_factor(seed):
    rng = random.Random(seed)
    law = rng.choice([Multinomial((7,)), Polya((400,), -1), Polya((1,), 1), Polya((5,), 3)])
    law = Polya((1,), 4) if seed % 4 == 0 else law
    low, high = sorted(rng.choice([0, rng.randrange(400), 400]) for _ in range(2))
    tilt = arb(rng.choice([0, rng.randint(-24, 24) / 8, -355 / 128]))
    factor = TiltedFactor(law, rng.choice([0, 0, 0, None]), low, high, tilt)
    with precision(200):
        stair = Staircase(factor, 0.3, 200)
        steps = zip(stair.roof.starts, stair.roof.starts[1:], strict=False)
        for j, (start, stop) in enumerate(steps):
            for x in range(start, stop):
                height = (factor.log(x) - stair.level).exp()
                assert stair._floors[j] <= height <= stair.roof.heights[j]
    assert (stair.roof.starts[0], stair.roof.starts[-1]) == (low, high + 1)


def test_a_widened_staircase_is_the_greatest_value_in_reach():
    values = dict(zip(range(3, 12), [5, 1, 1, 1, 1, 1, 2, 9, 9], strict=True))
    for reach in range(5):
        wide = Steps([3, 4, 9, 10, 12], [5, 1, 2, 9]).widened(reach)
        spans = zip(wide.starts, wide.starts[1:], wide.heights, strict=False)
        assert {y: h for a, b, h in spans for y in range(a, b)} == {
            y: max(h for x, h in values.items() if abs(x - y) <= reach)
            for y in range(3 - reach, 12 + reach)
        }


@pytest.mark.parametrize("seed", SEEDS[:15])
def test_each_solution_comes_from_the_same_number_of_draws_within_reach(seed):
    rng = random.Random(seed)
    values, target = rng.sample(range(20), 5), rng.randrange(50)
    equations = CountEquations((), [Unknown(0, 0, 9, (1, x)) for x in values], [7, target])
    rounding, free = Rounding(equations, [0, 1], [2, 3], [1.0] * 5), rng.randrange(9)
    side, sources = 2 * max(rounding.reach) + 8, Counter()
    for moved in product(range(-side, side + 1), repeat=2):
        if (found := rounding.solution([free], list(moved))) is not None:
            assert all(
                abs(x - y) <= r for x, y, r in zip(found, moved, rounding.reach, strict=False)
            )
            sources[*found[2:], *found[:2], free] += 1
    near = range(max(rounding.reach) - side, side - max(rounding.reach) + 1)
    for c, d in product(near, repeat=2):
        rest = 7 - c - d - free
        total = target - values[2] * c - values[3] * d - values[4] * free
        b, left = divmod(total - values[0] * rest, values[1] - values[0])
        assert (
            sum(k for x, k in sources.items() if x[2:4] == (c, d))
            == (not left) * rounding.preimages
        )
        assert left or (rest - b, b, c, d, free) in sources


def test_a_lazy_uniform_is_below_a_ball_with_the_right_chance():
    source = random.Random(0)
    hits = sum(is_below(source, 2, lambda: arb(fmpq(7, 3)), 2) for _ in range(6000))
    assert abs(Fraction(hits, 6000) - Fraction(1, 3)) < 0.025


def test_a_seed_fixes_the_draws():
    problem = die("E[x] >= 4")
    first, again, other = (em.sample(problem, 10**6, 5, seed=seed) for seed in (7, 7, 8))
    assert first == again != other
    assert em.sample(problem, 10**6, 5) != em.sample(problem, 10**6, 5)
    assert all(type(k) is int for counts in first for k in counts)


def test_bad_requests_are_refused(clock):
    clock.tick = 0
    with pytest.raises(em.EmptySetError, match="multiple of 2"):
        em.sample(die("E[x] == 4.5"), 10**9 + 1)
    with pytest.raises(em.InputError, match="size is -1"):
        em.sample(die("E[x] == 4.5"), 10, -1)
    with pytest.raises(em.TooExpensiveError, match="smaller size"):
        em.sample(em.Problem(q=[1] * 100), 10**9, 10**7)
    with pytest.raises(em.TooExpensiveError, match="which fits"):
        em.sample(die("H(p) <= 1"), 10**4, budget=3)


RARE_CURVED_SETS = {
    "two totals": (em.Problem(x=[0, 1, 2, 4], where="Var[x] <= 0.6"), 40),
    "a convex set": (em.Problem(q=[12, 3, 1], where="H(p) >= 1.05"), 70),
    "a concave set": (em.Problem(q=[2, 3, 4], where="H(p) <= 0.7"), 70),
    "a curved union": (em.Problem(q=[1, 1, 1], where="p1*p2 >= 0.2 or p1*p3 >= 0.2"), 60),
    "an urn": (em.Problem(urn=[40, 50, 30, 45], add=-1, where="Var[x] >= 2 and E[x] >= 2.5"), 36),
    "irrational weights": (em.Problem(x=[0, 1, 3], weights="exp(-x)", where="Var[x] >= 1.8"), 50),
}


@pytest.mark.parametrize("name", RARE_CURVED_SETS)
def test_the_cells_of_a_curved_set_hold_each_type_once_and_give_its_law(name):
    problem, n = RARE_CURVED_SETS[name]
    with asking(problem, n, None, None) as working:
        working = replace(working, law=for_modes(working.law))
        for piece in (pieces := working.region.alternatives):
            cells = [working.system(All(cell)) for cell in curved_cells(working, piece)]
            for counts in Enumeration(working.where(piece)).types():
                assert sum(cell.holds(counts) for cell in cells if cell) == 1
        drawn = rejection._planned(working, pieces, 800, math.inf, True).run(random.Random(5))
    assert follows(drawn, definition(problem, n))


def test_a_die_with_a_small_variance_is_sampled_although_that_is_rare():
    problem = die("Var[x] <= 2")
    assert em.probability(problem, 200, digits=3) < 1e-5
    for counts in em.sample(problem, 200, 20, seed=1):
        first, second = (sum(k * x**j for x, k in enumerate(counts, 1)) for j in (1, 2))
        assert 200 * second - first**2 <= 2 * 200**2
