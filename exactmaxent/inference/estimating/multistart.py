"""The search over θ: descents of a profile divergence from many starts. Nothing here is proved.

The starts come in rounds, from the cheap to the dear:

1. where the moments are matched, from the user's start and from other signs and sizes of it;
2. the same, from the best of many random signs and sizes, if the first few starts fail;
3. the starts of round 1 themselves;
4. where the moments are matched under random weights, which finds fits to a part of the data;
5. round 1 again, around the best matches;
6. the best matches, moved until weights exist.

A small sample gets 1, 3 and 4, and a large one that fits only the first. The others follow
while no optimum is known. Last, each optimum is tried with other signs. A descent that ends below
every optimum is taken to an edge. The same search finds the best of the other parameters when some
are held fixed.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from exactmaxent.caching import cached_property
from exactmaxent.inference.estimating.descent import descend, is_near, match_moments, restore
from exactmaxent.inference.estimating.edges import on_edge
from exactmaxent.inference.estimating.profile import ProfileDivergence, ProfilePoint
from exactmaxent.inference.estimating.start_points import (
    reweighted,
    scattered,
    sparse_weights,
    uneven_weights,
    variations,
)
from exactmaxent.inference.estimating.strictness import CLOSE, FEW, MANY, fits, is_strict
from exactmaxent.inference.estimating.weights import is_flat

TIED = 1e-6  # statistics this close are reported as a tie

_DRAWS = 16  # of random weights
_SUBSETS = 150  # of a few observations; a sample of over 20 needs and gets far fewer
_HOPELESS = 4  # the excess divergence of a start: its weights are e^4 times off, on average
_DOUBTFUL = 0.1  # a divergence so high that the optimum may be the wrong one
_DESCENTS = 16  # from the starts of one round, once an optimum is known
_MATCHES = 48  # the same for GMM, in a sample that is not large
_TIE_STEPS = 15  # of GMM once a root is known, when it is only looking for another


class Multistart:
    """A search in the `free` parameters, or in all of them.

    `optima` gets the distinct local minima, and `others` the ends of descents that found none.
    `matches` gets the ends of GMM, best first.
    Without `restarts`, it follows only the start that it is given.
    """

    def __init__(
        self, profile: ProfileDivergence, free: Sequence[int] | None = None, restarts: bool = True
    ) -> None:
        self.profile, self.restarts = profile, restarts
        self._free = list(range(len(profile.scales)) if free is None else free)
        self.matches: list[ProfilePoint] = []
        self._basins: list[ProfilePoint] = []  # the matches that converged to a regular point
        self.optima: list[ProfilePoint] = []
        self.others: list[ProfilePoint] = []
        self._tried = 0
        self._inside: ProfilePoint | None = None  # the last of `others` to be found on no edge

    @cached_property
    def _sample(self) -> ProfileDivergence:
        return self.profile.subsample(MANY // 2)

    @property
    def tried(self) -> str:
        """The count of the starts, for a message."""
        return "1 start" if self._tried == 1 else f"{self._tried} starts"

    def lowest(self) -> ProfilePoint | None:
        """The lowest point seen at the end of a descent, whether it is a minimum or not."""
        return min((*self.optima, *self.others), key=lambda point: point.divergence, default=None)

    def beats_the_optima(self, margin: float) -> ProfilePoint | None:
        """The lowest of `others`, if it is below every optimum by the margin.

        A θ at which equations happen to vanish or coincide does not count: it is an isolated point.
        """
        rank = max((len(point.drift) for point in (*self.optima, *self.others)), default=0)
        least = min((point.divergence for point in self.optima), default=np.inf)
        lower = (p for p in self.others if len(p.drift) == rank and p.divergence < least - margin)
        return min(lower, key=lambda point: point.divergence, default=None)

    def _repeats(self, end: ProfilePoint, old: ProfilePoint) -> bool:
        """Whether a point is no better than an old one, and cannot be told from it."""
        profile, gap = self.profile, end.theta - old.theta
        rounding = 1e-9 / profile.total + 1e-14 * (1 + abs(end.divergence))
        if end.divergence < old.divergence - 100 * rounding or end.converged > old.converged:
            return False
        if profile.total * (gap @ old.information @ gap) > 1e-6:
            return False
        middle = profile.at(old.theta + gap / 2, old)  # the information may vanish at both
        return middle is not None and middle.divergence <= end.divergence + rounding

    def follow(self, start: ProfilePoint | None) -> None:
        """Descend from a point, and record where that ends."""
        profile = self.profile
        is_partial = len(self._free) < len(profile.scales)  # then only the least value matters
        end = descend(profile, start, self._free, self.optima, 1e-12 if is_partial else 1e-16)
        if end is None or any(self._repeats(end, old) for old in (*self.optima, *self.others)):
            return
        is_minimum = end.converged and (is_partial or is_strict(profile, end))
        (self.optima if is_minimum else self.others).append(end)
        self._go_to_edge()

    def _start_at(self, theta: Any) -> None:
        """Descend from θ, unless its weights are all but degenerate beside those of an optimum."""
        limit = min((point.divergence + _HOPELESS for point in self.optima), default=np.inf)
        near = next((p for p in self.optima if is_near(self.profile, [p], theta, 2)), None)
        start = self.profile.at(theta, near, limit)
        self.follow(start if start and start.divergence < limit else None)

    def _spread(self, starts: Sequence[Any], most: int) -> Sequence[Any]:
        """Each start moves one parameter, so with many of them only some are affordable."""
        stride = 1 + len(starts) // most if len(self._free) > 1 and self._is_settled() else 1
        return starts[:: stride | 1]  # an odd stride takes both signs

    def _matched(
        self, profile: ProfileDivergence, start: Any, known: Sequence[ProfilePoint] = ()
    ) -> ProfilePoint | None:
        is_exact = profile is self.profile
        steps, w = _TIE_STEPS if self._has_root() else 60, profile.target()
        return match_moments(profile, start, self._free, w, known, steps, exact=is_exact)

    def _match(self, starts: Iterable[Any], sample: ProfileDivergence | None = None) -> None:
        """Descend from each new place where the moments are matched."""
        sample, new = sample or self._sample, list[ProfilePoint]()
        for start in starts:
            self._tried += 1
            found = self._matched(sample, start, self._basins)
            if found is None:
                continue
            # Where the information vanishes, as at a saddle, every θ would count as near.
            is_basin = found.converged and not is_flat(found.information)
            if not is_near(sample, self._basins if is_basin else self.matches, found.theta, 0.5):
                new.append(found)
                if is_basin:
                    self._basins.append(found)
                self.matches = sorted((*self.matches, found), key=_merit)
        for match in sorted(new, key=_merit):
            # A step of GMM on all the data costs a fraction of one on the divergence.
            if sample is not self.profile and match.divergence < CLOSE:
                match = self._matched(self.profile, match.theta) or match
            self._start_at(match.theta)

    def _follow_reweighted(self, theta: Any, weights: Iterable[Any]) -> None:
        centres = [point.theta for point in (*self.optima, *self.matches)[:4]] or [theta]
        seen = list(self.optima)
        self._tried += len(weights := list(weights))
        # A start need not be accurate, unless the range in which weights exist may be narrow.
        steps = 6 if not self.optima else 1 if self.profile.equations.is_linear else 4
        for start in reweighted(self._sample, centres, self._free, weights, steps):
            if not is_near(self.profile, seen, start, 0.1):
                self._start_at(start)
                seen += [point._replace(theta=start) for point in self.optima[:1]]

    def _mirror(self) -> None:
        """Follow each change of sign that leaves an optimum as good, as that of s in s²."""
        for point in self.optima:  # it grows meanwhile
            here = point if self._sample is self.profile else self._sample.at(point.theta, point)
            if here is None:
                continue
            limit = here.divergence + 1e-9
            for j in self._free:
                theta = np.where(np.arange(len(point.theta)) == j, -point.theta, point.theta)
                if (there := self._sample.at(theta, here, limit)) and there.divergence < limit:
                    self._start_at(theta)

    def _has_root(self) -> bool:
        return any(map(self.profile.is_global, self.optima))

    def _is_settled(self) -> bool:
        """Whether there is an optimum, and a root if the equations are as many as the unknowns."""
        return self._has_root() or any(len(p.drift) > len(self._free) for p in self.optima)

    def _is_convincing(self) -> bool:
        """Whether some optimum fits about as well as a true model would, or is on an edge."""
        limit = max(_DOUBTFUL, 5 / self.profile.total) if self._is_settled() else -np.inf
        return any(point.edges or point.divergence < limit for point in self.optima)

    def _restart(self, theta: Any) -> None:
        """Rounds 1 to 5, after the given start."""
        profile, is_partial = self.profile, len(self._free) < len(theta)
        starts, size = variations(self._sample, theta, self._free), profile.size
        is_plain = profile.equations.matches_once or (is_partial and size > FEW)
        if not is_plain or not self.optima:
            self._match(starts[:2])
        if not (is_partial or is_plain or self._is_convincing()):
            for start in scattered(self._sample)[: _DESCENTS // (4 if self._is_settled() else 1)]:
                if not self._is_convincing():
                    self._match([start])
        if not is_plain:
            self._match(self._spread(starts[2:], _MATCHES if size <= MANY else _MATCHES // 6))
        if not self.optima or (
            size <= (FEW if is_partial else MANY)
            and not any(fits(profile, point) for point in self.optima)
        ):
            for start in (theta, *self._spread(starts, _DESCENTS)):
                self._start_at(start)
        if not self.optima or (size <= FEW and not self._has_root()):
            self._follow_reweighted(theta, uneven_weights(self._sample, _DRAWS))
        elif is_partial:
            self._follow_reweighted(theta, uneven_weights(self._sample, _DRAWS // 4))
        for match in self.matches[:3]:
            if not profile.equations.matches_once and not self._is_settled():
                self._match(variations(self._sample, match.theta, self._free))

    def _go_to_edge(self) -> None:
        """Take the lowest end of a descent to an edge, if it beats every optimum."""
        lower = self.beats_the_optima(1e-9 / self.profile.total)
        if lower is None or len(self._free) < len(lower.theta) or lower is self._inside:
            return
        if (found := on_edge(self.profile, lower)) is None:
            self._inside = lower
        else:
            self.others = [point for point in self.others if point is not lower]
            self.optima = [p for p in self.optima if not self._repeats(p, found)]
            self.optima.append(found)

    def run(self, theta: Any) -> None:
        """Search from a start, which also gives the values of the parameters that are not free."""
        profile, is_partial = self.profile, len(self._free) < len(theta)
        if profile.ruled_out_by(theta, self._free) is not None:
            return
        # One step reaches the root of linear equations, so a subsample would save nothing.
        is_direct = profile.equations.is_linear and profile.equations.count == len(self._free)
        self._match([theta], profile if is_direct else None)
        if profile.has_one_root and self._has_root():
            return
        if self.restarts:
            self._restart(theta)
        elif not self.optima:
            self._start_at(theta)
        nearest, limit = (*(match.theta for match in self.matches[:3]), theta), np.inf
        if is_partial and profile.size > FEW:  # beyond that limit, a p-value underflows anyway
            nearest, limit = nearest[:1], _HOPELESS
        for start in nearest:
            if not self.optima:
                self.follow(restore(profile, start, self._free, limit))
        if self.restarts and not is_partial and not profile.equations.matches_once:
            self._mirror()

    def try_subsets(self, theta: Any) -> None:
        """Descend from fits to a few observations at a time."""
        rank = len(self._sample.values(theta))
        draws = int(_SUBSETS * min(1, 20 / self.profile.size) ** 3)
        self._follow_reweighted(theta, sparse_weights(self._sample, rank, draws))


def _merit(match: ProfilePoint) -> tuple[bool, float]:
    return not match.converged, match.divergence
