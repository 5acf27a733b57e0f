import functools
import tarfile
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pooch
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.io import savemat
from skimage.measure import label

from sklearn_lowrank.datasets import (
    _fetchers,
    fetch_bsds500,
    fetch_orl,
    fetch_yale,
    make_noisy_scene,
)

FACES = np.random.default_rng(0).integers(256, size=(3, 32, 32), dtype=np.uint8)
TRUTH = np.arange(1, 25, dtype=np.uint16).reshape(4, 6)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Small files in the formats of the real ones, served on loopback."""
    root = tmp_path_factory.mktemp("served")
    for kind in ("images", "groundTruth"):
        (root / "data" / kind / "val").mkdir(parents=True)
    for name, annotator_count in (("12", 1), ("3", 2)):
        Image.new("RGB", (6, 4)).save(root / f"data/images/val/{name}.jpg")
        annotations = np.array([{"Segmentation": TRUTH + n} for n in range(annotator_count)])
        savemat(root / f"data/groundTruth/val/{name}.mat", {"groundTruth": annotations})
    (root / "data/images/val/Thumbs.db").touch()
    with tarfile.open(root / "BSDS500", "w:gz") as archive:
        archive.add(root / "data", "BSR/BSDS500/data")
    for name in ("Yale", "ORL"):
        table = {"X": [face.ravel("F") for face in FACES], "Y": [[1], [1], [2]]}
        savemat(root / name, table, appendmat=False)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=root)
    with HTTPServer(("127.0.0.1", 0), handler) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        yield {
            name: _fetchers.Source(
                f"http://127.0.0.1:{http.server_port}/{name}", pooch.file_hash(root / name)
            )
            for name in _fetchers.SOURCES
        }
        http.shutdown()


@pytest.fixture(autouse=True)
def sources(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(_fetchers, "SOURCES", dict(server))
    return _fetchers.SOURCES


def test_bsds500_is_downloaded_once(tmp_path, sources):
    first = fetch_bsds500("val", data_home=tmp_path)
    assert first.ids == ["12", "3"] and first.images[0].shape == (4, 6, 3)
    assert [path.name for path in tmp_path.iterdir()] == ["BSDS500"]
    sources.clear()
    _, truths = fetch_bsds500("val", data_home=tmp_path, return_X_y=True)
    assert_array_equal(truths[0], [TRUTH])
    assert_array_equal(truths[1], [TRUTH, TRUTH + 1])
    with pytest.raises(FileNotFoundError, match="no 'train' split"):
        fetch_bsds500("train", data_home=tmp_path)


@pytest.mark.parametrize("fetch", [fetch_yale, fetch_orl])
def test_faces_are_downloaded_once_and_upright(fetch, tmp_path, sources, monkeypatch):
    monkeypatch.setenv("SKLEARN_LOWRANK_DATA", str(tmp_path))
    assert_array_equal(fetch().images, FACES)
    sources.clear()
    X, y = fetch(data_home=tmp_path, return_X_y=True)
    assert_array_equal(X, FACES.reshape(3, -1))
    assert y.tolist() == [0, 0, 1]


@pytest.mark.parametrize("fetch", [functools.partial(fetch_bsds500, "val"), fetch_yale])
def test_a_wrong_checksum_or_a_forbidden_download_leaves_nothing(fetch, tmp_path, sources):
    with pytest.raises(OSError, match="download_if_missing"):
        fetch(data_home=tmp_path, download_if_missing=False)
    sources.update({name: source._replace(sha256="0" * 64) for name, source in sources.items()})
    with pytest.raises(ValueError, match="SHA256"):
        fetch(data_home=tmp_path)
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_the_real_data(data_home):
    val = fetch_bsds500("val", data_home=data_home, download_if_missing=False)
    assert len(val.images) == 100
    for image, truths in zip(val.images, val.truths, strict=True):
        assert {truth.shape for truth in truths} == {image.shape[:2]}
    for fetch, face_count, class_count in ((fetch_yale, 165, 15), (fetch_orl, 400, 40)):
        faces = fetch(data_home=data_home, download_if_missing=False)
        assert faces.data.shape == (face_count, 1024) and set(faces.target) == set(
            range(class_count)
        )
        mean = faces.images.mean(axis=0)
        assert abs(mean - mean[:, ::-1]).mean() < abs(mean - mean[::-1]).mean()


@pytest.mark.parametrize("scene", range(3))
def test_scenes_have_four_flat_classes_some_in_parts(scene):
    image, truth = make_noisy_scene(scene)
    assert len(np.unique(np.dstack([image, truth]).reshape(-1, 4), axis=0)) == 4
    assert label(truth).max() > 4


def test_noise_has_the_strength_asked_for_and_follows_the_seed():
    clean, _ = make_noisy_scene()
    noisy, _ = make_noisy_scene(gaussian=0.001, random_state=0)
    assert np.var(noisy - clean) == pytest.approx(0.001, rel=0.03)
    assert_array_equal(noisy, make_noisy_scene(gaussian=0.001, random_state=0)[0])
    assert (noisy != make_noisy_scene(gaussian=0.001, random_state=1)[0]).any()
    corrupted, _ = make_noisy_scene(salt_pepper=0.3, random_state=0)
    assert np.mean(corrupted != clean) == pytest.approx(0.3, abs=0.01)


def test_bad_parameters_are_named():
    with pytest.raises(ValueError, match="split"):
        fetch_bsds500("validation")
    for name, value in (("scene", 3), ("gaussian", -1), ("salt_pepper", 10), ("size", 2)):
        with pytest.raises(ValueError, match=name):
            make_noisy_scene(**{name: value})


def test_bsds500_comes_from_the_current_host(monkeypatch):
    monkeypatch.undo()
    assert _fetchers.SOURCES["BSDS500"].url.startswith("https://www2.eecs.berkeley.edu/")
