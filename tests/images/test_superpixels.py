"""Records, denoising and full-resolution boundaries, against other implementations."""

import pickle
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import data, draw, graph, measure, util

from sklearn_lowrank import AMRSuperpixels, SuperpixelTransformer, segment
from sklearn_lowrank._image import boundary, denoising
from sklearn_lowrank._image.runs import LabelRuns, label_components
from sklearn_lowrank._image.upsampling import upsample_labels

SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=12)


@given(arrays(np.int32, SHAPES, elements=st.integers(0, 3)))
def test_runs_find_the_same_components_as_scikit_image(labels):
    runs = LabelRuns.encode(labels)
    components = label_components(runs, runs.find_contacts(), min_area=0)
    assert_array_equal(components.decode(), measure.label(labels, connectivity=1))


@given(arrays(np.uint8, SHAPES.map(lambda shape: (*shape, 3))))
def test_the_median_equals_scipys(image):
    assert_array_equal(
        denoising.apply_median_filter(image), ndimage.median_filter(image, (3, 3, 1), mode="mirror")
    )


def test_only_noisy_images_are_filtered(photo):
    for clean in (photo, data.page()[..., None], data.hubble_deep_field()):
        assert denoising.remove_impulses(clean) is clean
    noisy = util.img_as_ubyte(util.random_noise(photo, "s&p", amount=0.1, rng=0))
    before, after = (
        np.abs(x - photo.astype(int)).mean() for x in (noisy, denoising.remove_impulses(noisy))
    )
    assert after < before / 4


def test_smoothing_is_matched_to_the_noise():
    noisy = np.random.default_rng(0).normal(128, 15, (200, 200, 1)).round().astype(np.uint8)
    assert denoising.estimate_noise(noisy) == pytest.approx(15, rel=0.05)
    assert denoising.smooth_noise(noisy).std() == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("n_channels", [1, 3, 4])
def test_upsampling_follows_the_colors_where_three_regions_meet(n_channels):
    rows, columns = np.indices((96, 96))
    truth = np.where(rows < 46, 0, np.where(columns < 50, 1, 2)).astype(np.int32)
    levels = np.uint8([0, 120, 250])[truth, None].repeat(n_channels, axis=2)
    coarse = np.s_[4::8, 4::8]
    assert_array_equal(upsample_labels(truth[coarse], levels[coarse], levels), truth)


def test_a_mask_leaves_no_fragments_of_a_users_superpixels():
    halves = np.indices((40, 40))[1] // 20
    image = np.where(np.indices((40, 40))[1] < 21, 1.0, np.nan)
    image[5:, 20] = np.nan
    [record] = SuperpixelTransformer(lambda image: halves).transform([image])
    assert record.areas.tolist() == [805]


def test_diffusion_smooths_noise_and_keeps_an_edge():
    step = np.repeat([[60, 190]], [20, 20], axis=1).repeat(40, axis=0)[..., None]
    noisy = (step + np.random.default_rng(0).normal(0, 6, step.shape)).astype(np.uint8)
    smooth = denoising.apply_diffusion(noisy, 10).astype(float)
    assert smooth[:, :15].std() < 2
    assert (smooth[:, 20] - smooth[:, 19]).mean() > 115


def test_adjacency_equals_scikit_images_graph(photo, assert_regions):
    [record] = AMRSuperpixels().transform([photo])
    labels = record.labels
    assert_regions(labels, photo.shape)
    expected = sorted(map(sorted, graph.RAG(labels, connectivity=1).edges))
    assert (record.edges + 1).tolist() == expected
    changes = sum(np.count_nonzero(np.diff(labels, axis=axis)) for axis in (0, 1))
    assert record.edge_lengths.sum() == changes


@pytest.mark.parametrize("gradient", ["learned", "sobel"])
def test_boundary_strengths_are_means_of_the_boundary_maps(photo, gradient):
    [record] = AMRSuperpixels(gradient=gradient).transform([photo[:128, :148]])
    maps = boundary.compute_boundary_maps(record.pixels, record.network or gradient)
    labels = record.labels - 1

    def average_along_edges(values):
        samples = defaultdict(list)
        for ids, plane in ((labels, values), (labels.T, values.T)):
            for y, x in np.argwhere(ids[1:] != ids[:-1]):
                samples[tuple(sorted(ids[y : y + 2, x]))].append(plane[y : y + 2, x].max())
        return np.array([np.mean(samples[tuple(edge)]) for edge in record.edges])

    expected = average_along_edges(maps.strength)
    if maps.nearby is not None:
        nearby = maps.nearby.repeat(4, axis=0).repeat(4, axis=1)
        expected = np.sqrt(expected * average_along_edges(nearby))
    assert_allclose(record.edge_strengths, expected, rtol=1e-4)


def test_a_users_label_in_two_components_becomes_two_superpixels(photo):
    stripes = np.broadcast_to(np.arange(photo.shape[1]) // 20 % 2, photo.shape[:2])
    [record] = SuperpixelTransformer(lambda image: stripes).transform([photo])
    assert_array_equal(record.labels, measure.label(stripes + 1))


def test_flat_graphics_get_exact_boundaries():
    rows, columns = np.indices((200, 200))
    board = (rows // 50 + columns // 50) % 2 + 1
    assert_array_equal(segment(board), measure.label(board, connectivity=1))


def test_a_large_images_boundaries_lie_on_its_own_edges():
    truth = np.zeros((1800, 2400), bool)
    truth[draw.ellipse(900, 1100, 500, 800, rotation=0.4)] = True
    image = np.where(truth[..., None], np.uint8([200, 60, 40]), np.uint8([40, 90, 160]))
    labels = segment(image)
    assert labels.max() == 2
    # Upsampling the working labels alone would misplace more than a pixel all along the boundary.
    assert np.count_nonzero((labels == 2) != truth) < 0.1 * measure.perimeter(truth)
    [record] = AMRSuperpixels().transform([image])
    assert len(pickle.dumps(record)) - image.nbytes < image.nbytes / 8
