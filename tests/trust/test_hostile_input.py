"""Whatever is typed, the outcome is a result or an em.Error, within bounded time and memory."""

import os

import fuzzing
import pytest

EXAMPLES = int(os.environ.get("EXAMPLES", "150"))


@pytest.mark.parametrize(
    ("kind", "share"),
    [("formulas", 0.3), ("problem_files", 2), ("model_files", 2), ("arguments", 3)],
)
def test_only_results_and_our_errors_come_out(kind, share):
    assert list(fuzzing.faults(kind, 0, int(share * EXAMPLES) + 1)) == []


def test_the_fuzzer_sees_a_case_that_overruns(monkeypatch):
    monkeypatch.setenv("CASE_SECONDS", "1e-6")
    ((_, outcome),) = fuzzing.faults("formulas", 0, 1)
    assert outcome.startswith("exit status -")
