"""The problems that several claims use."""

from collections.abc import Iterable
from typing import Any

import exactmaxent as em

EXAMPLE = em.Problem(q=[0.13, 0.09, 0.42, 0.36], x=[1, 2, 3, 4], where="E[x] == 3.2")
IRRATIONAL_RAY = em.Problem(q=[1, 1, 1], where="p1^2 == 2*p2^2")
IRRATIONAL_MEAN = em.Problem(x=[0, 1, "sqrt(2)"], where="E[x] == 1")
TWO_POINTS = em.Problem(q=[1, 1], where="p1 == 1/4 or p1 == 3/4")
UNEQUAL_PAIR = em.Problem(q=[4, 1], where="p1 == 1/2 or p1 == 1")
TWO_TAILS = em.Problem(q=[729, 1024], where="p1 <= 1/3 or p1 >= 1/2")
CENTRED = em.Model(x=[-1, 1, 4], where="E[x] == 0")
BIASED_COINS = em.Model(alpha=[1, 1], where="p1 >= 3/5")


def evidence(claim: str, problem: em.Problem, sizes: list[int], verdict: str) -> em.Table:
    """The table of `verify`, which must reach this verdict and keep its bounds."""
    found = em.verify(claim, problem, sizes)
    em.Derivation().confirm(f"{claim} {verdict}", found.verdict == verdict and found.bounds_hold)
    shown = found.table()
    notes = [note for note in shown.notes if note not in found.limit.notes]
    return table(shown.columns, shown.rows, *notes)


def table(columns: Iterable[Any], rows: Iterable[Iterable[Any]], *notes: Any) -> em.Table:
    heads = tuple(em.markup(c) if isinstance(c, str) else c for c in columns)
    return em.Table("", heads, tuple(map(tuple, rows)), notes)


def vector(values: Iterable[object]) -> str:
    return f"({', '.join(map(str, values))})"
