import pytest

import exactmaxent as em

COIN = '--q 1-a,a --x 0,1 --where "E[x] >= u"'


def test_any_command_sweeps_into_one_table(command):
    line = f"probability {COIN} --parameter a=1/2,1/4 --parameter u=1 -n 1,2 --exact --format csv"
    status, out, _ = command(line)
    rows = [row.rsplit(",", 1)[0] for row in out.split()]
    assert (status, rows) == (0, ["a,n,probability", "0.50,1,1/2", "0.50,2,1/4", *rows[3:]])
    assert rows[4] == "0.25,2,1/16" and command(f"{line} --jobs 2")[1] == out
    model = '--x 0,1 --where "E[x] >= u" --counts 1,1 --parameter u=0,3/4 --digits 2 --format csv'
    assert command(f"lprojection {model}")[1].split()[2].startswith("0.75,0.25,0.75,")


def test_the_rate_has_a_table_and_a_plot(command, tmp_path):
    values = "--parameter a=0.5 --parameter u=0.5,0.6,...,1"
    status, out, _ = command(
        f"rate {COIN} {values} --digits 4 --format csv --plot {tmp_path}/r.svg"
    )
    assert (status, out.split("\n")[0]) == (0, "u,I,lambda1,log Z,H")
    assert out.split("\n")[3::3] == ["0.7,0.08228,0.8473,0.5108,0.6109", "1.0,0.6931,,,0"]
    assert r"\log Z" in (tmp_path / "r.svg").read_text()


def test_a_flag_changes_one_parameter_of_a_file(command, tmp_path):
    path = tmp_path / "coin.toml"
    path.write_text('q = ["1 - a", "a"]\nwhere = "p2 >= u"\nparameters = {a = 0.5, u = 1}')
    assert " 1/9 " in command(f"probability {path} -n 2 --exact --parameter a=1/3")[1]
    assert "Unknown parameter 'b'" in command(f"probability {path} -n 2 --parameter b=1/3")[2]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--parameter a=0.5", "Unknown name 'u'"),
        ("--parameter a", "takes a name and its values"),
        ("--parameter a=0.5,u=1", "Repeat the flag"),
        ("--parameter a=0 --parameter a=1", "gives 'a' twice"),
        ("--parameter a=0.5,-1 --parameter u=1", "exactmaxent: At a = -1: Entry 2 of q is a = -1"),
        ("--parameter a=0.5 --parameter u=0,1 --plot a.png", "at one value of each"),
    ],
)
def test_a_faulty_parameter_gets_one_message(command, flags, message):
    status, out, err = command(f"expoc {COIN} -n 2 {flags}")
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err


def test_the_weights_of_a_test_take_parameters_and_need_no_column(command):
    line = "multinomial-test --counts 0=3,5=4,7=5 --exact --format csv --weights"
    status, out, _ = command(f"{line} b+x --parameter b=1")
    assert (status, out) == command(f"{line} 1,6,8")[:2] and status == 0
    assert command(f"{line} b+x --parameter b=1,2")[0] == 0
    assert "Unknown parameter 'c'" in command(f"{line} b+x --parameter b=1 --parameter c=1")[2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("multinomial-test --counts 3,4 --weights b+x", "or with --parameter"),
        ("multinomial-test --counts 3,4 --q exp(-x)", "Give a formula as weights"),
        ("count --x 1,2 -n 3 --q exp(-x)", "Give a formula as weights"),
        ("sample --q 1,2 -n 3 --seed abc", "Write it as a whole number"),
        ("multinomial-test --counts 3,4 --q 1,1 --gibbs E[x]^2", "Gibbs"),
        ("multinomial-test --counts 3,1,1,4 --chain 0.9,0.1;0.2,0.8", "does not apply to a chain"),
    ],
)
def test_a_misplaced_law_or_value_is_told_where_it_goes(command, line, message):
    status, out, err = command(line)
    assert (status, out) == (2, "") and message in err


def test_dots_continue_a_progression_in_any_list(command):
    line = 'probability --x 1,2,3,...,12 --where "max(n) >= 2" -n 1,3,...,5 --exact --format csv'
    assert [row.split(",")[1] for row in command(line)[1].split()[1:]] == ["0", "17/72", "89/144"]
    assert em.Problem(q=[0.1, 0.2, ..., 0.4]).q == em.Problem(q=[1, 2, 3, 4]).q
    assert em.Problem(x=["yes", "...", "no"]).size == 3


@pytest.mark.parametrize(
    "values",
    ["1,...,6", "1,2,4,...,16", "a,b,...,z", "1,2,3...,6", "1,2,...", "1,3,…,6", "1,2,...,1e9"],
)
def test_dots_that_are_no_progression_are_refused(command, values):
    status, out, err = command(f"count --x {values} -n 2")
    assert (status, out, err.count("\n")) == (2, "", 1)


def test_labels_with_commas_are_quoted_among_the_choices(command):
    line = "count --chain '0.5,0.5;0.5,0.5' -n 2 --where \"n['H'] > 0\""
    assert "'1, 1', '1, 2'" in command(line)[2]
