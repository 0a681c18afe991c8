"""Running a command: at each value of its parameters, with its plot, or for its certificate."""

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import cast

import exactmaxent as em
from exactmaxent.cli import commands, figures, streams, subjects
from exactmaxent.cli.commands import FAILED, Outcome
from exactmaxent.display.progress import tracked
from exactmaxent.display.result import Result, not_for_coq
from exactmaxent.display.sweep_table import combined
from exactmaxent.finite.parallel import as_executor, gather
from exactmaxent.problem import grid
from exactmaxent.problem.parameters import blamed

_SWEEP_THEMSELVES = commands.iprojection, commands.rate, commands.transitions


def _at_point(args: Namespace, firsts: grid.Point, point: grid.Point) -> Outcome:
    flags = [f"{name}={value}" for name, value in (firsts | point).items()]
    with blamed(point):
        return cast(Outcome, args.answer(Namespace(**vars(args) | {"values": flags})))


def _at_each_point(args: Namespace) -> Outcome:
    """One table for all values of the parameters, and the worst of their statuses."""
    points, alone = grid.points(subjects.swept(args)), Namespace(**vars(args) | {"executor": None})
    firsts = {name: own[0] for name, own in subjects.values(args).items()}
    alone.values = []  # or each task would carry the whole sweep to its worker
    with tracked(None, series=True) as clock:
        tasks = [partial(_at_point, alone, firsts, point) for point in points]
        shown, statuses = zip(
            *gather(tasks, as_executor(args.executor), clock, "The sweep"), strict=True
        )
    return combined(points, shown, args.command), FAILED if FAILED in statuses else max(statuses)


def certificate(args: Namespace) -> str:
    """What --format coq prints: one file, with a claim for each sample size."""
    from exactmaxent.formal.certifiable import joint_certificate

    if args.command == "reproduce":
        raise em.InputError("reproduce writes its certificates to a folder. Use --out for that.")
    if args.command not in ("iprojection", "maxprob", "verify"):
        raise not_for_coq(f"The command is {args.command}")
    if subjects.swept(args):
        raise em.InputError(
            "--format coq takes one value for each parameter. Leave out the others."
        )
    if args.plot is not None:
        raise em.InputError("--format coq draws no plot. Ask for --plot in a run of its own.")
    if args.command == "maxprob":
        return joint_certificate(commands.at_each_size(args))
    return cast(Result, args.answer(args)[0]).coq()


def answer(args: Namespace) -> Outcome:
    """What the command shows, and its exit status. It writes a plot if one is asked for."""
    plot = getattr(args, "plot", None)
    if plot is not None:
        figures.check(args)
    is_repeated = subjects.swept(args) and args.answer not in _SWEEP_THEMSELVES
    shown, status = _at_each_point(args) if is_repeated else args.answer(args)
    if plot is not None:
        streams.write_files(Path(plot).parent, {Path(plot).name: figures.render(args, shown)})
    return shown, status
