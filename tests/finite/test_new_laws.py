"""Laws that no route has heard of are served by the routes that ask no more than they can do."""

from dataclasses import dataclass, replace
from fractions import Fraction
from math import inf

import pytest
from flint import arb, fmpz
from hypothesis import given
from reference import assert_encloses, generators, random_case, simplex

import exactmaxent as em
from exactmaxent.budget import Budget
from exactmaxent.finite import counts, modes, sums
from exactmaxent.finite.questions import working_set
from exactmaxent.finite.quotients import probability_of
from exactmaxent.finite.rounded_table import ROUNDING, RoundedTable
from exactmaxent.inference.goodness import extreme_types
from exactmaxent.numeric.precision import floor_mid, precision
from exactmaxent.problem.law import Law, Multinomial, SeparableLaw


@dataclass(frozen=True)
class Coupled(Law):
    """A Gibbs law: the multinomial weight times 2^(k_1 k_m)."""

    def bits(self, n):
        return n * n + 10 * n

    def weight(self, k):
        return Multinomial(self.weights).weight(k) * fmpz(2) ** (k[0] * k[-1])

    def log_weight(self, k):
        return arb(self.weight(k)).log()

    def total_weight(self, n):
        return sum(map(self.weight, simplex(n, len(self.weights))))

    def total_ball(self, n):
        return arb(self.total_weight(n))

    def compare(self, first, second):
        gap = self.weight(first) - self.weight(second)
        return (gap > 0) - (gap < 0)


@dataclass(frozen=True)
class Irrational(Coupled):
    """The same law, which can give its weights only as balls."""

    def bits(self, n):
        return inf


@dataclass(frozen=True)
class Squared(SeparableLaw, Coupled):
    """The square of the multinomial weight, which has no generating function in closed form."""

    def weight(self, k):
        return Multinomial(self.weights).weight(k) ** 2

    def log_factor(self, letter, k):
        return 2 * Multinomial(self.weights).log_factor(letter, k)

    def gain(self, letter, k):
        return Multinomial(self.weights).gain(letter, k) ** 2

    def convexity(self, letter):
        return -1

    def peak(self, letter, tilt):
        return Multinomial(self.weights).peak(letter, tilt / 2)

    def steps(self, start, moves):
        return tuple(
            (x * x for x in side) for side in Multinomial(self.weights).steps(start, moves)
        )

    def _distant_ratio(self, first, second):
        return self.weight(first), self.weight(second)

    _numerators = None  # `steps` is given whole


@pytest.mark.parametrize("kind", [Coupled, Irrational, Squared])
@given(rng=generators)
def test_a_new_law_is_served_by_every_route_that_accepts_it(kind, rng):
    case = random_case(rng, ["mean", "cell", "collision"], ("==", "<=", ">="), 2, letters=4, size=9)
    law = kind(case.problem.law.weights)
    working = replace(working_set(case.problem, case.n, Budget()), law=law)
    weights = {k: int(law.weight(k)) for k in case.weights() if law.weight(k)}
    exact = Fraction(sum(weights.values()), int(law.total_weight(case.n)))
    best = [k for k, weight in weights.items() if weight == max(weights.values())]
    rounded = working.asked(digits=12)
    assert_encloses(probability_of(rounded, sums.SUMS.plan("", rounded, None, 0)), exact, 12)
    for route in sums.ROUTES if kind is not Irrational else ():
        if plan := route.plan(working, 0):
            assert probability_of(working, plan) == exact
    for route in modes.ROUTES:
        if plan := route.plan(working, 1):
            assert [k for rank in plan.run() for k in rank] == best


def test_a_separable_law_gets_the_search_at_any_n(die):
    working = replace(working_set(die, 10**12, Budget()), law=Squared((1,) * 6))
    plan = modes.MODES.plan("", working, None, 1)
    assert plan.method == "search" and plan.run() == [em.maxprob(die, 10**12).types]


def test_irrational_weights_ask_for_digits(die):
    working = replace(working_set(die, 4, Budget()), law=Irrational((1,) * 6))
    with pytest.raises(em.TooExpensiveError, match="Ask for 15 digits"):
        sums.SUMS.plan("The probability", working, None, 0)


def test_no_two_routes_share_a_name():
    names = [route.name for part in (sums, modes, extreme_types) for route in part.ROUTES]
    summing = {route.name for route in sums.ROUTES}  # such a route may count as well
    names += (route.name for route in counts.ROUTES if route.name not in summing)
    assert len(names) == len(set(names))


@pytest.mark.parametrize("cancelled", [0, 100, 5000])
def test_a_rounded_term_is_within_its_bound_whatever_cancels(cancelled):
    def term(k):
        return (arb(k).log() + 2**cancelled) - 2**cancelled

    table = RoundedTable(term, 80)
    with precision(200):
        assert all(abs(table[k] - floor_mid(arb(k).log(), 80)) < ROUNDING for k in range(1, 30))


def test_a_term_that_cannot_be_enclosed_is_refused():
    with pytest.raises(em.UndecidedError):
        RoundedTable(lambda _: arb(0, 1), 80)[3]
