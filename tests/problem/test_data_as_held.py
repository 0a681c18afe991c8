import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactmaxent as em
from exactmaxent.numeric.float_arrays import meant_floats

HOLDERS = {
    "tuple": tuple,
    "iterator": iter,
    "array": np.array,
    "float32": lambda v: np.array(v, "f4"),
    "float16": lambda v: np.array(v, "f2"),
    "widened": lambda v: np.array(v, "f4").tolist(),
    "unmasked": lambda v: np.ma.array(v, mask=False),
    "column vector": lambda v: np.array(v)[:, None],
    "series": lambda v: pd.Series(v, dtype="float32"),
    "nullable": lambda v: pd.Series(v, dtype="Float32"),
    "categorical": lambda v: pd.Series(v, dtype="category"),
    "Polars": lambda v: pl.Series(v, dtype=pl.Float32, strict=False),
    "frame": lambda v: pd.DataFrame({"x": v}, dtype="float32"),
    "Polars frame": lambda v: pl.DataFrame({"x": list(map(float, v))}),
    "text": lambda v: ", ".join(map(str, v)),
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_every_holder_gives_what_a_list_does(hold):
    x, q, counts = [0.1, 0.2, 0.3], [0.2, 0.7, 0.1], [30, 5, 1]
    problem = em.Problem(q=hold(q), x=hold(x))
    assert (problem.q, *problem.x.values()) == (em.Problem(q).q, em.Problem(x=x).x["x"])
    assert em.Problem(urn=hold(counts), add=-1).urn == (30, 5, 1)
    assert em.multinomial_test(hold(counts), hold(q)) == em.multinomial_test(counts, q)
    assert em.Model(alpha=hold(q)).alpha == problem.q
    model = em.Model(x, candidates=[hold(q), counts, [1, 1, 1]], prior=hold(q))
    assert model.prior == model.candidates[0] == problem.q
    assert em.posterior(model, sample=hold([0.3, 0.1, 0.3])).counts == (1, 0, 2)


@pytest.mark.parametrize("frame", [pd.DataFrame([[30, 5, 1]]), pl.DataFrame([[30], [5], [1]])])
def test_the_labels_of_a_row_are_not_its_values(frame):
    assert f"{em.multinomial_test(frame).pvalue:.2e}" == "1.14e-09"
    assert em.Problem(q=frame) == em.Problem(q=[30, 5, 1])
    assert em.posterior(em.Model(x=[1, 2, 3]), frame).counts == (30, 5, 1)


@pytest.mark.parametrize("size", [6, 600])
@pytest.mark.parametrize("name", ["q", "x", "urn"])
def test_a_masked_entry_is_missing(name, size):
    with pytest.raises(em.InputError, match=f"Entry 3 of {name} is missing"):
        em.Problem(**{name: np.ma.masked_equal(np.arange(1, size + 1), 3)})


@pytest.mark.parametrize("hold", ["series", "Polars"])
def test_float32_values_have_the_mean_that_was_typed(hold):
    problem = em.Problem(x=HOLDERS[hold]([0.1, 0.2, 0.3]), where="E[x] == 0.2")
    assert em.probability(problem, 4) == Fraction(19, 81)


@pytest.mark.parametrize("digits", [None, 8])
@pytest.mark.parametrize("x", [np.array([0.1, 0.2, 0.3, 0.9], "f4"), [0.1, 0.2, 0.1 * 3, 0.9]])
def test_observations_are_compared_as_they_were_meant(x, digits):
    found = em.moment_test(x, "(x <= 0.3) - 1/2", digits=digits)
    assert f"{found.statistic:.4f}" == "1.0465"


@given(st.sampled_from(["f2", "f4", "f8"]), st.sampled_from([30, 6000]), st.integers(0, 99))
def test_an_array_is_read_as_its_entries_are(kind, size, seed):
    rng = np.random.default_rng(seed)
    values = (rng.integers(-5000, 5000, size) * 0.01 * rng.choice([1, 3, 10], size)).astype(kind)
    assert meant_floats(values)[:300].tolist() == [float(em.Exact(x)) for x in values[:300]]


@pytest.mark.parametrize(
    ("x", "exact"),
    [
        (np.linspace(0, 1, 11), range(11)),
        (np.arange(-1, 1, 0.1), range(-10, 10)),
        (np.arange(-1, 1, 0.1).tolist(), range(-10, 10)),
        (",".join(map(str, np.arange(-1, 1, 0.1))), range(-10, 10)),
        (np.arange(-40, 40, 0.1), range(-400, 400)),
    ],
    ids=range(5),
)
def test_a_grid_has_the_values_that_were_meant(x, exact):
    assert em.Problem(x=x).x["x"] == tuple(Fraction(k, 10) for k in exact)


def test_a_sample_from_a_grid_finds_its_letters():
    x = np.arange(-1, 1, 0.1)
    assert em.posterior(em.Model(x), sample=[x[10], 0, x[19]]).counts[10::9] == (2, 1)


def test_a_float32_softmax_is_a_distribution_as_a_list():
    weights = np.exp(np.random.default_rng(1).normal(size=50).astype("f4"))
    assert sum(em.Problem(q=(weights / weights.sum()).tolist()).q) == 1


def test_expected_counts_stand_for_their_law():
    found = em.multinomial_test([12, 9, 4, 5], [11.25, 11.25, 3.75, 3.75], statistic="chi2")
    assert f"{found.pvalue:.5f}" == "0.83925"
    with pytest.raises(em.InputError, match="not 1, nor 31 as expected counts would"):
        em.multinomial_test([13, 9, 4, 5], [11.25, 11.25, 3.75, 3.75])


@pytest.mark.parametrize("repeat", [1, 200])
@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_a_column_is_read_only_if_a_formula_uses_it(frame, repeat):
    table = {"Solar.R": [1, 2, 4], "age": ["18-25", "26-35", "18-25"], "gaps": [1.0, None, 2.0]}
    table |= {"n": [0, 1, 1], "a b": ["u", None, "v"]}
    x = frame({name: column * repeat for name, column in table.items()})
    problem = em.Problem(x=x, where=["E[Solar.R] >= 2", "E[age == '18-25'] <= 1/2", "E[`n`] > 0"])
    assert em.probability(problem, 1) == Fraction(1, 3)
    assert pickle.loads(pickle.dumps(problem)) == problem and "age=[18-25" in repr(problem)
    assert em.iprojection(em.Problem(x=x, where="E[Solar.R] == 2"), certify=False).divergence > 0
    for where, name in (("E[gaps] > 1", "gaps"), ("E[`a b` == 'u'] > 0", "a b")):
        with pytest.raises(em.InputError, match=f"Entry 2 of {name} is"):
            em.Problem(x=x, where=where)


def test_a_sample_names_letters_by_the_columns_that_it_has():
    model = em.Model(x={"a": [0, 0, 1], "b": [0, 1, 1], "name": ["u", "v", "w"]})
    for sample in (
        pd.DataFrame({"b": [1, 1, 1], "id": [7, 8, 9], "a": [1, 0, 1]}),
        pl.DataFrame({"name": ["w", "v", "w"]}),
        ["w", "v", "w"],
        [(1, 1, "w"), (0, 1, "v"), (1, 1, "w")],
        "1,1,w; 0,1,v; 1,1,w",
    ):
        assert em.posterior(model, sample=sample).counts == (0, 1, 2)


def test_records_bands_and_dates_are_columns():
    assert em.Problem(x=[{"a": 1, "b": 2}, {"b": 5, "a": 3}]).x == {"a": (1, 3), "b": (2, 5)}
    x = pd.DataFrame({"age": pd.cut([1, 5, 2], [0, 3, 9]), "day": pd.date_range("2020", periods=3)})
    where = "E[age == '(0, 3]' and day != '2020-01-01'] == 1"
    assert list(em.types(em.Problem(x=x, where=where), 1)) == [(0, 0, 1)]


def test_a_function_of_the_data_is_not_stopped_by_text():
    data = {"x": [1, 2, 4, 9], "name": list("abcd")}
    found = em.moment_test(data, lambda columns: [columns["x"] - 3])
    assert found.statistic == pytest.approx(em.moment_test(data, "x - 3").statistic)


def test_the_float_route_reads_no_long_array_exactly(monkeypatch):
    x = pd.DataFrame({"a": np.linspace(0, 1, 600), "name": ["u", "v"] * 300})
    monkeypatch.setattr("exactmaxent.problem.inputs.law", None)
    monkeypatch.setattr("exactmaxent.problem.columns.read_column", None)
    found = em.iprojection(em.Problem(x.a / x.a.sum(), x, "E[a] == 0.4"), certify=False)
    assert found.p @ x.a == pytest.approx(0.4)


def test_a_problem_keeps_its_own_copy():
    x = {"x": np.arange(3), "y": [1, 2, 3]}
    problem = em.Problem(x=x)
    x["x"][0] = x["y"][0] = 9
    assert problem.x == {"x": (0, 1, 2), "y": (1, 2, 3)}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: em.Problem(q=pd.DataFrame(np.ones((3, 3)))), "3 rows and 3 columns"),
        (lambda: em.Problem(x=pd.DataFrame([[1, 2]], columns=["a", "a"])), "Two columns"),
        (lambda: em.sweep(em.count, em.Problem(q=[1, 1]), "1,000"), "comma separates entries"),
        (lambda: em.Problem(x=["1", "2", "NA"]), "Entry 3 of x is 'NA'"),
        (lambda: em.multinomial_test(pd.Series([1, 1, 2, 6]).value_counts()), "skip some numbers"),
        (lambda: em.Problem(urn="2,500,000"), "Write 2500000"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(call, message):
    with pytest.raises(em.InputError, match=message):
        call()


def statistic(tmp_path, text, equation="x - 3"):
    (tmp_path / "data.csv").write_text(text, encoding="utf-8")
    return em.moment_test(tmp_path / "data.csv", equation).statistic


@pytest.mark.parametrize(
    "text",
    [
        "# x,y\n1,0\n2,0\n4,0\n9,0\n",
        "# x y\n1.0e+00 0\n2 0\n4 0\n9 0\n",
        "x;y\n1;−1,5\n2;0\n4;0\n9;0\n",
        "#,x\n1,1\n2,2\n3,4\n4,9\n",
        "name;x\na;1\nb;2\nc;4\nmedia;9\n",
    ],
)
def test_a_file_as_other_programs_write_it(tmp_path, text):
    assert statistic(tmp_path, text) == em.moment_test([1, 2, 4, 9], "x - 3").statistic


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('x,y\n"1,250","1,2"\n7,3\n', "'1,250' in row 2 of column 'x' has a comma"),
        ("x\ty\n1,250\t1,2\n7\t3\n", "has a comma"),
        ("name;x\na;1\nb;5\nSumme;6\n", "Row 4 .* a total"),
        ("name;x\na;1\nb;5\nc;3\nJumla;9\n", "Row 5 .* a total"),
        ("x;id\n1;1\n5;2\n6;Kokku\n", "Row 4 .* a total"),
        ("id;x\n1;1\n2;5\n;3\n", "Row 4 .* a mean"),
        ("name;x\na;1\nb;5\nc;4\nKeskmine;3,33\n", "Row 5 .* a mean"),
    ],
)
def test_a_doubtful_file_names_the_cause(tmp_path, text, message):
    with pytest.raises(em.InputError, match=message):
        statistic(tmp_path, text)


@pytest.mark.parametrize("x", [[1, 4, 5], [1, 5, 3, 3], [0, 0, 4, 0, 4]])
def test_a_last_row_that_is_a_sum_or_a_mean_by_chance_is_data(tmp_path, x):
    text = "name,x\n" + "".join(
        f"{name},{value}\n" for name, value in zip("abcde", x, strict=False)
    )
    assert statistic(tmp_path, text) == em.moment_test(x, "x - 3").statistic
