import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from sklearn_lowrank._core.solvers.irls import solve_irls
from sklearn_lowrank._core.solvers.parameters import IRLSParameters

PAPER = {"p": 0.8, "alpha": 0.2, "beta": 1.0}


def solve(A, **parameters):
    return solve_irls((A.T @ A)[None], IRLSParameters(**parameters))


def compute_objective(U, A, smoothing, p, alpha, beta):
    schatten = np.sum((np.linalg.svd(U, compute_uv=False) ** 2 + smoothing**2) ** (p / 2))
    return schatten + alpha * np.sum(U**2) + beta * np.sum((A @ U - A) ** 2)


def iterate_on_matrices(A, n_iter, p, alpha, beta, rho=1.1, lagged=False):
    """Algorithm 1 on whole matrices. `lagged` leaves half of the fuzzy term behind, as eq. 15."""
    gram, identity = A.T @ A, np.eye(A.shape[1])
    U, smoothing = gram / np.linalg.norm(gram, 2), 0.1
    for _ in range(n_iter):
        values, vectors = np.linalg.eigh(U @ U.T + smoothing**2 * identity)
        Q = p * (vectors * values ** (p / 2 - 1)) @ vectors.T
        left = Q + 2 * beta * gram + (2 - lagged) * alpha * identity
        U = np.linalg.solve(left, 2 * beta * gram - lagged * alpha * U)
        smoothing /= rho
    return U, smoothing


@given(seed=st.integers(0, 99), n_features=st.sampled_from([3, 20]), n_iter=st.integers(1, 30))
def test_spectral_form_equals_the_matrix_iteration(seed, n_features, n_iter):
    A = np.random.default_rng(seed).normal(size=(n_features, 9))
    result = solve(A, **PAPER, max_iter=n_iter, tol=0)
    expected, smoothing = iterate_on_matrices(A, result.n_iter, **PAPER)
    assert_allclose(result.coef, expected, atol=1e-8)
    assert_allclose(
        result.history[-1], compute_objective(expected, A, smoothing, **PAPER), rtol=1e-7
    )


def test_reaches_the_fixed_point_of_the_printed_iteration():
    A = np.random.default_rng(0).normal(size=(4, 9))
    expected, _ = iterate_on_matrices(A, 100, **PAPER, lagged=True)
    assert_allclose(solve(A, **PAPER, max_iter=100, tol=0).coef, expected, atol=1e-7)


@given(
    seed=st.integers(0, 99),
    p=st.floats(0.05, 1),
    alpha=st.floats(0, 200),
    beta=st.floats(1e-3, 200),
)
def test_objective_never_rises(seed, p, alpha, beta):
    A = np.random.default_rng(seed).normal(size=(5, 12))
    history = solve(A, p=p, alpha=alpha, beta=beta, max_iter=60, tol=0).history
    assert np.all(np.diff(history) <= 1e-10 * history[0])


def test_convex_case_matches_a_generic_optimizer():
    A = np.random.default_rng(0).normal(size=(8, 4))
    options = {"p": 1.0, "alpha": 0.5, "beta": 1.0}
    best = minimize(
        lambda u: compute_objective(u.reshape(4, 4), A, 0, **options), np.eye(4).ravel()
    )
    result = solve(A, **options, max_iter=500, tol=1e-12)
    assert result.converged
    assert_allclose(result.coef.ravel(), best.x, atol=1e-4)


def test_independent_subspaces_give_diagonal_blocks():
    rng = np.random.default_rng(0)
    A = np.hstack([rng.normal(size=(30, 3)) @ rng.normal(size=(3, 15)) for _ in range(4)])
    coef = solve(A, **PAPER | {"beta": 100.0}, max_iter=100, tol=1e-8).coef
    inside = np.kron(np.eye(4), np.ones((15, 15))) > 0
    assert np.abs(coef[~inside]).max() < 1e-3 * np.abs(coef[inside]).max()
    assert_allclose(np.trace(coef), 12, atol=0.01)
