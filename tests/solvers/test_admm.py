"""Each update against its own subproblem, as the paper states it, and then the whole."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize, minimize_scalar
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import squareform
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import rbf_kernel

from sklearn_lowrank._core.solvers import admm
from sklearn_lowrank._core.solvers.parameters import ADMMParameters
from sklearn_lowrank._core.solvers.shrinkage import shrink_spectrum

N, ALPHA, BETA, MU = 5, 0.7, 1.3, 2.0
OPTIONS = {"p": 0.8, "alpha": 0.01, "beta": 10.0, "lam": 0.1, "mu": 2.0, "rank": 3, "n_blocks": 3}


def solve(kernels, **changes):
    return admm.solve_admm(kernels, ADMMParameters(**OPTIONS | changes))


def make_symmetric(rng, n=N):
    half = rng.normal(size=(n, n))
    return half @ half.T / n


def find_minimizer(function):
    return minimize(lambda flat: function(flat.reshape(N, N)), np.zeros(N * N)).x.reshape(N, N)


def compute_error(E, C):
    return np.trace(E - 2 * E @ C + C.T @ E @ C) / 2


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def test_free_update_solves_equation_15(rng):
    E, D, L = make_symmetric(rng), make_symmetric(rng), rng.normal(size=(N, N))
    expected = find_minimizer(
        lambda C: compute_error(E, C) + MU / 2 * np.sum((D - C + L / MU) ** 2)
    )
    assert_allclose(admm.update_free(E, D, L, mu=MU), expected, atol=1e-4)


def test_kernel_update_solves_equation_17_over_symmetric_matrices(rng):
    kernels, weights = np.array([make_symmetric(rng) for _ in range(3)]), rng.random(3)
    C, F, L = rng.normal(size=(N, N)), make_symmetric(rng), make_symmetric(rng)

    def evaluate_subproblem(half):
        E = half + half.T
        spread = weights @ np.sum((kernels - E) ** 2, axis=(1, 2))
        return compute_error(E, C) + BETA * spread + MU / 2 * np.sum((F - E + L / MU) ** 2)

    half = find_minimizer(evaluate_subproblem)
    found = admm.update_kernel(
        kernels, weights, admm.compute_residual_gram(C), F, L, beta=BETA, mu=MU
    )
    assert_allclose(found, half + half.T, atol=1e-4)


def test_coef_update_solves_equation_9_under_its_constraints(rng):
    C, L, S = rng.normal(size=(N, N)), rng.normal(size=(N, N)), make_symmetric(rng)

    def evaluate_subproblem(upper):
        D = squareform(upper)
        return ALPHA * np.trace(laplacian(D) @ S) + MU / 2 * np.sum((D - C + L / MU) ** 2)

    expected = minimize(evaluate_subproblem, np.ones(10), bounds=[(0, None)] * 10, tol=1e-12).x
    assert_allclose(admm.update_coef(C, L, S, alpha=ALPHA, mu=MU), squareform(expected), atol=1e-4)


def test_projector_attains_the_sum_of_the_lowest_eigenvalues(rng):
    D = squareform(rng.random(10))
    S, value = admm.compute_block_projector(D, 2)
    assert_allclose(S @ S, S, atol=1e-10)
    lowest = np.linalg.eigvalsh(laplacian(D))[:2].sum()
    assert_allclose([np.trace(S), np.trace(laplacian(D) @ S), value], [2, lowest, lowest])


@given(
    seed=st.integers(0, 99), p=st.floats(0.1, 1), step=st.floats(0.01, 2), rank=st.integers(0, 6)
)
def test_shrinkage_solves_equation_11_for_fixed_weights(seed, p, step, rank):
    Q = make_symmetric(np.random.default_rng(seed)) - 0.5 * np.eye(N)  # Indefinite, as E can be.
    left, sizes, right = np.linalg.svd(Q)
    weights = np.where(np.arange(N) < rank, 0, p * sizes ** (p - 1))
    best = [
        minimize_scalar(lambda s, w=w, q=q: step * w * s + (s - q) ** 2 / 2, bounds=(0, 20)).x
        for w, q in zip(weights, sizes, strict=True)
    ]
    found, _ = shrink_spectrum(Q, step=step, p=p, rank=rank)
    assert_allclose(found, (left * best) @ right, atol=1e-4)


def test_weights_fall_with_distance_and_ignore_scale(rng):
    E, noise = make_symmetric(rng), make_symmetric(rng)
    kernels = np.array([E + size * noise for size in (0, 0.1, 1, 10)])
    weights = admm.compute_correntropy_weights(kernels, E)
    assert weights[0] == 1
    assert np.all(np.diff(weights) < 0)
    assert weights[-1] >= 0
    assert_allclose(admm.compute_correntropy_weights(100 * kernels, 100 * E), weights)


@pytest.fixture
def blob_kernels():
    X, y = make_blobs(45, n_features=10, random_state=0)
    return np.array([rbf_kernel(X, gamma=gamma) for gamma in (0.005, 0.01, 0.02)]), y


def test_a_corrupted_kernel_loses_weight(blob_kernels):
    kernels, _ = blob_kernels
    order = np.random.default_rng(0).permutation(45)
    stack = np.array([*kernels, kernels[1][order][:, order]])
    result = solve(stack, max_iter=10, tol=0)
    assert result.weights[-1] < 0.7 * result.weights[:-1].min()
    errors = [np.linalg.norm(E - kernels.mean(axis=0)) for E in (result.kernel, stack.mean(axis=0))]
    assert errors[0] < 0.6 * errors[1]


def test_converges_to_a_feasible_block_diagonal_matrix(blob_kernels):
    kernels, y = blob_kernels
    result = solve(kernels, max_iter=3000, tol=1e-3)
    D = result.coef
    assert result.converged
    assert len(result.history) == result.n_iter < 3000
    assert_allclose(D, D.T)
    assert D.min() == 0
    assert not D.diagonal().any()
    assert D[y[:, None] != y].sum() < 0.02 * D.sum()


def test_the_block_term_weakens_links_between_blocks(blob_kernels):
    kernels, y = blob_kernels
    without, with_term = (solve(kernels, alpha=alpha, max_iter=3, tol=0).coef for alpha in (0, 0.5))
    across = y[:, None] != y
    assert with_term[across].sum() < 0.5 * without[across].sum()


def test_float32_stays_float32(blob_kernels):
    kernels = blob_kernels[0].astype(np.float32)
    assert solve(kernels, max_iter=2, tol=0).coef.dtype == np.float32


def test_solvers_and_cuts_import_without_scikit_learn():
    modules = ["solvers.dispatch", "cluster_count", "rank_cut"]
    imports = "; ".join(f"import sklearn_lowrank._core.{name}" for name in modules)
    code = f"import sys; {imports}; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_consensus_kernel_converges_to_its_low_rank_copy(blob_kernels):
    result = solve(blob_kernels[0], lam=10.0, mu=50.0, max_iter=300, tol=1e-4)
    assert np.linalg.matrix_rank(result.kernel, tol=1e-3) < 20
