"""The notebooks give their committed outputs. `python -m notebooks` refreshes them."""

import csv
import re
from io import BytesIO

import nbformat
import pytest
from PIL import Image
from statsmodels.datasets import strikes

import exactmaxent as em
from notebooks.execution import FOLDER, NOTEBOOKS, executed
from notebooks.images import PICTURE, picture

ROOT = FOLDER.parent
PAPERS = ROOT / "docs" / "mathematics" / "papers.md"


def without_image_bytes(notebook):
    """The file's lines. Pixels vary with fonts and matplotlib, so only an image's place counts."""
    return re.sub(r'("image/png": )".*"', r"\1", nbformat.writes(notebook)).splitlines()


def prose(path):
    if path.suffix == ".md":
        return path.read_text("utf-8")
    cells = nbformat.read(path, as_version=4).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_gives_its_committed_outputs(path):
    committed = without_image_bytes(nbformat.read(path, as_version=4))
    assert without_image_bytes(executed(path)) == committed, "Run python -m notebooks."


def test_the_index_lists_every_notebook():
    listed = re.findall(r"\]\((.*?\.ipynb)\)", prose(FOLDER / "README.md"))
    assert listed and listed == [path.name for path in NOTEBOOKS]


@pytest.mark.parametrize(
    "page", [*NOTEBOOKS, FOLDER / "README.md", PAPERS], ids=lambda path: path.name
)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", prose(page)):
        assert (page.parent / file).exists()
        assert not anchor or anchor in anchors(page.parent / file)


def test_the_map_of_the_papers_has_every_verdict_and_only_public_names():
    verdicts = re.findall(r"\]\((#.*?)\)", prose(ROOT / "proofs" / "README.md"))
    assert set(re.findall(r"proofs/README\.md(#.*?)\)", prose(PAPERS))) == set(verdicts)
    assert set(re.findall(r"`(\w+)\(", prose(PAPERS))) <= {*em.__all__, "H", "I"}  # formulas


def test_the_picture_can_be_drawn_and_is_small():
    assert Image.open(BytesIO(picture())).size == Image.open(PICTURE).size
    assert PICTURE.stat().st_size < 80_000


def test_the_strikes_are_those_of_statsmodels():
    _, *rows = csv.reader((ROOT / "examples/data/strikes.csv").read_text("utf-8").splitlines())
    assert [list(map(float, row)) for row in rows] == strikes.load_pandas().data.values.tolist()
