import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data
from scipy.io import savemat
from scipy.sparse import csc_array
from skimage.io import imread
from skimage.transform import resize
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from sklearn_lowrank import WTSPSC
from sklearn_lowrank._table.representation_names import REPRESENTATIONS

X, GROUPS = make_blobs(45, n_features=12, random_state=0)


@pytest.mark.parametrize("options", [["-k", 3], ["--method", "flrsc"]])
@pytest.mark.parametrize("name", ["t.csv", "t.npy", "t.mat"])
def test_tables(run_command, name, options):
    np.savetxt("t.csv", X, delimiter=",")
    np.save("t.npy", X)
    savemat("t.mat", {"X": csc_array(X), "Y": GROUPS})
    assert run_command("cluster", name, *options).status == 0
    table = pd.read_csv("clusters.csv")
    assert table.row.tolist() == list(range(1, 46))
    assert adjusted_rand_score(GROUPS, table.label) == 1


def test_a_european_spreadsheet_gives_the_clean_result_and_ids_stay_text(run_command):
    frame = pd.DataFrame(X).add_prefix("f")
    frame.insert(0, "id", ["007", "=cmd()", "é", *map(str, range(42))])
    frame.to_csv("clean.csv", index=False)
    text = frame.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n\r\n")
    Path("excel.csv").write_bytes(text.encode("utf-8-sig"))
    clean, excel = (
        run_command("cluster", name, "-o", "-").out for name in ("clean.csv", "excel.csv")
    )
    assert excel == clean
    ids = [line.split(",")[0] for line in clean.splitlines()[:4]]
    assert ids == ["id", '"007"', '"\'=cmd()"', '"é"']


def test_a_directory_of_crops_of_mixed_sizes(run_command, save_image):
    rng = np.random.default_rng(0)
    for person, face in enumerate(skimage.data.lfw_subset()[:3]):
        for shot in range(10):
            crop = resize(face, (30 + 9 * shot, 26 + 8 * shot))
            crop = (200 * crop + rng.uniform(0, 30, crop.shape)).astype(np.uint8)
            save_image(f"faces/{person}/{shot}.png", np.dstack([crop] * 3) if shot % 2 else crop)
    Path("faces/broken.jpg").write_text("no")
    for _ in range(2):
        result = run_command("cluster", "faces", "-k", 3, "--out", "faces/people.csv")
        assert result.status == 1 and ["broken.jpg" in line for line in result.errors] == [True]
        table = pd.read_csv("faces/people.csv")
        assert len(table) == 30 and adjusted_rand_score(table.file.str[0], table.label) == 1
    assert imread("faces/people.sheet.png").shape[0] == 3 * 66


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv", "absent.csv: No such file"),
        ("t.csv -k 99", "too few for 99 clusters"),
        ("t.csv --out t.csv", "would be overwritten"),
        ("t.csv --id-columns who", "no column 'who'"),
        ("t.csv --encoding klingon", "klingon"),
        ("nan.npy", "NaN"),
        ("a.png", "one image"),
        ("t.xlsx", "is empty"),
        ("t.json", "save the table as CSV"),
        ("t.mat", "t.mat"),
    ],
)
def test_invalid_input_gets_a_one_line_error(run_command, arguments, message):
    np.savetxt("t.csv", X)
    np.save("nan.npy", X * np.nan)
    Path("t.xlsx").touch()
    Path("t.mat").touch()
    result = run_command("cluster", *arguments.split())
    assert result.status == 1
    assert len(result.err.splitlines()) == 1 and message in result.errors[0]


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.npy", "t.mat"])
def test_a_pipe_gives_every_row(run_command, pipe_bytes, name):
    np.savetxt("t.csv", X, delimiter=",")
    np.savetxt("t.csv.gz", X, delimiter=",")
    np.save("t.npy", X)
    savemat("t.mat", {"X": X})
    piped = run_command("cluster", pipe_bytes(Path(name).read_bytes()), "-k", 3, "-o", "-")
    assert adjusted_rand_score(GROUPS, pd.read_csv(io.StringIO(piped.out)).label) == 1


def test_standard_input(run_command, monkeypatch):
    text = pd.DataFrame(X).to_csv()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert run_command("cluster", "-", "-k", 3).status == 0
    assert adjusted_rand_score(GROUPS, pd.read_csv("clusters.csv").label) == 1


def test_a_missing_extra_is_named(run_command, monkeypatch):
    pd.DataFrame(X).to_excel("t.xlsx")
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    assert ".[formats]" in run_command("cluster", "t.xlsx").errors[0]


@pytest.mark.parametrize("representation", REPRESENTATIONS)
def test_labels_are_those_of_the_estimator(run_command, representation):
    data = np.random.default_rng(0).normal(size=(40, 6)) * np.arange(1, 7)
    np.save("t.npy", data)
    options = ["-k", 4, "--seed", 3, "--representation", representation]
    assert run_command("cluster", "t.npy", *options).status == 0
    expected = WTSPSC(4, representation=representation, random_state=3).fit_predict(data)
    assert pd.read_csv("clusters.csv").label.tolist() == expected.tolist()
