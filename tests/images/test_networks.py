"""The shipped networks and the DINOv2 backbone, against torch's and transformers' output."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from skimage import data

from sklearn_lowrank import AMRSuperpixels, SuperpixelFeatures, clear_cache, segment
from sklearn_lowrank._image import dinov2, network, sessions

DIRECTORY = Path(__file__).parent
CROP = np.s_[64:160, 160:288]


def compute_relative_error(actual, expected):
    expected = expected.astype(float)
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("name", ["photo", "microscopy", "dinov2"])
def test_each_network_matches_torch(name, request):
    if name == "dinov2":
        request.getfixturevalue("dinov2_weights")
    pixels = data.coins()[..., None] if name == "microscopy" else data.astronaut()
    maps = network.run_network(pixels[CROP], name)
    assert maps.fine[..., 0].max() > 0.4
    with np.load(DIRECTORY / "torch_output" / f"{name}.npz") as expected:
        # The tolerance is that of int8 arithmetic.
        assert compute_relative_error(maps.fine, np.moveaxis(expected["fine"], 0, 2)) < 0.2
        assert compute_relative_error(maps.nearby, np.moveaxis(expected["nearby"], 0, 2)) < 0.1
        assert compute_relative_error(maps.embedding, expected["embedding"]) < 0.2


def test_the_shipped_weights_are_small():
    assert sum(path.stat().st_size for path in sessions.WEIGHTS_DIRECTORY.iterdir()) < 12e6


@pytest.mark.parametrize("name", ["photo", "microscopy"])
def test_tiles_leave_no_seam(name, monkeypatch):
    pixels = data.coins()[:128, :, None].repeat(2, axis=1)
    whole = network.run_network(pixels, name).fine
    monkeypatch.setattr(network, "TILE_SIZE", 256)

    def measure_seam_error():
        errors = np.abs(network.run_network(pixels, name).fine - whole)
        return errors[:, np.r_[248:264, 504:520]].max()

    assert measure_seam_error() < 0.12
    monkeypatch.setattr(network, "TILE_MARGIN", 0)
    assert measure_seam_error() > 0.24


@pytest.mark.parametrize(("max_side", "session_count"), [(512, 1), (None, 0)])
def test_clear_cache_closes_only_the_sessions_of_large_images(max_side, session_count):
    sessions._sessions.clear()
    segment(data.retina()[:600, :600], gradient="photo", max_side=max_side)
    clear_cache()
    assert len(sessions._sessions) == session_count


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_segments_and_exits():
    script = """
import os, signal, sys
from skimage import data
from sklearn_lowrank import segment
image = data.coffee()[:64, :64]
expected = segment(image)
if (child := os.fork()) == 0:
    signal.alarm(60)
    sys.exit(int((segment(image) != expected).any()))
sys.exit(os.waitpid(child, 0)[1] != 0)
"""
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_the_backbone_matches_transformers(dinov2_weights):
    tokens = dinov2.compute_tokens(np.ascontiguousarray(data.astronaut()[CROP])[None])[0]
    with np.load(DIRECTORY / "transformers_output.npz") as expected:
        assert compute_relative_error(tokens, expected["tokens"]) < 0.09


def test_backbone_features_separate_two_subjects(dinov2_weights):
    image = np.hstack([data.chelsea()[:256, 100:356], data.coffee()[:256, 150:406]])
    records = AMRSuperpixels(n_segments=40).transform([image])
    [record] = SuperpixelFeatures(["dinov2", "position"]).transform(records)
    features = record.features[:, record.feature_blocks["dinov2"]]
    assert features.shape == (40, 384)
    is_right = record.features[:, -1] > 0.5
    direction = np.linalg.svd(features - features.mean(axis=0))[2][0]
    assert abs(np.corrcoef(features @ direction, is_right)[0, 1]) > 0.9


def test_the_backbone_loads_from_a_named_directory(dinov2_weights, tmp_path, monkeypatch):
    image = data.astronaut()[:128, 128:320]
    expected = segment(image, gradient="dinov2")
    (tmp_path / "model.safetensors").symlink_to(dinov2_weights)
    monkeypatch.setenv(dinov2.DIRECTORY_VARIABLE, str(tmp_path))
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", None)
    sessions._sessions.clear()
    assert_array_equal(segment(image, gradient="dinov2"), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "must name a directory"), (b"truncated", "damaged"), ("other", "does not hold")],
)
def test_unusable_weights_are_an_error(content, message, tmp_path, monkeypatch):
    from safetensors.numpy import save

    if content:
        other_model = save({"weight": np.zeros(3)})
        (tmp_path / "model.safetensors").write_bytes(other_model if content == "other" else content)
    monkeypatch.setenv(dinov2.DIRECTORY_VARIABLE, str(tmp_path))
    sessions._sessions.clear()
    with pytest.raises(OSError, match=message):
        segment(data.astronaut()[::4, ::4], gradient="dinov2")


def test_a_failed_download_names_the_alternative(monkeypatch):
    def fail_download(*arguments):
        raise RuntimeError("no route to host")

    monkeypatch.delenv(dinov2.DIRECTORY_VARIABLE, raising=False)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *arguments: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail_download)
    with pytest.raises(OSError, match=r"SKLEARN_LOWRANK_DINOV2.*no route to host"):
        segment(data.coins(), gradient="dinov2")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ImportError, match=r"\[dinov2\]"):
        segment(data.coins(), gradient="dinov2")
