"""`regress`: linear, logistic and Poisson regression, by the estimator of `estimate`."""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from exactmaxent.display.progress import tracked
from exactmaxent.errors import InputError, UndecidedError, clip, flag, one_of, quoted
from exactmaxent.formula.text import holds_text
from exactmaxent.inference.estimating.calibration import Calibration, read_calibration
from exactmaxent.inference.estimating.descent import match_moments
from exactmaxent.inference.estimating.equations import Equations
from exactmaxent.inference.estimating.estimate import Found, certified, reported, searched
from exactmaxent.inference.estimating.estimate_result import Estimate
from exactmaxent.inference.estimating.sample import Sample
from exactmaxent.inference.regression.links import FAMILIES, GAUSSIAN, Link
from exactmaxent.inference.regression.model_matrix import (
    UNIT,
    ModelMatrix,
    Parsed,
    categorical_columns,
    evaluated,
    parsed,
    require_words,
    row_number,
    texts,
)
from exactmaxent.inference.regression.scores import Scores
from exactmaxent.inference.regression.separation import refuse_separation
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.float_newton import gram

_ROWS_EACH = 10  # observations for each equation, below which a fit warns


def _numbers(text: str, given: Parsed, values: dict[str, Any], sample: Sample) -> Any:
    if values[text].dtype.kind == "O":
        require_words(given.nodes[text], values[text], sample)
        raise holds_text(given.nodes[text], values[text][0])
    return values[text]


def _with_weights(sample: Sample, weights: Any, given: Parsed) -> Any:
    """The positive weights. Rows of weight 0 leave the sample."""
    if isinstance(weights, str):
        found = _numbers(weights, given, evaluated(given, sample), sample)
    else:
        found = sample.data.weights if sample.kept is None else sample.data.weights[sample.kept]
    for i in np.flatnonzero(found < 0):
        raise InputError(
            f"The weight of observation {row_number(sample, i)} is {found[i]:.6g}, but a weight "
            "cannot be negative. Correct it, or remove the row."
        )
    if not found.any():
        raise InputError("Every weight is 0. At least some rows must count.")
    sample.keep(found > 0)
    return found[found > 0]


def _require_range(name: str, y: Any, family: str, sample: Sample) -> None:
    link, low, high = FAMILIES[family], y.min(), y.max()
    if low < link.low or high > link.high:
        i = y.argmin() if low < link.low else y.argmax()
        rule = "cannot be negative" if family == "poisson" else "must lie between 0 and 1"
        raise InputError(
            f"{clip(name)} is {y[i]:.6g} at observation {row_number(sample, i)}, but the response "
            f"of the family '{family}' {rule}. Recode it, or choose another family."
        )
    if low == high:
        raise InputError(f"{clip(name)} is {low:.6g} in every row, so there is nothing to explain.")
    if not 1e-100 < max(high, -low) < 1e100:
        raise InputError(f"The response {clip(name)} is too large or too small. Change its units.")


class _Model:
    """A regression on a sample, whose equations and columns it replaces by its own."""

    def __init__(
        self, name: str, link: Link, x: ModelMatrix, z: ModelMatrix, scores: Scores, sample: Sample
    ) -> None:
        self._name, self._link, self._x, self._z = name, link, x, z
        self._scores, self._sample, self._y = scores, sample, sample.columns["y"]
        # A coefficient is typically of the size at which its term spans the response, or 1.
        self._scales = (self._y.max() - self._y.min() if link is GAUSSIAN else 1) / x.sizes
        self._start = np.zeros(len(x.rows))
        self._start[0] = link.inverse(mean := self._y.sum() / len(self._y))
        if z is x:  # the first Newton step, if the rows weigh the same
            step = x.whitening @ (x.rows @ (self._y - mean)) @ x.whitening
            step /= link.slope(mean) * len(self._y)
            self._start += step if link is GAUSSIAN else step / max(1, abs(step @ x.rows).max() / 3)

    def _refuse_exact_fit(self, theta: Any) -> None:
        """Raise an error if an equation is 0 at every row, as where a category has one value."""
        residuals = self._y - self._scores.fitted(self._x.rows, theta)
        is_off = abs(residuals) > 1e-9 * np.ptp(self._y)
        if not is_off.any():
            raise InputError(
                f"The terms fit {clip(self._name)} exactly, so there is no error to estimate. "
                "Leave out a term that is computed from it."
            )
        rows = self._z.whitening @ self._z.rows
        levels, vectors = np.linalg.eigh(gram(rows, is_off / len(is_off)))
        if levels[0] < 1e-12:
            parts = abs(vectors[:, 0] @ self._z.whitening) * self._z.sizes
            pairs = zip(self._z.regressors[1:], parts[1:], strict=True)
            names = dict.fromkeys(r.term for r, part in pairs if part > 1e-6 * parts.max())
            raise InputError(
                f"The rows that {clip(', '.join(names), 200)} picks out are fitted exactly, so "
                "their error is unknown. Merge them with others, or leave out that term."
            )

    def _refuse_irrelevant_instruments(self) -> None:
        x, z = self._x, self._z
        moments = z.whitening @ (z.rows @ x.rows.T / x.rows.shape[1]) @ x.whitening.T
        triangle: Any = np.linalg.qr(moments, mode="r")
        for k in np.flatnonzero(abs(triangle.diagonal()) < 1e-6):
            raise InputError(
                f"The instruments say nothing of {clip(x.regressors[k].name)} beyond the terms "
                "before it, so its coefficient is not identified. Add an instrument for it."
            )

    def _diagnose(self) -> None:
        """Raise the error that names why there is no regular optimum, if a cause is found."""
        if self._link is not GAUSSIAN:
            refuse_separation(self._name, self._y, self._link, self._x)
        profile, free = self._sample.profile(self._scales), list(range(len(self._start)))
        match = match_moments(profile, self._start, free, profile.centre(), exact=True)
        self._refuse_exact_fit(self._start if match is None else match.theta)

    def _is_regular(self, found: Found) -> bool:
        """Whether the errors are finite, and no fitted mean is all but at the end of its range."""
        if self._link is not GAUSSIAN:
            slopes = self._link.slope(self._scores.fitted(self._x.rows, found.fit.theta))
            if not slopes.min() > 1e-9 * min(slopes.max(), 1):
                return False
        return found.outcome.rank == self._scores.count and np.isfinite(found.covariance).all()

    def fit(self, calibration: Calibration, restarts: bool) -> Found:
        """Other starts come after the diagnosis if there is only one root, since they are slow."""
        if self._z is not self._x:
            self._refuse_irrelevant_instruments()
        task = self._sample, self._start, self._scales, calibration
        has_one_root, found = self._scores.matches_once and len(self._z.rows) == len(task[1]), None
        if has_one_root:
            with suppress(InputError, UndecidedError):
                found = searched(*task, restarts=False)
        if found is None or not self._is_regular(found):
            self._diagnose()
        if found is None or found.outcome.statistic:
            found = searched(*task, restarts=restarts)
        if has_one_root and not found.outcome.statistic:  # then the starts are of no interest
            del found.notes[0]
        return found


def regress(
    data: Any,
    response: str,
    terms: Any,
    *,
    family: str = "gaussian",
    instruments: Any = None,
    weights: Any = None,
    criterion: str = "el",
    frequencies: Any = None,
    calibration: str = "chi2",
    adjusted: bool = False,
    replicates: int | None = None,
    seed: int | None = None,
    restarts: bool = True,
    digits: int | None = None,
    budget: float | None = None,
) -> Estimate:
    """A regression whose tests and intervals assume only that the mean is modelled rightly.

    data: a mapping or data frame, a matrix, or the path of a CSV file.
    response: a column, or a formula in the columns.
    terms: a list of those. A column of text, or "category(g)" for any column g, gives an indicator
        for each value but the first in sorted order. A constant named intercept is added.
    family: "gaussian" for a linear mean, "binomial" for a logistic one, or "poisson" for an
        exponential one.
    instruments: a list like `terms`, of all that is uncorrelated with the error. By default, the
        terms themselves.
    weights: a column or a formula, or a number for each row, by which its equations are multiplied.
    criterion, frequencies, calibration, adjusted, replicates, seed, restarts, digits, budget: as
        for `estimate`.

    >>> data = {"dose": [1, 2, 3, 4, 5, 6], "count": [1, 2, 3, 2, 5, 8]}
    >>> fit = em.regress(data, "count", ["dose"], family="poisson")
    >>> [round(b, 4) for b in (fit.parameters["dose"], *fit.interval("dose"))]
    [0.3815, 0.2776, 0.5092]
    """
    with tracked(budget), np.errstate(all="ignore"):
        family = one_of("family", family.lower() if isinstance(family, str) else family, FAMILIES)
        if not isinstance(response, str):
            raise InputError(f"response is {quoted(response)}, but it must name a column.")
        if "~" in response and "`" not in response and "'" not in response:
            raise InputError("Give the response and the terms apart, as in 'y', ['x', 'z'].")
        response, terms = response.strip(), texts(terms, "terms")
        exogenous = terms if instruments is None else texts(instruments, "instruments")
        is_named = isinstance(weights, str)
        given = parsed((response, *terms, *exogenous, *([weights] if is_named else [])))
        listed = None if is_named else weights
        source = Sample(data, given.formulas, frequencies, criterion, given.columns, listed)
        chosen = read_calibration(calibration, adjusted, replicates, seed, source.criterion, digits)
        factors = None if weights is None else _with_weights(source, weights, given)
        values = evaluated(given, source)
        _require_range(response, y := _numbers(response, given, values, source), family, source)
        categorical = categorical_columns(data, given.columns)
        x = z = ModelMatrix(terms, given, values, source, categorical, "term")
        if exogenous != terms:
            z = ModelMatrix(exogenous, given, values, source, categorical, "instrument")
        if len(z.rows) < len(x.rows):
            raise InputError(
                f"There are {len(x.rows)} coefficients, but only {len(z.rows)} instruments with "
                "the intercept. List also each term that is its own instrument."
            )
        weight = given.nodes[weights] if is_named else UNIT
        if listed is not None:
            if digits is not None:
                raise InputError("digits needs the weights as a column of the data. Name one.")
            weight = Expr("name", word="weight")
        scores = Scores(family, given.nodes[response], x, z, weight, source.data.names)
        sample = copy(source)
        sample.equations, sample.columns = scores, scores.columns_of(y, x.rows, z.rows, factors)
        model = _Model(response, FAMILIES[family], x, z, scores, sample)
        found = model.fit(chosen, flag("restarts", restarts))
        if x.baselines:
            found.notes.append(f"The indicators are relative to {', '.join(x.baselines)}.")
        if sample.total < _ROWS_EACH * scores.count and chosen.name == "chi2":
            found.notes.append(
                f"With only {sample.total} observations for {scores.count} equations, the errors, "
                "intervals and p-values are apt to be too small. Try the calibration 'bootstrap'."
            )
        fit = reported(sample, found, budget)
        if digits is not None:
            source.formulas = source.equations = Equations(list(scores.nodes), scores.parameters)
            fit = certified(source, fit, digits)
        groups: dict[str, tuple[str, ...]] = {}
        for name, term, _ in x.regressors:
            if name != term:
                groups[term] = (*groups.get(term, ()), name)
        return replace(fit, _groups=groups) if groups else fit
