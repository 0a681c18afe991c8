"""Elementary functions on float64 arrays, with error bounds that rest on no mathematics library.

They use only the operations that IEEE 754 rounds correctly. Angles are in turns.
"""

import math
from typing import Any

import numpy as np

SINE_ERROR = 2.0**-48  # relative
WAVE_ERROR = 2.0**-45  # absolute
LOG_ERROR = 2.0**-35  # absolute

_TAYLOR = [(-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(11))]


def sine(turns: Any) -> Any:
    """sin 2πt for |t| <= 1/4, within `SINE_ERROR` even if t was rounded once.

    With u = 2^-53, the term of degree 2k + 1 meets at most 8k + 5 roundings. They add up to
    (4x cosh x + sinh x) u <= 19u sin x for x <= π/2, and the terms left out to less than u sin x.
    """
    x = turns * (2 * math.pi)
    square = x * x
    total = np.full_like(x, _TAYLOR[0])
    for coefficient in _TAYLOR[1:]:
        total *= square
        total += coefficient
    return total * x


def half_angle(turns: Any) -> tuple[Any, Any]:
    """sin πt and cos πt for |t| <= 1/2. The cosine's error is absolute."""
    return sine(turns / 2), sine(0.25 - np.abs(turns) / 2)


def waves(phases: Any) -> Any:
    """exp(2πi phases/2^64) for int64 phases, within `WAVE_ERROR`."""
    s, c = half_angle(phases * 2.0**-64)
    return (1 - 2 * s * s) + 2j * (s * c)


def logarithm(x: Any) -> Any:
    """log x for x > 0, within `LOG_ERROR`.

    It is e log 2 + 2 artanh z with |z| <= 1/3. The series stops before the term 2 z^21/21, which
    leaves out under 2^-36, and the roundings add under 2^-40.
    """
    mantissa, exponent = np.frexp(x)
    z = (mantissa - 1) / (mantissa + 1)
    square, total = z * z, 0.0
    for k in range(19, 0, -2):
        total = total * square + 2 / k
    return exponent * math.log(2) + z * total


def log1p_below(x: Any) -> Any:
    """A lower bound on log(1 + x) for x >= 0, up to rounding, and within 4% of it.

    log(1 + y) >= 2y/(2 + y) is used for y < 1, after powers of 2 are split off.
    """
    mantissa, exponent = np.frexp(1 + x)
    y = np.where(exponent == 1, x, 2 * mantissa - 1)
    return (exponent - 1) * math.log(2) + 2 * y / (2 + y)


def exp_above(x: Any) -> Any:
    """An upper bound on exp x for x <= 0, up to a relative rounding of 2^-36: (1 - x/N)^-N."""
    return 1 / whole_power(1 - np.maximum(x, -600) / 2**14, 2**14)


def whole_power(base: Any, exponent: int) -> Any:
    """The power by squaring. Its error is at most that of `exponent` - 1 products."""
    if exponent < 2:
        return base if exponent else 1.0
    root = whole_power(base, exponent // 2)
    return root * root * base if exponent % 2 else root * root
