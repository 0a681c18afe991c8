"""The chance that R = Π p_i^e_i exceeds c, for a Dirichlet p and Σ e_i = 0, in balls.

R is unchanged if independent Y_i ~ Gamma(b_i) stand for the p_i. So X = log(R/c) has the transform
M(s) = E exp(sX) = c^-s Π Γ(b_i + s e_i)/Γ(b_i), wherever every b_i + e_i Re s is positive. For such
a σ > 0 and a period A = 2π/h, Poisson's summation formula gives

    (1/A) Σ_k M(σ + ikh)/(σ + ikh) = Σ_j exp(σjA) P(X > jA),    over all integers k and j.

The term j = 0 is the answer. Those with j < 0 add at most 1/(exp(σA) - 1). For any τ > σ in the
domain, P(X > x) <= M(τ) exp(-τx), so those with j > 0 add at most M(τ)/(exp((τ - σ)A) - 1).

The sum over k is cut at t = kh. Since |Γ(x + iy)/Γ(x)|² = Π_(n>=0) 1/(1 + y²/(x + n)²), |M| falls
beyond t at least like the power -κ, for κ = Σ y_i²/(x_i² + y_i²) at x_i + iy_i = b_i + (σ + it)e_i.
The terms left out therefore add at most |M(σ + it)|/(πκ).
"""

from collections.abc import Sequence

from flint import acb, arb, ctx, fmpq

from exactmaxent import costs
from exactmaxent.budget import Cost, advance, current, magnitude
from exactmaxent.inference.posteriors.integral import WORK

_HALVINGS = 60


def _log_transform(b: Sequence[fmpq], e: Sequence[int], c: fmpq, s: acb) -> acb:
    """log M(s), less its constant term."""
    return sum(((k + s * a).lgamma() for k, a in zip(b, e, strict=True)), -s * arb(c).log())


def _slope(b: Sequence[fmpq], e: Sequence[int], c: fmpq, s: arb) -> arb:
    """That of log M. At 0 it is the mean of X."""
    return sum((a * (k + s * a).digamma() for k, a in zip(b, e, strict=True)), -arb(c).log())


def _saddle(b: Sequence[fmpq], e: Sequence[int], c: fmpq, edge: arb) -> arb:
    """A σ in (0, edge) near the minimum of M(σ)/σ, where the terms cancel least."""
    low, high = edge / 2**_HALVINGS / (1 + edge), edge - (edge / 8).min(1)
    for _ in range(_HALVINGS):
        middle: arb = (low * high).sqrt().mid()
        low, high = (low, middle) if _slope(b, e, c, middle) * middle > 1 else (middle, high)
    return middle


def _upper_tail(b: Sequence[fmpq], e: Sequence[int], c: fmpq) -> arb:
    edge = arb(min(k / -a for k, a in zip(b, e, strict=True) if a < 0))
    sigma, at_zero = _saddle(b, e, c, edge), _log_transform(b, e, c, acb(0))
    tau = (2 * sigma).min((sigma + edge) / 2).mid()
    if not 0 < sigma < tau < edge:  # the precision is too low
        return arb(0, 1)

    def transform(s: acb) -> acb:
        return (_log_transform(b, e, c, s) - at_zero).exp()

    peak, further = transform(acb(sigma)).real, transform(acb(tau)).real
    error = peak * arb(2) ** -ctx.prec  # it only steers the choice of A and t
    period = (-error.log() / sigma).max((further / error).log() / (tau - sigma)).mid()
    h, total, terms = 2 * arb.pi() / period, peak / sigma, 1

    def beyond(t: arb) -> arb:
        """The most that the terms after t add."""
        kappa = sum(1 / (1 + ((x + sigma * a) / (a * t)) ** 2) for x, a in zip(b, e, strict=True))
        return abs(transform(acb(sigma, t))) / (arb.pi() * kappa)

    while (left_out := beyond(terms * h)) > error:
        terms += 1 + terms // 4
    gamma = 20 * costs.FUNCTION + ctx.prec * costs.multiplication(ctx.prec)
    current().require(
        Cost(magnitude(terms) * len(b) * gamma),
        WORK,
        "ask for fewer digits",
        "use a larger alpha for the letters that were not seen",
    )
    for k in range(1, terms + 1):
        advance(WORK, steps=0)
        s = acb(sigma, k * h)
        total += 2 * (transform(s) / s).real
    aliased = 1 / (sigma * period).expm1() + further / ((tau - sigma) * period).expm1()
    return total / period + arb(0, (left_out + aliased).upper())


def tail(b: Sequence[fmpq], e: Sequence[int], c: fmpq) -> tuple[int, arb]:
    """P(R > c) as 0 or 1 plus a ball, so that a chance near 1 keeps its distance from 1.

    No e_i may be 0, and c is positive.
    """
    if _slope(b, e, c, arb(0)) > 0:
        return 1, -_upper_tail(b, [-a for a in e], 1 / c)
    return 0, _upper_tail(b, e, c)
