"""Projections against the conditions for a minimum, in mpmath.

A convex function is least on a polytope where its slope towards no vertex is negative. On a curved
set, or with a Gibbs weight, the gradients must be dependent, and no point of a grid may be lower.
The point that passes at many digits must then lie in the enclosure at a few.
"""

from fractions import Fraction
from functools import cache, partial
from itertools import pairwise
from types import SimpleNamespace

import mpmath
import numpy as np
from laws import irrational_weights
from mpmath import fdot, log, mpf
from polytopes import formula, random_rows, vertices
from reference import RELATIONS, mean, random_q, real, simplex

import exactmaxent as em
from exactmaxent.budget import current

MANY = 50  # digits
ROUNDING = mpf(10) ** (6 - MANY)
STEPS = 600  # after which a search is given up


def _xlog(x):
    return x * log(x) if x > 0 else 0


def _centre(balls):
    """An enclosure that reaches 0 stands for it."""
    return [max(+x.lower, 0) for x in balls]


def _is_met(gap, relation):
    return abs(gap) < ROUNDING or RELATIONS[relation](gap, 0)


def _check_fewer_digits(trial, question, points, value, may_doubt=False):
    """With `may_doubt`, two points may be left as neither tied nor distinct."""
    digits = trial.rng.choice([1, 3, 6, 15])
    found = question(digits=digits)
    trial.runs[f"limit: {found.method}"] += 1

    def encloses(ball, x):
        low, high, slack = ball.lower, ball.upper, ROUNDING * (1 + abs(x))
        size = 1 if low <= 0 <= high else abs(x)
        return low - slack <= x <= high + slack and (high - low) * 10**digits <= size

    listed = [(*p, found.divergence) for p in found.points]
    held = all(any(all(map(encloses, balls, (*p, value))) for balls in listed) for p in points)
    if may_doubt and not found.proved and "not proved tied or distinct" in " ".join(found.notes):
        trial.unanswered += 1
        return trial.confirm(held, found, points, value)
    trial.confirm(found.proved and len(listed) == len(points) and held, found, points, value)


def _least(trial, question, rows, corners, value, slopes):
    """The checked minimiser and minimum. `slopes(p, moves)` is asked only about what can move."""
    found = question(digits=MANY)
    trial.runs[f"limit: {found.method}"] += 1
    (p,) = map(_centre, getattr(found, "members", None) or found.points)
    moves = [i for i in range(len(p)) if any(v[i] != corners[0][i] for v in corners)]
    assert found.proved and abs(sum(p) - 1) < ROUNDING, found
    assert all(_is_met(fdot(u, p) - real(c), relation) for u, relation, c in rows), found
    least = value(p)
    assert abs(least - found.divergence.lower) < ROUNDING * (1 + abs(least)), (found, least)
    gradient = slopes(p, moves)
    here, scale = fdot(gradient, [p[i] for i in moves]), 1 + max(map(abs, gradient), default=0)
    lowest = min(fdot(gradient, [mpf(int(v[i].p)) / int(v[i].q) for i in moves]) for v in corners)
    trial.confirm(lowest - here > -scale * mpf(10) ** (-MANY // 2), found, lowest - here)
    return p, least, getattr(found, "dimension", 0)


def _separable(trial, ask, m, term, slope, needed=(), barred=(), caps=()):
    """The sum of term(p[i], i) is minimised on a polytope, or on a union of two.

    It is infinite unless the `needed` letters occur and the `barred` ones do not.
    `ask(where)` gives the question.
    """
    pieces = [random_rows(trial.rng, m)]
    if trial.rng.random() < 0.1:  # a mirror image often ties
        mirror = [(u[::-1], relation, c) for u, relation, c in pieces[0]]
        pieces.append(trial.rng.choice([mirror, random_rows(trial.rng, m)]))
    union = ask(" or ".join(f"({formula(rows)})" for rows in pieces))
    bounds = [([int(i == j) for j in range(m)], "==", 0) for i in barred]
    bounds += [([int(i == j) for j in range(m)], "<=", c) for i, c in enumerate(caps) if 0 < c < 1]
    minima = []
    for rows in pieces:
        question = ask(formula(rows)) if pieces[1:] else union
        corners = vertices(m, rows + bounds)
        if not corners or any(all(v[i] == 0 for v in corners) for i in needed):
            trial.refuses(em.EmptySetError if not corners else em.Error, question)
            continue
        minima.append(
            _least(
                trial,
                question,
                rows + bounds,
                corners,
                lambda p: sum(term(x, i) for i, x in enumerate(p) if i not in barred),
                lambda p, moves: [slope(p[i], i) for i in moves],
            )
        )
    if minima and not any(dimension for *_, dimension in minima):
        least = min(value for _, value, _ in minima)
        points = [p for p, value, _ in minima if value - least < ROUNDING * (1 + abs(least))]
        if points[1:] and all(abs(a - b) < ROUNDING for a, b in zip(*points, strict=True)):
            points.pop()
        _check_fewer_digits(trial, union, points, least, may_doubt=len(minima) > 1)


def _letters(rng):
    return rng.choice([2, 3, 3, 4, 4, 5, 6])


def _asking(trial, given, **options):
    def ask(where):
        problem = trial.state(em.Problem, options, where=where, **given)
        return partial(em.iprojection, problem, **options)

    return ask


def _shares(weights):
    return [real(w) / sum(weights) for w in weights], [i for i, w in enumerate(weights) if not w]


def i_divergence(trial):
    rng = trial.rng
    weights = random_q(rng, _letters(rng))
    given = {"q": weights}
    if rng.random() < 0.25:
        x = [rng.randint(-4, 4) for _ in weights]
        written, weights = irrational_weights(rng, weights, x)
        given = {"x": {"x": x, "w": given["q"]}, "weights": written}
    q, barred = _shares(weights)
    term, slope = (lambda p, i: _xlog(p) - p * log(q[i])), (lambda p, i: log(p / q[i]))
    _separable(trial, _asking(trial, given), len(q), term, slope, barred=barred)


def j_divergence(trial):
    weights = [trial.rng.choice([1, 1, 2, 9, 50]) for _ in range(_letters(trial.rng))]
    q, ask = _shares(weights)[0], _asking(trial, {"q": weights}, divergence="j")
    term, slope = (lambda p, i: (p - q[i]) * log(p / q[i])), (lambda p, i: log(p / q[i]) - q[i] / p)
    _separable(trial, ask, len(q), term, slope, needed=range(len(q)))


def tsallis(trial):
    weights = [trial.rng.choice([1, 1, 2, 9]) for _ in range(_letters(trial.rng))]
    order = trial.rng.choice(["1/10", "1/2", "101/100", "3/2", "2", "3", "7/2", "10"])
    q, a = _shares(weights)[0], real(Fraction(order))
    _separable(
        trial,
        _asking(trial, {"q": weights}, divergence="tsallis", order=order),
        len(q),
        lambda p, i: p * ((p / q[i]) ** (a - 1) - 1) / (a - 1) if p else 0,
        lambda p, i: a * (p / q[i]) ** (a - 1) / (a - 1),
    )


def polya(trial):
    rng = trial.rng
    urn, add = random_q(rng, min(_letters(rng), 5)), rng.choice([1, -1])
    ratio = Fraction(rng.randint(1, 8), 8) * (
        rng.choice([1, 10, 1000]) if add > 0 else Fraction(1, rng.randint(1, 3))
    )
    (q, barred), t = _shares(urn), real(add * ratio)
    _separable(
        trial,
        _asking(trial, {"urn": urn, "add": add}, ratio=ratio),
        len(q),
        lambda p, i: _xlog(p) - (_xlog(q[i] + t * p) - _xlog(q[i]) - q[i] * _xlog(1 + t)) / t,
        lambda p, i: log(p / (q[i] + t * p)),
        barred=barred,
        caps=[Fraction(a, sum(urn)) / ratio for a in urn] if add < 0 else (),
    )


def likelihood(trial):
    m = _letters(trial.rng)
    counts = [trial.rng.choice([0, 1, 1, 2, 7, 300]) + (i == 0) for i in range(m)]
    r = _shares(counts)[0]

    def ask(where):
        return partial(
            em.lprojection, trial.state(em.Model, counts, x=range(m), where=where), counts
        )

    term, slope = (lambda p, i: r[i] and -r[i] * log(p)), (lambda p, i: r[i] and -r[i] / p)
    _separable(trial, ask, m, term, slope, needed=[i for i in range(m) if counts[i]])


def chain_rate(trial):
    """The set holds a closed walk through every state, and so does the chain."""
    rng = trial.rng
    s = rng.choice([2, 2, 2, 3])
    walk = [*range(s), *rng.choices(range(s), k=rng.randint(0, 12)), 0]
    steps = [i * s + j for i, j in pairwise(walk)]
    anchor, letters = [steps.count(e) for e in range(s * s)], range(s * s)
    weights = [[rng.randint(anchor[i * s + j] > 0, 4) for j in range(s)] for i in range(s)]
    chain = [[Fraction(w, sum(row)) for w in row] for row in weights]
    rows = [
        (u, r, Fraction(mean(u, anchor), len(steps))) for u, r, _ in random_rows(rng, s * s, most=2)
    ]
    question = _asking(trial, {"chain": chain})(formula(rows))
    rows += [([(e // s == i) - (e % s == i) for e in letters], "==", 0) for i in range(s)]
    rows += [([int(e == f) for f in letters], "==", 0) for e in letters if not chain[e // s][e % s]]

    def slope(p, e):
        i = e // s
        return log(p[e] / sum(p[i * s : (i + 1) * s]) / real(chain[i][e % s]))

    try:
        p, least, _ = _least(
            trial,
            question,
            rows,
            vertices(s * s, rows),
            lambda p: sum(p[e] * slope(p, e) for e in letters if p[e]),
            lambda p, moves: [slope(p, e) for e in moves],
        )
        _check_fewer_digits(trial, question, [p], least)
    except em.UndecidedError:  # as where an inequality just touches the minimum
        trial.unanswered += 1


# The functions below take a list of mpmath numbers, or of arrays, and one of these two.
_PRECISE = SimpleNamespace(xlog=_xlog, log=log, cos=mpmath.cos, number=real)
_FLOATS = SimpleNamespace(
    xlog=lambda x: x * np.log(x + (x == 0)), log=np.log, cos=np.cos, number=float
)


@cache
def _grid(m):
    n = {2: 2000, 3: 100, 4: 26}.get(m, 9)
    return np.array(list(simplex(n, m))).T / n


def _curve(rng, x):
    """A function of the frequencies that is not linear, and its formula."""
    m, squares = len(x), [a * a for a in x]
    terms = [(rng.randint(-9, 9), rng.choices(range(m), k=rng.randint(1, 3))) for _ in range(3)]
    written = " + ".join(f"({c})*" + "*".join(f"p{i + 1}" for i in some) for c, some in terms)
    polynomial = (
        written,
        lambda p, _: sum(c * np.prod([p[i] for i in some], 0) for c, some in terms),
    )
    return rng.choice(
        [
            ("Var[x]", lambda p, _: mean(squares, p) - mean(x, p) ** 2),
            ("E[x]^2", lambda p, _: mean(x, p) ** 2),
            ("E[x^2]/(3 + E[x])", lambda p, _: mean(squares, p) / (3 + mean(x, p))),
            ("E[p]", lambda p, _: mean(p, p)),
            ("H(p)", lambda p, how: -sum(map(how.xlog, p))),
            *[polynomial] * (3 if m < 4 else 0),
        ]
    )


def _gradient(f, p):
    """Along the simplex, from the first letter to each other one that occurs."""
    (first, *others), step = [i for i, x in enumerate(p) if x], min(filter(None, p)) / 10**70

    def moved(i, by):
        return f([x + by * ((j == i) - (j == first)) for j, x in enumerate(p)], _PRECISE)

    return [(moved(i, step) - moved(i, -step)) / (2 * step) for i in others]


def _nonconvex(trial, given, energy, gap=None, relation=None):
    """Minimises I - energy, where `gap` has the relation to 0."""
    q, asked = given["q"], partial(em.iprojection, trial.state(em.Problem, **given))
    grid = list(_grid(len(q)))

    def question(digits):
        with current().probe(STEPS).running():
            return asked(digits=digits)

    def height(p, how):
        terms = (
            how.xlog(x) - x * how.log(how.number(w) / sum(q)) for x, w in zip(p, q, strict=True)
        )
        return sum(terms) - energy(p, how)

    heights = height(grid, _FLOATS)
    if gap:  # the segment from q to a point on the other side crosses the curve, at a lower height
        side = {">=": 1, "<=": -1}.get(relation) or -np.sign(gap([w / sum(q) for w in q], _FLOATS))
        heights = heights[side * gap(grid, _FLOATS) > 1e-9]
    try:
        found = question(MANY)
    except em.EmptySetError:
        return trial.confirm(not heights.size, "the set is not empty")
    except (em.TooExpensiveError, em.UndecidedError):
        found = None
    if found is None or not found.proved:
        trial.unanswered += 1
        return
    trial.runs[f"limit: {found.method}"] += 1
    if gap and given["where"].startswith("H(p)") and len(set(q)) == 1 and len(q) > 2:
        # Under a uniform q, a level of H is a level of the divergence, and all of it ties.
        excess = gap([mpf(1) / len(q)] * len(q), _PRECISE)
        if excess > 0 and relation != ">=":
            trial.refuses(em.InputError, lambda: found.points)
            return trial.agree([found.divergence], [excess], MANY)
    points, least = list(map(_centre, found.points)), found.divergence.lower
    for p in points:
        assert abs(sum(p) - 1) < ROUNDING and abs(height(p, _PRECISE) - least) < ROUNDING, found
        slopes, normal = _gradient(height, p), []
        if gap:
            assert _is_met(gap(p, _PRECISE), relation), found
            normal = _gradient(gap, p) if abs(gap(p, _PRECISE)) < ROUNDING else []
        size = fdot(normal, normal)  # the two are parallel if Cauchy's inequality is an equality
        excess = (
            fdot(slopes, slopes) * size - fdot(slopes, normal) ** 2
            if normal
            else fdot(slopes, slopes)
        )
        assert excess < mpf(10) ** (20 - 2 * MANY), (found, excess)
        if len(set(q)) == 1 and not gap:  # a mirror image of the same height is a tie
            mirror = p[::-1]
            listed = any(
                max(abs(a - b) for a, b in zip(mirror, o, strict=True)) < ROUNDING for o in points
            )
            assert listed or height(mirror, _PRECISE) > least + ROUNDING, found
    trial.confirm(not heights.size or least <= heights.min() + 1e-12, found)
    if trial.rng.random() < 0.2:
        _check_fewer_digits(trial, asked, points, least)


def curved(trial):
    rng = trial.rng
    m = rng.choice([2, 2, 3, 3, 3, 3, 4, 6])
    q, x = [rng.randint(1, 9) for _ in range(m)], [-2, 2, *rng.choices(range(-2, 4), k=m - 2)]
    (written, curve), relation = _curve(rng, x), rng.choice(["==", ">=", "<="])
    anchor = np.array([rng.randint(1, 9) for _ in q])
    level = Fraction(round(21 * curve(list(anchor / anchor.sum()), _FLOATS)), 21)
    given = {"q": q, "x": x, "where": f"{written} {relation} {level}"}
    _nonconvex(
        trial, given, lambda *_: 0, lambda p, how: curve(p, how) - how.number(level), relation
    )


def free_energy(trial):
    rng = trial.rng
    m = rng.choice([2, 2, 3, 3, 4])
    q = [rng.randint(1, 3) for _ in range(m)] if rng.random() < 0.5 else [1] * m
    x = sorted(rng.sample(range(-2, 3), m))
    b, h = Fraction(rng.randint(-12, 56), 16), Fraction(rng.randint(-1, 1), 8)
    written, shape = rng.choice(
        [
            ("E[x]^2/4", lambda p, _: mean(x, p) ** 2 / 4),
            ("E[x]^3/8", lambda p, _: mean(x, p) ** 3 / 8),
            ("cos(2*E[x])", lambda p, how: how.cos(2 * mean(x, p))),
            *[("E[p]", lambda p, _: mean(p, p))] * (m < 3 or len(set(q)) == 1),
        ]
    )
    given = {"q": q, "x": x, "gibbs": f"({b})*{written} + ({h})*p1"}
    _nonconvex(trial, given, lambda p, how: how.number(b) * shape(p, how) + how.number(h) * p[0])
