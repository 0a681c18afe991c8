"""From a file and flags to what a command is about: a problem, or a model with its data."""

import re
from argparse import Namespace
from typing import Any, TypeVar

import exactmaxent as em
from exactmaxent.errors import clip, unknown
from exactmaxent.numeric.expr import Expr
from exactmaxent.problem import grid, vectors
from exactmaxent.problem.parameters import Parameters, used
from exactmaxent.problem.stated_weights import weights_formula

_MODEL_FLAGS = ("alpha", "candidate", "prior", "sample", "r", "seed")

Subject = TypeVar("Subject", "em.Problem", "em.Model")


def options(args: Namespace, names: str) -> dict[str, Any]:
    """Those of the named flags that were given, as keywords."""
    return {key: value for key in names.split() if (value := getattr(args, key, None)) is not None}


def values(args: Namespace) -> dict[str, list[Any]]:
    """The values that --parameter gives to each name."""
    found: dict[str, list[Any]] = {}
    for flag in getattr(args, "values", None) or ():
        name, _, text = map(str.strip, flag.partition("="))
        if not name or not text:
            raise em.InputError(
                f"--parameter is '{clip(flag)}', but it takes a name and its values, as in "
                "--parameter u=4.5 or --parameter u=4,4.5,5."
            )
        if re.search(r"[,;]\s*\w+\s*=", text):
            raise em.InputError(
                f"--parameter is '{clip(flag)}', but it takes one name. Repeat the flag for each."
            )
        if name in found:
            raise em.InputError(f"--parameter gives '{clip(name)}' twice. Give it once.")
        found[name] = grid.values_of(name, text)
    return found


def swept(args: Namespace) -> dict[str, list[Any]]:
    """The parameters that have several values."""
    return {name: own for name, own in values(args).items() if own[1:]}


def _unused(name: str, known: list[str]) -> em.InputError:
    if known:
        return unknown("parameter", name, known)
    return em.InputError(f"No formula or entry uses '{clip(name)}'. Leave it out.")


def _in_use(subject: Subject, args: Namespace) -> Subject:
    """A misspelt parameter would leave the file's value in force."""
    events = " ".join(getattr(args, "event", None) or ())
    for name in values(args):
        if not subject.uses(name) and not re.search(rf"\b{re.escape(name)}\b", events):
            raise _unused(name, list(filter(subject.uses, subject.parameters)))
    return subject


def formula_of_weights(args: Namespace) -> Expr | None:
    """--weights with the values of its parameters, if it is a formula. It needs no alphabet."""
    if not (formula := weights_formula(args.weights)):
        return None
    formula = Parameters({name: own[0] for name, own in values(args).items()}).bound(formula)
    for name in sorted(values(args).keys() - used(formula)):
        raise _unused(name, sorted(used(formula)))
    return formula


def columns(args: Namespace) -> dict[str, str]:
    found: dict[str, str] = {}
    for column in args.x or ():
        name, _, entries = column.partition("=")
        if not entries or ("=" in entries and "=" not in re.split("[,;]", entries)[0]):
            name, entries = "", column  # 1,2,3 or yes=1,no=0
        if (name := name.strip() or "x") in found:
            raise em.InputError(
                f"--x gives the column '{name}' twice. Name each, as in --x y=1,4,9."
            )
        found[name] = entries
    return found


def named(flags: list[str] | None, flag: str, example: str, last: bool = False) -> dict[str, str]:
    """The NAME=VALUES of a repeated flag. With `last`, the name may hold an equals sign."""
    found: dict[str, str] = {}
    for text in flags or ():
        name, _, value = map(str.strip, text.rpartition("=") if last else text.partition("="))
        if not name or not value or (flag == "--parameter" and "=" in name):
            raise em.InputError(
                f"{flag} is '{clip(text)}', but it takes one name and its value, as in "
                f"{flag} {example}. Repeat the flag for several."
            )
        if name in found:
            raise em.InputError(f"{flag} gives '{clip(name)}' twice. Give it once.")
        found[name] = value
    return found


def _keywords(args: Namespace, **others: Any) -> dict[str, Any]:
    firsts = {name: own[0] for name, own in values(args).items()}
    given: dict[str, Any] = {
        "where": args.where,
        "x": columns(args),
        "parameters": firsts,
        **others,
    }
    return {key: value for key, value in given.items() if value not in (None, {})}


def problem(args: Namespace) -> em.Problem:
    for flag in _MODEL_FLAGS:
        if getattr(args, flag, None) is not None:
            raise em.InputError(
                f"--{flag} belongs to a model, which derive takes with --counts or --sample, "
                "and verify with bst or blln. Leave it out."
            )
    given = _keywords(args, q=args.q, weights=args.weights, urn=args.urn, add=args.add)
    given |= options(args, "chain start gibbs")
    for key, example in (("axes", "b=bus,car,foot"), ("margins", "a=4,5")):
        if found := named(getattr(args, key), f"--{key}", example):
            given[key] = found
    if args.file is not None:
        return _in_use(em.Problem.load(args.file, **given), args)
    if not given.keys() & {"q", "weights", "urn", "chain", "x", "axes", "margins"}:
        raise em.InputError(
            "There is no problem to work on. Give a problem file, --q, --urn, --x or --axes."
        )
    return _in_use(em.Problem(**given), args)


def model(args: Namespace) -> "em.Model":
    for flag in ("q", "weights", "urn", "add", "chain", "start", "gibbs", "axes", "margins"):
        if getattr(args, flag, None) is not None:
            raise em.InputError(
                f"A model has no --{flag}. Give its members with --where or --candidate."
            )
    given = _keywords(args, candidates=args.candidate, prior=args.prior, alpha=args.alpha)
    if args.file is not None:
        return _in_use(em.Model.load(args.file, **given), args)
    if not given.keys() & {"x", "candidates", "alpha"} and getattr(args, "counts", None):
        seen = vectors.of_letters(args.counts, "counts")
        given["x"] = seen._replace(entries=list(range(1, len(seen.entries) + 1)))
    if not given.keys() & {"x", "candidates", "alpha"}:
        raise em.InputError("There is no model to work on. Give a model file, --x or --candidate.")
    return _in_use(em.Model(**given), args)


def data(args: Namespace) -> dict[str, Any]:
    if (args.counts is None) == (args.sample is None):
        raise em.InputError("Give the data once: with --counts, or as values of x with --sample.")
    return {"counts": args.counts, "sample": args.sample}
