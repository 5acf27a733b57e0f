"""Weighted k-means for the code that must not import scikit-learn. SciPy's takes no weights."""

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import FloatArray

_MAX_ITERATIONS = 50


def fit_kmeans(
    points: FloatArray, weights: FloatArray, n_clusters: int, seed: int, n_init: int = 8
) -> FloatArray:
    """Return the best centers of ``n_init`` runs: fewer than ``n_clusters`` if the points are."""
    rng, points = np.random.default_rng(seed), points.astype(np.float64)
    results = []
    for _ in range(n_init):
        centers = _sample_centers(points, weights, n_clusters, rng)
        labels = find_nearest_centers(points, centers)
        for _ in range(_MAX_ITERATIONS):
            memberships = np.eye(len(centers))[:, labels] * weights
            totals = memberships.sum(axis=1, keepdims=True)
            np.divide(memberships @ points, totals, out=centers, where=totals > 0)
            previous, labels = labels, find_nearest_centers(points, centers)
            if np.array_equal(previous, labels):
                break
        inertia = weights @ ((points - centers[labels]) ** 2).sum(axis=1)
        results.append((float(inertia), centers))
    return min(results, key=lambda result: result[0])[1]


def find_nearest_centers(points: FloatArray, centers: FloatArray) -> NDArray[np.intp]:
    """The index of the nearest center, for points along the last axis."""
    return np.asarray((points @ centers.T - (centers**2).sum(axis=1) / 2).argmax(axis=-1))


def _sample_centers(
    points: FloatArray, weights: FloatArray, n_clusters: int, rng: np.random.Generator
) -> FloatArray:
    """Greedy k-means++."""
    indices = [rng.choice(len(points), p=weights / weights.sum())]
    distances = ((points - points[indices[0]]) ** 2).sum(axis=1)
    while len(indices) < n_clusters and (total := weights @ distances) > 0:
        trials = rng.choice(len(points), 3, p=weights * distances / total)
        updated = np.minimum(distances, ((points - points[trials, None]) ** 2).sum(axis=2))
        best = (updated @ weights).argmin()
        indices.append(trials[best])
        distances = updated[best]
    return points[indices]
