"""The equations of a regression, v·z·(y - μ(x·β)), for weights v, instruments z and terms x.

Without instruments z is x, and these are the scores of least squares, logit or Poisson. Their mean
is then the gradient of a concave function, so it has at most one root. The instruments are
orthonormalised, which changes neither the weights of the fit nor any statistic.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from exactmaxent.caching import cached_property
from exactmaxent.formula.arrays import EPSILON
from exactmaxent.formula.syntax import parse
from exactmaxent.inference.estimating.equations import (
    Columns,
    EstimatingFunctions,
    blocks,
    rows_of,
)
from exactmaxent.inference.regression.links import FAMILIES
from exactmaxent.inference.regression.model_matrix import UNIT, ModelMatrix
from exactmaxent.numeric.expr import Expr

_ENTRIES = 2**15  # of a block of the instruments, which then stays in the cache


def _product(*factors: Expr) -> Expr:
    first, *rest = [factor for factor in factors if factor != UNIT]
    return Expr("mul", (first, *rest)) if rest else first


class Scores(EstimatingFunctions):
    """On the columns "y", "x" and "z" that `columns_of` gives. `weight` is a formula, or 1.

    `parameters` are symbols that no column in `taken` has, and `labels` are the terms' names.
    """

    def __init__(
        self,
        family: str,
        response: Expr,
        terms: ModelMatrix,
        instruments: ModelMatrix,
        weight: Expr,
        taken: Sequence[str],
    ) -> None:
        self._family, self._response, self._weight = family, response, weight
        self._terms, self._instruments = terms.regressors, instruments.regressors
        self._whitening, stem = instruments.whitening, "beta_"
        while any(name.startswith(stem) for name in taken):
            stem += "_"
        self.parameters = tuple(f"{stem}{k}" for k in range(len(self._terms)))
        self.count, self.is_linear = len(self._instruments), family == "gaussian"
        self.matches_once = self.is_linear or instruments is terms

    def columns_of(self, y: Any, x: Any, z: Any, weights: Any) -> dict[str, Any]:
        white = np.empty(z.shape)
        for part in self._blocks(len(y)):
            np.matmul(self._whitening, z[:, part], out=white[:, part])
        if weights is not None:
            white *= weights
        spread = (y - y.sum() / len(y)) * (1 if weights is None else weights)
        self.unit = math.sqrt(np.einsum("i,i", spread, spread) / len(y))
        return {"y": y.copy(), "x": x, "z": white}

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(term.name for term in self._terms)

    @cached_property
    def nodes(self) -> Sequence[Expr]:
        pairs = zip(self.parameters, self._terms, strict=True)
        first, *rest = (_product(Expr("name", word=name), term.node) for name, term in pairs)
        eta = Expr("add", (first, *rest)) if rest else first
        mean = parse(FAMILIES[self._family].formula).substituted({"eta": eta})
        residual = Expr("add", (self._response, Expr("neg", (mean,))))
        return [_product(self._weight, z.node, residual) for z in self._instruments]

    def stated(self, multipliers: Any) -> Any:
        return multipliers @ self._whitening

    def _blocks(self, size: int) -> Any:
        return blocks(size, max(_ENTRIES // self.count, 256))

    def fitted(self, x: Any, theta: Any) -> Any:
        """The mean of the response at each observation."""
        return FAMILIES[self._family].mean(theta @ x)

    def values(self, columns: Columns, size: int, theta: Any, out: Any = None) -> Any:
        u, y, x, z = np.empty((self.count, size)) if out is None else out, *columns.values()
        for part in self._blocks(size):
            np.multiply(z[:, part], y[part] - self.fitted(x[:, part], theta), out=u[:, part])
        return u

    def direct_means(self, columns: Columns, weights: Any, theta: Any) -> Any:
        y, x, z = columns.values()
        return sum(
            z[:, part] @ (weights[part] * (y[part] - self.fitted(x[:, part], theta)))
            for part in self._blocks(len(weights))
        )

    def noise(self, columns: Columns, u: Any, theta: Any, where: Any) -> Any:
        y, x, z = rows_of(columns, where).values()
        mean = self.fitted(x, theta)
        moved = FAMILIES[self._family].slope(mean) * (abs(theta) @ abs(x))
        return abs(z) * (4 * EPSILON * (abs(y) + abs(mean) + moved))

    def slopes(self, columns: Columns, weights: Any, theta: Any, scales: Any) -> Any:
        (_, x, z), total = columns.values(), 0.0
        for part in self._blocks(len(weights)):
            pull = weights[part]
            if not self.is_linear:
                pull = pull * FAMILIES[self._family].slope(self.fitted(x[:, part], theta))
            total = total - (z[:, part] * pull) @ x[:, part].T
        return total
