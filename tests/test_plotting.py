import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from skimage.color import label2rgb
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from sklearn_lowrank import (
    FLRSC,
    WTSPSC,
    AMRSuperpixels,
    MultiKernelGram,
    SuperpixelTransformer,
    render,
)
from sklearn_lowrank.plotting import (
    AffinityDisplay,
    ContactSheetDisplay,
    ConvergenceDisplay,
    KernelWeightsDisplay,
    SegmentationDisplay,
    StagesDisplay,
)

PHOTO = skimage.data.coffee()[::3, ::3]
DIGITS = load_digits(n_class=3)


@pytest.fixture(autouse=True)
def use_headless_backend():
    plt.switch_backend("agg")
    plt.close("all")


@pytest.fixture
def pipe():
    return make_pipeline(AMRSuperpixels(), "passthrough", WTSPSC(4))


def get_frame_sizes(display):
    return [frame.get_width() for frame in display.ax_.patches]


def test_a_segmentation_is_drawn_on_the_given_axes(pipe):
    _, ax = plt.subplots()
    display = SegmentationDisplay.from_estimator(pipe, PHOTO, ax=ax, kind="mean")
    assert display.ax_ is ax and plt.get_fignums() == [display.figure_.number]
    expected = label2rgb(pipe.fit_predict([PHOTO])[0], PHOTO.astype(float), kind="avg")
    assert_allclose(display.im_.get_array(), expected, atol=0.51)
    changed = (display.plot().im_.get_array() != PHOTO).any(axis=2)
    assert display.ax_ is not ax and 0 < changed.mean() < 0.2


def test_stages_run_from_the_image_to_its_regions(pipe):
    _, axes = plt.subplots(2, 2)
    display = StagesDisplay.from_estimator(pipe, PHOTO, ax=axes)
    [record] = AMRSuperpixels().transform([PHOTO])
    image, boundary, _, regions = (ax.images[0].get_array() for ax in display.ax_)
    assert_array_equal(image, PHOTO)
    assert_array_equal(255 - boundary[..., 0], record.boundary)
    assert display.ax_[2].get_title() == f"superpixels: {record.labels.max()}"
    assert len(np.unique(regions.reshape(-1, 3), axis=0)) == 4


@pytest.mark.parametrize("n_rows", [30, 30_000])
def test_a_shuffled_affinity_is_shown_as_blocks(n_rows):
    labels = np.random.default_rng(0).permutation(np.repeat([7, 2, 2], n_rows // 3))
    rng = np.random.default_rng(1)
    neighbors = np.empty(n_rows, int)
    for members in (np.flatnonzero(labels == label) for label in (2, 7)):
        neighbors[members] = rng.permutation(members)
    affinity = sparse.csr_array((np.ones(n_rows), (np.arange(n_rows), neighbors)))
    display = AffinityDisplay(affinity, labels).plot()
    cells = display.im_.get_array()
    split = 2 * len(cells) // 3
    assert len(cells) == min(n_rows, 300) and cells.sum(axis=1).all()
    assert cells.mean() == pytest.approx(affinity.mean())
    assert not cells[:split, split:].any() and not cells[split:, :split].any()
    assert get_frame_sizes(display) == [2 * n_rows // 3, n_rows // 3]


def test_a_table_shows_what_the_last_step_learned():
    pipe = make_pipeline(Normalizer(), WTSPSC(3, kernel="paper", max_iter=4))
    model = pipe.fit(DIGITS.data[:90])[-1]
    assert (
        get_frame_sizes(AffinityDisplay.from_estimator(pipe)) == np.bincount(model.labels_).tolist()
    )
    bars = KernelWeightsDisplay.from_estimator(pipe, names=list("abcdefghijkl")).bars_
    assert_allclose([bar.get_height() for bar in bars], model.kernel_weights_)
    line = ConvergenceDisplay.from_estimator(model, label="ADMM").line_
    assert_allclose(line.get_xydata().T, [[1, 2, 3, 4], model.objective_history_])
    sheet = ContactSheetDisplay.from_estimator(pipe, DIGITS.images[:90], per_cluster=5).im_
    expected = render.contact_sheet(DIGITS.images[:90], model.labels_, per_cluster=5)
    assert_array_equal(sheet.get_array(), expected)


def test_an_image_or_its_record_shows_its_solve(pipe):
    [record] = AMRSuperpixels().transform([PHOTO])
    solution, labels = pipe[-1].solve(record), pipe.fit_predict([PHOTO])[0]
    counts = [len(np.unique(record.labels[labels == label])) for label in range(1, 5)]
    assert get_frame_sizes(AffinityDisplay.from_estimator(pipe, PHOTO)) == counts
    line = ConvergenceDisplay.from_estimator(pipe[-1], record).line_
    assert_allclose(line.get_ydata(), solution.history)


def test_a_landmark_takes_the_region_of_its_largest_superpixel():
    sides = np.tile([3, 4, 5], 10)
    tiles = np.arange(900).reshape(30, 30).repeat(sides, axis=0).repeat(sides, axis=1)
    pipe = make_pipeline(SuperpixelTransformer(lambda _: tiles), MultiKernelGram(), FLRSC(30))
    display = AffinityDisplay.from_estimator(pipe, PHOTO[:120, :120])
    assert sum(get_frame_sizes(display)) == len(display.affinity) < 900
    [record] = pipe[:-1].fit_transform([PHOTO[:120, :120]])
    [labels] = pipe[-1].predict([record])
    for landmark, region in enumerate(display.labels):
        largest = np.argmax(record.areas * (record.nearest_landmark == landmark))
        assert region == labels[record.labels == largest + 1][0]


@pytest.mark.parametrize(
    ("draw", "error", "message"),
    [
        (lambda _: AffinityDisplay.from_estimator(FLRSC()), NotFittedError, "pass the image"),
        (lambda _: AffinityDisplay.from_estimator(FLRSC(), PHOTO), TypeError, "AMRSuperpixels"),
        (lambda _: AffinityDisplay.from_estimator(KMeans()), TypeError, "FLRSC, WTSPSC"),
        (lambda _: AffinityDisplay(np.eye(3), [0, 1]).plot(), ValueError, "shape"),
        (lambda _: KernelWeightsDisplay([1, 1]).plot(names=["a"]), ValueError, "2 kernels"),
        (lambda _: SegmentationDisplay(PHOTO, [[1]]).plot(), ValueError, "shape"),
        (lambda p: SegmentationDisplay.from_estimator(p, PHOTO, kind="x"), ValueError, "kind"),
        (lambda p: StagesDisplay.from_estimator(p, PHOTO, ax=[1]), ValueError, "4 axes"),
    ],
)
def test_invalid_input_raises_before_a_figure_opens(pipe, draw, error, message):
    with pytest.raises(error, match=message):
        draw(pipe)
    assert not plt.get_fignums()


def test_the_package_imports_without_matplotlib():
    code = "import sys; sys.modules['matplotlib'] = None; from sklearn_lowrank import *; plotting"
    subprocess.run([sys.executable, "-c", code], check=True)
