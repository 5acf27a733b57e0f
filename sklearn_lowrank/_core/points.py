"""Geometry of dense rows, for code that runs without importing scikit-learn."""

import numpy as np
from numpy.typing import NDArray

from .._utils.jit import jit
from .._utils.typing import FloatArray, IndexArray

MAX_KMEANS_ITERATIONS = 8


def normalize_rows(points: FloatArray) -> FloatArray:
    """Dense rows scaled to length 1. A row of zeros stays so."""
    lengths: FloatArray = np.sqrt(np.einsum("ij,ij->i", points, points))
    return points / np.maximum(lengths, 1e-12)[:, None]


def compute_cluster_means(points: FloatArray, labels: IndexArray) -> FloatArray:
    """The mean of each cluster's dense rows. Labels count from 0, with no gaps."""
    sizes = np.bincount(labels)
    sums = np.zeros((len(sizes), points.shape[1]), points.dtype)
    _add_rows(np.ascontiguousarray(points), labels.astype(np.intp, copy=False), sums)
    sums /= np.maximum(sizes, 1)[:, None]
    return sums


@jit
def _add_rows(points: FloatArray, labels: IndexArray, sums: FloatArray) -> None:
    for row in range(len(points)):
        point, total = points[row], sums[labels[row]]
        for column in range(len(point)):
            total[column] += point[column]


def refine_by_kmeans(points: FloatArray, labels: NDArray[np.intp]) -> NDArray[np.intp]:
    """Run k-means from the given labels, stopping before a cluster would become empty."""
    n_clusters = labels.max() + 1
    for _ in range(MAX_KMEANS_ITERATIONS):
        centers = compute_cluster_means(points, labels)
        moved = (points @ centers.T - (centers**2).sum(axis=1) / 2).argmax(axis=1)
        if np.array_equal(moved, labels) or not np.bincount(moved, minlength=n_clusters).all():
            break
        labels = moved
    return labels
