"""The article's checks pass, its files are current and compile, and it agrees with Coq's."""

import ast
import math
import os
import re
import shutil
from pathlib import Path

import pytest
import sympy
from scipy.stats import entropy, multinomial

import exactmaxent as em
from proofs import article, blocks
from proofs.__main__ import build, compile_article
from proofs.formal.audit import LIBRARY, statements

FOLDER = Path(article.__file__).parent


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proofs")
    build(folder)
    return folder


@pytest.mark.parametrize("name", ["article.tex", "README.md"])
def test_the_committed_files_are_current(built, name):
    fresh, committed = ((folder / name).read_text("utf-8") for folder in (built, FOLDER))
    assert fresh == committed, "Run make proofs, and commit the result."


@pytest.mark.skipif(not (shutil.which("pdflatex") or os.environ.get("CI")), reason="no pdflatex")
def test_the_article_compiles(built):
    assert compile_article(built) == []


def test_every_claim_is_in_the_article():
    settled = {section.name for section in article.sections() if section.claim}
    assert settled == {path.stem for path in FOLDER.glob("claims/[a-z]*.py")}


def test_every_table_figure_and_source_is_referred_to():
    text = article.latex()
    shown = set(re.findall(r"\\label\{((?:tab|fig):.*?)\}", text))
    assert shown == set(re.findall(r"\\ref\{((?:tab|fig):.*?)\}", text))
    cited = {key for keys in re.findall(r"\\cite\{(.*?)\}", text) for key in keys.split(", ")}
    assert cited == set(re.findall(r"@\w+\{(\w+),", (FOLDER / "references.bib").read_text("utf-8")))


def test_the_article_names_exactly_the_theorems_of_the_coq_library():
    named = set(re.findall(r"\\coq\{(\w+)\}", article.latex()))
    sources = "".join(path.read_text("utf-8") for path in LIBRARY.glob("*.v"))
    proved = dict(re.findall(r"^Theorem (\w+) : ([A-Z]\w*)\.$", sources, re.M))
    assert proved == statements()
    # The other two only confirm that the formal definitions mean what they should.
    assert named | {"total_probability", "possible_sizes"} == set(proved)


def test_the_manual_lists_exactly_the_theorems_of_the_coq_library():
    page = (FOLDER.parent / "docs" / "mathematics" / "formal.md").read_text("utf-8")
    cells = "".join(re.findall(r"^\| (`.*?) \|", page, re.M))
    assert set(re.findall(r"`(\w+)`", cells)) == set(statements())


def test_a_false_or_unproved_step_stops_the_build():
    x = sympy.Symbol("x", real=True)
    with pytest.raises(em.FalseStepError):
        blocks.computation("There are five types.", em.count(em.Problem([1, 1]), 3) == 5)
    with pytest.raises(em.FalseStepError):
        blocks.identity("square", (x + 1) ** 2, "==", x**2 + 1)
    with pytest.raises(em.FalseStepError, match="could not be checked"):
        blocks.identity("unknown", sympy.Function("f")(x), ">=", 0)


def test_verify_tabulates_the_bounds_that_coq_proves():
    """Each bound is read from Statements.v, and evaluated from the plain definitions."""
    q, n, radius = (0.5, 0.3, 0.2), 100, 0.285
    problem = em.Problem(q=q, x=[0, 1, 2], where="E[x] >= 1")
    types = [(n - b - c, b, c) for c in range(n + 1) for b in range(max(0, n - 2 * c), n - c + 1)]
    mass = sum(multinomial.pmf(types, n, q))
    least = float(em.iprojection(problem).divergence)
    values = {
        "INR n": n,
        "INR m": 3,
        "divergence m r q": least,
        "delta": min(entropy(c, q) for c in types) - least,
        "mass m q Pi n": mass,
        "rate m q Pi n": -math.log(mass) / n,
        "radius": radius,
    }
    source = (LIBRARY / "Statements.v").read_text("utf-8")

    def stated(name, pattern):
        (formula,) = re.findall(pattern, source.split(f"Definition {name} ")[1].split("\n\n")[0])
        for words, value in values.items():
            formula = formula.replace(words, f"({value})")
        return float(sympy.sympify(formula, {"m": 3}))

    def row(claim, **options):
        return em.verify(claim, problem, [n], **options).rows[0]

    values["slack m n"] = stated("slack", r":= (.*)\.")
    slack = stated("Sanov_bound", r"- delta\) <= (.*)\.")
    single = row("wallis-jaynes")
    pairs = [
        (row("maxprob").bound, stated("Maxprob_bound", r"<= (.*)\.")),
        (row("expoc").bound, stated("Expoc_bound", r"<= (.*)\.")),
        (row("clln", radius=radius).lower, stated("Conditional_bound", r"\n  (1 - .*)")),
        (row("sanov").lower, least - slack),
        (row("sanov").upper, least + values["delta"] + slack),
        (single.upper, float(single.divergence) + stated("One_type_rate", r"<= d \+ (.*)\.")),
    ]
    assert 0.1 < pairs[2][1] < 0.999
    for shown, proved in pairs:
        assert float(shown) == pytest.approx(proved, rel=1e-5)


def test_the_proofs_use_only_public_names():
    for path in FOLDER.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("exactmaxent"):
                assert node.module == "exactmaxent", path
                assert {alias.name for alias in node.names} <= set(em.__all__), path
