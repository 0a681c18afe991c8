"""Letters that are alike merge into at most two blocks, which is what makes Potts models small.

Write F = Σ φ_i(p_i) + G(p). Letters are alike if they share q, φ and their values in the means of
G and of the set. Given their total, a minimiser makes Σ g(p_i) least, for g = p log p - φ. Each p_i
is then positive with one value of g'. If φ is linear, they are all equal. If φ''' >= 0, then g' is
strictly concave, and takes that value twice at most, the second time with g'' < 0. Two letters
there would make a saddle. So all of them but one are equal.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, product

from flint import acb, arb, fmpq

from exactmaxent.formula.analytic import continued, is_analytic
from exactmaxent.formula.calculus import derivative, replaced, signature
from exactmaxent.formula.features import by_letter
from exactmaxent.formula.terms import Affine, Function, Term
from exactmaxent.geometry.extents import on_simplex
from exactmaxent.geometry.sets import Curved, Linear, Region, constraints
from exactmaxent.limit.enclosure import ROUGH_BITS, Enclosure
from exactmaxent.limit.gibbs.equilibria import Equilibria, Locate
from exactmaxent.numeric import real
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.real import ONE, ZERO, Number

_MAX_IMAGES = 1000
_TOO_MANY = "Permutations of the letters give further minimisers, too many to list."
_UNDECIDED = "Two frequencies of these points are not proved equal or distinct."


def _bend(part: Term) -> Function | None:
    """φ'', if φ is analytic and φ''' >= 0 on [0, 1]."""
    function = Function(part)
    if not is_analytic(function) or continued(function, [acb(arb(0.5, 0.5))]) is None:
        return None
    second = derivative(derivative(part, {0: ONE}), {0: ONE})
    third = Function(derivative(second, {0: ONE}))
    found = third.range([on_simplex(a, range(2)) for a in third.inputs])  # p and the rest
    return Function(second) if found and found[0] >= 0 else None


class Blocks:
    """The `members` of each block, and its total chance `q`."""

    def __init__(self, q: Sequence[Number], energy: Function, region: Region) -> None:
        self._size, support = len(q), [i for i, chance in enumerate(q) if chance != 0]
        parts, rest = by_letter(energy, support)
        tests = (
            c.function for c in constraints(region.condition) if isinstance(c, Linear | Curved)
        )
        means = [affine for function in (Function(rest), *tests) for affine in function.inputs]
        classes: dict[object, list[int]] = {}
        for i in support:
            traits = (q[i], parts[i], *(mean.slopes.get(i, ZERO) for mean in means))
            classes.setdefault(tuple(signature(x, [0]) for x in traits), []).append(i)
        self.members: list[list[int]] = []
        self._bends: dict[int, Function] = {}  # for each block of one letter that has others alike
        for alike in classes.values():
            if isinstance(parts[alike[0]], Affine | fmpq | real.Real):
                self.members.append(alike)
            elif len(alike) > 2 and (bend := _bend(parts[alike[0]])):
                self._bends[len(self.members)] = bend
                self.members += [alike[:1], alike[1:]]
            else:
                self.members += [[i] for i in alike]
        self.q = [len(block) * q[block[0]] for block in self.members]
        self._block_of = {i: k for k, block in enumerate(self.members) for i in block}

    def merged(self, affine: Affine, scale: int = 1) -> Affine:
        """A mean in the frequencies of the blocks, given as 1/scale of their values."""
        shares: dict[int, list[Number]] = {}
        for i, slope in affine.slopes.items():
            if i in self._block_of:
                shares.setdefault(self._block_of[i], []).append(slope)
        slopes = {k: real.total(s) * fmpq(scale, len(self.members[k])) for k, s in shares.items()}
        return Affine(slopes, affine.offset)

    def term(self, function: Function, scale: int = 1) -> Term:
        return replaced(function.term, {id(a): self.merged(a, scale) for a in function.inputs})

    def _spread(
        self, locate: Locate, swaps: Sequence[tuple[int, int]], bits: int
    ) -> list[Enclosure]:
        p: list[Enclosure] = [ZERO] * self._size
        with precision(bits + 16):
            for block, total in zip(self.members, locate(bits), strict=False):
                for i in block:
                    p[i] = total / len(block)
        for i, j in swaps:
            p[i], p[j] = p[j], p[i]
        return p

    def _swaps(self, locate: Locate, doubts: list[str]) -> Iterator[list[tuple[int, int]]]:
        """For each class, the letters that may be the odd one. Where g'' > 0, there is none."""
        p = list(map(arb, self._spread(locate, (), ROUGH_BITS)))
        for k, bend in self._bends.items():
            (odd,), others = self.members[k : k + 2]
            both = p[odd].union(p[others[0]])
            if p[odd].overlaps(p[others[0]]):
                if both * bend.ball_at([both]) < 1:
                    continue
                doubts.append(_UNDECIDED)
            yield [(odd, i) for i in (odd, *others)]

    def on_letters(self, found: Equilibria) -> Equilibria:
        """The minimisers on the letters, from those on the blocks."""
        points: list[Locate] = []
        doubts = [found.doubt] if found.doubt else []
        for locate in found.points:
            with precision(ROUGH_BITS):
                choices = list(islice(product(*self._swaps(locate, doubts)), _MAX_IMAGES + 1))
            doubts += [_TOO_MANY] * (len(choices) > _MAX_IMAGES)
            points += [partial(self._spread, locate, swaps) for swaps in choices[:_MAX_IMAGES]]
        return found._replace(points=points, doubt=" ".join(dict.fromkeys(doubts)) or None)
