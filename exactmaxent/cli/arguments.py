"""The commands and their flags."""

import argparse
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from exactmaxent import __version__
from exactmaxent.errors import InputError, unknown

_EXAMPLE = '--q 1/2,1/3,1/6 --x 0,1,2 --where "E[x] == 1"'
_FLAGS: dict[str, dict[str, Any]] = {
    "claim": {
        "help": "maxprob, expoc, sanov, clln, wallis-jaynes or entropy-concentration; "
        "for a model, bst or blln"
    },
    "file": {"nargs": "?", "help": "a TOML file of a problem or a model; flags replace its keys"},
    "data": {"help": "a CSV file, with the names of its columns in the first row"},
    "--equation": {
        "action": "append",
        "required": True,
        "metavar": "FORMULA",
        "help": "an expression in the columns whose mean is 0; repeat it for several",
    },
    "--parameter": {
        "action": "append",
        "required": True,
        "metavar": "NAME=START",
        "help": "a parameter and its starting value; repeat it for several",
    },
    "--criterion": {
        "default": "el",
        "help": "el for empirical likelihood (the default), or emme for exponential tilting",
    },
    "--frequencies": {"metavar": "COLUMN", "help": "the times that each row was observed"},
    "--q": {"help": "probabilities, or whole numbers as ratios: 0.2,0.8 or 1,4 (default: uniform)"},
    "--urn": {"help": "the balls of each colour, in place of --q: 5,3,2"},
    "--add": {
        "metavar": "C",
        "help": "balls added with each drawn one; -1 keeps it out (default: 0)",
    },
    "--ratio": {
        "metavar": "B",
        "help": "draws for each ball, for the limit of an urn that grows with n: 1/2",
    },
    "--x": {
        "action": "append",
        "metavar": "[NAME=]VALUES",
        "help": "a column of values; repeat it for several (default: 1..m)",
    },
    "--where": {
        "action": "append",
        "metavar": "FORMULA",
        "help": "a condition; repeat it for several",
    },
    "-n": {"metavar": "SIZES", "help": "sample sizes, such as 10,50,1e6"},
    "--counts": {"help": "one count for each letter, such as 1,0,5,4"},
    "--statistic": {"help": "probability (the default), chi2 or llr"},
    "--sample": {"metavar": "VALUES", "help": "the observed values of x, in place of --counts"},
    "--alpha": {"help": "the Dirichlet prior of a model, such as 2,1,1 (default: ones)"},
    "--candidate": {
        "action": "append",
        "metavar": "Q",
        "help": "a member of a finite model, written like --q; repeat it for each",
    },
    "--prior": {"help": "the weights of the candidates (default: equal)"},
    "--r": {"help": "the distribution that the data come from, for bst and blln"},
    "--seed": {"help": "of the first sample path, for bst and blln (default: 0)"},
    "--event": {
        "action": "append",
        "metavar": "FORMULA",
        "help": "a set whose probability is wanted; repeat it for several conditions",
    },
    "--top": {"metavar": "K", "help": "give the K most probable, and all that tie with the last"},
    "--radius": {"help": "a total variation from the projection, such as 0.02"},
    "--level": {"help": "the chi-square level for entropy-concentration (default: 0.95)"},
    "--order": {"help": "of the Tsallis divergence (default: 2), or of an expansion (default: 1)"},
    "--symbolic": {"metavar": "DATA", "help": "make symbols of these data: any of q,x,mean"},
    "--maxprob": {"action": "store_true", "help": "start from the conditions for MaxProb"},
    "--float": {"action": "store_true", "help": "give float64 estimates with their residual"},
    "--jobs": {"default": 1, "metavar": "J", "help": "processes for a sweep or a long enumeration"},
    "--scheduler": {
        "metavar": "ADDRESS",
        "help": "use the Dask cluster with this scheduler instead",
    },
    "--limit": {"metavar": "K", "help": "list only the first K types"},
    "--digits": {
        "metavar": "D",
        "help": "significant digits to prove (default: 15)",
    },
    "--exact": {"action": "store_true", "help": "give fractions in place of proved decimals"},
    "--method": {"help": "force a route; 'enumerate' is the definition"},
    "--budget": {
        "type": float,
        "metavar": "SECONDS",
        "help": "time allowed for each answer (default: 60)",
    },
    "--out": {"metavar": "DIR", "help": "also write the tables, the derivation and JSON there"},
    "--plot": {"metavar": "FILE", "help": "also draw a plot there: .png, .pdf, .svg, .eps or .jpg"},
    "--format": {"type": str.lower, "default": "text", "choices": ["text", "json", "csv", "latex"]},
    "--document": {
        "action": "store_true",
        "help": "give LaTeX as a whole document, not a fragment",
    },
}
_PROBLEM = "file --q --urn --add --x --where"
_PRIOR = "--alpha --candidate --prior"
_DATA = f"{_PRIOR} --counts --sample"
_MODEL_EXAMPLE = '--x -1,1,4 --where "E[x] == 0" --counts 3,1,0'
_WORK = "--budget --jobs --scheduler"
_EQUATIONS = "--criterion --frequencies --digits --budget"
_FINITE = f"{_PROBLEM} -n --digits --exact --method {_WORK}"


class _Command(NamedTuple):
    summary: str
    flags: str
    example: str


_COMMANDS = {
    "reproduce": _Command(
        "recompute the published tables and check the limit theorems", "--out", "--out out"
    ),
    "count": _Command(
        "the number of count vectors in the set",
        f"{_PROBLEM} -n --method {_WORK}",
        f"{_EXAMPLE} -n 10,1e9",
    ),
    "types": _Command(
        "list the count vectors in the set", f"{_PROBLEM} -n --limit --budget", f"{_EXAMPLE} -n 6"
    ),
    "pmf": _Command(
        "the probability of one count vector",
        f"{_PROBLEM} --counts --digits --exact --budget",
        "--q 1/2,1/3,1/6 --counts 2,2,1 --exact",
    ),
    "probability": _Command(
        "the probability of the set",
        f"{_FINITE} --event",
        f"{_EXAMPLE} -n 600",
    ),
    "maxprob": _Command(
        "every most probable count vector",
        f"{_FINITE} --top --plot",
        f"{_EXAMPLE} -n 600,1e18",
    ),
    "expoc": _Command(
        "the expected frequencies, given the set",
        f"{_FINITE} --plot",
        f"{_EXAMPLE} -n 10,1e12 --digits 30",
    ),
    "covariance": _Command(
        "the covariance of the counts, given the set", _FINITE, f"{_EXAMPLE} -n 1e9"
    ),
    "concentration": _Command(
        "the probability of lying near the projection, given the set",
        f"{_FINITE} --radius",
        f"{_EXAMPLE} -n 100,1000 --radius 0.02",
    ),
    "iprojection": _Command(
        "the maximum-entropy solution",
        f"{_PROBLEM} --ratio --digits --float --method --budget --plot",
        f"{_EXAMPLE} --digits 50",
    ),
    "lprojection": _Command(
        "the most likely members of a model",
        f"file --x --where {_DATA} --digits --budget",
        f"{_MODEL_EXAMPLE} --digits 30",
    ),
    "posterior": _Command(
        "the posterior on a model, or its probability of an event",
        f"file --x --where {_DATA} --event --digits --exact --budget --plot",
        f"{_MODEL_EXAMPLE} --exact",
    ),
    "multinomial-test": _Command(
        "the exact test that counts were drawn from q",
        "--counts --q --statistic --digits --exact --method --budget",
        "--counts 315,108,101,32 --q 9,3,3,1 --statistic chi2",
    ),
    "moment-test": _Command(
        "test that equations have mean 0 in the data",
        f"data --equation {_EQUATIONS}",
        'examples/data/sample.csv --equation "x - 1"',
    ),
    "estimate": _Command(
        "fit the parameters of estimating equations to the data",
        f"data --equation --parameter {_EQUATIONS} --level --plot",
        'examples/data/sample.csv --equation "x - t" --equation "x^2 - 2*t^2 - 1" --parameter t=1',
    ),
    "derive": _Command(
        "the Lagrange derivation, with checked steps",
        f"{_PROBLEM} --ratio {_DATA} --symbolic --maxprob --digits --budget",
        f"{_EXAMPLE} --document",
    ),
    "expansion": _Command(
        "ExpOc and the probability in powers of 1/n",
        f"{_PROBLEM} --order --digits --budget",
        f"{_EXAMPLE} --order 2",
    ),
    "quasipolynomial": _Command(
        "a formula for the number of count vectors", f"{_PROBLEM} --budget", _EXAMPLE
    ),
    "rivals": _Command(
        "the selections that rival MaxProb, side by side",
        f"{_PROBLEM} -n --order --digits --budget",
        f"{_EXAMPLE} -n 10,1e6",
    ),
    "verify": _Command(
        "whether a limit theorem holds for the problem or the model",
        f"claim {_PROBLEM} --ratio {_PRIOR} --r --event --seed -n --radius --level --digits "
        f"{_WORK} --plot",
        f"expoc {_EXAMPLE}",
    ),
}

_REQUIRED = ("concentration", "--radius"), ("pmf", "--counts"), ("multinomial-test", "--counts")
_OWN_HELP = {
    ("verify", "--digits"): "significant digits to prove (default: 6 to 10, by the claim)",
    ("iprojection", "--method"): "force a route; 'lagrange' is the definition",
}
_HELP_ON_DATA = {
    "--digits": "significant digits to prove (default: float64 estimates)",
    "--level": "of the profile intervals (default: 0.95)",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See '{self.prog} --help'.")


def _attached(argv: Sequence[str]) -> list[str]:
    """argparse takes a value such as -1,0,1 for a flag, unless it is attached with =."""
    result: list[str] = []
    for word in argv:
        takes_value = (
            result and result[-1] in _FLAGS and "store" not in _FLAGS[result[-1]].get("action", "")
        )
        takes_value = takes_value and result[-1].startswith("-")
        if takes_value and word.startswith("-") and word not in (*_FLAGS, "-h", "--help"):
            result[-1] += "=" + word
        else:
            result.append(word)
    return result


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    name = argv[0] if argv else "--help"
    if name not in _COMMANDS:
        if not name.startswith("-"):
            raise unknown("command", name, _COMMANDS)
        top = _Parser(
            prog="exactmaxent",
            description="Exact and certified answers to maximum-entropy questions.",
        )
        top.add_argument("--version", action="version", version=f"exactmaxent {__version__}")
        commands = top.add_subparsers(metavar="COMMAND", required=True)
        for other, command in _COMMANDS.items():
            commands.add_parser(other, help=command.summary)
        top.parse_args([name])
    command = _COMMANDS[name]
    parser = _Parser(
        prog=f"exactmaxent {name}",
        description=f"{command.summary[0].upper()}{command.summary[1:]}.",
        epilog=f"example:\n  exactmaxent {name} {command.example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    flags = [*command.flags.split(), "--format", "--document"]
    for flag in flags:
        if flag == "-n":
            parser.add_argument("-n", "--n", required=name != "verify", **_FLAGS[flag])
        elif (name, flag) in _REQUIRED:
            parser.add_argument(flag, required=True, **_FLAGS[flag])
        elif (name, flag) in _OWN_HELP:
            parser.add_argument(flag, **{**_FLAGS[flag], "help": _OWN_HELP[name, flag]})
        elif "data" in flags and flag in _HELP_ON_DATA:
            parser.add_argument(flag, **{**_FLAGS[flag], "help": _HELP_ON_DATA[flag]})
        else:
            parser.add_argument(flag, **_FLAGS[flag])
    args, extra = parser.parse_known_intermixed_args(_attached(argv[1:]))
    for word in extra:
        if word in _FLAGS:
            parser.error(f"{word} does not apply to this command")
        if word.startswith("--"):
            raise unknown(
                "flag", word.partition("=")[0], [flag for flag in flags if flag[0] == "-"]
            )
        parser.error(f"'{word}' is not expected. Put a formula or a list with spaces in quotes")
    args.command = name
    return args
