"""Random problems under each law, with the weight of every type by its definition.

Weights are whole numbers, or mpmath numbers if they are irrational.
"""

from collections import Counter
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import mpmath
from reference import (
    ANY,
    PIECEWISE,
    RELATIONS,
    SUMS,
    mean,
    random_case,
    random_urn,
    real,
    simplex,
    urn_weights,
)

import exactmaxent as em

ORDERS = "==", "<=", ">=", "<"
# The options of `random_case` for each shape of set.
ONE_ROW = [{}, {"relations": ORDERS}]
POLYTOPES = [
    {"constraints": 3},
    {"relations": ORDERS, "constraints": 3},
    {"relations": ORDERS, "kinds": ["cell", "count", "max"], "constraints": 3},
]
UNIONS = [
    {"relations": tuple(RELATIONS), "kinds": PIECEWISE, "logic": True},
    {"relations": tuple(RELATIONS), "kinds": SUMS},
    {"relations": ORDERS, "kinds": [*SUMS, "mean", "cell"], "constraints": 2},
]
CURVED = [
    {"relations": tuple(RELATIONS), "kinds": ANY},
    {"relations": ORDERS, "kinds": ["mean", "variance", "skew", "ratio"], "constraints": 2},
    {"relations": ORDERS, "kinds": ["collision", "collision", "mean"], "constraints": 2},
]
LEVELS = [{"relations": (">=", ">", "<=", "<"), "kinds": ["collision"]}]
MIXED = [*ONE_ROW * 8, *POLYTOPES * 3, *UNIONS, *CURVED, *LEVELS]
# Functions of the whole numbers w, and of the column x that the constraints use. Most have
# products that are equal, so that distinct types tie.
WEIGHTS = {
    "exp(-x/7)": lambda w, x: mpmath.exp(-x / 7),
    "w*exp(x/pi)": lambda w, x: w * mpmath.exp(x / mpmath.pi),
    "sqrt(w)": lambda w, x: mpmath.sqrt(w),
    "w*2^(x/2)": lambda w, x: w * 2 ** (x / 2),
    "log(1 + w)": lambda w, x: mpmath.log(1 + w),
    "w*(1 + sqrt(2))^(w - 1)": lambda w, x: w * (1 + mpmath.sqrt(2)) ** (w - 1),
    "w + (x > 0)*pi/10^40": lambda w, x: w + (x > 0) * mpmath.pi / 10**40,
}


class Defined(NamedTuple):
    """`weights` has the types of the set in order, and `total` is the weight of all types."""

    problem: em.Problem
    n: int
    weights: dict
    total: object


def _case(rng, shapes):
    m, size = rng.choice([(2, 40), (3, 12), (3, 12), (4, 7), (4, 7), (5, 5), (6, 4)])
    fewest = m if rng.random() < 0.99 else 1
    return random_case(rng, letters=m, fewest=fewest, size=size, **rng.choice(shapes))


def _defined(problem, n, types, urn, add=0):
    weight, total = urn_weights(urn, add, n)
    return Defined(problem, n, {k: weight(k) for k in types}, total)


def rational(trial, shapes=MIXED):
    case = _case(trial.rng, shapes)
    problem = trial.state(em.Problem, case.n, q=case.q, x=case.x, where=case.where)
    return _defined(problem, case.n, case.types(), case.q)


def urns(trial, shapes=MIXED):
    case = _case(trial.rng, shapes)
    urn, add = random_urn(trial.rng, len(case.q), case.n)
    problem = trial.state(em.Problem, case.n, urn=urn, add=add, x=case.x, where=case.where)
    return _defined(problem, case.n, case.types(), urn, add)


def irrational_weights(rng, w, x):
    """A formula in the columns w and x, and its values."""
    formula = rng.choice(list(WEIGHTS))
    return formula, [WEIGHTS[formula](real(a), real(b)) for a, b in zip(w, x, strict=True)]


def irrational(trial, shapes=MIXED):
    case = _case(trial.rng, shapes)
    formula, masses = irrational_weights(trial.rng, case.q, case.x["x"])
    columns = {**case.x, "w": case.q}
    problem = trial.state(em.Problem, case.n, x=columns, weights=formula, where=case.where)
    return _defined(problem, case.n, case.types(), masses)


def tables_with(rows, columns, width):
    """Every table with these totals, row after row. Those of the columns may be None."""
    if not rows:
        yield ()
        return
    for first in [tuple(columns)] if columns and len(rows) == 1 else simplex(rows[0], width):
        left = columns and [c - k for c, k in zip(columns, first, strict=True)]
        if not left or min(left) >= 0:
            yield from (first + rest for rest in tables_with(rows[1:], left, width))


def tables(trial):
    """The totals of the rows are fixed, mostly those of the columns, and often one more sum."""
    rng = trial.rng
    height, width = rng.choice([(2, 2), (2, 3), (3, 2), (3, 3), (2, 4), (4, 2), (2, 5)])
    sizes, add = (
        rng.choice([[1, 2, 3, 7], [1, 2, 5], [0, 1, 1, 2, 3, 7]]),
        rng.choice([0, 0, 0, 1, -1, 2]),
    )
    urn = [rng.choice(sizes) or int(i == 0) for i in range(height * width)]
    top = 8 if len(urn) == 4 else 2
    seen = [
        rng.randint(not i, min(w, top) if add < 0 else top * bool(w)) for i, w in enumerate(urn)
    ]
    rows = [sum(seen[i * width : (i + 1) * width]) for i in range(height)]
    columns = [sum(seen[j::width]) for j in range(width)]
    columns = None if len(urn) < 8 and rng.random() < 0.3 else columns
    x, relation = [rng.randint(0, 3) for _ in urn], rng.choice([None, None, "==", ">=", "<="])
    n, bound = sum(seen), mean(x, seen) + (rng.random() < 0.2)
    problem = trial.state(
        em.Problem,
        n,
        axes={"a": height, "b": width},
        urn=urn,
        add=add,
        margins={"a": rows} | ({"b": columns} if columns else {}),
        where=relation
        and f"{' + '.join(f'{a}*n{i}' for i, a in enumerate(x, 1))} {relation} {bound}",
    )
    every = tables_with(rows, columns, width)
    inside = (k for k in every if not relation or RELATIONS[relation](mean(x, k), bound))
    return _defined(problem, n, inside, urn, add)


def random_energy(rng, x):
    """A formula in the frequencies and a column x with values in [-2, 2], and its function."""
    b, h = Fraction(rng.randint(-3, 8), 2), Fraction(rng.randint(-1, 1), 3)
    squares = [a * a for a in x]
    return rng.choice(
        [
            (f"({b})*E[x]^2/4 + ({h})*E[x]", lambda p: mean(x, p) ** 2 / 4 * b + mean(x, p) * h),
            (f"({b})*E[p] + ({h})*p1", lambda p: mean(p, p) * b + p[0] * h),
            (f"({b})*Var[x]/4", lambda p: (mean(squares, p) - mean(x, p) ** 2) / 4 * b),
            (f"({b})/(3 + E[x])", lambda p: 1 / (3 + mean(x, p)) * b),
            (f"({b})*abs(E[x])/3", lambda p: abs(mean(x, p)) / 3 * b),
        ]
    )


def gibbs(trial, sizes=((2, 1, 30), (3, 1, 7), (4, 1, 4))):
    rng = trial.rng
    m, *ends = rng.choice(sizes)
    n, x = rng.randint(*ends), rng.sample(range(-2, 3), m)
    q = [rng.choice([1, 1, 2, 3]) for _ in x] if rng.random() < 0.6 else [1] * m
    formula, energy = random_energy(rng, x)
    where, holds = rng.choice(
        [
            (None, lambda _: True),
            (None, lambda _: True),
            ("p1 >= 1/3", lambda k: 3 * k[0] >= n),
            ("p1 >= p2", lambda k: k[0] >= k[1]),
            ("p1 <= 1/4 or p2 < 1/5", lambda k: 4 * k[0] <= n or 5 * k[1] < n),
            ("p1*p2 <= 1/8", lambda k: 8 * k[0] * k[1] <= n * n),
        ]
    )
    problem = trial.state(em.Problem, n, q=q, x=x, where=where, gibbs=formula)
    weight, total = urn_weights(q, 0, n)
    every = {
        k: mpmath.exp(real(n * energy([Fraction(a, n) for a in k]))) * weight(k) / total
        for k in simplex(n, m)
    }
    return Defined(problem, n, {k: w for k, w in every.items() if holds(k)}, sum(every.values()))


def _chances(rng, states):
    """Whole numbers that sum to 12. Many are 0, so that chains are often periodic or reducible."""
    while not any(shares := rng.choices([0, 1, 1, 2, 5], k=states)):
        pass
    drawn = Counter(rng.choices(range(states), shares, k=12))
    return [drawn[i] for i in range(states)]


def chains(trial, sizes=((1, 1, 5), *[(2, 1, 12)] * 30, *[(3, 1, 4)] * 8, (4, 1, 2))):
    """The paths are extended step by step, and merged where their counts and last states agree."""
    rng = trial.rng
    s, *ends = rng.choice(sizes)
    n, chain, start = rng.randint(*ends), [_chances(rng, s) for _ in range(s)], _chances(rng, s)
    x, y = ([rng.randint(-1, 2) for _ in range(s * s)] for _ in range(2))
    a, b = (rng.randint(-n // 2, n) for _ in range(2))
    where, holds = rng.choice(
        [
            (None, lambda *_: True),
            (f"E[x] >= {a}/{n}", lambda u, _: u >= a),
            (f"E[x] <= {a}/{n}", lambda u, _: u <= a),
            (f"E[x] == {a}/{n}", lambda u, _: u == a),
            (f"E[x] > {a}/{n} and E[y] <= {b}/{n}", lambda u, v: u > a and v <= b),
            (f"E[x] > {a}/{n} or E[y] < {b}/{n}", lambda u, v: u > a or v < b),
            (f"E[x] * E[y] <= {a}/{n}", lambda u, v: u * v <= a * n),
        ]
    )
    rows = [[Fraction(w, 12) for w in row] for row in chain]
    problem = trial.state(em.Problem, n, chain=rows, start=start, x={"x": x, "y": y}, where=where)
    paths = {((0,) * s * s, i): w for i, w in enumerate(start)}
    for _ in range(n):
        longer = Counter()
        for ((k, i), w), j in product(paths.items(), range(s)):
            e = i * s + j
            longer[(*k[:e], k[e] + 1, *k[e + 1 :]), j] += w * chain[i][j]
        paths = longer
    weights = Counter()
    for (k, _), w in sorted(paths.items()):
        if holds(mean(x, k), mean(y, k)):
            weights[k] += w
    return Defined(problem, n, dict(weights), 12 ** (n + 1))
