"""The projection on a polytope, for any divergence, to a given number of digits."""

from flint import arb

from exactmaxent import costs
from exactmaxent.budget import Cost, current
from exactmaxent.errors import InputError
from exactmaxent.geometry.polytope import Polytope
from exactmaxent.geometry.sets import Linear
from exactmaxent.limit.divergences.divergence import Divergence
from exactmaxent.limit.divergences.i_divergence import IDivergence
from exactmaxent.limit.duality.face_problem import FaceProblem, PolytopeMinimum
from exactmaxent.limit.duality.polytope_solver import Guide, PolytopeSolver
from exactmaxent.limit.enclosure import Enclosure
from exactmaxent.limit.results import CLOSURE, NORMALISED, Certificate, Projection, assemble
from exactmaxent.numeric.ball import DEFAULT_DIGITS, Ball, enclose
from exactmaxent.numeric.precision import bits_for, plus_minus
from exactmaxent.numeric.rational import Exact
from exactmaxent.numeric.real import ZERO
from exactmaxent.problem.problem import Problem

_RECOGNISED = 64  # letters up to which a rational I-projection is proved to be so, unasked


def polytope_of(problem: Problem, question: str) -> Polytope:
    """The problem's set on the letters that can occur. Raises InputError if it is no polytope."""
    polytope = Polytope.of(problem.region(), problem.law.support)
    if polytope is None:
        raise InputError(
            f"{question} needs constraints that are linear in p and all hold at once, such as "
            f"E[x] == 3.2, but this set is of the kind '{problem.region().kind}'. "
            "Ask about one linear piece at a time, or use maxprob and expoc at finite n."
        )
    return polytope


def solver_on(
    divergence: Divergence, polytope: Polytope, guide: Guide | None = None
) -> PolytopeSolver:
    """The solver for the closure of a polytope. Raises EmptySetError with the reason."""
    size, count = polytope.size, len(polytope.constraints)
    entries = polytope.entries
    current().require(
        Cost(entries * (20 * costs.RATIONAL + 3 * count * costs.FLINT_ENTRY), 500.0 * entries),
        f"A projection under {count} constraints on {size} letters",
    )
    return PolytopeSolver(divergence, divergence.domain(polytope), guide)


def oriented(value: Enclosure, constraint: Linear) -> Enclosure:
    """The multiplier of a row, as that of the constraint in the way it was written."""
    if "<" not in constraint.relation:
        return value
    return value.neg(exact=True) if isinstance(value, arb) else -value


def _certificate(problem: FaceProblem, found: PolytopeMinimum, digits: int) -> Certificate:
    return Certificate(
        problem.divergence.name,
        tuple(map(Exact, problem.divergence.parameters)),
        tuple(problem.letters),
        tuple(sorted(found.binding)),
        tuple(Ball(a, digits) for a in (found.level, *found.witness)),
    )


def _multipliers(problem: FaceProblem, found: PolytopeMinimum) -> list[Enclosure | None]:
    """Margins repeat each other, so there an equality that follows from earlier ones gets 0.

    That leaves one choice, unless an inequality has several. It is finite if no letter vanishes but
    for an entry 0 of a margin, whose own multiplier is infinite.
    """
    polytope = problem.polytope
    margins = {j: c for j, c in enumerate(polytope.constraints) if c.is_margin}
    if not margins or problem.divergence.may_vanish or not all(problem.weights):
        return found.multipliers
    empty = {j for j, c in margins.items() if c.target == 0}
    allowed = set(polytope.support).difference(*(margins[j].slopes for j in empty))
    is_settled = all(found.multipliers[j] is not None for j in problem.loose)
    if not is_settled or len(allowed) > len(problem.letters):
        return found.multipliers
    return [None if j in empty else a for j, a in enumerate(found.witness)]


def project(solver: PolytopeSolver, digits: int, method: str | None = None) -> Projection:
    """The solver's projection to so many digits. `method` names its guide, if it has one."""
    problem, method, goal = solver.problem, method or solver.method, bits_for(digits)
    constraints, size = problem.polytope.constraints, problem.polytope.size
    letters, width = len(problem.letters), len(constraints) + 2
    entries = letters * (2 + problem.polytope.entries / size)
    current().require(
        Cost(
            (letters * 150 + entries * width + 2 * width**3) * costs.multiplication(goal),
            goal * entries,
        ),
        f"A projection on {letters} letters to {digits} digits",
        "ask for fewer digits",
    )
    written = [j for j, constraint in enumerate(constraints) if constraint.source is not None]
    if isinstance(problem.divergence, IDivergence) and letters <= _RECOGNISED:
        solver.find_rational(goal + 16, bits_for(DEFAULT_DIGITS) + 16)

    def compute(bits: int) -> list[Enclosure]:
        found = solver.solution(bits)
        chosen = _multipliers(problem, found)
        multipliers = (oriented(a, constraints[j]) for j in written if (a := chosen[j]) is not None)
        # A ball around zero asks for as many more bits as a value that may be zero would get.
        doubt = plus_minus(arb((1, -bits))) if found.doubtful else ZERO
        return [doubt, found.value, *found.p, *multipliers]

    _, value, *values = enclose(compute, digits, scale=problem.data_bits, method=method)
    found, finite = solver.solution(0), iter(values[size:])
    chosen, notes = _multipliers(problem, found), [CLOSURE] if problem.polytope.strict else []
    if chosen is not found.multipliers:
        notes.append(NORMALISED)
    return assemble(
        problem.divergence,
        [values[:size]],
        [None if chosen[j] is None else next(finite) for j in written],
        value,
        [str(constraints[j].source) for j in written],
        method,
        notes,
        dimension=found.dimension,
        certificate=_certificate(problem, found, digits),
    )
