"""`moment_test`: whether equations have mean zero, by empirical likelihood or by tilting."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from flint import fmpq

from exactmaxent import costs
from exactmaxent.budget import Cost, current
from exactmaxent.display.progress import tracked
from exactmaxent.errors import UndecidedError
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.inference.estimating.bootstrap import Bootstrap
from exactmaxent.inference.estimating.calibration import (
    Calibration,
    NullLaw,
    bartlett_factor,
    read_calibration,
)
from exactmaxent.inference.estimating.certified_test import (
    BOUNDARY,
    OUTSIDE,
    Outcome,
    certified_test,
)
from exactmaxent.inference.estimating.equations import read_equations
from exactmaxent.inference.estimating.moment_results import MomentTest
from exactmaxent.inference.estimating.profile import ProfileDivergence, spread
from exactmaxent.inference.estimating.sample import Sample
from exactmaxent.inference.estimating.weights import Basis, solve_dual
from exactmaxent.numeric.arithmetic import as_fmpq
from exactmaxent.numeric.ball import check_digits
from exactmaxent.numeric.float_newton import Infeasible, distribution
from exactmaxent.numeric.reading import to_rational


def _unrounded(row: list[float]) -> list[fmpq]:
    """A multiple of the row in short fractions, if it is one up to rounding, or else its decimals.

    Rounding would move zero off a slanted face of the hull, as 1 - 1/3 is not twice 1/3 in floats.
    """
    reach, short = max(map(abs, row)) or 1, []
    for x in row:
        short.append(Fraction(x / reach).limit_denominator(10**6))
        if abs(short[-1] * reach - x) > 1e-13 * abs(x):
            return [to_rational(repr(x), "A value") for x in row]
    return list(map(as_fmpq, short))


def _face(u: Any) -> Any:
    """The observations that can have weight, by exact arithmetic on the rounded values."""
    cost = Cost(60 * u.size * len(u) * costs.RATIONAL, 200 * u.size)
    current().require(cost, "Placing zero on the boundary of the convex hull")
    distinct, places = np.unique(u, axis=1, return_inverse=True)
    rows = list(map(_unrounded, distinct.tolist()))
    face = Polytope.of_rows(distinct.shape[1], rows, [False] * len(u)).face
    return np.isin(places.ravel(), face.letters)


def _on_the_boundary(sample: Sample, basis: Basis) -> Outcome:
    """The test where Newton's method did not converge, so that some weights may have to vanish."""
    u, rank = basis.values, len(basis.rows)
    live = (u[basis.one_sided] == 0).all(axis=0)
    if live.any() and (len(u) > 1 or live.all()):
        live[live] = _face(u[:, live])
    if not live.any() or (sample.criterion == "el" and not live.all()):
        return Outcome(math.inf, rank, reason=BOUNDARY if live.any() else OUTSIDE)
    e = np.full(sample.size, 1 / sample.size)[live] if sample.e is None else sample.e[live]
    columns = {name: column[live] for name, column in sample.columns.items()}
    basis = sample.equations.basis(columns, u[:, live], ()) or basis
    try:
        found = None if live.all() else solve_dual(sample.conjugate, basis, e)
    except Infeasible:
        found = None
    if found is None:
        raise UndecidedError(
            "The weights did not converge in float64: zero is very near the boundary of the convex "
            "hull, or the observations differ too much in size. Ask for digits, which uses "
            "exact arithmetic."
        )
    w = spread(distribution(sample.conjugate, e, basis.rows, found.multipliers), live)
    return Outcome(2 * sample.total * max(0.0, -found.value), rank, w, None, BOUNDARY)


def _float_test(sample: Sample, basis: Basis) -> Outcome:
    rank = len(basis.rows)
    try:
        has_one_sign = np.count_nonzero(basis.one_sided)
        found = None if has_one_sign else solve_dual(sample.conjugate, basis, sample.e)
    except Infeasible:
        return Outcome(math.inf, rank, reason=OUTSIDE)
    if found is None:
        return _on_the_boundary(sample, basis)
    weights = partial(distribution, sample.conjugate, sample.e, basis.rows, found.multipliers)
    multipliers = found.multipliers @ basis.matrix if rank == len(basis.values) else None
    return Outcome(2 * sample.total * max(0.0, -found.value), rank, weights, multipliers)


def _adjusted_test(sample: Sample) -> Outcome:
    if (found := sample.profile((), adjusted=True).weighting(())) is None:
        raise UndecidedError(
            "The adjusted weights did not converge in float64, as the observations differ too "
            "much in size. Rescale the equations, or leave out the adjustment."
        )
    multipliers = found.unique_multipliers(sample.equations)
    return Outcome(2 * sample.total * found.divergence, len(found.basis.rows), found.w, multipliers)


def _law(sample: Sample, rank: int, chosen: Calibration) -> NullLaw:
    """Bartlett's factor and the bootstrap take the equations less their means, which then hold."""

    def centred() -> ProfileDivergence:
        profile = sample.profile((), chosen.adjusted)
        return replace(profile, shift=profile.means((), profile.centre()))

    def draws() -> Any:
        return Bootstrap(centred(), (), sample.e, chosen.replicates, chosen.seed).least([])

    return chosen.law(rank, rank, sample.total, draws, lambda: bartlett_factor(centred(), ()))


def moment_test(
    data: Any,
    equations: Any,
    *,
    criterion: str = "el",
    frequencies: Any = None,
    calibration: str = "chi2",
    adjusted: bool = False,
    replicates: int | None = None,
    seed: int | None = None,
    digits: int | None = None,
    budget: float | None = None,
) -> MomentTest:
    """The test that each equation has mean 0, with its statistic, p-value and weights.

    data: a list, array, mapping or data frame, or the path of a CSV file.
    equations: formulas in the data's columns, or a vectorised function of the columns.
    criterion: "el" for empirical likelihood, or "emme" for exponential tilting.
    frequencies: how often each row occurs, or the name of a column that says so.
    calibration: the law of the statistic: "chi2", or for small samples "f", "bartlett" or
        "bootstrap".
    adjusted: add one observation opposite to the mean, which keeps the statistic finite.
    replicates, seed: those of the bootstrap; 999 and 0 by default.
    digits: asks for proved enclosures with that many digits, in place of float64.
    budget: the seconds that the call may take.

    >>> test = em.moment_test([1, 2, 4, 9], "x - 3")
    >>> round(test.statistic, 6), test.df, round(test.pvalue, 4)
    (0.524846, 1, 0.4688)
    """
    with tracked(budget), np.errstate(all="ignore"):
        sample = Sample(data, read_equations(equations, ()), frequencies, criterion)
        chosen = read_calibration(calibration, adjusted, replicates, seed, sample.criterion, digits)
        basis = sample.basis()
        if chosen.adjusted:
            found = _adjusted_test(sample)
        elif digits is None:
            found = _float_test(sample, basis)
        else:
            found = certified_test(sample, check_digits(digits))
        law = _law(sample, found.rank, chosen)
    notes = [*sample.data.notes, *filter(None, [found.reason])]
    if found.rank < len(basis.values):
        notes.append(f"The {len(basis.values)} equations have the rank {found.rank} on these data.")
    return MomentTest(
        sample.criterion,
        sample.equations,
        found.statistic,
        found.rank,
        found.multipliers,
        sample.total,
        digits is not None,
        tuple(notes),
        sample.on_all_rows(found.weights),
        law,
        "the equations",
        chosen.adjusted,
    )
