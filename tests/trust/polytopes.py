"""Small polytopes of distributions by brute force: their vertices, and integrals over them.

A row (u, relation, c) says that the mean of u is ==, <= or >= c. The arithmetic is FLINT's.
"""

from fractions import Fraction
from itertools import combinations
from math import factorial, prod

from flint import fmpq, fmpq_mat, fmpq_mpoly_ctx
from reference import mean


def random_rows(rng, m, most=3):
    """Bounds, orders and moments. Most pass through one point, which may lie on a face."""
    anchor = [rng.choice([0, 1, 1, 2, 5, 30]) + (i == 0) for i in range(m)]
    rows = []
    for _ in range(rng.randint(1, most)):
        (i, j), height = rng.sample(range(m), 2), rng.choice([3, 3, 100])
        u = rng.choice(
            [
                [int(k == i) for k in range(m)],
                [(k == i) - (k == j) for k in range(m)],
                *[[rng.randint(-height, height) for _ in range(m)]] * 2,
            ]
        )
        shift = Fraction(rng.randint(-2, 2), 7) * (rng.random() < 0.1)
        level = Fraction(mean(u, anchor), sum(anchor)) + shift
        rows.append((u, rng.choice(["==", "<=", ">="]), level))
    return rows


def formula(rows):
    forms = (" + ".join(f"({a})*p{i}" for i, a in enumerate(u, 1) if a) for u, _, _ in rows)
    return " and ".join(f"{form or 0} {r} {c}" for form, (_, r, c) in zip(forms, rows, strict=True))


def _pivots(rows):
    """The reduced rows, and the column of the leading entry of each."""
    reduced, rank = fmpq_mat(rows).rref()
    kept = reduced.tolist()[:rank]
    return kept, [next(j for j, a in enumerate(row) if a != 0) for row in kept]


def vertices(m, rows):
    """Each has the m frequencies, and then the slack of each inequality."""
    loose = [k for k, row in enumerate(rows) if row[1] != "=="]
    size = m + len(loose)
    system, pivots = _pivots(
        [
            [
                *u,
                *((1 if r == "<=" else -1) * (k == j) for j in loose),
                fmpq(c.numerator, c.denominator),
            ]
            for k, (u, r, c) in enumerate([*rows, ([1] * m, "==", 1)])
        ]
    )
    if size in pivots:
        return []
    found, levels = {}, fmpq_mat([row[-1:] for row in system])
    for basis in combinations(range(size), len(system)):
        try:
            values = fmpq_mat([[row[j] for j in basis] for row in system]).solve(levels).entries()
        except ZeroDivisionError:
            continue
        if min(values) >= 0:
            positive = {j: a for j, a in zip(basis, values, strict=True) if a != 0}
            found[tuple(positive)] = [positive.get(j, fmpq(0)) for j in range(size)]
    return list(found.values())


def _edges(corners):
    return [[a - b for a, b in zip(v, corners[0], strict=True)] for v in corners]


def coordinates(m, corners):
    """As few letters as determine a point of the polytope."""
    return _pivots(_edges([v[:m] for v in corners]))[1]


def _simplices(corners, face):
    """Cones from the first vertex of a face over its facets, in which one more entry is 0."""
    if len(face) == 1:
        return [list(face)]
    sides = {frozenset(k for k in face if corners[k][j] == 0) for j in range(len(corners[0]))} - {
        face
    }
    apex = min(face)
    facets = (side for side in sides if apex not in side and not any(side < s for s in sides))
    return [[apex, *simplex] for facet in facets for simplex in _simplices(corners, facet)]


def integrals(corners, free, exponents):
    """The integral of each monomial in p, with respect to the coordinates `free`."""
    totals, d = [fmpq(0)] * len(exponents), len(free)
    if not corners or len(coordinates(len(exponents[0]), corners)) < d:
        return [Fraction(0)] * len(exponents)
    ring = fmpq_mpoly_ctx.get(("t", d + 1))
    for simplex in _simplices(corners, frozenset(range(len(corners)))):
        points = [corners[k] for k in simplex]
        volume = abs(fmpq_mat([[e[j] for j in free] for e in _edges(points)[1:]]).det()) if d else 1
        p = [mean(column, ring.gens()) for column in zip(*points, strict=True)]
        for i, powers in enumerate(exponents):
            terms = prod(form**k for form, k in zip(p, powers, strict=False)).terms()
            value = sum(c * prod(map(factorial, a)) for a, c in terms)
            totals[i] += fmpq(1, factorial(sum(powers) + d)) * volume * value
    return [Fraction(int(a.p), int(a.q)) for a in totals]
