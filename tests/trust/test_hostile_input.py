"""Whatever is typed, the outcome is a result or an em.Error, within bounded time and memory."""

import os

import fuzzing
import pytest

import exactmaxent as em

EXAMPLES = int(os.environ.get("EXAMPLES", "50"))


@pytest.mark.parametrize(
    ("kind", "share"),
    [
        ("formulas", 0.6),
        ("problem_files", 4),
        ("model_files", 4),
        ("keywords", 1),
        ("keys", 1),
        ("flags", 1),
        ("arguments", 6),
    ],
)
def test_only_results_and_our_errors_come_out(kind, share):
    assert list(fuzzing.faults(kind, 0, int(share * EXAMPLES) + 1)) == []


def test_the_fuzzer_sees_a_case_that_overruns(monkeypatch):
    monkeypatch.setenv("CASE_SECONDS", "1e-6")
    ((_, outcome),) = fuzzing.faults("formulas", 0, 1)
    assert outcome.startswith("exit status -")


def test_numbers_too_long_to_print_or_to_enclose_are_refused():
    with pytest.raises(em.EmptySetError, match="multiple of a huge"):
        em.expoc(em.Problem(q=[1, 1], where="p1 == 1e-5000"), 4)
    with pytest.raises(em.TooExpensiveError, match="could not be proved"):
        em.expoc(em.Problem(q=[1, 3], gibbs="9^70000"), 4)


def test_a_ball_with_a_huge_exponent_prints_to_fixed_places():
    total = em.partition(em.Problem(q=[1, 1], gibbs="p1 + 1e308"), 4, digits=5)
    assert "e+" in f"{total:.3f}"
