"""A label-free score of a clustering, comparable between cluster counts and other settings.

It uses one random walk for every setting: from a row to one of its nearest nodes, then to a
reference row that is near that node. The walk rarely leaves a good cluster, and it quickly leaves
any part of one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from .._core.neighbors import build_link_matrix
from .._utils.typing import FloatArray, IndexArray

RESOLUTION = 0.005
"""Escape probabilities well below this count as equal, so that one stray link decides nothing."""
_MAX_DENSE_ROWS = 100


@dataclass(frozen=True, eq=False)
class ClusterScorer:
    """The part of the score that depends only on the training rows."""

    cluster_shares: FloatArray
    """For each node, the probability that a step from it ends in each cluster."""
    split_escapes: FloatArray
    """For each cluster, the probability of leaving a part of its best split (a spectral bound)."""

    @classmethod
    def learn(
        cls, nearest_nodes: IndexArray, labels: IndexArray, n_nodes: int, n_clusters: int
    ) -> Self:
        """Learn from the nearest nodes and the labels of the reference rows."""
        steps = build_link_matrix(nearest_nodes, np.ones(nearest_nodes.shape), n_nodes)
        degrees = np.maximum(steps.sum(axis=0), 1e-12)
        factor = (steps @ sparse.diags_array(degrees**-0.5)).tocsr()
        escapes = [_compute_split_escape(factor[labels == label]) for label in range(n_clusters)]
        return cls(steps.T @ np.eye(n_clusters)[labels] / degrees[:, None], np.array(escapes))

    def sum_escapes(self, nearest_nodes: IndexArray, labels: IndexArray) -> FloatArray:
        """For each cluster, the count of the given rows and their summed escape probability."""
        escapes = 1 - self.cluster_shares[nearest_nodes, labels[:, None]].mean(axis=1)
        n_clusters = len(self.split_escapes)
        return np.array([np.bincount(labels, weights, n_clusters) for weights in (None, escapes)])

    def compute_score(self, sums: FloatArray) -> float:
        """The mean score of the clusters, weighted by their rows, from `sum_escapes`."""
        if len(self.split_escapes) == 1:
            return 0.0  # No walk can leave a single cluster, whatever the data.
        sizes, escapes = sums[0], sums[1] / np.maximum(sums[0], 1)
        scores = (self.split_escapes - escapes) / (self.split_escapes + escapes + RESOLUTION)
        return float(np.average(scores, weights=sizes))


def _compute_split_escape(factor: sparse.csr_array) -> float:
    """1 minus the largest eigenvalue of ``factor @ factor.T`` on vectors of zero mean."""
    row_count = factor.shape[0]
    if row_count <= _MAX_DENSE_ROWS:
        if row_count < 2:
            return 0.0
        centering = np.eye(row_count) - 1 / row_count
        walk = centering @ (factor @ factor.T).toarray() @ centering
        return float(1 - np.linalg.eigvalsh(walk)[-1])

    def apply_walk(vector: FloatArray) -> FloatArray:
        product: FloatArray = factor @ (factor.T @ (vector - vector.mean()))
        # The shift keeps ARPACK from failing where all rows are equal and the walk is 0.
        return product - product.mean() + vector

    walk = LinearOperator((row_count, row_count), apply_walk, dtype=np.float64)
    start = np.random.default_rng(0).standard_normal(row_count)
    return float(2 - eigsh(walk, 1, which="LA", v0=start, tol=1e-4)[0][0])
