"""The fits of a family that come from a search in float64."""

import math
from typing import Any

import numpy as np

from exactmaxent.inference.estimating.multistart import Multistart
from exactmaxent.inference.estimating.search_messages import edge_notes, failure
from exactmaxent.inference.families.family_fit import FamilyFit, Solution
from exactmaxent.inference.families.isolated_points import isolated_on, supports
from exactmaxent.inference.families.objectives import OnLetters


def _is_among(profile: OnLetters, theta: Any, p: Any, known: dict[Solution, float]) -> bool:
    reach = 1e-6 * np.r_[np.maximum(abs(theta), profile.scales), np.ones(len(p))]
    return any((abs(np.r_[theta - old.theta, p - old.p]) < reach).all() for old in known)


def _isolated(profile: OnLetters, start: Any, limit: float) -> dict[Solution, float]:
    """Isolated members with their objectives. Supports that cannot reach the limit are skipped."""
    found: dict[Solution, float] = {}
    for support in (s for s in supports(profile) if profile.floor(s) < limit):
        for theta, p in isolated_on(profile, support, start):
            value = profile.divergence(theta, p)
            if math.isfinite(value) and not _is_among(profile, theta, p, found):
                found[Solution(tuple(theta.tolist()), tuple(p.tolist()))] = value
    return found


def searched_fit(title: str, profile: OnLetters, start: Any, restarts: bool) -> FamilyFit:
    """The best strict local minima that a search finds, unless it sees a lower point."""
    search, names = Multistart(profile, restarts=restarts), profile.equations.parameters
    search.run(start)
    limit = min((point.divergence + 1e-6 for point in search.optima), default=math.inf)
    isolated = _isolated(profile, start, limit)
    values, edges = dict(isolated), dict[Solution, list[str]]()
    for point in search.optima:
        found = profile.weighting(point.theta, point)
        if found and not _is_among(profile, point.theta, found.w, isolated):
            solution = Solution(tuple(point.theta.tolist()), tuple(found.w.tolist()))
            values[solution], edges[solution] = point.divergence, edge_notes(names, point)
    least = min(values.values(), default=math.inf)
    tie = 1e-11 * (1 + abs(least)) if values else 0.0
    solutions = sorted(solution for solution, value in values.items() if value <= least + tie)
    lower = search.beats_the_optima(tie)
    if lower is not None and lower.divergence > min(isolated.values(), default=math.inf) - 1e-6:
        lower = None
    if lower is not None or not solutions:
        raise failure(search, start, lower, "letter")
    notes = [
        f"These are float64 estimates: the best local optimum from {search.tried}, which "
        "is not proved to be global.",
        *(note for solution in solutions for note in edges.get(solution, ())),
    ]
    if not isolated.keys().isdisjoint(solutions):
        notes.append("The optimum is an isolated point of the family.")
    if len(solutions) > 1:
        notes.append("The solutions tie up to rounding.")
    if worse := len(values) - len(solutions):
        notes.append(f"Worse local optima found: {worse}.")
    return FamilyFit(title, names, tuple(solutions), "search", False, tuple(notes))
