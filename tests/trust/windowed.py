"""The routes that skip types, against enumeration, at sizes where their windows leave types out.

The bound on what a window neglects is also checked alone, at depths so shallow that a missing term
would show.
"""

from collections import Counter
from fractions import Fraction
from functools import partial
from unittest.mock import patch

from flint import arb

import exactmaxent as em
from exactmaxent.budget import Budget
from exactmaxent.finite import modes, sums
from exactmaxent.finite.questions import working_set
from exactmaxent.finite.sums import comparison_trees, line_sums
from exactmaxent.finite.windows.cover import Cover
from exactmaxent.finite.windows.widening import box_of, within
from exactmaxent.numeric.precision import precision

ROUTES = ["window-lines", "comparison-trees", "halves-in-window", "totals-in-window"]
MODE_ROUTES = ["level-modes", "window-modes"]
SIZES = {2: 300, 3: 50, 4: 16, 5: 8, 6: 6}


def _compared(rng, m):
    order, relation = rng.sample(range(1, m + 1), m), partial(rng.choice, [">=", ">", "<="])
    pairs = [(rng.choice(order[:k]), order[k]) for k in range(1, m) if rng.random() < 0.85]
    loose = (
        rng.choice(
            [
                f"{rng.randint(1, 2)}*n{i} {relation()} {rng.randint(1, 3)}*n{j} - 1",
                f"abs(n{i} - n{j}) <= {rng.randint(0, 5)}",
                f"p{i} + p{j} {relation()} 0.6",
            ]
        )
        for i, j in pairs
    )
    return rng.choice(
        [
            " and ".join([f"n{order[0]} >= 0", *loose]),
            f" {relation()} ".join(f"n{i}" for i in order),
            f"n{order[0]} >= max(n) and n{order[-1]} <= n{order[1]}",
            f"max(p) - min(p) {rng.choice(['<', '<='])} {rng.randint(1, 6)}/10",
        ]
    )


def random_condition(rng, m, p):
    """A condition whose boundary often passes through the frequencies p, which are a type's."""
    relation = rng.choice(["<=", ">=", "<", ">"])
    mean = sum(i * f for i, f in enumerate(p, 1))
    variance = sum(i * i * f for i, f in enumerate(p, 1)) - mean**2
    logs = " + ".join(f"{f}*log({i})" for i, f in enumerate(p, 1))
    return rng.choice(
        [
            _compared(rng, m),
            _compared(rng, m),
            f"E[log(x)] {relation} {logs}",
            f"Var[x] {rng.choice([relation, relation, '=='])} {variance}",
            f"sqrt(Var[x])/E[x] {relation} {rng.randint(2, 6)}/10",
            f"H(p) {relation} {rng.randint(3, 9)}/10*log({m})",
            f"{rng.randint(3, 6)}/10*log({m}) <= H(p) <= {rng.randint(7, 9)}/10*log({m})",
            f"I(p, q) {relation} {rng.randint(1, 40)}/100",
            f"I(q, p) {relation} {rng.randint(1, 40)}/100",
            f"E[p] {relation} {sum(f * f for f in p)}",
            f"sum(abs(p - q)) {relation} {rng.randint(1, 7)}/10",
            f"p1*p2 {relation} {p[0] * p[1]}",
            f"p1/p2 {relation} exp(p{m})",
        ]
    )


def random_problem(trial):
    rng = trial.rng
    m = rng.choice([2, 3, 3, 3, 4, 4, 5, 6])
    n = rng.randint(1, SIZES[m]) if rng.random() < 0.4 else SIZES[m]
    drawn = Counter(rng.choices(range(m), [rng.randint(1, 5) for _ in range(m)], k=n))
    p = [Fraction(drawn[i], n) for i in range(m)]
    where = random_condition(rng, m, p)
    mean = sum(i * f for i, f in enumerate(p, 1))
    extras = [f" and E[x] {relation} {mean}" for relation in ("==", ">=", "<")]
    extras += [f" and n{m} == 0", " and p1 <= 1/2", f" or {random_condition(rng, m, p)}"]
    where += rng.choice(extras) if rng.random() < 0.4 else ""
    add = rng.choice([0, 0, 0, -1, 1, 3])
    scale = n if add < 0 else rng.choice([1, 20])
    urn = [scale * rng.choice([1, 1, 2, 3, 30]) + rng.randint(0, 1) for _ in range(m)]
    if m > 2 and rng.random() < 0.1:
        urn[rng.randrange(m)] = 0
    return trial.state(em.Problem, n, urn=urn, add=add, x=range(1, m + 1), where=where), n


def check_neglected(problem, n, rng):
    """True if the window left some of the set out."""
    working = working_set(problem, n, Budget())

    def weight(part):
        return line_sums.plan(part, 0).run(0).mass

    cover = Cover(working)
    cover.cells = rng.choice([2, 30])
    window = cover.window(rng.choice([-8, -4, 2]))
    rest = weight(working) - sum(
        weight(within(working, box_of(working, b))) for b, _ in window.boxes
    )
    with precision(64):
        assert rest == 0 or 0 < arb(rest) <= window.neglected
    return rest > 0


def _named(package, names):
    return [route for route in package.ROUTES if route.name in names]


def check(trial):
    rng = trial.rng
    problem, n = random_problem(trial)
    if not em.probability(problem, n, method="enumerate") or rng.random() < 0.2:
        trial.compared += 1
        trial.runs["windows that cut"] += check_neglected(problem, n, rng)
    elif rng.random() < 0.3:
        question = partial(em.maxprob, problem, n, top=rng.choice([1, 1, 5]))
        listed = list(question(method="enumerate").types)
        for found in trial.answers(question, _named(modes, MODE_ROUTES), 2, default=False):
            trial.same(list(found.types), listed)
    else:
        function, read = rng.choice(
            [
                (em.probability, lambda p: [p]),
                (em.expoc, lambda found: found.frequencies),
                (em.covariance, lambda found: found.matrix[0]),
            ]
        )
        question, digits = partial(function, problem, n), rng.choice([1, 1, 3, 6, 20])
        exact = list(map(Fraction, read(question(method="enumerate"))))
        with patch.object(comparison_trees, "_WORTH_WINDOWS", 0):
            for found in trial.answers(question, _named(sums, ROUTES), 3, False, digits=digits):
                trial.agree(read(found), exact, digits, signed=function is em.covariance)
