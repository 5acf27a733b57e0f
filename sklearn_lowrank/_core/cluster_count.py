"""Choosing the number of clusters of a small, dense affinity."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils.typing import Table
from .spectral import (
    compute_diffusion_map,
    compute_leading_eigenpairs,
    compute_short_time,
    symmetrize_graph,
)
from .ward import cut_linkage, link_by_ward


def choose_count_by_modularity(affinity: Table) -> int:
    """The number of clusters whose spectral cut of `affinity` has the highest modularity."""
    graph = symmetrize_graph(affinity)
    n_samples = graph.shape[0]
    if n_samples < 3 or graph.nnz == 0:
        return 1
    max_count = min(n_samples - 1, int(3 * np.sqrt(n_samples)))
    spectrum, typical = compute_leading_eigenpairs(graph, max_count), max(max_count // 3, 1)
    points = compute_diffusion_map(spectrum, typical, compute_short_time(spectrum, typical))
    merges = link_by_ward(points, np.ones(n_samples))[0]
    inside, by_chance = _compute_link_shares(
        graph, (cut_linkage(merges, k) for k in range(1, max_count + 1))
    )
    return int(np.argmax(inside - by_chance)) + 1


def _compute_link_shares(
    graph: sparse.csr_array, cuts: Iterable[NDArray[np.intp]]
) -> NDArray[np.float64]:
    """For each cut, a column: the share of links inside clusters, and the share chance gives."""
    links, degrees = graph.tocoo(), graph.sum(axis=1)
    total = degrees.sum() or 1
    shares = [
        (
            links.data[labels[links.row] == labels[links.col]].sum() / total,
            np.sum((np.bincount(labels, degrees) / total) ** 2),
        )
        for labels in cuts
    ]
    return np.transpose(shares)
