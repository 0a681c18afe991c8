"""Gibbs laws at finite n. `trust/laws.py` has the random ones, with their definition."""

import pickle
from collections import Counter
from fractions import Fraction

import mpmath as mp
import pytest
from laws import gibbs
from reference import simplex
from trial import Trial

import exactmaxent as em

MAGNET = em.Problem(x=[-1, 1], gibbs="b/2 * E[x]^2", parameters={"b": 2})


def test_the_magnet_has_its_known_partition_function():
    assert f"{em.partition(MAGNET, 100):.11e}" == "3.33100169572e+14"


def test_a_tie_between_entropy_and_energy_is_exact():
    """The weights at n = 2 are 2, 2 and 2."""
    assert em.maxprob(MAGNET.at(b="log(2)"), 2).types == [(0, 2), (1, 1), (2, 0)]
    assert em.maxprob(MAGNET.at(b="log(2) - 10^-300"), 2).types == [(1, 1)]


def test_a_linear_energy_is_a_tilt_of_irrational_weights():
    tilted = em.Problem(x=[0, 1, 2], weights="exp(x/2)*sqrt(1 + x)", where="p1 >= 1/4")
    gibbs = em.Problem(x=[0, 1, 2], weights="sqrt(1 + x)", where="p1 >= 1/4", gibbs="E[x]/2")
    assert str(em.probability(gibbs, 20)) == str(em.probability(tilted, 20))
    assert em.maxprob(gibbs, 20, top=3).types == em.maxprob(tilted, 20, top=3).types


def test_samples_at_a_trillion_draws_have_the_variance_of_the_law():
    hot, n = MAGNET.at(b=0.5), 10**12
    spread = sum((k[0] - n // 2) ** 2 for k in em.sample(hot, n, 2000, seed=0)) / 2000
    assert abs(spread / float(em.covariance(hot, n).matrix[0][0]) - 1) < 0.1


@pytest.mark.parametrize("method", ["enumerate", "peaks"])
def test_samples_follow_the_gibbs_law(method):
    drawn = Counter(em.sample(MAGNET, 4, 4000, seed=1, method=method))
    for k in simplex(4, 2):
        assert abs(drawn[k] / 4000 - float(em.pmf(MAGNET, k))) < 0.025


def test_samples_follow_a_formula_with_a_pole_beside_a_type():
    problem = em.Problem(q=[1, 1], gibbs="1/(2*(200*p1 + 1))")
    drawn = Counter(em.sample(problem, 4, 1000, seed=1, method="peaks"))
    for k in simplex(4, 2):
        assert abs(drawn[k] / 1000 - float(em.pmf(problem, k))) < 0.05


def test_the_formula_is_part_of_the_problem():
    assert pickle.loads(pickle.dumps(MAGNET)) == MAGNET != MAGNET.at(b=1)
    assert em.Problem(x=[-1, 1], parameters={"b": 2}) != MAGNET
    assert "gibbs='b/2*E[x]^2'" in repr(MAGNET) and MAGNET.q == (Fraction(1, 2),) * 2


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"q": [1, 1], "gibbs": 3}, "must be a formula"),
        ({"q": [1, 1], "gibbs": "n1^2"}, "uses n or a count"),
        ({"q": [1, 1], "gibbs": "p1 > 0"}, "is a condition"),
        ({"x": [0, 1], "gibbs": "E[log(x)]"}, "undefined at some letters"),
        ({"urn": [1, 1], "add": 1, "gibbs": "p1^2"}, "independent draws"),
        ({"q": [1, 1], "gibbs": "log(p1)"}, "no finite value at some counts"),
    ],
)
def test_a_bad_formula_is_refused(keywords, message):
    with pytest.raises(em.InputError, match=message):
        em.partition(em.Problem(**keywords), 4)


@pytest.mark.parametrize(
    "ask",
    [
        em.derive,
        em.closed_form,
        em.expansion,
        lambda problem: em.multinomial_test([3, 1], problem),
        lambda problem: em.concentration(problem, 4, 0.1),
        lambda problem: em.rivals(problem, 4),
        lambda problem: em.iprojection(problem, certify=False),
        lambda problem: em.iprojection(problem, divergence="j"),
        lambda problem: em.iprojection(problem, method="lagrange"),
        lambda problem: em.iprojection(problem, ratio=1),
        lambda problem: em.verify("wallis-jaynes", problem),
        lambda problem: em.maxprob(problem, 4).coq(),
    ],
)
def test_what_needs_independent_draws_is_refused(ask):
    with pytest.raises(em.InputError, match=r"Gibbs weights|not independent"):
        ask(MAGNET)


def forced(question, problem, n, method, **options):
    """The answer by one route, or None if that does not cover the problem."""
    try:
        return question(problem, n, method=method, **options)
    except em.InputError as error:
        assert "does not cover" in str(error)


def agree(first, second):
    return all(a.arb().overlaps(b.arb()) for a, b in zip(first, second, strict=True))


@pytest.mark.parametrize("seed", range(10))
def test_the_coarse_lattice_agrees_with_enumeration(seed):
    """At 3 digits, the errors that are bounded come nearest to their bounds."""
    problem = gibbs(Trial("gibbs", seed), sizes=[(2, 1, 1)]).problem
    plain = em.expoc(problem, 2500, method="enumerate", digits=25).frequencies
    for digits in (3, 25):
        if found := forced(em.expoc, problem, 2500, "peaks", digits=digits):
            assert agree(found.frequencies, plain)


def test_the_coarse_lattice_agrees_with_the_series_in_two_dimensions():
    potts = em.Problem(q=[4, 5, 6], gibbs="E[p]/2")
    found = (em.partition(potts, 5000, method=m, digits=8) for m in ("peaks", "energy-series"))
    assert next(found).arb().overlaps(next(found).arb())


def test_mirrored_peaks_weigh_the_same_in_two_bases():
    """At one of them the last letter is rare, so its rule needs another basis."""
    spins = em.Problem(x=[-1, 0, 1], gibbs="E[x]^2 - 0.3*E[x^2]")
    down, _, up = em.expoc(spins, 10**5, digits=12).frequencies
    assert down.arb().overlaps(up.arb())


def test_the_magnet_at_a_trillion_draws_has_its_gaussian_and_critical_limits():
    """Z tends to (1 - b)^(-1/2) below b = 1, and Z/n^(1/4) to 12^(1/4) Γ(1/4)/√(8π) at b = 1."""
    assert abs(float(em.partition(MAGNET.at(b=0.75), 10**12)) - 2) < 1e-10
    limit = 12**0.25 * mp.gamma(0.25) / mp.sqrt(8 * mp.pi)
    assert abs(float(em.partition(MAGNET.at(b=1), 10**12)) / 1000 - limit) < 1e-5
    assert em.maxprob(MAGNET, 10**12).types[0] == (21247987961, 978752012039)
