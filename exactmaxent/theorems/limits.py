"""The limit that the claims speak of: the projections by I(p‖q), or those of a growing urn."""

from collections.abc import Sequence
from typing import cast

from exactmaxent.errors import InputError
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.geometry.sets import Linear
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.divergences.polya import PolyaDivergence, check_ratio
from exactmaxent.limit.duality.polytope_solver import PolytopeSolver
from exactmaxent.limit.minimum import lowest_points
from exactmaxent.limit.polytope_projection import project, solver_on
from exactmaxent.limit.results import Projection
from exactmaxent.limit.set_projection import describe
from exactmaxent.problem.problem import Problem


def growing_urn(problem: Problem, ratio: object) -> PolyaDivergence | None:
    """None for independent draws, and for an urn that stays as it is and never runs out."""
    if ratio is None and problem.law.most_draws is not None:
        raise InputError(
            f"The urn is empty after {problem.law.most_draws} draws, so there is no limit in n. "
            "Give ratio, the number of draws for each ball, to let the urn grow with n."
        )
    return None if ratio is None and not problem.given.chain else check_ratio(problem, ratio)


class Limit:
    """The minima of the rate function on a problem's set. `urn` is set if the urn grows with n."""

    def __init__(self, problem: Problem, urn: PolyaDivergence | None) -> None:
        self.problem, self.urn = problem, urn
        self._divergence = urn or IDivergence(problem.law.chances)
        self.minimum = lowest_points(problem.region(), problem.law.support, self._divergence)

    @property
    def has_rate(self) -> bool:
        """False for an urn that stays as it is, of which no type is exponentially rare."""
        return self.urn is not None or self.problem.law.is_independent

    @property
    def is_polytope(self) -> bool:
        """Whether the set is one polytope, however it was written."""
        cells = self.minimum.cells
        return len(cells) == 1 and not cells[0].curved

    def on(self, constraints: Sequence[Linear], digits: int) -> Projection:
        """The projection on another polytope."""
        polytope = Polytope(self.problem.size, constraints, self.problem.law.support)
        return project(solver_on(self._divergence, polytope), digits)

    def projection(self, digits: int) -> Projection:
        if self.problem.region().kind == "polytope":
            return project(cast(PolytopeSolver, self.minimum.points[0][0].solver), digits)
        return describe(self.minimum, digits)
