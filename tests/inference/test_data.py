from decimal import Decimal

import numpy as np
import pytest
from flint import fmpq

import exactmaxent as em
from exactmaxent import InputError
from exactmaxent.inference.estimating.data import read
from exactmaxent.numeric.reading import read_rational

NAN = float("nan")


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (path := tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return path

    return save


def test_a_clean_array_is_not_copied():
    x = np.arange(5.0)
    assert read(x, ["x"]).columns["x"] is x
    assert read({"x": x, "label": list("abcde")}, ["x", "t"]).columns == {"x": x}


def test_the_columns_of_a_matrix_are_numbered():
    data = read([[1, 2], [3, 4], [5, 6]], None)
    assert (data.names, data.size, data.exact("x2")) == (("x1", "x2"), 3, [2, 4, 6])


@pytest.mark.parametrize(
    ("values", "exact"),
    [
        (np.array([0.1, 2.5], dtype=np.float32), ["0.1", "2.5"]),
        (np.array([2**62 + 1]), [str(2**62 + 1)]),
        ([10**17 + 1, 0.1], [str(10**17 + 1), "0.1"]),
        ([Decimal("0.10"), " 1e-3"], ["0.10", "1e-3"]),
        (np.array([True, False]), ["1", "0"]),
    ],
)
def test_entries_are_exact_decimals(values, exact):
    assert read(values, None).exact("x") == [read_rational(text, "") for text in exact]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_skip_empty_rows_and_name_missing_values(library):
    frame = pytest.importorskip(library).DataFrame
    data = read(frame({"x": [1.5, None, 2.0], "k": [1, None, 3], "s": ["a", None, "b"]}), "x", "k")
    assert (data.exact("x"), list(data.frequencies), data.notes) == (
        [fmpq(3, 2), 2],
        [1, 3],
        ("Empty rows skipped: 1.",),
    )
    with pytest.raises(InputError, match="row 2 of column 'x' is missing"):
        read(frame({"x": [1.5, None], "s": ["a", "b"]}), ["x"])


@pytest.mark.parametrize(
    ("data", "frequencies", "message"),
    [
        ([1, NAN], None, "row 2 of column 'x' is missing"),
        (np.ma.array([1, 2], mask=[0, 1]), None, "row 2 of column 'x' is missing"),
        ([1, "1_0"], None, "'1_0' in row 2 of column 'x' is not a number"),
        ([1, np.inf], None, "not finite"),
        ([1j], None, "not a number"),
        (np.array(["2020-01-01"], dtype="datetime64[ns]"), None, "not a number"),
        ([], None, "no observations"),
        ([[NAN, NAN]], None, "Every row"),
        ([[1, 2], [3]], None, "differ in length"),
        ({"x": [1, 2], "y": [1]}, None, "1 entries in column 'y'"),
        ({"x": 3}, None, "flat list"),
        (None, None, "must be an array"),
        ([1, 2], [1, 0.5], "row 2 of the frequencies is not a frequency"),
        ([1, 2], [-1, 2], "row 1 of the frequencies is not a frequency"),
        ([1, 2], [0, 0], "Every frequency"),
        ([1, 2], "k", "Unknown column"),
    ],
)
def test_a_fault_is_named(data, frequencies, message):
    with pytest.raises(InputError, match=message):
        read(data, None, frequencies)


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        ("x\n1.50\n-2\n", ""),
        ("\ufeffx;y\r\n1.50;a,b\r\n;\r\n-2;c", "Empty rows skipped: 1."),
        ("\ny\tx\na\t1.50\n\n\nb\t-2\n", "Empty rows skipped: 2."),
        ('"y", "x"\n"a,b", 1.50 \nc, "-2",\n', ""),
        ('"y" "x"\n"a b" 1.50\n"c" -2\n', ""),
        ("My data\n  x     y \n  1,50  a\n  -2    b \n", "Rows above the header skipped: 1."),
        ("# x and y\n# x y\n1.50 1\n-2 1\n", "Rows above the header skipped: 1."),
        ("y  x\r\n 1\t1.50\r\n 3 \t-2  \r\n", ""),
        ("Values of x\nx\n1.50\n-2\n", "Rows above the header skipped: 1."),
        ("y|x\na|1.50\nb|-2\n", ""),
        ('"long\nname",x\na,1.50\nb,-2\n', ""),
        ("weight, in kg;x\n3;1,50\n4;-2\n", ""),
        ('x,y\n"1,50",a\n-2,b\n', ""),
        ("x;day\n1.50;1,5\n-2;2\n", ""),
        ("X,y\n1.50,3\n-2,4\n", "The column 'X' was read as 'x'."),
        ("X,x\n7,1.50\n8,-2\n", ""),
        (
            '"Big" survey of x; 2020\nRows,2\n\ny,x,z\na,1.50,\nb,-2,\n',
            "Rows above the header skipped: 2.",
        ),
        ("sep=;\nx;y\n1,50;1\n-2;1\n", "Rows above the header skipped: 1."),
    ],
)
def test_a_file_is_read_as_people_save_it(saved, text, notes):
    data = read(saved(text), ["x"])
    assert (data.exact("x"), " ".join(data.notes)) == ([fmpq(3, 2), -2], notes)
    assert list(data.columns["x"]) == [1.5, -2]


def test_one_column_settles_what_a_comma_means_in_another(saved):
    assert read(saved("x;y\n1,250;0,5\n"), ["x"]).exact("x") == [fmpq(5, 4)]


def test_no_column_is_taken_for_pi(saved):
    assert list(read(saved("x,PI\n1,2\n"), ["x", "pi"]).columns) == ["x"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x;y\n1,500;2\n", "row 2 of column 'x' has a comma that may separate thousands"),
        ("x;y\n1.500;2,5\n", "'1.500' in row 2 of column 'x' has a point"),
        ("x;y\n1.5;2\n2,5;2\n", "row 3 of column 'x' has a comma"),
        ("5,6\nx,y\n1,2\n", "Row 1 .* looks like data"),
        ("Title\nx,y\n1,2\nb,3\n", "'b' in row 4"),
        ("x\n1\n1-2\n", "'1-2' in row 3 of column 'x' is not a number"),
        ("x\n1,5\n", "Row 2 .* has 2 cells.* decimal points"),
        ("1,2\n3,4\n", "no header"),
        ("y,x\n1,2\n\n3\n", "row 4 of column 'x' is missing"),
        ("y,x\na,1\nb,2\nTotal,3\n", "Row 4 .* a total"),
        ('x,y\n1,"a\n2,b\n', "unexpected end"),
        ("name x y\nOslo 2 \nRome 5 4\n", "Row 2 .* has 2 cells between spaces"),
        ("# x y\n2\n5 4\n", "Row 2 .* between spaces"),
        ("name x\nLake 1 2\nRome 5\n", "Row 2 .* has 3 cells.* double quotes"),
        ("x,x\n1,2\n", "Two columns"),
        ("x\n", "no observations"),
        ("\n", "is empty"),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(text), ["x"])


def test_an_unreadable_file_is_refused(saved, tmp_path):
    with pytest.raises(InputError, match="UTF-8"):
        read(saved("x\n1\n", "utf-16"), ["x"])
    with pytest.raises(InputError, match="Check the path"):
        read(tmp_path / "absent.csv", ["x"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,weight\na,1\nb,6\nMean,3.5\n", "seems to be a total or a mean"),
        ("Trial 7\nID,Wieght\n1,70\n2,82\n", "Did you mean 'Wieght'"),
        ("1,70\n2,82\n", r"has no header. Name its columns in the first row\.$"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(text, message, tmp_path):
    (tmp_path / "data.csv").write_text(text)
    with pytest.raises(em.InputError, match=message):
        em.moment_test(tmp_path / "data.csv", ["weight - 3"])


def test_a_name_with_punctuation_is_spelt_with_underscores(tmp_path):
    (tmp_path / "data.csv").write_text("Weight (kg),Sepal.Length\n1,2\n2,5\n6,3\n9,3\n")
    found = em.moment_test(tmp_path / "data.csv", ["weight_kg - Sepal_Length"])
    assert found.statistic == em.moment_test([-1, -3, 3, 6], ["x"]).statistic
