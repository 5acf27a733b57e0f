"""What the command may overwrite, resuming, and concurrent or killed runs."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd
import psutil
import pytest
from numpy.testing import assert_array_equal
from skimage.io import imread

import sklearn_lowrank
from sklearn_lowrank import segment
from sklearn_lowrank.cli import _manifest, _segment_job

TIMEOUT_SECONDS = 300


def read_files(directory="segmented"):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir() if path.is_file()}


def count_segmented(result):
    assert result.status == 0, result.err
    return int(result.err.split("Segmented ")[1].split()[0])


@pytest.mark.parametrize("output_directory", ["in", "out"])
@pytest.mark.parametrize("name", ["a.labels.png", "a.regions.csv"])
def test_a_users_file_is_never_touched(run_command, save_image, output_directory, name):
    arguments = ["segment", save_image("in/a.png"), "--out", output_directory]
    path = Path(output_directory, name)
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")
    for count in (2, 3):  # The second time, a manifest exists.
        assert "would overwrite" in run_command(*arguments, "-k", count).errors[0]
        assert run_command(*arguments, "-k", count, "--write", "overlay").status == 0
    assert path.read_text() == "mine"


def test_an_edited_result_is_never_touched(run_command, save_image):
    path = save_image("a.png")
    run_command("segment", path)
    Path("segmented/a.labels.png").write_text("corrected by hand")
    before = read_files()
    for options in ([], ["-k", 2]):
        assert "has changed since" in run_command("segment", path, *options).errors[0]
    assert read_files() == before
    assert run_command("segment", path, "-k", 2, "--write", "mean").status == 0
    assert Path("segmented/a.labels.png").read_text() == "corrected by hand"


def test_a_file_that_appears_during_the_run_is_never_touched(run_command, save_image, monkeypatch):
    def segment_and_create_file(image, *_):
        Path("segmented/a.mean.png").symlink_to("absent")
        return np.ones(image.shape, np.int32)

    monkeypatch.setattr(_segment_job, "_segment_image", segment_and_create_file)
    assert "would overwrite" in run_command("segment", save_image("a.png")).errors[0]
    assert Path("segmented/a.mean.png").is_symlink() and not read_files()


@pytest.mark.parametrize("contents", ["", "[]", '{"results": 3}', '{"recipe": [], "source": 1}'])
def test_a_corrupt_manifest_lists_nothing(run_command, save_image, contents):
    path = save_image("a.png")
    run_command("segment", path)
    Path("segmented/.sklearn-lowrank/a.json").write_text(contents)
    assert "would overwrite" in run_command("segment", path, "-k", 2).errors[0]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_another_images_results_are_kept(run_command, save_image, is_deleted):
    run_command("segment", save_image("x/a.png"))
    before = read_files()
    if is_deleted:
        shutil.rmtree("x")
    assert "results of" in run_command("segment", save_image("y/a.png", seed=5)).errors[0]
    assert read_files() == before


def test_a_moved_project_resumes(run_command, save_image):
    save_image("old/in/a.png")
    save_image("old/in/b.png")
    run_command("segment", "old/in", "--out", "old/out")
    Path("old").rename("new")
    save_image("new/in/a.png", seed=1)
    assert count_segmented(run_command("segment", "new/in", "--out", "new/out")) == 1


@pytest.mark.parametrize("arguments", ["cluster t.npy", "evaluate t.npy t.npy"])
def test_other_subcommands_replace_only_their_own_output(run_command, arguments):
    np.save("t.npy", np.eye(4, dtype=int).repeat(3, axis=0))
    arguments = [*arguments.split(), "--out", "out.csv"]
    Path("out.csv").write_text("mine")
    assert "would overwrite" in run_command(*arguments).errors[0]
    Path("out.csv").write_text("")
    assert [run_command(*arguments).status for _ in range(2)] == [0, 0]
    Path("out.csv").write_text("edited")
    assert "has changed since" in run_command(*arguments).errors[0]
    assert Path("out.csv").read_text() == "edited"


def test_a_users_file_with_the_contact_sheets_name_is_never_touched(run_command):
    np.save("t.npy", np.random.default_rng(0).random((6, 16, 16)))
    Path("clusters.sheet.png").write_text("mine")
    assert "would overwrite" in run_command("cluster", "t.npy").errors[0]
    assert Path("clusters.sheet.png").read_text() == "mine"


def test_only_what_changed_is_done_again(run_command, save_image, monkeypatch):
    def run_batch(*options):
        return count_segmented(run_command("segment", "in", *options))

    first, _ = save_image("in/a.bmp"), save_image("in/b.bmp")
    assert [run_batch(), run_batch(), run_batch("--write", "labels")] == [2, 0, 0]
    status = first.stat()
    os.utime(save_image("in/a.bmp", seed=1), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert run_batch() == 1
    Path("segmented/a.overlay.jpg").unlink()
    assert run_batch() == 1
    monkeypatch.setattr(_segment_job, "compute_package_checksum", lambda: "other code")
    assert run_batch() == 2
    monkeypatch.setattr(sklearn_lowrank, "__version__", "99")
    assert [run_batch(), run_batch("-k", 2, "--write", "labels")] == [2, 2]
    assert sorted(read_files()) == ["a.labels.png", "b.labels.png"]
    assert run_batch("-k", 2, "--write", "geojson") == 2
    assert len(read_files()) == 4


def test_a_results_directory_of_release_0_1_0(run_command, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "data" / "results_0.1.0.zip", tmp_path)
    shutil.copytree("results", "copy")
    scores = run_command("evaluate", "results", "copy")
    assert [line.split()[:2] for line in scores.out.splitlines()[1:]] == [
        ["a", "1.0000"], ["sub/b", "1.0000"], ["overall", "1.0000"]
    ]  # fmt: skip
    assert pd.read_csv("results/a.regions.csv").area.sum() == imread("results/a.labels.png").size
    assert "no images" in run_command("segment", "results").errors[0]

    # Older code computed them, so they are replaced, although the settings are the same.
    arguments = ["segment", "photos", "--out", "results", "-k", 3, "--write", "labels"]
    assert [count_segmented(run_command(*arguments)) for _ in range(2)] == [2, 0]
    assert read_files("results").keys() == read_files("copy").keys()
    assert_array_equal(imread("results/a.labels.png"), segment(imread("photos/a.png"), 3))


def test_a_full_disk_keeps_the_earlier_results(run_command, save_image, monkeypatch):
    def fill_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = save_image("a.png")
    run_command("segment", path)
    before = read_files()
    with monkeypatch.context() as patch:
        patch.setattr(_manifest, "_write_manifest", fill_disk)
        result = run_command("segment", path, "-k", 2)
    assert (result.status, result.errors) == (1, [f"error: {path}: No space left on device"])
    assert read_files() == before
    assert count_segmented(run_command("segment", path)) == 0


def test_a_commit_that_stops_at_any_step_is_finished_by_the_next_run(
    run_command, save_image, monkeypatch
):
    """Copy the directory before each rename and removal, as a kill there would leave it."""
    path = save_image("a.png")
    run_command("segment", path, "-k", 2)
    snapshots = []

    def add_snapshot(operation):
        def run_operation(*arguments, **options):
            snapshots.append(shutil.copytree("segmented", f"snapshot{len(snapshots)}"))
            return operation(*arguments, **options)

        return run_operation

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", add_snapshot(Path.replace))
        patch.setattr(Path, "unlink", add_snapshot(Path.unlink))
        run_command("segment", path, "-k", 3)
    assert len(snapshots) >= 10
    for snapshot in snapshots:
        assert run_command("segment", path, "-k", 3, "--out", snapshot).status == 0
        assert read_files(snapshot) == read_files()


def test_a_second_run_waits_for_the_first(run_command, save_image, monkeypatch):
    is_waiting = Event()
    monkeypatch.setattr(_manifest, "print_message", lambda _: is_waiting.set())
    with ThreadPoolExecutor(1) as executor:
        with _manifest.lock_output_directory(Path("segmented")):
            second_run = executor.submit(run_command, "segment", save_image("a.png"))
            assert is_waiting.wait(TIMEOUT_SECONDS)
            assert not second_run.done() and not read_files()
        assert count_segmented(second_run.result()) == 1


# Each worker reports that it has started, and never finishes its job.
BLOCKING_RUN = """
import os, signal, threading
from sklearn_lowrank.cli import _segment, main

def block(job):
    os.write(1, f"{os.getpid()}\\n".encode())
    threading.Event().wait()

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
_segment.run_job = block
main(["segment", "in", "--jobs", "2"])
"""


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_killed_run_leaves_no_worker_and_no_lock(run_command, save_image, signal_number):
    for seed in range(2):
        save_image(f"in/{seed}.png", seed=seed)
    arguments = [sys.executable, "-c", BLOCKING_RUN]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        workers = [psutil.Process(int(process.stdout.readline())) for _ in range(2)]
        if signal_number == signal.SIGINT:  # A terminal sends Ctrl-C to every process.
            for worker in workers:
                worker.send_signal(signal_number)
        process.send_signal(signal_number)
        try:  # The pipes close once every process that inherited them has exited.
            _, log = process.communicate(timeout=60)
        except subprocess.TimeoutExpired:
            for worker in workers:
                worker.kill()
            raise
    assert log.decode().split() == ["interrupted"] * (signal_number == signal.SIGINT)
    assert count_segmented(run_command("segment", "in")) == 2
