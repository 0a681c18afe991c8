"""The free energy of a Gibbs law, which is the least I - F on its set, and where it is met."""

from collections.abc import Sequence
from typing import cast

from exactmaxent.display.cells import Math
from exactmaxent.errors import InputError
from exactmaxent.formula.terms import Function
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.geometry.sets import TRUE, Curved, Linear, Region, constraints
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.enclosure import ROUGH_BITS, listing_order
from exactmaxent.limit.gibbs.blocks import Blocks
from exactmaxent.limit.gibbs.equilibria import Equilibria
from exactmaxent.limit.gibbs.lifting import lifted
from exactmaxent.limit.gibbs.mean_field import MeanField
from exactmaxent.limit.polytope_projection import solver_on
from exactmaxent.limit.results import CLOSURE, Heading, Projection
from exactmaxent.numeric.ball import enclose
from exactmaxent.numeric.precision import precision
from exactmaxent.numeric.real import Number
from exactmaxent.problem.gibbs_law import GibbsLaw
from exactmaxent.problem.problem import Problem

_HEADING = Heading("Gibbs", Math("I - F", "$I - F$"))


def in_one_mean(
    q: Sequence[Number], energy: Function, *, is_cover: bool = False
) -> Equilibria | None:
    """The minimisers on the whole simplex, if F bends in one mean once letters are merged."""
    with precision(ROUGH_BITS):
        blocks = Blocks(q, energy, Region(len(q), TRUE))
    field = MeanField.of(blocks.q, blocks.term(energy))
    return None if field is None else blocks.on_letters(field.equilibria(is_cover=is_cover))


def equilibria(problem: Problem, method: str | None = None) -> Equilibria:
    """`method` may force "branch-and-bound"."""
    law, region = cast(GibbsLaw, problem.law), problem.region()
    if method not in (None, "branch-and-bound"):
        raise InputError(f"The method '{method}' does not apply to Gibbs weights. Leave it out.")
    if not (method or problem.formulas) and (found := in_one_mean(law.chances, law.energy)):
        return found
    if (polytope := Polytope.of(region, law.support)) is not None:
        solver_on(IDivergence(law.chances), polytope)  # it says why a polytope is empty
    with precision(ROUGH_BITS):
        blocks = Blocks(law.chances, law.energy, region)
    return blocks.on_letters(lifted(blocks, law.energy, region))


def _touched(problem: Problem, found: Equilibria) -> tuple[str, ...]:
    """The constraints whose two sides are not proved to differ at every minimiser."""
    with precision(ROUGH_BITS):
        points = found.balls(ROUGH_BITS)
        names = (
            str(c.source)
            for c in constraints(problem.region().condition)
            if isinstance(c, Linear | Curved) and c.source is not None
            if not all(abs(c.function.ball_at(p)) > 0 for p in points)
        )
        return tuple(dict.fromkeys(names))


def gibbs_projection(problem: Problem, found: Equilibria, digits: int) -> Projection:
    points = [tuple(enclose(locate, digits, method=found.method)) for locate in found.points]
    points.sort(key=listing_order)
    least = enclose(lambda bits: [found.least(bits)], digits, scale=lambda: 64, method=found.method)
    relations = {getattr(c, "relation", "") for c in constraints(problem.region().condition)}
    notes = [found.doubt] if found.doubt else [CLOSURE] * bool(relations & {"<", ">", "!="})
    return Projection(
        tuple(points),
        (),
        least[0],
        (),
        found.method,
        tuple(notes),
        not found.doubt,
        None,
        _HEADING,
        _touched=_touched(problem, found),
        letters=problem.letters,
        _problem=problem,
    )
