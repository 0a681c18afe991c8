"""Runs hostile inputs in a process of limited memory and time, and lists those that go wrong.

A case is made from its number alone. `python tests/trust/fuzzing.py formulas 7 8` runs case 7.
"""

import faulthandler
import inspect
import os
import pickle
import random
import resource
import signal
import subprocess
import sys
import tempfile
import traceback
import warnings
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import cache, partial
from pathlib import Path

import calls
import hostile
import statements

import exactmaxent as em
from exactmaxent import cli
from exactmaxent.cli.commands import REFUSED

BUDGET = 0.1  # seconds; a curved projection is refused outright below 0.07
CPU_SECONDS = float(os.environ.get("CASE_SECONDS", "20"))
MEMORY = 3 * 2**30
CALLBACKS = {"question", "equations"}  # what a user's own function raises is passed on


def ask(*questions):
    for question in questions:
        with suppress(em.Error):
            repr(question())


def ask_problem(problem):
    ask(
        lambda: (problem, hash(problem)),
        lambda: em.count(problem, 6, budget=BUDGET),
        lambda: em.probability(problem, 5, budget=BUDGET),
        lambda: em.iprojection(problem, budget=BUDGET),
    )


def formulas(rng, announce):
    where = hostile.formula(rng)
    if rng.random() < 0.3:
        where = hostile.mutated(rng, where)
    x = [0, 1, hostile.value(rng, 2, []) if rng.random() < 0.15 else 2]
    q = rng.choice([[1, 1, 1], [1, 2, 3], [1, 0, 2]])
    announce({"q": q, "x": x, "where": where})
    ask_problem(em.Problem(q, x, where))


def load(kind, content):
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(content)
        return kind.load(file.name)


def problem_files(rng, announce):
    announce(content := hostile.toml_file(rng, ["q", "x", "x", "where"], "examples"))
    ask_problem(load(em.Problem, content))


def model_files(rng, announce):
    keys = ["x", "x", "where", "alpha", "candidates", "prior"]
    announce(content := hostile.toml_file(rng, keys, "examples/models"))
    model = load(em.Model, content)
    ask(
        lambda: (model, hash(model)),
        lambda: em.lprojection(model, [1] * model.size, budget=BUDGET),
        lambda: em.posterior(model, [1] * model.size, budget=BUDGET),
    )


def ask_anything(rng, problem):
    """Two of the questions, with all that a user can read from their answers."""
    sized = [em.count, em.probability, em.expoc, em.maxprob, em.covariance, em.sample, em.partition]
    n = rng.choice([4, 6, 10**9])
    shown = calls.shown if n < 10 else repr  # an export may list a million tied types
    questions = [partial(question, problem, n) for question in sized]
    questions += [partial(em.iprojection, problem)] * 2
    ask(lambda: (problem, hash(problem), pickle.dumps(problem), problem.at(u=0.75)))
    for question in rng.sample(questions, 2):
        ask(lambda question=question: shown(question(budget=BUDGET)))


def keywords(rng, announce):
    announce(given := statements.keywords(rng))
    ask_anything(rng, em.Problem(**given))


def keys(rng, announce):
    text = statements.as_toml(statements.keywords(rng))
    if rng.random() < 0.3:
        text = hostile.mutated(rng, text, [*statements.NOISE, *hostile.TOML_VALUES])
    announce(text)
    ask_anything(rng, load(em.Problem, text.encode("utf-8", "surrogatepass")))


def flags(rng, announce):
    sized = ["count", "types", "probability", "expoc", "maxprob", "sample", "partition"]
    command = rng.choice(
        [*([name, "-n", "4"] for name in sized), ["iprojection"], ["rate"], ["derive"]]
    )
    form = rng.choice(["text", "json", "csv", "latex"])
    line = [*command, f"--budget={BUDGET}", f"--format={form}"]
    announce(line := line + statements.as_flags(rng, statements.keywords(rng)))
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        with redirect_stdout(out), redirect_stderr(errors):
            status = cli.run(line)
        assert status != REFUSED or (not out.tell() and 0 < errors.tell() < 4000), (
            "No clear refusal."
        )


@cache
def replacements():
    """Every argument of every call with every wrong value, in a fixed random order."""
    found = {}
    for one in calls.CALLS:
        for name, parameter in inspect.signature(one.function()).parameters.items():
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                found.setdefault((one.path, name, name in one.arguments), (one, name))
    values = hostile.wrong_values()
    cases = [
        (one, name, k)
        for one, name in found.values()
        for k, value in enumerate(values)
        if not (name in CALLBACKS and any(map(callable, value if type(value) is list else [value])))
    ]
    random.Random(0).shuffle(cases)
    return cases, values


def arguments(seed, announce):
    cases, values = replacements()
    one, name, k = cases[seed % len(cases)]
    announce(f"{one.path}({name}=wrong_values()[{k}])")
    limit = (
        {"budget": 5 * BUDGET} if "budget" in inspect.signature(one.function()).parameters else {}
    )
    calls.shown(one(**{**limit, **calls.with_axes(one), name: values[k]}))


KINDS = {
    kind.__name__: kind
    for kind in (formulas, problem_files, model_files, keywords, keys, flags, arguments)
}


def run(kind, seeds):
    """Prints each case before it runs. The kernel ends a case that overruns, even inside FLINT."""
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)
    warnings.simplefilter("error", RuntimeWarning)
    for seed in seeds:

        def announce(case, seed=seed):
            print(seed, f"{case!a:.600}", flush=True)
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)

        try:
            kind(seed if kind is arguments else random.Random(seed), announce)
        except em.Error as error:
            assert 0 < len(str(error)) < 2000, "The message is empty or too long to read."
        except Exception:
            print("FAULT", ascii(traceback.format_exc(-6)[-1500:]), flush=True)
        signal.setitimer(signal.ITIMER_PROF, 0)


def faults(kind, start, stop):
    """Each case that crashed, overran, or raised anything but an em.Error, with its traceback."""
    while start < stop:
        command = [sys.executable, str(Path(__file__)), kind, str(start), str(stop)]
        threads = {"OPENBLAS_NUM_THREADS": "1", "MPLBACKEND": "agg"}  # each reserves memory
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | threads)
        case = None
        for line in done.stdout.splitlines():
            if line.startswith("FAULT"):
                yield case, line
            elif line[:1].isdigit():
                case = line
        assert case is not None, done.stderr
        if done.returncode:
            yield case, f"exit status {done.returncode}: {done.stderr[:3000]}"
        start = int(case.split()[0]) + 1


if __name__ == "__main__":
    run(KINDS[sys.argv[1]], range(int(sys.argv[2]), int(sys.argv[3])))
