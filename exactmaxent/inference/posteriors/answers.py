"""What the posteriors on lists and on sets share: the form of their numbers."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from flint import arb, fmpq

from exactmaxent.numeric.ball import Ball, check_digits, enclose
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.rational import Exact

Value: TypeAlias = fmpq | arb
Answer: TypeAlias = Exact | Ball


def answers(
    compute: Callable[[], Sequence[Value]], digits: int | None, exact: bool, n: int, method: str
) -> tuple[Answer, ...]:
    """Exact numbers, or balls for values that are positive unless `compute` gives an exact 0."""
    if exact:
        return tuple(Exact(value, method=method) for value in compute())

    def at(bits: int) -> Sequence[Value]:
        with precision(bits + n.bit_length() + 16):  # logarithms grow like n log n
            return compute()

    return tuple(enclose(at, check_digits(digits), method=method))
