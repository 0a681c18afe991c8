import os
import re
import shutil
import subprocess

import pytest
from hypothesis import HealthCheck, settings

import exactmaxent as em

# Seeded, so that every run tests the same problems. EXAMPLES=5000 runs a long campaign.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("EXAMPLES", "50")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


class Clock:
    """Stands in for the time. It moves on by `tick` seconds whenever it is read."""

    def __init__(self):
        self.now, self.tick = 0.0, 1e-3

    def __call__(self):
        self.now += self.tick
        return self.now


@pytest.fixture
def clock(monkeypatch):
    """The only clock that budgets read. With `clock.tick = 0`, no time ever runs out."""
    fake = Clock()
    monkeypatch.setattr("exactmaxent.budget.monotonic", fake)
    return fake


@pytest.fixture
def example():
    return em.Problem(q=[0.13, 0.09, 0.42, 0.36], x=[1, 2, 3, 4], where="E[x] == 3.2")


@pytest.fixture
def die():
    return em.Problem(x=range(1, 7), where="E[x] == 4.5")


@pytest.fixture
def compile_latex(tmp_path):
    """Compiles a document, and fails on an error or an overfull line."""
    if shutil.which("pdflatex") is None:
        assert not os.environ.get("CI"), "CI must install pdflatex"
        pytest.skip("pdflatex is not installed")

    def run(source):
        (tmp_path / "main.tex").write_text(source, encoding="utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "main.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout[-1500:]
        assert re.findall(r"Overfull.*", done.stdout) == []

    return run
