"""The inequalities on which the routes for chains rest, at random points."""

import random
from itertools import pairwise

import numpy as np
import pytest
from flint import arb, arb_mat

from exactmaxent.finite.paths.mixing import mixing
from exactmaxent.finite.paths.parabolas import CountBox, Parabolas, clipped
from exactmaxent.finite.paths.tangent_parabolas import touching
from exactmaxent.numeric.precision import precision
from exactmaxent.problem.markov import MarkovChain


@pytest.mark.parametrize("seed", range(10))
def test_each_parabola_lies_above_the_log_weight(seed):
    rng = random.Random(seed)
    for _ in range(40):
        s, n = rng.randint(2, 4), rng.choice([3, 15, 60, 400])
        law = MarkovChain(tuple(rng.choices([1, 2, 7], k=s * s)), tuple(rng.choices([1, 3], k=s)))
        path = rng.choices(range(s), [rng.random() + 0.2 for _ in range(s)], k=n + 1)
        counts = [0] * s * s
        for i, j in pairwise(path):
            counts[i * s + j] += 1
        left, room = law.departures(counts), rng.choice([1, 3, 30])
        low = [max(k - rng.randint(0, room), 0) for k in counts]
        low += [max(r - rng.randint(0, room), min(r, seed % 2)) for r in left]
        high = [k + rng.randint(0, room) for k in counts] + [r + rng.randint(1, room) for r in left]
        box = CountBox(None if path[0] == path[-1] else (path[0], path[-1]), low, high, [])
        with precision(200):
            box.centre = clipped([arb(k + rng.uniform(-room, room)) for k in counts], box)
            d = arb_mat([[k - c] for k, c in zip(counts, box.centre, strict=True)])
            parabolas = Parabolas(law, n)
            bounds = [parabolas.above(box)]
            if all(low[s * s :]):  # it is known that every state is visited
                bounds.append(touching(parabolas, box))
            for height, slopes, curvature in bounds:
                value = height + (arb_mat([slopes]) * d - d.transpose() * curvature * d / 2)[0, 0]
                assert value + 1e-40 > law.log_weight(counts)


@pytest.mark.parametrize("seed", range(20))
def test_the_characteristic_function_falls_as_fast_as_claimed(seed):
    numbers = np.random.default_rng(seed)
    s, n = int(numbers.integers(2, 5)), int(numbers.choice([5, 40, 200]))
    matrix = numbers.random((s, s)) * (numbers.random((s, s)) < 0.6)
    matrix[range(s), numbers.integers(0, s, s)] += 0.3
    x, start = numbers.integers(0, 4, (s * s, 2)), [1] + [0] * (s - 1)
    with precision(128):
        factors, points = list(map(arb, matrix.ravel().tolist())), list(map(tuple, x.tolist()))
        ceiling, length, slack, gaps, strengths = mixing(factors, start, points, n)
    for theta in numbers.uniform(-1, 1, (40, 2)) ** 3 * np.pi:
        turned = matrix * np.exp(1j * x @ theta).reshape(s, s)
        loss = (np.sin(np.array(gaps) @ theta / 2) ** 2 @ strengths + slack).min()
        bound = float(ceiling) * (1 - loss) ** (n // length)
        assert abs(np.linalg.matrix_power(turned, n)[0].sum()) <= bound * (1 + 1e-9)
