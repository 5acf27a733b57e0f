"""The command, batches and searches on a real cluster of processes on loopback."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from skimage.io import imread
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_lowrank import FLRSC, AMRSuperpixels, SuperpixelFeatures, segment
from sklearn_lowrank.cli import _segment, _segment_job
from sklearn_lowrank.datasets import make_noisy_scene
from sklearn_lowrank.metrics import pri_scorer

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def count_executed_tasks(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def make_scenes(count):
    pairs = [
        make_noisy_scene(n % 3, gaussian=0.01, size=64 + n, random_state=n) for n in range(count)
    ]
    return map(list, zip(*pairs, strict=True))


def build_pipeline(n_jobs):
    return make_pipeline(AMRSuperpixels(n_jobs=n_jobs), SuperpixelFeatures(), FLRSC())


def test_batches_and_searches_run_unchanged(client):
    images, truths = make_scenes(4)
    grid = {"flrsc__n_clusters": [2, 5]}
    search = GridSearchCV(build_pipeline(None), grid, scoring=pri_scorer, cv=2, refit=False)
    expected_scores = search.fit(images, truths).cv_results_["mean_test_score"]
    counts = [count_executed_tasks(client)]
    with parallel_config(backend="dask"):
        maps = build_pipeline(-1).fit_predict(images[::-1])
        counts.append(count_executed_tasks(client))
        search.set_params(n_jobs=-1).fit(images, truths)
        counts.append(count_executed_tasks(client))
    assert np.diff(counts).min() > 0
    assert_allclose(search.cv_results_["mean_test_score"], expected_scores)
    for found, expected in zip(maps, build_pipeline(None).fit_predict(images[::-1]), strict=True):
        assert_array_equal(found, expected)


def test_the_command_loses_nothing_when_a_worker_is_killed(
    client, run_command, save_image, monkeypatch, tmp_path
):
    paths = [save_image(f"in/{seed}.png", seed=seed) for seed in range(6)]
    kill_record, run_job = tmp_path / "killed", _segment_job.run_job

    def run_job_and_die_once(job):
        if job.name == "3.png" and not kill_record.exists():
            kill_record.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return run_job(job)

    monkeypatch.setattr(_segment, "run_job", run_job_and_die_once)
    result = run_command("segment", "in", "--scheduler", client.scheduler.address)
    assert result.status == 0 and kill_record.exists()
    assert len([file for file in Path("segmented").iterdir() if file.is_file()]) == 4 * len(paths)
    for path in paths:
        assert_array_equal(imread(f"segmented/{path.stem}.labels.png"), segment(imread(path)))
