"""The tree of CheckModes.v, for types that are known to be the modes.

It follows the branching of `finite/search/branching.py`, with its relaxation and its directions,
and writes down why each part is closed. That search closes most parts by a dynamic programme,
which would leave no short proof; here every part is split until multipliers close it.
"""

from collections.abc import Sequence
from copy import copy
from itertools import count
from operator import mul
from typing import NamedTuple, cast

from flint import arb, fmpq

from exactmaxent import costs
from exactmaxent.budget import current
from exactmaxent.errors import TooExpensiveError
from exactmaxent.finite.mode_proof.profiles import Profiles
from exactmaxent.finite.search.branching import flattest, window_widths, without_slacks
from exactmaxent.finite.search.dual_simplex import DualSimplex, Gains, Variable
from exactmaxent.finite.tilting import rough_projection
from exactmaxent.formal.coq_file import CoqData, listed, require_checkable
from exactmaxent.formal.logarithms import ln_margin, ln_seconds
from exactmaxent.formal.stated_problem import (
    Combination,
    CoqRow,
    StatedProblem,
    level_of,
    long_integer,
    multipliers,
    slope_at,
)
from exactmaxent.geometry.lattice import Lattice
from exactmaxent.numeric import linear
from exactmaxent.numeric.arithmetic import whole_multiple
from exactmaxent.numeric.precision import floor_mid
from exactmaxent.problem.law import Counts, SeparableLaw

_STRETCHES = 32  # about how many may be spent on each side of a letter to spare a split
_MAX_LATTICE = 24  # in more dimensions, single counts are split before a basis is reduced
_LONG_TREE = 4000  # characters; a longer tree gets a name, as Coq is slow to read one large term
_MAX_CHARACTERS = 2 * 10**6
_SMALLER = "Use fewer letters or constraints, or values with fewer digits."


class _Part(NamedTuple):
    """The types that meet the `rows`, and have the counts that the rows in `fixed` give.

    Coq's list has `depth` rows here, some of which are no longer needed.
    """

    rows: list[CoqRow]
    fixed: dict[int, CoqRow]
    depth: int

    def on(self, row: CoqRow) -> "_Part":
        """The part on a hyperplane, which Coq has reached by two splits."""
        letters = [i for i, a in enumerate(row.slope) if a]
        depth = max(row.place, cast(int, row.opposite)) + 1
        if len(letters) == 1 and row.slope[letters[0]] == 1:
            return _Part(self.rows, {**self.fixed, letters[0]: row}, depth)
        return _Part([*self.rows, row], self.fixed, depth)

    def cancelled(self, combination: Combination) -> Combination:
        """The combination, with the rows that make it vanish at the fixed letters."""
        return combination + [(row, -slope_at(combination, i)) for i, row in self.fixed.items()]


def _split(slope: Sequence[int], level: int, under: str, over: str) -> str:
    last = max(i for i, a in enumerate(slope) if a)  # Coq reads 0 beyond the end of a list
    entries = listed(map(long_integer, slope[: last + 1]))
    return f"(Split {entries} ({long_integer(level)})\n  {under}\n  {over})"


class TreeBuilder:
    """Writes the tree, and refines the `profiles` as its leaves need.

    Multipliers and logarithms are in units of 2^-bits. Use it at a precision well above that.
    """

    def __init__(self, stated: StatedProblem, modes: Sequence[Counts], bits: int) -> None:
        self.stated, self.modes, self.bits, self.size = stated, set(modes), bits, stated.size
        self.mode, self.n, self.law = modes[0], sum(modes[0]), cast(SeparableLaw, stated.law)
        self.profiles, self.seconds = Profiles(stated, self.mode, bits), 0.0
        self.subtrees: CoqData = {}
        rows = stated.rows(self.n, 1)
        self.root = _Part(rows, {}, sum(2 if row.opposite else 1 for row in rows))
        self.signed = [row for row in rows if not row.opposite]
        variables = [Variable((i,), 1, 0, self.law.most(i, self.n)) for i in range(self.size)]
        variables += [
            Variable((), self.n * max(row.slope) - row.level + 1, 0, 1) for row in self.signed
        ]
        self.gains = Gains(self.law, variables, self.n, bits)
        self.best = self.gains.value([*self.mode, *[0] * len(self.signed)])
        # The search has whole weights in the place of q.
        self.shift = floor_mid(arb(self.law.total).log(), bits)
        longest = (self.n * self.law.total).bit_length()
        self.tolerance = 4 * self.n * ln_margin(longest, bits)

    def tree(self) -> str:
        """The whole tree in Coq. The first multipliers are those of the I-projection."""
        for mode in self.modes:
            self._compare(mode)
        level, found = rough_projection(self.law.weights, self.stated.closure(), self.n)
        slopes = [found.get(j, arb(0)) for j in range(len(self.root.rows) - 1)]
        level += arb(self.n).log()
        level -= linear.ball_dot(slopes, (row.level for row in self.stated.rows(1, 0)[1:]))
        guess = [floor_mid(y, self.bits) for y in (level, *slopes)]
        relaxation = self._relax(self.root, guess, [*self.mode, *[0] * len(self.signed)])
        return self._explore(self.root, relaxation)

    def _charge(self, seconds: float) -> None:
        """Add to the estimate of Coq's time."""
        self.seconds += seconds
        require_checkable(
            self.seconds + self.profiles.stretches * ln_seconds(self.bits),
            "these types",
            _SMALLER,
        )

    def _matrix(self, part: _Part) -> list[list[int]]:
        return [[*row.slope, *(-(row is other) for other in self.signed)] for row in part.rows]

    def _relax(self, part: _Part, guess: list[int], levels: list[int]) -> DualSimplex:
        gains, levels = copy(self.gains), list(levels)
        gains.variables = variables = list(gains.variables)
        for i, row in part.fixed.items():
            variables[i], levels[i] = Variable((i,), 1, row.level, row.level), row.level
        guess = guess + [0] * (len(part.rows) - len(guess))
        targets = [row.level for row in part.rows]
        return DualSimplex(gains, self._matrix(part), targets, guess, levels, current())

    def _room(self, relaxation: DualSimplex) -> int:
        """A bound on how far the part rises above the modes, with what Coq's rounding may add."""
        return floor_mid((relaxation.ceiling() - self.best).upper(), self.bits) + self.tolerance

    def _closing(
        self, part: _Part, relaxation: DualSimplex, is_last: bool = False
    ) -> tuple[str, Combination] | None:
        """The kind of leaf that closes the part, and its multipliers; None if there is none.

        A narrow margin would need many stretches, so it is used only if the part `is_last`, and
        cannot be split.
        """
        if relaxation.refutation is not None:
            void = []
            for row, y in zip(part.rows, relaxation.refutation, strict=True):
                # A slack's upper bound comes from the total.
                is_allowed = y >= 0 or row.opposite
                void.append((row, y) if is_allowed else (part.rows[0], y * max(row.slope)))
            return "Void", part.cancelled(void)
        pairs = zip(relaxation.levels, self.mode, strict=False)
        # Stretches lose a share of the way from the mode, unless they are single steps.
        way = sum(
            ((k - c) ** 2 << self.bits) // (k + c) for k, c in pairs if abs(k - c) > _STRETCHES
        )
        if self._room(relaxation) + (0 if is_last else way // _STRETCHES) >= 0:
            return None
        worse = list(zip(part.rows, relaxation.multipliers, strict=True))
        for i, row in part.fixed.items():  # the least multiplier that makes the count a peak
            steps, tilt, y = self.gains.steps[i], relaxation.tilts[i], 0
            if row.level < self.n:
                y = min(y, -steps[row.level + 1] - tilt)
            if row.level > 0:
                y = max(y, -steps[row.level] - tilt)
            worse.append((row, y))
        worse[0] = worse[0][0], worse[0][1] + self.shift
        return "Worse", worse

    def _written(self, combination: Combination, visits: int = 0) -> str:
        """The multipliers in Coq. It reads them, and combines the rows at each letter."""
        code = multipliers(combination)
        steps = self.size * code.count("(") * (self.size + 4 * self.bits) + visits * self.bits
        self._charge(len(code) * costs.COQ_CHARACTER + steps * costs.COQ_BIT)
        return code

    def _leaf(self, kind: str, combination: Combination) -> str:
        if kind == "Worse":
            self.profiles.refine(combination)
        visits = self.profiles.stretches if kind == "Worse" else 0
        return f"({kind} {self._written(combination, visits)})"

    def _explore(self, part: _Part, relaxation: DualSimplex) -> str:
        """The tree for a part that no multipliers have closed."""
        variables, matrix = relaxation.gains.variables, relaxation.rows
        free = [v for v, x in enumerate(variables) if x.low < x.top]
        lattice = Lattice({v: [row[v] for row in matrix] for v in free})
        lows = [x.low for x in variables]
        targets = [r.level - sum(map(mul, r.slope, lows)) for r in part.rows]
        if (origin := lattice.solve(targets)) is None:
            return self._indivisible(part, relaxation, lattice, free, targets)
        if not lattice.kernel:
            point = tuple(origin.get(i, lows[i]) for i in range(self.size))
            closing = self._closing(part, relaxation, is_last=True)
            return self._leaf(*closing) if closing else self._single(part, point, free)
        widths = window_widths(relaxation, max(self._room(relaxation), 0))
        moving = {v for vector in lattice.kernel for v in vector if v < self.size}
        letter = min(sorted(moving), key=widths.__getitem__)
        if not widths[letter] or len(lattice.kernel) > _MAX_LATTICE:
            slope = [int(i == letter) for i in range(self.size)]
        else:
            slope = without_slacks(relaxation, flattest(lattice, widths))[: self.size]
        centre = sum(map(mul, relaxation.centre, slope), fmpq(0))
        level = int(centre.ceil())
        under = self._beyond(part, relaxation, slope, level - 1, -1)
        tree = _split(slope, level, under, self._beyond(part, relaxation, slope, level, 1))
        if len(tree) < _LONG_TREE:
            return tree
        if len(tree) + sum(len(code) for _, code in self.subtrees.values()) > _MAX_CHARACTERS:
            raise TooExpensiveError(
                f"The certificate for these types would be longer than {_MAX_CHARACTERS // 10**6} "
                f"MB, for which Coq needs gigabytes of memory. {_SMALLER}"
            )
        name = f"subtree_{len(self.subtrees) + 1}"
        self.subtrees[name] = "search_tree", f"\n  {tree}%Z"
        return f"${name}"

    def _beyond(
        self, part: _Part, parent: DualSimplex, slope: list[int], first: int, step: int
    ) -> str:
        """The tree for the hyperplanes slope·k = first, first + step, ..., after a split there."""
        trees = []
        for place, level in zip(count(part.depth), count(first, step)):
            # The row at `place` faces outwards. One more split adds the row that faces inwards.
            row = CoqRow(slope, level, *(place, place + 1)[::step])
            child = part.on(row)
            if (closing := self._out_of_range(child, row, step)) is None:
                relaxation = self._relax(child, parent.multipliers, parent.levels)
                closing = self._closing(child, relaxation)
            if closing and all(y * step >= 0 for other, y in closing[1] if other is row):
                tree = self._leaf(*closing)
                break
            trees.append(self._leaf(*closing) if closing else self._explore(child, relaxation))
        for k, near in reversed(list(enumerate(trees))):
            level = first + k * step
            sides = (level + 1, near, tree) if step > 0 else (level, tree, near)
            tree = _split(slope, *sides)
        return tree

    def _out_of_range(self, part: _Part, row: CoqRow, step: int) -> tuple[str, Combination] | None:
        """The leaf for a single count that is below 0 or above n."""
        if row in part.fixed.values() and not 0 <= row.level <= self.n:
            return "Void", [(row, step)]
        return None

    def _indivisible(
        self,
        part: _Part,
        relaxation: DualSimplex,
        lattice: Lattice,
        free: list[int],
        targets: list[int],
    ) -> str:
        """The tree for equalities with no integer solution.

        They give some integer form a value that is no integer, and a split passes on both sides.
        """
        found = cast(dict[int, fmpq], lattice.coordinates(targets))
        key = next(key for key, value in found.items() if value.q != 1)
        form = [0] * len(relaxation.columns)
        for v in free:
            form[v] = int(cast(dict[int, fmpq], lattice.coordinates(relaxation.columns[v]))[key].p)
        slope = without_slacks(relaxation, form)[: self.size]
        proof, scale = self._expressed(part, slope, free)
        level = level_of(proof) // scale + 1
        under = [*proof, (CoqRow([-a for a in slope], 1 - level, part.depth), scale)]
        over = [*((row, -y) for row, y in proof), (CoqRow(slope, level, part.depth), scale)]
        return _split(slope, level, self._leaf("Void", under), self._leaf("Void", over))

    def _expressed(
        self, part: _Part, slope: Sequence[int], free: list[int]
    ) -> tuple[Combination, int]:
        """A combination of the part's equalities that is a multiple of the slope, and the factor.

        It may differ at the letters that q rules out.
        """
        rows, letters = (
            [row for row in part.rows if row.opposite],
            [v for v in free if v < self.size],
        )
        on_free = [[fmpq(row[i]) for i in letters] for row in (*(r.slope for r in rows), slope)]
        shares = linear.combination(on_free[:-1], on_free[-1]) or {}
        scale, *ys = whole_multiple(cast(list[fmpq], [fmpq(1), *shares.values()]))
        found = [(rows[j], y) for j, y in zip(shares, ys, strict=True)]
        fixed = [(row, scale * slope[i] - slope_at(found, i)) for i, row in part.fixed.items()]
        return found + fixed, scale

    def _single(self, part: _Part, point: Counts, free: list[int]) -> str:
        """The leaf for a part whose equalities leave one point."""
        if point not in self.modes:
            self._compare(point)
        proofs = []
        for i, k in enumerate(point):
            unit = [int(i == j) for j in range(self.size)]
            proof, scale = self._expressed(part, unit, free) if k else ([], 1)
            fewer = CoqRow([-a for a in unit], 1 - k, part.depth)
            proofs.append(self._written([*proof, (fewer, scale)]))
        return f"(Single {listed(map(long_integer, point))} {listed(proofs)})"

    def _compare(self, point: Counts) -> None:
        """Count the exact ratio of a type to the first mode, which has a factor for each step."""
        steps = sum(abs(k - c) for k, c in zip(point, self.mode, strict=True))
        length = min(steps * (self.n * self.law.total).bit_length(), 10**9)
        self._charge(length**2 * costs.COQ_BIT)
