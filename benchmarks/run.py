"""Measure exactmaxent beside its alternatives, and rewrite the tables of docs/benchmarks.md.

With arguments, only the rows whose description contains one of them are run, and only printed.
"""

import os
import platform
import random
import re
import subprocess
import sys
from fractions import Fraction
from functools import partial
from importlib.metadata import version
from pathlib import Path

import baselines
import mpmath
import numpy as np
from certificates import certificate_cases
from closed_forms import closed_form_cases
from draws import sampling_cases
from estimates import estimate_rows
from estimating import estimating_cases, growth_rows
from fourier import FOURIER_MEMORY, fourier_cases
from gibbs import GIBBS_MEMORY, gibbs_cases
from goodness import goodness_cases
from harness import Case, peak_memory, row
from margins import MARGIN_MEMORY, margin_cases
from markov import CHAIN_MEMORY, chain_cases
from ordinary import ordinary_rows
from posteriors import posterior_cases
from rate_curves import rate_curve_cases
from tables import TABLE_MEMORY, reweighting_cases, table_cases
from textbook import textbook_cases
from windows import window_cases

import exactmaxent as em


class Moments:
    """Whole weights and values, with the means of x, x², ... fixed."""

    def __init__(self, name, w, x, *means):
        self.name, self.w, self.x, self.means = name, w, x, list(map(Fraction, means))
        self.rows = [[value**k for value in x] for k in range(1, len(means) + 1)]
        self.where = [f"E[x^{k}] == {mean}" for k, mean in enumerate(self.means, 1)]
        self.problem = em.Problem(w, x, self.where)
        self.source = f"em.Problem({w}, {x}, {self.where})"

    def totals(self, n):
        return [int(n * mean) for mean in self.means]


def sampled(name, letters, moments):
    rng = random.Random(letters)
    x = list(range(1, letters + 1))
    draws = rng.choices(x, [rng.randint(1, 9) for _ in x], k=1000)
    means = (Fraction(sum(d**k for d in draws), 1000) for k in range(1, moments + 1))
    return Moments(name, [rng.randint(1, 99) for _ in x], x, *means)


EXAMPLE = Moments("the example", [13, 9, 42, 36], [1, 2, 3, 4], "3.2")
DIE = Moments("Jaynes' die", [1] * 6, [1, 2, 3, 4, 5, 6], "4.5")
SIGNED = Moments("x = (-2, 0, 1, 5)", [7, 3, 11, 2], [-2, 0, 1, 5], "0.6")
SKEWED = Moments("q = 5:1:2:3", [5, 1, 2, 3], [1, 2, 3, 4], "2.9")
TWO = sampled("8 letters, 2 moments", 8, 2)
THREE = sampled("20 letters, 3 moments", 20, 3)


def same_fractions(ours, theirs):
    return [(p.numerator, p.denominator) for p in ours.frequencies] == [
        (p.numerator, p.denominator) for p in theirs
    ]


def close(ours, theirs):
    return all(abs(float(a) - b) < 1e-9 for a, b in zip(ours.frequencies, theirs, strict=True))


def same_digits(ours, theirs):
    with mpmath.workdps(ours.p[0].digits + 5):
        return abs(mpmath.mpf(ours.p[0]) / theirs[0] - 1) < mpmath.mpf(10) ** (3 - ours.p[0].digits)


def exact_cases():
    for s, target in ((EXAMPLE, 25), (DIE, 6), (SIGNED, None)):
        theirs = partial(baselines.expoc_by_power, s.w, s.x, 30000, *s.totals(30000))
        yield Case(
            f"exact ExpOc, n = 30000, {s.name}",
            partial(em.expoc, s.problem, 30000),
            "`fmpz_poly ** n`",
            theirs,
            target,
            same_fractions,
        )
    for s in (EXAMPLE, SKEWED):
        theirs = partial(baselines.expoc_by_floats, s.w, 10000, *s.totals(10000))
        for kind, digits, target in (("11-digit", 11, 200), ("exact", None, None)):
            yield Case(
                f"{kind} ExpOc, n = 10000, {s.name}",
                partial(em.expoc, s.problem, 10000, digits=digits),
                "floats, `scipy.stats.multinomial`",
                theirs,
                target,
                close,
            )
    for s in (EXAMPLE, DIE):
        large, small = (partial(em.expoc, s.problem, n) for n in (10**6, 10**5))
        yield Case(
            f"exact ExpOc, n = 10^6, {s.name}", large, "itself at n = 10^5", small, 25, at_most=True
        )
    for s in (EXAMPLE, SKEWED):
        theirs = partial(baselines.expoc_by_fractions, s.w, 500, *s.totals(500))
        yield Case(
            f"enumeration, n = 500, {s.name}",
            partial(em.expoc, s.problem, 500, method="enumerate"),
            "a loop over `Fraction`",
            theirs,
            100,
            same_fractions,
        )


def mode_cases():
    for s in (EXAMPLE, DIE, TWO):
        small, large = (partial(em.maxprob, s.problem, n) for n in (1000, 10**18))
        theirs = partial(baselines.maxprob_by_milp, s.w, s.rows, 1000, s.totals(1000))
        yield Case(
            f"MaxProb, n = 1000, {s.name}",
            small,
            "`scipy.optimize.milp`",
            theirs,
            100,
            lambda a, b: b in a.types,
        )
        yield Case(
            f"MaxProb, n = 10^18, {s.name}", large, "itself at n = 1000", small, 5, at_most=True
        )


def projection_cases():
    for s, target in ((EXAMPLE, 2), (DIE, 2), (THREE, 10)):
        for digits in (50, 1000):
            theirs = partial(baselines.projection_by_findroot, s.w, s.rows, s.means, digits)
            yield Case(
                f"certified p̂, {digits} digits, {s.name}",
                partial(em.iprojection, s.problem, digits=digits),
                "`mpmath.findroot`",
                theirs,
                target,
                same_digits,
            )


def any_n_cases():
    def dice(where):
        return em.Problem(x=range(1, 7), where=where)

    def against_itself(work, question, problem, n, target, **options):
        large, small = (partial(question, problem, 10**k, **options) for k in (n, 4))
        return Case(f"{work}, n = 10^{n}", large, "itself at n = 10^4", small, target, at_most=True)

    gaps = em.Problem(x=[0, 1, 100], where="E[x] == 30")
    yield against_itself("50-digit ExpOc, the example", em.expoc, EXAMPLE.problem, 12, 3, digits=50)
    yield against_itself("50-digit ExpOc, x = (0, 1, 100)", em.expoc, gaps, 12, 3, digits=50)
    for mean in (4, 3.5):
        tail = dice(f"E[x] >= {mean}")
        yield against_itself(
            f"50-digit tail, dice, mean ≥ {mean}", em.probability, tail, 12, 3, digits=50
        )
    for relations in (("==", "=="), (">=", "<=")):
        two = dice("E[x] {} 4.5 and E[x^2] {} 22".format(*relations))
        kind = "equalities" if "==" in relations else "inequalities"
        yield against_itself(
            f"15-digit ExpOc, dice, two moment {kind}", em.expoc, two, 9, 3, digits=15
        )
    exact = partial(em.expoc, EXAMPLE.problem, 10**6)
    yield Case(
        "50-digit ExpOc, the example, n = 10^6",
        partial(exact, digits=50),
        "the exact route",
        exact,
        300,
        lambda a, b: b.frequencies[0] in a.frequencies[0],
    )
    theirs = partial(baselines.tail_by_power, DIE.w, DIE.x, 30000, 120000)
    yield Case(
        "exact tail of 30000 dice, mean ≥ 4",
        partial(em.probability, dice("E[x] >= 4"), 30000),
        "`fmpz_poly ** n` and a sum",
        theirs,
        5,
        lambda a, b: a.numerator == b.p,
    )
    for name, w in (("fair dice", [1] * 6), ("q = 20:21:22:23:24:25", range(20, 26))):
        most = 3630 if name == "fair dice" else 3900
        ours = partial(em.probability, em.Problem(w, where=f"n*max(p) > {most}"), 20000, digits=15)
        theirs = partial(baselines.box_by_poisson_series, w, 20000, most)
        yield Case(
            f"15-digit cell bounds, n = 20000, {name}",
            ours,
            "a product in `arb_poly`",
            theirs,
            5,
            lambda a, b: (1 - a.arb()).overlaps(b),
        )
    for moments in (1, 2):
        many = sampled(f"100 letters, {moments} moment{'s' * (moments - 1)}", 100, moments)
        yield against_itself(f"MaxProb, {many.name}", em.maxprob, many.problem, 9, 5)


def near(tolerance):
    return lambda ours, theirs: np.abs(np.array(ours.p, dtype=float) - theirs).sum() < tolerance


def any_set_cases():
    for size, power in ((10**4, 4), (10**6, 6)):
        numbers = np.random.default_rng(size)
        q, rows, means = (
            numbers.dirichlet(np.full(size, 5)),
            list(numbers.normal(size=(5, size))),
            [0.3, -0.2, 0.1, 0.25, -0.15],
        )

        def ours(relation="==", q=q, rows=rows, means=means):
            where = [f"E[x{j}] {relation} {mean}" for j, mean in enumerate(means)]
            found = em.iprojection(
                em.Problem(q, {f"x{j}": row for j, row in enumerate(rows)}, where), certify=False
            )
            assert found.residual < 1e-10
            return found

        work = f"float64 p̂, 10^{power} letters, 5"
        yield Case(
            f"{work} moments",
            ours,
            "`ebal`",
            partial(baselines.projection_by_ebal, q, rows, means),
            3,
            near(1e-8),
        )
        yield Case(
            f"{work} moments",
            ours,
            "`ebal`'s private solver alone",
            partial(baselines.projection_by_ebal_core, q, rows, means),
            None,
            near(1e-8),
        )
        if power == 6:
            yield Case(
                f"{work} moments",
                ours,
                "`entropy-pooling`",
                partial(baselines.projection_by_pooling, q, rows, means),
                1.5,
                near(1e-4),
                at_most=True,
            )
        else:
            yield Case(
                f"{work} inequalities",
                partial(ours, ">="),
                "cvxpy",
                partial(baselines.projection_by_cvxpy, q, rows, means, True),
                30,
                near(1e-2),
            )
    s = sampled("1000 letters, 3 moments", 1000, 3)
    theirs = partial(baselines.projection_by_cvxpy, np.array(s.w) / sum(s.w), s.rows, s.means)
    yield Case(
        f"certified p̂, 30 digits, {s.name}",
        partial(em.iprojection, s.problem, digits=30),
        "cvxpy",
        theirs,
        3,
        near(1e-2),
    )
    for w, where, curve in (
        ([1, 2, 4], "p2^2 == 4*p1*p3", lambda p: p[1] ** 2 - 4 * p[0] * p[2]),
        ([1, 1, 1], "p1^2 + p2^2 + p3^2 == 1/2", lambda p: p @ p - 0.5),
    ):
        ours = partial(em.iprojection, em.Problem(w, where=where))
        yield Case(
            f"all minimisers, `{where}`",
            ours,
            "100 starts of SLSQP",
            partial(baselines.projection_by_slsqp, w, curve),
            2,
            lambda a, b: a.proved and abs(float(a.divergence) - b) < 1e-4,
        )


def likelihood_cases():
    numbers = np.random.default_rng(3)
    counts, rows = numbers.integers(1, 20, 1000), numbers.normal(size=(3, 1000)).round(3)
    means = [0.1, -0.05, 0.02]
    columns = dict(zip("abc", rows, strict=True))
    model = em.Model(columns, [f"E[{x}] == {c}" for x, c in zip(columns, means, strict=True)])
    yield Case(
        "L-projection, 15 digits, 1000 letters, 3 moments",
        partial(em.lprojection, model, counts),
        "cvxpy",
        partial(baselines.lprojection_by_cvxpy, counts / counts.sum(), rows, means),
        2,
        near(1e-3),
    )


def process_cases():
    process = partial(subprocess.run, check=True, capture_output=True)
    example = Path(__file__).parents[1] / "examples" / "grendar.toml"
    ours = partial(
        process, [Path(sys.executable).with_name("exactmaxent"), "expoc", example, "-n", "1000"]
    )
    yield Case(
        "`exactmaxent expoc`, n = 1000, whole process",
        ours,
        '`python -c "import sympy"`',
        partial(process, [sys.executable, "-c", "import sympy"]),
        1,
    )
    moments = "--x", ",".join(map(str, range(20))), "--where", "E[x] == 7 and E[x^2] == 70"
    yield Case(
        "`exactmaxent derive`, 20 letters, 2 moments, whole process",
        partial(process, [ours.args[0][0], "derive", *moments]),
        '`python -c "import sympy"`',
        partial(process, [sys.executable, "-c", "import sympy"]),
        3,
        at_most=True,
    )
    long = [
        *ours.args[0][:2],
        "--q",
        "1,2,3,4,5",
        "--where",
        "Var[x] >= 1.5",
        "--method=enumerate",
        "-n",
        "120",
        "--jobs",
    ]
    two, one = (partial(process, [*long, jobs]) for jobs in "21")
    yield Case(
        "a long enumeration with `--jobs 2`",
        two,
        "one job",
        one,
        1.7,
        lambda a, b: a.stdout == b.stdout,
    )


ARRAYS = (
    "import numpy as np; q = np.full(10**6, 1e-6); "
    "x = {name: np.random.normal(size=10**6) for name in 'abcde'}"
)
MEMORY = {
    "importing the package": "",
    **FOURIER_MEMORY,
    **TABLE_MEMORY,
    **MARGIN_MEMORY,
    **CHAIN_MEMORY,
    **GIBBS_MEMORY,
    "exact ExpOc, n = 10^6, the example": f"em.expoc({EXAMPLE.source}, 10**6)",
    "exact ExpOc, n = 10^6, Jaynes' die": f"em.expoc({DIE.source}, 10**6)",
    "enumeration, n = 500, the example": f"em.expoc({EXAMPLE.source}, 500, method='enumerate')",
    "enumeration, n = 5000, the example": f"em.expoc({EXAMPLE.source}, 5000, method='enumerate')",
    "exact tail of 30000 dice": "em.probability(em.Problem([1] * 6, where='E[x] >= 4'), 30000)",
    "50-digit ExpOc, n = 10^12, the example": f"em.expoc({EXAMPLE.source}, 10**12, digits=50)",
    "15-digit ExpOc, n = 10^9, two inequalities": "em.expoc(em.Problem([1] * 6, "
    "where='E[x] >= 4.5 and E[x^2] <= 22'), 10**9, digits=15)",
    "15-digit cell bounds, n = 20000": "em.probability(em.Problem([1] * 6, "
    "where='n*max(p) > 3630'), 20000, digits=15)",
    "MaxProb, n = 10^9, 100 letters, 2 moments": f"em.maxprob({sampled('', 100, 2).source}, 10**9)",
    "multinomial test, 6 letters, n = 600": "em.multinomial_test([103, 103, 97, 121, 70, 106])",
    "six arrays of 10^6 floats (46 MiB) alone": ARRAYS,
    "float64 p̂ on those arrays, 5 moments": f"{ARRAYS}; em.iprojection(em.Problem(q, x, "
    "[f'E[{name}] == 0.1' for name in x]), certify=False)",
}


GROUPS = (
    exact_cases,
    mode_cases,
    projection_cases,
    rate_curve_cases,
    any_n_cases,
    any_set_cases,
    likelihood_cases,
    posterior_cases,
    estimating_cases,
    goodness_cases,
    window_cases,
    table_cases,
    margin_cases,
    chain_cases,
    reweighting_cases,
    fourier_cases,
    sampling_cases,
    gibbs_cases,
    certificate_cases,
    closed_form_cases,
    process_cases,
    textbook_cases,
)
PACKAGES = (
    "python-flint",
    "numpy",
    "scipy",
    "mpmath",
    "cvxpy",
    "statsmodels",
    "ebal",
    "entropy-pooling",
)
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def lines(filters):
    def wanted(work):
        return not filters or any(word in work for word in filters)

    found = re.search("model name.*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = found[1] if found else platform.machine()
    yield f"Measured on {os.cpu_count()} cores ({processor}), Python {platform.python_version()},"
    yield ", ".join(f"{package} {version(package)}" for package in PACKAGES) + "."
    yield "\n| work | time | baseline | its time | ratio | target |\n|---|---|---|---|---|---|"
    yield from (row(case) for group in GROUPS for case in group() if wanted(case.work))
    yield "\n| work | peak memory of the process |\n|---|---|"
    for work, statement in MEMORY.items():
        if wanted(f"memory of {work}"):
            size = peak_memory(statement)
            yield f"| {work} | {size} MiB{' MISSED' * (size >= 1024)} |"
    if wanted("growth in N"):
        yield "\n| work | N | time | peak memory |\n|---|---|---|---|"
        yield from growth_rows()
    if wanted("estimates of cost"):
        yield ""
        yield from estimate_rows()
    if wanted("ordinary requests"):
        yield ""
        yield from ordinary_rows()


def main(filters):
    tables = ""
    for line in lines(filters):
        print(line, flush=True)
        tables += line + "\n"
    if not filters:
        before, start, _, end, after = re.split("(<!-- .* -->\n)", PAGE.read_text("utf-8"))
        PAGE.write_text(f"{before}{start}{tables}\n{end}{after}", "utf-8")
    return "MISSED" in tables


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
