"""The Lagrangian of a cell whose constraints all have one term for each letter.

For multipliers μ and the constraints g_j = b_j + Σ_i φ_ji(p_i), of which the first is Σ p - 1,

    I(p‖q) - Σ μ_j g_j(p) = 1 - Σ μ_j b_j + Σ_i L_i(p_i),
    L_i(p) = p log(p/q_i) - p - Σ μ_j φ_ji(p).

Here each L_i is a combination of powers p^a with a >= 0 and of p log p. Each of these monomials is
continuous on [0, 1], and is convex or concave there.
"""

from collections.abc import Hashable, Sequence
from itertools import pairwise

from flint import arb, arb_mat

from exactmaxent.formula.calculus import signature
from exactmaxent.limit.means.powers import CONSTANT, Monomial
from exactmaxent.limit.means.split import Split, Vector
from exactmaxent.numeric.real import ONE, ZERO, Number, balls

_LINEAR, _ENTROPY = (ONE, 0), (ONE, 1)


def is_separable(split: Split) -> bool:
    """Whether the cell has such a Lagrangian."""
    monomials = {monomial for c in split.constraints for monomial in c.separable.columns}
    return not split.means and all(a >= 0 and not k for a, k in monomials - {_ENTROPY})


def is_steep(split: Split) -> bool:
    """Whether some φ has a power below 1, whose slope at 0 can keep a letter from occurring."""
    return any(0 < a < 1 for c in split.constraints for a, _ in c.separable.columns)


def _value(monomial: Monomial, x: arb) -> arb:
    a, k = monomial
    if x.is_zero():
        return arb(int(a == 0))
    return x * x.log() if k else x**a


def _bend(monomial: Monomial, x: arb) -> arb:
    """x times the second derivative. It is monotone in x, and may be infinite at 0."""
    a, k = monomial
    if k or a in (0, 1):
        return arb(k)
    return arb(0) if x.is_zero() and a > 1 else a * (a - 1) * x ** (a - 1)


class LetterTerms:
    """The L_i, at the working precision. A letter is a position in the face.

    Letters are of one kind if they share q and every φ. `kinds` lists the letters of each. The
    table of a kind has a row for each monomial, and a column for the divergence and for each g_j.
    """

    def __init__(self, split: Split) -> None:
        self.constraints = [split.total, *split.constraints]
        self.offsets = [c.outer.ball_at([]) for c in self.constraints]
        used = (monomial for c in split.constraints for monomial in c.separable.columns)
        self.monomials = list(dict.fromkeys([_LINEAR, _ENTROPY, *used]))
        self._convexity = [1 if k or a > 1 else -1 if 0 < a < 1 else 0 for a, k in self.monomials]
        kinds: dict[Hashable, list[int]] = {}
        for i, q in enumerate(split.q):
            numbers = (q, *(x for row in self._coefficients(i) for x in row))
            kinds.setdefault(tuple(signature(x, ()) for x in numbers), []).append(i)
        self.kinds = list(kinds.values())
        self.kind_of = {i: k for k, letters in enumerate(self.kinds) for i in letters}
        self.tables = []
        for first, *_ in self.kinds:
            own = [-split.log_q[first] - 1, arb(1), *[arb(0)] * len(self.monomials)]
            rows = zip(own, self._coefficients(first), strict=False)
            self.tables.append(arb_mat([[c, *balls(row)] for c, row in rows]))

    def _coefficients(self, i: int) -> list[list[Number]]:
        rows = [
            [
                c.separable.columns[m][i] if m in c.separable.columns else ZERO
                for c in self.constraints
            ]
            for m in self.monomials
        ]
        rows[0] = [a + c.exact_row[i] for a, c in zip(rows[0], self.constraints, strict=True)]
        return rows

    def combination(self, letter: int, multipliers: Vector) -> Vector:
        """The coefficient of each monomial in L."""
        weights = arb_mat([[1], *([-a] for a in multipliers)])
        return (self.tables[self.kind_of[letter]] * weights).entries()

    def gradients(self, letter: int, x: arb) -> Vector:
        """Each φ'(x), for x > 0."""
        slopes = [1 + x.log() if k else a * x ** (a - 1) for a, k in self.monomials]
        return (arb_mat([slopes]) * self.tables[self.kind_of[letter]]).entries()[1:]

    def floors(self, combination: Vector, grid: Sequence[arb]) -> Vector:
        """A lower bound on L between each two neighbours a < b of a grid of exact points.

        Let U be the sum of the convex terms of L. The others lie above their chords. The gap
        between U and its chord is concave and vanishes at a and b, so it is at most twice what it
        is in the middle.
        """
        sides = zip(self._convexity, combination, strict=True)
        convex = [side * (side * c).upper().max(arb(0)) for side, c in sides]
        points = [*grid, *((a + b) / 2 for a, b in pairwise(grid))]
        values = arb_mat([[_value(monomial, x) for x in points] for monomial in self.monomials])
        whole, bent = (arb_mat([combination, convex]) * values).tolist()
        return [
            (whole[k].min(whole[k + 1]) - (bent[k] + bent[k + 1] - 2 * middle)).lower()
            for k, middle in enumerate(bent[len(grid) :])
        ]

    def least_curvature(self, combination: Vector, low: arb, high: arb) -> arb:
        """A lower bound on L'' between two exact points. It is not finite if none is found."""
        terms = (
            (c * _bend(monomial, low)).min(c * _bend(monomial, high))
            for c, monomial in zip(combination, self.monomials, strict=True)
            if not c.is_zero()
        )
        bend = sum(terms, arb(0)).lower()
        return (bend / (high if bend > 0 else low)).lower()

    def rises_from_zero(self, combination: Vector, high: arb) -> bool:
        """Whether L(p) > L(0) is proved for 0 < p <= high.

        Divided by its lowest power p^a, the difference is a constant and terms that tend to 0. The
        size of each is greatest at `high`; for p^d log p that needs d log(high) <= -1.
        """
        terms = {m: c for m, c in zip(self.monomials, combination, strict=True) if m != CONSTANT}
        lowest = min(m for m, c in terms.items() if not c.is_zero())
        if not lowest[0] < 1:
            return False
        total = terms.pop(lowest)
        for (a, k), c in terms.items() if high > 0 else ():
            if k and not (a - lowest[0]) * high.log() <= -1:
                return False
            if not c.is_zero():
                total += (c * high ** (a - lowest[0]) * (high.log() if k else 1)).min(arb(0))
        return total > 0
