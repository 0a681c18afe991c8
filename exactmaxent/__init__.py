"""Exact and certified answers to maximum-entropy questions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from exactmaxent.display.table import Table
from exactmaxent.errors import EmptySetError, Error, InputError, TooExpensiveError, UndecidedError
from exactmaxent.finite.questions import count, expoc, maxprob, pmf, probability, types
from exactmaxent.limit.projection import iprojection
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.rational import Exact
from exactmaxent.problem.problem import Problem

if TYPE_CHECKING:
    from exactmaxent.symbolic.derive import derive
    from exactmaxent.theorems.verify import verify

__version__ = "0.1.0"
__all__ = [
    "Ball",
    "EmptySetError",
    "Error",
    "Exact",
    "InputError",
    "Problem",
    "Table",
    "TooExpensiveError",
    "UndecidedError",
    "count",
    "derive",
    "expoc",
    "iprojection",
    "maxprob",
    "pmf",
    "probability",
    "types",
    "verify",
]

# Loaded on first use: importing sympy takes longer than most answers do.
_LAZY = {"derive": "exactmaxent.symbolic.derive", "verify": "exactmaxent.theorems.verify"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'exactmaxent' has no attribute '{name}'")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
