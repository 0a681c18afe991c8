"""`Model`: the distributions that may have produced a sample, with a prior on them."""

from collections.abc import Hashable, Sequence
from os import PathLike
from typing import Any, NoReturn

from flint import fmpq

from exactmaxent.caching import cached_property
from exactmaxent.errors import EmptySetError, InputError, clip, quoted, unknown
from exactmaxent.formula.mistakes import is_word
from exactmaxent.geometry.jumps import without_jumps
from exactmaxent.geometry.predicates import contains
from exactmaxent.geometry.sets import Region
from exactmaxent.numeric.arithmetic import readable
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.rational import Exact
from exactmaxent.numeric.reading import to_rational
from exactmaxent.problem import inputs, vectors
from exactmaxent.problem.alphabet import Alphabet, Letters, plain
from exactmaxent.problem.columns import on_letters
from exactmaxent.problem.files import amended, read_keywords
from exactmaxent.problem.keywords import formulas
from exactmaxent.problem.law import Counts, Multinomial
from exactmaxent.problem.observations import count_sample
from exactmaxent.problem.parameters import Parameters, in_entries
from exactmaxent.problem.problem import Problem

KEYWORDS = ("x", "where", "alpha", "candidates", "prior", "parameters")


def _checked(where: object, settings: Parameters) -> tuple[Any, ...]:
    parsed = tuple(settings.bound(f) if isinstance(f, Expr) else f for f in formulas(where))
    for node in (item for item in parsed if isinstance(item, Expr)):
        if any(is_word(part, "qn") for part in node.walk()):
            raise InputError(
                f"{clip(node)} uses q, n or a count, which a model does not have. "
                "State it in p1, p2, ..., the probabilities of the unknown distribution."
            )
    return parsed


def _alpha(given: Sequence[Any]) -> list[fmpq]:
    values = [to_rational(a, f"Entry {i} of alpha") for i, a in enumerate(given, 1)]
    if (least := min(values)) <= 0:
        raise InputError(
            f"alpha has the entry {readable(least)}, so the prior cannot be normalised. "
            "Give positive entries; ones make it flat."
        )
    return values


def _with_values(
    settings: Parameters, *, x: Any, alpha: Any, candidates: Any, prior: Any
) -> dict[str, Any]:
    if settings and candidates is not None:
        rows = vectors.rows(candidates, "candidates")
        numbered = enumerate(rows.entries, 1)
        candidates = rows._replace(
            entries=[settings.vector(row, f"candidate {k}") for k, row in numbered]
        )
    if alpha is not None and vectors.is_single(alpha) and not isinstance(alpha, str):
        alpha = [alpha]
    return {
        "x": settings.columns(x),
        "alpha": settings.vector(alpha, "alpha"),
        "candidates": candidates,
        "prior": settings.vector(prior, "prior"),
    }


class Model:
    """A set of distributions with a Dirichlet prior restricted to it, or a list of `candidates`.

    x, where, parameters: as for `Problem`. With candidates, `where` keeps those that satisfy it.
    alpha: the Dirichlet parameters, or one for all letters. Ones by default.
    candidates: distributions, each written like q.
    prior: the weights of the candidates, equal by default.

    >>> coins = em.Model(candidates=[{"heads": 1, "tails": 1}, {"heads": 3, "tails": 1}])
    >>> coins.letters, em.posterior(coins, sample=["heads", "heads"]).weights
    (('heads', 'tails'), (4/13, 9/13))
    """

    size: int
    problem: Problem  # the columns and the set
    laws: tuple[Multinomial, ...]  # the candidates
    names: Letters  # of the candidates that were kept: their labels, or their numbers as given
    weights: tuple[fmpq, ...]  # their prior
    dirichlet: tuple[fmpq, ...]
    _stated: dict[str, Any]  # the keywords, if there are parameters to change in them

    def __init__(
        self,
        x: Any = None,
        where: Any = None,
        *,
        alpha: Any = None,
        candidates: Any = None,
        prior: Any = None,
        parameters: Any = None,
        **misspelt: Any,
    ) -> None:
        for keyword in misspelt:
            raise unknown("keyword", keyword, KEYWORDS)
        if candidates is None and prior is not None:
            raise InputError("prior weighs candidates, but there are none. For a set, give alpha.")
        if candidates is not None and alpha is not None:
            raise InputError("alpha does not apply to candidates. Give their weights as prior.")
        settings = Parameters(parameters)
        stated = _with_values(settings, x=x, alpha=alpha, candidates=candidates, prior=prior)
        vars(self).update(_stated=stated if settings else {})
        where = _checked(where, settings)
        with settings.blamed(in_entries(stated) if settings else ()):
            self._read(where, settings, **stated)

    def _read(
        self, where: Any, settings: Parameters, *, x: Any, alpha: Any, candidates: Any, prior: Any
    ) -> None:
        rows = vectors.Vector([]) if candidates is None else vectors.rows(candidates, "candidates")
        given = {f"candidate {k}": row for k, row in enumerate(rows.entries, 1)}
        if alpha is not None:
            given["alpha"] = alpha
        found = {name: vectors.of_letters(values, name) for name, values in given.items()}
        each = [1]  # the alpha of every letter
        if "alpha" in found and len(found["alpha"].entries) == 1 and not found["alpha"].is_named:
            each = found.pop("alpha").entries
        if x is None and not found:
            raise InputError("A model needs x, candidates or a list alpha, to count its letters.")
        columns, entries = on_letters(x, found)
        problem = Problem(x=columns, where=where, parameters=settings)
        laws = [inputs.law(entries[name], name) for name in entries if name != "alpha"]
        dirichlet = [] if laws else _alpha(entries.get("alpha", each))
        if len(dirichlet) == 1:
            dirichlet *= problem.size
        vars(self).update(size=problem.size, problem=problem, dirichlet=tuple(dirichlet))
        if prior is not None:
            prior = Alphabet(len(laws), rows).arranged(vectors.of_letters(prior, "prior"), "prior")
        self._keep(laws, prior, plain(rows.labels) if rows.is_named else range(1, len(laws) + 1))

    def _keep(self, laws: list[Multinomial], prior: Any, names: Sequence[Hashable]) -> None:
        weights = [1] * len(laws) if prior is None else inputs.law(prior, "prior").weights
        if len(weights) != len(laws):
            raise InputError(
                f"prior has {len(weights)} weights for {len(laws)} candidates. Give one for each."
            )
        if 0 in weights:
            raise InputError("A candidate has the prior weight 0. Make it positive, or remove it.")
        kept = [
            (law, w, name)
            for law, w, name in zip(laws, weights, names, strict=True)
            if contains(self.problem.region(1).condition, law.weights)
        ]
        if laws and not kept:
            raise EmptySetError("The model is empty: no candidate satisfies where. Loosen it.")
        total = sum(w for _, w, _ in kept)
        vars(self).update(
            laws=tuple(law for law, _, _ in kept),
            weights=tuple(fmpq(w, total) for _, w, _ in kept),
            names=tuple(name for _, _, name in kept),
        )

    @classmethod
    def load(cls, path: str | PathLike[str], **changes: Any) -> "Model":
        """Read a TOML file whose keys are the constructor's. Keywords replace the file's.

        path: that of the file.
        changes: any keywords of `Model`.

        >>> em.Model.load("examples/models/three-coins.toml", prior=[1, 1, 2]).prior
        (1/4, 1/4, 1/2)
        """
        return cls(**amended(read_keywords(path, KEYWORDS), changes))

    def at(self, /, **values: Any) -> "Model":
        """The same model with other values of some parameters.

        values: a number, or a formula for one, for each parameter that changes.

        >>> em.Model(x=[0, 1], alpha="a", parameters={"a": 1}).at(a=0.5).alpha
        (1/2, 1/2)
        """
        settings = self.problem.settings.changed(values)
        if not values:
            return self
        return Model(where=self.problem.formulas, parameters=settings, **self._stated)

    def uses(self, name: str) -> bool:
        """Whether an entry or a formula has this parameter."""
        return self.problem.uses(name) or name in in_entries(self._stated)

    @property
    def parameters(self) -> dict[str, Exact | str]:
        """The value of each parameter. An irrational one is given as its formula."""
        return self.problem.parameters

    @property
    def letters(self) -> Letters | None:
        """The labels of the letters, or None if they have none."""
        return self.problem.letters

    @property
    def alphabet(self) -> Alphabet:
        """What labelled data are matched to."""
        return self.problem.alphabet

    @property
    def is_finite(self) -> bool:
        """Whether the model is a list of candidates."""
        return bool(self.laws)

    @cached_property
    def candidates(self) -> tuple[tuple[Exact, ...], ...]:
        """Those that satisfy `where`, or none for a set."""
        return tuple(tuple(map(Exact, law.q)) for law in self.laws)

    @property
    def prior(self) -> tuple[Exact, ...]:
        """The prior probability of each candidate."""
        return tuple(map(Exact, self.weights))

    @property
    def alpha(self) -> tuple[Exact, ...]:
        """The Dirichlet parameters, or none for candidates."""
        return tuple(map(Exact, self.dirichlet))

    def region(self) -> Region:
        """The set of distributions that `where` allows."""
        return self.problem.region()

    def event(self, where: Any) -> Region:
        """Another set of distributions on these letters, written like `where`."""
        return without_jumps(self.problem.event(_checked(where, self.problem.settings), 1))

    def observed(self, counts: Any, sample: Any) -> Counts:
        """The counts of the letters, from `counts` or from the raw observations `sample`."""
        if (counts is None) == (sample is None):
            raise InputError("Give the data once: as counts, or as raw values through sample=.")
        if sample is None:
            return inputs.counts(counts, self.alphabet)
        return count_sample(self.problem.columns, sample)

    def _keywords(self) -> dict[str, Any]:
        known = {"x": self.problem.x, "where": self.problem.where}
        finite = {"candidates": self.candidates, "prior": self.prior}
        return known | (finite if self.is_finite else {"alpha": self.alpha})

    def _key(self) -> tuple[Any, ...]:
        return self.problem, self.laws, self.weights, self.dirichlet

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Model) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        if self._stated:
            own = {"where": self.problem.formulas, "parameters": self.problem.settings}
            return _restore, (self._stated | own,)
        return _restore, (self._keywords() | {"x": self.problem.columns},), {"names": self.names}

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A Model is immutable. Make a new one.")

    def __repr__(self) -> str:
        keywords = {"letters": self.letters} | self._keywords() | {"parameters": self.parameters}
        shown = (f"{key}={clip(value)}" for key, value in keywords.items() if value)
        return f"Model({', '.join(shown)})"


def _restore(keywords: dict[str, Any]) -> Model:
    return Model(**keywords)


def require_model(model: object) -> Model:
    if not isinstance(model, Model):
        raise InputError(
            f"The model is {quoted(model)}, but it must be a Model. "
            "Make one with Model(x=..., where=...) or Model(candidates=...)."
        )
    return model


def frequencies(model: Model, counts: Any, sample: Any) -> Sequence[fmpq]:
    """The frequencies of counts or of a sample. A distribution may stand for the counts."""
    if counts is None or sample is not None:
        counts = model.observed(counts, sample)
    return inputs.law_on(model.alphabet, counts, "r").q


def impossible_data() -> EmptySetError:
    return EmptySetError(
        "Every distribution in the model gives these data the probability 0, since it rules out a "
        "letter that was seen. Check the counts, or widen the model."
    )
