import json
import pickle
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactmaxent as em
from exactmaxent.cli import run

CHANCES = {"yes": 0.5, "no": 0.4, "blank": 0.1}
VOTE = em.Problem(q=CHANCES, where="p['no'] >= p['yes']")
PLAIN = em.Problem(q=[5, 4, 1], where="p2 >= p1")
MODEL = em.Model(x={"yes": 1, "no": -1, "blank": 0}, where="E[x] <= 0")
PLAIN_MODEL = em.Model(x=[1, -1, 0], where="E[x] <= 0")
FAMILY = em.Family({"yes": 1, "no": -1, "blank": 0}, ["x - t", "x^2 - 0.8"], {"t": 0})
PLAIN_FAMILY = em.Family([1, -1, 0], ["x - t", "x^2 - 0.8"], {"t": 0})
DIE = em.Problem(q=[1, 2, 3, 4, 5, 6], x=range(1, 7))

HOLDERS = {
    "dict": dict,
    "Counter": Counter,
    "series": pd.Series,
    "row": lambda d: pd.DataFrame([d]),
    "column": lambda d: pd.Series(d).to_frame("k"),
    "two columns": lambda d: pd.Series(d).reset_index(),
    "Polars row": lambda d: pl.DataFrame([d]),
    "Polars tally": lambda d: pl.DataFrame({"": list(d), "count": list(d.values())}),
    "flag": lambda d: ",".join(f"{label}={value}" for label, value in d.items()),
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_labels_name_the_letters_and_are_matched_everywhere(hold):
    problem = em.Problem(q=hold(CHANCES), where="n['no'] >= n['yes']")
    assert (problem.letters, problem.q) == (("yes", "no", "blank"), PLAIN.q)
    assert em.probability(problem, 7) == em.probability(PLAIN, 7)
    seen, counts = hold({"blank": 1, "yes": 3}), [3, 0, 1]
    assert em.pmf(problem, seen) == em.pmf(PLAIN, counts)
    assert em.multinomial_test(seen, hold(CHANCES)) == em.multinomial_test(counts, PLAIN.q)
    assert em.ldivergence(hold(CHANCES), seen).bounds() == em.ldivergence(PLAIN.q, counts).bounds()
    post = em.posterior(MODEL, seen)
    assert post.counts == (3, 0, 1)
    assert post.within(seen, 0.5) == em.posterior(PLAIN_MODEL, counts).within(counts, 0.5)
    for labelled, plain in (
        (em.lprojection(MODEL, seen), em.lprojection(PLAIN_MODEL, counts)),
        (FAMILY.lprojection(seen), PLAIN_FAMILY.lprojection(counts)),
    ):
        assert str(labelled.p) == str(plain.p)


def test_the_true_distribution_and_a_reference_are_matched_by_label():
    r = {"blank": 1, "no": 2, "yes": 7}
    labelled, plain = (
        em.verify("blln", m, [5], r=v) for m, v in ((MODEL, r), (PLAIN_MODEL, [7, 2, 1]))
    )
    assert labelled.csv() == plain.csv()
    assert str(FAMILY.maxmaxent(r).p) == str(PLAIN_FAMILY.maxmaxent([7, 2, 1]).p)


@given(st.permutations(range(4)), st.permutations(range(4)), st.permutations(range(4)))
def test_no_order_of_labelled_inputs_changes_the_answer(first, second, third):
    def ordered(values, order):
        return {"abcd"[i]: values[i] for i in order}

    q, x, y = [1, 2, 3, 4], [0, 5, 1, 2], [1, 1, 0, 3]
    columns = {"x": ordered(x, second), "y": pd.Series(ordered(y, third))}
    problem = em.Problem(ordered(q, first), columns, "E[x] >= E[y]")
    plain = em.expoc(em.Problem(q, {"x": x, "y": y}, "E[x] >= E[y]"), 4).counts
    assert dict(zip(problem.letters, em.expoc(problem, 4).counts, strict=True)) == ordered(
        plain, first
    )


def test_a_tally_is_matched_by_label_and_never_by_its_order():
    seen = pd.Series(list("aabbbbbbbc"))
    q = pd.Series({"a": 0.2, "b": 0.7, "c": 0.1})
    for tally in (seen.value_counts(), pl.Series(list(seen)).value_counts(), Counter(seen[::-1])):
        assert em.multinomial_test(tally, q).pvalue == 1
    assert em.multinomial_test(seen.value_counts().sort_index(), list(q)).pvalue == 1
    for counts, chances in ((seen.value_counts(), list(q)), ([2, 7, 1], seen.value_counts())):
        with pytest.raises(em.InputError, match="two ways"):
            em.multinomial_test(counts, chances)


@pytest.mark.parametrize("tally", [Counter, lambda rolls: pd.Series(rolls).value_counts()])
def test_whole_labels_are_values_of_x(tally):
    rolls = tally([6, 2, 6, 3, 2, 6])
    assert em.pmf(DIE, rolls) == em.pmf(DIE, [0, 2, 1, 0, 0, 3])
    assert em.multinomial_test(rolls, DIE.q) == em.multinomial_test([0, 2, 1, 0, 0, 3], DIE.q)
    assert em.Problem(q=rolls, x=range(1, 7)).q == em.Problem(q=[0, 2, 1, 0, 0, 3]).q
    assert em.Problem(q=rolls, x=[2, 3, 6]).letters == (2, 3, 6)
    with pytest.raises(em.InputError, match="Unknown letter '7'"):
        em.pmf(DIE, tally([1, 2, 3, 4, 5, 7]))
    with pytest.raises(em.InputError, match="from 0 or from 1"):
        em.multinomial_test(tally([1, 1, 2]), [1, 2, 1])
    with pytest.raises(em.InputError, match="could mean 1 to 3, or the labels"):
        em.Problem(q=rolls, where="E[x] == 2")


def test_row_numbers_are_not_labels():
    frame = pd.DataFrame({"w": [4, 1, 3, 2], "x": [3, 0, 1, 2]})
    for part in (frame, frame[frame.w > 1], frame.sort_values("w")):
        assert em.Problem(part.w, part[["x"]]) == em.Problem(list(part.w), list(part.x))
    tallied = frame.rename(columns={"w": "count"}).sort_values("x")
    assert em.Problem(tallied["count"], tallied[["x"]]) == em.Problem([1, 3, 2, 4], range(4))
    assert em.pmf(em.Problem(x=[2, 0, 1]), pd.Series([1, 0, 3])) == Fraction(4, 81)
    assert em.Problem(frame.w[::-1], frame.sort_values("x")[["x"]]).x == {"x": (2, 1, 0, 3)}
    with pytest.raises(em.InputError, match="two ways"):
        em.Problem(frame.w, frame.sort_values("x"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: em.pmf(VOTE, {"yes": 1, "noo": 2}), "Unknown letter 'noo'. Did you mean 'no'"),
        (lambda: em.pmf(VOTE, {"a": 1, "b": 2, "c": 3}), "Unknown letter 'a'"),
        (lambda: em.Problem(CHANCES, {"yes": 1, "no": 0}), "no entry for the letter 'blank'"),
        (lambda: em.Problem({"yes": 1}, {"yes": 1, "no": 0}), "Unknown letter 'no'"),
        (lambda: em.Problem(q="a=1,a=2"), "'a' occurs twice"),
        (lambda: em.Problem(q="a=1,2"), "Only some entries"),
        (lambda: em.pmf(VOTE, pd.Series([1, 2, 3], ["yes", "no", "no"])), "'no' occurs twice"),
        (lambda: em.posterior(MODEL, sample=Counter(yes=2, no=1)), "Give it as counts"),
        (lambda: em.posterior(MODEL, sample=["yes", "maybe"]), "maybe"),
    ],
)
def test_labels_that_do_not_fit_are_named(call, message):
    with pytest.raises(em.InputError, match=message):
        call()


def test_candidates_alpha_and_prior_are_matched_by_label():
    plain = em.posterior(em.Model(candidates=[[1, 1], [3, 1]], prior=[1, 2]), [3, 1]).weights
    rows = {"fair": {"h": 1, "t": 1}, "bent": {"t": 1, "h": 3}}
    for candidates in (rows, pd.DataFrame(rows).T):
        model = em.Model(candidates=candidates, prior={"bent": 2, "fair": 1})
        assert model.letters == ("h", "t")
        assert em.posterior(model, sample=list("hthh")).weights == plain
    model = em.Model(x={"t": 0, "h": 1}, alpha={"h": 2, "t": 5})
    assert (model.letters, model.alpha, model.problem.x) == (("h", "t"), (2, 5), {"x": (1, 0)})


def test_frequencies_are_matched_to_rows_or_values():
    frame = pd.DataFrame({"x": [1, 2, 4, 9], "k": [5, 1, 2, 3]}, index=list("abcd"))
    right = em.moment_test(frame, "x - 3", frequencies="k").statistic
    tally = pd.Series(np.repeat(frame.x, frame.k)).value_counts()
    for data, k in (
        (frame, frame.k.sort_values()),
        (frame, dict(frame.k[::-1])),
        (list(frame.x), tally),
    ):
        assert em.moment_test(data, "x - 3", frequencies=k).statistic == right
    frame = frame.reset_index()
    with pytest.raises(em.InputError, match="two ways"):
        em.moment_test(frame, "x - 3", frequencies=frame.k.sort_values())


def test_series_are_paired_by_index_but_a_lag_in_order():
    x, y = pd.Series([1, 5, 2, 7], list("abcd")), pd.Series([2, 3, 4, 4], list("abcd"))

    def statistic(a, b):
        return em.moment_test({"a": a, "b": b}, "a - b").statistic

    assert statistic(x, y[::-1]) == statistic(list(x), list(y))
    assert statistic(x[1:], x[:-1]) == statistic([5, 2, 7], [1, 5, 2])


EQUAL = em.Problem(q=CHANCES, where="p['no'] == p['yes']")
RESULTS = {
    "maxprob": lambda: em.maxprob(VOTE, 6),
    "expoc": lambda: em.expoc(VOTE, 6),
    "covariance": lambda: em.covariance(VOTE, 6),
    "iprojection": lambda: em.iprojection(VOTE),
    "floats": lambda: em.iprojection(VOTE, certify=False),
    "curved": lambda: em.iprojection(em.Problem(q=CHANCES, where="p1*p3 >= 0.1")),
    "urn": lambda: em.iprojection(em.Problem(urn=CHANCES, add=1, where="p2 >= p1"), ratio=1),
    "lprojection": lambda: em.lprojection(MODEL, [3, 1, 1]),
    "posterior": lambda: em.posterior(MODEL, [3, 1, 1]),
    "map": lambda: em.posterior(MODEL, [3, 1, 1]).map,
    "family": lambda: FAMILY.lprojection([3, 1, 1]),
    "family search": lambda: FAMILY.maxmaxent([3, 1, 1], method="search"),
    "family maxprob": lambda: FAMILY.maxprob([3, 1, 1], 5),
    "rivals": lambda: em.rivals(VOTE, 6),
    "derive": lambda: em.derive(VOTE),
    "expansion": lambda: em.expansion(EQUAL),
    "expansion at n": lambda: em.expansion(EQUAL).at(100),
}


@pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)
def test_every_export_shows_the_labels(make):
    result = make()
    for shown in (repr(result), result.json(), result.latex(), result._repr_html_()):
        assert "blank" in shown.replace("['blank']", "")
    assert pickle.loads(pickle.dumps(result)).text() == result.text()


def test_labels_are_escaped():
    result = em.iprojection(em.Problem(q={"<b>$&": 1, "50%_\\x": 1, "=1+1\n": 1, "東京": 1}))
    assert "p[&lt;b&gt;$&amp;]" in result._repr_html_() and "東京" in result._repr_html_()
    assert r"\textrm{50\%\_\textbackslash{}x}" in result.latex()
    assert result.csv().splitlines()[3].startswith(r"p[=1+1\n],")


def test_plots_show_the_labels():
    from matplotlib.figure import Figure

    problem = em.Problem(q={"$a$": 1, "b_$": 2, "c": 3}, where="p1 >= 0.5")
    bars = em.plot_bars(problem, 6, ax=Figure().add_subplot())
    assert [tick.get_text() for tick in bars.get_xticklabels()] == ["$a$", "b_$", "c"]
    simplex = em.plot_simplex(problem, 6, ax=Figure().add_subplot())
    assert {"$a$", "b_$", "c"} <= {text.get_text() for text in simplex.texts}
    for ax in (bars, simplex):
        ax.figure.draw_without_rendering()  # b_$ is no valid mathematics


def test_labels_survive_pickling_and_tell_problems_apart():
    for subject in (VOTE, MODEL, FAMILY):
        assert pickle.loads(pickle.dumps(subject)).letters == ("yes", "no", "blank")
    assert pickle.loads(pickle.dumps(VOTE)) == VOTE and pickle.loads(pickle.dumps(MODEL)) == MODEL
    assert em.Problem(q=CHANCES) != em.Problem(q=PLAIN.q) and PLAIN.letters is None


def test_files_and_flags_take_labels_and_text(tmp_path, capsys):
    where = "E[side == 'left'] >= 1/2"
    (tmp_path / "vote.toml").write_text(
        f'where = "{where}"\n[q]\nyes = 0.5\nno = 0.4\nblank = 0.1\n'
        '[x]\nside = { no = "left", yes = "right", blank = "left" }\n'
    )
    flags = ["--q", "yes=0.5,no=0.4,blank=0.1", "--x", "side=right,left,left", "--where", where]
    expected = em.expoc(em.Problem(CHANCES, where="p2 + p3 >= 1/2"), 5, digits=9).json()
    for subject in ([str(tmp_path / "vote.toml")], flags):
        assert run(["expoc", *subject, "-n", "5", "--digits", "9", "--format", "json"]) == 0
        assert json.loads(capsys.readouterr().out) == json.loads(expected)
    assert run(["posterior", "--counts", "heads=3,tails=1"]) == 0
    assert "MAP: p[tails]" in capsys.readouterr().out


def test_a_list_among_columns_needs_their_order_to_be_that_of_the_law():
    x = {"energy": {"low": 0, "high": 1}, "size": [2, 4]}
    problem = em.Problem(q={"low": 1, "high": 2}, x=x, where="E[size] == 4")
    assert em.probability(problem, 1) == Fraction(2, 3)
    with pytest.raises(em.InputError, match="size could be read in two ways"):
        em.Problem(q={"high": 2, "low": 1}, x=x)


def test_a_label_without_quotes_is_shown_with_them():
    with pytest.raises(em.InputError, match=r"as in n\['1'\]"):
        em.Problem(q={0: 5, 1: 3, 2: 2}, where="n[1] >= 2")
