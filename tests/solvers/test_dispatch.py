from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import rbf_kernel

from sklearn_lowrank._core.solvers.dispatch import solve_self_expression
from sklearn_lowrank._core.solvers.parameters import TABLE_PRESETS


@pytest.fixture(scope="module")
def kernels():
    X, _ = make_blobs(30, n_features=10, random_state=0)
    return np.array([rbf_kernel(X, gamma=gamma) for gamma in (0.005, 0.05)])


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        ("flrsc", "p", 0),
        ("flrsc", "rho", 1),
        ("flrsc", "tol", -1),
        ("flrsc", "max_iter", 2.5),
        ("wtspsc", "p", 1.01),
        ("wtspsc", "mu", 0),
        ("wtspsc", "lam", np.nan),
        ("wtspsc", "beta", np.inf),
        ("wtspsc", "rank", -1),
        ("wtspsc", "n_blocks", 0),
    ],
)
def test_parameters_cannot_hold_an_invalid_value(method, name, value):
    with pytest.raises((ValueError, TypeError), match=f"^{name} must"):
        replace(TABLE_PRESETS[method], **{name: value})
    with pytest.raises(FrozenInstanceError):
        setattr(TABLE_PRESETS[method], name, value)


def test_flrsc_solves_on_the_mean_kernel(kernels):
    both = solve_self_expression(kernels, TABLE_PRESETS["flrsc"])
    mean = solve_self_expression(kernels.mean(axis=0)[None], TABLE_PRESETS["flrsc"])
    assert_allclose(both.coef, mean.coef)


@pytest.mark.parametrize("name", ["rank", "n_blocks"])
def test_an_unset_count_is_the_cluster_count(kernels, name):
    def solve(count, n_clusters):
        parameters = replace(TABLE_PRESETS["wtspsc"], **{"rank": 2, "n_blocks": 2, name: count})
        return solve_self_expression(kernels, parameters, n_clusters).coef

    assert_array_equal(solve(None, 5), solve(5, 1))
    assert not np.allclose(solve(None, 5), solve(None, 1))


@pytest.mark.parametrize("method", TABLE_PRESETS)
@pytest.mark.parametrize("size", [0, 1, 3])
def test_empty_and_zero_kernels_give_zero_coefficients(method, size):
    result = solve_self_expression(np.zeros((2, size, size)), TABLE_PRESETS[method], 5)
    assert_allclose(result.coef, np.zeros((size, size)), atol=1e-9)
    assert result.weights.shape == (2,)


def test_the_admm_history_is_the_objective_of_equation_6(kernels):
    # At convergence, the copies C and F equal D and E.
    parameters = replace(TABLE_PRESETS["wtspsc"], alpha=0.05, lam=0.02, max_iter=2000, tol=1e-4)
    D, E, weights, history, converged = solve_self_expression(kernels, parameters, 4)
    error = np.trace(E - 2 * E @ D + D.T @ E @ D) / 2
    blocks = np.linalg.eigvalsh(np.diag(D.sum(axis=1)) - D)[:4].sum()
    deviation = weights @ np.sum((kernels - E) ** 2, axis=(1, 2))
    schatten = np.sum(np.linalg.svd(E, compute_uv=False)[4:] ** 0.8)
    assert converged
    assert_allclose(
        history[-1], error + 0.05 * blocks + 10 * deviation + 0.02 * schatten, rtol=1e-4
    )
