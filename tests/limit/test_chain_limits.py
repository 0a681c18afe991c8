"""The projection of a Markov chain, its derivation, and the verdicts on its limit theorems."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

import exactmaxent as em

STICKY = em.Problem(chain=[[0.9, 0.1], [0.2, 0.8]], start=[1, 0], x=[0, 1], where="E[x] >= 0.6")
FAIR = [[0.5, 0.5], [0.5, 0.5]]
CLAIMS = ("maxprob", "expoc", "sanov", "clln")


def rate(p, rows):
    taken = p > 0
    return (p[taken] * np.log(p[taken] / (p.sum(axis=1)[:, None] * rows)[taken])).sum()


def stationary_steps(rows):
    values, vectors = np.linalg.eig(rows.T)
    shares = abs(vectors[:, np.argmax(values.real)])
    return shares[:, None] / shares.sum() * rows


def test_the_known_rates_are_found():
    assert str(em.iprojection(STICKY, digits=9).divergence) == "0.0252466863"
    golden = em.iprojection(em.Problem(chain=FAIR, where="p4 == 0"), digits=60)
    assert abs((2 / golden.divergence.arb().exp()).mid() - (1 + 5**0.5) / 2) < 1e-15
    assert golden.p[3].exact == 0 and golden.multipliers == (None,)
    assert abs(golden.chain[0][0] ** 2 - golden.chain[0][1]) < 1e-55


@pytest.mark.parametrize("seed", range(40))
def test_the_projection_is_feasible_and_beats_other_chains_of_the_set(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    s = rng.randint(2, 5)
    weights = numbers.integers(0, 4, (s, s)) + np.roll(np.eye(s, dtype=int), 1, axis=1)
    chain = [[Fraction(int(w), int(row.sum())) for w in row] for row in weights]
    rows, x = np.array(chain, dtype=float), numbers.integers(-2, 3, (2, s, s))

    def tilted(spread):
        other = rows * numbers.lognormal(0, spread, (s, s))
        return stationary_steps(other / other.sum(axis=1)[:, None])

    a, b = ((tilted(1) * x).sum(axis=(1, 2)) + np.array([-0.01, 0.01])).round(3)
    where = [f"E[x] >= {a}", f"E[y] <= {b}"]
    found = em.iprojection(em.Problem(chain=chain, x={"x": x[0], "y": x[1]}, where=where))
    p = np.array(found.p, dtype=float).reshape(s, s)
    assert np.allclose(p.sum(axis=0), p.sum(axis=1), atol=1e-13)
    assert (p * x[0]).sum() >= a - 1e-12 and (p * x[1]).sum() <= b + 1e-12
    assert rate(p, rows) == pytest.approx(float(found.divergence), abs=1e-12)
    first, second = map(float, found.multipliers)
    assert first >= 0 >= second
    # By duality no balanced point of the set has a lower rate than this.
    root = max(np.linalg.eigvals(rows * np.exp(first * (x[0] - a) + second * (x[1] - b))).real)
    assert -math.log(root) == pytest.approx(float(found.divergence), abs=1e-11)


def test_a_set_that_holds_the_stationary_law_gives_it_exactly():
    for where in ("E[x] >= 1/3", "E[x] == 1/3", None):
        found = em.iprojection(em.Problem(chain=STICKY.chain, x=[0, 1], where=where))
        assert found.divergence.exact == 0 and found.exact[0] == Fraction(3, 5)
    near = em.Problem(chain=STICKY.chain, x=[0, 1], where="E[x] >= 1/3 + 10^-20")
    assert 0 < em.iprojection(near).divergence < 1e-39


def test_constraints_may_repeat_each_other_or_the_balance():
    where = ["E[x] >= 0.6", "p2 == p3", "E[before] >= 1.6"]
    found = em.iprojection(em.Problem(chain=STICKY.chain, x=[0, 1], where=where))
    assert str(found.divergence) == str(em.iprojection(STICKY).divergence)


def test_a_reducible_chain_is_projected_on_its_best_class_or_refused():
    leaking = [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0.5, 0.5]]
    found = em.iprojection(em.Problem(chain=leaking, start=1, x=[0, 0, 1], where="E[x] >= 3/4"))
    assert found.chain[0] is None and str(found.divergence) == str(em.idivergence([3, 1], [1, 1]))
    with pytest.raises(em.UndecidedError, match="several classes"):
        em.iprojection(em.Problem(chain=leaking, start=1, where="p1 >= 1/2"))
    with pytest.raises(em.EmptySetError, match="as often as"):
        em.iprojection(em.Problem(chain=FAIR, where="p2 >= 0.6"))


@pytest.mark.parametrize("claim", CLAIMS)
def test_the_theorems_hold_for_the_sticky_chain_and_fail_for_a_stranded_one(claim):
    found = em.verify(claim, STICKY, [20, 400], radius=0.15)
    assert found.verdict == "holds" and found.rows[-1].within
    stranded = em.Problem(chain=[[0.5, 0.5], [0.1, 0.9]], start=1, where="p2 == 0")
    assert em.verify(claim, stranded, [10]).verdict == "fails"


def test_a_periodic_chain_obeys_the_theorems():
    rows = [[0, 0.25, 0.75], [1, 0, 0], [1, 0, 0]]
    found = em.verify(
        "expoc", em.Problem(chain=rows, x=[0, 1, 0], where="E[x] >= 1/4"), [10**6 + 1]
    )
    assert found.verdict == "holds" and found.rows[0].distance < 1e-5


def test_a_wrong_rate_breaks_the_bound(monkeypatch):
    from exactmaxent.theorems import markov_claims

    true = markov_claims.path_bound
    monkeypatch.setattr(markov_claims, "path_bound", lambda *a: (true(*a)[0] * 1.01, true(*a)[1]))
    assert not em.verify("sanov", STICKY, [10**6]).bounds_hold


def test_the_derivation_reaches_the_perron_form():
    derivation = em.derive(STICKY, digits=6)
    assert [step.status for step in derivation.steps][1:] == ["argued"] * 2 + ["stated", "checked"]
    assert "Perron root" in derivation.text() and "0.0252467" in derivation.latex()


@pytest.mark.parametrize(
    "ask",
    [
        lambda: em.concentration(STICKY, 10, 0.1),
        lambda: em.rivals(STICKY, 10),
        lambda: em.closed_form(STICKY),
        lambda: em.expansion(STICKY),
        lambda: em.quasipolynomial(STICKY),
        lambda: em.iprojection(STICKY, certify=False),
        lambda: em.iprojection(STICKY, divergence="j"),
        lambda: em.iprojection(STICKY).coq(),
        lambda: em.maxprob(STICKY, 10).coq(),
        lambda: em.verify("wallis-jaynes", STICKY),
        lambda: em.derive(STICKY, maxprob=True),
        lambda: em.plot_convergence(STICKY, [10, 20]),
        lambda: em.multinomial_test([4, 1, 0, 5], STICKY),
        lambda: em.Problem(chain=FAIR, gibbs="E[x]^2"),
    ],
)
def test_what_needs_independent_draws_is_refused(ask):
    with pytest.raises(em.InputError, match=r"chain|independent"):
        ask()


def two_state_rate(chain, share):
    """The least rate with this share of the second state, by a search over the flow between."""
    flow = np.linspace(0, min(share, 1 - share), 200001)[1:-1]
    p = np.array([[1 - share - flow, flow], [flow, share - flow]])
    own = np.array([1 - share, share])[:, None] * chain
    return (p * np.log(p / own[:, :, None])).sum(axis=(0, 1)).min()


@pytest.mark.parametrize(
    ("chain", "mean", "shares"),
    [([[0.7, 0.3], [0.2, 0.8]], 0.6, [0.4]), ([[0.7, 0.3], [0.3, 0.7]], 0.5, [0.7, 0.3])],
)
def test_a_two_sided_deviation_takes_the_cheaper_side_or_both(chain, mean, shares):
    found = em.iprojection(em.Problem(chain=chain, x=[0, 1], where=f"abs(E[x] - {mean}) >= 0.2"))
    least = min(two_state_rate(chain, mean + gap) for gap in (-0.2, 0.2))
    assert found.proved and float(found.divergence) == pytest.approx(least, abs=1e-9)
    assert [float(p[1]) + float(p[3]) for p in found.points] == pytest.approx(shares)


def test_a_variance_with_a_fixed_mean_is_linear_for_a_chain():
    chain = [[0.5, 0.3, 0.2], [0.1, 0.6, 0.3], [0.3, 0.3, 0.4]]
    found = (
        em.iprojection(em.Problem(chain=chain, x=[0, 1, 2], where=["E[x] == 1", second]))
        for second in ("Var[x] == 0.8", "E[x^2] == 1.8")
    )
    assert len({str((own.p, own.divergence)) for own in found}) == 1


def test_the_verdict_is_undecided_if_the_minimiser_mixes_classes():
    stuck = em.Problem(chain=[[1, 0], [0, 1]], start=[1, 1], x=[0, 1], where="E[x] == 0.5")
    found = em.verify("sanov", stuck)
    assert found.verdict == "undecided" and "several classes" in str(found)
