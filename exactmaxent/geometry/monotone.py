"""A bound on a monotone function of a term, or on a ratio, as bounds on the terms inside.

Distances are often roots of sums over the letters, and entropies logarithms of them. The fast
routes recognise the sums.
"""

from collections.abc import Callable, Sequence

from flint import fmpq

from exactmaxent.formula.comparisons import MIRRORED, SIGNS
from exactmaxent.formula.signs import SignAnalysis, Signs, signs_of
from exactmaxent.formula.terms import Affine, Apply, Term, apply, minus, summands
from exactmaxent.numeric.real import ONE, ZERO, Number, Real, simplified

Bound = tuple[Term, str]  # a term, and its relation to 0


def _on_simplex(positive: int | None = None) -> SignAnalysis:
    """Signs on all distributions, or on those in which one letter occurs."""

    def narrow(term: Affine | Apply, signs: Signs) -> Signs:
        if not isinstance(term, Affine):
            return signs
        if any(-1 in signs_of(a) for a in (term.offset, *term.slopes.values())):
            return signs
        surely = term.offset, ZERO if positive is None else term.slopes.get(positive, ZERO)
        return signs - ({-1, 0} if any(signs_of(a) == {1} for a in surely) else {-1})

    return SignAnalysis(narrow)


def _has_domain(term: Term, relation: str, size: int) -> bool:
    """Whether the term is surely >= 0, or > 0, on the simplex. Some letter always occurs."""
    if not (signs := _on_simplex()(term)) <= {0, 1}:
        return False
    if relation == ">=" or 0 not in signs:
        return True
    occurring = set()
    for part in summands(term):
        leaves = part.walk() if isinstance(part, Apply) else ()
        letters = {i for leaf in leaves if isinstance(leaf, Affine) for i in leaf.slopes}
        if len(letters) == 1 and _on_simplex(*letters)(part) == {1}:
            occurring |= letters
    return len(occurring) == size


def isolated(gap: Term, relation: str) -> tuple[Sequence[Term], str, Term] | None:
    """`gap relation 0` as Π factors `relation` level, for an affine or constant level."""
    flat = Affine({})
    match gap:
        case Apply("add", (Affine() as flat, gap)):
            pass
        case Apply("add"):
            return None
    scale: Number = ONE
    factors: Sequence[Term] = (gap,)
    match gap:
        case Apply("mul", (fmpq() | Real() as scale, *factors)):
            pass
    if (side := signs_of(scale)) not in ({1}, {-1}):
        return None
    offset: Term = flat if any(a != 0 for a in flat.slopes.values()) else flat.offset
    return (
        factors,
        relation if side == {1} else MIRRORED[relation],
        apply("mul", -1 / scale, offset),
    )


def cleared(
    gap: Term, relation: str, is_wanted: Callable[[Term], bool]
) -> list[tuple[Bound, Bound]] | None:
    """`gap relation 0` times a divisor: for each sign of it, the product's bound and that sign.

    None if there is no divisor that is wanted. One that is must never be infinite.
    """
    factors, relation, level = isolated(gap, relation) or ((), relation, ZERO)
    for k, factor in enumerate(factors):
        match factor:
            case Apply("inv", (divisor,)) if is_wanted(divisor):
                product = apply("mul", ONE, *factors[:k], *factors[k + 1 :])
                if level != 0:
                    product = minus(product, apply("mul", level, divisor))
                sides = (">", relation), ("<", MIRRORED[relation])
                return [((product, own), (divisor, side)) for side, own in sides]
    return None


def undone(gap: Term, relation: str) -> tuple[list[Bound], list[Bound]] | None:
    """`gap relation 0` with an outer root, logarithm or exponential undone. None if it has none.

    It is the same as all the bounds together. The second list has those that state the domain.
    """
    match isolated(gap, relation) if relation != "!=" else None:
        case [Apply(op, args)], relation, fmpq() | Real() as level:
            inner, power, side = args[0], args[-1], signs_of(level)
        case _:
            return None
    root = power if op == "pow" and isinstance(power, fmpq) and power.q > 1 else ZERO
    if op == "log":
        target, domain = apply("exp", level), ">"
    elif op == "exp" and side == {1}:
        target, domain = apply("log", level), None
    elif root > 0 and side == {-1}:
        return ([], [(inner, ">=")]) if 1 in SIGNS[relation] else ([(ONE, "<")], [])
    elif root > 0 and side in ({0}, {1}):
        target, domain = apply("pow", level, 1 / root), ">="
    elif root < 0 and side == {1}:
        target, domain, relation = apply("pow", level, 1 / root), ">", MIRRORED[relation]
    else:
        return None
    target = simplified(target) if isinstance(target, Real) else target
    edges = [(inner, domain)] if domain and -1 in SIGNS[relation] else []
    return [(minus(inner, target), relation)], edges


def inverted(gap: Term, relation: str, size: int) -> list[Bound] | None:
    """Bounds that together say `gap relation 0` on the simplex of `size` letters.

    They undo an outer root, logarithm, exponential or reciprocal. None if there is none.
    """
    if (found := undone(gap, relation)) is not None:
        return [*found[0], *(edge for edge in found[1] if not _has_domain(*edge, size))]
    match isolated(gap, relation) if relation != "!=" else None:
        case [Apply("inv", (inner,))], relation, fmpq() | Real() as level:
            if signs_of(level) == {1} and _has_domain(inner, ">", size):
                return [(minus(inner, 1 / level), MIRRORED[relation])]
    return None
