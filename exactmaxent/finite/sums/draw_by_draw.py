"""Exact weights of an urn under several linear constraints, one draw after another.

The urn has a_i balls of colour i, and adds c balls at each draw.
With the constraints' totals packed into the exponent of u, let a colour contribute Y_i = u^e_i.
The weights f_N(u) of N draws have the generating function F = Π (1 - c|c| Y_i z)^(-a_i/c). Drawing
a colour beforehand divides F by its 1 - c|c| Y_i z, and with U_i for those coefficients,

    N f_N = |c| Σ a_i Y_i U_i(N - 1),    U_i(N) = f_N + c|c| Y_i U_i(N - 1).

The time grows like n^(r+1) times the length of a weight for r constraints, and linearly in the
number of letters.
"""

from collections.abc import Iterator
from itertools import accumulate

from flint import fmpz, fmpz_poly

from exactmaxent.budget import Cost, advance, magnitude
from exactmaxent.costs import BIT, FLINT_ENTRY, FUNCTION, STEP
from exactmaxent.finite.moment_sums import Drawn, Summation, empty_plan
from exactmaxent.finite.sums.completions import draws, exact_plan
from exactmaxent.finite.sums.packing import (
    MAX_BANDS,
    arranged,
    box_sum,
    box_sums_cost,
    packed,
    packed_length,
)
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry.marginal import Band, Marginal
from exactmaxent.problem.generating_function import ProductOfBinomials
from exactmaxent.routes import Plan


def partial_sums(
    c: int, marginal: Marginal, bands: list[Band], wanted: list[Drawn]
) -> Iterator[list[fmpz]]:
    """For each completion, the partial sums from 0 of its weights at the packed totals."""
    last = marginal.n - len(wanted[0])
    radixes, shifts = packed(bands, marginal.n)
    length = (bands[-1].high + 1) * radixes[-2]  # the last total never falls again
    singles = [(i,) for i in range(len(shifts))]
    series = dict.fromkeys([(), *singles, *wanted], fmpz_poly([1]))
    for count in range(1, last + 1):
        advance("The generating function", (count / last) ** 2)
        moved = {
            drawn: terms.truncate(max(length - shifts[drawn[-1]], 0)).left_shift(shifts[drawn[-1]])
            for drawn, terms in series.items()
            if drawn
        }
        terms = (moved[i] * (abs(c) * a) for i, a in zip(singles, marginal.weights, strict=True))
        series[()] = sum(terms, fmpz_poly()) / count
        for drawn, term in moved.items():
            series[drawn] = series[drawn[:-1]] + (term if c == 1 else term * (c * abs(c)))
    for drawn in wanted:
        yield list(accumulate(series[drawn].coeffs(), initial=fmpz(0)))


def partial_sums_cost(
    working: WorkingSet, marginal: Marginal, bands: list[Band], wanted: list[Drawn]
) -> Cost:
    length = magnitude(bands[-1].high + 1) * packed_length(bands[:-1], marginal.n)
    bits = working.weight_bits
    held = len(marginal.classes) + (len(wanted) if len(wanted[0]) > 1 else 0)
    each = 4 * FUNCTION + length * ((6 if bits > 62 else 1) * FLINT_ENTRY + 2 * bits * BIT)
    seconds = magnitude(marginal.n) * held * each + 3 * len(wanted) * length * STEP
    return Cost(seconds, (2.4 * held + 7) * length * (bits / 8 + 40))


def plan(working: WorkingSet, order: int) -> Plan[Summation] | None:
    if not isinstance(form := working.law.generating_function, ProductOfBinomials):
        return None
    if (marginal := working.marginal) is None or not 2 <= len(marginal.bands) <= MAX_BANDS:
        return None
    bands = arranged(marginal)[::-1]
    if any(band.low > band.high for band in bands):
        return empty_plan(working, order)
    wanted, radixes = draws(marginal, order), packed(bands, marginal.n)[0]

    def completions() -> list[fmpz]:
        return [
            box_sum(sums, [band.after(drawn) for band in bands], radixes)
            for drawn, sums in zip(
                wanted, partial_sums(form.c, marginal, bands, wanted), strict=True
            )
        ]

    costs = (
        partial_sums_cost(working, marginal, bands, wanted),
        box_sums_cost(0, len(wanted), bands),
    )
    return exact_plan(working, marginal, order, costs, completions)
