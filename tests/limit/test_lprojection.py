import math
import pickle
from fractions import Fraction

import cvxpy
import numpy as np
import pytest
from hypothesis import given, settings
from reference import generators
from scipy.optimize import linprog, minimize

import exactmaxent as em
from exactmaxent.display.table import latex_document

CENTRED = em.Model(x=[-1, 1, 4], where="E[x] == 0")


def share(k):
    return settings(max_examples=max(settings.default.max_examples // k, 1))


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


@share(3)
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


def random_rows(rng):
    """Bounds, orders and moments, as (u, relation, c), that hold at some distribution."""
    m, rows = rng.randint(2, 9), []
    inside = [rng.choice([0, 1, 1, 2, 5]) + (i == 0) for i in range(m)]
    for _ in range(rng.randint(1, 8)):
        (i, j), height = rng.sample(range(m), 2), rng.choice([1, 3, 1000])
        u = rng.choice(
            [
                [int(k == i) for k in range(m)],
                [(k == i) - (k == j) for k in range(m)],
                [rng.randint(-height, height) for _ in range(m)],
            ]
        )
        side = rng.choice([0, 1, 1, -1, -1])
        room = side * rng.choice([0, 0, Fraction(1, 10), Fraction(rng.randrange(10**12), 10**13)])
        rows.append((u, side, Fraction(int(np.dot(u, inside)), sum(inside)) + room))
    return rows, [
        rng.choice([0, 0, 1, 1, 2, 300]) * bool(k) + (i == 0) for i, k in enumerate(inside)
    ]


@given(generators)
def test_random_polytopes_meet_the_definition(rng):
    """No member has Σ r p'/p above 1, and the members with the same observed p span `dimension`."""
    rows, counts = random_rows(rng)
    forms = (" + ".join(f"({a})*p{i}" for i, a in enumerate(u, 1)) for u, _, _ in rows)
    where = [f"{f} {['==', '<=', '>='][s]} {c}" for f, (_, s, c) in zip(forms, rows, strict=True)]
    model, m = em.Model(range(len(counts)), where), len(counts)
    found, finer = (em.lprojection(model, counts, digits=d) for d in (15, 70))
    p, seen = np.array(list(map(float, found.members[0]))), np.flatnonzero(counts)
    assert all(found.members[0][i].arb().overlaps(finer.members[0][i].arb()) for i in seen)
    assert found.dimension == finer.dimension and 1 in sum(finer.members[0])
    for u, side, c in rows:
        gap = sum(a * x for a, x in zip(u, finer.members[0], strict=True)) - c
        assert 0 in gap or (side and gap * side < 0)
    walls = [(np.multiply(u, t), float(c * t)) for u, s, c in rows for t in ([s] if s else [1, -1])]
    a, b = zip(*walls, strict=True)

    def highest(slopes, bounds):
        return linprog(-slopes, a, b, np.ones((1, m)), [1], bounds)

    pull = np.divide(counts, p * sum(counts), out=np.zeros(m), where=np.array(counts) > 0)
    assert -highest(pull, (0, 1)).fun < 1 + 1e-6
    held = [(p[i] - 1e-12, p[i] + 1e-12) if counts[i] else (0, 1) for i in range(m)]
    direction = np.array([rng.gauss(0, 1) for _ in range(m)])
    width = -highest(direction, held).fun - highest(-direction, held).fun
    assert width > 1e-8 if found.dimension else width < 1e-5


def test_an_order_on_many_letters_pools_the_counts_that_violate_it():
    counts = np.random.default_rng(0).integers(0, 9, 40)
    model = em.Model(range(40), [f"p{i} >= p{i + 1}" for i in range(1, 40)])
    pooled = [
        min(
            max(Fraction(int(counts[a:b].sum()), b - a) for b in range(i + 1, 41))
            for a in range(i + 1)
        )
        for i in range(40)
    ]
    found = em.lprojection(model, counts, budget=20)
    assert [p.exact * int(counts.sum()) for p in found.p] == pooled


def test_a_sample_may_be_longer_than_an_alphabet():
    found = em.lprojection(em.Model([1, 2]), sample=[1, 2, 2] * 400000)
    assert exact(found.p) == ["1/3", "2/3"]


@share(8)
@given(generators)
def test_random_derivations_pass_their_checks(rng):
    model, _, _, counts = random_model(rng)
    assert em.derive(model, counts).checked


@share(6)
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
    assert (found.dimension, found.proved) == (None, False)
    assert list(map(exact, found.points)) == [["1/2", "1/4", "1/4"]]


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
        (lambda: em.Model(candidates=[[1, 1], [1, 1, 1]]), "candidate 2 has 3"),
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


@pytest.mark.parametrize("seed", range(max(12, settings().max_examples // 10)))
def test_no_local_search_is_likelier_than_the_projection_under_a_variance(seed):
    rng = np.random.default_rng(seed)
    x = np.arange(1, rng.integers(6, 9))
    counts = rng.integers(1, 9, len(x)) * (rng.random(len(x)) < [1, 0.6][seed % 2])
    counts[rng.choice(len(x), 2, replace=False)] += 1
    level, relation = round(rng.uniform(0.6, 3.9), 2), ["==", "<=", ">="][seed % 3]
    r, side = counts / counts.sum(), -1 if relation == "<=" else 1

    def gap(p):
        return side * (p @ x**2 - (p @ x) ** 2 - level)

    def loss(p):
        return -r @ np.log(p + 1e-300)

    def is_inside(p, error):
        return abs(p.sum() - 1) < error and -error < gap(p) < (error if relation == "==" else 99)

    found = em.lprojection(em.Model(x.tolist(), f"Var[x] {relation} {level}"), counts.tolist())
    assert found.proved
    for p in (np.array(list(map(float, point))) for point in found.points):
        assert is_inside(p, 1e-12) and loss(p) == pytest.approx(float(found.divergence))
    rules = [
        {"type": "eq", "fun": lambda p: p.sum() - 1},
        {"type": "eq" if relation == "==" else "ineq", "fun": gap},
    ]
    for start in rng.dirichlet([1] * len(x), 4):
        p = minimize(loss, start, bounds=[(1e-12, 1)] * len(x), constraints=rules).x
        assert not is_inside(p, 1e-7) or loss(p) > float(found.divergence) - 1e-5


def test_a_small_variance_has_two_likeliest_dice_for_even_counts():
    found = em.lprojection(em.Model(range(1, 7), "Var[x] <= 0.5"), [1] * 6)
    first, second = (list(map(float, p)) for p in found.points)
    assert found.proved and first == pytest.approx(second[::-1])


def test_a_large_variance_puts_mass_on_both_faces_that_were_not_seen():
    # With the mean at 3.5, p_i = r_i/(1 + t ((x_i - 3.5)² - 4)), and that divisor is 0 at the ends.
    found = em.lprojection(em.Model(range(1, 7), "Var[x] == 4"), [0, 3, 5, 4, 1, 0])
    divisors = [1 - 4 / 9 * ((x - 3.5) ** 2 - 4) for x in range(2, 6)]
    expected = [k / 13 / divisor for k, divisor in zip([3, 5, 4, 1], divisors, strict=True)]
    assert None not in exact(found.p)
    assert found.proved and list(map(float, found.p[1:5])) == pytest.approx(expected)
