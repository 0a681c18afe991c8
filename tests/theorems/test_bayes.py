import math
import pickle
import random
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction

import pytest
from flint import fmpq
from matplotlib.figure import Figure

import exactmaxent as em
from exactmaxent.theorems.bayes import paths

COIN, FAIR, THREE = [0, 1], [1, 1], [1, 2, 3]
BIASED = em.Model(COIN, "p1 >= 3/5")


def test_the_decay_rate_approaches_the_claimed_one_on_every_path():
    found = em.verify("bst", BIASED, [10, 2000], r=FAIR, event="p1 >= 3/4")
    assert found.verdict == "holds"
    late = [row for row in found.rows if row.n == 2000]
    assert [row.path for row in late] == ["nearest", "seed 0", "seed 1"]
    for row in late:
        assert float(row.claimed) == pytest.approx(math.log(1.28) / 2)
        assert float(row.rate) == pytest.approx(float(row.claimed), abs=0.02)
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_point_without_prior_mass_breaks_the_bayesian_sanov_theorem():
    found = em.verify("bst", em.Model(COIN), 2, r=FAIR, event="p1 <= 1/4 or p1 == 1/2")
    row = found.rows[0]
    assert found.verdict == "fails" and row.claimed == 0
    assert float(row.true) == pytest.approx(math.log(4 / 3) / 2)
    assert float(row.rate) == pytest.approx(-math.log(5 / 32) / 2)


@pytest.mark.parametrize(
    ("x", "where", "r", "event", "verdict"),
    [
        (COIN, None, FAIR, "p1 < 1/4", "holds"),
        (COIN, None, FAIR, "p1 == 1/4", "fails"),
        (COIN, None, FAIR, "p1 <= 1/4 or p1 == 3/4", "holds"),  # an exact tie
        (COIN, None, FAIR, "p1 <= 1/4 or p1 == 3/4 - 1e-60", "fails"),
        (COIN, None, FAIR, "p1 <= 1/4 or p1 == 3/4 + 1e-60", "holds"),
        (COIN, "p1 <= 1/4 or p1 == 1/2", FAIR, "p1 <= 1/8", "fails"),
        (COIN, "p1 <= 1/4 or p1 == 1/2", FAIR, "p1 >= 1/8", "holds"),  # both rates are 0
        (COIN, "p1 <= 1/5 or p1 == 1/2", [1, 0], "p1 <= 1/10 or p1 == 1/4", "fails"),
        (COIN, "p1 <= 1/5 or p1 == 1/2 or p1 == 1/4", [1, 0], "p1 <= 0.1 or p1 == 0.25", "holds"),
        (COIN, "p1 == 1/4 or p1 == 1/2", FAIR, "p1 == 1/4", "holds"),
        (THREE, "E[x] == 5/2", [3, 2, 1], "p1 <= 1/10 or E[x] == 5/2 and p1 == 1/20", "holds"),
        (THREE, "p1 == 1/2", [1, 0, 0], "p2 <= 1/4", "holds"),
        (THREE, None, [1, 1, 1], "p1^2 + p2^2 == 1/2", "undecided"),
    ],
)
def test_the_verdict_on_the_decay_rate(x, where, r, event, verdict):
    assert em.verify("bst", em.Model(x, where), 2, r=r, event=event).verdict == verdict


@pytest.mark.parametrize(
    ("model", "r", "verdict"),
    [
        ({"x": [-1, 1, 4], "where": "E[x] == 0"}, [3, 1, 0], "holds"),
        ({"x": [0, 1, "sqrt(2)"], "where": "E[x] == 1"}, [1, 1, 1], "holds"),
        ({"x": COIN, "alpha": "1/2"}, [1, 0], "holds"),
        ({"x": THREE, "where": "p1 == 1/2"}, [1, 0, 0], "fails"),
        ({"x": COIN, "where": "p1 <= 1/4 or p1 >= 3/4"}, FAIR, "fails"),
        ({"x": COIN, "where": "p1 <= 1/4 or p1 == 1/2"}, FAIR, "fails"),
        ({"x": COIN, "where": "p1 < 1/2 or p1 == 1/2"}, FAIR, "holds"),
        ({"x": COIN, "where": "p1 <= 1/4 or p1 == 9/10"}, FAIR, "holds"),
        ({"x": THREE, "where": "p1 == p2", "alpha": "1/2"}, [1, 1, 1], "undecided"),
        ({"x": THREE, "where": "p1 == 0 or p2 == 0", "alpha": [2, 1, 1]}, [0, 0, 1], "undecided"),
        ({"candidates": [[1, 3], [3, 1]], "prior": [9, 1]}, FAIR, "fails"),
        ({"candidates": [[1, 3], [2, 6], [9, 1]]}, FAIR, "holds"),  # the same point twice
        ({"candidates": [[2, 1, 1], [2, 2, 0]]}, [1, 0, 0], "fails"),
        ({"candidates": [[1, 0], [1, 9]]}, [99, 1], "holds"),
    ],
)
def test_the_verdict_on_concentration(model, r, verdict):
    assert em.verify("blln", em.Model(**model), 4, r=r).verdict == verdict


def test_only_the_iprojection_stays_away_from_the_lprojection():
    model = em.Model([-1, 0, 2], "E[x] == 1/2")
    early, late = em.verify("blln", model, [6, 600], r=[3, 2, 1]).rows[:2]
    assert early.mass < late.mass and late.mass > 0.8
    assert max(map(float, (late.map, late.mnpl, late.mean))) < 1e-3
    assert float(late.iprojection) == pytest.approx(0.31121025 - 0.27849977, abs=1e-7)


def test_the_mass_around_an_irrational_centre_encloses_the_integral():
    # On this segment p = (t, 1 - 3t/2 - 1/4, t/2 + 1/4), and a step dt has the variation 3dt/2.
    found = em.verify("blln", em.Model([-1, 0, 2], "E[x] == 1/2"), 6, r=[3, 2, 1])
    centre = float(found.limit.p[0])

    def integral(low, high):
        points = [low + (high - low) * (k + 0.5) / 4000 for k in range(4000)]
        return (high - low) * sum(t**3 * (0.75 - 1.5 * t) ** 2 * (t / 2 + 0.25) for t in points)

    expected = integral(centre - 1 / 30, centre + 1 / 30) / integral(0, 0.5)
    assert float(found.rows[0].mass) == pytest.approx(expected, rel=1e-6)
    assert found.rows[0].mass.upper - found.rows[0].mass.lower < 1e-9


@pytest.mark.parametrize("seed", range(10))
def test_a_finite_model_decays_at_the_gap_between_its_best_candidates(seed):
    rng = random.Random(seed)
    heads = [Fraction(rng.randrange(1, 20), 20) for _ in range(4)] + [Fraction(1, 5)]
    model = em.Model(candidates=[[h, 1 - h] for h in heads])
    found = em.verify("bst", model, 30000, r=[2, 1], event="p1 <= 1/2")
    level = {h: -(2 * math.log(h) + math.log(1 - h)) / 3 for h in heads}
    gap = min(level[h] for h in heads if h <= 0.5) - min(level.values())
    assert found.verdict == "holds"
    assert float(found.rows[0].claimed) == pytest.approx(gap, abs=1e-12)
    assert float(found.rows[0].rate) == pytest.approx(gap, abs=1e-4)


def test_a_sample_path_is_one_growing_sample_whatever_the_sizes():
    r = [fmpq(1, 2), fmpq(0), fmpq(1, 3), fmpq(1, 6)]
    early, late = paths.sampled(r, [10, 1000], 7)
    assert [late] == list(paths.sampled(r, [1000], 7)) != list(paths.sampled(r, [1000], 8))
    assert all(a <= b for a, b in zip(early, late, strict=True)) and late[1] == 0
    assert paths.nearest(r, 10) == (5, 0, 3, 2)


def test_paths_run_in_other_processes():
    with ProcessPoolExecutor(2) as pool:
        found = em.verify("blln", BIASED, 10, r=FAIR, executor=pool)
    assert found == em.verify("blln", BIASED, 10, r=FAIR)


@pytest.mark.parametrize(
    ("claim", "model", "options", "message"),
    [
        ("blln", BIASED, {}, "Give it as r"),
        ("blln", BIASED, {"r": [1, 1, 1]}, "r has 3 entries"),
        ("blln", BIASED, {"r": FAIR, "event": "p1 > 0"}, "takes no event"),
        ("bst", BIASED, {"r": FAIR}, "about an event"),
        ("bst", BIASED, {"r": FAIR, "event": "p1 == 1"}, "finite L"),
        ("blln", em.Problem(FAIR), {"r": FAIR}, "must be a Model"),
        ("sanov", em.Problem(FAIR), {"r": FAIR}, "belong to bst"),
        ("blln", em.Model(THREE, "p1 == 0 or p1 == p2 == p3"), {"r": THREE}, "no posterior"),
    ],
)
def test_bad_input_is_explained(claim, model, options, message):
    with pytest.raises(em.Error, match=message):
        em.verify(claim, model, 2, **options)


@pytest.mark.parametrize("model", [BIASED, em.Model(candidates=[[3, 2], [3, 1], [1, 4]])])
def test_the_plot_shows_the_mass_gathering(model):
    ax = em.plot_posterior(model, FAIR, [10, 100], ax=Figure().add_subplot())
    assert ax.get_legend_handles_labels()[1] == ["$n$ = 10", "$n$ = 100"]
    early, late = (max(y for x, y in line.get_xydata() if x <= 0.07) for line in ax.lines)
    assert early < late <= 1


def _random_union(rng):
    """Points and closed intervals of p1, in eighths."""
    starts = [rng.randrange(1, 8) for _ in range(rng.randrange(1, 4))]
    spans = [(a, min(a + rng.choice([0, 0, 1, 3]), 7)) for a in starts]
    return spans, " or ".join(f"{a}/8 <= p1 <= {b}/8" for a, b in spans)


@pytest.mark.parametrize("seed", range(40))
def test_verdicts_on_a_coin_agree_with_the_likelihoods_on_a_grid(seed):
    rng = random.Random(seed)
    (spans, where), (others, event) = _random_union(rng), _random_union(rng)
    heads = rng.choice([0, 2, 4, 4, 4])  # of 8, so every minimum lies on the grid
    wide = any(a < b for a, b in spans)

    def peak(pieces, massive):
        points = {k for a, b in pieces if not massive or (a < b) == wide for k in range(a, b + 1)}
        return {k: k**heads * (8 - k) ** (8 - heads) for k in points}

    def top(pieces, massive):
        return max(peak(pieces, massive).values(), default=0)

    model, r = em.Model(COIN, where), [heads, 8 - heads]
    unique = list(peak(spans, False).values()).count(top(spans, False)) == 1
    holds = unique and top(spans, True) == top(spans, False)
    assert em.verify("blln", model, 1, r=r).verdict == ("holds" if holds else "fails")
    crossed = ((max(a, c), min(b, d)) for a, b in spans for c, d in others)
    if both := [(a, b) for a, b in crossed if a <= b]:
        holds = top(both, True) * top(spans, False) == top(both, False) * top(spans, True)
        found = em.verify("bst", model, 1, r=r, event=event)
        assert found.verdict == ("holds" if holds else "fails")
