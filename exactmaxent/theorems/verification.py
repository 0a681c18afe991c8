"""The result of `verify`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from exactmaxent.display.cells import Math, prose
from exactmaxent.display.progress import tracked
from exactmaxent.display.result import not_for_coq
from exactmaxent.display.table import Table
from exactmaxent.finite.modes_and_means import N
from exactmaxent.formal.certifiable import Certifiable
from exactmaxent.formal.coq_file import CoqClaim
from exactmaxent.limit.results import Projection
from exactmaxent.theorems.hypotheses import PROVED, REFUTED, UNIQUE, Hypothesis

ROW_SECONDS, _ROW_STEPS = 2.0, 40000
_EMPTY = "A bound is left out where it says nothing, as every possible value would meet it."


@contextmanager
def row_budget(brief: bool, sharers: int = 1) -> Iterator[None]:
    """Run the work for one row of a table. A `brief` one, which nobody asked for by its n, raises
    TooExpensiveError if its estimate or its search is long. So many `sharers` divide that time."""
    with tracked(None) as clock:
        allowed = clock.probe(_ROW_STEPS, ROW_SECONDS / sharers) if brief else clock
        with allowed.running():
            yield


def empty_fields(bounds: dict[str, bool], row: Any) -> tuple[str, ...]:
    """The bounds of a row that say nothing, with `within` if no other bound is left."""
    empty = tuple(name for name, is_empty in bounds.items() if is_empty)
    if not empty or row.within is False:
        return ()
    return (*empty, "within") if len(empty) == len(bounds) else empty


@dataclass(frozen=True, repr=False, eq=False)
class Verification(Certifiable):
    """The `verdict` on a `claim`: "holds", "fails" or "undecided".

    It rests on the `hypotheses`, each with a `name`, a `status` and a `reason`. `rows` is the
    evidence at each n, and `limit` the projection of which the claim speaks.

    >>> result = em.verify("sanov", em.Problem(q=[1, 1], where="p1 >= 3/4"), [100])
    >>> result.verdict, result.proved, result.bounds_hold
    ('holds', True, True)
    >>> result.rows[0].rate
    0.1508201820
    """

    claim: str
    verdict: str
    hypotheses: tuple[Hypothesis, ...]
    rows: tuple[Any, ...] = ()
    limit: Projection | None = None
    notes: tuple[str | Math, ...] = ()
    _empty: tuple[tuple[str, ...], ...] = ()  # for each row, the fields that its table leaves out
    statement: str = field(kw_only=True)
    columns: Sequence[str | Math] = field(kw_only=True)

    @property
    def proved(self) -> bool:
        """Whether the claim is proved to hold, or proved to fail."""
        return self.verdict != "undecided"

    @property
    def bounds_hold(self) -> bool:
        """False only if a row provably breaks its bound, which would be a fault of this package."""
        return all(row.within is not False for row in self.rows)

    @property
    def reasons(self) -> tuple[str, ...]:
        """The hypotheses on which the verdict rests."""
        needed = [h for h in self.hypotheses if h.needed]
        deciding = [h for h in needed if h.status != PROVED] or needed
        reasons = [f"{h.name}: {h.status} ({h.reason})" for h in deciding]
        if not self.bounds_hold:
            reasons.append(
                "a finite-n bound is broken, which is a fault of exactmaxent; please report it"
            )
        return tuple(reasons)

    def _coq_claim(self) -> CoqClaim:
        from exactmaxent.formal.limits_certificate import CLAIMS, limits_claim
        from exactmaxent.formal.stated_problem import StatedProblem

        if self.claim not in CLAIMS:
            raise not_for_coq(f"The claim is {self.claim}")
        if self.verdict != "holds" or self._problem is None:
            raise not_for_coq(f"The verdict is '{self.verdict}'")
        return limits_claim(StatedProblem(self._problem))

    def preface(self) -> tuple[Table, ...]:
        verdict = "is undecided" if self.verdict == "undecided" else self.verdict
        several = any(h.name == UNIQUE and h.status == REFUTED for h in self.hypotheses)
        target = r", for the nearest $\hat p$," if several and self.claim != "sanov" else ""
        title = prose(f"The claim that {self.statement}{target} {verdict}")
        rows = tuple((h.label, h.status, h.explanation) for h in self.hypotheses)
        return (Table(title, ("hypothesis", "status", "reason"), rows),)

    def table(self) -> Table:
        names = (N, *self.columns, "within")
        pairs = list(zip(self.rows, self._empty or [()] * len(self.rows), strict=True))
        shown = [row._replace(**dict.fromkeys(empty)) for row, empty in pairs]
        has_lost = any(getattr(row, name) is not None for row, empty in pairs for name in empty)
        kept = [
            k for k in range(len(names)) if not shown or any(row[k] is not None for row in shown)
        ]
        columns, rows = (
            tuple(names[k] for k in kept),
            tuple(tuple(row[k] for k in kept) for row in shown),
        )
        return Table(prose("At finite $n$"), columns, rows, (*self.notes, *[_EMPTY] * has_lost))

    def data(self) -> dict[str, Any]:
        found = [{"name": h.name, "status": h.status, "reason": h.reason} for h in self.hypotheses]
        table = self._with_every_bound().data()
        return {"claim": self.claim, "verdict": self.verdict, "hypotheses": found, **table}

    def csv(self) -> str:
        return self._with_every_bound().csv()

    def _with_every_bound(self) -> Table:
        """Programs read the exports, so their fields must not come and go with the values."""
        return replace(self, _empty=()).table()
