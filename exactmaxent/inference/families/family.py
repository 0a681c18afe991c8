"""`Family`: the distributions on a known alphabet with E[u(x; θ)] = 0 for some θ."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import numpy as np
from flint import fmpq

from exactmaxent.caching import cached_property
from exactmaxent.display.progress import tracked
from exactmaxent.errors import InputError, clip, flag, one_of
from exactmaxent.formula.scope import Scope
from exactmaxent.formula.text import require_kinds
from exactmaxent.inference.estimating.equations import Equations
from exactmaxent.inference.families.densities import Density
from exactmaxent.inference.families.eliminated_fits import (
    maxprob_fit,
    maxprob_sweep,
    projection_fit,
)
from exactmaxent.inference.families.elimination import ParameterUnion, eliminate
from exactmaxent.inference.families.family_fit import FamilyFit
from exactmaxent.inference.families.objectives import TOTAL, EntropyProfile, LikelihoodProfile
from exactmaxent.inference.families.searched_fits import searched_fit
from exactmaxent.limit.iprojection import iprojection
from exactmaxent.limit.lprojection import lprojection
from exactmaxent.numeric import real
from exactmaxent.numeric.arithmetic import whole_multiple
from exactmaxent.numeric.ball import check_digits
from exactmaxent.numeric.conjugates import EXPONENTIAL, LOGARITHMIC
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.precision import precision
from exactmaxent.problem import inputs
from exactmaxent.problem.alphabet import Letters
from exactmaxent.problem.model import Model, frequencies
from exactmaxent.problem.problem import Problem

_SIZES = [1e-9, 1e-3, 1.0, 1e3, 1e9]
_METHODS = ("elimination", "search")
_LINEAR = "each parameter must have an equation such as 'x - t', in which its slope is constant"


def _floats(values: Iterable[real.Number]) -> Any:
    with precision(128):
        return np.array([float(real.ball(value)) for value in values])


def _some(counts: Any) -> Any:
    if not any(counts):
        raise InputError("There are no observations, so p is not determined. Give some.")
    return counts


class Family:
    """The distributions on known letters that meet estimating equations for some parameters.

    x: the letters' values, as for `Problem`.
    equations: formulas in the columns and the parameters, each of which has the mean 0.
    parameters: their names, each with a value at which a search may start.
    restarts: whether a search also tries other starts.

    Where the parameters can be eliminated and r is fixed, answers are global and certified.
    Otherwise, or with method="search", they are float64 estimates, and say so.

    >>> family = em.Family([0, 1, 2], "x - t", {"t": 1})
    >>> family.lprojection([1, 2, 5]).parameters["t"].exact
    3/2
    """

    names: tuple[str, ...]
    _letters: Model
    _equations: Equations
    _start: Any
    _restarts: bool

    def __init__(
        self, x: Any, equations: Any, parameters: Any = None, *, restarts: bool = True
    ) -> None:
        if not isinstance(parameters, Mapping) or not parameters:
            raise InputError(
                "parameters must map each name to a starting value, as in {'t': 1}. "
                "Without parameters, use a Problem or a Model."
            )
        names = tuple(map(str, parameters))
        letters, parsed = Model(x=x), Equations(equations, names)
        if parsed.function is not None:
            raise InputError("A Family needs its equations as formulas, such as 'x - t'.")
        if parsed.jumps:
            raise InputError(
                "A comparison jumps as a parameter in it moves, so it has no derivative. Give a "
                "Family smooth equations, or use estimate for a quantile."
            )
        parsed.require_names(letters.problem.columns)
        start = _floats(
            inputs.exact_number(v, f"The start of {k}")[0] for k, v in parameters.items()
        )
        vars(self).update(names=names, _letters=letters, _equations=parsed, _start=start)
        vars(self).update(_restarts=flag("restarts", restarts))
        for node in parsed.nodes:
            self._require_columns(node)
        # A start on a pole is no fault, since the search leaves it. A letter like 0 in log(x) is.
        others = np.random.default_rng(0).random((len(_SIZES), len(names))) * np.c_[_SIZES]
        nearby = (start, *others, *-others)
        with np.errstate(all="ignore"):
            tried = np.isfinite([parsed.values(self._columns, letters.size, t) for t in nearby])
        for j, i in np.argwhere(~tried.any(axis=0)):
            raise InputError(
                f"{clip(parsed.nodes[j])} is undefined at letter {i + 1}, for the starting values "
                "and for others. Remove that letter, or give another start."
            )

    @cached_property
    def _columns(self) -> dict[str, Any]:
        """As arrays. A fault in a column matters only if a formula uses it."""
        columns, found = self._letters.problem.columns, {}
        for name in columns:
            with suppress(InputError):
                entries = columns[name]
                is_text = isinstance(entries[0], str)
                found[name] = np.array(entries, dtype=object) if is_text else _floats(entries)
        return found

    def _require_columns(self, formula: Expr) -> None:
        """Refuse a formula that uses a faulty column, or text as a number."""
        columns = self._letters.problem.columns
        used: dict[str, Any] = {name: columns[name] for name in formula.names() if name in columns}
        require_kinds(formula, {name: v for name, v in used.items() if isinstance(v[0], str)})

    @property
    def letters(self) -> Letters | None:
        """The labels of the letters, or None if they have none."""
        return self._letters.letters

    @cached_property
    def _union(self) -> ParameterUnion | None:
        return eliminate(self._letters.problem, self._equations.nodes, self.names)

    def _route(
        self, method: str | None, digits: int | None, fixed: bool = True
    ) -> ParameterUnion | None:
        """The union to project on, or None for a search."""
        if method is not None:
            one_of("method", method, _METHODS)
        union = self._union if fixed and method != "search" else None
        if union is None and (digits is not None or method == "elimination"):
            raise InputError(
                "This answer comes from a search in float64, so leave out digits and "
                f"method='elimination'. For a proof, r must be fixed and rational, and {_LINEAR}."
            )
        return union

    def _setting(self, e: Any) -> tuple[Any, ...]:
        """What every profile divergence takes after its conjugate."""
        scales = np.where(self._start, abs(self._start), 1)
        return self._equations, self._columns, self._letters.size, e, TOTAL, scales

    def _likeliest(self, title: str, e: Any, prior: Density | None = None, n: int = 1) -> FamilyFit:
        profile = LikelihoodProfile(LOGARITHMIC, *self._setting(e), density=prior, n=n)
        with np.errstate(all="ignore"):
            return searched_fit(title, profile, self._start, self._restarts)._labelled(self.letters)

    def _nearest(self, title: str, r: list[int] | Density) -> FamilyFit:
        with np.errstate(all="ignore"):
            if isinstance(r, Density):
                values = self._columns | dict(zip(self.names, self._start, strict=True))
                e, density = np.nan_to_num(np.exp(r.normalised(values, self._letters.size))), r
            else:
                e, density = _floats(inputs.law(r, "r").q), None
            profile = EntropyProfile(EXPONENTIAL, *self._setting(e), density=density)
            return searched_fit(title, profile, self._start, self._restarts)._labelled(self.letters)

    def _reference(self, r: Any) -> list[int] | Density:
        """Whole ratios if r is fixed and rational, or else its formula."""
        letters = self._letters.problem
        if not isinstance(r, str):
            return list(inputs.law_on(letters.alphabet, r, "r").weights)
        weight = Density(r, "r", self.names, letters.columns)
        self._require_columns(weight.node)
        if set(weight.node.names()) & set(self.names):
            return weight
        scope = Scope(letters.law.q, letters.columns, None)
        values = [scope.term(weight.node, i) for i in range(letters.size)]
        rational = [value for value in values if isinstance(value, fmpq)]
        if len(rational) == len(values) and min(rational) >= 0 and any(rational):
            return list(whole_multiple(rational))
        with np.errstate(all="ignore"):
            logs = weight.normalised(self._columns, letters.size)
        if len(rational) == len(values) or np.isnan(logs).any():
            raise InputError(
                f"r = {clip(r)} is negative or undefined at a letter, or 0 at all. "
                "Give weights that can be normalised."
            )
        return weight

    def lprojection(
        self,
        counts: Any = None,
        *,
        sample: Any = None,
        digits: int | None = None,
        method: str | None = None,
        budget: float | None = None,
    ) -> FamilyFit:
        """The θ and p that maximise Σ n_i log p_i. Unlike EL, it may use unobserved letters.

        counts: how often each letter was seen, or a distribution.
        sample: the observations themselves, in place of counts.
        digits: those of the proved enclosures, 15 by default.
        method: "elimination", which is proved, or "search", in float64.
        budget: the seconds that the call may take.

        >>> centred = em.Family([-1, 1, 4], ["x", "x^2 - v"], {"v": 2})
        >>> [p.exact for p in centred.lprojection([3, 1, 0]).p]
        [3/5, 1/3, 1/15]
        """
        with tracked(budget):
            title, r = "L-projection estimator", frequencies(self._letters, counts, sample)
            if (union := self._route(method, digits)) is None:
                return self._likeliest(title, _floats(r))
            model = Model(self._letters.problem.columns, union.where)
            project = partial(lprojection, model, whole_multiple(list(r)))
            return projection_fit(title, union, project, check_digits(digits))

    def map(
        self,
        counts: Any = None,
        prior: Any = "1",
        *,
        sample: Any = None,
        budget: float | None = None,
    ) -> FamilyFit:
        """The θ and p that maximise log prior(θ) + Σ n_i log p_i.

        counts: how often each letter was seen.
        prior: a formula in the parameters, which need not be normalised.
        sample: the observations themselves, in place of counts.
        budget: the seconds that the call may take.

        >>> coin = em.Family([0, 1], "x - t", {"t": 0.5})
        >>> round(coin.map([3, 0], prior="t^2 * (1 - t)").parameters["t"], 6)
        0.333333
        """
        with tracked(budget):
            title, weight = "MAP estimator", Density(prior, "prior", self.names)
            seen = _some(self._letters.observed(counts, sample))
            if not set(weight.node.names()) & set(self.names):
                with np.errstate(all="ignore"):
                    if not np.isfinite(weight.log({})):
                        raise InputError(f"The prior is {clip(prior)}. Give one that is positive.")
                return replace(self.lprojection(seen), estimator=title)
            n = sum(seen)
            return self._likeliest(title, np.array([k / n for k in seen]), weight, n)

    def maxmaxent(
        self,
        r: Any,
        *,
        digits: int | None = None,
        method: str | None = None,
        budget: float | None = None,
    ) -> FamilyFit:
        """The θ and p that minimise I(p‖r(θ)).

        r: a distribution, or a formula in the columns and the parameters, which is normalised.
        digits: those of the proved enclosures, 15 by default.
        method: "elimination", which is proved, or "search", in float64.
        budget: the seconds that the call may take.

        >>> family = em.Family([0, 1, 2, 3], ["x - t", "x^2 - 2*t"], {"t": 1})
        >>> family.maxmaxent([3, 1, 4, 1], digits=8).parameters["t"]
        1.2144412
        """
        with tracked(budget):
            title, r = "MaxMaxEnt estimator", self._reference(r)
            if (union := self._route(method, digits, not isinstance(r, Density))) is None:
                return self._nearest(title, r)
            project = partial(iprojection, Problem(r, self._letters.problem.columns, union.where))
            return projection_fit(title, union, project, check_digits(digits))

    def maxprob(self, r: Any, n: Any, *, budget: float | None = None) -> FamilyFit:
        """The most probable types that satisfy the equations for some θ, each with its θ.

        r: a distribution, or a formula in the columns and the parameters, which is normalised.
        n: the sample size. A list gives a table of the distances from MaxMaxEnt's θ.
        budget: the seconds that the call may take.

        >>> family = em.Family([0, 1, 2, 3], ["x - t", "x^2 - 2*t"], {"t": 1})
        >>> fit = family.maxprob([3, 1, 4, 1], 10)
        >>> fit.types, fit.parameters["t"]
        ([(4, 0, 6, 0)], 6/5)
        """
        is_list = isinstance(n, Iterable) and not isinstance(n, str)
        with tracked(budget, series=is_list):
            if self._union is None:
                raise InputError(
                    "MaxProb must decide exactly whether a type satisfies the equations, so "
                    f"{_LINEAR}. Rewrite them so, or use maxmaxent, which is its limit."
                )
            if not is_list:
                return maxprob_fit(
                    self._union, self._reference(r), inputs.sample_size(n), self._columns
                )
            sizes, reference = inputs.sample_sizes(n), self._reference(r)
            return maxprob_sweep(self._union, reference, sizes, self._columns, self.maxmaxent(r))

    def __reduce__(self) -> tuple[Any, ...]:
        start = dict(zip(self.names, self._start.tolist(), strict=True))
        make = partial(Family, restarts=self._restarts)
        return make, (self._letters.problem.columns, self._equations.nodes, start)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A Family is immutable. Make a new one.")

    def __repr__(self) -> str:
        equations = [str(node) for node in self._equations.nodes]
        return f"Family({self._letters.size} letters, {equations}, parameters={list(self.names)})"
