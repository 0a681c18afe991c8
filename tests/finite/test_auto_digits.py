"""digits="auto", the driver of steep plans, and refusals whose advice is followed."""

import re
from fractions import Fraction

import pytest
from flint import arb
from reference import assert_encloses

import exactmaxent as em
from exactmaxent.budget import Cost
from exactmaxent.finite import sums
from exactmaxent.finite.moment_sums import Sums
from exactmaxent.finite.sums import line_sums
from exactmaxent.numeric.precision import precision
from exactmaxent.routes import Plan, Route


def die(where):
    return em.Problem(x=range(1, 7), where=where)


TAIL = die("E[x] >= 4")


class Steep:
    """A route that blurs the exact sums, and costs `first` seconds for 3 digits."""

    def __init__(self):
        self.first, self.lost, self.floor, self.other = 0.01, 0, 0.0, None
        self.runs = []

    def plan(self, working, order):
        if working.digits is None:
            return None
        exact = line_sums.plan(working.asked(digits=None), order).run(0)

        def run(bits):
            self.runs.append(bits)
            with precision(200):
                blur = arb(1, 0.99 * 2.0 ** (self.lost - bits) + self.floor)
                return Sums.of([value * blur for value in exact.flat()], working.region.size)

        return Plan(Cost(self.first * 2 ** (working.least_bits - 11), 0, 2), run)

    def plan_other(self, working, order):
        return self.other and Plan(Cost(self.other), line_sums.plan(working, order).run)


@pytest.fixture
def steep():
    route, kept = Steep(), sums.ROUTES[:]
    sums.ROUTES[:] = [Route("a", "steep", route.plan), Route("b", "other", route.plan_other)]
    yield route
    sums.ROUTES[:] = kept


def holds(ball, value):
    width = Fraction(str(ball.upper - ball.lower))
    return value in ball and width <= value / 10**ball.digits


TRUTH = Fraction(str(em.probability(TAIL, 6)))


def test_a_steep_plan_gets_no_guard_bits(steep):
    assert holds(em.probability(TAIL, 6, digits=3), TRUTH)
    assert steep.runs[0] == 11
    assert max(steep.runs) <= 17


@pytest.mark.parametrize(("other", "method"), [(0.3, "other"), (0.5, "steep")])
def test_a_steep_plan_is_chosen_only_if_it_is_far_cheaper(steep, other, method):
    steep.first, steep.other = 0.1, other
    assert em.probability(TAIL, 10, digits=3).method == method


def test_a_wide_ball_is_refined_by_the_bits_that_are_missing(steep):
    steep.lost = 3
    assert holds(em.probability(TAIL, 6, digits="auto"), TRUTH)
    assert len(steep.runs) <= 2
    assert steep.runs[-1] - steep.runs[0] <= 4


@pytest.mark.parametrize(("first", "digits"), [(1e-14, 15), (0.01, 5), (1, 3), (10, 3), (100, 2)])
def test_auto_gives_the_digits_that_fit(steep, first, digits):
    steep.first = first
    found = em.probability(TAIL, 6, digits="auto")
    assert (found.digits, found.method) == (digits, "steep")
    assert holds(found, TRUTH)


def test_auto_prefers_all_digits_in_a_few_seconds(steep):
    steep.other = 3
    assert em.probability(TAIL, 6, digits="auto").digits == 15


def test_auto_keeps_what_was_proved_when_an_atom_stops_the_refinement(steep):
    steep.first, steep.floor = 1e-6, 1e-5
    found = em.probability(TAIL, 6, digits="auto")
    assert found.digits == 4
    assert holds(found, TRUTH)
    assert len(steep.runs) <= 3


def test_a_shortfall_names_the_digits_that_were_proved(steep):
    steep.first, steep.floor = 1e-6, 1e-5
    with pytest.raises(em.TooExpensiveError, match="Ask for 4 digits"):
        em.probability(TAIL, 6, digits=7)
    assert holds(em.probability(TAIL, 6, digits=4), TRUTH)


def test_after_a_shortfall_another_plan_is_run(steep):
    steep.first, steep.floor, steep.other = 1e-6, 1e-5, 30
    found = em.expoc(TAIL, 6, digits=7)
    assert found.method == "other"


def test_both_sums_of_a_conditional_probability_share_their_digits(steep):
    found = em.probability(TAIL, 6, "n6 >= 2", digits="auto")
    assert 3 <= found.digits <= 5
    steep.other = 1e-9
    assert holds(found, Fraction(str(em.probability(TAIL, 6, "n6 >= 2"))))


def test_a_refusal_names_the_digits_of_a_steep_plan(steep):
    for digits in (None, 12):
        steep.other = 1e5
        with pytest.raises(em.TooExpensiveError, match="Ask for 6 digits"):
            em.probability(TAIL, 6, digits=digits)
    assert holds(em.probability(TAIL, 6, digits=6), TRUTH)


def test_auto_gives_15_digits_of_every_cheap_question():
    auto = {"digits": "auto"}
    pairs = [
        (em.probability(TAIL, 20, **auto), em.probability(TAIL, 20)),
        (em.pmf(TAIL, [1] * 6, **auto), em.pmf(TAIL, [1] * 6)),
        (em.expoc(TAIL, 20, **auto).frequencies[0], em.expoc(TAIL, 20).frequencies[0]),
        (em.covariance(TAIL, 9, **auto).matrix[0][0], em.covariance(TAIL, 9).matrix[0][0]),
        (em.maxprob(TAIL, 20, **auto).probability, em.maxprob(TAIL, 20).probability),
        (em.concentration(TAIL, 12, 0.2, **auto), em.concentration(TAIL, 12, 0.2)),
        (em.multinomial_test([5, 2, 1], **auto).pvalue, em.multinomial_test([5, 2, 1]).pvalue),
    ]
    for ball, exact in pairs:
        assert ball.digits == 15
        assert_encloses(ball, exact, 15)


REFUSED = {
    "an n that has a type": (em.expoc, die("E[x] == 4.5"), 10**12 + 10, {}),
    "a period of 7": (em.expoc, die("E[x] == 30/7"), 7 * 10**9 + 700, {}),
    "a bound on a count": (em.expoc, die(["E[x] >= 4", "n1 >= 500"]), 10**9, {}),
    "an event": (em.probability, die("E[x] >= 4"), 10**9, {"event": "p1 >= 0.1"}),
    "a covariance": (em.covariance, die("E[x] <= 3"), 10**8, {}),
    "a forced method": (em.probability, TAIL, 10**4, {"method": "enumerate", "digits": "auto"}),
    "many digits": (em.expoc, die(["E[x] == 4", "E[x^2] == 18"]), 10**9, {"digits": 10**5}),
    "a count": (em.count, die("p1*p2 + p3*p4*p5 >= 0.1"), 10**5, {}),
}


@pytest.mark.parametrize("name", REFUSED)
def test_the_advice_of_a_refusal_can_be_followed(name, clock):
    clock.tick = 0
    question, problem, n, options = REFUSED[name]
    with pytest.raises(em.TooExpensiveError) as refusal:
        question(problem, n, budget=1, **options)
    digits = re.search(r"sk for (\d+) digit", str(refusal.value))
    size = re.search(r"se n = (\d+), which fits", str(refusal.value))
    assert digits or size, refusal.value
    if digits:
        question(problem, n, budget=1, **{**options, "digits": int(digits[1])})
    if size:
        question(problem, int(size[1]), budget=1, **options)


@pytest.mark.parametrize("add", [-1, 1])
def test_a_union_passes_its_digits_on_for_an_urn(add):
    def urn(where):
        return em.Problem(urn=[10**10, 2 * 10**10, 3 * 10**10], add=add, where=where)

    sides = "E[x] <= 2.3333", "E[x] >= 2.3334"
    low, high = (em.probability(urn(side), 10**9, digits=14) for side in sides)
    union = em.probability(urn(" or ".join(sides)), 10**9, digits=10)
    assert abs(union / (low + high) - 1) < 1e-10


def test_a_limit_takes_auto_too():
    die = em.Problem(x=range(1, 7), where="E[x] == 4.5")
    assert em.iprojection(die, digits="auto").divergence.digits == 15


def test_advice_that_rests_on_a_steep_route_also_names_auto():
    x = {"r": [0.1, 0.1, 0.2, 0.2, 0.3, 0.1]}
    ratio = em.Problem(q=[3, 2, 1, 1, 1, 2], x=x, where="E[log(r/q)] >= 0")
    with pytest.raises(em.TooExpensiveError, match='"auto" takes fewer'):
        em.probability(ratio, 10**6)
