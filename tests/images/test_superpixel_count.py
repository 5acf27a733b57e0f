import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data, measure, segmentation

from sklearn_lowrank import AMRSuperpixels, compute_superpixels
from sklearn_lowrank.datasets import make_noisy_scene


def assert_connected_in_raster_order(labels, count):
    assert labels.max() == count
    np.testing.assert_array_equal(labels, measure.label(labels, connectivity=1))


def compute_achievable_accuracy(truth, labels):
    counts = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(counts, (labels, truth), 1)
    return counts.max(axis=1).sum() / truth.size


@pytest.mark.parametrize("count", [1, 2, 100, 3000, 100_000])
def test_count_is_exact_and_sizes_are_similar(count):
    labels = compute_superpixels(data.chelsea(), count)
    assert_connected_in_raster_order(labels, count)
    areas = np.bincount(labels.ravel())[1:]
    assert areas.std() < areas.mean()
    assert areas.max() < 8 * areas.mean()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    shape=st.tuples(st.integers(1, 40), st.integers(1, 40), st.integers(1, 9)),
    count=st.integers(1, 500),
    valid_fraction=st.sampled_from([0, 0.6, 0.95, 1]),
)
def test_count_is_the_nearest_that_the_mask_allows(shape, count, valid_fraction):
    rng = np.random.default_rng(count)
    image, mask = rng.random(shape), rng.random(shape[:2]) < valid_fraction
    expected = np.clip(count, measure.label(mask, connectivity=1).max(), mask.sum())
    with warnings.catch_warnings(record=True, action="always") as caught:
        labels = compute_superpixels(image, count, mask=mask, max_side=16, channel_axis=-1)
    assert len(caught) == (expected != count)
    assert_connected_in_raster_order(labels, expected)
    np.testing.assert_array_equal(labels > 0, mask)


def test_boundaries_are_followed_better_than_by_slic():
    image, truth = make_noisy_scene(2, gaussian=0.02, random_state=0)
    accuracy = compute_achievable_accuracy(truth, compute_superpixels(image, 50))
    assert accuracy > max(0.995, compute_achievable_accuracy(truth, segmentation.slic(image, 50)))


def test_a_line_separates_superpixels_of_the_same_color():
    y, x = np.indices((90, 90))
    radius = np.hypot(y - 40, x - 48)
    is_line = np.abs(radius - 28) < 1
    labels = compute_superpixels(1.0 * is_line, 6, gradient=lambda image: image)
    assert compute_achievable_accuracy(1 * (radius < 28)[~is_line], labels[~is_line]) > 0.999


def test_the_estimator_gives_the_same_superpixels_and_warns_on_each_call():
    image = data.coffee()
    [record] = AMRSuperpixels(n_segments=300).transform([image])
    np.testing.assert_array_equal(record.labels, compute_superpixels(image, 300))
    for _ in range(2):
        with pytest.warns(UserWarning, match="n_segments=300, but the image has 25 unmasked"):
            AMRSuperpixels(n_segments=300).transform([image[:5, :5]])


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"n_segments": 0}, ValueError),
        ({"n_segments": 2.5}, TypeError),
        ({"n_segments": None}, TypeError),
        ({"mask": np.ones((3, 3), bool)}, ValueError),
    ],
)
def test_invalid_arguments_are_named(options, error):
    with pytest.raises(error, match=next(iter(options))):
        compute_superpixels(np.ones((8, 8)), **options)
