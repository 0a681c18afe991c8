"""A bound on a monotone function of a term, as a bound on that term.

Distances are often roots of sums over the letters, and entropies logarithms of them. The fast
routes recognise the sums.
"""

from flint import fmpq

from exactmaxent.formula.comparisons import MIRRORED, SIGNS
from exactmaxent.formula.signs import SignAnalysis, Signs, signs_of
from exactmaxent.formula.terms import Affine, Apply, Term, apply, minus, summands
from exactmaxent.numeric.real import ONE, ZERO, Number, Real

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


def _outer(gap: Term, relation: str) -> tuple[Apply, str, Number] | None:
    """The bound as g `relation` level, for a single operation g."""
    match gap:
        case Apply("add", (Affine(slopes, offset), Apply() as outer)) if not slopes:
            scale: Number = ONE
            match outer:
                case Apply("mul", (fmpq() | Real() as factor, Apply() as inner)):
                    scale, outer = factor, inner
            if (side := signs_of(scale)) in ({1}, {-1}):
                return outer, relation if side == {1} else MIRRORED[relation], -offset / scale
    return None


def inverted(gap: Term, relation: str, size: int) -> list[Bound] | None:
    """Bounds that together say `gap relation 0`, with an outer root, power or logarithm undone.

    None if there is no such function. `size` is the number of letters.
    """
    if relation == "!=" or (found := _outer(gap, relation)) is None:
        return None
    outer, relation, level = found
    is_positive, domain = signs_of(level) == {1}, None
    match outer:
        case Apply("log", (inner,)):
            target, domain = apply("exp", level), ">"
        case Apply("exp", (inner,)) if is_positive:
            target = apply("log", level)
        case Apply("pow", (inner, fmpq() as power)) if is_positive and power > 0 and power.q > 1:
            target, domain = apply("pow", level, 1 / power), ">="
        case Apply("inv", (inner,)) if is_positive and _has_domain(inner, ">", size):
            target, relation = 1 / level, MIRRORED[relation]
        case _:
            return None
    bounds = [(minus(inner, target), relation)]
    if domain and -1 in SIGNS[relation] and not _has_domain(inner, domain, size):
        bounds.append((inner, domain))
    return bounds
