"""A projection stated on the face of its polytope, and the form of its solution.

On the face, every letter is strictly between its bounds at some point of the polytope, and every
loose inequality is strict there. By Slater's condition the dual function then has a minimum.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from flint import arb

from exactmaxent.geometry.face import with_slacks
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.limit.divergences.divergence import Divergence
from exactmaxent.limit.enclosure import Enclosure
from exactmaxent.numeric import linear
from exactmaxent.numeric.indicator_rows import columns
from exactmaxent.numeric.linear import Row
from exactmaxent.numeric.real import ZERO, Number, ball, height, total

Relations = Mapping[int, Mapping[int, Number]]  # rows, each as a combination of others


class PolytopeMinimum(NamedTuple):
    """One minimum p, on all letters, with the least `value` of the divergence.

    The multipliers `level` and `witness` give p_i = w_i ψ'(level + Σ witness_j u_ji) on the face.
    `multipliers` is the witness with None where it is infinite or not shown to be unique.
    `dimension` is that of the set of minima, and is proved. Unless the solution is `doubtful`, the
    `binding` rows vanish at p, and p is still a minimum if they are the only constraints. It is
    doubtful if balls could not tell whether some inequality binds; the enclosures hold either way.
    """

    p: list[Enclosure]
    value: Enclosure
    level: Enclosure
    witness: list[Enclosure]
    multipliers: list[Enclosure | None]
    binding: list[int]
    dimension: int = 0
    doubtful: bool = False


def related(relations: Relations) -> set[int]:
    """The rows that take part in some relation."""
    return set(relations).union(*relations.values())


class FaceProblem:
    """To minimise a divergence where p on `letters` sums to `mass`, and annuls `rows`.

    The `loose` rows need only be nonnegative. The other letters of the polytope are at 0 or at
    their caps, and what they add to a row is spread over these, so that it stays homogeneous.
    `independent` is a basis of the `fixed` rows.
    """

    def __init__(self, divergence: Divergence, polytope: Polytope) -> None:
        self.divergence, self.polytope, self.letters = divergence, polytope, polytope.free
        self.fixed, self.loose, full = polytope.fixed, polytope.face.loose, polytope.full
        self.weights = list(map(divergence.weights.__getitem__, self.letters))
        self.mass = 1 - sum(full.values(), ZERO)
        self.rows = columns(polytope.rows, self.letters)
        self._shifts: list[Number] = []
        if full and self.letters:
            means = (total(row[i] * cap for i, cap in full.items()) for row in polytope.rows)
            self._shifts = [mean / self.mass for mean in means]
            self.rows = [
                [u + a for u in row] for row, a in zip(self.rows, self._shifts, strict=True)
            ]
        self.fixed_relations = self.relations(self.fixed)
        self.independent = [j for j in self.fixed if j not in self.fixed_relations]

    def relations(
        self, chosen: Sequence[int], positions: Sequence[int] | None = None
    ) -> dict[int, dict[int, Number]]:
        """Each chosen row that is a combination of earlier ones, with its nonzero coefficients.

        Only the letters at `positions` count, if those are given.
        """
        rows = [self.rows[j] for j in chosen]
        found = linear.relations(rows if positions is None else columns(rows, positions))
        return {chosen[k]: {chosen[i]: a for i, a in row.items()} for k, row in found.items()}

    def standard_form(self) -> list[Row]:
        """The rows as equalities, with a column for the slack of each loose one."""
        return with_slacks(self.rows, range(len(self.letters)), self.loose)

    def solution(
        self,
        p: Sequence[Enclosure],
        level: Enclosure,
        known: Mapping[int, Enclosure],
        ambiguous: set[int],
        binding: list[int],
    ) -> PolytopeMinimum:
        """The solution with this p on `letters`. Call it at the working precision.

        `known` has the multipliers that are not 0, and `ambiguous` the rows whose multipliers are
        not shown to be unique.
        """
        whole: list[Enclosure] = [ZERO] * self.polytope.size
        for letter, x in chain(self.polytope.full.items(), zip(self.letters, p, strict=True)):
            whole[letter] = x
        witness = [known.get(j, ZERO) for j in range(len(self.rows))]
        if self._shifts:
            level += sum((a * ball(s) for a, s in zip(witness, self._shifts, strict=True)), arb(0))
        multipliers = [None if j in ambiguous else a for j, a in enumerate(witness)]
        value = self.divergence.value(whole, level)
        return PolytopeMinimum(whole, value, level, witness, multipliers, binding)

    def data_bits(self) -> int:
        """The length of the longest number in the problem."""
        rows = filter(None, (self.weights, *self.rows, self.divergence.parameters, [self.mass]))
        return max(max(map(height, row)) for row in rows)
