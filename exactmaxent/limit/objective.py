"""The two convex functions of p that a projection minimises, letter by letter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from flint import arb, fmpq

from exactmaxent.numeric import real
from exactmaxent.numeric.real import ZERO, Number


def _log(x: Any) -> Any:
    return x.log() if isinstance(x, arb) else real.log(x)


@dataclass(frozen=True)
class Objective:
    """I(p‖w) = Σ p log(p/w). The methods take exact numbers or balls."""

    weights: Sequence[fmpq]

    def counted(self, letters: Sequence[int]) -> list[int]:
        """The letters on which it depends."""
        return list(letters)

    def term(self, x: Any, w: fmpq) -> Any:
        return ZERO if x == 0 else x * _log(x / w)

    def slope(self, x: Any, w: fmpq) -> Any:
        """Up to a constant that all letters share."""
        return _log(x / w)

    def curvature(self, x: arb, w: fmpq) -> arb:
        return 1 / x

    def intercept(self, near: Sequence[arb], weights: Sequence[fmpq]) -> arb:
        """The objective is at least this plus Σ slope(near) p, for any positive `near`."""
        return 1 - sum(near, arb(0))

    def is_finite(self, p: Sequence[Number]) -> bool:
        return True


class Likelihood(Objective):
    """L(p‖w) = -Σ w log p, for weights that sum to 1."""

    def counted(self, letters: Sequence[int]) -> list[int]:
        return [i for i in letters if self.weights[i]]

    def term(self, x: Any, w: fmpq) -> Any:
        return -w * _log(x) if w else ZERO

    def slope(self, x: Any, w: fmpq) -> Any:
        return -w / x

    def curvature(self, x: arb, w: fmpq) -> arb:
        return w / (x * x)

    def intercept(self, near: Sequence[arb], weights: Sequence[fmpq]) -> arb:
        return sum((w * (1 - x.log()) for x, w in zip(near, weights, strict=True)), arb(0))

    def is_finite(self, p: Sequence[Number]) -> bool:
        return all(real.sign(x) for x, w in zip(p, self.weights, strict=True) if w)
