"""Posteriors against symbolic integration, against sampling, and against themselves at small n."""

import random

import numpy as np
import sympy
from harness import Case

import exactmaxent as em


def _symbolic_mean(counts):
    """For x = (-1, 1, 4) with mean 0, as a function of t = p3."""
    t = sympy.Symbol("t")
    p = ((1 + 3 * t) / 2, (1 - 5 * t) / 2, t)
    density = sympy.prod(value**k for value, k in zip(p, counts, strict=True))
    total, first = (
        sympy.integrate(sympy.expand(f * density), (t, 0, sympy.Rational(1, 5))) for f in (1, t)
    )
    return tuple(value.subs(t, first / total) for value in p)


def _uncached(function, *arguments):
    sympy.core.cache.clear_cache()
    return function(*arguments)


def posterior_cases():
    segment, counts = em.Model(x=[-1, 1, 4], where="E[x] == 0"), [110, 70, 20]
    yield Case(
        "exact posterior mean, 3 letters, one equality, n = 200",
        lambda: em.posterior(segment, counts).mean,
        "sympy.integrate",
        lambda: _uncached(_symbolic_mean, counts),
        100,
        lambda ours, theirs: ours == theirs,
    )

    die, rolls = em.Model(x=range(1, 7)), [160, 170, 155, 175, 165, 175]

    def sampled():
        draws = np.random.default_rng(0).dirichlet(np.add(rolls, 1), 10**6)
        return np.mean(draws @ np.arange(1, 7) >= 3.5)

    yield Case(
        "exact posterior probability of a half-space, 6 letters, n = 1000",
        lambda: em.posterior(die, rolls).probability("E[x] >= 3.5"),
        "10^6 Dirichlet draws in NumPy",
        sampled,
        2,
        lambda ours, theirs: abs(float(ours) - theirs) < 3e-3,
    )

    def sampled_order():
        draws = np.random.default_rng(0).dirichlet(np.add(rolls, 1), 10**6)
        return np.mean((np.diff(draws[:, :4]) >= 0).all(axis=1))

    yield Case(
        "exact posterior probability of an order of 4 letters out of 6, n = 1000",
        lambda: em.posterior(die, rolls).probability("p1 <= p2 <= p3 <= p4"),
        "10^6 Dirichlet draws in NumPy",
        sampled_order,
        1,
        lambda ours, theirs: abs(float(ours) - theirs) < 1e-3,
    )

    rng = random.Random(0)
    listed = em.Model(candidates=[[rng.randint(1, 99) for _ in range(6)] for _ in range(1000)])

    def summary(scale):
        post = em.posterior(listed, [scale * k for k in rolls], digits=15)
        return post.mean, post.evidence, post.weights

    yield Case(
        "posterior on 1000 candidates, 15 digits, n = 10^9",
        lambda: summary(10**6),
        "itself at n = 1000",
        lambda: summary(1),
        3,
        at_most=True,
    )
