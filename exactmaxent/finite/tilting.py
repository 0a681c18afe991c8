"""The change of measure behind the saddle-point route, and good coordinates for it.

A band is a pair of bounds on one whole-number total of the draws, and a box is a set of bands.
Multiply the weight of each draw by exp(λ·x), for its values x in the totals. With the multipliers λ
of the I-projection on the box, the box becomes typical, so its tiny weight is a known factor times
a probability of moderate size. Any λ gives a true enclosure; a good one makes it narrow.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from flint import arb, arb_mat, fmpq, fmpz_mat

from exactmaxent.errors import UndecidedError
from exactmaxent.geometry.lattice import Lattice
from exactmaxent.geometry.marginal import Band, Group, Marginal
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.divergences.polya import PolyaDivergence
from exactmaxent.limit.duality.polytope_solver import PolytopeSolver
from exactmaxent.numeric.linear import Row, ball_dot
from exactmaxent.numeric.precision import floor_mid, log2_bound, precision

Doubt = tuple[int, int]  # how far inside a rounded lower and upper bound membership is unknown


class TiltedBox(NamedTuple):
    """The bands of a box on the classes that are free, each with the multiplier that tilts it.

    These classes share `size` draws. An urn adds c balls at a draw, and its number of draws has the
    multiplier `level`. Each band has one of the `doubts`, which is (0, 0) unless it was rounded.
    """

    classes: list[int]
    weights: list[int]
    size: int
    c: int
    bands: list[Band]
    doubts: list[Doubt]
    multipliers: Sequence[arb] = ()
    level: arb = arb(0)

    def rates(self) -> list[arb]:
        """For each class, the point at which its series in the generating function is taken."""
        exponents = [self.level] * len(self.weights)
        for band, slope in zip(self.bands, self.multipliers, strict=True):
            if slope != 0:
                exponents = [e + slope * x for e, x in zip(exponents, band.values, strict=True)]
        return [e.exp() for e in exponents]

    def spread(self) -> list[arb]:
        """The variances of the tilted counts, made independent, over their sum.

        For independent draws these are the tilted probabilities.
        """
        gamma, pairs = self.c * abs(self.c), zip(self.weights, self.rates(), strict=True)
        terms = [w * z / (1 - gamma * z) ** 2 if gamma else w * z for w, z in pairs]
        total = sum(terms, arb(0))
        return [term / total for term in terms]

    @property
    def extra_bits(self) -> int:
        """What large values and exponents cost in precision."""
        largest = max((max(band.values) for band in self.bands), default=0)
        return 2 * largest.bit_length() + max([0, *map(log2_bound, self.multipliers)])


def covariance(p: Sequence[arb], bands: Sequence[Band]) -> arb_mat:
    """The covariance matrix of the bands' values at one draw from p."""
    centred = []
    for band in bands:
        centre = ball_dot(p, band.values)
        centred.append([x - centre for x in band.values])
    weighted = [[a * x for a, x in zip(p, row, strict=True)] for row in centred]
    return arb_mat(weighted) * arb_mat(centred).transpose()


def rough_projection(
    weights: Sequence[int], polytope: Polytope, n: int
) -> tuple[arb, dict[int, arb]]:
    """-log Z and the multiplier of each active row of the I-projection, to about 1/n."""
    solver = PolytopeSolver(IDivergence(list(map(fmpq, weights))), polytope)
    return solver.rough(n.bit_length() + 4)


def _rows(bands: Sequence[Band], n: int) -> tuple[list[Row], list[bool], list[tuple[int, int]]]:
    """The bands as rows r with r·p >= 0 or r·p = 0.

    With them come whether each is an inequality, and the band and the side that it came from.
    """
    rows: list[Row] = []
    signed, origins = [], []
    for j, (values, low, high) in enumerate(bands):
        for side, bound in ((1, low), (-1, high))[: 1 + (low < high)]:
            if low == high or side * bound > n * min(side * x for x in values):
                rows.append([side * (x - fmpq(bound, n)) for x in values])
                signed.append(low < high)
                origins.append((j, side))
    return rows, signed, origins


def solved(box: TiltedBox) -> TiltedBox:
    """The tilt to the projection, for bands and caps that some distribution meets strictly."""
    n, balls = box.size, sum(box.weights)
    rows, signed, origins = _rows(box.bands, n)
    polytope = Polytope.of_rows(len(box.classes), rows, signed, solid=True)
    if box.c:
        q = [fmpq(a, balls) for a in box.weights]
        solver = PolytopeSolver(PolyaDivergence(q, fmpq(n * box.c, balls)), polytope)
        # A small urn's series are taken within 1/n of their poles.
        mu, found = solver.rough(2 * n.bit_length() + 16)
    else:
        mu, found = rough_projection(box.weights, polytope, n)
    multipliers, bounds = [arb(0)] * len(box.bands), [0] * len(box.bands)
    for k, value in found.items():
        j, side = origins[k]
        multipliers[j] = value if side > 0 else value.neg(exact=True)
        bounds[j] = box.bands[j].low if side > 0 else box.bands[j].high
    box = box._replace(multipliers=multipliers)
    if not box.c:
        return box
    with precision(2 * n.bit_length() + 64 + box.extra_bits):
        level = mu - ball_dot(multipliers, bounds) / n + arb(fmpq(n, balls * abs(box.c))).log()
        box = box._replace(level=level.mid())
        if box.c > 0 and not all(box.c**2 * z < 1 for z in box.rates()):
            raise UndecidedError("No tilt of the urn was found. Ask for an exact value.")
    return box


def saturated(equalities: list[Band], groups: Sequence[Group]) -> list[Band] | None:
    """Equivalent equalities, whose totals can change by every integer vector; None if insoluble.

    The changes are those that moving draws within their groups can make.
    """
    moves = {
        c: tuple(band.values[c] - band.values[classes[0]] for band in equalities)
        for classes, _ in groups
        for c in classes
    }
    lattice = Lattice(dict(enumerate(dict.fromkeys(moves.values()))))
    target = lattice.coordinates(
        [b.low - sum(b.values[classes[0]] * total for classes, total in groups) for b in equalities]
    )
    if target is None or any(value.q != 1 for value in target.values()):
        return None
    found = [lattice.coordinates(moves[c]) or {} for c in range(len(moves))]
    return [
        Band(tuple(int(at[row].p) for at in found), int(total.p), int(total.p))
        for row, total in target.items()
    ]


def _combined(multiples: Sequence[int], equalities: Sequence[Band], base: Band, n: int) -> Band:
    """The band `base`, with these multiples of the equalities added to it."""
    values, shift = base.values, 0
    for multiple, band in zip(multiples, equalities, strict=True):
        values = tuple(a + multiple * b for a, b in zip(values, band.values, strict=True))
        shift += multiple * band.low
    return Band(values, base.low + shift, base.high + shift).from_zero(n)


def decorrelated(bands: Sequence[Band], count: int, deviations: arb_mat, n: int) -> list[Band]:
    """Reduce the first `count` bands, the equalities, by LLL, and shear the others by them.

    The scalar products of the rows of `deviations` are about the covariances of the bands.
    """
    rows, shift = deviations.tolist(), 24 + n.bit_length()
    scaled = fmpz_mat([[floor_mid(x, shift) for x in row] for row in rows[:count]])
    transform, nothing = scaled.lll(True)[1], Band((0,) * len(bands[0].values), 0, 0)
    equalities = [
        _combined(list(map(int, row)), bands[:count], nothing, n) for row in transform.tolist()
    ]
    reduced = arb_mat(transform) * arb_mat(rows[:count])
    gram, sheared = reduced * reduced.transpose(), []
    for band, row in zip(bands[count:], rows[count:], strict=True):
        slopes = gram.solve(reduced * arb_mat([row]).transpose(), algorithm="approx")
        multiples = [-floor_mid(b + 0.5) for b in slopes.entries()]
        sheared.append(_combined(multiples, equalities, band, n))
    return equalities + sheared


def _deviations(tilt: TiltedBox) -> arb_mat:
    """A row for each band, whose scalar products are about the covariances of one draw."""
    n, p = tilt.size, tilt.spread()
    p = [value + arb(1) / n / len(p) for value in p]  # rarer classes add no spread
    p = [value / (1 + arb(1) / n) for value in p]
    roots, rows = [value.sqrt() for value in p], []
    for values, _, _ in tilt.bands:
        centre = ball_dot(p, values)
        rows.append([root * (x - centre) for root, x in zip(roots, values, strict=True)])
    return arb_mat(rows)


def on_face(
    weights: Sequence[int], bands: Sequence[Band], n: int, c: int = 0, doubts: Sequence[Doubt] = ()
) -> TiltedBox | None:
    """The box on its free classes, not yet tilted, or None if it holds no distribution.

    Each band is an equality, or is met strictly by some distribution.
    """
    if any(band.low > band.high for band in bands):
        return None
    rows, signed, origins = _rows(bands, n)
    polytope = Polytope.of_rows(len(weights), rows, signed)
    if c < 0:
        caps = {k: fmpq(a, n) for k, a in enumerate(weights) if a <= n}
        polytope = replace(polytope, caps=caps, support=[k for k, a in enumerate(weights) if a])
    if not polytope.face.letters:
        return None
    kept = list(bands)
    for k, (j, side) in enumerate(origins):
        if k not in polytope.face.loose:  # it holds with equality
            total = bands[j].low if side > 0 else bands[j].high
            kept[j] = Band(bands[j].values, total, total)
    # A class that is drawn out has the factor 1, and takes its draws and its totals away.
    free, n = list(polytope.free), n - sum(weights[k] for k in polytope.full)
    for j, (values, low, high) in enumerate(kept):
        used = sum(values[k] * weights[k] for k in polytope.full)
        kept[j] = Band(tuple(values[k] for k in free), low - used, high - used)
    is_loose = [band.low < band.high and len(set(band.values)) > 1 for band in kept]
    doubts = doubts or [(0, 0)] * len(kept)
    if any(any(doubt) and not loose for doubt, loose in zip(doubts, is_loose, strict=True)):
        raise UndecidedError("A rounded constraint holds with equality throughout the set.")
    needed = [j for j, band in enumerate(kept) if free and (is_loose[j] or band.low == band.high)]
    left = [kept[j] for j in needed], [doubts[j] for j in needed]
    return TiltedBox(free, [weights[k] for k in free], n, c, *left)


def tilted(
    weights: Sequence[int], bands: Sequence[Band], n: int, c: int = 0, doubts: Sequence[Doubt] = ()
) -> TiltedBox | None:
    """The tilt for n >= 1 draws, or None if the box provably holds no total.

    Raises UndecidedError if a band with a doubt holds with equality throughout.
    """
    box = on_face(weights, bands, n, c, doubts)
    if box is None or not box.classes:
        return box
    kept, doubts, n = box.bands, box.doubts, box.size
    everything = Group(tuple(range(len(box.classes))), n)
    if (equalities := saturated([b for b in kept if b.low == b.high], [everything])) is None:
        return None
    loose = [j for j, band in enumerate(kept) if band.low < band.high]
    box = solved(
        box._replace(
            bands=[band.from_zero(n) for band in (*equalities, *(kept[j] for j in loose))],
            doubts=[(0, 0)] * len(equalities) + [doubts[j] for j in loose],
        )
    )
    if not equalities or len(box.bands) == 1:
        return box
    with precision(96 + box.extra_bits):
        bands = decorrelated(box.bands, len(equalities), _deviations(box), n)
    pairs = zip(bands, box.doubts, strict=True)
    reduced = [(band, doubt) for band, doubt in pairs if max(band.values) or any(doubt)]
    return solved(box._replace(bands=[b for b, _ in reduced], doubts=[d for _, d in reduced]))


def chernoff_bound(marginal: Marginal) -> arb:
    """An exact upper bound on the logarithm of a polytope's weight, which may be infinite."""
    n, _, weights, bands = marginal
    if len(bands) > 6:
        return arb.pos_inf()
    if (tilt := tilted(weights, bands, n)) is None:
        return arb.neg_inf()
    with precision(64 + 2 * n.bit_length() + tilt.extra_bits):
        pairs = zip(tilt.multipliers, tilt.bands, strict=True)
        corner = sum((a * (band.low if a > 0 else band.high) for a, band in pairs), arb(0))
        return (n * ball_dot(tilt.rates(), tilt.weights).log() - corner).upper()
