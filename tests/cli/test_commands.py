import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from exactmaxent.cli import arguments
from exactmaxent.theorems import published

EXAMPLE = shlex.quote(str(Path(__file__).parents[2] / "examples" / "grendar.toml"))


def test_reproduce_agrees_with_every_published_cell(command, tmp_path, compile_latex):
    status, out, _ = command(f"reproduce --out {tmp_path / 'out'}")
    assert status == 0
    assert "101 of 101 published cells" in out
    assert out.count("refuted") == 2 and "41/55 at n = 2, 0.60059 at n = 4000" in out
    assert " 1000  53734  0.0830  0.0700  0.4110  0.4360  0.0790  0.1460  0.2710  0.5040" in out
    assert "   10  0.0721  0.0736  0.4365  0.4178  0.0701  0.1510  0.2877  0.4912" in out
    assert json.loads((tmp_path / "out" / "results.json").read_text())["passed"] is True
    for name in ("report.tex", "derivation.tex"):
        compile_latex((tmp_path / "out" / name).read_text())


def test_reproduce_reports_a_mismatch_and_keeps_its_own_value(command, monkeypatch):
    monkeypatch.setitem(published.EXPOC, 50, published.EXPOC[50].replace("0.0806", "0.0807"))
    status, out, _ = command("reproduce")
    assert status == 1
    assert "Table II, row 50, p1: computed 0.0806, published 0.0807." in out


def test_reproduce_refuses_a_folder_that_is_a_file(command, tmp_path):
    (tmp_path / "taken").write_text("mine")
    assert command(f"reproduce --out {tmp_path / 'taken'}")[:2] == (2, "")
    assert (tmp_path / "taken").read_text() == "mine"


@pytest.mark.parametrize("name", [name for name in arguments.COMMANDS if name != "reproduce"])
@pytest.mark.parametrize("style", ["text", "json", "csv", "latex"])
def test_the_example_in_each_help_text_runs_in_each_format(command, name, style, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    example = arguments.COMMANDS[name].example.replace("--document", "")
    status, out, err = command(f"{name} {example} --format {style}")
    assert status == 0
    noted = name in ("rate", "posterior", "moment-test", "estimate", "regress", "transitions")
    assert bool(err) == (noted and style == "csv")  # CSV has no place for notes
    assert json.loads(out)["rows"] if style == "json" else out.count("\n") >= 2


def test_numbers_are_decimals_unless_exact(command):
    assert command(f"probability {EXAMPLE} -n 10,7 --digits 4 --format csv")[1].splitlines()[
        1:
    ] == [
        "10,0.1137,generating-function",
        "7,0,generating-function",
    ]
    assert "555355165286961/4882812500000000" in command(f"probability {EXAMPLE} -n 10 --exact")[1]


def test_flags_state_a_problem_or_change_a_file(command):
    out = command(
        "maxprob --x -1,0,1 --x y=1,0,1 --where 'E[x] == 0' "
        "--where '-E[y] == -1/2' -n 8 --format csv"
    )[1]
    assert out.splitlines()[1].startswith("8,2,4,2,1,")
    assert "10,1,1,3,5,1," in command(f"maxprob -n 10 {EXAMPLE} --q 1,1,1,1 --format csv")[1]


def test_exit_status_follows_the_verdict(command):
    assert command("verify maxprob --x '0,1,sqrt(2)' --where 'E[x] == 1'")[0] == 1
    assert command("verify maxprob --x 0,1,2 --where 'p2^2 == p1*p3' -n 3")[0] == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"expoc {EXAMPLE} -n 10,7", "multiple of 5"),
        (f"expoc {EXAMPLE} -n 1e12 --exact", "would take"),
        (f"expoc {EXAMPLE} -n 10 --exact --digits 3", "contradict"),
        (f"expoc {EXAMPLE} -n 10 --digts 3", "Did you mean '--digits'"),
        (f"expoc {EXAMPLE} -n 10 --digits 0", "digits is 0"),
        (f"expoc {EXAMPLE} -n -5", "n is -5"),
        (f"expoc {EXAMPLE}", "required: -n"),
        (f"types {EXAMPLE} -n 1e9", "--limit"),
        ("exopc", "Did you mean 'expoc'"),
        ("expoc -n 10", "problem file"),
        ("expoc absent.toml -n 10", "Cannot read"),
        ("expoc --q 0.5,0.4 -n 10", "sums to 0.9"),
        ("expoc --x 1,2 --x 3,4 -n 10", "twice"),
        ("partition --x -1,1 --gibbs E[x]^2 --gibbs E[x] -n 4", "--gibbs is given twice"),
    ],
)
def test_bad_input_gives_one_message_and_no_output(command, line, message):
    status, out, err = command(line)
    assert (status, out) == (2, "")
    assert message in err and err.count("\n") == 1


def test_a_plain_question_imports_no_heavy_library():
    script = (
        "import sys; from exactmaxent.cli import run; run(sys.argv[1:]);"
        "print([m for m in ('sympy', 'numpy', 'scipy', 'mpmath') if m in sys.modules])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "expoc", *shlex.split(EXAMPLE), "-n", "1000"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "0.0825103982297458" in done.stdout
    assert done.stdout.endswith("[]\n")
