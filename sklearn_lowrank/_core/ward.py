"""Ward's linkage of weighted points, which SciPy and scikit-learn do not offer."""

import numpy as np
from numpy.typing import NDArray

from .._utils.jit import jit
from .._utils.typing import FloatArray, IndexArray, NumericArray
from .points import compute_cluster_means


def link_by_ward(points: FloatArray, weights: NumericArray) -> tuple[NDArray[np.intp], FloatArray]:
    """The merges, as (kept, absorbed) pairs of point indices, and the variance that each adds."""
    centered, weights = points - points.mean(axis=0, dtype=np.float64), weights.astype(np.float64)
    gram = centered @ centered.T
    distances = np.maximum(gram.diagonal() + gram.diagonal()[:, None] - 2 * gram, 0)
    costs = distances / (1 / weights + 1 / weights[:, None])
    np.fill_diagonal(costs, np.inf)
    merges, heights = np.empty((len(points) - 1, 2), np.intp), np.empty(len(points) - 1)
    _fill_merges(costs, weights, costs.argmin(axis=1), costs.min(axis=1), merges, heights)
    return merges, heights


def link_groups(
    points: FloatArray, groups: IndexArray, size_exponent: float = 1
) -> tuple[NDArray[np.intp], FloatArray]:
    """`link_by_ward` on the means of `groups`, weighted by a power of their sizes."""
    return link_by_ward(compute_cluster_means(points, groups), np.bincount(groups) ** size_exponent)


def cut_linkage(merges: IndexArray, n_clusters: int) -> NDArray[np.intp]:
    """The labels, from 0, once the merges of `link_by_ward` have left `n_clusters` clusters."""
    roots = np.arange(len(merges) + 1)
    applied = merges[: max(len(roots) - n_clusters, 0)]
    roots[applied[:, 1]] = applied[:, 0]
    for _ in range(len(roots).bit_length()):
        roots = roots[roots]
    return np.unique(roots, return_inverse=True)[1]


@jit
def _fill_merges(
    costs: FloatArray,
    weights: FloatArray,
    nearest: IndexArray,
    nearest_costs: FloatArray,
    merges: IndexArray,
    heights: FloatArray,
) -> None:
    """Merge the cheapest pair repeatedly, with the Lance-Williams update."""
    for step in range(len(merges)):
        kept = nearest_costs.argmin()
        absorbed, height = nearest[kept], nearest_costs[kept]
        merges[step, 0], merges[step, 1], heights[step] = kept, absorbed, height
        joint = weights[kept] + weights[absorbed]
        for other in range(len(costs)):
            weight = weights[other]
            cost = (weights[kept] + weight) * costs[kept, other] - weight * height
            cost += (weights[absorbed] + weight) * costs[absorbed, other]
            costs[kept, other] = costs[other, kept] = cost / (joint + weight)
            costs[other, absorbed] = np.inf
        weights[kept], nearest[absorbed], nearest_costs[absorbed] = joint, -1, np.inf
        for other in range(len(costs)):
            if nearest[other] == kept or nearest[other] == absorbed:
                nearest[other] = costs[other].argmin()
                nearest_costs[other] = costs[other, nearest[other]]
