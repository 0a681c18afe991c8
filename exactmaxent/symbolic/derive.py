"""`derive`: the derivation of the I-projection for one problem, with checked steps."""

from collections.abc import Sequence
from typing import Any

from exactmaxent.budget import Budget, Cost
from exactmaxent.errors import InputError, flag, one_of
from exactmaxent.limit.projection import linear_constraints
from exactmaxent.limit.urn.divergence import check_ratio
from exactmaxent.numeric.ball import check_digits
from exactmaxent.problem.inputs import entries
from exactmaxent.problem.model import Model, frequencies
from exactmaxent.problem.problem import Problem, require_independent, require_problem
from exactmaxent.symbolic.curved import curved_steps
from exactmaxent.symbolic.derivation import Derivation
from exactmaxent.symbolic.digamma import GRADIENTS, digamma_steps
from exactmaxent.symbolic.duals import dual_steps
from exactmaxent.symbolic.linear import linear_steps
from exactmaxent.symbolic.setting import Alphabet, Setting
from exactmaxent.symbolic.urn import UrnSetting, urn_steps

SYMBOLIC = ("q", "x", "mean")


def derive(
    problem: Any,
    counts: Any = None,
    *,
    sample: Any = None,
    ratio: Any = None,
    symbolic: str | Sequence[str] = (),
    maxprob: bool = False,
    digits: int | None = None,
    budget: float | None = None,
) -> Derivation:
    """The Lagrange derivation of the I-projection, on any set that `iprojection` solves.

    `symbolic` names the data that become symbols: any of q, x and mean. With `maxprob`, it starts
    from the conditions for the most probable counts, and takes their limit. For a model and data,
    it derives the L-projection, and for estimating equations their primal and dual problems. For
    an urn that grows at `ratio` draws for each ball, it derives the occupation law.
    """
    if ratio is not None and not isinstance(problem, Problem):
        raise InputError("ratio applies to a Problem with an urn. Leave it out.")
    if not isinstance(problem, Problem | Model) and (steps := dual_steps(problem)):
        return Derivation("The primal and dual problems", tuple(steps), shows_checks=False)
    if isinstance(problem, Model):
        from exactmaxent.symbolic.likelihood import likelihood_steps

        if symbolic or maxprob:
            raise InputError("symbolic and maxprob apply to a Problem. Leave them out for a model.")
        r = frequencies(problem, counts, sample)
        found = likelihood_steps(problem, r, check_digits(digits), budget)
        return Derivation("The L-projection", tuple(found), shows_checks=False)
    if counts is not None or sample is not None:
        raise InputError("A Problem has no data. Leave them out, or give a Model.")
    constraints, digits = require_problem(problem).region().polytope, check_digits(digits)
    asked = entries(symbolic, "symbolic") if hasattr(symbolic, "ndim") or symbolic else []
    names = [one_of("datum", name, SYMBOLIC) for name in asked]
    clock = Budget(budget)
    clock.require(
        Cost(1e-3 * problem.size * (1 + len(constraints or [None])) ** 0.6),
        f"Checking a derivation on {problem.size} letters",
        "use iprojection for the numbers alone",
    )
    if symbolic or maxprob:
        require_independent(problem, "symbolic" if symbolic else "maxprob=True")
    if (urn := check_ratio(problem, ratio)) is not None:
        constraints = linear_constraints(problem, "The derivation for an urn")
        found = urn_steps(UrnSetting(problem, urn, constraints, digits, clock))
        law = "Bose-Einstein" if urn.t > 0 else "Fermi-Dirac"
        return Derivation(f"From an urn to the {law} law", tuple(found), shows_checks=False)
    if constraints is not None:
        setting = Setting(problem, constraints, digits, clock, names)
        steps, pulls = (
            list(linear_steps(setting)),
            setting.show.signed([setting.mu, *setting.pulls])[1:],
        )
    elif names:
        raise InputError("Symbolic data need linear equalities. Leave out symbolic for this set.")
    else:
        steps, pulls = list(curved_steps(Alphabet(problem, digits), clock)), GRADIENTS
    title = "The I-projection by Lagrange multipliers"
    if flag("maxprob", maxprob):
        steps[1:1], title = digamma_steps(pulls), "From MaxProb to the I-projection"
    return Derivation(title, tuple(steps), shows_checks=False)
