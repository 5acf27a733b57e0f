import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading

from sklearn_lowrank import FLRSC

both_paths = pytest.mark.parametrize("n_landmarks", [None, 40])


def keep_labels(y, count, classes=None):
    partial_labels = np.full(len(y), -1)
    for label in np.unique(y) if classes is None else classes:
        partial_labels[np.flatnonzero(y == label)[:count]] = label
    return partial_labels


@both_paths
def test_the_given_class_values_are_kept(model, blobs, n_landmarks):
    X, y = blobs[0], np.array([70, 3, 1000, 12])[blobs[1]]
    fitted = model(n_landmarks=n_landmarks).fit(X[:90], partial_labels=keep_labels(y[:90], 1))
    assert_array_equal(fitted.labels_, y[:90])
    assert_array_equal(fitted.predict(X[90:]), y[90:])
    assert_array_equal(fitted.cluster_labels_[fitted.predict_proba(X).argmax(axis=1)], y)
    assert set(fitted.node_labels_) == set(y)
    assert fitted.n_clusters_ == 4


@both_paths
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_a_label_that_contradicts_its_neighbors_is_kept(blobs, n_landmarks, convert):
    X, y = blobs
    partial_labels = keep_labels(y, 10)
    partial_labels[-3:] = (y[-3:] + 1) % 4
    fitted = FLRSC(n_landmarks=n_landmarks).fit(convert(X), partial_labels=partial_labels)
    labeled, memberships = partial_labels >= 0, fitted.predict_proba(X)
    for labels in (fitted.labels_, fitted.predict(X), memberships.argmax(axis=1)):
        assert_array_equal(labels[labeled], partial_labels[labeled])
        assert np.mean(labels[~labeled] == y[~labeled]) > 0.95
    assert_allclose(memberships.sum(axis=1), 1)


@both_paths
@pytest.mark.parametrize("classes", [[3], [1, 3]])
def test_classes_without_a_labeled_row_are_found(model, blobs, n_landmarks, classes):
    X, y = blobs
    estimator = model(4, n_landmarks=n_landmarks)
    labels = estimator.fit_predict(X, partial_labels=keep_labels(y, 2, classes))
    assert adjusted_rand_score(y, labels) == 1
    assert_array_equal(labels[np.isin(y, classes)], y[np.isin(y, classes)])
    assert set(labels) == {0, 1, 2, 3}


@both_paths
def test_labels_join_groups_that_lie_apart(n_landmarks):
    X, group = make_blobs(200, centers=[[0, 0], [0, 9], [9, 0], [9, 9]], random_state=0)
    y = np.array([0, 1, 1, 0])[group]
    partial_labels = np.where(keep_labels(group, 2) >= 0, y, -1)
    labels = FLRSC(n_landmarks=n_landmarks).fit_predict(X, partial_labels=partial_labels)
    assert np.mean(labels == y) > 0.98


def test_three_labels_a_class_beat_label_spreading_on_digits():
    X, y = (array[:600] for array in load_digits(return_X_y=True))
    partial_labels = keep_labels(y, 3)
    peer = LabelSpreading("knn", max_iter=100).fit(X, partial_labels).transduction_
    labels = FLRSC().fit_predict(X, partial_labels=partial_labels)
    assert np.mean(labels == y) > max(np.mean(peer == y), 0.9)


def test_a_class_with_many_labels_does_not_absorb_one_with_a_single_label():
    X, y = make_blobs(400, centers=[[0, 0], [4.5, 0]], random_state=0)
    partial_labels = keep_labels(y, 60, [0])
    partial_labels[np.linalg.norm(X - [4.5, 0], axis=1).argmin()] = 1
    assert np.mean(FLRSC().fit_predict(X, partial_labels=partial_labels) == y) > 0.95


def test_a_precomputed_kernel_and_conflicting_duplicates(blobs):
    X, y = np.vstack([blobs[0], blobs[0][:1]]), np.append(blobs[1], (blobs[1][0] + 1) % 4)
    partial_labels = keep_labels(y, 5)
    partial_labels[-1] = y[-1]
    for estimator, table in (FLRSC(), X), (FLRSC(kernel="precomputed"), rbf_kernel(X, gamma=0.01)):
        labels = estimator.fit_predict(table, partial_labels=partial_labels)
        assert_array_equal(labels[[0, -1]], y[[0, -1]])
        assert np.mean(labels == y) > 0.95


def test_no_labeled_row_gives_the_unsupervised_result_and_y_is_ignored(blobs):
    X, y = blobs
    labels = FLRSC(3).fit_predict(X, y + 7, partial_labels=np.full(len(X), -1))
    assert_array_equal(labels, FLRSC(3).fit_predict(X))


def test_a_search_over_a_pipeline_splits_the_labels_with_the_rows(blobs):
    X, y = blobs[0], blobs[1] + 5
    pipeline = make_pipeline(StandardScaler(), FLRSC())
    search = GridSearchCV(pipeline, {"flrsc__n_links": [5, 8]}, scoring="accuracy", cv=2)
    search.fit(X, y, flrsc__partial_labels=np.where(np.arange(len(y)) % 3, -1, y))
    assert search.best_score_ == 1


@pytest.mark.parametrize(
    ("partial_labels", "message"),
    [
        (np.zeros(5), "one value for each row"),
        (np.full(120, np.nan), "-1 for an unlabeled row"),
        (np.full(120, 0.5), "integers"),
        (np.full(120, -2), "integers"),
        (["cat"] * 120, "factorize"),
        ([None] * 120, "factorize"),
        (np.arange(120) % 5, "5 classes, more than n_clusters=4"),
    ],
)
def test_invalid_labels_are_explained(blobs, partial_labels, message):
    with pytest.raises(ValueError, match=message):
        FLRSC(4).fit(blobs[0], partial_labels=partial_labels)
