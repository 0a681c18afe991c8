"""Arithmetic on float arrays with one error bound for each array.

Only operations that IEEE 754 rounds correctly are used. An entry is NaN where the bound is not
claimed, as near a pole, and NaN spreads to whatever is computed from it.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from exactmaxent.formula.comparisons import SIGNS
from exactmaxent.numeric.float_functions import LOG_ERROR, logarithm

UNIT = 2.0**-52  # twice the relative error of one rounding
_UP = 1 + 2.0**-30  # covers the roundings in the bounds themselves
_TINY, _HUGE = 1e-100, 1e100  # sizes between these keep a product from overflow and underflow
_FINEST_GRID = 2**52
_MAX_EXPONENT = 64


class Filtered(NamedTuple):
    """True values within `error` of `mid`. Both are at most `size` in absolute value.

    If `grid` is not 0, the true values are multiples of 1/grid. `exact` is a rational constant.
    """

    mid: Any
    error: float
    size: float
    grid: int = 0
    exact: fmpq | None = None

    @classmethod
    def rounded(cls, mid: Any, error: float, size: float, grid: int = 0) -> "Filtered":
        """The result of one more rounding, from the bounds that held before it."""
        if not size + error < _HUGE:
            return cls(mid * math.nan, 1.0, 1.0)
        error = max((error + UNIT * size) * _UP, _TINY)
        return cls(mid, error, size * _UP + error, grid if grid < _FINEST_GRID else 0)

    def signs(self) -> tuple[Any, Any, Any]:
        """Where the value is surely negative, surely zero, and surely positive."""
        is_sharp = 0 < 2 * self.error * self.grid * _UP < 1
        zero = np.abs(self.mid) <= self.error if is_sharp else np.False_
        return self.mid < -self.error, zero, self.mid > self.error

    def truth(self, relation: str) -> tuple[Any, Any]:
        """Where `value relation 0` surely holds, and where it surely fails."""
        found = dict(zip((-1, 0, 1), self.signs(), strict=True))
        holds = reduce(np.logical_or, (found.pop(sign) for sign in SIGNS[relation]))
        return holds, reduce(np.logical_or, found.values())


def _add(a: Filtered, b: Filtered) -> Filtered:
    grid = math.lcm(a.grid, b.grid)
    return Filtered.rounded(a.mid + b.mid, a.error + b.error, a.size + b.size, grid)


def _multiply(a: Filtered, b: Filtered) -> Filtered:
    error = a.error * b.size + b.error * a.size
    return Filtered.rounded(a.mid * b.mid, error, a.size * b.size, a.grid * b.grid)


def _extreme(pick: Any, a: Filtered, b: Filtered) -> Filtered:
    bounds = max(a.error, b.error), max(a.size, b.size)
    return Filtered.rounded(pick(a.mid, b.mid), *bounds, math.lcm(a.grid, b.grid))


def _clear_of_zero(a: Filtered, positive: bool) -> tuple[Any, float]:
    """The entries that are well away from 0, and a lower bound on their size and the true one."""
    distance, limit = a.mid if positive else np.abs(a.mid), a.error ** (1 / 3) * a.size ** (2 / 3)
    kept = distance > max(limit, 4 * a.error)
    least = float(np.min(distance, where=kept, initial=4 * a.size))
    return np.where(kept, a.mid, math.nan), (least - a.error) / _UP


def _inverse(a: Filtered) -> Filtered:
    mid, least = _clear_of_zero(a, positive=False)
    return Filtered.rounded(1 / mid, a.error / least**2, 1 / least)


def _root(a: Filtered) -> Filtered:
    mid, least = _clear_of_zero(a, positive=True)
    return Filtered.rounded(np.sqrt(mid), a.error / (2 * math.sqrt(least)), math.sqrt(a.size))


def _log(a: Filtered) -> Filtered:
    mid, least = _clear_of_zero(a, positive=True)
    size = max(abs(math.frexp(x)[1]) for x in (least, a.size)) + 1
    return Filtered.rounded(logarithm(mid), a.error / least + LOG_ERROR, size)


def _power(base: Filtered, exponent: Filtered) -> Filtered:
    power = exponent.exact
    if power is None or power.q > 2 or not 0 < abs(power) <= _MAX_EXPONENT:
        return Filtered(np.float64(math.nan), 1.0, 1.0)
    base = _root(base) if power.q == 2 else base
    result = reduce(_multiply, [base] * abs(int(power.p)))
    return result if power > 0 else _inverse(result)


def _relative(a: Filtered, b: Filtered) -> Filtered:
    return _multiply(a, _add(_log(a), _negative(_log(b))))


def _negative(a: Filtered) -> Filtered:
    return Filtered(-a.mid, a.error, a.size, a.grid)


def _comparison(relation: str, a: Filtered, b: Filtered) -> Filtered:
    holds, fails = _add(a, _negative(b)).truth(relation)
    return Filtered.rounded(np.where(holds | fails, holds, math.nan), 0.0, 1.0, 1)


def _folding(pair: Callable[[Filtered, Filtered], Filtered]) -> Callable[..., Filtered]:
    # An array for one half of the letters is small, so those are joined first.
    return lambda *args: reduce(pair, sorted(args, key=lambda a: sorted(np.shape(a.mid))))


_greatest, _least = (_folding(partial(_extreme, pick)) for pick in (np.maximum, np.minimum))
ARITHMETIC: dict[str, Callable[..., Filtered]] = {
    "add": _folding(_add),
    "mul": _folding(_multiply),
    "weigh": _multiply,
    "inv": _inverse,
    "pow": _power,
    "log": _log,
    "relative": _relative,
    "max": _greatest,
    "min": _least,
    "or": _greatest,
    "and": _least,
    **{relation: partial(_comparison, relation) for relation in SIGNS},
}
