import copy
import math
import numbers
import pickle
from decimal import ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from flint import arb, fmpq
from hypothesis import given
from hypothesis import strategies as st
from reference import fraction

import exactmaxent as em
from exactmaxent.numeric.ball import enclose
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.rational import Integer
from exactmaxent.numeric.reading import to_rational


def root_two(digits=15):
    def compute(bits):
        with precision(bits):
            return [arb(2).sqrt()]

    return enclose(compute, digits)[0]


@given(st.fractions(), st.fractions().filter(bool), st.sampled_from([1, 7**3000]))
def test_exact_behaves_as_the_same_fraction(a, b, scale):
    a, b = a * scale, b / scale
    x, y = em.Exact(a), em.Exact(b)
    assert isinstance(x, numbers.Rational)
    assert (x, hash(x), x < y, x <= x, a > y, x >= b) == (a, hash(a), a < b, True, a > b, a >= b)
    results = [x + y, a - y, x * b, x / y, 1 / y, -x, abs(x), x**2]
    assert results == [a + b, a - b, a * b, a / b, 1 / b, -a, abs(a), a**2]
    assert all(type(value) is em.Exact for value in results)
    assert pickle.loads(pickle.dumps(x)) == copy.deepcopy(x) == a


def test_exact_stays_exact_in_sympy_and_converts_to_mpmath():
    third = em.Exact(1, 3)
    assert sympy.sympify(third) == sympy.Rational(1, 3)
    assert sympy.Symbol("t") * third == sympy.Symbol("t") / 3
    with mpmath.workdps(40):
        assert mpmath.mpf(third) == mpmath.mpf(1) / 3


def test_long_numbers_print():
    long = em.Exact(10**20000 + 1, 3)
    assert str(long) == f"{long}" == "1" + "0" * 19999 + "1/3"
    assert f"{long:.3e}" == "3.333e+19999"
    assert str(Integer(10**20000)) == f"{Integer(10**20000)}" == "1" + "0" * 20000


@given(st.fractions().filter(bool), st.integers(-40, 40), st.integers(1, 30))
def test_exact_digits_are_correctly_rounded(value, power, figures):
    value *= Fraction(10) ** power
    expected = Context(figures, ROUND_HALF_EVEN).divide(value.numerator, value.denominator)
    for style in (f".{figures}g", f".{figures - 1}e"):
        assert Decimal(format(em.Exact(value), style)) == expected
    assert Fraction(format(em.Exact(value), f".{figures}f")) == round(value, figures)


@given(st.fractions(), st.integers(0, 25), st.integers(0, 30), st.sampled_from("efg"))
def test_a_ball_prints_only_digits_that_both_ends_share(centre, accuracy, asked, style):
    with precision(200):
        ball = em.Ball(arb(fmpq(centre.numerator, centre.denominator), arb(10) ** -accuracy))
    text = format(ball, f".{asked}{style}")
    if "+/-" not in text:
        half_unit = Fraction(10) ** Decimal(text).as_tuple().exponent / 2
        for end in (ball.lower, ball.upper):
            assert abs(fraction(end) - Fraction(text)) <= half_unit * Fraction(10**9 + 1, 10**9)
    low, high = map(Fraction, ball.bounds())
    assert low <= centre - Fraction(1, 10**accuracy) <= centre + Fraction(1, 10**accuracy) <= high


def test_no_digit_is_invented_or_dropped():
    assert str(em.Ball("473/10", 2)) == "47"
    assert str(em.Ball("1/4", 4)) == "0.2500"
    assert str(em.Ball("0.99996", 4)) == "1.000"
    assert str(em.Ball(0)) == "0"
    assert f"{em.Ball(arb(0.125, 1e-12)):.2f}" == "0.125"
    assert f"{em.Ball(arb(0.123456789, 1e-5)):.9f}" == "0.123"


def test_format_specifications():
    assert (
        f"{root_two():>10.3f}|{root_two():<+8.1%}|{root_two():08.2f}"
        == "     1.414|+141.4% |00001.41"
    )
    assert f"{em.Exact(1234567, 2):,.1f}|{em.Exact(1, 3):>5}" == "617,283.5|  1/3"
    with pytest.raises(em.InputError):
        format(root_two(), "x")


def test_a_ball_converts_and_pickles():
    ball = root_two(50)
    assert fraction(ball.lower) ** 2 < 2 < fraction(ball.upper) ** 2
    assert float(ball) == 2**0.5 == float(mpmath.mpf(ball))
    restored = pickle.loads(pickle.dumps(ball))
    assert (restored.lower, restored.upper, str(restored)) == (ball.lower, ball.upper, str(ball))
    with pytest.raises(AttributeError):
        ball.digits = 3


def test_a_comparison_is_decided_or_raises():
    ball = root_two()
    assert 1.414 < ball < Fraction(283, 200) < float("inf")
    assert ball != 1 and ball > mpmath.mpf(1) and 2 in ball * ball
    for undecidable in (
        lambda: ball * ball == 2,
        lambda: ball * ball < 2,
        lambda: bool(ball - ball),
    ):
        with pytest.raises(em.UndecidedError):
            undecidable()
    assert em.Ball("1/3") == Fraction(1, 3)


@pytest.mark.parametrize(
    ("given_value", "meaning"),
    [
        (0.13, "13/100"),
        (1 / 3, "1/3"),
        (22 / 7, "22/7"),
        (0.1 + 0.2, "3/10"),
        (0.333333333333333, "0.333333333333333"),
        (1e-300, "1e-300"),
        (1e22, "1e22"),
        (np.float64(0.13), "13/100"),
        (np.float32(0.13), "13/100"),
        (np.uint8(200), "200"),
        (Decimal("0.3333333333333333"), "0.3333333333333333"),
        (sympy.Rational(2, 7), "2/7"),
        (sympy.Float(0.13), "13/100"),
        (" -1.5 / 3 ", "-1/2"),
        ("1e-9", "1e-9"),
    ],
)
def test_a_number_means_what_was_typed(given_value, meaning):
    assert em.Exact(to_rational(given_value, "It")) == Fraction(meaning)


@pytest.mark.parametrize(
    "bad", [float("nan"), float("inf"), Decimal("NaN"), "1/0", "1e999999999", 1j, None, "."]
)
def test_other_things_are_not_numbers(bad):
    with pytest.raises(em.InputError):
        to_rational(bad, "It")


@pytest.mark.parametrize(
    ("value", "digits", "text"), [("0.55", 1, "0.55"), ("0.995", 2, "0.995"), ("0.9996", 2, "1.0")]
)
def test_a_doubtful_rounding_never_jumps_to_the_next_power_of_ten(value, digits, text):
    with precision(100):
        assert str(em.Ball(arb(value, "1e-20"), digits)) == text


def test_numbers_without_a_proved_value_are_not_compared():
    for other in (mpmath.ln2, sympy.sqrt(2)):
        with pytest.raises(em.InputError):
            _ = root_two() > other
    with pytest.raises(em.InputError):
        _ = sympy.Rational(3, 2) == root_two()


@given(st.integers(-(10**10), 10**10), st.integers(1, 2 * 10**6), st.integers(-1, 1))
def test_a_long_float_is_the_simple_fraction_that_rounds_to_it(top, bottom, nudge):
    value = top / bottom + nudge * math.ulp(top / bottom)
    simple = Fraction(value).limit_denominator(10**6)
    is_long = len(Decimal(repr(value)).normalize().as_tuple().digits) > 15
    meant = em.Exact(value)
    if is_long and float(simple) == value and abs(simple.numerator) * simple.denominator <= 10**13:
        assert meant == simple
    elif meant != Fraction(repr(value)):  # noise
        is_short = abs(meant.numerator) * meant.denominator <= 10**9
        assert is_long and (is_short or meant == Fraction(f"{value:.9g}"))
        assert abs(meant / Fraction(value) - 1) <= 1e-14


def test_a_zero_denominator_is_our_error_and_a_division_by_zero():
    for kind in (em.InputError, ZeroDivisionError):
        with pytest.raises(kind):
            em.Exact(1, 0)


def test_what_is_computed_from_an_estimate_is_not_proved():
    guess, known = em.Ball(2, method="estimate"), em.Ball(3)
    derived = guess + 1, known / guess, -guess, abs(guess), guess**2, guess.log(), guess.sqrt()
    assert not any(ball.proved for ball in derived)
    assert (known + 1).proved and known.log().proved


def test_a_ball_may_be_the_base_or_the_exponent_of_any_real_power():
    root = root_two()
    with mpmath.workdps(40):
        exact = mpmath.sqrt(2)
        powers = [
            (root**0.5, mpmath.root(2, 4)),
            (root ** Fraction(-1, 3), mpmath.root(2, -6)),
            (root**root, exact**exact),
            (3**root, 3**exact),
        ]
    assert all(value in ball and ball.upper - ball.lower < 1e-14 for ball, value in powers)
    assert em.Ball(0) ** 0.5 == 0 and 2 in (-root) ** 2.0
    for base, power in (-root, 0.5), (em.Ball(0), -0.5), (2.5, root):
        with pytest.raises(em.InputError):
            base**power


def test_a_ball_that_is_centred_on_zero_has_a_square():
    square = (root_two() - root_two()) ** 2
    assert 0 in square and square.upper < 1e-28


def test_a_ball_that_is_exactly_zero_is_no_divisor():
    for quotient in (lambda zero: 1 / zero, lambda zero: root_two() / zero, lambda zero: zero**-1):
        with pytest.raises(em.InputError, match="exactly 0"):
            quotient(em.Ball(0))


def test_the_root_of_a_tiny_fraction_does_not_underflow():
    tiny = em.Exact(3, 4) ** 20000
    assert tiny ** (1 / 20000) == tiny ** Fraction(1, 20000) == 0.75
    assert em.Exact(1, 4) ** 0.5 == 0.5 and Fraction(1, 9) in em.Exact(1, 3) ** root_two() ** 2
