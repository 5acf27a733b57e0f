import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import ndimage
from skimage import data, filters, measure, morphology, segmentation

from sklearn_lowrank.morphology import adaptive_reconstruction
from sklearn_lowrank.morphology._adaptive import compute_adaptive_watershed
from sklearn_lowrank.morphology._basin_tree import label_basins


def reconstruct_with_skimage(gradient, min_scale, max_scale, tol=0):
    result = None
    for radius in range(min_scale, max_scale + 1):
        disk = morphology.disk(radius)
        opened = morphology.reconstruction(
            morphology.erosion(gradient, disk, mode="ignore"), gradient
        )
        dilated = morphology.dilation(opened, disk, mode="ignore")
        closed = morphology.reconstruction(dilated, opened, method="erosion")
        previous, result = result, closed if result is None else np.maximum(result, closed)
        if previous is not None and (result - previous).max() < tol:
            break
    return result


@st.composite
def generate_gradients(draw):
    """Noisy or smooth, with few gray levels (many plateaus) or many."""
    shape = draw(st.integers(1, 40)), draw(st.integers(1, 40))
    noise = np.random.default_rng(draw(st.integers(0, 2**32))).random(shape)
    smooth = ndimage.gaussian_filter(noise, draw(st.sampled_from([0, 0.7, 1.5, 3])))
    levels = draw(st.sampled_from([1, 2, 5, 250]))
    scaled = (smooth - smooth.min()) / (np.ptp(smooth) or 1) * levels
    dtype = draw(st.sampled_from([np.uint8, np.int32, np.float32, np.float64]))
    return (
        scaled.astype(dtype) if dtype in (np.float32, np.float64) else scaled.round().astype(dtype)
    )


@settings(max_examples=300)
@given(
    generate_gradients(), st.integers(0, 3), st.integers(0, 4), st.sampled_from([0, 0, 1e-4, 0.5])
)
def test_equals_the_composition_of_scikit_image_operators(gradient, min_scale, scale_span, tol):
    result = adaptive_reconstruction(gradient, min_scale, min_scale + scale_span, tol=tol)
    assert_array_equal(
        result, reconstruct_with_skimage(gradient, min_scale, min_scale + scale_span, tol)
    )


def test_equals_the_composition_on_a_photograph():
    gradient = filters.sobel(data.coins())[::-1, ::2]
    assert_array_equal(
        adaptive_reconstruction(gradient, 2, 9, tol=0), reconstruct_with_skimage(gradient, 2, 9)
    )


@settings(max_examples=150)
@given(generate_gradients(), st.integers(0, 2), st.integers(0, 3))
def test_watershed_has_one_region_for_each_regional_minimum(gradient, min_scale, scale_span):
    gradient = gradient.astype(np.float32)
    labels = compute_adaptive_watershed(gradient, min_scale, min_scale + scale_span)
    filtered = reconstruct_with_skimage(gradient, min_scale, min_scale + scale_span)
    minima = measure.label(morphology.local_minima(filtered) | (filtered == filtered.min()))
    assert labels.max() == minima.max()
    pairs = np.unique(np.stack([labels, minima])[:, minima > 0], axis=1)
    assert len(set(pairs[0])) == len(set(pairs[1])) == pairs.shape[1]


@given(generate_gradients())
def test_basins_follow_the_steepest_descent(gradient):
    padded = np.pad(gradient.astype(np.float64), 1, constant_values=np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).reshape(-1, 9)
    dy, dx = np.divmod(windows.argmin(axis=1), 3)
    roots = np.arange(gradient.size) + (dy - 1) * gradient.shape[1] + dx - 1
    while (roots[roots] != roots).any():
        roots = roots[roots]
    minima, expected = np.unique(roots, return_inverse=True)
    basins, basin_count = label_basins(gradient.astype(np.float64))
    assert basin_count == len(minima)
    assert_array_equal(basins.ravel(), expected)


def test_a_serpentine_valley_is_one_basin():
    image = np.full((41, 41), 1e4, np.float32)
    is_valley = np.zeros(image.shape, bool)
    is_valley[::2] = is_valley[1::4, -1] = is_valley[3::4, 0] = True
    distances = np.arange(image.size).reshape(image.shape)
    distances[2::4] = distances[2::4, ::-1].copy()
    image[is_valley] = distances[is_valley]
    for elevation in (image, image.T, image[::-1], image.T[:, ::-1]):
        basins, basin_count = label_basins(elevation)
        assert basin_count == 1 and not basins.any()


def test_watershed_agrees_with_scikit_image():
    gradient = filters.sobel(filters.gaussian(data.coins(), 2)).astype(np.float32)
    seeds = measure.label(morphology.local_minima(reconstruct_with_skimage(gradient, 1, 5)))
    expected = segmentation.watershed(gradient, seeds, connectivity=2)
    labels = compute_adaptive_watershed(gradient, 1, 5)
    seed_of_label = np.zeros(labels.max() + 1, int)
    seed_of_label[labels[seeds > 0]] = seeds[seeds > 0]
    assert (seed_of_label[labels] == expected).mean() > 0.98


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((np.zeros((3, 3, 3)), 1, 2), ValueError, "2-D"),
        ((np.full((3, 3), np.nan), 1, 2), ValueError, "NaN"),
        ((np.zeros((3, 3), complex), 1, 2), TypeError, "real"),
        ((np.zeros((3, 3)), 3, 2), ValueError, "max_scale"),
        ((np.zeros((3, 3)), -1, 2), ValueError, "min_scale"),
        ((np.zeros((3, 3)), 1.5, 2), TypeError, "min_scale"),
        ((np.broadcast_to(0.0, (20_000, 20_000)), 1, 2), ValueError, "limit"),
    ],
)
def test_invalid_input_raises_a_specific_error(arguments, error, message):
    with pytest.raises(error, match=message):
        adaptive_reconstruction(*arguments)
