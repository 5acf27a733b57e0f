import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from sklearn_lowrank import FLRSC, WTSPSC, GaborFeatures
from sklearn_lowrank._table import clustering
from sklearn_lowrank._utils.threads import get_thread_limit
from sklearn_lowrank.datasets import fetch_orl, fetch_yale
from sklearn_lowrank.metrics import clustering_accuracy


def make_subspaces(n_samples, n_classes=5, noise=0.05):
    rng, y = np.random.default_rng(0), np.arange(n_samples) % n_classes
    bases = rng.normal(size=(n_classes, 40, 4))
    X = np.einsum("ijk,ik->ij", bases[y], rng.normal(size=(n_samples, 4)))
    return X + noise * rng.normal(size=X.shape), y


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": "linear", "n_links": None, "assign_labels": "spectral"},
        {"kernel": "linear", "assign_labels": "rank"},
        {"kernel": "paper"},
    ],
)
def test_recovers_planted_subspaces(model, options):
    X, y = make_subspaces(200)
    assert clustering_accuracy(y, model(5, **options).fit_predict(X)) >= 0.98


@pytest.mark.parametrize(
    ("X", "y"),
    [
        make_moons(400, noise=0.06, random_state=0),
        make_circles(400, noise=0.04, factor=0.5, random_state=0),
        make_blobs([400, 60, 20, 15], n_features=5, random_state=0),
        make_blobs(300, centers=[[0, 0], [0, 1], [300, 0]], cluster_std=0.05, random_state=0),
    ],
    ids=["moons", "circles", "uneven", "two scales"],
)
def test_low_dimensional_shapes(model, X, y):
    assert clustering_accuracy(y, model(y.max() + 1).fit_predict(X)) >= 0.99


@pytest.mark.parametrize(("n_landmarks", "expected"), [("auto", 1), (None, 2)])
def test_only_a_whole_solve_uses_several_threads(blobs, n_landmarks, expected, monkeypatch):
    limits, fit_table = [], clustering.fit_table

    def record_limit(*arguments):
        limits.append(get_thread_limit())
        return fit_table(*arguments)

    monkeypatch.setattr(clustering, "fit_table", record_limit)
    with threadpool_limits(2):
        FLRSC(4, n_landmarks=n_landmarks).fit(blobs[0])
        assert (limits, get_thread_limit()) == ([expected], 2)


def test_overlapping_gaussians_are_cut_about_as_well_as_by_kmeans():
    X, y = make_blobs(600, n_features=30, centers=4, cluster_std=10, random_state=0)
    peer = clustering_accuracy(y, KMeans(4, n_init=10, random_state=0).fit_predict(X))
    assert clustering_accuracy(y, FLRSC(4).fit_predict(X)) >= peer - 0.02


@pytest.mark.parametrize(
    ("fetch", "pixels", "gabor"), [(fetch_yale, 0.64, 0.85), (fetch_orl, 0.89, 0.91)]
)
def test_faces(data_home, model, fetch, pixels, gabor):
    faces = fetch(data_home=data_home)
    clusterer = model(faces.target.max() + 1)
    assert clustering_accuracy(faces.target, clusterer.fit_predict(faces.data)) >= pixels
    labels = make_pipeline(GaborFeatures(), clusterer).fit_predict(faces.images)
    assert clustering_accuracy(faces.target, labels) >= gabor


@pytest.mark.parametrize(
    ("n_samples", "n_features", "count"),
    [(150, 20, 2), (150, 20, 7), (480, 50, 60), (300, 3, 3), (3000, 20, 6)],
)
def test_finds_the_count(n_samples, n_features, count):
    X, y = make_blobs(n_samples, n_features, centers=count, cluster_std=0.7, random_state=1)
    fitted = FLRSC().fit(X)
    assert fitted.n_clusters_ == count
    assert adjusted_rand_score(y, fitted.labels_) > 0.99


def test_predict_labels_unseen_rows_and_memberships_show_doubt(model):
    X, y = load_digits(return_X_y=True, n_class=5)
    fitted = model(5).fit(X[::2])
    labels, memberships = fitted.predict(X), fitted.predict_proba(X)
    assert_array_equal(labels[::2], fitted.labels_)
    assert clustering_accuracy(y, labels) > max(
        clustering_accuracy(y[::2], labels[::2]) - 0.02, 0.8
    )
    assert_array_equal(memberships.argmax(axis=1), labels)
    assert_allclose(memberships.sum(axis=1), 1)
    assert memberships.min() >= 0
    between = (X[y == 0][:50] + X[y == 3][:50]) / 2
    assert fitted.predict_proba(between).max(axis=1).mean() < memberships.max(axis=1).mean() - 0.05


def test_unseen_faces_get_the_label_of_their_person(data_home, model):
    X, y = fetch_orl(data_home=data_home, return_X_y=True)
    is_unseen = np.arange(len(y)) % 10 == 3
    fitted = model(40).fit(X[~is_unseen])
    majority = [
        np.bincount(fitted.labels_[y[~is_unseen] == person]).argmax() for person in y[is_unseen]
    ]
    assert np.mean(fitted.predict(X[is_unseen]) == majority) >= 0.8


def test_a_large_table_goes_to_landmarks_by_itself(model):
    X, y = make_subspaces(25_000)
    fitted = model(5).fit(X.astype(np.float32))
    assert fitted.affinity_matrix_.shape[0] == len(fitted.node_labels_) == 1250
    assert clustering_accuracy(y, fitted.labels_) > 0.99
    assert_array_equal(fitted.predict(X[:500].astype(np.float32)), fitted.labels_[:500])


def test_landmarks_follow_random_state_and_take_sorted_rows():
    X, y = make_moons(3000, noise=0.05, shuffle=False, random_state=0)
    first, again, other = (WTSPSC(2, n_landmarks=200, random_state=s).fit(X) for s in (0, 0, 1))
    assert_array_equal(first.affinity_matrix_.toarray(), again.affinity_matrix_.toarray())
    assert (first.affinity_matrix_ != other.affinity_matrix_).nnz
    assert clustering_accuracy(y, first.labels_) > 0.99


def test_many_clusters_that_barely_touch():
    centers = 7 * np.indices((6, 6)).reshape(2, -1).T
    X, y = make_blobs(1440, centers=centers, random_state=0)
    assert clustering_accuracy(y, FLRSC(36).fit_predict(X)) > 0.98
