import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_score

from sklearn_lowrank import FLRSC
from sklearn_lowrank._table.representations import Representation
from sklearn_lowrank._table.topics import refine_topics
from sklearn_lowrank._table.view_coordinates import ConcatenatedViews, ScaledView
from sklearn_lowrank.metrics import clustering_accuracy_scorer


def join_views(*blocks):
    ends = np.cumsum([block.shape[1] for block in blocks])
    views = [slice(end - block.shape[1], end) for end, block in zip(ends, blocks, strict=True)]
    return np.hstack(blocks), views


def make_view(y, width, noise, rng):
    return rng.normal(size=(y.max() + 1, width))[y] + noise * rng.normal(size=(len(y), width))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("n_landmarks", [None, 100])
def test_a_noise_view_in_large_units_gets_no_weight(model, rng, n_landmarks):
    y = np.arange(400) % 4
    X, views = join_views(
        make_view(y, 20, 1, rng), 1e4 * rng.normal(size=(400, 50)), 1e-3 * make_view(y, 12, 1, rng)
    )
    fitted = model(4, views=views, n_landmarks=n_landmarks).fit(X[:300])
    assert adjusted_rand_score(y[:300], fitted.labels_) > 0.95
    assert adjusted_rand_score(y[300:], fitted.predict(X[300:])) > 0.95
    assert fitted.view_weights_[1] == 0
    assert_allclose(fitted.view_weights_.sum(), 1)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 99),
    width=st.sampled_from([1, 2, 5, 200]),
    distribution=st.sampled_from(["standard_normal", "random", "standard_exponential"]),
    unit=st.sampled_from([1e-6, 1, 1e6]),
)
def test_one_informative_view_is_told_from_one_noise_view(seed, width, distribution, unit):
    rng, y = np.random.default_rng(seed), np.arange(150) % 3
    noise = unit * getattr(rng, distribution)(size=(150, width))
    X, views = join_views(noise, make_view(y, 20, 0.6, rng))
    fitted = FLRSC(3, views=views).fit(X)
    assert adjusted_rand_score(y, fitted.labels_) > 0.95
    assert fitted.view_weights_.argmin() == 0


@pytest.mark.parametrize("n_clusters", [4, None])
@pytest.mark.parametrize("repeats", [1, 2])
def test_independent_views_each_separate_what_the_other_merges(rng, n_clusters, repeats):
    y = np.arange(200) % 4
    first = [make_view(y // 2, 15, 0.4, rng) for _ in range(repeats)]
    second = rng.normal(size=(200, 3)) + np.outer(y % 2, [12, 0, 0])
    X, views = join_views(*first, second, rng.normal(size=(200, 10)))
    fitted = FLRSC(n_clusters, views=views).fit(X)
    assert adjusted_rand_score(y, fitted.labels_) > 0.95
    assert fitted.view_weights_.argmin() == len(views) - 1


def test_a_cleaner_view_gets_a_higher_weight(rng):
    y = np.arange(300) % 6
    X, views = join_views(*(make_view(y, 20, noise, rng) for noise in (0.7, 0.7, 2.5)))
    weights = FLRSC(6, views=views).fit(X).view_weights_
    assert 0 < weights[2] < 0.8 * weights[:2].min()


def test_sparse_counts_beside_dense_measurements(model, rng):
    y = np.arange(150) % 3
    counts = rng.poisson(0.01 + 0.15 * (np.arange(300) % 3 == y[:, None]))
    X, views = join_views(counts, 1e3 * make_view(y, 12, 1, rng), np.ones((150, 2)))
    dense, stored = (model(3, views=views).fit(table) for table in (X, sparse.csr_array(X)))
    assert adjusted_rand_score(y, stored.labels_) > 0.95
    assert adjusted_rand_score(dense.labels_, stored.labels_) == 1
    assert stored.view_weights_[2] == 0
    assert_array_equal(stored.predict(X), stored.labels_)


def test_every_form_of_a_column_group_gives_the_same_result():
    X, _ = make_blobs(90, n_features=7, random_state=0)
    frame = pd.DataFrame(X, columns=list("abcdefg"))
    expected = FLRSC(3, views=[slice(0, 3), slice(3, 6)]).fit(X).transform(X)
    frame["g"] *= -1e9  # In no view.
    for views in (
        [["a", "b", "c"], frame.columns[3:6]],
        [slice("a", "c"), range(3, 6)],
        (np.arange(7) < 3, [-4, -3, -2]),
    ):
        assert_allclose(FLRSC(3, views=views).fit_transform(frame), expected, atol=1e-4)


def test_cross_validation_splits_rows(rng):
    y = np.arange(120) % 3
    X, views = join_views(make_view(y, 10, 0.4, rng), make_view(y, 4, 0.4, rng))
    scores = cross_val_score(FLRSC(3, views=views), X, y, scoring=clustering_accuracy_scorer, cv=2)
    assert scores.min() > 0.95


@pytest.mark.parametrize(
    ("views", "message"),
    [
        ([], "non-empty"),
        (2, "list of column groups"),
        ([10, 10], r"views\[0\] must be a slice"),
        ([np.ones((120, 3))], "goes in X"),
        ([slice(0, 5), slice(5, 5)], r"views\[1\].*selects none"),
        ([slice(0, 21)], "past the 20 columns"),
        ([[0, 20]], "does not fit"),
        ([["a"]], "not a DataFrame"),
    ],
)
def test_invalid_views_are_named(blobs, views, message):
    with pytest.raises(ValueError, match=message):
        FLRSC(4, views=views).fit(blobs[0])


def test_views_exclude_a_precomputed_kernel():
    with pytest.raises(ValueError, match="precomputed"):
        FLRSC(2, views=[slice(0, 2)], kernel="precomputed").fit(np.eye(9))


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, pd.DataFrame, np.ndarray.tolist])
@pytest.mark.parametrize("split", [10, 5])
def test_a_list_of_tables_gets_a_message_that_shows_views(blobs, convert, split):
    X = blobs[0]
    with pytest.raises(ValueError, match=r"views=\[slice"):
        FLRSC(4).fit([convert(X[:, :split]), convert(X[:, split:])])


@pytest.mark.parametrize("n_landmarks", [None, 150])
def test_views_that_are_unions_of_subspaces(model, rng, n_landmarks):
    y = np.arange(400) % 4
    blocks = [
        np.einsum("nij,nj->ni", rng.normal(size=(4, width, 3))[y], rng.normal(size=(400, 3)))
        for width in (12, 9)
    ]
    X, views = join_views(blocks[0], 1e3 * blocks[1])
    fitted = model(4, views=views, n_landmarks=n_landmarks).fit(X[:300])
    assert adjusted_rand_score(y, fitted.predict(X)) > 0.95


def test_curved_clusters_in_two_views(rng):
    points, y = make_moons(400, random_state=0)
    X, views = join_views(*(rng.normal(points @ rng.normal(size=(2, 4)), 0.05) for _ in range(2)))
    assert adjusted_rand_score(y, FLRSC(2, views=views).fit_predict(X)) > 0.95


def test_a_noise_view_changes_no_label_even_among_duplicate_rows(rng):
    y = np.arange(150) % 5
    blocks = [np.tile(make_view(y, 12, 1.6, rng), (2, 1))[:200] for _ in range(2)]
    (X, views), (noisy, noisy_views) = (
        join_views(*blocks),
        join_views(*blocks, rng.random((200, 2))),
    )
    expected = FLRSC(5, views=views).fit_predict(X)
    assert_array_equal(FLRSC(5, views=noisy_views).fit_predict(noisy), expected)


def test_topic_refinement_corrects_stray_labels_but_keeps_every_cluster(rng):
    y = np.arange(120) % 3
    points, labels = make_view(y, 30, 1, rng), np.where(np.arange(120) % 7, y, (y + 1) % 3)
    assert_array_equal(refine_topics(points, labels), y)
    labels[:2] = 3
    assert set(refine_topics(points, labels)) == {0, 1, 2, 3}


def test_the_views_contribute_variance_in_proportion_to_their_weights(rng):
    X, identity = rng.normal(size=(50, 3)) * [1, 100, 5], Representation("euclidean", np.asarray)
    views = [ScaledView(slice(j, j + 1), identity, X[:, j].var()) for j in range(3)]
    assert_allclose(ConcatenatedViews(views, np.array([0.8, 0.2, 0]))(X).var(axis=0), [0.8, 0.2])


def test_each_view_gets_the_representation_that_its_units_need(rng):
    y = np.arange(200) % 4
    mixed = [
        np.hstack([make_view(y, 6, 0.3, rng), 1e6 * rng.normal(size=(200, 2))]) for _ in range(2)
    ]
    X, views = join_views(*mixed)
    fitted = FLRSC(4, views=views).fit(X)
    assert fitted.representation_ == "views"
    assert adjusted_rand_score(y, fitted.labels_) > 0.95


def test_a_view_of_other_samples_gets_no_weight(rng):
    y = np.arange(240) % 4
    X, views = join_views(*(make_view(each, 15, 1, rng) for each in (y, y, rng.permutation(y))))
    fitted = FLRSC(4, views=views).fit(X)
    assert adjusted_rand_score(y, fitted.labels_) > 0.95
    assert fitted.view_weights_[2] == 0


@pytest.mark.parametrize("n_landmarks", [None, 60])
@pytest.mark.parametrize("n_clusters", [3, None])
def test_views_of_documents_beside_dense_noise(rng, n_landmarks, n_clusters):
    y = np.arange(200) % 3
    rates = [0.01 + 0.12 * (np.arange(width) % 3 == y[:, None]) for width in (300, 400)]
    X, views = join_views(rng.random((200, 5)), *map(rng.poisson, rates))
    X = sparse.csr_array(X)
    fitted = FLRSC(n_clusters, views=views, n_landmarks=n_landmarks).fit(X[:150])
    assert fitted.representation_ == "views"
    assert adjusted_rand_score(y, fitted.predict(X)) > 0.95
