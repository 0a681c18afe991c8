"""The exact numbers that users get back."""

import operator
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from math import isfinite
from typing import TYPE_CHECKING, Any, Self

from flint import fmpq, fmpz

from exactmaxent.errors import InputError
from exactmaxent.numeric.arithmetic import as_fmpq
from exactmaxent.numeric.decimals import formatted
from exactmaxent.numeric.reading import to_rational

if TYPE_CHECKING:
    from exactmaxent.numeric.ball import Ball


class ZeroDenominatorError(InputError, ZeroDivisionError):
    """Bad input, which those who know Fraction catch as a division by zero."""


class Integer(int):
    """An int that prints at any length. `method` names the route that found it, if any.

    >>> total = em.count(em.Problem(q=[1] * 6), 100)
    >>> f"{total:,}", total.proved
    ('96,560,646', True)
    """

    proved = True
    method: str | None = None

    def __repr__(self) -> str:
        return str(fmpz(int(self)))

    def __format__(self, spec: str) -> str:
        if self.bit_length() < 1000 or spec[-1:] in tuple("bcoxX"):
            return format(int(self), spec)
        return format(Exact(int(self)), spec.rstrip("dn"))


def _bits(value: int | Fraction) -> int:
    return value.numerator.bit_length() + value.denominator.bit_length()


def _both_long(first: Fraction, other: object) -> bool:
    return _bits(first) > 4000 and isinstance(other, int | Fraction) and _bits(other) > 4000


def _kept_exact(result: Any) -> Any:
    if isinstance(result, Fraction):
        return Exact._reduced(result.numerator, result.denominator)
    return result


def _through_flint(
    operation: Callable[[fmpq, fmpq], fmpq], name: str
) -> Callable[["Exact", Any], Any]:
    """Fraction's own gcd is quadratic, and its results would not print."""
    inherited = getattr(Fraction, name)

    def apply(self: "Exact", other: Any) -> Any:
        if _both_long(self, other):
            return Exact(operation(as_fmpq(self), as_fmpq(other)))
        return _kept_exact(inherited(self, other))

    return apply


def _ordering(holds: Callable[[Any, Any], bool], name: str) -> Callable[["Exact", Any], bool]:
    """FLINT's long products are far quicker than Python's."""
    inherited: Callable[[Any, Any], bool] = getattr(Fraction, name)

    def compare(self: "Exact", other: Any) -> bool:
        if _both_long(self, other):
            left, right = fmpz(self.numerator), fmpz(other.numerator)
            return holds(left * other.denominator, right * self.denominator)
        return inherited(self, other)

    return compare


class Exact(Fraction):
    """A Fraction that prints, pickles and computes quickly at any length.

    value: a number or its text. A float means what it does in a problem.
    denominator: a number to divide it by.
    method: the route that found it, if any.

    >>> em.Exact(0.1) + em.Exact("1/3"), f"{em.Exact(2, 3):.4f}"
    (13/30, '0.6667')
    """

    proved = True
    __slots__ = ("_method",)
    _numerator: int
    _denominator: int
    _method: str | None

    def __new__(cls, value: Any = 0, denominator: Any = None, *, method: str | None = None) -> Self:
        if not isinstance(value, fmpq):
            if denominator is None and isinstance(value, Exact):
                return cls._reduced(value.numerator, value.denominator, method)
            value = to_rational(value, "The value")
        if denominator is not None:
            divisor = to_rational(denominator, "The denominator")
            if not divisor:
                raise ZeroDenominatorError("The denominator is 0. Give another.")
            value /= divisor
        return cls._reduced(int(value.p), int(value.q), method)

    @classmethod
    def _reduced(cls, numerator: int, denominator: int, method: str | None = None) -> Self:
        self = object.__new__(cls)
        self._numerator, self._denominator, self._method = numerator, denominator, method
        return self

    @property
    def method(self) -> str | None:
        """The route that found it, if any."""
        return getattr(self, "_method", None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Exact._reduced, (self.numerator, self.denominator, self.method)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __repr__(self) -> str:
        top = str(fmpz(self.numerator))
        return top if self.denominator == 1 else f"{top}/{fmpz(self.denominator)}"

    __str__ = __repr__

    def __format__(self, spec: str) -> str:
        if not spec:
            return str(self)
        styled = "." in spec or spec[-1] in "eEfFgG%"
        return formatted(self, spec, None if styled else str(self))

    def _mpmath_(self, prec: int, rounding: str) -> Any:
        from mpmath import libmp, mp

        return mp.make_mpf(libmp.from_rational(self.numerator, self.denominator, prec, rounding))

    __add__ = _through_flint(operator.add, "__add__")
    __radd__ = _through_flint(operator.add, "__radd__")
    __sub__ = _through_flint(operator.sub, "__sub__")
    __rsub__ = _through_flint(lambda a, b: b - a, "__rsub__")
    __mul__ = _through_flint(operator.mul, "__mul__")
    __rmul__ = _through_flint(operator.mul, "__rmul__")
    __truediv__ = _through_flint(operator.truediv, "__truediv__")
    __rtruediv__ = _through_flint(lambda a, b: b / a, "__rtruediv__")
    __lt__ = _ordering(operator.lt, "__lt__")
    __le__ = _ordering(operator.le, "__le__")
    __gt__ = _ordering(operator.gt, "__gt__")
    __ge__ = _ordering(operator.ge, "__ge__")

    def __pow__(self, power: Any) -> Any:
        if isinstance(power, int) and power > 0:
            top, bottom = fmpz(self.numerator) ** power, fmpz(self.denominator) ** power
            return Exact._reduced(int(top), int(bottom))
        if hasattr(power, "arb"):
            return self._ball(power.digits) ** power
        is_root = isinstance(power, Fraction) and power.denominator > 1
        if self > 0 and (is_root or (isinstance(power, float) and isfinite(power))):
            # A Fraction would first round itself to a float, which is 0 for a far tail.
            return float(self._ball(20) ** power)
        return _kept_exact(Fraction.__pow__(self, power))

    def _ball(self, digits: int | None) -> "Ball":
        from exactmaxent.numeric.ball import Ball, check_digits  # it builds on this module

        return Ball(as_fmpq(self), check_digits(digits))

    def log(self, *, digits: int | None = None) -> "Ball":
        """The natural logarithm, as a ball.

        digits: the significant digits to prove, 15 by default.

        >>> em.Exact(1, 2).log(digits=5)
        -0.69315
        """
        return self._ball(digits).log()

    def exp(self, *, digits: int | None = None) -> "Ball":
        """The exponential, as a ball.

        digits: the significant digits to prove, 15 by default.

        >>> em.Exact(-1).exp(digits=5)
        0.36788
        """
        return self._ball(digits).exp()

    def sqrt(self, *, digits: int | None = None) -> "Ball":
        """The square root, as a ball.

        digits: the significant digits to prove, 15 by default.

        >>> em.Exact(1, 2).sqrt(digits=5)
        0.70711
        """
        return self._ball(digits).sqrt()

    def __neg__(self) -> "Exact":
        return Exact._reduced(-self.numerator, self.denominator)

    def __pos__(self) -> "Exact":
        return self

    def __abs__(self) -> "Exact":
        return Exact._reduced(abs(self.numerator), self.denominator)


def common_factor(first: fmpz, others: Iterable[fmpz]) -> fmpz:
    """The gcd, for `first` > 0. A remainder is cheaper than a gcd, and most of them are 0."""
    common = first
    for value in others:
        if value % common:
            common = common.gcd(value)
    return common


def reduced_quotients(tops: Sequence[fmpz], bottom: fmpz, method: str) -> list[Exact]:
    """Each top/bottom in lowest terms, with two long gcds however many there are."""
    common = common_factor(bottom, tops)
    tops, bottom = [top / common for top in tops], bottom / common
    shared = fmpz(1)  # every factor that a top still shares with the bottom divides this
    if len(tops) > 1:
        for top in filter(None, tops):
            shared = shared * top % bottom
        shared = shared.gcd(bottom)
    factors = [top.gcd(shared) if top else bottom for top in tops]
    pairs = zip(tops, factors, strict=True)
    return [Exact._reduced(int(top / g), int(bottom / g), method) for top, g in pairs]
