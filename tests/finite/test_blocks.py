"""The route that tests types in arrays, against the walk along lattice lines."""

import random

import mpmath
import numpy as np
import pytest

import exactmaxent as em
from exactmaxent.finite.blocks import type_blocks
from exactmaxent.numeric.float_functions import LOG_ERROR, logarithm

SETS = [
    "n1*n4 > n2*n3",
    "n1*n4 == n2*n3 or n1 != n2 + 1 and n3 >= n4",
    "(n1*n4 - n2*n3)^2/((n1 + n2)*(n3 + n4)*(n1 + n3)*(n2 + n4)) >= 1/9",
    "sum(n == max(n)) == 1",
    "E[abs(x - E[x])] <= 1",
    "(E[x] - 2)/sqrt(Var[x]) > 1/2",
    "E[(x - E[x])^3]/Var[x]^1.5 <= 0",
    "log(n1*n4/(n2*n3)) < sqrt(1/n1 + 1/n2 + 1/n3 + 1/n4)",
    "H(p) + (p1 + p2)*log(p1 + p2) >= log(2)",
    "I(q, p) > 0.2 or sin(7*p1) < 0",
    "E[sqrt(x)] >= sqrt(2) + p1*p2",
    "sum(p > 0 and x > 2) == min(n1, 2)",
    "1e-200*p1*p2 > 1e-201*p3 and 1e150*p1*p4 < 1e149",
]


@pytest.mark.parametrize("seed", range(3 * len(SETS)))
def test_blocks_agree_with_the_walk(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(type_blocks, "SIDE", rng.choice([3, 192]))
    weights, n = [rng.choice([2, 3, 3, 10**9]) for _ in range(rng.randint(4, 5))], rng.randint(5, 8)
    problem = em.Problem(urn=weights, add=rng.choice([0, 0, 2, -1]), where=SETS[seed % len(SETS)])

    def both(question, **options):
        return [question(problem, n, method=m, **options) for m in ("blocks", "enumerate")]

    assert len(set(both(em.count))) == 1
    found, wanted = both(em.probability)
    assert found == wanted
    if wanted:
        assert len({result.matrix for result in both(em.covariance)}) == 1
        assert len({tuple(result.types) for result in both(em.maxprob, top=3)}) == 1


def test_a_formula_of_no_known_form_is_taken_in_blocks():
    skewed = em.Problem(x=range(1, 7), where="E[(x - E[x])^3] > 0")
    level = em.Problem(x=range(1, 7), where="E[(x - E[x])^3] == 0")
    found = em.probability(skewed, 25)
    assert found.method == "blocks"
    assert 2 * found + em.probability(level, 25) == 1  # by the symmetry of a die


def test_the_float_logarithm_keeps_its_bound():
    x = np.exp(np.random.default_rng(0).uniform(-200, 200, 500)).tolist()
    x += [0.5, 1.0, 1 - 2**-53, 2.0]
    with mpmath.workdps(30):
        gaps = (abs(mpmath.log(a) - b) for a, b in zip(x, logarithm(np.array(x)), strict=True))
        assert max(gaps) < LOG_ERROR
