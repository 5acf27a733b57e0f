"""The WTSPSC model: a block-diagonal self-expression of a learned consensus kernel, by ADMM.

The paper's letters: C `free`, D `coef`, E `kernel`, F `low_rank`, S `projector`, ω `weights`,
L₁ `coef_dual`, L₂ `kernel_dual`.
"""

import numpy as np
from scipy.linalg import eigh, lu_factor, lu_solve

from ..._utils.typing import FloatArray
from .parameters import ADMMParameters
from .result import SolverResult
from .shrinkage import shrink_spectrum


def solve_admm(
    kernels: FloatArray, parameters: ADMMParameters, n_clusters: int = 1
) -> SolverResult:
    """Learn a consensus kernel and its self-expression together.

    The objective need not decrease at every iteration. The arguments are those of
    `solve_self_expression`.
    """
    rank = n_clusters if parameters.rank is None else parameters.rank
    n_blocks = n_clusters if parameters.n_blocks is None else parameters.n_blocks
    p, tol = parameters.p, parameters.tol
    # NumPy scalars would turn float32 matrices into float64.
    alpha, beta = float(parameters.alpha), float(parameters.beta)
    lam, mu = float(parameters.lam), float(parameters.mu)
    kernel = low_rank = kernels.mean(axis=0)
    free = coef = projector = coef_dual = kernel_dual = np.zeros_like(kernel)
    history: list[float] = []
    converged = False
    while len(history) < parameters.max_iter and not converged:
        previous = free, coef, kernel, low_rank
        low_rank, schatten = kernel - kernel_dual / mu, 0.0
        if lam > 0:
            low_rank, schatten = shrink_spectrum(low_rank, step=lam / mu, p=p, rank=rank)
        weights = compute_correntropy_weights(kernels, kernel)
        free = update_free(kernel, coef, coef_dual, mu=mu)
        residual = compute_residual_gram(free)
        kernel = update_kernel(kernels, weights, residual, low_rank, kernel_dual, beta=beta, mu=mu)
        # D comes last, not first: from the all-zero start its first update would do nothing.
        coef = update_coef(free, coef_dual, projector, alpha=alpha, mu=mu)
        block_penalty = 0.0
        if alpha > 0:
            projector, block_penalty = compute_block_projector(coef, n_blocks)
        coef_dual = coef_dual + mu * (coef - free)
        kernel_dual = kernel_dual + mu * (low_rank - kernel)

        deviation = weights @ [_compute_squared_norm(base - kernel) for base in kernels]
        error = np.vdot(kernel, residual) / 2
        history.append(float(error + alpha * block_penalty + beta * deviation + lam * schatten))
        current = free, coef, kernel, low_rank
        converged = all(
            _compute_squared_norm(a - b) <= tol**2 for a, b in zip(current, previous, strict=True)
        )
    return SolverResult(coef, kernel, weights, np.array(history), converged)


def compute_correntropy_weights(kernels: FloatArray, consensus: FloatArray) -> FloatArray:
    """Weigh each kernel by its correntropy with the consensus, one bandwidth for all (eq. 14)."""
    variance = max(
        np.mean([_compute_squared_norm(k - consensus) for k in kernels]) / consensus.size, 1e-12
    )
    scale = float(-0.5 / variance)
    # The floor on the exponent avoids slow subnormal numbers.
    agreement = [np.exp(np.maximum(scale * (k - consensus) ** 2, -30)).mean() for k in kernels]
    weights: FloatArray = 1 - np.sqrt(np.maximum(1 - np.array(agreement), 0))
    return weights


def update_free(
    kernel: FloatArray, coef: FloatArray, coef_dual: FloatArray, *, mu: float
) -> FloatArray:
    """The unconstrained self-expression C (eq. 16)."""
    shifted = kernel + mu * np.eye(len(kernel), dtype=kernel.dtype)
    # E may be indefinite, which rules out Cholesky.
    factors = lu_factor(shifted, check_finite=False)
    free: FloatArray = lu_solve(factors, kernel + mu * coef + coef_dual, check_finite=False)
    return free


def compute_residual_gram(free: FloatArray) -> FloatArray:
    """``(I − C)(I − C)ᵀ``, whose inner product with E is the squared reconstruction error."""
    residual: FloatArray = np.eye(len(free), dtype=free.dtype) - free
    return residual @ residual.T


def update_kernel(
    kernels: FloatArray,
    weights: FloatArray,
    residual: FloatArray,
    low_rank: FloatArray,
    kernel_dual: FloatArray,
    *,
    beta: float,
    mu: float,
) -> FloatArray:
    """The symmetric consensus kernel E (eq. 18)."""
    weighted_sum = np.tensordot(2 * beta * weights, kernels, axes=1)
    numerator = weighted_sum + mu * low_rank + kernel_dual - residual / 2
    kernel: FloatArray = numerator / (mu + 2 * beta * weights.sum())
    return kernel


def update_coef(
    free: FloatArray, coef_dual: FloatArray, projector: FloatArray, *, alpha: float, mu: float
) -> FloatArray:
    """The constrained self-expression D (eq. 10)."""
    target = free - (coef_dual + alpha * (projector.diagonal()[:, None] - projector)) / mu
    coef: FloatArray = np.maximum((target + target.T) / 2, 0)
    np.fill_diagonal(coef, 0)
    return coef


def compute_block_projector(coef: FloatArray, n_blocks: int) -> tuple[FloatArray, float]:
    """The projector S on the lowest eigenvectors of the Laplacian, and their eigenvalues' sum."""
    laplacian = np.diag(coef.sum(axis=1)) - coef
    lowest = (0, min(n_blocks, len(coef)) - 1)
    values, basis = eigh(laplacian, subset_by_index=lowest, check_finite=False)
    return basis @ basis.T, float(values.sum())


def _compute_squared_norm(matrix: FloatArray) -> float:
    flat = matrix.ravel(order="K")
    return float(flat @ flat)
