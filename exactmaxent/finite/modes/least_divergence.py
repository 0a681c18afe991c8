"""The least I-divergence of a type in a polytope, by the search that finds MaxProb."""

from functools import reduce

from flint import arb

from exactmaxent.finite.modes.search import Search
from exactmaxent.finite.route import WorkingSet
from exactmaxent.numeric.precision import floor_mid, precision
from exactmaxent.problem.law import Multinomial


class _Stirling:
    """log(w^k / k!) with k! replaced by (k/e)^k. Over a type, it sums to a constant less n I."""

    def __init__(self, law: Multinomial) -> None:
        self._weights = law.weights

    def log_factor(self, letter: int, k: int) -> arb:
        return k * ((arb(self._weights[letter]) / k).log() + 1) if k else arb(0)

    def log_gain(self, letter: int, k: int) -> arb:
        return self.log_factor(letter, k) - self.log_factor(letter, k - 1)

    def peak(self, letter: int, tilt: arb) -> int:
        return floor_mid(self._weights[letter] * tilt.exp() + 0.5)


def least_divergence(working: WorkingSet, bits: int) -> arb | None:
    """Enclose min I(ν‖q) over a working set with a type; None unless it is a polytope."""
    system, law, n = working.polytope, working.law, working.n
    if system is None:
        return None
    leaves = Search(system, law, _Stirling(law), working.budget, bits).leaves
    with precision(bits + 2 * n.bit_length()):
        best = reduce(arb.max, (leaf.value for leaf in leaves))
        return 1 + (arb(law.total) / n).log() - best / n
