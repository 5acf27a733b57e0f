"""The one entry point to both solvers."""

import numpy as np

from ..._utils.typing import FloatArray
from .admm import solve_admm
from .irls import solve_irls
from .parameters import IRLSParameters, SolverParameters
from .result import SolverResult


def solve_self_expression(
    kernels: FloatArray, parameters: SolverParameters, n_clusters: int = 1
) -> SolverResult:
    """Run the solver that `parameters` belongs to.

    Parameters
    ----------
    kernels : ndarray of shape (n_kernels, n_samples, n_samples)
        Symmetric base kernels, float32 or float64.
    parameters : IRLSParameters or ADMMParameters
    n_clusters : int, default=1
        The value of WTSPSC's `rank` and `n_blocks` where they are None.
    """
    if kernels.shape[1] == 0:
        weights = np.ones(len(kernels), dtype=kernels.dtype)
        return SolverResult(kernels[0], kernels[0], weights, np.zeros(0), converged=True)
    if isinstance(parameters, IRLSParameters):
        return solve_irls(kernels, parameters)
    return solve_admm(kernels, parameters, n_clusters)
