import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_lowrank._io.spreadsheet import encode_csv
from sklearn_lowrank._io.table_types import TableOptions
from sklearn_lowrank._io.tables import read_table

CLEAN = "id,a,b\n007,1.5,-2\nNA,0.25,30\n1e3,4,5.75\n"
VALUES = [[1.5, -2], [0.25, 30], [4, 5.75]]


def read_text(directory, text, **options):
    (directory / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(directory / "t.csv", TableOptions(**options))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n;;\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n  \n"),
        CLEAN.replace("\n", "\r"),
        "\nMeasurements of 2024\n\n" + CLEAN,
        "Measurements,,\nExported,2024-03-01,\n,,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        'id,a,b\n007,"1,5",-2\nNA,"0,25",30\n1e3,4,"5,75"\n',
        CLEAN.replace("a,b", "400,410"),
        CLEAN.replace("b\n", "b\n,mm,kg/s\n"),
        CLEAN.replace("b\n", "b\nunit,-,%\n"),
        CLEAN.replace("b\n", "b\n,-,-\n"),
        "Sample,Values,\n" + CLEAN,
        "Instrument,X200,\nSamples,3,\n" + CLEAN,
        "# Exported: 2024-03-01\n# a, b: lengths\n" + CLEAN,
        "# " + CLEAN,
        "% " + CLEAN.replace(",", " "),
        "# " + CLEAN.replace(",", " "),
        CLEAN.replace("-2", "−2"),
        "id,a,b\n007,$1.5,-2%\nNA,$0.25,30%\n1e3,$4,5.75%\n",
    ],
)
def test_ways_of_saving_give_the_clean_result(tmp_path, text):
    table = read_text(tmp_path, text)
    assert_array_equal(table.data, VALUES)
    assert table.ids == {"id": ["007", "NA", "1e3"]}


@given(
    arrays(float, st.tuples(st.integers(2, 6), st.integers(2, 5)), elements=st.floats(-99, 99)),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ",")]),
    st.booleans(),
    st.booleans(),
)
def test_reads_what_pandas_writes(tmp_path_factory, values, marks, index, named):
    frame = pd.DataFrame(values).add_prefix("f" * named)
    text = frame.to_csv(sep=marks[0], decimal=marks[1], index=index, float_format="%.6f")
    assert_allclose(read_text(tmp_path_factory.mktemp("t"), text).data, values, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("1.5,-2\n0.25,30\n4,5.75\n", []),
        ("1,5;-2\n0,25;30\n4;5,75\n", []),
        ('"a" "b"\n"1" 1.5 -2\n"2" 0.25 30\n"3" 4 5.75\n', ["column_1"]),
        ("# made by x\n a b\n0 1.5 -2\n1 0.25 30\n2 4 5.75\n", ["column_1"]),
        ("#ff0,1.5,-2\n#00f,0.25,30\n#a12,4,5.75\n", ["column_1"]),
        ("# note\nwho,a,b\nx #1,1.5,-2\nx #2,0.25,30\nx #3,4,5.75\n", ["who"]),
        ("NO,index\n1.5,-2\n0.25,30\n4,5.75\n", []),
        ("day,a,b\n01.03.2024,1.5,-2\n02.03.2024,0.25,30\n03.03.2024,4,5.75\n", ["day"]),
        ("#1,1.5,-2\n#2,0.25,30\n#3,4,5.75\n", ["column_1"]),
        ("x,1.5,-2\ny,0.25,30\nz,4,5.75\n", ["column_1"]),
        ("a,kind,b,class\n1.5,x,-2,1\n0.25,y,30,1\n4,x,5.75,2\n", ["kind", "class"]),
        ("a,b,PatientID\n1.5,-2,91\n0.25,30,17\n4,5.75,55\n", ["PatientID"]),
    ],
)
def test_ids_and_classes_are_not_features(tmp_path, text, ids):
    table = read_text(tmp_path, text)
    assert_array_equal(table.data, VALUES)
    assert list(table.ids) == ids


def test_options_override_what_is_inferred(tmp_path):
    table = read_text(tmp_path, "id,a,b\n1,2,3\n4,5,6\n", id_columns=["3"])
    assert (table.data.tolist(), table.ids) == ([[1, 2], [4, 5]], {"b": ["3", "6"]})
    assert read_text(tmp_path, "x\n1,5\n2,5\n", decimal=",").data.tolist() == [[1.5], [2.5]]
    assert read_text(tmp_path, "1:2\n3:5\n", delimiter=":").data.tolist() == [[1, 2], [3, 5]]
    assert read_text(tmp_path, "1,234\t2\n3\t4\n", decimal=".").data[0, 0] == 1234
    assert read_text(tmp_path, "400,410\n1,2\n", header=True).data.tolist() == [[1, 2]]
    assert read_text(tmp_path, "1,234\t2\n3\t4\n", decimal=",").data[0, 0] == 1.234
    assert_array_equal(read_text(tmp_path, CLEAN.encode("utf-16"), encoding="utf-16").data, VALUES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("#DIV/0!,2,3\n4.5,5,6\n7,8,9\n", "line 1, .* holds '#DIV/0!'"),
        (CLEAN.replace("1.5,-2", "ND,ND"), "line 2, column 'a' holds 'ND'"),
        (CLEAN.replace("1.5,-2", ","), "line 2, column 'a' is empty"),
        (CLEAN.replace("0.25", "0,25"), "line 3 has 4 fields"),
        ("a,b\n1,234.5,2\n2,100.5,7\n2,345.5,3\n", "header has 2 names"),
        ("length\n1,5\n2,25\n2,75\n", "--decimal"),
        ("country,2019,2020,2021\nA,1.5,2,3\nB,4,5.5,6\n", "--header"),
        ("400.5,402.1,405,407.2,410,411.9\n1,2,3,4,5,6\n2,3,4,5,6,7\n", "--header"),
        ("body mass beak length\n1.5 2\n3 4.5\n", "header has 4 names"),
        ("id,a,b\ntext,mm,kg\nx,1,2.5\ny,3,4\n", "line 2, .* units"),
        ("dose,a\n" + "".join(f"{n},0.5\n" for n in range(30)), "--id-columns 1"),
        ("id,a,b\n", "no rows"),
        (CLEAN.replace("0.25", ""), "line 3, column 'a' is empty"),
        (CLEAN.replace("\nNA,0.25", "\n\nNA,n/a"), "line 4, column 'a' holds 'n/a'"),
        (CLEAN.replace("30", "inf"), "line 3, column 'b' holds 'inf'"),
        ("1,NA,3\n4,5,6\n7,8,9\n", "line 1, column 'column_2' holds 'NA'"),
        ("1,,\n4,5,6\n7,8,9\n", "line 1, .* is empty"),
        (",2.5,3\n4,5,6\n7,8,9\n", "line 1, .* is empty"),
        ("(1),(2)\n4,5\n7,8\n", "line 1, .* holds"),
        ("a,b\n$5,1\n€6,2\n", r"holds '\$5'"),
        ("a;b\n1,5;2\n1.234;3\n", r"line 3, column 'a' holds '1\.234'"),
        ("a\tb\n1,234\t2\n5\t3\n", "thousands"),
        (CLEAN + "Total,5.75,33.75\n", "line 5 is a summary"),
        (CLEAN.replace("NA", "é").encode("cp1252"), "--encoding"),
        ("".join(f"{100 + n * n},0.5\n" for n in range(30)), "--id-columns 1"),
    ],
)
def test_faults_and_ambiguities_are_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read_text(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        'a,b\n"1,234.5",2\n"1,000,000",0.5\n',
        "a;b\n1.234,5;2\n1.000.000;0,5\n",
        "a;b\n1\u202f234,5;2\n1\u00a0000\u00a0000;0,5\n",
        "a;b\n1'234.5;2\n1'000'000;0.5\n",
    ],
)
def test_thousands_separators(tmp_path, text):
    assert read_text(tmp_path, text).data.tolist() == [[1234.5, 2], [1e6, 0.5]]


@pytest.mark.parametrize("delimiter", " ,\t")
@pytest.mark.parametrize("column_count", [1, 2, 4, 3000])
def test_reads_what_savetxt_writes(tmp_path, delimiter, column_count):
    values = np.random.default_rng(0).normal(size=(6, column_count))
    for header in (delimiter.join(f"c{n}" for n in range(column_count)), "Run 7\nno names here"):
        np.savetxt(
            tmp_path / "t.txt", values, delimiter=delimiter, header=header, footer="end of run 7"
        )
        table = read_table(tmp_path / "t.txt")
        assert_allclose(table.data, values)
        assert not table.ids


def test_a_named_column_of_consecutive_integers_is_a_feature(tmp_path):
    rows = "".join(f"{dose},{dose * dose / 10}\n" for dose in range(1, 9))
    assert read_text(tmp_path, "dose,response\n" + rows).data.shape == (8, 2)
    for name in ("", "No.", "patient"):
        assert read_text(tmp_path, f"{name},response\n" + rows).data.shape == (8, 1)


def test_booleans_beside_blank_lines(tmp_path):
    table = read_text(tmp_path, "a,b\n1.5,True\n\n2,FALSE\n\n")
    assert table.data.tolist() == [[1.5, 1], [2, 0]]


def test_skipped_lines_are_reported(tmp_path):
    table = read_text(tmp_path, "Title\n\n" + CLEAN.replace("b\n", "b\n,mm,kg\n"))
    assert table.notes == ["skipped line 1, 4 above the samples"]


def test_text_is_written_as_text():
    contents = encode_csv(["=id", "n"], [["007", -1], ["=1+1", 2], ["@a", 3], ["-5", 4]])
    assert contents.decode().split() == [
        "'=id,n", '"007",-1', "\"'=1+1\",2", "\"'@a\",3", '"-5",4'
    ]  # fmt: skip


def test_a_dimensionless_unit(tmp_path):
    assert read_text(tmp_path, "a,b,c\nm,1,1/s\n1.5,2,3\n4,5,6\n").data.shape == (2, 3)
