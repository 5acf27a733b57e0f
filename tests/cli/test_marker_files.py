from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from skimage.io import imread

from sklearn_lowrank import segment

MARKERS = np.zeros((75, 113), np.uint8)
MARKERS[30:40, 40:50] = 200
MARKERS[2, :] = MARKERS[-2, :9] = 7


def test_one_file_gives_the_labels_of_the_function(run_command, save_image, pipe_bytes):
    path = save_image("a.png")
    for markers in (MARKERS, MARKERS[::-1]):  # Edited markers are not "already done".
        marker_path = save_image("strokes.png", markers)
        assert run_command("segment", ".", "--markers", marker_path).status == 0
        assert_array_equal(imread("segmented/a.labels.png"), segment(imread(path), markers=markers))
    assert pd.read_csv("segmented/a.regions.csv").label.tolist() == [7, 200]
    piped = run_command("segment", path, "--markers", pipe_bytes(marker_path.read_bytes()))
    assert "1 already done" in piped.err


@pytest.mark.parametrize(("directory", "tag"), [("in", ".markers"), ("strokes", "")])
def test_a_directory_is_paired_by_name(run_command, save_image, directory, tag):
    for name in ("a.jpg", "sub/b.png", "unmarked.png", "a.labels.png"):
        save_image(f"in/{name}")
    save_image(f"{directory}/a{tag}.png", MARKERS)
    save_image(f"{directory}/sub/b{tag}.tif", MARKERS // 2)
    result = run_command("segment", "in", "--markers", directory)
    assert [error.split(": ")[1] for error in result.errors] == [str(Path("in/unmarked.png"))]
    assert np.unique(imread("segmented/a.labels.png")).tolist() == [7, 200]
    assert np.unique(imread("segmented/sub/b.labels.png")).tolist() == [3, 100]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("small.png", "shape"),
        ("empty.png", "mark"),
        ("lossy.jpg", "lossy.jpg: JPEG"),
        ("negative.npy", "from 0 to 65,535"),
        ("absent.png", "no such file"),
        ("a.png", "every input is a marker file"),
        ("small.png -k 2", "not allowed"),
    ],
)
def test_invalid_markers_get_a_one_line_error(run_command, save_image, arguments, message):
    save_image("a.png")
    save_image("small.png", MARKERS[1:])
    save_image("empty.png", 0 * MARKERS)
    save_image("lossy.jpg", MARKERS)
    np.save("negative.npy", -MARKERS.astype(int))
    result = run_command("segment", "a.png", "--markers", *arguments.split())
    assert result.status != 0
    assert len(result.err.splitlines()) == 1 and message in result.errors[0]
