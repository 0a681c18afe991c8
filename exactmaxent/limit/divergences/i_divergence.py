"""The I-divergence of Kullback and Leibler (1951), whose minima are exponential tilts."""

from collections.abc import Sequence
from typing import Any

from flint import arb

from exactmaxent.display.cells import Math
from exactmaxent.limit.divergences.divergence import SearchableDivergence, log
from exactmaxent.limit.enclosure import Enclosure
from exactmaxent.numeric.conjugates import Exponential
from exactmaxent.numeric.real import ZERO, Number


class IDivergence(Exponential, SearchableDivergence):
    """I(p‖w) = Σ p log(p/w)."""

    name, symbol = "I", Math("I(p||q)", r"$I(\hat p\,\|\,q)$")

    def term(self, x: Any, w: Number) -> Any:
        return ZERO if x == 0 else x * log(x / w)

    def slope(self, x: Any, w: Number) -> Any:
        return log(x / w)

    def stiffness(self, eta: arb, ratio: arb) -> arb:
        return arb(1)

    def value(self, p: Sequence[Enclosure], level: Enclosure | None = None) -> Enclosure:
        """At a projection it is Σ p (μ + λ·u) = μ."""
        return super().value(p) if level is None else level

    def curvature(self, x: arb, w: Number) -> arb:
        return 1 / x

    def intercept(self, near: Sequence[arb], weights: Sequence[Number]) -> arb:
        return 1 - sum(near, arb(0))
