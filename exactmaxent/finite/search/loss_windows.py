"""Every feasible point whose loss is within a gap, by dynamic programming.

`dual_simplex.py` defines the loss. A bound on it, the gap, confines each variable to a window
around its peak. Two sweeps over the windows keep the least loss for each partial sum of the
constraints, packed into one integer, and meet in the middle. The slacks of inequalities are read
off where they meet.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from operator import itemgetter, mul
from typing import NamedTuple, TypeAlias

from exactmaxent.budget import Budget
from exactmaxent.finite import memory
from exactmaxent.finite.search.dual_simplex import WORK, DualSimplex, Variable
from exactmaxent.geometry.marginal import Band, partition

_MANY_GROUPS = 4
_Window: TypeAlias = list[tuple[int, int]]  # (loss, total - peak), by increasing loss


class GraphStep(NamedTuple):
    """One layer of a graph: the edges (total, next node) that leave each node."""

    variable: Variable
    edges: dict[int, list[tuple[int, int]]]
    losses: dict[int, int]  # of each total


Graph: TypeAlias = list[GraphStep]  # its paths run from the node 0 to the node 0


class TooWide(Exception):
    """The windows hold too many combinations for the effort allowed, or for the memory."""


class _Pass(NamedTuple):
    variable: Variable
    moves: list[tuple[int, int, int]]  # loss, change in the packed sum, total
    before: dict[int, int]


class _Place(NamedTuple):
    """Whether a variable `closes` its group, and then the `draws` that the group's peaks lack."""

    closes: bool
    draws: int | None = None


class _Digit(NamedTuple):
    """One row in the packed sum. Less `least`, its value must lie from `low` to `high`."""

    row: int
    least: int
    span: int
    need: int  # the value at which the row holds with equality
    low: int
    high: int
    cost: int  # of each unit of slack


class _Join(NamedTuple):
    loss: int
    left: int
    right: int
    slack_loss: int


def _capacity(loss: int, packed: int) -> float:
    """How many partial sums fit in memory, each with a loss and a packed sum of these sizes."""
    numbers = memory.integer_bytes(loss.bit_length()) + memory.integer_bytes(packed.bit_length())
    return memory.ROOM / (memory.DICT_ENTRY + numbers)


class LossWindows:
    """The feasible points whose loss is within `gap`. Raises TooWide past `effort` transitions.

    `best` is the least loss found, or None. It is the least of all if it is within the gap.
    `wider` is a larger gap that is worth trying, or None if this one already covers everything.
    """

    def __init__(self, relaxation: DualSimplex, gap: int, effort: int, budget: Budget) -> None:
        self._relaxation, self._gap, self._budget = relaxation, gap, budget
        self._effort, self.work = effort, 0
        self._held, self._most_held = 0, _capacity(gap, 0)  # partial sums and joins
        self._excluded: list[int] = []
        self._sides: tuple[list[_Pass], list[_Pass]] = ([], [])
        self._ends = [{0: 0}, {0: 0}]
        self._joins: list[_Join] = []
        windows = self._windows()
        self._held += sum(map(len, windows))
        budget.check(WORK, steps=5 + self._held / 2)
        digits = list(self._digits(windows))
        if all(digit.low <= digit.high for digit in digits):
            # A range of the packed sum fixes its high digits, so the strictest rows go there.
            digits.sort(
                key=lambda d: (d.low == d.high, not d.row, (d.span << 20) // (d.high - d.low + 1))
            )
            radixes = [1]
            for digit in digits:
                radixes.append(radixes[-1] * digit.span)
            self._most_held = _capacity(gap, radixes[-1])
            self._sweep(windows, digits, radixes)
            self._joins = list(self._meet(digits, radixes))
        greatest = sum(w[-1][0] for w in windows) + sum(
            d.cost * max(d.high - d.need, 0) for d in digits
        )
        if greatest > gap:
            self._excluded.append(gap)
        self.best = min(self._joins).loss if self._joins else None
        self.wider = min(self._excluded, default=None)

    def _spend(self, work: int, growing: int = 0) -> None:
        """Count work that is about to be done, while `growing` entries are not yet in `_held`."""
        self.work += work
        if self.work > self._effort or self._held + growing > self._most_held:
            raise TooWide

    def _require_room(self, more: int) -> None:
        """Refuse so many more entries, once it is too late to try a narrower gap."""
        if self._held + more > self._most_held:
            raise memory.too_large(WORK, "So many types tie or nearly tie. Ask for a smaller top.")

    def _windows(self) -> list[_Window]:
        """The window of each variable.

        A letter of constant gain may have no loss to confine it. The last such letter is confined
        by the others instead, since the counts sum to n.
        """
        gains = self._relaxation.gains
        order = sorted((v for v, x in enumerate(gains.variables) if x.letters), key=self._is_free)
        found = {v: self._window(v, gains.n) for v in order[:-1]}
        reach = gains.n
        if gains.flat[order[-1]]:
            reach = abs(self._relaxation.residuals()[0])
            reach += sum(max(abs(shift) for _, shift in window) for window in found.values())
        found[order[-1]] = self._window(order[-1], reach)
        return [found[v] for v in sorted(found)]

    def _is_free(self, v: int) -> bool:
        gains = self._relaxation.gains
        return gains.flat[v] and abs(gains.steps[v][1] + self._relaxation.tilts[v]) <= self._gap

    def _window(self, v: int, reach: int) -> _Window:
        gains, tilt, peak = (
            self._relaxation.gains,
            self._relaxation.tilts[v],
            self._relaxation.levels[v],
        )
        _, size, low, top = gains.variables[v]
        window = [(0, 0)]
        for side, levels in ((1, range(peak + 1, top + 1)), (-1, range(peak, low, -1))):
            loss = shift = 0
            for level in levels[:reach]:
                cost = -side * (gains.steps[v][level] + tilt)
                steps = min(size, (self._gap - loss) // cost) if cost else size
                if steps:
                    self._spend(8 + steps, len(window))
                window += [(loss + k * cost, side * (shift + k)) for k in range(1, steps + 1)]
                loss, shift = loss + steps * cost, shift + steps
                if steps < size:
                    self._excluded.append(loss + cost)
                    break
        window.sort()
        return window

    def _digits(self, windows: list[_Window]) -> Iterator[_Digit]:
        """The rows that the windows do not already imply, as digits of the packed sum."""
        relaxation = self._relaxation
        shifts = [[shift for _, shift in window] for window in windows]
        lows, highs = list(map(min, shifts)), list(map(max, shifts))
        costs = {j: -relaxation.tilts[v] for v, j in relaxation.slacks.items()}
        for j, residual in enumerate(relaxation.residuals()):
            row = relaxation.rows[j]
            ends = list(zip(map(mul, row, lows), map(mul, row, highs), strict=True))
            least = sum(map(min, ends))
            span, need, cost = sum(map(max, ends)) - least + 1, residual - least, costs.get(j, 0)
            high = span - 1 if j in costs else min(need, span - 1)
            if cost and need + self._gap // cost < high:
                high = need + self._gap // cost
                self._excluded.append((max(high + 1, 0) - need) * cost)
            if j not in costs or cost or need > 0:  # else the windows imply this inequality
                yield _Digit(j, least, span, need, max(need, 0), high, cost)

    def _order(self, windows: list[_Window]) -> list[tuple[int, _Place]]:
        """The variables, group by group if the rows fix many groups' totals, as a table's do.

        Costly variables add few states, so they go first.
        """
        relaxation, size = self._relaxation, len(windows)

        def ranked(variables: Iterable[int]) -> list[int]:
            return sorted(variables, key=lambda v: (len(windows[v]), -windows[v][-1][0]))

        rows = zip(relaxation.rows, relaxation.targets, strict=True)
        bands = [Band(tuple(row[:size]), b, b) for row, b in rows if not any(row[size:])]
        groups = partition(bands, size, relaxation.gains.n) if len(bands) >= _MANY_GROUPS else []
        if len(groups) < _MANY_GROUPS:
            return [(v, _Place(True)) for v in ranked(range(size))]
        found, peaks = [], relaxation.peaks()
        for members, total in groups:
            *others, last = ranked(members)
            found += [(v, _Place(False)) for v in others]
            found.append((last, _Place(True, total - sum(peaks[v] for v in members))))
        return found

    def _sweep(self, windows: list[_Window], digits: list[_Digit], radixes: list[int]) -> None:
        """Add each variable to the smaller of two tables of least loss by partial sum."""
        relaxation, gap, states = self._relaxation, self._gap, self._ends
        peaks = relaxation.peaks()
        # The highest digit counts the draws, and the variables on neither side yet can only do so
        # much to correct it. The lower digits move a sum by less than one of its units.
        count, unit = digits[-1], radixes[-2]
        limits = [[count.need - count.span + 1, count.need] for _ in states]
        origin = sum(d.least * radix for d, radix in zip(digits[:-1], radixes, strict=False))
        drawn, side, is_closed = [0, 0], False, True
        for v, place in self._order(windows):
            packed = sum(
                relaxation.columns[v][d.row] * radix
                for d, radix in zip(digits, radixes, strict=False)
            )
            moves = [(loss, shift * packed, peaks[v] + shift) for loss, shift in windows[v]]
            side = len(states[1]) < len(states[0]) if is_closed else side
            self._sides[side].append(_Pass(relaxation.gains.variables[v], moves, states[side]))
            is_closed = place.closes
            if len(moves) == 1 and place.draws is None:
                continue
            shifts = [shift for _, shift in windows[v]]
            limits[side] = [limits[side][0] + max(shifts), limits[side][1] + min(shifts)]
            below, above = (limits[side][0] - 1) * unit, (limits[side][1] + 1) * unit
            if place.draws is not None:  # the groups on this side are complete
                drawn[side] += place.draws
                below, above = origin + drawn[side] * unit - 1, origin + (drawn[side] + 1) * unit
            ranked = sorted(states[side].items(), key=itemgetter(1))
            after: dict[int, int] = {}
            for extra, change, _ in moves:
                while ranked and ranked[-1][1] + extra > gap:
                    ranked.pop()
                if len(ranked) > 64:
                    self._budget.check(WORK, steps=len(ranked) / 64)
                self._spend(len(ranked), len(after) + 2 * len(states[side]))
                for state, loss in ranked:
                    state += change
                    loss += extra
                    if below < state < above and after.get(state, loss) >= loss:
                        after[state] = loss
            states[side] = after
            self._held += len(after)

    def _meet(self, digits: list[_Digit], radixes: list[int]) -> Iterator[_Join]:
        """The pairs of partial sums, one from each table, that together meet the rows."""
        left, right = self._ends
        places = list(zip(digits, radixes, strict=False))
        origin = sum(digit.least * radix for digit, radix in places)
        first = origin + sum(digit.low * radix for digit, radix in places)
        last = origin + sum(digit.high * radix for digit, radix in places)
        open_places = [(digit, radix) for digit, radix in places if digit.low < digit.high]
        fixed = sum(d.cost * (d.low - d.need) for d in digits if d.low == d.high)
        if not open_places:
            pairs = ((state, first - state) for state in left if first - state in right)
            yield from (_Join(left[a] + right[b] + fixed, a, b, fixed) for a, b in pairs)
            return
        ordered = sorted(right)
        for a, loss in left.items():
            candidates = ordered[
                bisect_left(ordered, first - a) : bisect_left(ordered, last - a + 1)
            ]
            self._budget.check(WORK, steps=(4 + len(candidates)) / 64)
            self._spend(1 + len(candidates))
            for b in candidates:
                if loss + right[b] <= self._gap:
                    values = [(d, (a + b - origin) // radix % d.span) for d, radix in open_places]
                    if all(d.low <= value <= d.high for d, value in values):
                        self._held += 1
                        self._spend(4)
                        slack = fixed + sum(d.cost * (value - d.need) for d, value in values)
                        yield _Join(loss + right[b] + slack, a, b, slack)

    def _half(self, side: int, allowed: dict[int, int]) -> Graph:
        """The steps of one sweep, from the middle out. `allowed` bounds the loss at each state."""
        half = []
        for variable, moves, before in reversed(self._sides[side]):
            self._budget.check(WORK)
            edges: dict[int, list[tuple[int, int]]] = {}
            earlier: dict[int, int] = {}
            for state, allowance in allowed.items():
                self._require_room(0)
                for extra, change, total in moves:
                    source, left = state - change, allowance - extra
                    if before.get(source, left + 1) <= left:
                        earlier[source] = max(left, earlier.get(source, left))
                        tail, head = (state, source) if side else (source, state)
                        edges.setdefault(tail, []).append((total, head))
                        self._held += 1
            half.append(GraphStep(variable, edges, {total: loss for loss, _, total in moves}))
            allowed = earlier
        return half

    def graph(self, limit: int) -> Graph:
        """Feasible points that include all whose loss is within the limit, and within the gap."""
        middle = GraphStep(Variable((), 1, 0, 0), {}, {})
        allowed: list[dict[int, int]] = [{}, {}]
        for loss, left, right, slack_loss in self._joins:
            if loss <= limit:
                middle.edges.setdefault(left, []).append((left + right, right))
                middle.losses[left + right] = slack_loss
                for side, state in enumerate((left, right)):
                    allowance = limit - loss + self._ends[side][state]
                    allowed[side][state] = max(allowance, allowed[side].get(state, 0))
        return [*self._half(0, allowed[0])[::-1], middle, *self._half(1, allowed[1])]

    def least(self, count: int) -> list[int]:
        """The least losses that lie within the gap, up to `count` of them."""
        if self.best is None or self.best > self._gap:
            return []
        if count == 1:
            return [self.best]
        onward = {0: [0]}
        for _, edges, losses in reversed(self.graph(self._gap)):
            later, onward = onward, {}
            listed = sum(map(len, later.values()))
            for tail, out in edges.items():
                self._budget.check(WORK, steps=len(out))
                sums = (losses[total] + loss for total, head in out for loss in later[head])
                onward[tail] = sorted(sums)[:count]
                self._require_room(listed := listed + len(onward[tail]))
        return [loss for loss in onward[0] if loss <= self._gap]
