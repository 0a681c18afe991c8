"""Each command: from parsed flags to a library call, and to what is shown."""

from argparse import Namespace
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import exactmaxent as em
from exactmaxent.budget import Budget, Cost, magnitude
from exactmaxent.cli import figures
from exactmaxent.display.result import Result, indexed
from exactmaxent.display.table import Table
from exactmaxent.finite.results import N
from exactmaxent.numeric.ball import DEFAULT_DIGITS
from exactmaxent.numeric.rational import to_whole
from exactmaxent.problem import inputs

DONE, FAILED, REFUSED, UNDECIDED = range(4)

_TITLES = {
    "count": "Number of types",
    "probability": "Probability of the set",
    "event": "Probability of the event, given the set",
    "concentration": "Probability of lying near the projection, given the set",
}

Outcome = tuple[Table | Result, int]


def _problem(args: Namespace) -> em.Problem:
    given: dict[str, Any] = {"q": args.q, "where": args.where, "x": {}}
    for column in args.x or ():
        name, _, values = column.rpartition("=")
        if (name := name.strip() or "x") in given["x"]:
            raise em.InputError(
                f"--x gives the column '{name}' twice. Name each, as in --x y=1,4,9."
            )
        given["x"][name] = values
    given = {key: value for key, value in given.items() if value not in (None, {})}
    if args.file is not None:
        return em.Problem.load(args.file, **given)
    if "q" not in given and "x" not in given:
        raise em.InputError("There is no problem to work on. Give a problem file, or --q or --x.")
    return em.Problem(**given)


def _options(args: Namespace) -> dict[str, Any]:
    keys: tuple[str, ...] = "digits", "method", "budget", "event", "top", "radius", "level", "order"
    keys += ("symbolic", "maxprob")
    options = {key: value for key in keys if (value := getattr(args, key, None)) is not None}
    if getattr(args, "exact", False):
        if args.digits is not None:
            raise em.InputError("--exact and --digits contradict each other. Give one of them.")
    elif "exact" in args and args.digits is None:
        options["digits"] = DEFAULT_DIGITS
    return options


def _sweep(args: Namespace) -> list[Any]:
    question = getattr(em, args.command)
    return em.sweep(question, _problem(args), args.n, executor=args.executor, **_options(args))


def _numbers(args: Namespace) -> Outcome:
    values = zip(inputs.sample_sizes(args.n), _sweep(args), strict=True)
    title = _TITLES["event" if getattr(args, "event", None) else args.command]
    rows = tuple((n, value, value.method) for n, value in values)
    return Table(
        title, (N, "count" if args.command == "count" else "probability", "method"), rows
    ), DONE


def _results(args: Namespace) -> Outcome:
    options = {"probabilities": True, "ranked": bool(args.top)} if args.command == "maxprob" else {}
    first, *rest = (result.table(**options) for result in _sweep(args))
    return first.stacked(rest), DONE


def _types(args: Namespace) -> Outcome:
    problem = _problem(args)
    limit = None if args.limit is None else to_whole(args.limit, "--limit", 1, 10**6)
    rows, notes = [], []
    for n in inputs.sample_sizes(args.n):
        if limit is None:
            total = em.count(problem, n, budget=args.budget)
            cells = magnitude(total) * (problem.size + 1)
            Budget(args.budget).require(
                Cost(4e-6 * cells, 200 * cells), f"Listing {total} types", "use --limit"
            )
        found = em.types(problem, n, budget=args.budget)
        rows += [(n, *counts) for counts in islice(found, limit)]
        if next(found, None) is not None:
            notes.append(f"At n = {n} there are more than the {limit} listed.")
    return Table("Types", (N, *indexed("n", problem.size)), tuple(rows), tuple(notes)), DONE


def _pmf(args: Namespace) -> Outcome:
    problem = _problem(args)
    counts = inputs.counts(args.counts, problem.size)
    row = (*counts, em.pmf(problem, counts, **_options(args)))
    return Table(
        "Probability of the counts", (*indexed("n", problem.size), "probability"), (row,)
    ), DONE


def _iprojection(args: Namespace) -> Outcome:
    options: dict[str, Any] = {"certify": not args.float, **_options(args)}
    result = em.iprojection(_problem(args), **options)
    return result, DONE if result.proved or args.float else UNDECIDED


def _derive(args: Namespace) -> Outcome:
    result = em.derive(_problem(args), **_options(args))
    return result, DONE if result.checked else UNDECIDED


def _verify(args: Namespace) -> Outcome:
    if args.file is None and args.claim.endswith(".toml"):
        raise em.InputError(f"Name the claim before the file, as in: verify expoc {args.claim}")
    result = em.verify(args.claim, _problem(args), args.n, executor=args.executor, **_options(args))
    status = {"holds": DONE, "fails": FAILED, "undecided": UNDECIDED}[result.verdict]
    return result, status if result.bounds_hold else FAILED


def _write(folder: Path, files: dict[str, bytes]) -> None:
    """Files take their names only once all are written."""
    from tempfile import TemporaryDirectory

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as staging:
            for name, content in files.items():
                Path(staging, name).write_bytes(content)
            for name in files:
                Path(staging, name).replace(folder / name)
    except OSError as error:
        raise em.InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose another folder."
        ) from None


def _reproduce(args: Namespace) -> Outcome:
    import sys

    from exactmaxent.theorems.reproduce import reproduce

    result = reproduce()
    if args.out is not None:
        files = result.files()
        _write(Path(args.out), {name: text.encode() for name, text in files.items()})
        print(f"Wrote {', '.join(files)} to {args.out}", file=sys.stderr)
    return result, DONE if result.passed else FAILED


COMMANDS: dict[str, Callable[[Namespace], Outcome]] = {
    "reproduce": _reproduce,
    "count": _numbers,
    "types": _types,
    "pmf": _pmf,
    "probability": _numbers,
    "concentration": _numbers,
    "maxprob": _results,
    "expoc": _results,
    "covariance": _results,
    "iprojection": _iprojection,
    "rivals": lambda args: (em.rivals(_problem(args), args.n, **_options(args)), DONE),
    "derive": _derive,
    "expansion": lambda args: (em.expansion(_problem(args), **_options(args)), DONE),
    "quasipolynomial": lambda args: (em.quasipolynomial(_problem(args), **_options(args)), DONE),
    "verify": _verify,
}


def answer(args: Namespace) -> Outcome:
    """Run the command, and write its plot if one is asked for."""
    if getattr(args, "plot", None) is None:
        return COMMANDS[args.command](args)
    figures.check(args)
    outcome, path = COMMANDS[args.command](args), Path(args.plot)
    _write(path.parent, {path.name: figures.render(args, _problem(args))})
    return outcome
