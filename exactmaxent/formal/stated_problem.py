"""A problem as a certificate states it, and the rows that Rows.v derives from that statement."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias, cast

from flint import fmpq, fmpz

from exactmaxent import costs
from exactmaxent.display.cells import label_text
from exactmaxent.display.result import not_for_coq
from exactmaxent.errors import TooExpensiveError, clip
from exactmaxent.formal.coq_file import comment, listed, require_checkable, wrapped
from exactmaxent.geometry.linearise import as_polytope
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.geometry.sets import Curved, Linear, constraints
from exactmaxent.numeric.real import ZERO, Number, simplified
from exactmaxent.problem.problem import Problem

MAX_LETTERS = 1000
_CONSTRUCTORS = {"==": "Equal", "<=": "AtMost", "<": "Below", ">=": "AtLeast", ">": "Above"}


class CoqRow(NamedTuple):
    """slope·x >= level, which has this `place` in Coq's list of rows.

    If it holds with equality, `opposite` is the place of the reverse inequality.
    """

    slope: Sequence[int]
    level: int
    place: int
    opposite: int | None = None


Combination: TypeAlias = list[tuple[CoqRow, int]]  # only an equality may have a negative multiple


def multipliers(combination: Combination) -> str:
    """The combination as Coq takes it: a positive multiple for each of some places."""
    totals = defaultdict[int | None, int](int)
    for row, y in combination:
        totals[row.place if y > 0 else row.opposite] += abs(y)
    return listed(f"({place}, {long_integer(y)})" for place, y in totals.items() if y)


def slope_at(combination: Combination, letter: int) -> int:
    return sum(y * row.slope[letter] for row, y in combination)


def level_of(combination: Combination) -> int:
    return sum(y * row.level for row, y in combination)


def long_integer(value: int) -> str:
    """Coq reads hexadecimal digits faster, and Python prints any number of them."""
    return str(value) if abs(value) < 10**20 else hex(value)


def integers(values: Iterable[int]) -> tuple[str, str]:
    """The type and the value of a list in Coq."""
    return "list Z", f"{listed(map(long_integer, values))}%Z"


def _numeral(x: fmpq) -> tuple[str, int]:
    """A rational as a short decimal or a fraction, and the denominator that Coq reads there."""
    places = next((k for k in range(20) if 10**k % x.q == 0), 0)
    if not places:
        return str(x), int(x.q)
    whole, rest = divmod(abs((x * 10**places).p), fmpz(10**places))
    return f"{'-' if x < 0 else ''}{whole}.{rest!s:0>{places}}", 10**places


def _rationals(values: Iterable[Number]) -> list[fmpq]:
    found = [simplified(value) for value in values]
    if not all(isinstance(value, fmpq) for value in found):
        raise not_for_coq("This set has irrational numbers")
    return cast(list[fmpq], found)


class StatedProblem:
    """Independent draws from a rational q, on a rational polytope. Anything else is refused.

    n: the sample size, for a set that depends on it.
    """

    def __init__(self, problem: Problem, n: int | None = None) -> None:
        law, region = problem.law, problem.region(n)
        if not law.is_independent:
            raise not_for_coq("These draws are not independent")
        if not law.is_rational:
            raise not_for_coq("This q is irrational")
        if problem.size > MAX_LETTERS:
            raise TooExpensiveError(
                f"A certificate has at most {MAX_LETTERS} letters, but this problem has "
                f"{problem.size}. Merge some letters."
            )
        if (polytope := as_polytope(region, range(problem.size))) is None:
            raise not_for_coq("This set is not one polytope")
        self.size, self.law, self._letters = problem.size, law, problem.letters
        self._constraints = polytope.constraints
        leaves = constraints(region.condition)
        self._restated = [str(c.source) for c in leaves if isinstance(c, Curved)]
        entries = self.size * (len(self._constraints) + 1)
        # Coq reads each entry, and finds it by walking along its list.
        seconds = entries * (10 * costs.COQ_CHARACTER + 4 * self.size * costs.COQ_BIT)
        require_checkable(seconds, "so many constraints", "Leave out those that have no force.")
        self.q = law.q
        self._numbers = [
            _rationals([*(c.slopes.get(i, ZERO) for i in range(self.size)), c.target])
            for c in self._constraints
        ]

    def statement(self, predicate: str, *arguments: str) -> str:
        """The claim that the predicate holds of q, the polytope, and the arguments."""
        lines = []
        if self._letters is not None:
            labels = "; ".join(clip(label_text(label)) for label in self._letters)
            lines.append(wrapped(f"  {comment(f'The letters are {labels}.')}", 5))
        lines.append(wrapped(f"  let q := rationals {self._vector(self.q)} in", 4))
        for formula in self._restated:
            remark = f"{clip(formula, 200)} is restated linearly below, which Coq does not check."
            lines.append(wrapped(f"  {comment(remark)}", 5))
        listing = []
        for constraint, (*slopes, target) in zip(self._constraints, self._numbers, strict=True):
            name, bound = _CONSTRUCTORS[constraint.relation], _numeral(target)[0]
            code = wrapped(f"    {name} {self._vector(slopes)} ({bound})", 6)
            source = f"    {comment(clip(constraint.source, 200))}\n" if constraint.source else ""
            listing.append(f"\n{source}{code}")
        lines.append(f"  let Pi := polytope {self.size} [{';'.join(listing)}] in")
        return "\n".join([*lines, " ".join([f"  {predicate} {self.size} q Pi", *arguments])])

    @staticmethod
    def _vector(values: Iterable[fmpq]) -> str:
        return f"{listed(_numeral(x)[0] for x in values)}%Q"

    def rows(self, n: int, margin: int) -> list[CoqRow]:
        """`polytope_rows` of Rows.v: the total, and then one row for each constraint."""
        rows, place = [CoqRow([1] * self.size, n, 0, 1)], 2
        for constraint, numbers in zip(self._constraints, self._numbers, strict=True):
            relation, scale = constraint.relation, math.lcm(*(_numeral(x)[1] for x in numbers))
            *slope, level = (int((x * (-scale if "<" in relation else scale)).p) for x in numbers)
            level = n * level + (margin if relation in ("<", ">") else 0)
            rows.append(CoqRow(slope, level, place, place + 1 if relation == "==" else None))
            place += 2 if relation == "==" else 1
        return rows

    def closure(self) -> Polytope:
        """The closed polytope, with the constraints scaled as they are in `rows`."""
        scaled = [
            Linear(dict(enumerate(map(fmpq, slope))), "==" if opposite else ">=", fmpq(level))
            for slope, level, _, opposite in self.rows(1, 0)[1:]
        ]
        return Polytope(self.size, scaled, self.law.support)
