"""Exact tests against a float enumeration, and urns against our own enumeration."""

import math
from functools import partial

import numpy as np
from harness import Case
from scipy.special import gammaln

import exactmaxent as em


def plain_pvalue(counts, q):
    """Builds the types of each first count as one array, and scores them by table lookup."""
    n, k = sum(counts), np.arange(sum(counts) + 1)
    logs = [k * math.log(w / sum(q)) - gammaln(k + 1) for w in q]
    level = sum(table[c] for table, c in zip(logs, counts, strict=True)) + 1e-9
    total = 0.0
    for first in k:
        left, scores = np.array([n - first]), np.array([logs[0][first]])
        for table in logs[1:-1]:
            parent = np.repeat(np.arange(len(left)), left + 1)
            count = np.arange(len(parent)) - (np.cumsum(left + 1) - left - 1)[parent]
            left, scores = left[parent] - count, scores[parent] + table[count]
        scores += logs[-1][left]
        total += np.exp(scores[scores <= level] + gammaln(n + 1)).sum()
    return total


def outer_pvalue(counts, q):
    """Never builds a type: it scores the two halves of the letters, and takes their outer sums."""
    n, k = sum(counts), np.arange(sum(counts) + 1)
    logs = [k * math.log(w / sum(q)) - gammaln(k + 1) for w in q]

    def splits(tables):
        if len(tables) == 2:
            return [tables[0][: total + 1] + tables[1][total::-1] for total in k]
        rest = splits(tables[1:])
        return [np.concatenate([tables[0][j] + rest[t - j] for j in range(t + 1)]) for t in k]

    level = sum(table[c] for table, c in zip(logs, counts, strict=True)) + 1e-9
    left, right, total = splits(logs[: len(q) // 2]), splits(logs[len(q) // 2 :]), 0.0
    for a, b in zip(left, reversed(right), strict=True):
        scores = a[:, None] + b
        total += np.exp(scores[scores <= level] + gammaln(n + 1)).sum()
    return total


def goodness_cases():
    for work, counts, q, digits, target in (
        ("Mendel's data", [315, 108, 101, 32], [9, 3, 3, 1], None, 100),
        ("4 letters, n = 556, p = 0.001", [270, 128, 111, 47], [9, 3, 3, 1], 15, 10),
        (
            "6 letters, n = 100, p = 0.05",
            [26, 10, 20, 11, 19, 14],
            [20, 17, 15, 19, 14, 16],
            15,
            10,
        ),
    ):
        for name, baseline in (("", plain_pvalue), (", by outer sums", outer_pvalue)):
            yield Case(
                f"{f'{digits}-digit' if digits else 'exact'} multinomial test, {work}",
                partial(em.multinomial_test, counts, q, digits=digits),
                f"a float enumeration in NumPy{name}",
                partial(baseline, counts, q),
                target,
                lambda ours, theirs: math.isclose(ours.pvalue, theirs, rel_tol=1e-8),
            )
    for urn, target in (([1, 1, 1, 1], 20), ([1, 3, 5, 7], 20), ([100, 200, 300, 400], None)):
        bosons = em.Problem(urn=urn, add=1, x=range(4), where="E[x] == 1.2")
        yield Case(
            f"exact Bose-Einstein ExpOc, n = 1000, degeneracies {', '.join(map(str, urn))}",
            partial(em.expoc, bosons, 1000),
            "our enumeration",
            partial(em.expoc, bosons, 1000, method="enumerate"),
            target,
            lambda ours, theirs: ours.frequencies == theirs.frequencies,
        )
