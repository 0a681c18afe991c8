"""Estimated against measured CPU time, on seeded random requests that reach every finite-n route.

`python benchmarks/estimates.py FIRST LAST` prints a row for each route, and the worst requests.
Half of the requests force a route. Each has a budget of half a second, and one that is
refused is asked again at a smaller n. Times are divided by one factor for the machine: the median
ratio of measured to estimated time.
"""

import math
import random
import statistics
import sys
from collections import defaultdict
from contextlib import suppress
from time import process_time
from typing import NamedTuple
from unittest.mock import patch

import exactmaxent as em
from exactmaxent.finite.counts import COUNTS
from exactmaxent.finite.modes import MODES
from exactmaxent.finite.planning import Question
from exactmaxent.finite.sampling import SAMPLES
from exactmaxent.finite.sums import SUMS
from exactmaxent.inference.goodness.extreme_types import TESTS

BUDGET = 0.5
PATIENCE = 6  # budgets of CPU time after which a request is stopped
SHORT = 0.02  # seconds; an estimate is judged if it or the time is longer


def _law(rng, m):
    kind = rng.choice(["equal", "small", "small", "large", "fermi", "bose", "polya"])
    if kind in ("equal", "small", "large"):
        top = {"equal": 1, "small": 9, "large": 999}[kind]
        weights = [rng.randint(1 + top // 10, top) for _ in range(m)]
        return {"q": weights}, weights
    scale = 10 ** rng.randint(2, 9) if kind == "fermi" else rng.choice([1, 1, 30])
    weights = [rng.randint(1, 6) * scale for _ in range(m)]
    return {
        "urn": weights,
        "add": {"fermi": -1, "bose": 1, "polya": rng.randint(2, 3)}[kind],
    }, weights


def _problem(rng):
    """The arguments of a problem whose boundary is near q, or some way off."""
    m = rng.choice([2, 3, 3, 4, 4, 5, 6, 6, 8, 12, 30])
    law, weights = _law(rng, m)
    x = rng.choice([list(range(m)), list(range(m)), sorted(rng.sample(range(8 * m), m))])
    tilt = rng.choice([0.1, 0.4, 1])
    p = [w * math.exp(tilt * rng.gauss(0, 1)) for w in weights]
    p = [v / sum(p) for v in p]

    def mean(f):
        return sum(v * f(a) for v, a in zip(p, x, strict=True))

    first, second = round(2 * mean(float)) / 2, round(mean(lambda a: a * a))
    side = rng.choice(["<=", ">="])
    entropy = -sum(v * math.log(v) for v in p)
    divergence = sum(v * math.log(v * sum(weights) / w) for v, w in zip(p, weights, strict=True))
    sets = [
        f"E[x] == {first}",
        f"E[x] == {first}",
        f"E[x] {side} {first}",
        f"E[x] {side} {first}",
        [f"E[x] == {first}", f"E[x^2] {rng.choice(['==', side])} {second}"],
        [f"E[x] {side} {first}", f"p1 >= {p[0]:.2f}"],
        f"abs(E[x] - {first}) >= 0.25",
        f"E[log(x + 1)] {side} {mean(lambda a: math.log(a + 1)):.3f}",
        f"max(p) {side} {max(p) + 0.01:.2f}",
        f"min(p) >= {min(p):.3f}",
        "p1 == max(p)",
        f"max(p) - min(p) <= {max(p) - min(p) + 0.01:.2f}",
        f"H(p) {side} {entropy:.3f}",
        f"I(p, q) {side} {divergence + 0.001:.3f}",
        f"Var[x] {side} {mean(lambda a: a * a) - mean(float) ** 2:.2f}",
        f"p1*p2 {side} {p[0] * p[1]:.3f}",
    ]
    return {**law, "x": x, "where": rng.choice(sets)}


def _request(rng):
    """The routes that may serve a request, its description, and the request as a function of n."""
    digits = rng.choice([None, None, 3, 6, 15, 15, "auto", 50])
    kind = rng.choice(
        ["probability"] * 4 + ["expoc"] * 3 + ["covariance", "count", "maxprob", "sample", "test"]
    )
    if kind == "test":
        m, statistic = (
            rng.choice([2, 3, 4, 5, 6, 9, 20]),
            rng.choice(["probability", "chi2", "llr"]),
        )
        q = [rng.choice([1, rng.randint(1, 9)]) for _ in range(m)]
        noise = [rng.gauss(0, 1.3) for _ in q]

        def test(n, **options):
            means = [n * w / sum(q) for w in q]
            counts = [max(round(a + z * a**0.5), 1) for a, z in zip(means, noise, strict=True)]
            em.multinomial_test(counts, q, statistic=statistic, digits=digits, **options)

        return TESTS, f"test {statistic} {q} digits={digits}", test
    given = _problem(rng)
    problem, question = em.Problem(**given), {"count": COUNTS, "maxprob": MODES}.get(kind, SUMS)
    extra = {"digits": digits} if question is SUMS else {}
    if kind == "sample":
        question, extra = SAMPLES, {"size": 10 ** rng.randint(1, 3), "seed": 0}

    def ask(n, **options):
        getattr(em, kind)(
            problem, min(n, (problem.law.most_draws or 2 * n) // 2), **extra, **options
        )

    return question, f"{kind} {given} {extra}", ask


class Timing(NamedTuple):
    seed: int
    route: str
    estimate: float
    running: float  # CPU seconds after the plan was chosen
    whole: float
    at_once: bool  # accepted at the first n
    request: str


class _Watch:
    """Notes the outermost plan that is accepted, and which route made it."""

    def __init__(self):
        self.names, self.plan, self.began, self._depth = {}, None, 0.0, 0

    def route(self, route):
        def plan(*arguments):
            if (found := route.plan(*arguments)) is not None:
                self.names[found.cost] = route.name
            return found

        return route._replace(plan=plan)

    def allowed(self, original):
        def watched(*arguments):
            self._depth += 1
            try:
                plan = original(*arguments)
            finally:
                self._depth -= 1
            if self.plan is None and not self._depth:
                self.plan, self.began = plan, process_time()
            return plan

        return watched


def timing(seed):
    """None if no route accepts the request, or its set is empty."""
    rng, watch = random.Random(seed), _Watch()
    question, description, ask = _request(rng)
    routes, first = list(question.routes), 4 * round(10 ** rng.uniform(0.7, rng.choice([3, 4, 9])))
    methods = [route.name for route in rng.sample(routes, len(routes))] if seed % 2 else [None]
    question.routes[:] = map(watch.route, routes)
    with (
        patch("exactmaxent.budget.monotonic", lambda: process_time() / PATIENCE),
        patch("exactmaxent.finite.planning.fewer_digits", lambda *_: None),
        patch("exactmaxent.finite.planning.smaller_size", lambda *_: None),
        patch.object(Question, "_allowed", watch.allowed(Question._allowed)),
    ):
        try:
            for method in methods:
                n = first
                while n >= 8:
                    start = process_time()
                    try:
                        with suppress(em.TooExpensiveError):
                            ask(n, method=method, budget=BUDGET)
                    except em.InputError:  # the route does not cover the set
                        break
                    except em.Error:
                        return None
                    if (plan := watch.plan) is not None:
                        end, name = process_time(), watch.names.get(plan.cost, "a union")
                        times = float(plan.cost.seconds), end - watch.began, end - start
                        return Timing(seed, name, *times, n == first, f"n={n} {description}")
                    n = 4 * int(n**0.8 / 4 if n > 10**4 else n / 10)
        finally:
            question.routes[:] = routes
    return None


class Summary:
    def __init__(self, timings):
        self.timings = timings
        long = [t for t in timings if min(t.estimate, t.running) > SHORT]
        self.factor = statistics.median(t.running / t.estimate for t in long)
        self.judged = [t for t in timings if max(t.estimate, t.running / self.factor) > SHORT]

    def ratio(self, t):
        return t.running / self.factor / max(t.estimate, 1e-9)

    def within(self, timings):
        return sum(1 / 3 <= self.ratio(t) <= 3 for t in timings) / len(timings)

    def overruns(self):
        accepted = [t for t in self.timings if t.at_once]
        return sum(t.whole / self.factor > BUDGET for t in accepted), len(accepted)


def _timings(seeds):
    for seed in range(-30, 0):  # so that no import is timed
        timing(seed)
    return list(filter(None, map(timing, seeds)))


def estimate_rows(seeds=range(5000, 5900)):
    summary = Summary(_timings(seeds))
    share, (late, accepted) = summary.within(summary.judged), summary.overruns()
    yield "| estimates of cost | requests | share | target |"
    yield "|---|---|---|---|"
    target = "≥ 95%" + " MISSED" * (share < 0.95)
    yield f"| within 3x of the CPU time | {len(summary.judged)} | {share:.1%} | {target} |"
    target = "< 1%" + " MISSED" * (late >= accepted / 100)
    yield f"| accepted, and over the budget | {accepted} | {late / accepted:.1%} | {target} |"


def report(timings):
    summary, by_route = Summary(timings), defaultdict(list)
    for t in summary.judged:
        by_route[t.route].append(t)
    for route, own in sorted(by_route.items()):
        ratios = sorted(map(summary.ratio, own))
        spread = f"{ratios[0]:.2f} {statistics.median(ratios):.2f} {ratios[-1]:.2f}"
        print(f"{route:22} {len(own):4} {summary.within(own):5.0%}  time/estimate {spread}")
    for t in sorted(summary.judged, key=lambda t: (t.route, summary.ratio(t))):
        if not 1 / 3 <= summary.ratio(t) <= 3:
            print(f"{t.seed} {t.route} {summary.ratio(t):.2f} of {t.estimate:.2g} s: {t.request}")
    late, accepted = summary.overruns()
    print(f"Machine factor {summary.factor:.2f}. Of {len(summary.judged)} estimates,", end=" ")
    print(f"{summary.within(summary.judged):.1%} are within 3x. {late} of {accepted} overran.")


if __name__ == "__main__":
    report(_timings(range(int(sys.argv[1]), int(sys.argv[2]))))
