"""The tilt that moves the means of some totals into a box, for any convex cumulant function f.

It minimises f(λ) - Σ λ_j c_j, where c_j is the lower bound if λ_j > 0 and else the upper one. That
is the logarithm of Chernoff's bound. The result only steers, so all is done on midpoints.
"""

from collections.abc import Callable, Sequence

from flint import arb, arb_mat

from exactmaxent.budget import checkpoint

Slopes = tuple[Sequence[arb], Sequence[Sequence[arb]]]  # a gradient, and a regular Hessian
Bounds = Sequence[tuple[arb, arb]]

_MAX_STEPS = 80


def chernoff_exponent(value: arb, tilt: Sequence[arb], bounds: Bounds) -> arb:
    pairs = zip(tilt, bounds, strict=True)
    return value - sum((a * (low if a > 0 else high) for a, (low, high) in pairs if a != 0), arb(0))


def _newton(tilt: Sequence[arb], slopes: Slopes, bounds: Bounds) -> tuple[dict[int, arb], arb]:
    """The step in the multipliers that are free to move, and twice the gain that it promises."""
    gaps = {}
    for j, (a, mean, (low, high)) in enumerate(zip(tilt, slopes[0], bounds, strict=True)):
        if a > 0 or (a == 0 and mean.mid() < low):
            gaps[j] = (low - mean).mid()
        elif a < 0 or mean.mid() > high:
            gaps[j] = (high - mean).mid()
    while gaps:
        matrix = arb_mat([[slopes[1][j][k] for k in gaps] for j in gaps]).mid()
        solved = matrix.solve(arb_mat([[g] for g in gaps.values()]), True, "approx").mid()
        step = dict(zip(gaps, solved.entries(), strict=True))
        kinks = (j for j in gaps if tilt[j] == 0 and bounds[j][0] < bounds[j][1])
        if (wrong := next((j for j in kinks if step[j] * gaps[j] < 0), None)) is None:
            return step, sum((step[j] * gaps[j] for j in gaps), arb(0))
        del gaps[wrong]
    return {}, arb(0)


def best_tilt(
    value: Callable[[list[arb]], arb],
    slopes: Callable[[list[arb]], Slopes],
    bounds: Bounds,
    tolerance: float,
    floor: arb,
) -> list[arb]:
    """Newton's method, until it would gain under `tolerance`, or the exponent is below `floor`."""
    tilt = [arb(0)] * len(bounds)
    height = value(tilt).mid()

    def moved(step: dict[int, arb], length: arb) -> tuple[arb, list[arb]]:
        new = [(a + length * step.get(j, 0)).mid() for j, a in enumerate(tilt)]
        triples = zip(tilt, new, bounds, strict=True)
        new = [arb(0) if a * b < 0 and low < high else b for a, b, (low, high) in triples]
        return chernoff_exponent(value(new), new, bounds).mid(), new

    for _ in range(_MAX_STEPS):
        checkpoint("Finding the tilt")
        step, gain = _newton(tilt, slopes(tilt), bounds)
        if not gain > tolerance or height < floor:
            break
        length = arb(1)
        best = moved(step, length)
        if height - best[0] > 0.6 * gain:  # flatter than its parabola, so the least lies farther
            while best[0] > floor and (further := moved(step, 2 * length))[0] < best[0] - tolerance:
                best, length = further, 2 * length
        while not best[0] < height and length > 2.0**-200:
            length /= 4
            best = moved(step, length)
        if not best[0] < height:
            break
        height, tilt = best
    return tilt
