"""The weighted mean of ∂u/∂θ for formulas, in float64.

A sum of several parameters that several equations share, as a regression's do its linear predictor
η, is taken as one variable. Its part of the mean is then a matrix product, Σ w (∂u/∂η)(∂η/∂θ)ᵀ, so
r equations in d parameters need r + d formulas in place of r·d.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from exactmaxent.formula import named
from exactmaxent.formula.arrays import ArrayFormulas
from exactmaxent.inference.estimating.weights import mean
from exactmaxent.numeric.expr import Expr


def _shared_sums(meanings: Sequence[Any], parameters: Sequence[str]) -> list[Expr]:
    """The innermost sums of three or more parameters that stand in two or more equations."""
    uses = Counter(
        part
        for u in meanings
        if isinstance(u, Expr) and parameters[2:]
        for part in dict.fromkeys(u.walk())
        if part.op == "add"
    )
    sums = [s for s, k in uses.items() if k > 1 and len(named.names(s) & {*parameters}) > 2]
    return [s for s in sums if not any(part in sums for part in list(s.walk())[1:])]


def replaced(part: Any, images: Mapping[Expr, Any]) -> Any:
    """A meaning, with other things in place of some of its parts."""
    if type(part) is not Expr or not part.args or not images:
        return part
    return images.get(part) or Expr(part.op, tuple(replaced(arg, images) for arg in part.args))


def _matrix(rows: Sequence[Any], size: int) -> Any:
    matrix = np.empty((len(rows), size))
    for j, row in enumerate(rows):
        matrix[j] = row
    return matrix


class Jacobian:
    """`is_constant` says that the equations are linear in θ."""

    def __init__(self, meanings: Sequence[Any], parameters: Sequence[str]) -> None:
        sums = _shared_sums(meanings, parameters)
        taken = named.names(*meanings)
        prefix = "η" * (1 + max(map(len, taken), default=0))
        self._names = [f"{prefix}{k}" for k in range(len(sums))]
        images = {s: Expr("name", word=name) for s, name in zip(sums, self._names, strict=True)}
        cut = [replaced(u, images) for u in meanings]
        left = named.names(*cut)
        places = [k for k, name in enumerate(parameters) if name in left]
        self._entries = [(j, k) for k in places for j in range(len(meanings))]
        variables = [*self._names, *(parameters[k] for k in places)]
        outer = [named.differentiate(u, name) for name in variables for u in cut]
        inner = [named.differentiate(s, name) for s in sums for name in parameters]
        self.is_constant = named.names(*outer, *inner).isdisjoint([*parameters, *self._names])
        self._inner, self._outer = ArrayFormulas([*sums, *inner]), ArrayFormulas(outer)

    def add(self, total: Any, variables: dict[str, Any], w: Any) -> None:
        """Add Σ w ∂u/∂θ to a matrix with a row for each equation."""
        (r, d), count = total.shape, len(self._names)
        inner = self._inner(variables) if count else []
        outer = self._outer(variables | dict(zip(self._names, inner, strict=False)))
        mass = w.sum()
        for entry, slope in zip(self._entries, outer[count * r :], strict=True):
            total[entry] += mean(slope, w) if slope.ndim else slope * mass
        for k in range(count):
            left = _matrix(outer[k * r : (k + 1) * r], len(w))
            left *= w
            total += left @ _matrix(inner[count + k * d : count + (k + 1) * d], len(w)).T
