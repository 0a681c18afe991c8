"""One question at many sample sizes and values of the parameters."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from exactmaxent.display.progress import tracked
from exactmaxent.display.sweep_table import Sweep
from exactmaxent.errors import InputError, clip, quoted, unknown
from exactmaxent.finite.parallel import as_executor, gather
from exactmaxent.numeric.ball import check_digits
from exactmaxent.problem import grid, inputs
from exactmaxent.problem.model import Model
from exactmaxent.problem.problem import Problem

if TYPE_CHECKING:
    from inspect import Signature

T = TypeVar("T")

_STRETCH = 256  # points of a rate curve that make one task


def _signature(question: Any) -> "Signature":
    from inspect import signature

    try:
        return signature(question)
    except (TypeError, ValueError):
        raise InputError(
            f"The question is {quoted(question)}, but it must be a function such as expoc."
        ) from None


def _name(question: Any) -> str:
    name = getattr(getattr(question, "func", question), "__name__", "")
    return name if name.isidentifier() else "value"


def _swept(problem: Any, keywords: list[str], signature: "Signature") -> list[str]:
    """The keywords that name parameters. Each other one must be an option of the question."""
    known = problem.parameters if isinstance(problem, Problem | Model) else {}
    options = [*signature.parameters, "budget"]
    takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
    for name in keywords:
        if name in known and name in options:
            raise InputError(
                f"'{clip(name)}' is both a parameter and an option of the question. "
                "Rename the parameter."
            )
        if name not in known and name not in options and not takes_any:
            raise unknown("parameter or option", name, dict.fromkeys([*known, *options[1:]]))
    return [name for name in keywords if name in known]


def _require_call(
    question: Any, signature: "Signature", has_sizes: bool, arguments: Any, options: dict[str, Any]
) -> None:
    name, module = _name(question), getattr(question, "__module__", "")
    takes_n = list(signature.parameters)[1:2] in (["n"], ["sizes"])
    if has_sizes and module.startswith("exactmaxent.") and not takes_n:
        raise InputError(
            f"{name} does not take a problem and then n, so it cannot be swept over sizes. "
            "Give its other arguments and the values of parameters by name, as in u=[1, 2]."
        )
    try:
        signature.bind("problem", *["n"] * has_sizes, *arguments, **options)
    except TypeError as error:
        raise InputError(
            f"sweep calls {name}(problem, {'n, ' if has_sizes else ''}...), which fails: {error}. "
            "Give sweep the other arguments that it takes, and no more. If the problem is not its "
            f"first argument, sweep lambda problem: {name}(..., problem)."
        ) from None


def _stretches(
    question: Any, problem: Any, points: list[grid.Point], options: dict[str, Any]
) -> list[Callable[[], Any]] | None:
    """Tasks that each give a list of answers, if the sweep is a rate curve."""
    if getattr(question, "__module__", "") != "exactmaxent.limit.iprojection":
        return None
    from exactmaxent.limit.iprojection import iprojection, iprojections
    from exactmaxent.limit.rate_curve import MOST_DIGITS, moving_sides

    is_plain = question is iprojection and options.keys() <= {"digits", "budget"}
    if not (is_plain and isinstance(problem, Problem) and problem.law.rate == "i"):
        return None
    if moving_sides(problem, points[0]) is None:
        return None
    if (digits := check_digits(options.get("digits"))) > MOST_DIGITS:
        return None
    parts = (points[k : k + _STRETCH] for k in range(0, len(points), _STRETCH))
    return [partial(iprojections, problem, part, digits, options.get("budget")) for part in parts]


def sweep(
    question: Callable[..., T],
    problem: Problem | Model,
    sizes: Any = None,
    *arguments: Any,
    budget: float | None = None,
    executor: Any = None,
    **options: Any,
) -> Sweep[T]:
    """The list of answers at every combination of sizes and parameters. It exports as one table.

    question: a function of a problem and n, such as `expoc`; without `sizes`, of a problem alone.
    problem: the problem or the model that it is asked of.
    sizes: the sample sizes. They vary fastest.
    arguments: what the question takes after n.
    budget: the seconds allowed for the whole sweep. Without it, each answer has 60.
    executor: a `concurrent.futures` executor or a Dask client, to spread the answers over.
    options: the values of a parameter, as a list or like "1, 1.5, ..., 6". The first named varies
        slowest. Any other keyword goes to the question.

    >>> em.sweep(em.probability, em.Problem(q=[1, 1], where="p1 == 1/2"), [2, 3, 4])
    [1/2, 0, 3/8]
    >>> die = em.Problem(x=range(1, 7), where="E[x] == u", parameters={"u": 4.5})
    >>> [found.divergence for found in em.sweep(em.iprojection, die, u=[3.5, 4, 5], digits=4)]
    [0, 0.04325, 0.4243]
    """
    signature = _signature(question)
    named = [*options, *["budget"] * (budget is not None)]
    values = {name: options.pop(name) for name in _swept(problem, named, signature)}
    if sizes is None and list(signature.parameters)[1:2] == ["n"]:
        sizes = options.pop("n", None)
    _require_call(question, signature, sizes is not None, arguments, options)
    executor = as_executor(executor)
    heads = [()] if sizes is None else [(n,) for n in inputs.sample_sizes(sizes)]
    points = grid.points(values, len(heads))
    if budget is not None and "budget" in signature.parameters:
        options["budget"] = budget  # for what its result computes on first use
    if (
        executor is not None
        and len(heads) * len(points) == 1
        and "executor" in signature.parameters
    ):
        options["executor"] = executor
    with tracked(budget, series=True) as clock:
        work = "The sweep" if values else "The sweep over n"
        if values and (stretches := _stretches(question, problem, points, options)):
            answers = [each for part in gather(stretches, executor, clock, work) for each in part]
        else:
            ask = grid.Subjects(problem).ask
            tasks = [
                partial(ask, point, question, *head, *arguments, **options)
                for point in points
                for head in heads
            ]
            answers = gather(tasks, executor, clock, work)
    keys = [point | dict(zip("n", head, strict=False)) for point in points for head in heads]
    return Sweep(answers, keys, _name(question))
