"""Random problems of every kind against their definitions, one for each seed from FIRST to LAST.

It prints each failure at once, and its totals at the end or on SIGTERM. The exit status is 1 if a
problem fails, or if the run is cut short.
"""

import argparse
import gc
import hashlib
import random
import resource
import signal
import sys
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import differential
import laws
import mpmath
import posteriors
import projections
import pvalues
import spellings
import windowed
from trial import DIGITS, Trial, counting_runs

from exactmaxent.finite import counts, modes, sampling, sums
from exactmaxent.inference.contingency import independence
from exactmaxent.inference.goodness import extreme_types
from exactmaxent.inference.posteriors import integrator

MODULES = counts, sums, modes, sampling, extreme_types, independence, integrator
ROUTES = [route.name for module in MODULES for route in module.ROUTES]
BATCH = 250


def _finite(law, **options):
    return partial(differential.check, law=law, **options)


def _on(shapes, forced):
    def law(trial):
        return trial.rng.choice([laws.rational, laws.urns])(trial, shapes)

    return _finite(law, forced=forced)


def _any_law(trial):
    every = [laws.rational, laws.urns, laws.irrational, laws.tables, laws.chains, *[laws.gibbs] * 2]
    return trial.rng.choice(every)(trial)


_LEVELS = partial(laws.rational, shapes=laws.LEVELS)
_LONG_GIBBS = partial(laws.gibbs, sizes=[(2, 200, 400)])
_LONG_CHAINS = partial(laws.chains, sizes=[(2, 15, 35)] * 3 + [(3, 5, 6)])
# The number of problems of each kind in a thousand, and its check. Costly kinds have small shares.
KINDS = {
    "draws-one-row": (322, _finite(partial(laws.rational, shapes=laws.ONE_ROW), forced=0.25)),
    "urns-one-row": (200, _finite(partial(laws.urns, shapes=laws.ONE_ROW), forced=0.25)),
    "polytopes": (100, _on(laws.POLYTOPES, 0.5)),
    "unions": (12, _on(laws.UNIONS, 0.5)),
    "curved-sets": (30, _on(laws.CURVED, 1.5)),
    "level-sets": (10, _finite(_LEVELS, questions=["maxprob"] * 3 + ["count", "expoc"], forced=3)),
    "irrational-q": (30, _finite(laws.irrational, forced=0.5)),
    "tables": (20, _finite(laws.tables, forced=1.5)),
    "gibbs": (
        16,
        _finite(laws.gibbs, questions=[*differential.QUESTIONS, "partition", "maxprob"], forced=3),
    ),
    "long-gibbs": (4, _finite(_LONG_GIBBS, questions=differential.SUMS, forced=5)),
    "chains": (12, _finite(laws.chains, forced=0.7)),
    "long-chains": (4, _finite(_LONG_CHAINS, forced=0.7)),
    "sampling": (10, _finite(_any_law, questions=["sample"], forced=1.5)),
    "windows": (4, windowed.check),
    "goodness-of-fit": (24, pvalues.goodness),
    "pearson-tails": (4, pvalues.pearson),
    "tests-given-a-set": (14, pvalues.given_a_set),
    "contingency": (40, pvalues.contingency),
    "candidates": (60, posteriors.candidates),
    "dirichlet": (8, posteriors.dirichlet),
    "i-projection": (24, projections.i_divergence),
    "l-projection": (12, projections.likelihood),
    "j-projection": (8, projections.j_divergence),
    "tsallis": (8, projections.tsallis),
    "polya": (8, projections.polya),
    "chain-rate": (4, projections.chain_rate),
    "curved-projection": (4, projections.curved),
    "free-energy": (4, projections.free_energy),
    "spellings": (4, spellings.check),
}
_DECK = [kind for kind, (share, _) in KINDS.items() for _ in range(share)]
random.Random(0).shuffle(_DECK)


class Totals:
    def __init__(self):
        self.kinds = defaultdict(Counter)
        self.runs = Counter()
        self.distinct = set()

    def add(self, other):
        for kind, row in other.kinds.items():
            self.kinds[kind].update(row)
        self.runs.update(other.runs)
        self.distinct |= other.distinct

    def __getitem__(self, column):
        return sum(row[column] for row in self.kinds.values())

    def line(self):
        return (
            f"{self['problems']} problems, {len(self.distinct)} distinct, "
            f"{self['answers']} answers compared, {self['unanswered']} unanswered, "
            f"{self['failures']} failures, "
            f"{1000 * self['seconds'] / max(self['problems'], 1):.2f} ms of CPU a problem"
        )

    def report(self):
        columns = "problems", "answers", "unanswered", "failures"
        yield f"{'kind':20}{''.join(f'{name:>12}' for name in columns)}{'ms each':>12}"
        for kind in filter(self.kinds.get, KINDS):
            row = self.kinds[kind]
            each = 1000 * row["seconds"] / row["problems"]
            yield f"{kind:20}{''.join(f'{row[name]:12}' for name in columns)}{each:12.1f}"
        yield f"\n{'route':32}{'runs':>12}"
        for name in dict.fromkeys([*ROUTES, *sorted(self.runs)]):
            yield f"{name:32}{self.runs[name] or 'never ran':>12}"
        yield f"\n{self.line()}"


def _seconds():
    return sum(resource.getrusage(resource.RUSAGE_SELF)[:2])


def run(seeds, only=None, force=()):
    """The totals of these seeds. A problem depends on its kind and its seed alone."""
    totals = Totals()
    with counting_runs(lambda name: totals.runs.update([name])), mpmath.workdps(DIGITS):
        for seed in seeds:
            kind = only or _DECK[seed % len(_DECK)]
            trial, row, start = Trial(kind, seed, force), totals.kinds[kind], _seconds()
            try:
                KINDS[kind][1](trial)
            except Exception:
                row["failures"] += 1
                replay = " --force ".join([f"{seed} {seed + 1} --kind {kind}", *force])
                print(
                    f"FAILED seed {seed}, {kind}: {trial.statement}\n"
                    f"{traceback.format_exc(-3)[:2500]}"
                    f"Replay it with: python tests/trust/campaign.py {replay}",
                    flush=True,
                )
            row.update(problems=1, answers=trial.compared, unanswered=trial.unanswered)
            row["seconds"] += _seconds() - start
            totals.runs.update(trial.runs)
            totals.distinct.add(
                hashlib.blake2b(f"{trial.statement}".encode(), digest_size=8).digest()
            )
    return totals


def _start_worker():
    gc.freeze()  # the collector need not visit the libraries again and again
    gc.set_threshold(20000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, metavar="FIRST")
    parser.add_argument("last", type=int, metavar="LAST", help="the first seed that is left out")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--kind", choices=KINDS, help="draw every problem from this kind")
    parser.add_argument(
        "--force", action="append", choices=ROUTES, metavar="ROUTE", help="in place of drawn routes"
    )
    options = parser.parse_args()
    seeds, totals = range(options.first, options.last), Totals()
    batches = [seeds[i : i + BATCH] for i in range(0, len(seeds), BATCH)]
    work = partial(run, only=options.kind, force=options.force or ())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    pool = ProcessPoolExecutor(options.processes, initializer=_start_worker)
    try:
        for done, found in enumerate(pool.map(work, batches), 1):
            totals.add(found)
            if done % 20 == 1:
                print(totals.line(), flush=True)
    except KeyboardInterrupt:
        print("Stopped.")
    finally:
        print(*totals.report(), sep="\n")
        print(
            f"These are the seeds from {seeds.start} to {seeds.start + totals['problems']}.",
            flush=True,
        )
        pool.shutdown(cancel_futures=True)
    return bool(totals["failures"]) or totals["problems"] < len(seeds)


if __name__ == "__main__":
    sys.exit(main())
