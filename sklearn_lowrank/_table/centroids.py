"""k-means as a candidate, scored by how far apart its clusters lie.

A neighbor graph has no global scale: on one column, or where a cluster is made of tight parts, it
cannot tell a wide gap from a narrow one.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._core.diffusion_cut import GraphCut, evaluate_cut
from .._core.kernels import compute_squared_norms
from .._core.neighbors import find_nearest_neighbors
from .._core.points import compute_cluster_means, normalize_rows, refine_by_kmeans
from .._core.ward import cut_linkage, link_groups
from .._utils.typing import FloatArray, IndexArray
from .criterion import assign_score

UNIFORM_SEPARATION = 12**0.5
"""The separation of the two halves of a uniform distribution, which scores 0."""
SEPARATION_EXPONENT = 3
"""The score is this many times the log of the separation's ratio to that."""
MIN_GAP_SCORE = 1.0
"""A line through two interlocking curves scores up to this."""
WEIGHT_EXPONENT = 0.3
"""The power of the groups' sizes in Ward's linkage. Below 1, it keeps small clusters."""
MIN_CLUSTER_NODES = 3
"""Fewer nodes have no measurable spread. An estimated count allows each cluster this many."""
N_GAP_COUNTS = 5
"""The number of counts at which gaps are measured, when the count is unknown."""


def cut_by_centroids(
    points: FloatArray, graph: sparse.csr_array, groups: IndexArray, n_clusters: int
) -> GraphCut | None:
    """The clusters of `run_kmeans`, if there are gaps between them."""
    if not 1 < n_clusters <= groups.max() + 1:
        return None
    labels = run_kmeans(points, groups, n_clusters)
    score = compute_gap_score(points, labels)
    return (
        assign_score(evaluate_cut(graph, labels, None, 0), score) if score > MIN_GAP_SCORE else None
    )


def run_kmeans(points: FloatArray, groups: IndexArray, n_clusters: int) -> NDArray[np.intp]:
    """Start from Ward's linkage of `groups`."""
    merges, _ = link_groups(points, groups, WEIGHT_EXPONENT)
    return refine_by_kmeans(points, cut_linkage(merges, n_clusters)[groups])


def find_gap_scores(points: FloatArray, groups: IndexArray) -> dict[int, float]:
    """The gap scores at the counts where Ward's linkage of `groups` rises most steeply."""
    merges, heights = link_groups(points, groups, WEIGHT_EXPONENT)
    rises = heights[1:] / (heights[:-1] + 1e-300)
    counts = len(heights) - np.argsort(-rises)[:N_GAP_COUNTS]
    return {
        count: compute_gap_score(points, cut_linkage(merges, count)[groups])
        for count in counts.tolist()
    }


def compute_gap_score(points: FloatArray, labels: IndexArray) -> float:
    """Score the least distance between adjacent means, in deviations along their line."""
    sizes = np.bincount(labels)
    if sizes.min() < MIN_CLUSTER_NODES:
        return -np.inf
    means = compute_cluster_means(points, labels)
    own, adjacent = np.arange(len(means)), find_nearest_neighbors(means, 1)[0][:, 0]
    offsets, residuals = means[adjacent] - means, points - means[labels]
    variances = compute_cluster_means(np.square(residuals @ normalize_rows(offsets).T), labels)
    variances *= (sizes / (sizes - 1))[:, None]
    # In many dimensions, the means of few rows lie far apart by chance.
    errors = np.bincount(labels, compute_squared_norms(residuals)) / sizes / (sizes - 1)
    squares = np.maximum(compute_squared_norms(offsets) - errors - errors[adjacent], 1e-100)
    pooled = (variances[own, own] + variances[adjacent, own]) / 2 + 1e-6 * squares
    return float(
        SEPARATION_EXPONENT * np.log(np.sqrt(np.min(squares / pooled)) / UNIFORM_SEPARATION)
    )
