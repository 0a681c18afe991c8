"""Functions of one frequency p that are sums of terms c p^a (log p)^k.

Where a formula of this kind is defined at p = 0, its value there is its limit. So what convexity
proves for 0 < p <= 1 holds on the faces of the simplex too.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import add, mul
from typing import TypeAlias

from flint import arb, fmpq

from exactmaxent.formula.terms import Affine, Apply, Term
from exactmaxent.numeric import real
from exactmaxent.numeric.real import ONE, ZERO, Number, Real
from exactmaxent.numeric.rounding import PerPrecision

Monomial: TypeAlias = tuple[fmpq, int]  # a and k
Powers: TypeAlias = dict[Monomial, Number]

_MAX_TERMS = 12
CONSTANT = ZERO, 0


class _OtherKind(Exception):
    """The term is not a short sum of powers."""


def _collected(terms: Iterable[tuple[Monomial, Number]]) -> Powers:
    found: Powers = {}
    for monomial, c in terms:
        found[monomial] = found.get(monomial, ZERO) + c
    if len(found) > _MAX_TERMS:
        raise _OtherKind
    return {monomial: c for monomial, c in found.items() if c != 0}


def _sum(*parts: Powers) -> Powers:
    return _collected(term for part in parts for term in part.items())


def _product(f: Powers, g: Powers) -> Powers:
    return _collected(((a + b, k + j), c * d) for (a, k), c in f.items() for (b, j), d in g.items())


def _single(f: Powers) -> tuple[Number, fmpq]:
    """c and a, if f is c p^a with c > 0."""
    if len(f) == 1:
        (((a, k), c),) = f.items()
        if not k and real.sign(c) > 0:
            return c, a
    raise _OtherKind


def _power(f: Powers, exponent: fmpq) -> Powers:
    if exponent.q == 1 and 0 <= exponent < _MAX_TERMS:
        return reduce(_product, [f] * int(exponent), {CONSTANT: ONE})
    c, a = _single(f)
    if (scale := real.power(c, exponent)) is None:
        raise _OtherKind
    return {(a * exponent, 0): scale}


def _log(f: Powers) -> Powers:
    c, a = _single(f)
    return _collected([(CONSTANT, real.log(c)), ((ZERO, 1), a)])


def _read(term: Term, letter: int) -> Powers:
    match term:
        case fmpq() | Real():
            return _collected([(CONSTANT, term)])
        case Affine(slopes, offset):
            return _collected([(CONSTANT, offset), ((ONE, 0), slopes.get(letter, ZERO))])
        case Apply("pow", (base, fmpq() as exponent)):
            return _power(_read(base, letter), exponent)
        case Apply(op, args):
            parts = [_read(arg, letter) for arg in args]
            match op:
                case "add":
                    return _sum(*parts)
                case "mul":
                    return reduce(_product, parts)
                case "inv":
                    return _power(parts[0], -ONE)
                case "log":
                    return _log(parts[0])
                case "relative" if not parts[0] and _single(parts[1]):
                    return {}
                case "relative":
                    return _product(parts[0], _log(_product(parts[0], _power(parts[1], -ONE))))
                case "weigh" if all(a > 0 for a, _ in _product(*parts)):
                    return _product(*parts)  # it is 0 at p = 0, and so must be its limit
    raise _OtherKind


def powers_of(term: Term, letter: int) -> Powers | None:
    """A term in which all other frequencies are 0, if it is of this kind."""
    try:
        return _read(term, letter)
    except _OtherKind:
        return None


class Separable:
    """Σ φ_i(p_i), as a column of coefficients for each monomial."""

    def __init__(self, columns: Mapping[Monomial, Sequence[Number]], size: int) -> None:
        self.columns, self._size = columns, size
        self.balls = PerPrecision(lambda: {key: real.balls(c) for key, c in columns.items()})

    @classmethod
    def of(cls, terms: Iterable[tuple[int, Monomial, Number]], size: int) -> "Separable":
        """From each term's position among the letters, its monomial and its coefficient."""
        columns: dict[Monomial, list[Number]] = {}
        for i, monomial, c in terms:
            if c != 0:
                if monomial not in columns:
                    columns[monomial] = [ZERO] * size
                columns[monomial][i] += c
        return cls(columns, size)

    def derivative(self, shift: int = 0) -> "Separable":
        """p^shift φ'."""
        terms = (
            (i, (a - 1 + shift, power), c * factor)
            for (a, k), column in self.columns.items()
            for power, factor in ((k, a), (k - 1, fmpq(k)))
            if factor
            for i, c in enumerate(column)
        )
        return Separable.of(terms, self._size)

    def __call__(self, logs: Sequence[arb], p: Sequence[arb]) -> list[arb]:
        """Each φ_i(p_i), for p = exp(logs)."""
        total = [arb(0)] * self._size
        for (a, k), column in self.balls().items():
            terms: Iterable[arb] = column
            if a:
                terms = map(mul, terms, p if a == 1 else ((y * a).exp() for y in logs))
            for _ in range(k):
                terms = map(mul, terms, logs)
            total = list(map(add, total, terms))
        return total


def least(parts: Iterable[tuple[arb, Separable]], size: int) -> arb:
    """A lower bound on Σ weight φ_i(p) over the parts, for every letter and 0 < p <= 1."""
    columns: dict[Monomial, list[arb]] = {}
    for weight, part in parts:
        for monomial, column in part.balls().items():
            known = columns.get(monomial, [arb(0)] * size)
            columns[monomial] = [b + weight * c for b, c in zip(known, column, strict=True)]
    bounds = [arb(0)] * size
    for (a, k), column in columns.items():
        for i, c in enumerate(column):
            if (k or a < 0) and not (-1) ** k * c >= 0:
                return arb.neg_inf()
            if not k:
                bounds[i] += c.min(arb(0)) if a > 0 else c
    return min(map(arb.lower, bounds))
