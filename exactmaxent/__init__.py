"""Exact and certified answers to maximum-entropy questions.

>>> die = em.Problem(x=range(1, 7), where="E[x] == 4.5")
>>> em.maxprob(die, 20).types[0], em.iprojection(die, digits=3).p
((1, 2, 2, 3, 5, 7), (0.0544, 0.0788, 0.114, 0.165, 0.240, 0.347))
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exactmaxent.display.cells import markup as markup
    from exactmaxent.display.result import Result as Result
    from exactmaxent.display.sweep_table import Sweep as Sweep
    from exactmaxent.display.table import Table as Table
    from exactmaxent.errors import EmptySetError as EmptySetError
    from exactmaxent.errors import Error as Error
    from exactmaxent.errors import FalseStepError as FalseStepError
    from exactmaxent.errors import InputError as InputError
    from exactmaxent.errors import TooExpensiveError as TooExpensiveError
    from exactmaxent.errors import UndecidedError as UndecidedError
    from exactmaxent.finite.concentration import concentration as concentration
    from exactmaxent.finite.draws import sample as sample
    from exactmaxent.finite.modes_and_means import Covariance as Covariance
    from exactmaxent.finite.modes_and_means import ExpOc as ExpOc
    from exactmaxent.finite.modes_and_means import MaxProb as MaxProb
    from exactmaxent.finite.questions import count as count
    from exactmaxent.finite.questions import covariance as covariance
    from exactmaxent.finite.questions import expoc as expoc
    from exactmaxent.finite.questions import maxprob as maxprob
    from exactmaxent.finite.questions import partition as partition
    from exactmaxent.finite.questions import pmf as pmf
    from exactmaxent.finite.questions import probability as probability
    from exactmaxent.finite.questions import types as types
    from exactmaxent.finite.sweep import sweep as sweep
    from exactmaxent.inference.contingency.independence import table_test as table_test
    from exactmaxent.inference.estimating.estimate import estimate as estimate
    from exactmaxent.inference.estimating.estimate_result import Estimate as Estimate
    from exactmaxent.inference.estimating.moment_results import MomentTest as MomentTest
    from exactmaxent.inference.estimating.moment_test import moment_test as moment_test
    from exactmaxent.inference.families.family import Family as Family
    from exactmaxent.inference.families.family_fit import FamilyFit as FamilyFit
    from exactmaxent.inference.families.family_fit import FamilySweep as FamilySweep
    from exactmaxent.inference.goodness.outcome import MultinomialTest as MultinomialTest
    from exactmaxent.inference.goodness.outcome import TableTest as TableTest
    from exactmaxent.inference.goodness.pvalues import multinomial_test as multinomial_test
    from exactmaxent.inference.posteriors.map_points import MapPoints as MapPoints
    from exactmaxent.inference.posteriors.posterior import Posterior as Posterior
    from exactmaxent.inference.posteriors.posterior import posterior as posterior
    from exactmaxent.inference.regression.regress import regress as regress
    from exactmaxent.inference.reweighting.reweight import Reweighting as Reweighting
    from exactmaxent.inference.reweighting.reweight import reweight as reweight
    from exactmaxent.limit.gibbs.transitions import Transition as Transition
    from exactmaxent.limit.gibbs.transitions import transitions as transitions
    from exactmaxent.limit.iprojection import idivergence as idivergence
    from exactmaxent.limit.iprojection import iprojection as iprojection
    from exactmaxent.limit.lprojection import ldivergence as ldivergence
    from exactmaxent.limit.lprojection import lprojection as lprojection
    from exactmaxent.limit.results import FloatProjection as FloatProjection
    from exactmaxent.limit.results import LProjection as LProjection
    from exactmaxent.limit.results import Projection as Projection
    from exactmaxent.numeric.ball import Ball as Ball
    from exactmaxent.numeric.rational import Exact as Exact
    from exactmaxent.numeric.rational import Integer as Integer
    from exactmaxent.plots.confidence_region import plot_region as plot_region
    from exactmaxent.plots.convergence import plot_convergence as plot_convergence
    from exactmaxent.plots.frequencies import plot_bars as plot_bars
    from exactmaxent.plots.frequencies import plot_simplex as plot_simplex
    from exactmaxent.plots.posterior_mass import plot_posterior as plot_posterior
    from exactmaxent.plots.profile_statistic import plot_profile as plot_profile
    from exactmaxent.plots.rate_function import plot_rate as plot_rate
    from exactmaxent.problem.model import Model as Model
    from exactmaxent.problem.problem import Problem as Problem
    from exactmaxent.symbolic.derivation import Derivation as Derivation
    from exactmaxent.symbolic.derive import derive as derive
    from exactmaxent.symbolic.expansions.expansion import expansion as expansion
    from exactmaxent.symbolic.expansions.expansion_result import Expansion as Expansion
    from exactmaxent.symbolic.expansions.expansion_result import SeriesValue as SeriesValue
    from exactmaxent.symbolic.forms.closed_form import ClosedForm as ClosedForm
    from exactmaxent.symbolic.forms.closed_form import closed_form as closed_form
    from exactmaxent.symbolic.quasipolynomial import QuasiPolynomial as QuasiPolynomial
    from exactmaxent.symbolic.quasipolynomial import quasipolynomial as quasipolynomial
    from exactmaxent.theorems.rivals import Rivals as Rivals
    from exactmaxent.theorems.rivals import rivals as rivals
    from exactmaxent.theorems.verification import Verification as Verification
    from exactmaxent.theorems.verify import verify as verify

__version__ = "0.3.0"

# Each name is loaded on first use: importing takes longer than most answers do.
_NAMES = {
    "exactmaxent.display.cells": "markup",
    "exactmaxent.display.result": "Result",
    "exactmaxent.display.sweep_table": "Sweep",
    "exactmaxent.display.table": "Table",
    "exactmaxent.errors": (
        "EmptySetError Error FalseStepError InputError TooExpensiveError UndecidedError"
    ),
    "exactmaxent.finite.concentration": "concentration",
    "exactmaxent.finite.draws": "sample",
    "exactmaxent.finite.questions": (
        "count covariance expoc maxprob partition pmf probability types"
    ),
    "exactmaxent.finite.modes_and_means": "Covariance ExpOc MaxProb",
    "exactmaxent.finite.sweep": "sweep",
    "exactmaxent.inference.estimating.estimate": "estimate",
    "exactmaxent.inference.estimating.moment_test": "moment_test",
    "exactmaxent.inference.estimating.estimate_result": "Estimate",
    "exactmaxent.inference.estimating.moment_results": "MomentTest",
    "exactmaxent.inference.families.family": "Family",
    "exactmaxent.inference.families.family_fit": "FamilyFit FamilySweep",
    "exactmaxent.inference.goodness.outcome": "MultinomialTest TableTest",
    "exactmaxent.inference.goodness.pvalues": "multinomial_test",
    "exactmaxent.inference.contingency.independence": "table_test",
    "exactmaxent.inference.posteriors.map_points": "MapPoints",
    "exactmaxent.inference.posteriors.posterior": "Posterior posterior",
    "exactmaxent.inference.regression.regress": "regress",
    "exactmaxent.inference.reweighting.reweight": "Reweighting reweight",
    "exactmaxent.limit.gibbs.transitions": "Transition transitions",
    "exactmaxent.limit.iprojection": "idivergence iprojection",
    "exactmaxent.limit.lprojection": "ldivergence lprojection",
    "exactmaxent.limit.results": "FloatProjection LProjection Projection",
    "exactmaxent.numeric.ball": "Ball",
    "exactmaxent.numeric.rational": "Exact Integer",
    "exactmaxent.plots.confidence_region": "plot_region",
    "exactmaxent.plots.convergence": "plot_convergence",
    "exactmaxent.plots.frequencies": "plot_bars plot_simplex",
    "exactmaxent.plots.posterior_mass": "plot_posterior",
    "exactmaxent.plots.profile_statistic": "plot_profile",
    "exactmaxent.plots.rate_function": "plot_rate",
    "exactmaxent.problem.model": "Model",
    "exactmaxent.problem.problem": "Problem",
    "exactmaxent.symbolic.derivation": "Derivation",
    "exactmaxent.symbolic.derive": "derive",
    "exactmaxent.symbolic.expansions.expansion": "expansion",
    "exactmaxent.symbolic.expansions.expansion_result": "Expansion SeriesValue",
    "exactmaxent.symbolic.forms.closed_form": "ClosedForm closed_form",
    "exactmaxent.symbolic.quasipolynomial": "QuasiPolynomial quasipolynomial",
    "exactmaxent.theorems.rivals": "Rivals rivals",
    "exactmaxent.theorems.verification": "Verification",
    "exactmaxent.theorems.verify": "verify",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'exactmaxent' has no attribute '{name}'")
    globals()[name] = found = getattr(import_module(_HOMES[name]), name)
    return found


def __dir__() -> list[str]:
    return __all__
