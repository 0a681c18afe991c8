"""Exact ties between candidates: by their closed forms, or by a permutation of the letters.

A candidate b is the only minimum, near itself, under the constraints that bind it. If a permutation
that keeps the weights moves a into that neighbourhood and onto those constraints, then a is no
lower than b. If the same holds with a and b exchanged, they are tied exactly.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, islice, pairwise

from flint import arb

from exactmaxent.errors import UndecidedError
from exactmaxent.formula.calculus import signature
from exactmaxent.formula.terms import Function
from exactmaxent.geometry.chart import Chart
from exactmaxent.limit.candidate import Candidate
from exactmaxent.limit.enclosure import ROUGH_BITS
from exactmaxent.limit.permutations import Symmetries, is_image
from exactmaxent.numeric import linear, real
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.real import ZERO
from exactmaxent.problem.problem import Problem

_MAX_PERMUTATIONS = 200
_TIE_BITS = (ROUGH_BITS, 1024, 4096)


def _assignments(options: list[list[int]]) -> Iterator[list[int]]:
    """Permutations that send each letter to one of its options."""
    stack: list[list[int]] = [[]]
    for _ in range(_MAX_PERMUTATIONS * (len(options) + 20)):
        if not stack:
            return
        chosen = stack.pop()
        if len(chosen) == len(options):
            yield chosen
        else:
            free = sorted(
                set(options[len(chosen)]).difference(chosen), key=lambda j: (j == len(chosen), -j)
            )
            stack += [[*chosen, j] for j in free[-6:]]


def _matchings(a: Candidate, b: Candidate) -> Iterator[list[int]]:
    """Permutations that keep q, and may send the first point to the second."""
    with precision(ROUGH_BITS):
        first, second = (list(map(arb, c.locate(ROUGH_BITS))) for c in (a, b))
    alike: dict[object, list[int]] = {}
    for j, q in enumerate(b.q):
        alike.setdefault(q, []).append(j)
    options = [
        [j for j in alike[q] if x.overlaps(second[j])] for x, q in zip(first, a.q, strict=True)
    ]
    return islice(_assignments(options), _MAX_PERMUTATIONS) if all(options) else iter(())


def _inverse(names: Sequence[int]) -> list[int]:
    return sorted(range(len(names)), key=names.__getitem__)


def _same_zeros(f: Function, names: Sequence[int], g: Function, chart: Chart) -> int:
    """On the chart's plane, f renamed is a positive (1) or negative (-1) multiple of g; else 0."""
    if signature(f.term, names) == signature(g.term, range(len(names))):
        return 1
    a, b = chart.form(f, names), chart.form(g)
    if a is None and b is None:  # their polynomial parts may still differ only as written
        return int(is_image(f, names, g))
    if (
        a is None
        or b is None
        or not a
        or not b
        or a * b.leading_coefficient() != b * a.leading_coefficient()
    ):
        return 0
    return 1 if a.leading_coefficient() * b.leading_coefficient() > 0 else -1


def _is_no_lower(a: Candidate, names: Sequence[int], b: Candidate) -> bool:
    """Whether the first point, renamed, is among those of which the second is the only minimum."""
    back, letters = _inverse(names), b.cell.polytope.face.letters
    p = a.locate(ROUGH_BITS)
    if {names[i] for i in a.cell.polytope.face.letters} - set(letters):
        return False
    present = [names[i] for i in a.cell.polytope.face.letters]
    given = [[row[back[j]] for j in present] for row in a.rows]
    for row in b.rows:
        if linear.combination(given, [row[j] for j in present]) is None:
            return False
    if b.curves:
        chart = Chart(
            [[row[back[j]] if j in present else ZERO for j in range(len(p))] for row in a.rows],
            sorted(present),
        )
        if not all(any(_same_zeros(f, names, g, chart) for f in a.curves) for g in b.curves):
            return False
    with precision(ROUGH_BITS):
        return b.is_alone([p[i] for i in back])


def _are_images(a: Candidate, b: Candidate) -> bool:
    return a.orbit is not None and a.orbit is b.orbit and a is not b


def relation(a: Candidate, b: Candidate) -> str | None:
    """Returns "same" for one point, "tied" for equal divergences, or None if neither is proved."""
    if _are_images(a, b):
        return "tied"
    if a.exact is not None and a.exact == b.exact:
        return "same"
    try:
        for names in _matchings(a, b):
            if _is_no_lower(a, names, b) and _is_no_lower(b, _inverse(names), a):
                return "same" if names == sorted(names) else "tied"
        if a.value is not None and b.value is not None and not real.sign(a.value - b.value):
            return "tied"
    except UndecidedError:
        pass
    return None


def _overlap(a: Candidate, b: Candidate, bits: int) -> bool:
    if _are_images(a, b):
        return False
    with precision(bits):
        return all(map(arb.overlaps, map(arb, a.locate(bits)), map(arb, b.locate(bits))))


def lowest(candidates: list[Candidate]) -> tuple[list[list[Candidate]], bool]:
    """The distinct points of least divergence, each as the candidates that are proved to be it,
    and whether they are all proved distinct and tied."""
    for bits in _TIE_BITS:
        heights = [candidate.divergence(bits) for candidate in candidates]
        with precision(bits):
            ceiling = min(map(arb.upper, heights))
        candidates = [c for c, h in zip(candidates, heights, strict=True) if not h > ceiling]
        points: list[list[Candidate]] = []
        classes: list[list[Candidate]] = []
        distinct = True
        for new in candidates:
            near = [point for point in points if _overlap(point[0], new, bits)]
            if same := next((p for p in near if any(relation(c, new) == "same" for c in p)), None):
                same.append(new)
                continue
            distinct &= not near
            points.append([new])
            if tied := next((g for g in classes if any(relation(c, new) for c in g)), None):
                tied.append(new)
            else:
                classes.append([new])
        if distinct and len(classes) == 1:
            return points, True
    return points, False


def _labels(points: Sequence[Candidate]) -> list[tuple[int, ...]]:
    """The points, with one number for all frequencies whose enclosures overlap."""
    with precision(ROUGH_BITS):
        located = [list(map(arb, point.locate(ROUGH_BITS))) for point in points]
        ordered = sorted((x for p in located for x in p), key=arb.mid)
        steps = (not a.overlaps(b) for a, b in pairwise(ordered))
        label = dict(zip(map(id, ordered), accumulate(steps, initial=0), strict=True))
    return [tuple(label[id(x)] for x in p) for p in located]


def _renamed(point: Candidate, sources: Sequence[int]) -> Candidate:
    """The point whose letter i has the frequency of sources[i]. Nothing is proved of it."""
    return Candidate(
        point.cell, point.objective, lambda bits: [point.locate(bits)[i] for i in sources]
    )


def images(points: Sequence[Candidate], symmetries: Symmetries, most: int) -> list[Candidate]:
    """Up to `most` further points into which the symmetries turn these."""
    generators, labels = list(symmetries.generators()), _labels(points)
    seen, found = set(labels), []
    for point, label in zip(points, labels, strict=True):
        orbit = [list(range(len(label)))]
        for sources in orbit:
            for moved in ([sources[i] for i in names] for names in generators):
                if (image := tuple(label[i] for i in moved)) not in seen:
                    seen.add(image)
                    orbit.append(moved)
                    found.append(_renamed(point, moved))
                    if len(found) == most:
                        return found
    return found


def without_repeats(points: Sequence[Candidate]) -> list[Candidate]:
    """One of each group of points that rough enclosures do not tell apart."""
    return list(dict(zip(reversed(_labels(points)), reversed(points), strict=True)).values())


def is_moved_by_a_symmetry(problem: Problem, points: list[list[Candidate]]) -> bool:
    """Whether each of these distinct points is moved by a permutation that keeps q and the set."""
    is_symmetry = cache(
        Symmetries(problem.region(), problem.law.support, problem.law.chances).holds
    )

    def moves(names: list[int], a: Candidate) -> bool:
        with precision(ROUGH_BITS):
            p = list(map(arb, a.locate(ROUGH_BITS)))
        return any(not p[i].overlaps(p[j]) for i, j in enumerate(names))

    firsts = [point[0] for point in points]
    return all(
        any(
            moves(names, a) and is_symmetry(tuple(names))
            for b in firsts
            if b is not a
            for names in _matchings(a, b)
        )
        for a in firsts
    )
