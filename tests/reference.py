"""The plain definitions in Fractions, and random problems to compare them on.

Nothing here uses the package's own arithmetic: each random set is made twice, as a formula and as
a Python function.
"""

import operator
import random
from collections import Counter
from fractions import Fraction
from itertools import accumulate, combinations, pairwise
from math import lcm, prod
from typing import NamedTuple

import mpmath
from flint import arb
from hypothesis import strategies

import exactmaxent as em

generators = strategies.integers(0, 2**32).map(random.Random)

RELATIONS = {
    "==": operator.eq,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "!=": operator.ne,
}


def simplex(n, m):
    """Every count vector, in lexicographic order."""
    for bars in combinations(range(n + m - 1), m - 1):
        yield tuple(b - a - 1 for a, b in pairwise((-1, *bars, n + m - 1)))


def multinomial(q, counts):
    return polya(q, 0, counts)


def polya(urn, add, counts):
    weight, total = urn_weights(urn, add, sum(counts))
    return Fraction(weight(counts), total)


def urn_weights(urn, add, n):
    """The weight of a type as a function, and that of all types. They are whole if they can be."""
    if not isinstance(urn[0], mpmath.mpf):
        unit = lcm(*(a.denominator for a in (*urn, add)))
        urn, add = [int(a * unit) for a in urn], int(add * unit)

    def rising(a, step):
        return list(accumulate((a + j * step for j in range(n)), operator.mul, initial=1))

    factors, factorials = [rising(a, add) for a in urn], rising(1, 1)

    def weight(counts):
        ways = factorials[n] // prod([factorials[k] for k in counts])
        return prod(map(operator.getitem, factors, counts), start=ways)

    return weight, rising(sum(urn), add)[n]


def real(x):
    return x if isinstance(x, mpmath.mpf) else mpmath.mpf(int(x.numerator)) / int(x.denominator)


def quotient(a, b):
    """A Fraction, unless one of the two is an mpmath number."""
    return a / b if isinstance(a, mpmath.mpf) or isinstance(b, mpmath.mpf) else Fraction(a, b)


def fraction(value):
    """An mpmath number, exactly."""
    sign, mantissa, exponent, _ = value._mpf_
    return Fraction((-1) ** sign * int(mantissa) << max(exponent, 0), 1 << max(-exponent, 0))


def assert_encloses(ball, value, digits):
    low, high = fraction(ball.lower), fraction(ball.upper)
    assert low <= value <= high
    assert high - low <= abs(value) / 10**digits


def follows(drawn, weights, level=1e-6):
    """Whether the draws are possible and pass Pearson's test, with the rare types pooled."""
    seen, total = Counter(drawn), sum(weights.values())
    classes = [[0, 0.0]]
    for counts, weight in sorted(weights.items(), key=lambda item: item[1]):
        if classes[-1][1] >= 20:
            classes.append([0, 0.0])
        classes[-1][0] += seen[counts]
        classes[-1][1] += float(weight / total) * len(drawn)
    statistic = sum((o - e) ** 2 / e for o, e in classes if e)
    tail = arb(statistic / 2).gamma_upper(max(len(classes) - 1, 1) / 2, regularized=1)
    return all(map(weights.get, seen)) and tail > level


class Case(NamedTuple):
    q: list
    x: dict
    where: str
    holds: object
    n: int

    @property
    def problem(self):
        return em.Problem(q=self.q, x=self.x, where=self.where)

    def types(self):
        shares = [Fraction(k, self.n) for k in range(self.n + 1)]
        return [k for k in simplex(self.n, len(self.q)) if self.holds([shares[c] for c in k])]

    def weights(self):
        weight, total = urn_weights(self.q, 0, self.n)
        return {k: Fraction(weight(k), total) for k in self.types()}


def mean(column, p):
    return sum(a * b for a, b in zip(column, p, strict=True))


def _rational_mean(column, p):
    """The same, several times faster: the sum is reduced only once."""
    top, bottom = 0, 1
    for a, b in zip(column, p, strict=True):
        below = a.denominator * b.denominator
        top, bottom = top * below + a.numerator * b.numerator * bottom, bottom * below
    return Fraction(top, bottom)


def random_q(rng, m):
    q = [rng.choice(rng.choice([[1], [1, 2], [0, 1, 2, 3], range(1, 60)])) for _ in range(m)]
    return [1] * m if rng.random() < 0.2 or not any(q) else q


def random_column(rng, m):
    span = rng.choice([1, 2, 4, 4, 9, 60])
    unit = rng.choice([1, 1, 1, Fraction(1, 3), Fraction(7, 10)])
    return [rng.randint(-span, span) * unit for _ in range(m)]


def random_type(rng, n, m):
    bars = sorted(rng.randint(0, n) for _ in range(m - 1))
    return [b - a for a, b in pairwise((0, *bars, n))]


def _statistic(rng, x, m, n, kinds):
    name, mean = rng.choice(list(x)), _rational_mean
    column, i, j = x[name], rng.randrange(m), rng.randrange(m)
    squares = [value**2 for value in column]
    options = {
        "mean": (f"E[{name}]", lambda p: mean(column, p)),
        "square": (f"E[{name}^2]", lambda p: mean(squares, p)),
        "cell": (f"p{i + 1}", lambda p: p[i]),
        "pair": (f"p{i + 1} - 2*p{j + 1}", lambda p: p[i] - 2 * p[j]),
        "count": (f"n{i + 1}/n", lambda p: p[i]),
        "max": ("max(p)", max),
        "range": ("max(p) - min(p)", lambda p: max(p) - min(p)),
        "abs": (f"abs(E[{name}] - 1)", lambda p: abs(mean(column, p) - 1)),
        "variance": (f"Var[{name}]", lambda p: mean(squares, p) - mean(column, p) ** 2),
        "cubic": (f"p{i + 1}^3 - p{j + 1}*p1", lambda p: p[i] ** 3 - p[j] * p[0]),
        "skew": (
            f"E[({name} - E[{name}])^3]",
            lambda p: mean([(v - mean(column, p)) ** 3 for v in column], p),
        ),
        "collision": ("E[p]", lambda p: mean(p, p)),
        "occupied": ("sum(p > 0)", lambda p: sum(a > 0 for a in p)),
        "singletons": ("sum(n == 1)", lambda p: sum(a * n == 1 for a in p)),
        "crowded": (
            f"sum({name}*(1/4 <= p < 3/4))",
            lambda p: mean(column, [1 <= 4 * a < 3 for a in p]),
        ),
        "pearson": (
            f"sum((p - 1/{m})^2/(1 + {name}^2))",
            lambda p: mean(
                [(a - Fraction(1, m)) ** 2 for a in p], [Fraction(1, 1 + s) for s in squares]
            ),
        ),
        "ratio": (f"p{i + 1}/(1 + p{j + 1})", lambda p: p[i] / (1 + p[j])),
    }
    return options[rng.choice(kinds)]


LINEAR = ["mean", "mean", "mean", "square", "cell", "pair", "count"]
PIECEWISE = [*LINEAR, "max", "range", "abs"]
ANY = [*PIECEWISE, "variance", "cubic", "skew", "ratio", "variance"]
SUMS = ["occupied", "singletons", "crowded", "pearson"]


def random_case(
    rng, kinds=LINEAR, relations=("==",), constraints=1, logic=False, letters=6, size=None, fewest=1
):
    """Constraints pass through one random type, so that most sets have members and ties occur."""
    m = rng.randint(fewest, letters)
    n = rng.randint(1, size or {1: 9, 2: 60, 3: 30, 4: 16, 5: 10}.get(m, 7))
    x = {name: random_column(rng, m) for name in "xy"}
    anchor = [Fraction(k, n) for k in random_type(rng, n, m)]

    def condition(depth):
        if logic and depth < 2 and rng.random() < 0.5:
            (a, f), (b, g) = condition(depth + 1), condition(depth + 1)
            return rng.choice(
                [
                    (f"({a} or {b})", lambda p: f(p) or g(p)),
                    (f"({a} or {b})", lambda p: f(p) or g(p)),
                    (f"({a} and {b})", lambda p: f(p) and g(p)),
                    (f"not ({a} and {b})", lambda p: not (f(p) and g(p))),
                ]
            )
        text, value = _statistic(rng, x, m, n, kinds)
        point = [Fraction(k, n) for k in random_type(rng, n, m)] if depth else anchor
        target = value(point) + (Fraction(rng.randint(-3, 3), 7) if rng.random() < 0.1 else 0)
        relation = rng.choice(relations)
        return f"{text} {relation} {target}", lambda p: RELATIONS[relation](value(p), target)

    parts = [condition(0) for _ in range(rng.randint(1, constraints))]
    where = " and ".join(text for text, _ in parts)
    return Case(random_q(rng, m), x, where, lambda p: all(holds(p) for _, holds in parts), n)


def random_urn(rng, m, n):
    add = rng.choice([-3, -1, -1, 0, 1, 1, 1, 2, 2, 6, Fraction(1, 2)])
    sizes = rng.choice([[1], [0, 1], [1, 2], [0, 1, 2, 3], [1, 1, 5], range(1, 40)])
    urn = [rng.choice(sizes) for _ in range(m)]
    while sum(urn) < (n if add < 0 else 1):
        urn[rng.randrange(m)] += rng.randint(1, 3)
    return [a * abs(add) for a in urn] if add < 0 or (add and rng.random() < 0.3) else urn, add
