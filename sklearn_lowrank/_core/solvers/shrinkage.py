"""Weighted truncated Schatten-p shrinkage."""

import numpy as np
from scipy.linalg import eigh

from ..._utils.typing import FloatArray


def shrink_spectrum(
    matrix: FloatArray, *, step: float, p: float, rank: int
) -> tuple[FloatArray, float]:
    """Keep a symmetric matrix's `rank` largest singular values and lower the others.

    Each other value σ drops by ``step * p * σ**(p - 1)``, stopping at 0, so the smallest drop most.

    Returns
    -------
    shrunk : ndarray of the shape of `matrix`
    penalty : float
        The sum of σ**p over the values of `shrunk` that are subject to shrinkage.
    """
    values, basis = eigh(matrix, driver="evd", check_finite=False)
    singular_values = np.abs(values).astype(np.float64)
    tail = np.argsort(-singular_values)[rank:]
    weights = p * np.maximum(singular_values[tail], 1e-30) ** (p - 1)
    singular_values[tail] = np.maximum(singular_values[tail] - step * weights, 0)
    nonzero = singular_values > 0
    values = np.copysign(singular_values, values)[nonzero].astype(basis.dtype)
    basis = basis[:, nonzero]
    return (basis * values) @ basis.T, float(np.sum(singular_values[tail] ** p))
