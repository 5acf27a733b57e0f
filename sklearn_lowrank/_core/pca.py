"""Principal axes of dense or sparse rows, about any center.

scikit-learn's `PCA` cannot leave rows uncentered, and centers sparse rows only under ARPACK.
"""

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dtrtri

from .._utils.typing import FloatArray, Table
from .kernels import compute_inner_products

OVERSAMPLING = 10
POWER_ITERATIONS = 2
EXACT_RATIO = 3
"""The axes are exact if the table's shorter side is at most this many times their count."""


def compute_principal_axes(
    rows: Table, center: FloatArray, count: int
) -> tuple[FloatArray, FloatArray]:
    """Up to `count` non-zero variances about `center`, descending, and their axes as columns."""

    def project_rows(axes: FloatArray) -> FloatArray:
        scores: FloatArray = rows @ axes - center @ axes
        return scores

    def combine_rows(weights: FloatArray) -> FloatArray:
        sums: FloatArray = rows.T @ weights - np.outer(center, weights.sum(axis=0))
        return sums

    n_samples, n_features = rows.shape
    is_wide, width = n_features > n_samples, count + OVERSAMPLING
    if is_wide and n_samples <= EXACT_RATIO * max(width, 150):
        offsets = rows @ center - center @ center / 2
        gram = compute_inner_products(rows, rows) - offsets - offsets[:, None]
        values, vectors = _decompose_gram(gram, count)
        return values / n_samples, combine_rows(vectors) / np.sqrt(values)
    if n_features <= EXACT_RATIO * width:
        scatter = compute_inner_products(rows.T, rows.T) - n_samples * np.outer(center, center)
        values, vectors = _decompose_gram(scatter, count)
        return values / n_samples, vectors

    # Randomized subspace iteration: no square matrix, and no centered copy.
    scores = np.random.default_rng(0).standard_normal((n_samples, width), dtype=np.float32)
    for _ in range(POWER_ITERATIONS):
        basis = _orthonormalize_columns(combine_rows(scores))
        scores = project_rows(basis)
        scores = _orthonormalize_columns(scores)
    basis = combine_rows(scores)
    values, vectors = _decompose_gram(basis.T.astype(np.float64) @ basis, count)
    return (values / n_samples).astype(center.dtype), basis @ (vectors / np.sqrt(values)).astype(
        center.dtype
    )


def _orthonormalize_columns(matrix: FloatArray) -> FloatArray:
    """Cholesky QR in float64, which measured faster than Householder QR in float32."""
    precise = matrix.astype(np.float64)
    gram = precise.T @ precise
    gram += (1e-14 * np.trace(gram) or 1.0) * np.eye(len(gram))
    inverse = dtrtri(np.linalg.cholesky(gram), lower=True)[0]
    orthonormal: FloatArray = dtrmm(1.0, inverse, precise.T, lower=True, overwrite_b=True).T
    return orthonormal.astype(matrix.dtype)


def _decompose_gram(gram: FloatArray, count: int) -> tuple[FloatArray, FloatArray]:
    """Up to `count` eigenpairs above the rounding error, descending."""
    values, vectors = eigh(gram, driver="evd", check_finite=False)
    threshold = 10 * np.finfo(gram.dtype).eps * max(values[-1], 1e-4)
    kept = np.flatnonzero(values > threshold)[::-1][:count]
    return values[kept], vectors[:, kept]
