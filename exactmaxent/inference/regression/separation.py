"""Separation: a direction d in which a logistic or Poisson fit improves without end.

That needs x·d >= 0 where y is at the top of its range, x·d <= 0 where it is at the bottom, x·d = 0
elsewhere, and not 0 everywhere (Albert and Anderson, 1984). By Stiemke's theorem there is such a d
unless positive weights give the signed x the mean 0. Newton's method for those weights either
converges, or drives the weights of some observations to 0. Its multipliers, less their part in the
span of the other observations, are then tried as d.
"""

from itertools import islice, pairwise
from typing import Any

import numpy as np

from exactmaxent.errors import InputError, clip
from exactmaxent.inference.estimating.weights import whitened
from exactmaxent.inference.regression.links import Link
from exactmaxent.inference.regression.model_matrix import INTERCEPT, ModelMatrix
from exactmaxent.numeric.conjugates import EXPONENTIAL
from exactmaxent.numeric.float_newton import FloatNewton

_RUNS, _STEPS = 10, 8  # a longer run would lengthen its steps, until the weights underflow
_NEGLIGIBLE = 10  # a weight under e^-10 may be on its way to 0


def _separates(multipliers: Any, rows: Any) -> bool:
    if (is_kept := multipliers @ rows > -_NEGLIGIBLE).all():
        return False
    _, levels, vectors = np.linalg.svd(np.linalg.qr(rows[:, is_kept].T, mode="r"))
    null = vectors[(levels > 1e-10 * levels[0]).sum() :]
    values = multipliers @ null.T @ null @ rows
    return bool(values.min() < -1 and values.max() < -1e-10 * values.min())


def _is_separated(signed: Any) -> bool:
    rows = whitened(signed, np.full(signed.shape[1], 1 / signed.shape[1]))
    # An observation at 0 changes no d. It keeps the Hessian regular if the others lie in a plane.
    rows = np.c_[rows, np.zeros(len(rows))]
    newton, start = FloatNewton(EXPONENTIAL, None, rows, reach=abs(rows).max(axis=1)), None
    for _ in range(_RUNS):
        for before, after in pairwise(islice(newton.iterates(start), _STEPS)):
            if _separates(start := after.multipliers, rows):
                return True
            if abs((start - before.multipliers) @ rows).max() < 1e-6:
                return False
    return False


def refuse_separation(response: str, y: Any, link: Link, terms: ModelMatrix) -> None:
    """Raise an error that names terms which separate, and of which none can be spared."""
    x = terms.rows / terms.sizes[:, None]
    x[1:] -= x[1:].mean(axis=1, keepdims=True)
    signed = np.c_[x[:, y > link.low], -x[:, y < link.high]]
    if not _is_separated(signed):
        return
    owners = [regressor.term for regressor in terms.regressors]
    needed = list(dict.fromkeys(owners))
    for term in needed[:0:-1]:
        rest = [other for other in needed if other != term]
        if _is_separated(signed[[owner in rest for owner in owners]]):
            needed = rest
    names = [term for term in needed if term != INTERCEPT]
    subject = f"The term {names[0]}" if len(names) == 1 else f"A combination of {', '.join(names)}"
    raise InputError(
        f"{clip(subject, 200)} separates the values of {clip(response)}: it predicts some of them "
        "without error, so no finite coefficient fits best. Leave out a term, merge rare "
        "categories, or remove the rows that it predicts."
    )
