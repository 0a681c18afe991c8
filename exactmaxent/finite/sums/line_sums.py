"""The sums by enumeration, which is their definition.

Along a lattice line, consecutive weights differ by a ratio of short integers, so a type costs one
short multiplication and one division: exact, or in balls when the weights are long. A law
that is not separable has no such ratio, and each of its weights is computed afresh.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, cast

from flint import arb, fmpz

from exactmaxent.budget import Cost, checkpoint
from exactmaxent.costs import BIT, FUNCTION, STEP, multiplication
from exactmaxent.finite.enumeration import Enumeration
from exactmaxent.finite.moment_sums import Summation, Sums, division_cost, number_of_sums
from exactmaxent.finite.walk import Line
from exactmaxent.finite.working_set import WorkingSet
from exactmaxent.numeric.precision import dyadic
from exactmaxent.problem.law import SeparableLaw
from exactmaxent.routes import Plan

_CHUNK = 1024  # types between two looks at the clock


def _along(line: Line, weight: Any, order: int, working: WorkingSet) -> tuple[Any, Any, Any, Any]:
    """The sums of w_t times 1, t, length - 1 - t and t², from the first weight.

    Balls get the sums from both ends directly, since a subtraction would lose their digits.
    """
    mass, ahead, behind, squares = weight, 0 * weight, 0 * weight, 0 * weight
    if line.length > 1:
        direct = order > 1 or (order == 1 and isinstance(weight, arb))
        ratios = cast(SeparableLaw, working.law).steps(line.start, line.direction)
        steps = zip(range(1, line.length), *ratios, strict=False)
        for _ in range(1, line.length, _CHUNK):
            working.budget.check("The enumeration")
            for t, top, bottom in islice(steps, _CHUNK):
                behind += mass
                weight = weight * top / bottom
                mass += weight
                if direct:
                    ahead += t * weight
                    if order > 1:
                        squares += t * t * weight
        if not direct:
            ahead = (line.length - 1) * mass - behind
    return mass, ahead, behind, squares


def sums_over(order: int, exact: bool, working: WorkingSet, lines: Iterator[Line]) -> list[Any]:
    """The sums up to `order` over these lines, in the order of `Sums.flat`."""
    law, size = working.law, working.region.size
    mass: Any = fmpz(0)
    first, second = [mass] * (size if order else 0), [mass] * (size**2 if order > 1 else 0)
    if not isinstance(law, SeparableLaw):
        lines = (line.section(t, t + 1) for line in lines for t in range(line.length))
    for line in lines:
        checkpoint("The enumeration")
        weight = law.weight(line.start) if exact else law.log_weight(line.start).exp()
        total, ahead, behind, squares = _along(line, weight, order, working)
        mass += total
        if not order:
            continue
        least = list(line.start)
        for i, step in line.direction if line.length > 1 else ():
            first[i] += step * ahead if step > 0 else -step * behind
            least[i] += min(step, 0) * (line.length - 1)
        for i, k in enumerate(least):
            if k:
                first[i] += k * total
        if order > 1:
            steps = dict(line.direction if line.length > 1 else ())
            present = [(i, k, steps.get(i, 0)) for i, k in enumerate(line.start) if k or i in steps]
            for i, a, b in present:
                for j, c, d in present:
                    second[i * size + j] += (
                        a * c * total + (a * d + b * c) * ahead + b * d * squares
                    )
    return [mass, *first, *second]


def _ball_sums(order: int, bits: int, working: WorkingSet, lines: Iterator[Line]) -> list[Any]:
    """`sums_over` in balls, each as a midpoint and a radius that can travel between processes."""
    with working.precision(bits):
        sums = sums_over(order, False, working, lines)
    if not all(arb(s).is_finite() for s in sums):  # as when a Gibbs weight is exp(10^9999)
        return [(0, float("inf"))] * len(sums)
    return [(dyadic(s.mid()), dyadic(s.rad())) if isinstance(s, arb) else s for s in sums]


def _cost(enumeration: Enumeration, order: int, ball_bits: int | None) -> Cost:
    """The cost with balls of this many bits, or else with exact weights."""
    working, step = enumeration.working, enumeration.step_bits
    size, count = (
        min(len(working.letters), working.n + 3),
        number_of_sums(working.region.size, order),
    )
    pairs, per_type = size**2 if order > 1 else 0, 4 * STEP + 10 * multiplication(step)
    if ball_bits is None:
        bits = working.weight_bits
        per_line = 5 * FUNCTION + size * (FUNCTION + 2 * multiplication(bits))
        per_line += pairs * (8 * STEP + 10 * bits * BIT)
        per_type += bits * (7 * max(order, 1) * BIT + 3 * multiplication(step + 64) / (step + 2000))
        held = bits * (count + 12) / 8
    else:
        per_line = size * (4 * FUNCTION + 300 * multiplication(ball_bits)) + pairs * FUNCTION
        per_type += 4 * (order + 1) * STEP + 20 * ball_bits * BIT
        held = count * 200
    if not isinstance(working.law, SeparableLaw):
        per_type = per_line
    return enumeration.cost(per_line, per_type, held + 4 * step)


def plan(working: WorkingSet, order: int) -> Plan[Summation]:
    enumeration, ball_bits = Enumeration(working), working.wanted_bits + 2 * working.n.bit_length()
    exact = working.digits is None or working.weight_bits < 2000 + 2 * ball_bits
    cost = _cost(enumeration, order, None if exact else ball_bits)

    def run(bits: int) -> Sums:
        task = partial(sums_over, order, True) if exact else partial(_ball_sums, order, bits)
        shards = enumeration.in_shards(task, cost)
        with working.precision(bits):
            totals: list[Any] = [
                sum(arb(arb(s[0]), arb(s[1])) if isinstance(s, tuple) else s for s in column)
                for column in zip(*shards, strict=True)
            ]
        return Sums.of(totals, working.region.size)

    return Plan(Cost.of([cost, division_cost(working, order)]) if exact else cost, run)
