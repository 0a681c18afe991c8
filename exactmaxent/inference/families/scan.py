"""MaxProb when r moves with θ: each type is scored under r at its own θ, in float64."""

from collections.abc import Iterator, Mapping
from itertools import islice
from math import lgamma
from typing import Any

import numpy as np

from exactmaxent.budget import Budget
from exactmaxent.errors import EmptySetError
from exactmaxent.inference.families.densities import Density
from exactmaxent.inference.families.elimination import Union
from exactmaxent.problem.law import Counts


def _log_factorials(counts: Any) -> Any:
    distinct, places = np.unique(counts, return_inverse=True)
    return np.array([lgamma(k + 1) for k in distinct])[places].reshape(counts.shape)


def most_probable(
    types: Iterator[Counts],
    n: int,
    union: Union,
    columns: Mapping[str, Any],
    r: Density,
    budget: Budget,
) -> list[Counts]:
    """The types whose log probability is the greatest up to rounding."""
    slack = 1e-13 * (1 + lgamma(n + 1))
    leaders: list[tuple[float, Counts]] = []
    while batch := list(islice(types, 2048)):
        budget.check("Scoring every type")
        counts = np.array(batch, dtype=float)
        with np.errstate(all="ignore"):
            log_r = r.normalised({**columns, **union.estimated(columns, counts / n)}, counts.shape)
            terms = np.where(counts > 0, counts * log_r, 0) - _log_factorials(counts)
        scores = terms.sum(axis=1)
        finite = np.isfinite(scores)
        near = finite & (scores >= scores.max(where=finite, initial=-np.inf) - slack)
        leaders += [(scores[k], batch[k]) for k in np.flatnonzero(near)]
        top = max((score for score, _ in leaders), default=0)
        leaders = [leader for leader in leaders if leader[0] >= top - slack]
    if not leaders:
        raise EmptySetError(
            f"At n = {n} no type satisfies the equations and has a positive probability. "
            "Try another n, or check that r is positive."
        )
    return [counts for _, counts in leaders]
