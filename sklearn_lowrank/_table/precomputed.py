"""Clustering the rows of a precomputed kernel, or of a stack of kernels."""

import numpy as np
from scipy import sparse

from .._core.diffusion_cut import cut_graph
from .._core.neighbors import Neighbors
from .._core.solvers.dispatch import solve_self_expression
from .._core.spectral import symmetrize_graph
from .._utils.typing import FloatArray, Table
from .candidates import count_neighbors
from .count import CountEvidence, estimate_cluster_count
from .criterion import choose_cut
from .links import FEW_LINKS, WIDE_LINKS, build_neighbor_graph, count_links, list_count_links
from .lookup import KernelLookup, find_nearest_in_kernel, to_kernel_stack
from .model import TableModel, build_model
from .partition import build_dense_graph, finish_partition
from .self_expression import check_solve_size, compute_link_gains, normalize_kernel
from .settings import Settings
from .validation import check_similarities


def fit_kernel_stack(X: Table, settings: Settings) -> TableModel:
    """Solve on the whole stack first, since the kernels' weights define the neighbors."""
    if X.shape[0] != X.shape[1]:
        raise ValueError(
            "Precomputed kernels must be square, of shape (n_samples, n_samples) or "
            f"(n_samples, n_samples, n_kernels); got {X.shape}."
        )
    if settings.representation != "auto":
        raise ValueError(
            f"representation={settings.representation!r} needs a table, not kernel='precomputed'."
        )
    n_nodes = X.shape[0]
    check_solve_size(n_nodes, X.shape[2] if X.ndim == 3 else 1)
    stack = to_kernel_stack(X)
    check_similarities(stack)
    kernels = np.empty((stack.shape[2], n_nodes, n_nodes), dtype=np.float32)
    scales = np.empty(len(kernels))
    for index in range(len(kernels)):
        kernel = stack[..., index].astype(np.float64)
        kernels[index], scales[index] = normalize_kernel(
            (kernel + kernel.T) / 2, settings.preprocess
        )
    # Rows with no positive similarity are not linked, unless all are negative.
    is_related = stack.max(axis=2) > 0
    np.fill_diagonal(is_related, False)

    def find_neighbors(weights: FloatArray) -> Neighbors:
        blend = stack @ (weights / scales)
        return find_nearest_in_kernel((blend + blend.T) / 2, count_neighbors(settings, WIDE_LINKS))

    def build_graph(
        neighbors: Neighbors, n_links: int, gains: FloatArray | None
    ) -> sparse.csr_array:
        graph = build_neighbor_graph(neighbors, n_links, gains)
        return symmetrize_graph(graph * is_related) if is_related.any() else graph

    n_clusters = settings.n_clusters
    if n_clusters is None:  # WTSPSC needs a count before it can weight the kernels.
        neighbors = find_neighbors(np.ones(len(kernels)))
        graph = build_graph(neighbors, list_count_links(n_nodes)[0], None)
        n_clusters = estimate_cluster_count([CountEvidence("precomputed", [graph], neighbors[1])])
    result = solve_self_expression(kernels, settings.solver, n_clusters)

    if settings.n_links is None:
        graphs = [build_dense_graph(result.coef)]
    else:
        neighbors = find_neighbors(result.weights)
        gains = compute_link_gains(neighbors[0], [np.arange(n_nodes)], [result])
        # A useless kernel divides each cluster into parts, which only more links can join.
        many = count_links(n_nodes, n_clusters)
        automatic = sorted({FEW_LINKS, many, 2 * many})
        link_counts = automatic if isinstance(settings.n_links, str) else [settings.n_links]
        graphs = [build_graph(neighbors, n_links, gains) for n_links in link_counts]
    cuts = [cut_graph(graph, n_clusters) for graph in graphs]
    best = choose_cut(cuts)
    partition = finish_partition([result], graphs[best], n_clusters, settings, cuts[best])
    weights = result.weights / scales
    lookup = KernelLookup(weights, weights @ stack.diagonal())
    return build_model("precomputed", lookup, partition, stack, np.arange(n_nodes))
