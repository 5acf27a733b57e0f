import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image
from skimage.io import imread
from skimage.measure import regionprops_table

import sklearn_lowrank
from sklearn_lowrank import segment
from sklearn_lowrank._core import masked_image
from sklearn_lowrank.cli import _console, _segment_job

DEFAULT_SUFFIXES = ["labels.png", "mean.png", "overlay.jpg", "regions.csv"]


def list_stems(directory="segmented"):
    paths = Path(directory).rglob("*.labels.png")
    return sorted(
        path.relative_to(directory).as_posix().removesuffix(".labels.png") for path in paths
    )


def test_help_and_version(run_command):
    assert sklearn_lowrank.__version__ in run_command("--version").out
    for name in ("segment", "cluster", "evaluate"):
        assert name in run_command("--help").out
        assert "--out" in run_command(name, "--help").out


def test_with_no_image_it_segments_a_sample_and_loads_nothing_slow(tmp_path):
    run = [sys.executable, "-X", "importtime", "-m", "sklearn_lowrank", "segment"]
    done = subprocess.run(run, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert sorted(path.name for path in tmp_path.glob("segmented/a*")) == [
        f"astronaut.{kind}" for kind in DEFAULT_SUFFIXES
    ]
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in loaded
    slow = {
        "sklearn",
        "pandas",
        "skimage",
        "joblib",
        "tqdm",
        "tifffile",
        "scipy.ndimage",
        "shapely",
    }
    assert not loaded & slow


def test_it_runs_with_nowhere_to_cache(tmp_path, save_image):
    # A file where a directory belongs stops even root, whom permissions do not.
    package = tmp_path / "site" / "sklearn_lowrank"
    source = Path(sklearn_lowrank.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    for blocker in [tmp_path / "home", *(p / "__pycache__" for p in package.glob("**/"))]:
        blocker.touch()
    unset = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "ORT_DISABLE_TELEMETRY")
    env = {name: value for name, value in os.environ.items() if name not in unset}
    env |= {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(package.parent)}
    run = [sys.executable, "-m", "sklearn_lowrank", "segment", save_image("a.png")]
    done = subprocess.run(run, cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
    assert [line.split()[0] for line in done.stderr.splitlines()] == ["Compiling", "Segmented"]
    labels = imread(tmp_path / "segmented/a.labels.png")
    assert_array_equal(labels, segment(imread(tmp_path / "a.png")))


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("", {}),
        ("-k 3 --method wtspsc", {"n_clusters": 3, "method": "wtspsc"}),
        ("--coarseness 0.1 --gradient sobel", {"merge_threshold": 0.1, "gradient": "sobel"}),
        ("--min-scale 2 --max-scale 3", {"min_scale": 2, "max_scale": 3}),
        ("--classes 3", {"n_classes": 3}),
        ("--gradient microscopy --max-side auto", {"gradient": "microscopy"}),
        ("--max-side 64", {"max_side": 64}),
        ("--max-side native", {"max_side": None}),
    ],
)
def test_labels_are_those_of_the_function(run_command, save_image, options, settings):
    path = save_image("a.png")
    assert run_command("segment", path, *options.split()).status == 0
    labels = imread("segmented/a.labels.png")
    assert labels.dtype == np.uint16
    assert_array_equal(labels, segment(imread(path), **settings))


def test_regions_are_measured_in_the_files_units(run_command, save_image):
    pixels = imread(save_image("a.png")).astype(np.uint16) * 16
    tifffile.imwrite("=a.tif", pixels)
    run_command("segment", "=a.tif", "-k", 4)
    table = pd.read_csv("segmented/=a.regions.csv")
    properties = ["label", "area", "centroid", "intensity_mean"]
    expected = regionprops_table(imread("segmented/=a.labels.png"), pixels, properties)
    assert set(table.pop("file")) == {"'=a.tif"}
    assert_allclose(table, pd.DataFrame(expected))
    assert len(Image.open("segmented/=a.mean.png").getcolors()) == 4


def test_rotation_and_transparency_are_as_the_viewer_shows(run_command, save_image):
    gray = imread(save_image("a.png"))[..., 1]
    hole = np.zeros(gray.shape, bool)
    hole[10:30, 20:60] = True
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    run_command(
        "segment", save_image("a.png", np.dstack([gray, 255 * (~hole).astype("u1")]), exif=exif)
    )
    assert_array_equal(imread("segmented/a.labels.png") == 0, np.rot90(hole, -1))


def test_a_fourth_data_channel_is_not_alpha(run_command):
    pixels = np.zeros((4, 40, 60), np.uint16)
    pixels[3, :, 30:] = 900
    tifffile.imwrite("a.tif", pixels, imagej=True, metadata={"axes": "CYX"})
    assert run_command("segment", "a.tif", "-k", 2).status == 0
    table = pd.read_csv("segmented/a.regions.csv")
    assert table.area.sum() == 40 * 60
    assert_allclose(table.mean_3, [0, 900], atol=40)


def test_more_regions_than_16_bits_hold_go_to_tiff(run_command, save_image, monkeypatch):
    labels = np.arange(1, 1 + 70_000, dtype=np.int32).reshape(1, -1)
    monkeypatch.setattr(_segment_job, "_segment_image", lambda *_: labels)
    assert run_command("segment", save_image("a.png", labels.astype(np.uint8))).status == 0
    assert_array_equal(tifffile.imread("segmented/a.labels.tif"), labels)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_directory_with_damaged_and_unrelated_files(run_command, save_image, jobs):
    for name in ("in/café au lait.JPG", "in/été 1/b.webp", "in/.hidden/c.png"):
        save_image(name)
    for name in ("Thumbs.db", ".DS_Store", "._café au lait.JPG", "notes.txt"):
        Path("in", name).write_bytes(b"\0\1")
    for name in ("cut.jpg", "cut.png", "cut.tif"):
        os.truncate(save_image(f"in/{name}"), 1500)
    Path("in/huge.pgm").write_bytes(b"P5 30000 30000 255\n")
    result = run_command("segment", "in", "--jobs", jobs)
    assert "past the limit of 500,000,000 pixels" in result.err
    assert result.status == 1
    assert sorted(Path(line.split(": ")[1]).name for line in result.errors) == [
        "cut.jpg", "cut.png", "cut.tif", "huge.pgm"
    ]  # fmt: skip
    assert list_stems() == ["café au lait", "été 1/b"]
    assert_array_equal(
        imread("segmented/café au lait.labels.png"), segment(imread("in/café au lait.JPG"))
    )


@pytest.mark.parametrize(
    ("files", "inputs", "expected"),
    [
        ("d/a.jpg d/a.png d/b.png", "d", "a.jpg a.png b"),
        ("d/x/a.png d/y/a.png", "d", "x/a y/a"),
        ("x/a.png y/a.png", "x y", "x/a y/a"),
        ("x/a.png y/a.png", "x/a.png y/a.png", "x/a y/a"),
        ("d/a.jpg d/a.png d/a.png.bmp", "d", "a.jpg a.png a.png.bmp"),
        ("d/a.png", "d d/a.png d/../d", "a"),
    ],
)
def test_no_result_overwrites_another(run_command, save_image, files, inputs, expected):
    for name in files.split():
        save_image(name)
    assert run_command("segment", *inputs.split()).status == 0
    assert list_stems() == expected.split()


@pytest.mark.parametrize("out", ["in", "in/out"])
def test_results_are_not_read_back(run_command, save_image, out):
    save_image("in/a.png")
    for k in (2, 3):
        assert run_command("segment", "in", "--out", out, "-k", k).status == 0
    assert run_command("segment", *Path("in").glob("*.png"), "--out", out).status == 0
    assert run_command("segment", "in", "--out", "elsewhere").status == 0
    assert list_stems(out) == list_stems("elsewhere") == ["a"]


def test_a_warning_names_its_file_and_the_batch_goes_on(run_command, save_image):
    result = run_command("segment", save_image("a.png"), "-k", 60_000)
    assert result.status == 0 and "warning: " in result.err and "a.png" in result.err


def test_compiling_is_announced_once(capsys, monkeypatch):
    import numba

    from sklearn_lowrank.cli import _compiling

    monkeypatch.setattr(_compiling._CompilationListener, "has_announced", False)
    with _compiling.announce_compilation():
        assert not capsys.readouterr().err
        for value in (1, 1.0):
            numba.njit(lambda x: x)(value)
    assert capsys.readouterr().err.count("Compiling") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required"),
        ("segment absent.png", "absent.png: no such file"),
        ("segment empty", "no images"),
        ("segment notes.txt", "not a readable image"),
        ("segment stack.tif", "stack of 5 pages"),
        ("segment infinite.tif", "infinit"),
        ("segment large.png", "past the limit"),
        ("segment a.png --out a.png", "must name a directory"),
        ("segment a.png -k 0", "above 0"),
        ("segment a.png -k 2 --coarseness 0.5", "not allowed"),
        ("segment a.png --coarseness 50", "from 0 to 1"),
        ("segment a.png --min-scale 4 --max-scale 2", "--min-scale"),
        ("segment a.png --max-side large", "'auto' or 'native'"),
        ("segment a.png --write pdf", "labels,overlay"),
        ("segment a.png --scheduler nonsense://", "scheduler"),
    ],
)
def test_invalid_input_gets_a_one_line_error(
    run_command, save_image, monkeypatch, arguments, message
):
    monkeypatch.setattr(masked_image, "MAX_PIXELS", 10_000)
    save_image("a.png")
    save_image("large.png", np.zeros((101, 100), np.uint8))
    Path("empty").mkdir()
    Path("notes.txt").write_text("hello")
    tifffile.imwrite("stack.tif", np.zeros((5, 9, 9), np.uint8))
    tifffile.imwrite("infinite.tif", np.full((9, 9), np.inf, np.float32))
    result = run_command(*arguments.split())
    assert result.status != 0
    assert len(result.err.splitlines()) == 1 and message in result.errors[0]


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_image_through_a_pipe(run_command, save_image, pipe_bytes, jobs):
    path = save_image("a.png")
    pipe = pipe_bytes(path.read_bytes())
    assert run_command("segment", pipe, path, "--jobs", jobs).status == 0
    assert_array_equal(
        imread(f"segmented/{pipe.name}.labels.png"), imread("segmented/a.labels.png")
    )


def test_a_log_gets_whole_lines_and_no_progress_bar(run_command, save_image, monkeypatch):
    monkeypatch.setattr(_console, "_LOG_INTERVAL_SECONDS", 0)
    result = run_command("segment", *(save_image(f"{seed}.png", seed=seed) for seed in range(3)))
    assert [line for line in result.err.split("\n") if "Compiling" not in line] == [
        "Processed 1 of 3 images",
        "Processed 2 of 3 images",
        "Segmented 3 images into segmented",
        "",
    ]


def test_channel_axis_resolves_an_ambiguous_stack(run_command):
    bands = np.zeros((12, 30, 40), np.float32)
    bands[7, :, 20:] = 1
    tifffile.imwrite("a.tif", bands)
    np.save("b.npy", bands)
    errors = run_command("segment", "a.tif", "b.npy").errors
    assert len(errors) == 2 and all("--channel-axis" in error for error in errors)
    assert run_command("segment", "a.tif", "b.npy", "--channel-axis", 0, "-k", 2).status == 0
    for stem in "ab":
        assert_allclose(pd.read_csv(f"segmented/{stem}.regions.csv").mean_7, [0, 1], atol=0.06)


def test_min_is_white_is_measured_as_stored_and_drawn_as_displayed(run_command):
    values = np.repeat(np.uint8([[10, 200]] * 40), 30, axis=1)
    tifffile.imwrite("a.tif", values, photometric="miniswhite")
    assert run_command("segment", "a.tif", "-k", 2).status == 0
    assert_allclose(pd.read_csv("segmented/a.regions.csv").mean_0, [10, 200], atol=8)
    for name in ("a.mean.png", "a.overlay.jpg"):
        drawn = np.asarray(Image.open(f"segmented/{name}").convert("L"))
        assert_allclose(drawn[0, [0, -1]], [245, 55], atol=8)


def test_a_missing_extra_or_model_stops_the_batch_with_one_error(
    run_command, save_image, monkeypatch
):
    def fail_download(*_, **__):
        raise OSError("Cannot download the model.")

    monkeypatch.setattr(sklearn_lowrank, "segment", fail_download)
    result = run_command("segment", *(save_image(f"{n}.png") for n in range(4)))
    assert (result.status, result.errors) == (1, ["error: Cannot download the model."])


def test_dinov2_without_its_extra_fails_before_any_output(run_command, save_image, monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors", None)
    result = run_command("segment", save_image("a.png"), "--gradient", "dinov2")
    assert result.status == 1 and len(result.errors) == 1 and "extra" in result.errors[0]
    assert not Path("segmented").exists()


def test_help_loads_nothing_slow():
    arguments = [sys.executable, "-X", "importtime", "-m", "sklearn_lowrank", "segment", "--help"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "dinov2" in result.stdout and "argparse" in loaded
    assert not loaded & {"numba", "onnxruntime", "scipy", "sklearn", "pandas"}
