"""Finds the split form of a cell: which parts of its formulas are linear, which are functions of
one frequency, and the fewest means on which the rest depends."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

from exactmaxent.formula.calculus import replaced
from exactmaxent.formula.terms import Affine, Apply, Function, Term, apply, frequency, summands
from exactmaxent.geometry.decomposition import Cell
from exactmaxent.geometry.group_entropies import oriented
from exactmaxent.limit.divergences.divergence import Divergence
from exactmaxent.limit.divergences.l_divergence import LDivergence
from exactmaxent.limit.means.orthogonal_means import orthogonalised
from exactmaxent.limit.means.powers import Powers, Separable, powers_of
from exactmaxent.limit.means.split import LikelihoodSplit, Split, SplitConstraint
from exactmaxent.numeric.linear import Row, relations
from exactmaxent.numeric.real import ONE, ZERO, Number, Real

_MAX_MEANS = 60
_FEW_LETTERS = 3  # functions of so few frequencies are better taken as functions of means


def _present(affine: Affine, face: set[int]) -> frozenset[int]:
    return frozenset(i for i, a in affine.slopes.items() if i in face and a != 0)


def _gathered(term: Term) -> Term:
    """Central moments, as polynomials in means: Σ p_i f_i(z) = Σ z^α Σ p_i f_iα."""

    @cache  # nested means share their parts, which a plain recursion would visit m^depth times
    def gather(part: Apply) -> Term:
        return _outermost_gathered(part, lambda arg: gather(arg) if isinstance(arg, Apply) else arg)

    return gather(term) if isinstance(term, Apply) else term


def _outermost_gathered(term: Apply, inside: Callable[[Term], Term]) -> Term:
    parts: list[Term] = []
    weighed: list[tuple[fmpq, int, Function]] = []
    for part in summands(term):
        scale, inner = ONE, part
        match part:
            case Apply("mul", (fmpq() as scale, Apply() as inner)):
                pass
        match inner:
            case Apply("weigh", (Affine(slopes), value)) if (
                function := Function(value)
            ).degree is not None and any(len(a.slopes) > 1 for a in function.inputs):
                weighed.append((scale, next(iter(slopes)), function))
            case _:
                parts.append(part)
    keys = {id(a): tuple(a.slopes.items()) for _, _, f in weighed for a in f.inputs}
    means = list(dict.fromkeys(keys.values()))
    if not 0 < len(means) <= _FEW_LETTERS:
        return replaced(term, {id(arg): inside(arg) for arg in term.args})
    ring: Any = fmpq_mpoly_ctx.get(("z", len(means)))
    columns: dict[Any, dict[int, Number]] = {}
    for scale, i, function in weighed:
        inputs = [ring.gen(means.index(keys[id(a)])) + a.offset for a in function.inputs]
        for powers, c in function.polynomial(inputs).to_dict().items():
            column = columns.setdefault(powers, {})
            column[i] = column.get(i, ZERO) + scale * c
    z = [Affine(dict(key)) for key in means]
    monomials = (
        apply(
            "mul",
            Affine(column),
            *(apply("pow", x, fmpq(k)) for x, k in zip(z, powers, strict=True) if k),
        )
        for powers, column in columns.items()
    )
    return apply("add", *map(inside, parts), *monomials)


def _parts(term: Term, face: set[int], few: int) -> tuple[Term, list[tuple[int, Powers]], Term]:
    """The affine part, the functions of one frequency, and the rest."""
    affine: list[Term] = []
    single: list[tuple[int, Powers, Term]] = []
    rest: list[Term] = []
    tied: set[int] = set()  # frequencies that are among the means in any case
    for part in summands(_gathered(term)):
        inputs = [_present(a, face) for a in Function(part).inputs]
        letters = frozenset[int]().union(*inputs)
        if isinstance(part, fmpq | Real | Affine):
            affine.append(part)
        elif len(letters) == 1 and (powers := powers_of(part, min(letters))) is not None:
            single.append((min(letters), powers, part))
        else:
            rest.append(part)
            tied.update(*(present for present in inputs if len(present) == 1))
    if len({i for i, _, _ in single}) <= few:
        tied = face
    rest += [part for i, _, part in single if i in tied]
    separable = [(i, powers) for i, powers, _ in single if i not in tied]
    return apply("add", Affine({}), *affine), separable, apply("add", ZERO, *rest)


def _row(affine: Affine, letters: Sequence[int]) -> Iterator[Number]:
    return (affine.slopes.get(i, ZERO) for i in letters)


def split(cell: Cell, objective: Divergence, few: int = _FEW_LETTERS) -> Split | None:
    """The cell's constraints in split form, or None if they need too many means.

    The objective is the I- or the L-divergence.
    Functions of one frequency count as functions of means if they cover only `few` letters.
    """
    letters, loose = cell.polytope.face
    face, position = set(letters), {letter: i for i, letter in enumerate(letters)}
    given, rows, fixed = cell.polytope.rows, cell.polytope.face_rows, cell.polytope.fixed
    parts = [_parts(oriented(c), face, few) for c in cell.curved]
    distinct: dict[tuple[Number, ...], list[Affine]] = {}
    for _, _, rest in parts:
        for affine in Function(rest).inputs:
            distinct.setdefault(tuple(_row(affine, letters)), []).append(affine)
            if len(distinct) > 3 * _MAX_MEANS:
                return None
    system: list[Row] = [[ONE] * len(letters), *(rows[j] for j in fixed), *distinct]
    first, dependent = 1 + len(fixed), relations(system)
    free = [k for k in range(first, len(system)) if k not in dependent]
    if len(free) > _MAX_MEANS:
        return None
    in_means: dict[int, Term] = {}
    for k, copies in enumerate(distinct.values(), first):
        shares = dependent.get(k, {k: ONE})
        moving = [apply("mul", shares[j], frequency(a)) for a, j in enumerate(free) if j in shares]
        for affine in copies:
            in_means[id(affine)] = apply("add", affine.offset + shares.get(0, ZERO), *moving)
    kept = [*(j for k, j in enumerate(fixed, 1) if k not in dependent), *loose]
    constraints = [SplitConstraint(given[j], j in loose, rows[j]) for j in kept]
    outers, means = orthogonalised(
        [replaced(rest, in_means) for _, _, rest in parts], [system[k] for k in free]
    )
    for curved, (flat, separable, _), outer in zip(cell.curved, parts, outers, strict=True):
        if not isinstance(flat, Affine):
            raise TypeError("A sum of affine terms must be affine.")
        terms = ((position[i], *term) for i, powers in separable for term in powers.items())
        constraints.append(
            SplitConstraint(
                curved.function,
                curved.relation != "==",
                [a + flat.offset for a in _row(flat, letters)],
                Separable.of(terms, len(letters)),
                outer,
                len(free),
            )
        )
    kind = LikelihoodSplit if isinstance(objective, LDivergence) else Split
    return kind(objective.weights, letters, means, constraints)
