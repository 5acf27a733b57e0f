import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data, draw, measure

from sklearn_lowrank import FLRSC, AMRSuperpixels, SuperpixelTransformer, segment
from sklearn_lowrank._image import markers as markers_module
from sklearn_lowrank._image.marker_graph import _find_merge_steps
from sklearn_lowrank.datasets import make_noisy_scene


@pytest.fixture(scope="module")
def photograph():
    return data.coffee()[::3, ::3]


@pytest.fixture(scope="module")
def solution(photograph):
    return FLRSC().solve(AMRSuperpixels().transform([photograph])[0])


def sample_markers(truth, count, seed=0):
    markers = np.zeros_like(truth)
    indices = np.random.default_rng(seed).choice(truth.size, count, replace=False)
    markers.flat[indices] = truth.flat[indices]
    return markers


def make_disks(side, radius, spacing):
    truth = np.zeros((side, side), np.int32)
    axis = range(spacing // 2, side, spacing)
    centers = [(y, x) for y in axis for x in axis]
    for label, center in enumerate(centers, 2):
        truth[draw.disk(center, radius, shape=truth.shape)] = label
    image = 50 + 150 * (truth > 0) + np.random.default_rng(0).normal(0, 3, truth.shape)
    markers = np.zeros_like(truth)
    markers[tuple(np.transpose(centers))] = np.arange(2, len(centers) + 2)
    markers[0, :50] = 1
    return image, markers, np.maximum(truth, 1)


@pytest.mark.parametrize("gaussian", [0, 0.05])
def test_one_click_per_class_recovers_every_part_of_the_class(gaussian):
    image, truth = make_noisy_scene(0, gaussian=gaussian, random_state=0)
    markers = np.zeros_like(truth)
    for y, x in [(5, 5), (70, 72), (70, 190), (215, 88)]:
        markers[y, x] = truth[y, x]
    assert (segment(image, markers=markers) == truth).mean() > 0.99


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    values=st.lists(st.integers(-(2**40), 2**40).filter(bool), min_size=1, max_size=6),
    count=st.integers(1, 400),
)
def test_marked_pixels_keep_their_values_and_no_other_value_appears(solution, values, count):
    shape = solution.hierarchy.record.runs.shape
    markers = sample_markers(np.random.default_rng(count).choice(values, shape), count)
    labels = solution.propagate_markers(markers)
    np.testing.assert_array_equal(labels[markers != 0], markers[markers != 0])
    np.testing.assert_array_equal(np.unique(labels), np.unique(markers[markers != 0]))


def test_segment_equals_propagation_from_a_solve(photograph, solution):
    markers = sample_markers(solution.cut(5), 30).astype(np.uint8)
    labels = segment(photograph, markers=markers)
    assert labels.dtype == np.int32
    np.testing.assert_array_equal(labels, solution.propagate_markers(markers))


def test_two_labels_in_one_flat_superpixel_meet_halfway():
    markers = np.zeros((40, 100), int)
    markers[:, 10], markers[:, 69] = 7, 3
    labels = segment(np.ones((40, 100)), markers=markers)
    assert (labels[:, :40] == 7).all()
    assert (labels[:, 40:] == 3).all()


def test_neighbors_of_a_split_superpixel_take_the_adjacent_piece():
    stripes = np.repeat([[1, 2, 2, 3]], 20, axis=1).repeat(30, axis=0)
    markers = np.zeros_like(stripes)
    markers[:, 25], markers[:, 54] = 1, 2
    [record] = SuperpixelTransformer(lambda _: stripes).transform([stripes * 0])
    labels = FLRSC().solve(record).propagate_markers(markers)
    np.testing.assert_array_equal(labels, np.repeat([[1, 2]], 40, axis=1).repeat(30, axis=0))


def test_a_stroke_that_overshoots_an_edge_does_not_label_the_other_side():
    image = np.repeat([[0.0, 0.1, 1]], 40, axis=1).repeat(60, axis=0)
    markers = np.zeros(image.shape, int)
    markers[30, 10], markers[28:32, 78:110] = 1, 2
    labels = segment(image, markers=markers)
    assert (labels[:, :78] == 1).all()
    assert (labels[:, 80:] == 2).all()


def test_markers_from_thresholds_separate_the_coins():
    image = data.coins()
    labels = segment(image, markers=(image < 30) + 2 * (image > 150))
    areas = np.bincount(measure.label(labels == 2).ravel())[1:]
    assert np.count_nonzero((areas > 800) & (areas < 3500)) == 24


def test_objects_below_the_working_resolution_are_found_at_full_resolution():
    image, markers, truth = make_disks(800, 6, 160)
    labels = segment(image, markers=markers, max_side=200)
    assert np.count_nonzero(labels != truth) < 0.1 * np.count_nonzero(truth > 1)


@pytest.mark.parametrize("limit", ["_MAX_DENSE_NODES", "_MAX_PROBABILITIES"])
def test_the_solvers_for_large_graphs_label_every_object(limit, monkeypatch):
    monkeypatch.setattr(markers_module, limit, 0)
    image, markers, truth = make_disks(200, 12, 40)
    [record] = AMRSuperpixels(n_segments=600).transform([image])
    labels = FLRSC().solve(record).propagate_markers(markers)
    assert (labels == truth).mean() > 0.97


def test_masked_pixels_get_zero_and_unmarked_pieces_get_the_similar_label():
    image = np.repeat([[0.0, 1, np.nan, 1, 0]], 30, axis=1).repeat(60, axis=0)
    markers = np.zeros(image.shape, int)
    markers[30, [10, 45, 75]] = 1, 2, 3
    expected = np.repeat([[1, 2, 0, 2, 1]], 30, axis=1).repeat(60, axis=0)
    np.testing.assert_array_equal(segment(image, markers=markers), expected)


def test_merge_steps_agree_with_the_cuts_of_the_tree(solution):
    record, tree = solution.hierarchy.record, solution.hierarchy._tree
    count, steps = record.n_superpixels, np.empty(len(record.edges), np.intp)
    edges = record.edges.astype(np.int32)
    _find_merge_steps(tree.pairs.copy(), edges, np.arange(count), np.full(count, count), steps)
    for n_merges in range(count):
        first, second = tree.assign_groups(count, n_merges)[edges].T
        np.testing.assert_array_equal(first == second, steps < n_merges)


@pytest.mark.parametrize(
    ("markers", "options", "error", "message"),
    [
        (np.ones((8, 9), int), {}, ValueError, r"\(9, 8\); got the shape \(8, 9\)"),
        (np.zeros((9, 8), int), {}, ValueError, "0 everywhere"),
        (np.ones((9, 8)), {}, TypeError, "integer array"),
        (np.eye(9, 8, -8, dtype=int), {}, ValueError, "masked"),
        (np.ones((9, 8), int), {"n_clusters": 2}, ValueError, "only one"),
        (np.ones((9, 8), int), {"merge_threshold": 0.1}, ValueError, "only one"),
    ],
)
def test_invalid_markers_are_rejected(markers, options, error, message):
    image = np.ones((9, 8))
    image[-1] = np.nan
    with pytest.raises(error, match=message):
        segment(image, markers=markers, **options)
