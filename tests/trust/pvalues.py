"""The exact tests, by the default and by drawn routes, against sums over every outcome."""

from fractions import Fraction
from functools import cache, partial
from math import factorial, prod

from differential import is_tie
from laws import irrational_weights, tables_with
from reference import RELATIONS, mean, quotient, random_q, random_type, simplex, urn_weights

import exactmaxent as em
from exactmaxent.inference.contingency import independence
from exactmaxent.inference.goodness import extreme_types

KINDS = "probability", "chi2", "llr"


def defined(kind, weights, observed, expected):
    """The p-value, the mid-p value and the probability of the observed counts."""

    @cache
    def term(i, k):
        if not k:
            return int(kind == "llr")
        return quotient(k * k, expected[i]) if kind == "chi2" else quotient(k, expected[i]) ** k

    def extremeness(counts):
        if kind == "probability":
            return -weights[counts]
        return (sum if kind == "chi2" else prod)(term(i, k) for i, k in enumerate(counts))

    level, mass, tied, beyond = extremeness(observed), sum(weights.values()), 0, 0
    for counts in filter(weights.get, weights):
        if is_tie(value := extremeness(counts), level):
            tied += weights[counts]
        elif value > level:
            beyond += weights[counts]
    return [
        quotient(a, 2 * mass)
        for a in (2 * (tied + beyond), tied + 2 * beyond, 2 * weights[observed])
    ]


def _compare(trial, question, routes, kind, *definition):
    values = defined(kind, *definition)[: 2 + (kind == "probability")]
    digits = trial.rng.choice([None, 1, 2, 6, 12, 30])
    for test in trial.answers(question, routes, 1, statistic=kind, digits=digits):
        trial.agree([test.pvalue, test.mid_pvalue, test.statistic][: len(values)], values, digits)


def goodness(trial):
    rng = trial.rng
    m, size = rng.choice([(2, 60), (2, 60), (3, 16), (3, 16), (4, 8), (5, 6), (6, 4), (8, 3)])
    n, q, kind = rng.randint(1, size), random_q(rng, m), rng.choice(KINDS)
    given = {"q": q}
    if rng.random() < 0.2:
        x = [rng.randint(-4, 4) for _ in q]
        formula, q = irrational_weights(rng, q, x)
        given = {"x": {"x": x, "w": given["q"]}, "weights": formula}
    weight, total = urn_weights(q, 0, n)
    weights = {k: w for k in simplex(n, m) if (w := weight(k))}
    (observed,) = rng.choices(
        list(weights), rng.choice([None, [float(w / total) for w in weights.values()]])
    )
    problem = trial.state(em.Problem, observed, kind, **given)
    question = partial(em.multinomial_test, observed, problem.q)
    _compare(trial, question, extreme_types.ROUTES, kind, weights, observed, q)


def pearson(trial):
    """Small ratios in q put the statistic on a coarse lattice, where the Fourier route is quick."""
    rng = trial.rng
    q, n = [rng.choice([1, 1, 2]) for _ in range(rng.randint(3, 4))], rng.randint(4, 10)
    observed, digits = tuple(random_type(rng, n, len(q))), rng.choice([1, 2, 6])
    trial.state(dict, observed, q)
    weight, _ = urn_weights(q, 0, n)
    values = defined("chi2", {k: weight(k) for k in simplex(n, len(q))}, observed, q)[:2]
    question = partial(em.multinomial_test, observed, q, statistic="chi2", digits=digits)
    routes = [route for route in extreme_types.ROUTES if route.name == "fourier-test"]
    for test in trial.answers(question, routes, 2):
        trial.agree([test.pvalue, test.mid_pvalue], values, digits)


def given_a_set(trial):
    rng = trial.rng
    m, add, kind = rng.randint(2, 4), rng.choice([0, 0, -1, 1, 2]), rng.choice(KINDS)
    urn, x = [rng.choice([1, 3, 3, 6, 9]) for _ in range(m)], rng.sample(range(5), m)
    top = {2: 20, 3: 6, 4: 3}[m]
    observed = tuple(rng.randint(not i, min(a, top) if add < 0 else top) for i, a in enumerate(urn))
    n, total, relation = sum(observed), mean(x, observed), rng.choice([None, "==", "==", ">="])
    if kind == "chi2" and not add and (relation == "==" or total == n * max(x)):
        kind = "llr"  # under an equality, Pearson's statistic takes fitted counts
    weight, _ = urn_weights(urn, add, n)
    inside = (k for k in simplex(n, m) if not relation or RELATIONS[relation](mean(x, k), total))
    where = relation and f"E[x] {relation} {total}/n"
    problem = trial.state(em.Problem, observed, kind, urn=urn, add=add, x=x, where=where)
    question = partial(em.multinomial_test, observed, problem)
    _compare(
        trial, question, extreme_types.ROUTES, kind, {k: weight(k) for k in inside}, observed, urn
    )


def contingency(trial):
    rng, kind = trial.rng, trial.rng.choice(KINDS)
    shapes = [
        (1, 3, 3),
        (2, 2, 30),
        (2, 2, 8),
        (2, 3, 6),
        (3, 2, 6),
        (3, 3, 2),
        (5, 2, 2),
        (3, 4, 1),
    ]
    height, width, top = rng.choice(shapes)
    table = [[rng.randint(i + j == 0, top) for j in range(width)] for i in range(height)]
    trial.state(dict, table, kind)
    rows, columns = list(map(sum, table)), list(map(sum, zip(*table, strict=True)))
    ways = factorial(sum(rows))
    weights = {k: ways // prod(map(factorial, k)) for k in tables_with(rows, columns, width)}
    expected = [Fraction(r * c, sum(rows)) for r in rows for c in columns]
    observed = tuple(k for row in table for k in row)
    question = partial(em.table_test, table)
    _compare(trial, question, independence.ROUTES, kind, weights, observed, expected)
