"""Sparse graphs between nodes, from their neighbors and their self-expression."""

import numpy as np
from scipy import sparse

from .._core.neighbors import (
    Neighbors,
    build_link_matrix,
    compute_neighbor_weights,
    select_k_smallest,
)
from .._core.spectral import symmetrize_graph
from .._utils.typing import FloatArray, IndexArray

FEW_LINKS = 6
MAX_LINKS = 22
LINKS_PER_ROOT = 3
"""Links per node, for each unit of the square root of the cluster size."""
NODES_PER_LINK = 12
"""With an unknown count, a node is linked to at most one in this many."""
NEIGHBOR_COUNT = 36
"""The number of neighbors among which a node's links are chosen."""
WIDE_LINKS = 48
"""The number of links, and of neighbors, for subspaces and topics."""
CANDIDATES_PER_LINK = 3
SCALE_NEIGHBOR = 5
"""The neighbor whose squared distance is the unit in which a node's links decay."""
MAX_DECAY = 6
"""The largest exponent of that decay, so that tight subgroups of a cluster stay linked."""
COSINE_EXPONENT = 8
"""The power of the linear coefficients that weights a link."""
EVEN_SHARE = 0.25
"""The weight, relative to that, which is spread evenly over a node's `FEW_LINKS` strongest."""
MIN_WEIGHT = 1e-4
"""Links with less of a node's weight are dropped."""


def count_links(n_nodes: int, n_clusters: int) -> int:
    """Links per node: more for larger clusters, whose overlap a few links cannot average out."""
    return int(np.clip(LINKS_PER_ROOT * np.sqrt(n_nodes / n_clusters), FEW_LINKS, MAX_LINKS))


def list_count_links(n_nodes: int) -> tuple[int, int]:
    """Links per node if the count is unknown: for many small clusters, and for a few large ones."""
    few = int(np.clip(2 * n_nodes**0.25, FEW_LINKS, MAX_LINKS))
    return few, int(np.clip(n_nodes // NODES_PER_LINK, few, NEIGHBOR_COUNT))


def build_neighbor_graph(
    neighbors: Neighbors, n_links: int, gains: FloatArray | None = None, *, decay: bool = True
) -> sparse.csr_array:
    """Link each node to its best `n_links` neighbors, by proximity times the optional `gains`.

    Without `decay`, near-duplicates do not take all of a node's weight.
    """
    count = CANDIDATES_PER_LINK * n_links
    indices, distances = neighbors[0][:, :count], neighbors[1][:, :count]
    weights = np.sqrt(compute_neighbor_weights(distances))
    if decay:
        weights *= _compute_decay(distances)
    if gains is None:
        return _build_symmetric_graph(indices[:, :n_links], weights[:, :n_links])
    best, costs = select_k_smallest(
        -weights * gains[:, : weights.shape[1]], min(n_links, weights.shape[1])
    )
    return _build_symmetric_graph(np.take_along_axis(indices, best, axis=1), -costs)


def _compute_decay(distances: FloatArray) -> FloatArray:
    """Along a curve, distances soon outgrow the scale and few links count.

    In many dimensions the distances are all alike, and every link counts.
    """
    scale = distances[:, :SCALE_NEIGHBOR].max(axis=1, initial=0) + 1e-30
    decay: FloatArray = np.exp(-np.minimum(distances / (2 * scale[:, None]), MAX_DECAY))
    return decay


def build_subspace_graph(
    neighbors: Neighbors, n_links: int | None = None, gains: FloatArray | None = None
) -> sparse.csr_array:
    """Link unit rows by a power of their absolute cosines, which are the linear coefficients.

    The power alone often leaves a node one effective link, and the graph falls into pairs.
    """
    indices, distances = neighbors[0][:, :n_links], neighbors[1][:, :n_links]
    weights = compute_cosines(distances) ** COSINE_EXPONENT
    if gains is not None:
        weights *= gains[:, : weights.shape[1]]
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    weights[:, :FEW_LINKS] += EVEN_SHARE / FEW_LINKS
    return _build_symmetric_graph(indices, weights)


def compute_cosines(distances: FloatArray) -> FloatArray:
    """The absolute cosines between unit rows, from their sign-free squared distances."""
    return np.clip(1 - distances / 2, 1e-3, 1)


def blend_overlap(graph: sparse.csr_array, overlap: sparse.csr_array) -> sparse.csr_array:
    """Average the links between landmarks with how many rows they share, weighted by their rows."""
    mass = overlap.sum(axis=1)
    shared = overlap - sparse.diags_array(overlap.diagonal())
    shared = sparse.diags_array(1 / np.maximum(shared.sum(axis=1), 1e-300)) @ shared
    shared.data[shared.data < 0.002] = 0  # Stray rows would fill the graph.
    return symmetrize_graph(sparse.diags_array(mass / mass.mean()) @ (shared + graph) / 2)


def _build_symmetric_graph(indices: IndexArray, weights: FloatArray) -> sparse.csr_array:
    links = build_link_matrix(indices, weights, len(indices))
    links.data[links.data < MIN_WEIGHT] = 0
    links.data /= 2
    graph: sparse.csr_array = links + links.T
    return graph
