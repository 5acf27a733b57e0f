"""Greedy agglomeration of a sparse graph under the normalized cut, in time linear in its links.

The objective is the sum over clusters of ``internal weight / (volume + prior_volume)``.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils.jit import jit
from .._utils.typing import FloatArray, IndexArray

MERGE_FRACTION = 0.35
"""The fraction of the remaining merges that one round of a careful agglomeration makes."""
REFINEMENT_PASSES = 3
MAX_REFINED_CLUSTERS = 150
"""Above this count, `trace_agglomeration` contracts the graph instead of moving its nodes."""


class Links(NamedTuple):
    """The arrays of a symmetric CSR matrix, in the one set of types that is compiled."""

    starts: IndexArray
    targets: IndexArray
    weights: FloatArray


def get_links(graph: sparse.csr_array) -> Links:
    starts, targets = (a.astype(np.int32, copy=False) for a in (graph.indptr, graph.indices))
    return Links(starts, targets, graph.data.astype(np.float64, copy=False))


def sum_cluster_weights(graph: sparse.csr_array, labels: IndexArray) -> FloatArray:
    """Two rows: each cluster's internal link weight, and its volume (the sum of its degrees)."""
    return _sum_cluster_weights(get_links(graph), labels.astype(np.intp))


def coarsen_graph(
    graph: sparse.csr_array, n_groups: int, max_size: int | None = None
) -> NDArray[np.intp]:
    """Group linked nodes quickly. More groups remain if no links, or `max_size`, allow a merge."""
    links, labels = get_links(graph), np.arange(graph.shape[0])
    count = len(labels)
    while count > n_groups:
        n_merges = min(count - n_groups, count // 2)
        if not (n_merged := _merge_pairs(links, labels, n_merges, 0.0, max_size or len(labels))):
            break
        count -= n_merged
    if max_size is None:
        _move_nodes(links, labels, 0.0)
    return labels


def agglomerate_graph(
    graph: sparse.csr_array, labels: IndexArray, n_clusters: int, prior_volume: float
) -> NDArray[np.intp]:
    """Merge the clusters of `labels` down to `n_clusters`, moving nodes between the rounds."""
    links, merged = get_links(graph), labels.astype(np.intp)
    while (surplus := int(merged.max()) + 1 - n_clusters) > 0:
        n_merges = max(int(MERGE_FRACTION * surplus), 1)
        if not _merge_pairs(links, merged, n_merges, prior_volume, len(merged)):
            # Only unlinked components remain: join the smallest.
            smallest = np.argsort(np.bincount(merged), kind="stable")[: surplus + 1]
            merged[np.isin(merged, smallest)] = smallest[0]
            return np.unique(merged, return_inverse=True)[1]
        _move_nodes(links, merged, prior_volume)
    return merged


def trace_agglomeration(
    graph: sparse.csr_array, max_clusters: int, prior_volume: float
) -> Iterator[FloatArray]:
    """Agglomerate to `max_clusters`, then make one merge at a time until no link is left.

    Yield `sum_cluster_weights` of each partition.
    """
    groups = agglomerate_graph(graph, np.arange(graph.shape[0]), max_clusters, prior_volume)
    graph, labels = _contract_graph(graph, groups), np.arange(max_clusters)
    links = get_links(graph)
    yield _sum_cluster_weights(links, labels)
    while _merge_pairs(links, labels, 1, prior_volume, max_clusters):
        if len(labels) > 1.5 * labels.max() > MAX_REFINED_CLUSTERS:
            graph, labels = _contract_graph(graph, labels), np.arange(labels.max() + 1)
            links = get_links(graph)
        elif labels.max() < MAX_REFINED_CLUSTERS:
            _move_nodes(links, labels, prior_volume)
        yield _sum_cluster_weights(links, labels)


def _contract_graph(graph: sparse.csr_array, labels: IndexArray) -> sparse.csr_array:
    members = sparse.csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)))
    return (members.T @ graph @ members).tocsr()


def refine_cut(graph: sparse.csr_array, labels: IndexArray) -> NDArray[np.intp]:
    """Move single nodes between clusters while that lowers the normalized cut."""
    refined = labels.astype(np.intp)
    _move_nodes(get_links(graph), refined, 0.0)
    return refined


@jit
def _sum_cluster_weights(links: Links, labels: IndexArray) -> FloatArray:
    sums = np.zeros((2, labels.max() + 1))
    starts, targets, weights = links
    for node in range(len(labels)):
        label, internal, degree = labels[node], 0.0, 0.0
        for link in range(starts[node], starts[node + 1]):
            degree += weights[link]
            internal += weights[link] * (labels[targets[link]] == label)
        sums[0, label] += internal
        sums[1, label] += degree
    return sums


@jit
def _merge_pairs(
    links: Links, labels: IndexArray, n_merges: int, prior_volume: float, max_size: int
) -> int:
    """Make up to `n_merges` of the best disjoint merges, in place. Return how many were made."""
    starts, targets, weights = links
    sums = _sum_cluster_weights(links, labels)
    internal, volumes, count = sums[0], sums[1] + (prior_volume + 1e-300), sums.shape[1]
    first, following = np.full(count, -1), np.empty(len(labels), np.intp)
    sizes = np.zeros(count, np.intp)
    for node in range(len(labels)):
        following[node], first[labels[node]] = first[labels[node]], node
        sizes[labels[node]] += 1

    shared, adjacent = np.zeros(count), np.empty(len(targets) + 1, np.intp)
    losses, partners = np.full(count, np.inf), np.full(count, -1)
    for own in range(count):
        node, n_adjacent = first[own], 0
        while node >= 0:
            for link in range(starts[node], starts[node + 1]):
                other = labels[targets[link]]
                adjacent[n_adjacent] = other
                n_adjacent += shared[other] == 0
                shared[other] += weights[link]
            node = following[node]
        for other in adjacent[:n_adjacent]:
            joint = internal[own] + internal[other] + 2 * shared[other]
            loss = internal[own] / volumes[own] + internal[other] / volumes[other]
            loss -= joint / (volumes[own] + volumes[other] - prior_volume)
            shared[other] = 0
            if other != own and loss < losses[own] and sizes[own] + sizes[other] <= max_size:
                losses[own], partners[own] = loss, other

    roots, is_merged, n_merged = np.arange(count), np.zeros(count, np.bool_), 0
    for own in np.argsort(losses)[: 2 * n_merges]:
        other = partners[own]
        if other >= 0 and n_merged < n_merges and not (is_merged[own] or is_merged[other]):
            is_merged[own] = is_merged[other] = True
            roots[max(own, other)] = min(own, other)
            n_merged += 1
    n_roots = 0
    for own in range(count):
        if roots[own] == own:
            roots[own] = n_roots
            n_roots += 1
        else:
            roots[own] = roots[roots[own]]
    for node in range(len(labels)):
        labels[node] = roots[labels[node]]
    return n_merged


@jit
def _move_nodes(links: Links, labels: IndexArray, prior_volume: float) -> None:
    """Move each node to the adjacent cluster of highest gain, in place. No cluster is emptied."""
    starts, targets, weights = links
    sums = _sum_cluster_weights(links, labels)
    internal, volumes, count = sums[0], sums[1] + (prior_volume + 1e-300), sums.shape[1]
    sizes = np.zeros(count, np.intp)
    for label in labels:
        sizes[label] += 1
    shared, adjacent = np.zeros(count), np.empty(len(labels) + 1, np.intp)
    is_pending = np.ones(len(labels), np.bool_)
    for visit in range(REFINEMENT_PASSES * len(labels)):
        node = visit % len(labels)
        own = labels[node]
        if sizes[own] == 1 or not is_pending[node]:
            continue
        is_pending[node] = False
        n_adjacent, degree, loop = 0, 0.0, 0.0
        for link in range(starts[node], starts[node + 1]):
            degree += weights[link]
            if targets[link] == node:
                loop = weights[link]
                continue
            other = labels[targets[link]]
            adjacent[n_adjacent] = other
            n_adjacent += shared[other] == 0
            shared[other] += weights[link]
        remaining = internal[own] - 2 * shared[own] - loop
        best, best_joint = own, 0.0
        best_gain = internal[own] / volumes[own] - remaining / (volumes[own] - degree) + 1e-12
        for other in adjacent[:n_adjacent]:
            joint = internal[other] + 2 * shared[other] + loop
            gain = joint / (volumes[other] + degree) - internal[other] / volumes[other]
            shared[other] = 0
            if other != own and gain > best_gain:
                best, best_joint, best_gain = other, joint, gain
        if best != own:
            labels[node], internal[own], internal[best] = best, remaining, best_joint
            volumes[own] -= degree
            volumes[best] += degree
            sizes[own] -= 1
            sizes[best] += 1
            for link in range(starts[node], starts[node + 1]):
                is_pending[targets[link]] = True
