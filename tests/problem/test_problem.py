from fractions import Fraction

import numpy as np
import pytest
import sympy

import exactmaxent as em


def test_defaults():
    assert em.Problem(q=[9, 3, 3, 1]).x == {"x": (1, 2, 3, 4)}
    assert em.Problem(x=[5, 7]).q == (Fraction(1, 2),) * 2
    assert em.Problem(q=[9, 3, 3, 1]).q[0] == Fraction(9, 16)


def test_rounded_probabilities_are_not_silently_altered():
    with pytest.raises(em.InputError, match=r"sums to 0.99, not 1.*q = \[1, 1, 1\]"):
        em.Problem(q=[0.33, 0.33, 0.33])
    assert em.pmf(em.Problem(q=[33, 33, 33]), (1, 1, 2)) == Fraction(4, 27)


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_floats_that_sum_to_1_up_to_rounding_are_normalised(kind):
    weights = np.exp(np.arange(50, dtype=kind) / 7)
    assert sum(em.Problem(q=weights / weights.sum()).q) == 1


def test_decimals_get_no_such_allowance():
    with pytest.raises(em.InputError, match="sums to"):
        em.Problem(q=["0.3333333333333333"] * 3)


def test_values_may_be_irrational():
    assert em.Problem(x=[0, "sqrt(4)", sympy.sqrt(2), "log(3)"]).x == {
        "x": (0, 2, "2^(1/2)", "log(3)")
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs q, urn, x or axes"),
        ({"q": [0.5, -0.5, 1]}, "Entry 2 of q is -0.5, but it cannot be negative"),
        ({"q": [0.5, float("nan")]}, "Entry 2 of q is nan"),
        ({"q": [0, 0]}, "Every entry of q is 0"),
        ({"q": []}, "q is empty"),
        ({"q": 3}, "must be a list"),
        ({"q": {1, 2}}, "must be a list"),
        ({"q": np.ones((2, 2))}, "not a finite rational"),
        ({"q": [1, 1], "x": [1, 2, 3]}, "q has 2, x has 3"),
        ({"x": {"a": [1, 2], "b": [1]}}, "a has 2, b has 1"),
        ({"x": {"n": [1, 2]}, "where": "E[n] > 1"}, "is a column, and also"),
        ({"x": {"p1": [1, 2]}, "where": "E[p1] > 1"}, "is a column, and also"),
        ({"x": ["heads", "tails"], "where": "E[x] > 0"}, "'heads', which is text"),
        ({"x": [1, "heads"]}, "Entry 2 of x is 'heads'"),
        ({"x": ["sqrt(-1)", 1]}, "not a real number"),
        ({"x": [1, None]}, "Entry 2 of x"),
        ({"x": range(10**12)}, "limit"),
        ({"x": [1, 2], "were": "p1 > 0"}, "Did you mean 'where'"),
        ({"x": [1, 2], "where": 3}, "must be a formula"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(em.InputError, match=message):
        em.Problem(**arguments)


@pytest.mark.parametrize("counts", [(1, 2), (1, -1, 3, 0), (1, 0.5, 0, 0), 5])
def test_bad_counts(example, counts):
    with pytest.raises(em.InputError, match=r"[Cc]ount"):
        em.pmf(example, counts)


def test_a_problem_is_immutable(example):
    with pytest.raises(AttributeError):
        example.law = None


@pytest.mark.parametrize(
    "text",
    [
        b'q = [0.13, 0.09, 0.42, 0.36]\nx = [1, 2, 3, 4]\nwhere = "E[x] == 3.2"\n',
        b'\xef\xbb\xbf# A title\r\n\r\nQ = [13, 9, 42, 36]\r\nWhere = ["E[x]=3.2"]\r\n',
        b'q = "0.13; 0.09; 0.42; 0.36"\nwhere = "E[x] == 3.2"\n[x]\nx = "1 2 3 4"\n',
    ],
)
def test_a_file_as_people_type_it(tmp_path, example, text):
    (tmp_path / "problem.toml").write_bytes(text)
    assert em.Problem.load(tmp_path / "problem.toml") == example


def test_a_file_keeps_long_decimals_and_reads_floats_as_python_does(tmp_path):
    (tmp_path / "p.toml").write_text(
        f"q = {[1 / 3] * 3}\nx = [0.12345678901234567890123, 1e-400, 2]"
    )
    problem = em.Problem.load(tmp_path / "p.toml")
    assert problem.q == (Fraction(1, 3),) * 3
    assert problem.x["x"] == (Fraction("0.12345678901234567890123"), Fraction(1, 10**400), 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"q = [1/2, 1/2]", "line 1.*quotes"),
        (b"q = [1, 1]\nwehre = 'p1 > 0'", "Did you mean 'where'"),
        (b"q = [1, 1]\nQ = [1, 2]", "twice"),
        (b"[x]\na = [1, 2]\nwhere = 'p1 > 0'", "Move it above"),
        (b"q = [nan, 1]", "Entry 1 of q"),
        (b"q = " + b"[" * 5000, "nested"),
        ("q = [1, 1]".encode("utf-16"), "UTF-8"),
        (b"", "needs q, urn, x or axes"),
        ("q =\xa0[1, 1]".encode(), r"in 'q =\\xa0"),
        (b"q = 0x" + b"f" * 5000, "a huge int"),
        (b"q = [.5, .5]", "as in 0.5"),
        (b"q = [1, 1]\nwhere = 'p1 > 0'\nwhere = 'p2 > 0'", "go in a list"),
        (b"x = ['1:6']\nwhere = 'E[x] > 3'", r"write 1,2,\.\.\.,6"),
    ],
    ids=range(13),
)
def test_a_bad_file_names_its_cause(tmp_path, text, message):
    (tmp_path / "p.toml").write_bytes(text)
    with pytest.raises(em.InputError, match=message):
        em.Problem.load(tmp_path / "p.toml")


def test_a_missing_file(tmp_path):
    with pytest.raises(em.InputError, match="Cannot read"):
        em.Problem.load(tmp_path / "absent.toml")
