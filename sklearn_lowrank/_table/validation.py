"""Checks for tables that would otherwise give a wrong result without an error."""

import numpy as np

from .._utils.typing import NumericArray


def check_unmasked(X: object) -> None:
    """Refuse a `numpy.ma` table with masked entries, whose mask conversion would drop."""
    rows = X if isinstance(X, list | tuple) else [X]
    n_masked = sum(np.ma.count_masked(row) for row in rows if np.ma.isMaskedArray(row))
    if n_masked:
        raise ValueError(
            f"X is a masked array with {n_masked:,} masked entries, and missing values are not "
            "supported. Impute them, for example with SimpleImputer on X.filled(np.nan), or drop "
            "their rows."
        )


def check_similarities(stack: NumericArray) -> None:
    """Refuse a stack of shape (n, n, n_kernels) that holds a distance matrix.

    A distance matrix has a zero diagonal, no negative entry, and obeys the triangle inequality,
    at least after a square root. A graph without self-loops shares only the first two properties.
    """
    sample = np.linspace(0, len(stack) - 1, min(len(stack), 60)).astype(np.intp)
    for index in range(stack.shape[2]):
        matrix = stack[np.ix_(sample, sample, [index])][..., 0].astype(np.float64)
        tolerance = 1e-3 * np.abs(matrix).max()
        if len(matrix) < 3 or matrix.min() < -tolerance or matrix.diagonal().max() >= tolerance:
            continue
        # Squared Euclidean and cosine distances are metrics only after a square root.
        roots = np.sqrt(np.maximum(matrix, 0))
        detours = (roots[:, :, None] + roots).min(axis=1)
        if (roots <= detours + 0.03 * roots.max()).all() and _has_close_twins(matrix):
            raise ValueError(
                "With kernel='precomputed', X must hold similarities, but it has a zero diagonal "
                "and obeys the triangle inequality, so it holds distances. Pass -X**2, or a "
                "kernel such as np.exp(-X / X.mean())."
            )


def _has_close_twins(matrix: NumericArray) -> bool:
    """Whether rows with a small entry between them are alike, as only under a distance."""
    pairs = np.triu_indices(len(matrix), 1)
    squares = np.zeros(matrix.shape)
    for column, values in enumerate(matrix.T):
        differences = (values[:, None] - values) ** 2
        differences[column] = differences[:, column] = 0  # The diagonal is no evidence.
        squares += differences
    entries, squares = matrix[pairs], squares[pairs]
    return bool(np.vdot(entries - entries.mean(), squares - squares.mean()) > 0)
