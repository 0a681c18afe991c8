"""The titles and notes that the plots share."""

from exactmaxent.errors import clip
from exactmaxent.problem.problem import Problem

UNPROVED = "The projection is not proved."


def short(n: int) -> str:
    return str(n) if n < 10**9 else f"about {n:.3g}"


def title(problem: Problem, n: int | None = None) -> str:
    parts = [item if isinstance(item, str) else "a predicate" for item in problem.where]
    where = " and ".join(f"({p})" if parts[1:] and " or " in p else p for p in parts)
    return clip(where or "no constraint", 56) + (f",  n = {short(n)}" if n else "")
