import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score, pairwise
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from sklearn_lowrank import WTSPSC, MultiKernelGram
from sklearn_lowrank._core.kernels import KERNEL_BANKS, compute_kernel_bank
from sklearn_lowrank._core.neighbors import find_nearest_neighbors
from sklearn_lowrank.metrics import clustering_accuracy_scorer


def test_the_papers_bank_matches_scikit_learns_kernels(blobs):
    rows = normalize(blobs[0])
    max_distance = pairwise.euclidean_distances(rows, squared=True).max()
    widths = (0.01, 0.05, 0.1, 1, 10, 50, 100)
    expected = [pairwise.rbf_kernel(rows, gamma=1 / (2 * t**2 * max_distance)) for t in widths]
    for a, b in [(0, 2), (0, 4), (1, 2), (1, 4), (0, 1)]:
        expected.append(pairwise.polynomial_kernel(rows, degree=b, gamma=1, coef0=a) / (1 + a) ** b)
    assert_allclose(compute_kernel_bank(blobs[0], "paper"), expected, atol=1e-8)


def test_the_gaussian_is_as_wide_as_the_mean_squared_distance(blobs):
    X, _ = blobs
    gamma = 1 / pairwise.euclidean_distances(X, squared=True).mean()
    assert_allclose(compute_kernel_bank(X + 1e6, "rbf")[0], pairwise.rbf_kernel(X, gamma=gamma))


@pytest.mark.parametrize("bank", KERNEL_BANKS)
def test_sparse_rows_and_new_rows_get_the_same_kernels(blobs, bank):
    X, _ = blobs
    stack = MultiKernelGram(bank).fit_transform(X)
    assert stack.shape == (120, 120, KERNEL_BANKS[bank])
    fitted = MultiKernelGram(bank).fit(sparse.csr_array(X))
    assert_allclose(fitted.transform(sparse.csr_array(X[:7])), stack[:7], atol=1e-4)


@given(seed=st.integers(0, 99), count=st.integers(1, 12), within=st.booleans())
def test_neighbors_match_scikit_learns(seed, count, within):
    X, new = np.random.default_rng(seed).normal(size=(2, 600, 4))
    distances, indices = NearestNeighbors().fit(X).kneighbors(None if within else new, count)
    found = find_nearest_neighbors(X, count) if within else find_nearest_neighbors(new, count, X)
    assert_array_equal(found[0], indices)
    assert_allclose(found[1], distances**2)


def test_a_search_tunes_the_bank_and_the_model_together(model, blobs):
    pipe = make_pipeline(MultiKernelGram(), model(kernel="precomputed"))
    count = f"{model.__name__.lower()}__n_clusters"
    grid = {"multikernelgram__kernels": ["auto", "paper"], count: [1, 4]}
    search = GridSearchCV(pipe, grid, scoring=clustering_accuracy_scorer, cv=3).fit(*blobs)
    assert search.best_params_[count] == 4
    results = search.cv_results_
    assert_allclose(results["mean_test_score"], results[f"param_{count}"] / 4, atol=0.1)


def test_cross_validation_slices_a_stack(model, blobs):
    stack, clusterer = MultiKernelGram().fit_transform(blobs[0]), model(4, kernel="precomputed")
    assert cross_val_score(clusterer, stack, blobs[1], scoring="adjusted_rand_score").min() == 1
    with pytest.raises(ValueError, match="2 kernels; fit had 3"):
        clusterer.fit(stack).predict(stack[..., :2])


def test_a_useless_kernel_of_any_size_gets_the_least_weight(blobs):
    X, y = blobs
    useless = 1000 * MultiKernelGram("rbf").fit_transform(np.random.default_rng(0).permutation(X))
    stack = np.dstack([MultiKernelGram().fit_transform(X), useless])
    fitted = WTSPSC(4, kernel="precomputed").fit(stack)
    assert fitted.kernel_weights_[3] < 0.7 * fitted.kernel_weights_[:3].min()
    assert adjusted_rand_score(y, fitted.labels_) == 1


@pytest.mark.parametrize(
    "similarity",
    [
        lambda X: -pairwise.euclidean_distances(X, squared=True),
        lambda X: X @ X.T,
        lambda X: NearestNeighbors(n_neighbors=10).fit(X).kneighbors_graph(),
    ],
    ids=["negative distances", "inner products", "neighbor graph"],
)
def test_external_similarities(model, blobs, similarity):
    X, y = blobs
    fitted = model(4, kernel="precomputed").fit(similarity(X))
    assert adjusted_rand_score(y, fitted.labels_) == 1
    assert_array_equal(fitted.predict(similarity(X)), fitted.labels_)
