import math
import pickle
from fractions import Fraction

import cvxpy
import numpy as np
import pytest
from hypothesis import given, settings
from reference import generators

import exactmaxent as em
from exactmaxent.display.table import latex_document

CENTRED = em.Model(x=[-1, 1, 4], where="E[x] == 0")


def exact(point):
    return [str(value.exact) for value in point]


def test_mass_goes_to_unobserved_letters():
    assert exact(em.lprojection(CENTRED, [3, 1, 0]).p) == ["3/5", "1/3", "1/15"]
    assert exact(em.lprojection(CENTRED, sample=[-1] * 7).p) == ["4/5", "0", "1/5"]


def test_an_irrational_projection_differs_from_the_i_projection():
    found = em.lprojection(em.Model([-1, 0, 2], "E[x] == 1/2"), ["1/2", "1/3", "1/6"], digits=300)
    assert [f"{p:.8f}" for p in found.p] == ["0.31433349", "0.27849977", "0.40716674"]
    assert 1 in sum(found.p) and Fraction(1, 3) in found.p[1] * (1 + found.multipliers[0] / 2)
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_continuum_is_described():
    found = em.lprojection(em.Model(alpha=[1, 1, 1], where="p1 == 1/2"), [1, 0, 0])
    assert (found.dimension, exact(found.members[0])[0]) == (1, "1/2")
    with pytest.raises(em.InputError, match=r"every p in the set with p1 = 1/2\."):
        _ = found.p


def test_an_inequality_that_binds_with_no_force_at_an_irrational_point():
    tight, free = (
        em.lprojection(em.Model([1, 1, 3, 4], ["E[x] == 2", *extra]), [1, 1, 3, 1], digits=30)
        for extra in (["p1 >= p2"], [])
    )
    assert list(map(str, tight.p)) == list(map(str, free.p))
    assert 0 in tight.multipliers[1]


def random_model(rng):
    m = rng.randint(2, 7)
    x = {name: [rng.randint(-2, 3) for _ in range(m)] for name in "abc"[: rng.randint(1, 3)]}
    inside = [rng.randint(1, 4) for _ in range(m)]
    rows = [
        (name, rng.choice(["==", "<=", ">="]), Fraction(int(np.dot(column, inside)), sum(inside)))
        for name, column in x.items()
    ]
    counts = [rng.choice([0, 0, 1, 2, 7]) + (i == 0) for i in range(m)]
    return em.Model(x, [f"E[{n}] {r} {c}" for n, r, c in rows]), x, rows, counts


@settings(max_examples=80)
@given(generators)
def test_random_polytopes_against_cvxpy(rng):
    model, x, rows, counts = random_model(rng)
    p, seen = cvxpy.Variable(model.size, nonneg=True), np.flatnonzero(counts)
    sides = [cvxpy.sum(p) == 1]
    for name, relation, c in rows:
        gap = np.array(x[name]) @ p - float(c)
        sides.append({"==": gap == 0, "<=": gap <= 0, ">=": gap >= 0}[relation])
    r = np.array(counts)[seen] / sum(counts)
    least = cvxpy.Problem(cvxpy.Minimize(-r @ cvxpy.log(p[seen])), sides).solve("CLARABEL")
    found = em.lprojection(model, counts)
    member = np.array(list(map(float, found.members[0])))
    assert abs(float(found.divergence) - least) < 1e-6
    compared = seen if found.dimension else slice(None)
    assert np.allclose(member[compared], p.value[compared], atol=2e-3)
    p.value = member
    assert all(np.max(side.violation()) < 1e-12 for side in sides)


@settings(max_examples=20)
@given(generators)
def test_random_derivations_pass_their_checks(rng):
    model, _, _, counts = random_model(rng)
    assert em.derive(model, counts).checked


@settings(max_examples=25)
@given(generators)
def test_random_curves_against_a_grid(rng):
    a, b, c = (rng.randint(-4, 4) for _ in range(3))
    level = (a + b + c) / 9 + rng.choice([0.05, 0.1])
    counts = [rng.randint(1, 5), rng.randint(1, 5), rng.randint(0, 2)]
    model = em.Model([1, 2, 3], f"{a}*p1^2 + {b}*p1*p2 + {c}*p3^2 >= {level:.3f}")
    u, v = np.meshgrid(*[np.arange(1, 800) / 800] * 2)
    w = np.round(1 - u - v, 12)
    kept = (w >= (1e-9 if counts[2] else 0)) & (a * u**2 + b * u * v + c * w**2 >= round(level, 3))
    if kept.sum() < 2000:
        return
    logs = (k * np.log(p[kept]) for k, p in zip(counts, (u, v, w), strict=True) if k)
    least = -sum(logs).max() / sum(counts)
    found = em.lprojection(model, counts)
    assert found.proved and -1e-9 < least - float(found.divergence) < 0.02


def test_a_curve_that_is_squared_in_an_absent_letter():
    found = em.lprojection(em.Model([1, 2, 3], "3*p1*p2 + 2*p3^2 - 4*p1^2 >= 0.211"), [4, 4, 0])
    assert found.proved and found.p[2].exact == 0


def test_no_continuum_is_claimed_where_the_domain_may_be_one_point():
    found = em.lprojection(em.Model([1, 2, 3], "p1 <= 1/2 and sqrt(p2*p3 - 1/16) <= 1"), [1, 0, 0])
    assert (found.dimension, found.proved, exact(found.p)) == (0, False, ["1/2", "1/4", "1/4"])


@pytest.mark.parametrize(
    ("where", "counts", "points"),
    [
        ("p1*p2 >= 1/4 or p3 <= 1/2", [1, 3, 3], 1),
        ("p1 == 1/2 and p2*p3 == 1/32", [1, 0, 0], 2),
        ("p1 <= 1/2 - 1e-60", [1, 1, 0], 1),
        ("p1 == sqrt(2)/4 and p2 >= p3 and 2*p2 >= 2*p3", [1, 1, 1], 1),
    ],
)
def test_degenerate_sets_are_proved(where, counts, points):
    found = em.lprojection(em.Model([1, 2, 3], where), counts, budget=10)
    assert (found.proved, len(found.points)) == (True, points)


def test_ties_are_exact():
    finite = em.Model(candidates=[[1, 4, 5], [2, 2, 6], [4, 1, 5], [1, 0, 0], [1, 3, 6]])
    assert len(em.lprojection(finite, [10**20, 10**20, 0]).points) == 3
    assert exact(em.lprojection(finite, [10**20 + 1, 10**20, 0]).p) == ["2/5", "1/10", "1/2"]
    assert len(em.lprojection(em.Model([1, 2, 3], "H(p) <= 0.5"), [1, 1, 1]).points) == 3


def test_the_divergence():
    assert f"{em.ldivergence([1, 1], [3, 1]):.9f}" == "0.693147181"
    assert em.ldivergence([1, 0], [3, 1]) == math.inf


def test_derivations_compile(compile_latex):
    cases = [
        (CENTRED, [3, 1, 0]),
        (em.Model([1, 2, 3]), [3, 1, 0]),
        (em.Model([1, 2, 3, 4], ["p1 <= 1/2", "p4 == 0"]), [1, 0, 0, 0]),
        (em.Model([1, 2, 3, 4], "Var[x] == 1.5"), [3, 1, 0, 1]),
        (em.Model(candidates=[[1, 3], [3, 1], [1, 0]]), [2, 2]),
    ]
    compile_latex(latex_document("\n".join(em.derive(*case).latex() for case in cases)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: em.lprojection(em.Model([1, 2], "p1 == 0"), [1, 1]), "probability 0"),
        (lambda: em.lprojection(em.Model([1, 2], "p1*p2 == 0"), [1, 1]), "probability 0"),
        (lambda: em.lprojection(em.Model(candidates=[[1, 0]]), [1, 1]), "probability 0"),
        (lambda: em.lprojection(em.Model([1, 2], "E[x] == 3"), [1, 1]), "empty"),
        (lambda: em.lprojection(CENTRED, [3, -1, 0]), "negative"),
        (lambda: em.lprojection(CENTRED, [3, 1.5, 0]), "sums to 4.5"),
        (lambda: em.lprojection(CENTRED, [3, 1]), "3 letters"),
        (lambda: em.lprojection(CENTRED, sample=[1, 2]), "not a value of x"),
        (lambda: em.lprojection(CENTRED), "Give the data"),
        (lambda: em.Model([1, 2], "q1 >= 1/2"), "p1, p2"),
        (lambda: em.Model([1, 2], alpha=[1, 0]), "normalised"),
        (lambda: em.Model(candidates=[[1, 1], [1, 1, 1]]), "3 entries"),
        (lambda: em.Model(candidates=[[1, 1]], where="p1 > 1/2"), "empty"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(em.Error, match=message):
        call()


def test_a_model_loads_and_pickles(tmp_path):
    (tmp_path / "m.toml").write_text('candidates = [[0.5, 0.5], ["1/3", "2/3"]]\nprior = [1, 3]\n')
    model = em.Model.load(tmp_path / "m.toml")
    assert model.prior == (Fraction(1, 4), Fraction(3, 4))
    assert pickle.loads(pickle.dumps(model)) == model
