"""`table_test`: Fisher's exact test on a table of any size, and its χ² and G versions."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from flint import arb, fmpq

from exactmaxent.budget import Budget, Cost
from exactmaxent.costs import PROJECTION
from exactmaxent.display.layout import Layout
from exactmaxent.display.progress import tracked
from exactmaxent.errors import InputError, TooExpensiveError, one_of
from exactmaxent.finite.convex.statistic import MAX_LETTERS
from exactmaxent.finite.planning import DEFINITION
from exactmaxent.finite.questions import Digits, optional_digits
from exactmaxent.inference.contingency import small_tables
from exactmaxent.inference.contingency.two_way import TwoWay
from exactmaxent.inference.goodness.outcome import TableTest, with_tail
from exactmaxent.inference.goodness.statistics import KINDS, term_bits
from exactmaxent.numeric.ball import Ball, enclose, is_auto
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.rational import Exact
from exactmaxent.numeric.reading import to_whole
from exactmaxent.problem import crosstabs, inputs, vectors
from exactmaxent.problem.law import Multinomial
from exactmaxent.routes import Plan, Route, choose, named

TablePlan = Plan[Callable[[], Sequence[fmpq | arb]]]

_AUTO_DIGITS = 6  # where more would need the weights in balls


def _plan_small(table: TwoWay, kind: str, _: int | None) -> TablePlan:
    return Plan(small_tables.cost(table), lambda: small_tables.pvalues(table, kind))


def _plan_network(table: TwoWay, kind: str, digits: int | None) -> TablePlan:
    """Its true cost shows only as the columns are added, and each of them can be refused."""

    def run() -> Sequence[fmpq | arb]:
        from exactmaxent.inference.contingency.cell_keys import CellKeys
        from exactmaxent.inference.contingency.near_ties import NearTies
        from exactmaxent.inference.contingency.network import Network
        from exactmaxent.inference.contingency.table_weights import TableWeights

        if len(table.rows) == 1:
            return fmpq(1), fmpq(1, 2)
        # Given the margins, any law of independence orders the tables alike but for χ².
        law = table.fitted if kind == "chi2" else Multinomial((1,) * len(table.counts))
        statistic = KINDS[kind].statistic(law, table.counts)
        unit = 0 if kind == "chi2" else 1 << term_bits(law, table.n)
        network = Network(CellKeys(table, statistic, unit))
        weights = TableWeights(network, NearTies(network, statistic, kind))
        return weights.exact() if digits is None else weights.enclosed(digits)

    return Plan(Cost(len(table.counts) * PROJECTION), run)


NETWORK = Route("network", "network", _plan_network)
ROUTES = [Route("small-table", DEFINITION, _plan_small), NETWORK]


def independence(
    table: TwoWay, kind: str, digits: Digits, method: str | None, budget: Budget
) -> TableTest:
    """The test, under a running budget."""
    wanted = optional_digits(digits)
    if len(table.counts) > MAX_LETTERS:
        raise TooExpensiveError(
            f"The table has {len(table.counts)} cells, and an exact test takes up to "
            f"{MAX_LETTERS}. Merge rare levels."
        )
    if wanted is None:
        budget.require(table.fraction_cost(), "The exact test, in fractions,", "ask for digits")
    plan = cast(TablePlan, choose(named(ROUTES, method), budget, table, kind, wanted))
    if is_auto(digits) and plan.method != DEFINITION and len(table.counts) > 4:
        wanted = _AUTO_DIGITS
        plan = plan._replace(run=_plan_network(table, kind, wanted).run)
    budget.require(
        plan.cost, f"The exact test by the method '{plan.method}'", "leave the method out"
    )
    pvalue, mid = (
        Exact(value, method=plan.method) if wanted is None else Ball(value, wanted, plan.method)
        for value in plan.run()
    )
    freedom, guard = (len(table.rows) - 1) * (len(table.columns) - 1), 6 * table.n.bit_length()
    value, tail = with_tail(
        lambda _: KINDS[kind].deviance(table.fitted, table.counts), freedom, wanted, guard
    )
    if kind == "probability":
        value = Exact(table.probability()) if wanted is None else _probability(table, wanted)
    return TableTest(kind, value, pvalue, mid, tail, freedom, plan.method)


def _probability(table: TwoWay, digits: int) -> Ball:
    def compute(bits: int) -> list[fmpq | arb]:
        if table.fraction_cost().seconds < PROJECTION:
            return [table.probability()]
        with precision(bits + 2 * table.n.bit_length() + 16):
            return [table.log_probability().exp()]

    return enclose(compute, digits)[0]


def _read(table: Any) -> TwoWay:
    if vectors.is_frame(table):
        crosstabs.require_one_reading(table, "table")
    found = crosstabs.crosstab(table, "table")
    shape = crosstabs.shape_of(table, "table") if found is None else list(map(len, found.levels))
    if len(shape) != 2:
        raise InputError(
            f"table has the shape {crosstabs.shape_text(shape)}, but it must have rows and "
            "columns, as in [[7, 2], [3, 9]] or '7,2;3,9'."
        )
    names = found.names if found is not None else (None, None)
    levels = found.levels if found is not None else tuple(tuple(range(size)) for size in shape)
    layout = Layout((names[0] or "row", names[1] or "column"), levels)
    entries = crosstabs.flattened(table, layout, "table", 0).entries
    counts = [
        to_whole(
            k,
            f"The count in row {i // shape[1] + 1} and column {i % shape[1] + 1}",
            0,
            inputs.MAX_N,
        )
        for i, k in enumerate(entries)
    ]
    if not any(counts):
        raise InputError("Every count is 0, so there is nothing to test. Give the observed counts.")
    return TwoWay.of([counts[at : at + shape[1]] for at in range(0, len(counts), shape[1])])


def table_test(
    table: Any,
    *,
    statistic: str = "probability",
    digits: Digits = None,
    method: str | None = None,
    budget: float | None = None,
) -> TableTest:
    """Fisher's exact test that rows and columns are independent, with ties decided exactly.

    Parameters:
        table: the counts, as rows, an array, a crosstab or a dict of dicts.
        statistic: what orders the tables with these margins: "probability", Pearson's "chi2", or
            the ratio "llr".
        digits: give balls with this many proved digits, in place of exact fractions.
            "auto" gives 15 on the smallest tables, and 6 on others.
        method: force "enumerate", which rounds nothing, or "network".
        budget: the seconds allowed, 60 by default.

    >>> em.table_test([[7, 2], [3, 9]]).pvalue
    881/29393
    >>> table = [[1, 3, 10, 6], [2, 3, 10, 7], [1, 6, 14, 12], [0, 1, 9, 11]]
    >>> em.table_test(table, digits=6).pvalue
    0.782685
    """
    one_of("statistic", statistic, KINDS)
    with tracked(budget) as clock:
        return independence(_read(table), statistic, digits, method, clock)
