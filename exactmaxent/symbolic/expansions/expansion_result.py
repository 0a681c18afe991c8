"""An asymptotic expansion, and its value at one n."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from textwrap import fill
from typing import TYPE_CHECKING, Any, NamedTuple

from exactmaxent.caching import cached_property
from exactmaxent.display.cells import Math, as_json, prose
from exactmaxent.display.progress import tracked
from exactmaxent.display.result import Result, indexed
from exactmaxent.display.table import Table, latex_document
from exactmaxent.errors import InputError, flag
from exactmaxent.formula.interruption import sympy_turn
from exactmaxent.numeric.ball import Ball, enclose
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.rational import Exact
from exactmaxent.problem import inputs
from exactmaxent.problem.problem import Problem
from exactmaxent.symbolic.expansions.cumulant_formulas import Formulas, formulas
from exactmaxent.symbolic.expansions.lattice_face import LatticeFace
from exactmaxent.symbolic.expansions.leading_pieces import LeadingPieces
from exactmaxent.symbolic.expansions.remainder_check import Comparison
from exactmaxent.symbolic.expansions.statement import ExpansionShape, check_sentence, statement
from exactmaxent.symbolic.parts import part_html, part_latex, part_text
from exactmaxent.symbolic.typeset import Display

if TYPE_CHECKING:
    from exactmaxent.symbolic.expansions.number_field import ExactTerms


@dataclass(frozen=True, repr=False, eq=False)
class SeriesValue(Result):
    """An expansion at one n. The balls enclose the truncated sums, not ExpOc and P themselves.

    n: the sample size.
    order: the last power of 1/n that was summed.
    frequencies: the series of ExpOc/n at each letter.
    probability: the series of the probability P of the set.
    proved: always False, since the remainder has no bound.
    """

    proved = False

    n: int
    order: int
    frequencies: tuple[Ball, ...]
    probability: Ball

    def table(self) -> Table:
        return Table(
            f"Estimate from the expansion to order {self.order}",
            ("n", *indexed("p", len(self.frequencies), letters=self.letters), "probability"),
            ((self.n, *self.frequencies, self.probability),),
            ("These are the digits of the truncated series. Its remainder is not bounded.",),
        )


def _filled(title: str | Math, heads: Sequence[Any], rows: Sequence[Any], keys: int) -> Table:
    """A table without the columns that are empty."""
    kept = [k for k in range(len(heads)) if rows[0][k] is not None]
    columns, *body = (tuple(row[k] for k in kept) for row in (heads, *rows))
    return Table(title, columns, tuple(body), keys=keys)


class Residue(NamedTuple):
    """The series of P along one `residue` of n. `overshoot` is δ, under a single inequality."""

    residue: int
    overshoot: Exact | None
    prefactor: Ball
    probability: tuple[Ball, ...]


@dataclass(frozen=True, repr=False, eq=False)
class Expansion(Result):
    """The result of `expansion`, whose coefficients are proved.

    Along the n with this `residue` modulo `period`, and up to O(n^-(order + 1)) in each sum,

    ExpOc_i / n = Σ frequencies[k][i] n^-k,
    P = prefactor n^(-dimension/2) exp(-n rate) Σ probability[k] n^-k.

    problem, order, residue, budget: what `expansion` was given. The residue is reduced.
    frequencies: for each power of 1/n, a coefficient at each letter.
    probability: for each power of 1/n, a coefficient of P. The first is 1.
    prefactor, rate: the constant factor of P, and the least divergence on the set.
    period: the coefficients depend only on n modulo this.
    step: at large n, the set has types if and only if this divides n.
    dimension: the number of independent constraints that bind.
    inequalities: how many of those are inequalities.
    covolume: the volume of a cell of the lattice on which the totals of those constraints lie. It
        is None if several pieces of a union tie.
    residues: the `prefactor` and `probability` along each `residue` that has types. If those are
        many, it has only the one asked for.
    comparison: the two `sizes` at which the series was compared with proved values, and the
        `remainders` there. `check` says the same in words.
    formulas: `frequencies`, `probability` and `prefactor` in sympy, in the projection's cumulants.
    exact: under one constraint, the coefficients in sympy, as polynomials in a number z.
    minimal_polynomial: that of z, which is its only positive root.
    """

    problem: Problem
    order: int
    period: int
    dimension: int
    covolume: Exact | None
    frequencies: tuple[tuple[Ball, ...], ...]
    probability: tuple[Ball, ...]
    prefactor: Ball
    rate: Ball
    comparison: Comparison
    budget: float | None
    residue: int
    residues: tuple[Residue, ...]
    step: int
    inequalities: int
    proved = True

    def _require_one_piece(self) -> None:
        if self.covolume is None:
            raise InputError(
                "Several pieces of the set tie, each with its own formulas. Expand one at a time."
            )

    def _field_face(self) -> LatticeFace:
        self._require_one_piece()
        if self.dimension > 1:
            raise InputError(
                f"Polynomials in one number z need one constraint, but {self.dimension} are "
                "independent here. Use .formulas, which is the exact form under several."
            )
        return LeadingPieces(self.problem).faces[0]

    @cached_property
    def minimal_polynomial(self) -> Any:
        """The minimal polynomial of z = exp(λ covolume), which is its only positive root."""
        from exactmaxent.symbolic.expansions.number_field import polynomial_expression

        with tracked(self.budget), sympy_turn():
            return polynomial_expression(self._field_face())

    @cached_property
    def exact(self) -> "ExactTerms":
        """The coefficients as polynomials in z, each checked against its ball.

        It has `frequencies`, `probability`, `prefactor` and `rate` in sympy, the symbol `z`, its
        `minimal_polynomial`, and a ball for its value as `root`.
        """
        from exactmaxent.symbolic.expansions.number_field import exact_terms

        balls = [*self.probability, *(term for row in self.frequencies for term in row)]
        with tracked(self.budget), sympy_turn():
            return exact_terms(self._field_face(), self.order, self.residue, balls)

    @cached_property
    def formulas(self) -> Formulas:
        """`frequencies`, `probability` and `prefactor` in sympy, in the projection's cumulants."""
        self._require_one_piece()
        with tracked(self.budget), sympy_turn():
            return formulas(self.dimension, self.order, self.inequalities > 0)

    def at(self, n: Any) -> SeriesValue:
        """The truncated series at the sample size `n`: an estimate, as its remainder has no bound.

        It takes the coefficients for the residue of that n.

        >>> coin = em.Problem(q=[1, 1], where="p1 == 1/2")
        >>> em.expansion(coin, digits=6).at(100).probability
        0.0795890
        """
        n = inputs.sample_size(n)

        def compute(bits: int) -> list[Any]:
            bits += n.bit_length()  # n multiplies the error of the rate
            terms = pieces.terms(self.order, bits, n)
            with precision(bits):
                return terms.at(n, self.dimension)

        with tracked(self.budget):
            pieces = LeadingPieces(self.problem)
            pieces.require_types(n, f"at n = {n}")
            mass, *frequencies = enclose(
                compute, self.rate.digits, scale=lambda: pieces.data_bits, method="estimate"
            )
        return SeriesValue(n, self.order, tuple(frequencies), mass, letters=self.letters)

    @property
    def check(self) -> str:
        """What was compared with proved values."""
        return self._check().text

    def _check(self) -> Math:
        return check_sentence(self.comparison, self.order, self.residue)

    def _statement(self) -> list[Math | Display]:
        kinds = self.inequalities > 0, self.covolume is None
        return statement(
            ExpansionShape(self.order, self.dimension, self.period, self.residue, *kinds)
        )

    def preface(self) -> tuple[Table, ...]:
        names = [Math(name, f"${name}$") for name in "hCI"]
        row = (self.period, self.covolume, self.prefactor, self.rate)
        constants = _filled("Constants", ("period", *names), [row], keys=0)
        return (constants, self._by_residue()) if self.inequalities else (constants,)

    def _by_residue(self) -> Table:
        powers = (Math(f"b{k}", f"$b_{{{k}}}$") for k in range(1, self.order + 1))
        heads = ("residue", Math("delta", r"$\delta$"), Math("C", "$C$"), *powers)
        rows = [(*row[:3], *row.probability[1:]) for row in self.residues]
        return _filled(prose("$P$ by the residue of $n$"), heads, rows, keys=1)

    def table(self) -> Table:
        letters = range(1, self.problem.size + 1)
        heads = tuple(Math(f"a_k[{i}]", f"$a_{{k,{i}}}$") for i in letters)
        if self.letters is not None:
            heads = indexed("a_k", self.problem.size, "(a_k)", self.letters)
        rows = zip(range(self.order + 1), self.probability, self.frequencies, strict=True)
        return Table(
            "Coefficients",
            (Math("k", "$k$"), Math("b_k", "$b_k$"), *heads),
            tuple((k, mass, *frequencies) for k, mass, frequencies in rows),
        )

    def data(self) -> dict[str, Any]:
        return {
            **super().data(),
            **{
                name: as_json(getattr(self, name))
                for name in ("order", "period", "dimension", "covolume", "prefactor", "rate")
            },
            **({"residue": as_json(self.residue)} if self.inequalities else {}),
            **({"residues": self._by_residue().data()["rows"]} if self.inequalities else {}),
            "statement": self._opening(),
            "check": self.check,
        }

    def _opening(self) -> str:
        return "\n".join(map(part_text, self._statement()))

    def text(self) -> str:
        return "\n\n".join([self._opening(), super().text(), fill(self.check, 92)])

    def __repr__(self) -> str:
        return "\n\n".join([self._opening(), super().__repr__(), fill(self.check, 92)])

    def _repr_html_(self) -> str:
        opening = "".join(map(part_html, self._statement()))
        return f"{opening}{super()._repr_html_()}<p>{escape(self.check)}</p>"

    def latex(self, document: bool = False) -> str:
        """A fragment that needs amsmath, booktabs and longtable, or a whole document."""
        opening = "\n".join(map(part_latex, self._statement()))
        check = f"{{\\raggedright {self._check().latex}\\par}}"
        body = f"\\noindent {opening}\n\n{super().latex()}\n{check}\n"
        return latex_document(body) if flag("document", document) else body
