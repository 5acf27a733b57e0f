import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import laplacian
from sklearn.metrics import adjusted_rand_score

from sklearn_lowrank._core.cluster_count import choose_count_by_modularity
from sklearn_lowrank._core.diffusion_cut import cut_graph
from sklearn_lowrank._core.rank_cut import refine_labels_by_rank
from sklearn_lowrank._core.spectral import (
    compute_leading_eigenpairs,
    compute_spectral_labels,
    symmetrize_graph,
)
from sklearn_lowrank._core.ward import cut_linkage, link_by_ward


def make_planted_graph(n_blocks, size, across, seed=0):
    """A sparse random graph with blocks, whose links across them have the weight `across`."""
    rng, y = np.random.default_rng(seed), np.repeat(np.arange(n_blocks), size)
    same, chance = y[:, None] == y, rng.random((len(y), len(y)))
    np.fill_diagonal(chance, 1)
    return np.where(same, chance < 0.4, across * (chance < 1 / len(y))), y


@pytest.mark.parametrize("across", [0, 1e-6, 1e-3, 1])
def test_eigenvalues_match_a_dense_solver_however_weakly_blocks_are_joined(across):
    graph = symmetrize_graph(make_planted_graph(20, 40, across)[0])
    expected = 1 - np.linalg.eigvalsh(laplacian(graph.toarray(), normed=True))[:70]
    assert_allclose(compute_leading_eigenpairs(graph, 70).values, expected, atol=1e-3)


def test_planted_blocks_are_counted_and_cut():
    affinity, y = make_planted_graph(5, 30, 1)
    assert choose_count_by_modularity(affinity) == 5
    assert adjusted_rand_score(y, compute_spectral_labels(affinity, 5, 0)) == 1
    assert adjusted_rand_score(y, cut_graph(symmetrize_graph(affinity), 5).labels) == 1


@given(seed=st.integers(0, 99), n=st.integers(1, 25), k=st.integers(1, 30), density=st.floats(0, 1))
def test_any_affinity_gives_the_count_asked_for(seed, n, k, density):
    rng = np.random.default_rng(seed)
    affinity = sparse.csr_array(rng.normal(size=(n, n)) * (rng.random((n, n)) < density))
    assert set(cut_graph(symmetrize_graph(affinity), k).labels) == set(range(min(n, k)))
    assert 1 <= choose_count_by_modularity(affinity) <= n


@given(seed=st.integers(0, 99), k=st.integers(1, 20))
def test_tree_cut_matches_scipy(seed, k):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(20, 3)), rng.integers(1, 4, 20)
    expected = hierarchy.cut_tree(hierarchy.ward(np.repeat(points, weights, axis=0)), k).ravel()
    labels = cut_linkage(link_by_ward(points, weights)[0], k)
    assert adjusted_rand_score(expected, np.repeat(labels, weights)) == 1


def test_rank_assignment_returns_strays_to_their_subspaces():
    rng, y = np.random.default_rng(0), np.repeat(np.arange(3), 20)
    A = np.hstack([rng.normal(size=(20, 2)) @ rng.normal(size=(2, 20)) for _ in range(3)])
    start = y.copy()
    start[[0, 25, 50]] = [1, 2, 0]
    assert (refine_labels_by_rank(np.linalg.pinv(A) @ A, start) == y).all()


@given(seed=st.integers(0, 99))
def test_rank_assignment_never_raises_equation_16_or_empties_a_class(seed):
    rng = np.random.default_rng(seed)
    U, start = rng.normal(size=(15, 5)) @ rng.normal(size=(5, 15)), rng.permutation(15) % 3
    s = 1 / np.linalg.svdvals(U)[2]

    def compute_objective(labels):
        ranks = [np.minimum(s * np.linalg.svdvals(U[:, labels == i]), 1).sum() for i in range(3)]
        return np.sum(np.square(ranks))

    labels = refine_labels_by_rank(U, start)
    assert set(labels) == {0, 1, 2}
    assert compute_objective(labels) <= compute_objective(start) + 1e-9
