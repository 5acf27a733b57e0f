"""Merging adjacent regions down to a given count, with similar sizes.

Each round merges a matching of the cheapest edges. The rounds shrink geometrically and read
memory sequentially, so the time is linear in the edges even with a million regions.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from .._utils.jit import jit
from .._utils.typing import FloatArray

type Indices = NDArray[np.int32]

_CANDIDATE_FRACTION = 0.15  # Of the edges, in each round.
_BASE_COST = 0.01  # Of a boundary of strength 0, so that flat areas merge by size.


class EdgeList(NamedTuple):
    """Boundaries between regions. A pair may occur several times."""

    pairs: Indices  # (n_edges, 2)
    sums: NDArray[np.float32]  # (n_edges, 2): the length, and the strength summed along it.


def merge_to_count(
    edges: EdgeList, region_sums: FloatArray, n_groups: int, size_ratio: float
) -> Indices:
    """Return each region's group, numbered from 0 in the order of their first regions.

    A row of ``region_sums`` is a size followed by a summed color, where a color distance of 1 is
    as significant as a boundary of strength 1. There are more than ``n_groups`` groups only if
    the graph has more connected components. A merge's cost doubles where the result has
    ``size_ratio`` times the final mean size.
    """
    region_sums = np.array(region_sums, dtype=np.float64, order="C")
    size_limit = size_ratio * region_sums[:, 0].sum() / n_groups
    groups = np.arange(len(region_sums), dtype=np.int32)
    edges = _contract_edges(edges, groups, len(groups))
    while len(region_sums) > n_groups and len(edges.pairs):
        costs = np.empty(len(edges.pairs), dtype=np.float32)
        _compute_costs(*edges, region_sums, size_limit, costs)
        n_candidates = max(int(_CANDIDATE_FRACTION * len(costs)), 1)
        # The index in the low bits breaks ties, which keeps the result independent of the sort.
        keys = costs.view(np.int32).astype(np.int64) << 32 | np.arange(len(costs))
        keys.partition(n_candidates - 1)
        candidates = edges.pairs.take(np.sort(keys[:n_candidates]) & 0xFFFFFFFF, axis=0)
        targets = np.full(len(region_sums), -1, dtype=np.int32)
        max_merges = (len(region_sums) - n_groups + 1) // 2
        region_sums = region_sums[: _merge_matching(candidates, max_merges, region_sums, targets)]
        edges, groups = _contract_edges(edges, targets, len(region_sums)), targets.take(groups)
    return groups


def _contract_edges(edges: EdgeList, targets: Indices, n_regions: int) -> EdgeList:
    """Renumber the endpoints by ``targets``, drop loops and sum parallel edges."""
    contracted = EdgeList(np.empty_like(edges.pairs), np.empty_like(edges.sums))
    first_edge, next_edge = np.full(n_regions, -1, np.int32), np.empty(len(edges.pairs), np.int32)
    n_edges = _sum_parallel_edges(*edges, targets, first_edge, next_edge, *contracted)
    return EdgeList(contracted.pairs[:n_edges], contracted.sums[:n_edges])


@jit
def _sum_parallel_edges(
    pairs: Indices,
    sums: NDArray[np.float32],
    targets: Indices,
    first_edge: Indices,
    next_edge: Indices,
    out_pairs: Indices,
    out_sums: NDArray[np.float32],
) -> int:
    n_edges = 0
    for edge in range(len(pairs)):
        a, b = targets[index(pairs[edge, 0])], targets[index(pairs[edge, 1])]
        if a == b:
            continue
        low, high = (a, b) if a < b else (b, a)
        known = first_edge[index(high)]
        while known >= 0 and out_pairs[index(known), 0] != low:
            known = next_edge[index(known)]
        if known >= 0:
            out_sums[index(known), 0] += sums[edge, 0]
            out_sums[index(known), 1] += sums[edge, 1]
        else:
            out_pairs[n_edges, 0], out_pairs[n_edges, 1] = low, high
            out_sums[n_edges, 0], out_sums[n_edges, 1] = sums[edge, 0], sums[edge, 1]
            next_edge[n_edges], first_edge[index(high)] = first_edge[index(high)], n_edges
            n_edges += 1
    return n_edges


@jit
def _compute_costs(
    pairs: Indices,
    sums: NDArray[np.float32],
    region_sums: NDArray[np.float64],
    size_limit: float,
    costs: NDArray[np.float32],
) -> None:
    for edge in range(len(pairs)):
        a, b = index(pairs[edge, 0]), index(pairs[edge, 1])
        size_a, size_b = region_sums[a, 0], region_sums[b, 0]
        squared_distance = 0.0
        for column in range(1, region_sums.shape[1]):
            difference = region_sums[a, column] * size_b - region_sums[b, column] * size_a
            squared_distance += difference * difference
        product, total = size_a * size_b, size_a + size_b
        contrast = sums[edge, 1] / sums[edge, 0] + squared_distance**0.5 / product
        excess = (total / size_limit) * (total / size_limit)
        costs[edge] = (contrast + _BASE_COST) * product / total * (1 + excess * excess)


@jit
def _merge_matching(
    candidates: Indices, max_merges: int, region_sums: NDArray[np.float64], targets: Indices
) -> int:
    """Merge disjoint pairs greedily, compact ``region_sums``, and return the new region count."""
    for edge in range(len(candidates)):
        low, high = candidates[edge, 0], candidates[edge, 1]
        if max_merges and targets[low] < 0 and targets[high] < 0:
            targets[low] = targets[high] = low
            max_merges -= 1
    n_regions = 0
    for region in range(len(targets)):
        if 0 <= targets[region] < region:
            targets[region] = targets[targets[region]]
            for column in range(region_sums.shape[1]):
                region_sums[targets[region], column] += region_sums[region, column]
        else:
            targets[region] = n_regions
            for column in range(region_sums.shape[1]):
                region_sums[n_regions, column] = region_sums[region, column]
            n_regions += 1
    return n_regions
