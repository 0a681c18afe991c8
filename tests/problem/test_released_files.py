"""Files of version 0.2.0 open unchanged, and its exports keep their fields and values.

`released/answers.json` has what that version printed for each command, run in that folder.
"""

import csv
import json
from fractions import Fraction
from pathlib import Path

import pytest

import exactmaxent as em
from exactmaxent.cli import run

FOLDER = Path(__file__).with_name("released")
ANSWERS = json.loads((FOLDER / "answers.json").read_text(encoding="utf-8"))
ADDED = "limit of Tsallis", "p-value"  # the last new row of `rivals`, and column of `estimate`


@pytest.mark.parametrize(
    "path",
    [p for p in sorted(FOLDER.glob("*.toml")) if b"\n# (" in p.read_bytes()],
    ids=lambda p: p.name,
)
def test_a_file_gives_the_numbers_that_its_last_line_records(path):
    subject = (em.Model if path.name.startswith("model") else em.Problem).load(path)
    if isinstance(subject, em.Model):
        found = subject.problem.x, subject.candidates, subject.prior, subject.alpha
        found += (em.count(subject.problem, 12),)
    else:
        found = subject.x, subject.q, subject.urn, subject.add, em.probability(subject, 12)
    assert path.read_text(encoding="utf-8").splitlines()[-1] == f"# {found}"
    assert subject.letters is None


def assert_kept(old, new):
    """Fields may be added, wording and the method may change, and enclosures need only overlap."""
    assert type(new) is type(old)
    if isinstance(old, list):
        assert len(new) == len(old) or any(added in str(new[-1]) for added in ADDED)
        for pair in zip(old, new, strict=False):
            assert_kept(*pair)
    elif not isinstance(old, dict):
        assert new == old
    elif old.keys() == {"decimal", "lower", "upper"}:
        assert new.keys() == old.keys() and new["decimal"] == old["decimal"]
        assert all(
            Fraction(a["lower"]) <= Fraction(b["upper"]) for a, b in ((old, new), (new, old))
        )
    else:
        assert old.keys() <= new.keys()
        if "standard error" in old:  # a float, of which 0.2.0 printed more digits than were asked
            assert float(new["standard error"]) == pytest.approx(float(old["standard error"]))
        for key in old.keys() - {"title", "notes", "method", "standard error"}:
            assert_kept(old[key], new[key])


@pytest.mark.parametrize("line", ANSWERS)
def test_a_command_prints_what_it_did(line, capsys, monkeypatch):
    monkeypatch.chdir(FOLDER)
    assert run(line.split()) == 0
    printed = capsys.readouterr().out
    if line.endswith("json"):
        assert_kept(ANSWERS[line], json.loads(printed))
    else:
        old, new = (list(csv.DictReader(text)) for text in (ANSWERS[line], printed.splitlines()))
        assert printed.startswith(ANSWERS[line][0])  # new columns come last
        assert_kept(old, new)
