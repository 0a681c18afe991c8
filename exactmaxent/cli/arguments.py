"""The table of commands, and the parser that reads a command line by it."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from exactmaxent import __version__
from exactmaxent.cli import commands
from exactmaxent.cli.flags import FLAGS, VALUES
from exactmaxent.errors import InputError, unknown

_EXAMPLE = '--q 1/2,1/3,1/6 --x 0,1,2 --where "E[x] == 1"'
_PROBLEM = "file --q --weights --urn --add --chain --start --gibbs --x --axes --margins --where"
_PRIOR = "--alpha --candidate --prior"
_DATA = f"{_PRIOR} --counts --sample"
_MODEL_EXAMPLE = '--x -1,1,4 --where "E[x] == 0" --counts 3,1,0'
_WORK = "--budget --jobs --scheduler"
_SMALL_SAMPLES = "--calibration --adjusted --replicates --seed"
_EQUATIONS = f"--criterion --frequencies {_SMALL_SAMPLES} --digits --budget"
_FIT = f"{_EQUATIONS} --no-restarts --level --test --plot --region"
_FINITE = f"{_PROBLEM} -n --digits --exact --method {_WORK}"
_REQUIRED = {"required": True}
_AUTO_DIGITS = {
    "help": "significant digits to prove (default: auto, those that a few seconds give, up to 15)"
}
_ON_DATA: dict[str, Mapping[str, Any]] = {
    "--digits": {"help": "significant digits to prove (default: float64 estimates)"},
    "--level": {"help": "of the profile intervals (default: 0.95)"},
    "--seed": {"help": "of the bootstrap (default: 0)"},
    "--weights": {"metavar": "FORMULA", "help": "a column that multiplies each row's equations"},
}


class Command(NamedTuple):
    """What answers a command, its help and its flags. `changes` amends entries of `FLAGS`."""

    answer: Callable[[argparse.Namespace], commands.Outcome]
    summary: str
    flags: str
    example: str
    changes: Mapping[str, Mapping[str, Any]] = {}


COMMANDS = {
    "reproduce": Command(
        commands.reproduce,
        "recompute the published tables and check the limit theorems",
        "--out",
        "--out out",
    ),
    "count": Command(
        commands.numbers,
        "the number of count vectors in the set",
        f"{_PROBLEM} -n --method {_WORK}",
        f"{_EXAMPLE} -n 10,1e9",
    ),
    "types": Command(
        commands.types,
        "list the count vectors in the set",
        f"{_PROBLEM} -n --limit --budget",
        f"{_EXAMPLE} -n 6",
    ),
    "sample": Command(
        commands.sample,
        "count vectors drawn exactly from the law given the set",
        f"{_PROBLEM} -n --size --seed --paths --method --budget",
        f"{_EXAMPLE} -n 1e9 --size 5 --seed 0",
        {"--seed": {"help": "a whole number that makes the draws the same each time"}},
    ),
    "pmf": Command(
        commands.pmf,
        "the probability of one count vector",
        f"{_PROBLEM} --counts --digits --exact --budget",
        "--q 1/2,1/3,1/6 --counts 2,2,1 --exact",
        {"--counts": _REQUIRED},
    ),
    "probability": Command(
        commands.numbers,
        "the probability of the set",
        f"{_FINITE} --event",
        f"{_EXAMPLE} -n 600",
    ),
    "partition": Command(
        commands.numbers,
        "the partition function of Gibbs weights, over the set",
        _FINITE,
        '--x -1,1 --gibbs "E[x]^2" -n 100,1000',
    ),
    "maxprob": Command(
        commands.tables,
        "every most probable count vector",
        f"{_FINITE} --top --plot",
        f"{_EXAMPLE} -n 600,1e18",
    ),
    "expoc": Command(
        commands.tables,
        "the expected frequencies, given the set",
        f"{_FINITE} --plot",
        f"{_EXAMPLE} -n 10,1e12 --digits 30",
    ),
    "covariance": Command(
        commands.tables,
        "the covariance of the counts, given the set",
        _FINITE,
        f"{_EXAMPLE} -n 1e9",
    ),
    "concentration": Command(
        commands.numbers,
        "the probability of lying near the projection, given the set",
        f"{_FINITE} --radius",
        f"{_EXAMPLE} -n 100,1000 --radius 0.02",
        {"--radius": _REQUIRED},
    ),
    "iprojection": Command(
        commands.iprojection,
        "the maximum-entropy solution",
        f"{_PROBLEM} --ratio --divergence --order --digits --float --method {_WORK} --plot",
        f"{_EXAMPLE} --digits 50",
        {"--method": {"help": "force a route: dual, lagrange or branch-and-bound"}},
    ),
    "rate": Command(
        commands.rate,
        "the least divergence with its multipliers, log Z and the entropy",
        f"{_PROBLEM} --ratio --digits {_WORK} --plot",
        '--x 1,2,3,4,5,6 --where "E[x] == u" --parameter u=2,2.5,...,5 --digits 6',
    ),
    "transitions": Command(
        commands.transitions,
        "the values of a parameter at which the minimisers of I - F jump or split",
        f"{_PROBLEM} --digits --budget",
        '--x -1,1 --gibbs "b/2*E[x]^2" --parameter b=0.5,3 --digits 4',
    ),
    "idivergence": Command(
        commands.idivergence,
        "the I-divergence of p from q",
        "--p --q --digits",
        "--p 0.7,0.3 --q 1,1",
    ),
    "lprojection": Command(
        commands.lprojection,
        "the most likely members of a model",
        f"file --x --where {_DATA} --digits --budget",
        f"{_MODEL_EXAMPLE} --digits 30",
    ),
    "posterior": Command(
        commands.posterior,
        "the posterior on a model, or its probability of an event",
        f"file --x --where {_DATA} --event --digits --exact --budget --plot",
        f"{_MODEL_EXAMPLE} --exact",
    ),
    "multinomial-test": Command(
        commands.multinomial_test,
        "the exact test that counts were drawn from q or an urn, given a set",
        f"{_PROBLEM} --counts --statistic --digits --exact --method --budget",
        "--counts 315,108,101,32 --q 9,3,3,1 --statistic chi2",
        {"--counts": _REQUIRED},
    ),
    "table-test": Command(
        commands.table_test,
        "Fisher's exact test that a table's rows and columns are independent",
        "--counts --statistic --digits --exact --method --budget",
        '--counts "7,2;3,9"',
        {"--counts": {**_REQUIRED, "help": 'the table, with ; between its rows: "7,2;3,9"'}},
    ),
    "moment-test": Command(
        commands.moment_test,
        "test that equations have mean 0 in the data",
        f"data --equation {_EQUATIONS}",
        'examples/data/sample.csv --equation "x - 1"',
        _ON_DATA,
    ),
    "estimate": Command(
        commands.estimate,
        "fit the parameters of estimating equations to the data",
        f"data --equation --parameter {_FIT}",
        'examples/data/sample.csv --equation "x - t" --equation "x^2 - 2*t^2 - 1" --parameter t=1',
        _ON_DATA,
    ),
    "regress": Command(
        commands.regress,
        "a linear, logistic or Poisson regression, with profile intervals",
        f"data --response --term --family --instrument --weights {_FIT}",
        "examples/data/strikes.csv --response duration --term iprod --family poisson",
        _ON_DATA,
    ),
    "reweight": Command(
        commands.reweight,
        "rake or balance the rows of data to known totals and means",
        "data --totals --mean --variance --weights --bounds --out --budget",
        'examples/data/strikes.csv --mean iprod=0 --mean "duration > 30=0.4"',
        {
            "--weights": {"metavar": "COLUMN", "help": "the old weights (default: equal)"},
            "--out": {"metavar": "FILE", "help": "also write the new weights there, as CSV"},
        },
    ),
    "family": Command(
        commands.family,
        "fit the parameters of estimating equations on known letters",
        "estimator --x --equation --parameter --counts --sample --prior --r -n --method "
        "--no-restarts --digits --budget",
        'lprojection --x -1,1,4 --equation x --equation "x^2 - v" --parameter v=2 --counts 3,1,0',
        {
            "--x": _REQUIRED,
            "-n": {"required": False, "help": "for maxprob: the sample sizes"},
            "--prior": {"help": "for map: a formula in the parameters (default: 1)"},
            "--r": {"help": "for maxmaxent and maxprob: a distribution, or a formula"},
            "--method": {"help": "elimination, which is proved, or search, in float64"},
        },
    ),
    "derive": Command(
        commands.derive,
        "the Lagrange derivation, with checked steps",
        f"{_PROBLEM} --ratio {_DATA} --symbolic --maxprob --short --symbol --digits --budget",
        f"{_EXAMPLE} --document",
    ),
    "closed-form": Command(
        commands.of_problem,
        "the I-projection as formulas in the parameters",
        f"{_PROBLEM} --budget",
        '--x -1,0,1 --where "E[x] == c" --parameter c=0.5',
    ),
    "expansion": Command(
        commands.of_problem,
        "ExpOc and the probability in powers of 1/n",
        f"{_PROBLEM} --order --residue --digits --budget",
        f"{_EXAMPLE} --order 2",
    ),
    "quasipolynomial": Command(
        commands.of_problem,
        "a formula for the number of count vectors",
        f"{_PROBLEM} --budget",
        _EXAMPLE,
    ),
    "rivals": Command(
        commands.rivals,
        "the selections that rival MaxProb, side by side",
        f"{_PROBLEM} -n --order --digits --budget",
        f"{_EXAMPLE} -n 10,1e6",
    ),
    "verify": Command(
        commands.verify,
        "whether a limit theorem holds for the problem or the model",
        f"claim {_PROBLEM} --ratio {_PRIOR} --r --event --seed -n --radius --level --digits "
        f"{_WORK} --plot",
        f"expoc {_EXAMPLE}",
        {
            "-n": {"required": False},
            "--digits": {"help": "significant digits to prove (default: 6 to 10, by the claim)"},
        },
    ),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See '{self.prog} --help'.")


class _Once(argparse.Action):
    """A flag with one value. By itself, argparse would drop all but the last."""

    given: Any = None

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if self.given not in (None, value):
            parser.error(f"{flag} is given twice. Give it once, with the whole formula or list")
        self.given = value
        setattr(namespace, self.dest, value)


def _takes_value(word: str) -> bool:
    return word.startswith("-") and word in FLAGS and FLAGS[word].get("action") != "store_true"


def _attached(argv: Sequence[str]) -> list[str]:
    """The words, with = before a value such as -1,0,1, which argparse would take for a flag."""
    result: list[str] = []
    for word in argv:
        looks_like_flag = word.startswith("-") and word not in (*FLAGS, "-h", "--help")
        if looks_like_flag and result and _takes_value(result[-1]):
            result[-1] += "=" + word
        else:
            result.append(word)
    return result


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """The flags' values, with the `command`'s name and the function that gives its `answer`."""
    name = argv[0] if argv else "--help"
    if name not in COMMANDS:
        if not name.startswith("-"):
            raise unknown("command", name, COMMANDS)
        top = _Parser(
            prog="exactmaxent",
            description="Exact and certified answers to maximum-entropy questions.",
        )
        top.add_argument("--version", action="version", version=f"exactmaxent {__version__}")
        choices = top.add_subparsers(metavar="COMMAND", required=True)
        for other, command in COMMANDS.items():
            choices.add_parser(other, help=command.summary)
        top.parse_args([name])
    command = COMMANDS[name]
    parser = _Parser(
        prog=f"exactmaxent {name}",
        description=f"{command.summary[0].upper()}{command.summary[1:]}.",
        epilog=f"example:\n  exactmaxent {name} {command.example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    flags = [*command.flags.split(), "--format", "--document"]
    changes = dict(command.changes)
    if "--exact" in flags and name != "posterior":
        changes["--digits"] = _AUTO_DIGITS
    for flag in flags:
        spellings = ("-n", "--n") if flag == "-n" else (flag,)
        once: dict[str, Any] = {"action": _Once} if flag.startswith("-") else {}
        parser.add_argument(*spellings, **{**once, **FLAGS[flag], **changes.get(flag, {})})
    if "--where" in flags:
        parser.add_argument("--parameter", **VALUES)
        flags.append("--parameter")
    args, extra = parser.parse_known_intermixed_args(_attached(argv[1:]))
    for word in extra:
        if word in FLAGS:
            parser.error(f"{word} does not apply to this command")
        if word.startswith("--"):
            raise unknown(
                "flag", word.partition("=")[0], [flag for flag in flags if flag[0] == "-"]
            )
        parser.error(f"'{word}' is not expected. Put a formula or a list with spaces in quotes")
    args.command, args.answer = name, command.answer
    return args
