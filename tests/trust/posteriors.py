"""Posteriors, against Bayes' rule on candidates and against integrals by brute force."""

from fractions import Fraction
from functools import partial
from unittest.mock import patch

from polytopes import coordinates, formula, integrals, random_rows, vertices
from reference import mean, random_q, urn_weights

import exactmaxent as em
from exactmaxent.inference.posteriors import integrator


def _read(post, event):
    return [*post.mean, post.evidence, post.probability(event)]


def candidates(trial):
    rng = trial.rng
    m, size = rng.randint(2, 5), rng.randint(1, 5)
    laws, prior = [random_q(rng, m) for _ in range(size)], [rng.randint(1, 9) for _ in range(size)]
    counts = [rng.choice([0, 0, 1, 2, 7, 40]) for _ in range(m)]
    model = trial.state(em.Model, counts, candidates=laws, prior=prior)
    likelihoods = (urn_weights(q, 0, sum(counts)) for q in laws)
    masses = [
        Fraction(a * f(counts), total) for a, (f, total) in zip(prior, likelihoods, strict=True)
    ]
    if not (mass := sum(masses)):
        return trial.refuses(em.Error, partial(em.posterior, model, counts))
    values = [mean([Fraction(q[i], sum(q)) for q in laws], masses) / mass for i in range(m)]
    values += [mass / sum(prior), mean([3 * q[0] >= sum(q) for q in laws], masses) / mass]
    digits = rng.choice([None, None, 2, 15, 40])
    trial.agree(_read(em.posterior(model, counts, digits=digits), "p1 >= 1/3"), values, digits)


def dirichlet(trial):
    rng = trial.rng
    m = rng.choice([2, 3, 3, 3, 4, 4, 5])
    rows, event = random_rows(rng, m), random_rows(rng, m, most=1)
    counts = [rng.choice([0, 0, 1, 2, 12 // m]) for _ in range(m)]
    alpha = [rng.choice([1, 1, 1, 2]) for _ in range(m)]
    model = trial.state(em.Model, counts, event, alpha=alpha, where=formula(rows))
    digits = rng.choice([None, None, 2, 15, 40])
    question = partial(em.posterior, model, counts, digits=digits)
    if not (corners := vertices(m, rows)):
        return trial.refuses(em.EmptySetError, question)
    # A letter that cannot occur has no factor in the prior.
    before = [(a - 1) * any(v[i] != 0 for v in corners) for i, a in enumerate(alpha)]
    after = [a + k for a, k in zip(before, counts, strict=True)]
    raised = [[a + (i == j) for j, a in enumerate(after)] for i in range(m)]
    free = coordinates(m, corners)
    start, mass, *firsts = integrals(corners, free, [before, after, *raised])
    if not mass:
        return trial.refuses(em.Error, question)
    ways = urn_weights([1] * m, 0, sum(counts))[0](counts)
    (part,) = integrals(vertices(m, rows + event), free, [after])
    values = [*(a / mass for a in firsts), ways * mass / start, part / mass]
    trial.agree(_read(question(), formula(event)), values, digits)
    for route in trial.drawn(integrator.ROUTES, 1):
        # No keyword forces these routes, so the others are taken off their list.
        with patch.object(integrator, "ROUTES", [route]):
            try:
                found = _read(question(), formula(event))
            except em.TooExpensiveError:
                continue
        trial.agree(found, values, digits)
