"""Hierarchical region merging: adjacent regions merge in order of increasing cost."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import FloatArray
from .._utils.union_find import merge_disjoint_sets
from .merge_loop import Adjacency, EdgeQueue, MergeCost, MergeState, merge_regions
from .region_graph import RegionGraph

__all__ = ["MergeCost", "MergeTree", "build_merge_tree"]


class MergeTree(NamedTuple):
    pairs: NDArray[np.int32]  # A region from each side of every merge, in order.
    heights: FloatArray  # The running maximum of the merge costs.

    def assign_groups(self, n_regions: int, n_merges: int) -> NDArray[np.int32]:
        """Each region's group after the first ``n_merges`` merges, numbered from 0."""
        return merge_disjoint_sets(n_regions, self.pairs[:n_merges])[0]


def build_merge_tree(graph: RegionGraph, descriptors: FloatArray, cost: MergeCost) -> MergeTree:
    """Merge until no two regions touch. ``descriptors`` has a row for each region."""
    n_regions, n_edges = graph.n_regions, len(graph.edges)
    pairs, costs = np.empty((n_regions, 2), dtype=np.int32), np.empty(n_regions)
    if n_edges == 0:
        return MergeTree(pairs[:0], costs[:0])
    sizes = graph.sizes.astype(np.float64) / graph.sizes.sum()
    descriptor_sums = np.multiply(sizes[:, None], descriptors, order="C")
    state = MergeState(
        endpoints=graph.edges.astype(np.int32).ravel(),
        boundary_lengths=graph.boundary_lengths.astype(np.float64),
        strength_sums=np.multiply(graph.boundary_lengths, graph.boundary_strengths, dtype=float),
        sizes=sizes,
        sizes_at_update=sizes.copy(),
        descriptor_sums=descriptor_sums,
        descriptor_norms=np.sqrt(np.einsum("ij,ij->i", descriptor_sums, descriptor_sums)),
    )
    adjacency = Adjacency(
        first_endpoint=np.full(n_regions, -1, dtype=np.int32),
        next_endpoint=np.empty(2 * n_edges, dtype=np.int32),
        edge_to_neighbor=np.full(n_regions, -1, dtype=np.int32),
    )
    queue = EdgeQueue(np.full(n_edges, np.inf), np.tile(np.arange(n_edges, dtype=np.int32), 2))
    # Floats throughout, because Numba compiles again for each combination of field types.
    n_merges = merge_regions(state, adjacency, queue, MergeCost(*map(float, cost)), pairs, costs)
    return MergeTree(pairs[:n_merges], np.maximum.accumulate(costs[:n_merges]))
