"""Landmarks: a few nodes that stand for many rows, so that a fit's cost is bounded."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._core.neighbors import build_link_matrix, compute_neighbor_weights, find_nearest_neighbors
from .._utils.typing import FloatArray, IndexArray, Mask, Table
from .links import compute_cosines
from .rows import find_distinct_rows, split_row_batches
from .settings import Settings

MAX_EXACT_ROWS = 2500
"""Larger tables are solved on landmarks: half as many, or this many if the count is unknown."""
LANDMARKS_PER_CLUSTER = 8
ROWS_PER_LANDMARK = 12
"""Landmarks are placed among a sample this much larger than their count."""
COVERAGE_SHARE = 0.1
"""The share of the landmarks that is drawn from the rows far from the others."""
COVERAGE_NEIGHBOR = 4
"""A row is covered by this many landmarks, since fewer cannot form a cluster."""
COVERAGE_EXPONENT = 4
"""In many dimensions the squared distances themselves differ too little."""
SKETCH_DIMENSIONS = 32
CODE_SIZE = 9
"""How many landmarks each row is coded by."""
LLOYD_STEPS = 1


class RowSample(NamedTuple):
    """The rows that a fit learns from: the whole table, or a sample for placing landmarks."""

    rows: Table
    """The distinct rows of the sample. The first `n_landmarks` are the initial landmarks."""
    inverse: NDArray[np.intp]
    """For each sampled row, duplicates included, its index in `rows`."""
    n_landmarks: int | None
    """None if each of `rows` is a node."""

    @property
    def node_rows(self) -> Table:
        return self.rows if self.n_landmarks is None else self.rows[: self.n_landmarks]

    @property
    def is_mostly_duplicates(self) -> bool:
        """Whether landmarks are weighted by many equal rows, as in coarsely rounded data."""
        return self.n_landmarks is not None and 2 * self.rows.shape[0] < len(self.inverse)

    def select_rows(self, is_kept: Mask) -> RowSample:
        """The sample without the other `rows`."""
        inverse = (np.cumsum(is_kept) - 1)[self.inverse[is_kept[self.inverse]]]
        return RowSample(self.rows[np.flatnonzero(is_kept)], inverse, self.n_landmarks)


def count_nodes(n_samples: int, settings: Settings) -> int:
    """The number of landmarks, or `n_samples` for an exact solve."""
    n_clusters, requested = settings.n_clusters, settings.n_landmarks
    if isinstance(requested, str):
        if n_clusters is None:
            return min(n_samples, MAX_EXACT_ROWS)
        count = max(MAX_EXACT_ROWS // 2, LANDMARKS_PER_CLUSTER * n_clusters)
        return count if n_samples > 2 * count else n_samples
    if requested is not None and requested < (n_clusters or 1):
        raise ValueError(f"n_landmarks={requested} is below {n_clusters=}.")
    return min(requested or n_samples, n_samples)


def sample_rows(X: Table, settings: Settings) -> RowSample:
    """Choose the rows to learn from, and merge their duplicates."""
    n_samples, n_nodes = X.shape[0], count_nodes(X.shape[0], settings)
    if n_nodes < n_samples:
        X = X[settings.random_state.permutation(n_samples)[: ROWS_PER_LANDMARK * n_nodes]]
    # Duplicates of a row would use up each other's links and form a component of their own.
    distinct, inverse = find_distinct_rows(X)
    if n_nodes < len(distinct):
        order = _order_for_coverage(_sketch_rows(X)[distinct], n_nodes, settings.random_state)
    else:
        # In a canonical order, the rows give the same clusters however the table is sorted.
        direction = np.random.default_rng(0).uniform(0.5, 1, X.shape[1]) / X.shape[1]
        order = np.argsort((X @ direction)[distinct], kind="stable")
    distinct, inverse = distinct[order], np.argsort(order)[inverse]
    return RowSample(X[distinct], inverse, n_nodes if n_nodes < n_samples else None)


def _sketch_rows(X: Table) -> FloatArray:
    """A centered random projection, which keeps large distances."""
    projection = np.eye(min(X.shape[1], SKETCH_DIMENSIONS))
    if X.shape[1] > SKETCH_DIMENSIONS:
        # Columns far apart may share a direction, so that a million of them cost no memory.
        directions = np.random.default_rng(0).standard_normal((4099, SKETCH_DIMENSIONS))
        if isinstance(X, sparse.csr_array):
            X = sparse.csr_array(
                (X.data, X.indices % len(directions), X.indptr), (X.shape[0], len(directions))
            )
        projection = directions[np.arange(X.shape[1]) % len(directions)]
    sketch = np.vstack([X[batch] @ projection for batch in split_row_batches(X)])
    sketch -= np.median(sketch[:100], axis=0)
    unit = np.median(np.abs(sketch).max(axis=1)) or 1.0
    scaled: FloatArray = np.clip(sketch / unit, -1e6, 1e6).astype(np.float32)
    return scaled


def _order_for_coverage(
    points: FloatArray, n_nodes: int, random_state: np.random.RandomState
) -> IndexArray:
    """Reorder shuffled rows so that the first `n_nodes` include rare, distant classes."""
    n_uniform = n_nodes - int(COVERAGE_SHARE * n_nodes)
    distances = find_nearest_neighbors(points[n_uniform:], COVERAGE_NEIGHBOR, points[:n_uniform])[1]
    # Sampling without replacement, as in k-means++, but by a higher power of the distance.
    priorities = distances[:, -1] ** COVERAGE_EXPONENT / random_state.exponential(
        size=len(distances)
    )
    drawn = n_uniform + np.argsort(-priorities)[: n_nodes - n_uniform]
    return np.concatenate(
        [np.arange(n_uniform), drawn, np.setdiff1d(np.arange(n_uniform, len(points)), drawn)]
    )


def refine_landmarks(
    points: Table, landmarks: Table, *, signed: bool
) -> tuple[Table, sparse.csr_array]:
    """Move landmarks, from where they are given, to the means of the points nearest them.

    Unless `signed`, they stay: a mean of rows from two subspaces lies in neither.

    Returns
    -------
    landmarks : array or sparse matrix of shape (count, n_features)
    overlap : sparse array of shape (count, count)
        How much two landmarks share in coding the same points. Unlike the distances between
        landmarks, it is low across a gap in the data.
    """
    count = landmarks.shape[0]
    for _ in range(LLOYD_STEPS if signed else 0):
        cells = find_nearest_neighbors(points, 1, landmarks)[0]
        members = build_link_matrix(cells, np.ones(cells.shape), count).T.astype(points.dtype)
        # A landmark counts as one of its own points, so that no cell is empty.
        shares = sparse.diags_array((1 / (members.sum(axis=1) + 1)).astype(points.dtype))
        landmarks = shares @ (members @ points + landmarks)
    indices, distances = find_nearest_neighbors(points, CODE_SIZE, landmarks, signed=signed)
    weights = compute_neighbor_weights(distances) if signed else compute_cosines(distances) ** 2
    codes = build_link_matrix(indices, weights, count)
    return landmarks, (codes.T @ codes).tocsr()
