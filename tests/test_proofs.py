"""The article's checks pass, its committed files are current, and it compiles."""

import ast
import os
import shutil
from pathlib import Path

import pytest

import exactmaxent as em
from proofs import article
from proofs.__main__ import build, compile_article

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


@pytest.mark.skipif(not (shutil.which("pdflatex") or os.environ.get("CI")), reason="needs pdflatex")
def test_the_article_compiles(built):
    assert compile_article(built) == []


def test_every_claim_is_in_the_article():
    assert set(article.CLAIMS) == {path.stem for path in FOLDER.glob("claims/[a-z]*.py")}


def test_no_formula_falls_back_to_prose():
    steps = [step for claim in article.CLAIMS.values() for step in claim.proof().steps]
    assert {step.status for step in steps if list(step.formulas())} == {"checked"}


def test_the_proofs_use_only_public_names():
    for path in FOLDER.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("exactmaxent"):
                assert node.module == "exactmaxent", path
                assert {alias.name for alias in node.names} <= set(em.__all__), path
