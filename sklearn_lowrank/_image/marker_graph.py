"""The weighted graph along which markers spread."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.region_merging import MergeTree
from .._utils.jit import jit
from .._utils.typing import FloatArray
from .record import SuperpixelRecord

_WEIGHT_POWER = 4
_MIN_BOUNDARY_COST = 0.03
_MIN_FEATURE_DISTANCE = 0.3
_SIMILARITY_WEIGHT = 5000.0
_MIN_DISSIMILARITY = 0.004


class WeightedEdges(NamedTuple):
    """Each undirected edge once."""

    first: NDArray[np.intp]
    second: NDArray[np.intp]
    weights: NDArray[np.float64]


def build_marker_graph(
    record: SuperpixelRecord, affinity: FloatArray, tree: MergeTree
) -> tuple[WeightedEdges, WeightedEdges]:
    """Return the edges between adjacent superpixels, and those between similar superpixels.

    The second kind carries a label to the parts of an object that no stroke touches, and to
    separate pieces of a mask.
    """
    return _link_adjacent(record, affinity, tree), _link_similar(record)


def _link_adjacent(
    record: SuperpixelRecord, affinity: FloatArray, tree: MergeTree
) -> WeightedEdges:
    assert record.nearest_landmark is not None
    first, second = record.edges.astype(np.intp).T
    directions = affinity / np.maximum(np.linalg.norm(affinity, axis=1, keepdims=True), 1e-30)
    cosines = (directions @ directions.T)[tuple(record.nearest_landmark[record.edges].T)]
    local_costs = record.edge_strengths * (np.maximum(1 - cosines, 0) + _MIN_DISSIMILARITY)
    # The merge height closes the gaps of a contour: it is high along the whole of its length.
    steps = np.empty(len(first), dtype=np.intp)
    parents = np.arange(record.n_superpixels)
    never = np.full(record.n_superpixels, len(tree.pairs))
    _find_merge_steps(tree.pairs.copy(), record.edges.astype(np.int32), parents, never, steps)
    costs = np.sqrt(local_costs * tree.heights[steps], dtype=np.float64)
    lengths = record.edge_lengths / np.sqrt(record.areas.sum())
    return WeightedEdges(first, second, lengths / (costs + _MIN_BOUNDARY_COST) ** _WEIGHT_POWER)


def _link_similar(record: SuperpixelRecord) -> WeightedEdges:
    """Link every pair of landmarks, and every other superpixel to its landmark."""
    assert record.features is not None
    assert record.nearest_landmark is not None
    groups = np.unique(record.nearest_landmark, return_inverse=True)[1]
    landmarks = np.empty(groups.max() + 1, dtype=np.intp)
    by_area = np.argsort(record.areas, kind="stable")
    landmarks[groups[by_area]] = by_area  # The largest superpixel of each group.
    others = np.flatnonzero(landmarks[groups] != np.arange(len(groups)))

    features = record.features[landmarks].astype(np.float64)
    gram = features @ features.T
    rows, columns = np.triu_indices(len(landmarks), 1)
    distances = np.append(
        gram.diagonal()[rows] + gram.diagonal()[columns] - 2 * gram[rows, columns],
        ((record.features[others] - features[groups[others]]) ** 2).sum(axis=1),
    )
    group_areas = np.bincount(groups, record.areas)
    area_products = np.append(
        group_areas[rows] * group_areas[columns], record.areas[others] * group_areas[groups[others]]
    )
    weights = _SIMILARITY_WEIGHT * np.sqrt(area_products) / record.areas.sum()
    return WeightedEdges(
        np.append(landmarks[rows], others),
        np.append(landmarks[columns], landmarks[groups[others]]),
        weights / (np.maximum(distances, 0) + _MIN_FEATURE_DISTANCE) ** _WEIGHT_POWER,
    )


@jit
def _find_merge_steps(
    merges: NDArray[np.int32],
    edges: NDArray[np.int32],
    parents: NDArray[np.intp],
    link_steps: NDArray[np.intp],
    steps: NDArray[np.intp],
) -> None:
    """Find the merge that first puts both ends of each edge in one region."""
    for step in range(len(merges)):
        a, b = merges[step, 0], merges[step, 1]
        while parents[a] != a:
            a = parents[a]
        while parents[b] != b:
            b = parents[b]
        # The merge loop names the larger region first, which keeps these paths short.
        parents[b], link_steps[b] = a, step
    for edge in range(len(edges)):
        a, b = edges[edge, 0], edges[edge, 1]
        while a != b:
            if link_steps[a] > link_steps[b]:
                a, b = b, a
            steps[edge], a = link_steps[a], parents[a]
