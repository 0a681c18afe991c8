"""The law with which a statistic is compared, for p-values and for the ends of intervals.

For a hypothesis of q restrictions on N observations and r independent equations:

    chi2       χ²_q, the limit as N grows
    f          Hotelling's law, q(N - r + q - 1)/(N - r) times F(q, N - r)
    bartlett   χ²_q, scaled to the statistic's mean (DiCiccio, Hall and Romano, 1991)
    bootstrap  that of the statistic on resampled data
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq

from exactmaxent.errors import InputError, flag, one_of
from exactmaxent.inference.estimating.profile import ProfileDivergence
from exactmaxent.inference.estimating.weights import mean, whitened
from exactmaxent.numeric.arithmetic import readable
from exactmaxent.numeric.ball import Ball, enclose
from exactmaxent.numeric.float_newton import gram
from exactmaxent.numeric.precision import bits_for, precision
from exactmaxent.numeric.reading import to_rational, to_whole

CALIBRATIONS = ("chi2", "f", "bartlett", "bootstrap")

_NAMED_LAWS = {"chi2": "the chi-square law", "f": "the F law"}
_MOST_FOR_F = 10**9  # observations, beyond which its tail is slow, and is that of χ² anyway


def read_level(level: Any) -> fmpq:
    share = to_rational(level, "The level")
    if not 0 < share < 1 or not 0 < float(1 - share) < 1:
        raise InputError(
            f"The level is {readable(share)}, but it must lie between 0 and 1. Try 0.95."
        )
    return share


@dataclass(frozen=True, eq=False)
class NullLaw:
    """`scale` times χ² on `df` degrees of freedom, or with `residual` ones, times df·F.

    With `draws`, it is their law. `note` says which it is.
    """

    df: int
    note: str
    scale: fmpq | float = 1.0
    residual: int | None = None
    draws: Any = field(default=None, repr=False)

    def _tail(self, statistic: arb) -> arb:
        x, half = statistic.nonnegative_part() / arb(self.scale), arb(self.df) / 2
        if self.residual is None:
            return (x / 2).gamma_upper(half, regularized=1)
        share = self.residual / (self.residual + x)
        return share.beta_lower(arb(self.residual) / 2, half, regularized=1)

    def pvalue(self, statistic: Any) -> Any:
        """The chance of a statistic at least as great. None for no degrees of freedom."""
        if self.draws is not None:
            count = int((self.draws >= statistic - 1e-9).sum())
            return (count + 1) / (len(self.draws) + 1)
        if isinstance(statistic, float) and statistic == math.inf:
            return 0.0
        if not self.df:
            return None
        if isinstance(statistic, Ball):
            with precision(bits_for(statistic.digits) + 96):
                return Ball(self._tail(statistic.arb()), statistic.digits)
        if self.df == 1 and self.residual is None:
            return math.erfc(math.sqrt(max(statistic, 0) / float(self.scale) / 2))

        def compute(bits: int) -> list[arb]:
            with precision(bits + 32):
                return [self._tail(arb(statistic))]

        return float(enclose(compute, 17)[0])

    def threshold(self, level: fmpq) -> float:
        """The statistic at which a confidence set of this level ends."""
        if self.draws is not None:
            if (rank := int((level * (len(self.draws) + 1)).ceil())) > len(self.draws):
                raise InputError(
                    f"{len(self.draws)} replicates are too few for the level {readable(level)}. "
                    f"Ask for at least {(10 / (1 - level)).ceil() - 1}."
                )
            return float(np.sort(self.draws)[rank - 1])
        tail = float(1 - level)
        if self.df == 1 and self.residual is None:
            return float(self.scale) * NormalDist().inv_cdf(tail / 2) ** 2
        low, high = 1e-100, 1e100
        while high > low * (1 + 1e-14):
            middle = math.sqrt(low * high) if high < 1e100 else 1 + 4 * low
            low, high = (middle, high) if self.pvalue(middle) > tail else (low, middle)
        return high


def bartlett_factor(profile: ProfileDivergence, theta: Any) -> float:
    """1 + b/N, the statistic's mean over its degrees of freedom r, when no parameter is free.

    The equations must have the mean 0 at θ. For combinations z of them with unit covariance,
    r·b = E|z|⁴/2 - Σ (E z_j z_k z_l)²/3.
    """
    basis, w, total = profile.basis(theta), profile.centre(), profile.total
    if basis is None or not len(basis.rows):
        return 1.0
    z = whitened(basis.rows, w)
    skewness = sum((gram(z, w * row) ** 2).sum() for row in z)
    return float(1 + (mean((z**2).sum(axis=0) ** 2, w) / 2 - skewness / 3) / len(z) / total)


class Calibration(NamedTuple):
    """A user's choices for small samples."""

    name: str
    adjusted: bool
    replicates: int
    seed: int

    @property
    def note(self) -> str:
        if (law := _NAMED_LAWS.get(self.name)) is None:
            law = f"{self.replicates} bootstrap samples with the seed {self.seed}"
        if self.name == "bartlett":
            law = f"Bartlett's factor, from {law} where a parameter is fitted"
        return f"P-values and intervals use {law}, and are exact only as N grows."

    def law(
        self,
        df: int,
        rank: int,
        total: int,
        draws: Callable[[], Any],
        factor: Callable[[], float] | None = None,
    ) -> NullLaw:
        """`draws` gives the bootstrap's statistics, and `factor` any formula for Bartlett's."""
        if self.name == "chi2" or not df:
            return NullLaw(df, self.note)
        if self.name == "f":
            if not rank < total <= _MOST_FOR_F:
                raise InputError(
                    f"The F law needs more observations than equations, and at most 10^9, but "
                    f"there are {total} and {rank}. Choose another calibration."
                )
            return NullLaw(df, self.note, fmpq(total - rank + df - 1, total - rank), total - rank)
        if self.name == "bartlett" and factor is not None:
            return NullLaw(df, self.note, factor())
        found = draws()
        if self.name == "bootstrap":
            return NullLaw(df, self.note, draws=found)
        finite = found[np.isfinite(found)]
        if not finite.any():
            raise InputError(
                "No bootstrap sample has a finite, positive statistic, so Bartlett's factor is "
                "unknown. Choose another calibration."
            )
        return NullLaw(df, self.note, float(finite.mean()) / df)


def read_calibration(
    name: Any, adjusted: Any, replicates: Any, seed: Any, criterion: str, digits: Any
) -> Calibration:
    name = one_of("calibration", name.lower() if isinstance(name, str) else name, CALIBRATIONS)
    adjusted, is_random = flag("adjusted", adjusted), name in ("bartlett", "bootstrap")
    if name == "bartlett" and (criterion != "el" or adjusted):
        raise InputError(
            "Bartlett's factor corrects only plain empirical likelihood, neither tilting nor the "
            "adjusted statistic. Use the calibration 'bootstrap' or 'f'."
        )
    if digits is not None and (adjusted or is_random):
        raise InputError(
            "The adjusted statistic, Bartlett's factor and the bootstrap are float64 estimates. "
            "Leave out digits."
        )
    if not is_random and (replicates is not None or seed is not None):
        raise InputError(
            f"The calibration '{name}' draws no samples. Leave out replicates and seed, or use "
            "the calibration 'bootstrap'."
        )
    return Calibration(
        name,
        adjusted,
        999 if replicates is None else to_whole(replicates, "replicates", 1, 10**7),
        0 if seed is None else to_whole(seed, "seed", 0, 10**30),
    )
