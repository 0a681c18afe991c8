"""Known values at sizes where nothing can be enumerated."""

from fractions import Fraction
from math import comb, perm

import mpmath
import pytest
from flint import arb, fmpq
from hypothesis import given, settings
from reference import assert_encloses, fraction, generators, random_case

import exactmaxent as em
from exactmaxent.numeric.precision import precision


def dice(where):
    return em.Problem(x=range(1, 7), where=where)


@pytest.mark.parametrize(
    ("n", "p1"),
    [
        (10**3, "0.0825103982297458318835930448895"),
        (10**6, "0.0826079908244379376316095581320"),
        (10**12, "0.0826080884470831856823154856294"),
    ],
)
def test_expoc_of_the_example(example, n, p1):
    assert str(em.expoc(example, n, digits=30, method="saddle-point").frequencies[0]) == p1


def test_the_first_correction_to_the_limit(example):
    n, limit = 10**40, em.iprojection(example, digits=60).p
    found = em.expoc(example, n, digits=60)
    gaps = [f"{n * (a - b):.10g}" for a, b in zip(found.frequencies, limit, strict=True)]
    assert gaps == ["-0.09762267539", "0.02375987121", "0.2453482837", "-0.1714854796"]
    assert found.method == "saddle-point"


@pytest.mark.parametrize("digits", [1, 50])
@pytest.mark.parametrize("n", [10**4, 10**12, 10**30])
def test_closed_forms_for_a_doubled_coin(n, digits):
    """The total of n draws from 1:2:1 is that of 2n fair coins."""
    middle = em.Problem(q=[1, 2, 1], x=[0, 1, 2], where="E[x] == 1")
    assert_encloses(
        em.expoc(middle, n, digits=digits).frequencies[1], Fraction(n, 2 * n - 1), digits
    )
    variance = Fraction(2 * n**2 * (n - 1) ** 2, (2 * n - 1) ** 2 * (2 * n - 3))
    assert_encloses(em.covariance(middle, n, digits=digits).matrix[1][1], variance, digits)
    tail = em.probability(em.Problem(q=[1, 2, 1], x=[0, 1, 2], where="E[x] >= 1"), n, digits=digits)
    with precision(600):
        centre = (arb(2 * n + 1).lgamma() - 2 * arb(n + 1).lgamma() - n * arb(4).log()).exp()
        assert tail.arb().contains((1 + centre) / 2)


def test_two_independent_totals_multiply():
    both = em.Problem(
        q=[2, 1, 6, 3],
        x={"a": [0, 1, 0, 1], "b": [0, 0, 1, 1]},
        where="E[a] >= 0.4 and 0.7 <= E[b] <= 0.75",
    )
    factors = (
        em.Problem(q=[2, 1], where="p2 >= 0.4"),
        em.Problem(q=[1, 3], where="0.7 <= p2 <= 0.75"),
    )
    a, b = (em.probability(problem, 10**9, digits=30) for problem in factors)
    assert a * b in em.probability(both, 10**9, digits=15)


def test_values_with_gaps_agree_with_enumeration():
    problem = em.Problem(x=[0, 1, 100], where="E[x] == 30")
    for n in (10**3, 10**6):
        ours, theirs = (
            em.expoc(problem, n, digits=40, method=m) for m in ("saddle-point", "enumerate")
        )
        assert list(map(str, ours.frequencies)) == list(map(str, theirs.frequencies))


def test_a_letter_that_cannot_occur_has_mean_exactly_zero():
    problem = em.Problem(x=[0, 2, 3, 100], where="n*E[x] == 4")
    assert em.expoc(problem, 10**12, digits=9, method="saddle-point").counts[2:] == (0, 0)


def test_large_deviations_of_dice():
    with mpmath.workdps(30):
        tail = mpmath.mpf(em.probability(dice("E[x] >= 4"), 10**4, digits=20))
        assert mpmath.nstr(mpmath.log(tail, 2), 14) == "-630.07348487213"
    coin = em.Problem(q=[1, 1], where="n1 >= 700")
    assert str(em.probability(coin, 1000, digits=12)) == "8.83283900398e-38"


def test_underflow():
    assert em.probability(em.Problem(q=[1, 1], where="n1 <= 3"), 2000) == Fraction(
        1333335001, 2**2000
    )


@pytest.mark.parametrize("rest", [[10**20 - 1], [10**19, 9 * 10**19 - 1]])
def test_huge_n_with_a_tiny_q(rest):
    problem, n = em.Problem(q=[1, *rest], where="n1 == 0"), 3 * 10**20
    assert str(em.probability(problem, n, digits=20)) == "0.049787068367863942979"


def test_pmf_at_any_n():
    problem = em.Problem(q=[1, 10**20 - 1])
    assert str(em.pmf(problem, (0, 3 * 10**20), digits=20)) == "0.049787068367863942979"


def test_bounds_on_cells():
    assert em.probability(
        em.Problem(q=[3, 2, 1], where="n1 <= 4 and n2 <= 3 and n3 <= 2"), 8
    ) == Fraction(1015, 3888)
    assert (
        str(em.probability(dice("n*max(p) >= 3631"), 20000, digits=16)) == "7.383639429261307e-08"
    )
    birthday = em.Problem(q=[1] * 365, where="n*max(p) >= 2")
    assert em.probability(birthday, 23) == 1 - Fraction(perm(365, 23), 365**23)
    assert em.count(birthday, 23) == comb(387, 23) - comb(365, 23)


def test_a_rare_union_of_many_parts_keeps_its_relative_accuracy():
    problem = em.Problem(q=[1] * 300, where="n*max(p) >= 40")
    assert_encloses(em.probability(problem, 900, digits=12), em.probability(problem, 900), 12)


def test_a_subtracted_complement_still_gives_exact_zeros():
    unions = " or ".join(f"n{i} >= 12" for i in range(1, 30))
    problem = em.Problem(q=[10**40 + i for i in range(30)], where=f"({unions}) and n30 == 0")
    assert em.expoc(problem, 200, digits=5).counts[-1] == 0


def test_counting_under_two_moments_at_any_n():
    problem = dice("E[x] == 4.5 and E[x^2] == 22")
    assert em.count(problem, 720, method="barvinok") == em.count(problem, 720, method="enumerate")
    assert em.count(problem, 10**18).method == "barvinok"


def test_runners_up():
    found = em.maxprob(em.Problem(q=[0.8, 0.1, 0.1]), 6, top=2)
    assert found.types == [(6, 0, 0), (5, 0, 1), (5, 1, 0)]
    assert [rank.probability for rank in found.ranks] == [
        Fraction(4096, 15625),
        Fraction(3072, 15625),
    ]
    assert em.maxprob(em.Problem(q=[1] * 300), 300, top=2).types.size == 1 + 300 * 299


def test_a_mode_on_1000_letters_has_no_better_neighbour():
    q, n = range(1, 1001), 10**9
    (mode,) = em.maxprob(em.Problem(q, where="E[x] <= 500"), n).types
    assert sum(mode) == n and sum(k * x for k, x in zip(mode, q, strict=True)) <= 500 * n
    for i in range(999):  # moving a draw one letter down stays in the set
        assert fmpq(q[i], mode[i] + 1) < fmpq(q[i + 1], mode[i + 1])


@pytest.mark.parametrize(
    "where",
    ["E[log(x)] <= 1", "E[log(x)] <= log(2)", "E[log(x)] < log(2)", "E[sqrt(x)] >= 2 or p1 > 0.9"],
)
def test_modes_under_irrational_inequalities(where):
    for n in (1, 6, 12):
        found, expected = (
            em.maxprob(dice(where), n, top=3, method=m) for m in ("search", "enumerate")
        )
        assert found.types == expected.types


def test_modes_under_an_inequality_on_floats(clock):
    clock.tick = 0
    problem = em.Problem(x=[k**0.5 for k in range(6)], where="E[x] >= 1.8")
    assert (
        em.maxprob(problem, 25, budget=5).types == em.maxprob(problem, 25, method="enumerate").types
    )


@settings(max_examples=100)
@given(generators)
def test_concentration_sums_the_types_in_the_ball(rng):
    case = random_case(rng, ["mean", "cell"], ("==", "==", ">="), 2, letters=4)
    weights, radius = (
        case.weights(),
        Fraction(rng.randint(0, 12), rng.choice([20, 2 * case.n + 12])),
    )
    if not sum(weights.values()):
        return
    centre = [fraction(p.lower) for p in em.iprojection(case.problem, digits=60).p]

    def distance(counts):
        return sum(abs(Fraction(k, case.n) - p) for k, p in zip(counts, centre, strict=True)) / 2

    inside = sum(w for k, w in weights.items() if distance(k) <= radius + Fraction(1, 10**50))
    assert em.concentration(case.problem, case.n, radius) == inside / sum(weights.values())


def test_concentration_decides_a_tie_that_a_symmetry_causes():
    problem = em.Problem(x=range(-3, 4, 2), where="E[x^2] == 3")
    assert em.concentration(problem, 8, "1/8") > em.concentration(problem, 8, "0.1249")


def test_concentration_on_many_letters_and_at_huge_n(example):
    problem = em.Problem(x=range(10), where="E[x] == 3")
    assert em.concentration(problem, 4, 1) == 1
    assert 0 < em.concentration(problem, 4, 0.55) < 1
    assert str(em.concentration(example, 10**12, 0.02, digits=20)) == "1.0000000000000000000"
    with pytest.raises(em.InputError, match="radius"):
        em.concentration(example, 10, -1)


@pytest.mark.parametrize("most", [53, 70, 125, 450])
def test_a_union_of_many_parts_from_likely_to_very_rare(most):
    problem = em.Problem(q=[1] * 14 + [2], where=f"n*max(p) >= {most}")
    assert_encloses(em.probability(problem, 500, digits=9), em.probability(problem, 500), 9)
    assert_encloses(em.expoc(problem, 500, digits=9).counts[0], em.expoc(problem, 500).counts[0], 9)


def test_concentration_that_is_all_but_certain_needs_no_ball():
    problem = em.Problem(x=range(1, 101), where="E[x] == 60")
    assert str(em.concentration(problem, 10**12, 0.01, digits=6)) == "1.00000"


def test_many_equal_letters_and_few_draws():
    assert em.maxprob(em.Problem(q=[1] * 1000, where="E[x] >= 600"), 1).ties == 401
