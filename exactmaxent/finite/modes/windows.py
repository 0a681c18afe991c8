"""Every feasible point whose loss is within a gap, by dynamic programming.

A gap confines each variable to a window around its peak. Two sweeps over the windows keep the
least loss for each partial sum of the constraints, packed into one integer, and meet in the middle.
"""

from collections.abc import Sequence
from math import isqrt
from operator import mul
from typing import NamedTuple, TypeAlias

from exactmaxent.budget import Budget
from exactmaxent.finite.modes.relaxation import Relaxation

_Window: TypeAlias = list[tuple[int, int]]  # (loss, total - peak), by increasing loss

# For each variable in turn, the edges (total, next node) that leave each node. Paths start at 0.
Graph: TypeAlias = list[tuple[int, dict[int, list[tuple[int, int]]]]]


class TooWide(Exception):
    """The windows hold too many combinations."""


class _Stage(NamedTuple):
    variable: int
    moves: list[tuple[int, int, int]]  # loss, change in the packed sum, total
    before: dict[int, int]


class Windows:
    """One attempt, with one gap.

    `best` is the least loss found, or None. It is the least of all if it is within the gap.
    `wider` is a larger gap that is worth trying, or None if this one already covers everything.
    """

    def __init__(self, relaxation: Relaxation, gap: int, effort: int, budget: Budget) -> None:
        self._relaxation, self._gap, self._budget = relaxation, gap, budget
        self._effort, self.work = effort, 0
        self._excluded: list[int] = []
        self.best: int | None = None
        self._sides: tuple[list[_Stage], list[_Stage]] = ([], [])
        self._joins: list[tuple[int, int]] = []
        variables = relaxation.gains.variables
        windows = [self._window(v) if x.letters else [(0, 0)] for v, x in enumerate(variables)]
        self._meet(windows)
        if sum(window[-1][0] for window in windows if window) > gap:
            self._excluded.append(gap)
        self.wider = min(self._excluded, default=None)

    def _spend(self, work: int) -> None:
        self.work += work
        if self.work > self._effort:
            raise TooWide

    def _window(self, v: int) -> _Window:
        gains, tilt, peak = (
            self._relaxation.gains,
            self._relaxation.tilts[v],
            self._relaxation.levels[v],
        )
        _, size, low, top = gains.variables[v]
        window = [(0, 0)]
        for side, levels in ((1, range(peak + 1, top + 1)), (-1, range(peak, low, -1))):
            loss = shift = 0
            for level in levels:
                cost = -side * (gains.at(v, level) + tilt)
                steps = min(size, (self._gap - loss) // cost) if cost else size
                self._spend(8 * bool(steps) + steps)
                window += [(loss + k * cost, side * (shift + k)) for k in range(1, steps + 1)]
                loss, shift = loss + steps * cost, shift + steps
                if steps < size:
                    self._excluded.append(loss + cost)
                    break
        window.sort()
        return window

    def _meet(self, windows: list[_Window]) -> None:
        relaxation = self._relaxation
        residuals = relaxation.residuals()
        shifts = [[shift for _, shift in window] for window in windows]
        lows, highs = list(map(min, shifts)), list(map(max, shifts))
        slacks = {j: v for v, j in relaxation.slacks.items()}
        radixes, radix = [], 1
        for j, (row, residual) in enumerate(zip(relaxation.rows, residuals, strict=True)):
            ends = list(zip(map(mul, row, lows), map(mul, row, highs), strict=True))
            least, most = sum(map(min, ends)), sum(map(max, ends))
            if j in slacks:
                v = slacks[j]
                cost = -relaxation.tilts[v]
                if not cost and least >= residual:
                    radixes.append(0)  # the windows imply this inequality
                    continue
                first, last = max(0, least - residual), most - residual
                if cost and last > self._gap // cost:
                    last = self._gap // cost
                    self._excluded.append((last + 1) * cost)
                self._spend(max(last - first, 0))
                windows[v] = [(cost * s, s) for s in range(first, last + 1)]
                lows[v], highs[v] = first, last
                least, most = least - last, most - first
                if first > last:
                    return
            if not least <= residual <= most:
                return
            radixes.append(radix)
            radix *= most - least + 1
        self._target = sum(map(mul, radixes, residuals))
        self._sweep(windows, radixes)

    def _sweep(self, windows: list[_Window], radixes: Sequence[int]) -> None:
        gap, peaks = self._gap, self._relaxation.peaks()
        states = [{0: 0}, {0: 0}]
        # Costly variables add few states, so they go first.
        for v in sorted(range(len(windows)), key=lambda v: (len(windows[v]), -windows[v][-1][0])):
            self._budget.check("The search for the most probable type")
            packed = sum(map(mul, radixes, self._relaxation.columns[v]))
            moves = [(loss, shift * packed, peaks[v] + shift) for loss, shift in windows[v]]
            side = len(states[1]) < len(states[0])
            before = states[side]
            self._sides[side].append(_Stage(v, moves, before))
            if moves[0][:2] == (0, 0) and len(moves) == 1:
                continue
            ranked = sorted(before.items(), key=lambda item: item[1])
            after: dict[int, int] = {}
            for extra, change, _ in moves:
                while ranked and ranked[-1][1] + extra > gap:
                    ranked.pop()
                self._spend(len(ranked))
                for state, loss in ranked:
                    state += change
                    loss += extra
                    if after.get(state, loss) >= loss:
                        after[state] = loss
            states[side] = after
        self._ends = states
        left, right, target = *states, self._target
        self._joins = [
            (loss + right[target - s], s) for s, loss in left.items() if target - s in right
        ]
        self.best = min(self._joins)[0] if self._joins else None

    def graph(self) -> Graph:
        """A graph of feasible points that includes all within rounding of the best."""
        assert self.best is not None
        tolerance, target = self._relaxation.gains.tolerance, self._target
        middle = {state for loss, state in self._joins if loss <= self.best + tolerance}
        halves: list[Graph] = []
        for side, stages in enumerate(self._sides):
            wanted, after = {target - s for s in middle} if side else middle, self._ends[side]
            half: Graph = []
            for v, moves, before in reversed(stages):
                self._budget.check("The search for the most probable type")
                edges: dict[int, list[tuple[int, int]]] = {}
                sources = set()
                for state in wanted:
                    for extra, change, total in moves:
                        source = state - change
                        if source in before and before[source] + extra <= after[state] + tolerance:
                            sources.add(source)
                            tail, head = (
                                (target - state, target - source) if side else (source, state)
                            )
                            edges.setdefault(tail, []).append((total, head))
                half.append((v, edges))
                wanted, after = sources, before
            halves.append(half)
        return halves[0][::-1] + halves[1]


def widths(relaxation: Relaxation, gap: int) -> list[int]:
    """About how many totals each variable's window holds, without building it."""
    gains, found = relaxation.gains, []
    for v, (letters, size, low, top) in enumerate(gains.variables):
        level, tilt = relaxation.levels[v], relaxation.tilts[v]
        curved = size + isqrt(2 * gap * size * (level + 1) >> gains.bits) if letters else size
        width = 0
        if level < top:
            width += min(curved, gap // (1 - gains.at(v, level + 1) - tilt))
        if level > low:
            width += min(curved, gap // (1 + gains.at(v, level) + tilt))
        found.append(width)
    return found
