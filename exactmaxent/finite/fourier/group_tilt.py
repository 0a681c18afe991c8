"""The change of measure for independent draws in groups, and good coordinates for it.

Under the tilt, each group has its own multinomial law, and the remaining totals are typical.
"""

from collections.abc import Sequence
from typing import NamedTuple

from flint import arb, arb_mat, fmpq

from exactmaxent.finite.tilting import TiltedBox, decorrelated, on_face, saturated, solved
from exactmaxent.geometry.marginal import (
    Band,
    Group,
    Marginal,
    is_possible,
    partition,
    remaining,
    within,
)
from exactmaxent.numeric.linear import ball_dot
from exactmaxent.numeric.precision import precision


class GroupTilt(NamedTuple):
    """A tilted `box`, with the groups that divide its classes.

    Its bands end with those that remain. `bands` says the same as those, in coordinates that are
    nearly uncorrelated, and has the `slopes` by which they are tilted.
    """

    box: TiltedBox
    groups: list[Group]
    bands: list[Band]
    slopes: list[arb]

    def _masses(self) -> list[arb]:
        return [w * z for w, z in zip(self.box.weights, self.box.rates(), strict=True)]

    def chances(self) -> list[arb]:
        """The probability of each class within its group."""
        found = self._masses()
        for classes, _ in self.groups:
            total = sum((found[c] for c in classes), arb(0))
            for c in classes:
                found[c] /= total
        return found

    def factor(self) -> arb:
        """The weight of the set over E g."""
        box, masses = self.box, self._masses()
        pairs = zip(box.multipliers, box.bands, strict=True)
        log = arb(box.size + 1).lgamma()
        log -= ball_dot(box.multipliers, [b.low if a > 0 else b.high for a, b in pairs])
        for classes, total in self.groups:
            log += total * sum((masses[c] for c in classes), arb(0)).log() - arb(total + 1).lgamma()
        return log.exp()

    def deviations(self, bands: Sequence[Band], least: fmpq | int = 0) -> arb_mat:
        """A row for each band, whose scalar products are the covariances of the totals.

        `least` is added to the mean count of each class.
        """
        p, rows = self.chances(), [[arb(0)] * len(self.box.classes) for _ in bands]
        for classes, total in self.groups:
            roots = [(total * p[c] + least).sqrt() for c in classes]
            for row, (values, _, _) in zip(rows, bands, strict=True):
                centre = ball_dot([p[c] for c in classes], [values[c] for c in classes])
                for c, root in zip(classes, roots, strict=True):
                    row[c] = root * (values[c] - centre)
        return arb_mat(rows)


def group_tilt(marginal: Marginal) -> GroupTilt | None:
    """The tilt on the classes that can occur, or None if the polytope provably holds no type."""
    n = marginal.n
    if (box := on_face(marginal.weights, marginal.bands, n)) is None:
        return None
    size = len(box.classes)
    groups = partition(box.bands, size, n)
    if not is_possible(groups, n) or (bands := remaining(box.bands, groups)) is None:
        return None
    loose = [band for band in bands if band.low < band.high]
    if (equalities := saturated([b for b in bands if b.low == b.high], groups)) is None:
        return None
    fixed, count = [group.band(size) for group in groups[1:]], len(equalities)

    def tilted(box: TiltedBox, bands: list[Band]) -> GroupTilt:
        box = solved(box._replace(bands=[band.from_zero(n) for band in fixed + bands]))
        slopes = [arb(0)] * count + list(box.multipliers[len(fixed) + count :])
        return GroupTilt(box, groups, box.bands[len(fixed) :], slopes)

    tilt = tilted(box, equalities + loose)
    if not equalities or len(tilt.bands) == 1:
        return tilt
    with precision(96 + 2 * n.bit_length() + tilt.box.extra_bits):
        bands = decorrelated(tilt.bands, count, tilt.deviations(tilt.bands, fmpq(1, size)), n)
    if not loose:  # g is 1 at the one point, in any coordinates
        return tilt._replace(bands=bands)
    return tilted(box, [band for band in bands if any(within(band, groups).values)])
