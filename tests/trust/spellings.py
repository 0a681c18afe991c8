"""One set, written in several ways, must give one projection and one verdict.

A set is a union of conjunctions of plain comparisons. Their levels come from a coarse grid, so that
pieces touch, shrink to points and vanish, and the edges of domains pass through the minimisers.
"""

from fractions import Fraction

import exactmaxent as em
from exactmaxent.budget import current
from exactmaxent.theorems.hypotheses import concentration_findings
from exactmaxent.theorems.limits import Limit

# Each is the same set as its key, for |u| <= 3 and any frequencies a and b. j is a's letter.
SPELLINGS = {
    "{u} >= 0": [
        "sqrt({u}) <= 9",
        "sqrt({u}) >= 0",
        "sqrt({u}) + {a}^2 <= 9",
        "sqrt({u} + 4) >= 2",
        "sqrt({u} + 4) >= sqrt(4 - {u})",
        "log({u} + 4) >= log(4)",
        "log({u} + 5) >= log(5 - {u})",
        "exp({u}) >= 1",
        "{u}/(1 + {a}) >= 0",
        "4/(4 + {u}) <= 1",
        "{u}/(1 + {a}) + {u}/(2 + {b}) >= 0",
        "abs({u}) <= {u}",
        "min({u}, 1 + {a}^2) >= 0",
        "max({u}, -1 - {a}^2) >= 0",
        "{u}*log({u}) <= 9",
        "{u}^1.5 + exp({a}) > 0",
        "E[x*sqrt({u})] <= 9",
        "E[log(p)] + sqrt({u}) <= 9",
        "not sqrt({u}) + sin({a}) > 9",
        "sum(p*({u} >= 0)) >= 1",
    ],
    "{u} > 0": [
        "log({u}) <= 9",
        "log({u}) + {a}^2 <= 9",
        "not log({u}) > 9",
        "1/{u} > 0",
        "1/sqrt({u}) >= 1/9",
        "1/sqrt({u}) + {a}^2 >= 1/9",
        "sqrt({u}) > 0",
        "sqrt({u}) + sqrt({u}*(1 + {a})) > 0",
        "{u}/abs({u}) >= 0",
        "sum((x == {j})*({u} > 0)) == 1",
        "min(log({u}), {a}) <= 9",
    ],
    "{u} == 0": [
        "sqrt({u}) + sqrt(-{u}) <= 1",
        "sqrt(-{u}^2) + {a}^2 <= 9",
        "abs({u}) <= 0",
        "sum(x*({u} != 0)) < 1",
        "exp({u}) == 1",
        "log(1 + {u}^2) <= 0",
        "{u}/(1 + {a}^2) == 0",
        "log({u} + 5) == log(5 - {u})",
    ],
    "({a} > 0 and {u} >= 0)": [
        "({a} > 0 and sqrt({a}*{u}) <= 9)",
        "({a} > 0 and sqrt({a}*{u}) + {b}^2 <= 9)",
        "{u}/{a} >= 0",
        "log({a}) + sqrt({u}) <= 9",
    ],
    "({a} == 0 or {u} >= 0)": [
        "sqrt({a}*{u}) <= 9",
        "sqrt({a}*{u}) + {b}^2 <= 9",
        "E[sqrt({u} + 9*(x != {j}))] <= 9",
        "E[abs(sqrt({u} + 9*(x != {j})) - 1)] <= 9",
    ],
    "{a} <= {c}": [
        "I(x == {j}, p) >= log(1/({c}))",
        "min(I(x == {j}, p), 2*I(x == {j}, p)) >= log(1/({c}))",
        "max(I(x == {j}, p), I(x == {j}, p)/2) >= log(1/({c}))",
        "({a} == 0 or 1/{a} >= 1/({c}))",
    ],
    "{a} == 0": [
        "1/I(x == {j}, p) == 0",
        "{a}*log(0*{b}) <= 1",
        "E[log(x != {j})] <= 1",
        "sum(p > 0 and x == {j}) == 0",
        "({a} <= 0 and max(I(x == {j}, p), I(x > 0, p)) >= 1)",
    ],
}
STEPS = 100  # after which a search is given up
_SHARES = [6, 5, 2, 2, 2, 1, 1]
_LEVELS = [Fraction(k, 4) for k in range(4)] + [Fraction(3, 5)]


def _comparison(rng, size):
    """The plain form of one comparison, and the words that fill it."""
    (i, k), j = rng.sample(range(1, size + 1), 2), rng.randint(1, size)
    level = rng.choice(_LEVELS)
    value = rng.choice([f"p{i}"] * 6 + [f"p{i} - p{k}"] * 2 + [f"2*p{i}*p{k}", f"p{i}^2 + p{k}^2"])
    u = f"({value} - {level})" if rng.random() < 0.6 else f"({level} - ({value}))"
    words = {"u": u, "a": f"p{j}", "b": f"p{k}", "j": j, "c": rng.choice(_LEVELS[1:])}
    return rng.choices(list(SPELLINGS), _SHARES)[0], words


def written(rng):
    """Weights, counts, and two formulas for one set, of which the first is plain."""
    size = rng.choice([2, 3, 3, 3, 4])
    pieces = [
        [_comparison(rng, size) for _ in range(rng.choice([1, 2, 2, 3]))]
        for _ in range(rng.choice([1, 1, 2]))
    ]

    def formula(spell):
        parts = ((spell(plain).format(**words) for plain, words in piece) for piece in pieces)
        return " or ".join(f"({' and '.join(part)})" for part in parts)

    q = [rng.choice([1, 1, 2, 3, "sqrt(2)"]) for _ in range(size)]
    counts = [rng.choice([0, 1, 1, 2]) for _ in range(size - 1)] + [1]
    rng.shuffle(counts)
    return q, counts, formula(str), formula(lambda plain: rng.choice(SPELLINGS[plain]))


def _answer(ask):
    """What is claimed as proved, or None."""
    try:
        with current().probe(STEPS).running():
            return ask()
    except (em.EmptySetError, em.InputError) as error:
        if isinstance(error, em.InputError) and "probability" not in str(error):
            raise
        return "empty"
    except (em.TooExpensiveError, em.UndecidedError):
        return None


def _points(limit, letters):
    if not limit.proved:
        return None
    points = getattr(limit, "members", None) or limit.points
    shown = {tuple(round(float(p[i]), 11) for i in letters) for p in points}
    return sorted(shown), getattr(limit, "dimension", 0)


def _projection(problem, _):
    return _points(em.iprojection(problem), range(problem.size))


def _likelihood(problem, counts):
    limit = em.lprojection(em.Model(range(1, problem.size + 1), problem.where), counts)
    return _points(limit, limit.observed if limit.dimension else range(problem.size))


def _verdict(problem, _):
    found = concentration_findings(Limit(problem, None)).verdict
    return None if found == "undecided" else found


def check(trial):
    q, counts, plain, where = written(trial.rng)
    question = trial.rng.choice([_projection, _likelihood, _verdict])
    spelt = trial.state(em.Problem, counts, plain, weights=q, where=where)
    problem = em.Problem(weights=q, where=plain)
    trial.same(list(em.types(spelt, 4)), list(em.types(problem, 4)))
    expected = _answer(lambda: question(problem, counts))
    if found := expected and _answer(lambda: question(spelt, counts)):
        trial.same(found, expected)
    else:
        trial.unanswered += 1
