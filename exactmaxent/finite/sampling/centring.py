"""The tilts under which independent counts meet the constraints on average.

They minimise the convex function Σ log Z_v(λ·column_v) - λ·targets, where Z_v sums a variable's
tilted factor. The factors are first raised to a small power, the `heat`, which makes them nearly
flat. Newton's method then follows the minimum as that power rises to 1.

Every tilt gives exact draws, so nothing here needs a bound.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from flint import arb, arb_mat, fmpz_mat

from exactmaxent.budget import advance
from exactmaxent.finite.sampling.staircase import TiltedFactor
from exactmaxent.geometry.system import System
from exactmaxent.numeric.box_tilt import Slopes, best_tilt
from exactmaxent.numeric.linear import ball_dot
from exactmaxent.numeric.precision import dyadic, floor_mid
from exactmaxent.problem.law import SeparableLaw

Form = tuple[dict[int, int], int, int]  # a row, and the bounds on its total

_COOLING = 16
_MAX_ROUNDS = 6
_UNLIKELY, _NEARLY_SURE = 0.7, 0.99  # chances of an inequality, at which it joins or leaves


class Unknown(NamedTuple):
    """A count, or the total of an inequality. A `letter` stands for all of its weight."""

    letter: int | None
    low: int
    high: int
    column: tuple[int, ...]

    def tilted(self, law: SeparableLaw, multipliers: Sequence[arb]) -> TiltedFactor:
        """The multipliers are exact binary fractions, and the tilt is their exact combination."""
        pairs = list(map(dyadic, multipliers))
        least = min(exponent for _, exponent in pairs)
        terms = (a * whole << (e - least) for a, (whole, e) in zip(self.column, pairs, strict=True))
        return TiltedFactor(law, self.letter, self.low, self.high, arb((sum(terms), least)))


class CountEquations(NamedTuple):
    """Σ x_v column_v = targets, with independent rows. The counts of `letters` come first."""

    letters: tuple[int, ...]
    unknowns: list[Unknown]
    targets: list[int]


def _equations(system: System, law: SeparableLaw, bounded: Sequence[Form]) -> CountEquations:
    """The equalities of a system, and an unknown for the total of each `bounded` form."""
    letters, n = system.letters, system.n
    fixed = [(dict.fromkeys(letters, 1), n), *system.equalities]
    matrix = fmpz_mat([[row.get(i, 0) for row, _ in fixed] for i in letters])
    fixed = [fixed[j] for j in pivots(matrix)]
    rows = [*(row for row, _ in fixed), *(row for row, _, _ in bounded)]
    first: dict[object, int] = {}
    unknowns = []
    for i in letters:
        span, column = system.limits.get(i, range(n + 1)), tuple(row.get(i, 0) for row in rows)
        high = min(span.stop - 1, law.most(i, n))
        unknowns.append(Unknown(first.setdefault(law.weights[i], i), span.start, high, column))
    for j, (_, low, high) in enumerate(bounded, len(fixed)):
        unknowns.append(Unknown(None, low, high, tuple(-(k == j) for k in range(len(rows)))))
    return CountEquations(letters, unknowns, [*(b for _, b in fixed), *[0] * len(bounded)])


def pivots(matrix: fmpz_mat) -> list[int]:
    """The columns that are independent of those before them."""
    reduced, _, rank = matrix.rref()
    return [next(j for j, a in enumerate(row) if a) for row in reduced.tolist()[:rank]]


class Moments(NamedTuple):
    log_mass: arb
    mean: arb
    variance: arb


def moments(factor: TiltedFactor, heat: arb) -> Moments:
    """Rough moments of exp(heat h), with h taken to be linear between its knots."""
    knots = factor.knots(0.5, heat)
    mode = max(knots, key=lambda x: knots[x].mid())
    logs = {x: float((h - knots[mode]) * heat) for x, h in knots.items()}
    unit = max(abs(x - mode) for x, h in logs.items() if h > -700) + 1
    parts = [(math.exp(h), (x - mode) / unit, 0.0) for x, h in logs.items() if h > -700]
    for pair in pairwise(knots):
        a, b = sorted(pair, key=logs.__getitem__, reverse=True)
        if (count := abs(b - a) - 1) and logs[a] > -700:
            # A geometric law on `count` points, from a towards b.
            rate = max((logs[a] - logs[b]) / (count + 1), 1e-4 / count)
            near, far = _geometric(rate), _geometric(rate * count)
            mass = math.exp(logs[a]) * near * -math.expm1(-rate * count)
            offset = math.copysign(1 + near - count * far, b - a) / unit
            spread = near / unit * (1 + near) / unit - count / unit * far * (count / unit) * (
                1 + far
            )
            parts.append((mass, (a - mode) / unit + offset, max(spread, 0.0)))
    mass = sum(w for w, _, _ in parts)
    mean = sum(w * x for w, x, _ in parts) / mass
    variance = sum(w * (s + (x - mean) ** 2) for w, x, s in parts) / mass
    log_mass = knots[mode] * heat + math.log(mass)
    return Moments(log_mass, mode + unit * arb(mean), unit**2 * arb(variance))


def _geometric(rate: float) -> float:
    """The mean of the law on 0, 1, ... whose weights fall at this rate."""
    return 1 / math.expm1(rate) if rate < 700 else 0.0


class CountDual:
    """The function at one point, with the `moments` of each unknown."""

    def __init__(
        self, equations: CountEquations, law: SeparableLaw, multipliers: list[arb], heat: arb
    ) -> None:
        kinds = Counter(equations.unknowns)
        advance("Preparing the draws", steps=len(kinds))
        self.multipliers = multipliers
        self.moments = {x: moments(x.tilted(law, multipliers), heat) for x in kinds}
        self.value = -heat * ball_dot(multipliers, equations.targets)
        self.value += sum(k * self.moments[x].log_mass for x, k in kinds.items())
        self._columns = arb_mat([x.column for x in kinds]).transpose()
        means = arb_mat([[k * self.moments[x].mean] for x, k in kinds.items()])
        self.excess = self._columns * means - arb_mat([[b] for b in equations.targets])
        ridge = 0.01 / len(equations.unknowns)  # a count that is held at a bound has no variance
        self._variances = {x: k * (self.moments[x].variance + ridge) for x, k in kinds.items()}

    def covariance(self) -> arb_mat:
        """That of the equations' totals, which is the Hessian."""
        weighted = arb_mat([[a * v for a in x.column] for x, v in self._variances.items()])
        return self._columns * weighted


def _rounded(values: Sequence[arb], places: int) -> list[arb]:
    return [arb((floor_mid(value, places), -places)) for value in values]


def _start(equations: CountEquations, law: SeparableLaw, places: int) -> tuple[list[arb], arb]:
    """Multipliers that level one factor's ends, and a power at which all factors are flat."""
    multipliers, variation = [arb(0)] * len(equations.targets), arb(1)
    widest = max(equations.unknowns[: len(equations.letters)], key=lambda x: x.high - x.low)
    h = widest.tilted(law, multipliers).log
    slope = (h(widest.low) - h(widest.high)) / max(widest.high - widest.low, 1)
    multipliers[:1] = _rounded([slope], places)  # the first equation is that the counts sum to n
    for x in dict.fromkeys(equations.unknowns):
        h = x.tilted(law, multipliers).log
        gaps = (abs(h(k) - h(x.low)).mid() for k in (x.high, (x.low + x.high) // 2))
        variation = max(variation, *gaps)
    return multipliers, (1 / variation).mid()


def _at_heat(
    equations: CountEquations, law: SeparableLaw, start: list[arb], heat: arb, places: int
) -> CountDual:
    """A point near the minimum for one power of the factors, found from the multipliers `start`."""
    known: dict[tuple[tuple[int, int], ...], CountDual] = {}

    def at(step: Sequence[arb]) -> CountDual:
        point = _rounded([a + d / heat for a, d in zip(start, step, strict=True)], places)
        if (key := tuple(map(dyadic, point))) not in known:
            known[key] = CountDual(equations, law, point, heat)
        return known[key]

    def slopes(step: Sequence[arb]) -> Slopes:
        return at(step).excess.entries(), at(step).covariance().tolist()

    zeros, tolerance = [(arb(0), arb(0))] * len(start), 0.03 if heat == 1 else 1
    # The `excess` is the gradient, so each equation is a band from 0 to 0.
    return at(best_tilt(lambda step: at(step).value, slopes, zeros, tolerance, arb.neg_inf()))


def _centred(equations: CountEquations, law: SeparableLaw, places: int) -> CountDual:
    """A point near the minimum, whose multipliers have so many binary places."""
    multipliers, heat = _start(equations, law, places)
    while True:
        dual = _at_heat(equations, law, multipliers, heat, places)
        if heat == 1:
            return dual
        multipliers, heat = dual.multipliers, (heat * _COOLING).min(1).mid()


def _chance(form: Form, equations: CountEquations, dual: CountDual) -> float:
    """About the chance of an inequality given the equations, by the normal approximation."""
    row, low, high = form
    mean = variance = arb(0)
    covariances = [arb(0)] * len(equations.targets)
    for i, x in zip(equations.letters, equations.unknowns, strict=False):
        if a := row.get(i):
            _, centre, spread = dual.moments[x]
            mean, variance = mean + a * centre, variance + a * a * spread
            covariances = [c + a * b * spread for c, b in zip(covariances, x.column, strict=True)]
    shared = arb_mat([[c] for c in covariances])
    variance -= (shared.transpose() * dual.covariance().solve(shared, algorithm="approx"))[0, 0]
    scale = (2 * abs(variance.mid()) + 0.01).sqrt()
    ends = (float((end - mean) / scale) for end in (arb(high) + 0.5, arb(low) - 0.5))
    return (math.erf(next(ends)) - math.erf(next(ends))) / 2


def centred(system: System, law: SeparableLaw, places: int) -> tuple[CountEquations, CountDual]:
    """The equations of a system whose equalities agree, and their tilts.

    An inequality that is likely to hold anyway is left out, and the draws are tested against it.
    """
    coupled = {id(constraint.row) for constraint in system.coupling}
    forms = [form for form in system.ranges if id(form[0]) in coupled]
    bounded: list[int] = []
    dropped: set[int] = set()
    for _ in range(_MAX_ROUNDS):
        equations = _equations(system, law, [forms[j] for j in bounded])
        dual, kept = _centred(equations, law, places), []
        for j, form in enumerate(forms):
            chance = _chance(form, equations, dual)
            if j in bounded and j not in dropped and chance > _NEARLY_SURE:
                dropped.add(j)
            elif j in bounded or chance < _UNLIKELY:
                kept.append(j)
        if kept == bounded:
            break
        bounded = kept
    return equations, dual
