"""Refining clusters of documents. Topics are linearly separable; a graph also follows authors."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from .._utils.typing import FloatArray

MAX_ITERATIONS = 10
RIDGE = 3.0
"""Relative to the mean squared norm of the centered rows."""


def refine_topics(points: FloatArray, labels: NDArray[np.intp]) -> NDArray[np.intp]:
    """Repeatedly give each row the label that a ridge classifier of the other rows predicts.

    The classifier favors large clusters, so this stops before any cluster loses half of its rows.
    """
    centered = points - points.mean(axis=0)
    variances, axes = eigh(centered.T @ centered, driver="evd")
    penalty = RIDGE * variances.sum() / len(points) or 1.0
    intercept = np.full(len(points), len(points) ** -0.5)
    # The classifier's hat matrix is factor @ factor.T.
    factor = np.column_stack([centered @ (axes / np.sqrt(variances + penalty)), intercept])
    leverages = np.sum(factor**2, axis=1, keepdims=True)
    sizes = np.bincount(labels)
    for _ in range(MAX_ITERATIONS):
        targets = np.eye(len(sizes))[labels]
        predicted = (factor @ (factor.T @ targets) - leverages * targets).argmax(axis=1)
        shrinks = np.any(2 * np.bincount(predicted, minlength=len(sizes)) < sizes)
        if shrinks or np.array_equal(predicted, labels):
            break
        labels = predicted
    return labels
