"""The law and the columns of a problem. Long NumPy arrays become exact numbers only when needed."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from flint import fmpq

from exactmaxent.caching import cached_property
from exactmaxent.display.layout import Layout
from exactmaxent.errors import InputError, clip
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.reading import to_rational
from exactmaxent.numeric.real import Number
from exactmaxent.problem import inputs, vectors
from exactmaxent.problem.columns import (
    LONG,
    ColumnViews,
    Lazy,
    is_long_array,
    on_letters,
    require_finite,
)
from exactmaxent.problem.law import Law, Multinomial
from exactmaxent.problem.stated_weights import evaluated, law_of_q, law_of_weights
from exactmaxent.problem.transition_matrix import markov_chain

_READERS: dict[str, Callable[[Any], Law]] = {"q": law_of_q, "weights": law_of_weights}


def _require_law(q: Any, name: str) -> None:
    """Make on an array the checks that its exact reading would."""
    require_finite(q, name)
    excess = abs(float(q.sum(dtype=float)) - 1) if name == "q" else 0.0
    # No format has a smaller allowance than 1e-14.
    is_off = excess > 5e-15 and 2 * excess > float(inputs.rounding_allowance(q[:1], len(q)))
    if q.min() < 0 or not q.max() > 0 or (is_off and (q % 1).any()):
        _READERS[name](q)


class Given:
    """The q, weights or urn and the x of a problem, on one alphabet. A missing q is uniform.

    `keyword` says whether "q" or "weights" was given. `weights_formula` is the latter as it was
    written, if it is a formula.

    If `is_lazy`, q is missing or is `q_array`, and the columns of numbers are `arrays`.
    """

    def __init__(
        self,
        q: Any,
        x: Any,
        urn: Any = None,
        add: Any = None,
        weights: Any = None,
        chain: Any = None,
        start: Any = None,
    ) -> None:
        stated = {"q": q, "weights": weights, "urn": urn, "chain": chain}
        laws = {name: value for name, value in stated.items() if value is not None}
        if len(laws) > 1:
            both = " and ".join(list(laws)[:2])
            raise InputError(f"{both} both say how letters are drawn. Give one of them.")
        if add is not None and urn is None:
            raise InputError("add says what goes back into an urn. Give urn too, or leave it out.")
        if not laws and x is None:
            raise InputError(
                "A problem needs q, urn, x or axes, so that the number of letters is known."
            )
        self.keyword = "q" if weights is None else "weights"
        self.weights_formula = formula = weights if isinstance(weights, Expr) else None
        if formula and x is None:
            raise InputError(
                f"weights is the formula {clip(formula)}, so the number of letters is not known. "
                "Give x, or a list of weights."
            )
        listed = {} if formula else {name: vectors.of_letters(v, name) for name, v in laws.items()}
        # The entries of q, the weights or the urn as they were given, in the order of the letters.
        self.columns, self.entries = on_letters(x, listed)
        self.size, q = self.columns.alphabet.size, self.entries.get(self.keyword)
        q = evaluated(formula, self.columns) if formula else q
        self.urn = None if urn is None else inputs.urn(self.entries["urn"], add)
        arrays = {name: v for name, v in self.columns.given.items() if is_long_array(v)}
        is_long = bool(arrays) or (
            isinstance(self.columns.source.labels, Layout) and self.size > LONG
        )
        self.chain = None
        if chain is not None:
            self.chain = markov_chain(chain, start, self.columns.source.labels.levels[0])
            self.law = self.chain
        self.is_lazy = urn is None and chain is None and is_long and (q is None or is_long_array(q))
        self.q_array = q if self.is_lazy else None
        self.arrays: dict[str, Any] = arrays if self.is_lazy else {}
        if self.q_array is not None:
            _require_law(q, self.keyword)
        elif q is not None or self.urn:
            self.law = self.urn.law() if self.urn else _READERS[self.keyword](q)
        if len(self.columns) == 1 and not self.columns.is_numbered:
            self.columns_view[next(iter(self.columns))]  # a lone column was given to be used

    @cached_property
    def law(self) -> Law:
        if self.q_array is None:
            return Multinomial((1,) * self.size)
        return _READERS[self.keyword](self.q_array)

    @property
    def q_view(self) -> Sequence[Number]:
        """q, or for an array an approximation to it that is read entry by entry."""
        if not self.is_lazy:
            return self.law.chances
        array = self.q_array
        if array is None:
            return Lazy(lambda _: fmpq(1, self.size), self.size)
        total = array.sum(dtype=float)
        return Lazy(lambda i: to_rational(array[i] / total, "q"), self.size)

    @cached_property
    def columns_view(self) -> Mapping[str, Sequence[Any]]:
        return ColumnViews(self.columns) if self.is_lazy else self.columns
