import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.datasets import (
    load_breast_cancer,
    load_digits,
    load_wine,
    make_blobs,
    make_circles,
    make_moons,
)
from sklearn.metrics import adjusted_rand_score, pairwise_distances, roc_auc_score
from sklearn.neighbors import kneighbors_graph

from sklearn_lowrank import FLRSC
from sklearn_lowrank.datasets import fetch_orl
from sklearn_lowrank.metrics import clustering_accuracy

SHAPES = {
    "circles": lambda: make_circles(1500, noise=0.05, factor=0.5, random_state=0),
    "500 moons": lambda: make_moons(500, noise=0.05, random_state=0),
    "1500 moons": lambda: make_moons(1500, noise=0.05, random_state=0),
    "200 blobs": lambda: make_blobs(10_000, 10, centers=200, center_box=(-50, 50), random_state=0),
    "noisy moons": lambda: make_moons(300, noise=0.06, random_state=0),
    "small blobs": lambda: make_blobs(400, 5, centers=80, center_box=(-200, 200), random_state=0),
    "rare class in one column": lambda: make_blobs([200, 6], centers=[[0], [25]], random_state=0),
    "uneven blobs": lambda: make_blobs([1000, 20, 20], centers=50 * np.eye(3, 20), random_state=0),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_clean_shapes_are_counted(shape):
    X, y = SHAPES[shape]()
    fitted = FLRSC().fit(X)
    assert fitted.n_clusters_ == y.max() + 1
    assert adjusted_rand_score(y, fitted.labels_) > 0.99


@settings(max_examples=20)
@given(
    seed=st.integers(0, 999),
    sizes=st.lists(st.integers(8, 200), min_size=2, max_size=6),
    n_features=st.integers(1, 40),
    n_categories=st.sampled_from([1, 3, 10]),
)
def test_separated_groups_are_counted_beside_a_category(seed, sizes, n_features, n_categories):
    rng = np.random.default_rng(seed)
    centers = 30 * np.arange(len(sizes))[:, None] * np.full(n_features, n_features**-0.5)
    X, y = make_blobs(sizes, centers=centers, random_state=seed)
    X = np.hstack([X, np.eye(n_categories)[rng.integers(n_categories, size=len(y))]])
    assert adjusted_rand_score(y, FLRSC().fit_predict(X)) == 1


@pytest.mark.parametrize(("count", "n_features", "dimension"), [(2, 3, 2), (3, 3, 2), (3, 2, 1)])
def test_subspaces_that_intersect_are_counted(model, count, n_features, dimension):
    rng, y = np.random.default_rng(0), np.arange(450) % count
    bases = rng.normal(size=(count, n_features, dimension))
    X = np.einsum("nds,ns->nd", bases[y], rng.normal(size=(len(y), dimension)))
    fitted = model().fit(X)
    assert fitted.n_clusters_ == count
    assert adjusted_rand_score(y, fitted.labels_) > 0.95


@pytest.mark.parametrize(("load", "count"), [(load_wine, 3), (load_breast_cancer, 2)])
def test_a_few_large_classes_are_not_divided(load, count):
    assert FLRSC().fit(load().data).n_clusters_ == count


def test_many_small_classes_are_counted(data_home):
    faces = fetch_orl(data_home=data_home)
    fitted = FLRSC().fit(faces.data)
    assert 34 <= fitted.n_clusters_ <= 46
    assert adjusted_rand_score(faces.target, fitted.labels_) > 0.85


def test_hundreds_of_clusters(model):
    X, y = make_blobs(3000, 16, centers=150, random_state=0)
    assert adjusted_rand_score(y, model(150).fit_predict(X)) > 0.99


def test_hundreds_of_clusters_on_landmarks_are_not_taken_for_noise():
    rng, y = np.random.default_rng(0), np.arange(20_000) % 400
    X = 5 * rng.normal(size=(400, 32))[y] + rng.normal(size=(20_000, 32))
    assert adjusted_rand_score(y, FLRSC(400).fit_predict(X)) > 0.99


@pytest.mark.parametrize("n_landmarks", ["auto", 500])
def test_noise_rows_get_the_weakest_memberships_and_no_cluster(n_landmarks):
    X, y = load_digits(return_X_y=True, n_class=5)
    noisy = np.vstack([X, np.random.default_rng(0).uniform(0, 16, (90, 64))])
    fitted = FLRSC(5, n_landmarks=n_landmarks).fit(noisy)
    assert (
        roc_auc_score(np.arange(len(noisy)) < len(X), fitted.predict_proba(noisy).max(axis=1))
        > 0.97
    )
    clean = clustering_accuracy(y, FLRSC(5, n_landmarks=n_landmarks).fit_predict(X))
    assert clustering_accuracy(y, fitted.labels_[: len(X)]) > clean - 0.02
    assert_array_equal(fitted.predict(noisy), fitted.labels_)
    assert len(fitted.node_labels_) == (len(noisy) if n_landmarks == "auto" else n_landmarks)


def test_a_diffuse_class_is_not_noise():
    X, y = make_blobs([300, 300, 60], 30, cluster_std=[1, 1, 4], random_state=0)
    assert adjusted_rand_score(y, FLRSC(3).fit_predict(X)) == 1


def test_masked_entries_are_refused_in_fit_and_predict(model, blobs):
    X = np.ma.masked_greater(blobs[0], 9)
    with pytest.raises(ValueError, match="masked entries"):
        model(4).fit(X)
    fitted = model(4).fit(np.ma.array(blobs[0], mask=False))
    with pytest.raises(ValueError, match="masked entries"):
        fitted.predict(X)


@pytest.mark.parametrize(
    "metric", ["euclidean", "sqeuclidean", "cosine", "cityblock", "correlation"]
)
def test_distances_are_refused_as_a_kernel(blobs, metric):
    with pytest.raises(ValueError, match="holds distances"):
        FLRSC(4, kernel="precomputed").fit(pairwise_distances(blobs[0], metric=metric))


@pytest.mark.parametrize("gamma", [1e-5, 1e-3, 1e-2])
def test_similarities_with_a_zero_diagonal_are_accepted(blobs, gamma):
    X, y = blobs
    similarities = np.exp(-gamma * pairwise_distances(X, metric="sqeuclidean")) - np.eye(len(X))
    assert adjusted_rand_score(y, FLRSC(4, kernel="precomputed").fit_predict(similarities)) == 1


def test_a_sparse_graph_of_distances_keeps_its_components(blobs):
    X, y = blobs
    graph = kneighbors_graph(X, 10, mode="distance")
    assert adjusted_rand_score(y, FLRSC(4, kernel="precomputed").fit_predict(graph)) == 1
