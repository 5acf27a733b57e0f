"""The default cut of a table's graph: Ward's linkage on a diffusion map, computed on two levels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import eigh

from .._utils.jit import jit
from .._utils.typing import FloatArray, IndexArray, Mask
from .agglomeration import Links, agglomerate_graph, coarsen_graph, get_links, sum_cluster_weights
from .points import normalize_rows, refine_by_kmeans
from .spectral import Spectrum, compute_diffusion_map, count_eigenvectors
from .ward import cut_linkage, link_groups

MIN_GROUPS = 90
"""The coarse graph has at least this many nodes, and two for each eigenvector."""
FILTER_DEGREE = 4
"""The degree of the Chebyshev polynomial that smooths the coarse eigenvectors."""
MAX_SPECTRAL_CLUSTERS = 64
"""Eigenvectors cost the cube of the count, so more clusters are found by agglomeration."""
PRIOR_VOLUME = 1.0
"""In mean degrees: what agglomeration adds to each cluster's volume, against tiny clusters."""
TIME_FRACTION = 0.7
"""The diffusion time, relative to that at which λₖᵗ − λₖ₊₁ᵗ peaks."""
BALANCE_PRIOR = 1.0
"""In mean cluster volumes: what `rebalance_cut` adds to each cluster's volume."""
REBALANCE_GROUPS = 16
"""The groups for each cluster from which `rebalance_cut` starts."""
PROPAGATION_STEPS = 8


class GraphCut(NamedTuple):
    """A partition of a graph's nodes into k clusters."""

    labels: NDArray[np.intp]
    coordinates: FloatArray
    """Unit rows in which the clusters are compact."""
    boundary_conductance: float
    """The mean share of a cluster's link weight that leaves it."""
    interior_conductance: float
    """The mean cost of k further splits: the Laplacian's eigenvalues k + 1 to 2k."""
    modularity: float
    """The share of the link weight inside clusters, beyond what chance would give."""


def cut_graph(
    graph: sparse.csr_array, n_clusters: int, groups: IndexArray | None = None
) -> GraphCut:
    """Cut a symmetric graph into ``min(n_clusters, n_nodes)`` clusters. Nothing is random.

    `groups` may be the result of `group_nodes` for a sparser graph of the same nodes.
    """
    n_nodes = graph.shape[0]
    if n_clusters == 1 or n_clusters >= n_nodes:
        labels = np.minimum(np.arange(n_nodes), n_clusters - 1)
        return GraphCut(labels, np.eye(labels.max() + 1)[labels], 0.0, 0.0, 0.0)
    graph = add_missing_loops(graph)
    if n_clusters > MAX_SPECTRAL_CLUSTERS:
        return _cut_by_agglomeration(graph, n_clusters)
    node_groups = group_nodes(graph, count_eigenvectors(n_clusters)) if groups is None else groups
    spectrum = approximate_eigenpairs(graph, count_eigenvectors(n_clusters), node_groups)
    time = compute_separating_time(spectrum, n_clusters)
    interior = float(1 - spectrum.values[n_clusters : 2 * n_clusters].mean())
    points = compute_diffusion_map(spectrum, n_clusters, time).astype(np.float32)
    merges, _ = link_groups(points, node_groups)
    labels = refine_by_kmeans(points, cut_linkage(merges, n_clusters)[node_groups])
    return evaluate_cut(graph, labels, points, interior)


def evaluate_cut(
    graph: sparse.csr_array,
    labels: NDArray[np.intp],
    coordinates: FloatArray | None,
    interior: float,
) -> GraphCut:
    """Measure a partition. By default, a node's coordinates are its and its links' labels."""
    if coordinates is None:
        members = sparse.csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)))
        coordinates = normalize_rows((members + graph @ members).astype(np.float32).toarray())
    internal, volumes = sum_cluster_weights(graph, labels)
    total = volumes.sum() or 1.0
    boundary = np.mean((volumes - internal) / np.maximum(volumes, 1e-300))
    modularity = internal.sum() / total - volumes @ volumes / total**2
    return GraphCut(labels, coordinates, float(boundary), float(interior), float(modularity))


def compute_conductances(graph: sparse.csr_array, labels: IndexArray) -> FloatArray:
    """For each cluster, the share of its link weight that leaves it."""
    internal, volumes = sum_cluster_weights(graph, labels)
    conductances: FloatArray = (volumes - internal) / np.maximum(volumes, 1e-300)
    return conductances


def compute_separating_time(spectrum: Spectrum, n_clusters: int) -> float:
    """A diffusion time that grows with the gap between eigenvalues k and k + 1.

    So a small, separate cluster is not lost to the slow modes inside a large one.
    """
    slow, fast = 1e-7 - np.log(spectrum.values.take([n_clusters - 1, n_clusters], mode="clip"))
    fast = max(fast, 1.001 * slow)
    return float(TIME_FRACTION * np.log(fast / slow) / (fast - slow))


def add_missing_loops(graph: sparse.csr_array) -> sparse.csr_array:
    """Link each isolated node to itself, so that all degrees are positive."""
    is_isolated = np.diff(graph.indptr) == 0
    return (graph + sparse.diags_array(1.0 * is_isolated)).tocsr() if is_isolated.any() else graph


def group_nodes(graph: sparse.csr_array, n_eigenvectors: int) -> IndexArray:
    """The nodes of the coarse graph on which that many eigenvectors are computed."""
    n_nodes, n_groups = graph.shape[0], max(MIN_GROUPS, 2 * n_eigenvectors)
    return coarsen_graph(graph, n_groups) if n_nodes > 1.3 * n_groups else np.arange(n_nodes)


def approximate_eigenpairs(graph: sparse.csr_array, count: int, groups: IndexArray) -> Spectrum:
    """The leading eigenpairs of a graph with positive degrees, by way of `group_nodes`.

    The eigenvectors of a coarsened graph are smoothed on the full one and improved by the
    Rayleigh-Ritz method. That is several times faster than Lanczos, and as accurate for a cut.
    """
    n_groups, counts = int(groups.max()) + 1, np.diff(graph.indptr)
    cells = np.repeat(groups, counts) * n_groups + groups[graph.indices]
    coarse = np.bincount(cells, graph.data, n_groups**2).reshape(n_groups, n_groups)
    scale = coarse.sum(axis=1) ** -0.5
    values, basis = eigh(coarse * scale * scale[:, None], driver="evd", check_finite=False)
    values, basis = values[::-1][:count], basis[:, ::-1][:, :count]
    if n_groups < len(groups):
        roots = np.sqrt(graph.sum(axis=1))
        weights = (graph.data / roots[graph.indices] / np.repeat(roots, counts)).astype(np.float32)
        normalized = Links(*get_links(graph)[:2], weights)
        start = (basis * scale[:, None])[groups] * roots[:, None]
        values, basis = _refine_eigenpairs(
            normalized, start.astype(np.float32, order="C"), values[-1]
        )
    return Spectrum(np.clip(values, 1e-12, 1), basis)


def _refine_eigenpairs(
    matrix: Links, vectors: FloatArray, cutoff: float
) -> tuple[FloatArray, FloatArray]:
    """Damp the components with eigenvalues from -1/2 to `cutoff`, then diagonalize the rest."""
    nodes = np.cos(np.pi * (np.arange(FILTER_DEGREE) + 0.5) / FILTER_DEGREE)
    for root in np.interp(nodes, [-1, 1], [-0.5, np.clip(cutoff, 0, 0.99)]).tolist():
        vectors = _multiply_shifted(matrix, root, vectors)
    basis = vectors.astype(np.float64)
    gram, projected = basis.T @ basis, basis.T @ _multiply_shifted(matrix, 0.0, vectors)
    gram += np.diag(1e-7 * gram.diagonal() + 1e-100)
    values, rotation = eigh(projected, gram, check_finite=False)
    return values[::-1], basis @ rotation[:, ::-1]


@jit(fastmath=True)
def _multiply_shifted(matrix: Links, shift: float, vectors: FloatArray) -> FloatArray:
    """``matrix @ vectors - shift * vectors``. SciPy's product does not use wide registers."""
    starts, targets, weights = matrix
    products = vectors * np.float32(-shift)
    for node in range(len(vectors)):
        product = products[node]
        for link in range(starts[node], starts[node + 1]):
            weight, vector = weights[link], vectors[targets[link]]
            for column in range(len(product)):
                product[column] += weight * vector[column]
    return products


def _cut_by_agglomeration(graph: sparse.csr_array, n_clusters: int) -> GraphCut:
    n_nodes = graph.shape[0]
    prior_volume, n_parts = PRIOR_VOLUME * graph.sum() / n_nodes, min(2 * n_clusters, n_nodes)
    parts = agglomerate_graph(graph, np.arange(n_nodes), n_parts, prior_volume)
    labels = agglomerate_graph(graph, parts, n_clusters, prior_volume)
    coarse, fine = (compute_conductances(graph, each).sum() for each in (labels, parts))
    return evaluate_cut(
        graph, labels, None, max(float(fine - coarse), 0.0) / (n_parts - n_clusters)
    )


def keep_internal_links(graph: sparse.csr_array, labels: IndexArray) -> sparse.csr_array:
    """The graph without the links between clusters."""
    inside = graph.copy()
    inside.data[np.repeat(labels, np.diff(graph.indptr)) != labels[graph.indices]] = 0
    inside.eliminate_zeros()
    return inside


def rebalance_cut(graph: sparse.csr_array, cut: GraphCut) -> GraphCut:
    """Split the clusters into twice as many, and merge those with a preference for even sizes."""
    graph, labels = add_missing_loops(graph), cut.labels
    n_nodes, n_clusters = len(labels), int(labels.max()) + 1
    prior_volume = BALANCE_PRIOR * graph.sum() / n_clusters
    inside = keep_internal_links(graph, labels)
    parts = agglomerate_graph(
        inside,
        coarsen_graph(inside, REBALANCE_GROUPS * n_clusters),
        min(2 * n_clusters, n_nodes),
        prior_volume,
    )
    merged = agglomerate_graph(graph, parts, n_clusters, prior_volume)
    return evaluate_cut(graph, merged, cut.coordinates, cut.interior_conductance)


def cut_without_nodes(
    graph: sparse.csr_array, is_excluded: Mask, n_clusters: int
) -> NDArray[np.intp]:
    """Cut the graph of the other nodes, then give each excluded node its links' label."""
    kept, excluded = np.flatnonzero(~is_excluded), np.flatnonzero(is_excluded)
    votes = np.zeros((graph.shape[0], n_clusters), dtype=np.float32)
    votes[kept, cut_graph(graph[kept][:, kept], n_clusters).labels] = 1
    links = graph[excluded]
    for _ in range(PROPAGATION_STEPS):
        votes[excluded] = links @ votes / np.maximum(links.sum(axis=1), 1e-300)[:, None]
    labels: NDArray[np.intp] = votes.argmax(axis=1)
    return labels
