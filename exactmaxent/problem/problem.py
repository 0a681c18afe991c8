"""`Problem`: a distribution q or an urn, columns of values, and the set of allowed frequencies."""

from collections.abc import Callable, Iterable
from functools import partial
from os import PathLike
from typing import Any, NoReturn

from exactmaxent import costs
from exactmaxent.budget import Cost, current
from exactmaxent.caching import cached_property
from exactmaxent.display.layout import Layout
from exactmaxent.errors import InputError, clip, quoted, unknown
from exactmaxent.formula.scope import Scope, is_reserved, mentions_size
from exactmaxent.formula.syntax import number
from exactmaxent.geometry.conditions import condition
from exactmaxent.geometry.jumps import without_jumps
from exactmaxent.geometry.sets import All, Opaque, Region
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.expr import Expr
from exactmaxent.numeric.rational import Exact
from exactmaxent.problem.alphabet import Alphabet, Letters
from exactmaxent.problem.axes import with_axes
from exactmaxent.problem.columns import LetterColumns
from exactmaxent.problem.files import read_keywords
from exactmaxent.problem.gibbs_law import GibbsLaw, gibbs_formula
from exactmaxent.problem.given import Given
from exactmaxent.problem.keywords import (
    KEYWORDS,
    Formula,
    formulas,
    on_table,
    over_stored,
    with_settings,
)
from exactmaxent.problem.law import Law
from exactmaxent.problem.margins import Margin, read_margins, require_agreement
from exactmaxent.problem.parameters import Parameters, in_entries, used, with_values
from exactmaxent.problem.stated_weights import of_result, shown
from exactmaxent.problem.summary import summary

# The attributes that `where` leaves alone.
_SHARED = ("given", "given_margins", "size", "energy", "_stated", "_in_entries")


def _is_plain(formula: Formula, given: Given) -> bool:
    """Whether it compares an array's mean with a number. Only those two can then be at fault."""
    match formula:
        case Expr("chain", (Expr("E", (Expr("name") as name,)), level)):
            size = level.args[0] if level.op == "neg" else level
            if size.op == "number" and name.word in given.arrays and not is_reserved(name):
                given.columns_view[name.word], number(size)
                return True
    return False


class Problem:
    """Draws from `q`, given that their frequencies satisfy `where`.

    q: probabilities, or whole numbers read as ratios. Uniform by default. A mapping or a pandas
        Series also gives the letters their labels. Entries may be irrational, as "sqrt(2) - 1" is.
        An I-projection, or its `p`, stands for its exact value.
    x: a column of values, or a mapping or data frame of named columns. 1..m by default.
    where: a formula, a sympy relation, a predicate on exact frequencies, or a list of these.
    weights: in place of q, numbers that are normalised to give it: a list, or a formula in the
        columns such as "exp(-x)". If q is irrational, results are balls.
    urn: the balls of each colour, in place of q.
    add: how many more of its colour go back with each drawn ball: 0 (the default) is independent
        sampling, and -1 is sampling without replacement.
    chain: in place of q, the transition matrix of a Markov chain. n then counts steps, and the
        letters are the steps in row-major order, with the axes "before" and "after". A column has a
        value for each step, or for each state, which is then that of the state entered.
    start: the chain's first state, or its law. It is the stationary law by default.
    gibbs: a formula F in the frequencies. The probability of each type is multiplied by exp(n F),
        and normalised. Results are then balls.
    axes: the levels of each axis of a table, or their number. The letters are then its cells in
        row-major order, each axis is a column, and q, weights and x may come in the table's shape.
        A crosstab brings its own axes.
    margins: the shares of the levels, for an axis or a tuple of axes. Whole numbers are ratios.
        An observed table stands for the margin of each of its axes.
    parameters: a value for each name that the formulas and the entries may use. See `at`.

    >>> vote = em.Problem(q={"yes": 0.5, "no": 0.4, "blank": 0.1}, where="n['no'] >= n['yes']")
    >>> vote.letters, vote.q
    (('yes', 'no', 'blank'), (1/2, 2/5, 1/10))
    >>> em.probability(vote, 2)
    13/20
    """

    size: int  # the number of letters
    conditions: tuple[Formula, ...]  # those of `where`
    given_margins: tuple[Margin, ...]
    depends_on_n: bool
    energy: Expr | None  # the formula of `gibbs`
    _gibbs_law: GibbsLaw | None
    given: Given
    settings: Parameters  # the parameters, as the engines read them
    _stated: dict[str, Any]  # the keywords of `Given`, if there are parameters to change in them
    _in_entries: set[str]

    def __init__(
        self,
        q: Any = None,
        x: Any = None,
        where: Any = None,
        *,
        weights: Any = None,
        urn: Any = None,
        add: Any = None,
        chain: Any = None,
        start: Any = None,
        gibbs: Any = None,
        axes: Any = None,
        margins: Any = None,
        parameters: Any = None,
        **misspelt: Any,
    ) -> None:
        for keyword in misspelt:
            raise unknown("keyword", keyword, KEYWORDS)
        law = {"q": of_result(q), "weights": of_result(weights), "urn": urn, "add": add}
        law |= {"chain": chain, "start": start}
        self._read(Parameters(parameters), on_table({"x": x, **law}, axes, margins))
        vars(self).update(energy=gibbs_formula(gibbs))
        self._restrict(formulas(where, self.columns.given))

    def _read(self, settings: Parameters, stated: dict[str, Any]) -> None:
        """Set the law and the columns."""
        stated = with_settings(stated, settings)
        names = in_entries(stated) if settings else set()
        law = dict(stated)
        layout, margins = law.pop("layout"), law.pop("margins")
        with settings.blamed(names):
            given = Given(**law | ({"x": with_axes(law["x"], layout)} if layout else {}))
            vars(self).update(given_margins=read_margins(margins, layout))
        settings.require_apart(given.columns)
        vars(self).update(given=given, size=given.size, settings=settings, _in_entries=names)
        vars(self).update(_stated=stated if names else {})

    def _bound(self, items: tuple[Formula, ...]) -> tuple[Formula, ...]:
        return tuple(self.settings.bound(f) if isinstance(f, Expr) else f for f in items)

    def _restrict(self, items: tuple[Formula, ...]) -> None:
        """Set the formulas, and look for mistakes in them."""
        given, parsed = self.given, self._bound(items)
        others = tuple(f for f in parsed if not _is_plain(f, given))
        finite = any(isinstance(item, Expr) and mentions_size(item) for item in others)
        vars(self).update(conditions=parsed, depends_on_n=finite, _gibbs_law=None)
        if self.energy is not None:
            energy = self.settings.bound(self.energy)
            vars(self).update(
                energy=energy, _gibbs_law=GibbsLaw.of(given.law, energy, self.scope())
            )
        if given.is_lazy and not others:
            return
        if given.is_lazy:  # one letter is enough to find the mistakes in a formula
            # A long index is slow to list.
            is_needed = self.alphabet.source.is_named and any("'" in str(f) for f in others)
            labels = self.letters if is_needed or self.layout else None
            scope = Scope(given.q_view, given.columns_view, 1, 1, labels, self.settings)
            self._conditions(others, scope)
        elif finite:
            self._build(parsed, 1)
        else:
            _ = self.stated_region

    def at(self, /, **values: Any) -> "Problem":
        """The same problem with other values of some parameters.

        values: a number, or a formula for one, for each parameter that changes.

        >>> coin = em.Problem(q=["1 - a", "a"], where="p2 >= u", parameters={"a": 0.5, "u": 1})
        >>> em.probability(coin, 2), em.probability(coin.at(a=0.1, u=0.5), 2)
        (1/4, 19/100)
        """
        settings, other = self.settings.changed(values), object.__new__(Problem)
        if not self.in_entries(values):  # the law and the columns are read only once
            vars(other).update({key: vars(self)[key] for key in _SHARED}, settings=settings)
        else:
            other._read(settings, self._stated)
            vars(other).update(energy=self.energy)
        with settings.blamed(values):
            other._restrict(self.conditions)
        return other

    def with_conditions(self, items: tuple[Formula, ...]) -> "Problem":
        """The same law and margins, with these formulas in place of `where`."""
        other = object.__new__(Problem)
        vars(other).update({key: vars(self)[key] for key in _SHARED}, settings=self.settings)
        other._restrict(items)
        return other

    def unconstrained(self) -> "Problem":
        """The same law on all distributions."""
        other = self.with_conditions(())
        vars(other).update(given_margins=())
        return other

    def in_entries(self, names: Iterable[str]) -> bool:
        """Whether the law or a column depends on one of these parameters."""
        return not self._in_entries.isdisjoint(names)

    def uses(self, name: str) -> bool:
        """Whether an entry or a formula has this parameter."""
        written = (f for f in (*self.conditions, self.energy) if isinstance(f, Expr))
        return name in self._in_entries or any(name in used(f) for f in written)

    @property
    def parameters(self) -> dict[str, Exact | str]:
        """The value of each parameter. An irrational one is given as its formula."""
        return self.settings.shown()

    @property
    def law(self) -> Law:
        """The sampling law, as the engines use it."""
        return self._gibbs_law or self.given.law

    @property
    def gibbs(self) -> str | None:
        """The formula F of the factor exp(n F), or None if the problem has none."""
        return None if self.energy is None else str(self.energy)

    @property
    def columns(self) -> LetterColumns:
        """The columns as the engines read them. As the `x` of another problem they keep labels."""
        return self.given.columns

    @property
    def alphabet(self) -> Alphabet:
        """What labelled data are matched to."""
        return self.given.columns.alphabet

    @property
    def letters(self) -> Letters | None:
        """The labels of the letters, or None if they have none."""
        return self.alphabet.letters

    @property
    def layout(self) -> Layout | None:
        """The axes as the engines read them, or None if the problem has none."""
        labels = self.columns.source.labels
        return labels if isinstance(labels, Layout) else None

    @property
    def axes(self) -> dict[str, Letters]:
        """The levels of each axis. It is empty if the problem is not about a table."""
        return dict(zip(self.layout.names, self.layout.levels, strict=True)) if self.layout else {}

    @property
    def margins(self) -> dict[str | tuple[str, ...], tuple[Exact, ...]]:
        """The shares in each margin, in row-major order."""
        return {
            m.part.names if m.axes[1:] else m.part.names[0]: tuple(map(Exact, m.shares))
            for m in self.given_margins
        }

    @cached_property
    def formulas(self) -> tuple[Formula, ...]:
        """All that defines the set: an equality for each entry of each margin, and then `where`."""
        return (*(f for margin in self.given_margins for f in margin.formulas), *self.conditions)

    @classmethod
    def load(cls, path: str | PathLike[str], **changes: Any) -> "Problem":
        """Read a TOML file whose keys are the constructor's. Keywords replace the file's.

        path: that of the file.
        changes: any keywords of `Problem`. Parameters that they leave out keep their values.

        >>> em.Problem.load("examples/jaynes-die.toml", where="E[x] == 4").where
        ('E[x] == 4',)
        """
        return cls(**over_stored(read_keywords(path, KEYWORDS), changes))

    @property
    def q(self) -> tuple[Exact | Ball, ...]:
        """The probability of each letter. For an urn or a chain, that at the first draw.

        An irrational one is a ball, which stands for its exact value as the q of another problem.
        """
        return shown(self.given.law)

    @property
    def urn(self) -> tuple[Exact, ...] | None:
        """The balls of each colour, or None if the problem has q."""
        return self.given.urn and tuple(map(Exact, self.given.urn.balls))

    @property
    def add(self) -> Exact:
        """The balls that go back into the urn with each one drawn; 0 for independent draws."""
        return Exact(self.given.urn.add if self.given.urn else 0)

    @property
    def chain(self) -> tuple[tuple[Exact, ...], ...] | None:
        """The rows of the transition matrix, or None if the problem has no chain."""
        if (law := self.given.chain) is None:
            return None
        return tuple(tuple(map(Exact, row)) for row in law.rows)

    @property
    def start(self) -> tuple[Exact, ...] | None:
        """The law of the chain's first state, or None if the problem has no chain."""
        if (law := self.given.chain) is None:
            return None
        return tuple(Exact(weight, sum(law.start)) for weight in law.start)

    def require_draws(self, n: int) -> None:
        """Refuse more draws than an urn lasts."""
        if (most := self.law.most_draws) is not None and n > most:
            raise InputError(
                f"The urn is empty after {self.law.total} draws, but n is {n}. "
                "Draw fewer, or put in more balls."
            )

    @property
    def x(self) -> dict[str, tuple[Exact | str, ...]]:
        """The columns by name. An irrational value is given as its formula."""
        return {name: self.columns.shown(name) for name in self.columns}

    @property
    def where(self) -> tuple[str | Callable[..., Any], ...]:
        """The conditions, each as the text of a formula or as a predicate."""
        return tuple(str(item) if isinstance(item, Expr) else item for item in self.conditions)

    def event(self, where: Any, n: int) -> Region:
        """Another set of frequencies on these letters, written like `where`."""
        return self._build(self._bound(formulas(where, self.columns.given)), n)

    def _conditions(self, items: tuple[Formula, ...], scope: Scope) -> All:
        return All(tuple(condition(f, scope) if isinstance(f, Expr) else Opaque(f) for f in items))

    def scope(self, n: int | None = None) -> Scope:
        """What the names in a formula stand for."""
        return Scope(self.given.law.chances, self.columns, n, None, self.letters, self.settings)

    def _build(self, items: tuple[Formula, ...], n: int) -> Region:
        return Region(self.size, self._conditions(items, self.scope(n)))

    @cached_property
    def _on_margins(self) -> tuple[All, ...]:
        cells = self.size * len(self.given_margins)
        current().require(Cost(4 * cells * costs.STEP, 100.0 * cells), "Listing the margins' cells")
        require_agreement(self.given_margins, exactly=True)
        return tuple(All(tuple(margin.constraints())) for margin in self.given_margins)

    def _within_margins(self, region: Region) -> Region:
        if not self.given_margins:
            return region
        return Region(self.size, All((*self._on_margins, region.condition)))

    @cached_property
    def stated_region(self) -> Region:
        """The set of `where` alone, without the margins."""
        return self._build(self.conditions, 1)

    @cached_property
    def _region(self) -> Region:
        return self._within_margins(self.stated_region)

    @cached_property
    def _limit_region(self) -> Region:
        return without_jumps(self._region)

    def region(self, n: int | None = None) -> Region:
        """The set of allowed frequencies at sample size n, or in the limit."""
        if not self.depends_on_n:
            return self._limit_region if n is None else self._region
        if n is None:
            raise InputError(
                "The formula uses n or the counts n1, n2, ..., so it has no meaning in the limit. "
                "State it in the frequencies p1, p2, ... instead."
            )
        return self._within_margins(self._build(self.conditions, n))

    def _key(self) -> tuple[Any, ...]:
        draws = self.given.law
        law = (
            draws.weights if draws.is_rational else draws,
            self.urn,
            self.add,
            self.start,
            self.gibbs,
        )
        # The formulas of another problem bring their own values along.
        valued = tuple(
            str(with_values(f)) for f in (*self.conditions, self.energy) if isinstance(f, Expr)
        )
        where = self.where, valued, tuple(self.margins.items()), frozenset(self.parameters.items())
        return law, self.letters, where, tuple(self.x.items())

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Problem) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key()[:-1])  # a column that nothing uses may hold anything

    def __reduce__(self) -> tuple[Any, ...]:
        make = partial(Problem, where=self.conditions, gibbs=self.energy, parameters=self.settings)
        if self.given_margins:
            make = partial(make, margins={m.part.names: m.entries for m in self.given_margins})
        if self._in_entries:
            stated = {key: value for key, value in self._stated.items() if key != "margins"}
            return partial(make, axes=stated.pop("layout"), **stated), ()
        if self.given.is_lazy:
            return partial(make, x=self.columns, **{self.given.keyword: self.given.q_array}), ()
        if self.chain:
            chain = {"chain": self.chain, "start": self.start, "axes": self.layout}
            return partial(make, **chain), (None, self.columns)
        if self.urn:
            return partial(make, urn=self.urn, add=self.add), (None, self.columns)
        if formula := self.given.weights_formula:
            return partial(make, weights=formula), (None, self.columns)
        draws = self.given.law
        return make, (draws.weights if draws.is_rational else draws.chances, self.columns)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A Problem is immutable. Make a new one.")

    def __repr__(self) -> str:
        others = {"gibbs": self.gibbs and clip(self.gibbs, 200), "parameters": self.parameters}
        return summary(self.given, self.margins, self.where, others)


def require_problem(problem: object) -> Problem:
    if not isinstance(problem, Problem):
        raise InputError(
            f"The problem is {quoted(problem)}, but it must be a Problem. "
            "Make one with Problem(q=..., x=..., where=...) or Problem.load(path)."
        )
    return problem


def refuse_gibbs(problem: object, question: str) -> Problem:
    problem = require_problem(problem)
    if problem.gibbs:
        raise InputError(
            f"{question} does not apply to Gibbs weights. Leave out gibbs, or ask another question."
        )
    return problem


def require_independent(problem: object, question: str) -> Problem:
    """For what is known only of independent draws."""
    problem = refuse_gibbs(problem, question)
    if problem.given.chain:
        raise InputError(
            f"{question} needs independent draws, but this problem has a Markov chain. "
            "Give q in place of the chain, or ask maxprob, expoc or iprojection."
        )
    if problem.given.urn and not problem.law.is_independent:  # a long q is not read for this
        raise InputError(
            f"{question} needs independent draws, but this urn has add = {problem.add}. "
            "Give q in place of the urn, or ask maxprob or expoc."
        )
    return problem
