"""Exact and certified answers to maximum-entropy questions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from exactmaxent.display.cells import markup
from exactmaxent.display.table import Table
from exactmaxent.errors import (
    EmptySetError,
    Error,
    FalseStepError,
    InputError,
    TooExpensiveError,
    UndecidedError,
)
from exactmaxent.finite.questions import (
    count,
    covariance,
    expoc,
    maxprob,
    pmf,
    probability,
    sweep,
    types,
)
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.rational import Exact
from exactmaxent.problem.problem import Problem

if TYPE_CHECKING:
    from exactmaxent.finite.concentration import concentration
    from exactmaxent.inference.estimating.questions import estimate, moment_test
    from exactmaxent.inference.families.family import Family
    from exactmaxent.inference.posterior import posterior
    from exactmaxent.limit.likelihood.questions import ldivergence, lprojection
    from exactmaxent.limit.questions import iprojection
    from exactmaxent.problem.model import Model
    from exactmaxent.symbolic.derivation import Derivation
    from exactmaxent.symbolic.derive import derive
    from exactmaxent.symbolic.expansions.questions import expansion
    from exactmaxent.symbolic.quasipolynomial import quasipolynomial
    from exactmaxent.theorems.bayes.plots import plot_posterior
    from exactmaxent.theorems.plots import plot_bars, plot_convergence, plot_simplex
    from exactmaxent.theorems.profile_plot import plot_profile
    from exactmaxent.theorems.rivals import rivals
    from exactmaxent.theorems.verify import verify

__version__ = "0.1.0"
__all__ = [
    "Ball",
    "Derivation",
    "EmptySetError",
    "Error",
    "Exact",
    "FalseStepError",
    "Family",
    "InputError",
    "Model",
    "Problem",
    "Table",
    "TooExpensiveError",
    "UndecidedError",
    "concentration",
    "count",
    "covariance",
    "derive",
    "estimate",
    "expansion",
    "expoc",
    "iprojection",
    "ldivergence",
    "lprojection",
    "markup",
    "maxprob",
    "moment_test",
    "plot_bars",
    "plot_convergence",
    "plot_posterior",
    "plot_profile",
    "plot_simplex",
    "pmf",
    "posterior",
    "probability",
    "quasipolynomial",
    "rivals",
    "sweep",
    "types",
    "verify",
]

# Loaded on first use: importing takes longer than most answers do.
_LAZY = {
    "posterior": "exactmaxent.inference.posterior",
    "concentration": "exactmaxent.finite.concentration",
    "iprojection": "exactmaxent.limit.questions",
    "Derivation": "exactmaxent.symbolic.derivation",
    "Family": "exactmaxent.inference.families.family",
    "Model": "exactmaxent.problem.model",
    "ldivergence": "exactmaxent.limit.likelihood.questions",
    "lprojection": "exactmaxent.limit.likelihood.questions",
    "estimate": "exactmaxent.inference.estimating.questions",
    "moment_test": "exactmaxent.inference.estimating.questions",
    "derive": "exactmaxent.symbolic.derive",
    "plot_bars": "exactmaxent.theorems.plots",
    "plot_convergence": "exactmaxent.theorems.plots",
    "plot_posterior": "exactmaxent.theorems.bayes.plots",
    "plot_profile": "exactmaxent.theorems.profile_plot",
    "plot_simplex": "exactmaxent.theorems.plots",
    "expansion": "exactmaxent.symbolic.expansions.questions",
    "quasipolynomial": "exactmaxent.symbolic.quasipolynomial",
    "rivals": "exactmaxent.theorems.rivals",
    "verify": "exactmaxent.theorems.verify",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'exactmaxent' has no attribute '{name}'")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
