"""The range of the parameters on which a form holds, as few and simple inequalities as may be.

A condition g > 0 holds wherever each factor of g keeps the sign that it has at the given values.
The factors in one symbol alone give it an interval, between their nearest roots.
"""

from collections.abc import Callable, Iterable
from itertools import combinations, permutations
from typing import Any, NamedTuple

import sympy

from exactmaxent.display.cells import Math
from exactmaxent.formula.comparisons import MIRRORED
from exactmaxent.formula.interruption import interruptible
from exactmaxent.symbolic.forms.valuation import WORK, Valuation, expanded, vanishes
from exactmaxent.symbolic.typeset import RELATIONS, join


class CoincidenceError(Exception):
    """What holds at the given values of the parameters does not hold near them."""


class Bound(NamedTuple):
    """`smaller` `relation` `greater`, for the relation "<", "<=" or "!="."""

    smaller: Any
    relation: str
    greater: Any

    def in_sympy(self) -> Any:
        return sympy.Rel(self.smaller, self.greater, self.relation, evaluate=False)


def _is_positive(factor: Any) -> bool:
    """Whatever real values its symbols have. A polynomial in one e^x is tested for roots."""
    reals = {s: sympy.Dummy(real=True) for s in factor.free_symbols if not s.is_real}
    if factor.xreplace(reals).is_positive:
        return True
    units = {x.args[0].as_coeff_Mul()[1] for x in factor.atoms(sympy.exp)}
    polynomial = factor.as_poly(sympy.exp(*units)) if len(units) == 1 else None
    if polynomial is None or not polynomial.domain.is_ZZ or polynomial.degree() > 24:
        return False
    return bool(polynomial.LC() > 0 and not polynomial.count_roots(0, None))


def _real_roots(factor: Any) -> list[Any] | None:
    """Those of a polynomial in one symbol, if they have short formulas."""
    symbol, *others = factor.free_symbols
    polynomial = None if others else factor.as_poly(symbol)
    if polynomial is None:
        return None
    if polynomial.degree() == 1:
        return [-polynomial.nth(0) / polynomial.nth(1)]
    if not all(c.is_Rational for c in polynomial.coeffs()):
        return None
    roots = interruptible(polynomial.real_roots, WORK)
    return None if any(root.has(sympy.CRootOf) for root in roots) else roots


def _as_bound(factor: Any, relation: str) -> Bound:
    """0 < factor, with its negative terms moved to the left."""
    terms = sympy.Add.make_args(factor)
    smaller = -sympy.Add(*(term for term in terms if term.could_extract_minus_sign()))
    return Bound(smaller, relation, factor + smaller)


def _follows(factor: Any, known: list[Any]) -> bool:
    """Whether it is a constant of at least 0 plus one known positive formula, or two."""
    sums = [*known, *(a + b for a, b in combinations(known[:12], 2))]
    if any((gap := factor - x).is_number and gap.is_nonnegative for x in sums):
        return True
    signs = {x: sympy.Dummy(positive=True) for x in known if x.is_Symbol}
    return _is_positive(factor.xreplace(signs))


def _signed_factors(
    at: Valuation, positive: Iterable[Any], nonnegative: Iterable[Any]
) -> dict[Any, str]:
    """Factors that are not negative at the given values, each with how 0 must compare to it."""
    found: dict[Any, str] = {}
    for relation, conditions in (("<", positive), ("<=", nonnegative)):
        for condition in dict.fromkeys(conditions):
            if not condition.free_symbols or _is_positive(condition):
                continue
            number, powers = at.factors(condition)
            zeros = [f for f in powers if not at.sign(f)]
            if zeros and (relation == "<" or zeros[1:] or powers[zeros[0]] != 1):
                raise CoincidenceError
            for factor, power in powers.items():
                factor = -factor if number < 0 and factor in zeros else factor
                if factor.free_symbols and not _is_positive(factor) and found.get(factor) != "<":
                    found[factor] = relation if power > 0 else "<"
    return found


def valid_range(
    at: Valuation, positive: Iterable[Any], nonnegative: Iterable[Any], nonzero: Iterable[Any]
) -> list[Bound]:
    """Bounds under which all the conditions hold, and which the given values meet."""
    ends: dict[tuple[Any, int], tuple[Any, str]] = {}  # by symbol and side
    others: dict[Any, str] = {}
    for factor, relation in _signed_factors(at, positive, nonnegative).items():
        if (roots := _real_roots(factor)) is None:
            others[factor] = relation
        for root in roots or ():
            (symbol,) = factor.free_symbols
            side = at.sign(root - symbol) or -at.sign(factor.diff(symbol))
            old, _ = ends.setdefault((symbol, side), (root, relation))
            if (lead := side * at.sign(old - root)) > 0 or (lead == 0 and relation == "<"):
                ends[symbol, side] = root, relation
    bounds = [
        Bound(symbol, relation, end) if side > 0 else Bound(end, relation, symbol)
        for (symbol, side), (end, relation) in sorted(
            ends.items(), key=lambda e: (str(e[0][0]), e[0][1])
        )
    ]
    bounds += [_as_bound(factor, relation) for factor, relation in others.items()]
    for bound in sorted(bounds, key=lambda b: -len(str(b))):
        rest = [b for b in bounds if b is not bound]
        gap, strict = (
            bound.greater - bound.smaller,
            [b.greater - b.smaller for b in rest if b.relation == "<"],
        )
        weak = [b.greater - b.smaller for b in rest if b.relation == "<="]
        if _follows(gap, strict + [x + y for x in weak for y in strict][:40]):
            bounds = rest
    known = [b.greater - b.smaller for b in bounds if b.relation == "<"]
    factors = (f for x in dict.fromkeys(nonzero) for f in at.factors(x)[1] if f.free_symbols)
    for factor in dict.fromkeys(factors):
        if not at.sign(factor):
            raise CoincidenceError
        if _is_positive(factor) or _follows(expanded(factor), known):
            continue
        roots = _real_roots(factor)
        if roots is None or not all(
            _is_outside(at, next(iter(factor.free_symbols)), x, ends) for x in roots
        ):
            left, right = sorted(_as_bound(factor, "!=")[::2], key=lambda x: x.is_number)
            if roots is not None and len(roots) == 1:
                left, right = next(iter(factor.free_symbols)), roots[0]
            bounds.append(Bound(left, "!=", right))
    return bounds


def _is_outside(
    at: Valuation, symbol: Any, root: Any, ends: dict[tuple[Any, int], tuple[Any, str]]
) -> bool:
    """Whether the root lies outside the interval that `ends` give the symbol."""
    side = at.sign(root - symbol)
    if (symbol, side) not in ends:
        return False
    end, relation = ends[symbol, side]
    return side * at.sign(root - end) > 0 or (relation == "<" and vanishes(root - end))


def chained(bounds: list[Bound], show: Callable[[Any], Math]) -> list[Math]:
    """The bounds in print, with a < x and x < b as a < x < b."""
    chains = [[bound] for bound in bounds]
    for _ in bounds:
        for low, high in permutations(chains, 2):
            middle = low[-1].greater
            if (
                middle == high[0].smaller
                and not middle.is_number
                and "!=" not in (low[0].relation, high[0].relation)
            ):
                low += high
                chains.remove(high)
                break
    return [
        join(show(first.greater), RELATIONS[MIRRORED[first.relation]], show(first.smaller))
        if not rest and first.smaller.is_number
        else join(
            show(first.smaller),
            *(join(RELATIONS[b.relation], show(b.greater)) for b in (first, *rest)),
        )
        for first, *rest in chains
    ]
