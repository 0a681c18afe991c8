"""Recognising a set as one side of a level of a convex statistic that is a sum over letters."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import product
from operator import itemgetter
from typing import Any

from flint import arb, fmpq, fmpq_mpoly_ctx

from exactmaxent.finite.addends import Addend, addends, typical_size
from exactmaxent.finite.convex.statistic import MAX_LETTERS, Statistic
from exactmaxent.finite.entropic import tables
from exactmaxent.finite.rounded_table import ROUNDING, RoundedTable
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.formula import values
from exactmaxent.formula.calculus import signature
from exactmaxent.formula.comparisons import SIGNS
from exactmaxent.formula.terms import Affine, Apply, Entropic, Function, apply, summands
from exactmaxent.formula.values import Special
from exactmaxent.geometry import sets
from exactmaxent.geometry.sets import Curved, Linear
from exactmaxent.geometry.system import System
from exactmaxent.numeric import real
from exactmaxent.numeric.arithmetic import whole_multiple
from exactmaxent.numeric.precision import log2_bound, precision
from exactmaxent.numeric.real import ONE
from exactmaxent.problem.law import Counts, SeparableLaw

_MAX_QUADRATIC_LETTERS = 100


def _exact_side(function: Function, side: int, n: int, counts: Counts) -> int:
    return side * (values.side(function.exact_at(counts, n)) or 0)


def _entropic(function: Function, working: WorkingSet) -> tuple[int, Statistic] | None:
    """An entropy, a divergence or an irrational mean, with the sign that makes it convex."""
    form = function.entropic
    if isinstance(function.term, Affine) and function.term.slopes and function.degree is None:
        form = Entropic(1, function.term, {})
    if form is None:
        return None
    n, found = working.n, tables(form, working.region.size, working.n)
    terms = {i: found[i].__getitem__ for i in working.letters}
    kinds = {i: (form.affine.slopes.get(i, 0), *form.terms.get(i, ())) for i in terms}

    side = partial(_exact_side, function, form.side, n)
    return form.side, Statistic(terms, kinds, -found[-1][0], ROUNDING, side)


def _curving(function: Function, working: WorkingSet) -> tuple[int, Statistic] | None:
    """Any sum over the letters whose terms are proved to be all convex, or all concave.

    A term may be infinite at a count of 0, as those of I(q, p) are. There it gets a finite value
    that keeps it convex, and that puts every type above the level.
    """
    n, found = working.n, addends(function, working.n)
    if found is None or (letters := found.by_letter()) is None or found.is_steep():
        return None
    kinds = {i: letters[i].shape if i in letters else () for i in working.letters}
    shapes = {addend.shape: addend for i, addend in letters.items() if i in kinds}
    unseen = [addend.exact(0) for i, addend in letters.items() if i not in kinds]
    constant = values.add(found.constant, *unseen)
    with precision(64 + 2 * n.bit_length()):
        curvatures = {shape: addend.curvature() for shape, addend in shapes.items()}
        if isinstance(constant, Special) or set(curvatures.values()) - {0} not in ({1}, {-1}):
            return None
        side = next(filter(None, curvatures.values()))
        for shape, addend in shapes.items():
            if isinstance(first := addend.exact(0), Special):
                if values.side(first) != side:
                    return None
            elif curvatures[shape] and not side * addend.second_difference(1) > 0:
                return None
        # On 1..n, a convex term is within 5 times its greatest size at the ends and the middle.
        total = 5 * len(kinds) * arb((1, typical_size(found, n)))
        # All moderate levels get one unit, so that two of them can bound a shell.
        size = max(log2_bound(x) for x in (64 * total, total + abs(real.ball(constant))))

    def term(addend: Addend, k: int) -> arb:
        is_infinite = not k and isinstance(addend.exact(0), Special)
        return arb((1, size + 2)) if is_infinite else side * addend.ball(k)

    bits = 3 * n.bit_length() + 62 - size
    rounded = {shape: RoundedTable(partial(term, a), bits) for shape, a in shapes.items()}
    rounded[()] = RoundedTable(lambda _: arb(0), bits)
    level = RoundedTable(lambda _: -side * real.ball(constant), bits)[0]
    terms = {i: rounded[kind].__getitem__ for i, kind in kinds.items()}
    # Unlike shapes, signatures can be compared between two functions.
    written = {shape: signature(a.function.term, defaultdict(int)) for shape, a in shapes.items()}
    signed = {i: (side, written.get(kind)) for i, kind in kinds.items()}
    return side, Statistic(terms, signed, level, ROUNDING, partial(_exact_side, function, side, n))


def _parabola(a: int, b: int, k: int) -> int:
    return (a * k + b) * k


def _quadratic(function: Function, working: WorkingSet) -> tuple[int, Statistic] | None:
    """A polynomial of degree up to 2 with no mixed terms, whose squares all have one sign."""
    letters, n = working.letters, working.n
    if function.degree not in (1, 2) or len(letters) > _MAX_QUADRATIC_LETTERS:
        return None
    ring = fmpq_mpoly_ctx.get(("k", len(letters)))
    counts = dict(zip(letters, ring.gens(), strict=True))

    def form(affine: Any) -> Any:
        terms = (counts[i] * a / n for i, a in affine.slopes.items() if i in counts)
        return sum(terms, ring.constant(affine.offset))

    coefficients = function.polynomial(list(map(form, function.inputs))).to_dict()
    if any(sum(map(bool, powers)) > 1 for powers in coefficients):
        return None
    wanted = [tuple(d * (i == j) for j in letters) for d in (2, 1) for i in letters]
    *whole, constant = whole_multiple(
        coefficients.get(powers, fmpq(0)) for powers in (*wanted, (0,) * len(letters))
    )
    squares, slopes = whole[: len(letters)], whole[len(letters) :]
    if min(squares) < 0 < max(squares):
        return None
    side = -1 if min(squares) < 0 else 1
    kinds = {i: (side * a, side * b) for i, a, b in zip(letters, squares, slopes, strict=True)}
    terms = {i: partial(_parabola, *kind) for i, kind in kinds.items()}
    return side, Statistic(terms, kinds, -side * constant)


def _kinked(slope: int, lines: tuple[tuple[int, int], ...], k: int) -> int:
    return slope * k + max(a * k + b for a, b in lines)


def _piecewise(function: Function, working: WorkingSet) -> tuple[int, Statistic] | None:
    """A sum with one maximum of linear terms for each of some letters, such as Σ |p_i - q_i|.

    With minima in their place, it is concave.
    """
    affine, *parts = summands(function.term)
    if not isinstance(affine, Affine) or not affine.is_rational():
        return None
    kinks: dict[int, list[Any]] = {}
    sides = set()
    for part in parts:
        scale: Any = ONE
        match part:
            case Apply("mul", (fmpq() as factor, inner)) if factor != 0:
                scale, part = factor, inner
        if not isinstance(part, Apply) or part.op not in ("max", "min"):
            return None
        options: Any = [apply("add", Affine({}), apply("mul", scale, arg)) for arg in part.args]
        if not all(isinstance(option, Affine) and option.is_rational() for option in options):
            return None
        letters = {i for option in options for i in option.slopes}
        if len(letters) != 1 or letters & kinks.keys() or not letters <= set(working.letters):
            return None
        kinks[letters.pop()] = options
        sides.add(1 if (part.op == "max") == (scale > 0) else -1)
    if len(sides) != 1:
        return None
    lines: list[Any] = [affine, *(f for options in kinks.values() for f in options)]
    side = sides.pop()
    unit = side * math.lcm(*(int(x.q) for f in lines for x in (f.offset, *f.slopes.values())))

    def line(f: Any, i: int) -> tuple[int, int]:
        return int(f.slopes.get(i, 0) * unit), int(f.offset * unit * working.n)

    kinds = {
        i: (line(affine, i)[0], tuple(line(f, i) for f in kinks.get(i, [Affine({})])))
        for i in working.letters
    }
    terms = {i: partial(_kinked, *kind) for i, kind in kinds.items()}
    return side, Statistic(terms, kinds, -line(affine, 0)[1])


def _alone(condition: sets.Condition) -> sets.Condition | None:
    """The one constraint to which a condition comes down, or None if it has none or several."""
    if isinstance(condition, sets.All):
        parts = [part for part in condition.parts if not _is_true(part)]
    elif isinstance(condition, sets.Any):
        parts = list(condition.parts)
    else:
        return condition
    return _alone(parts[0]) if len(parts) == 1 else None


def _is_true(condition: sets.Condition) -> bool:
    return isinstance(condition, sets.All) and all(map(_is_true, condition.parts))


def confined(statistic: Statistic, system: System, inequality: bool) -> Statistic | None:
    """The statistic restricted to a system of one equality and bounds on counts, or else None."""
    bounds = system.limits
    if system.coupling:
        fits = inequality and len(system.coupling) == 1 and not system.equalities
        return replace(statistic, bounds=bounds, inequality=system.coupling[0]) if fits else None
    if not system.equalities:
        return replace(statistic, bounds=bounds)
    (row, total), *more = system.equalities
    least = min(0, *row.values())
    row = {i: row.get(i, 0) - least for i in system.letters}
    target = total - least * system.n
    return None if more else replace(statistic, row=row, target=target, bounds=bounds)


def statistic_of(
    working: WorkingSet, *, inequality: bool = False
) -> tuple[Statistic, tuple[int, int, int]] | None:
    """The set's statistic, and whether it holds the types below, at and above the level.

    None if the set is not of this kind. It may have one linear `inequality`, if that is allowed.
    """
    if working.region.size > MAX_LETTERS or not isinstance(working.law, SeparableLaw):
        return None
    first, system = _alone(working.region.condition), None
    if first is None and len(working.systems) == 1:
        (system,) = working.systems
        first = _alone(sets.All(system.others))
    if not isinstance(first, Curved | Linear):
        return None
    forms = (
        form(first.function, working) for form in (_entropic, _quadratic, _piecewise, _curving)
    )
    if (found := next(filter(None, forms), None)) is None:
        return None
    below, at, above = (int(found[0] * sign in SIGNS[first.relation]) for sign in (-1, 0, 1))
    statistic = (
        found[1] if system is None else None if above else confined(found[1], system, inequality)
    )
    return None if statistic is None else (statistic, (below, at, above))


def shell_of(working: WorkingSet) -> list[tuple[Statistic, tuple[int, int, int]]] | None:
    """For a set between two levels of one statistic, `statistic_of` each, the lower first.

    The two have the same terms, so their levels are in one unit.
    """
    pieces = working.region.pieces
    if len(pieces) != 1 or pieces[0].linear or len(pieces[0].others) != 2:
        return None
    sides = (statistic_of(working.where(part)) for part in pieces[0].others)
    match found := sorted(filter(None, sides), key=itemgetter(1)):
        case [(inner, (0, _, 1)), (outer, (1, _, 0))] if inner.kinds == outer.kinds:
            # Equal kinds may still be rounded to different units, or differ by a constant.
            pairs = product(inner.terms.items(), (0, 1, working.n))
            same = all(term(k) == outer.terms[i](k) for (i, term), k in pairs)
            return found if same and inner.level + inner.tolerance < outer.level else None
    return None
