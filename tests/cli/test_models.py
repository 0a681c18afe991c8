import json
import shlex
from pathlib import Path

import pytest

MODELS = shlex.quote(str(Path(__file__).parents[2] / "examples" / "models"))
COIN = '--x 0,1 --where "p1 >= 3/5"'


@pytest.mark.parametrize("name", ["lprojection", "posterior", "derive"])
def test_a_sample_stands_for_its_counts(command, name):
    counted = command(f"{name} {MODELS}/zero-mean.toml --counts 3,1,0")
    assert counted[0] == 0
    assert command(f"{name} {MODELS}/zero-mean.toml --sample -1,1,-1,-1") == counted


def test_flags_give_the_same_finite_model_as_a_file(command):
    flags = "--candidate 1,1 --candidate 3,1 --candidate 1,3 --prior 2,1,1"
    question = '--counts 2,0 --event "p1 > 1/2" --exact --format json'
    status, out, _ = command(f"posterior {flags} {question}")
    assert status == 0 and json.loads(out)["rows"][0]["probability"] == "1/2"
    assert command(f"posterior {MODELS}/three-coins.toml {question}")[1] == out


@pytest.mark.parametrize(("alpha", "mean"), [("2", "5/8"), ("3,1", "3/4")])
def test_alpha_is_one_number_or_a_list(command, alpha, mean):
    assert mean in command(f"posterior --x 0,1 --alpha {alpha} --counts 3,1 --exact")[1]


def test_the_posterior_lists_its_modes_or_says_why_not(command):
    assert "MAP: p1,0.750" in command("posterior --x 0,1 --counts 3,1 --digits 3 --format csv")[1]
    status, out, _ = command("posterior --x 0,1 --alpha 1/2 --counts 3,0")
    assert status == 0 and "no maximum" in out


def test_the_exit_status_is_the_verdict(command):
    assert command(f"verify blln {COIN} --r 1,1 -n 10 --seed 3")[0] == 0
    assert command('verify bst --x 0,1 --r 1,1 --event "p1 == 1/4" -n 10 --format json')[0] == 1


@pytest.mark.parametrize("line", ["posterior --counts 6,4", "verify blln --r 1,1 -n 10"])
def test_a_plot_is_written(command, line, tmp_path):
    assert command(f"{line} {COIN} --plot {tmp_path / 'plot.svg'}")[0] == 0
    assert "<svg" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"posterior {COIN}", "--counts"),
        ("lprojection --sample 1,1", "no model"),
        ("derive --q 1,1 --counts 1,1", "no --q"),
        ("verify sanov --q 1,1 --alpha 2", "--alpha belongs to a model"),
        (f"verify bln {COIN} --r 1,1", "Did you mean 'blln'"),
    ],
)
def test_a_mistake_is_explained(command, line, message):
    status, out, err = command(line)
    assert (status, out) == (2, "") and message in err
