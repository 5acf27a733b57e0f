import gzip
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import savemat

from sklearn_lowrank._io import streams
from sklearn_lowrank._io.table_types import TableOptions
from sklearn_lowrank._io.tables import read_table

X = np.random.default_rng(0).normal(size=(6, 3)).round(3)
CLASSES = np.array([0, 1, 1, 0, 1, 0])
ONE_HOT = np.eye(2)[CLASSES]
FRAME = pd.DataFrame(X, pd.Index([f"00{n}" for n in range(6)], name="who"), list("abc"))


def make_cell_array(*arrays):
    cells = np.empty((1, len(arrays)), object)
    for index, array in enumerate(arrays):
        cells[0, index] = array
    return cells


def convert_to_dense(view):
    return view.toarray() if sparse.issparse(view) else view


@pytest.mark.parametrize(
    "name", ["t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.csv.zip", "t.xlsx", "t.parquet"]
)
def test_formats_give_the_result_of_the_csv_file(tmp_path, name):
    write = {".xlsx": FRAME.to_excel, ".parquet": FRAME.to_parquet}
    write.get((tmp_path / name).suffix, FRAME.to_csv)(tmp_path / name)
    table = read_table(tmp_path / name)
    assert_array_equal(table.data, X)
    assert table.ids == {"who": FRAME.index.tolist()}


def test_a_truncated_archive_is_an_error(tmp_path):
    (tmp_path / "t.gz").write_bytes(gzip.compress(FRAME.to_csv().encode())[:-20])
    with pytest.raises(EOFError):
        read_table(tmp_path / "t.gz")


def test_an_archive_of_several_files_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        for name in ("a.csv", "b.csv"):
            archive.writestr(name, FRAME.to_csv())
    with pytest.raises(ValueError, match="2 files"):
        read_table(tmp_path / "t.zip")


def test_the_sheet_with_the_table_is_found_or_asked_for(tmp_path):
    for name, first in (
        ("one.xlsx", pd.DataFrame([["Notes", ""], ["Run", 7]])),
        ("two.xlsx", -FRAME),
    ):
        with pd.ExcelWriter(tmp_path / name) as workbook:
            first.to_excel(workbook, sheet_name="first", index=False, header=False)
            FRAME.to_excel(workbook, sheet_name="second", startrow=2, startcol=1)
    assert_array_equal(read_table(tmp_path / "one.xlsx").data, X)
    with pytest.raises(ValueError, match="--sheet, of: first, second"):
        read_table(tmp_path / "two.xlsx")
    assert_array_equal(read_table(tmp_path / "two.xlsx", TableOptions(sheet="second")).data, X)


def test_parquet_lists_are_features_and_nulls_are_located(tmp_path):
    frame = pd.DataFrame({"zip": ["10", "11"] * 3, "label": CLASSES, "embedding": list(X)})
    frame.iloc[::-1].to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert_array_equal(table.data, X[::-1])
    assert list(table.ids) == ["index", "zip", "label"]
    FRAME.mask(X[2, 1] == FRAME).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="row 3, column 'b' is empty"):
        read_table(tmp_path / "t.parquet")


def test_numpy_and_sparse_archives(tmp_path):
    np.save(tmp_path / "t.npy", X)
    np.savez(tmp_path / "t.npz", X, y=CLASSES)
    sparse.save_npz(tmp_path / "sparse.npz", sparse.csc_array(X))
    for name in ("t.npy", "t.npz", "sparse.npz"):
        assert_array_equal(convert_to_dense(read_table(tmp_path / name).data), X)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"values": X, "y": CLASSES}, [X]),
        ({"X": sparse.csc_array(X), "other": np.eye(3)}, [X]),
        ({"A": X, "B": ONE_HOT}, [X]),
        ({"A": X, "B": sparse.csc_array(ONE_HOT.T)}, [X]),
        ({"A": X, "labels": 2 * ONE_HOT}, [X]),
        ({"fea": X.T, "gnd": CLASSES}, [X]),
        ({"X": X[:, :1], "Y": ONE_HOT}, [X[:, :1]]),
        ({"data": {"X": X, "name": "a"}, "Y": ONE_HOT}, [X]),
        ({"X": make_cell_array(X, sparse.csc_array(X[:, :2])), "Y": ONE_HOT}, [X, X[:, :2]]),
        ({"cells": make_cell_array(X.T, X.T[:2]), "Y": ONE_HOT}, [X, X[:, :2]]),
        ({"X": make_cell_array(X, X[:, :1]).T}, [X, X[:, :1]]),
        ({"X10": -X, "X2": X, "truth": CLASSES}, [X, -X]),
    ],
)
def test_mat_files_give_the_data_and_never_the_labels(tmp_path, variables, expected):
    savemat(tmp_path / "t.mat", variables)
    views = read_table(tmp_path / "t.mat").views
    for view, expected_view in zip(views, expected, strict=True):
        assert_array_equal(convert_to_dense(view), expected_view)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"A": X, "B": X}, "--variables, of: A, B"),
        ({"Y": ONE_HOT, "notes": "text"}, "cannot tell"),
        ({"X": "text", "Y": ONE_HOT}, "X holds .* not real numbers"),
        ({"X": make_cell_array(X, X[:4, :2])}, "differ in their number of samples"),
        ({"X": np.zeros((4, 4, 9))}, "X has shape"),
    ],
)
def test_mat_errors_name_the_cause(tmp_path, variables, message):
    savemat(tmp_path / "t.mat", variables)
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / "t.mat")


def test_variables_selects_by_name(tmp_path):
    savemat(tmp_path / "t.mat", {"A": X, "B": -X})
    assert_array_equal(read_table(tmp_path / "t.mat", TableOptions(variables=["B"])).data, -X)


def test_a_large_sparse_logical_matrix_stays_sparse(tmp_path):
    matrix = sparse.random_array((30_000, 700_000), density=1e-7, rng=0) > 0
    savemat(tmp_path / "t.mat", {"X": matrix})
    assert (read_table(tmp_path / "t.mat").data != matrix).nnz == 0


def test_matlab_v73(tmp_path):
    with h5py.File(tmp_path / "t.mat", "w", userblock_size=512) as file:
        views = [file.create_dataset(f"#refs#/{n}", data=X[:, :n].T) for n in (3, 2)]
        for dataset in (*views, file.create_dataset("Y", data=ONE_HOT.T)):
            dataset.attrs["MATLAB_class"] = np.bytes_("double")
        cells = file.create_dataset("X", data=[[view.ref] for view in views], dtype=h5py.ref_dtype)
        cells.attrs["MATLAB_class"] = np.bytes_("cell")
    with (tmp_path / "t.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    first, second = read_table(tmp_path / "t.mat").views
    assert_array_equal(first, X)
    assert_array_equal(second, X[:, :2])


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MAX_INPUT_BYTES", 10_000)
    zeros = np.zeros((100, 100))
    np.save(tmp_path / "t.npy", zeros)
    np.savez_compressed(tmp_path / "t.npz", zeros)
    np.savetxt(tmp_path / "t.csv.gz", zeros)
    savemat(tmp_path / "t.mat", {"X": zeros}, do_compression=True)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="past the limit"):
            read_table(path)
