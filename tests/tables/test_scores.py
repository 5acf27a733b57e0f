"""`transform`, `score_samples` and `score`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.utils import shuffle

from sklearn_lowrank import FLRSC

both_paths = pytest.mark.parametrize("n_landmarks", [None, 100])


def make_subspaces(count, dimension, n_features, rows_each):
    rng = np.random.default_rng(0)
    bases = np.linalg.qr(rng.normal(size=(count, n_features, dimension)))[0]
    X = np.vstack([rng.normal(size=(rows_each, dimension)) @ basis.T for basis in bases])
    return shuffle(X + 0.01 * rng.normal(size=X.shape), random_state=0)


@both_paths
def test_the_embedding_makes_curved_clusters_convex_for_unseen_rows(model, n_landmarks):
    X, y = make_moons(600, noise=0.05, random_state=0)
    fitted = model(2, n_landmarks=n_landmarks).fit(X[:400])
    embedding = fitted.transform(X[400:])
    assert embedding.shape == (200, 2)
    assert np.mean(embedding.argmax(axis=1) == fitted.predict(X[400:])) > 0.98
    assert adjusted_rand_score(y[400:], KMeans(2, random_state=0).fit_predict(embedding)) > 0.95


def test_set_output_names_the_columns_and_keeps_the_index(model, blobs):
    frame = pd.DataFrame(blobs[0], index=np.arange(120) + 50).add_prefix("x")
    estimator = model(4).set_output(transform="pandas")
    embedding = estimator.fit_transform(frame)
    assert list(embedding) == [f"{model.__name__.lower()}{index}" for index in range(4)]
    assert embedding.index.equals(frame.index)
    assert isinstance(estimator.predict(frame), np.ndarray)


@both_paths
def test_noise_rows_score_low_whether_or_not_they_were_in_the_fit(model, n_landmarks):
    digits = load_digits().data[:600]
    noise = np.random.default_rng(0).uniform(0, 16, (100, 64))
    fitted = model(10, n_landmarks=n_landmarks).fit(np.vstack([digits[:500], noise[:50]]))
    scores = fitted.score_samples(np.vstack([digits, noise]))
    assert roc_auc_score(np.arange(700) < 600, scores) > 0.99


def test_training_rows_score_like_unseen_rows_and_far_rows_score_lower():
    X, _ = make_blobs(600, n_features=30, random_state=0)
    fitted = FLRSC(3).fit(X[:300])
    assert abs(roc_auc_score(np.arange(600) < 300, fitted.score_samples(X)) - 0.5) < 0.15
    # These have a cluster's direction, which is all that unit rows keep.
    scores = fitted.score_samples(X[:1] * np.array([[1], [3], [30], [1e12]]))
    assert np.all(np.diff(scores) < 0)
    assert scores[1] < fitted.score_samples(X).min()


def test_an_unusual_value_is_found_in_a_column_of_small_units_beside_a_missing_value_code():
    X = make_blobs(200, n_features=5, random_state=0)[0] * [1e6, 1, 1, 1, 1e-6]
    X[0, 1] = 1e300
    fitted = FLRSC(3, representation="euclidean").fit(X)
    X[1, 4] += 4e-5
    assert set(np.argsort(fitted.score_samples(X))[:2]) == {0, 1}


def test_a_long_document_is_no_outlier_but_one_without_a_topic_is():
    rng = np.random.default_rng(0)
    rates = 0.002 + 0.4 * (np.arange(500) % 5 == np.arange(200)[:, None] % 5)
    fitted = FLRSC(5).fit(rng.poisson(rates))
    long, mixed = fitted.score_samples(rng.poisson([20 * rates[0], rates.mean(axis=0)]))
    assert long > -1
    assert mixed < -2


def test_scores_of_a_precomputed_kernel_survive_pickling(blobs):
    X = np.vstack([blobs[0], np.full(20, 9.0)])
    kernel = rbf_kernel(X, gamma=0.005)
    fitted = FLRSC(4, kernel="precomputed").fit(kernel)
    restored = pickle.loads(pickle.dumps(fitted))
    assert restored.score_samples(kernel).argmin() == 120
    assert restored.score(kernel) == fitted.score(kernel) > 0.8


@both_paths
@pytest.mark.parametrize(
    ("X", "expected"),
    [
        (make_blobs(300, centers=4, cluster_std=0.5, random_state=0)[0], 4),
        (make_blobs([200, 60, 40], n_features=10, random_state=0)[0], 3),
        (make_subspaces(4, 4, 40, 75), 4),
    ],
)
def test_a_search_by_score_alone_finds_the_count(X, expected, n_landmarks):
    grid = {"n_clusters": [1, 2, 3, 4, 5, 8]}
    search = GridSearchCV(FLRSC(n_landmarks=n_landmarks), grid, cv=3).fit(X)
    assert search.best_params_ == {"n_clusters": expected}


def test_the_score_depends_on_the_clusters_and_the_rows_but_not_on_the_links(blobs):
    X = blobs[0]
    few, many = (FLRSC(4, n_links=count).fit(X) for count in (4, 20))
    assert_allclose(few.score(X), many.score(X), atol=0.02)
    midpoints = (X[:60] + X[60:]) / 2
    assert -1 <= few.score(midpoints) < few.score(X) - 0.03 <= 1
