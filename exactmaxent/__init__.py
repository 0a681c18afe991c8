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
    from exactmaxent.inference.goodness.questions import multinomial_test
    from exactmaxent.inference.posteriors.questions import posterior
    from exactmaxent.limit.likelihood.questions import ldivergence, lprojection
    from exactmaxent.limit.questions import iprojection
    from exactmaxent.problem.model import Model
    from exactmaxent.symbolic.derivation import Derivation
    from exactmaxent.symbolic.derive import derive
    from exactmaxent.symbolic.expansions.questions import expansion
    from exactmaxent.symbolic.quasipolynomial import quasipolynomial
    from exactmaxent.theorems.plots.convergence import plot_convergence
    from exactmaxent.theorems.plots.frequencies import plot_bars, plot_simplex
    from exactmaxent.theorems.plots.posterior import plot_posterior
    from exactmaxent.theorems.plots.profile import plot_profile
    from exactmaxent.theorems.rivals import rivals
    from exactmaxent.theorems.verify import verify

__version__ = "0.2.0"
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
    "multinomial_test",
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
    "posterior": "exactmaxent.inference.posteriors.questions",
    "concentration": "exactmaxent.finite.concentration",
    "iprojection": "exactmaxent.limit.questions",
    "Derivation": "exactmaxent.symbolic.derivation",
    "Family": "exactmaxent.inference.families.family",
    "Model": "exactmaxent.problem.model",
    "ldivergence": "exactmaxent.limit.likelihood.questions",
    "lprojection": "exactmaxent.limit.likelihood.questions",
    "estimate": "exactmaxent.inference.estimating.questions",
    "moment_test": "exactmaxent.inference.estimating.questions",
    "multinomial_test": "exactmaxent.inference.goodness.questions",
    "derive": "exactmaxent.symbolic.derive",
    "plot_bars": "exactmaxent.theorems.plots.frequencies",
    "plot_convergence": "exactmaxent.theorems.plots.convergence",
    "plot_posterior": "exactmaxent.theorems.plots.posterior",
    "plot_profile": "exactmaxent.theorems.plots.profile",
    "plot_simplex": "exactmaxent.theorems.plots.frequencies",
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
