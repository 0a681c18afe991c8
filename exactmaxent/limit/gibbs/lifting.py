"""The minimisers of I - F on any set, as the I-projections on a set with two more letters.

Halve p and q, and add letters whose frequencies a and 1/2 - a have the chances c and 1/2 - c. The
divergence is then I(p‖q)/2 + R(a), where R rises from 0 for a >= c. Under the constraint
2 R(a) >= C - F(p), its least value for a given p is (I - F + C)/2, at just one a. For that, C must
exceed F everywhere, and c must be so small that 2 R(1/2) = -log 2c exceeds C - F.
"""

from functools import partial, reduce

from flint import arb, fmpq

from exactmaxent.errors import InputError, UndecidedError
from exactmaxent.formula.terms import Affine, Function, apply, frequency
from exactmaxent.geometry.extents import on_simplex
from exactmaxent.geometry.sets import All, Any, Condition, Curved, Linear, Region, rejoined
from exactmaxent.limit.candidate import Candidate
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.enclosure import ROUGH_BITS, Enclosure
from exactmaxent.limit.gibbs.blocks import Blocks
from exactmaxent.limit.gibbs.equilibria import Equilibria
from exactmaxent.limit.minimum import lowest_points
from exactmaxent.limit.set_projection import METHOD
from exactmaxent.numeric.precision import floor_mid, precision
from exactmaxent.numeric.real import ONE

_HALF = fmpq(1, 2)
_WIDEST = 10**4  # the greatest span of F


def _halved(condition: Condition, blocks: Blocks) -> Condition:
    if isinstance(condition, All | Any):
        return rejoined(condition, (_halved(part, blocks) for part in condition.parts))
    if isinstance(condition, Linear):
        slopes = blocks.merged(Affine(condition.slopes), 2).slopes
        return Linear(slopes, condition.relation, condition.target, condition.source)
    if isinstance(condition, Curved):
        return Curved(
            Function(blocks.term(condition.function, 2)), condition.relation, condition.source
        )
    return condition


def _bounds(energy: Function, size: int) -> tuple[int, int]:
    """Whole numbers strictly below and above F."""
    with precision(ROUGH_BITS):
        ends = energy.range([on_simplex(a, range(size)) for a in energy.inputs])
        if ends is None or energy.has_jumps or not ends[1] - ends[0] < _WIDEST:
            raise InputError(
                f"The free energy needs a continuous gibbs whose values span less than {_WIDEST}, "
                "which is not proved of this one. Look for a pole or a logarithm of 0."
            )
        return floor_mid(ends[0]) - 1, floor_mid(ends[1]) + 2


def _doubled(point: Candidate, bits: int) -> list[Enclosure]:
    with precision(bits + 16):
        return [2 * x for x in point.locate(bits)[:-2]]


def lifted(blocks: Blocks, energy: Function, region: Region) -> Equilibria:
    """The minimisers in the frequencies of the blocks."""
    size = len(blocks.q)
    low, high = _bounds(Function(blocks.term(energy)), size)
    c, a = fmpq(1, 2 ** (3 * (high - low) // 2 + 2)), frequency(size)
    rise = apply(
        "add", apply("relative", a, c), apply("relative", Affine({size: -ONE}, _HALF), _HALF - c)
    )
    excess = apply("add", apply("mul", fmpq(2), rise), blocks.term(energy, 2), fmpq(-high))
    added = (
        Linear({size: ONE, size + 1: ONE}, "==", _HALF),
        Linear({size: ONE}, ">=", c),
        Curved(Function(excess), ">="),
    )
    larger = Region(size + 2, All((_halved(region.condition, blocks), *added)))
    objective = IDivergence([*(x / 2 for x in blocks.q), c, _HALF - c])
    found = lowest_points(larger, range(size + 2), objective)
    if not found.points:
        raise UndecidedError("The minimisers of I - F form a continuum. Add a field to gibbs.")
    firsts = [point[0] for point in found.points]

    def least(bits: int) -> arb:
        with precision(bits + 16):
            return 2 * reduce(arb.min, (point.divergence(bits) for point in firsts)) - high

    return Equilibria([partial(_doubled, point) for point in firsts], least, METHOD, found.doubt)
