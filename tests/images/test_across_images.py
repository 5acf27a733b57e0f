import pickle
import tracemalloc
from collections.abc import Sequence

import numpy as np
import pytest
from PIL import Image
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_lowrank import FLRSC, AcrossImages, AMRSuperpixels, SuperpixelFeatures
from sklearn_lowrank._core.sampling import PrioritySample
from sklearn_lowrank.metrics import clustering_accuracy


def make_image(classes, seed=0, side=64):
    """A disk of one class on a background of another, and the truth."""
    y, x = np.indices((side, side + 8)) / side
    truth = np.where(np.hypot(y - 0.45, x - 0.5) < 0.3, *classes)
    return np.random.default_rng(seed).normal(50.0 * truth, 4), truth


# Stretched to their own contrast, the first two images would be the same.
IMAGES, TRUTHS = zip(make_image((2, 1)), make_image((3, 2), 1), make_image((1, 3), 2), strict=True)


def compute_joint_accuracy(label_maps):
    return clustering_accuracy(np.hstack(TRUTHS), np.hstack(label_maps))


@pytest.mark.parametrize(
    "clusterer",
    [
        KMeans(3, random_state=0),
        FLRSC(3),
        GaussianMixture(3, random_state=0),
        AgglomerativeClustering(3),
        DBSCAN(eps=1.5, min_samples=30),
        make_pipeline(StandardScaler(), KMeans(3, random_state=0)),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_number_means_the_same_class_in_every_image(clusterer):
    model = AcrossImages(clusterer)
    label_maps = model.fit_predict(IMAGES)
    assert compute_joint_accuracy(label_maps) > 0.99
    assert set(np.unique(label_maps)) <= set(model.classes_)
    assert model.score(IMAGES, TRUTHS) == pytest.approx(compute_joint_accuracy(label_maps))


@pytest.mark.parametrize(
    "features", ["auto", "color", "bands", np.negative, ["histogram", "bands"], ["auto", "color"]]
)
@pytest.mark.parametrize("n_segments", [None, 40])
def test_features_of_a_pipeline_are_comparable_between_images(features, n_segments):
    steps = AMRSuperpixels(n_segments=n_segments), SuperpixelFeatures(features)
    pipeline = make_pipeline(*steps, AcrossImages(KMeans(3, n_init=5, random_state=0)))
    restored = pickle.loads(pickle.dumps(pipeline.fit(IMAGES)))
    assert compute_joint_accuracy(restored.predict(IMAGES)) > 0.98


@pytest.mark.parametrize(
    "classifier",
    [RandomForestClassifier(20, random_state=0), LogisticRegression(), KNeighborsClassifier(1)],
)
def test_strokes_in_some_images_label_all_with_their_own_values(classifier):
    values = np.array([0, 7, -2, 900])
    strokes = [np.zeros_like(truth) for truth in TRUTHS[:2]]
    for stroke_map, truth in zip(strokes, TRUTHS, strict=False):
        stroke_map[30] = values[truth[30]]
    model = AcrossImages(classifier, n_jobs=2).fit(IMAGES, [*strokes, None])
    image, truth = make_image((3, 1), seed=5, side=90)
    image[:5], truth[:5] = np.nan, 0
    labels, blank = model.predict([image, image * np.nan])
    assert (labels == values[truth]).mean() > 0.98
    np.testing.assert_array_equal(labels == 0, truth == 0)
    assert not blank.any()
    assert model.score([image], [values[truth]]) == (labels == values[truth])[5:].mean()


class RecordingClusterer(ClusterMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.rows_, self.labels_ = X, np.zeros(len(X), int)
        return self


class WeightedRecordingClusterer(RecordingClusterer):
    def fit(self, X, y=None, sample_weight=None):
        self.weights_ = sample_weight
        return super().fit(X)


@pytest.mark.parametrize("clusterer", [RecordingClusterer(), WeightedRecordingClusterer()])
def test_superpixels_count_by_area(clusterer):
    images = [np.zeros((20, 20)), np.ones((20, 60))]
    records = AMRSuperpixels(n_segments=10).transform(images)
    fitted = AcrossImages(clusterer).fit(records).estimator_
    is_bright = fitted.rows_[:, 0] == fitted.rows_.max()
    fraction = np.average(is_bright, weights=getattr(fitted, "weights_", None))
    assert fraction == pytest.approx(0.75, abs=0.01)


def test_a_priority_sample_is_bounded_and_keeps_each_groups_weight():
    sample = PrioritySample(1000, np.random.default_rng(0))
    for group, weight in enumerate([1.0, 500.0, 3.0]):
        count = 10 if group == 1 else 5000
        sample.add_rows(np.full((count, 1), group), np.full(count, weight))
    rows, weights = sample.get_rows()
    assert len(rows) == 1000
    totals = np.bincount(rows[:, 0].astype(int), weights)
    np.testing.assert_allclose(totals, [5000, 5000, 15000], rtol=0.15)


def test_a_search_needs_no_scorer():
    pipeline = make_pipeline(AMRSuperpixels(), AcrossImages(KMeans(random_state=0)))
    grid = {"acrossimages__estimator__n_clusters": [1, 3]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(IMAGES, TRUTHS)
    assert search.best_params_ == {"acrossimages__estimator__n_clusters": 3}
    assert search.best_score_ > 0.99


class GeneratedImages(Sequence):
    def __init__(self, count):
        self.count = count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return make_image((1, 2), range(self.count)[index], side=128)[0]


def test_fitting_holds_one_image_at_a_time():
    model, peaks = AcrossImages(KMeans(2), max_samples=500).fit(GeneratedImages(1)), []
    for count in (2, 40):
        tracemalloc.start()
        model.fit(GeneratedImages(count))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize(
    ("estimator", "X", "y", "error", "message"),
    [
        (LinearRegression(), IMAGES, None, TypeError, "clusterer or a classifier"),
        (KMeans(2), IMAGES[0], None, ValueError, "sequence of images"),
        (KMeans(2), [IMAGES[0], np.ones((9, 9, 3))], None, ValueError, r"X\[1\] has 3 bands"),
        (KMeans(2), [IMAGES[0] * np.nan], None, ValueError, "masked"),
        (KMeans(2), [IMAGES[0] * np.inf], None, ValueError, r"X\[0\].*infinite"),
        (LogisticRegression(), IMAGES, None, ValueError, "label map for each of the 3"),
        (LogisticRegression(), IMAGES, [None] * 3, ValueError, "labels no unmasked pixel"),
        (LogisticRegression(), IMAGES[:1], [TRUTHS[0].T], ValueError, r"y\[0\] must be"),
    ],
)
def test_invalid_input_is_rejected(estimator, X, y, error, message):
    with pytest.raises(error, match=message):
        AcrossImages(estimator).fit(X, y)


def test_predict_requires_a_fit_with_the_same_features():
    with pytest.raises(NotFittedError):
        AcrossImages(KMeans(2)).predict(IMAGES)
    records = make_pipeline(AMRSuperpixels(), SuperpixelFeatures("color")).transform(IMAGES)
    with pytest.raises(ValueError, match=r"X\[0\] has the features \['color'\]"):
        AcrossImages(KMeans(2)).fit(IMAGES).predict(records)


def test_embeddings_of_different_networks_are_not_mixed():
    records = [
        AMRSuperpixels(gradient=name).transform(IMAGES)[0] for name in ("photo", "microscopy")
    ]
    with pytest.raises(ValueError, match=r"X\[1\].*gradient='microscopy'.*gradient='photo'"):
        AcrossImages(KMeans(2)).fit(SuperpixelFeatures("learned").transform(records))


def test_sandstone_phases(data_home):
    images, truths = (
        [np.array(Image.open(data_home / f"sandstone/{index}{suffix}.png")) for index in (0, 300)]
        for suffix in ("", ".labels")
    )
    strokes = truths[0] * (np.arange(len(truths[0])) % 33 == 0)[:, None]
    forest = AcrossImages(RandomForestClassifier(20, random_state=0)).fit(images[:1], [strokes])
    assert forest.score(images[1:], truths[1:]) > 0.97
    assert AcrossImages(FLRSC(4)).fit(images).score(images[1:], truths[1:]) > 0.84
