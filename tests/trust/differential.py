"""One question at finite n, by the default and by drawn routes, against `laws.py`."""

from fractions import Fraction
from functools import partial

from reference import follows, quotient
from trial import TIE

import exactmaxent as em
from exactmaxent.finite import counts, modes, sampling, sums

SUMS = ["probability", "expoc", "covariance", "event"]
QUESTIONS = [*SUMS, "probability", "expoc", "count", "maxprob", "maxprob"]


def is_tie(a, b):
    if isinstance(a, int | Fraction):
        return a == b
    return abs(a - b) * TIE.denominator <= max(abs(a), abs(b))


def ranks(weights, top):
    """The types of each rank from the most probable down, until there are `top` types."""
    found, level = [], None
    for i, k in enumerate(sorted(filter(weights.get, weights), key=weights.get, reverse=True)):
        if level is None or not is_tie(weights[k], level):
            if i >= top:
                break
            level = weights[k]
            found.append([])
        found[-1].append(k)
    return list(map(sorted, found))


def check(trial, law, questions=QUESTIONS, forced=1):
    """About `forced` routes are drawn for a count or the modes, and twice as many for a sum."""
    problem, n, weights, total = law(trial)
    rng, mass, letters = trial.rng, sum(weights.values()), range(problem.size)
    name, i = rng.choice(questions), rng.choice(letters)

    def answers(question, package, count, *more, **options):
        linked = problem.law.is_linked
        routes = [r for r in package.ROUTES if r.heeds_links == linked or r.method == "enumerate"]
        return trial.answers(partial(question, problem, n, *more), routes, count, **options)

    def moment(f):
        return sum(f(k) * w for k, w in weights.items())

    def compare(question, read, values, *more):
        digits = rng.choice([None, None, 1, 2, 6, 15, 40])
        for found in answers(question, sums, 2 * forced, *more, digits=digits):
            trial.agree(read(found), values, digits, signed=question is em.covariance)

    if name == "count":
        trial.same(list(em.types(problem, n)), list(weights))
        for found in answers(em.count, counts, forced):
            trial.same(found, len(weights))
    elif name == "probability":
        if weights:
            k = rng.choice(list(weights))
            trial.agree([em.pmf(problem, k)], [quotient(weights[k], total)], None)
        compare(em.probability, lambda p: [p], [quotient(mass, total)])
    elif name == "partition":
        compare(em.partition, lambda z: [z], [mass])
    elif not mass:
        question = getattr(em, name, partial(em.probability, event="n1 > 0"))
        trial.refuses(em.EmptySetError, partial(question, problem, n))
    elif name == "event":
        bound = rng.randint(0, n)
        chance = quotient(moment(lambda k: k[i] <= bound), mass)
        compare(em.probability, lambda p: [p], [chance], f"n{i + 1} <= {bound}")
    elif name == "expoc":
        means = [quotient(moment(lambda k, j=j: k[j]), n * mass) for j in letters]
        compare(em.expoc, lambda found: found.frequencies, means)
    elif name == "covariance":
        first = moment(lambda k: k[i])
        row = [moment(lambda k, j=j: (k[i] * mass - first) * k[j]) for j in letters]
        compare(em.covariance, lambda found: found.matrix[i], [quotient(a, mass**2) for a in row])
    elif name == "maxprob":
        top = rng.choice([1, 1, 2, 7])
        expected = ranks(weights, top)
        chances = [quotient(weights[rank[0]], total) for rank in expected]
        for found in answers(em.maxprob, modes, forced, top=top):
            assert [list(rank.types) for rank in found.ranks] == expected, (found, expected)
            trial.agree([rank.probability for rank in found.ranks], chances, None)
    else:
        chances = {k: float(quotient(w, mass)) for k, w in weights.items() if w}
        for drawn in answers(em.sample, sampling, forced, 120, seed=rng.getrandbits(32)):
            trial.confirm(follows(drawn, chances, level=1e-10), drawn)
