"""Which types of a block lie in the working set.

Floats decide where their error bound allows. A rational polynomial takes values on a grid, so its
zeros are decided too. A part of a formula that depends on a single total is read from a table of
its exact values, which covers 0 log 0. Any type that is still in doubt is tested exactly.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
from flint import arb, fmpq

from exactmaxent.budget import Cost
from exactmaxent.costs import ARRAY_CALL, ARRAY_ENTRY, FUNCTION
from exactmaxent.errors import InputError, UndecidedError
from exactmaxent.finite.addends import Addend, total_of
from exactmaxent.finite.blocks.float_filter import ARITHMETIC, UNIT, Filtered
from exactmaxent.finite.blocks.type_blocks import Block, TypeBlocks, parts
from exactmaxent.finite.sections import contains
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.formula import values
from exactmaxent.formula.evaluator import Evaluator
from exactmaxent.formula.terms import Affine, Apply, Function, Term
from exactmaxent.formula.values import Special, Value
from exactmaxent.geometry.sets import All, Condition, Curved, Linear, constraints
from exactmaxent.geometry.sets import Any as Union
from exactmaxent.numeric.precision import precision
from exactmaxent.problem.law import SeparableLaw

_MAX_N = 3000
_MAX_PARTIAL_TYPES = 10**6
_MAX_TYPES = 2**31  # on which the exact sums of `sums/block_sums.py` rest
_MAX_TABLE = 5000
_MAX_OPERATIONS = 5000
_PILOT_SIDE = 24
_WORK = "Testing the types"

Leaf = Callable[[Block], Filtered]


def _filtered(numbers: Sequence[Value]) -> Filtered:
    """Exact values as an array, with NaN for those that are special."""
    with precision(128):
        balls = list(map(values.ball, numbers))
        mid = np.array([float(x) if x.is_finite() else math.nan for x in balls])
        gaps = (abs(x - arb(y)).upper() for x, y in zip(balls, mid.tolist(), strict=True))
        error = max((float(gap) for gap in gaps if gap.is_finite()), default=0.0)
    finite = (x for x in numbers if not isinstance(x, Special))
    grids = (int(x.q) if isinstance(x, fmpq) else 0 for x in finite)
    grid = reduce(lambda a, b: math.lcm(a, b) if a < 2**64 else 0, grids, 1)
    size = float(np.max(np.abs(mid), where=~np.isnan(mid), initial=0))
    return Filtered.rounded(mid, error, size + error, grid)


def _affine(affine: Affine, size: int, n: int) -> Leaf:
    """The frequencies are at most 1 in all, and the outer sum has under `size` + 2 roundings."""
    slopes = [affine.slopes.get(i, fmpq(0)) / n for i in range(size)]
    row, offset = _filtered(slopes), _filtered([affine.offset])
    greatest = n * row.size + offset.size
    error = n * row.error + offset.error + (size + 2) * UNIT * greatest
    bounds = error, greatest + error, math.lcm(row.grid, offset.grid)
    return lambda block: Filtered.rounded(block.outer(row.mid, offset.mid[0]), *bounds)


def _tabulated(term: Apply, size: int, n: int) -> Leaf | None:
    """None unless the term needs a table, and depends on one total with few values."""
    if (total := total_of(term)) is None or Function(term).degree is not None:
        return None
    row = np.zeros(size, dtype=np.int64)
    low, high = (n * end(0, *(a for _, a in total)) for end in (min, max))
    if high - low > _MAX_TABLE:
        return None
    for i, a in total:
        row[i] = a
    addend, tables = Addend(total, [term], None, n), list[Filtered]()

    def entry(t: int) -> Value:
        with suppress(InputError, UndecidedError):  # no type of the set need have this total
            return addend.exact(t)
        return Special.UNDEFINED

    def leaf(block: Block) -> Filtered:
        if not tables:
            tables.append(_filtered(list(map(entry, range(low, high + 1)))))
        return tables[0]._replace(mid=tables[0].mid[block.outer(row, -low)])

    return leaf


def _plain(value: Value | Affine, size: int, n: int) -> Leaf:
    if isinstance(value, Affine):
        return _affine(value, size, n)
    found = _filtered([value])
    found = found._replace(mid=found.mid[0], exact=value if isinstance(value, fmpq) else None)
    return lambda _: found


def _spread(rows: Any) -> Any:
    """A few of the rows, from all over."""
    stride = len(rows) // _PILOT_SIDE + 1
    return rows[stride // 2 :: stride]


class Membership:
    """The types of a working set, block by block."""

    def __init__(self, working: WorkingSet, tests: list[Linear | Curved]) -> None:
        self.working, self.types, self._tests = working, TypeBlocks(working), tests
        size, n, tables = working.region.size, working.n, dict[int, Leaf | None]()

        def is_step(term: Term) -> bool:
            if isinstance(term, Apply) and id(term) not in tables:
                tables[id(term)] = _tabulated(term, size, n)
            return isinstance(term, Apply) and tables[id(term)] is None

        self._program = Evaluator((test.function.term for test in tests), is_step)
        self._leaves = [tables.get(id(x)) or _plain(x, size, n) for x in self._program.leaves]

    @classmethod
    def of(cls, working: WorkingSet) -> "Membership | None":
        """None for a law or a set that this does not cover, or for too many types."""
        law, n, letters = working.law, working.n, len(working.letters)
        if not isinstance(law, SeparableLaw) or not law.is_rational or n > _MAX_N or letters < 4:
            return None
        found = list(constraints(working.region.condition))
        tests = [test for test in found if isinstance(test, Linear | Curved)]
        if len(tests) < len(found) or working.region.size > 64:
            return None
        types = TypeBlocks(working)
        if types.types >= _MAX_TYPES or types.partial_types > _MAX_PARTIAL_TYPES:
            return None
        if sum(test.function.size for test in tests) > _MAX_OPERATIONS:
            return None
        membership = cls(working, tests)
        return membership if all(op in ARITHMETIC for op, _ in membership._program.steps) else None

    def _decided(self, block: Block) -> tuple[Any, Any]:
        """Where a type is surely in the set, and where it is in doubt."""
        registers = self._program.run(ARITHMETIC, [leaf(block) for leaf in self._leaves])
        outputs = zip(self._tests, self._program.outputs, strict=True)
        truths: dict[Any, Any] = {test: registers[k].truth(test.relation) for test, k in outputs}

        def truth(condition: Condition) -> tuple[Any, Any]:
            if not isinstance(condition, All | Union):
                return tuple(truths[condition])
            found, is_all = list(map(truth, condition.parts)), isinstance(condition, All)
            every = reduce(np.logical_and, (pair[not is_all] for pair in found), np.True_)
            some = reduce(np.logical_or, (pair[is_all] for pair in found), np.False_)
            return (every, some) if is_all else (some, every)

        shape = len(block.heads), len(block.tails)
        holds, fails = (np.broadcast_to(x, shape) for x in truth(self.working.region.condition))
        return holds, ~(holds | fails)

    def masks(self, matrix: Block) -> Iterator[tuple[slice, slice, Any]]:
        """The rows and columns of each block of a matrix that meets the set, and where it does."""
        working = self.working
        for rows, columns, block in parts(matrix):
            working.budget.check(_WORK, steps=100)
            inside, doubtful = self._decided(block)
            if doubtful.any():
                inside = inside.copy()
                for j, k in np.argwhere(doubtful).tolist():
                    inside[j, k] = contains(working.region, block.at(j, k), working.budget)
            if inside.any():
                yield rows, columns, inside

    def cost(self, per_partial_type: float, per_type: float, most: float) -> Cost:
        """The cost of a task with these seconds beside the tests.

        Unless that is over `most` seconds already, a pilot estimates the share that is in doubt.
        """
        types, size = self.types, self.working.region.size
        operations = sum(len(args) - 1 or 6 for _, args in self._program.steps)
        operations += len(self._leaves) + 2 * len(self._tests) + 4
        seconds = types.partial_types * per_partial_type
        seconds += types.blocks * (operations + 8 * len(self._leaves)) * 1.5 * ARRAY_CALL
        seconds += types.types * (operations * ARRAY_ENTRY / 2 + per_type)
        if seconds < most:
            matrices, doubtful = list(types.matrices()), 0.0
            stride = len(matrices) // 6 + 1
            for heads, tails in matrices[stride // 2 :: stride]:
                pilot = Block(_spread(heads), _spread(tails))
                doubtful += self._decided(pilot)[1].mean() * len(heads) * len(tails)
            exact = 20 + 4 * sum(test.function.size for test in self._tests)
            seconds += stride * doubtful * exact * FUNCTION
        return Cost(
            seconds, types.partial_types * (12 * size + self.working.weight_bits) + 3e5 * operations
        )
