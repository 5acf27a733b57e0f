"""The fitted model of a table: one object behind labels, memberships, embeddings and scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._core.neighbors import Neighbors, build_link_matrix, compute_neighbor_weights
from .._utils.typing import FloatArray, Mask, Table
from .criterion import compute_cut_score
from .noise import PROBE_ROWS, DistanceScale
from .partition import Partition
from .rows import split_row_batches, subsample_rows
from .self_expression import SolverSummary

NOISE_LINK_WEIGHT = 0.1
"""The degree of a noise node, where that of any other is about 1."""


@dataclass(frozen=True, eq=False)
class TableModel:
    """What a fit learned. Its nodes are the table's distinct rows, or landmarks."""

    representation: str
    """The name of the representation in which the nodes were clustered."""
    find_nearest_nodes: Callable[[Table], Neighbors]
    """For each of any rows, its nearest nodes and their squared distances, nearest first."""
    solution: SolverSummary
    affinity: sparse.csr_array
    """The graph that was cut, of shape (n_nodes, n_nodes)."""
    node_labels: NDArray[np.intp]
    spectral_coordinates: FloatArray
    """The diffusion map that was cut, of shape (n_nodes, n_eigenvectors)."""
    memberships: FloatArray
    """Of shape (n_nodes, n_clusters), with rows that sum to 1."""
    score: float
    """The label-free criterion of the cut. Higher is better."""
    node_of_row: NDArray[np.intp] | None
    """The node of each training row, or None if the nodes are landmarks."""
    distance_scale: DistanceScale
    """The usual distance of a training row from its nearest nodes."""

    @property
    def n_clusters(self) -> int:
        return int(self.memberships.shape[1])

    def build_interpolation_matrix(self, X: Table) -> sparse.csr_array:
        """Weights of shape (n_samples, n_nodes) that carry node values to one batch of rows."""
        return self._weight_neighbors(self.find_nearest_nodes(X))

    def _weight_neighbors(self, neighbors: Neighbors) -> sparse.csr_array:
        indices, distances = neighbors
        # Shepard's weights: a row that is itself a node gets that node's values.
        weights = compute_neighbor_weights(distances)
        weights /= distances + 1e-9 * distances[:, -1:] + 1e-100
        return build_link_matrix(indices, weights, len(self.memberships))

    def interpolate_values(self, X: Table, node_values: FloatArray) -> FloatArray:
        """Interpolate an array of shape (n_nodes, n_values) at the rows of `X`."""
        values = np.empty((X.shape[0], node_values.shape[1]))
        for batch in split_row_batches(X):
            values[batch] = self.build_interpolation_matrix(X[batch]) @ node_values
        return values

    def predict_memberships(self, X: Table) -> FloatArray:
        """The membership of each row of `X` in each cluster. A noise row's are nearly even."""
        memberships = np.empty((X.shape[0], self.n_clusters))
        for batch in split_row_batches(X):
            neighbors = self.find_nearest_nodes(X[batch])
            firmness = self.distance_scale.compute_firmness(neighbors[1])[:, None]
            interpolated = self._weight_neighbors(neighbors) @ self.memberships
            memberships[batch] = firmness * interpolated + (1 - firmness) / self.n_clusters
        return memberships

    def predict_labels(self, X: Table) -> NDArray[np.intp]:
        """The cluster of highest membership for each row, in memory independent of `n_clusters`."""
        labels = np.empty(X.shape[0], dtype=np.intp)
        for batch in split_row_batches(X):
            labels[batch] = self.interpolate_values(X[batch], self.memberships).argmax(axis=1)
        return labels

    def label_training_rows(self, X: Table) -> NDArray[np.intp]:
        """The labels of the table `X` that the model was fitted on."""
        if self.node_of_row is None:
            return self.predict_labels(X)
        return self.node_labels[self.node_of_row]

    def append_noise_nodes(
        self, rows: Table, is_noise: Mask, inverse: NDArray[np.intp]
    ) -> TableModel:
        """Extend a model of the distinct `rows` that are not noise to the table ``rows[inverse]``.

        The new nodes interpolate the others, and `find_nearest_nodes` never returns them.
        """
        weights = self.build_interpolation_matrix(rows[np.flatnonzero(is_noise)])
        memberships = np.vstack([self.memberships, weights @ self.memberships])
        links = NOISE_LINK_WEIGHT * weights
        return replace(
            self,
            affinity=sparse.block_array([[self.affinity, links.T], [links, None]], format="csr"),
            node_labels=memberships.argmax(axis=1),
            spectral_coordinates=np.vstack(
                [self.spectral_coordinates, weights @ self.spectral_coordinates]
            ),
            memberships=memberships,
            node_of_row=np.argsort(np.argsort(is_noise, kind="stable"))[inverse],
        )


def build_model(
    name: str,
    find_nearest_nodes: Callable[[Table], Neighbors],
    partition: Partition,
    rows: Table,
    node_of_row: NDArray[np.intp] | None,
) -> TableModel:
    """Join a partition of the nodes with the lookup that carries it from `rows` to any others."""
    solution, affinity, cut = partition
    return TableModel(
        name,
        find_nearest_nodes,
        solution,
        affinity,
        cut.labels,
        cut.coordinates,
        compute_node_memberships(affinity, cut.labels),
        compute_cut_score(cut),
        node_of_row,
        DistanceScale.learn(find_nearest_nodes(subsample_rows(rows, PROBE_ROWS))[1]),
    )


def compute_node_memberships(affinity: sparse.csr_array, labels: NDArray[np.intp]) -> FloatArray:
    """Each node's own label, with just over half the weight, blended with those of its links."""
    own = np.eye(labels.max() + 1)[labels]
    votes = affinity @ own
    blend: FloatArray = own + 0.99 * votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-300)
    return blend / blend.sum(axis=1, keepdims=True)
