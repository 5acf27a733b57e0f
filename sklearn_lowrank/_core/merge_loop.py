"""The compiled loop of region merging."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.jit import jit

# Until a region has grown by this factor, only the edges that a merge changed get new costs.
# Otherwise a background with thousands of neighbors would make the loop quadratic.
_COST_UPDATE_GROWTH = 1.02


class MergeCost(NamedTuple):
    """A merge costs ``strength * size**size_power * dissimilarity**dissimilarity_power``.

    ``strength`` is the mean strength of the common boundary. ``size`` is ``s / (s + size_scale)``,
    where ``s`` is half the harmonic mean of the two fractions of the total size. ``dissimilarity``
    is one minus the cosine of the two size-weighted descriptors, rescaled to start at
    ``min_dissimilarity``. The cost is at least ``strength**floor_power``, so that a confident
    boundary survives between small or similar regions. It lies between 0 and 1.
    """

    size_scale: float = 0.1
    size_power: float = 0.3
    min_dissimilarity: float = 0.004
    dissimilarity_power: float = 0.65
    floor_power: float = 5.0


class MergeState(NamedTuple):
    """Sums over edges and regions, updated in place as regions merge."""

    endpoints: NDArray[np.int32]  # Edge e joins the regions at indices 2e and 2e + 1.
    boundary_lengths: NDArray[np.float64]
    strength_sums: NDArray[np.float64]
    sizes: NDArray[np.float64]
    sizes_at_update: NDArray[np.float64]  # When all the region's edges last got new costs.
    descriptor_sums: NDArray[np.float64]
    descriptor_norms: NDArray[np.float64]


class Adjacency(NamedTuple):
    """A linked list of endpoints for each region; -1 ends a list."""

    first_endpoint: NDArray[np.int32]
    next_endpoint: NDArray[np.int32]
    edge_to_neighbor: NDArray[np.int32]  # Scratch space, all -1 between merges.


class EdgeQueue(NamedTuple):
    """A tournament tree: ``winners[1]`` is the edge of least cost. Removed edges cost infinity."""

    costs: NDArray[np.float64]
    winners: NDArray[np.int32]


@jit(fastmath=True)
def _multiply_rows(matrix: NDArray[np.float64], first: int, second: int) -> float:
    product = 0.0
    for column in range(matrix.shape[1]):
        product += matrix[first, column] * matrix[second, column]
    return product


@jit(inline=True)
def _compute_merge_cost(edge: int, state: MergeState, cost: MergeCost) -> float:
    first, second = state.endpoints[2 * edge], state.endpoints[2 * edge + 1]
    norms = state.descriptor_norms[first] * state.descriptor_norms[second]
    cosine = _multiply_rows(state.descriptor_sums, first, second) / (norms + 1e-300)
    dissimilarity = cost.min_dissimilarity + (1 - cost.min_dissimilarity) * max(1 - cosine, 0.0)
    size = state.sizes[first] * state.sizes[second] / (state.sizes[first] + state.sizes[second])
    strength = state.strength_sums[edge] / state.boundary_lengths[edge]
    size_factor = (size / (size + cost.size_scale)) ** cost.size_power
    product = strength * size_factor * dissimilarity**cost.dissimilarity_power
    return float(max(product, strength**cost.floor_power))


@jit
def _update_tournament_tree(queue: EdgeQueue, edge: int, cost: float) -> None:
    costs, winners = queue
    costs[edge] = cost
    node = (len(costs) + edge) >> 1
    while node:
        left, right = winners[2 * node], winners[2 * node + 1]
        winners[node] = left if costs[left] <= costs[right] else right
        node >>= 1


@jit
def merge_regions(
    state: MergeState,
    adjacency: Adjacency,
    queue: EdgeQueue,
    cost: MergeCost,
    pairs: NDArray[np.int32],
    merge_costs: NDArray[np.float64],
) -> int:
    """Fill ``pairs`` and ``merge_costs`` until no regions touch; return the number of merges."""
    endpoints, sizes, descriptor_sums = state.endpoints, state.sizes, state.descriptor_sums
    first_endpoint, next_endpoint, edge_to_neighbor = adjacency
    for endpoint in range(len(endpoints)):
        next_endpoint[endpoint] = first_endpoint[endpoints[endpoint]]
        first_endpoint[endpoints[endpoint]] = endpoint
    for edge in range(len(queue.costs)):
        _update_tournament_tree(queue, edge, _compute_merge_cost(edge, state, cost))

    n_merges = 0
    while queue.costs[queue.winners[1]] < np.inf:
        edge = int(queue.winners[1])
        target_region, source_region = endpoints[2 * edge], endpoints[2 * edge + 1]
        if sizes[target_region] < sizes[source_region]:
            target_region, source_region = source_region, target_region
        pairs[n_merges, 0], pairs[n_merges, 1] = target_region, source_region
        merge_costs[n_merges] = queue.costs[edge]
        n_merges += 1
        _update_tournament_tree(queue, edge, np.inf)
        sizes[target_region] += sizes[source_region]
        for column in range(descriptor_sums.shape[1]):
            descriptor_sums[target_region, column] += descriptor_sums[source_region, column]
        squared_norm = _multiply_rows(descriptor_sums, target_region, target_region)
        state.descriptor_norms[target_region] = np.sqrt(squared_norm)
        update_all = (
            sizes[target_region] > _COST_UPDATE_GROWTH * state.sizes_at_update[target_region]
        )
        if update_all:
            state.sizes_at_update[target_region] = sizes[target_region]

        # Relink both regions' remaining endpoints, and sum the edges to a common neighbor.
        list_heads = first_endpoint[source_region], first_endpoint[target_region]
        first_endpoint[target_region] = -1
        for side in range(2):
            following = list_heads[side]
            while following >= 0:
                endpoint, following = following, next_endpoint[following]
                edge, neighbor = endpoint >> 1, endpoints[endpoint ^ 1]
                if queue.costs[edge] == np.inf:
                    continue
                parallel_edge = edge_to_neighbor[neighbor]
                if parallel_edge >= 0:
                    state.boundary_lengths[parallel_edge] += state.boundary_lengths[edge]
                    state.strength_sums[parallel_edge] += state.strength_sums[edge]
                    _update_tournament_tree(queue, edge, np.inf)
                else:
                    endpoints[endpoint] = target_region
                    next_endpoint[endpoint] = first_endpoint[target_region]
                    first_endpoint[target_region] = endpoint
                    if side == 0 or update_all:
                        edge_to_neighbor[neighbor] = edge
        endpoint = first_endpoint[target_region]
        while endpoint >= 0:
            edge = int(edge_to_neighbor[endpoints[endpoint ^ 1]])
            if edge >= 0:
                _update_tournament_tree(queue, edge, _compute_merge_cost(edge, state, cost))
                edge_to_neighbor[endpoints[endpoint ^ 1]] = -1
            endpoint = next_endpoint[endpoint]
    return n_merges
