from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

HALVES = np.uint8([[1, 1, 2, 2]] * 4)


def test_equals_the_official_benchmark(run_command, save_image, data_home):
    bench = data_home / "bench"
    for file in (bench / "segs").glob("*.mat"):
        save_image(
            f"found/{file.stem}.labels.png", loadmat(file, spmatrix=False)["segs"][0, 0].copy()
        )
    assert run_command("evaluate", "found", bench / "groundTruth", "-o", "scores.csv").status == 0
    overall = pd.read_csv("scores.csv", index_col=0).loc["overall", ["pri", "voi", "covering"]]
    expected = [
        *np.loadtxt(bench / "expected" / "eval_RI_VOI_thr.txt")[0, 1:],
        np.loadtxt(bench / "expected" / "eval_cover_th.txt")[0, 1],
    ]
    np.testing.assert_allclose(overall, expected, rtol=0, atol=1e-5)


def test_directories_are_paired_by_name_and_the_rest_is_named(run_command, save_image):
    for name in ("a", "sub/b.jpg", "no_truth", "small"):
        save_image(f"found/{name}.labels.png", HALVES)
    save_image("found/a.mean.png", HALVES)
    save_image("truth/a.png", np.uint8([[0, 0, 0], [255, 0, 0], [0, 0, 255]])[HALVES])
    save_image("truth/sub/b.tif", HALVES.T.astype(np.int32))
    save_image("truth/small.png", HALVES[:2])
    save_image("truth/unscored.png", HALVES)
    result = run_command("evaluate", "found", "truth")
    assert result.status == 1 and "unscored" in result.err
    assert "no truth" in result.errors[0] and "shape" in result.errors[1]
    voi = {line.split()[0]: line.split()[2] for line in result.out.splitlines()}
    assert voi == {"image": "voi", "a": "0.0000", "sub/b.jpg": "2.0000", "overall": "1.0000"}


def test_two_files_need_not_share_a_name(run_command, save_image):
    np.save("b.npy", HALVES)
    result = run_command("evaluate", save_image("a.png", HALVES), "b.npy")
    assert result.status == 0 and result.out.splitlines()[1].split()[:2] == ["a", "1.0000"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.png absent", "no such file"),
        ("a.png a.jpg", "JPEG"),
        ("a.png a.mat", "cannot read a.mat"),
        ("a.png a.png -o a.png", "overwritten"),
        (". .", "different directories"),
    ],
)
def test_invalid_input_gets_a_one_line_error(run_command, save_image, arguments, message):
    save_image("a.png", HALVES)
    save_image("a.jpg", HALVES)
    Path("a.mat").touch()
    result = run_command("evaluate", *arguments.split())
    assert result.status == 1
    assert len(result.err.splitlines()) == 1 and message in result.errors[0]
