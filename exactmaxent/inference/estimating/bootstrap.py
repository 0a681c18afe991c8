"""The statistic on samples drawn from weights under which the hypothesis holds.

For an estimate those are the fitted weights, and the hypothesis is its own θ. For a test they are
the empirical weights, with the equations centred.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from exactmaxent import costs
from exactmaxent.budget import Cost, advance, current
from exactmaxent.inference.estimating.adjusted import AdjustedProfile, adjustment
from exactmaxent.inference.estimating.descent import descend, match_moments, restore
from exactmaxent.inference.estimating.profile import ProfileDivergence
from exactmaxent.inference.estimating.weights import whitened

_WORK = "The bootstrap"
_ENTRIES = 2**14  # of the samples that are solved together, so that they stay in the cache
_STEPS = 20


class Bootstrap:
    """`replicates` samples from the weights w, or from equal ones if that is None."""

    def __init__(
        self, profile: ProfileDivergence, theta: Any, w: Any, replicates: int, seed: int
    ) -> None:
        self._profile, self._theta, self._w = profile, theta, w
        self._replicates, self._seed = replicates, seed
        self._known: dict[tuple[int, ...], Any] = {}

    def _samples(self, length: int) -> Iterator[Any]:
        """How often each observation is drawn, with a row for each of some samples."""
        random, size = np.random.default_rng(self._seed), self._profile.size
        for done in range(0, self._replicates, length):
            advance(_WORK, done / self._replicates)
            count = min(length, self._replicates - done)
            if self._w is not None:
                yield random.multinomial(int(self._profile.total), self._w, count)
            else:
                drawn = random.integers(size, size=(count, size)) + size * np.c_[:count]
                yield np.bincount(drawn.ravel(), minlength=count * size).reshape(count, size)

    def _together(self, rows: Any, counts: Any) -> Any:
        """The divergences of many samples at one θ, by plain Newton steps on all duals at once.

        `FloatNewton` solves one dual at a time, and on a small sample its calls cost ten times the
        arithmetic. Here there is no line search, so the result is NaN for a sample that does not
        converge, and that sample goes to `FloatNewton`.
        """
        conjugate, total, rank = self._profile.conjugate, self._profile.total, len(rows)
        u, e, mass = rows * (counts > 0)[:, None], counts / total, 1.0
        if isinstance(self._profile, AdjustedProfile):
            u = np.concatenate([u, -adjustment(total) * (u @ e[..., None])], axis=2)
            e, mass = np.c_[e, np.full(len(e), 1 / total)], 1 + 1 / total
        found, left = np.full(len(e), math.nan), np.arange(len(e))
        multipliers, eta = np.zeros((len(e), rank)), np.zeros(e.shape)
        for _ in range(_STEPS):
            slope, bend = conjugate.derivatives(eta, np)
            gradient = u @ (pull := e * slope)[..., None]
            hessian = (u * (e * bend)[:, None]) @ u.transpose(0, 2, 1) + 1e-14 * np.eye(rank)
            step = np.linalg.solve(hessian, gradient)[..., 0]
            fall = (step * gradient[..., 0]).sum(axis=1)
            # The error after the last step is about the cube of its length.
            if (done := fall * total < 1e-7 * pull.sum(axis=1)).any():
                value = (e[done] * conjugate.terms(eta[done], np)[0]).sum(axis=1) - fall[done] / 2
                found[left[done]] = -mass * np.log(value / mass) if conjugate.is_scaled else -value
            multipliers -= step
            if not (going := ~done & (fall < 1e3)).all():
                left, u, e, multipliers = left[going], u[going], e[going], multipliers[going]
            if not len(left):
                break
            eta = np.einsum("br,brn->bn", multipliers, u)
            if (top := eta.max(axis=1)).max() >= (ceiling := min(conjugate.ceiling, 30)):
                shrunk = np.where(top < ceiling, 1, 0.9 * ceiling / top)[:, None]
                multipliers, eta = multipliers * shrunk, eta * shrunk
        return found

    def _alone(self, counts: Any, free: Sequence[int]) -> float:
        """The least divergence of one sample in the valley of θ, or infinity for no weights."""
        profile, theta = self._profile.resampled(counts), self._theta
        if not free:
            found = profile.weighting(theta)
            return math.inf if found is None else found.divergence
        if (start := profile.at(theta)) is None:
            match = match_moments(profile, theta, free, profile.centre())
            start = restore(profile, theta if match is None else match.theta, free)
        end = descend(profile, start, free, tolerance=1e-6)
        return math.inf if end is None else end.divergence

    def least(self, free: Sequence[int]) -> Any:
        """The statistic of each sample, at the best values of the free parameters."""
        if (key := tuple(free)) not in self._known:
            self._known[key] = 2 * self._profile.total * np.maximum(self._least(free), 0)
        return self._known[key]

    def _least(self, free: Sequence[int]) -> Any:
        profile, basis = self._profile, self._profile.basis(self._theta)
        if basis is None or not len(basis.rows):
            return np.zeros(self._replicates)
        entries = profile.size * (len(basis.rows) + 2) * (200 if free else 20)
        each = entries * costs.ARRAY_ENTRY + (500 * costs.ARRAY_CALL if free else 0)
        current().require(
            Cost(self._replicates * each, 16.0 * self._replicates),
            f"A bootstrap of {self._replicates} samples",
            "ask for fewer replicates",
        )
        rows, parts = whitened(basis.rows, profile.centre()), []
        for counts in self._samples(1 if free else 1 + _ENTRIES // rows.size):
            parts.append(np.full(1, math.nan) if free else self._together(rows, counts))
            for k in np.flatnonzero(np.isnan(parts[-1])):
                parts[-1][k] = self._alone(counts[k], free)
        return np.concatenate(parts)
