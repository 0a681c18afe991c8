"""The commands of estimating equations: `moment-test`, `estimate`, `regress` and `family`."""

import re
from argparse import Namespace
from dataclasses import dataclass
from typing import Any

import exactmaxent as em
from exactmaxent.cli import subjects
from exactmaxent.display.cells import Cell, as_text
from exactmaxent.display.result import Result
from exactmaxent.display.table import Table
from exactmaxent.errors import one_of
from exactmaxent.problem import vectors

_OPTIONS = "criterion frequencies calibration adjusted replicates seed digits budget"
# The flags that each estimator of a family needs, and those that it may also take.
_ESTIMATORS = {
    "lprojection": ("", "counts sample digits method"),
    "map": ("", "counts sample prior"),
    "maxmaxent": ("r", "digits method"),
    "maxprob": ("r n", ""),
}


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """A fit with its table at some level, and the test of a hypothesis if there is one."""

    fit: "em.Estimate"
    level: str
    estimates: Table
    tests: tuple[Table, ...]

    def preface(self) -> tuple[Table, ...]:
        return (*self.fit.preface(), *self.tests)

    def table(self) -> Table:
        return self.estimates

    def data(self) -> dict[str, Any]:
        tables = em.MomentTest.table(self.fit), *self.tests
        tests = zip(("test", "hypothesis"), tables, strict=False)
        return self.estimates.data() | {key: test.data() for key, test in tests}

    @property
    def notes(self) -> tuple[Cell, ...]:
        """All that CSV has no place for."""
        summaries = (
            f"{as_text(test.title)}: "
            + ", ".join(
                f"{as_text(name)}: {as_text(cell)}"
                for name, cell in zip(test.columns, test.rows[0], strict=True)
            )
            for test in self.preface()
        )
        return (*summaries, *self.estimates.notes)


def _starts(args: Namespace) -> dict[str, str]:
    return subjects.named(args.parameter, "--parameter", "t=1", last=True)


def _report(args: Namespace, fit: "em.Estimate") -> Report:
    if args.region and (args.plot is None or len(args.region) != 2):
        raise em.InputError("--region names a parameter for --plot. Give it twice, with --plot.")
    level = "0.95" if args.level is None else args.level
    tests = (
        [fit.test(subjects.named(args.test, "--test", "t=1", last=True)).table()]
        if args.test
        else []
    )
    return Report(fit, level, fit.table(level), tuple(tests))


def moment_test(args: Namespace) -> Table:
    return em.moment_test(args.data, args.equation, **subjects.options(args, _OPTIONS)).table()


def estimate(args: Namespace) -> Report:
    options = subjects.options(args, _OPTIONS)
    options["restarts"] = not args.no_restarts
    return _report(args, em.estimate(args.data, args.equation, _starts(args), **options))


def regress(args: Namespace) -> Report:
    options = subjects.options(args, f"{_OPTIONS} family weights")
    options |= {"instruments": args.instrument, "restarts": not args.no_restarts}
    return _report(args, em.regress(args.data, args.response, args.term or [], **options))


def family(args: Namespace) -> "em.FamilyFit":
    needed, others = _ESTIMATORS[one_of("estimator", args.estimator, _ESTIMATORS)]
    options = subjects.options(args, "counts sample prior r n digits method")
    for key in sorted({*needed.split()} ^ (options.keys() - {*others.split()})):
        verb = "does not take" if key in options else "needs"
        flag = "-n" if key == "n" else f"--{key}"
        raise em.InputError(f"{args.estimator} {verb} {flag}. See 'exactmaxent family --help'.")
    if "counts" in others:
        subjects.data(args)
    if "," in re.sub(r"\(.*\)", "", options.get("r", "")):  # a list, and not a formula
        options["r"] = vectors.vector(options["r"], "r")
    if "," in options.get("n", ""):
        options["n"] = vectors.entries(options["n"], "n")
    x = subjects.columns(args)
    found = em.Family(x, args.equation, _starts(args), restarts=not args.no_restarts)
    fit: em.FamilyFit = getattr(found, args.estimator)(**options, budget=args.budget)
    return fit
