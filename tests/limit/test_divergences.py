"""Every divergence on a polytope, against its definition in mpmath and against linear programs."""

import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb, fmpq
from hypothesis import given, settings
from reference import fraction, generators, mean
from scipy.optimize import linprog

import exactmaxent as em
from exactmaxent.cli import run
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.divergences.j_divergence import JDivergence
from exactmaxent.limit.divergences.l_divergence import LDivergence
from exactmaxent.limit.divergences.polya import PolyaDivergence
from exactmaxent.limit.divergences.tsallis import TsallisDivergence
from exactmaxent.limit.duality import unobserved
from exactmaxent.limit.duality.certificate import certify
from exactmaxent.limit.duality.dual_function import Dual, DualFunction
from exactmaxent.numeric.precision import precision

ORDERS = ["1/10", "1/2", "101/100", "3/2", "2", "3", "7/2", "10"]
A_SHARE = settings(max_examples=max(settings.default.max_examples // 8, 10))  # for each divergence
WITNESS = em.Problem(x=[1, 2, 3], where="E[x] == 5/2")


def real(x):
    x = Fraction(x)
    return mpmath.mpf(x.numerator) / x.denominator


def exact(values):
    return [str(value.exact) for value in values]


def definition(order):
    """A letter's term and its slope; J if there is no order."""
    if order is None:
        return (
            lambda p, q: (p - q) * mpmath.log(p / q),
            lambda p, q: mpmath.log(p / q) - q / p,
        )
    a = real(order)
    return (
        lambda p, q: (p**a * q ** (1 - a) - p) / (a - 1),
        lambda p, q: a * (p / q) ** (a - 1) / (a - 1),
    )


def random_rows(rng):
    """Orders, bounds and moments as (u, relation, c), which hold at a point that may have zeros."""
    m, rows = rng.randint(2, 7), []
    inside = [rng.choice([0, 1, 1, 5, 30]) + (i == 0) for i in range(m)]
    inside = [Fraction(k, sum(inside)) for k in inside]
    for _ in range(rng.randint(1, 4)):
        i, j = rng.sample(range(m), 2)
        u = rng.choice(
            [
                [int(k == i) for k in range(m)],
                [(k == i) - (k == j) for k in range(m)],
                [rng.randint(-3, 3) for _ in range(m)],
                [rng.randint(-100, 100) for _ in range(m)],
            ]
        )
        rows.append((u, rng.choice(["==", "<=", ">="]), mean(u, inside)))
    return m, rows


def cheapest(cost, rows, bounds=(0, 1)):
    walls = [
        (np.multiply(u, side), float(c) * side)
        for u, relation, c in rows
        for side in {"==": (1, -1), "<=": (1,), ">=": (-1,)}[relation]
    ]
    return linprog(cost, *zip(*walls, strict=True), [[1] * len(cost)], [1], bounds).fun


@pytest.mark.parametrize("order", [None, *ORDERS])
@A_SHARE
@given(rng=generators)
def test_the_projection_is_feasible_and_no_direction_lowers_it(order, rng):
    m, rows = random_rows(rng)
    x = {f"c{j}": u for j, (u, _, _) in enumerate(rows)}
    where = [f"E[c{j}] {relation} {c}" for j, (_, relation, c) in enumerate(rows)]
    problem = em.Problem([rng.choice([1, 1, 2, 9]) for _ in range(m)], x, where)
    forced = [cheapest(-np.eye(m)[i], rows) > -1e-9 for i in range(m)]
    options = {"divergence": "tsallis", "order": order} if order else {"divergence": "j"}
    if order is None and any(forced):
        with pytest.raises(em.EmptySetError, match="infinite on the whole set"):
            em.iprojection(problem, **options)
        return
    found = em.iprojection(problem, digits=40, **options)
    with mpmath.workdps(70):
        term, slope = definition(order)
        p, q = [max(+x.lower, 0) for x in found.p], list(map(real, problem.q))
        assert found.proved and abs(sum(p) - 1) < 1e-38
        for u, relation, c in rows:
            gap = mpmath.fdot(u, p) - real(c)
            assert abs(gap) < 1e-36 or {"==": False, "<=": gap < 0, ">=": gap > 0}[relation]
        value = sum(map(term, p, q))
        assert abs(value - found.divergence.lower) < 1e-36 * (1 + value)
        slopes = [0 if zero else slope(a, b) for a, b, zero in zip(p, q, forced, strict=True)]
        scale = max(map(abs, slopes))
        lowest = cheapest([float(s / scale) for s in slopes], rows)
        assert lowest > mpmath.fdot(slopes, p) / scale - 1e-6
        if None not in found.multipliers:  # then they prove it to all the digits
            pairs = list(zip(found.multipliers, rows, strict=True))
            levels = [
                (slopes[i] - sum(a.lower * row[0][i] for a, row in pairs), p[i] > 1e-35)
                for i in range(m)
                if not forced[i]
            ]
            level = min(value for value, _ in levels)
            assert all(value - level < 1e-30 * scale for value, positive in levels if positive)
            for a, (u, relation, c) in pairs:
                assert {"==": True, "<=": a.lower <= 0, ">=": a.upper >= 0}[relation]
                assert abs(a.lower * (mpmath.fdot(u, p) - real(c))) < 1e-30 * scale


def test_tsallis_entropy_of_order_two_selects_a_rational_point():
    found = em.iprojection(WITNESS, divergence="tsallis", order=2)
    assert exact([*found.p, *found.multipliers, found.divergence]) == [
        *("1/12", "1/3", "7/12"),
        *("3/2", "3/8"),
    ]
    assert "Tsallis divergence of order 2" in str(found)
    assert (
        pickle.loads(pickle.dumps(found)) == found == em.iprojection(WITNESS, divergence="tsallis")
    )


@pytest.mark.parametrize("order", ["3/2", 2, 3, "9/2"])
def test_a_tsallis_projection_has_exact_zeros_that_nothing_forces(order):
    def solve(*where):
        problem = em.Problem(x=range(1, 7), where=["E[x] == 5.7", *where])
        return em.iprojection(problem, divergence="tsallis", order=order, digits=30)

    plain = solve()
    assert exact(plain.p[:2]) == ["0", "0"] and plain.p[4] > 0
    for idle in ("p1 == p2", "p1 >= p2", "p1 >= 2*p2"):  # its multiplier is not unique
        found = solve(idle)
        assert list(map(str, found.p)) == list(map(str, plain.p))
        assert (str(found.multipliers[0]), found.multipliers[1]) == (
            str(plain.multipliers[0]),
            None,
        )


@pytest.mark.parametrize(
    ("order", "x", "where", "p"),
    [
        (2, [1, 2, 3], "E[x] == 8/3", ["0", "1/3", "2/3"]),
        (3, [0, 1, 4], "E[x] == 3", ["0", "1/3", "2/3"]),
        ("3/2", [0, 1, 2], "E[x] == 9/5", ["0", "1/5", "4/5"]),
        (3, [0, 0, 1, 4], "E[x] == 3 and p1 == p2", ["0", "0", "1/3", "2/3"]),
    ],
)
def test_a_frequency_may_just_reach_zero(order, x, where, p):
    found = em.iprojection(em.Problem(x=x, where=where), divergence="tsallis", order=order)
    assert exact(found.p) == p


def test_a_frequency_that_just_reaches_zero_at_an_irrational_point_is_enclosed():
    problem = em.Problem(x=[0, 1, 2, 3], where="E[x] == (1 + 2^1.5 + 3^1.5)/(1 + 2^0.5 + 3^0.5)")
    p = em.iprojection(problem, divergence="tsallis", order=3).p
    assert 0 in p[0] and p[0].upper < 1e-15 and 2 in (p[2] / p[1]) ** 2


@pytest.mark.parametrize("divergence", ["j", "tsallis"])
def test_mirrored_pieces_of_a_union_tie(divergence):
    problem = em.Problem(x=range(-2, 3), where="abs(E[x]) >= 1.3")
    found = em.iprojection(problem, divergence=divergence)
    left, right = (list(map(str, p)) for p in found.points)
    assert found.proved and left == right[::-1] != right


def test_orders_near_one_tend_to_the_i_projection(die):
    limit = em.iprojection(die, digits=30)
    assert em.iprojection(die, divergence="tsallis", order=1, digits=30) == limit
    for side in (1, -1):
        order = 1 + Fraction(side, 10**20)
        near = em.iprojection(die, divergence="tsallis", order=order, digits=30)
        assert 0 < side * (near.divergence - limit.divergence) < 1e-19


def test_three_hundred_digits_of_the_j_projection_agree_with_mpmath():
    found = em.iprojection(WITNESS, divergence="j", digits=300)
    with mpmath.workdps(400):
        _, slope = definition(None)
        third, half = mpmath.mpf(1) / 3, mpmath.mpf(1) / 2

        def along(t):
            return slope(t, third) - 2 * slope(half - 2 * t, third) + slope(half + t, third)

        expected = fraction(mpmath.findroot(along, (0.129, 0.13)))
    assert fraction(found.p[0].lower) <= expected <= fraction(found.p[0].upper)
    assert fraction(found.p[0].upper) - fraction(found.p[0].lower) < Fraction(1, 10**300)


@pytest.mark.parametrize(
    "options",
    [{"divergence": "j"}, *({"divergence": "tsallis", "order": a} for a in (0.5, 1.5, 3))],
)
def test_extreme_data_and_letters_that_cannot_occur(options):
    edge = em.iprojection(em.Problem(x=range(3), where="E[x] == 1e-100"), **options).p
    assert abs((edge[1] + 2 * edge[2]) * 10**100 - 1) < 1e-14
    rare = em.iprojection(em.Problem(q=[10**99, 10**99, 1, 0], where="p3 == 1/2"), **options)
    assert [f"{p:.3f}" for p in rare.p] == ["0.250", "0.250", "0.500", "0.000"]


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (WITNESS, {"divergence": "renyi"}, "tsallis"),
        (WITNESS, {"order": 2}, "Only the divergence 'tsallis'"),
        (WITNESS, {"divergence": "tsallis", "order": 0}, "above 0"),
        (WITNESS, {"divergence": "tsallis", "order": 1000}, "up to"),
        (WITNESS, {"divergence": "j", "certify": False}, "Leave"),
        (WITNESS, {"divergence": "j", "method": "lagrange"}, "Leave"),
        (em.Problem(q=[1, 1, 1], where="H(p) <= 1"), {"divergence": "j"}, "linear"),
        (em.Problem(urn=[1, 2], add=1), {"divergence": "j", "ratio": 1}, "independent"),
        (em.Problem(x=[1, 2, 3], where="E[x] == 3"), {"divergence": "j"}, "p1 = p2 = 0"),
        (em.Problem(x=[1, 2, 3], where="E[x] == 4"), {"divergence": "j"}, "from 1 to 3"),
    ],
)
def test_what_has_no_answer_is_refused(problem, options, message):
    with pytest.raises(em.Error, match=message):
        em.iprojection(problem, **options)


def test_the_command_takes_a_divergence(capsys):
    line = ["iprojection", "--x", "1,2,3", "--where", "E[x] == 5/2", "--digits", "4"]
    assert run([*line, "--divergence", "tsallis", "--order", "2"]) == 0
    assert "0.08333" in capsys.readouterr().out


DIVERGENCES = [
    IDivergence,
    LDivergence,
    JDivergence,
    *(lambda w, t=t: PolyaDivergence(w, t) for t in (fmpq(3), fmpq(-1, 20))),
    *(lambda w, a=a: TsallisDivergence(w, a) for a in (fmpq(1, 2), fmpq(3, 2), fmpq(4))),
]


@pytest.mark.parametrize("make", DIVERGENCES)
@A_SHARE
@given(rng=generators)
def test_the_conjugate_inverts_the_slope_of_the_terms(make, rng):
    w, x = fmpq(rng.randint(1, 9), 10), fmpq(rng.randint(1, 99), 100)
    divergence, h = make([w, 1 - w]), fmpq(1, 10**30)
    with precision(400):

        def slope(x):
            return divergence.slope(arb(x), w)

        def rise(x):
            return (divergence.term(arb(x + h), w) - divergence.term(arb(x - h), w)) / (2 * h)

        first, second = divergence.derivatives(slope(x) + divergence.shift, arb)
        assert abs(w * first - x) < 1e-100
        assert abs(w * second * (slope(x + h) - slope(x - h)) / (2 * h) - 1) < 1e-50
        assert abs((rise(x) - rise(w)) - (slope(x) - slope(w))) < 1e-50


@pytest.mark.parametrize("make", DIVERGENCES)
@A_SHARE
@given(rng=generators)
def test_the_certificate_holds_for_rough_guesses_or_declines(make, rng):
    """Any p is the minimum under the one row that is its own slope, at the multiplier 1."""
    m = rng.randint(2, 6)
    w, p = ([rng.randint(3, 9) + 9 * (i == k) for i in range(m)] for k in (0, 1))
    w, p = ([fmpq(k, sum(v)) for k in v] for v in (w, p))
    divergence = make(w)
    slopes = [divergence.slope(x, a) + divergence.shift for x, a in zip(p, w, strict=True)]
    level = sum(x * slope for x, slope in zip(p, slopes, strict=True))
    dual = Dual(divergence, w, [[fmpq(1)] * m, [slope - level for slope in slopes]], fmpq(1))
    size = 10 ** rng.uniform(-6, 0)
    with precision(200):
        true = [arb(level) if isinstance(level, fmpq) else level.ball(), arb(1)]
        found = certify(DualFunction(dual), [(a + size * rng.uniform(-1, 1)).mid() for a in true])
        at = DualFunction(dual).at(true)
        stiffness = max([arb(1), *map(divergence.stiffness, at.eta, at.ratios)])
        assert found is not None or size * stiffness > 1e-4  # near a kink, ψ'' changes fast
        if found is not None:
            assert all(map(arb.contains, found.multipliers, true))
            assert all(map(arb.contains, found.p, map(arb, p)))


def test_the_certificate_of_a_result_is_plain_data_that_gives_p_again():
    problem = em.Problem(q=[1, 2, 3, 4], x=[0, 1, 2, 5], where=["E[x] <= 1.5", "p1 <= 0.9"])
    found = em.iprojection(problem, digits=30)
    name, parameters, letters, binding, (level, pull, idle) = found.certificate
    assert (name, parameters, letters, binding) == ("I", (), (0, 1, 2, 3), (0,))
    with mpmath.workdps(60):
        assert idle == 0 and level.upper - level.lower < 1e-30
        level, pull = level.lower, pull.lower
        for q, x, ball in zip(problem.q, [0, 1, 2, 5], found.p, strict=True):
            assert abs(real(q) * mpmath.exp(level + pull * (1.5 - x)) - ball.lower) < 1e-30


@pytest.mark.parametrize(
    ("extra", "multipliers"),
    [(["p1 >= p2"], 1), (["p1 >= p2", "2*p1 >= 2*p2"], 0), (["p1 >= p2", "p5 <= 1/2"], 2)],
)
def test_an_inequality_with_no_force_leaves_unobserved_letters_exactly_absent(extra, multipliers):
    x, counts = [1, 1, 3, 4, 2, 2], [1, 1, 3, 1, 0, 0]
    found, plain = (
        em.lprojection(em.Model(x, ["E[x] == 2.4", *where]), counts) for where in (extra, [])
    )
    assert list(map(str, found.p)) == list(map(str, plain.p))
    assert (found.proved, found.dimension, exact(found.p[4:])) == (True, 0, ["0", "0"])
    assert sum(a is not None and 0 in a for a in found.multipliers[1:]) == multipliers


@pytest.mark.parametrize(
    ("last", "multipliers"),
    [
        ("p2 >= p3", ["0.6931", "0", "0"]),
        ("2*p2 >= 1/2", ["0.6931", "0", "0"]),
        ("2*p1 >= 1", ["None", "0", "None"]),
        ("p3 <= 1/4", ["0.6931", "0", "0"]),
        ("p2 <= p3 + 2*p1 - 1", ["None", "None", "None"]),
    ],
)
def test_the_signs_can_make_the_multipliers_of_dependent_rows_unique(last, multipliers):
    problem = em.Problem(q=[1, 1, 1], where=["p1 >= 1/2", "p2 >= 1/4", last])
    assert list(map(str, em.iprojection(problem, digits=4).multipliers)) == multipliers


def test_a_rational_projection_is_exact_under_very_unequal_counts():
    found = em.lprojection(em.Model([1, 0, -1], "E[x] >= -1/5"), [2, 0, 10**24])
    assert exact(found.p) == ["2/5", "0", "3/5"]


@pytest.mark.parametrize("hair", ["1e-20", "1e-100", "1e-700"])
def test_an_inequality_that_binds_by_a_hair_is_decided(hair):
    model = em.Model([1, 1, 3, 4, 2], ["E[x] == 2.4", f"p1 - p2 + p5 >= {hair}"])
    found = em.lprojection(model, [1, 1, 3, 1, 0])
    assert found.p[4].exact == 0 and found.multipliers[1] > 0


def test_a_continuum_that_balls_cannot_see_is_never_called_unique(monkeypatch):
    """p5 + p6 must be the hair, and either letter can carry it."""

    def model(hair):
        where = ["E[x] == 2.4", "p1 >= p2", f"p1 - p2 <= p5 + p6 - {hair}"]
        return em.Model([1, 1, 3, 4, 2, 2], where)

    counts = [1, 1, 3, 1, 0, 0]
    monkeypatch.setattr(unobserved, "_PATH_BITS", (53, 200))
    assert em.lprojection(model("1e-12"), counts).dimension == 1
    with pytest.raises(em.UndecidedError):
        em.lprojection(model("1e-400"), counts)
    assert em.verify("blln", model("1e-400"), 10, r=counts).verdict == "undecided"
