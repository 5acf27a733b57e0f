"""Estimating the number of clusters from the graphs of several representations."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, tee
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._core.agglomeration import coarsen_graph, trace_agglomeration
from .._core.diffusion_cut import (
    PRIOR_VOLUME,
    add_missing_loops,
    approximate_eigenpairs,
    group_nodes,
)
from .._core.neighbors import estimate_dimension
from .._utils.typing import FloatArray
from .centroids import MIN_CLUSTER_NODES, find_gap_scores

MAX_COUNT = 100
"""Higher counts are compared only if the best is near it, or wide gaps show one."""
RESOLUTION = 0.3
"""The resolution of modularity. Below 1, it splits large clusters less readily."""
SEPARATION_WEIGHT = 0.2
"""The weight, beside modularity, of how much more the next split would cost."""
STRAY_LINKS_PER_DIMENSION = 0.03
"""The weight, in degrees, that may leave a cluster before it counts against the cut. In many
dimensions a cluster falls into components by chance, so a gap must be wider there."""
MAX_CONDUCTANCE_FLOOR = 0.01
"""The limit on that weight's share of a small cluster."""
CLEAR_SEPARATION = 3.0
"""A gap score from which modularity has no say. Only as high a separation can raise that count."""


class CountEvidence(NamedTuple):
    """A representation's name, its graphs, and its nodes' squared distances to their neighbors."""

    name: str
    graphs: Sequence[sparse.csr_array]
    distances: FloatArray
    points: FloatArray | None = None
    """The nodes, if the distances between cluster means are in the columns' own terms."""


class _Curves(NamedTuple):
    """Properties of a graph's partitions, for each count from 2 up."""

    modularity: FloatArray
    chance_share: FloatArray
    """The share of the link weight that chance would put inside clusters."""
    conductance: FloatArray
    """The mean over the clusters."""
    split_cost: FloatArray
    """The rise in the sum of the conductances at the next count."""
    floor: FloatArray

    def compute_separation(self, split_cost: FloatArray) -> FloatArray:
        """As `compute_cut_score`, with the given cost of a further split."""
        return np.log((split_cost + self.floor) / (self.conductance + self.floor))

    def compute_reward(self, separation: FloatArray) -> FloatArray:
        """Cutting off a few nodes is cheap by chance, so even partitions earn more."""
        return SEPARATION_WEIGHT * np.maximum(separation, 0) * np.sqrt(1 - self.chance_share)


def estimate_cluster_count(evidence: Iterable[CountEvidence], max_count: int = 0) -> int:
    """The highest count with wide gaps, or else that of the highest modularity and separation.

    Modularity is averaged over the graphs. Separation is that of the graph which shows most.
    Evidence with `points` must come first. `max_count` replaces `MAX_COUNT`.
    """
    max_count = max_count or MAX_COUNT
    modularities: defaultdict[str, list[FloatArray]] = defaultdict(list)
    rewards, clear_counts = [], []
    evidence, again = tee(evidence)
    for name, graphs, distances, points in evidence:
        if (limit := len(distances) // MIN_CLUSTER_NODES) < 2:
            return min(len(distances), 2)
        if points is not None:
            scores = find_gap_scores(points, coarsen_graph(graphs[0], limit))
            clear_counts += [
                count
                for count, score in scores.items()
                # The score is of the narrowest gap, which shows more among many clusters.
                if score * max(np.log10(count), 1) >= CLEAR_SEPARATION
            ]
        elif clear_counts:
            break
        for graph in map(add_missing_loops, graphs):
            curves = _trace_curves(graph, distances, min(max_count, limit))
            if not clear_counts:
                rewards.append(_compute_rewards(graph, curves))
                modularities[name].append(curves.modularity)
                continue
            separation = curves.compute_separation(curves.split_cost)
            favored = int((curves.modularity + curves.compute_reward(separation)).argmax())
            if separation[favored] >= CLEAR_SEPARATION:
                clear_counts.append(2 + favored)

    if clear_counts:
        return max(clear_counts)
    if len(modularities) > 1:
        modularities.pop("subspace", None)
    voters = modularities["whitened"] or list(chain(*modularities.values()))
    count = 2 + int((np.mean(voters, axis=0) + np.max(rewards, axis=0)).argmax())
    if max_count < min(1.5 * count, limit):
        return estimate_cluster_count(again, 4 * max_count)
    return count


def _compute_rewards(graph: sparse.csr_array, curves: _Curves) -> FloatArray:
    """The greedy split may miss a cheaper one, which the next eigenvalue bounds from below."""
    n_values = len(curves.modularity) + 2
    bounds = 1 - approximate_eigenpairs(graph, n_values, group_nodes(graph, n_values)).values[2:]
    separations = [curves.compute_separation(each) for each in (curves.split_cost, bounds)]
    return curves.compute_reward(np.mean(separations, axis=0))


def _trace_curves(graph: sparse.csr_array, distances: FloatArray, max_count: int) -> _Curves:
    # Below the number of components, no link is cut, and the sizes are at best even.
    costs, internal_shares = np.zeros(max_count + 2), np.ones(max_count + 2)
    chance_shares = 1 / np.arange(max_count + 2).clip(1)
    for internal, volumes in trace_agglomeration(graph, max_count + 1, PRIOR_VOLUME):
        count, total = len(volumes), volumes.sum()
        costs[count] = max(count - (internal / volumes).sum(), 0)
        internal_shares[count] = internal.sum() / total
        chance_shares[count] = min(volumes @ volumes / total**2, 1)
    counts = np.arange(2, max_count + 1)
    chance_shares = np.maximum.accumulate(chance_shares[::-1])[::-1][counts]
    stray_weight = STRAY_LINKS_PER_DIMENSION * np.clip(estimate_dimension(distances), 1, 10)
    return _Curves(
        internal_shares[counts] - RESOLUTION * chance_shares,
        chance_shares,
        costs[counts] / counts,
        np.maximum(np.diff(costs)[counts], 0),
        np.minimum(stray_weight * counts / graph.shape[0], MAX_CONDUCTANCE_FLOOR),
    )
