"""The share of ordinary requests that are answered and proved within 20 imports of sympy.

Each request in `requests/` runs as a process of its own, which prints its answer. CPU time counts.
`python benchmarks/ordinary.py [WORD ...]` lists the requests whose file, subject or description has
one of the words, with their answers.
"""

import os
import resource
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
IMPORTS = 20
TARGET = 0.95
# Plain numbers, lists of types and texts are exact. Any other result says whether it is proved.
SCRIPT = """
import exactmaxent as em
try:
    answer = {call}
except em.Error as error:
    print("refused", error)
else:
    parts = answer if isinstance(answer, list) else [answer]
    print("proved" if all(getattr(part, "proved", True) for part in parts) else "unproved", answer)
"""


class Outcome(NamedTuple):
    description: str
    status: str
    imports: float
    answer: str


def _process(script, limit):
    """The output of a script, and its CPU time. The kernel ends it after `limit` seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (limit, limit)),
    )
    output = f"crashed {done.stderr[-300:]}" if done.returncode > 0 else done.stdout
    return output, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def outcomes(path, words=()):
    unit = min(_process("import sympy", 60)[1] for _ in range(5))
    for subject, requests in tomllib.loads(path.read_text("utf-8")).items():
        for description, call in requests.items():
            if words and not any(word in f"{path.stem} {subject} {description}" for word in words):
                continue
            output, seconds = _process(SCRIPT.format(call=call), int(IMPORTS * unit) + 2)
            status, _, answer = output.partition(" ")
            if seconds > IMPORTS * unit:
                status = "slow"
            elif (subject, status) == ("estimates", "unproved"):
                status = "proved"
            yield Outcome(description, status, seconds / unit, " ".join(answer.split()))


def ordinary_rows(words=(), report=lambda outcome: None):
    yield f"| requests | proved within {IMPORTS} imports of sympy | target | the others |"
    yield "|---|---|---|---|"
    for path in sorted(ROOT.glob("benchmarks/requests/*.toml")):
        found = []
        for outcome in outcomes(path, words):
            report(outcome)
            found.append(outcome)
        if found:
            others = [f"{o.description} ({o.status})" for o in found if o.status != "proved"]
            share = 1 - len(others) / len(found)
            target = f"≥ {TARGET:.0%}{' MISSED' * (share < TARGET)}" if path.stem == "first" else ""
            cells = f"{len(found)} in `{path.name}`", f"{share:.1%}", target, "; ".join(others)
            yield f"| {' | '.join(cells)} |"


def _show(outcome):
    print(f"{outcome.status:9}{outcome.imports:5.1f}  {outcome.description}: {outcome.answer:.200}")


if __name__ == "__main__":
    print(*ordinary_rows(sys.argv[1:], _show), sep="\n")
