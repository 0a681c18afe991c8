"""The float64 mode, and polytopes against an independent solver."""

import pickle
from fractions import Fraction

import cvxpy
import numpy as np
import pytest
from hypothesis import given, settings
from reference import fraction, generators

import exactmaxent as em


def random_polytope(rng, m):
    numbers = np.random.default_rng(rng.getrandbits(32))
    q, inside = numbers.integers(1, 20, m), numbers.dirichlet(np.ones(m) * 2)
    x = {f"c{j}": numbers.normal(size=m).round(3) for j in range(rng.randint(1, 5))}
    relations = [rng.choice(["==", "<=", ">=", ">="]) for _ in x] if m > 5 else [">="] * len(x)
    targets = [
        round(float(column @ inside) - 0.01 * (r == ">="), 6)
        for column, r in zip(x.values(), relations, strict=True)
    ]
    where = [f"E[{name}] {r} {c}" for name, r, c in zip(x, relations, targets, strict=True)]
    return (
        em.Problem(q, x, where),
        q / q.sum(),
        list(zip(x.values(), relations, targets, strict=True)),
    )


@settings(max_examples=max(40, settings().max_examples // 8))
@given(generators)
def test_random_polytopes_against_cvxpy(rng):
    problem, q, rows = random_polytope(rng, rng.choice([3, 8, 40]))
    p = cvxpy.Variable(len(q))
    sides = [{"==": x @ p == c, "<=": x @ p <= c, ">=": x @ p >= c}[r] for x, r, c in rows]
    least = cvxpy.Problem(
        cvxpy.Minimize(cvxpy.sum(cvxpy.rel_entr(p, q))), [cvxpy.sum(p) == 1, *sides]
    ).solve("CLARABEL")
    limit = em.iprojection(problem)
    assert abs(float(limit.divergence) - least) < 1e-6
    assert np.allclose(list(map(float, limit.p)), p.value, atol=1e-3)


@given(generators)
def test_floats_agree_with_the_certified_values(rng):
    problem, _, _ = random_polytope(rng, rng.choice([3, 8, 40, 40, 40, 40, 40, 600]))
    rough, limit = em.iprojection(problem, certify=False), em.iprojection(problem)
    assert np.allclose(rough.p, list(map(float, limit.p)), rtol=1e-8, atol=1e-13)
    assert np.allclose(rough.multipliers, list(map(float, limit.multipliers)), rtol=1e-6, atol=1e-9)
    assert (rough.residual < 1e-12, rough.active) == (True, limit.active)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_a_large_alphabet_in_any_units(scale):
    x = np.random.default_rng(0).normal(size=200_000)
    problem = em.Problem(
        x=x * scale,
        where=[f"E[x] == {scale}", f"E[x^2] <= {1.5 * scale**2}", f"E[x^4] >= {scale**4}"],
    )
    found = em.iprojection(problem, certify=False)
    assert np.allclose(
        [found.p.sum(), found.p @ x, found.p @ x**2], [1, 1, 1.5], rtol=0, atol=1e-11
    )
    assert np.allclose(found.multipliers * [scale, scale**2, 1], [2, -0.5, 0], atol=0.05)
    assert "float64" in str(found) and not found.proved
    assert pickle.loads(pickle.dumps(problem)).size == 200_000


def test_a_face_gives_exact_zeros_and_not_an_unconverged_answer():
    x = np.arange(1000.0)
    found = em.iprojection(em.Problem(x=x, where=["E[x] == 7.5", "E[x^2] == 56.5"]), certify=False)
    assert (np.flatnonzero(found.p).tolist(), found.residual) == ([7, 8], 0)
    assert np.isnan(found.multipliers).all()


def test_zeros_in_q_and_repeated_constraints():
    q = np.arange(1000) % 2
    found = em.iprojection(em.Problem(q, where=["E[x] == 300", "E[2*x] == 600"]), certify=False)
    assert not found.p[::2].any() and found.residual < 1e-10
    assert np.isnan(found.multipliers).all()


@pytest.mark.parametrize(
    "where", ["E[x] == 2000", ["E[x] == 500", "E[x^2] <= 1000"], ["E[x] == 5", "E[x] == 5.0001"]]
)
def test_an_empty_set_of_many_letters(where):
    with pytest.raises(em.EmptySetError):
        em.iprojection(em.Problem(x=np.arange(1000.0), where=where), certify=False)


def test_arrays_are_checked_and_copied():
    x = np.arange(1000.0)
    problem = em.Problem(x=x, where="E[x] == 1")
    x[7] = np.nan
    assert em.count(problem, 2) == 2
    for arguments, message in (
        ({"x": x}, "Entry 8 of x"),
        ({"q": np.full(1000, 0.002)}, "sums to 2"),
        ({"q": np.arange(1000) - 1}, "negative"),
        ({"x": np.arange(1000), "where": "E[y] > 0"}, "Unknown name"),
        ({"x": np.arange(1000), "q": np.ones(999)}, "lengths differ"),
    ):
        with pytest.raises(em.InputError, match=message):
            em.Problem(**arguments)


def test_an_empty_polytope_names_the_combination():
    with pytest.raises(em.EmptySetError, match=r"is at least -2 .* make it -2\.1") as caught:
        em.iprojection(em.Problem(x=range(4), where=["E[x] == 3/2", "E[x^2] == 12/5"]))
    assert caught.value.combination == (-3, 1)
    with pytest.raises(em.EmptySetError):
        em.iprojection(em.Problem(x=range(1, 7), where=["E[x] == 4.5", "E[x] == 4.6"]))


STEPS = np.arange(600)
WIDE = np.geomspace(1, 1e40, 600)


@pytest.mark.parametrize(
    ("q", "x", "where"),
    [
        (0.6 * 0.4**STEPS, STEPS, "E[2^x] == 1.5"),
        (0.6 * 0.4**STEPS, STEPS, "E[2^x] <= 1.5"),
        (WIDE**-1.2 / (WIDE**-1.2).sum(), WIDE, "E[x] == 2"),
        (None, 1700000000000000000 + STEPS, "E[x] == 1700000000000000200"),
        (None, np.tile(np.float32([0.1, 0.2]), 300), "E[x] <= 0.1"),
        (None, {"x": STEPS / 100, "d": (STEPS > 400) * 1.0}, "E[d] == 0 and E[x] == 1"),
        (None, {"x": np.tile([0.7, 0.2], 300), "y": np.tile([0.2, 0.7], 300)}, "E[x+y+0.1] == 1"),
        (
            None,
            {"x": np.tile([0.3, 0.1, 1], 200), "y": np.tile([0.2, 0, 0], 200)},
            "E[x-y-0.1] == 0",
        ),
    ],
    ids=range(8),
)
def test_heavy_tails_and_rounding_noise_do_not_pass_for_an_answer(q, x, where):
    problem = em.Problem(q, x, where)
    rough, limit = em.iprojection(problem, certify=False), em.iprojection(problem)
    assert np.allclose(rough.p, list(map(float, limit.p)), rtol=1e-8, atol=1e-300)
    assert abs(rough.divergence - float(limit.divergence)) < 1e-10


@pytest.mark.parametrize("x", [[0, 0.5, 1], STEPS / 600], ids=["short", "long"])
@pytest.mark.parametrize("other", ["<", "==", "<="])
def test_strict_inequalities_that_leave_no_room(x, other):
    with pytest.raises(em.EmptySetError):
        em.iprojection(em.Problem(x=x, where=f"E[x] > 0.6 and E[x] {other} 0.6"), certify=False)


def test_a_row_of_pure_rounding_error_is_not_taken_for_a_constraint():
    problem = em.Problem(x=STEPS / 1000, where="E[sin(x)^2 + cos(x)^2] == 1")
    with pytest.raises(em.UndecidedError):
        em.iprojection(problem, certify=False)


@settings(max_examples=max(30, settings().max_examples // 5))
@given(generators)
def test_a_planted_solution_under_many_inequalities(rng):
    """Bounds, orderings and repeats, which bind, hold with room, or are tight without binding."""
    m = rng.randint(6, 20)
    pairs = [
        (rng.randrange(m), rng.choice([None, rng.randrange(m)])) for _ in range(rng.randint(12, 30))
    ]
    q, tilts = [rng.randint(1, 4) for _ in range(m)], [rng.choice([1, 1, 2, 3]) for _ in pairs]
    weights = list(map(Fraction, q))
    for (i, j), z in zip(pairs, tilts, strict=True):
        weights[i] *= z
        if j is not None:
            weights[j] /= z
    p = [w / sum(weights) for w in weights]
    where = []
    for (i, j), z in zip(pairs, tilts, strict=True):
        name, value = (f"p{i + 1}", p[i]) if j is None else (f"p{i + 1} - p{j + 1}", p[i] - p[j])
        where.append(f"{name} >= {value - (z == 1) * Fraction(rng.choice([0, 1, 1, 1]), 50)}")
    where += [f"E[x] == {sum(k * a for k, a in enumerate(p, 1))}"] * rng.randrange(3)
    problem = em.Problem(q, where=where)
    for ball, value in zip(em.iprojection(problem).p, p, strict=True):
        assert fraction(ball.lower) <= value <= fraction(ball.upper)
    assert np.allclose(em.iprojection(problem, certify=False).p, list(map(float, p)), atol=1e-9)


def test_a_cap_on_200_frequencies():
    limit = em.iprojection(em.Problem(q=range(1, 201), where="max(p) <= 1/150"), digits=30)
    # Letters 1 to 100 keep their proportions, and share the 1/3 that the others leave.
    p = [Fraction(k, 3 * 5050) for k in range(1, 101)] + [Fraction(1, 150)] * 100
    assert all(fraction(b.lower) <= a <= fraction(b.upper) for a, b in zip(p, limit.p, strict=True))
    with pytest.raises(em.EmptySetError) as caught:
        em.iprojection(em.Problem(x=range(200), where="max(p) <= 1/150 and E[x] >= 125"))
    *caps, mean = caught.value.combination
    assert min(caps) >= 0 > mean
    assert all(y - sum(caps) / 150 + mean * (i - 125) > 0 for i, y in enumerate(caps))


@pytest.mark.parametrize(
    "where",
    [
        "E[d] == 0 and E[x] == 0.5",
        "E[d] >= 1 and E[x] <= -0.5 and E[d] <= 1",
        "E[x] == 0.5 and E[y] == 0.5000001",
    ],
)
def test_plain_faces_and_nearly_collinear_features_stay_in_floats(where):
    x, noise = np.random.default_rng(0).normal(size=(2, 600))
    problem = em.Problem(x={"x": x, "y": x + 1e-6 * noise, "d": 1.0 * (noise > 0)}, where=where)
    rough, limit = em.iprojection(problem, certify=False), em.iprojection(problem)
    multipliers = [np.nan if a is None else float(a) for a in limit.multipliers]
    assert rough.method == "dual"
    assert np.allclose(rough.p, list(map(float, limit.p)), rtol=1e-8, atol=0)
    assert np.allclose(rough.multipliers, multipliers, rtol=1e-6, equal_nan=True)
