"""The numerical routines of the table path, against NumPy, SciPy and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from sklearn_lowrank._core.agglomeration import agglomerate_graph, refine_cut
from sklearn_lowrank._core.diffusion_cut import (
    approximate_eigenpairs,
    compute_conductances,
    cut_without_nodes,
    group_nodes,
)
from sklearn_lowrank._core.neighbors import (
    estimate_dimension,
    find_nearest_neighbors,
    select_k_smallest,
)
from sklearn_lowrank._core.pca import compute_principal_axes
from sklearn_lowrank._core.spectral import symmetrize_graph
from sklearn_lowrank._table.self_expression import BLOCK_SIZE, split_blocks


def make_blob_graph(n_samples, n_clusters, spread=1.0):
    X, y = make_blobs(n_samples, 6, centers=n_clusters, cluster_std=spread, random_state=0)
    return symmetrize_graph(kneighbors_graph(X, 8)), y


@given(
    seed=st.integers(0, 99),
    width=st.integers(1, 1200),
    count=st.integers(1, 70),
    levels=st.sampled_from([1, 3, 10**6]),
)
def test_selection_matches_a_sort_whatever_the_ties(seed, width, count, levels):
    costs = np.random.default_rng(seed).integers(levels, size=(5, width)).astype(float)
    count = min(count, width)
    columns, values = select_k_smallest(costs, count)
    assert_allclose(values, np.sort(costs)[:, :count])
    assert_allclose(np.take_along_axis(costs, columns, axis=1), values)
    assert all(len(set(row)) == count for row in columns)


@pytest.mark.parametrize("dimension", [1, 3, 6])
def test_the_intrinsic_dimension_of_a_rotated_gaussian(dimension):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, dimension)) @ np.linalg.qr(rng.normal(size=(20, dimension)))[0].T
    estimate = estimate_dimension(find_nearest_neighbors(X, 10)[1])
    assert estimate == pytest.approx(dimension, rel=0.15)


def test_sign_free_neighbors_ignore_the_sign_of_any_row():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 5))
    distances = find_nearest_neighbors(X * rng.choice([-1, 1], (100, 1)), 4, signed=False)[1]
    assert_allclose(distances, find_nearest_neighbors(X, 5, np.vstack([X, -X]))[1][:, 1:])


@pytest.mark.parametrize("shape", [(300, 20), (40, 500), (900, 600)])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_principal_axes_match_scikit_learns(shape, container):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(shape[0], 8)) * 2.0 ** np.arange(8)) @ rng.normal(size=(8, shape[1]))
    X += 5 + 0.1 * rng.normal(size=shape)
    expected = PCA(6, svd_solver="full").fit(X)
    variances, axes = compute_principal_axes(container(X), X.mean(axis=0), 6)
    assert_allclose(variances, expected.explained_variance_ * (1 - 1 / len(X)), rtol=1e-4)
    assert_allclose(np.abs(expected.components_ @ axes), np.eye(6), atol=1e-3)


def test_two_level_eigenvalues_match_a_dense_solver():
    graph, _ = make_blob_graph(900, 6, spread=3.0)
    expected = 1 - np.linalg.eigvalsh(laplacian(graph.toarray(), normed=True))[:12]
    values = approximate_eigenpairs(graph, 28, group_nodes(graph, 28)).values
    assert_allclose(values[:12], expected, atol=0.01)


def test_agglomeration_recovers_many_clusters_and_refinement_repairs_labels():
    graph, y = make_blob_graph(1000, 80, spread=0.5)
    assert adjusted_rand_score(y, agglomerate_graph(graph, np.arange(1000), 80, 8.0)) > 0.99
    damaged = np.where(np.arange(1000) % 20 == 0, (y + 1) % 80, y)
    assert adjusted_rand_score(y, refine_cut(graph, damaged)) > 0.99


def test_conductances_match_their_definition():
    graph, y = make_blob_graph(200, 3, spread=5.0)
    links = graph.toarray()
    expected = [
        links[y == label][:, y != label].sum() / links[y == label].sum() for label in range(3)
    ]
    assert_allclose(compute_conductances(graph, y), expected)


def test_excluded_nodes_take_the_labels_of_their_neighbors():
    graph, y = make_blob_graph(300, 3)
    assert adjusted_rand_score(y, cut_without_nodes(graph, np.arange(300) % 7 == 0, 3)) == 1


def test_blocks_partition_the_nodes_and_hold_most_links():
    graph, _ = make_blob_graph(1500, 30)
    blocks = split_blocks(graph)
    assert sorted(np.concatenate(blocks)) == list(range(1500))
    assert max(map(len, blocks)) <= BLOCK_SIZE
    assert sum(graph[block][:, block].sum() for block in blocks) > 0.9 * graph.sum()
