"""Exact weights of a curved set that depends on two totals, such as Var[x] <= 2.

`bivariate_series.py` gives the weight of every pair of totals, one row at a time, and the set keeps
some spans of each row. The time grows like n² times the length of a weight. For an urn, the weights
come from `draw_by_draw.py`, which takes n times as long.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate

from flint import fmpz

from exactmaxent.budget import Cost, magnitude
from exactmaxent.costs import BIT, FUNCTION, STEP
from exactmaxent.finite.moment_sums import Drawn, Summation
from exactmaxent.finite.sections import Span
from exactmaxent.finite.sums.bivariate_series import rows, rows_cost
from exactmaxent.finite.sums.completions import draws, exact_plan
from exactmaxent.finite.sums.draw_by_draw import partial_sums, partial_sums_cost
from exactmaxent.finite.totals import totals_of
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.geometry.marginal import Marginal
from exactmaxent.problem.generating_function import PowerOfSum, ProductOfBinomials
from exactmaxent.routes import Plan

Spans = Callable[[int], list[Span]]  # those of the second total that are in the set, by the first


def _shifts(marginal: Marginal, wanted: list[Drawn]) -> list[list[int]]:
    """What the classes that are drawn beforehand add to the two totals."""
    return [[sum(band.values[c] for c in drawn) for band in marginal.bands] for drawn in wanted]


def _within(sums: list[fmpz], spans: list[Span], shift: int) -> fmpz:
    """The weight of the totals that a shift moves into the spans, from their partial sums."""
    ends = ([min(max(end - shift, 0), len(sums) - 1) for end in span] for span in spans)
    return sum((sums[high] - sums[low] for low, high in ends), fmpz(0))


def _of_independent_draws(marginal: Marginal, wanted: list[Drawn], spans: Spans) -> list[fmpz]:
    totals, shifts = [fmpz(0)] * len(wanted), _shifts(marginal, wanted)
    for k, row in enumerate(rows(marginal, marginal.bands, marginal.n - len(wanted[0]))):
        kept = [spans(k + s) if k + s <= marginal.bands[0].high else [] for s, _ in shifts]
        sums = list(accumulate(row.coeffs(), initial=fmpz(0))) if any(kept) else []
        for index, (_, shift) in enumerate(shifts):
            totals[index] += _within(sums, kept[index], shift)
    return totals


def _of_urn(c: int, marginal: Marginal, wanted: list[Drawn], spans: Spans) -> list[fmpz]:
    (outer, inner), totals = marginal.bands, []
    series, length = partial_sums(c, marginal, [inner, outer], wanted), inner.high + 1
    for (first, second), sums in zip(_shifts(marginal, wanted), series, strict=True):
        starts = enumerate(range(0, len(sums) - 1, length), first)
        parts = (_within(sums[at : at + length + 1], spans(k), second) for k, at in starts)
        totals.append(sum(parts, fmpz(0)))
    return totals


def plan(working: WorkingSet, order: int) -> Plan[Summation] | None:
    form = working.law.generating_function
    if not isinstance(form, PowerOfSum | ProductOfBinomials):
        return None
    if working.only_system is not None or not working.systems:
        return None
    if (found := totals_of(working, working.region.condition, 2)) is None:
        return None
    marginal, spans = found.marginal(), cache(partial(found.spans, working.budget))
    (outer, inner), wanted = marginal.bands, draws(marginal, order)
    steps, each = magnitude(outer.high + 1), found.seconds() + 3 * len(wanted) * FUNCTION
    if form.c:
        series = partial_sums_cost(working, marginal, [inner, outer], wanted)
        completions = partial(_of_urn, form.c, marginal, wanted, spans)
    else:
        series = rows_cost(working, marginal, marginal.bands)
        completions = partial(_of_independent_draws, marginal, wanted, spans)
        each += magnitude(inner.high) * (STEP + 4 * working.weight_bits * BIT)
    costs = series, Cost(steps * each, 300 * steps)
    return exact_plan(working, marginal, order, costs, completions)
