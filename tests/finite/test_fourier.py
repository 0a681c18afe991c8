"""The Fourier route: its kernels, its floats, and its enclosures against exact sums."""

import math
import os
import random
from collections import Counter
from copy import copy
from fractions import Fraction
from itertools import product
from operator import mul

import numpy as np
import pytest
from flint import acb, arb, fmpq
from reference import fraction

import exactmaxent as em
from exactmaxent.finite.fourier import peaks, trapezoid
from exactmaxent.finite.fourier.centred_moments import centred_covariance
from exactmaxent.finite.fourier.count_tables import Saddle
from exactmaxent.finite.fourier.count_windows import CountWindows
from exactmaxent.finite.fourier.grid_rows import FFT_ERROR, fft_length
from exactmaxent.finite.fourier.kernels import DECAY, SHARPNESS, Axis, wave
from exactmaxent.finite.moment_sums import Sums
from exactmaxent.finite.questions import asking
from exactmaxent.finite.quotients import total_weight
from exactmaxent.finite.sums import SUMS, fourier_closed, fourier_tabulated
from exactmaxent.numeric import float_functions as floats
from exactmaxent.numeric.precision import precision

SEEDS = int(os.environ.get("EXAMPLES", 60))
BENFORD = (301, 176, 125, 97, 79, 67, 58, 51, 46)


def holds(ball, value):
    return fraction(ball.lower) <= Fraction(value) <= fraction(ball.upper)


def series(axis, s):
    """H(s) and D(s)."""
    terms = [
        (axis.coefficients(k), wave(k * s, axis.period)) for k in range(-axis.top, axis.top + 1)
    ]
    return [sum((pair[j] * z for pair, z in terms), acb(0)).real for j in (0, 1)]


@pytest.mark.parametrize("seed", range(20))
def test_the_kernels_enclose_the_tilted_band(seed):
    rng = random.Random(seed)
    degree, period = rng.randint(1, 25), 25 * SHARPNESS * rng.randint(2, 9) + 1
    first = rng.randrange(period)
    last = first + rng.randrange(period - 1)
    with precision(100):
        slope = (arb(rng.choice([0, 1, -1]) * rng.random() * degree) / period).mid()
        corner = first if slope > 0 else last
        axis = Axis(0, slope, corner, first, last, period, degree)
        points = [
            first,
            first + 1,
            last - 1,
            last,
            *(first + rng.randrange(period) for _ in range(20)),
        ]
        for s in points:
            value, gap = series(axis, s)
            g = (slope * (corner - s)).exp() if s <= last else arb(0)
            assert not abs(value - g) > gap
            if min(s - first, abs(last - s)) <= 1:  # where the set is in doubt
                assert not abs(value) > gap
        for k in range(degree):
            value, gap = axis.coefficients(k)
            size = abs(value) + 2 * abs(gap)
            assert size < axis.height * 1.001 and size * k < DECAY
            assert size < (ceiling := float(axis.ceilings(np.array([k]))[0]))
            for j in (k, -k) if k else ():
                rough = [complex(x[0]) for x in axis.rough_coefficients(np.array([j]))]
                pairs = zip(rough, axis.coefficients(j), strict=True)
                assert all(abs(b - a) < 2.0**-42 * degree * ceiling for a, b in pairs)


@pytest.mark.parametrize("slope", [0, 0.3, -0.01])
def test_the_series_on_a_lattice_is_exact(slope):
    with precision(100):
        axis = Axis(0, arb(slope), 3 if slope > 0 else 17, 3, 17, 41)
        for s in range(41):
            g = (axis.slope * (axis.corner - s)).exp() if 3 <= s <= 17 else 0
            assert abs(series(axis, s)[0] - g) < 1e-25
        assert all(abs(axis.coefficients(k)[0]) * k < DECAY for k in range(21))


def test_the_functions_on_floats_keep_their_bounds():
    rng = np.random.default_rng(0)
    turns = np.append(rng.uniform(-0.25, 0.25, 300) ** np.tile([1, 3, 9], 100), [0.25, -0.25])
    phases = np.append(rng.integers(-(2**63), 2**63, 300), [-(2**63), 2**62, 0])
    sizes = 10 ** rng.uniform(-20, 2.7, 300)
    with precision(100):
        for t, s in zip(turns.tolist(), floats.sine(turns).tolist(), strict=True):
            assert abs(s / (2 * arb(t)).sin_pi() - 1) < floats.SINE_ERROR
        for phase, z in zip(phases.tolist(), floats.waves(phases).tolist(), strict=True):
            assert abs(wave(phase, 2**64) - z) < floats.WAVE_ERROR
        for x, low, high in zip(
            sizes, floats.log1p_below(sizes), floats.exp_above(-sizes), strict=True
        ):
            assert 0.96 < float(low) / arb(float(x)).log1p() < 1 + 2.0**-48
            assert float(high) * arb(float(x)).exp() > 1 - 2.0**-36


@pytest.mark.parametrize("dtype", FFT_ERROR)
@pytest.mark.parametrize("least", [1, 5, 9, 15, 99, 191, 1024, 1590])
def test_numpy_s_fft_is_far_within_the_bound_that_is_assumed(dtype, least):
    length, rng = fft_length(least), np.random.default_rng(least)
    spread = rng.random(length) * np.exp(2j * np.pi * rng.random(length))
    for x in (spread / np.abs(spread).sum(), np.eye(length)[length // 3]):
        x = x.astype(dtype)
        with precision(100):
            exact = acb.dft([acb(z) for z in x.tolist()])
            found = (np.fft.fft(x[None], norm="forward")[0].astype(complex) * length).tolist()
            assert all(
                abs(a - b) < FFT_ERROR[dtype] / 32 for a, b in zip(exact, found, strict=True)
            )


STATISTICS = [
    "E[x]", "E[x^2]", "E[log(x + 1)]", "E[sqrt(x)]", "E[y]", "H(p)", "I(p, q)", "I(q, p)",
    "p1", "p2",
    "sum(p > 0)", "sum(n == 1)", "sum(p^2/q)", "sum(abs(p - q))", "sum(sqrt(p*q))", "sum(x*p^2)",
]  # fmt: skip


def value_at(statistic, p, q, x, y, n):
    """The statistic at a type as a formula, so that the type lies exactly on the boundary."""
    term = {
        "E[x]": "{p}*{x}", "E[x^2]": "{p}*{x}^2", "E[log(x + 1)]": "{p}*log({x} + 1)",
        "E[sqrt(x)]": "{p}*sqrt({x})", "E[y]": "{p}*{y}", "H(p)": "-{p}*log({p})",
        "I(p, q)": "{p}*log({p}/{q})", "I(q, p)": "{q}*log({q}/max({p}, 1/999))",
        "sum(p > 0)": "{seen}", "sum(n == 1)": "{once}", "sum(p^2/q)": "{p}^2/{q}",
        "sum(abs(p - q))": "abs({p} - {q})", "sum(sqrt(p*q))": "sqrt({p}*{q})",
        "sum(x*p^2)": "{x}*{p}^2",
    }.get(statistic)  # fmt: skip
    if term is None:
        return str(p[int(statistic[1]) - 1])
    rows = zip(p, q, x, y, strict=True)
    return " + ".join(
        term.format(p=f"({a})", q=f"({b})", x=c, y=f"({d})", seen=int(a > 0), once=int(a * n == 1))
        for a, b, c, d in rows
    )


def random_separable(rng):
    m, most = rng.choice([(2, 300), (3, 60), (4, 25), (5, 12), (7, 7)])
    n, add = rng.randint(1, most), rng.choice([0, 0, 0, 1, -1, 2])
    urn = [rng.choice([1, 1, 2, 5, 30]) for _ in range(m)]
    if add and rng.random() < 0.8:
        urn = [a * rng.randint(3, 20) for a in urn]
    n = min(n, sum(urn)) if add < 0 else n
    x = [rng.randrange(7) for _ in range(m)]
    y = [Fraction(rng.randrange(10**7), 10**7) for _ in range(m)]
    q = [Fraction(a, sum(urn)) for a in urn]
    drawn = Counter(rng.choices(range(m), rng.choice([urn, None]), k=n))
    p, where = [Fraction(drawn[i], n) for i in range(m)], []
    for _ in range(rng.choice([1, 1, 2, 3])):
        statistic = rng.choice(STATISTICS[: rng.choice([5, 16, 16])])
        level = value_at(statistic, p, q, x, y, n)
        relation = rng.choice(["<=", ">=", "<", ">", "==", "between"])
        shift = rng.choice([0, 0, Fraction(rng.randint(-9, 9), 101)])
        if relation == "between":
            where.append(f"{level} - 1/7 <= {statistic} <= {level} + ({shift})")
        else:
            where.append(f"{statistic} {relation} {level} + ({shift * (relation != '==')})")
    return em.Problem(urn=urn, add=add, x={"x": x, "y": y}, where=where), n


def check_enclosures(seed):
    """The routes that ran. Each sum that one gives must hold the exact sum, at any accuracy."""
    rng = random.Random(seed)
    problem, n = random_separable(rng)
    order, digits, ran = rng.choice([0, 0, 1, 2]), rng.choice([1, 1, 2, 3, 7]), []
    with asking(problem, n, 20, None) as exact:
        truth = SUMS.plan("The sums", exact, "enumerate", order).run(0)
        scale, working = (
            fmpq(exact.law.total_weight(n), total_weight(exact, truth)),
            exact.asked(digits=digits),
        )
        for route in (fourier_closed, fourier_tabulated):
            plan = route.plan(working, order) if working.systems else None
            if plan is None or plan.cost.seconds > 0.1:
                continue
            try:
                with working.budget.probe(300).running():
                    found = plan.run(rng.choice([1, working.least_bits]))
            except em.TooExpensiveError:
                continue
            ran.append((route.__name__, plan.cost.growth >= 2))
            size = problem.size
            with precision(3000):
                for ball, value in zip(found.flat(), truth.flat(), strict=True):
                    assert arb(ball).overlaps(arb(value * scale)), (seed, route.__name__)
                for k, ball in enumerate(found.covariance):
                    crossed = fmpq(truth.first[k // size] * truth.first[k % size], truth.mass)
                    assert ball.overlaps(arb((truth.second[k] - crossed) / truth.mass)), seed
    return ran


def test_every_enclosure_holds_the_exact_sum_even_with_an_atom_on_the_boundary():
    ran = Counter(run for seed in range(3 * SEEDS) for run in check_enclosures(seed))
    assert len(ran) == 4  # both routes, each on a lattice and off one


def trimmed_at(depth, tilted=Saddle.tilted):
    return Saddle, "tilted", lambda saddle, _: tilted(saddle, depth)


def shallow(windows, members, depth, window=CountWindows.window):
    return window(windows, members, abs(depth) / 30)


# These settings only steer. Each makes one error term, which is usually slight, the greatest.
STRAINS = {
    "boxes": [(peaks, "_SHARE_BITS", -4)],
    "rows": [(trapezoid, "_NODE_SHARE", 10)],
    "trimming": [trimmed_at(-1)],
    "tables": [
        trimmed_at(40),
        (CountWindows, "window", shallow),
        (fourier_tabulated, "_SPARE_BITS", -100),
    ],
}


@pytest.mark.parametrize("strain", STRAINS)
def test_the_enclosures_hold_when_a_slight_error_is_made_large(strain, monkeypatch):
    for setting in [(trapezoid, "_WINDOW_SHARE", 1e-9), *STRAINS[strain]]:
        monkeypatch.setattr(*setting)
    assert [run for seed in range(SEEDS // 3) for run in check_enclosures(seed)]


@pytest.mark.parametrize("seed", range(10))
def test_a_centred_covariance_holds_for_the_worst_measure_within_the_gap(seed):
    rng = random.Random(seed)
    points = [(rng.randint(90, 110), rng.randint(40, 60)) for _ in range(12)]
    middle = [fmpq(rng.randint(50, 99)) for _ in points]
    gap = [fmpq(rng.randint(0, 9), 100) * (abs(a - 100) > 6) for a, _ in points]

    def sums(measure):
        products = [(1, *k, *(a * b for a in k for b in k)) for k in points]
        return Sums.of(
            [sum(map(mul, measure, column)) for column in zip(*products, strict=True)], 2
        )

    with precision(100):
        found = centred_covariance(
            *(Sums.of(list(map(arb, sums(m).flat())), 2) for m in (middle, gap))
        )
        for side, (i, j) in product((1, -1), product(range(2), repeat=2)):
            signs = [
                side if (k[i] > (100, 50)[i]) == (k[j] > (100, 50)[j]) else -side for k in points
            ]
            mass, first, second, *_ = sums(
                [h + s * d for h, s, d in zip(middle, signs, gap, strict=True)]
            )
            assert found[2 * i + j].overlaps(
                arb((second[2 * i + j] - first[i] * first[j] / mass) / mass)
            )


@pytest.mark.parametrize("seed", range(SEEDS // 4))
def test_a_p_value_holds_the_exact_one(seed):
    rng = random.Random(seed)
    q = [rng.randint(1, 4) for _ in range(rng.randint(5, 6))]
    counts, statistic = [rng.randint(2, 9) for _ in q], rng.choice(["llr", "chi2", "probability"])
    exact = em.multinomial_test(counts, q, statistic=statistic)
    found = em.multinomial_test(counts, q, statistic=statistic, digits=1, method="saddle-point")
    assert found.pvalue.lower <= exact.pvalue <= found.pvalue.upper
    assert found.mid_pvalue.lower <= exact.mid_pvalue <= found.mid_pvalue.upper


def test_an_audit_sample_from_a_large_urn():
    ballots = em.Problem(urn=[5000000, 4800000, 200000], add=-1, where="n2 >= n1")
    assert str(em.probability(ballots, 10**5, digits=9)) == "6.81272932e-11"


@pytest.mark.parametrize("add", [1, -1, 3])
def test_a_growing_urn_approaches_its_projection_at_any_n(add):
    n = 10**10
    urn = em.Problem(urn=[n, 2 * n, 3 * n, 4 * n], add=add, x=range(4), where="E[x] == 1.5")
    found, limit = em.expoc(urn, n, digits=15), em.iprojection(urn, ratio=0.1)
    assert found.method == "saddle-point"
    assert all(1e-14 < abs(a - b) < 1e-9 for a, b in zip(found.frequencies, limit.p, strict=True))


def test_a_tail_of_a_likelihood_ratio_has_the_form_of_bahadur_and_rao():
    q, r, n = np.arange(1, 7) / 21, np.array([11, 7, 5, 13, 3, 2]) / 41, 10**8
    problem = em.Problem(
        q=range(1, 7),
        x={"r": [Fraction(k, 41) for k in (11, 7, 5, 13, 3, 2)]},
        where="E[log(r/q)] >= 0",
    )
    limit, tail = em.iprojection(problem, digits=30), em.probability(problem, n, digits=4)
    spread = math.sqrt(np.array(limit.p, float) @ np.log(r / q) ** 2)
    factor = abs(float(limit.multipliers[0])) * spread * math.sqrt(2 * math.pi * n)
    assert float(tail * (n * limit.divergence).exp()) * factor == pytest.approx(1, abs=2e-4)


def test_a_symmetric_half_space_has_the_covariance_of_half_a_normal_law_at_the_greatest_n():
    n, slopes = 10**100, np.array([-7, -1, 1, 7]) * 2**0.5 + np.array([0, 1, -1, 0]) * math.log(3)
    problem = em.Problem(x=[-7, -1, 1, 7], where="E[x]*sqrt(2) + (p2 - p3)*log(3) >= 0")
    variance = 3 / 16 - slopes[0] ** 2 / (2 * math.pi * slopes @ slopes)
    found = em.covariance(problem, n, digits=3).matrix[0][0]
    assert float(found) / n == pytest.approx(variance, rel=2e-3)


def test_the_mean_of_a_hundred_unrounded_floats_agrees_with_a_simulation():
    rng = np.random.default_rng(1)
    x = rng.random(100)
    level = round(x.mean() + 0.04, 3)
    tail = em.probability(em.Problem(x=x, where=f"E[x] >= {level}"), 100, digits=3)
    simulated = (x[rng.integers(100, size=(10**5, 100))].mean(axis=1) >= level).mean()
    assert float(tail) == pytest.approx(simulated, abs=0.004)


def test_means_and_covariances_under_an_irrational_mean_agree_with_exact_ones():
    problem = em.Problem(q=[3, 2, 4, 1, 2], x=[2, 3, 5, 7, 11], where="E[log(x)] >= 1.6")
    for question, read in ((em.expoc, "frequencies"), (em.covariance, "matrix")):
        found = np.ravel(getattr(question(problem, 40, digits=1, method="saddle-point"), read))
        exact = np.ravel(getattr(question(problem, 40), read))
        assert all(a.lower <= b <= a.upper for a, b in zip(found, exact, strict=True))


def test_forty_distinct_coupons_of_fifty():
    onto = sum((-1) ** k * math.comb(40, k) * (40 - k) ** 100 for k in range(41))
    found = em.probability(em.Problem(q=[1] * 50, where="sum(p > 0) == 40"), 100, digits=9)
    assert holds(found, Fraction(math.comb(50, 40) * onto, 50**100))


def test_a_mean_with_a_bound_on_every_frequency():
    problem = em.Problem(x=range(1, 9), where="E[x] == 3 and max(p) <= 0.3")
    found = em.expoc(problem, 100, digits=8, method="saddle-point")
    assert str(found.frequencies[0]) == "0.27331473"  # as enumeration gives it, in a minute


def test_the_first_digits_against_benford_s_law():
    found = em.multinomial_test((310, 160, 131, 90, 88, 60, 66, 45, 50), BENFORD, digits=2).pvalue
    assert holds(found, "0.595360")


def test_a_roulette_wheel_by_chi2_is_summed_on_its_lattice():
    counts = np.random.default_rng(0).multinomial(200, [1 / 12] * 12)
    found, exact = (
        em.multinomial_test(counts, statistic="chi2", **options)
        for options in ({"digits": 9, "method": "saddle-point"}, {})
    )
    assert found.pvalue.lower <= exact.pvalue <= found.pvalue.upper
    assert found.mid_pvalue.lower <= exact.mid_pvalue <= found.mid_pvalue.upper


def test_irrational_values_on_one_lattice_are_seen_as_whole_ones():
    logarithms = em.Problem(q=range(1, 6), x=[3, 6, 12, 24, 48], where="E[log(x)] > log(24)")
    whole = em.Problem(q=range(1, 6), x=range(5), where="E[x] > 3")
    assert em.probability(logarithms, 1000) == em.probability(whole, 1000)


def test_no_digits_are_promised_that_an_atom_on_the_boundary_hides():
    r = [0.1, 0.1, 0.2, 0.2, 0.3, 0.1]  # each log(r/q) is made of log 2 and log 3
    problem = em.Problem(q=[3, 2, 1, 1, 1, 2], x={"r": r}, where="E[log(r/q)] >= 0")
    with asking(problem, 10**6, None, None) as working:
        plans = [fourier_closed.plan(working.asked(digits=digits), 0) for digits in (3, 6)]
    assert plans[0] is not None and plans[1] is None


@pytest.mark.parametrize(
    ("where", "is_whole"), [("E[x] == 4.5", True), ("E[x] >= 4.5 and E[x^2] <= 22", False)]
)
def test_an_estimate_changes_neither_the_nodes_nor_the_bound_on_the_rest(
    where, is_whole, monkeypatch
):
    searches, estimate = [], peaks.Peaks.estimate

    def watched(search):
        searches.append((search, copy(search)))
        return estimate(search)

    monkeypatch.setattr(peaks.Peaks, "estimate", watched)
    with asking(em.Problem(x=range(1, 7), where=where), 10**6, None, None, 15) as working:
        fourier_closed.plan(working, 0)
    ((priced, fresh),) = searches
    assert (priced._whole is not None) == is_whole
    assert sorted(priced.nodes()) == sorted(fresh.nodes())
    assert priced.left_out.overlaps(fresh.left_out)
    assert priced.left_out > 0


def test_tables_leave_an_equality_of_irrational_terms_to_another_route():
    even = em.Problem(q=[1, 1, 1], where="H(p) == log(3)")
    with asking(even, 30, None, None, 3) as working:
        assert fourier_tabulated.plan(working, 0) is None
    assert em.probability(even, 30) == em.pmf(even, [10, 10, 10])
