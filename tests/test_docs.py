"""The examples in the README and docs/ give the output shown there."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

import exactmaxent as em
from exactmaxent.cli import run
from exactmaxent.finite import counts, modes, sampling, sums
from exactmaxent.inference.contingency import independence
from exactmaxent.inference.goodness import extreme_types

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [block for page in PAGES for block in pattern.findall(page.read_text("utf-8"))]


def files(pattern):
    return [path.read_text("utf-8") for path in sorted(ROOT.glob(pattern))]


def is_model(text):
    return bool(re.search(r"^(alpha|candidates) *=", text, re.MULTILINE))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if ">>>" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_python_examples(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = page.read_text("utf-8").replace("\n```\n", "\n\n")  # a closing fence ends the output
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


@pytest.mark.parametrize(
    "example",
    [text for block in blocks("console") for text in block.split("$ exactmaxent ")[1:]],
    ids=lambda text: text[:30],
)
def test_console_examples(example, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    line, _, expected = example.partition("\n")
    run(shlex.split(line))
    assert capsys.readouterr().out == expected


@pytest.mark.parametrize(
    "text", [text for text in blocks("toml") if not is_model(text)] + files("examples/*.toml")
)
def test_problem_files_load_and_have_types(text, tmp_path):
    (tmp_path / "problem.toml").write_text(text, "utf-8")
    assert em.count(em.Problem.load(tmp_path / "problem.toml"), 20) > 0


@pytest.mark.parametrize("text", [*filter(is_model, blocks("toml")), *files("examples/models/*")])
def test_model_files_load_and_have_a_projection(text, tmp_path):
    (tmp_path / "model.toml").write_text(text, "utf-8")
    model = em.Model.load(tmp_path / "model.toml")
    assert em.lprojection(model, [1] * model.size).proved


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_each_public_name_once():
    page = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert sorted(re.findall(r"^\.\. auto\w+:: (\w+)", page, re.MULTILINE)) == em.__all__


def test_the_contents_list_every_page():
    contents = ROOT / "docs" / "contents.md"
    targets = re.findall(r"\]\((.*?)\)", contents.read_text("utf-8"))
    assert set(PAGES) - {(contents.parent / target).resolve() for target in targets} == {contents}


def test_the_table_of_methods_has_exactly_the_routes():
    table = (ROOT / "docs" / "mathematics" / "methods.md").read_text("utf-8").split("\n## ")[1]
    listed, method = [], None
    for first, second in re.findall(r"^\|(.*?)\|(.*?)\|", table, re.MULTILINE)[2:]:
        method = first.strip(" `") or method
        listed += [(method, name) for name in re.findall("`(.*?)`", second)]
    homes = counts, modes, sampling, sums, independence, extreme_types
    assert sorted(listed) == sorted({(r.method, r.name) for home in homes for r in home.ROUTES})
