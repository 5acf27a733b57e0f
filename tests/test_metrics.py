import itertools
import pickle

import numpy as np
import pytest
import skimage.metrics
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.io import loadmat
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from skimage.segmentation import find_boundaries
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import rand_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_lowrank import metrics
from sklearn_lowrank._io.matlab import read_ground_truth
from sklearn_lowrank.model_selection import NoSplit

METRICS = [
    metrics.probabilistic_rand_index,
    metrics.variation_of_information,
    metrics.segmentation_covering,
    metrics.global_consistency_error,
    metrics.boundary_displacement_error,
    metrics.clustering_accuracy,
    metrics.purity,
    metrics.matched_jaccard,
]
LABEL_MAP_PAIRS = array_shapes(min_dims=2, max_dims=2, max_side=9).flatmap(
    lambda shape: arrays(np.int64, (2, *shape), elements=st.integers(0, 4), fill=st.nothing())
)


def test_equals_the_official_benchmark(data_home):
    bench = data_home / "bench"
    files = sorted((bench / "segs").glob("*.mat"))
    truths = [read_ground_truth(bench / "groundTruth" / file.name) for file in files]
    levels = zip(*(loadmat(file, spmatrix=False)["segs"][0] for file in files), strict=True)
    scores = [
        metrics.pool_scores(map(metrics.segmentation_scores, truths, maps, strict=True))
        for maps in levels
    ]
    expected = np.c_[
        np.loadtxt(bench / "expected" / "eval_RI_VOI_thr.txt")[:, 1:],
        np.loadtxt(bench / "expected" / "eval_cover_th.txt")[:, 1],
    ]
    np.testing.assert_allclose(np.array(scores)[:, :3], expected, rtol=0, atol=1e-5)


@given(LABEL_MAP_PAIRS)
def test_equals_other_libraries(pair):
    truth, labels = pair
    table = contingency_matrix(truth.ravel(), labels.ravel())
    assert metrics.probabilistic_rand_index(truth, labels) == pytest.approx(
        rand_score(truth.ravel(), labels.ravel())
    )
    assert metrics.variation_of_information(truth, labels) == pytest.approx(
        skimage.metrics.variation_of_information(truth, labels).sum()
    )
    assert metrics.purity(truth, labels) == pytest.approx(table.max(axis=0).sum() / truth.size)
    assert metrics.clustering_accuracy(truth, labels) == pytest.approx(
        table[linear_sum_assignment(-table)].sum() / truth.size
    )


@given(LABEL_MAP_PAIRS)
def test_consistency_error_equals_its_definition_pixel_by_pixel(pair):
    def compute_error(a, b):
        return np.mean([np.mean(b[a == i] != j) for i, j in zip(a.flat, b.flat, strict=True)])

    expected = min(compute_error(*pair), compute_error(*pair[::-1]))
    assert metrics.global_consistency_error(*pair) == pytest.approx(expected)


@given(LABEL_MAP_PAIRS)
def test_covering_equals_its_definition_pixel_by_pixel(pair):
    truth, labels = pair
    best_jaccard = [
        max(
            ((truth == i) & (labels == j)).sum() / ((truth == i) | (labels == j)).sum()
            for j in range(5)
        )
        for i in np.unique(truth)
    ]
    expected = np.take(best_jaccard, np.unique(truth, return_inverse=True)[1]).mean()
    assert metrics.segmentation_covering(truth, labels) == pytest.approx(expected)


def test_only_covering_is_pooled_by_area():
    scores = [metrics.SegmentationScores(*[0] * 5, 1), metrics.SegmentationScores(*[1] * 5, 3)]
    assert metrics.pool_scores(scores) == (0.5, 0.5, 0.75, 0.5, 0.5, 4)


def test_the_boundary_of_one_region_is_the_image_border():
    inset = np.pad(np.ones((5, 5), int), 3)
    border = np.argwhere(np.pad(np.zeros((9, 9)), 1, constant_values=1))
    distances = cdist(border, np.argwhere(find_boundaries(inset)))
    expected = (distances.min(0).mean() + distances.min(1).mean()) / 2
    assert metrics.boundary_displacement_error(inset, 0 * inset) == pytest.approx(expected)


@given(LABEL_MAP_PAIRS)
def test_matched_jaccard_equals_a_search_over_all_matchings(pair):
    table = contingency_matrix(*pair.reshape(2, -1))
    n_classes = len(table)
    table = np.pad(table, ((0, 0), (0, 5 - table.shape[1])))
    jaccard = table / (table.sum(1, keepdims=True) + table.sum(0) - table)
    _, expected = max(
        (table[range(n_classes), match].sum(), jaccard[range(n_classes), match].mean())
        for match in itertools.permutations(range(5), n_classes)
    )
    assert metrics.matched_jaccard(*pair) == pytest.approx(expected, abs=1e-5)


@given(LABEL_MAP_PAIRS.filter(lambda pair: all(np.ptp(labels) for labels in pair)))
def test_boundary_error_equals_all_pairwise_distances(pair):
    distances = cdist(*(np.argwhere(find_boundaries(labels)) for labels in pair))
    expected = (distances.min(0).mean() + distances.min(1).mean()) / 2
    assert metrics.boundary_displacement_error(*pair) == pytest.approx(expected)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    "values",
    [
        np.array([3, -(2**63), 2**63 - 1, 0, -1]),
        np.array([2**64 - 1, 2**64 - 2, 2**63, 0, 5], np.uint64),
        np.array([127, -128, 0, 1, 2], np.int8),
        np.array([0.5, 0.25, -1e30, 3, 4]),
        np.array(list("edcba")),
    ],
    ids=lambda values: str(values.dtype),
)
def test_label_values_and_memory_order_do_not_matter(metric, values):
    truth, labels = np.random.default_rng(0).integers(5, size=(2, 11, 7))
    score = metric(np.asfortranarray(values[truth]), values[::-1][labels])
    assert score == pytest.approx(metric(truth, labels))


@pytest.mark.parametrize("metric", METRICS)
def test_several_truths_are_averaged(metric):
    *truths, labels = np.random.default_rng(0).integers(3, size=(4, 3, 6))
    expected = pytest.approx(np.mean([metric(truth, labels) for truth in truths]))
    assert metric(truths, labels) == expected
    assert metric(np.array(truths), labels) == expected


def test_a_label_for_every_pixel_needs_no_square_table():
    labels = np.arange(500 * 400).reshape(500, 400)
    assert metrics.segmentation_scores(labels * 10**9, labels[::-1])[:5] == (1, 0, 1, 0, 0)
    assert metrics.clustering_accuracy(labels[:20], labels[:20] // 2) == 0.5


def test_combined_scores_equal_the_individual_metrics():
    *truths, labels = np.random.default_rng(0).integers(9, size=(3, 8, 6)) // 7
    expected = [metric(truths, labels) for metric in METRICS[:5]]
    assert list(metrics.segmentation_scores(truths, labels)) == [*expected, 96]


@pytest.mark.parametrize("metric", METRICS)
def test_one_region_and_one_pixel_score_finitely(metric):
    assert np.isfinite(metric(np.eye(5, dtype=int), np.ones((5, 5), int)))
    assert np.isfinite(metric([[1]], [[2]]))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("truth", "labels", "message"),
    [
        (np.ones((2, 3)), np.ones((3, 2)), "shape"),
        ([np.ones((2, 2)), np.ones((2, 3))], np.ones((2, 2)), "shape"),
        ([], np.ones((2, 2)), "empty"),
        (None, np.ones((2, 2)), "truth must be"),
        ([[]], [[]], "non-empty"),
        ([[1, np.nan]], [[1, 2]], "NaN"),
    ],
)
def test_invalid_input_raises_a_specific_error(metric, truth, labels, message):
    with pytest.raises(ValueError, match=message):
        metric(truth, labels)


class Threshold(BaseEstimator):
    def __init__(self, level=0.5):
        self.level = level

    def fit(self, X, y=None):
        self.fitted_ = True
        return self

    def predict(self, X):
        return [1 + (image > self.level) for image in X]


@pytest.mark.parametrize("cv", [NoSplit(), 2])
@pytest.mark.parametrize("name", ["pri", "voi", "covering", "clustering_accuracy"])
def test_scorers_tune_a_pipeline_on_ragged_images(name, cv):
    images = [np.random.default_rng(n).random((n, 9 - n)) for n in range(3, 7)]
    truths = [[image > 0.5] * (1 + n % 3) for n, image in enumerate(images)]
    scorer = pickle.loads(pickle.dumps(getattr(metrics, f"{name}_scorer")))
    grid = {"threshold__level": [2.0, 0.5, 0.8]}
    search = GridSearchCV(make_pipeline(Threshold()), grid, scoring=scorer, cv=cv)
    search.fit(images, truths)
    assert search.best_index_ == 1
    assert search.best_score_ == (0 if name == "voi" else 1)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_a_scorer_averages_over_images():
    images, truths = [np.array([[0, 1]]), np.array([[0, 0, 0, 1]])], [[[1, 2]], [[1, 1, 2, 2]]]
    assert metrics.clustering_accuracy_scorer(Threshold(), images, truths) == (1 + 0.75) / 2
    with pytest.raises(ValueError, match="truths for 1 images"):
        metrics.pri_scorer(Threshold(), images, truths[:1])


def test_scorers_tune_on_a_sparse_table():
    X, y = make_blobs(60, cluster_std=0.1, random_state=0)
    search = GridSearchCV(
        KMeans(random_state=0),
        {"n_clusters": [1, 3, 6]},
        scoring=metrics.clustering_accuracy_scorer,
        cv=NoSplit(),
    ).fit(csr_array(X), y)
    assert (search.best_params_, search.best_score_) == ({"n_clusters": 3}, 1)
