"""Each command: from parsed flags to a library call, and to what is shown."""

from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import exactmaxent as em
from exactmaxent import costs
from exactmaxent.budget import Cost, current, magnitude
from exactmaxent.cli import fits, reweighting, streams, subjects
from exactmaxent.display.cells import Cell, Math
from exactmaxent.display.result import Result, indexed
from exactmaxent.display.sweep_table import combined
from exactmaxent.display.table import Table
from exactmaxent.errors import clip
from exactmaxent.finite.modes_and_means import N
from exactmaxent.numeric.ball import DEFAULT_DIGITS
from exactmaxent.numeric.reading import to_whole
from exactmaxent.problem import inputs

if TYPE_CHECKING:
    from exactmaxent.inference.posteriors.posterior import Posterior

DONE, FAILED, REFUSED, UNDECIDED = range(4)

_TITLES = {
    "partition": "The partition function",
    "count": "Number of types",
    "probability": "Probability of the set",
    "event": "Probability of the event, given the set",
    "concentration": "Probability of lying near the projection, given the set",
}

# The flags that go to the library as they are.
_KEYWORDS = (
    "digits method budget event top radius level order residue symbolic maxprob r seed statistic "
    "ratio divergence"
)

Outcome = tuple[Table | Result, int]


def _options(args: Namespace) -> dict[str, Any]:
    options = subjects.options(args, _KEYWORDS)
    if getattr(args, "exact", False):
        if args.digits is not None:
            raise em.InputError("--exact and --digits contradict each other. Give one of them.")
    elif "exact" in args and args.digits is None:
        options["digits"] = DEFAULT_DIGITS if args.command == "posterior" else "auto"
    return options


def at_each_size(args: Namespace) -> list[Any]:
    """The answers of the library function that has the command's name."""
    question = getattr(em, args.command)
    return em.sweep(
        question, subjects.problem(args), args.n, executor=args.executor, **_options(args)
    )


def numbers(args: Namespace) -> Outcome:
    values = zip(inputs.sample_sizes(args.n), at_each_size(args), strict=True)
    title = _TITLES["event" if getattr(args, "event", None) else args.command]
    rows = tuple((n, value, value.method) for n, value in values)
    head = "probability" if args.command == "concentration" else args.command
    return Table(title, (N, head, "method"), rows), DONE


def tables(args: Namespace) -> Outcome:
    options = {"probabilities": True, "ranked": bool(args.top)} if args.command == "maxprob" else {}
    first, *rest = (result.table(**options) for result in at_each_size(args))
    return first.stacked(rest), DONE


def _require_listable(problem: "em.Problem", total: int, remedy: str) -> None:
    cells = magnitude(total) * (problem.size + 1)
    current().require(Cost(40 * cells * costs.STEP, 200 * cells), f"Listing {total} types", remedy)


def types(args: Namespace) -> Outcome:
    problem = subjects.problem(args)
    limit = None if args.limit is None else to_whole(args.limit, "--limit", 1, 10**6)
    rows, notes = [], []
    for n in inputs.sample_sizes(args.n):
        if limit is None:
            _require_listable(problem, em.count(problem, n, budget=args.budget), "use --limit")
        found = em.types(problem, n, budget=args.budget)
        rows += [(n, *counts) for counts in islice(found, limit)]
        if next(found, None) is not None:
            notes.append(f"At n = {n} there are more than the {limit} listed.")
    return Table(
        "Types",
        (N, *indexed("n", problem.size, letters=problem.letters)),
        tuple(rows),
        tuple(notes),
    ), DONE


def sample(args: Namespace) -> Outcome:
    unseeded = Namespace(**vars(args) | {"seed": None})  # elsewhere a seed belongs to a model
    problem, sizes = subjects.problem(unseeded), inputs.sample_sizes(args.n)
    size = 1 if args.size is None else to_whole(args.size, "--size", 1, 10**6)
    _require_listable(problem, size * len(sizes), "use a smaller --size")
    if args.paths:
        options = _options(args)
        drawn = ((n, p) for n in sizes for p in em.sample(problem, n, size, paths=True, **options))
        paths = tuple((n, " ".join(map(str, path))) for n, path in drawn)
        return Table("Sample of paths", (N, "states"), paths), DONE
    rows = ((n, *k) for n in sizes for k in em.sample(problem, n, size, **_options(args)))
    heads = indexed("n", problem.size, letters=problem.letters)
    return Table("Sample of types", (N, *heads), tuple(rows)), DONE


def pmf(args: Namespace) -> Outcome:
    problem = subjects.problem(args)
    counts = inputs.counts(args.counts, problem.alphabet)
    row = (*counts, em.pmf(problem, counts, **_options(args)))
    return Table(
        "Probability of the counts",
        (*indexed("n", problem.size, letters=problem.letters), "probability"),
        (row,),
    ), DONE


def iprojection(args: Namespace) -> Outcome:
    options: dict[str, Any] = {"certify": not args.float, **_options(args)}
    problem, swept = subjects.problem(args), subjects.swept(args)
    found = em.sweep(em.iprojection, problem, executor=args.executor, **_apart(swept, options))
    return found.table() if swept else found[0], DONE if found.proved or args.float else UNDECIDED


def _apart(swept: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """Both as the keywords of a sweep, which refuses a parameter with the name of an option."""
    for name in swept.keys() & {"question", "problem", "sizes", "budget", "executor"}:
        raise em.InputError(f"A parameter that is named '{name}' cannot be swept. Rename it.")
    return options | swept


def _rate_row(found: "em.Projection", is_gibbs: bool) -> Table:
    def optional(name: str) -> Cell:
        with suppress(em.InputError):  # where it is not defined
            return cast(Cell, getattr(found, name))
        return None

    heads = indexed("lambda", len(found.multipliers), r"\lambda")
    pairs = zip(heads, found.constraints, strict=True)
    return Table(
        "Rate function" if found.proved else "Unproved rate function",
        (
            Math("I - F", "$I - F$") if is_gibbs else Math("I", "$I$"),
            *heads,
            Math("log Z", r"$\log Z$"),
            Math("H", "$H$"),
        ),
        ((found.divergence, *found.multipliers, optional("log_partition"), optional("entropy")),),
        (*(f"{head.text} belongs to {clip(name)}." for head, name in pairs), *found.notes),
    )


def rate(args: Namespace) -> Outcome:
    options = _apart(subjects.swept(args), _options(args))
    problem = subjects.problem(args)
    found = em.sweep(em.iprojection, problem, executor=args.executor, **options)
    table = combined(found.points, [_rate_row(each, bool(problem.gibbs)) for each in found], "rate")
    return table, DONE if found.proved else UNDECIDED


def transitions(args: Namespace) -> Outcome:
    if len(swept := subjects.swept(args)) != 1:
        raise em.InputError("Give one parameter its two ends, as in --parameter b=0.5,3.")
    found = em.transitions(subjects.problem(args), **_apart(swept, _options(args)))
    rows = tuple((value, value.kind, value.proved) for value in found)
    notes = ("None was found.",) * (not rows) + ("It is not proved that the search missed none.",)
    table = Table("Transitions", (*swept, "kind", "proved"), rows, notes)
    return table, DONE if all(value.proved for value in found) else UNDECIDED


def idivergence(args: Namespace) -> Outcome:
    value = em.idivergence(args.p, args.q, **_options(args))
    row = ("inf" if isinstance(value, float) else value,)
    return Table("I-divergence", (Math("I(p||q)", r"$I(p\,\|\,q)$"),), (row,), keys=0), DONE


def lprojection(args: Namespace) -> Outcome:
    result = em.lprojection(subjects.model(args), **subjects.data(args), **_options(args))
    return result, DONE if result.proved else UNDECIDED


def _with_modes(table: Table, result: "Posterior") -> Table:
    try:
        points = result.map.points
    except em.Error as error:
        return replace(table, notes=(*table.notes, str(error)))
    rows = (
        (f"MAP {k}: {head.text}" if len(points) > 1 else f"MAP: {head.text}", value)
        for k, point in enumerate(points, 1)
        for head, value in zip(indexed("p", len(point), letters=result.letters), point, strict=True)
    )
    return replace(table, rows=(*table.rows, *rows))


def posterior(args: Namespace) -> Outcome:
    options = _options(args)
    event = options.pop("event", None)
    result = em.posterior(subjects.model(args), **subjects.data(args), **options)
    if event is None:
        return _with_modes(result.table(), result), DONE
    row = ("; ".join(event), result.probability(event))
    return Table("Posterior probability", ("event", "probability"), (row,)), DONE


def derive(args: Namespace) -> Outcome:
    symbols = {
        old.strip(): new.strip() for old, _, new in (x.partition("=") for x in args.symbol or ())
    }
    options = {**_options(args), "short": args.short, "symbols": symbols}
    if args.counts is None and args.sample is None:
        result = em.derive(subjects.problem(args), **options)
    else:
        model, counts = subjects.model(args), subjects.data(args)["counts"]
        counts = model.observed(None, args.sample) if counts is None else counts
        result = em.derive(model, counts, **options)
    return result, DONE if result.checked else UNDECIDED


def verify(args: Namespace) -> Outcome:
    from exactmaxent.theorems.verify import MODEL_CLAIMS, check_claim

    if args.file is None and args.claim.endswith(".toml"):
        raise em.InputError(f"Name the claim before the file, as in: verify expoc {args.claim}")
    of_model = check_claim(args.claim) in MODEL_CLAIMS
    subject = subjects.model(args) if of_model else subjects.problem(args)
    result = em.verify(args.claim, subject, args.n, executor=args.executor, **_options(args))
    status = {"holds": DONE, "fails": FAILED, "undecided": UNDECIDED}[result.verdict]
    return result, status if result.bounds_hold else FAILED


def reproduce(args: Namespace) -> Outcome:
    from exactmaxent.theorems.reproduce import reproduce as recompute

    result = recompute()
    if args.out is not None:
        files = result.files()
        streams.write_files(Path(args.out), {name: text.encode() for name, text in files.items()})
        streams.say(f"Wrote {', '.join(files)} to {args.out}")
    return result, DONE if result.passed else FAILED


def rivals(args: Namespace) -> Outcome:
    result = em.rivals(subjects.problem(args), args.n, **_options(args))
    return result, DONE if result.proved else UNDECIDED


def multinomial_test(args: Namespace) -> Outcome:
    stated = args.file, args.urn, args.add, args.x, args.axes, args.margins, args.where
    is_stated = any(flag is not None for flag in (*stated, args.chain, args.start, args.gibbs))
    formula = None if is_stated else subjects.formula_of_weights(args)
    if is_stated or (subjects.values(args) and not formula):
        return em.multinomial_test(args.counts, subjects.problem(args), **_options(args)), DONE
    weights = formula or args.weights
    return em.multinomial_test(args.counts, args.q, weights=weights, **_options(args)), DONE


def table_test(args: Namespace) -> Outcome:
    return em.table_test(args.counts, **_options(args)), DONE


def moment_test(args: Namespace) -> Outcome:
    return fits.moment_test(args), DONE


def estimate(args: Namespace) -> Outcome:
    return fits.estimate(args), DONE


def regress(args: Namespace) -> Outcome:
    return fits.regress(args), DONE


def family(args: Namespace) -> Outcome:
    result = fits.family(args)
    return result, DONE if result.proved or result.method == "search" else UNDECIDED


def reweight(args: Namespace) -> Outcome:
    result = reweighting.reweight(args)
    if args.out is not None:
        path, rows = Path(args.out), tuple(zip(result.weights.tolist()))
        if path.resolve() == Path(args.data).resolve():
            raise em.InputError("--out names the file of the data. Choose another.")
        streams.write_files(path.parent, {path.name: Table("", ("weight",), rows).csv().encode()})
    return result, DONE


def of_problem(args: Namespace) -> Outcome:
    """The result of the library function that has the command's name."""
    question = getattr(em, args.command.replace("-", "_"))
    return question(subjects.problem(args), **_options(args)), DONE
