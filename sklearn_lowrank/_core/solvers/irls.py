"""The FLRSC model: a smoothed Schatten-p self-expression, solved by reweighting."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from ..._utils.typing import FloatArray
from .parameters import IRLSParameters
from .result import SolverResult


def solve_irls(kernels: FloatArray, parameters: IRLSParameters) -> SolverResult:
    """Minimize ``tr (UᵀU + µ²I)^(p/2) + alpha ‖U‖² + beta ‖AU − A‖²``; AᵀA is the mean kernel.

    Every iterate shares the eigenvectors of that kernel, so the matrix iteration reduces to one
    eigendecomposition and a scalar iteration for each eigenvalue.

    Parameters
    ----------
    kernels : ndarray of shape (n_kernels, n_samples, n_samples)
        Symmetric kernels.
    parameters : IRLSParameters
    """
    kernel = kernels.mean(axis=0)
    eigenvalues, basis = eigh(kernel, driver="evd", check_finite=False)
    values, history, converged = solve_irls_spectrum(eigenvalues, parameters)
    # Smaller values would only bring slow subnormal numbers into the product.
    factor = basis * np.sqrt(np.where(values > 1e-12, values, 0)).astype(basis.dtype)
    weights = np.ones(len(kernels), dtype=kernels.dtype)
    return SolverResult(factor @ factor.T, kernel, weights, history, converged)


def solve_irls_spectrum(
    eigenvalues: FloatArray, parameters: IRLSParameters
) -> tuple[NDArray[np.float64], NDArray[np.float64], bool]:
    """Map a kernel's eigenvalues to those of U. Negative eigenvalues count as 0.

    Returns
    -------
    values : ndarray of the shape of `eigenvalues`
    history : ndarray of shape (n_iter,)
        The objective after each iteration.
    converged : bool
    """
    p, alpha = parameters.p, parameters.alpha
    spectrum = np.maximum(eigenvalues.astype(np.float64), 0)
    error_weights = parameters.beta * spectrum
    values = spectrum / max(spectrum.max(), np.finfo(float).tiny)
    smoothing, constant = 0.1, error_weights + alpha
    iterates = [values]
    smoothings: list[float] = []
    converged = False
    while len(smoothings) < parameters.max_iter and not converged:
        half_weights = p / 2 * (values * values + smoothing**2) ** (p / 2 - 1)
        values = error_weights / (half_weights + constant)
        smoothing = max(smoothing / parameters.rho, 1e-12)
        converged = bool(np.abs(values - iterates[-1]).max() <= parameters.tol)
        iterates.append(values)
        smoothings.append(smoothing)
    # One evaluation for all iterates: on an image's few eigenvalues, call overhead dominates.
    stacked = np.array(iterates[1:])
    schatten = (stacked**2 + np.square(smoothings)[:, None]) ** (p / 2)
    history = np.sum(schatten + alpha * stacked**2 + error_weights * (1 - stacked) ** 2, axis=1)
    return values, history, converged
