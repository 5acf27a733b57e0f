"""Label-free metrics: shrink the directions in which rows that belong together differ."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import eigh

from .._core.neighbors import find_nearest_neighbors
from .._core.points import compute_cluster_means, normalize_rows
from .._utils.typing import FloatArray, IndexArray
from .rows import subsample_indices

EQUALIZED_EXPONENT = 0.3
"""The power of the principal variances that suits rows whose largest differences are a nuisance,
such as the lighting of faces. The power 1 keeps the variances."""
ROUNDS = 3
N_NEIGHBORS = 3
MAX_QUERY_ROWS = 500
"""The number of rows whose differences from their neighbors are measured."""


def lift_onto_sphere(points: FloatArray, height: float) -> FloatArray:
    """Append the constant coordinate `height`, and scale the rows to unit length.

    A height of 0 leaves only each row's direction; a large one keeps Euclidean geometry.
    """
    return normalize_rows(np.column_stack([points, np.full(len(points), height, points.dtype)]))


def compute_sphere_height(points: FloatArray) -> float:
    """Large for few effective dimensions; small for many, where a row's length is mostly noise."""
    scatter = (points.T @ points).astype(np.float64) / len(points)
    return (
        float(np.sqrt(np.trace(scatter)) * (2 / compute_effective_dimension(scatter)) ** 2) or 1.0
    )


def compute_effective_dimension(scatter: FloatArray) -> float:
    """How many directions share the variance of a scatter matrix or a centered kernel."""
    squares = float(np.vdot(scatter, scatter))
    return float(np.trace(scatter)) ** 2 / squares if squares else 1.0


def iterate_whitening_maps(
    scores: FloatArray, variances: FloatArray, exponents: Sequence[float]
) -> Iterator[FloatArray]:
    """Yield a linear map of the scores for each of `exponents`.

    Parameters
    ----------
    scores : ndarray of shape (n_samples, n_components)
        Principal component scores, each of unit variance.
    variances : ndarray of shape (n_components,)
        The variance of the signal along each component.
    exponents : sequence of float
        The powers of those variances from which to start.
    """
    queries = subsample_indices(len(scores), MAX_QUERY_ROWS)

    def find_neighbors(mapping: FloatArray) -> IndexArray:
        points = _normalize_geometry(scores @ mapping)
        return find_nearest_neighbors(points[queries], N_NEIGHBORS + 1, points)[0][:, 1:]

    first_neighbors = find_neighbors(np.diag(variances ** (EQUALIZED_EXPONENT / 2)))
    for exponent in exponents:
        scale = variances ** (exponent / 2)
        points = _normalize_geometry(scores * scale)[:, :-1]
        mapping = scale[:, None] * _compute_neighbor_whitener(points, queries, first_neighbors)
        for _ in range(ROUNDS - 1):
            neighbors = find_neighbors(mapping)
            mapping = scale[:, None] * _compute_neighbor_whitener(points, queries, neighbors)
        yield mapping


def compute_cluster_whitener(points: FloatArray, labels: IndexArray) -> FloatArray:
    """The linear map that shrinks the directions in which the rows of one cluster differ."""
    offsets = points - compute_cluster_means(points, labels)[labels]
    within = (offsets.T @ offsets).astype(np.float64)
    # Half the variance of a dominant direction: the mean of all would flatten a curved class.
    ridge = np.trace(within) / compute_effective_dimension(within) / 2 or 1.0
    variances, directions = eigh(within, driver="evd", check_finite=False)
    whitener: FloatArray = directions / np.sqrt(1 + variances / ridge)
    return whitener.astype(points.dtype)


def _normalize_geometry(points: FloatArray) -> FloatArray:
    return lift_onto_sphere(points, compute_sphere_height(points))


def _compute_neighbor_whitener(
    points: FloatArray, queries: IndexArray, neighbors: IndexArray
) -> FloatArray:
    differences = (points[neighbors] - points[queries, None]).reshape(-1, points.shape[1])
    within = (differences.T @ differences).astype(np.float64) / (2 * len(differences))
    total = (points.T @ points).astype(np.float64) / len(points)
    ridge = np.trace(within) / len(within) + 1e-6 * np.trace(total)
    variances, directions = eigh(total, within + ridge * np.eye(len(within)), check_finite=False)
    # A direction whose within-neighborhood variance equals its total variance holds only noise.
    noise = np.sum(directions * (within @ directions), axis=0)
    whitener: FloatArray = directions * np.clip(1 - noise / np.maximum(variances, 1e-12), 1e-3, 1)
    return whitener.astype(points.dtype)
