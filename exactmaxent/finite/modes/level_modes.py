"""MaxProb outside a convex region, or between two levels of its statistic.

Write s(k) for minus the log weight and t(k) for the statistic; both are sums over letters. The
types with s <= U lie in a box, as s is convex. Those above a level c also have s - μ (t - c) <= U
for any μ >= 0, which is again a sum over letters, convex or not, and narrows the box. Two halves of
the alphabet are then paired within it. U rises until enough types are found below it.
"""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

from exactmaxent.budget import Cost, advance, magnitude
from exactmaxent.costs import ARRAY_ENTRY, FUNCTION
from exactmaxent.finite.convex.count_ranges import box_below, minimiser_of
from exactmaxent.finite.convex.recognition import shell_of, statistic_of
from exactmaxent.finite.convex.statistic import Statistic
from exactmaxent.finite.count_bounds import Box, tightened, width
from exactmaxent.finite.modes.convex_modes import is_log_concave, surprises
from exactmaxent.finite.modes.ranking import ranked
from exactmaxent.finite.modes.ties import Types
from exactmaxent.finite.rounded_table import ROUNDING
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.problem.law import Counts
from exactmaxent.routes import Plan

_WORK = "The search for modes"
_MAX_LETTERS = 40
_SLACK = 2.0**-40  # of the size of the terms, which covers the rounding of floats many times over

Levels = Sequence[tuple[Statistic, tuple[int, int, int]]]


class _KeyTables(NamedTuple):
    """Keys for s and t over a box. Its types in the set have low <= Σ t <= high.

    The keys of s sum to within `error` of it, and the box holds every type up to the `limit`.
    """

    box: Box
    s: dict[int, Any]
    t: dict[int, Any]
    low: int
    high: int
    limit: int
    error: int


def _tables(surprise: Statistic, levels: Levels, box: Box) -> _KeyTables:
    from exactmaxent.finite.convex.array_halves import KEY_BITS, short_keys

    s, limit, error = short_keys(surprise, box)
    low, high = -2 << KEY_BITS, 2 << KEY_BITS
    for statistic, (below, _, above) in levels:
        t, level, doubt = short_keys(statistic, box)
        low, high = low if below else level - doubt, high if above else level + doubt
    return _KeyTables(box, s, t, low, high, limit + error, error)


def _losses(tables: _KeyTables, n: int) -> tuple[float, dict[int, Any]]:
    """A lower bound on Σ s over the set, and what each count adds to it at least.

    Any multipliers μ of the level and ν of the sum n give a bound. μ is found by bisection.
    """
    import numpy as np

    spare, letters = n - sum(span.start for span in tables.box.values()), list(tables.box)
    s, t = ([keys[i].astype(float) for i in letters] for keys in (tables.s, tables.t))
    best, ends = (0.0, s), [-15.0, 15.0]
    for _ in range(45):
        mu = math.sinh(middle := sum(ends) / 2)
        level, rows = (
            tables.low if mu > 0 else tables.high,
            [a - mu * b for a, b in zip(s, t, strict=True)],
        )
        slopes = np.sort(np.concatenate([[0.0], *map(np.diff, rows)])[len(rows[0]) > 1 :])
        nu = slopes[min(spare, len(slopes) - 1)]  # it about makes the least terms sum to n
        rows = [row - nu * np.arange(len(row)) for row in rows]
        size = sum(
            a.max() + abs(mu) * b.max() + abs(nu) * len(a) for a, b in zip(s, t, strict=True)
        )
        bound = sum(row.min() for row in rows) + mu * level + nu * spare
        bound -= _SLACK * (size + abs(mu * level))
        if bound > best[0]:
            best = bound, rows
        reached = sum(b[row.argmin()] for b, row in zip(t, rows, strict=True))
        ends[int(reached > level)] = middle
    return best[0], {i: row - row.min() for i, row in zip(letters, best[1], strict=True)}


class _LevelSearch:
    """The `top` best types of the set whose keys are at most a limit, with all near ties."""

    def __init__(
        self, working: WorkingSet, levels: Levels, tables: _KeyTables, top: int, limit: int
    ) -> None:
        self._working, self._levels, self._tables, self._top = working, levels, tables, top
        self.limit, self.is_complete = limit, False
        self._best: list[int] = []  # a heap of the negated keys
        self._found: list[tuple[int, Counts]] = []

    @property
    def types(self) -> list[Counts]:
        return [counts for key, counts in self._found if key <= self.limit]

    def _offer(self, key: int, counts: Counts) -> None:
        if not all(shares[t.sign(counts) + 1] for t, shares in self._levels):
            return
        self._found.append((key, counts))
        (heapq.heappush if len(self._best) < self._top else heapq.heappushpop)(self._best, -key)
        if (
            len(self._best) == self._top
            and (tied := 2 * self._tables.error - self._best[0]) <= self.limit
        ):
            self.limit, self.is_complete = tied, True

    def _pairs(self, own: Any, partners: Any) -> Iterator[tuple[int, int]]:
        """The positions of the pairs within the limit, in two flat columns tagged by t."""
        import numpy as np

        from exactmaxent.finite.convex.partners import Partners

        order, low, high = partners.tags.argsort(kind="stable"), self._tables.low, self._tables.high
        keys = partners.keys[order]
        lows, highs = Partners.within(partners.tags[order], high - own.tags, high - low)
        none = [np.iinfo(np.int64).max // 4]
        from_here = np.concatenate([np.minimum.accumulate(keys[::-1])[::-1], none])
        up_to_here = np.concatenate([none, np.minimum.accumulate(keys)])
        bounds = own.keys + np.maximum(from_here[lows], up_to_here[highs])
        hopeful = ((bounds <= self.limit) & (lows < highs)).nonzero()[0]
        for i in hopeful[bounds[hopeful].argsort()]:
            if bounds[i] > self.limit:
                return
            advance(_WORK)
            fits = lows[i] + (keys[lows[i] : highs[i]] <= self.limit - own.keys[i]).nonzero()[0]
            yield from ((int(i), int(order[j])) for j in fits[keys[fits].argsort()])

    def run(self, box: Box) -> None:
        import numpy as np

        from exactmaxent.finite.convex.array_halves import Halves, KeyedTerms, half_sizes

        working, tables, (stored, formed) = self._working, self._tables, half_sizes(box)
        cost = Cost(15 * sum(formed) * ARRAY_ENTRY, 300 * sum(stored))
        working.budget.require(cost, f"MaxProb at n = {working.n}", "use a smaller n")

        def column(i: int) -> KeyedTerms:
            cut = slice(*(end - tables.box[i].start for end in (box[i].start, box[i].stop)))
            return KeyedTerms(tables.s[i][cut], np.ones(width(box[i])), tables.t[i][cut])

        halves = Halves(working, box, {i: column(i) for i in box})
        for t, u in halves.totals():
            if (blocks := halves.blocks(t, u, self.limit)) is None:
                continue
            own, partners = (block.terms.mapped(np.ravel) for block in blocks)
            for i, j in self._pairs(own, partners):
                if (key := int(own.keys[i] + partners.keys[j])) <= self.limit:
                    self._offer(key, halves.counts(blocks, i, j))


def _below(
    working: WorkingSet, levels: Levels, tables: _KeyTables, top: int, gap: float
) -> _LevelSearch:
    """The search up to the limit of the tables. It starts `gap` above the lower bound."""
    (bound, losses), limit = _losses(tables, working.n), -1
    search = _LevelSearch(working, levels, tables, top, limit)
    while limit < tables.limit and not search.is_complete and bound <= tables.limit:
        limit, gap = min(int(bound + gap) + 1, tables.limit), 4 * gap
        search = _LevelSearch(working, levels, tables, top, limit)
        kept = [
            (loss <= (limit - bound) * (1 + _SLACK) + 1024).nonzero()[0] for loss in losses.values()
        ]
        spans = [span[k[0] : k[-1] + 1] for span, k in zip(tables.box.values(), kept, strict=True)]
        if (found := tightened(spans, working.n)) is not None:
            search.run(dict(zip(tables.box, found, strict=True)))
    return search


def _ranks(working: WorkingSet, levels: Levels, top: int) -> list[Types]:
    law, n = working.law, working.n
    terms, bits = surprises(working)
    surprise = Statistic({i: table.__getitem__ for i, table in terms.items()}, {}, 0, ROUNDING)
    start = minimiser_of(working, surprise).counts
    least = sum(terms[i][k] for i, k in start.items())
    most = sum(max(terms[i][0], terms[i][law.most(i, n)]) for i in terms) + surprise.tolerance
    room = 1 << bits
    while True:
        surprise = replace(surprise, level=least + room)
        box = cast(Box, box_below(working, minimiser_of(working, surprise)))
        entries = sum(map(magnitude, map(width, box.values())))
        cost = Cost(25 * entries * FUNCTION, 300 * entries)
        working.budget.require(cost, f"MaxProb at n = {n}", "use a smaller n")
        tables = _tables(surprise, levels, box)
        # The box is sure to hold only the types whose keys are two errors below the limit.
        tables = tables._replace(limit=tables.limit - 2 * tables.error * (surprise.level <= most))
        gap = max(tables.limit, 1) * (1 << bits) / room / 2
        search = _below(working, levels, tables, top, gap)
        if search.is_complete or surprise.level > most:
            return ranked(search.types, law, top)
        room += room // 2


def plan(working: WorkingSet, top: int) -> Plan[Callable[[], list[Types]]] | None:
    size = len(working.letters)
    if (
        not is_log_concave(working)
        or not 1 < size <= _MAX_LETTERS
        or working.only_system is not None
    ):
        return None
    if (side := statistic_of(working)) is None:
        levels = shell_of(working)
    else:
        below, _, above = side[1]
        levels = [side] if above and not below else None
    if levels is None:
        return None
    # The size of the last box is unknown. Each is priced before it is searched.
    cost = Cost((size * (5000 + 5 * magnitude(working.n)) + 100 * top) * FUNCTION)
    return Plan(cost, partial(_ranks, working, levels, top))
