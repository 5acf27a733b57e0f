import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from sklearn_lowrank import FLRSC, WTSPSC, MultiKernelGram
from sklearn_lowrank.metrics import clustering_accuracy


def make_read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def make_documents(n_samples, n_words):
    """Word counts on four topics, each with sixty words of its own, among rare words."""
    rng, y = np.random.default_rng(0), np.arange(n_samples) % 4
    topical = 60 * y[:, None] + rng.integers(60, size=(n_samples, 12))
    words = np.hstack([topical, rng.integers(n_words, size=(n_samples, 5))]).ravel()
    rows = np.repeat(np.arange(n_samples), 17)
    return sparse.csr_array((np.ones_like(rows), (rows, words)), shape=(n_samples, n_words)), y


FORMS = {
    "float32": lambda X: X.astype(np.float32),
    "uint8": lambda X: (8 * (X - X.min())).astype(np.uint8),
    "int64": lambda X: (100 * X).astype(np.int64),
    "bool": lambda X: X > 0,
    "huge": lambda X: X * 1e200,
    "tiny": lambda X: X * 1e-200,
    "far from the origin": lambda X: X + 1e9,
    "constant column": lambda X: np.column_stack([X, np.full(len(X), 1e6)]),
    "Fortran order": np.asfortranarray,
    "read-only": make_read_only,
    "list": np.ndarray.tolist,
    "DataFrame": lambda X: pd.DataFrame(X).add_prefix("x"),
    "csc_matrix": sparse.csc_matrix,
    "coo_array": sparse.coo_array,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_its_clusters(model, blobs, form):
    X, y = FORMS[form](blobs[0]), blobs[1]
    fitted = model(4).fit(X)
    assert adjusted_rand_score(y, fitted.labels_) == 1
    assert_array_equal(fitted.predict(X), fitted.labels_)


@pytest.mark.parametrize("n_features", [3, 30])
@pytest.mark.parametrize("value", [0, 100, -9999, 1e30])
def test_a_zero_or_extreme_row_leaves_the_others_alone(model, n_features, value):
    X, y = make_blobs(150, n_features, centers=3, cluster_std=0.5, random_state=1)
    X[0] = value
    fitted = model(3).fit(X)
    assert adjusted_rand_score(y[1:], fitted.labels_[1:]) == 1
    assert np.isfinite(fitted.predict_proba(X)).all()


def test_duplicate_rows_share_a_label_and_change_nothing(model, blobs):
    X, _ = blobs
    rows = np.r_[np.arange(120), np.zeros(50, int), np.arange(0, 120, 3)]
    assert_array_equal(model(4).fit_predict(X[rows]), model(4).fit_predict(X)[rows])


def test_fewer_distinct_rows_than_clusters_warns(model):
    with pytest.warns(ConvergenceWarning, match="2 distinct rows"):
        labels = model(3).fit_predict([[0, 1], [5, 5]] * 10)
    assert adjusted_rand_score(labels, [0, 1] * 10) == 1
    assert model().fit(np.zeros((9, 3))).n_clusters_ == 1


@pytest.mark.filterwarnings("ignore:Found .* distinct rows")
@given(
    X=arrays(np.int8, array_shapes(min_dims=2, max_dims=2, max_side=14)),
    count=st.none() | st.integers(1, 14),
    model=st.sampled_from([FLRSC, WTSPSC]),
    kernel=st.sampled_from(["auto", "paper"]),
    container=st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_any_small_table_gives_valid_labels(X, count, model, kernel, container):
    count = count and min(count, len(X))
    fitted = model(count, kernel=kernel).fit(container(X))
    assert set(fitted.labels_) == set(range(fitted.n_clusters_))
    assert count is None or fitted.n_clusters_ == min(count, len(np.unique(X, axis=0)))
    assert_allclose(fitted.predict_proba(container(X)).sum(axis=1), 1)


@pytest.mark.parametrize("across", [0, -1])
@pytest.mark.parametrize("diagonal", [0, 1])
def test_a_disconnected_affinity_with_an_isolated_sample_at_any_count(model, across, diagonal):
    y = np.repeat(np.arange(4), [10, 8, 6, 1])
    affinity = np.where(y[:, None] == y, 1.0, across)
    np.fill_diagonal(affinity, diagonal)
    for count in range(1, 26):
        labels = model(count, kernel="precomputed").fit_predict(affinity)
        assert set(labels) == set(range(count))
        if count == 3:
            assert adjusted_rand_score(y[:-1], labels[:-1]) == 1
        if count == 4:
            assert adjusted_rand_score(y, labels) == 1


def test_counts_give_the_same_labels_sparse_or_dense_and_are_left_unchanged(model):
    X, y = make_documents(200, 1000)
    X = X * (np.arange(200) != 7)[:, None]  # An empty document.
    before = X.toarray()
    labels = model(4).fit_predict(X)
    assert_array_equal(X.toarray(), before)
    assert_array_equal(labels, model(4).fit_predict(before))
    assert adjusted_rand_score(y, labels) > 0.98


@pytest.mark.parametrize("n_samples", [400, 4000])
@pytest.mark.parametrize("preprocess", [True, False])
def test_sparse_input_is_not_made_dense(n_samples, preprocess):
    X, y = make_documents(n_samples, 1_000_000)
    tracemalloc.start()
    labels = FLRSC(4, preprocess=preprocess).fit_predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6  # 400 dense rows would take 1.6 GB in float32.
    assert adjusted_rand_score(y, labels) > 0.95


def test_a_solve_that_cannot_fit_is_refused_with_an_alternative(model):
    X = np.zeros((100_000, 2))
    with pytest.raises(ValueError, match=r"limit of 8 GiB.*n_landmarks='auto'"):
        model(2, n_landmarks=None).fit(X)
    with pytest.raises(ValueError, match="limit of 8 GiB"):
        model(2, kernel="precomputed").fit(sparse.eye_array(100_000))
    with pytest.raises(ValueError, match=r"limit of 8 GiB.*landmarks"):
        MultiKernelGram().fit(X)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[0, np.nan], [1, 2], [3, 4]], {}, "NaN"),
        ([[0, 1]], {}, "n_samples=1 should be >= n_clusters=2"),
        (np.ones((5, 5, 3)), {}, "precomputed.*GaborFeatures"),
        (np.ones((5, 4)), {"kernel": "precomputed"}, "square"),
    ],
)
def test_bad_input_names_the_cause(model, X, options, message):
    with pytest.raises(ValueError, match=message):
        model(2, **options).fit(X)


def test_a_large_table_of_rounded_values_keeps_its_density():
    X, y = make_blobs(20_000, centers=4, cluster_std=1.5, random_state=1)
    peer = clustering_accuracy(y, KMeans(4, n_init=3, random_state=0).fit_predict(X.round()))
    assert clustering_accuracy(y, FLRSC(4).fit_predict(X.round())) > peer - 0.03


def test_a_large_table_of_few_distinct_rows():
    X = np.eye(3)[np.arange(5000) % 3]
    assert adjusted_rand_score(X.argmax(axis=1), FLRSC(3).fit_predict(X)) == 1
    assert FLRSC().fit(np.zeros((5000, 3))).n_clusters_ == 1
