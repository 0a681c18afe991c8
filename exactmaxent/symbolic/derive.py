"""`derive`: the derivation of the I-projection for one problem, with checked steps."""

from collections.abc import Iterable, Sequence
from typing import Any

from exactmaxent.display.progress import tracked
from exactmaxent.errors import InputError, flag, one_of
from exactmaxent.formula.interruption import sympy_turn
from exactmaxent.limit.divergences.polya import PolyaDivergence, check_ratio
from exactmaxent.limit.polytope_projection import polytope_of
from exactmaxent.numeric.ball import check_digits
from exactmaxent.problem.model import Model, frequencies
from exactmaxent.problem.problem import Problem, refuse_gibbs, require_independent
from exactmaxent.problem.vectors import entries
from exactmaxent.symbolic.derivation import Derivation, Step
from exactmaxent.symbolic.forms.answer import answer
from exactmaxent.symbolic.forms.closed_form import require_affordable
from exactmaxent.symbolic.forms.solved_problem import SolvedBall, SolvedPolytope, solved_problem
from exactmaxent.symbolic.linear_notation import LinearNotation
from exactmaxent.symbolic.parts import numbered
from exactmaxent.symbolic.steps.curved_steps import GRADIENTS, WrittenNotation, curved_steps
from exactmaxent.symbolic.steps.digamma_steps import digamma_steps
from exactmaxent.symbolic.steps.dual_steps import dual_steps
from exactmaxent.symbolic.steps.margin_steps import margin_steps, margins
from exactmaxent.symbolic.steps.mixture_steps import MixtureNotation, mixture_steps
from exactmaxent.symbolic.steps.short_forms import short_form
from exactmaxent.symbolic.steps.solution_steps import linear_steps
from exactmaxent.symbolic.steps.urn_steps import UrnNotation, urn_steps

_SHORT_DIGITS = 6
SYMBOLIC = ("q", "x", "mean")


def derive(
    problem: Any,
    counts: Any = None,
    *,
    sample: Any = None,
    ratio: Any = None,
    symbolic: str | Sequence[str] = (),
    maxprob: bool = False,
    short: bool = False,
    symbols: Any = None,
    digits: int | None = None,
    budget: float | None = None,
) -> Derivation:
    """The Lagrange derivation of the I-projection, on any set that `iprojection` solves.

    Parameters:
        problem: a `Problem`. For a `Model`, the L-projection is derived, and for a test, an
            estimate or a `Family`, the primal and dual problems.
        counts, sample: the data, for a model.
        ratio: the draws for each ball of an urn that grows with n; the occupation law is derived.
        symbolic: the data that become symbols: any of "q", "x" and "mean".
        maxprob: whether to start from the conditions for the most probable counts.
        short: whether to give only the few lines that a paper would print.
        symbols: other names to print, as in {"lambda": "-beta", "I": "D", "x": "E"}. The keys are
            p, q, i, I, H, Z, z, f, lambda, lambda1, ..., mu, and the columns and parameters.
        digits: the significant digits of each number: 15 by default, and 6 in the short form.
        budget: the seconds allowed, 60 by default.

    >>> derivation = em.derive(em.Problem(x=[0, 1, 2], where="E[x] == 3/2"))
    >>> [step.title for step in derivation.steps], derivation.checked
    (['The problem', 'The exponential form', 'The multiplier', 'The solution'], True)
    """
    if ratio is not None and not isinstance(problem, Problem):
        raise InputError("ratio applies to a Problem with an urn. Leave it out.")
    digits = _SHORT_DIGITS if flag("short", short) and digits is None else check_digits(digits)
    with tracked(budget), sympy_turn():
        asked = entries(symbolic, "symbolic") if hasattr(symbolic, "ndim") or symbolic else []
        spread = [one_of("datum", name, SYMBOLIC) for name in asked]
        maxprob = flag("maxprob", maxprob)
        if isinstance(problem, Model):
            from exactmaxent.symbolic.steps.likelihood_steps import likelihood_steps

            if spread or maxprob:
                raise InputError(
                    "symbolic and maxprob apply to a Problem. Leave them out for a model."
                )
            r, title = frequencies(problem, counts, sample), "The L-projection"
            steps = _ends(likelihood_steps(problem, r, digits, symbols), short)
        elif not isinstance(problem, Problem) and (steps := dual_steps(problem)):
            if short or symbols:
                raise InputError("short and symbols apply to a Problem or a Model. Leave them out.")
            title = "The primal and dual problems"
        elif counts is not None or sample is not None:
            raise InputError("A Problem has no data. Leave them out, or give a Model.")
        elif chain := refuse_gibbs(problem, "derive").given.chain:
            from exactmaxent.symbolic.steps.perron_steps import perron_steps

            if ratio is not None or symbols or maxprob or short or spread:
                raise InputError("The derivation for a chain has one form. Give only digits.")
            title = "From a Markov chain to its Perron tilt"
            steps = perron_steps(problem, chain, digits)
        else:
            require_affordable(problem, "Checking a derivation")
            if spread or maxprob:
                require_independent(problem, "symbolic" if spread else "maxprob=True")
            if maxprob and short:
                raise InputError("The short form leaves out the steps from MaxProb. Ask for one.")
            if (urn := check_ratio(problem, ratio)) is not None:
                title, steps = _of_urn(problem, urn, short, symbols, digits)
            else:
                title, steps = _of_problem(problem, spread, maxprob, short, symbols, digits)
    parts = numbered([step.parts for step in steps])
    steps = [step._replace(parts=own) for step, own in zip(steps, parts, strict=True)]
    letters = getattr(problem, "letters", None)
    return Derivation(title, tuple(steps), shows_checks=False, letters=letters)


def _ends(steps: Iterable[Step], is_short: bool) -> list[Step]:
    """All the steps, or for the short form the problem and its solution."""
    first, *middle, last = steps
    return [first, last] if is_short else [first, *middle, last]


def _of_urn(
    problem: Problem, urn: PolyaDivergence, is_short: bool, symbols: Any, digits: int
) -> tuple[str, list[Step]]:
    polytope_of(problem, "The derivation for an urn")
    solved = solved_problem(problem, digits, (), divergence=urn)
    assert isinstance(solved, SolvedPolytope)
    law = "Bose-Einstein" if urn.t > 0 else "Fermi-Dirac"
    steps = urn_steps(UrnNotation(solved, urn, digits, symbols), is_short)
    return f"From an urn to the {law} law", list(steps)


def _of_problem(
    problem: Problem,
    spread: Sequence[str],
    maxprob: bool,
    is_short: bool,
    symbols: Any,
    digits: int,
) -> tuple[str, list[Step]]:
    """The title and the steps."""
    found, title = answer(problem, digits, spread), "The I-projection"
    s: LinearNotation | MixtureNotation | WrittenNotation
    if found is not None and isinstance(found.solved, SolvedPolytope):
        s = LinearNotation(found.solved, digits, symbols)
        title = "The distribution of maximum entropy" if found.solved.is_entropic else title
        if not maxprob and (table := margins(s, found)):
            return title, list(margin_steps(s, found, table, is_short))
        steps = [short_form(s, found)] if is_short else list(linear_steps(s, found))
        pulls = s.pulls(1, s.show.symbol("", ""))[1:]
    elif found is not None and isinstance(found.solved, SolvedBall) and not maxprob:
        return title, list(
            mixture_steps(MixtureNotation(found.solved, digits, symbols), found, is_short)
        )
    else:
        s = WrittenNotation(problem, digits, symbols)
        steps, pulls = _ends(curved_steps(s), is_short), [s.formula(GRADIENTS)]
    if maxprob:
        return "From MaxProb to the I-projection", [steps[0], *digamma_steps(s, pulls), *steps[1:]]
    return title, steps
