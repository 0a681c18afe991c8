"""`estimate`: the parameters at which estimating equations fit the data best."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from exactmaxent.display.progress import tracked
from exactmaxent.errors import InputError, flag
from exactmaxent.inference.estimating.adjusted import AdjustedProfile
from exactmaxent.inference.estimating.calibration import Calibration, read_calibration
from exactmaxent.inference.estimating.certified_estimate import certified_estimate
from exactmaxent.inference.estimating.certified_test import BOUNDARY, Outcome
from exactmaxent.inference.estimating.equations import Equations, read_equations
from exactmaxent.inference.estimating.estimate_result import Estimate, read_values
from exactmaxent.inference.estimating.fitted import Fit, SmoothFit, StepFit
from exactmaxent.inference.estimating.multistart import TIED, Multistart
from exactmaxent.inference.estimating.profile import ProfileDivergence, ProfilePoint, Weighting
from exactmaxent.inference.estimating.quantiles import StepProfile
from exactmaxent.inference.estimating.sample import Sample
from exactmaxent.inference.estimating.search_messages import edge_notes, failure, place
from exactmaxent.inference.estimating.weights import is_flat
from exactmaxent.numeric.ball import check_digits
from exactmaxent.numeric.float_newton import gram

_SHOWN_TIES = 3


class Found(NamedTuple):
    """An optimum with the test there, and the parameters and statistic of each local one."""

    fit: Fit
    outcome: Outcome
    covariance: Any
    optima: list[tuple[Any, float]]
    notes: list[str]


def _optima(sample: Sample, search: Multistart, theta: Any) -> tuple[list[ProfilePoint], list[str]]:
    """The local optima, best first and then nearest the start, and notes on them."""
    profile, scale = search.profile, 2 * sample.total
    search.run(theta)
    lower = search.beats_the_optima(TIED / scale)
    # With as many equations as parameters, the estimate should be a root, and this is none.
    if not search.optima or (lower is not None and len(lower.drift) == len(theta)):
        raise failure(search, theta, lower, "observation", sample.kept)
    least = min(point.divergence for point in search.optima)

    def merit(point: ProfilePoint) -> tuple[float, float]:
        distance = abs((point.theta - theta) / profile.scales).sum()
        return max(scale * (point.divergence - least), TIED), distance

    points = sorted(search.optima, key=merit)
    tied = sum(scale * (point.divergence - least) <= TIED for point in points)
    notes = [f"This is the best local optimum found from {search.tried}."]
    if tied > 1:
        notes.append(f"{tied} optima tie; this is nearest the start, and .optima has all.")
    if len(points) > tied:
        notes.append(f"Worse local optima in .optima: {len(points) - tied}.")
    if lower is not None:
        notes.append(
            f"The statistic falls to {scale * lower.divergence:.6g} near "
            f"{place(profile.equations.labels, lower.theta)}, with no optimum there."
        )
    return points, notes + edge_notes(profile.equations.labels, points[0])


def _covariance(profile: ProfileDivergence, theta: Any, found: Weighting) -> Any:
    """(Gᵀ Ω⁻¹ G)⁻¹/N under the fitted weights, or None if that is singular."""
    w = found.w / found.w.sum() if isinstance(profile, AdjustedProfile) else found.w
    if len(slopes := found.basis.matrix @ profile.slopes(theta, w)) < len(theta):
        return None
    if found.basis.products is not None and profile.e is None and found.divergence < 1e-20:
        spread = found.basis.products / profile.size  # at a root, the weights are equal
    elif is_flat(spread := gram(found.basis.rows, w if found.live is None else w[found.live])):
        return None
    root = np.linalg.solve(np.linalg.cholesky(spread), slopes)
    if is_flat(root.T @ root):
        return None
    # The square of the root would lose twice as many digits on uncentred columns.
    inverse = np.linalg.inv(root if len(root) == len(theta) else np.linalg.qr(root, mode="r"))
    return inverse @ inverse.T / profile.total


def searched(
    sample: Sample, theta: Any, scales: Any, calibration: Calibration, restarts: bool
) -> Found:
    """The best optimum of smooth equations that the search finds from θ."""
    profile, count = sample.profile(scales, calibration.adjusted), len(theta)
    search = Multistart(profile.buffered(), restarts=restarts)
    points, notes = _optima(sample, search, theta)
    best, scale = points[0], 2 * sample.total
    if (found := search.profile.weighting(best.theta, best)) is None:
        raise failure(search, theta, None, "observation", sample.kept)
    covariance, rank = _covariance(search.profile, best.theta, found), len(found.basis.rows)
    if found.live is not None:  # the weights lie on a face, where some equations vanish
        rank = len(sample.basis(best.theta).rows)
        notes.append(BOUNDARY)
    statistic = scale * best.divergence
    if rank == count and statistic < TIED:
        statistic = 0.0  # at a root
    elif rank == count:  # λ is not 0 but Gλ is, so G is singular
        covariance = None
        notes.append(
            "No root was found: the equations hold here only under other weights, with the "
            f"statistic {statistic:.6g}."
        )
    if covariance is None or best.edges:
        covariance = np.full((count, count), math.inf)
    return Found(
        SmoothFit(profile, points, covariance, found.w, rank, calibration),
        Outcome(statistic, rank, found.w, found.unique_multipliers(profile.equations)),
        covariance,
        [(point.theta, scale * point.divergence) for point in points],
        notes,
    )


def _stepped(sample: Sample, equations: Equations, calibration: Calibration) -> Found:
    """The optimum of equations that jump in their one parameter."""
    if calibration.adjusted or calibration.name not in ("chi2", "f"):
        raise InputError(
            "An equation that jumps has a statistic on a lattice, which neither the adjustment, "
            "Bartlett's factor nor the bootstrap suits. Use the calibration 'chi2' or 'f'."
        )
    profile = sample.profile(np.ones(1))
    steps, name = StepProfile(profile, equations, sample.kept), equations.parameters[0]
    outcome = Outcome(0.0, 1, profile.centre(), np.zeros(1))
    if equations.count > 1 and (found := steps.best_weighting()) is not None:
        multipliers = found.unique_multipliers(equations)
        outcome = Outcome(steps.least, len(found.basis.rows), found.w, multipliers)
    notes = [f"The equations jump in {name}, so there is no standard error."]
    ties = steps.ties()
    if len(steps.estimates) > 1 or ties[0][0] < ties[0][1]:
        shown = [f"at {a:.10g}" if a == b else f"between {a:.10g} and {b:.10g}" for a, b in ties]
        more = ", and elsewhere" if len(ties) > _SHOWN_TIES else ""
        notes.append(f"The fit is equally good {', '.join(shown[:_SHOWN_TIES])}{more}.")
    if (chance := steps.chance_beyond()) > 0.01:
        notes.append(
            f"With the chance {chance:.2g}, this quantile lies beyond all {sample.total} "
            "observations, where no interval reaches. More data are needed."
        )
    if equations.count > 1 and steps.has_equal_values():
        notes.append(
            "Several observations share the estimate. A true quantile of such data need not meet "
            "its equation, so the test of the equations rejects too often."
        )
    return Found(
        StepFit(profile, steps, outcome.weights, outcome.rank, calibration),
        outcome,
        np.full((1, 1), math.nan),
        [(theta, steps.least) for theta in steps.estimates[:, None]],
        notes,
    )


def reported(sample: Sample, found: Found, budget: float | None) -> Estimate:
    """The result, in floats."""
    names: Sequence[str] = sample.equations.labels
    outcome, covariance = found.outcome, found.covariance
    covariance.flags.writeable = False
    return Estimate(
        sample.criterion,
        sample.equations,
        outcome.statistic,
        max(outcome.rank - len(names), 0),
        outcome.multipliers,
        sample.total,
        False,
        (*sample.data.notes, *found.notes),
        sample.on_all_rows(outcome.weights),
        found.fit.law(),
        "the equations",
        found.fit.calibration.adjusted,
        dict(zip(names, found.fit.theta.tolist(), strict=True)),
        dict(zip(names, np.sqrt(covariance.diagonal()).tolist(), strict=True)),
        covariance,
        tuple((dict(zip(names, t.tolist(), strict=True)), value) for t, value in found.optima),
        found.fit,
        sample.on_all_rows,
        budget,
    )


def certified(sample: Sample, fit: Estimate, digits: Any) -> Estimate:
    """The result with balls in place of floats. The sample must have the equations as formulas."""
    if fit.multipliers is None:
        raise InputError(
            "digits needs independent equations, under which every observation has a weight. "
            "Leave out those that repeat others, or leave out digits."
        )
    theta, errors = (np.array(list(row.values())) for row in (fit.parameters, fit.errors))
    reach = abs(sample.basis(theta).values).max(axis=1)
    units = [*np.where(np.isfinite(errors), errors, 1).tolist(), *(1 / reach).tolist()]
    guess = [*theta.tolist(), *fit.multipliers.tolist()]
    values, outcome, proved = certified_estimate(sample, guess, units, check_digits(digits))
    return replace(
        fit,
        statistic=outcome.statistic,
        multipliers=outcome.multipliers,
        proved=proved,
        _weights=sample.on_all_rows(outcome.weights),
        parameters=dict(zip(fit.parameters, values, strict=True)),
    )


def estimate(
    data: Any,
    equations: Any,
    parameters: Mapping[str, Any],
    *,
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
    """The parameters at which the equations fit best, with their errors and intervals.

    data: a list, array, mapping or data frame, or the path of a CSV file.
    equations: formulas in the columns and the parameters, each of which should have the mean 0,
        or a vectorised function that takes the columns, and the parameters by name.
    parameters: a starting value for each name.
    criterion: "el" for empirical likelihood (Qin and Lawless, 1994), or "emme" for tilting.
    frequencies: how often each row occurs, or the name of a column that says so.
    calibration, adjusted, replicates, seed: as for `moment_test`. They hold for every test and
        interval of the result.
    restarts: whether the search also tries other starts.
    digits: asks for proved enclosures of a strict local optimum, in place of float64.
    budget: the seconds that the call may take. It also bounds each later interval or profile.

    >>> fit = em.estimate([1, 2, 3, 4, 5], "x - t", {"t": 1})
    >>> [round(t, 6) for t in (fit.parameters["t"], *fit.interval("t"))]
    [3.0, 1.841734, 4.158266]
    """
    with tracked(budget), np.errstate(all="ignore"):
        start = read_values(parameters, "parameters", "starting value")
        sample = Sample(data, read_equations(equations, list(start)), frequencies, criterion)
        chosen = read_calibration(calibration, adjusted, replicates, seed, sample.criterion, digits)
        restarts = flag("restarts", restarts)
        # Intervals are asked for later, when the caller may have changed the arrays.
        sample.columns = {name: column.copy() for name, column in sample.columns.items()}
        if sample.formulas.jumps:
            if digits is not None:
                raise InputError("An equation that jumps is solved in float64. Leave out digits.")
            return reported(sample, _stepped(sample, sample.formulas, chosen), budget)
        theta = np.array(list(start.values()))
        found = searched(sample, theta, np.where(theta, abs(theta), 1), chosen, restarts)
        fit = reported(sample, found, budget)
        return fit if digits is None else certified(sample, fit, digits)
