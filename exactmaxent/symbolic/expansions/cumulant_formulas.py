"""The coefficients in the cumulants under the projection, for every problem at once.

Under one constraint they come from the same series as the numbers, with σ = 1. Each coefficient is
free of units, which restores the powers of σ.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mpoly_ctx

from exactmaxent import costs
from exactmaxent.budget import Cost, checkpoint, current
from exactmaxent.display.cells import Math
from exactmaxent.errors import InputError
from exactmaxent.symbolic.expansions.saddle_series import saddle_terms
from exactmaxent.symbolic.expansions.truncated_series import Monomials
from exactmaxent.symbolic.typeset import join, powered, term_sign

_WORK = "The general formulas"


class Formulas(NamedTuple):
    """sympy expressions, indexed by the power of 1/n. Those of `frequencies` are at one letter."""

    frequencies: tuple[Any, ...]
    probability: tuple[Any, ...]
    prefactor: Any


class _Factor(NamedTuple):
    """d, a cumulant of x or one of the overshoot, with the power of the unit of x that it has."""

    symbol: str
    shown: Math
    degree: int


class _Monomial(NamedTuple):
    """coefficient Π factor^power / σ^weight."""

    coefficient: fmpq
    powers: tuple[tuple[_Factor, int], ...]

    @property
    def weight(self) -> int:
        return sum(factor.degree * power for factor, power in self.powers)

    def shown(self, first: bool) -> Math:
        """With the sign that joins it to the term before, unless it is the `first`."""
        above = [powered(factor.shown, power) for factor, power in self.powers]
        below = [powered(Math("sigma", "\\sigma"), self.weight)] if above else []
        top, bottom = abs(self.coefficient.p), self.coefficient.q
        if top != 1 or not above:
            above.insert(0, join(str(top)))
        if bottom != 1:
            below.insert(0, join(str(bottom)))
        text, latex = "*".join(x.text for x in above), " ".join(x.latex for x in above)
        if below:
            divisor = "*".join(x.text for x in below)
            text += f"/({divisor})" if len(below) > 1 else f"/{divisor}"
            latex = f"\\frac{{{latex}}}{{{' '.join(x.latex for x in below)}}}"
        return join(term_sign(self.coefficient < 0, first), Math(text, latex))


def _monomials(order: int, is_tail: bool) -> tuple[list[list[_Monomial]], list[list[_Monomial]]]:
    top, own = 2 * order + 2, range(1, 2 * order + 1 if is_tail else 1)
    factors = [
        _Factor(f"kappa{r}", Math(f"k{r}", rf"\kappa_{{{r}}}"), r) for r in range(3, top + 2)
    ]
    factors += [_Factor(f"nu{r}", Math(f"nu{r}", rf"\nu_{{{r}}}"), r) for r in own]
    ring = fmpq_mpoly_ctx.get([factor.symbol for factor in factors], "lex")
    one, named = ring.constant(1), dict(zip(ring.names(), ring.gens(), strict=True))
    zero, space = one * 0, Monomials(1, top, one)
    named["kappa2"] = one
    cumulants = {r: named.get(f"kappa{r}", zero) / math.factorial(r) for r in range(top + 1)}
    log_sum = {r: named.get(f"nu{r}", zero) * (-1) ** r / math.factorial(r) for r in range(top - 1)}
    ratios, probability = saddle_terms(space, cumulants, [[one]], log_sum, order)
    factors.insert(0, _Factor("d", Math("d", "d_i"), 1))

    def split(polynomial: dict[int, Any]) -> list[_Monomial]:
        return [
            _Monomial(
                coefficient / math.factorial(a),
                tuple((f, int(e)) for f, e in zip(factors, (a, *powers), strict=True) if e),
            )
            for a, part in polynomial.items()
            for powers, coefficient in reversed(list(part.terms()))
        ]

    return [split(ratio) for ratio in ratios], [split({0: term}) for term in probability]


def _under_one(order: int, is_tail: bool) -> Formulas:
    import sympy

    # Hardy and Ramanujan's estimate of the partitions of 2 order, summed over the powers of d.
    # The overshoot's cumulants give each part a second colour.
    terms = math.exp(min(math.pi * math.sqrt(4 * order * (1 + is_tail) / 3), 600))
    terms /= 4 + 40 * order * is_tail
    current().require(
        Cost(3 * terms * costs.SYMBOLIC, 2000 * terms),
        f"{_WORK} to order {order}",
        "ask for a lower order",
    )
    p, sigma, h, delta, multiplier = sympy.symbols("p sigma h delta lambda")
    tail = sympy.exp(-multiplier * delta) / (1 - sympy.exp(-multiplier * h)) if is_tail else 1

    def product(term: _Monomial) -> Any:
        checkpoint(_WORK)
        number = sympy.Rational(int(term.coefficient.p), int(term.coefficient.q))
        powers = (sympy.Symbol(factor.symbol) ** power for factor, power in term.powers)
        return sympy.Mul(number, *powers, sigma**-term.weight)

    ratios, probability = _monomials(order, is_tail)
    return Formulas(
        tuple(p * sympy.Add(*map(product, ratio)) for ratio in ratios),
        tuple(sympy.Add(*map(product, term)) for term in probability),
        h * tail / (sympy.sqrt(2 * sympy.pi) * sigma),
    )


def formulas(dimension: int, order: int, is_tail: bool) -> Formulas:
    """The coefficients up to n^-order under this many independent constraints.

    `is_tail` says that some are inequalities.
    """
    import sympy

    if dimension == 1:
        return _under_one(order, is_tail)
    if dimension and order > 1:
        raise InputError(
            f"Under {dimension} constraints the general formulas end at the first order. "
            "Ask for order=1, or use the numbers in .frequencies and .probability."
        )
    p, h, one = sympy.Symbol("p"), sympy.Symbol("h"), sympy.Integer(1)
    if not dimension:
        zeros = (sympy.Integer(0),) * order
        return Formulas((p, *zeros), (one, *zeros), one)
    a, b, c, r, s, t = sympy.symbols("a b c r s t", integer=True)
    d, w, kappa = map(sympy.IndexedBase, ("d", "W", "kappa"))

    def summed(term: Any, *indices: Any) -> Any:
        return sympy.Sum(term, *((index, 1, dimension) for index in indices))

    norm = summed(w[a, b] * d[a] * d[b], a, b)
    skew = summed(kappa[a, b, c] * w[a, b] * w[c, r] * d[r], a, b, c, r)
    pair = kappa[a, b, c] * kappa[r, s, t]
    correction = (
        summed(kappa[a, b, r, s] * w[a, b] * w[r, s], a, b, r, s) / 8
        - summed(pair * w[a, b] * w[c, r] * w[s, t], a, b, c, r, s, t) / 8
        - summed(pair * w[a, r] * w[b, s] * w[c, t], a, b, c, r, s, t) / 12
    )
    if is_tail:
        mean, covariance = sympy.IndexedBase("nu1"), sympy.IndexedBase("nu2")
        h *= sympy.Symbol("G")
        skew += 2 * summed(w[a, b] * d[a] * mean[b], a, b)
        correction -= summed(kappa[a, b, c] * w[a, b] * w[c, r] * mean[r], a, b, c, r) / 2
        correction -= summed(w[a, b] * (covariance[a, b] + mean[a] * mean[b]), a, b) / 2
    spread = sympy.Determinant(sympy.MatrixSymbol("Sigma", dimension, dimension))
    return Formulas(
        (p, p * (dimension - norm + skew) / 2)[: order + 1],
        (one, correction)[: order + 1],
        h / sympy.sqrt((2 * sympy.pi) ** dimension * spread),
    )


def printed(dimension: int, order: int, is_tail: bool) -> Iterator[Math]:
    """The lines of the formulas for C, a_k and b_k. Each LaTeX form has one & to align on."""
    top = Math("h*G", "h\\,G") if is_tail else Math("h", "h")
    if dimension > 1:
        yield Math(
            f"C = {top.text}/sqrt((2*pi)^{dimension}*det(Sigma))",
            rf"C &= \frac{{{top.latex}}}{{\sqrt{{(2\pi)^{{{dimension}}}\det\Sigma}}}}",
        )
        yield from _first_order(dimension, is_tail) if order else ()
        return
    if is_tail:
        yield Math(
            "G = exp(-lambda*delta)/(1 - exp(-lambda*h)),  nu_r = (-d/dlambda)^r log(G)",
            r"G &= \frac{e^{-\lambda\delta}}{1 - e^{-\lambda h}}, \qquad "
            r"\nu_r = \Bigl(-\frac{\partial}{\partial\lambda}\Bigr)^r \log G",
        )
    yield Math(
        f"C = {top.text}/sqrt(2*pi*sigma^2)", rf"C &= \frac{{{top.latex}}}{{\sqrt{{2\pi\sigma^2}}}}"
    )
    ratios, probability = _monomials(order, is_tail)
    for k in range(1, order + 1):
        yield from _lines(Math(f"a{k}/a0 = ", f"a_{{{k}i}}/a_{{0i}} &= "), ratios[k])
        yield from _lines(Math(f"b{k} = ", f"b_{{{k}}} &= "), probability[k])


def _first_order(dimension: int, is_tail: bool) -> Iterator[Math]:
    yield join(
        Math(
            f"a1/a0 = ({dimension} - W_ab*d_a*d_b + k_abc*W_ab*W_cr*d_r)/2",
            rf"a_{{1i}}/a_{{0i}} &= \tfrac12 ({dimension} - W_{{ab}} d_{{ia}} d_{{ib}}"
            r" + \kappa_{abc} W_{ab} W_{cr} d_{ir})",
        ),
        Math(" + W_ab*d_a*nu_b", r" + W_{ab} d_{ia} \nu_b") if is_tail else "",
    )
    yield Math(
        "b1 = k_abrs*W_ab*W_rs/8 - k_abc*k_rst*(W_ab*W_cr*W_st/8 + W_ar*W_bs*W_ct/12)",
        r"b_1 &= \tfrac18 \kappa_{abrs} W_{ab} W_{rs} - \kappa_{abc} \kappa_{rst}"
        r" (\tfrac18 W_{ab} W_{cr} W_{st} + \tfrac1{12} W_{ar} W_{bs} W_{ct})",
    )
    if is_tail:
        yield Math(
            "    - W_ab*(k_abc*W_cr*nu_r + nu_ab + nu_a*nu_b)/2",
            r"&\quad - \tfrac12 W_{ab} (\kappa_{abc} W_{cr} \nu_r + \nu_{ab} + \nu_a \nu_b)",
        )


def _lines(head: Math, terms: list[_Monomial]) -> Iterator[Math]:
    for start in range(0, len(terms), 4):
        parts = [head if not start else Math("   ", r"&\quad")]
        parts += [term.shown(k == 0) for k, term in enumerate(terms[start : start + 4], start)]
        yield join(*parts)
