"""A concave quadratic that lies above the log weight of a chain's counts, throughout a box.

Whittle's formula is a product of multinomial coefficients, times a factor of at most 1 for the
trees. Write log k! = x log x - x + ρ(k) with x = k + 1/2. This ρ is nearly constant, and it is
concave since (log Γ)''(k + 1) < 1/x. For any chances Q, a row of s counts k with sum r has the
coefficient whose logarithm is

    g(r) - Σ ρ(k) - Σ x log Q - Σ (x log(x/m) - x + m),

where R = r + s/2, m = R Q and g(r) = log r! - R log R + R. The last terms are at least
3 (x - m)²/(2 (2m + x)), as in Bernstein's inequality. Q is taken from the centre c, so they vanish
there. For s >= 2, g is convex since (log Γ)''(r + 1) > 1/(r + 1). So g and -ρ lie below
their chords.

T(k)/T(c) is the mean of Π k_e/c_e over a random tree, and so at most that of exp Σ ψ(k_e/c_e),
where ψ(y) is y - 1 up to 1, and then log y. Hoeffding's lemma bounds its logarithm by the tangent
and a constant. Each gap shrinks like the square of the box's relative width. On a wide box it is
better to count every choice of one exit from each state as a tree. The logarithm of that number is
concave, and so lies below its tangent.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from flint import arb, arb_mat

from exactmaxent.problem.markov import Ends, MarkovChain, laplacian


@dataclass
class CountBox:
    """Whole bounds on each count, then on the departures from each state, then on other totals."""

    ends: Ends
    low: list[int]
    high: list[int]
    centre: list[arb]  # exact, and positive for each count that may be


class Parabola(NamedTuple):
    """height + slopes·d - dᵀ curvature d/2, at the counts centre + d."""

    height: arb
    slopes: list[arb]
    curvature: arb_mat


class _Line(NamedTuple):
    """An affine bound: its height at the centre, and its slope in each count."""

    height: arb
    slopes: dict[int, arb]


def _remainder(shift: float, k: arb) -> arb:
    """log k! - x log x + x, for x = k + shift. That is ρ for a shift of 1/2, and g for s/2."""
    return (k + 1).lgamma() - (k + shift) * ((k + shift).log() - 1)


def _chord(f: Callable[[arb], arb], low: int, high: int, x: arb) -> tuple[arb, arb]:
    """The height at x and the slope of the chord of f."""
    first = f(arb(low))
    slope = (f(arb(high)) - first) / (high - low) if low < high else arb(0)
    return first + slope * (x - low), slope


class Parabolas:
    """The bounds for one chain and one n. Make and use them at one precision."""

    def __init__(self, law: MarkovChain, n: int) -> None:
        self.law, self._n, self._size = law, n, len(law.weights)
        self.logs = {e: arb(law.weights[e]).log() for e in law.support}

    def rows(self, box: CountBox) -> dict[int, list[int]]:
        """The steps that may be taken from each state."""
        found: dict[int, list[int]] = {}
        for e in self.law.support:
            if box.high[e]:
                found.setdefault(e // self.law.states, []).append(e)
        return found

    def strict(self, box: CountBox, height: arb, slopes: list[arb], matrix: arb_mat) -> Parabola:
        """Add a little of (k - low)(high - k) for each count, so that no direction is flat."""
        for e, (low, high, c) in enumerate(zip(box.low, box.high, box.centre, strict=False)):
            if low < high:
                little = arb((1, -(64 * self._n * self._size * (high - low) ** 2).bit_length()))
                height += little * (c - low) * (high - c)
                slopes[e] += little * (low + high - 2 * c)
                matrix[e, e] += 2 * little
        return Parabola(height, slopes, matrix)

    def undecided(self, box: CountBox) -> list[int]:
        """The totals of the states, other than the last, that may or may not be left."""
        last = box.ends and self._size + box.ends[1]
        totals = range(self._size, self._size + self.law.states)
        return [j for j in totals if j != last and box.low[j] == 0 < box.high[j]]

    def _chords(self, box: CountBox, state: int, row: Sequence[int]) -> _Line:
        """Above g(r) - Σ ρ(k), which is 0 for a row of one step."""
        if len(row) == 1:
            return _Line(arb(0), {})
        r, j = sum((box.centre[e] for e in row), arb(0)), self._size + state
        height, rise = _chord(partial(_remainder, len(row) / 2), box.low[j], box.high[j], r)
        slopes = {}
        for e in row:
            value, slope = _chord(partial(_remainder, 0.5), box.low[e], box.high[e], box.centre[e])
            height, slopes[e] = height - value, rise - slope
        return _Line(height, slopes)

    def trees(self, box: CountBox, rows: dict[int, list[int]]) -> _Line:
        """The tangent of log T, with a slope for each step that a tree can have."""
        s, root = self.law.states, box.ends[1] if box.ends else next(iter(rows))
        if not (kept := {i: k for k, i in enumerate(i for i in rows if i != root)}):
            return _Line(arb(0), {})
        minor = arb_mat(laplacian(box.centre, s, list(kept)))
        inverse = minor.inv(nonstop=True)
        slopes = {
            e: inverse[k, k] - (inverse[kept[e % s], k] if e % s in kept else 0)
            for i, k in kept.items()
            for e in rows[i]
            if e % s != i
        }
        return _Line(minor.det().log(), slopes)

    def _exits(self, box: CountBox, rows: dict[int, list[int]]) -> _Line:
        """Like `_factor`, from T <= Π (r_i - k_ii), since a tree takes one exit from each state."""
        c, start, s = box.centre, self.law.start, self.law.states
        plain = _Line(arb(start[box.ends[0]] if box.ends else sum(start)).log(), {})
        if not box.ends and self.undecided(box):
            return plain
        totals = {i: sum((c[e] for e in row), arb(0)) for i, row in rows.items()}
        exits = {i: sum((c[e] for e in row if e % s != i), arb(0)) for i, row in rows.items()}
        first = sum((start[i] * r for i, r in totals.items()), arb(0))
        root = box.ends[1] if box.ends else max(rows, key=lambda i: exits[i].mid())
        height, slopes = plain.height if box.ends else first.log(), dict[int, arb]()
        for i in (i for i in rows if not box.ends or i != root):
            low, high = box.low[self._size + i], box.high[self._size + i]
            more = int(not low)  # (exits + 1)/(r + 1) is no less, and is 1 if the state is not left
            value, slope = _chord(arb.log, low + more, high + more, totals[i] + more)
            height -= value
            slopes |= dict.fromkeys(rows[i], (0 if box.ends else start[i] / first) - slope)
            if i != root and (out := exits[i] + more) > 0:
                height += out.log()
                slopes |= {e: slopes[e] + 1 / out for e in rows[i] if e % s != i}
        return _Line(height, slopes) if height < plain.height else plain

    def _factor(self, box: CountBox, rows: dict[int, list[int]]) -> _Line:
        """Above the logarithm of the weight of the first state, times T/Π r_i."""
        c, start = box.centre, self.law.start
        plain = self._exits(box, rows)
        if self.undecided(box):
            return plain
        totals = {i: sum((c[e] for e in row), arb(0)) for i, row in rows.items()}
        first = sum((start[i] * r for i, r in totals.items()), arb(0))
        height, spread = arb(start[box.ends[0]] if box.ends else first).log(), arb(0)
        slopes: dict[int, arb] = {}
        trees, pulls = self.trees(box, rows)
        for i in (i for i in rows if not box.ends or i != box.ends[1]):
            j = self._size + i
            value, slope = _chord(arb.log, box.low[j], box.high[j], totals[i])
            height -= value
            slopes |= dict.fromkeys(rows[i], (0 if box.ends else start[i] / first) - slope)
        for row in rows.values():
            exits = [e for e in row if e in pulls]
            for e in exits:
                slopes[e] += pulls[e]
            if len(exits) > 1:
                spread += max((box.high[e] / c[e]).log().upper() for e in exits).max(0)
                spread += 1 - min((box.low[e] / c[e]).lower() for e in exits).min(1)
        height += trees + spread * spread / 8
        return _Line(height, slopes) if height < plain.height else plain

    def above(self, box: CountBox, local: bool = False) -> Parabola:
        """A `local` one is no bound, but has the curvature at the centre, for Newton's method."""
        c, size, rows = box.centre, self._size, self.rows(box)
        height, slopes, matrix = arb(0), [arb(0)] * size, arb_mat(size, size)
        for i, row in rows.items():
            x = {e: c[e] + 0.5 for e in row}
            total, most = sum(x.values()), arb(box.high[size + i]) + len(row) / 2
            q = {e: x[e] / total for e in row}
            widths = {e: x[e] if local else (2 * most * q[e] + box.high[e] + 0.5) / 3 for e in row}
            pulls = {e: q[e] / widths[e] for e in row}
            shared = sum(q[e] * pulls[e] for e in row)
            for e in row:
                slopes[e] = self.logs[e] - q[e].log()
                height += c[e] * self.logs[e] - x[e] * q[e].log()
                for f in row:
                    matrix[e, f] = shared - pulls[e] - pulls[f]
                matrix[e, e] += 1 / widths[e]
        if not local:
            chords = (self._chords(box, i, row) for i, row in rows.items())
            for line in (self._factor(box, rows), *chords):
                height += line.height
                for e, slope in line.slopes.items():
                    slopes[e] += slope
        return self.strict(box, height, slopes, matrix)


def clipped(values: Sequence[arb], box: CountBox) -> list[arb]:
    """A centre for the box, near these values."""
    return [
        arb(low) if low == high else x.mid().max(low or 0.25).min(high).mid()
        for x, low, high in zip(values, box.low, box.high, strict=False)
    ]
