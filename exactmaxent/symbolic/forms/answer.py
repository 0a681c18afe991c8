"""The form of a solved problem, with its range, checked against the certified solver there."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import sympy
from flint import arb

from exactmaxent.errors import EmptySetError, InputError
from exactmaxent.formula.comparisons import SIGNS
from exactmaxent.formula.sympy_balls import sympy_ball
from exactmaxent.limit.iprojection import iprojection
from exactmaxent.limit.quadratic_point import exact_entries
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.precision import possible_signs, precision
from exactmaxent.problem.problem import Problem
from exactmaxent.symbolic.checks import require
from exactmaxent.symbolic.forms.solvable_laws import solved
from exactmaxent.symbolic.forms.solved_problem import (
    SolvedBall,
    SolvedPolytope,
    SolvedProblem,
    solved_problem,
)
from exactmaxent.symbolic.forms.tilted_law import Form, TiltedLaw
from exactmaxent.symbolic.forms.validity import Bound, CoincidenceError, valid_range
from exactmaxent.symbolic.forms.valuation import enclosed, in_primes

_CHECK = "The closed form"
_MOST_GUESSED = 40  # letters on which exact numbers are sought where no structure gives them
_SHARES = [sympy.Rational(k, 100) for k in (1, 25, 60, 99)]  # of the way to an end of the range
_MULTIPLES = [sympy.Rational(k, 8) for k in (-8, 1, 5, 13, 40)]


class Answer(NamedTuple):
    """`form` is None if no route found one. `points` counts the values at which it was tested."""

    solved: SolvedProblem
    law: TiltedLaw
    form: Form | None
    bounds: list[Bound]
    points: int = 0

    @property
    def divergence(self) -> Any:
        """I(p‖q), where the form has -H(p) if the problem is one of maximum entropy."""
        s, least = self.solved, self.form and self.form.divergence
        if not s.is_entropic or least is None:
            return least
        for term in () if least.has(*s.lambdas) else sympy.Add.make_args(least):
            if isinstance(term, sympy.log):
                return least - term + s.at.log(s.problem.size * term.args[0])
        return in_primes(least + sympy.log(s.problem.size))


def _law(s: SolvedProblem) -> TiltedLaw:
    kept = [s.constraints[j] for j in s.kept]
    return TiltedLaw(
        [sympy.S.One if s.is_entropic else s.data.q[i] for i in s.letters],
        [[c.values[i] for i in s.letters] for c in kept],
        [c.target for c in kept],
        [s.lambdas[j] for j in s.kept],
        s.at,
    )


def _mixture(s: SolvedBall) -> Form:
    """(1 - λ) I(p‖q) + λ Σ p log(p/r) = -log Z at the mixture, and the second sum is the radius."""
    (a,), q, at = s.lambdas, s.data.q, s.at
    total = sympy.Add(*s.mixture)
    logs = [at.log(x / r) for x, r in zip(q, s.r, strict=True)]
    reach = (1 - a) * sympy.Add(*map(sympy.Mul, s.mixture, logs)) / total - sympy.log(total)
    nearest, farthest = -at.log(sympy.Add(*s.r)), sympy.Add(*map(sympy.Mul, q, logs))
    return Form(
        "mixture",
        [x / total for x in s.mixture],
        [a],
        -(sympy.log(total) + a * s.radius) / (1 - a),
        [s.radius - nearest, farthest - s.radius, *q, *s.r],
        {a: s.constraints[0].curvature * reach},
    )


def _slacks(s: SolvedProblem, form: Form) -> Iterator[Any]:
    """Those of the inequalities that do not bind."""
    for c in (s.constraints[j] for j in s.loose if j not in s.kept):
        mean = sympy.Add(*(c.values[i] * x for i, x in zip(s.letters, form.p, strict=True)))
        yield c.side * (mean - c.target)


def _signs(s: SolvedProblem, law: TiltedLaw, form: Form) -> Iterator[Any]:
    """Formulas with the signs of the multipliers of the inequalities that bind."""
    for j in () if isinstance(s, SolvedBall) else (j for j in s.loose if j in s.kept):
        c = s.constraints[j]
        if len(s.kept) == 1:  # the mean rises with λ, from that of q
            yield c.side * (c.target - law.mean(0, law.q) / sympy.Add(*law.q))
        else:
            a = form.multipliers[s.kept.index(j)]
            scale, rest = a.as_independent(sympy.log, as_Add=False)
            yield c.side * (scale * (rest.args[0] - 1) if isinstance(rest, sympy.log) else a)


def _range(s: SolvedProblem, law: TiltedLaw, form: Form) -> list[Bound]:
    """Bounds on the parameters within which the form is defined, and is the projection."""
    parts = sympy.Tuple(*form.p, *form.multipliers, form.divergence)
    unknown = set(form.means)
    nonzero = [x.base for x in parts.atoms(sympy.Pow) if x.exp.is_negative and not x.has(*unknown)]
    arguments = [x.args[0] for x in parts.atoms(sympy.log) if not x.has(*unknown)]
    # With roots in it, an argument is a ratio of frequencies, which are positive in any case.
    positive = [x for x in arguments if all(k.exp.is_Integer for k in x.atoms(sympy.Pow))]
    nonzero = [x for x in nonzero if all(k.exp.is_Integer for k in x.atoms(sympy.Pow))]
    ordered = (sorted(x, key=sympy.default_sort_key) for x in (positive, nonzero))
    # Where a slack vanishes, a set with a strict inequality may be empty.
    slacks = list(_slacks(s, form))
    is_open = any(c.relation in ("<", ">") for c in s.constraints)
    return valid_range(
        s.at,
        [*form.positive, *next(ordered), *(slacks if is_open else ())],
        [*_signs(s, law, form), *(() if is_open else slacks)],
        [*form.nonzero, *next(ordered)],
    )


def _inside(bounds: Sequence[Bound], at: Mapping[Any, arb]) -> bool:
    """Bounds on a multiplier are passed over while it has no value."""
    for smaller, relation, greater in bounds:
        if (gap := smaller - greater).free_symbols <= set(at):
            value = sympy_ball(gap, at)
            if not value.is_finite() or not possible_signs(value, value) <= set(SIGNS[relation]):
                return False
    return True


def _trials(s: SolvedProblem, bounds: Sequence[Bound]) -> Iterator[dict[Any, Any]]:
    """Each parameter in turn moves towards the ends of its range, and then stays where it went."""
    point = {x: s.at.values[x] for x in s.data.parameters.values()}
    for symbol, value in list(point.items()):
        gaps = ((b.greater - b.smaller).xreplace({**point, symbol: symbol}) for b in bounds)
        lines = [g for g in gaps if g.has(symbol) and g.diff(symbol).is_number]
        ends = [-g.xreplace({symbol: sympy.S.Zero}) / g.diff(symbol) for g in lines]
        moves = [end + share * (value - end) for end in ends if end.is_number for share in _SHARES]
        moves += [(value or 1) * multiple for multiple in _MULTIPLES]
        shortened = (sympy.Rational(f"{float(x):.6g}") for x in moves if abs(x) < 1e300)
        with precision(256):
            unknown = [None] * len(s.kept)
            inside = [
                x
                for x in dict.fromkeys(shortened)
                if _inside(bounds, _with_roots(s, point | {symbol: x}, unknown))
            ]
        # The search on a curved set takes far longer than the solver on a polytope.
        for x in inside if s.problem.region().kind == "polytope" else inside[1::5]:
            yield point | {symbol: x}
        point[symbol] = inside[min(2, len(inside) - 1)] if inside else value


def _agrees(
    s: SolvedProblem, form: Form, at: dict[Any, arb], result: Any, roots: Sequence[Ball | None]
) -> None:
    """Raise FalseStepError unless the form, at these balls, overlaps the solver's result."""
    pairs = [*zip(form.p, (result.p[i] for i in s.letters), strict=True)]
    offset = sympy.log(s.problem.size) if s.is_entropic else 0
    pairs += [
        (form.divergence + offset, result.divergence),
        *zip(form.multipliers, roots, strict=True),
    ]
    for formula, value in pairs:
        ball = enclosed(formula, at)
        require(value is None or (ball.is_finite() and ball.overlaps(value.arb())), _CHECK)
    for j in s.kept:
        if s.lambdas[j] in form.means:
            gap = enclosed(form.means[s.lambdas[j]] - s.constraints[j].target, at)
            require(gap.is_finite() and gap.contains(0), _CHECK)


def _with_roots(
    s: SolvedProblem, point: Mapping[Any, Any], roots: Sequence[Ball | None]
) -> dict[Any, arb]:
    at = {symbol: sympy_ball(value, {}) for symbol, value in point.items()}
    at |= {symbol: sympy_ball(total, at) for symbol, total in s.data.totals.items()}
    return at | {s.lambdas[j]: a.arb() for j, a in zip(s.kept, roots, strict=True) if a is not None}


def _tested(s: SolvedProblem, form: Form, bounds: Sequence[Bound], across: bool) -> int:
    """The number of points at which the form agrees with the solver. It raises at any other."""
    with precision(4 * s.result.divergence.digits + 1024):
        _agrees(s, form, _with_roots(s, s.at.values, s.roots), s.result, s.roots)
    count = 1
    for point in _trials(s, bounds) if across else ():
        try:
            problem = s.problem.at(**{x.name: v for x, v in point.items()})
        except InputError:  # such as entries of q that no longer sum to 1
            continue
        try:
            result = iprojection(problem, digits=20)
        except EmptySetError:  # only a bound on a multiplier can have let the point through
            require(any((b.greater - b.smaller).has(*s.lambdas) for b in bounds), _CHECK)
            continue
        written = [j for j, c in enumerate(s.constraints) if c.source is not None]
        given = (
            dict(zip(written, result.multipliers, strict=True))
            if len(written) == len(result.multipliers)
            else {}
        )
        roots = [given.get(j) for j in s.kept]
        if isinstance(s, SolvedBall):
            roots = [a if a is None else s.share(a) for a in roots]
        with precision(1024):
            at = _with_roots(s, point, roots)
            if result.proved and set(form.means) <= set(at) and _inside(bounds, at):
                _agrees(s, form, at, result, roots)
                count += 1
    return count


def _of(s: SolvedProblem, across: bool) -> Answer:
    law = _law(s)

    def guess() -> list[Any] | None:
        parts = sympy.Tuple(*law.q, *law.targets, *(x for row in law.rows for x in row))
        if parts.free_symbols or not isinstance(s, SolvedPolytope) or len(law.q) > _MOST_GUESSED:
            return None
        exact = exact_entries(s.divergence, s.plane)
        return None if exact is None else [sympy.sympify(exact[i]) for i in s.letters]

    form: Form | None
    if isinstance(s, SolvedBall):
        form = _mixture(s)
    elif not s.kept and not s.is_entropic and len(s.letters) == s.problem.size:
        form = Form("prior", law.q, [], sympy.S.Zero, law.q, {})
    else:
        form = solved(law, guess)
    if form is None:
        return Answer(s, law, None, [])
    bounds = [b for b in _range(s, law, form) if s.data.varies(b.greater - b.smaller)]
    return Answer(s, law, form, bounds, _tested(s, form, bounds, across))


def answer(problem: Problem, digits: int, spread: Sequence[str] = ()) -> Answer | None:
    """None for a set that is neither a polytope nor the ball of a divergence.

    Where the given values are a coincidence, such as the end of a range, the parameters are held.
    """
    for free in (set(problem.settings), set()):
        try:
            s = solved_problem(problem, digits, free, spread)
            return None if s is None else _of(s, across=not spread)
        except CoincidenceError:
            continue
    raise InputError(
        "Symbolic data need independent equalities and a solution with no zeros, since which "
        "constraints bind depends on the numbers. Write those that bind with ==, leave the others "
        "out, and choose means strictly inside their range."
    )
