"""The certificate for the digits of an I-projection on a polytope, which CheckDigits.v checks.

It has a rational point p of the polytope near the projection, and multipliers whose dual bound is
nearly I(p‖q). Pinsker's inequality takes a square root of the gap between them, so all is done
with twice the digits that are claimed.
"""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple, cast

from flint import arb, fmpq, fmpz

from exactmaxent.budget import checkpoint
from exactmaxent.errors import clip
from exactmaxent.formal.coq_file import CoqClaim, CoqData, require_checkable
from exactmaxent.formal.logarithms import ln_above, ln_seconds
from exactmaxent.formal.stated_problem import (
    Combination,
    StatedProblem,
    integers,
    level_of,
    long_integer,
    multipliers,
    slope_at,
)
from exactmaxent.geometry.face import nearest_solution
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.duality.polytope_solver import PolytopeSolver
from exactmaxent.limit.enclosure import Enclosure
from exactmaxent.numeric import linear
from exactmaxent.numeric.arithmetic import as_fmpq, whole_multiple
from exactmaxent.numeric.ball import Ball
from exactmaxent.numeric.linear import Row
from exactmaxent.numeric.precision import floor_mid
from exactmaxent.numeric.real import ONE, ZERO, Number, sign

_WORK = "The certificate for the digits"
_GUARD = 64


class _Digits(NamedTuple):
    """A printed number and the error that is claimed for it, as rationals and as a pair in Coq."""

    value: fmpq
    error: fmpq
    code: str

    def cover(self, low: fmpq, high: fmpq) -> bool:
        return self.value - self.error <= low and high <= self.value + self.error


def _last_place(ball: Ball) -> int:
    """The power of ten of the last digit that is printed."""
    if ball.exact == 0:
        return -ball.digits
    figures, _, exponent = str(ball).partition("e")
    return int(fmpz(exponent.lstrip("+") or 0)) - len(figures.partition(".")[2])


def _digits(ball: Ball) -> _Digits:
    """The error is half a unit of the last digit, or 0.51 of one for a value exactly halfway."""
    text, place = str(ball), _last_place(ball)
    value, unit = fmpq(*Decimal(text).as_integer_ratio()), fmpq(10) ** place
    if ball.exact is not None and abs(as_fmpq(ball.exact) - value) == unit / 2:
        return _Digits(value, unit * 51 / 100, f"({text}, 51e{place - 2})")
    return _Digits(value, unit / 2, f"({text}, 5e{place - 1})")


def _face_multiples(polytope: Polytope) -> list[int]:
    """Multiples of the rows whose sum is 0 on the face, and negative at the other letters of q.

    They are positive for the inequalities that hold with equality throughout, and 0 for the loose
    ones. Farkas' lemma gives them, so this linear program has a solution.
    """
    rows, signed, (letters, _) = polytope.rows, polytope.signed, polytope.face
    found: list[Number] = [ZERO] * len(rows)
    barred = sorted(set(polytope.support) - set(letters))
    tight = [j for j in polytope.fixed if signed[j]]
    if barred or tight:
        sides = [(j, side) for j in polytope.fixed for side in ((1,) if signed[j] else (1, -1))]
        on_face = [[side * rows[j][i] for j, side in sides] for i in letters]
        chosen = [*(letters[k] for k in linear.independent(on_face)), *barred]
        matrix: list[Row] = [
            [*(side * rows[j][i] for j, side in sides), *(fmpq(int(i == k)) for k in barred)]
            for i in chosen
        ]
        targets = [-sum((rows[j][i] for j in tight), fmpq(int(i in barred))) for i in chosen]
        for j in tight:
            found[j] = ONE
        if matrix:
            point = linear.minimise(matrix, targets).point or []
            for (j, side), y in zip(sides, point, strict=False):
                found[j] += side * y
    return whole_multiple(cast(list[fmpq], found))


def _scaled(value: Enclosure, bits: int) -> int:
    return floor_mid(value, bits) if isinstance(value, arb) else int((value * 2**bits).floor())


def _point_near(polytope: Polytope, p: Sequence[Enclosure], bits: int) -> list[int] | None:
    """A multiple of a point in the relative interior, within about 2^-bits of p."""
    letters, inside = polytope.face.letters, whole_multiple(cast(list[fmpq], polytope.interior))
    spare = max((int(abs(a).p).bit_length() for wall in polytope.walls for a in wall), default=0)
    # Whole multiples of `inside` move the rounded point off the walls that it may have crossed.
    near: Row = [fmpq(_scaled(p[i], bits + spare + sum(inside).bit_length())) for i in letters]
    near = nearest_solution(near, list(polytope.plane))
    step = 2 ** (spare + len(letters).bit_length() + 2)
    moved = {i: x + step * inside[i] for i, x in zip(letters, near, strict=True)}
    point = whole_multiple(moved.get(i, ZERO) for i in range(polytope.size))
    on_face = [fmpq(point[i]) for i in letters]
    margins = [*on_face, *(linear.dot(wall, on_face) for wall in polytope.walls)]
    return point if all(sign(margin) > 0 for margin in margins) else None


class _Certifier:
    """Finds the data that show the digits of the `entries`, and of the `least` divergence."""

    def __init__(self, stated: StatedProblem, entries: list[_Digits], least: _Digits) -> None:
        self.stated, self.entries, self.least = stated, entries, least
        self.polytope = stated.closure()
        self.solver = PolytopeSolver(IDivergence(stated.q), self.polytope)
        self.total, *self.rows = stated.rows(1, 0)
        self.forcing = _face_multiples(self.polytope)

    def _zeros(self) -> Combination:
        """The forcing rows, less the total as often as makes their level 0."""
        combination = list(zip(self.rows, self.forcing, strict=True))
        return [*combination, (self.total, -level_of(combination))]

    def _tilt(self, witness: Sequence[Enclosure], lows: dict[int, int], bits: int) -> Combination:
        """A combination of the rows, nearly by the multipliers, that stays below the `lows`."""
        ys = [_scaled(y, bits) for y in witness]
        for j in self.polytope.face.loose:
            ys[j] = max(ys[j], 0)
        # Adding the forcing rows changes nothing on the face, and mends the signs of tight rows.
        pairs = list(zip(ys, self.forcing, strict=True))
        signed = (pair for pair, keep in zip(pairs, self.polytope.signed, strict=True) if keep)
        times = max((-(y // force) for y, force in signed if y < 0), default=0)
        tilt = [(row, y + times * force) for row, (y, force) in zip(self.rows, pairs, strict=True)]
        return [*tilt, (self.total, min(low - slope_at(tilt, i) for i, low in lows.items()))]

    def data(self, bits: int) -> CoqData | None:
        """The checker's data, or None if so many bits do not show the digits."""
        found, q = self.solver.solution(2 * bits), self.stated.q
        if (point := _point_near(self.polytope, found.p, bits)) is None:
            return None
        denominator, highs, lows = sum(point), [0] * len(point), {}
        p = {i: fmpq(x, denominator) for i, x in enumerate(point) if x}
        for i in p:
            checkpoint(_WORK)
            highs[i], lows[i] = ln_above(p[i] / q[i], bits), -ln_above(q[i] / p[i], bits)
        tilt = self._tilt(found.witness, lows, bits)
        lower = fmpq(level_of(tilt), 2**bits)
        upper = fmpq(sum(x * h for x, h in zip(point, highs, strict=True)), denominator << bits)
        places = (bits - int((2 * (upper - lower) * 2**bits).ceil()).bit_length()) // 2
        radius = fmpq(2) ** -places
        if not self.least.cover(lower, upper) or not all(
            self.entries[i].cover(p[i] - radius, p[i] + radius) for i in p
        ):
            return None
        return {
            "bits": ("positive", str(bits)),
            "denominator": ("positive", long_integer(denominator)),
            "point": integers(point),
            "logarithms": integers(highs),
            "tilt": ("multipliers", f"{multipliers(tilt)}%Z"),
            "zeros": ("multipliers", f"{multipliers(self._zeros())}%Z"),
            "radius": ("Q", f"1 # 2 ^ {places}"),
        }


def digits_claim(stated: StatedProblem, p: Sequence[Ball], divergence: Ball) -> CoqClaim:
    """The claim that the projection and its divergence are as they are printed."""
    occurring = [ball for ball in p if ball.exact != 0]
    places = max(*(-2 * _last_place(ball) for ball in occurring), -_last_place(divergence))
    bits = math.ceil(min(places, 10**9) * math.log2(10)) + _GUARD

    def require(bits: int) -> None:
        require_checkable(
            2 * len(occurring) * ln_seconds(bits),
            f"{len(occurring)} entries to {clip(places // 2)} decimal places",
            "Ask for fewer digits, or leave out the letters of tiny probability.",
        )

    require(bits)
    entries = [_Digits(ZERO, ZERO, "(0, 0)") if ball.exact == 0 else _digits(ball) for ball in p]
    least = _digits(divergence)
    certifier = _Certifier(stated, entries, least)
    scale = max(abs(a).bit_length() for row in stated.rows(1, 0) for a in (*row.slope, row.level))
    bits += 2 * scale
    while (data := certifier.data(bits)) is None:
        require(bits := bits + bits // 2)
    shown = ";\n     ".join(entry.code for entry in entries)
    return CoqClaim(
        "The entries of the I-projection, and then its divergence from q in nats. Each is given "
        "with a bound on its error.",
        stated.statement("projection_has_digits") + f"\n    [{shown}]%Q\n    {least.code}%Q",
        "digits_checked",
        data,
    )
