"""The counts of each letter that are not negligible under the law itself, whatever the set.

At the saddle point z of the generating function, the counts are independent, and a type's weight is
z^-n times their joint terms. Chernoff's bound on one count then bounds the weight of all types in
which it lies outside a window.
"""

from collections.abc import Sequence

from flint import arb

from exactmaxent.finite.fourier.sum_bounds import LetterClass
from exactmaxent.numeric.bisection import first
from exactmaxent.problem.generating_function import GeneratingFunction
from exactmaxent.problem.law import SeparableLaw


class CountWindows:
    """The windows at size n, which must be below the law's greatest. Use it at one precision."""

    def __init__(self, law: SeparableLaw, form: GeneratingFunction, n: int) -> None:
        self._law, self._form, self._n = law, form, n
        self._z = form.saddle(law.total, n)
        self.log_rate = arb(self._z).log()
        # The logarithm of what turns a sum of those terms into a weight, and of their whole sum.
        self.log_scale = form.log_scale(n) - n * self.log_rate
        self.log_total = form.log_series(law.total, self._z)

    def _log_tail(self, weight: int, k: int) -> arb:
        """A bound on the logarithm of the chance of k, or of any count farther from the mean."""
        if not k:
            return -self._form.log_series(weight, self._z)
        if not self._form.after(weight, k):  # the letter is drawn out
            return k * self.log_rate - self._form.log_series(weight, self._z)
        t = self._form.saddle(weight, k)
        gain = self._form.log_series(weight, t) - self._form.log_series(weight, self._z)
        return gain - k * arb(t / self._z).log()

    def window(self, members: LetterClass, depth: float) -> tuple[range, arb]:
        """The counts to keep, and a bound on the chance that the class has another allowed one."""
        letter, allowed = members.letters[0], members.allowed
        if not (weight := self._law.weights[letter]):
            return allowed, arb(0)
        mean, most = self._n * weight // self._law.total, self._law.most(letter, self._n)
        low = first(lambda k: not self._log_tail(weight, k) < -depth, 0, mean)
        # Small counts stay, so that a rare letter has its moments.
        stop = first(lambda k: self._log_tail(weight, k) < -depth, max(mean + 1, 4), most + 1)
        beyond = [low - 1] * (allowed.start < low) + [stop] * (allowed.stop > stop)
        lost = sum((self._log_tail(weight, k).exp() for k in beyond), arb(0))
        return range(max(low, allowed.start), min(stop, allowed.stop)), len(members.letters) * lost

    def log_terms(self, letter: int, counts: Sequence[int]) -> list[arb]:
        factor = self._law.log_factor
        return [factor(letter, k) + k * self.log_rate if k else arb(0) for k in counts]
